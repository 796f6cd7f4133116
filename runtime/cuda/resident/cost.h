/* What things take within a specialized resident launch, in microseconds. The constants are a least-squares
 * fit to 330 timings of 45 networks on an H200. */
#ifndef SNN_RUNTIME_CUDA_RESIDENT_COST_H
#define SNN_RUNTIME_CUDA_RESIDENT_COST_H

#include "runtime/cuda/staged/staged.h"
#include "runtime/plan/gpu/cost.h"

#define CYCLES_PER_US 1900
#define LOCAL_JOB_US 0.033   /* around the multiplications of a warp's tile */
#define K_ALONE_US 0.0048    /* for each of its K */
#define K_PAIRED_US 0.008    /* the same beside another warp on its scheduler */
#define DOUBLED_COST 1.55    /* of a tile of 16 x 32 against one of 16 x 16 */
#define REDUCE_US 0.049      /* to sum the splits of a tile */
#define BACKWARD_US 0.095    /* to take a tile back through an activation */
#define HEAD_US 0.55         /* for an output layer in registers, with its loss and the way back */
#define WEIGHTS_LEAD_US 0.56 /* by which the workers' owners can start before the spread layers */
#define STEP_US 0.93         /* that no stage accounts for */

/* These are not part of that fit. */
#define DROPOUT_US 0.09  /* for a thread to apply it to a quad */
#define SMOOTH_US 0.4    /* likewise, an activation that is no ReLU */
#define CLIPPING_US 1.5  /* for one more hand-over, with no update beside the others' work */
#define GENERAL_COST 1.3 /* of a step in the general kernel */

static const struct row_costs WORKER_COSTS = {.loss = 0.45, .round = 0.03, .step = 0.07, .pass = 0.185};

static inline double send_weights_us(double floats)
{
    return floats / 3.8e3;
}

static inline double receive_us(double floats)
{
    return 0.465 + floats / 13.3e3;
}

/* An owner takes its layer's inputs in while the workers work, unless they have only a head. */
static inline double receive_from_head_us(double floats)
{
    return floats / 7.4e3;
}

static inline double receive_bulk_us(const struct gpu_device *gpu, double floats, size_t blocks)
{
    return 0.014 * (double)smaller(blocks, 32) + 0.73 * intake_us(gpu, floats, blocks);
}

static inline double optimize_us(bool adam)
{
    return adam ? 0.127 : 0.08;
}

#endif
