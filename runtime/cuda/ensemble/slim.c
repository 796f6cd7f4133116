/* Plans a member for the kernels of slim.cu. */
#include "runtime/cuda/ensemble/ensemble.h"
#include "runtime/plan/gpu/chain.h"

static bool is_slim(const struct plan *plan)
{
    return snni_has_one_hidden_layer(plan) && plan->train.rows <= SLIM_ROWS &&
           plan->layers[1].fan_in <= SLIM_INPUTS && plan->layers[2].fan_out <= SLIM_OUTPUTS;
}

/* Returns the floats of shared memory that it takes. */
static size_t lay_out(const struct plan *plan, struct slim_network *net)
{
    const size_t rows = round_up(plan->train.rows, WARP), inputs = (size_t)slim_inputs(plan),
                 outputs = (size_t)slim_outputs(plan);
    size_t used = sizeof(struct block_state) / sizeof(float);
    net->batch_at = take_floats(&used, SLIM_ROW_AT(rows, inputs));
    net->hidden_at = take_floats(&used, rows * SLIM_WARPS * GRAIN);
    net->shares_at = take_floats(&used, rows * SLIM_WARPS * outputs);
    net->totals_at = take_floats(&used, 2 * rows * outputs);
    net->derivatives_at = take_floats(&used, rows * outputs);
    net->targets_at = take_floats(&used, rows * outputs);
    net->keys_at = take_floats(&used, rows);
    return used;
}

bool snni_schedule_slim(struct plan *plan, uint32_t blocks)
{
    static const enum cuda_kernel kernels[2][2] = {{KERNEL_train_slim_32x1, KERNEL_train_slim_32x4},
                                                   {KERNEL_train_slim_64x1, KERNEL_train_slim_64x4}};
    static const uint16_t stages[SLIM_COUNTERS][2] = {[SLIM_SHUFFLE] = {GATHER, 1},
                                                      [SLIM_FORWARD] = {HIDDEN, 2},
                                                      [SLIM_LOSS] = {LOSS, 1},
                                                      [SLIM_BACK] = {BACK, 3},
                                                      [SLIM_STORE] = {GATHER, 1}};
    if (!is_slim(plan) || plan->layers[1].fan_out > blocks * SLIM_WARPS * GRAIN)
        return false;
    const uint32_t bytes = (uint32_t)lay_out(plan, &(struct slim_network){0}) * sizeof(float);
    if (bytes > plan->device.gpu.shared_bytes)
        return false;

    const enum cuda_kernel kernel = kernels[slim_inputs(plan) > WARP][slim_outputs(plan) > 1];
    *team_of(plan) = (struct team_plan){blocks, kernel, .shared_bytes = bytes};
    for (size_t counter = 0; counter < SLIM_COUNTERS; counter++)
        plan->train.stages[plan->train.stage_count++] =
            (struct stage){stages[counter][0], stages[counter][1], .kernel = (uint16_t)kernel};
    return true;
}

struct slim_network snni_slim_network(const struct plan *plan)
{
    struct slim_network net = {.hidden = stored_layer(&plan->layers[1]),
                               .output = stored_layer(&plan->layers[2]),
                               .activation = snni_gpu_epilogue(&plan->train, &plan->train.ops[HIDDEN]),
                               .inputs = (int)plan->layers[1].fan_in,
                               .outputs = (int)plan->layers[2].fan_out};
    lay_out(plan, &net);
    return net;
}
