/* The arguments of the resident kernels, which run a whole window of steps in one launch. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_LAUNCHES_H
#define SNN_KERNELS_CUDA_RESIDENT_LAUNCHES_H

#include "kernels/cuda/launches.h"

enum {
    MOST_PARTS = 8,          /* that one block sums as they arrive */
    MOST_IN_FLIGHT = 16,     /* quads that a thread polls at once */
    HEAD_SEGMENT = 4 * WARP, /* inputs of an output layer that one warp takes */
};

/* Where each block's time goes, in cycles. */
enum counter { COUNTER_INPUT, COUNTER_FORWARD, COUNTER_GRADIENT, COUNTER_BACK, COUNTER_UPDATE, COUNTERS };

/* What every resident launch is told. */
struct resident_common {
    const struct step *window;
    int steps, batch; /* the batch is padded */
    struct optimizer optimizer;
    struct parameter_slots slots;
    struct clipping clipping; /* among the owners of a dataflow */
    uint32_t *fault;          /* set by a wait that gives up */
    uint32_t *counters;       /* [block][COUNTERS], or NULL */
};

/* ---- train_dataflow: blocks that own weights, and blocks that own rows. */

/* A rectangle that other blocks send, as the sum of `parts` that lie `part_floats` apart. */
struct delivery {
    struct matrix from;
    int parts, part_floats;
    int rows;
    struct patch to;
};

/* A spread layer's activation, which the readers of its output apply to the sum of the parts. */
struct arrival {
    struct epilogue epilogue; /* with its activation backward */
    bool plain_relu;
    int derivatives; /* where they are kept, or NOWHERE */
};

/* A matmul of operands in shared memory, as jobs of one tile and one split of K. */
struct local_matmul {
    int k, jobs, splits_log2, split_k;
    bool doubled; /* tiles are 16 x 32 rather than 16 x 16 */
    struct divisor tiles_n;
    bool stores; /* a gradient, rather than applying it at once */
};

enum role { SPREAD_FIRST, SPREAD_LATER, NOT_SPREAD };

/* One owner's tile of one layer's weights, with all that it needs to know. Offsets are in shared memory. */
struct owned_tile {
    int owner; /* its number among all */
    int kind;  /* the same for a layer's tiles of one shape, in the order of the first of each */
    int inputs, units, first_input;
    int64_t weights_at, biases_at; /* in a slot */
    int slot_pitch;
    bool has_biases, updates_biases; /* those of a layer without any stay zero */
    bool spread;                     /* it computes the layer; otherwise the workers do */
    struct delivery input;           /* with no parts, the window's batches */
    struct delivery gradient;        /* of the layer's output */
    struct arrival arrival;
    int second_input;                 /* where every other batch goes, so that it can come early */
    int fetch_pause, fetch_pace;      /* cycles before its first copy, and after each */
    int parameters, parameter_floats; /* the weights, then the same for each moment */
    int partials, shared_floats;
    struct local_matmul forward, back, update;
    struct matrix output_to, gradient_to, weights_to; /* this owner's part; NULL where there is none */
};

struct dataflow_launch {
    struct resident_common common;
    const struct owned_tile *tiles; /* for the blocks after the workers */
    int workers;
    bool head; /* they have only an output layer, which they keep in registers */
    int parameter_quads;
    const float *parameters; /* of the workers' layers, as they lie at the start of their shared memory */
    struct delivery input;   /* the last spread layer's output, for the first worker */
    struct arrival arrival;
    struct matrix activated; /* where the owners of the next layer expect it */
    struct rows_launch rows; /* imports only what the window holds */
};

/* ---- train_cluster: one hidden layer, with GRAIN of its units in each block of a cluster. */

enum { CLUSTER_BLOCKS = 16, CLUSTER_ROWS = BLOCK_THREADS };

/* Parameters with their moments and gradients, two batches, the outputs' parts and gradient,
 * and mbarriers. */
#define CLUSTER_SHARED_FLOATS(inputs, outputs)       \
    ((3 + WARPS) * (GRAIN * ((inputs) + SKEW) + 4) + \
     CLUSTER_ROWS * (2 * ((inputs) + ROWS_SKEW) + (CLUSTER_BLOCKS + 1) * (outputs)) + 4 * WARPS)

struct cluster_launch {
    struct resident_common common;
    int blocks;
    struct matrix inputs, targets;
    struct row_score *scores;
    struct stored_layer hidden, output;
    struct epilogue activation;
    bool plain_relu;
    snn_loss loss;
};

#endif
