/* The layers that have parameters, for callers who read or write them. */
#include <string.h>

#include "format/model/model.h"

struct layer_place {
    const struct node *node; /* NULL past the last layer */
    size_t units;
    size_t offset, weights; /* in floats; the biases follow the weights */
};

static struct layer_place find_layer(const snn_model *model, size_t layer)
{
    const struct graph *graph = &model->member.graph;
    size_t offset = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t parameters = snni_node_parameters(graph, node);
        if (node_has_parameters(node) && layer-- == 0)
            return (struct layer_place){node, graph_units(graph, node), offset,
                                        parameters - (node->biased ? node->width : 0)};
        offset += parameters;
    }
    return (struct layer_place){0};
}

size_t snn_model_layers(const snn_model *model)
{
    size_t count = 0;
    for (uint32_t i = 0; i < model->member.graph.count; i++)
        count += node_has_parameters(&model->member.graph.nodes[i]);
    return count;
}

const char *snn_model_layer_kind(const snn_model *model, size_t layer)
{
    const struct node *node = find_layer(model, layer).node;
    return node ? snni_node_name(node) : NULL;
}

size_t snn_model_layer_inputs(const snn_model *model, size_t layer)
{
    const struct node *node = find_layer(model, layer).node;
    return !node ? 0 : node_is_grid(node) ? 1 : graph_fan_in(&model->member.graph, node);
}

size_t snn_model_layer_outputs(const snn_model *model, size_t layer)
{
    return find_layer(model, layer).units;
}

static snn_status require_layer(const snn_model *model, size_t layer, struct layer_place *place)
{
    struct model_view view;
    TRY(snni_model_view(model, &view));
    TRY(snni_model_need_one_network(model, "copying a layer"));
    *place = find_layer(model, layer);
    if (!place->node)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is no layer %zu: the model has %zu, counted from 0",
                         layer, snn_model_layers(model));
    return SNN_OK;
}

snn_status snn_model_get_layer(const snn_model *model, size_t layer, float *weights, float *biases)
{
    struct layer_place place;
    TRY(require_layer(model, layer, &place));
    const float *stored = model->member.tensors[TENSOR_WEIGHTS] + place.offset;
    if (weights)
        memcpy(weights, stored, place.weights * sizeof(float));
    for (size_t i = 0; biases && i < place.units; i++)
        biases[i] = place.node->biased ? stored[place.weights + i] : 0;
    return SNN_OK;
}

snn_status snn_model_set_layer(snn_model *model, size_t layer, const float *weights, const float *biases)
{
    struct layer_place place;
    TRY(require_layer(model, layer, &place));
    if ((weights && !snni_all_finite(weights, place.weights)) ||
        (biases && !snni_all_finite(biases, place.units)))
        return snni_fail(SNN_ERROR_ARGUMENT, "layer %zu was given a value that is not a finite number",
                         layer);
    for (size_t i = 0; biases && !place.node->biased && i < place.units; i++)
        if (biases[i] != 0)
            return snni_fail(SNN_ERROR_ARGUMENT, "layer %zu has no biases", layer);
    if (!weights && !biases)
        return SNN_OK;
    float *stored = model->member.tensors[TENSOR_WEIGHTS] + place.offset;
    if (weights)
        memcpy(stored, weights, place.weights * sizeof(float));
    if (biases && place.node->biased)
        memcpy(stored + place.weights, biases, place.units * sizeof(float));
    model->weights_given = true;
    snni_member_weights_written(&model->member);
    return SNN_OK;
}
