/* The operations of the forward pass, and the ROW ones of both passes. */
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
    (is_integer(layer) ? snni_int8_matmul(machine->kernels) : machine->kernels->matmul)(&(struct matmul){
        .rows = rows->count,
        .panels = panels_in(rows->width),
        .k = layer->fan_in,
        .a = rows->in.at,
        .a_row = rows->in.row,
        .a_step = 1,
        .b = matrix_from(weight_matrix(machine, layer), 0, first),
        .c = rows->out,
        .biases = biases_of(machine, layer) + first * PANEL,
        .epilogue = relu ? EPILOGUE_RELU : EPILOGUE_STORE,
        .reversed = reversed,
    });
    return relu ? SNN_IDENTITY : activation;
}

static void drop(const struct machine *machine, const struct op *op, const struct rows *rows,
                 size_t first_row, size_t first_panel)
{
    if (op->pointwise.dropout > 0)
        machine->kernels->drop(rows, &op->pointwise, machine->step, (uint32_t)first_row,
                               (uint32_t)(first_panel * PANEL));
}

/* Flattened, since with one row a call costs as much as a small layer's arithmetic. */
__attribute__((flatten)) void snni_cpu_dense(const struct machine *machine, const struct op *op,
                                             const struct part *part)
{
    struct rows rows;
    const size_t first = operands_of(machine, op, part, &rows);
    const snn_activation activation = dense(machine, op, &rows, first, part->reversed);
    rows.in = rows.out;
    if (activation != SNN_IDENTITY || op->saved != NONE)
        machine->kernels->activate(&rows, activation, op->pointwise.alpha);
    drop(machine, op, &rows, part->rows.first, first);
}

void snni_cpu_pointwise(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct rows rows;
    const size_t first = operands_of(machine, op, part, &rows);
    machine->kernels->activate(&rows, op->pointwise.activation, op->pointwise.alpha);
    drop(machine, op, &rows, part->rows.first, first);
}

void snni_cpu_add(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct rows rows;
    operands_of(machine, op, part, &rows);
    machine->kernels->add(&rows);
}

void snni_cpu_row_operation(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct layer *layer = &machine->layers[op->layer];
    struct rows rows;
    operands_of(machine, op, part, &rows);
    machine->kernels->row_operations[op->kind](
        &rows, &(struct row_arguments){weight_matrix(machine, layer).at, biases_of(machine, layer),
                                       op->constant, op->logarithm});
}
