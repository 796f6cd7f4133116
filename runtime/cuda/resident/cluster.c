/* Plans a network with one hidden layer for the kernels of cluster.cu. */
#include "runtime/cuda/resident/resident.h"
#include "runtime/plan/gpu/chain.h"

uint32_t snni_cluster_inputs(const struct plan *plan)
{
    return plan->layers[1].fan_in <= 32 ? 32 : 64;
}

static uint32_t block_count(const struct plan *plan)
{
    return (uint32_t)divide_up(plan->layers[1].fan_out, GRAIN);
}

static uint32_t shared_bytes(const struct plan *plan)
{
    return CLUSTER_SHARED_FLOATS(snni_cluster_inputs(plan), plan->layers[2].fan_out) *
           (uint32_t)sizeof(float);
}

bool snni_cluster_suits(const struct plan *plan)
{
    return !clips(plan) && snni_has_one_hidden_layer(plan) && plan->train.rows <= CLUSTER_ROWS &&
           plan->layers[1].fan_in <= snni_cluster_inputs(plan) && plan->layers[2].fan_out <= 2 &&
           block_count(plan) > 1 /* one block is no cluster, and may not send */ &&
           block_count(plan) <= smaller(plan->device.gpu.cluster_blocks, CLUSTER_BLOCKS) &&
           shared_bytes(plan) <= plan->device.gpu.shared_bytes;
}

double snni_cluster_stages(struct plan *plan)
{
    static const uint16_t ops[][2] = {{HIDDEN, 2}, {LOSS, 2}, {HIDDEN_GRADIENT, 2}, {0, 0}};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        plan->train.stages[plan->train.stage_count++] =
            (struct stage){ops[i][0], ops[i][1], KERNEL_train_cluster_32x1, .tile_units = GRAIN,
                           .blocks = block_count(plan)};

    /* The hand-over, the two matmuls, and an activation that is not a plain ReLU. */
    return 1.4 + snni_cluster_inputs(plan) / 45.0 + 0.25 * plan->layers[2].fan_out +
           (is_plain_relu(&plan->train.ops[HIDDEN]) ? 0 : 1.1);
}

void snni_cluster_launch(const struct site *site, struct launch *launch)
{
    static const enum cuda_kernel kernels[2][2] = {{KERNEL_train_cluster_32x1, KERNEL_train_cluster_32x2},
                                                   {KERNEL_train_cluster_64x1, KERNEL_train_cluster_64x2}};
    const struct plan *plan = site->plan;
    const struct op *hidden = &plan->train.ops[HIDDEN];
    set_grid(launch, kernels[snni_cluster_inputs(plan) > 32][plan->layers[2].fan_out - 1], BLOCKS_CLUSTER,
             block_count(plan), shared_bytes(plan));
    *ARGUMENTS_OF(launch, struct cluster_launch) =
        (struct cluster_launch){.blocks = (int)block_count(plan),
                                .inputs = snni_site_value(site, hidden->in),
                                .targets = snni_site_targets(site),
                                .scores = snni_site_scores(site),
                                .hidden = stored_layer(&plan->layers[1]),
                                .output = stored_layer(&plan->layers[2]),
                                .activation = snni_gpu_epilogue(&plan->train, hidden),
                                .plain_relu = is_plain_relu(hidden),
                                .loss = plan->request.loss};
}
