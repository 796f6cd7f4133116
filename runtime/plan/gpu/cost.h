/* What things take on a GPU, in microseconds. Fitted to timings on an H100; on other chips the estimates are
 * too low, but only their order matters. */
#ifndef SNN_RUNTIME_PLAN_GPU_COST_H
#define SNN_RUNTIME_PLAN_GPU_COST_H

#include <math.h>

#include "format/base/numeric.h"
#include "runtime/plan/gpu.h"

#define LAUNCH_US 1.3       /* from the end of one node of a graph to the start of the next */
#define FIRST_LOAD_US 1.0   /* until a new block has its arguments and its first data */
#define SLICE_US 0.3        /* around the multiplications of one slice of a tiled matmul */
#define SHORT_SLICE_US 0.15 /* the same for the many slices of a large tile in training */
#define SPLIT_K_US 0.3      /* for the two blocks that share a tile to add up their sums */
#define CROWDING_OUT_US 2.5 /* lost around a launch whose blocks take all the shared memory */
#define EPILOGUE_US 0.1     /* for a thread to move one quad of a tile and run its epilogue */

/* For one multiprocessor to take in `floats` from the L2 cache, while `blocks` do the same. */
static inline double intake_us(const struct gpu_device *gpu, double floats, size_t blocks)
{
    const double alone = 25e3,
                 shared = 9e3 * gpu->multiprocessors / (double)smaller(blocks, gpu->multiprocessors);
    return floats / (alone < shared ? alone : shared);
}

/* For one multiprocessor to do so many multiplications, in three passes. */
static inline double multiply_us(double multiplications)
{
    return multiplications / 0.28e6;
}

static inline double waves(const struct gpu_device *gpu, size_t blocks)
{
    return (double)divide_up(blocks, gpu->multiprocessors);
}

static inline bool two_blocks_fit(const struct gpu_device *gpu, size_t shared_bytes)
{
    return shared_bytes <= gpu->shared_bytes / 2 - 1024;
}

/* What the launches around one lose when its blocks, with over half the shared memory, keep theirs from
 * starting early. */
static inline double crowding_out_us(const struct gpu_device *gpu, size_t shared_bytes)
{
    return CROWDING_OUT_US * fmax(0, 2 * (double)shared_bytes / (double)gpu->shared_bytes - 1);
}

/* How many times one block's time they all take. Later waves are out of step, so some blocks load while
 * others multiply; more so where two fit a multiprocessor, which takes a kernel of `few_registers`. */
static inline double overlapping_waves(const struct gpu_device *gpu, size_t blocks, size_t shared_bytes,
                                       bool few_registers)
{
    const bool paired = few_registers && two_blocks_fit(gpu, shared_bytes);
    return 1 + (waves(gpu, blocks) - 1) * (paired ? 0.6 : 0.82);
}

#endif
