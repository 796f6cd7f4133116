/* The launches of a hash grid, for any strategy that has one. */
#ifndef SNN_RUNTIME_PLAN_GPU_GRID_H
#define SNN_RUNTIME_PLAN_GPU_GRID_H

#include "kernels/cuda/grid.h"
#include "runtime/plan/gpu/launch.h"

/* Sets the arguments that follow from the layer and the plan, and returns them. The strategy adds the rows
 * and their places. `precision` is that of the features. */
struct grid_launch *snni_grid_arguments(const struct site *site, const struct layer *layer,
                                        enum precision precision, struct launch *launch);

/* Completes a launch that has its arguments. */
void snni_size_grid_launch(const struct site *site, enum cuda_kernel kernel, struct launch *launch);

enum cuda_kernel snni_look_up_kernel(enum precision precision);

/* Makes room for the fixed-point sums of the layer's gradient. */
void snni_reserve_grid_sums(struct plan *plan, const struct layer *layer);

#endif
