#include "runtime/exchange/common/names.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

/* NULL after a failure. A name that is missing is null. */
static json_t *list_of(char *const *names, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, names[i] ? json_string(names[i]) : json_null()) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

/* Frees `list`. */
static bool put(json_t *metadata, const char *key, json_t *list, bool wanted)
{
    char *text = json_dumps(list, JSON_COMPACT);
    const bool done = text && (!wanted || json_object_set_new(metadata, key, json_string(text)) == 0);
    snni_json_free_text(text);
    json_decref(list);
    return done;
}

snn_status snni_names_write(const struct schema *schema, json_t *metadata)
{
    json_t *columns = json_array(), *categories = json_array();
    bool done = true, named = false, categorical = false;
    for (uint32_t i = 0; schema->columns && i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        named |= column->name != NULL;
        categorical |= column->category_count > 0;
        done &= json_array_append_new(columns, column->name ? json_string(column->name) : json_null()) == 0;
        done &= json_array_append_new(categories, list_of(column->categories, column->category_count)) == 0;
    }
    done &= put(metadata, "snn.columns", columns, named);
    done &= put(metadata, "snn.categories", categories, categorical);
    if (schema->target_names)
        done &= put(metadata, "snn.targets", list_of(schema->target_names, schema->target_count), true);
    if (schema->classes)
        done &= put(metadata, "snn.classes", list_of(schema->classes, schema->class_count), true);
    return done ? SNN_OK : json_failure();
}

static bool all_strings(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_array_size(list) > 0;
}

static snn_status copy_names(const json_t *list, char ***names, uint32_t *count)
{
    snni_names_free(*names, *count);
    *count = (uint32_t)json_array_size(list);
    *names = snni_allocate(*count, sizeof **names);
    for (uint32_t i = 0; *names && i < *count; i++)
        TRY(snni_set_text(&(*names)[i], json_string_value(json_array_get(list, i))));
    return *names ? SNN_OK : SNN_ERROR_MEMORY;
}

snn_status snni_names_set_classes(const json_t *names, snn_model *model)
{
    const size_t outputs = snn_model_outputs(model);
    struct schema *schema = &model->schema;
    if (!all_strings(names) || json_array_size(names) != (outputs == 1 ? 2 : outputs))
        return SNN_OK;
    schema->task = SNN_TASK_CLASSIFY;
    schema->target_count = 1;
    return copy_names(names, &schema->classes, &schema->class_count);
}

static snn_status set_targets(const json_t *names, snn_model *model)
{
    struct schema *schema = &model->schema;
    const bool classifies = schema->task == SNN_TASK_CLASSIFY;
    if (json_array_size(names) != (classifies ? 1 : snn_model_outputs(model)))
        return SNN_OK;
    schema->task = classifies ? SNN_TASK_CLASSIFY : SNN_TASK_REGRESS;
    return copy_names(names, &schema->target_names, &schema->target_count);
}

static snn_status make_columns(struct schema *schema)
{
    if (!schema->columns)
        schema->columns = snni_allocate(schema->column_count, sizeof *schema->columns);
    return schema->columns ? SNN_OK : SNN_ERROR_MEMORY;
}

snn_status snni_names_set_columns(const json_t *names, snn_model *model)
{
    struct schema *schema = &model->schema;
    if (!names || json_array_size(names) != schema->column_count)
        return SNN_OK;
    TRY(make_columns(schema));
    for (uint32_t i = 0; i < schema->column_count; i++)
        TRY(snni_set_text(&schema->columns[i].name, json_string_value(json_array_get(names, i))));
    return SNN_OK;
}

static snn_status set_categories(const json_t *lists, snn_model *model)
{
    struct schema *schema = &model->schema;
    if (!lists || json_array_size(lists) != schema->column_count)
        return SNN_OK;
    TRY(make_columns(schema));
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const json_t *names = json_array_get(lists, i);
        if (all_strings(names))
            TRY(copy_names(names, &schema->columns[i].categories, &schema->columns[i].category_count));
    }
    return SNN_OK;
}

snn_status snni_names_read(const json_t *metadata, snn_model *model)
{
    static const struct {
        const char *key;
        snn_status (*set)(const json_t *list, snn_model *model);
    } keys[] = {{"snn.columns", snni_names_set_columns},
                {"snn.categories", set_categories},
                {"snn.classes", snni_names_set_classes},
                {"snn.targets", set_targets}};
    snn_status status = SNN_OK;
    for (size_t i = 0; i < COUNT_OF(keys) && status == SNN_OK; i++) {
        const char *text = json_string_value(json_object_get(metadata, keys[i].key));
        json_t *list = NULL;
        status = text ? snni_json_parse(text, strlen(text), &list) : SNN_OK;
        if (status == SNN_OK || status == SNN_ERROR_FORMAT)
            status = keys[i].set(list, model);
        json_decref(list);
    }
    return status;
}
