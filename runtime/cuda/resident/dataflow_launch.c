/* Writes the dataflow kernel's arguments. The mail holds the values of the training program, then the parts
 * of each spread layer's output and input gradient, then the workers' parameters. */
#include "runtime/cuda/resident/cost.h"
#include "runtime/cuda/resident/resident.h"

/* For clipping, at the very end of each owner's shared memory. */
enum { WARP_SUMS_BYTES = 64 };

static struct local_matmul plain_matmul(int m, int n, int k)
{
    return (struct local_matmul){k, m / 16 * (n / 16), 0, k, false, divisor_of(n / 16), false};
}

/* Warps split K if the result has too few tiles for all of them. If it has too many, a warp takes two
 * at once rather than one after the other. */
struct local_matmul snni_update_matmul(const struct plan *plan, int units, int inputs, bool has_biases)
{
    const int m = units, n = inputs + (has_biases ? 16 : 0), k = padded(plan->train.rows);
    struct local_matmul p = plain_matmul(m, n, k);
    const int pairs = (n + 16) / 32, doubled_jobs = m / 16 * pairs;
    if (!clips(plan) && DOUBLED_COST * rounds_of(doubled_jobs) < rounds_of(p.jobs))
        return (struct local_matmul){k, doubled_jobs, 0, k, true, divisor_of(pairs), false};
    for (; 2 * p.jobs <= WARPS && 32 << p.splits_log2 <= k; p.splits_log2++)
        p.jobs *= 2;
    p.split_k = padded(divide_up((size_t)k, (size_t)1 << p.splits_log2));
    p.stores = clips(plan) || p.splits_log2 > 0;
    return p;
}

size_t snni_shape_owned_tile(const struct plan *plan, uint32_t layer, struct owned_tile *tile)
{
    const int rows = padded(plan->train.rows), inputs = tile->inputs, units = tile->units;
    const size_t batch_floats = (size_t)rows * (size_t)(inputs + SKEW);
    tile->spread = layer <= state_of(plan)->spread;
    tile->forward = plain_matmul(rows, units, inputs);
    tile->back = plain_matmul(rows, inputs, units);
    tile->update = snni_update_matmul(plan, units, inputs, tile->has_biases);

    /* The last tile reads past the end of a row of inputs, so each such matrix has some room after it. */
    enum { OVERHANG = 2 * GRAIN };
    size_t used = 0;
    const size_t split_floats = (size_t)WARPS * 16 * (16 + SKEW); /* splits are at most a tile a warp */
    const bool has_derivatives =
        tile->spread && layer > 1 && back_op(plan, layer)->backward == BACKWARD_DERIVATIVE;
    tile->parameter_floats = units * (inputs + SKEW);
    tile->parameters = take_floats(&used, (size_t)tile->parameter_floats *
                                              (1 + optimizer_moments(&plan->request.optimizer)));
    tile->partials =
        take_floats(&used, larger(split_floats, clips(plan) ? (size_t)tile->parameter_floats : 0));
    tile->input =
        (struct delivery){.rows = rows, .to = {take_floats(&used, batch_floats + OVERHANG), inputs + SKEW}};
    tile->second_input =
        tile->spread && layer == 1 ? take_floats(&used, batch_floats + OVERHANG) : tile->input.to.offset;
    tile->arrival.derivatives = has_derivatives ? take_floats(&used, batch_floats) : NOWHERE;
    tile->gradient = (struct delivery){
        .rows = rows, .to = {take_floats(&used, (size_t)rows * (size_t)(units + SKEW)), units + SKEW}};
    tile->shared_floats = (int)used;
    return used * sizeof(float) + (clips(plan) ? WARP_SUMS_BYTES : 0);
}

/* In floats. A spread layer has a part of its output for each owner along its inputs, and the other way
 * round. */
struct mail_map {
    size_t outputs[MAX_OWNED_LAYERS + 1], gradients[MAX_OWNED_LAYERS + 1], parameters, squares, end;
};

static struct mail_map map_mail(const struct plan *plan)
{
    const size_t rows = (size_t)padded(plan->train.rows);
    struct mail_map map = {0};
    for (uint32_t value = 2; value <= plan->train.value_count; value++)
        map.end += rows * plan->train.values[value].pitch;
    for (uint32_t layer = 1; layer <= state_of(plan)->spread; layer++) {
        map.outputs[layer] = map.end;
        map.end += rows * (size_t)(padded(plan->layers[layer].fan_out) * owners_along_inputs(plan, layer));
        map.gradients[layer] = map.end;
        map.end += layer > 1 ? rows * plan->layers[layer].pitch * (size_t)owners_along_units(plan, layer) : 0;
    }
    map.parameters = map.end;
    for (uint32_t layer = state_of(plan)->spread + 1; layer <= plan->layer_count; layer++)
        map.end += (size_t)padded(plan->layers[layer].fan_out) * (plan->layers[layer].pitch + SKEW);
    map.squares = (size_t)take_floats(&map.end, clips(plan) ? CLIPPING_BYTES / sizeof(float) : 0);
    return map;
}

