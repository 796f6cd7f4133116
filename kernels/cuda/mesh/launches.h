/* The arguments of train_mesh, which runs a whole window of steps in one launch.
 *
 * A model has `replicas` clusters, which share out the rows of a batch. The blocks of a cluster share out the
 * units: each holds a slice of every hidden layer. All matrices in shared memory are arrays of tiles of 16 x
 * 16 floats, and all offsets there count floats. */
#ifndef SNN_KERNELS_CUDA_MESH_LAUNCHES_H
#define SNN_KERNELS_CUDA_MESH_LAUNCHES_H

#include "kernels/cuda/launches.h"

enum {
    MESH_WARPS = 16, /* the most in a block */
    MESH_LAYERS = 16,
    MESH_JOBS = 1024,
    MESH_MODELS = 64,        /* in one launch */
    MESH_OUTPUTS = 4 * WARP, /* a warp takes the loss of a row, a quad in each lane */
    TILE_FLOATS = GRAIN * GRAIN,
    TILE_QUADS = TILE_FLOATS / 4,
    POLLED_QUADS = 8, /* that a thread has in flight */
    OWNED_RUN = 8,    /* quads of parameters in a row that one replica updates: a cache line */
};

/* A warp's job in a matmul: one tile of the result, or a pair that share `a`, over `k` tiles of the operands.
 * Places count quads. */
struct __attribute__((aligned(8))) tile_job {
    uint16_t a, b, out;
    uint8_t k, rank; /* the rank that the result is sent to */
};

/* result(m, n) = the sum over k of a(m, k) b(n, k), as jobs that the warps take by turns. Where there are too
 * few tiles for them, K is split, and each split is a part of the result. */
struct __attribute__((aligned(16))) tile_matmul {
    int jobs, count;      /* where they are */
    int pairs;            /* the jobs before this are pairs */
    uint16_t fan_out;     /* ranks that a job of the output layer sends to */
    uint16_t k;           /* of all its jobs; 0 if they differ */
    int a_step, b_step;   /* from one tile to the next along K */
    int b_next, out_next; /* from the first tile of a pair to the second */
};

/* A slice that is the sum of `count` parts, which lie end to end. */
struct slice_parts {
    int at, count;
};

/* What is done to each element of a slice: an activation and dropout, and before or after them a residual
 * sum. Any of the places may be NOWHERE. */
struct __attribute__((aligned(16))) slice_ops {
    struct pointwise pointwise;
    int derivative, out;
    int addend, addend_gradient;
    int out_gradient; /* what a later sum passes back to `out` */
    int sums_first;
};

struct __attribute__((aligned(16))) slice_norm {
    int normalized;           /* NOWHERE without a norm. The backward pass leaves the gains' terms here, */
    int out_gradient;         /* and the shifts' here. */
    int inverses;             /* 1 / deviation, for each quad */
    int moments, projections; /* inboxes for two sums of each row of each tile: forward, and backward */
    float epsilon;
    float share;   /* 1 / the layer's width */
    float centres; /* 1 if it subtracts the mean, else 0 */
};

/* A layer's vectors lie end to end, in this order. */
enum { VECTOR_BIASES, VECTOR_GAINS, VECTOR_SHIFTS, VECTORS };

/* A dense layer with all that follows it. The first layer's weights are sliced by units, and the others' by
 * inputs. So a block needs only its own slice of a hidden layer to go forward, and makes a part of all the
 * next layer's sums. */
struct __attribute__((aligned(16))) mesh_layer {
    int width;
    int slice; /* units in a block, padded. Every block has all of the output layer. */
    int tiles; /* of a slice, for all the cluster's rows */
    int run_count;
    struct slice_parts sums;
    int biases;                   /* in shared memory; the other vectors follow */
    int holders;                  /* blocks whose slice is not all padding */
    struct slice_parts gradients; /* by the layer's result */
    int delta, all_deltas;        /* the gradient by the sums: this block's slice, and the inbox for all */
    struct slice_norm norm;
    struct slice_ops runs[2]; /* a norm comes between them */
    struct tile_matmul forward, backward, gradient;
    int vector_jobs, vector_job_count; /* each sums the columns of `a`, for a vector's gradient */

    int weights, vectors, vector_count; /* among the block's parameters */
    int unit_tiles;                     /* of its weights, which lie as tiles [input][unit] */
    /* Where its parameters are in a slot. A vector that the layer lacks is NOWHERE, and stays zero. */
    int slot_weights, slot_pitch, slot_vectors[VECTORS];
};

/* What holds for all the layers of a model. */
struct __attribute__((aligned(16))) mesh_header {
    int layer_count, job_count;
    int batch;                /* padded */
    struct divisor row_tiles; /* that a cluster takes at once */
    int passes;               /* in which it takes its share of a batch */
    int replicas, warps;

    /* A pass's inputs, targets and step. Every other pass has them `other_batch` further on, if there is
     * room. */
    int inputs, targets, step, other_batch;
    struct matrix window_inputs, window_targets;
    const struct step *window;

    snn_loss loss;
    int loss_lanes_log2; /* that take a row */
    struct row_score *scores;

    int parameters, parameter_quads;
    int gradient;    /* where it is summed over the passes, and waits to be clipped */
    int owned_quads; /* that this block updates */
    int ways_log2;   /* lanes that share the sum of one quad over the replicas */

    /* The state of the owned quads: the weights if there are replicas, the moments, and any average. */
    int state, state_floats, average; /* the last counts from the first; either may be NOWHERE */
    float *spilled_state;             /* [block][state_floats], where shared memory has no room */

    int sent_pitch;
    float *sent_gradients; /* [block][sent_pitch] */
    float *sent_weights;   /* [rank][sent_pitch] */
    struct clipping clipping;
    struct optimizer optimizer;
    struct parameter_slots slots;

    int mbarriers, cycles;
    uint32_t *fault;
};

/* A block keeps a copy at the start of its shared memory, with the jobs straight after the last layer. */
struct mesh_model {
    struct mesh_header header;
    struct mesh_layer layers[MESH_LAYERS];
    struct tile_job jobs[MESH_JOBS];
};

/* Where a step's time goes: four phases of each layer, and last the update. */
enum { PHASES_OF_LAYER = 4, MESH_PHASES = PHASES_OF_LAYER * MESH_LAYERS + 1 };
enum { PHASE_FORWARD, PHASE_EPILOGUE, PHASE_BACKWARD, PHASE_GRADIENT };

struct mesh_grid {
    int cluster_blocks, model_blocks;
    uint32_t *cycles; /* [MESH_PHASES] of the first block, or NULL */
};

struct mesh_launch {
    struct mesh_grid grid;
    int steps[MESH_MODELS];
    const struct mesh_model *models[MESH_MODELS];
};

#endif
