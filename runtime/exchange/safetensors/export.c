/* Writes a model as the state of a torch.nn.Sequential: node i is its module i - 1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/edit/quantize.h"
#include "format/net/net.h"
#include "runtime/exchange/c/narrowing.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/safetensors/flatten.h"
#include "runtime/exchange/safetensors/reader.h"

/* PyTorch's nn.NAME([fan_in,] [width,] [constant | argument] [, bias=False]). One with weights takes widths.
 */
struct torch_module {
    const char *name; /* NULL if a Sequential has no such step */
    const char *argument;
    bool takes_constant, has_biases;
    bool takes_range; /* its constant comes after the negative of it */
};

/* Each operation has an array of modules: one, or one for each activation, or a second for its logarithm. */
static const struct torch_module modules_pointwise[] = {
    [SNN_IDENTITY] = {"Dropout", .takes_constant = true},
    [SNN_RELU] = {.name = "ReLU"},
    [SNN_TANH] = {.name = "Tanh"},
    [SNN_SIGMOID] = {.name = "Sigmoid"},
    [SNN_LEAKY_RELU] = {"LeakyReLU", .takes_constant = true},
    [SNN_ELU] = {"ELU", .takes_constant = true},
    [SNN_GELU] = {.name = "GELU"},
    [SNN_GELU_TANH] = {"GELU", .argument = "'tanh'"},
    [SNN_SILU] = {.name = "SiLU"},
    [SNN_SIN] = {.name = NULL},
    [SNN_SOFTPLUS] = {.name = "Softplus"},
    [SNN_EXP] = {.name = NULL},
    [SNN_CLAMP] = {"Hardtanh", .takes_constant = true, .takes_range = true},
};
_Static_assert(COUNT_OF(modules_pointwise) == ACTIVATIONS, "an activation has no module of PyTorch's");

static const struct torch_module modules_gather[] = {{.name = NULL}};
static const struct torch_module modules_dense[] = {{"Linear", .has_biases = true}};
static const struct torch_module modules_add[] = {{.name = NULL}};
static const struct torch_module modules_concat[] = {{.name = NULL}};
static const struct torch_module modules_grid[] = {{.name = NULL}};
static const struct torch_module modules_norm[] = {{"LayerNorm", .takes_constant = true, .has_biases = true}};
static const struct torch_module modules_rms_norm[] = {{"RMSNorm", .takes_constant = true}};
static const struct torch_module modules_softmax[] = {{"Softmax", .argument = "-1"},
                                                      {"LogSoftmax", .argument = "-1"}};

#define MODULES(kind, name, label) [kind] = modules_##name,
static const struct torch_module *const modules[] = {FORWARD_OPERATIONS(MODULES, MODULES)};

/* False if no Sequential fits. */
static bool print_sequential(struct byte_writer *text, const struct program *program)
{
    for (uint32_t at = 1; at < program->op_count; at++) {
        const struct op *op = &program->ops[at];
        const struct layer *layer = op->layer == NONE ? NULL : &program->layers[op->layer];
        const struct torch_module *module = &modules[op->kind][op->logarithm ? 1 : op->pointwise.activation];
        if (!module->name)
            return false;
        snni_put_format(text, "%snn.%s(", at == 1 ? "nn.Sequential(" : ", ", module->name);
        if (layer && layer->dense)
            snni_put_format(text, "%u, ", layer->fan_in);
        if (layer)
            snni_put_format(text, "%u", layer->fan_out);
        if (module->takes_range)
            snni_put_format(text, "%s, ", snni_float_text(-op->constant).text);
        if (module->takes_constant || module->argument)
            snni_put_format(text, "%s%s", layer ? ", " : "",
                            module->argument ? module->argument : snni_float_text(op->constant).text);
        const bool lacks_biases = layer && !layer->biased && module->has_biases;
        snni_put_format(text, "%s)", lacks_biases ? ", bias=False" : "");
    }
    snni_put_format(text, ")");
    return true;
}

static snn_status describe(const struct flattening *job, json_t *metadata)
{
    TRY(snni_names_write(&job->names, metadata));
    struct byte_writer net = {0}, sequential = {0};
    snni_net_print(job->flat, &net);
    const bool is_chain = print_sequential(&sequential, job->program);
    const bool unwritten = net.failed || sequential.failed;
    const bool failed =
        unwritten || json_object_set_new(metadata, "format", json_string("pt")) ||
        json_object_set_new(metadata, NET_KEY, json_string((char *)net.bytes)) ||
        (is_chain && json_object_set_new(metadata, "snn.torch", json_string((char *)sequential.bytes)));
    free(net.bytes);
    free(sequential.bytes);
    return unwritten ? SNN_ERROR_MEMORY : failed ? json_failure() : SNN_OK;
}

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {[WEIGHTS_FP32] = {"F32", 4}, [WEIGHTS_FP16] = {"F16", 2}, [WEIGHTS_INT8] = {"I8", 1}};

