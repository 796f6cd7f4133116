/* The argument of the ensemble kernels. Each model is a member, and is trained by a team of blocks that knows
 * nothing of the other teams. A step is a list of tasks, and each block of a team has its own list. */
#ifndef SNN_KERNELS_CUDA_ENSEMBLE_LAUNCHES_H
#define SNN_KERNELS_CUDA_ENSEMBLE_LAUNCHES_H

#include "kernels/cuda/launches.h"

enum {
    TEAM_THREADS = 512, /* of each block: four warps a scheduler hide most of a load from the L2 cache */
    TEAM_WARPS = TEAM_THREADS / WARP,
    MOST_TEAM_BLOCKS = 8,
    MOST_MEMBERS = 256, /* in one launch */
    TEAM_WINDOW = 64,   /* steps that are fetched and shuffled at once */
    REGION_SKEW = 8,    /* as SKEW */
};

/* ---- Any chain */

/* A matrix in either memory. The block sets `at` for those in its shared memory; it is NULL for none. */
struct region {
    float *at;
    int pitch;
    int shared; /* in floats from the start, or 0 for device memory */
};

/* A task's result is m x n, and a matmul sums over k. */
enum task_kind {
    TASK_KEEP,     /* out = in before the first step, and in = out after the last */
    TASK_GATHER,   /* out = the batch's inputs; other = its targets, k to a row, then the row's weight */
    TASK_FORWARD,  /* out = in . weights^T + biases, through a ReLU if that is the activation */
    TASK_BACK,     /* out = activate_backward(in . weights, other) */
    TASK_UPDATE,   /* updates weights by in^T . saved, and biases by the sums of in */
    TASK_EPILOGUE, /* out, saved = epilogue(the sum of k parts from in, other) */
    TASK_LOSS,     /* out = the gradient of the loss of in against the targets in other */
};

/* A rectangle of a matmul's result, cut into jobs that each take one warp. */
struct job_grid {
    int first_m, first_n;
    int end;            /* the number of the job after its last */
    struct divisor run; /* jobs in a column */
};

/* The first has jobs of 32 x 32. The others have jobs of 16 x 16, and are what lies beside it and
 * below it. */
enum { JOB_GRIDS = 3 };

struct __attribute__((aligned(16))) task {
    union {
        struct {
            struct region in, other, out, saved, weights, biases;
        };
        struct region regions[6];
    };
    enum task_kind kind;
    int m, n, k;
    struct job_grid grids[JOB_GRIDS];
    struct divisor run; /* quads in a row, or jobs that share the rows of a gather */
    int first_column;   /* of the whole value, where the block has a slice */
    int part_floats;    /* from one part to the next */
    int odd_offset;     /* added to the place of parts in every other step */
    int ahead;          /* floats of each row of weights to prefetch before their turn; 0 for none */
    int weights_at, biases_at, slot_pitch; /* in a slot, where the moments are */
    struct epilogue epilogue;
    int op;          /* of the program */
    uint32_t cycles; /* spent on it in this launch */
};

/* ---- A slim network has one hidden layer, and few inputs and outputs. It has kernels of its own. */

enum {
    SLIM_WARPS = 8, /* so that each thread may have 255 registers */
    SLIM_ROWS = SLIM_WARPS * WARP,
    SLIM_INPUTS = 64,
    SLIM_OUTPUTS = 4,
};

/* Where row r of the batch starts. Neither way of reading it then has a bank conflict. */
#define SLIM_ROW_AT(r, inputs) ((r) * ((inputs) + 8) + (r) / 4 * 8)

enum slim_counter { SLIM_SHUFFLE, SLIM_FORWARD, SLIM_LOSS, SLIM_BACK, SLIM_STORE, SLIM_COUNTERS };

struct slim_network {
    struct stored_layer hidden, output;
    struct epilogue activation;
    int inputs, outputs;
    /* In shared memory, in floats from its start. */
    int batch_at, hidden_at, shares_at, totals_at, derivatives_at, targets_at, keys_at;
};

/* ---- Members */

/* This, the step schedule and the scores are in the host's pinned memory, so a launch needs no copies. */
struct ensemble_member {
    struct examples examples;
    struct optimizer optimizer;
    snn_loss loss;
    struct parameter_slots slots;
    const struct step *schedule;
    struct row_score *scores;
    const struct task *tasks; /* [block of the team][task_count] */
    uint32_t *order;          /* [TEAM_WINDOW][rows]: the example in each row */
    uint32_t *counters;       /* [op] or [SLIM_COUNTERS], to which the first block adds its cycles; or NULL */
    int steps, rows;          /* the rows are padded */
    int keep_count, task_count; /* the first few are TASK_KEEP */
    struct slim_network slim;   /* instead of tasks */
};

/* The start of a block's shared memory. Its tasks follow, and then its regions. */
struct __attribute__((aligned(16))) block_state {
    struct ensemble_member member;
    struct step steps[TEAM_WINDOW];
    float losses[TEAM_WARPS];
    uint32_t counted_until, slim_cycles[SLIM_COUNTERS];
};

struct ensemble_launch {
    int team_blocks;
    const struct ensemble_member *members[MOST_MEMBERS];
};

#endif
