/* Writes a model as the state of a torch.nn.Sequential: node i is its module i - 1. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "format/model/net.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/safetensors/flatten.h"
#include "runtime/exchange/safetensors/reader.h"

static void print_module(struct byte_writer *text, const struct graph *graph, const struct node *node)
{
    static const char *const activations[ACTIVATIONS] = {
        "Identity(", "ReLU(", "Tanh(", "Sigmoid(", "LeakyReLU(", "ELU(", "GELU(", "GELU('tanh'", "SiLU("};
    const struct number_text constant = snni_float_text(node->constant);
    switch (node->kind) {
    case NODE_DENSE:
        snni_put_format(text, "nn.Linear(%" PRIu32 ", %" PRIu32, graph_fan_in(graph, node), node->width);
        break;
    case NODE_LAYER_NORM:
        snni_put_format(text, "nn.LayerNorm(%" PRIu32 ", %s", node->width, constant.text);
        break;
    case NODE_DROPOUT:
        snni_put_format(text, "nn.Dropout(%s", constant.text);
        break;
    case NODE_ACTIVATION:
        snni_put_format(text, "nn.%s%s", activations[node->activation],
                        usual_constant(node->activation) != 0 ? constant.text : "");
        break;
    case NODE_SOFTMAX:
    case NODE_LOG_SOFTMAX:
        snni_put_format(text, "nn.%sSoftmax(-1", node->kind == NODE_LOG_SOFTMAX ? "Log" : "");
        break;
    case NODE_INPUT: /* None of these is in a sequence that is printed. */
    case NODE_ADD:
    case NODE_FOURIER:
    case NODE_KINDS:
        return;
    }
    snni_put_format(text, "%s)", node_has_parameters(node) && !node->biased ? ", bias=False" : "");
}

/* Prints nothing for a graph with branches. */
static void print_sequential(struct byte_writer *text, const struct graph *graph)
{
    for (uint32_t i = 1; i < graph->count; i++)
        if (graph->nodes[i].kind == NODE_ADD)
            return;
    for (uint32_t i = 1; i < graph->count; i++) {
        snni_put_format(text, "%s", i == 1 ? "nn.Sequential(" : ", ");
        print_module(text, graph, &graph->nodes[i]);
    }
    snni_put_format(text, ")");
}

/* Names the flat model's inputs: a category is "column=value". */
static snn_status name_inputs(struct region *region, const snn_model *model, struct schema *names)
{
    const struct schema *schema = &model->schema;
    *names = *schema;
    names->column_count = 0;
    TAKE(region, names->columns, schema->feature_count);
    const struct input_stage stage = schema_stage(schema);
    for (uint32_t i = 0; i < stage.width; i++) {
        const struct column_op *feature = column_op_of(&stage, i);
        const char *column = snn_model_input_name(model, feature->column);
        const bool placed =
            feature->kind == COLUMN_OP_ONE_HOT && feature->offset >= 0 && feature->offset < UINT32_MAX;
        const char *category = placed
                                   ? snn_model_category_name(model, feature->column,
                                                             (size_t)feature->offset + (i - feature->first))
                                   : NULL;
        if (feature->kind == COLUMN_OP_MISSING)
            continue;
        char **name = &names->columns[names->column_count++].name;
        if (column && !(*name = snni_region_format(region, "%s%s%s", column, category ? "=" : "",
                                                   category ? category : "")))
            return region_failure(region);
    }
    return SNN_OK;
}

static snn_status describe(struct region *region, const snn_model *model, const snn_model *flat,
                           json_t *metadata)
{
    struct schema names;
    TRY(name_inputs(region, model, &names));
    TRY(snni_names_write(&names, metadata));
    struct byte_writer net = {0}, sequential = {0};
    snni_net_print(flat, &net);
    print_sequential(&sequential, &flat->member.graph);
    const bool unwritten = net.failed || sequential.failed;
    const bool failed = unwritten || json_object_set_new(metadata, "format", json_string("pt")) ||
                        json_object_set_new(metadata, NET_KEY, json_string((char *)net.bytes)) ||
                        (sequential.size &&
                         json_object_set_new(metadata, "snn.torch", json_string((char *)sequential.bytes)));
    free(net.bytes);
    free(sequential.bytes);
    return unwritten ? SNN_ERROR_MEMORY : failed ? json_failure() : SNN_OK;
}

