/* Reads an ONNX file, names its values and runs its nodes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/words.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/onnx/importer.h"

enum { NEWEST_OPSET = 29 };

/* The parser copies weights once, or widens them up to fourfold. An empty message grows a hundredfold. */
enum { FREE_PARSED_BYTES = 64 << 20, PARSED_PER_BYTE = 4 };

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct value *)a)->name, ((const struct value *)b)->name);
}

struct value *snni_onnx_value(const struct importer *importer, const char *name)
{
    const struct value key = {.name = name};
    return *name ? bsearch(&key, importer->values, importer->value_count, sizeof key, by_name) : NULL;
}

static void declare(struct importer *importer, size_t *count, struct value value)
{
    if (*value.name)
        importer->values[(*count)++] = value;
}

static void sort_values(struct importer *importer, size_t count)
{
    importer->value_count = count;
    qsort(importer->values, count, sizeof *importer->values, by_name);
}

/* An input that has an initializer is a weight. */
static snn_status name_values(struct importer *importer)
{
    const onnx_graph *graph = importer->graph;
    size_t count = 0, capacity = graph->n_initializer + graph->n_input;
    for (size_t i = 0; i < graph->n_node; i++)
        capacity += graph->node[i]->n_output;
    TAKE(importer->region, importer->values, capacity);
    for (size_t i = 0; i < graph->n_initializer; i++)
        declare(importer, &count,
                (struct value){.name = graph->initializer[i]->name, .stored = graph->initializer[i]});
    sort_values(importer, count);
    for (size_t i = 0; i < graph->n_input; i++)
        if (!snni_onnx_value(importer, graph->input[i]->name))
            declare(importer, &count, (struct value){.name = graph->input[i]->name});
    for (size_t i = 0; i < graph->n_node; i++)
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            declare(importer, &count,
                    (struct value){
                        .name = graph->node[i]->output[k], .producer = graph->node[i], .order = i + 1});
    sort_values(importer, count);
    for (size_t i = 1; i < count; i++)
        if (!by_name(&importer->values[i - 1], &importer->values[i]))
            return malformed("two of its values are named \"%.80s\"", importer->values[i].name);
    return SNN_OK;
}

/* The refusal of an input, if there is one, is the cause of all that follows from it. */
static snn_status find_inputs(const struct importer *importer, size_t index, const char **refusal)
{
    const onnx_node *node = importer->graph->node[index];
    for (size_t i = 0; i < node->n_input; i++) {
        const struct value *value = snni_onnx_value(importer, node->input[i]);
        if (*node->input[i] && (!value || value->order > index))
            return malformed("it takes \"%.80s\", which nothing before it gives", node->input[i]);
        if (value && !*refusal && !(value->shaped && !strcmp(node->op_type, "Shape")))
            *refusal = value->refusal;
    }
    return SNN_OK;
}

/* A policy takes the shape of its noise even where it answers without any, so shapes outlive refusals. */
static void infer_shape(struct importer *importer, const onnx_node *node, struct value *result)
{
    static const char elementwise[] =
        "Add|Sub|Mul|Div|Pow|Max|Min|Clip|Neg|Abs|Exp|Log|Sqrt|Tanh|Sigmoid|Softplus|"
        "Identity|Cast|RandomNormalLike";
    struct shape shape = {.rows_axis = NO_AXIS};
    if (*node->domain || snni_word_place(node->op_type, elementwise) < 0)
        return;
    for (size_t i = 0; i < node->n_input; i++) {
        struct value *input = snni_onnx_value(importer, node->input[i]);
        if (input && ((!input->shaped && snni_onnx_load(importer, input) != SNN_OK) ||
                      snni_shape_broadcast(&shape, &input->tensor.shape) != SNN_OK))
            return;
    }
    result->tensor.shape = shape;
    result->shaped = true;
}

static snn_status visit(struct importer *importer, size_t index)
{
    const onnx_node *node = importer->graph->node[index];
    const char *refusal = NULL;
    snn_status status = find_inputs(importer, index, &refusal);
    if (status == SNN_OK && !refusal)
        status = snni_onnx_run(importer, node);
    if (status != SNN_OK) {
        snni_set_error("node \"%.80s\" (%.40s): %s",
                       *node->name || !node->n_output ? node->name : node->output[0], node->op_type,
                       snn_last_error());
        if (status != SNN_ERROR_UNSUPPORTED)
            return status;
        refusal = snni_region_format(importer->region, "%s", snn_last_error());
        if (!refusal)
            return region_failure(importer->region);
    }
    for (size_t i = 0; refusal && i < node->n_output; i++) {
        struct value *value = snni_onnx_value(importer, node->output[i]);
        if (value) {
            value->refusal = refusal;
            infer_shape(importer, node, value);
        }
    }
    return refusal ? snni_onnx_recognise(importer, node) : SNN_OK;
}

static snn_status run_graph(struct importer *importer)
{
    TRY(snni_draft_create(importer->region, &importer->draft));
    TRY(name_values(importer));
    TRY(snni_onnx_declare_inputs(importer));
    for (size_t i = 0; i < importer->graph->n_node; i++)
        TRY(visit(importer, i));
    return snni_onnx_conclude(importer);
}

