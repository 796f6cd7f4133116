/* What a dataset says about itself. */
#include "format/dataset/dataset.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/read/cell.h"

static const struct column *stored_column(const struct columns *columns, const char *name)
{
    for (uint32_t i = 0; name && i < columns->width; i++) {
        const struct column *column = &columns->at[i];
        if (column->size && (column->name ? !strcmp(column->name, name) : strtoul(name, NULL, 10) == i + 1))
            return column;
    }
    return NULL;
}

snn_status snni_dataset_lay_out(snn_dataset *data)
{
    static const char *const kinds[COLUMN_KINDS] = {"number", "date", "category", "boolean"};
    static const char *const roles[COLUMN_ROLES] = {"input", "target", "weight", "dropped"};
    free(data->info);
    data->info = snni_allocate(data->columns.width, sizeof *data->info);
    if (!data->info)
        return SNN_ERROR_MEMORY;
    data->inputs = snni_columns_count(&data->columns, ROLE_INPUT);
    data->targets = snni_columns_count(&data->columns, ROLE_TARGET);
    data->group = stored_column(&data->columns, data->reading.group);
    data->time = stored_column(&data->columns, data->reading.time);
    data->pitch[BLOCK_INPUTS] = data->pitch[BLOCK_ANSWERS] = 0;
    for (uint32_t i = 0; i < data->columns.width; i++) {
        struct column *column = &data->columns.at[i];
        column->offset = (uint32_t)data->pitch[block_of(column)];
        data->pitch[block_of(column)] += column->size;
        if (column->role == ROLE_TARGET && !data->target)
            data->target = column;
        if (column->role == ROLE_WEIGHT)
            data->weight = column;
        const bool text = column->reason == DROP_FREE_TEXT || column->reason == DROP_TOO_VARIED;
        data->info[i] = (snn_column_info){.name = column->name,
                                          .kind = text ? "text" : kinds[column->kind],
                                          .role = roles[column->role],
                                          .reason = snni_drop_reason(column->reason),
                                          .categories = column->category_count,
                                          .missing = column->missing};
    }
    return SNN_OK;
}

snn_status snni_check_rows(const snn_dataset *data)
{
    const size_t rows = snn_dataset_rows(data);
    if (rows == 0)
        return snni_fail(SNN_ERROR_DATA, "the data has no rows");
    if (rows > INT32_MAX)
        return snni_fail(SNN_ERROR_LIMIT, "the data has %zu rows, and snn takes at most %d", rows, INT32_MAX);
    return SNN_OK;
}

/* Spellings do not count: 1.0 is 1, and TRUE is true. */
static uint32_t sum_name(uint32_t crc, const char *name)
{
    const struct cell cell = snni_cell_of_name(name);
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_BOOLEAN)
        return snni_crc32(crc, &cell.value, sizeof cell.value);
    return snni_crc32(crc, name, strlen(name) + 1);
}

void snni_dataset_sum(snn_dataset *data, const uint32_t crcs[BLOCKS])
{
    uint32_t sums[BLOCKS] = {crcs[BLOCK_INPUTS], crcs[BLOCK_ANSWERS]};
    for (uint32_t i = 0; i < data->columns.width; i++) {
        const struct column *column = &data->columns.at[i];
        const uint32_t form[] = {column->role, column->size, column->category_count};
        uint32_t *sum = &sums[block_of(column)];
        if (column->role != ROLE_DROPPED)
            *sum = snni_crc32(*sum, form, sizeof form);
        if (column == data->group || column == data->time)
            *sum = snni_crc32(*sum, column == data->group ? "g" : "t", 1);
        for (uint32_t k = 0; k < column->category_count; k++)
            *sum = sum_name(*sum, column->categories[k]);
    }
    data->checksum = (uint64_t)sums[BLOCK_INPUTS] << 32 | sums[BLOCK_ANSWERS];
}

snn_status snni_dataset_need_rows(const snn_dataset *data)
{
    if (!data->blocks[BLOCK_INPUTS])
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "the summary of %s holds no rows; load the file that was written",
                         data->columns.file);
    return SNN_OK;
}

snn_status snni_dataset_deliver(snn_status status, snn_dataset **data)
{
    if (status != SNN_OK) {
        snn_dataset_free(*data);
        *data = NULL;
    }
    return status;
}

void snn_dataset_free(snn_dataset *dataset)
{
    if (!dataset)
        return;
    for (int i = 0; i < BLOCKS && !dataset->mapping.bytes; i++)
        free((void *)dataset->blocks[i]);
    if (!dataset->mapping.bytes)
        free((void *)dataset->marks);
    snni_file_unmap(&dataset->mapping);
    snni_columns_free(&dataset->columns);
    snni_reading_free(&dataset->reading);
    free(dataset->info);
    free(dataset->path);
    free(dataset->labels_path);
    free(dataset);
}

size_t snn_dataset_rows(const snn_dataset *dataset)
{
    return dataset->rows;
}

size_t snn_dataset_inputs(const snn_dataset *dataset)
{
    return dataset->inputs;
}

size_t snn_dataset_targets(const snn_dataset *dataset)
{
    return dataset->targets;
}

snn_task snn_dataset_task(const snn_dataset *dataset)
{
    return dataset->task;
}

size_t snn_dataset_classes(const snn_dataset *dataset)
{
    return dataset->task == SNN_TASK_CLASSIFY ? dataset->target->category_count : 0;
}

const char *snn_dataset_class_name(const snn_dataset *dataset, size_t index)
{
    return index < snn_dataset_classes(dataset) ? dataset->target->categories[index] : NULL;
}

uint64_t snn_dataset_checksum(const snn_dataset *dataset)
{
    return dataset->checksum;
}

const snn_column_info *snn_dataset_column(const snn_dataset *dataset, size_t index)
{
    return index < dataset->columns.width ? &dataset->info[index] : NULL;
}

size_t snn_dataset_line(const snn_dataset *dataset, size_t row)
{
    size_t line = 0;
    for (size_t low = 0, high = row < dataset->rows ? dataset->mark_count : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        struct line_mark mark;
        if (snni_mapping_read(&dataset->mapping, dataset->marks + middle * sizeof mark, sizeof mark, &mark,
                              dataset->columns.file) != SNN_OK)
            return 0;
        if (mark.row > row) {
            high = middle;
        } else {
            line = mark.line + (row - mark.row);
            low = middle + 1;
        }
    }
    return line;
}

bool snn_dataset_image(const snn_dataset *dataset, size_t *width, size_t *height)
{
    *width = dataset->picture_width ? dataset->picture_width : (size_t)lround(sqrt(dataset->inputs));
    *height = *width ? dataset->inputs / *width : 0;
    return dataset->image && *width * *height == dataset->inputs &&
           (dataset->picture_width || *width == *height);
}
