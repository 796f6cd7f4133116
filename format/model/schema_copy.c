/* A deep copy of a schema. Whatever is NULL stays so, and a failure sticks in `whole`. */
#include "format/model/schema.h"

#include <string.h>

#include "format/base/memory.h"

static void *copy_array(const void *array, size_t count, size_t size, bool *whole)
{
    void *copy = array ? snni_duplicate(array, count, size) : NULL;
    *whole &= !array || copy;
    return copy;
}

static char *copy_name(const char *name, bool *whole)
{
    return copy_array(name, name ? strlen(name) + 1 : 0, 1, whole);
}

static char **copy_names(char *const *names, size_t count, bool *whole)
{
    char **copy = copy_array(names, count, sizeof *names, whole);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = copy_name(copy[i], whole);
    return copy;
}

snn_status snni_schema_copy(const struct schema *schema, struct schema *copy)
{
    bool whole = true;
    *copy = *schema;
    copy->columns = copy_array(schema->columns, schema->column_count, sizeof *schema->columns, &whole);
    for (uint32_t i = 0; copy->columns && i < copy->column_count; i++) {
        struct schema_column *column = &copy->columns[i];
        column->name = copy_name(column->name, &whole);
        column->categories = copy_names(column->categories, column->category_count, &whole);
    }
    const struct input_stage stage = schema_stage(schema);
    copy->ops = copy_array(schema->ops, stage_bytes(&stage), 1, &whole);
    copy->target_names = copy_names(schema->target_names, schema->target_count, &whole);
    copy->target_scales = copy_array(schema->target_scales, schema_scaled_outputs(schema),
                                     sizeof *schema->target_scales, &whole);
    copy->classes = copy_names(schema->classes, schema->class_count, &whole);
    copy->target_positions =
        copy_array(schema->target_positions, schema->target_count, sizeof *schema->target_positions, &whole);
    copy->ignored = copy_names(schema->ignored, schema->ignored_count, &whole);
    copy->weight_name = copy_name(schema->weight_name, &whole);
    copy->target_dates = copy_array(schema->target_dates, schema->target_count, 1, &whole);
    copy->reading = (struct reading){0};
    whole &= snni_reading_copy(schema->reading, &copy->reading) == SNN_OK;
    return whole ? SNN_OK : SNN_ERROR_MEMORY;
}