/* An input of a fixed 28 x 28 may be 28 rows, or one image. The first reading's complaint is the one kept. */
static snn_status run_either_way(struct importer *importer)
{
    struct importer again = *importer;
    const snn_status status = run_graph(importer);
    const snn_model *model = importer->import->model;
    if (status != SNN_ERROR_UNSUPPORTED || importer->batch < 2 || model->member.graph.count)
        return status;
    const char *complaint = snni_region_format(importer->region, "%s", snn_last_error());
    if (!complaint)
        return region_failure(importer->region);
    again.one_row = true;
    if (run_graph(&again) != SNN_OK)
        return snni_fail(status, "%s", complaint);
    snni_notice(importer->import->settings, "the whole input is one row of %zu values",
                snn_model_inputs(model));
    return SNN_OK;
}

/* Several inputs of one value each are the columns of a table. */
static snn_status read_names(const struct importer *importer, const onnx_model *file)
{
    json_t *inputs = json_array(), *metadata = json_object();
    for (size_t i = 0; i < importer->graph->n_input; i++) {
        const struct value *value = snni_onnx_value(importer, importer->graph->input[i]->name);
        if (value && !value->stored)
            json_array_append_new(inputs, json_string(value->name));
    }
    for (size_t i = 0; i < file->n_metadata_props; i++)
        json_object_set_new(metadata, file->metadata_props[i]->key,
                            json_string(file->metadata_props[i]->value));
    snn_model *model = importer->import->model;
    snn_status status = json_array_size(inputs) > 1 ? snni_names_set_columns(inputs, model) : SNN_OK;
    if (json_array_size(inputs) > 1)
        snni_notice(importer->import->settings,
                    "the model's %zu inputs become the columns of one row, in their order",
                    json_array_size(inputs));
    if (status == SNN_OK)
        status = snni_names_read(metadata, model);
    json_decref(inputs);
    json_decref(metadata);
    return status;
}

/* Only the export of Fourier features rounds. */
static bool holds_own_fourier(const onnx_model *file)
{
    bool rounds = false;
    for (size_t i = 0; i < file->graph->n_node; i++)
        rounds |= !strcmp(file->graph->node[i]->op_type, "Round");
    return rounds && file->producer_name && !strcmp(file->producer_name, "snn");
}

static snn_status read_model(struct import *import, const onnx_model *file)
{
    struct importer importer = {.import = import, .region = &import->region, .graph = file->graph};
    for (size_t i = 0; i < file->n_opset_import; i++)
        if (!*file->opset_import[i]->domain || !strcmp(file->opset_import[i]->domain, "ai.onnx"))
            importer.opset = file->opset_import[i]->version;
    if (!file->graph || (file->n_opset_import == 0 && (file->ir_version < 1 || file->ir_version > 2)))
        return malformed("it lacks an ONNX model's %s: it is cut short, or some other kind of file",
                         file->graph ? "opset" : "graph");
    if (file->graph->n_sparse_initializer)
        return unsupported("it has sparse weights");
    if (holds_own_fourier(file))
        return unsupported("it has Fourier features, which snn exports but cannot import: use the .snn file "
                           "that it was made from");
    if (importer.opset > NEWEST_OPSET)
        snni_notice(import->settings, "opset %" PRId64 " is read as %d, the newest that snn knows",
                    importer.opset, NEWEST_OPSET);
    TRY(run_either_way(&importer));
    if (importer.narrows)
        snni_notice(import->settings,
                    "the source computes in half precision and snn in float32, so their answers "
                    "differ by that rounding");
    return read_names(&importer, file);
}

/* protobuf-c answers NULL alike for bad bytes and for a failed allocation. This tells them apart. */
struct parse {
    uint64_t bytes_left;
    snn_status status;
};

static void *allocate_for(void *user, size_t size)
{
    struct parse *parse = user;
    if (size + BLOCK_OVERHEAD > parse->bytes_left) {
        parse->status =
            snni_fail(SNN_ERROR_LIMIT,
                      "it has far more parts than a network can need: once parsed, the limit is %d "
                      "bytes, and %d for each of its own",
                      FREE_PARSED_BYTES, PARSED_PER_BYTE);
        return NULL;
    }
    parse->bytes_left -= size + BLOCK_OVERHEAD;
    void *memory = snni_resize(NULL, size, 1);
    parse->status = memory ? parse->status : SNN_ERROR_MEMORY;
    return memory;
}

static void release_for(void *user, void *memory)
{
    (void)user;
    free(memory);
}

snn_status snni_import_onnx(struct import *import)
{
    if (import->settings->import.layout != MATRICES_AUTO || import->settings->import.order ||
        snni_setting_given(import->settings, "activation"))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--activation, --layout and --order are for safetensors: an ONNX file "
                         "states its own");
    if (import->file.size > ONNX_MAX_BYTES)
        return snni_fail(SNN_ERROR_LIMIT, "an ONNX file has at most 2 GiB, and keeps more weights beside it");
    struct parse parse = {FREE_PARSED_BYTES + (uint64_t)PARSED_PER_BYTE * import->file.size, SNN_OK};
    ProtobufCAllocator allocator = {allocate_for, release_for, &parse};
    onnx_model *file = snni__onnx__model__unpack(&allocator, import->file.size, import->file.bytes);
    if (!file && parse.status != SNN_OK)
        return parse.status;
    if (!file)
        return malformed("it is neither ONNX nor safetensors, or it is damaged or cut short");
    const snn_status status = read_model(import, file);
    snni__onnx__model__free_unpacked(file, &allocator);
    return status;
}
