#include "format/dataset/link.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/encode.h"
#include "format/dataset/match.h"

enum { MOST_NOTICES = 5 /* of a kind, for one column */ };

/* One column of the data, and what the model makes of it. */
struct linking {
    const struct columns *columns;
    uint32_t index;
    const snn_settings *settings;
    struct link *link;
};

/* Whether a column of stored numbers can hold each of the model's categories, and no two as one. */
static bool numbers_can_name(const struct link *link)
{
    const struct dictionary *known = &link->lexicon.exact;
    for (uint32_t i = 0; link->column->size == sizeof(float) && i < known->count; i++)
        if (known->entries[i].kind == CELL_NUMBER &&
            (float)known->entries[i].value != known->entries[i].value)
            return false;
    return !link->lexicon.codes;
}

static snn_status link_names(const struct linking *job, char *const *names, uint32_t count, bool classes)
{
    struct link *link = job->link;
    const char *noun = classes ? "class" : "category", *file = job->columns->file;
    const struct column_title title = snni_column_title(job->columns, job->index);
    if (!job->columns->arrays)
        TRY(snni_lexicon_build(&link->lexicon, names, count, job->columns->fold));
    if (!has_categories(link->column) && !numbers_can_name(link))
        return snni_fail(SNN_ERROR_MISMATCH,
                         "%s of %s was converted as numbers, which cannot tell the model's categories apart; "
                         "give the table itself, or convert it with --categorical",
                         title.text, file);
    for (uint32_t i = 0, loose = 0, unknown = 0; i < link->column->category_count; i++) {
        const struct cell cell = snni_cell_of_name(link->column->categories[i]);
        bool loosely = false;
        int32_t place = i < count ? (int32_t)i : ABSENT;
        if (!job->columns->arrays)
            place = snni_lexicon_find(&link->lexicon, &cell, &loosely);
        const bool missing = place == ABSENT && !classes && snni_is_usually_missing(cell.text);
        link->meanings[i] = missing ? (double)NAN : place;
        if (loosely && loose++ < MOST_NOTICES)
            snni_notice(job->settings, "the %s \"%s\" in %s of %s is taken for the model's \"%s\"", noun,
                        snni_excerpt(cell.text).text, title.text, file, snni_excerpt(names[place]).text);
        if (place == ABSENT && !missing && unknown++ < (classes ? MOST_NOTICES : 1))
            snni_notice(job->settings, "the %s \"%s\" in %s of %s is new to the model, and counts as %s",
                        noun, snni_excerpt(cell.text).text, title.text, file,
                        classes ? "wrong" : "none of those it knows");
    }
    return SNN_OK;
}

static snn_status link_numbers(const struct linking *job)
{
    const struct column *column = job->link->column;
    for (uint32_t i = 0; i < column->category_count; i++) {
        const struct cell cell = snni_cell_of_name(column->categories[i]);
        if (cell.kind == CELL_TEXT || (cell.kind == CELL_VAGUE && column->role != ROLE_INPUT))
            return snni_fail(SNN_ERROR_MISMATCH, "%s of %s holds \"%s\", where the model has numbers",
                             snni_column_title(job->columns, job->index).text, job->columns->file,
                             snni_excerpt(cell.text).text);
        job->link->meanings[i] = cell.value;
    }
    return SNN_OK;
}

/* Classes that have no names are the outputs' numbers. Other labels stand for them in their order. */
static void link_nameless_classes(struct link *link, uint32_t classes)
{
    bool numbered = true;
    for (uint32_t i = 0; i < link->column->category_count; i++) {
        const double value = link->meanings[i] = snni_cell_of_name(link->column->categories[i]).value;
        numbered = numbered && value >= 0 && value < classes && value == floor(value);
    }
    for (uint32_t i = 0; !numbered && i < link->column->category_count; i++)
        link->meanings[i] = i < classes || !classes ? (double)i : ABSENT;
}

