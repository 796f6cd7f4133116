/* Deals the multiprocessors out to the layers. It starts from the fewest owners that hold the weights, and
 * keeps making the change that shortens a step most for each block that it adds. */
#include <math.h>

#include "runtime/cuda/resident/cost.h"
#include "runtime/cuda/resident/resident.h"

/* What one owner of a layer takes, apart from receiving. */
struct owner_times {
    double forward, back, update;
};

struct search {
    struct plan *plan;
    int rows, budget;
    bool head;
    double working, parameter_floats; /* of a worker */
    struct owner_times times[MAX_OWNED_LAYERS + 1];
};

/* Eight jobs go at a time, two to each scheduler. A last round of up to four has the schedulers to itself. */
static double matmul_us(const struct local_matmul *p, double epilogue_us)
{
    const double alone = (p->jobs - 1) % WARPS < WARPS / 2, rounds = rounds_of(p->jobs);
    const double k_count = p->split_k * (K_PAIRED_US * (rounds - alone) + K_ALONE_US * alone);
    return (rounds * (LOCAL_JOB_US + epilogue_us) + k_count) * (p->doubled ? DOUBLED_COST : 1) +
           (p->splits_log2 ? REDUCE_US : 0);
}

/* Of the slowest owner. The last along the inputs may have fewer of them, and has the biases too. */
static double update_us(const struct plan *plan, uint32_t layer)
{
    const struct cut cut = state_of(plan)->cuts[layer];
    const double optimizing = optimize_us(plan->request.optimizer.kind != SNN_SGD);
    const int others = owners_along_inputs(plan, layer) - 1;
    const struct local_matmul last = snni_update_matmul(plan, cut.units,
                                                        (int)plan->layers[layer].pitch - others * cut.inputs,
                                                        true),
                              other = others ? snni_update_matmul(plan, cut.units, cut.inputs, false) : last;
    return fmax(matmul_us(&last, optimizing), matmul_us(&other, optimizing));
}

/* False if the layer's cut does not fit a block. */
static bool time_layer(struct search *s, uint32_t layer)
{
    const struct plan *plan = s->plan;
    const struct cut cut = state_of(plan)->cuts[layer];
    struct owned_tile tile = {.inputs = cut.inputs, .units = cut.units, .has_biases = true};
    if (cut.inputs > WIDEST_CUT || cut.units > WIDEST_CUT ||
        snni_shape_owned_tile(plan, layer, &tile) > plan->device.gpu.shared_bytes)
        return false;
    s->times[layer] =
        (struct owner_times){.forward = matmul_us(&tile.forward, 0),
                             .back = matmul_us(&tile.back, BACKWARD_US),
                             .update = update_us(plan, layer) +
                                       (tile.spread ? 0 : send_weights_us((double)cut.inputs * cut.units))};
    return true;
}

/* Like the larger, but it falls when the smaller does, so that the search finds its way off a plateau. */
static double nearly_max(double a, double b)
{
    const double a4 = a * a * a * a, b4 = b * b * b * b;
    return sqrt(sqrt(sqrt(a4 * a4 + b4 * b4)));
}

/* From the gradient of a spread layer's output being sent until its owners have it. */
static double gradient_us(const struct search *s, uint32_t layer)
{
    const int parts = layer < state_of(s->plan)->spread ? owners_along_units(s->plan, layer + 1) : 1;
    return receive_us((double)s->rows * state_of(s->plan)->cuts[layer].units * parts);
}

/* From then until the first layer's next output is sent. */
static double first_layer_us(const struct search *s)
{
    return gradient_us(s, 1) + s->times[1].update + s->times[1].forward;
}

/* A step is two loops through the workers: one by way of the spread layers, one by way of their
 * own weights. */
static double step_us(const struct search *s)
{
    const struct plan *plan = s->plan;
    const uint32_t spread = state_of(plan)->spread;
    double below = spread ? first_layer_us(s) : 0; /* the same for each spread layer in turn */
    for (uint32_t layer = 2; layer <= spread; layer++) {
        const struct owner_times *own = &s->times[layer];
        below = gradient_us(s, layer) + own->back + nearly_max(own->update, below) +
                receive_us(input_floats(plan, layer)) + own->forward;
    }

    double weights = 0;
    for (uint32_t layer = spread + 1; layer <= plan->layer_count; layer++) {
        const struct cut cut = state_of(plan)->cuts[layer];
        const double inputs = s->head ? receive_from_head_us((double)s->rows * cut.inputs) : 0;
        weights =
            nearly_max(weights, inputs + receive_us((double)s->rows * cut.units) + s->times[layer].update);
    }
    if (spread < plan->layer_count)
        weights += receive_bulk_us(&plan->device.gpu, s->parameter_floats, (size_t)worker_count(plan));
    if (spread == 0)
        return weights + s->working;
    const double input = (double)state_of(plan)->worker_rows * padded(plan->layers[spread].fan_out) *
                         owners_along_inputs(plan, spread);
    return nearly_max(below, weights - WEIGHTS_LEAD_US) + receive_us(input) + s->working;
}

