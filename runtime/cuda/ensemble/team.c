/* Divides a chain between the blocks of a team, and places each matrix: in shared memory while that
 * lasts, and else in device memory. */
#include <string.h>

#include "runtime/cuda/ensemble/ensemble.h"
#include "runtime/plan/passes.h"

const struct op *snni_layer_op(const struct plan *plan, enum op_kind kind, uint32_t layer)
{
    for (const struct op *op = plan->train.ops; op < plan->train.ops + plan->train.op_count; op++)
        if (op->kind == kind && op->layer == layer)
            return op;
    return NULL;
}

struct span snni_team_columns(const struct team *team, uint16_t value, int rank)
{
    const size_t all = (size_t)padded(team->plan->train.values[value].width);
    if (!team->sliced[value])
        return (struct span){0, (int)all};
    const size_t each = (size_t)padded(divide_up(all, (size_t)team->blocks));
    const size_t first = smaller((size_t)rank * each, all);
    return (struct span){(int)first, (int)smaller(each, all - first)};
}

/* A matmul turns a slice into a part of the whole, and the whole into a slice. */
static void divide(struct team *team)
{
    const struct plan *plan = team->plan;
    bool sliced = sliced_by_inputs(plan, 1);
    for (const struct op *op = plan->train.ops; op->kind != OP_GRADIENT; op++) {
        sliced ^= op->kind == OP_DENSE || op->kind == OP_DENSE_BACK;
        team->sliced[op->out] = team->sliced[op->saved] = sliced;
        team->reductions += is_reduced(team, op);
    }
}

static struct placement in_scratch(struct team *team, int rows, int columns, int copies)
{
    const size_t floats = round_up((size_t)rows * (size_t)columns, WARP);
    const struct placement placement = {team->scratch_floats, floats, columns, false};
    team->scratch_floats += floats * (size_t)copies;
    return placement;
}

/* All zeros if there is no room. */
static struct placement in_shared_memory(struct team *team, int rows, int columns)
{
    const int pitch = columns % GRAIN ? columns : columns + REGION_SKEW;
    const struct placement placement = {team->shared_floats, round_up((size_t)rows * (size_t)pitch, 4), pitch,
                                        true};
    if ((placement.offset + placement.floats) * sizeof(float) > team->plan->device.gpu.shared_bytes)
        return (struct placement){0};
    team->shared_floats += placement.floats;
    return placement;
}

static struct placement for_batch(struct team *team, int columns)
{
    const struct placement placement = in_shared_memory(team, team->rows, columns);
    return placement.shared ? placement : in_scratch(team, team->rows, columns, team->blocks);
}

/* The value whose place an operation's result can take, or NONE. The layer above has been updated by the time
 * of an activation backward, unless that is the epilogue of its own matmul. */
static uint16_t replaced(const struct team *team, const struct op *op)
{
    const struct plan *plan = team->plan;
    if (op->kind == OP_LOSS)
        return readers_from(&plan->train, 0, op->in) == 1 ? op->in : NONE;
    if (op->kind != OP_DENSE_BACK)
        return op->kind == OP_POINTWISE_BACK ? op->in : NONE;
    const uint16_t input = snni_layer_op(plan, OP_DENSE, op->layer)->in;
    return op->other != input || is_reduced(team, op) ? op->other : NONE;
}

static void place_values(struct team *team)
{
    const struct program *program = &team->plan->train;
    team->targets = for_batch(team, snni_gpu_target_width(team->plan, program) + 1);
    for (const struct op *op = program->ops; op->kind != OP_GRADIENT; op++) {
        const int columns = snni_team_columns(team, op->out, 0).count;
        const uint16_t old = replaced(team, op);
        team->values[op->out] = old != NONE ? team->values[old] : for_batch(team, columns);
        if (op->saved != NONE)
            team->values[op->saved] = for_batch(team, columns);
        /* Parts can be written again once the team has met elsewhere. Where it never does, they alternate. */
        if (is_reduced(team, op))
            team->parts[op->out] =
                in_scratch(team, team->rows, columns, team->blocks * (team->reductions == 1 ? 2 : 1));
    }
}

/* From the last layer, since those are the small ones that would wait longest for each load. */
static void place_weights(struct team *team)
{
    const struct plan *plan = team->plan;
    for (uint32_t layer = plan->layer_count; layer > 0; layer--) {
        const struct op *op = snni_layer_op(plan, OP_DENSE, layer);
        const int units = snni_team_columns(team, op->out, 0).count;
        team->weights[layer] = in_shared_memory(team, units, snni_team_columns(team, op->in, 0).count);
        if (plan->layers[layer].biased)
            team->biases[layer] = in_shared_memory(team, 1, units);
    }
}

bool snni_form_team(const struct plan *plan, uint32_t blocks, struct team *team)
{
    memset(team, 0, sizeof *team);
    team->plan = plan;
    team->blocks = (int)blocks;
    team->rows = padded(plan->train.rows);

    /* A matmul is two tasks at most, and a layer's gradient one, with two more to keep its parameters. */
    const size_t most_tasks = plan->train.op_count + 4 * plan->layer_count;
    team->shared_floats = (sizeof(struct block_state) + most_tasks * sizeof(struct task)) / sizeof(float);
    if (team->shared_floats * sizeof(float) > plan->device.gpu.shared_bytes)
        return false;
    divide(team);
    place_values(team);
    place_weights(team);
    return true;
}