static snn_status start_link(const struct linking *job)
{
    const struct column *column = job->link->column = &job->columns->at[job->index];
    if (column->role == ROLE_DROPPED)
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "the model needs %s, which was left out of %s because %s; give the table itself instead",
            snni_column_title(job->columns, job->index).text, job->columns->file,
            snni_drop_reason(column->reason));
    if (!has_categories(column))
        return SNN_OK;
    job->link->meanings = snni_allocate(column->category_count, sizeof(double));
    return job->link->meanings ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status link_input(const struct linking *job, const struct schema_column *input)
{
    TRY(start_link(job));
    const char *unit = job->link->column->unit;
    if (*unit && *input->unit && strcmp(unit, input->unit) != 0)
        return snni_fail(SNN_ERROR_MISMATCH, "%s of %s is in %s, but the model's is in %s",
                         snni_column_title(job->columns, job->index).text, job->columns->file, unit,
                         input->unit);
    if (input->category_count && !job->columns->arrays)
        return link_names(job, input->categories, input->category_count, false);
    return link_numbers(job);
}

static snn_status link_target(const struct linking *job, const struct schema *schema)
{
    TRY(start_link(job));
    const struct column *column = job->link->column;
    const struct column_title title = snni_column_title(job->columns, job->index);
    if (column->missing && column->role == ROLE_INPUT)
        return snni_fail(SNN_ERROR_MISMATCH, "the model's target is %s of %s, which has missing values",
                         title.text, job->columns->file);
    if (schema->task == SNN_TASK_REGRESS || (schema->task == SNN_TASK_NONE && !has_categories(column)))
        return link_numbers(job);
    if (!has_categories(column))
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "the model predicts classes, but %s of %s was read as numbers; --task classify reads "
            "it as classes",
            title.text, job->columns->file);
    if (schema->classes)
        return link_names(job, schema->classes, schema->class_count, true);
    link_nameless_classes(job->link, schema->class_count);
    return SNN_OK;
}

static snn_status link_all(struct links *links, const struct schema *schema, const struct match *match,
                           const snn_settings *settings)
{
    const struct columns *columns = &links->data->columns;
    const char *name = schema->target_count && schema->target_names ? schema->target_names[0] : NULL;
    TRY(snni_dataset_need_rows(links->data));
    if (match->target_count < links->targets)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "%s lacks the model's target%s%s%s; --target or --labels gives it", columns->file,
                         name ? " \"" : "", snni_excerpt(name ? name : "").text, name ? "\"" : "");
    links->at = snni_allocate((size_t)links->inputs + links->targets, sizeof *links->at);
    if (!links->at)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < links->inputs + links->targets; i++) {
        const struct linking job = {columns, match->inputs[i], settings, &links->at[i]};
        TRY(i < links->inputs ? link_input(&job, snni_schema_column(schema, i)) : link_target(&job, schema));
    }
    return SNN_OK;
}

snn_status snni_check_pixels(const struct schema *schema, const double *row, const char *file)
{
    bool dim = schema->feature_count == schema->column_count, fractions = false;
    for (uint32_t i = 0; dim && i < schema->op_count; i++) {
        dim = schema->ops[i].scale == 1.0 / UINT8_MAX && row[i] <= 1;
        fractions |= row[i] != floor(row[i]);
    }
    if (dim && fractions)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the pixels of %s are fractions of 1, but the model has learnt from 0 to 255, so it "
                         "would take them for black; multiply them by 255",
                         file);
    return SNN_OK;
}

void snni_notice_lost_weights(const struct columns *columns, const struct schema *schema,
                              const snn_settings *settings)
{
    if (schema->weight_name && !settings->table.weight && !snni_columns_count(columns, ROLE_WEIGHT))
        snni_notice(settings,
                    "the model's column of weights, \"%s\", is not found in %s, so all rows count the same "
                    "(--weight names it)",
                    snni_excerpt(schema->weight_name).text, columns->file);
}

