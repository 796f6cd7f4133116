/* Twins: the two blocks of a cluster that share a tile of a matmul.
 *
 * Each sums over half of K, and then runs the epilogue for half of the rows. Their tile can be twice as large
 * as a lone block's, so they load a quarter to a third less from the L2 cache. All of this serves a lone
 * block too. */
#ifndef SNN_KERNELS_CUDA_STAGED_TWINS_CUH
#define SNN_KERNELS_CUDA_STAGED_TWINS_CUH

#include "kernels/cuda/tile.cuh"

/* 1 for the second twin, else 0. */
DEVICE int twin_index(const matmul &p)
{
    return block_index() & p.twins;
}

template <layout LAYOUT> DEVICE matrix from_k(matrix operand, int k)
{
    return {operand.at ? element(operand, LAYOUT == ALONG ? 0 : k, LAYOUT == ALONG ? k : 0) : nullptr,
            operand.pitch};
}

/* Calls sum() with the matmul that is cut down to this block's part of K. */
template <layout A, layout B, class F> DEVICE partials over_own_k(const matmul &p, F sum)
{
    const int first = k_of_block(&p), second = p.k - first;
    const auto sum_over = [&](int k_size) ALWAYS_INLINE {
        matmul own = p;
        own.a = from_k<A>(p.a, twin_index(p) * first);
        own.b = from_k<B>(p.b, twin_index(p) * first);
        own.k = k_size;
        return sum(own);
    };
    if constexpr (SPECIALIZED) /* so that each call has a constant */
        return twin_index(p) && second != first ? sum_over(second) : sum_over(first);
    else
        return sum_over(twin_index(p) ? second : first);
}

/* A barrier for the shared memory of all that share the tile. */
DEVICE void sync_tile(const matmul &p)
{
    if (!p.twins)
        return sync_block();
    cluster_arrive();
    cluster_wait();
}

/* A quad of the tile, over all of K. */
DEVICE float4 tile_sum(const matmul &p, const partials &of, int row, int column)
{
    const float *at = element(of.first, row, column);
    const float4 own = sum_splits(at, of.split_floats, of.splits);
    return p.twins ? own + sum_splits(in_block(1 - twin_index(p), at), of.split_floats, of.splits) : own;
}

/* A block must not end while its twin reads from it. */
DEVICE void leave_tile(const matmul &p)
{
    if (p.twins)
        sync_tile(p);
}

#endif
