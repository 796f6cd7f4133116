/* Writes a model as the state of a torch.nn.Sequential: node i is its module i - 1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/net/net.h"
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

/* `columns` is 0 for a vector. Moves *offset past the tensor. */
static bool list_tensor(json_t *header, const struct op *op, const char *role, json_int_t rows,
                        json_int_t columns, json_int_t *offset)
{
    char name[32];
    snprintf(name, sizeof name, "%d.%s", op->node - 1, role);
    const json_int_t begin = *offset;
    *offset += rows * (columns ? columns : 1) * (json_int_t)sizeof(float);
    json_t *shape = columns ? json_pack("[II]", rows, columns) : json_pack("[I]", rows);
    return json_object_set_new(header, name,
                               json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets",
                                         begin, *offset)) == 0;
}

/* The tensors lie as the model's parameters do. Spaces pad the header, so that they are aligned. */
static snn_status write_file(const struct flattening *job, json_t *header, const char *path)
{
    const struct program *program = job->program;
    json_int_t offset = 0;
    bool listed = true;
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++) {
        const struct layer *layer = op->layer == NONE ? NULL : &program->layers[op->layer];
        if (layer)
            listed &=
                list_tensor(header, op, "weight", layer->fan_out, layer->dense ? layer->fan_in : 0, &offset);
        if (layer && layer->biased)
            listed &= list_tensor(header, op, "bias", layer->fan_out, 0, &offset);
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
        snni_file_write(file, job->flat->member.tensors[TENSOR_WEIGHTS], (size_t)offset);
        status = snni_file_commit(file);
    }
    snni_json_free_text(text);
    return status;
}

static snn_status export(struct flattening *job, json_t *header, const char *path,
                         const snn_settings *settings)
{
    json_t *metadata = json_object_get(header, "__metadata__");
    TRY(snni_model_new(&job->flat));
    TRY(snni_flatten(job));
    TRY(describe(job, metadata));
    TRY(write_file(job, header, path));
    const char *sequential = json_string_value(json_object_get(metadata, "snn.torch"));
    if (sequential)
        snni_notice(settings, "it loads into %s", sequential);
    else
        snni_notice(settings, "a Sequential has no branches, sin or exp: the metadata \"" NET_KEY
                              "\" describes the layers, and ONNX would carry them");
    for (size_t kind = 0; kind < COUNT_OF(job->notices); kind++)
        if (job->notices[kind])
            snni_notice(settings, "%s", job->notices[kind]);
    return SNN_OK;
}

snn_status snn_export_safetensors(const snn_model *model, const char *path, const snn_settings *settings)
{
    struct flattening job = {.model = model};
    snni_json_begin();
    json_t *header = json_pack("{s{}}", "__metadata__");
    const snn_status status = export(&job, header, path, settings);
    json_decref(header);
    snni_region_free(&job.region);
    snn_model_free(job.flat);
    return status;
}