void snni_links_read(const struct links *links, const struct record *record, uint32_t first, uint32_t count,
                     double *values)
{
    for (uint32_t i = 0; i < count; i++)
        values[i] = linked_value(&links->at[first + i], record);
}

/* Either array may be NULL. */
static snn_status read_rows(const struct links *links, size_t first, size_t rows, double *inputs,
                            double *answers)
{
    struct scan scan;
    snni_scan_open(&scan, links->data, all_rows(links->data), SCAN_ALL);
    snni_scan_seek(&scan, first, rows, NULL);
    for (size_t row = 0; scan_next(&scan); row++) {
        if (inputs)
            snni_links_read(links, &scan.record, 0, links->inputs, inputs + row * links->inputs);
        if (answers)
            snni_links_read(links, &scan.record, links->inputs, links->targets,
                            answers + row * links->targets);
    }
    return snni_scan_close(&scan);
}

static snn_status check_first_row(const struct links *links, const struct schema *schema)
{
    double *row = snni_allocate(links->inputs, sizeof *row);
    snn_status status = row ? read_rows(links, 0, 1, row, NULL) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = snni_check_pixels(schema, row, links->data->columns.file);
    free(row);
    return status;
}

snn_status snni_links_create(const snn_dataset *data, const struct schema *schema, bool answers,
                             const snn_settings *settings, struct links *links)
{
    struct schema wanted = *schema;
    if (schema->task == SNN_TASK_NONE && !schema->source_width && data->targets)
        wanted.target_count = data->targets, wanted.target_names = NULL;
    *links = (struct links){
        .data = data, .inputs = wanted.column_count, .targets = answers ? wanted.target_count : 0};
    struct match match;
    snn_status status = snni_match(&data->columns, &wanted, settings, &match);
    if (status == SNN_OK)
        status = link_all(links, &wanted, &match, settings);
    if (status == SNN_OK && settings && data->rows)
        status = check_first_row(links, schema);
    free(match.inputs);
    return status;
}

void snni_links_free(struct links *links)
{
    for (uint32_t i = 0; links->at && i < links->inputs + links->targets; i++) {
        free(links->at[i].meanings);
        snni_lexicon_free(&links->at[i].lexicon);
    }
    free(links->at);
    *links = (struct links){0};
}

snn_status snn_dataset_read(const snn_dataset *dataset, const snn_model *model, size_t first, size_t rows,
                            double *inputs, double *answers)
{
    if (first > dataset->rows || rows > dataset->rows - first)
        return snni_fail(SNN_ERROR_ARGUMENT, "%s has %zu rows, and so not %zu from row %zu on",
                         dataset->columns.file, (size_t)dataset->rows, rows, first);
    const struct schema schema = snni_schema_of(model);
    struct links links;
    snn_status status = snni_links_create(dataset, &schema, answers != NULL, NULL, &links);
    if (status == SNN_OK)
        status = read_rows(&links, first, rows, inputs, answers);
    snni_links_free(&links);
    return status;
}

snn_status snni_check_no_new_inputs(const snn_dataset *data, const struct schema *schema)
{
    struct match match;
    bool *used = snni_allocate(data->columns.width, sizeof *used);
    snn_status status = snni_match(&data->columns, schema, NULL, &match);
    status = status == SNN_OK && !used ? SNN_ERROR_MEMORY : status;
    for (uint32_t i = 0; status == SNN_OK && i < schema->column_count + match.target_count; i++)
        used[match.inputs[i]] = true;
    for (uint32_t i = 0; status == SNN_OK && match.by_name && i < data->columns.width; i++) {
        const struct column *column = &data->columns.at[i];
        const bool offered = column->role == ROLE_INPUT || column->reason == DROP_UNKNOWN;
        if (offered && !used[i] && column->name && !match.ignored[i])
            status = snni_fail(SNN_ERROR_MISMATCH,
                               "%s has %s, which the model does not take; --drop leaves it out",
                               data->columns.file, snni_column_title(&data->columns, i).text);
    }
    free(match.inputs);
    free(used);
    return status;
}
