/* Turns a graph into the forward pass of a program, by the descriptors of its nodes. */
#include "runtime/plan/lowering.h"

void snni_lower_forward(struct lowering *l, uint32_t at)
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

void snni_lowering_begin(struct lowering *l)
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
                           .fan_out = graph_units(graph, node),
                           .source = source,
                           .dense = node_is_dense(node),
                           .biased = node->biased,
                           .frozen = node->frozen,
                           .int8 = node->int8,
                           .grid = node_grid(node, graph_fan_in(graph, node))};
        source += snni_node_parameters(graph, node);
    }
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

void snni_lowering_begin_in(struct lowering *l, void *memory, uint32_t values)
{
    struct program *program = l->program = memory;
    *program = (struct program){.values = (struct value *)(program + 1)};
    program->layers = (struct layer *)(program->values + values + 1);
    snni_lowering_begin(l);
    program->ops = (struct op *)(program->layers + program->layer_count + 1);
}

struct program *snni_lower_inference(const struct graph *graph, bool keep_dropout, void *memory)
{
    struct lowering l = {graph, .keep_dropout = keep_dropout};
    snni_lowering_begin_in(&l, memory, graph->count);
    for (uint32_t at = graph_gathered(graph); at < graph->count; at++)
        snni_lower_forward(&l, at);
    l.program->output = l.value[graph->count - 1];
    return l.program;
}
