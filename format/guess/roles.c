#include "format/guess/roles.h"

#include <stdlib.h>

#include "format/dataset/match.h"
#include "format/guess/column_lists.h"
#include "format/guess/guess.h"

struct settling {
    struct table *table;
    struct columns *columns;
    struct survey *survey;
    snn_dataset *data;
    const struct table_settings *flags;
};

/* A column that --categorical names is strict from the start. */
static bool is_forced(const struct settling *job, uint32_t column)
{
    return job->survey->requests[column].strict;
}

/* Surveys again if a column that needs all its values listed has not had that. */
static snn_status complete_lists(const struct settling *job)
{
    bool again = false;
    for (uint32_t i = 0; i < job->columns->width; i++) {
        const struct column *column = &job->columns->at[i];
        struct request *request = &job->survey->requests[i];
        const bool too_many =
            column->role == ROLE_TARGET && job->survey->tallies[i].values.count > MAX_CLASSES;
        if (column->role == ROLE_DROPPED || (is_listed(job->survey, i) && !too_many) ||
            !(has_categories(column) || column->role == ROLE_TARGET))
            continue;
        const bool essential = has_categories(column) && (column->role == ROLE_TARGET || job->table->schema);
        again |= !request->listed || essential;
        request->listed = true;
        request->strict |= essential;
        if (essential)
            request->room = column->role == ROLE_TARGET ? MAX_CLASSES : MAX_CATEGORIES;
    }
    return again ? snni_survey_run(job->survey, job->table) : SNN_OK;
}

/* ---- Without a model ---- */

/* Counters, identifiers and free text go, unless nothing else remains. */
static void drop_useless(const struct settling *job)
{
    bool any_kept = false;
    for (uint32_t i = 0; i < job->columns->width; i++)
        any_kept |= job->columns->at[i].role == ROLE_INPUT && job->columns->at[i].reason == KEPT;
    for (uint32_t i = 0, told = 0; i < job->columns->width; i++) {
        struct column *column = &job->columns->at[i];
        if (column->role != ROLE_INPUT || column->reason == KEPT)
            continue;
        const bool storable =
            column->reason != DROP_EMPTY && (!has_categories(column) || is_listed(job->survey, i));
        const bool numbers = !has_categories(column);
        if (storable && (!any_kept || (numbers && snni_keeps_counters(job->flags)))) {
            column->reason = KEPT;
            continue;
        }
        column->role = ROLE_DROPPED;
        if (told++ < MOST_COLUMN_NOTICES)
            snni_notice(job->table->settings, "leaving out %s: %s%s", snni_column_title(job->columns, i).text,
                        snni_drop_reason(column->reason),
                        !storable ? ""
                        : numbers ? " (--drop none keeps it)"
                                  : " (--categorical keeps it)");
    }
}

static void tell_target(const struct settling *job, const char *ground, uint32_t first, uint32_t count)
{
    const snn_settings *settings = job->table->settings;
    if (!ground)
        snni_notice(settings,
                    "no column of %s looks like a target (--target names one, --labels gives a file of them)",
                    job->columns->file);
    else if (count == 1)
        snni_notice(settings, "the target is %s, %s (--target overrides this)",
                    snni_column_title(job->columns, first).text, ground);
    else
        snni_notice(settings, "the targets are %s and the %u after it, %s (--target overrides this)",
                    snni_column_title(job->columns, first).text, count - 1, ground);
}

static uint32_t first_target(const struct columns *columns)
{
    uint32_t index = 0;
    while (index < columns->width && columns->at[index].role != ROLE_TARGET)
        index++;
    return index;
}

static snn_status choose_task(const struct settling *job, bool labelled)
{
    const uint32_t count = snni_columns_count(job->columns, ROLE_TARGET), first = first_target(job->columns);
    snn_task task = job->flags->task;
    if (count && task == SNN_TASK_RECONSTRUCT)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "an autoencoder has no target, so it takes no --target or --labels; "
                         "--drop leaves a column out");
    if (count > 1 && task == SNN_TASK_CLASSIFY)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "a classifier has one target, but %s has %u; --target names one, and several "
                         "yes-or-no labels need no --task",
                         job->columns->file, count);
    const snn_loss loss = job->table->settings->recipe.loss;
    const bool wants_numbers = loss == SNN_LOSS_MAE || loss == SNN_LOSS_POISSON;
    if (count == 1 && task == SNN_TASK_NONE && !wants_numbers) {
        TRY(complete_lists(job));
        task = snni_guess_task(job->survey, job->columns, first, labelled);
        const struct tally *tally = &job->survey->tallies[first];
        if (task == SNN_TASK_REGRESS)
            snni_notice(job->table->settings,
                        "the task is regression, as the target %s (--task classify overrides this)",
                        tally->fractional ? "has fractions" : "has many different values");
        else if (!has_categories(&job->columns->at[first]))
            snni_notice(job->table->settings,
                        "the task is classification, as the target takes %u whole values (--task regress "
                        "overrides this)",
                        tally->values.distinct);
    }
    if (count || task == SNN_TASK_RECONSTRUCT)
        job->data->task = task == SNN_TASK_NONE ? SNN_TASK_REGRESS : task;
    return SNN_OK;
}

