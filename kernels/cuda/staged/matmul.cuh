/* Dense layers that are spread over the device.
 *
 * A block owns a tile of the result, and moves K through shared memory in slices, PIPELINE at a
 * time. Its eight warps each own a square of the tile, SIDE on a side. Where the tile has fewer squares than
 * that, they split K too: a small batch has too few tiles to fill a device otherwise. */
#ifndef SNN_KERNELS_CUDA_STAGED_MATMUL_CUH
#define SNN_KERNELS_CUDA_STAGED_MATMUL_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/tile.cuh"

/* A place in the result. */
struct position {
    int m, n;
};

DEVICE position corner_of(const matmul &p, int tile)
{
    const int along_m = quotient(tile, p.tiles_n);
    return {along_m << p.tile_m_log2, (tile - along_m * p.tiles_n.value) << p.tile_n_log2};
}

/* The quads of a tile whose epilogue one thread runs: one column, and every `stride`-th row from `first`
 * below `end`. */
struct thread_quads {
    position first;
    int stride, end;
};

DEVICE thread_quads quads_of_thread(const matmul &p, position corner)
{
    const int quads_log2 = p.tile_n_log2 - 2;
    const position first = {corner.m + (thread_index() >> quads_log2),
                            corner.n + 4 * low_bits(thread_index(), quads_log2)};
    return {first, BLOCK_THREADS >> quads_log2,
            first.n < p.n ? min(p.m, corner.m + (1 << p.tile_m_log2)) : 0};
}

/* One operand of a tile on its way into shared memory. A thread copies one column of every slice, so a slice
 * is at most 4 * BLOCK_THREADS floats wide. */
template <layout LAYOUT> struct slice_copier {
    const float *from;
    int source_pitch, pitch, slice_floats;
    int row, column, row_stride;
    int rows;  /* of a whole slice */
    int count; /* of the tile's indices that exist */
};

template <layout LAYOUT>
DEVICE slice_copier<LAYOUT> copier_for(matrix source, int first, int end, int tile_log2, int slice_k_log2)
{
    const int columns_log2 = LAYOUT == ALONG ? slice_k_log2 : tile_log2, pitch = (1 << columns_log2) + SKEW;
    const int row = thread_index() >> (columns_log2 - 2),
              column = 4 * low_bits(thread_index(), columns_log2 - 2);
    return {LAYOUT == ALONG ? element(source, first + row, column) : element(source, row, first + column),
            source.pitch,
            pitch,
            pitch << (LAYOUT == ALONG ? tile_log2 : slice_k_log2),
            row,
            column,
            BLOCK_THREADS >> (columns_log2 - 2),
            1 << (LAYOUT == ALONG ? tile_log2 : slice_k_log2),
            SPECIALIZED && low_bits(end, tile_log2) == 0 ? 1 << tile_log2 : min(end - first, 1 << tile_log2)};
}

/* Starts copying the next slice, which has `k_size` of K. */
template <layout LAYOUT> DEVICE void copy_slice(slice_copier<LAYOUT> &f, int offset, int k_size)
{
    const int rows = LAYOUT == ALONG ? f.count : k_size, columns = LAYOUT == ALONG ? k_size : f.count;
    const int64_t source_stride = (int64_t)f.row_stride * f.source_pitch;
    const float *from = f.from;
    float *to = element(patch{offset, f.pitch}, f.row, f.column);
    const int first = f.column < columns ? f.row : rows;
    UNROLL_IF_KNOWN(8)
    for (int done = 0; SPECIALIZED ? done < f.rows : first + done < rows; done += f.row_stride) {
        if (first + done < rows)
            copy_async(to, from);
        to += f.row_stride * f.pitch;
        from += source_stride;
    }
    f.from += LAYOUT == ALONG ? k_size : (int64_t)k_size * f.source_pitch;
}

/* Leaves the tile in shared memory, in pieces. Reads nothing before it has called follow(), except the start
 * of b if that is `early`. Ends with a barrier. */
