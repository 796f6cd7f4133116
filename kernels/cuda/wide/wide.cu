/* The kernels of the wide strategy that run on every chip. In a matmul, a block owns one tile of the result
 * and a warp 16 of its rows (tiles.cuh). Both factors lie packed in device memory, and pass through two
 * buffers of shared memory (warps.cuh). */
#include "kernels/cuda/batches.cuh"
#include "kernels/cuda/wide/layer.cuh"
#include "kernels/cuda/wide/update.cuh"
#include "kernels/cuda/wide/warps.cuh"

/* The bound leaves registers for four blocks to a multiprocessor, which it takes to keep memory busy. */
KERNEL(gather_packed, packed_gather_launch, 4 * BLOCK_THREADS)
{
    gather_window(launch.gather, [&](int index, int row, int column, float4 quad) {
        packed batch = launch.inputs;
        batch.at += (size_t)index * launch.step_bytes;
        store_packed(batch, row, column, quad);
    });
}

KERNEL(pack_matrix, pack_launch, BLOCK_THREADS)
{
    pack_square(launch);
}

KERNEL(update_from_partials, wide_update_launch, BLOCK_THREADS)
{
    apply_partials(launch);
}

KERNEL(forward_by_warps, wide_layer_launch, BLOCK_THREADS)
{
    run_warps<FORWARD>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        forward_tile<NARROW_TILE>(launch, tile, strips, multiply);
    });
}

KERNEL(backward_by_warps, wide_layer_launch, BLOCK_THREADS)
{
    run_warps<BACKWARD>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        backward_tile<NARROW_TILE>(launch, tile, strips, multiply);
    });
}

KERNEL(gradient_by_warps, wide_gradient_launch, BLOCK_THREADS)
{
    run_warps<GRADIENT>(launch.matmuls, [&](const wide_tile &tile, float *strips, auto multiply) {
        gradient_tile<NARROW_TILE>(launch.update, tile, strips, multiply);
    });
}
