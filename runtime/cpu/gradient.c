/* The operations that find the gradients of parameters and apply them.
 *
 * A thread owns the same panels of a layer here as in a forward pass that is divided by units, so those
 * weights never leave its core. A gradient that is applied at once goes no further than the registers under
 * plain SGD, and than a block on the stack under the other optimizers. */
#include <string.h>

#include "runtime/cpu/machine.h"

enum {
    BLOCK_ROWS = 11 * TILE_ROWS, /* of weights: with STRIP_PANELS, 17 KB */
    MOST_K = 64, /* rows of the batch summed at once: a strip of them is half a first-level cache */
};

/* Rows and panels of a layer's weights, and the panels of biases that go with them. */
struct block {
    const struct layer *layer;
    struct span rows, panels, biases;
};

/* The biases go with the first row of their units' weights; those of a narrow layer, with its first weight.
 */
static struct block block_of(const struct layer *layer, struct span rows, struct span panels)
{
    struct block block = {layer, rows, panels, {0, 0}};
    if (layer->biased && rows.first == 0 && rows.count && panels.count)
        block.biases = is_narrow(layer) ? (struct span){0, panels.first == 0} : panels;
    return block;
}

/* What one thread owns of a layer. It is divided by panels, or by rows where that is more even. */
static struct block share_of(const struct layer *layer, const struct part *part)
{
    const size_t rows = weight_rows(layer), panels = weight_panels(layer);
    if (panels % part->parts && panels < 4 * part->parts && rows >= TILE_ROWS * part->parts)
        return block_of(layer, span_of(rows, part->index, part->parts), (struct span){0, panels});
    return block_of(layer, (struct span){0, rows}, span_of(panels, part->index, part->parts));
}

/* A block's numbers, in a slot or elsewhere. */
struct place {
    struct matrix weights, biases;
};

static struct place in_slot(const struct machine *machine, enum slot slot, const struct block *block)
{
    const struct layer *layer = block->layer;
    float *start = machine->slots[slot];
    if (!start)
        return (struct place){0};
    const struct matrix weights = {start + layer->weights, PANEL, layer->pitch};
    return (struct place){matrix_from(weights, block->rows.first, block->panels.first),
                          {start + layer->biases + block->biases.first * PANEL, PANEL, PANEL}};
}

static void apply(const struct machine *machine, const struct block *block, struct place gradient)
{
    const struct place values = in_slot(machine, SLOT_WEIGHTS, block);
    const struct place first = in_slot(machine, SLOT_FIRST_MOMENT, block);
    const struct place second = in_slot(machine, SLOT_SECOND_MOMENT, block);
    const struct place average = in_slot(machine, SLOT_AVERAGE, block);
    const float factor = machine->work.factor;
    const struct update updates[] = {
        {block->rows.count, block->panels.count, values.weights, gradient.weights, first.weights.at,
         second.weights.at, average.weights.at, factor},
        {1, block->biases.count, values.biases, gradient.biases, first.biases.at, second.biases.at,
         average.biases.at, factor},
    };
    for (size_t i = 0; i < COUNT_OF(updates); i++)
        machine->training->update(&updates[i], &machine->request->optimizer, machine->step);
}

static void store(const struct machine *machine, const struct block *block, struct place gradient)
{
    const struct place to = in_slot(machine, SLOT_GRADIENT, block);
    if (!to.weights.at)
        return;
    for (size_t panel = 0; panel < block->panels.count; panel++)
        memcpy(to.weights.at + panel * to.weights.panel, gradient.weights.at + panel * gradient.weights.panel,
               block->rows.count * PANEL * sizeof(float));
    memcpy(to.biases.at, gradient.biases.at, block->biases.count * PANEL * sizeof(float));
}

/* The gradient of a norm's gains, which are one row. */
static void sum_gains(const struct machine *machine, struct rows rows, enum epilogue epilogue)
{
    _Alignas(64) float own[STRIP_UNITS];
    const struct matrix to = rows.out;
    if (epilogue == EPILOGUE_ADD)
        rows.out = (struct matrix){own, STRIP_UNITS, PANEL};
    machine->kernels->norm_gradient(&rows);
    if (epilogue == EPILOGUE_ADD)
        machine->kernels->add(&(struct rows){1, rows.width, .in = to, .other = rows.out, .out = to});
}

/* Stores a block's gradient; or, with EPILOGUE_ADD, adds `scale` times the gradient to what is there. */
static void sum(const struct machine *machine, const struct op *op, const struct block *block,
                struct place to, enum epilogue epilogue, float scale)
{
    static const float one = 1;
    const size_t batch = machine->step->rows;
    const struct matrix derivatives = value_matrix(machine, op->in, 0),
                        inputs = value_matrix(machine, op->other, 0);
    const bool narrow = is_narrow(block->layer), norm = !block->layer->dense;
    const struct matrix down = narrow ? derivatives : inputs;
    const struct matrix across = matrix_from(narrow ? inputs : derivatives, 0, block->panels.first);
    if (norm)
        sum_gains(machine,
                  (struct rows){batch, block->panels.count * PANEL, .in = across,
                                .other = matrix_from(inputs, 0, block->panels.first), .out = to.weights},
                  epilogue);

    struct matmul weights = {.rows = block->rows.count,
                             .panels = norm ? 0 : block->panels.count,
                             .a_row = 1,
                             .a_step = down.row,
                             .c = to.weights,
                             .scale = scale};
    struct matmul biases = {
        .rows = 1, .panels = block->biases.count, .a = &one, .c = to.biases, .scale = scale};
    for (size_t row = 0; row < batch; row += MOST_K) {
        weights.k = biases.k = smaller(MOST_K, batch - row);
        weights.epilogue = biases.epilogue = row ? EPILOGUE_ADD : epilogue;
        weights.a = row_of(down, row) + block->rows.first;
        weights.b = matrix_from(across, row, 0);
        biases.b = matrix_from(derivatives, row, block->biases.first);
        run_matmul(machine->kernels, machine->training, &weights);
        run_matmul(machine->kernels, machine->training, &biases);
    }
}

