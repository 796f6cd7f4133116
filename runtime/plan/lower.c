/* Turns a graph into programs, by the descriptors of its nodes. The backward pass is the graph in reverse. */
#include "runtime/plan/passes.h"

struct lowering {
    const struct graph *graph;
    struct program *program;
    snn_loss loss; /* SNN_LOSS_AUTO for none */
    bool training, manual, keep_dropout;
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

static bool learns(const struct lowering *l, uint32_t at)
{
    return l->layer[at] != NONE && !l->program->layers[l->layer[at]].frozen;
}

static void forward(struct lowering *l, uint32_t at)
{
    const struct node *node = &l->graph->nodes[at];
    const struct layer_type *type = node_type(node);
    const uint32_t first = node->inputs[0], second = node->inputs[type->inputs == 2];
    l->wants_gradient[at] = node_is_gathered(node)
                                ? l->manual
                                : learns(l, at) || l->wants_gradient[first] || l->wants_gradient[second];
    if (type->training_only && !l->training && !l->keep_dropout) {
        l->value[at] = l->value[first];
        return;
    }

    struct op op = type->forward;
    op.in = l->value[first];
    op.other = type->inputs == 2 ? l->value[second] : NONE;
    op.out = new_value(l, node->width);
    if (l->training && l->wants_gradient[at] && type->kept >= SAVES_ROW)
        op.saved = l->saved[at] = new_value(l, node->width + (type->kept == SAVES_ROW_AND_SCALAR));
    op.layer = l->layer[at];
    op.node = (uint16_t)at;
    op.constant = node->constant;
    if (type->lower)
        type->lower(node, &op);
    l->value[at] = emit(l, op);
}

/* Takes a node's gradient back to one of its inputs. A node that feeds several others gets their sum. */
static void backward(struct lowering *l, uint32_t at, uint32_t input)
{
    if (!l->wants_gradient[input])
        return;
    const struct layer_type *type = node_type(&l->graph->nodes[at]);
    const uint32_t width = l->graph->nodes[input].width;
    uint16_t gradient = l->gradient[at];
    struct op op = type->backward;
    if (op.kind != OP_POINTWISE_BACK || op.backward != BACKWARD_IDENTITY) {
        op.in = gradient;
        op.other = type->kept == KEEPS_OUTPUT ? l->value[at] : l->saved[at];
        op.out = new_value(l, width);
        op.layer = l->layer[at];
        gradient = emit(l, op);
    }
    if (l->gradient[input] != NONE)
        gradient = emit(
            l, (struct op){OP_ADD, .in = l->gradient[input], .other = gradient, .out = new_value(l, width)});
    l->gradient[input] = gradient;
}

/* The node that the loss reads: the last, unless the loss applies that one's link itself. */
static uint32_t scored_node(const struct lowering *l)
{
    const struct node *output = graph_output(l->graph);
    const enum link_function link = snni_node_link(output), applied = snni_loss_type(l->loss)->link;
    const bool absorbed = link != LINK_NONE && (is_softmax(link) ? is_softmax(applied) : link == applied);
    return absorbed && !(l->training && l->manual) ? output->inputs[0] : l->graph->count - 1;
}

static void lower_inference(struct lowering *l)
{
    const uint32_t scored = scored_node(l);
    for (uint32_t at = graph_gathered(l->graph); at < l->graph->count; at++) {
        forward(l, at);
        if (at == scored && l->loss != SNN_LOSS_AUTO)
            emit(l, (struct op){OP_LOSS, .in = l->value[at]});
    }
    l->program->output = l->value[l->graph->count - 1];
}

static void lower_training(struct lowering *l)
{
    const struct node *nodes = l->graph->nodes;
    const uint32_t gathered = graph_gathered(l->graph), scored = scored_node(l);
    for (uint32_t at = gathered; at <= scored; at++)
        forward(l, at);
    l->gradient[scored] = new_value(l, nodes[scored].width);
    emit(l, (struct op){OP_LOSS, .in = l->value[scored], .out = l->gradient[scored]});
    for (uint32_t at = scored; at > gathered; at--)
        for (uint32_t i = 0; i < node_type(&nodes[at])->inputs; i++)
            backward(l, at, nodes[at].inputs[i]);

    for (uint32_t at = 1; at <= scored; at++) {
        const uint16_t input = node_is_dense(&nodes[at]) ? l->value[nodes[at].inputs[0]] : l->saved[at];
        if (learns(l, at))
            emit(l, (struct op){OP_GRADIENT, .in = l->gradient[at], .other = input, .layer = l->layer[at]});
    }
    for (uint32_t at = 1; at <= scored; at++)
        if (learns(l, at))
            emit(l, (struct op){OP_UPDATE, .layer = l->layer[at]});

    if (l->manual) {
        l->program->output = l->value[scored];
        l->program->input_gradient = l->gradient[gathered];
    }
}

/* Gives a program that has only its memory all that comes before the operations. */
static void begin(struct lowering *l)
{
    const struct graph *graph = l->graph;
    const struct node *gathered = &graph->nodes[graph_gathered(graph)];
    struct program *program = l->program;
    program->inputs = graph->nodes[0].width;
    program->fourier = (struct fourier){gathered->octaves, gathered->octaves ? 1 / gathered->constant : 0};
    program->values[NONE] = (struct value){0};
    program->layers[NONE] = (struct layer){0};
    size_t source = 0;
    for (uint32_t at = 0; at < graph->count; at++) {
        const struct node *node = &graph->nodes[at];
        if (!node_has_parameters(node))
            continue;
        l->layer[at] = (uint16_t)++program->layer_count;
        program->layers[l->layer[at]] =
            (struct layer){.name = snni_node_name(node),
                           .fan_in = node_is_dense(node) ? graph_fan_in(graph, node) : 1,
                           .fan_out = node->width,
                           .source = source,
                           .dense = node_is_dense(node),
                           .biased = node->biased,
                           .frozen = node->frozen};
        source += snni_node_parameters(graph, node);
    }
}

static void lower_planned(const struct graph *graph, struct plan *plan, bool training)
{
    const struct request *request = &plan->request;
    struct program_memory *memory = training ? &plan->train_memory : &plan->infer_memory;
    struct lowering l = {graph, training ? &plan->train : &plan->infer, request->loss, training,
                         .manual = request->manual};
    *l.program = (struct program){.rows = training ? request->batch : request->infer_rows,
                                  .ops = memory->ops,
                                  .values = memory->values,
                                  .layers = plan->layers,
                                  .stages = memory->stages};
    begin(&l);
    plan->layer_count = l.program->layer_count;
    if (l.program->rows)
        (training ? lower_training : lower_inference)(&l);
}

void snni_lower(const struct graph *graph, struct plan *plan)
{
    lower_planned(graph, plan, false);
    lower_planned(graph, plan, true);
}

/* | program | values | layers | ops |. A node gives at most one operation and one value. */
size_t snni_program_size(const struct graph *graph)
{
    size_t layers = 1;
    for (uint32_t at = 0; at < graph->count; at++)
        layers += node_has_parameters(&graph->nodes[at]);
    return sizeof(struct program) + (graph->count + 1) * sizeof(struct value) +
           layers * sizeof(struct layer) + graph->count * sizeof(struct op);
}

struct program *snni_lower_inference(const struct graph *graph, bool keep_dropout, void *memory)
{
    struct program *program = memory;
    *program = (struct program){.values = (struct value *)(program + 1)};
    program->layers = (struct layer *)(program->values + graph->count + 1);
    struct lowering l = {graph, program, .keep_dropout = keep_dropout};
    begin(&l);
    program->ops = (struct op *)(program->layers + program->layer_count + 1);
    lower_inference(&l);
    return program;
}
