/* Writes a model in standard ONNX operators: encode the columns, run the layers, scale or name the answer. */
#include <string.h>

#include "format/base/file.h"
#include "format/base/numeric.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/onnx/builder.h"

/* The first opset with LayerNormalization, and the version of the format that came with it. */
enum { OPSET = 17, IR_VERSION = 8, MAX_METADATA = 4 };

static char *unary(struct builder *b, char *op_type, char *x)
{
    return snni_build_step(b, op_type, x, NULL, NULL);
}

static char *binary(struct builder *b, char *op_type, char *x, char *y)
{
    return snni_build_step(b, op_type, x, y, NULL);
}

static char *by_scalar(struct builder *b, char *op_type, char *x, double value)
{
    return binary(b, op_type, x, snni_build_scalar(b, value));
}

static char *floats(struct builder *b, const char *stem, const float *values, size_t count)
{
    return snni_build_constant(b, stem, ONNX_FLOAT, values, count, 0);
}

/* ---- Columns ---- */

/* The features as arrays, and which of the steps that use them are needed. */
struct encoding {
    int64_t *columns;
    float *offsets, *remainders, *scales, *categories, *fills;
    bool *is_category;
    bool gathers, shifts, shifts_finely, stretches, compares, has_fills;
};

static snn_status tabulate(struct region *region, const struct schema *schema, struct encoding *e)
{
    const size_t count = schema->feature_count;
    *e = (struct encoding){.gathers = count != schema->column_count};
    TAKE(region, e->columns, count);
    TAKE(region, e->is_category, count);
    TAKE(region, e->offsets, 5 * count);
    e->remainders = e->offsets + count;
    e->scales = e->remainders + count;
    e->categories = e->scales + count;
    e->fills = e->categories + count;
    const struct input_stage stage = schema_stage(schema);
    for (uint32_t i = 0; i < count; i++) {
        const struct column_op *feature = column_op_of(&stage, i);
        e->columns[i] = feature->column;
        e->is_category[i] = feature->kind == COLUMN_OP_ONE_HOT;
        e->categories[i] = e->is_category[i] ? (float)(feature->offset + (i - feature->first)) : 0;
        e->fills[i] = column_op_value(feature, NAN, i - feature->first);
        if (feature->kind == COLUMN_OP_SCALE) {
            e->offsets[i] = (float)feature->offset;
            e->remainders[i] = (float)(feature->offset - e->offsets[i]);
            e->scales[i] = (float)feature->scale;
        }
        e->gathers |= feature->column != i;
        e->shifts |= e->offsets[i] != 0;
        e->shifts_finely |= fabsf(e->remainders[i] * e->scales[i]) > 2e-7F; /* a mean far from 0 */
        e->stretches |= e->scales[i] != 1;
        e->compares |= e->is_category[i];
        e->has_fills |= !isnan(e->fills[i]);
    }
    return SNN_OK;
}

static char *encode(struct builder *b, const struct encoding *e, size_t count, char *raw)
{
    if (e->gathers) {
        binary(b, "Gather", raw, snni_build_constant(b, "columns", ONNX_INT64, e->columns, count, 0));
        raw = snni_build_int(b, "axis", 1);
    }
    char *x = raw;
    if (e->shifts)
        x = binary(b, "Sub", x, floats(b, "offsets", e->offsets, count));
    if (e->shifts_finely)
        x = binary(b, "Sub", x, floats(b, "remainders", e->remainders, count));
    if (e->stretches)
        x = binary(b, "Mul", x, floats(b, "scales", e->scales, count));
    if (e->compares) {
        unary(b, "Cast", binary(b, "Equal", raw, floats(b, "categories", e->categories, count)));
        char *hot = snni_build_int(b, "to", ONNX_FLOAT);
        x = snni_build_step(
            b, "Where", snni_build_constant(b, "is_category", ONNX_BOOL, e->is_category, count, 0), hot, x);
    }
    if (e->has_fills) {
        char *missing = unary(b, "IsNaN", raw);
        x = snni_build_step(b, "Where", missing, floats(b, "fills", e->fills, count), x);
    }
    return x;
}

/* ---- Layers ---- */

/* Opset 17 has no Gelu, and runtimes know this spelling. */
static char *gelu(struct builder *b, char *x, bool by_tanh)
{
    char *gate = NULL;
    if (by_tanh) {
        char *cubic = by_scalar(b, "Mul", binary(b, "Mul", x, binary(b, "Mul", x, x)), 0.044715);
        gate = unary(b, "Tanh", by_scalar(b, "Mul", binary(b, "Add", x, cubic), sqrt(2 / PI)));
    } else {
        gate = unary(b, "Erf", by_scalar(b, "Div", x, sqrt(2)));
    }
    return by_scalar(b, "Mul", binary(b, "Mul", x, by_scalar(b, "Add", gate, 1)), 0.5);
}