static void sum_and_apply(const struct machine *machine, const struct op *op, const struct block *strip)
{
    _Alignas(64) float weights[STRIP_PANELS * BLOCK_ROWS * PANEL], biases[STRIP_PANELS * PANEL];
    for (size_t row = 0; row < strip->rows.count; row += BLOCK_ROWS) {
        const struct span rows = {strip->rows.first + row, smaller(BLOCK_ROWS, strip->rows.count - row)};
        const struct block block = block_of(strip->layer, rows, strip->panels);
        const struct place gradient = {{weights, PANEL, rows.count * PANEL}, {biases, PANEL, PANEL}};
        sum(machine, op, &block, gradient, EPILOGUE_STORE, 1);
        apply(machine, &block, gradient);
    }
}

/* The derivatives have to be the factors for their zeros to be skipped, so a square of the gradient comes out
 * with a row for each unit, and is turned over. `inputs` counts panels. */
static void sum_square(const struct machine *machine, const struct op *op, struct span inputs,
                       struct span units, struct matrix to)
{
    _Alignas(64) float turned[STRIP_UNITS * STRIP_UNITS];
    const struct matrix derivatives = matrix_from(value_matrix(machine, op->in, 0), 0, units.first);
    struct matmul matmul = {.rows = units.count * PANEL,
                            .panels = inputs.count,
                            .a_row = 1,
                            .a_step = derivatives.row,
                            .c = {turned, STRIP_UNITS, PANEL},
                            .scale = 1};
    for (size_t row = 0; row < machine->step->rows; row += MARKED_K) {
        matmul.k = smaller(MARKED_K, machine->step->rows - row);
        matmul.epilogue = row ? EPILOGUE_ADD : EPILOGUE_STORE;
        matmul.a = row_of(derivatives, row);
        matmul.b = matrix_from(value_matrix(machine, op->other, row), 0, inputs.first);
        machine->training->sparse_gradient(&matmul);
    }
    machine->training->transpose(matmul.c, units.count, inputs.count, to);
}

static void sum_sparse(const struct machine *machine, const struct op *op, const struct block *strip,
                       bool applies)
{
    _Alignas(64) float weights[STRIP_UNITS * STRIP_UNITS], biases[STRIP_UNITS];
    const struct matrix square = {weights, PANEL, (size_t)STRIP_UNITS * PANEL};
    const size_t end = strip->rows.first + strip->rows.count;
    for (size_t row = strip->rows.first, count; row < end; row += count) {
        const size_t foreign = row % PANEL; /* rows of the first panel that are another thread's */
        count = smaller(STRIP_UNITS - foreign, end - row);
        const struct block block = block_of(strip->layer, (struct span){row, count}, strip->panels);
        const struct place gradient = {matrix_from(square, foreign, 0), {biases, PANEL, PANEL}};
        sum_square(machine, op, (struct span){row / PANEL, panels_in(foreign + count)}, strip->panels,
                   square);
        sum(machine, op, &(struct block){block.layer, .biases = block.biases}, gradient, EPILOGUE_STORE, 1);
        (applies ? apply : store)(machine, &block, gradient);
    }
}

/* From the last strip to the first, against the forward pass: each then starts with what a cache still holds.
 */
void snni_cpu_gradient(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct gradient_work work = machine->work;
    if (work.sum == GRADIENT_AS_IT_IS) {
        if (op->updates)
            snni_cpu_update(machine, op, part);
        return;
    }
    if (machine->layers[op->layer].grid.levels) {
        snni_cpu_grid_gradient(machine, op, part);
        return;
    }
    const bool at_once = op->updates && work.applies;
    const bool to_clip = machine->request->clip_norm > 0 && work.sum == GRADIENT_STORE;
    const struct optimizer *optimizer = &machine->request->optimizer;
    const struct block share = share_of(&machine->layers[op->layer], part);
    const bool plain = optimizer->kind == SNN_SGD && optimizer->momentum == 0 &&
                       optimizer->weight_decay == 0 && !machine->request->averages && share.layer->dense;
    /* The two ways round apart, so the choice looks at nothing that depends on the thread. */
    const size_t batch = machine->step->rows;
    const bool sparse = (at_once || to_clip) && batch >= MARKED_K &&
                        is_sparse(machine, share.layer, value_matrix(machine, op->in, 0), batch);
    for (size_t left = share.panels.count, panels; left; left -= panels) {
        panels = next_piece(left, STRIP_PANELS);
        const struct block strip =
            block_of(share.layer, share.rows, (struct span){share.panels.first + left - panels, panels});
        if (sparse)
            sum_sparse(machine, op, &strip, at_once);
        else if (!at_once)
            sum(machine, op, &strip, in_slot(machine, SLOT_GRADIENT, &strip),
                work.sum == GRADIENT_ADD ? EPILOGUE_ADD : EPILOGUE_STORE, 1);
        else if (plain)
            sum(machine, op, &strip, in_slot(machine, SLOT_WEIGHTS, &strip), EPILOGUE_ADD,
                -machine->step->rate);
        else
            sum_and_apply(machine, op, &strip);
    }
}

void snni_cpu_update(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct block share = share_of(&machine->layers[op->layer], part);
    if (!machine->work.applies)
        return;
    if (share.layer->grid.levels)
        snni_cpu_grid_update(machine, op, part);
    else
        apply(machine, &share, in_slot(machine, SLOT_GRADIENT, &share));
}
