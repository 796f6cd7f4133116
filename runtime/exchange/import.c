/* Tells the kinds of file apart, and gives what was read its task and its recipe. */
#include "runtime/exchange/common/import.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/net/net.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/draft/tensor.h"

#define FINE_TUNING_RATE 1e-4

static bool starts_with(const struct mapping *file, size_t offset, const char *start)
{
    return file->size >= offset + strlen(start) && !memcmp(file->bytes + offset, start, strlen(start));
}

/* The length of its header takes 8 bytes, and the JSON follows. No ONNX file has a NUL before a brace there.
 */
static bool is_safetensors(const struct mapping *file)
{
    size_t at = sizeof(uint64_t);
    while (at < file->size && file->bytes[at] && strchr(" \t\r\n", file->bytes[at]))
        at++;
    return starts_with(file, at, "{") && (file->bytes[7] == 0 || file->bytes[0] != '\b');
}

static snn_status read_network(struct import *import)
{
    static const char *const others[][2] = {
        {"PK\3\4", "a zip archive, as PyTorch and Keras save: export the model as ONNX or safetensors"},
        {"\x80\2", "a Python pickle: export the model as ONNX or safetensors"},
        {"\x80\4", "a Python pickle: export the model as ONNX or safetensors"},
        {"\x80\5", "a Python pickle: export the model as ONNX or safetensors"},
        {"\x89HDF", "an HDF5 file: export the model as ONNX"},
        {"\x89SNN", "an snn file already"},
        {"\x1f\x8b", "compressed: unpack it first"},
        {"version https://git-lfs", "a Git LFS pointer: `git lfs pull` fetches the model"}};
    const struct mapping *file = &import->file;
    if (file->size == 0)
        return malformed("it is empty");
    if (is_safetensors(file))
        return snni_import_safetensors(import);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (starts_with(file, 0, others[i][0]))
            return malformed("it is %s", others[i][1]);
    return snni_import_onnx(import);
}

static snn_status number_classes(snn_model *model)
{
    json_t *names = json_array();
    bool listed = true;
    for (size_t i = 0; i < larger(snn_model_outputs(model), 2); i++)
        listed &= json_array_append_new(names, json_sprintf("%u", (unsigned)i)) == 0;
    const snn_status status = listed ? snni_names_set_classes(names, model) : json_failure();
    json_decref(names);
    return status;
}

static snn_status make_regression(snn_model *model)
{
    struct schema *schema = &model->schema;
    const uint32_t outputs = graph_output(&model->member.graph)->width;
    schema->target_scales = snni_allocate(outputs, sizeof *schema->target_scales);
    if (!schema->target_scales)
        return SNN_ERROR_MEMORY;
    schema->task = SNN_TASK_REGRESS;
    schema->target_count = outputs;
    for (uint32_t i = 0; i < outputs; i++)
        schema->target_scales[i].scale = 1;
    return SNN_OK;
}

static snn_status set_task(snn_model *model, snn_task wanted)
{
    struct schema *schema = &model->schema;
    if (wanted != SNN_TASK_NONE && wanted != schema->task) {
        snni_names_free(schema->classes, schema->class_count);
        snni_names_free(schema->target_names, schema->target_count);
        schema->classes = schema->target_names = NULL;
        schema->class_count = schema->target_count = 0;
        schema->task = wanted;
    }
    if (schema->task == SNN_TASK_CLASSIFY && !schema->classes)
        return number_classes(model);
    return schema->task == SNN_TASK_REGRESS ? make_regression(model) : SNN_OK;
}

/* Columns without names that all pass as they are need no table. */
static void drop_idle_stage(struct schema *schema)
{
    const struct input_stage stage = schema_stage(schema);
    bool idle = !schema->columns && stage_only_scales(&stage);
    for (const struct column_op *op = stage.ops; idle && op < stage.ops + stage.op_count; op++)
        idle = op->offset == 0 && op->scale == 1 && isnan(op->fill) && op->limit == 0;
    if (idle) {
        free(schema->ops);
        schema->ops = NULL;
        schema->op_count = schema->feature_count = schema->column_count = 0;
    }
}

static void set_recipe(snn_model *model, const snn_settings *settings)
{
    const struct node *output = graph_output(&model->member.graph);
    const bool softmax = is_softmax(snni_node_link(output));
    const snn_task task = model->schema.task;
    struct recipe *recipe = &model->member.recipe;
    *recipe = snni_settings_or_defaults(NULL)->recipe;
    recipe->optimizer = SNN_ADAM;
    recipe->lr = FINE_TUNING_RATE;
    recipe->scale = SCALE_NONE;
    recipe->loss = SNN_LOSS_MSE;
    if (task == SNN_TASK_CLASSIFY || (softmax && task == SNN_TASK_NONE))
        recipe->loss = output->width == 1 ? SNN_LOSS_BINARY_CROSS_ENTROPY : SNN_LOSS_CROSS_ENTROPY;
    snni_recipe_apply(recipe, settings);
    if (task == SNN_TASK_NONE && recipe->loss == SNN_LOSS_MSE && !snni_setting_given(settings, "loss"))
        snni_notice(settings,
                    "the file names no classes, so the model answers with its outputs and would train "
                    "them by mse; --task classify takes them for the scores of classes");
}

/* The same file, read with other flags or other external data, is another source. */
static snn_status identify_source(struct import *import)
{
    snn_model *model = import->model;
    struct byte_writer text = {0};
    snni_net_print(model, &text);
    snni_put_u32(&text, model->schema.task);
    snni_put_u32(&text, snn_model_weights_crc32(model));
    model->source_crc32 =
        snni_crc32(snni_crc32(0, import->file.bytes, import->file.size), text.bytes, text.size);
    free(text.bytes);
    return text.failed ? SNN_ERROR_MEMORY : SNN_OK;
}

static snn_status make_model(struct import *import)
{
    snn_model *model = import->model;
    const snn_settings *settings = import->settings;
    if (snni_setting_given(settings, "hidden") || snni_setting_given(settings, "dropout") ||
        settings->recipe.scale == SCALE_STANDARD)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "an import keeps the layers and the scaling of its source, so it takes no "
                         "--hidden, --dropout or --scale standard");
    snni_region_earn(&import->region, import->file.size);
    TRY(read_network(import));
    if (!snni_all_finite(model->member.tensors[TENSOR_WEIGHTS], snn_model_parameters(model)))
        return snni_fail(SNN_ERROR_DATA, "some of its weights are not finite numbers in float32");
    TRY(set_task(model, settings->table.task));
    drop_idle_stage(&model->schema);
    set_recipe(model, settings);
    model->imported = model->weights_given = true;
    model->declared_inputs = (uint32_t)snn_model_inputs(model);
    return identify_source(import);
}

snn_status snn_import(const char *path, const snn_settings *settings, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!path || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_import() was given NULL");
    struct import import = {.path = path, .settings = snni_settings_or_defaults(settings)};
    TRY(snni_file_load(path, &import.file));
    snn_status status = snni_model_new(model);
    import.model = *model;
    snni_json_begin();
    if (status == SNN_OK)
        status = snni_json_outcome(make_model(&import));
    if (status != SNN_OK)
        snni_set_error("cannot import %s: %s", path, snn_last_error());
    snni_region_free(&import.region);
    snni_file_unmap(&import.file);
    return snni_model_deliver(status, model);
}