static char *activation(struct builder *b, const struct node *node, char *x)
{
    static char *const op_types[ACTIVATIONS] = {
        [SNN_IDENTITY] = "Identity",    [SNN_RELU] = "Relu", [SNN_TANH] = "Tanh",   [SNN_SIGMOID] = "Sigmoid",
        [SNN_LEAKY_RELU] = "LeakyRelu", [SNN_ELU] = "Elu",   [SNN_SILU] = "Sigmoid"};
    if (!op_types[node->activation])
        return gelu(b, x, node->activation == SNN_GELU_TANH);
    char *y = unary(b, op_types[node->activation], x);
    if (usual_constant(node->activation) != 0)
        snni_build_float(b, "alpha", node->constant);
    return node->activation == SNN_SILU ? binary(b, "Mul", x, y) : y;
}

/* A cosine is the sine of a quarter of a turn later. Whole turns go first, which keeps the angle's digits. */
static char *fourier(struct builder *b, const struct node *node, char *x)
{
    const size_t count = node->width;
    int64_t *sources = snni_region_take(b->region, count, sizeof *sources);
    float *frequencies = snni_region_take(b->region, count, sizeof *frequencies);
    float *phases = snni_region_take(b->region, count, sizeof *phases);
    if (!sources || !frequencies || !phases) {
        b->failed = true;
        return x;
    }
    for (size_t i = 0; i < count; i++) {
        sources[i] = (int64_t)(i / 2 / node->octaves);
        frequencies[i] = ldexpf(1 / node->constant, (int)(i / 2 % node->octaves));
        phases[i] = i % 2 ? 0.25F : 0;
    }
    binary(b, "Gather", x, snni_build_constant(b, "sources", ONNX_INT64, sources, count, 0));
    x = snni_build_int(b, "axis", 1);
    char *turns = binary(b, "Mul", x, floats(b, "frequencies", frequencies, count));
    turns = binary(b, "Sub", turns, unary(b, "Round", turns));
    turns = binary(b, "Add", turns, floats(b, "phases", phases, count));
    return unary(b, "Sin", by_scalar(b, "Mul", turns, 2 * PI));
}

static char *with_parameters(struct builder *b, const struct graph *graph, const struct node *node, char *x,
                             const float *parameters)
{
    const bool dense = node->kind == NODE_DENSE;
    const float *stored_biases = parameters + snni_node_parameters(graph, node) - node->width;
    char *weights = snni_build_constant(b, "weight", ONNX_FLOAT, parameters, node->width,
                                        dense ? graph_fan_in(graph, node) : 0);
    char *biases = node->biased ? floats(b, "bias", stored_biases, node->width) : NULL;
    snni_build_step(b, dense ? "Gemm" : "LayerNormalization", x, weights, biases);
    return dense ? snni_build_int(b, "transB", 1) : snni_build_float(b, "epsilon", node->constant);
}

/* `values` are those of the earlier nodes. */
static char *layer(struct builder *b, const struct graph *graph, const struct node *node, char *const *values,
                   const float *parameters)
{
    char *x = values[node->inputs[0]];
    switch (node->kind) {
    case NODE_DENSE:
    case NODE_LAYER_NORM:
        return with_parameters(b, graph, node, x, parameters);
    case NODE_ACTIVATION:
        return activation(b, node, x);
    case NODE_SOFTMAX:
        return unary(b, "Softmax", x);
    case NODE_LOG_SOFTMAX:
        return unary(b, "LogSoftmax", x);
    case NODE_DROPOUT:
        return by_scalar(b, "Dropout", x, node->constant);
    case NODE_ADD:
        return binary(b, "Add", x, values[node->inputs[1]]);
    case NODE_FOURIER:
        return fourier(b, node, x);
    case NODE_INPUT:
    case NODE_KINDS:
        break;
    }
    return x;
}

static char *layers(struct builder *b, const struct graph *graph, const float *parameters, char *input)
{
    char *values[MAX_NODES] = {input};
    for (uint32_t i = 1; i < graph->count; i++) {
        values[i] = layer(b, graph, &graph->nodes[i], values, parameters);
        parameters += snni_node_parameters(graph, &graph->nodes[i]);
    }
    return values[graph->count - 1];
}

/* ---- Answers ---- */

static snn_status unscale(struct builder *b, const struct schema *schema, char *y)
{
    const size_t count = schema->target_count;
    float *scales = NULL;
    TAKE(b->region, scales, 2 * count);
    float *offsets = scales + count;
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        scales[i] = (float)schema->target_scales[i].scale;
        offsets[i] = (float)schema->target_scales[i].offset;
        needed |= scales[i] != 1 || offsets[i] != 0;
    }
    if (needed) {
        y = binary(b, "Mul", y, floats(b, "target_scales", scales, count));
        binary(b, "Add", y, floats(b, "target_offsets", offsets, count));
    }
    return SNN_OK;
}

