/* Split-K: the two blocks of a cluster share a tile of a matmul.
 *
 * Each sums over half of K, and then runs the epilogue for half of the rows. Their tile can be twice as large
 * as a lone block's, so they load a quarter to a third less from the L2 cache. All of this serves a lone
 * block too. */
#ifndef SNN_KERNELS_CUDA_STAGED_SPLIT_K_CUH
#define SNN_KERNELS_CUDA_STAGED_SPLIT_K_CUH

#include "kernels/cuda/tile.cuh"

/* 1 for the block with the second half, else 0. */
DEVICE int half_of_k(const matmul &p)
{
    return block_index() & p.splits_k;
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
        own.a = from_k<A>(p.a, half_of_k(p) * first);
        own.b = from_k<B>(p.b, half_of_k(p) * first);
        own.k = k_size;
        return sum(own);
    };
    if constexpr (SPECIALIZED) /* so that each call has a constant */
        return half_of_k(p) && second != first ? sum_over(second) : sum_over(first);
    else
        return sum_over(half_of_k(p) ? second : first);
}

/* A barrier for the shared memory of all that share the tile. */
DEVICE void sync_tile(const matmul &p)
{
    if (!p.splits_k)
        return sync_block();
    cluster_arrive();
    cluster_wait();
}

/* A quad of the tile, over all of K. */
DEVICE float4 tile_sum(const matmul &p, const partials &of, int row, int column)
{
    const float *at = element(of.first, row, column);
    const float4 own = sum_splits(at, of.split_floats, of.splits);
    return p.splits_k ? own + sum_splits(in_block(1 - half_of_k(p), at), of.split_floats, of.splits) : own;
}

/* A block must not end while the other reads from it. */
DEVICE void leave_tile(const matmul &p)
{
    if (p.splits_k)
        sync_tile(p);
}

#endif
