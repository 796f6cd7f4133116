/* The matmuls of the wide strategy, for Hopper. A block takes tiles of the result by turns, and a warpgroup
 * 64 rows of each (tiles.cuh). Both factors lie packed in device memory, and pass through a ring in shared
 * memory (ring.cuh). */
#include "kernels/cuda/wide/layer.cuh"
#include "kernels/cuda/wide/ring.cuh"
#include "kernels/cuda/wide/update.cuh"

KERNEL(forward_by_warpgroups, wide_layer_launch, WARPGROUP_THREADS)
{
    run_ring<FORWARD>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        forward_tile<WIDEST_TILE>(launch, tile, strips, multiply);
    });
}

KERNEL(backward_by_warpgroups, wide_layer_launch, WARPGROUP_THREADS)
{
    run_ring<BACKWARD>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        backward_tile<WIDEST_TILE>(launch, tile, strips, multiply);
    });
}

KERNEL(gradient_by_warpgroups, wide_gradient_launch, WARPGROUP_THREADS)
{
    run_ring<GRADIENT>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        gradient_tile<WIDEST_TILE>(launch.update, tile, strips, multiply);
    });
}
