/* What things take within a resident launch, in microseconds. Fitted to timings on an H100. */
#ifndef SNN_RUNTIME_CUDA_RESIDENT_COST_H
#define SNN_RUNTIME_CUDA_RESIDENT_COST_H

#include "runtime/plan/gpu/cost.h"

#define CYCLES_PER_US 1900
#define LOCAL_JOB_US 0.12    /* around the multiplications of a warp's tile */
#define K_ALONE_US 0.0051    /* for each of its K */
#define K_PAIRED_US 0.0071   /* the same beside another warp on its scheduler */
#define DOUBLED_COST 1.55    /* of a tile of 16 x 32 against one of 16 x 16 */
#define REDUCE_US 0.035      /* to sum the splits of a tile */
#define BACKWARD_US 0.135    /* to take a tile back through an activation */
#define WORKER_SHARE 0.91    /* of the time that the same operations take in a launch of their own */
#define HEAD_US 1.0          /* for an output layer in registers, with its loss and the way back */
#define WEIGHTS_LEAD_US 0.45 /* by which the workers' owners can start before the spread layers */
#define DROPOUT_US 0.12      /* for a thread to apply it to a quad */
#define SMOOTH_US 0.55       /* likewise, an activation that is no ReLU */
#define CLIPPING_US 1.5      /* for one more hand-over, with no update beside the others' work */
#define STEP_US 0.5          /* that no stage accounts for */

static inline double send_us(double floats)
{
    return floats / 16e3;
}

static inline double receive_us(double floats)
{
    return 0.615 + floats / 14.3e3;
}

static inline double receive_bulk_us(const struct gpu_device *gpu, double floats, size_t blocks)
{
    return 0.006 * (double)smaller(blocks, 32) + 1.55 * intake_us(gpu, floats, blocks);
}

static inline double optimize_us(bool adam)
{
    return adam ? 0.315 : 0.19;
}

#endif