static snn_status guess_roles(const struct settling *job)
{
    struct columns *columns = job->columns;
    TRY(complete_lists(job));
    for (uint32_t i = 0; i < columns->width; i++)
        if (columns->at[i].role == ROLE_INPUT)
            columns->at[i].reason = is_forced(job, i) ? KEPT : snni_guess_drop(job->survey, columns, i);

    /* An array of pictures has no room for a label. */
    const struct source *source = &job->table->data;
    const bool given = columns->settled, pictures = source->picture_width > 0;
    if (!given && job->flags->task != SNN_TASK_RECONSTRUCT) {
        const char *ground = pictures ? NULL : snni_guess_target(job->survey, columns);
        tell_target(job, ground, first_target(columns), snni_columns_count(columns, ROLE_TARGET));
    }
    drop_useless(job);
    const bool of_image =
        given ? job->table->labels.width && source->width >= FEWEST_PIXELS : columns->settled;
    return choose_task(job, of_image &&
                                (pictures || job->survey->tallies[source->width / 2].most >= BRIGHT_PIXEL));
}

/* ---- With a model ---- */

/* The column of weights is the one that the model was trained with, if the table has it. */
static void find_weight(const struct settling *job, const struct schema *schema, bool by_name)
{
    size_t *chosen = NULL, count = 0;
    if (schema->weight_name && !job->flags->weight &&
        (by_name || job->columns->width == schema->source_width) &&
        snni_columns_select(job->columns, "weight", schema->weight_name, &chosen, &count) == SNN_OK &&
        count == 1 && job->columns->at[*chosen].role == ROLE_DROPPED &&
        job->columns->at[*chosen].reason != DROP_ASKED)
        job->columns->at[*chosen] =
            (struct column){.name = job->columns->at[*chosen].name, .role = ROLE_WEIGHT};
    free(chosen);
}

static snn_status adopt_column(const struct settling *job, uint32_t index, enum column_role role,
                               bool categories, char *const *names, uint32_t count)
{
    struct column *column = &job->columns->at[index];
    if (column->reason == DROP_ASKED)
        return snni_fail(SNN_ERROR_MISMATCH, "--drop names %s of %s, which the model takes",
                         snni_column_title(job->columns, index).text, job->columns->file);
    column->role = role;
    column->reason = KEPT;
    if (categories != has_categories(column))
        column->kind = categories ? COLUMN_CATEGORY : COLUMN_NUMBER;

    /* Spellings that the model tells apart must stay so. */
    struct lexicon known = {0};
    const snn_status status = snni_lexicon_build(&known, names, names ? count : 0, snni_fold);
    job->survey->requests[index].literal |= known.loose.count < known.exact.count;
    snni_lexicon_free(&known);
    return status;
}

static snn_status adopt_roles(const struct settling *job, const struct schema *schema,
                              const struct match *match)
{
    const uint32_t own = first_target(job->columns);
    if (job->flags->target && own < job->columns->width &&
        (!schema->target_count || ((!match->target_count || own != match->targets[0]) &&
                                   job->columns->at[match->targets[0]].role != ROLE_TARGET)))
        return snni_fail(SNN_ERROR_MISMATCH, "--target names %s of %s, but the model predicts another",
                         snni_column_title(job->columns, own).text, job->columns->file);
    for (uint32_t i = 0; i < job->columns->width; i++) {
        struct column *column = &job->columns->at[i];
        const bool known = !match->by_name || !column->name || match->ignored[i];
        if (column->role == ROLE_INPUT || column->role == ROLE_TARGET)
            drop_column(column, !tally_present(job->survey, &job->survey->tallies[i]) ? DROP_EMPTY
                                : known                                               ? DROP_IGNORED
                                                                                      : DROP_UNKNOWN);
    }
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct schema_column *input = snni_schema_column(schema, i);
        TRY(adopt_column(job, match->inputs[i], ROLE_INPUT, input->category_count, input->categories,
                         input->category_count));
        memcpy(job->columns->at[match->inputs[i]].unit, input->unit, UNIT_SIZE);
    }
    for (uint32_t i = 0; i < match->target_count; i++) {
        const bool classes =
            schema->task == SNN_TASK_CLASSIFY || has_categories(&job->columns->at[match->targets[i]]);
        TRY(adopt_column(job, match->targets[i], ROLE_TARGET, classes && schema->task != SNN_TASK_REGRESS,
                         schema->classes, schema->class_count));
    }
    find_weight(job, schema, match->by_name);
    if (schema->task == SNN_TASK_NONE)
        return choose_task(job, false);
    if (job->flags->task != SNN_TASK_NONE && job->flags->task != schema->task)
        return snni_fail(SNN_ERROR_MISMATCH, "--task asks for another task than the model has learnt");
    job->data->task = match->target_count == schema->target_count ? schema->task : SNN_TASK_NONE;
    return SNN_OK;
}

