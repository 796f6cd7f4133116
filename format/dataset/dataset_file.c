/* The .snnd file: the two blocks of rows, and a section that describes them. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/dataset/scan.h"

enum {
    FLAG_IMAGE = 1,
    FLAG_LABELS_APART = 2,
    FLAG_SETTLED = 4,
    FLAG_ARRAYS = 8,
    PIECE_BYTES = 64 << 10,
    SMALLEST_COLUMN = 24 /* bytes */
};

const char *const snni_block_sections[BLOCKS] = {"INPT", "ANSW"};

void snni_dataset_describe(const snn_dataset *data, struct container_writer *writer)
{
    struct byte_writer fields = {0};
    snni_put_u64(&fields, data->rows);
    snni_put_u64(&fields, data->checksum);
    snni_put_u32(&fields, data->task);
    snni_put_u32(&fields,
                 (data->image ? FLAG_IMAGE : 0) | (data->columns.labels_apart ? FLAG_LABELS_APART : 0) |
                     (data->columns.settled ? FLAG_SETTLED : 0) | (data->columns.arrays ? FLAG_ARRAYS : 0));
    snni_put_u32(&fields, data->conventions);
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
    snni_reading_write(data->reading, writer);
}

/* The bytes lie with the dataset's blocks. They are read, not touched, so that they do not stay resident. */
static snn_status write_section(const snn_dataset *data, const char *type, uint32_t flags,
                                const uint8_t *bytes, size_t size, struct container_writer *writer)
{
    uint8_t *piece = snni_allocate(PIECE_BYTES, 1);
    snn_status status = piece ? SNN_OK : SNN_ERROR_MEMORY;
    snni_section_begin(writer, type, flags);
    for (size_t done = 0; status == SNN_OK && done < size; done += PIECE_BYTES) {
        const size_t length = smaller(size - done, PIECE_BYTES);
        status = snni_mapping_read(&data->mapping, bytes + done, length, piece, data->columns.file);
        if (status == SNN_OK)
            status = snni_section_write(writer, piece, length);
    }
    snni_section_end(writer);
    free(piece);
    return status;
}

static snn_status write_block(const snn_dataset *data, enum block block, struct container_writer *writer)
{
    return write_section(data, snni_block_sections[block], 0, data->blocks[block],
                         data->rows * data->pitch[block], writer);
}

snn_status snni_dataset_write_answers(const snn_dataset *data, struct container_writer *writer)
{
    TRY(write_block(data, BLOCK_ANSWERS, writer));
    const size_t size = data->mark_count * sizeof(struct line_mark);
    return size ? write_section(data, "LINE", SECTION_OPTIONAL, data->marks, size, writer) : SNN_OK;
}

snn_status snn_dataset_save(const snn_dataset *dataset, const char *path)
{
    struct container_writer *writer;
    if (!dataset || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "saving a dataset takes a dataset and a path");
    TRY(snni_dataset_need_rows(dataset));
    TRY(snni_container_create(path, CONTAINER_DATASET, &writer));
    snn_status status = write_block(dataset, BLOCK_INPUTS, writer);
    if (status == SNN_OK)
        status = snni_dataset_write_answers(dataset, writer);
    if (status != SNN_OK) {
        snni_container_abandon(writer);
        return status;
    }
    snni_dataset_describe(dataset, writer);
    return snni_container_commit(writer);
}

static bool is_sound(const struct column *column)
{
    const bool stored = column->size == 1 || column->size == sizeof(float) || column->size == sizeof(double);
    const bool dropped = column->role == ROLE_DROPPED;
    return (dropped && column->reason != DROP_SPLITS ? !column->size : stored) &&
           dropped == (column->reason != KEPT) &&
           (!column->category_count || (has_categories(column) && !dropped)) &&
           column->category_count <= (column->role == ROLE_INPUT ? MAX_CATEGORIES : MAX_CLASSES);
}

/* What makes no sense fails only the reader. */
static snn_status read_column(const struct container *container, struct byte_reader *fields,
                              struct column *column)
{
    column->kind = snni_get_u8(fields);
    column->role = snni_get_u8(fields);
    column->reason = snni_get_u8(fields);
    if (column->kind >= COLUMN_KINDS || column->role >= COLUMN_ROLES || column->reason >= DROP_REASONS)
        return snni_section_newer(container, "COLS", "a kind of column");
    column->size = snni_get_u8(fields);
    column->missing = snni_get_u64(fields);
    const char *name = snni_get_text(fields), *unit = snni_get_text(fields);
    if (unit)
        memcpy(column->unit, unit, smaller(strlen(unit), UNIT_SIZE - 1));
    column->category_count = snni_get_count(fields, sizeof(uint32_t));
    fields->failed |= !is_sound(column);
    column->categories =
        column->category_count ? snni_allocate(column->category_count, sizeof(char *)) : NULL;
    if (column->category_count && !column->categories)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < column->category_count; i++) {
        const char *category = snni_get_text(fields);
        fields->failed |= !category;
        TRY(snni_set_text(&column->categories[i], category ? category : ""));
    }
    return snni_set_text(&column->name, name);
}