template <int SIDE, layout A, layout B, class F>
DEVICE partials block_matmul(const matmul &p, position corner, bool early, F follow)
{
    slice_copier<A> a = copier_for<A>(p.a, corner.m, p.m, p.tile_m_log2, p.slice_k_log2);
    slice_copier<B> b = copier_for<B>(p.b, corner.n, p.n, p.tile_n_log2, p.slice_k_log2);
    const int k_size = 1 << p.slice_k_log2, floats = a.slice_floats + b.slice_floats;
    const int early_k = early ? min(p.k, (PIPELINE - 1) * k_size) : 0;
    UNROLL_IF_KNOWN(PIPELINE - 1)
    for (int k = 0, offset = a.slice_floats; k < early_k; k += k_size, offset += floats)
        copy_slice(b, offset, min(k_size, p.k - k));
    int copied = 0;
    const auto copy_both = [&](int offset) {
        if (copied < p.k) {
            copy_slice(a, offset, min(k_size, p.k - copied));
            if (copied >= early_k)
                copy_slice(b, offset + a.slice_floats, min(k_size, p.k - copied));
        }
        copied += k_size;
        copies_commit();
    };

    constexpr int SIDE_LOG2 = SIDE == 16 ? 4 : 5;
    const int warps_m_log2 = p.tile_m_log2 - SIDE_LOG2,
              squares_log2 = warps_m_log2 + p.tile_n_log2 - SIDE_LOG2;
    const int square = low_bits(warp_index(), squares_log2), split = warp_index() >> squares_log2;
    const int m = SIDE * low_bits(square, warps_m_log2), n = SIDE * (square >> warps_m_log2),
              splits = WARPS >> squares_log2;
    const int each = max(16, k_size >> (3 - squares_log2)); /* of a slice, for one split */
    const cursor<A> a_first = moved(cursor_on<A>({0, a.pitch}), m, each * split);
    const cursor<B> b_first = moved(cursor_on<B>({a.slice_floats, b.pitch}), n, each * split);

    follow();
    UNROLL_IF_KNOWN(PIPELINE - 1)
    for (int slice = 0; slice < PIPELINE - 1; slice++)
        copy_both(slice * floats);
    warp_tile<SIDE, SIDE> sums = {};
    UNROLL_IF_KNOWN(PIPELINE)
    for (int k = 0, slice = 0; k < p.k; k += k_size, slice++) {
        copies_wait<PIPELINE - 2>();
        sync_block();
        copy_both(((slice - 1) & (PIPELINE - 1)) * floats);
        const int offset = (slice & (PIPELINE - 1)) * floats;
        const cursor<A> a_now = {a_first.at + offset, a.pitch};
        const cursor<B> b_now = {b_first.at + offset, b.pitch};
        const auto multiply = [&](int share) ALWAYS_INLINE {
            if (MULTIPLY_DROPS_BITS && p.rounds)
                warp_multiply_once(sums, a_now, b_now, share);
            else
                warp_multiply(sums, a_now, b_now, share);
        };
        const int left = min(k_size, p.k - k) - each * split;
        if (!SPECIALIZED)
            multiply(min(each, left));
        else if (left >= each) /* so that each call has a constant */
            multiply(each);
        else if (left > 0)
            multiply(p.k % each);
    }

    const int pitch = (1 << p.tile_n_log2) + SKEW;
    const partials pieces = {{0, pitch}, pitch << p.tile_m_log2, splits};
    sync_block();
    store_tile(sums, element(pieces.first, m, n) + split * pieces.split_floats, pitch);
    sync_block();
    return pieces;
}

/* out[row][unit] = epilogue(in[row] . weights[unit]), or backward the same with the weights transposed. */
template <int SIDE> DEVICE void dense_layer(const matmul_launch &launch)
{
    const matmul &p = launch.matmul;
    const position corner = corner_of(p, block_index());
    const thread_quads mine = quads_of_thread(p, corner);
    const int unit = mine.first.n;
    const auto load_other = [&](int row) {
        return row < mine.end && launch.other.at ? quad_at(element(launch.other, row, unit)) : quad_of(0);
    };
    step now;
    float4 other; /* both on their way during the matmul */
    const auto follow = [&] {
        follow_last_launch();
        now = *launch.step;
        other = load_other(mine.first.m);
        if (launch.releases_weights && block_index() + 1 == block_count() &&
            thread_index() + 1 == BLOCK_THREADS)
            set_flag(&launch.step->weights_released);
    };
    const bool early = await_parameters(launch.parameters_ready, launch.step);
    const partials pieces = launch.backward ? block_matmul<SIDE, ALONG, ACROSS>(p, corner, early, follow)
                                            : block_matmul<SIDE, ALONG, ALONG>(p, corner, early, follow);
    NO_UNROLL
    for (int row = mine.first.m; row < mine.end; row += mine.stride) {
        const float4 next = load_other(row + mine.stride);
        const float4 sum = sum_partials(pieces, row - corner.m, unit - corner.n);
        const quad_and_derivative y =
            apply_pointwise(launch.epilogue, now, row, unit, combine_quad(launch.epilogue, sum, other));
        quad_at(element(launch.out, row, unit)) = y.value;
        if (launch.saved.at)
            quad_at(element(launch.saved, row, unit)) = y.derivative;
        other = next;
    }
}

#endif
