/* Fits a schema: the categories of each column, and the operations that turn the columns into inputs. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/fit/fit.h"
#include "format/fit/lookups.h"
#include "format/fit/numbers.h"

enum {
    PLAIN_SAMPLE_ROWS = 4096,
    RICH_SAMPLE_ROWS = 32768, /* lookups are chosen on it */
    PLAIN_ONE_HOTS = 1000,    /* of one column */
    RICH_ONE_HOTS = 32,
    FEWEST_ONE_HOTS = 8,
    RICH_INPUTS = 1024, /* for all bins, and again for all one-hot inputs: many columns get fewer each */
    FEWEST_BINS = 4,
};

struct fitting {
    const snn_dataset *data;
    struct links links; /* to the dataset's own values */
    struct training_rows rows;
    enum scaling scale;
    bool rich;
    uint32_t bins, one_hots; /* the most for one column */
    struct subsample sample;
    struct summary *summaries; /* [input] */
    struct schema *schema;
};

/* ---- The columns ---- */

static snn_status copy_categories(const struct column *column, char ***names, uint32_t *count)
{
    *names = snni_allocate(column->category_count, sizeof **names);
    for (; *names && *count < column->category_count; ++*count)
        TRY(snni_set_text(&(*names)[*count], column->categories[*count]));
    return *names ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status list_input(struct fitting *job, uint32_t position)
{
    const struct column *column = &job->data->columns.at[position];
    struct schema_column *listed = &job->schema->columns[job->links.inputs];
    struct summary *summary = &job->summaries[job->links.inputs];
    job->links.at[job->links.inputs++].column = column;
    listed->position = position;
    summary->shape = UNKNOWN_SHAPE;
    if (!has_categories(column))
        return SNN_OK;
    summary->uses = snni_allocate(column->category_count, sizeof *summary->uses);
    return summary->uses ? copy_categories(column, &listed->categories, &listed->category_count)
                         : SNN_ERROR_MEMORY;
}

static snn_status list_target(struct fitting *job, uint32_t position)
{
    const struct column *column = &job->data->columns.at[position];
    struct schema *schema = job->schema;
    const uint32_t target = job->links.targets++;
    job->links.at[job->data->inputs + target].column = column;
    schema->target_positions[target] = position;
    if (schema->task == SNN_TASK_CLASSIFY)
        return copy_categories(column, &schema->classes, &schema->class_count);
    schema->target_scales[target] = (struct target_scale){.scale = 1};
    return SNN_OK;
}

static snn_status list_columns(struct fitting *job)
{
    const snn_dataset *data = job->data;
    const bool regresses = data->task == SNN_TASK_REGRESS;
    struct schema *schema = job->schema;
    *schema = (struct schema){
        .task = data->task,
        .column_count = data->inputs,
        .target_count = data->targets,
        .columns = snni_allocate(data->inputs, sizeof *schema->columns),
        .target_scales = regresses ? snni_allocate(data->targets, sizeof *schema->target_scales) : NULL,
        .target_positions = snni_allocate(data->targets, sizeof *schema->target_positions),
    };
    if (!schema->columns || !schema->target_positions || (regresses && !schema->target_scales))
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < data->columns.width; i++) {
        const struct column *column = &data->columns.at[i];
        if (column->role == ROLE_INPUT)
            TRY(list_input(job, i));
        else if (column->role == ROLE_TARGET)
            TRY(list_target(job, i));
    }
    return snni_schema_describe_source(data, schema);
}

static snn_status summarise(struct fitting *job)
{
    if (job->scale == SCALE_AUTO || job->scale == SCALE_RANGE) {
        TRY(snni_subsample_take(&job->rows, job->rich ? RICH_SAMPLE_ROWS : PLAIN_SAMPLE_ROWS, &job->sample));
        for (uint32_t i = 0; i < job->links.inputs; i++)
            if (!job->summaries[i].uses)
                job->summaries[i].shape = snni_shape_of(&job->sample, i);
    }
    struct scan scan;
    snni_scan_open(&scan, job->data, all_rows(job->data), SCAN_ALL);
    while (scan_next(&scan)) {
        const uint32_t counted = row_weight(job->data, &scan.record) > 0 ? job->links.inputs : 0;
        const bool trains = snni_row_set_has(&job->rows.set, scan_row(&scan));
        for (uint32_t i = 0; i < counted; i++) {
            struct summary *summary = &job->summaries[i];
            const double value = stored_value(&scan.record, job->links.at[i].column);
            if (trains)
                snni_summary_add(summary, value);
            else /* a wild cell there would choose the best epoch */
                summary->wild += is_outside(&summary->shape, value);
        }
    }
    return snni_scan_close(&scan);
}

/* ---- Categories ---- */

/* Leaves out those that no training row has, whose weights would stay as they were drawn. */
static snn_status append_one_hots(struct schema *schema, uint32_t column, const uint32_t *uses,
                                  uint32_t count)
{
    for (uint32_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && uses[end])
            end++;
        const struct column_op op = {COLUMN_OP_ONE_HOT, column,     .width = end - first,
                                     .offset = first,   .scale = 1, .fill = -1};
        TRY(op.width ? snni_stage_append(schema, op, NULL, 0) : SNN_OK);
    }
    return SNN_OK;
}

