/* Turns a graph into programs. The backward pass is the graph read in reverse, with a rule for each kind. */
#include <string.h>

#include "runtime/plan/nodes.h"
#include "runtime/plan/passes.h"

struct lowering {
    const struct graph *graph;
    const struct request *request;
    struct program *program;
    bool training;
    /* By node. */
    uint16_t layer[MAX_NODES];
    uint16_t value[MAX_NODES], saved[MAX_NODES], gradient[MAX_NODES];
    bool wants_gradient[MAX_NODES]; /* what learns, or what the caller asked about, lies before it */
};

static uint16_t new_value(struct lowering *l, uint32_t width)
{
    const uint16_t value = (uint16_t)++l->program->value_count;
    l->program->values[value] = (struct value){.width = width};
    return value;
}

static uint16_t emit(struct lowering *l, struct op op)
{
    l->program->ops[l->program->op_count++] = op;
    return op.out;
}

static void forward(struct lowering *l, uint32_t at)
{
    const struct node *node = &l->graph->nodes[at];
    const uint32_t first = node->inputs[0], second = node->kind == NODE_ADD ? node->inputs[1] : first;
    struct op op = op_of(l->graph, at);
    l->wants_gradient[at] = op.kind == OP_GATHER
                                ? l->request->manual
                                : l->layer[at] || l->wants_gradient[first] || l->wants_gradient[second];
    if (node->kind == NODE_DROPOUT && !l->training) {
        l->value[at] = l->value[first];
        return;
    }

    op.in = op.kind == OP_GATHER ? NONE : l->value[first];
    op.other = node->kind == NODE_ADD ? l->value[second] : NONE;
    op.out = new_value(l, node->width);
    op.layer = l->layer[at];
    if (l->training && l->wants_gradient[at] && (op.kind == OP_POINTWISE || op.kind == OP_NORM))
        op.saved = l->saved[at] = new_value(l, node->width + (op.kind == OP_NORM));
    l->value[at] = emit(l, op);
}

/* A node that feeds several others gets the sum of their gradients. */
static void add_gradient(struct lowering *l, uint32_t at, uint16_t gradient)
{
    if (!l->wants_gradient[at])
        return;
    if (l->gradient[at] != NONE) {
        const uint16_t sum = new_value(l, l->graph->nodes[at].width);
        gradient = emit(l, (struct op){.kind = OP_ADD, .in = l->gradient[at], .other = gradient, .out = sum});
    }
    l->gradient[at] = gradient;
}

static void backward(struct lowering *l, uint32_t at)
{
    static const enum op_kind kinds[NODE_KINDS] = {
        [NODE_DENSE] = OP_DENSE_BACK,         [NODE_ACTIVATION] = OP_POINTWISE_BACK,
        [NODE_DROPOUT] = OP_POINTWISE_BACK,   [NODE_SOFTMAX] = OP_SOFTMAX_BACK,
        [NODE_LOG_SOFTMAX] = OP_SOFTMAX_BACK, [NODE_LAYER_NORM] = OP_NORM_BACK,
    };
    const struct node *node = &l->graph->nodes[at];
    if (node->kind == NODE_ADD) {
        add_gradient(l, node->inputs[0], l->gradient[at]);
        add_gradient(l, node->inputs[1], l->gradient[at]);
    } else if (l->wants_gradient[node->inputs[0]]) {
        const enum op_kind kind = kinds[node->kind];
        const struct op op = {.kind = kind,
                              .in = l->gradient[at],
                              .other = kind == OP_SOFTMAX_BACK ? l->value[at] : l->saved[at],
                              .out = new_value(l, graph_fan_in(l->graph, node)),
                              .layer = l->layer[at],
                              .logarithm = node->kind == NODE_LOG_SOFTMAX,
                              .gate = kind == OP_POINTWISE_BACK ? BACKWARD_DERIVATIVE : BACKWARD_IDENTITY};
        add_gradient(l, node->inputs[0], emit(l, op));
    }
}

