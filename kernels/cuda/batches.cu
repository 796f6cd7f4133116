/* The kernels at the two ends of a window of steps, which all strategies share. */
#include "kernels/cuda/batches.cuh"

/* The bound leaves registers for three blocks to a multiprocessor. */
KERNEL(gather_batches, gather_launch, 3 * BLOCK_THREADS)
{
    gather_window(launch);
}

KERNEL(tally_scores, tally_launch, BLOCK_THREADS)
{
    tally_window(launch);
}
