#include "format/dataset/match.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/model.h"
#include "format/read/text.h"

struct schema snni_schema_of(const snn_model *model)
{
    struct schema schema = model->schema;
    const uint32_t outputs = (uint32_t)snn_model_outputs(model);
    schema.column_count = (uint32_t)snn_model_inputs(model);
    if (schema.column_count != model->schema.column_count)
        schema.columns = NULL, schema.source_width = 0;
    if (schema.task == SNN_TASK_RECONSTRUCT)
        return schema;
    if (!schema.target_count)
        schema.target_count = schema.task == SNN_TASK_REGRESS ? outputs : 1;
    if (!schema.classes && schema.task != SNN_TASK_REGRESS)
        schema.class_count = (uint32_t)larger(outputs, 2);
    return schema;
}

/* ---- By name ---- */

/* The columns not yet taken, in one chain for each folded name. An entry's index starts its chain. */
struct directory {
    fold_fn *fold;
    struct dictionary chains;
    int32_t *next;
};

static struct cell key_of(const struct directory *directory, const char *name, char folded[MAX_NAME + 1])
{
    directory->fold(name, NAME_PUNCTUATION, folded);
    return (struct cell){.kind = CELL_TEXT, .text = folded};
}

static snn_status list_names(const struct columns *columns, struct directory *directory)
{
    char folded[MAX_NAME + 1];
    directory->fold = columns->fold;
    directory->next = snni_allocate(columns->width, sizeof *directory->next);
    if (!directory->next)
        return SNN_ERROR_MEMORY;
    for (int32_t i = (int32_t)columns->width - 1; i >= 0; i--) {
        if (!columns->at[i].name)
            continue;
        const struct cell key = key_of(directory, columns->at[i].name, folded);
        struct entry *chain = snni_dictionary_find(&directory->chains, &key);
        directory->next[i] = chain ? chain->index : ABSENT;
        if (chain)
            chain->index = i;
        else
            TRY(snni_dictionary_add(&directory->chains, &key, i));
    }
    return SNN_OK;
}

/* Takes the first column of just this name, or else the first of much the same name. */
static bool take_name(const struct columns *columns, struct directory *directory, const char *name,
                      uint32_t *column)
{
    char folded[MAX_NAME + 1];
    const struct cell key = key_of(directory, name ? name : "", folded);
    struct entry *chain = name ? snni_dictionary_find(&directory->chains, &key) : NULL;
    if (!chain || chain->index == ABSENT)
        return false;
    int32_t *link = &chain->index;
    while (*link != ABSENT && strcmp(columns->at[*link].name, name) != 0)
        link = &directory->next[*link];
    link = *link == ABSENT ? &chain->index : link;
    *column = (uint32_t)*link;
    *link = directory->next[*link];
    return true;
}

/* All of them, or none. */
static void take_targets(const struct columns *columns, const struct schema *schema,
                         struct directory *directory, struct match *match)
{
    uint32_t found = 0;
    while (schema->target_names && found < schema->target_count &&
           take_name(columns, directory, schema->target_names[found], &match->targets[found]))
        found++;
    match->target_count = found == schema->target_count ? found : 0;
}

static void take_ignored(const struct schema *schema, struct directory *directory, bool *ignored)
{
    char folded[MAX_NAME + 1];
    for (uint32_t i = 0; i < schema->ignored_count; i++) {
        const struct cell key = key_of(directory, schema->ignored[i], folded);
        struct entry *chain = snni_dictionary_find(&directory->chains, &key);
        for (; chain && chain->index != ABSENT; chain->index = directory->next[chain->index])
            ignored[chain->index] = true;
    }
}

/* The table's own targets stand in where they are labels from another file, or the model's names for them
 * are not found. */
static void take_own_targets(const struct columns *columns, const struct schema *schema, struct match *match)
{
    match->target_count = 0;
    if (snni_columns_count(columns, ROLE_TARGET) != schema->target_count)
        return;
    for (uint32_t i = 0; i < columns->width; i++)
        if (columns->at[i].role == ROLE_TARGET)
            match->targets[match->target_count++] = i;
    for (uint32_t i = 0; match->by_name && match->target_count && i < schema->column_count; i++)
        if (columns->at[match->inputs[i]].role == ROLE_TARGET)
            match->target_count = 0;
}