/* The node that the loss reads. Cross-entropy does a final softmax or sigmoid itself, which keeps
 * it finite. */
static uint32_t scored_node(const struct lowering *l)
{
    const struct node *output = graph_output(l->graph);
    const snn_loss loss = l->request->loss;
    const bool softmax = output->kind == NODE_SOFTMAX || output->kind == NODE_LOG_SOFTMAX;
    const bool logistic = output->kind == NODE_ACTIVATION && output->activation == SNN_SIGMOID;
    const bool absorbed =
        (softmax && loss == SNN_LOSS_CROSS_ENTROPY) || (logistic && loss == SNN_LOSS_BINARY_CROSS_ENTROPY);
    return absorbed && !(l->training && l->request->manual) ? output->inputs[0] : l->graph->count - 1;
}

static void lower_inference(struct lowering *l)
{
    const uint32_t scored = scored_node(l);
    for (uint32_t at = gathered_node(l->graph); at < l->graph->count; at++) {
        forward(l, at);
        if (at == scored && l->request->loss != SNN_LOSS_AUTO)
            emit(l, (struct op){.kind = OP_LOSS, .in = l->value[at]});
    }
    l->program->output = l->value[l->graph->count - 1];
}

static void lower_training(struct lowering *l)
{
    const struct node *nodes = l->graph->nodes;
    const uint32_t gathered = gathered_node(l->graph), scored = scored_node(l);
    for (uint32_t at = gathered; at <= scored; at++)
        forward(l, at);
    l->gradient[scored] = new_value(l, nodes[scored].width);
    emit(l, (struct op){.kind = OP_LOSS, .in = l->value[scored], .out = l->gradient[scored]});
    for (uint32_t at = scored; at > gathered; at--)
        backward(l, at);

    for (uint32_t at = 1; at <= scored; at++) {
        const uint16_t input = nodes[at].kind == NODE_DENSE ? l->value[nodes[at].inputs[0]] : l->saved[at];
        if (l->layer[at] != NONE)
            emit(l, (struct op){
                        .kind = OP_GRADIENT, .in = l->gradient[at], .other = input, .layer = l->layer[at]});
    }
    for (uint32_t at = 1; at <= scored; at++)
        if (l->layer[at] != NONE)
            emit(l, (struct op){.kind = OP_UPDATE, .layer = l->layer[at]});

    if (l->request->manual) {
        l->program->output = l->value[scored];
        l->program->input_gradient = l->gradient[gathered];
    }
}

static void list_layers(struct lowering *l, struct plan *plan)
{
    size_t source = 0;
    plan->layer_count = 0;
    for (uint32_t at = 0; at < l->graph->count; at++) {
        const struct node *node = &l->graph->nodes[at];
        if (!node_has_parameters(node))
            continue;
        l->layer[at] = (uint16_t)++plan->layer_count;
        plan->layers[l->layer[at]] = layer_of(l->graph, node, source);
        source += snni_node_parameters(l->graph, node);
    }
}

/* The arrays are left as they are: most of their pages are never touched. */
static struct program *emptied(struct program *program, const struct graph *graph, uint32_t rows)
{
    memset(program, 0, offsetof(struct program, ops));
    program->values[NONE] = (struct value){0};
    program->rows = rows;
    program->inputs = graph->nodes[0].width;
    program->fourier = fourier_of(graph);
    return program;
}

void snni_lower(const struct graph *graph, struct plan *plan)
{
    struct lowering inference = {.graph = graph, .request = &plan->request};
    list_layers(&inference, plan);
    struct lowering training = inference;
    training.training = true;

    inference.program = emptied(&plan->infer, graph, plan->request.infer_rows);
    training.program = emptied(&plan->train, graph, plan->request.batch);
    if (plan->infer.rows)
        lower_inference(&inference);
    if (plan->train.rows)
        lower_training(&training);
}