static snn_status label(struct builder *b, const snn_model *model, char *scores)
{
    const struct schema *schema = &model->schema;
    ProtobufCBinaryData *names = NULL;
    TAKE(b->region, names, schema->class_count);
    for (size_t i = 0; i < schema->class_count; i++)
        names[i] = (ProtobufCBinaryData){strlen(schema->classes[i]), (uint8_t *)schema->classes[i]};
    if (snn_model_outputs(model) == 1) { /* the first class scores its mirror image in the threshold */
        binary(b, "Concat", binary(b, "Sub", snni_build_scalar(b, 2 * snn_model_threshold(model)), scores),
               scores);
        scores = snni_build_int(b, "axis", 1);
    }
    unary(b, "ArgMax", scores);
    snni_build_int(b, "axis", 1);
    char *place = snni_build_int(b, "keepdims", 0);
    binary(b, "Gather", snni_build_constant(b, "classes", ONNX_STRING, names, schema->class_count, 0), place);
    snni_build_output(b, "label", ONNX_STRING, 0);
    return SNN_OK;
}

/* ---- The file ---- */

static snn_status build_graph(struct region *region, const snn_model *model, onnx_graph **graph)
{
    const struct schema *schema = &model->schema;
    const size_t outputs = snn_model_outputs(model);
    struct builder *b = NULL;
    struct encoding encoding;
    TRY(snni_build_begin(region, "input", snn_model_inputs(model), &b));
    TRY(tabulate(region, schema, &encoding));
    char *y = layers(b, &model->member.graph, model->member.tensors[TENSOR_WEIGHTS],
                     encode(b, &encoding, schema->feature_count, "input"));
    if (schema->target_scales)
        TRY(unscale(b, schema, y));
    y = snni_build_output(b, "output", ONNX_FLOAT, outputs);
    if (schema->classes && schema->class_count == (outputs == 1 ? 2 : outputs))
        TRY(label(b, model, y));
    *graph = &b->graph;
    return b->failed ? region_failure(region) : SNN_OK;
}

struct file_buffer {
    ProtobufCBuffer base;
    struct file_writer *file;
};

static void append_to_file(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    snni_file_write(((struct file_buffer *)buffer)->file, bytes, size);
}

static snn_status write_file(struct region *region, const snn_model *model, json_t *metadata,
                             const char *path)
{
    onnx_operator_set opset = SNNI__ONNX__OPERATOR_SET__INIT, *opset_list = &opset;
    opset.has_version = true;
    opset.version = OPSET;
    onnx_model file = SNNI__ONNX__MODEL__INIT;
    file.has_ir_version = true;
    file.ir_version = IR_VERSION;
    file.producer_name = "snn";
    file.producer_version = SNN_VERSION;
    file.opset_import = &opset_list;
    file.n_opset_import = 1;
    TRY(build_graph(region, model, &file.graph));

    onnx_entry entries[MAX_METADATA], *entry_list[MAX_METADATA];
    TRY(snni_json_outcome(snni_names_write(&model->schema, metadata)));
    file.metadata_props = entry_list;
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at)) {
        onnx_entry *entry = entry_list[file.n_metadata_props] = &entries[file.n_metadata_props];
        snni__onnx__entry__init(entry);
        entry->key = (char *)json_object_iter_key(at);
        entry->value = (char *)json_string_value(json_object_iter_value(at));
        file.n_metadata_props++;
    }

    if (snni__onnx__model__get_packed_size(&file) > ONNX_MAX_BYTES)
        return snni_fail(SNN_ERROR_LIMIT,
                         "the model is past the 2 GiB of an ONNX file: export it as safetensors");
    struct file_buffer buffer = {.base.append = append_to_file};
    TRY(snni_file_create(path, &buffer.file));
    snni__onnx__model__pack_to_buffer(&file, &buffer.base);
    return snni_file_commit(buffer.file);
}

snn_status snn_export_onnx(const snn_model *model, const char *path, const snn_settings *settings)
{
    struct model_view view;
    TRY(snni_model_view(model, &view));
    struct region region = {0};
    snni_json_begin();
    json_t *metadata = json_object();
    const snn_status status = write_file(&region, model, metadata, path);
    if (status == SNN_OK && json_object_get(metadata, "snn.categories"))
        snni_notice(settings,
                    "%s takes a category as its place from 0 in the lists of its metadata \"snn.categories\"",
                    path);
    json_decref(metadata);
    snni_region_free(&region);
    return status;
}
