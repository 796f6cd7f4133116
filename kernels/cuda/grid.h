/* The arguments of the kernels for hash grids, which the staged and the streaming strategy share. */
#ifndef SNN_KERNELS_CUDA_GRID_H
#define SNN_KERNELS_CUDA_GRID_H

#include "kernels/cuda/launches.h"
#include "kernels/hash_grid.h"

enum {
    GRID_THREADS = 1024,   /* of a block that works on a level, which may have a multiprocessor to itself */
    BOUND_BITS = 62,       /* of the integer that a bound on the sums is scaled to */
    BOUND_PARTS = 8 * WARP /* two quads for each lane */
};

/* The blocks that work on a level. Where the level is kept in shared memory, there is a set of them for each
 * word of an entry. */
struct level_blocks {
    int end;          /* the block after their last */
    int shards, rows; /* the blocks of a set, and the rows of each */
    bool in_shared;
};

struct grid_launch {
    struct hash_grid grid;
    struct grid_level levels[MAX_GRID_LEVELS];
    struct level_blocks blocks[MAX_GRID_LEVELS];
    int rows;
    const uint32_t *fewer_rows; /* NULL, or where the device keeps the length of a batch that may be short */

    struct words points, point_gradient;
    struct words features; /* or their gradient */
    bool halved, fp16;     /* the format of those: floats, or halves of bf16 or fp16 */
    int padded_width;      /* a lookup writes zeros up to here */

    int parameters;
    int lead; /* floats of padding before the table, and before its sums: they begin an aligned quad */
    struct parameter_slots table; /* each slot from the table's first entry on */

    /* The table's gradient in fixed point. The parts of `bound` add up to at least any sum's magnitude. */
    uint64_t *sums;    /* [parameters], zeros between steps; NULL to update by the gradient's slot */
    int coarse_log2;   /* of the unit in shared memory, in that of `sums` */
    int features_log2; /* rounded up */
    float *bound;      /* [BOUND_PARTS] */
    const struct loss_scale *scale; /* NULL unless the features' gradient is scaled */

    const struct step *step;
    struct optimizer optimizer;
    struct clipping_sums clipping;
};

#endif
