/* The arguments of the staged strategy's kernels for hash grids. */
#ifndef SNN_KERNELS_CUDA_STAGED_LAUNCHES_H
#define SNN_KERNELS_CUDA_STAGED_LAUNCHES_H

#include "kernels/cuda/launches.h"
#include "kernels/hash_grid.h"

enum { PEAK_BLOCKS = 4 * WARP }; /* that look for the largest gradient: a quad of results for each lane */

struct grid_launch {
    struct hash_grid grid;
    struct grid_level levels[MAX_GRID_LEVELS];
    int rows, parameters;
    struct matrix points;
    struct matrix features; /* or their gradient */
    struct matrix point_gradient;
    struct parameter_slots table; /* each slot from the table's first entry on */

    /* The table's gradient in fixed point, in which the largest of `peaks` counts as `units`. */
    uint64_t *sums; /* [parameters]; zeros between steps */
    float *peaks;   /* [PEAK_BLOCKS] */
    float units;

    const struct step *step;
    struct optimizer optimizer;
    struct clipping_sums clipping;
};

#endif
