/* What the planner knows of a GPU, and what it adds to a plan for one. */
#ifndef SNN_RUNTIME_PLAN_GPU_H
#define SNN_RUNTIME_PLAN_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/model/settings.h"

enum { MOST_CLUSTER_BLOCKS = 16 };

struct gpu_device {
    uint32_t capability; /* 90 for compute capability 9.0 */
    uint32_t multiprocessors;
    uint32_t shared_bytes;   /* the most that a block may have */
    bool cooperative;        /* can promise that all blocks of a launch run at once */
    uint32_t cluster_blocks; /* the most in a cluster; 0 without clusters */
    uint16_t clusters_at_once[MOST_CLUSTER_BLOCKS + 1]; /* by their blocks, each a whole multiprocessor */
    size_t memory_bytes;
};

static inline bool has_precision(const struct gpu_device *gpu, enum precision precision)
{
    return gpu->capability >= 80 || precision == PRECISION_FP32 || precision == PRECISION_FP16;
}

/* Whether it runs the modules whose names end in _sm90a. */
static inline bool has_warpgroups(const struct gpu_device *gpu)
{
    return gpu->capability == 90;
}

static inline bool is_halved(enum precision precision)
{
    return precision == PRECISION_BF16 || precision == PRECISION_FP16;
}

/* The scratch buffers that all strategies have. Each numbers its own from GPU_OWN_SCRATCH on. */
enum gpu_scratch {
    GPU_STEP_SCHEDULE, /* a struct step for each step of a chunk */
    GPU_STEP_SCORES,   /* and its struct row_score */
    GPU_STEPS,         /* this and the next three have room for a window of steps */
    GPU_INPUTS,
    GPU_TARGETS,
    GPU_ROW_SCORES,
    GPU_LOSS_SCALES,  /* one for each step of a window, and one more for the step after */
    GPU_CALLERS_ROWS, /* of a step in halves: outputs or a gradient, on their way to or from the host */
    GPU_EARLIER_SUM,  /* and a slot's worth, for the gradient that is being added to */
    GPU_GRID_SUMS,    /* this and the next are those of struct grid_launch */
    GPU_GRID_BOUND,
    GPU_OWN_SCRATCH,
};

struct gpu_plan {
    uint32_t window;      /* training steps whose batches are gathered at once */
    uint32_t direct_rows; /* that a strategy's own launches predict at once, if it has such */
    size_t step_bytes[2][GPU_OWN_SCRATCH]; /* of a window's buffers, for a step of training or of inference */
    _Alignas(16) unsigned char state[8 << 10]; /* the strategy's own: see STATE_OF() */
};

#endif