/* The file in the making. */
struct contents {
    json_t *header;
    struct byte_writer data;
    enum weight_type wanted,
        pass; /* a pass adds the tensors of one type, the widest first to keep them aligned */
    bool unlisted, kept_fp32;
};

/* `columns` is 0 for a vector. */
static void add_tensor(struct contents *to, const struct op *op, const char *role, enum weight_type type,
                       const void *bytes, json_int_t rows, json_int_t columns)
{
    if (type != to->pass)
        return;
    char name[32];
    snprintf(name, sizeof name, "%d.%s", op->node - 1, role);
    const json_int_t begin = (json_int_t)to->data.size;
    snni_put_bytes(&to->data, bytes, (size_t)(rows * (columns ? columns : 1)) * dtypes[type].size);
    json_t *shape = columns ? json_pack("[II]", rows, columns) : json_pack("[I]", rows);
    to->unlisted |= json_object_set_new(to->header, name,
                                        json_pack("{ss so s[II]}", "dtype", dtypes[type].name, "shape", shape,
                                                  "data_offsets", begin, (json_int_t)to->data.size)) != 0;
}

/* Weights that hold the scales of unlike columns would lose the smaller ones in any narrower type. */
static void add_layer(struct contents *to, const struct flattening *job, const struct op *op)
{
    const struct member *flat = &job->flat->member;
    const struct model_view view =
        snni_view_of(&flat->graph, flat->tensors[TENSOR_WEIGHTS], &job->flat->schema);
    const struct layer *layer = &job->program->layers[op->layer];
    const bool mixed = job->mixes_scales && (op->node == job->centres ||
                                             snni_takes_unweighted(view.graph, op->node, job->centres));
    const enum weight_type type = mixed ? WEIGHTS_FP32 : snni_narrowed_type(&view, op, layer, to->wanted);
    const size_t units = layer->fan_out, scales = type == WEIGHTS_INT8 ? units : 0;
    to->kept_fp32 |= layer->dense && type != to->wanted;

    struct byte_writer weights = {0};
    snni_put_narrowed(&weights, view.weights, layer, type);
    to->data.failed |= weights.failed;
    if (!weights.failed)
        add_tensor(to, op, "weight", type, weights.bytes + scales * sizeof(float), layer->fan_out,
                   layer->dense ? layer->fan_in : 0);
    if (!weights.failed && scales)
        add_tensor(to, op, "weight" SCALE_SUFFIX, WEIGHTS_FP32, weights.bytes, layer->fan_out, 1);
    if (layer->biased)
        add_tensor(to, op, "bias", WEIGHTS_FP32, view.weights + layer->source + units * layer->fan_in,
                   layer->fan_out, 0);
    free(weights.bytes);
}

/* Spaces pad the header, so that the tensors are aligned. */
static snn_status write_file(const struct flattening *job, struct contents *contents, const char *path)
{
    const struct program *program = job->program;
    for (contents->pass = WEIGHTS_FP32; contents->pass <= contents->wanted; contents->pass++)
        for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
            if (op->layer != NONE)
                add_layer(contents, job, op);
    if (contents->data.failed)
        return SNN_ERROR_MEMORY;
    char *text = contents->unlisted ? NULL : json_dumps(contents->header, JSON_COMPACT);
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
        snni_file_write(file, contents->data.bytes, contents->data.size);
        status = snni_file_commit(file);
    }
    snni_json_free_text(text);
    return status;
}

static snn_status export(struct flattening *job, struct contents *contents, const char *path,
                         const snn_settings *settings)
{
    json_t *metadata = json_object_get(contents->header, "__metadata__");
    TRY(snni_model_new(&job->flat));
    TRY(snni_flatten(job));
    TRY(describe(job, metadata));
    TRY(write_file(job, contents, path));
    const char *sequential = json_string_value(json_object_get(metadata, "snn.torch"));
    if (sequential)
        snni_notice(settings, "it loads into %s", sequential);
    else
        snni_notice(settings, "a Sequential has no branches, sin or exp: the metadata \"" NET_KEY
                              "\" describes the layers, and ONNX would carry them");
    if (contents->wanted == WEIGHTS_INT8)
        snni_notice(settings,
                    "first multiply each int8 \"weight\" by its \"weight" SCALE_SUFFIX "\", and drop that");
    if (contents->kept_fp32)
        snni_notice(settings, "a layer stays fp32, as its weights or its inputs differ too much in size");
    for (size_t kind = 0; kind < COUNT_OF(job->notices); kind++)
        if (job->notices[kind])
            snni_notice(settings, "%s", job->notices[kind]);
    return SNN_OK;
}

snn_status snn_export_safetensors(const snn_model *model, const char *path, const snn_settings *settings)
{
    struct flattening job = {.model = model};
    snni_json_begin();
    struct contents contents = {json_pack("{s{}}", "__metadata__"),
                                .wanted = snni_settings_or_defaults(settings)->export.weights};
    const snn_status status = export(&job, &contents, path, settings);
    json_decref(contents.header);
    free(contents.data.bytes);
    snni_region_free(&job.region);
    snn_model_free(job.flat);
    return status;
}
