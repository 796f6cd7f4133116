/* Fits a schema: the scale of each number, the categories of each column, and what fills a missing value. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/dataset.h"
#include "format/dataset/encode.h"

enum { MOST_OPS_OF_COLUMN = 2 }; /* its value, and whether that is missing */

/* Of one column, over the training rows. */
struct moments {
    size_t count;
    double origin;       /* its first value; sums are taken from there, so that large values do not cancel */
    double sum, squares; /* of value - origin */
    bool *seen;          /* [category] */
};

struct fitting {
    const snn_dataset *data;
    struct row_set rows;
    enum scaling scale;
    struct moments *moments; /* [column of the table] */
};

static bool takes_pixels(const struct fitting *job)
{
    return job->scale == SCALE_AUTO && job->data->image;
}

static bool is_divided_by_255(const struct fitting *job, const struct column *column)
{
    return takes_pixels(job) && column->role == ROLE_INPUT;
}

static void add_value(struct moments *moments, double value)
{
    if (isnan(value))
        return;
    if (moments->seen)
        moments->seen[(uint32_t)value] = true;
    if (!moments->count++)
        moments->origin = value;
    moments->sum += value - moments->origin;
    moments->squares += (value - moments->origin) * (value - moments->origin);
}

/* `measured` has room for the number of every column. */
static snn_status measure(struct fitting *job, uint32_t *measured)
{
    const struct columns *columns = &job->data->columns;
    uint32_t count = 0;
    for (uint32_t i = 0; i < columns->width; i++) {
        const struct column *column = &columns->at[i];
        if (column->role == ROLE_DROPPED || is_divided_by_255(job, column))
            continue;
        measured[count++] = i;
        if (!has_categories(column))
            continue;
        job->moments[i].seen = snni_allocate(column->category_count, sizeof(bool));
        if (!job->moments[i].seen)
            return SNN_ERROR_MEMORY;
    }
    struct scan scan;
    snni_scan_open(&scan, job->data, job->rows, takes_pixels(job) ? SCAN_ANSWERS : SCAN_ALL);
    while (scan_next(&scan))
        for (uint32_t i = 0; i < count; i++)
            add_value(&job->moments[measured[i]], stored_value(&scan.record, &columns->at[measured[i]]));
    return snni_scan_close(&scan);
}

/* The mean and the standard deviation. A constant column has a deviation of 1. */
static snn_status spread_of(const struct fitting *job, uint32_t index, struct target_scale *spread)
{
    const struct moments *moments = &job->moments[index];
    const double count = moments->count ? (double)moments->count : 1, shift = moments->sum / count;
    const double variance = moments->squares / count - shift * shift;
    *spread = (struct target_scale){moments->origin + shift, variance > 0 ? sqrt(variance) : 1};
    if (!isfinite(variance))
        return snni_fail(SNN_ERROR_DATA, "%s of %s has values too large to scale; --drop leaves it out",
                         snni_column_title(&job->data->columns, index).text, job->data->columns.file);
    return SNN_OK;
}

static void add_op(struct schema *schema, struct column_op op)
{
    op.first = schema->feature_count;
    schema->feature_count += op.width;
    if (op.width)
        schema->ops[schema->op_count++] = op;
}

/* `wanted` marks the categories to copy; NULL takes all. */
static snn_status copy_categories(const struct column *column, const bool *wanted, char ***names,
                                  uint32_t *count)
{
    *names = snni_allocate(column->category_count, sizeof **names);
    if (!*names)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < column->category_count; i++) {
        if (wanted && !wanted[i])
            continue;
        char *name = (*names)[(*count)++] = snni_duplicate_text(column->categories[i]);
        if (!name)
            return SNN_ERROR_MEMORY;
    }
    return SNN_OK;
}

