/* The kernels of the staged strategy, which runs any graph as a few launches a step. Their names give the
 * tile of a warp. The other strategies use these too, to infer. */
#include "kernels/cuda/staged/rows.cuh"
#include "kernels/cuda/staged/update.cuh"

KERNEL(run_4_rows, rows_launch, BLOCK_THREADS)
{
    take_rows_through<1>(launch);
}

KERNEL(run_8_rows, rows_launch, BLOCK_THREADS)
{
    take_rows_through<2>(launch);
}

KERNEL(matmul_16x16, matmul_launch, BLOCK_THREADS)
{
    dense_layer<16, 16>(launch);
}

KERNEL(matmul_32x32, matmul_launch, BLOCK_THREADS)
{
    dense_layer<32, 32>(launch);
}

KERNEL(matmul_16x48, matmul_launch, BLOCK_THREADS)
{
    dense_layer<16, 48>(launch);
}

KERNEL(update_16x16, update_launch, BLOCK_THREADS)
{
    update_layers<16, 16>(launch);
}

KERNEL(update_32x32, update_launch, BLOCK_THREADS)
{
    update_layers<32, 32>(launch);
}

KERNEL(update_16x48, update_launch, BLOCK_THREADS)
{
    update_layers<16, 48>(launch);
}

KERNEL(sum_squares, squares_launch, BLOCK_THREADS)
{
    sum_gradient_squares(launch);
}
