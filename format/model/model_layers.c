/* The layers that have parameters, for callers who read, write or blend them. */
#include <string.h>

#include "format/model/model.h"

struct layer_place {
    snn_model *owner;        /* the member that it belongs to */
    const struct node *node; /* NULL past the last layer */
    size_t offset, weights;  /* in floats; the biases follow the weights */
};

/* The members' layers are counted one after another. */
static struct layer_place find_layer(const snn_model *model, size_t layer)
{
    for (size_t i = 0; i < member_count(model); i++) {
        snn_model *owner = member_at(model, i);
        const struct graph *graph = &owner->member.graph;
        size_t offset = 0;
        for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
            const size_t parameters = snni_node_parameters(graph, node);
            if (node_has_parameters(node) && layer-- == 0)
                return (struct layer_place){owner, node, offset,
                                            parameters - (node->biased ? node->width : 0)};
            offset += parameters;
        }
    }
    return (struct layer_place){0};
}

size_t snn_model_layers(const snn_model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < member_count(model); i++) {
        const struct graph *graph = &member_at(model, i)->member.graph;
        for (uint32_t at = 0; at < graph->count; at++)
            count += node_has_parameters(&graph->nodes[at]);
    }
    return count;
}

const char *snn_model_layer_kind(const snn_model *model, size_t layer)
{
    const struct node *node = find_layer(model, layer).node;
    return node ? snni_node_name(node) : NULL;
}

size_t snn_model_layer_inputs(const snn_model *model, size_t layer)
{
    const struct layer_place place = find_layer(model, layer);
    return place.node ? graph_fan_in(&place.owner->member.graph, place.node) : 0;
}

size_t snn_model_layer_outputs(const snn_model *model, size_t layer)
{
    const struct node *node = find_layer(model, layer).node;
    return node ? node->width : 0;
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
    return snni_member_fetch(&place->owner->member, false);
}

snn_status snn_model_get_layer(const snn_model *model, size_t layer, float *weights, float *biases)
{
    struct layer_place place;
    TRY(require_layer(model, layer, &place));
    const float *stored = place.owner->member.tensors[TENSOR_WEIGHTS] + place.offset;
    if (weights)
        memcpy(weights, stored, place.weights * sizeof(float));
    for (size_t i = 0; biases && i < place.node->width; i++)
        biases[i] = place.node->biased ? stored[place.weights + i] : 0;
    return SNN_OK;
}

static void weights_written(snn_model *owner)
{
    owner->weights_given = true;
    snni_member_weights_written(&owner->member);
}

snn_status snn_model_set_layer(snn_model *model, size_t layer, const float *weights, const float *biases)
{
    struct layer_place place;
    TRY(require_layer(model, layer, &place));
    if ((weights && !snni_all_finite(weights, place.weights)) ||
        (biases && !snni_all_finite(biases, place.node->width)))
        return snni_fail(SNN_ERROR_ARGUMENT, "layer %zu was given a value that is not a finite number",
                         layer);
    for (size_t i = 0; biases && !place.node->biased && i < place.node->width; i++)
        if (biases[i] != 0)
            return snni_fail(SNN_ERROR_ARGUMENT, "layer %zu has no biases", layer);
    if (!weights && !biases)
        return SNN_OK;
    float *stored = place.owner->member.tensors[TENSOR_WEIGHTS] + place.offset;
    if (weights)
        memcpy(stored, weights, place.weights * sizeof(float));
    if (biases && place.node->biased)
        memcpy(stored + place.weights, biases, place.node->width * sizeof(float));
    weights_written(place.owner);
    return SNN_OK;
}

/* ---- Blending ---- */

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

/* Whether a weight means the same in both. */
static snn_status check_alike(const snn_model *into, const snn_model *from)
{
    struct model_view a, b;
    TRY(snni_model_view(into, &a));
    TRY(snni_model_view(from, &b));
    bool same = a.graph->count == b.graph->count;
    for (uint32_t at = 0; same && at < a.graph->count; at++)
        same = snni_nodes_equal(&a.graph->nodes[at], &b.graph->nodes[at]);
    if (!same)
        return snni_fail(SNN_ERROR_MISMATCH, "models with different layers cannot be blended");
    if (a.stage.op_count != b.stage.op_count ||
        !same_bytes(a.stage.ops, b.stage.ops, a.stage.op_count * sizeof *a.stage.ops) ||
        !same_bytes(a.target_scales, b.target_scales, snn_model_outputs(into) * sizeof *a.target_scales))
        return snni_fail(SNN_ERROR_MISMATCH, "models that scale their columns differently cannot be blended; "
                                             "clone the model once it has its columns");
    return SNN_OK;
}

/* In doubles, so that both ends are exact and equal weights do not drift. */
static void blend(float *into, const float *from, size_t count, double share)
{
    for (size_t i = 0; i < count; i++)
        into[i] = (float)((1 - share) * into[i] + share * from[i]);
}

snn_status snn_model_blend(snn_model *into, const snn_model *from, double share)
{
    if (!into || !from || !(share >= 0 && share <= 1))
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_blend() needs two models and a share from 0 to 1");
    if (member_count(into) != member_count(from))
        return snni_fail(SNN_ERROR_MISMATCH, "a model of %u members cannot be blended into one of %u",
                         member_count(from), member_count(into));
    for (size_t i = 0; i < member_count(into); i++)
        TRY(check_alike(member_at(into, i), member_at(from, i)));
    for (size_t i = 0; i < member_count(into); i++) {
        struct member *member = &member_at(into, i)->member;
        blend(member->tensors[TENSOR_WEIGHTS], member_at(from, i)->member.tensors[TENSOR_WEIGHTS],
              snni_graph_parameters(&member->graph), share);
        weights_written(member_at(into, i));
    }
    return SNN_OK;
}