static snn_status read_description(snn_dataset *data, const struct container *container)
{
    struct section section;
    TRY(snni_container_require(container, "COLS", &section));
    struct byte_reader fields = snni_section_reader(&section);
    data->rows = snni_get_u64(&fields);
    data->checksum = snni_get_u64(&fields);
    const uint32_t task = snni_get_u32(&fields), flags = snni_get_u32(&fields);
    if (task > SNN_TASK_RECONSTRUCT)
        return snni_section_newer(container, "COLS", "a task");
    data->task = (snn_task)task;
    data->image = flags & FLAG_IMAGE;
    data->columns.labels_apart = flags & FLAG_LABELS_APART;
    data->columns.settled = flags & FLAG_SETTLED;
    data->columns.arrays = flags & FLAG_ARRAYS;
    data->conventions = snni_get_u32(&fields);
    data->picture_width = snni_get_u32(&fields);
    TRY(snni_columns_create(&data->columns, container->name, snni_get_count(&fields, SMALLEST_COLUMN)));
    for (uint32_t i = 0; i < data->columns.width && !fields.failed; i++)
        TRY(read_column(container, &fields, &data->columns.at[i]));
    if (!read_in_full(&fields) || !data->rows || data->rows > MAX_ROWS)
        return snni_section_invalid(container, "COLS");

    TRY(snni_dataset_lay_out(data));
    const bool classifies = data->targets == 1 && data->target->category_count;
    if (!data->inputs || (task == SNN_TASK_NONE || task == SNN_TASK_RECONSTRUCT) != !data->targets ||
        (task == SNN_TASK_CLASSIFY) != classifies)
        return snni_section_invalid(container, "COLS");
    return SNN_OK;
}

/* Places in lists of categories are used as indices, so each is checked. No answer is missing. */
static bool needs_checking(const struct column *column)
{
    return column->role != ROLE_DROPPED && (column->role != ROLE_INPUT || has_categories(column));
}

static bool value_is_sound(const struct column *column, double value)
{
    if (isnan(value))
        return column->role == ROLE_INPUT;
    return !has_categories(column) || (value >= 0 && value < column->category_count);
}

static snn_status check_values(const snn_dataset *data, const struct container *container)
{
    struct column *checked = snni_allocate(data->columns.width, sizeof *checked), *end = checked;
    if (!checked)
        return SNN_ERROR_MEMORY;
    enum scanned blocks = SCAN_ANSWERS;
    for (uint32_t i = 0; i < data->columns.width; i++)
        if (needs_checking(&data->columns.at[i])) {
            *end = data->columns.at[i];
            blocks |= 1 << block_of(end++);
        }
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), blocks);
    while (scan_next(&scan))
        for (const struct column *column = checked; column < end; column++)
            if (!value_is_sound(column, stored_value(&scan.record, column)))
                scan.status = snni_section_invalid(container, snni_block_sections[block_of(column)]);
    free(checked);
    return snni_scan_close(&scan);
}

snn_status snni_dataset_open(snn_dataset *data, const char *name)
{
    struct container container;
    TRY(snni_container_open_file(&container, &data->mapping, name, CONTAINER_DATASET,
                                 "INPT ANSW COLS " READING_SECTION));
    TRY(snni_reading_read(&container, &data->reading));
    TRY(read_description(data, &container));
    for (int i = 0; i < BLOCKS; i++) {
        struct section section;
        TRY(snni_container_require(&container, snni_block_sections[i], &section));
        if (section.flags & SECTION_DEFLATED || section.size != data->rows * data->pitch[i])
            return snni_section_invalid(&container, snni_block_sections[i]);
        data->blocks[i] = section.bytes;
    }
    struct section lines;
    if (snni_container_find(&container, "LINE", &lines) && !(lines.flags & SECTION_DEFLATED)) {
        data->marks = lines.bytes;
        data->mark_count = lines.size / sizeof(struct line_mark);
    }
    snni_mapping_release(&data->mapping); /* touching a header may have brought in megabytes around it */
    return check_values(data, &container);
}
