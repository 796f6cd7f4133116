/* The kernels of the staged strategy, which runs any graph as a few launches a step. Their names give the
 * tile of a warp. The other strategies use these too, to gather their batches and to infer. */
#include "kernels/cuda/batches.cuh"
#include "kernels/cuda/rows.cuh"
#include "kernels/cuda/update.cuh"

KERNEL(gather_batches, gather_launch, TILED_THREADS)
{
    gather_window(launch);
}

KERNEL(tally_scores, tally_launch, TILED_THREADS)
{
    tally_window(launch);
}

KERNEL(run_rows, rows_launch, ROWS_THREADS)
{
    run_row_ops(launch);
}

KERNEL(product_16x8, product_launch, TILED_THREADS)
{
    dense_layer<16, 8>(launch);
}

KERNEL(product_16x16, product_launch, TILED_THREADS)
{
    dense_layer<16, 16>(launch);
}

KERNEL(product_32x32, product_launch, TILED_THREADS)
{
    dense_layer<32, 32>(launch);
}

KERNEL(update_16x16, update_launch, TILED_THREADS)
{
    update_layers<16, 16>(launch);
}

KERNEL(update_32x32, update_launch, TILED_THREADS)
{
    update_layers<32, 32>(launch);
}