/* Counts the inputs that have no column of their name, and gives the first. */
static snn_status by_name(const struct columns *columns, const struct schema *schema, struct match *match,
                          uint32_t *lacking, const char **first)
{
    struct directory directory = {0};
    const snn_status status = list_names(columns, &directory);
    for (uint32_t i = 0; status == SNN_OK && i < schema->column_count; i++)
        if (!take_name(columns, &directory, schema->columns[i].name, &match->inputs[i]) && !(*lacking)++)
            *first = schema->columns[i].name ? schema->columns[i].name : "";
    match->by_name = status == SNN_OK && !*lacking;
    if (match->by_name)
        take_targets(columns, schema, &directory, match);
    const bool labelled = columns->labels_apart && snni_columns_count(columns, ROLE_TARGET);
    for (uint32_t i = 0; labelled && i < match->target_count; i++)
        match->ignored[match->targets[i]] = true;
    if (match->by_name && (labelled || (!match->target_count && columns->settled)))
        take_own_targets(columns, schema, match);
    if (match->by_name)
        take_ignored(schema, &directory, match->ignored);
    snni_dictionary_free(&directory.chains);
    free(directory.next);
    return status;
}

/* ---- By position ---- */

static bool by_roles(const struct columns *columns, const struct schema *schema, struct match *match)
{
    if (snni_columns_count(columns, ROLE_INPUT) != schema->column_count)
        return false;
    for (uint32_t i = 0, count = 0; i < columns->width; i++)
        if (columns->at[i].role == ROLE_INPUT)
            match->inputs[count++] = i;
    take_own_targets(columns, schema, match);
    return true;
}

/* The table is laid out like the model's own, with the targets or without. */
static bool by_source(uint32_t width, const struct schema *schema, struct match *match)
{
    const bool whole = width == schema->source_width;
    if (!schema->source_width || (!whole && width + schema->target_count != schema->source_width))
        return false;
    match->target_count = whole ? schema->target_count : 0;
    memcpy(match->targets, schema->target_positions, match->target_count * sizeof *match->targets);
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const uint32_t position = match->inputs[i] = schema->columns[i].position;
        for (uint32_t k = 0; !whole && k < schema->target_count; k++)
            match->inputs[i] -= schema->target_positions[k] < position;
        if (match->inputs[i] >= width)
            return false;
    }
    return true;
}

/* The table has only the inputs, or those and the targets at one end: an image's label comes first. */
static bool by_count(uint32_t width, const struct schema *schema, struct match *match)
{
    const uint32_t inputs = schema->column_count, targets = width - inputs;
    if (width != inputs && width != inputs + schema->target_count)
        return false;
    const bool leading = targets && schema->source_width
                             ? schema->target_positions[0] < schema->columns[0].position
                             : inputs >= FEWEST_PIXELS && schema->task != SNN_TASK_REGRESS;
    match->target_count = targets;
    for (uint32_t i = 0; i < inputs; i++)
        match->inputs[i] = leading ? targets + i : i;
    for (uint32_t i = 0; i < targets; i++)
        match->targets[i] = leading ? i : inputs + i;
    return true;
}

/* pandas and R write the numbers of the rows first, under an empty name. The model's own table may have had
 * them too. */
static bool after_index(const struct columns *columns, const struct schema *schema, struct match *match)
{
    const char *name = columns->at[0].name;
    const uint32_t rest = columns->width - 1;
    if (!name || *name || (by_source(columns->width, schema, match) && match->inputs[0] > 0) ||
        !(by_source(rest, schema, match) || by_count(rest, schema, match)))
        return false;
    for (uint32_t i = 0; i < schema->column_count; i++)
        match->inputs[i]++;
    for (uint32_t i = 0; i < match->target_count; i++)
        match->targets[i]++;
    match->ignored[0] = true;
    return true;
}

/* Empty columns at the end are a delimiter too many, unless the model knows missing values in its last. */
static bool by_position(const struct columns *columns, const struct schema *schema, struct match *match)
{
    const uint32_t filled = snni_columns_filled(columns);
    bool sparse = false;
    for (uint32_t i = 0; i < schema->op_count; i++)
        sparse |=
            schema->ops[i].kind == COLUMN_OP_MISSING && schema->ops[i].column + 1 == schema->column_count;
    const uint32_t widths[] = {sparse ? columns->width : filled, sparse ? filled : columns->width};
    if (columns->settled && by_roles(columns, schema, match))
        return true;
    if (after_index(columns, schema, match))
        return true;
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (by_source(widths[i], schema, match) || by_count(widths[i], schema, match))
            return true;
    return by_roles(columns, schema, match);
}

static snn_status wrong_width(const struct columns *columns, const struct schema *schema)
{
    const uint32_t whole =
        schema->source_width ? schema->source_width : schema->column_count + schema->target_count;
    return snni_fail(SNN_ERROR_MISMATCH,
                     "%s has %u column%s, but the model takes %u, or %u with the target; --drop and --target "
                     "name those that are no inputs",
                     columns->file, columns->width, columns->width == 1 ? "" : "s",
                     whole - schema->target_count, whole);
}