static snn_status fit_input(const struct fitting *job, uint32_t index, uint32_t input, struct schema *schema)
{
    const struct column *column = &job->data->columns.at[index];
    const struct moments *moments = &job->moments[index];
    struct schema_column *fitted = &schema->columns[input];
    fitted->position = index;
    if (is_divided_by_255(job, column)) {
        add_op(schema, (struct column_op){COLUMN_OP_SCALE, input, .width = 1, .scale = 1.0 / UINT8_MAX});
        return SNN_OK;
    }
    if (has_categories(column)) {
        TRY(copy_categories(column, moments->count ? moments->seen : NULL, &fitted->categories,
                            &fitted->category_count));
        add_op(schema, (struct column_op){COLUMN_OP_ONE_HOT, input, .width = fitted->category_count,
                                          .scale = 1, .fill = -1});
    } else {
        struct target_scale spread;
        TRY(spread_of(job, index, &spread));
        const bool scaled = job->scale != SCALE_NONE;
        add_op(schema,
               (struct column_op){COLUMN_OP_SCALE, input, .width = 1, .offset = scaled ? spread.offset : 0,
                                  .scale = scaled ? 1 / spread.scale : 1, .fill = spread.offset});
    }
    if (moments->count < job->rows.count)
        add_op(schema, (struct column_op){COLUMN_OP_MISSING, input, .width = 1, .scale = 1});
    return SNN_OK;
}

static snn_status fit_target(const struct fitting *job, uint32_t index, uint32_t target,
                             struct schema *schema)
{
    const struct column *column = &job->data->columns.at[index];
    schema->target_positions[target] = index;
    if (schema->task == SNN_TASK_CLASSIFY)
        return copy_categories(column, NULL, &schema->classes, &schema->class_count);
    schema->target_scales[target] = (struct target_scale){.scale = 1};
    return job->scale == SCALE_NONE ? SNN_OK : spread_of(job, index, &schema->target_scales[target]);
}

static snn_status allocate(const snn_dataset *data, struct schema *schema)
{
    const bool regresses = data->task == SNN_TASK_REGRESS;
    *schema = (struct schema){
        .task = data->task,
        .column_count = data->inputs,
        .target_count = data->targets,
        .columns = snni_allocate(data->inputs, sizeof *schema->columns),
        .ops = snni_allocate(data->inputs, MOST_OPS_OF_COLUMN * sizeof *schema->ops),
        .target_scales = regresses ? snni_allocate(data->targets, sizeof *schema->target_scales) : NULL,
        .target_positions = snni_allocate(data->targets, sizeof *schema->target_positions),
    };
    const bool whole = schema->columns && schema->ops && schema->target_positions;
    return whole && (schema->target_scales || !regresses) ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status fit_columns(struct fitting *job, struct schema *schema)
{
    for (uint32_t i = 0, inputs = 0, targets = 0; i < job->data->columns.width; i++) {
        const struct column *column = &job->data->columns.at[i];
        if (column->role == ROLE_INPUT)
            TRY(fit_input(job, i, inputs++, schema));
        else if (column->role == ROLE_TARGET)
            TRY(fit_target(job, i, targets++, schema));
    }
    return snni_schema_describe_source(job->data, schema);
}

snn_status snni_schema_fit(const snn_dataset *data, struct row_set rows, enum scaling scale,
                           struct schema *schema)
{
    *schema = (struct schema){0};
    TRY(snni_dataset_need_rows(data));
    if (!data->targets)
        return snni_fail(SNN_ERROR_DATA, "%s has no target to learn; --target or --labels gives it one",
                         data->columns.file);
    struct fitting job = {.data = data,
                          .rows = rows,
                          .scale = scale,
                          .moments = snni_allocate(data->columns.width, sizeof *job.moments)};
    uint32_t *measured = snni_allocate(data->columns.width, sizeof *measured);
    snn_status status = job.moments && measured ? allocate(data, schema) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = measure(&job, measured);
    if (status == SNN_OK)
        status = fit_columns(&job, schema);
    for (uint32_t i = 0; job.moments && i < data->columns.width; i++)
        free(job.moments[i].seen);
    free(job.moments);
    free(measured);
    if (status != SNN_OK)
        snni_schema_free(schema);
    return status;
}
