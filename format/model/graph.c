#include "format/model/graph.h"

#include <inttypes.h>

#include "format/base/numeric.h"
#include "kernels/random.h"

bool snni_nodes_equal(const struct node *a, const struct node *b)
{
    return a->kind == b->kind && a->inputs[0] == b->inputs[0] && a->inputs[1] == b->inputs[1] &&
           a->width == b->width && a->activation == b->activation && a->biased == b->biased &&
           a->octaves == b->octaves && a->constant == b->constant && a->lattice.levels == b->lattice.levels &&
           a->lattice.log2_entries == b->lattice.log2_entries &&
           a->lattice.resolution == b->lattice.resolution;
}

static uint32_t due_width(const struct graph *graph, const struct node *node)
{
    const uint32_t fan_ins[] = {graph_fan_in(graph, node), graph->nodes[node->inputs[1]].width};
    return node_type(node)->width ? node_type(node)->width(node, fan_ins) : fan_ins[0];
}

/* In 64 bits, because a graph that has not been checked may hold more than a size_t counts. */
static uint64_t count_parameters(const struct graph *graph, const struct node *node)
{
    if (node_is_grid(node))
        return snni_grid_parameters(node, graph_fan_in(graph, node));
    const uint64_t fan_in = node_is_dense(node) ? graph_fan_in(graph, node) : 1;
    return node_has_parameters(node) ? (fan_in + node->biased) * node->width : 0;
}

size_t snni_node_parameters(const struct graph *graph, const struct node *node)
{
    return (size_t)count_parameters(graph, node);
}

size_t snni_graph_parameters(const struct graph *graph)
{
    size_t count = 0;
    for (uint32_t i = 0; i < graph->count; i++)
        count += snni_node_parameters(graph, &graph->nodes[i]);
    return count;
}

/* The frequency of the sine that takes node `at`, or else of the one that feeds it; 0 without either. */
static float frequency_beside(const struct graph *graph, uint32_t at)
{
    for (const struct node *node = &graph->nodes[at + 1]; node < graph->nodes + graph->count; node++)
        if (node->activation == SNN_SIN && node->inputs[0] == at)
            return node->constant;
    const struct node *before = &graph->nodes[graph->nodes[at].inputs[0]];
    return before->activation == SNN_SIN ? before->constant : 0;
}

/* Keys count dense layers alone, so adding dropout or a norm leaves the weights alone. */
void snni_graph_draw_weights(const struct graph *graph, uint64_t seed, float *weights)
{
    uint32_t dense_count = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const uint32_t key = random_key(seed, RANDOM_WEIGHTS, dense_count);
        const float frequency =
            node_is_dense(node) ? frequency_beside(graph, (uint32_t)(node - graph->nodes)) : 0;
        if (frequency > 0)
            snni_draw_sine_weights(node, graph_fan_in(graph, node), frequency, node->inputs[0] == 0, key,
                                   weights);
        else if (node_type(node)->initialise)
            node_type(node)->initialise(node, graph_fan_in(graph, node), key, weights);
        dense_count += node_is_dense(node);
        weights += snni_node_parameters(graph, node);
    }
}

void snni_graph_begin(struct graph *graph, uint32_t inputs)
{
    graph->count = 1;
    graph->nodes[0] = snni_usual_node(&snni_input_layer);
    graph->nodes[0].width = inputs;
}

uint32_t snni_graph_append(struct graph *graph, struct node node)
{
    if (graph->count < MAX_NODES) {
        node.width = due_width(graph, &node);
        graph->nodes[graph->count] = node;
    }
    return graph->count++;
}

static uint32_t append_after(struct graph *graph, uint32_t from, struct node node)
{
    node.inputs[0] = from;
    return snni_graph_append(graph, node);
}

uint32_t snni_graph_dense(struct graph *graph, uint32_t from, uint32_t width)
{
    struct node node = snni_usual_node(&snni_dense_layer);
    node.width = width;
    return append_after(graph, from, node);
}

uint32_t snni_graph_dropout(struct graph *graph, uint32_t from, float share)
{
    struct node node = snni_usual_node(&snni_dropout_layer);
    node.constant = share;
    return append_after(graph, from, node);
}

uint32_t snni_graph_softmax(struct graph *graph, uint32_t from)
{
    return append_after(graph, from, snni_usual_node(&snni_softmax_layer));
}

uint32_t snni_graph_activation(struct graph *graph, uint32_t from, snn_activation activation)
{
    return activation == SNN_IDENTITY ? from : append_after(graph, from, snni_activation_node(activation));
}

bool snni_graph_has_grid(const struct graph *graph)
{
    for (uint32_t i = 0; i < graph->count; i++)
        if (node_is_grid(&graph->nodes[i]))
            return true;
    return false;
}

bool snni_graph_is_open(const struct graph *graph)
{
    for (uint32_t i = 0; i < graph->count; i++)
        if (graph->nodes[i].width == 0)
            return true;
    return false;
}

uint32_t snni_graph_last_dense(const struct graph *graph)
{
    uint32_t last = graph->count - 1;
    while (last > 0 && !node_is_dense(&graph->nodes[last]))
        last--;
    return last;
}