void snni_dataflow_lay_out(struct plan *plan)
{
    size_t offset = 0, owners = 0;
    for (struct value *value = plan->train.values + 2; value <= plan->train.values + plan->train.value_count;
         value++) {
        const size_t bytes = value->buffer.bytes;
        value->buffer = (struct buffer){.offset = offset};
        offset += bytes;
    }
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        owners += (size_t)owners_of(plan, layer);
    plan->scratch[MAIL].bytes = map_mail(plan).end * sizeof(float);
    plan->scratch[OWNED_TILES].bytes = owners * sizeof(struct owned_tile);
}

struct builder {
    const struct site *site;
    struct mail_map mail;
    int rows;
    struct patch worker_weights[MAX_OWNED_LAYERS + 1]; /* where the workers keep each layer */
};

static float *moved(struct matrix matrix, size_t row, size_t column)
{
    return matrix.at + row * (size_t)matrix.pitch + column;
}

static struct matrix in_mail(const struct builder *b, size_t floats_in, int pitch)
{
    return (struct matrix){site_scratch(b->site, MAIL, floats_in * sizeof(float)), pitch};
}

static struct matrix output_parts(const struct builder *b, uint32_t layer)
{
    return in_mail(b, b->mail.outputs[layer], padded(b->site->plan->layers[layer].fan_out));
}

static struct matrix gradient_parts(const struct builder *b, uint32_t layer)
{
    return in_mail(b, b->mail.gradients[layer], (int)b->site->plan->layers[layer].pitch);
}

static void address(const struct builder *b, struct delivery *delivery, struct matrix from, int parts,
                    int column)
{
    delivery->from = (struct matrix){from.at + column, from.pitch};
    delivery->parts = parts;
    delivery->part_floats = b->rows * from.pitch;
}

/* Says where an owner's input and gradient come from, and where its results go. */
static void connect(const struct builder *b, uint32_t layer, int input_part, int unit_part,
                    struct owned_tile *tile)
{
    const struct plan *plan = b->site->plan;
    const struct op *op = gradient_op(plan, layer);
    const int input = tile->first_input, unit = unit_part * state_of(plan)->cuts[layer].units;
    if (tile->spread && layer > 1) {
        address(b, &tile->input, output_parts(b, layer - 1), owners_along_inputs(plan, layer - 1), input);
        tile->arrival.epilogue = snni_gpu_epilogue(&plan->train, back_op(plan, layer));
        tile->arrival.epilogue.pointwise = plan->train.ops[layer - 1].pointwise;
        tile->arrival.plain_relu = is_plain_relu(&plan->train.ops[layer - 1]);
        tile->gradient_to = gradient_parts(b, layer);
        tile->gradient_to.at = moved(tile->gradient_to, (size_t)unit_part * (size_t)b->rows, (size_t)input);
    } else {
        address(b, &tile->input, snni_site_value(b->site, op->other), op->other != plan->train.ops[0].out,
                input);
    }
    if (layer < state_of(plan)->spread)
        address(b, &tile->gradient, gradient_parts(b, layer + 1), owners_along_units(plan, layer + 1), unit);
    else
        address(b, &tile->gradient, snni_site_value(b->site, op->in), 1, unit);

    if (tile->spread) {
        tile->output_to = output_parts(b, layer);
        tile->output_to.at = moved(tile->output_to, (size_t)input_part * (size_t)b->rows, (size_t)unit);
    } else {
        const struct patch kept = b->worker_weights[layer];
        const struct matrix copy = in_mail(b, b->mail.parameters + (size_t)kept.offset, kept.pitch);
        tile->weights_to = (struct matrix){moved(copy, (size_t)unit, (size_t)input), copy.pitch};
    }
}

/* The first layer's owners fetch the next batch while the step is elsewhere. All at once, that would hold up
 * whichever hand-over it met. So they let the first pass, and spread the copies over half of the rest. */
static void pace_fetch(const struct plan *plan, struct owned_tile *tile)
{
    const double cycles = state_of(plan)->away_us * CYCLES_PER_US;
    const size_t copies = divide_up((size_t)tile->input.rows, BLOCK_THREADS / (size_t)(tile->inputs / 4));
    tile->fetch_pause = (int)(0.2 * cycles);
    tile->fetch_pace = (int)(0.45 * cycles / (double)copies);
}

