/* How the blocks of a cluster exchange data: each stores straight into the others' shared memory.
 *
 * All blocks take part in every exchange, in the same order. An exchange has an inbox, and one of two
 * mbarriers that count its bytes. The cluster's barrier only says that an inbox is free, and nobody waits
 * long for it: a block arrives there during one exchange, and waits before it sends in the next.
 *
 * Those stores need a cluster of two blocks or more. A block that is alone has plain ones, and its barrier.
 */
#ifndef SNN_KERNELS_CUDA_MESH_EXCHANGE_CUH
#define SNN_KERNELS_CUDA_MESH_EXCHANGE_CUH

#include "kernels/cuda/mesh/model.cuh"
#include "kernels/cuda/mesh/tiles.cuh"
#include "kernels/cuda/tags.cuh"

/* A block's place in its model, and what it counts. */
struct mesh_block {
    int rank, ranks; /* in its cluster */
    int replica, warp, warps;
    int mbarriers, exchanges;
    int first_row; /* of the present pass */
    step now;
};

DEVICE int threads_of(const mesh_block &block)
{
    return WARP * block.warps;
}

DEVICE uint64_t *mbarrier_of(const mesh_block &block, int exchange)
{
    return reinterpret_cast<uint64_t *>(shared_memory() + block.mbarriers) + (exchange & 1);
}

/* Comes before the block sends. It is to receive `floats`. */
DEVICE void begin_exchange(const mesh_block &block, int floats)
{
    cluster_wait();
    if (block.ranks > 1 && thread_index() == threads_of(block) - WARP)
        mbarrier_expect(mbarrier_of(block, block.exchanges), floats * (int)sizeof(float));
}

template <class Floats> DEVICE void send_to(const mesh_block &block, int rank, int offset, Floats floats)
{
    if (block.ranks == 1)
        store_at(offset, floats);
    else
        send(rank, shared_memory() + offset, floats, mbarrier_of(block, block.exchanges));
}

/* Each block starts with another, so that none gets all at once. */
DEVICE void send_to_all(const mesh_block &block, int offset, float4 quad)
{
    UNROLL_BY(SPECIALIZED ? 8 : 2)
    for (int i = 0, rank = block.rank; i < block.ranks; i++, rank = rank ? rank - 1 : block.ranks - 1)
        send_to(block, rank, offset, quad);
}

/* Frees the inbox of the next exchange, and waits until this one's is full. */
DEVICE void end_exchange(mesh_block &block)
{
    cluster_arrive();
    if (block.ranks == 1)
        return sync_block();
    while (!sends_arrived(mbarrier_of(block, block.exchanges), block.exchanges >> 1)) {
    }
    sync_warp();
    block.exchanges++;
}

#endif
