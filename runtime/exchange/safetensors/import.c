/* Makes a model of a safetensors file, and says what it had to assume. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/net/net.h"
#include "runtime/exchange/common/import.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/draft/draft.h"
#include "runtime/exchange/safetensors/modules.h"

/* ---- A file that snn wrote describes its own graph ---- */

static snn_status copy_tensor(struct import *import, const struct archive *archive, uint32_t module,
                              const char *role, size_t count, size_t width, float *to)
{
    const char *name = snni_region_format(&import->region, "%u.%s", (unsigned)module, role);
    if (!name)
        return region_failure(&import->region);
    const struct stored *tensor = archive->tensors;
    while (tensor < archive->tensors + archive->count && strcmp(tensor->name, name) != 0)
        tensor++;
    if (tensor == archive->tensors + archive->count || tensor->count != count ||
        tensor->shape.dims[0] != width)
        return malformed("its metadata \"" NET_KEY
                         "\" calls for a tensor \"%s\" that it does not have in that shape",
                         name);
    const double *numbers = NULL;
    TRY(snni_archive_numbers(&import->region, tensor, &numbers));
    for (size_t i = 0; numbers && i < count; i++)
        to[i] = (float)numbers[i];
    return SNN_OK;
}

/* The export centres columns far from 0 in a first layer of its own. The input stage can do that in doubles.
 */
static void centre_in_stage(snn_model *model)
{
    const struct graph *graph = &model->member.graph;
    const size_t width = graph->nodes[0].width;
    bool centres =
        node_is_dense(&graph->nodes[1]) && graph->nodes[1].biased && graph->nodes[1].width == width;
    for (const struct node *node = graph->nodes + 2; node < graph->nodes + graph->count; node++)
        centres &= node->inputs[0] != 0 && node->inputs[node_type(node)->inputs - 1] != 0;
    for (size_t i = 0; centres && i < width * width; i++)
        centres = model->member.tensors[TENSOR_WEIGHTS][i] == (i % (width + 1) == 0);
    for (size_t i = 0; centres && i < width; i++) {
        model->schema.ops[i].offset = -model->member.tensors[TENSOR_WEIGHTS][width * width + i];
        model->member.tensors[TENSOR_WEIGHTS][width * width + i] = 0;
    }
}

static snn_status read_described(struct import *import, const struct archive *archive, const char *net)
{
    snn_model *model = import->model;
    const struct graph *graph = &model->member.graph;
    TRY(snni_net_parse(net, strlen(net), "its metadata \"" NET_KEY "\"", model));
    size_t stored = 0;
    for (size_t i = 0; i < archive->count; i++)
        stored += archive->tensors[i].count;
    if (snni_graph_is_open(graph) || stored != snni_graph_parameters(graph))
        return malformed("its tensors are not those that its metadata \"" NET_KEY "\" describes");
    float *weights = model->member.tensors[TENSOR_WEIGHTS] = snni_allocate_aligned(stored, sizeof *weights);
    if (!weights)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 1; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        const size_t biases = node->biased ? node->width : 0, parameters = snni_node_parameters(graph, node);
        if (parameters)
            TRY(copy_tensor(import, archive, i - 1, "weight", parameters - biases, node->width, weights));
        if (biases)
            TRY(copy_tensor(import, archive, i - 1, "bias", biases, biases, weights + parameters - biases));
        weights += parameters;
    }

    struct schema *schema = &model->schema;
    schema->ops = snni_allocate(graph->nodes[0].width, sizeof *schema->ops);
    if (!schema->ops)
        return SNN_ERROR_MEMORY;
    schema->column_count = schema->op_count = schema->feature_count = graph->nodes[0].width;
    for (uint32_t i = 0; i < schema->feature_count; i++)
        schema->ops[i] = (struct column_op){COLUMN_OP_SCALE, i, i, 1, .scale = 1, .fill = NAN};
    centre_in_stage(model);
    return SNN_OK;
}

/* ---- Any other is taken for a chain ---- */

/* The file does not hold a norm's epsilon. Its names show the framework, and each has its default. */
static float usual_epsilon(const struct network *network, const struct module *norm)
{
    const struct stored *variance = norm->parts[ROLE_VARIANCE], *gains = norm->parts[ROLE_WEIGHT];
    if (variance)
        return strstr(variance->name, "moving_variance") ? 1e-3F /* Keras */ : 1e-5F;
    if (network->has_kernels)
        return strstr(gains->name, "gamma") ? 1e-3F /* Keras */ : 1e-6F /* Flax */;
    return 1e-5F;
}