/* An imported model keeps the order of its inputs, which the table that it trained on need not have had. */
static bool has_two_orders(const struct schema *schema)
{
    for (uint32_t i = 1; schema->columns && i < schema->column_count; i++)
        if (schema->columns[i].position < schema->columns[i - 1].position)
            return true;
    return false;
}

static snn_status without_names(const struct columns *columns, const struct schema *schema,
                                struct match *match)
{
    if (columns->arrays && !by_roles(columns, schema, match))
        return snni_fail(SNN_ERROR_MISMATCH, "%s has %u inputs, but the model takes %u", columns->file,
                         snni_columns_count(columns, ROLE_INPUT), schema->column_count);
    if (!columns->arrays && has_two_orders(schema))
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "%s needs a header that names its columns, because the model's inputs and its training "
            "table have them in different orders",
            columns->file);
    return by_position(columns, schema, match) ? SNN_OK : wrong_width(columns, schema);
}

/* pandas numbers the columns of an array from 0, which is no name for them. */
static bool is_real_name(const char *name)
{
    return name && name[strspn(name, "0123456789")];
}

static snn_status make_match(const struct columns *columns, const struct schema *schema, struct match *match)
{
    const size_t indices = (size_t)schema->column_count + schema->target_count;
    *match = (struct match){.inputs =
                                snni_allocate(indices * sizeof(uint32_t) + columns->width * sizeof(bool), 1)};
    if (!match->inputs)
        return SNN_ERROR_MEMORY;
    match->targets = match->inputs + schema->column_count;
    match->ignored = (bool *)(match->inputs + indices);
    return SNN_OK;
}

snn_status snni_match(const struct columns *columns, const struct schema *schema,
                      const snn_settings *settings, struct match *match)
{
    const uint32_t inputs = schema->column_count;
    TRY(make_match(columns, schema, match));
    if (!inputs || !columns->width)
        return snni_fail(SNN_ERROR_ARGUMENT, NO_WEIGHTS_YET);

    const char *known = snni_schema_column(schema, inputs / 2)->name,
               *given = columns->at[(columns->width - 1) / 2].name;
    uint32_t lacking = 0;
    const char *first = "";
    if (known && given)
        TRY(by_name(columns, schema, match, &lacking, &first));
    if (match->by_name)
        return SNN_OK;
    if (!lacking || !is_real_name(known) || !is_real_name(given))
        return without_names(columns, schema, match);

    /* Pixels go by many names: pixel0, pixel1, 1x1. */
    const bool pixels =
        inputs >= FEWEST_PIXELS && schema->feature_count == inputs && schema->ops[0].offset == 0;
    if (pixels && by_roles(columns, schema, match)) {
        snni_notice(settings, "%s has no column \"%s\", so its %u inputs are taken in their order",
                    columns->file, snni_excerpt(first).text, inputs);
        return SNN_OK;
    }
    if (lacking == 1)
        return snni_fail(SNN_ERROR_MISMATCH, "%s lacks the column \"%s\", which the model takes",
                         columns->file, snni_excerpt(first).text);
    return snni_fail(SNN_ERROR_MISMATCH,
                     "%s lacks the column \"%s\" and %u more of the %u that the model takes", columns->file,
                     snni_excerpt(first).text, lacking - 1, inputs);
}

/* ---- As far as it goes ---- */

static snn_status some_by_name(const struct columns *columns, const struct schema *schema,
                               struct match *match)
{
    struct directory directory = {0};
    const snn_status status = list_names(columns, &directory);
    if (status == SNN_OK)
        take_targets(columns, schema, &directory, match);
    for (uint32_t i = 0; status == SNN_OK && i < schema->column_count; i++)
        if (!take_name(columns, &directory, schema->columns[i].name, &match->inputs[i]))
            match->inputs[i] = NO_COLUMN;
    if (status == SNN_OK)
        take_ignored(schema, &directory, match->ignored);
    snni_dictionary_free(&directory.chains);
    free(directory.next);
    return status;
}

snn_status snni_match_some(const struct columns *columns, const struct schema *schema, struct match *match)
{
    TRY(make_match(columns, schema, match));
    if (!schema->columns || !schema->column_count || !columns->width)
        return SNN_OK;
    match->by_name = columns->at[columns->width / 2].name;
    if (match->by_name)
        return some_by_name(columns, schema, match);
    if (columns->width != schema->source_width || !by_source(columns->width, schema, match))
        return SNN_OK;
    for (uint32_t i = 0; i < columns->width; i++)
        match->ignored[i] = true;
    for (uint32_t i = 0; i < schema->column_count + schema->target_count; i++)
        match->ignored[match->inputs[i]] = false;
    return SNN_OK;
}
