/* What the planner knows of a GPU, and what it adds to a plan for one. */
#ifndef SNN_RUNTIME_PLAN_GPU_H
#define SNN_RUNTIME_PLAN_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/model/graph.h"
#include "format/model/settings.h"

struct gpu_device {
    uint32_t capability; /* 90 for compute capability 9.0 */
    uint32_t multiprocessors;
    uint32_t shared_bytes;   /* the most that a block may have */
    bool cooperative;        /* can promise that all blocks of a launch run at once */
    uint32_t cluster_blocks; /* the most in a cluster; 0 without clusters */
    size_t memory_bytes;
};

static inline bool has_precision(const struct gpu_device *gpu, enum precision precision)
{
    return gpu->capability >= 80 || precision == PRECISION_FP32 || precision == PRECISION_FP16;
}

/* The scratch buffers of the GPU strategies. */
enum gpu_scratch {
    GPU_STEP_SCHEDULE, /* a struct step for each step of a chunk */
    GPU_STEP_SCORES,   /* and its struct row_score */
    GPU_STEPS,         /* this and the next three have room for a window of steps */
    GPU_INPUTS,
    GPU_TARGETS,
    GPU_ROW_SCORES,
    GPU_LOSS_SCALES,   /* one for each step of a window, and one more for the step after */
    GPU_MAIL,          /* what the blocks of a resident launch post; zeroed before each */
    GPU_ASSIGNMENTS,   /* what each is to do: its shard, or in an ensemble its tasks */
    GPU_PACKED_INPUTS, /* instead of GPU_INPUTS, for the wide strategy */
    GPU_PACKED_WEIGHTS,
    GPU_PARTIALS, /* gradients of parts of a batch */
    GPU_FAULT,
    GPU_LAPS,
    GPU_STEP_INPUTS, /* of a streaming window */
    GPU_ORDER,       /* the example in each row of a window, for a member of an ensemble */
};

enum { MAX_OWNED_LAYERS = 16, MAX_RESIDENT_BLOCKS = 256 };

/* The rectangles that a layer's weights are cut into, one for each owner. */
struct cut {
    uint16_t inputs, units;
};

/* The halves that a program's products take. It has no planes if it is not the wide strategy's. */
struct packing_plan {
    uint32_t planes;
    bool fp16;
};

/* A tile of a layer's weights, in squares, and how many split the batch between them. */
struct gradient_tiles {
    uint8_t m, n;
    uint16_t splits;
};

struct wide_plan {
    bool warpgroups;
    uint16_t first_gradient;                    /* the value that takes the loss scale */
    struct packing_plan packings[2];            /* of training and of inference */
    struct gradient_tiles gradients[MAX_NODES]; /* by layer */
};

/* The blocks that train one member of an ensemble. */
struct team_plan {
    uint32_t blocks; /* 0 under other strategies */
    uint32_t kernel, shared_bytes, task_count, keep_count;
};

struct gpu_plan {
    uint32_t window; /* training steps whose batches are gathered at once */
    bool streams;    /* the blocks of one launch gather the rows, and take them through all layers */
    bool resident;   /* one launch runs the window; every stage after the first describes a part of it */
    bool clustered;  /* else it is a dataflow, with what follows */
    uint32_t spread, worker_rows;
    double away_us; /* from the first layer posting its output until its gradient is posted */
    struct cut cuts[MAX_OWNED_LAYERS + 1]; /* by layer */
    struct team_plan team;
    struct wide_plan wide;
};

extern const struct strategy snni_staged_strategy, snni_resident_strategy, snni_streaming_strategy,
    snni_wide_strategy, snni_ensemble_strategy;

#endif
