/* The gradients of many layers' parameters in one launch. A block owns a tile of one layer's weights, or
 * GRAIN of its biases, and sums over the whole batch, so the gradient can be applied before it leaves the
 * block. */
#ifndef SNN_KERNELS_CUDA_UPDATE_CUH
#define SNN_KERNELS_CUDA_UPDATE_CUH

#include "kernels/cuda/product.cuh"

/* A thread sums four columns over every 64th row. Then the rows of a warp are summed, and left as one split.
 */
DEVICE partials column_sums(const product &p, corner tile)
{
    constexpr int QUADS = GRAIN / 4;
    const int column = 4 * (thread_index() % QUADS);
    float4 sum = quad_of(0);
    UNROLL_TWICE
    for (int row = thread_index() / QUADS; row < p.k; row += 2 * TILED_THREADS / QUADS) {
        const auto term = [&](int at) {
            if (at >= p.k)
                return quad_of(0);
            const float4 b = quad_at(element(p.b, at, tile.m + column));
            return p.a.at ? b * quad_at(element(p.a, at, tile.m + column)) : b;
        };
        sum = sum + (term(row) + term(row + TILED_THREADS / QUADS));
    }
    UNROLL
    for (int distance = QUADS; distance < WARP; distance *= 2)
        sum = sum + shuffle_quad(sum, distance);

    const partials pieces = {{0, GRAIN}, 1, TILED_THREADS / WARP};
    if (lane_index() < QUADS)
        quad_at(element(pieces.first, warp_index(), column)) = sum;
    sync_block();
    return pieces;
}

template <int M, int N> DEVICE void update_layers(const update_launch &launch)
{
    const step now = *launch.step;
    int index = 0;
    UNROLL
    for (int i = 0; i < MAX_JOBS - 1; i++)
        index += block_index() >= launch.ends[i];
    const job &work = launch.jobs[index];
    const product &p = work.product;
    const corner tile = corner_of(p, block_index() - (index ? launch.ends[index - 1] : 0));

    const parameter_slots &slots = launch.slots;
    const auto offset_of = [&](corner quad) {
        return 4 * (int64_t)work.offset + (int64_t)quad.n * p.m + quad.m;
    };
    const auto load = [&](int item) -> parameter_quad {
        corner quad;
        if (!locate_quad(p, tile, item, quad))
            return {};
        const int64_t at = offset_of(quad);
        return load_parameters(launch.optimizer, slots.weights + at, slots.first + at, slots.second + at);
    };

    parameter_quad before = load(thread_index()); /* on its way during the product */
    partials pieces = {};
    if (work.kind == JOB_PRODUCT)
        pieces = block_product<M, N, ACROSS, ACROSS>(p, tile);
    else if (work.kind == JOB_SUMS)
        pieces = column_sums(p, tile);

    NO_UNROLL
    for (int item = thread_index(); item < 1 << (p.tile_m_log2 + p.tile_n_log2 - 2); item += TILED_THREADS) {
        const parameter_quad next = load(item + TILED_THREADS);
        if (corner quad; locate_quad(p, tile, item, quad)) {
            const int64_t at = offset_of(quad);
            const float4 gradient = work.kind == JOB_STORED
                                        ? quad_at(slots.gradient + at)
                                        : sum_partials(pieces, quad.n - tile.n, quad.m - tile.m);
            if (work.stores)
                quad_at(slots.gradient + at) = gradient;
            else
                store_parameters(launch.optimizer, optimize_quad(launch.optimizer, now, before, gradient),
                                 slots.weights + at, slots.first + at, slots.second + at);
        }
        before = next;
    }
}

#endif
