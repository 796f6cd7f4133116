/* The part of a schema that describes its training table, by which other tables are read. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/dataset/encode.h"

static snn_status name_used(const struct columns *columns, struct schema *schema, bool *used)
{
    for (uint32_t i = 0; i < schema->column_count; i++) {
        struct schema_column *input = &schema->columns[i];
        used[input->position] = true;
        memcpy(input->unit, columns->at[input->position].unit, UNIT_SIZE);
        if (!input->name)
            TRY(snni_set_text(&input->name, columns->at[input->position].name));
    }
    for (uint32_t i = 0; i < schema->target_count; i++) {
        used[schema->target_positions[i]] = true;
        const char *name = columns->at[schema->target_positions[i]].name;
        if (name)
            TRY(snni_set_text(&schema->target_names[i], name));
    }
    return SNN_OK;
}

static snn_status name_unused(const struct columns *columns, struct schema *schema, const bool *used)
{
    for (uint32_t i = 0; i < columns->width; i++) {
        const struct column *column = &columns->at[i];
        if (!used[i] && column->name)
            TRY(snni_set_text(&schema->ignored[schema->ignored_count++], column->name));
        if (column->role == ROLE_WEIGHT && !schema->weight_name)
            TRY(snni_set_text(&schema->weight_name,
                              column->name ? column->name : snni_number_text(i + 1, 0).text));
    }
    return SNN_OK;
}

static snn_status find_date_kind(const snn_dataset *data, const struct column *target, uint8_t *kind)
{
    enum { LONGEST_DURATION = 5 /* days: a time has at most 99 hours */ };
    double farthest = 0;
    bool fractions = false;
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), (enum scanned)(1 << block_of(target)));
    while (scan_next(&scan)) {
        const double days = stored_value(&scan.record, target);
        farthest = fmax(farthest, fabs(days));
        fractions |= days != floor(days);
    }
    if (farthest < LONGEST_DURATION)
        *kind = farthest <= 1 ? SNN_DATE_TIME : SNN_DATE_DURATION;
    else
        *kind = !strcmp(target->unit, ZONED_UNIT) ? SNN_DATE_UTC
                : fractions                       ? SNN_DATE_TIMESTAMP
                                                  : SNN_DATE_DAY;
    return snni_scan_close(&scan);
}

static snn_status describe_dates(const snn_dataset *data, struct schema *schema)
{
    for (uint32_t i = 0; i < schema->target_count; i++) {
        const struct column *target = &data->columns.at[schema->target_positions[i]];
        if (target->kind != COLUMN_DATE)
            continue;
        if (!schema->target_dates)
            schema->target_dates = snni_allocate(schema->target_count, sizeof *schema->target_dates);
        TRY(schema->target_dates ? find_date_kind(data, target, &schema->target_dates[i]) : SNN_ERROR_MEMORY);
    }
    return SNN_OK;
}

snn_status snni_schema_describe_source(const snn_dataset *data, struct schema *schema)
{
    const struct columns *columns = &data->columns;
    const uint32_t width = snni_columns_filled(columns), count = schema->column_count + schema->target_count;
    snni_names_free(schema->ignored, schema->ignored_count);
    schema->ignored_count = 0;
    schema->ignored = snni_allocate(columns->width, sizeof *schema->ignored);
    if (!schema->target_names)
        schema->target_names = snni_allocate(schema->target_count, sizeof *schema->target_names);
    bool *used = snni_allocate(columns->width, sizeof *used);

    snn_status status =
        used && schema->ignored && schema->target_names ? name_used(columns, schema, used) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = name_unused(columns, schema, used);
    free(used);
    TRY(status);
    TRY(describe_dates(data, schema));
    schema->conventions = data->conventions;
    schema->source_width = data->columns.labels_apart && width == count ? 0 : width;
    return snni_reading_copy(data->reading, &schema->reading);
}

snn_status snni_schema_take_source(const struct links *links, struct schema *schema)
{
    if (!schema->columns)
        schema->columns = snni_allocate(schema->column_count, sizeof *schema->columns);
    if (!schema->target_positions)
        schema->target_positions = snni_allocate(schema->target_count, sizeof *schema->target_positions);
    if (!schema->columns || !schema->target_positions)
        return SNN_ERROR_MEMORY;
    const struct column *first = links->data->columns.at;
    for (uint32_t i = 0; i < links->inputs; i++)
        schema->columns[i].position = (uint32_t)(links->at[i].column - first);
    for (uint32_t i = 0; i < links->targets; i++)
        schema->target_positions[i] = (uint32_t)(links->at[links->inputs + i].column - first);
    return snni_schema_describe_source(links->data, schema);
}