/* Takes the most used of those that have uses, and of equal ones the first. */
static snn_status append_frequent(const struct fitting *job, uint32_t column, uint32_t count)
{
    const uint32_t *uses = job->summaries[column].uses;
    float table[PLAIN_ONE_HOTS];
    uint32_t width = 0;
    for (uint32_t category = 0; category < count; category++) {
        uint32_t at = width;
        for (; at > 0 && uses[(uint32_t)table[at - 1]] < uses[category]; at--)
            if (at < job->one_hots)
                table[at] = table[at - 1];
        if (at < job->one_hots && uses[category]) {
            table[at] = (float)category;
            width += width < job->one_hots;
        }
    }
    const struct column_op op = {COLUMN_OP_FREQUENT, column, .width = width, .scale = 1, .fill = -1};
    return snni_stage_append(job->schema, op, table, width);
}

static snn_status fit_categories(const struct fitting *job, uint32_t column)
{
    const struct summary *summary = &job->summaries[column];
    const uint32_t count = job->schema->columns[column].category_count;
    if (!summary->count)
        return SNN_OK;
    return count <= job->one_hots ? append_one_hots(job->schema, column, summary->uses, count)
                                  : append_frequent(job, column, count);
}

/* ---- Numbers ---- */

static snn_status fit_number(const struct fitting *job, uint32_t column)
{
    const struct summary *summary = &job->summaries[column];
    struct column_op op = job->scale == SCALE_AUTO ? snni_robust_op(summary, &job->sample, column, job->rich)
                                                   : snni_standard_op(summary, column);
    if (isnan(op.scale))
        return snni_fail(SNN_ERROR_DATA, "%s of %s has values too large to scale; --drop leaves it out",
                         snni_column_title(&job->data->columns, job->schema->columns[column].position).text,
                         job->data->columns.file);
    if (job->scale == SCALE_NONE) {
        op.offset = 0;
        op.scale = 1;
    } else if (job->scale == SCALE_RANGE) {
        op.offset = summary->least;
        op.scale = summary->most > summary->least ? 1 / (summary->most - summary->least) : 0;
    }
    TRY(snni_stage_append(job->schema, op, NULL, 0));
    if (!job->rich)
        return SNN_OK;
    TRY(snni_append_bins(job->schema, summary, &job->sample, column, job->bins));
    return job->links.at[column].column->kind == COLUMN_DATE
               ? snni_append_calendar(job->schema, summary, column)
               : SNN_OK;
}

/* ---- The stage ---- */

static void share_out_inputs(struct fitting *job, uint32_t bins)
{
    size_t categorical = 0;
    for (uint32_t i = 0; i < job->links.inputs; i++)
        categorical += job->summaries[i].uses != NULL;
    const size_t bins_each = RICH_INPUTS / larger(job->links.inputs - categorical, 1);
    const size_t one_hots_each = larger(RICH_INPUTS / larger(categorical, 1), FEWEST_ONE_HOTS);
    job->bins = bins_each < FEWEST_BINS ? 0 : (uint32_t)smaller(smaller(bins, MAX_BINS), bins_each);
    job->one_hots = job->rich ? (uint32_t)smaller(one_hots_each, RICH_ONE_HOTS) : PLAIN_ONE_HOTS;
}

static snn_status fit_pixels(struct schema *schema)
{
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct column_op op = {COLUMN_OP_SCALE, i, .width = 1, .scale = 1.0 / UINT8_MAX};
        TRY(snni_stage_append(schema, op, NULL, 0));
    }
    return SNN_OK;
}

static snn_status fit(struct fitting *job, uint32_t bins)
{
    TRY(list_columns(job));
    if (job->scale == SCALE_AUTO && job->data->image)
        return fit_pixels(job->schema);
    TRY(summarise(job));
    share_out_inputs(job, bins);
    for (uint32_t i = 0; i < job->links.inputs; i++) {
        const struct summary *summary = &job->summaries[i];
        TRY(summary->uses ? fit_categories(job, i) : fit_number(job, i));
        const struct column_op missing = {COLUMN_OP_MISSING, i, .width = 1, .scale = 1};
        TRY(summary->missing || !summary->count ? snni_stage_append(job->schema, missing, NULL, 0) : SNN_OK);
    }
    return job->rich && job->sample.rows && job->links.targets
               ? snni_append_lookups(job->schema, &job->rows, &job->sample)
               : SNN_OK;
}

snn_status snni_schema_fit(const snn_dataset *data, struct row_set rows, enum scaling scale, uint32_t bins,
                           struct schema *schema)
{
    *schema = (struct schema){0};
    TRY(snni_dataset_need_rows(data));
    if (data->task == SNN_TASK_NONE)
        return snni_fail(SNN_ERROR_DATA, "%s has no target to learn; --target or --labels gives it one",
                         data->columns.file);
    struct fitting job = {
        .data = data,
        .links = {data, .at = snni_allocate((size_t)data->inputs + data->targets, sizeof *job.links.at)},
        .rows = {&job.links, rows},
        .scale = scale,
        .rich = scale == SCALE_AUTO && bins > 0,
        .summaries = snni_allocate(data->inputs, sizeof *job.summaries),
        .schema = schema,
    };
    const snn_status status = job.links.at && job.summaries ? fit(&job, bins) : SNN_ERROR_MEMORY;
    for (uint32_t i = 0; job.summaries && i < data->inputs; i++)
        free(job.summaries[i].uses);
    free(job.summaries);
    free(job.links.at);
    snni_subsample_free(&job.sample);
    if (status != SNN_OK)
        snni_schema_free(schema);
    return status;
}
