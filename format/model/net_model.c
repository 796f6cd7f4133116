/* New models: their first weights, and the calls that make one from .net text. */
#include <stdlib.h>
#include <string.h>

#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/model/net.h"

snn_status snni_model_initialise(snn_model *model, uint32_t inputs, uint32_t outputs)
{
    struct graph graph = model->member.graph;
    snni_graph_resize(&graph, inputs, outputs);
    TRY(snni_graph_check(&graph));
    if (outputs && graph_output(&graph)->width != outputs)
        return snni_fail(SNN_ERROR_MISMATCH, "with this data's %u inputs, the network cannot have %u outputs",
                         graph.nodes[0].width, outputs);
    float *weights = NULL;
    if (!snni_graph_is_open(&graph)) {
        weights = snni_allocate_aligned(snni_graph_parameters(&graph), sizeof *weights);
        if (!weights)
            return SNN_ERROR_MEMORY;
        snni_graph_draw_weights(&graph, model->member.recipe.seed, weights);
    }
    free(model->member.tensors[TENSOR_WEIGHTS]);
    model->member.graph = graph;
    model->member.tensors[TENSOR_WEIGHTS] = weights;
    model->weights_given = false;
    return SNN_OK;
}

static snn_status parse(const char *text, size_t size, const char *path, snn_model **model)
{
    TRY(snni_model_new(model));
    snn_status status = snni_net_parse(text, size, path, *model);
    const struct graph *graph = &(*model)->member.graph;
    if (status == SNN_OK && node_type(graph_output(graph))->training_only && snni_graph_last_dense(graph))
        status = snni_fail(SNN_ERROR_FORMAT,
                           "%s ends in dropout, which would drop its answers; dropout is a layer, so put its "
                           "line after a hidden one",
                           path ? path : "the network");
    if (status == SNN_OK)
        status = snni_model_initialise(*model, 0, 0);
    return snni_model_deliver(status, model);
}

snn_status snn_model_parse(const char *text, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!text || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_parse() was given NULL");
    return parse(text, strlen(text), NULL, model);
}

snn_status snn_model_compile(const char *net_path, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!net_path || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_compile() was given NULL");
    struct mapping file;
    TRY(snni_file_load(net_path, &file));
    const snn_status status = parse((const char *)file.bytes, file.size, net_path, model);
    snni_file_unmap(&file);
    return status;
}
