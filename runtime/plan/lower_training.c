/* Turns a graph into the programs that have a loss. The backward pass is the graph in reverse. */
#include "runtime/plan/lowering.h"

/* Takes a node's gradient back to one of its inputs. A node that feeds several others gets their sum. */
static void backward(struct lowering *l, uint32_t at, bool to_second)
{
    const uint32_t input = l->graph->nodes[at].inputs[to_second];
    if (!l->wants_gradient[input])
        return;
    const struct layer_type *type = node_type(&l->graph->nodes[at]);
    const uint32_t width = l->graph->nodes[input].width;
    uint16_t gradient = l->gradient[at];
    struct op op = type->backward;
    if (op.kind != OP_POINTWISE_BACK || op.backward != BACKWARD_IDENTITY) {
        op.in = gradient;
        op.other = type->kept == KEEPS_INPUT    ? l->value[input]
                   : type->kept == KEEPS_OUTPUT ? l->value[at]
                                                : l->saved[at];
        op.out = new_value(l, width);
        op.layer = l->layer[at];
        op.to_second = to_second;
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

/* Against probabilities, cross-entropy is a sum over the log-softmax. Returns the gradient by the logits, or
 * NONE in inference. */
static uint16_t lower_loss(struct lowering *l, uint32_t scored)
{
    const uint32_t width = l->graph->nodes[scored].width;
    const bool soft = l->loss == SNN_LOSS_SOFT_CROSS_ENTROPY;
    uint16_t outputs = l->value[scored];
    if (soft)
        outputs =
            emit(l, (struct op){OP_SOFTMAX, .logarithm = true, .in = outputs, .out = new_value(l, width)});
    const uint16_t gradient =
        emit(l, (struct op){OP_LOSS, .in = outputs, .out = l->training ? new_value(l, width) : NONE});
    if (!soft || !l->training)
        return gradient;
    return emit(l, (struct op){OP_SOFTMAX_BACK, .logarithm = true, .in = gradient, .other = outputs,
                               .out = new_value(l, width)});
}

static void lower_inference(struct lowering *l)
{
    const uint32_t scored = scored_node(l);
    for (uint32_t at = graph_gathered(l->graph); at < l->graph->count; at++) {
        snni_lower_forward(l, at);
        if (at == scored && l->loss != SNN_LOSS_AUTO)
            lower_loss(l, at);
    }
    l->program->output = l->value[l->graph->count - 1];
}

static void lower_training(struct lowering *l)
{
    const struct node *nodes = l->graph->nodes;
    const uint32_t gathered = graph_gathered(l->graph), scored = scored_node(l);
    for (uint32_t at = gathered; at <= scored; at++)
        snni_lower_forward(l, at);
    l->gradient[scored] = lower_loss(l, scored);
    for (uint32_t at = scored; at > gathered; at--)
        for (uint32_t i = 0; i < node_type(&nodes[at])->inputs; i++)
            backward(l, at, i == 1);

    for (uint32_t at = 1; at <= scored; at++) {
        const bool per_unit = node_type(&nodes[at])->weights == WEIGHT_PER_UNIT;
        const uint16_t input = per_unit ? l->saved[at] : l->value[nodes[at].inputs[0]];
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
    snni_lowering_begin(&l);
    plan->layer_count = l.program->layer_count;
    if (l.program->rows)
        (training ? lower_training : lower_inference)(&l);
}

void snni_lower(const struct graph *graph, struct plan *plan)
{
    lower_planned(graph, plan, false);
    lower_planned(graph, plan, true);
    for (uint32_t layer = 1; plan->request.batch && layer <= plan->layer_count; layer++)
        plan->layers[layer].int8 = false;
}

struct program *snni_lower_halves(const struct graph *graph, void *memory)
{
    struct lowering l = {graph, .training = true, .manual = true};
    snni_lowering_begin_in(&l, memory, OPS_OF_NODE * graph->count);
    lower_training(&l);
    return l.program;
}