/* The side that cuts `whole` into the next larger or smaller number of pieces, `moves` times; 0 if there is
 * none. */
static uint16_t neighbour(size_t whole, size_t side, int moves)
{
    for (; moves > 0 && side > GRAIN; moves--)
        side = (size_t)padded(divide_up(whole, divide_up(whole, side - GRAIN)));
    for (; moves < 0 && side < whole; moves++)
        side = (size_t)padded(divide_up(whole, divide_up(whole, side) - 1));
    return moves || side > UINT16_MAX ? 0 : (uint16_t)side;
}

/* A reader sums a part from each owner across the way that a spread layer's result goes. */
static bool few_enough_parts(const struct plan *plan, uint32_t layer)
{
    return layer > state_of(plan)->spread || (owners_along_inputs(plan, layer) <= MOST_PARTS &&
                                              (layer == 1 || owners_along_units(plan, layer) <= MOST_PARTS));
}

static bool cut_coarsely(struct search *s, uint32_t layer)
{
    struct cut *cut = &state_of(s->plan)->cuts[layer], best = {0};
    const size_t inputs = s->plan->layers[layer].pitch,
                 units = (size_t)padded(s->plan->layers[layer].fan_out);
    int fewest = s->budget + 1;
    if (inputs > UINT16_MAX || units > UINT16_MAX)
        return false;
    for (cut->inputs = (uint16_t)inputs; cut->inputs; cut->inputs = neighbour(inputs, cut->inputs, 1))
        for (cut->units = (uint16_t)units; cut->units && owners_of(s->plan, layer) < fewest;
             cut->units = neighbour(units, cut->units, 1))
            if (few_enough_parts(s->plan, layer) && time_layer(s, layer)) {
                fewest = owners_of(s->plan, layer);
                best = *cut;
            }
    if (!best.inputs || !best.units)
        return false;
    *cut = best;
    s->budget -= fewest;
    return time_layer(s, layer);
}

struct change {
    uint32_t layer;
    struct cut cut;
    int blocks;
    double worth;
};

static void find_change(struct search *s, uint32_t layer, double now, struct change *best)
{
    struct cut *cut = &state_of(s->plan)->cuts[layer];
    const struct cut before = *cut;
    const struct owner_times times = s->times[layer];
    const int owners = owners_of(s->plan, layer);
    for (int along_inputs = -2; along_inputs <= 2; along_inputs++)
        for (int along_units = -2; along_units <= 2; along_units++) {
            *cut = (struct cut){
                neighbour(s->plan->layers[layer].pitch, before.inputs, along_inputs),
                neighbour((size_t)padded(s->plan->layers[layer].fan_out), before.units, along_units)};
            if (!cut->inputs || !cut->units || !few_enough_parts(s->plan, layer))
                continue;
            const int blocks = owners_of(s->plan, layer) - owners;
            if (blocks > s->budget || !time_layer(s, layer))
                continue;
            const double worth = (now - step_us(s)) / fmax(blocks, 0.1);
            if (worth > best->worth)
                *best = (struct change){layer, *cut, blocks, worth};
        }
    *cut = before;
    s->times[layer] = times;
}

double snni_choose_cuts(struct plan *plan, const struct launch *workers)
{
    struct search s = {.plan = plan,
                       .rows = padded(plan->train.rows),
                       .budget = (int)smaller(plan->device.gpu.multiprocessors, MAX_RESIDENT_BLOCKS) -
                                 (int)workers->blocks};
    const struct rows_launch *list = ARGUMENTS_OF(workers, const struct rows_launch);
    s.head = is_head(plan, list);
    s.working = s.head ? HEAD_US : snni_row_ops_us(list, &WORKER_COSTS);
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++) {
        if (s.budget <= 0 || !cut_coarsely(&s, layer))
            return INFINITY;
        if (layer > state_of(plan)->spread)
            s.parameter_floats += (double)plan->layers[layer].pitch * padded(plan->layers[layer].fan_out);
    }

    for (;;) {
        /* A block that saves less than a nanosecond only adds to the traffic. */
        struct change best = {.worth = 1e-3};
        const double now = step_us(&s);
        for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
            find_change(&s, layer, now, &best);
        if (!best.layer) {
            state_of(plan)->away_us = state_of(plan)->spread > 1 ? now - first_layer_us(&s) : 0;
            return now + STEP_US;
        }
        state_of(plan)->cuts[best.layer] = best.cut;
        s.budget -= best.blocks;
        time_layer(&s, best.layer);
    }
}
