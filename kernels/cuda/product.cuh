/* Dense layers that are spread over the device.
 *
 * A block owns a tile of the result, and streams the depth through shared memory in slices, PIPELINE at a
 * time. Its eight warps each own an M x N part of the tile. Where the tile has fewer parts than that, they
 * share the depth too: a small batch has too few tiles to fill a device otherwise. */
#ifndef SNN_KERNELS_CUDA_PRODUCT_CUH
#define SNN_KERNELS_CUDA_PRODUCT_CUH

#include "kernels/cuda/finish.cuh"
#include "kernels/cuda/tile.cuh"

/* Where a tile starts in the result. */
struct corner {
    int m, n;
};

DEVICE corner corner_of(const product &p, int tile)
{
    const int along_n = quotient(tile, p.tiles_m);
    return {(tile - along_n * p.tiles_m.value) << p.tile_m_log2, along_n << p.tile_n_log2};
}

/* The result's row and column for a quad of the tile. False past the tile's or the result's edge. */
DEVICE bool locate_quad(const product &p, corner tile, int item, corner &quad)
{
    const int row = item >> (p.tile_m_log2 - 2);
    quad = {tile.m + 4 * low_bits(item, p.tile_m_log2 - 2), tile.n + row};
    return row < 1 << p.tile_n_log2 && quad.m < p.m && quad.n < p.n;
}

/* One operand of a tile: `count` of its 2^count_log2 indices from `first` on exist. */
struct panel {
    matrix source;
    int first, count, count_log2;
};

template <lie LIE> DEVICE int slice_pitch(const panel &of, int depth_log2)
{
    return (1 << (LIE == ALONG ? depth_log2 : of.count_log2)) + SKEW;
}

template <lie LIE> DEVICE int slice_floats(const panel &of, int depth_log2)
{
    return slice_pitch<LIE>(of, depth_log2) << (LIE == ALONG ? of.count_log2 : depth_log2);
}

/* A thread keeps to one column, so a slice is at most 4 * TILED_THREADS floats wide. */
template <lie LIE> DEVICE void fetch_slice(patch to, const panel &from, int k, int depth, int depth_log2)
{
    const int quads_log2 = (LIE == ALONG ? depth_log2 : from.count_log2) - 2;
    const int rows = LIE == ALONG ? from.count : depth, columns = LIE == ALONG ? depth : from.count;
    const int column = 4 * low_bits(thread_index(), quads_log2);
    const matrix source = {LIE == ALONG ? element(from.source, from.first, k)
                                        : element(from.source, k, from.first),
                           from.source.pitch};
    if (column < columns) {
        UNROLL_TWICE
        for (int row = thread_index() >> quads_log2; row < rows; row += TILED_THREADS >> quads_log2)
            copy_async(element(to, row, column), element(source, row, column));
    }
}

/* Leaves the tile in shared memory, in pieces. Ends with a barrier. */
template <int M, int N, lie A, lie B> DEVICE partials block_product(const product &p, corner tile)
{
    const panel a = {p.a, tile.m, min(p.m - tile.m, 1 << p.tile_m_log2), p.tile_m_log2};
    const panel b = {p.b, tile.n, min(p.n - tile.n, 1 << p.tile_n_log2), p.tile_n_log2};
    const int depth = 1 << p.depth_log2, slices = (p.k + depth - 1) >> p.depth_log2;
    const int a_floats = slice_floats<A>(a, p.depth_log2),
              floats = a_floats + slice_floats<B>(b, p.depth_log2);
    const auto a_slice = [&](int slice) -> patch {
        return {slice % PIPELINE * floats, slice_pitch<A>(a, p.depth_log2)};
    };
    const auto b_slice = [&](int slice) -> patch {
        return {slice % PIPELINE * floats + a_floats, slice_pitch<B>(b, p.depth_log2)};
    };
    const auto depth_of = [&](int slice) { return min(depth, p.k - slice * depth); };

    constexpr int M_LOG2 = M == 16 ? 4 : 5, N_LOG2 = N == 8 ? 3 : N == 16 ? 4 : 5;
    const int warps_m_log2 = p.tile_m_log2 - M_LOG2, warps_n_log2 = p.tile_n_log2 - N_LOG2;
    const int m = M * low_bits(warp_index(), warps_m_log2),
              n = N * low_bits(warp_index() >> warps_m_log2, warps_n_log2);
    const int split = warp_index() >> (warps_m_log2 + warps_n_log2);
    const int splits = TILED_THREADS / WARP >> (warps_m_log2 + warps_n_log2);

    warp_tile<M, N> sums = {};
    NO_UNROLL
    for (int slice = -PIPELINE; slice < slices; slice++) {
        if (slice >= 0) {
            copies_wait<PIPELINE - 1>();
            sync_block();
            warp_multiply<A, B>(sums, from_index<A>(a_slice(slice), m), from_index<B>(b_slice(slice), n),
                                8 * split, 8 * splits, depth_of(slice));
        }
        if (const int next = slice + PIPELINE; next < slices) {
            if (slice >= 0)
                sync_block();
            fetch_slice<A>(a_slice(next), a, next * depth, depth_of(next), p.depth_log2);
            fetch_slice<B>(b_slice(next), b, next * depth, depth_of(next), p.depth_log2);
        }
        copies_commit();
    }

    const partials pieces = {{0, (1 << p.tile_m_log2) + SKEW}, 1 << p.tile_n_log2, splits};
    sync_block();
    store_tile(sums, partial_tile(pieces, split, n, m));
    sync_block();
    return pieces;
}

/* out[row][unit] = finish(in[row] . weights[unit]), or backward the same with the weights transposed. */
template <int M, int N> DEVICE void dense_layer(const product_launch &launch)
{
    const product &p = launch.product;
    const corner tile = corner_of(p, block_index());
    const step now = *launch.step;
    const auto load_other = [&](int item) {
        corner quad;
        const bool needed = locate_quad(p, tile, item, quad) && launch.other.at;
        return needed ? quad_at(element(launch.other, quad.n, quad.m)) : quad_of(0);
    };

    float4 other = load_other(thread_index()); /* on its way during the product */
    const partials pieces = launch.backward ? block_product<M, N, ACROSS, ALONG>(p, tile)
                                            : block_product<M, N, ALONG, ALONG>(p, tile);
    NO_UNROLL
    for (int item = thread_index(); item < 1 << (p.tile_m_log2 + p.tile_n_log2 - 2); item += TILED_THREADS) {
        const float4 next = load_other(item + TILED_THREADS);
        if (corner quad; locate_quad(p, tile, item, quad)) {
            const float4 sum = sum_partials(pieces, quad.n - tile.n, quad.m - tile.m);
            const sloped_quad y =
                apply_pointwise(launch.finish, now, quad.n, quad.m, combine_quad(launch.finish, sum, other));
            quad_at(element(launch.out, quad.n, quad.m)) = y.value;
            if (launch.saved.at)
                quad_at(element(launch.saved, quad.n, quad.m)) = y.slope;
        }
        other = next;
    }
}

#endif