/* Returns the bytes of shared memory that the owner needs. */
static size_t write_owned_tile(const struct builder *b, uint32_t at, int input_part, int unit_part,
                               struct owned_tile *tile)
{
    const struct plan *plan = b->site->plan;
    const struct layer *layer = &plan->layers[at];
    const struct cut cut = state_of(plan)->cuts[at];
    const size_t input = (size_t)input_part * cut.inputs, unit = (size_t)unit_part * cut.units;
    const bool last = input + cut.inputs >= layer->pitch;
    *tile = (struct owned_tile){.inputs = (int)smaller(cut.inputs, layer->pitch - input),
                                .units = (int)smaller(cut.units, (size_t)padded(layer->fan_out) - unit),
                                .first_input = (int)input,
                                .weights_at = (int64_t)(layer->weights + unit * layer->pitch + input),
                                .biases_at = (int64_t)(layer->biases + unit),
                                .slot_pitch = (int)layer->pitch,
                                .has_biases = last,
                                .updates_biases = last && layer->biased};
    const size_t bytes = snni_shape_owned_tile(plan, at, tile);
    connect(b, at, input_part, unit_part, tile);
    if (at == 1 && state_of(plan)->spread > 1)
        pace_fetch(plan, tile);
    return bytes;
}

/* That of an earlier tile of its layer, from `other` on, or else the next. */
static int kind_of(const struct owned_tile *tile, const struct owned_tile *other, int *kinds)
{
    for (; other < tile; other++)
        if (other->inputs == tile->inputs && other->units == tile->units &&
            other->has_biases == tile->has_biases)
            return other->kind;
    return (*kinds)++;
}

/* The workers' launch imports everything from memory. What other blocks send is taken off that list. */
static void adapt_workers(struct builder *b, struct dataflow_launch *launch)
{
    const struct plan *plan = b->site->plan;
    const uint32_t spread = state_of(plan)->spread;
    const struct op *below = &plan->train.ops[spread];
    launch->parameters = in_mail(b, b->mail.parameters, 0).at;
    launch->parameter_quads = (int)(b->mail.squares - b->mail.parameters) / 4;
    launch->arrival = (struct arrival){snni_gpu_epilogue(&plan->train, below), is_plain_relu(below), NOWHERE};

    struct rows_launch *list = &launch->rows;
    int kept = 0;
    for (const struct import *import = list->imports; import < list->imports + list->import_count; import++) {
        const struct operand *it = &import->operand;
        if (import->rows) {
            for (uint32_t layer = spread + 1; layer <= plan->layer_count; layer++)
                if (it->global.at == snni_site_weights(b->site, &plan->layers[layer]).at)
                    b->worker_weights[layer] = it->shared;
        } else if (spread && it->global.at == snni_site_value(b->site, below->out).at) {
            launch->input = (struct delivery){.rows = list->rows, .to = it->shared};
            address(b, &launch->input, output_parts(b, spread), owners_along_inputs(plan, spread), 0);
            launch->activated = it->global;
        } else if (spread && it->global.at == snni_site_value(b->site, below->saved).at) {
            launch->arrival.derivatives = it->shared.offset;
        } else {
            list->imports[kept++] = *import;
        }
    }
    list->import_count = kept;
    for (struct row_op *op = list->ops; op < list->ops + list->op_count; op++)
        if (op->kind <= ROW_DENSE_LOSS)
            op->other.shared =
                (struct patch){op->weights.shared.offset + op->in_pitch, op->weights.shared.pitch};
}

void snni_dataflow_launch(const struct site *site, struct launch *launch, struct owned_tile *tiles)
{
    const struct plan *plan = site->plan;
    const struct stage stage = worker_stage(plan);
    struct site mail = *site;
    mail.value_offset = plan->scratch[MAIL].offset;
    struct launch workers;
    snni_embedded_rows(&mail, &stage, &workers);
    const struct rows_launch *list = ARGUMENTS_OF(&workers, struct rows_launch);
    struct builder builder = {.site = &mail, .mail = map_mail(plan), .rows = padded(plan->train.rows)};
    struct dataflow_launch *arguments = ARGUMENTS_OF(launch, struct dataflow_launch);
    *arguments = (struct dataflow_launch){.tiles = site_scratch(site, OWNED_TILES, 0),
                                          .workers = (int)workers.blocks,
                                          .head = is_head(plan, list),
                                          .rows = *list};
    adapt_workers(&builder, arguments);

    size_t owners = 0, bytes = workers.shared_bytes;
    int kinds = 0;
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++) {
        const struct owned_tile *first = &tiles[owners];
        for (int unit_part = 0; unit_part < owners_along_units(plan, layer); unit_part++)
            for (int input_part = 0; input_part < owners_along_inputs(plan, layer); input_part++) {
                struct owned_tile *tile = &tiles[owners];
                bytes = larger(bytes, write_owned_tile(&builder, layer, input_part, unit_part, tile));
                tile->owner = (int)owners++;
                tile->kind = kind_of(tile, first, &kinds);
            }
    }
    /* More than half, so that no two blocks share a multiprocessor. */
    bytes = larger(bytes, round_up(plan->device.gpu.shared_bytes / 2 + 1024, 16));
    arguments->common.clipping =
        (struct clipping){plan->request.clip_norm, (int)owners, in_mail(&builder, builder.mail.squares, 0).at,
                          (int)((bytes - WARP_SUMS_BYTES) / sizeof(float))};
    set_grid(launch, KERNEL_train_dataflow, BLOCKS_COOPERATE, workers.blocks + owners, bytes);
}
