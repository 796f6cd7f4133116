/* What the planner knows of a GPU, and what it adds to a plan for one. */
#ifndef SNN_RUNTIME_PLAN_GPU_H
#define SNN_RUNTIME_PLAN_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gpu_device {
    uint32_t capability; /* 90 for compute capability 9.0 */
    uint32_t multiprocessors;
    uint32_t shared_bytes; /* the most that a block may have */
    bool cooperative;      /* can promise that all blocks of a launch run at once */
    bool clusters;
    size_t memory_bytes;
};

/* The scratch buffers of every GPU strategy. The last four have room for a window of steps. */
enum gpu_scratch {
    GPU_SCRIPT,      /* a struct step for each step of a stretch */
    GPU_STEP_SCORES, /* and its struct row_score */
    GPU_STEPS,
    GPU_INPUTS,
    GPU_TARGETS,
    GPU_ROW_SCORES,
};

struct gpu_plan {
    uint32_t window; /* training steps whose batches are gathered at once */
};

extern const struct strategy snni_staged_strategy;

#endif
