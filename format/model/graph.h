/* A network as plain data: nodes with explicit inputs, each after those that feed it. */
#ifndef SNN_FORMAT_MODEL_GRAPH_H
#define SNN_FORMAT_MODEL_GRAPH_H

#include "format/layers/layer.h"

/* The bytes of a network's parameters fit in a size_t, also once a back end has padded them. */
enum { MAX_NODES = 256, MAX_PARAMETERS = SIZE_MAX > UINT32_MAX ? 1 << 30 : 1 << 27 };

/* Node 0 is the only input, the last node is the output, and every other node feeds a later one. Node 1 alone
 * may be gathered with the input, and then nothing else takes that. The parameters of the nodes lie end to
 * end, in their order, in one array of floats. */
struct graph {
    uint32_t count;
    struct node nodes[MAX_NODES];
};

static inline uint32_t graph_fan_in(const struct graph *graph, const struct node *node)
{
    return graph->nodes[node->inputs[0]].width;
}

static inline const struct node *graph_output(const struct graph *graph)
{
    return &graph->nodes[graph->count - 1];
}

/* The node whose value the gather gives. */
static inline uint32_t graph_gathered(const struct graph *graph)
{
    return graph->count > 1 && node_is_gathered(&graph->nodes[1]);
}

static inline bool graph_has_int8(const struct graph *graph)
{
    bool any = false;
    for (uint32_t at = 0; at < graph->count; at++)
        any |= graph->nodes[at].int8;
    return any;
}

/* Follows any change of the weights. */
static inline void graph_forget_int8(struct graph *graph)
{
    for (uint32_t at = 0; at < graph->count; at++)
        graph->nodes[at].int8 = false;
}

/* Whether they compute the same, frozen or not. */
bool snni_nodes_equal(const struct node *a, const struct node *b);
size_t snni_node_parameters(const struct graph *graph, const struct node *node);
size_t snni_graph_parameters(const struct graph *graph);

/* What has weights and a bias of its own. In a hash grid that is each number of the table. */
static inline uint32_t graph_units(const struct graph *graph, const struct node *node)
{
    return node_is_grid(node) ? (uint32_t)snni_node_parameters(graph, node) : node->width;
}

/* Gives zeroed parameters their first values. */
void snni_graph_draw_weights(const struct graph *graph, uint64_t seed, float *weights);

/* Building. Node 0 comes first, and these append nodes that `from` feeds. A width of 0 is open. Past
 * MAX_NODES they only count, which snni_graph_check() reports. Each returns the new node's number. */
void snni_graph_begin(struct graph *graph, uint32_t inputs);
uint32_t snni_graph_dense(struct graph *graph, uint32_t from, uint32_t width);
uint32_t snni_graph_dropout(struct graph *graph, uint32_t from, float share);
uint32_t snni_graph_softmax(struct graph *graph, uint32_t from);

/* With the usual constant. The identity adds nothing and returns `from`. */
uint32_t snni_graph_activation(struct graph *graph, uint32_t from, snn_activation activation);

/* Any node, with its inputs set. Its type decides its width. */
uint32_t snni_graph_append(struct graph *graph, struct node node);

/* Whether a graph from anywhere keeps the rules above and the limits. Open widths are allowed. */
snn_status snni_graph_check(const struct graph *graph);

/* The part of that check which concerns one node, for a builder that wants to say where it went wrong. */
snn_status snni_node_check(const struct graph *graph, uint32_t index);

/* The first node that feeds no other: in a sound graph, the output. */
uint32_t snni_graph_first_unused(const struct graph *graph);

bool snni_graph_has_grid(const struct graph *graph);
bool snni_graph_is_open(const struct graph *graph);

/* The number of the last dense node, which decides the output's width; 0 if there is none. */
uint32_t snni_graph_last_dense(const struct graph *graph);

/* The node that makes one of the outputs: the last, or the head that a concat takes it from. */
const struct node *snni_graph_head(const struct graph *graph, uint32_t output);

/* Gives the input this width, and the last dense node that of the outputs if they have another. The nodes
 * that they feed follow. 0 changes none. */
void snni_graph_resize(struct graph *graph, uint32_t inputs, uint32_t outputs);

#endif
