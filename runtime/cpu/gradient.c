/* The operations that find the gradients of parameters and apply them.
 *
 * A thread owns the same panels of a layer here as in a forward pass that is divided by units, so those
 * weights never leave its core. A gradient that is applied at once goes no further than the registers under
 * plain SGD, and than a block on the stack under the other optimizers. */
#include "runtime/cpu/machine.h"

enum {
    BLOCK_ROWS = 8 * TILE_ROWS, /* of weights: with STRIP_PANELS, 12 KB */
    MOST_DEPTH = 512,           /* rows of the batch summed at once: a strip of them is 128 KB */
};

/* A block of parameters: a matrix that starts `offset` floats into every slot. */
struct block {
    size_t offset, pitch, rows, panels;
};

/* What a block's gradient is summed from. Its row i, column j sums a[r][i] * b[r][j] over the batch's rows.
 */
struct factors {
    const float *a;
    size_t a_pitch;
    struct matrix b;
    struct matrix unit; /* at NULL but for a norm's gains, which sum unit[r][j] * b[r][j] */
};

static struct matrix in_slot(const struct machine *machine, enum slot slot, struct block block)
{
    float *start = machine->slots[slot];
    return (struct matrix){start ? start + block.offset : NULL, PANEL, block.pitch};
}

static void apply(const struct machine *machine, struct block block, struct matrix gradient)
{
    const struct update update = {
        .rows = block.rows,
        .panels = block.panels,
        .weights = in_slot(machine, SLOT_WEIGHTS, block),
        .gradient = gradient,
        .first = in_slot(machine, SLOT_FIRST_MOMENT, block).at,
        .second = in_slot(machine, SLOT_SECOND_MOMENT, block).at,
    };
    machine->kernels->update(&update, &machine->request->optimizer, machine->step);
}

/* Stores a block's gradient in `c`; or, with FINISH_ADD, adds `scale` times the gradient to it. */
static void sum(const struct machine *machine, struct block block, struct factors factors, struct matrix c,
                enum finish finish, float scale)
{
    const size_t batch = machine->step->rows;
    if (factors.unit.at) {
        machine->kernels->norm_gradient(
            &(struct rows){batch, block.panels * PANEL, factors.b, factors.unit, c, {0}});
        return;
    }
    for (size_t row = 0; row < batch; row += MOST_DEPTH)
        machine->kernels->product(&(struct product){
            .rows = block.rows,
            .panels = block.panels,
            .depth = smaller(MOST_DEPTH, batch - row),
            .a = factors.a + row * factors.a_pitch,
            .a_row = 1,
            .a_step = factors.a_pitch,
            .b = matrix_from(factors.b, row, 0),
            .c = c,
            .finish = row ? FINISH_ADD : finish,
            .scale = scale,
            .reversed = true,
        });
}

static void sum_and_apply(const struct machine *machine, struct block whole, struct factors all)
{
    _Alignas(64) float buffer[STRIP_PANELS * BLOCK_ROWS * PANEL];
    for (size_t end = whole.panels, panel; end; end = panel) {
        panel = end - smaller(end, STRIP_PANELS);
        for (size_t row = 0; row < whole.rows; row += BLOCK_ROWS) {
            const struct block block = {whole.offset + panel * whole.pitch + row * PANEL, whole.pitch,
                                        smaller(BLOCK_ROWS, whole.rows - row), end - panel};
            const struct matrix gradient = {buffer, PANEL, block.rows * PANEL};
            const struct factors factors = {all.a + row, all.a_pitch, matrix_from(all.b, 0, panel),
                                            matrix_from(all.unit, 0, panel)};
            sum(machine, block, factors, gradient, FINISH_STORE, 1);
            apply(machine, block, gradient);
        }
    }
}

static void find_gradient(const struct machine *machine, const struct op *op, struct block block,
                          struct factors factors)
{
    const struct optimizer *optimizer = &machine->request->optimizer;
    if (!block.rows || !block.panels)
        return;
    if (!op->updates)
        sum(machine, block, factors, in_slot(machine, SLOT_GRADIENT, block), FINISH_STORE, 1);
    else if (!optimizer_moments(optimizer) && optimizer->weight_decay == 0 && !factors.unit.at)
        sum(machine, block, factors, in_slot(machine, SLOT_WEIGHTS, block), FINISH_ADD, -machine->step->rate);
    else
        sum_and_apply(machine, block, factors);
}

/* What one thread owns of a layer. Weights are divided by panels, or by rows where that is more even. */
struct share {
    struct block weights, biases;
    size_t row, panel, bias_panel; /* where they start */
};

static struct share share_of(const struct layer *layer, const struct part *part)
{
    struct span rows = {0, weight_rows(layer)}, panels = {0, weight_panels(layer)};
    if (panels.count % part->parts && panels.count < 4 * part->parts && rows.count >= TILE_ROWS * part->parts)
        rows = span_of(rows.count, part->index, part->parts);
    else
        panels = span_of(panels.count, part->index, part->parts);
    const struct span biases = span_of(panels_in(layer->fan_out), part->index, part->parts);
    return (struct share){
        .weights = {layer->weights + panels.first * layer->pitch + rows.first * PANEL, layer->pitch,
                    rows.count, panels.count},
        .biases = {layer->biases + biases.first * PANEL, PANEL, layer->biased, biases.count},
        .row = rows.first,
        .panel = panels.first,
        .bias_panel = biases.first,
    };
}

void snni_cpu_gradient(const struct machine *machine, const struct op *op, const struct part *part)
{
    static const float one = 1;
    if (op->updates && machine->frozen)
        return;
    const struct layer *layer = &machine->layers[op->layer];
    const struct share share = share_of(layer, part);
    const struct matrix slopes = value_matrix(machine, op->in, 0),
                        inputs = value_matrix(machine, op->other, 0);
    const struct matrix down = is_narrow(layer) ? slopes : inputs,
                        across = is_narrow(layer) ? inputs : slopes;
    const struct matrix unit = layer->kind == NODE_LAYER_NORM ? inputs : (struct matrix){0};

    find_gradient(machine, op, share.biases,
                  (struct factors){&one, 0, matrix_from(slopes, 0, share.bias_panel), {0}});
    find_gradient(machine, op, share.weights,
                  (struct factors){down.at + share.row, down.row, matrix_from(across, 0, share.panel),
                                   matrix_from(unit, 0, share.panel)});
}

void snni_cpu_update(const struct machine *machine, const struct op *op, const struct part *part)
{
    if (machine->frozen)
        return;
    const struct share share = share_of(&machine->layers[op->layer], part);
    apply(machine, share.weights, in_slot(machine, SLOT_GRADIENT, share.weights));
    apply(machine, share.biases, in_slot(machine, SLOT_GRADIENT, share.biases));
}
