/* The arguments of the wide kernels: what host and device must agree on. */
#ifndef SNN_KERNELS_CUDA_WIDE_LAUNCHES_H
#define SNN_KERNELS_CUDA_WIDE_LAUNCHES_H

#include "kernels/cuda/launches.h"

enum {
    STRIP_ROWS = 16,                                /* of a tile, that one warp owns */
    STRIPS_BYTES = WARPS * STRIP_ROWS * SQUARE * 4, /* where the warps epilogue their sums */
    TALLEST_TILE = WARPS * STRIP_ROWS / SQUARE,     /* in squares, like the next two */
    WIDEST_TILE = 4,                                /* for warpgroups */
    NARROW_TILE = 2,                                /* for warps, and for sums in three planes */
    TF32_PLANES = 2,                                /* give products that are as close as TF32's */
    EXACT_PLANES = 3,                               /* hold all 24 bits of a float */
    WARPGROUP_THREADS = BLOCK_THREADS + 4 * WARP,   /* of a block that has a warpgroup to load for it */
    MOST_STAGES = 12,                               /* in that block's ring */
    RING_EXTRA_BYTES = 1024 + 2 * 8 * MOST_STAGES,  /* for its alignment and its mbarriers */
    MAX_WIDE_JOBS = 8,
};

/* The warps that fill a ring: one takes longer to start a stage's copies than a small stage does to come. The
 * ring must have at least as many stages, or a loader could be two rounds ahead of an mbarrier. */
enum { LOADERS = 4 };

/* A matrix of halves as the tensor cores read it, so that it goes to shared memory as it is, and serves there
 * for its transpose too. It is padded to whole squares, which lie row by row. A square has `planes` planes,
 * one after the other. The first holds its values rounded, and the others make up for that (packed.cuh).
 * Within a plane, the 16 bytes that would be i-th in row r are (i ^ r % 8)-th. */
struct packed {
    char *at;     /* NULL if there is none */
    size_t pitch; /* bytes from one row of squares to the next */
    int planes;
    bool fp16; /* else bf16 */
};

struct pack_launch {
    struct matrix from;
    int rows; /* of `from` */
    struct packed to;
    int across; /* squares in a row of them */
    const struct step *step;
    const struct loss_scale *scale; /* to multiply by, or NULL */
};

/* It writes none of the padding beyond that of floats, and so needs a place that starts as zeros. */
struct packed_gather_launch {
    struct gather_launch gather;
    struct packed inputs; /* of the window's first step */
    size_t step_bytes;
};

/* result(m, n) = the sum over k of a(m, k) b(n, k). In a backward matmul b lies transposed, and in a
 * gradient both do. All sizes are in squares. The work is cut into items: a tile of the result, for one split
 * of k. */
struct wide_matmul {
    struct packed a, b;
    int m, n, k;
    int tile_m, tile_n, split_k;
    int tiles_n, tiles;
    int end; /* the item after its last, counting those of the launch's earlier matmuls */
};

struct wide_matmuls {
    bool backwards;          /* a block takes its last item first */
    int items, rounds;       /* of all matmuls, and the most that one block gets */
    int stages, stage_bytes; /* of the ring in shared memory; a stage has one plane of one square along K */
    struct wide_matmul list[MAX_WIDE_JOBS];
};

/* A dense layer, forward or backward. Floats have `rows` rows of `pitch`. */
struct wide_layer_launch {
    struct wide_matmuls matmuls;
    const struct step *step;
    struct epilogue epilogue;
    int rows, pitch;
    const float *biases;
    uint32_t *signs;    /* a bit for each output of a ReLU: written forward, and read backward; or NULL */
    float *derivatives; /* likewise, or what else the activation backward takes; or NULL */
    float *floats;      /* the result, or NULL */
    struct packed packed;

    /* With a loss, the result is its gradient. */
    snn_loss loss;
    struct matrix targets;
    struct row_score *scores;
    const struct loss_scale *scale;
};

/* A dense layer's parameters: `units` rows of `pitch` weights, then its biases. */
struct layer_parameters {
    size_t offset; /* in a slot */
    int units, pitch;
    bool biased;
    struct packed weights;
    float *partials; /* a gradient for each split, laid out as the parameters are; NULL to apply it at once */
    int splits;
};

struct weight_update {
    const struct step *step;
    struct optimizer optimizer;
    struct parameter_slots slots;
    struct loss_scale *scale; /* or NULL */
    struct layer_parameters layers[MAX_WIDE_JOBS];
};

struct wide_gradient_launch {
    struct wide_matmuls matmuls;
    struct weight_update update;
};

/* Applies the sum of each layer's partials. */
struct wide_update_launch {
    struct weight_update update;
    int ends[MAX_WIDE_JOBS]; /* the block after each layer's last */
};

#endif