static snn_status bind_inputs(const struct settling *job, const struct schema *schema, const uint32_t *inputs)
{
    TRY(snni_table_bind(job->table, schema, inputs));
    bool changed = false;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct known_column *known = &job->table->known[inputs[i]];
        const uint64_t *counts = job->survey->tallies[inputs[i]].counts;
        changed |= (counts[CELL_MISSING] && (known->has_na || known->null_word)) ||
                   (counts[CELL_VAGUE] && known->none_is_missing);
        if (counts[CELL_MISSING] && known->null_word)
            snni_table_notice_null_word(job->table, inputs[i]);
    }
    if (changed)
        TRY(snni_survey_run(job->survey, job->table));
    for (uint32_t i = 0; i < schema->column_count; i++)
        if (!tally_present(job->survey, &job->survey->tallies[inputs[i]]))
            snni_table_notice_empty(job->table, inputs[i]);
    return SNN_OK;
}

static snn_status follow_model(const struct settling *job)
{
    struct schema copy = *job->table->schema, *schema = &copy;
    struct match match;
    for (uint32_t i = 0; i < job->columns->width; i++)
        if (job->columns->at[i].role == ROLE_INPUT)
            job->columns->at[i].reason =
                tally_present(job->survey, &job->survey->tallies[i]) ? KEPT : DROP_EMPTY;
    snni_guess_for_model(job->survey, job->columns, schema);
    snn_status status = snni_match(job->columns, schema, job->table->settings, &match);
    if (status == SNN_OK)
        status = adopt_roles(job, schema, &match);
    if (status == SNN_OK)
        status = bind_inputs(job, schema, match.inputs);
    job->columns->settled = true;
    free(match.inputs);
    return status;
}

/* Among classes that are numbers, "-" and "." are missing, unless the model has such a class. */
static snn_status settle_numbered_classes(const struct settling *job, uint32_t target)
{
    const struct schema *schema = job->table->schema;
    const uint64_t *counts = job->survey->tallies[target].counts;
    struct request *request = &job->survey->requests[target];
    request->numbered =
        counts[CELL_VAGUE] && !request->literal && snni_guess_kind(job->survey, target) == COLUMN_NUMBER;
    for (uint32_t i = 0; schema && schema->classes && i < schema->class_count; i++)
        request->numbered &= snni_cell_of_name(schema->classes[i]).kind == CELL_NUMBER;
    return request->numbered ? snni_survey_run(job->survey, job->table) : SNN_OK;
}

snn_status snni_roles_settle(struct table *table, struct survey *survey, snn_dataset *data)
{
    const struct settling job = {table, &table->columns, survey, data, &table->settings->table};
    if (!table->columns.width)
        return snni_fail(SNN_ERROR_DATA, "%s is empty", table->columns.file);
    TRY(snni_survey_create(survey, table));
    TRY(snni_survey_run(survey, table));
    if (!survey->rows)
        return snni_fail(SNN_ERROR_DATA, "%s has no rows%s", table->columns.file,
                         table->data.names && !table->frame
                             ? " below its header; --no-header reads that line as one"
                             : "");
    for (uint32_t i = 0; i < survey->width; i++)
        if (table->columns.at[i].kind != COLUMN_CATEGORY)
            table->columns.at[i].kind = snni_guess_kind(survey, i);
    TRY(table->schema ? follow_model(&job) : guess_roles(&job));

    for (uint32_t i = 0; i < survey->width; i++) {
        struct column *column = &table->columns.at[i];
        const bool classes = column->role == ROLE_TARGET && data->task == SNN_TASK_CLASSIFY;
        if ((column->role == ROLE_TARGET || column->role == ROLE_WEIGHT) && classes != has_categories(column))
            column->kind = classes ? COLUMN_CATEGORY : COLUMN_NUMBER;
        if (classes)
            TRY(settle_numbered_classes(&job, i));
    }
    TRY(complete_lists(&job));
    return snni_roles_store(table, survey, data);
}
