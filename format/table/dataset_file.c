/* The .snnd file: the two blocks of rows, and a section that describes them. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/table/dataset.h"

enum { FLAG_IMAGE = 1, FLAG_LABELS_APART = 2, FLAG_SETTLED = 4, SMALLEST_COLUMN = 24 /* bytes */ };

const char *const snni_block_sections[BLOCKS] = {"INPT", "ANSW"};

void snni_dataset_describe(const snn_dataset *data, struct container_writer *writer)
{
    struct byte_writer fields = {0};
    snni_put_u64(&fields, data->rows);
    snni_put_u64(&fields, data->checksum);
    snni_put_u32(&fields, data->task);
    snni_put_u32(&fields, (data->image ? FLAG_IMAGE : 0) | (data->labels_apart ? FLAG_LABELS_APART : 0) |
                              (data->columns.settled ? FLAG_SETTLED : 0));
    snni_put_u32(&fields, data->habits);
    snni_put_u32(&fields, data->picture_width);
    snni_put_u32(&fields, data->columns.width);
    for (uint32_t i = 0; i < data->columns.width; i++) {
        const struct column *column = &data->columns.at[i];
        const uint8_t form[] = {column->kind, column->role, column->reason, (uint8_t)column->size};
        snni_put_bytes(&fields, form, sizeof form);
        snni_put_u64(&fields, column->missing);
        snni_put_text(&fields, column->name);
        snni_put_text(&fields, *column->unit ? column->unit : NULL);
        snni_put_u32(&fields, column->category_count);
        for (uint32_t k = 0; k < column->category_count; k++)
            snni_put_text(&fields, column->categories[k]);
    }
    snni_container_add_fields(writer, "COLS", 0, &fields);
}

snn_status snn_dataset_save(const snn_dataset *dataset, const char *path)
{
    struct container_writer *writer;
    if (!dataset || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "saving a dataset takes a dataset and a path");
    TRY(snni_dataset_need_rows(dataset));
    TRY(snni_container_create(path, CONTAINER_DATASET, &writer));
    for (int i = 0; i < BLOCKS; i++)
        snni_container_add(writer, snni_block_sections[i], 0, dataset->blocks[i],
                           dataset->rows * dataset->pitch[i]);
    snni_dataset_describe(dataset, writer);
    return snni_container_commit(writer);
}

static bool is_sound(const struct column *column)
{
    const bool stored = column->size == 1 || column->size == sizeof(float) || column->size == sizeof(double);
    const bool dropped = column->role == ROLE_DROPPED;
    return column->kind < COLUMN_KINDS && column->role < COLUMN_ROLES && column->reason < DROP_REASONS &&
           (dropped ? !column->size : stored) && dropped == (column->reason != KEPT) &&
           (!column->category_count || (has_categories(column) && !dropped));
}

/* Only memory can fail this. What makes no sense fails the reader. */
static snn_status read_column(struct byte_reader *fields, struct column *column)
{
    column->kind = snni_get_u8(fields);
    column->role = snni_get_u8(fields);
    column->reason = snni_get_u8(fields);
    column->size = snni_get_u8(fields);
    column->missing = snni_get_u64(fields);
    const char *name = snni_get_text(fields), *unit = snni_get_text(fields);
    if (unit)
        memcpy(column->unit, unit, strnlen(unit, UNIT_SIZE - 1));
    column->category_count = snni_get_count(fields, sizeof(uint32_t));
    fields->failed |= !is_sound(column);
    column->name = name ? snni_duplicate_text(name) : NULL;
    column->categories =
        column->category_count ? snni_allocate(column->category_count, sizeof(char *)) : NULL;
    if ((name && !column->name) || (column->category_count && !column->categories))
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < column->category_count; i++) {
        const char *category = snni_get_text(fields);
        fields->failed |= !category;
        column->categories[i] = snni_duplicate_text(category ? category : "");
        if (!column->categories[i])
            return SNN_ERROR_MEMORY;
    }
    return SNN_OK;
}

static snn_status read_description(snn_dataset *data, const struct container *container)
{
    struct section section;
    TRY(snni_container_require(container, "COLS", &section));
    struct byte_reader fields = snni_section_reader(&section);
    data->rows = snni_get_u64(&fields);
    data->checksum = snni_get_u64(&fields);
    const uint32_t task = snni_get_u32(&fields), flags = snni_get_u32(&fields);
    data->task = (snn_task)task;
    data->image = flags & FLAG_IMAGE;
    data->labels_apart = flags & FLAG_LABELS_APART;
    data->columns.settled = flags & FLAG_SETTLED;
    data->habits = snni_get_u32(&fields);
    data->picture_width = snni_get_u32(&fields);
    TRY(snni_columns_create(&data->columns, container->name, snni_get_count(&fields, SMALLEST_COLUMN)));
    for (uint32_t i = 0; i < data->columns.width && !fields.failed; i++)
        TRY(read_column(&fields, &data->columns.at[i]));
    if (!read_in_full(&fields) || task > SNN_TASK_REGRESS || !data->rows || data->rows > MAX_ROWS)
        return snni_section_invalid(container, "COLS");

    TRY(snni_dataset_lay_out(data));
    const bool classifies = data->targets == 1 && data->target->category_count;
    if (!data->inputs || (task == SNN_TASK_NONE) != !data->targets ||
        (task == SNN_TASK_CLASSIFY) != classifies)
        return snni_section_invalid(container, "COLS");
    return SNN_OK;
}

/* Places in lists of categories are used as indices, so each is checked. Answers have no gaps. */
static bool values_are_sound(const snn_dataset *data, const struct column *column)
{
    const bool input = column->role == ROLE_INPUT;
    if (column->role == ROLE_DROPPED || (input && !has_categories(column)))
        return true;
    for (size_t row = 0; row < data->rows; row++) {
        const double value = stored_value(data, column, row);
        const bool listed = value >= 0 && value < column->category_count;
        if (isnan(value) ? !input : has_categories(column) && !listed)
            return false;
    }
    return true;
}

snn_status snni_dataset_open(snn_dataset *data, const char *name)
{
    struct container container;
    TRY(snni_container_open(&container, data->mapping.bytes, data->mapping.size, name, CONTAINER_DATASET,
                            "INPT ANSW COLS"));
    TRY(read_description(data, &container));
    for (int i = 0; i < BLOCKS; i++) {
        struct section section;
        TRY(snni_container_require(&container, snni_block_sections[i], &section));
        if (section.flags & SECTION_DEFLATED || section.size != data->rows * data->pitch[i])
            return snni_section_invalid(&container, snni_block_sections[i]);
        data->blocks[i] = section.bytes;
    }
    for (uint32_t i = 0; i < data->columns.width; i++)
        if (!values_are_sound(data, &data->columns.at[i]))
            return snni_section_invalid(&container, snni_block_sections[block_of(&data->columns.at[i])]);
    return SNN_OK;
}
