/* Datasets that are copied from the caller's arrays. */

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/dataset/dataset.h"

static snn_status allocate(size_t rows, size_t columns, size_t targets, snn_dataset **dataset)
{
    if (rows > MAX_ROWS || columns > MAX_COLUMNS || targets > MAX_COLUMNS)
        return snni_fail(SNN_ERROR_LIMIT, "a dataset may have at most %d rows and %d columns", MAX_ROWS,
                         MAX_COLUMNS);
    snn_dataset *data = *dataset = snni_allocate(1, sizeof *data);
    if (!data)
        return SNN_ERROR_MEMORY;
    TRY(snni_columns_create(&data->columns, "the dataset", columns + targets));
    for (size_t i = 0; i < columns + targets; i++)
        data->columns.at[i] =
            (struct column){.role = i < columns ? ROLE_INPUT : ROLE_TARGET, .size = sizeof(float)};
    data->rows = rows;
    data->columns.labels_apart = data->columns.settled = data->columns.arrays = true;
    return SNN_OK;
}

static snn_status create(size_t rows, size_t columns, size_t targets, bool given, snn_dataset **dataset)
{
    *dataset = NULL;
    if (!given || !rows || !columns)
        return snni_fail(SNN_ERROR_ARGUMENT, "a dataset needs at least one row of inputs and of answers");
    return allocate(rows, columns, targets, dataset);
}

static struct brightness brightness_of(const float *inputs, size_t rows, size_t columns)
{
    struct brightness brightness = {0};
    for (size_t column = 0; column < columns; column++) {
        float most = 0;
        for (size_t row = 0; row < rows && most < BRIGHT_PIXEL; row++)
            most = fmaxf(most, inputs[row * columns + column]);
        add_brightness(&brightness, most);
    }
    return brightness;
}

/* Inputs that are all bytes are kept as bytes, as those of a file would be. */
static snn_status copy_inputs(snn_dataset *data, const float *inputs, size_t columns)
{
    const size_t count = data->rows * columns;
    bool bytes = true;
    for (size_t i = 0; i < count; i++) {
        const float value = inputs[i];
        if (isinf(value))
            return snni_fail(SNN_ERROR_DATA, "input %zu of row %zu, both from 0, is infinite", i % columns,
                             i / columns);
        if (isnan(value))
            data->columns.at[i % columns].missing++;
        bytes = bytes && value >= 0 && value <= UINT8_MAX && value == (float)(int)value;
    }
    uint8_t *block = bytes ? snni_resize(NULL, count, 1) : snni_duplicate(inputs, count, sizeof *inputs);
    data->blocks[BLOCK_INPUTS] = block;
    data->image = bytes && are_pixels(brightness_of(inputs, data->rows, columns));
    for (size_t i = 0; bytes && block && i < count; i++)
        block[i] = (uint8_t)inputs[i];
    for (size_t i = 0; bytes && i < columns; i++)
        data->columns.at[i].size = 1;
    return block ? SNN_OK : SNN_ERROR_MEMORY;
}

/* The classes are all the numbers up to the highest, so that each keeps its place in the outputs. */
static snn_status copy_classes(snn_dataset *data, const int32_t *classes)
{
    float *block = snni_allocate(data->rows, sizeof *block);
    data->blocks[BLOCK_ANSWERS] = (uint8_t *)block;
    if (!block)
        return SNN_ERROR_MEMORY;
    int32_t highest = 0;
    for (size_t row = 0; row < data->rows; row++) {
        if (classes[row] < 0 || classes[row] >= MAX_CLASSES)
            return snni_fail(classes[row] < 0 ? SNN_ERROR_DATA : SNN_ERROR_LIMIT,
                             "row %zu, from 0, has class %d; classes count from 0 to at most %d", row,
                             (int)classes[row], MAX_CLASSES - 1);
        highest = classes[row] > highest ? classes[row] : highest;
        block[row] = (float)classes[row];
    }
    struct column *target = &data->columns.at[data->columns.width - 1];
    data->task = SNN_TASK_CLASSIFY;
    target->kind = COLUMN_CATEGORY;
    target->category_count = (uint32_t)highest + 1;
    target->categories = snni_allocate(target->category_count, sizeof *target->categories);
    for (uint32_t i = 0; target->categories && i < target->category_count; i++)
        TRY(snni_set_text(&target->categories[i], snni_number_text(i, 0).text));
    return target->categories ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status copy_targets(snn_dataset *data, const float *targets, size_t width)
{
    for (size_t i = 0; i < data->rows * width; i++)
        if (!isfinite(targets[i]))
            return snni_fail(SNN_ERROR_DATA, "target %zu of row %zu, both from 0, is not a finite number",
                             i % width, i / width);
    data->task = SNN_TASK_REGRESS;
    data->blocks[BLOCK_ANSWERS] = snni_duplicate(targets, data->rows * width, sizeof *targets);
    return data->blocks[BLOCK_ANSWERS] ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status finish(snn_dataset *data, const float *inputs, size_t columns)
{
    TRY(copy_inputs(data, inputs, columns));
    TRY(snni_dataset_lay_out(data));
    uint32_t crcs[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        crcs[i] = snni_crc32(0, data->blocks[i], data->rows * data->pitch[i]);
    snni_dataset_sum(data, crcs);
    return SNN_OK;
}

snn_status snn_dataset_from_classes(const float *inputs, size_t rows, size_t columns, const int32_t *classes,
                                    snn_dataset **dataset)
{
    snn_status status = create(rows, columns, 1, inputs && classes, dataset);
    if (status == SNN_OK)
        status = copy_classes(*dataset, classes);
    if (status == SNN_OK)
        status = finish(*dataset, inputs, columns);
    return snni_dataset_deliver(status, dataset);
}

snn_status snn_dataset_from_targets(const float *inputs, size_t rows, size_t columns, const float *targets,
                                    size_t target_columns, snn_dataset **dataset)
{
    snn_status status = create(rows, columns, target_columns, inputs && targets && target_columns, dataset);
    if (status == SNN_OK)
        status = copy_targets(*dataset, targets, target_columns);
    if (status == SNN_OK)
        status = finish(*dataset, inputs, columns);
    return snni_dataset_deliver(status, dataset);
}

snn_status snn_dataset_from_inputs(const float *inputs, size_t rows, size_t columns, snn_dataset **dataset)
{
    snn_status status = create(rows, columns, 0, inputs, dataset);
    if (status == SNN_OK) {
        (*dataset)->task = SNN_TASK_RECONSTRUCT;
        status = finish(*dataset, inputs, columns);
    }
    return snni_dataset_deliver(status, dataset);
}
