/* The streaming strategy's parts: which programs it takes, their launches, and what those cost. */
#ifndef SNN_RUNTIME_CUDA_STREAMING_STREAMING_H
#define SNN_RUNTIME_CUDA_STREAMING_STREAMING_H

#include "kernels/cuda/streaming/launches.h"
#include "runtime/cuda/common/strategy.h"
#include "runtime/plan/gpu/grid.h"

enum streaming_scratch {
    BLOCK_GRADIENTS = GPU_OWN_SCRATCH, /* each in the layout of a slot */
    STEP_INPUTS,                       /* of a window */
    SPILLED_SQUARES,                   /* those of struct streaming_launch */
    GRID_POINTS, /* this and the next have all rows' first word, then their second, and so on */
    GRID_FEATURES,
};

/* How a block takes its rows. Each is a variant. */
struct tiling {
    uint32_t rows;
    bool by_warpgroups;
};

static inline struct tiling tiling_of(const struct stage *stage)
{
    return (struct tiling){stage->tile_rows, stage->kernel == KERNEL_train_squares_bf16 ||
                                                 stage->kernel == KERNEL_train_squares_fp16};
}

/* A hash grid can only be the first layer of a chain. */
static inline bool has_grid(const struct plan *plan)
{
    return plan->layer_count && plan->layers[1].grid.levels;
}

static inline const struct layer *first_dense(const struct plan *plan)
{
    return &plan->layers[1 + has_grid(plan)];
}

/* The part of a slot that the dense layers have. */
static inline size_t network_floats(const struct plan *plan)
{
    return has_grid(plan) ? plan->slot_floats - round_up(plan->layers[1].fan_out, WARP) : plan->slot_floats;
}

/* The one that takes tiles through the dense layers. */
static inline const struct stage *stream_stage(const struct program *program)
{
    const struct stage *stage = program->stages;
    while (!stage->tile_rows)
        stage++;
    return stage;
}

static inline struct step_input *site_step_input(const struct site *site)
{
    return site_scratch(site, STEP_INPUTS, site->step * sizeof(struct step_input));
}

/* An odd number of quads keeps matmuls free of bank conflicts. */
static inline size_t pitch_for(size_t columns, bool halved)
{
    return round_up(columns >> halved, 4) | 4;
}

/* Lays a slot out as a block's shared memory has it, so that loading takes no arithmetic on indices. */
void snni_stream_lay_out(struct plan *plan);

/* The launch that takes tiles through a chain. If they do not fit the device, this says why instead. */
const char *snni_stream_launch(const struct site *site, struct tiling tiling, struct launch *launch);

/* Places all that a launch keeps in shared memory, once it has its layers. Returns the bytes. */
size_t snni_carve_shared_memory(const struct site *site, struct tiling tiling,
                                struct streaming_launch *arguments);

/* grid.c. A grid's launch takes the rows of the `prediction`, or without one those of the site's step. */
void snni_reserve_streamed_grid(struct plan *plan);
void snni_stream_from_grid(const struct site *site, struct streaming_launch *arguments);
void snni_streamed_grid_launch(const struct site *site, enum cuda_kernel kernel,
                               const struct prediction *prediction, struct launch *launch);

/* The members of struct gpu_strategy. */
bool snni_streaming_launch(const struct site *site, const struct stage *stage, struct launch *launch);
void snni_step_inputs_launch(const struct site *site, const struct examples *examples, uint32_t first,
                             uint32_t steps, struct launch *launch);
void snni_direct_launch(const struct site *site, const struct stage *stage,
                        const struct prediction *prediction, struct launch *launch);

#endif
