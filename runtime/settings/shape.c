#include "runtime/settings/shape.h"

#include <string.h>

void snni_shape_apply(struct shape_settings *shape, const snn_settings *settings)
{
    if (snni_setting_given(settings, "hidden"))
        shape->hidden = settings->shape.hidden;
    if (snni_setting_given(settings, "activation"))
        shape->activation = settings->shape.activation;
    if (snni_setting_given(settings, "dropout"))
        shape->dropout = settings->shape.dropout;
}

void snni_shape_graph(const struct shape_settings *shape, snn_task task, snn_loss loss, struct graph *graph)
{
    snni_graph_begin(graph, 0);
    uint32_t at = 0;
    for (uint32_t i = 0; i < shape->hidden.count; i++) {
        at =
            snni_graph_activation(graph, snni_graph_dense(graph, at, shape->hidden.at[i]), shape->activation);
        if (shape->dropout > 0)
            at = snni_graph_dropout(graph, at, (float)shape->dropout);
    }
    at = snni_graph_dense(graph, at, 0);
    const enum link_function link = snni_loss_type(loss)->link;
    if (link == LINK_SIGMOID)
        snni_graph_activation(graph, at, SNN_SIGMOID);
    else if (link == LINK_EXP)
        snni_graph_activation(graph, at, SNN_EXP);
    else if (link == LINK_SOFTMAX || task == SNN_TASK_CLASSIFY)
        snni_graph_softmax(graph, at);
}

struct shape_settings snni_graph_shape(const struct graph *graph)
{
    struct shape_settings shape = {.activation = SNN_IDENTITY};
    const struct node *end = &graph->nodes[snni_graph_last_dense(graph)];
    for (const struct node *node = graph->nodes; node < end; node++) {
        if (node_is_dense(node) && shape.hidden.count < MAX_HIDDEN_LAYERS)
            shape.hidden.at[shape.hidden.count++] = node->width;
        else if (node->activation != SNN_IDENTITY)
            shape.activation = node->activation;
        else if (node_type(node)->training_only)
            shape.dropout = node->constant;
    }
    return shape;
}

bool snni_graph_is_plain(const struct graph *graph)
{
    const uint32_t end = snni_graph_last_dense(graph);
    for (uint32_t at = 1; at < graph->count; at++) {
        const struct node *node = &graph->nodes[at];
        if (node->inputs[0] != at - 1 || node_type(node)->inputs == 2 ||
            (at < end && !node_is_dense(node) && node_type(node)->forward.kind != OP_POINTWISE))
            return false;
    }
    return snni_graph_shape(graph).hidden.count > 0;
}

const char *snni_shape_difference(const struct graph *graph, const snn_settings *settings)
{
    const struct shape_settings own = snni_graph_shape(graph), *asked = &settings->shape;
    if (snni_setting_given(settings, "hidden")) {
        if (memcmp(&own.hidden, &asked->hidden, sizeof own.hidden) != 0)
            return "hidden";
        if (own.hidden.count == 0) /* which leaves the others nothing to say */
            return NULL;
    }
    bool activation_differs = own.hidden.count && own.activation != asked->activation;
    bool dropout_differs = own.dropout != (float)asked->dropout;
    const struct node *end = &graph->nodes[snni_graph_last_dense(graph)];
    for (const struct node *node = graph->nodes; node < end; node++) {
        activation_differs |= node->activation != SNN_IDENTITY && node->activation != asked->activation;
        dropout_differs |= node_type(node)->training_only && node->constant != (float)asked->dropout;
    }
    if (activation_differs && snni_setting_given(settings, "activation"))
        return "activation";
    return dropout_differs && snni_setting_given(settings, "dropout") ? "dropout" : NULL;
}