const struct node *snni_graph_head(const struct graph *graph, uint32_t output)
{
    const struct node *node = graph_output(graph);
    while (node->kind == NODE_CONCAT) {
        const bool second = output >= graph_fan_in(graph, node);
        output -= second ? graph_fan_in(graph, node) : 0;
        node = &graph->nodes[node->inputs[second]];
    }
    return node;
}

static void set_width(struct graph *graph, uint32_t at, uint32_t width)
{
    graph->nodes[at].width = width;
    for (struct node *node = &graph->nodes[at + 1]; node < graph->nodes + graph->count; node++)
        node->width = due_width(graph, node);
}

void snni_graph_resize(struct graph *graph, uint32_t inputs, uint32_t outputs)
{
    if (graph->count > MAX_NODES)
        return;
    const uint32_t last = snni_graph_last_dense(graph);
    if (inputs)
        set_width(graph, 0, inputs);
    if (outputs && last && (graph_output(graph)->width != outputs || graph->nodes[last].width == 0))
        set_width(graph, last, outputs);
}

static bool is_well_formed(const struct graph *graph, uint32_t index)
{
    const struct node *node = &graph->nodes[index];
    if (!node_is_known(node) || !isfinite(node->constant))
        return false;
    const struct layer_type *type = node_type(node);
    if ((type->inputs == 0) != (index == 0) || node->inputs[0] >= larger(index, 1) ||
        node->inputs[1] >= (type->inputs == 2 ? index : 1))
        return false;
    if ((node->octaves && !(index && node_is_gathered(node))) ||
        (node->biased && type->weights && !type->biases))
        return false;
    return node->width == due_width(graph, node);
}

static snn_status check_input_stage(const struct graph *graph, uint32_t index)
{
    const struct node *node = &graph->nodes[index];
    if (node_is_gathered(node))
        return snni_fail(SNN_ERROR_FORMAT, "%s can only come first, straight after the input",
                         snni_node_name(node));
    for (uint32_t i = 0; i < node_type(node)->inputs; i++)
        if (node->inputs[i] < graph_gathered(graph))
            return snni_fail(SNN_ERROR_FORMAT, "after %s, no layer can take the input itself",
                             snni_node_name(&graph->nodes[1]));
    return SNN_OK;
}

static bool follows_open_dense(const struct graph *graph, uint32_t index)
{
    bool open = false;
    for (const struct node *node = graph->nodes; node < graph->nodes + index; node++)
        open |= node_is_dense(node) && node->width == 0;
    return open;
}

snn_status snni_node_check(const struct graph *graph, uint32_t index)
{
    if (index >= MAX_NODES)
        return snni_fail(SNN_ERROR_LIMIT, "a network may have at most %d layers, counting each activation",
                         MAX_NODES - 1);
    const struct node *node = &graph->nodes[index];
    if (!is_well_formed(graph, index))
        return snni_fail(SNN_ERROR_FORMAT, "layer %" PRIu32 " is not well formed", index);
    if (node->width > MAX_WIDTH)
        return snni_fail(SNN_ERROR_LIMIT, "a width of %" PRIu32 " is past the limit of %d", node->width,
                         MAX_WIDTH);
    if (node->kind == NODE_CONCAT && follows_open_dense(graph, index))
        return snni_fail(SNN_ERROR_FORMAT,
                         "the data cannot say how wide each head is, so the dense layer before "
                         "concat needs a number in place of auto");
    if (index > 1)
        TRY(check_input_stage(graph, index));
    const uint32_t fan_ins[] = {graph_fan_in(graph, node), graph->nodes[node->inputs[1]].width};
    return node_type(node)->check ? node_type(node)->check(node, fan_ins) : SNN_OK;
}

uint32_t snni_graph_first_unused(const struct graph *graph)
{
    bool used[MAX_NODES] = {0};
    for (uint32_t i = 1; i < graph->count; i++) {
        used[graph->nodes[i].inputs[0]] = true;
        used[graph->nodes[i].inputs[1]] = true;
    }
    uint32_t first = 0;
    while (used[first])
        first++;
    return first;
}

snn_status snni_graph_check(const struct graph *graph)
{
    if (graph->count < 2)
        return snni_fail(SNN_ERROR_FORMAT, "the network has no layers");
    uint64_t parameters = 0;
    for (uint32_t i = 0; i < graph->count; i++) {
        TRY(snni_node_check(graph, i));
        const struct node *node = &graph->nodes[i];
        if (node_is_dense(node) && node->width == 0 && graph->count <= MAX_NODES &&
            i != snni_graph_last_dense(graph))
            return snni_fail(SNN_ERROR_FORMAT, "only the last dense layer may have a width of auto");
        parameters += count_parameters(graph, node);
    }
    if (parameters > MAX_PARAMETERS)
        return snni_fail(SNN_ERROR_LIMIT, "the network has %" PRIu64 " parameters, past the limit of %d",
                         parameters, MAX_PARAMETERS);
    const uint32_t unused = snni_graph_first_unused(graph);
    if (unused != graph->count - 1)
        return snni_fail(SNN_ERROR_FORMAT, "layer %" PRIu32 " feeds no later one", unused);
    return SNN_OK;
}
