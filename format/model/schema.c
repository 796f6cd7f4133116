/* The schema's sections: SCHM has what a prediction needs, and the others what reading a table needs. */
#include "format/model/schema.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/graph.h"

const struct schema_column *snni_schema_column(const struct schema *schema, size_t input)
{
    static const struct schema_column unnamed;
    return schema->columns && input < schema->column_count ? &schema->columns[input] : &unnamed;
}

void snni_names_free(char **names, size_t count)
{
    for (size_t i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}

void snni_schema_free(struct schema *schema)
{
    for (uint32_t i = 0; schema->columns && i < schema->column_count; i++) {
        free(schema->columns[i].name);
        snni_names_free(schema->columns[i].categories, schema->columns[i].category_count);
    }
    free(schema->columns);
    free(schema->ops);
    snni_names_free(schema->target_names, schema->target_count);
    free(schema->target_scales);
    snni_names_free(schema->classes, schema->class_count);
    free(schema->target_positions);
    snni_names_free(schema->ignored, schema->ignored_count);
    free(schema->weight_name);
    free(schema->target_dates);
    snni_reading_free(&schema->reading);
    *schema = (struct schema){0};
}

/* ---- Writing ---- */

static void put_names(struct byte_writer *fields, char *const *names, uint32_t count)
{
    snni_put_u32(fields, names ? count : 0);
    for (uint32_t i = 0; names && i < count; i++)
        snni_put_text(fields, names[i]);
}

static void put_tables(struct byte_writer *fields, const struct schema *schema)
{
    const uint32_t scales = schema->target_scales ? schema->target_count : 0;
    snni_put_u32(fields, schema->task);
    snni_put_u32(fields, schema->column_count);
    snni_put_u32(fields, schema->feature_count);
    snni_put_u32(fields, schema->target_count);
    snni_put_u32(fields, schema->class_count);
    snni_put_u32(fields, scales);
    snni_features_write(schema, fields);
    snni_put_bytes(fields, schema->target_scales, scales * sizeof *schema->target_scales);
}

static void put_source(struct byte_writer *fields, const struct schema *schema)
{
    snni_put_u32(fields, schema->columns ? schema->column_count : 0);
    for (uint32_t i = 0; schema->columns && i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        snni_put_text(fields, column->name);
        snni_put_text(fields, *column->unit ? column->unit : NULL);
        snni_put_u32(fields, column->position);
        put_names(fields, column->categories, column->category_count);
    }
    put_names(fields, schema->target_names, schema->target_count);
    put_names(fields, schema->classes, schema->class_count);
    put_names(fields, schema->ignored, schema->ignored_count);
    snni_put_text(fields, schema->weight_name);
    snni_put_u32(fields, schema->conventions);
    snni_put_u32(fields, schema->source_width);
    for (uint32_t i = 0; schema->source_width && i < schema->target_count; i++)
        snni_put_u32(fields, schema->target_positions[i]);
}

void snni_schema_write(const struct schema *schema, struct container_writer *writer)
{
    if (schema->task == SNN_TASK_NONE && !schema->column_count && !schema->target_count)
        return;
    struct byte_writer fields = {0};
    put_tables(&fields, schema);
    snni_container_add_fields(writer, "SCHM", 0, &fields);
    put_source(&fields, schema);
    snni_container_add_fields(writer, "NAME", 0, &fields);
    if (schema->target_dates)
        snni_container_add(writer, "DATE", SECTION_OPTIONAL, schema->target_dates, schema->target_count);
    snni_reading_write(schema->reading, writer);
}

/* ---- Reading ---- */

static bool tables_are_sound(const struct schema *schema)
{
    for (uint32_t i = 0; schema->target_scales && i < schema->target_count; i++)
        if (!isfinite(schema->target_scales[i].offset) || !isfinite(schema->target_scales[i].scale))
            return false;
    return schema->column_count <= MAX_WIDTH && schema->target_count <= MAX_WIDTH &&
           schema->class_count <= MAX_WIDTH;
}

snn_status snni_schema_view(const struct container *container, struct schema *schema)
{
    *schema = (struct schema){0};
    struct section section;
    if (!snni_container_find(container, "SCHM", &section))
        return SNN_OK;
    struct byte_reader fields = snni_section_reader(&section);
    const uint32_t task = snni_get_u32(&fields);
    schema->task = (snn_task)task;
    schema->column_count = snni_get_u32(&fields);
    schema->feature_count = snni_get_u32(&fields);
    schema->target_count = snni_get_u32(&fields);
    schema->class_count = snni_get_u32(&fields);
    const uint32_t scales = snni_get_u32(&fields);
    if (task > SNN_TASK_REGRESS)
        return snni_section_newer(container, "SCHM", "a task");
    TRY(snni_features_view(container, &fields, schema));
    if (scales)
        schema->target_scales = (void *)snni_get_array(&fields, scales, sizeof *schema->target_scales);
    if (!read_in_full(&fields) || (scales && scales != schema->target_count) || !tables_are_sound(schema))
        return snni_section_invalid(container, "SCHM");
    return SNN_OK;
}

/* Like a byte reader, this is checked once, at the end. */
struct copier {
    struct byte_reader fields;
    bool exhausted; /* memory ran out */
};

static void *got(struct copier *from, void *memory)
{
    from->exhausted |= !memory;
    from->fields.failed |= !memory;
    return memory;
}

static char *copy_name(struct copier *from)
{
    const char *name = snni_get_text(&from->fields);
    return name ? got(from, snni_duplicate_text(name)) : NULL;
}

/* A list holds no names, or `*count` of them. A `*count` of 0 takes the list's own. */
static char **copy_names(struct copier *from, uint32_t *count, bool each_named)
{
    const uint32_t listed = snni_get_count(&from->fields, sizeof(uint32_t));
    from->fields.failed |= listed && *count && listed != *count;
    if (!listed || from->fields.failed)
        return NULL;
    char **names = got(from, snni_allocate(listed, sizeof *names));
    *count = listed;
    for (uint32_t i = 0; names && i < listed; i++) {
        names[i] = copy_name(from);
        from->fields.failed |= each_named && !names[i];
    }
    return names;
}

static void copy_columns(struct copier *from, struct schema *schema)
{
    const uint32_t listed = snni_get_count(&from->fields, 4 * sizeof(uint32_t));
    from->fields.failed |= listed && listed != schema->column_count;
    if (listed && !from->fields.failed)
        schema->columns = got(from, snni_allocate(listed, sizeof *schema->columns));
    for (uint32_t i = 0; schema->columns && i < listed; i++) {
        struct schema_column *column = &schema->columns[i];
        column->name = copy_name(from);
        const char *unit = snni_get_text(&from->fields);
        if (unit)
            memcpy(column->unit, unit, smaller(strlen(unit), UNIT_SIZE - 1));
        column->position = snni_get_u32(&from->fields);
        column->categories = copy_names(from, &column->category_count, true);
    }
}

static bool copy_positions(struct copier *from, struct schema *schema)
{
    const uint32_t width = schema->source_width = snni_get_u32(&from->fields);
    if (!width)
        return true;
    schema->target_positions = got(from, snni_allocate(schema->target_count, sizeof(uint32_t)));
    bool sound = schema->columns && schema->target_count && schema->target_positions && width <= MAX_WIDTH &&
                 schema->column_count + schema->target_count <= width;
    for (uint32_t i = 0; sound && i < schema->target_count; i++) {
        schema->target_positions[i] = snni_get_u32(&from->fields);
        sound = schema->target_positions[i] < width;
    }
    for (uint32_t i = 0; sound && i < schema->column_count; i++)
        sound = schema->columns[i].position < width;
    return sound;
}

static snn_status read_dates(const struct container *container, struct schema *schema)
{
    struct section section;
    if (!snni_container_find(container, "DATE", &section))
        return SNN_OK;
    if (section.flags & SECTION_DEFLATED || section.size != schema->target_count)
        return snni_section_invalid(container, "DATE");
    schema->target_dates = snni_duplicate(section.bytes, section.size, 1);
    return schema->target_dates ? SNN_OK : SNN_ERROR_MEMORY;
}

snn_status snni_schema_read(const struct container *container, struct schema *schema)
{
    *schema = (struct schema){0};
    struct schema view;
    struct section section;
    TRY(snni_schema_view(container, &view));
    const bool named = snni_container_find(container, "NAME", &section);
    struct copier from = {.fields = snni_section_reader(&section)};
    *schema = view;
    schema->stored = NULL;
    if (view.op_count)
        schema->ops = got(&from, snni_allocate(view.op_count, sizeof *schema->ops));
    if (schema->ops)
        snni_features_read(view.stored, view.feature_count, schema->ops);
    if (view.target_scales)
        schema->target_scales =
            got(&from, snni_duplicate(view.target_scales, view.target_count, sizeof *view.target_scales));
    if (!named)
        return from.exhausted ? SNN_ERROR_MEMORY : SNN_OK;

    copy_columns(&from, schema);
    schema->target_names = copy_names(&from, &schema->target_count, false);
    schema->classes = copy_names(&from, &schema->class_count, true);
    schema->ignored = copy_names(&from, &schema->ignored_count, true);
    schema->weight_name = copy_name(&from);
    schema->conventions = snni_get_u32(&from.fields);
    const bool sound = copy_positions(&from, schema) && schema->target_count == view.target_count &&
                       schema->class_count == view.class_count;
    if (from.exhausted)
        return SNN_ERROR_MEMORY;
    if (!sound || !read_in_full(&from.fields))
        return snni_section_invalid(container, "NAME");
    TRY(read_dates(container, schema));
    return snni_reading_read(container, &schema->reading);
}