static snn_status apply_module(struct draft *draft, const struct network *network,
                               const struct module *module, struct tensor *x)
{
    const double *parts[ROLE_COUNTER];
    for (enum role role = ROLE_WEIGHT; role < ROLE_COUNTER; role++)
        TRY(snni_archive_numbers(draft->region, module->parts[role], &parts[role]));
    if (parts[ROLE_MEAN]) {
        const struct batch_norm norm = {parts[ROLE_WEIGHT], parts[ROLE_BIAS], parts[ROLE_MEAN],
                                        parts[ROLE_VARIANCE], usual_epsilon(network, module)};
        for (size_t i = 0; i < x->count; i++)
            x->cells[i] = cell_normalised(x->cells[i], &norm, i);
        return SNN_OK;
    }
    const size_t outputs = module_width(network, module, false);
    const struct matrix matrix = {parts[ROLE_WEIGHT], outputs, network->in_out ? 1 : x->count,
                                  network->in_out ? outputs : 1};
    if (module->dense)
        TRY(snni_draft_dense(draft, x, matrix, x));
    else if (parts[ROLE_WEIGHT] && parts[ROLE_BIAS])
        TRY(snni_draft_apply(draft, x, bare_node(&snni_layer_norm_layer, usual_epsilon(network, module)), x));
    else
        return unsupported(
            "layer \"%.80s\" has only a vector of weights, which may be a PReLU or any of several "
            "norms: export the model as ONNX",
            module->name);
    for (size_t i = 0; i < x->count; i++) {
        x->cells[i].scale = module->dense ? 1 : parts[ROLE_WEIGHT][i];
        x->cells[i].shift = parts[ROLE_BIAS] ? parts[ROLE_BIAS][i] : 0;
        x->cells[i].biased = parts[ROLE_BIAS];
    }
    return SNN_OK;
}

/* The activation comes after a layer's norm, unless their numbers skip one, which is then its place. */
static bool activates_before(const struct module *module)
{
    const struct module *before = module - 1;
    return module->dense || (snni_same_family(before->name, module->name) &&
                             snni_last_number(module->name) - 1 > snni_last_number(before->name));
}

static snn_status build_chain(struct import *import, const struct network *network, struct byte_writer *story)
{
    const snn_activation activation = import->settings->shape.activation;
    struct draft *draft = NULL;
    struct tensor x;
    TRY(snni_draft_create(&import->region, &draft));
    TRY(snni_draft_columns(draft, vector_shape(module_width(network, network->modules, true)), &x));
    snni_put_format(story, "%zu inputs", x.count);
    size_t dense_left = 0;
    for (size_t i = 0; i < network->count; i++)
        dense_left += network->modules[i].dense;
    bool activation_due = false;
    for (const struct module *module = network->modules; module < network->modules + network->count;
         module++) {
        if (activation_due && activates_before(module)) {
            TRY(snni_draft_activate(draft, &x, activation, &x));
            snni_put_format(story, ", %s", snni_activation_name(activation));
            activation_due = false;
        }
        TRY(apply_module(draft, network, module, &x));
        if (module->dense) {
            snni_put_format(story, ", %.40s (dense %zu)", module->name, x.count);
            activation_due = --dense_left > 0 && activation != SNN_IDENTITY;
        } else {
            snni_put_format(story, ", %.40s (%s norm, epsilon %s)", module->name,
                            module->parts[ROLE_MEAN] ? "batch" : "layer",
                            snni_float_text(usual_epsilon(network, module)).text);
        }
    }
    return snni_draft_finish(draft, &x, import->model);
}

/* A wrong guess at either would give a model that runs, and answers wrongly. */
static snn_status check_stated(const struct network *network, const snn_settings *settings)
{
    size_t dense = 0;
    bool named = true; /* as PyTorch, Keras and Flax name their matrices */
    for (const struct module *module = network->modules; module < network->modules + network->count;
         module++) {
        dense += module->dense;
        named &= network->has_kernels || !module->dense || strstr(module->parts[ROLE_WEIGHT]->name, "weight");
    }
    if (dense > 1 && !snni_setting_given(settings, "activation"))
        return snni_fail(SNN_ERROR_UNSUPPORTED, "the file does not say which activation follows its hidden "
                                                "layers; name it, as in --activation relu");
    if (!network->layout_certain && !named)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "neither names nor shapes show how the matrices are stored; "
                                                "--layout out-in or in-out says");
    return SNN_OK;
}

static snn_status read_chain(struct import *import, const struct archive *archive)
{
    const snn_settings *settings = import->settings;
    struct network *network = NULL;
    TAKE(&import->region, network, 1);
    TRY(snni_modules_group(&import->region, archive, network));
    TRY(snni_modules_order(network, &settings->import));
    struct byte_writer story = {0};
    snn_status status = build_chain(import, network, &story);
    if (status == SNN_OK)
        status = check_stated(network, settings);
    if (status == SNN_OK && !story.failed) {
        snni_notice(
            settings,
            "safetensors holds no graph; read as one chain, with no scaling before it and nothing after: %s",
            (const char *)story.bytes);
        if (!network->layout_certain)
            snni_notice(
                settings,
                "the shapes do not show how the matrices are stored: assumed %s; --layout says otherwise",
                network->in_out ? "in-out" : "out-in, as in PyTorch");
    }
    free(story.bytes);
    return status == SNN_OK && story.failed ? SNN_ERROR_MEMORY : status;
}

static snn_status read_archive(struct import *import, struct archive *archive)
{
    TRY(snni_archive_open(&import->region, &import->file, archive));
    const char *net = json_string_value(json_object_get(archive->metadata, NET_KEY));
    const struct import_settings *asked = &import->settings->import;
    if (!net || asked->order || asked->layout != MATRICES_AUTO) {
        TRY(read_chain(import, archive));
    } else {
        TRY(read_described(import, archive, net));
        if (snni_setting_given(import->settings, "activation"))
            snni_notice(import->settings, "--activation is not used: the file describes its own layers");
    }
    return snni_names_read(archive->metadata, import->model);
}

snn_status snni_import_safetensors(struct import *import)
{
    if (import->settings->import.select)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--select is for ONNX; --order picks layers of a safetensors file");
    struct archive archive;
    const snn_status status = read_archive(import, &archive);
    json_decref(archive.header);
    return status;
}
