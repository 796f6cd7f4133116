/* The streaming strategy's parts: which programs it takes, their launches, and what those cost. */
#ifndef SNN_RUNTIME_CUDA_STREAMING_STREAMING_H
#define SNN_RUNTIME_CUDA_STREAMING_STREAMING_H

#include "kernels/cuda/streaming/launches.h"
#include "runtime/cuda/common/strategy.h"

enum streaming_scratch {
    BLOCK_GRADIENTS = GPU_OWN_SCRATCH, /* each in the layout of a slot */
    STEP_INPUTS,                       /* of a window */
};

static inline bool is_halved(enum precision precision)
{
    return precision == PRECISION_BF16 || precision == PRECISION_FP16;
}

/* Lays a slot out as a block's shared memory has it, so that loading takes no arithmetic on indices. */
void snni_stream_lay_out(struct plan *plan);

/* The launch that takes tiles of `tile_rows` through a chain. If they do not fit the device, this says
 * why instead. */
const char *snni_stream_launch(const struct site *site, uint32_t tile_rows, struct launch *launch);

/* The launch that ends a training step whose first had `parts` blocks. */
void snni_reduce_launch(const struct site *site, uint32_t parts, struct launch *launch);

/* The members of struct gpu_strategy. */
bool snni_streaming_launch(const struct site *site, const struct stage *stage, struct launch *launch);
void snni_step_inputs_launch(const struct site *site, const struct examples *examples, uint32_t first,
                             uint32_t steps, struct launch *launch);
void snni_direct_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);

#endif