/* `columns` is 0 for a vector. Moves *offset past the tensor. */
static bool list_tensor(json_t *header, uint32_t module, const char *role, json_int_t rows,
                        json_int_t columns, json_int_t *offset)
{
    char name[32];
    snprintf(name, sizeof name, "%" PRIu32 ".%s", module, role);
    const json_int_t begin = *offset;
    *offset += rows * (columns ? columns : 1) * (json_int_t)sizeof(float);
    json_t *shape = columns ? json_pack("[II]", rows, columns) : json_pack("[I]", rows);
    return json_object_set_new(header, name,
                               json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets",
                                         begin, *offset)) == 0;
}

/* The tensors lie as the model's parameters do. Spaces pad the header, so that they are aligned. */
static snn_status write_file(const snn_model *flat, json_t *header, const char *path)
{
    const struct graph *graph = &flat->member.graph;
    json_int_t offset = 0;
    bool listed = true;
    for (uint32_t i = 1; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        if (node_has_parameters(node))
            listed &= list_tensor(header, i - 1, "weight", node->width,
                                  node->kind == NODE_DENSE ? graph_fan_in(graph, node) : 0, &offset);
        if (node_has_parameters(node) && node->biased)
            listed &= list_tensor(header, i - 1, "bias", node->width, 0, &offset);
    }
    char *text = listed ? json_dumps(header, JSON_COMPACT) : NULL;
    if (!text)
        return json_failure();
    const size_t padding = -strlen(text) % 8;
    const uint64_t length = strlen(text) + padding;
    struct file_writer *file = NULL;
    snn_status status = snni_json_outcome(SNN_OK);
    if (status == SNN_OK)
        status = snni_file_create(path, &file);
    if (status == SNN_OK) {
        snni_file_write(file, &length, sizeof length);
        snni_file_write(file, text, strlen(text));
        snni_file_write(file, "       ", padding);
        snni_file_write(file, flat->member.tensors[TENSOR_WEIGHTS], (size_t)offset);
        status = snni_file_commit(file);
    }
    snni_json_free_text(text);
    return status;
}

static void explain(const snn_model *model, const json_t *metadata, const snn_settings *settings)
{
    const char *sequential = json_string_value(json_object_get(metadata, "snn.torch"));
    if (sequential)
        snni_notice(settings, "it loads into %s", sequential);
    else
        snni_notice(settings, "a Sequential cannot add branches: the metadata \"" NET_KEY
                              "\" describes the layers, and ONNX would carry them");
    bool categories = false, gaps = false, far = false;
    for (uint32_t i = 0; i < model->schema.op_count; i++) {
        const struct column_op *feature = &model->schema.ops[i];
        categories |= feature->kind == COLUMN_OP_ONE_HOT;
        gaps |= feature->kind == COLUMN_OP_MISSING;
        far |= column_is_far_from_zero(feature);
    }
    if (categories)
        snni_notice(
            settings,
            "it takes a 0 or 1 for each category of a column: the metadata \"snn.columns\" lists its inputs");
    if (gaps)
        snni_notice(settings, "it cannot take missing values, as the model does; an ONNX export can");
    if (far)
        snni_notice(settings, "a column lies far from 0 for its spread, and loses digits in these layers; an "
                              "ONNX export keeps them");
}

static snn_status export_flat(struct region *region, const snn_model *model, snn_model *flat, json_t *header,
                              const char *path)
{
    TRY(snni_flatten(region, model, flat));
    TRY(describe(region, model, flat, json_object_get(header, "__metadata__")));
    return write_file(flat, header, path);
}

snn_status snn_export_safetensors(const snn_model *model, const char *path, const snn_settings *settings)
{
    struct model_view view;
    snn_model *flat = NULL;
    TRY(snni_model_view(model, &view));
    if (graph_gathered(view.graph))
        return snni_fail(
            SNN_ERROR_UNSUPPORTED,
            "safetensors has no way to hold the model's Fourier features: export it as .onnx or .c");
    TRY(snni_model_new(&flat));
    struct region region = {0};
    snni_json_begin();
    json_t *header = json_pack("{s{}}", "__metadata__");
    const snn_status status = export_flat(&region, model, flat, header, path);
    if (status == SNN_OK)
        explain(model, json_object_get(header, "__metadata__"), settings);
    json_decref(header);
    snni_region_free(&region);
    snn_model_free(flat);
    return status;
}
