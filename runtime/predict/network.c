#include "runtime/predict/network.h"

#include "runtime/plan/passes.h"

/* The caller has gathered the rows. */
#define ENTRY(kind, name, label) [kind] = (kind) == OP_GATHER ? NULL : snni_cpu_##name,
static operation_fn *const operations[] = {FORWARD_OPERATIONS(ENTRY, CPU_ROW_ENTRY)};

/* Returns the bytes of the arena, in which values share memory as they do in a plan. */
static size_t place_values(struct program *program)
{
    struct buffer **buffers = __builtin_alloca(program->op_count * sizeof(struct buffer *));
    struct value *values = program->values;
    for (uint32_t at = 0; at < program->op_count; at++) {
        const struct op *op = &program->ops[at];
        lay_out_value(&values[op->out], program->rows);
        buffers[at] = &values[op->out].buffer;
        buffers[at]->first = buffers[at]->last = at;
        values[op->in].buffer.last = values[op->other].buffer.last = at;
    }
    return snni_arena_place(buffers, program->op_count, 0);
}

/* Enough for one row of every value of both passes, which the Jacobian needs. A node has its output, what it
 * saves, and for each input a gradient and a sum. Only a deep network needs less than this to predict. */
static size_t room_for_both_passes(const struct graph *graph)
{
    enum { MOST_PADDING = 2 * PANEL };
    size_t floats = graph_output(graph)->width + MOST_PADDING;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        floats += 2 * ((size_t)node->width + MOST_PADDING);
        for (uint32_t i = 0; i < node_type(node)->inputs; i++)
            floats += 2 * ((size_t)graph->nodes[node->inputs[i]].width + MOST_PADDING);
    }
    return capped_product(floats, sizeof(float));
}

void snni_network_build(struct network *network, const struct graph *graph, const struct cpu_kernels *kernels,
                        struct workspace *workspace)
{
    /* To be counted without the heap, the program goes on the stack: about 140 bytes for each node. */
    const size_t program_size = snni_program_size(graph);
    void *memory = take(workspace, program_size, 1);
    struct program *program =
        snni_lower_inference(graph, false, memory ? memory : __builtin_alloca(program_size));
    snni_fuse(program);
    program->rows = rows_in_block(snni_graph_parameters(graph));
    float *weights = take(workspace, lay_out_layers(program), sizeof(float));
    const size_t arena_bytes = larger(place_values(program), room_for_both_passes(graph));
    char *arena = take(workspace, arena_bytes, 1);
    if (!memory)
        return;
    *network = (struct network){
        .machine = {kernels, program, program->layers, program->values, arena, .slots = {weights}},
        .arena_bytes = arena_bytes};
    network->input = value_matrix(&network->machine, program->ops[0].out, 0);
    network->output = value_matrix(&network->machine, program->output, 0);
}

void snni_network_load(struct network *network, const struct model_view *view)
{
    snni_cpu_pack(network->machine.program, view->weights, view->coded, network->machine.slots[SLOT_WEIGHTS]);
}

/* Runs go through each layer's weights forwards and backwards in turn. A layer that is somewhat larger than a
 * cache then finds most of itself still there, where going the same way each time would find nothing. */
void snni_network_run(struct network *network, size_t rows)
{
    const struct program *program = network->machine.program;
    if (program->fourier.octaves)
        network->machine.kernels->fourier(&(struct rows){rows, program->inputs, .out = network->input},
                                          program->fourier);
    network->reversed = !network->reversed;
    const struct part part = {.rows = {0, rows}, .parts = 1, .reversed = network->reversed};
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++)
        operations[op->kind](&network->machine, op, &part);
}
