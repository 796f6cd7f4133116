/* The operations of the forward pass. */
#include "runtime/cpu/machine.h"

/* out = in . weights + biases, for the units from panel `first`. Returns the activation that is left to do.
 */
static snn_activation dense(const struct machine *machine, const struct op *op, const struct rows *rows,
                            size_t first, bool reversed)
{
    const struct layer *layer = &machine->layers[op->layer];
    const snn_activation activation = op->pointwise.activation;
    if (is_narrow(layer)) {
        machine->kernels->dots(rows, weight_matrix(machine, layer), layer->fan_in, biases_of(machine, layer));
        return activation;
    }
    const bool relu = activation == SNN_RELU && op->saved == NONE;
    machine->kernels->product(&(struct product){
        .rows = rows->count,
        .panels = panels_in(rows->width),
        .depth = layer->fan_in,
        .a = rows->in.at,
        .a_row = rows->in.row,
        .a_step = 1,
        .b = matrix_from(weight_matrix(machine, layer), 0, first),
        .c = rows->out,
        .biases = biases_of(machine, layer) + first * PANEL,
        .finish = relu ? FINISH_RELU : FINISH_STORE,
        .reversed = reversed,
    });
    return relu ? SNN_IDENTITY : activation;
}

void snni_cpu_forward(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct cpu_kernels *kernels = machine->kernels;
    const struct layer *layer = &machine->layers[op->layer];
    struct rows rows;
    const size_t first = operands_of(machine, op, part, &rows);

    if (op->kind == OP_DENSE) {
        const snn_activation activation = dense(machine, op, &rows, first, part->reversed);
        rows.in = rows.out;
        if (activation != SNN_IDENTITY || op->saved != NONE)
            kernels->activate(&rows, activation, op->pointwise.alpha);
    } else if (op->kind == OP_POINTWISE) {
        kernels->activate(&rows, op->pointwise.activation, op->pointwise.alpha);
    } else if (op->kind == OP_ADD) {
        kernels->add(&rows);
    } else if (op->kind == OP_NORM) {
        kernels->norm(&rows, weight_matrix(machine, layer).at, biases_of(machine, layer), op->constant);
    } else {
        kernels->softmax(&rows, op->logarithm);
    }
    if (op->pointwise.dropout > 0)
        kernels->drop(&rows, &op->pointwise, machine->step, (uint32_t)part->rows.first,
                      (uint32_t)(first * PANEL));
}
