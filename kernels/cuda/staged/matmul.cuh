/* Dense layers that are spread over the device.
 *
 * A block owns a tile of the result, and moves K through shared memory in slices, with room
 * for PIPELINE. Its eight warps each own a part of the tile, M by N. Where the tile has fewer parts
 * than that, they split K too: a small batch has too few tiles to fill a device otherwise.
 *
 * With an N of 48, a tile is laid out as if that were 64, and leaves its last quarter unused. */
#ifndef SNN_KERNELS_CUDA_STAGED_MATMUL_CUH
#define SNN_KERNELS_CUDA_STAGED_MATMUL_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/staged/slices.cuh"
#include "kernels/cuda/staged/split_k.cuh"

/* A place in the result. */
struct position {
    int m, n;
};

DEVICE position corner_of(const matmul &p, int block)
{
    const int tile = block >> p.splits_k, along_m = quotient(tile, p.tiles_n);
    return {along_m << p.tile_m_log2, (tile - along_m * p.tiles_n.value) * p.tile_n};
}

/* The quads of a tile whose epilogue one thread runs: one column, and every `stride`-th row from `first`
 * below `end`. */
struct thread_quads {
    position first;
    int stride, end;
};

DEVICE thread_quads quads_of_thread(const matmul &p, position corner)
{
    const int quads_log2 = p.tile_n_log2 - 2, rows = max(1, 1 << p.tile_m_log2 >> p.splits_k);
    const int top = corner.m + half_of_k(p) * rows;
    const position first = {top + (thread_index() >> quads_log2),
                            corner.n + 4 * low_bits(thread_index(), quads_log2)};
    return {first, BLOCK_THREADS >> quads_log2,
            first.n < min(p.n, corner.n + p.tile_n) ? min(p.m, top + rows) : 0};
}

/* A warp's part of the tile, and its share of every slice. */
template <layout A, layout B> struct warp_share {
    position corner;
    int split, splits;
    int k_size; /* that a split has of a whole slice; a short slice leaves the last splits less, or none */
    cursor<A> a;
    cursor<B> b; /* both in the first slice */
};

template <int M, int N, layout A, layout B>
DEVICE warp_share<A, B> share_of_warp(const matmul &p, const slice_copier<A> &a, const slice_copier<B> &b)
{
    static_assert(M <= 48 && N <= 48, "or these are not the logarithms, rounded up");
    constexpr int M_LOG2 = M / 16 + 3, N_LOG2 = N / 16 + 3;
    const int warps_m_log2 = p.tile_m_log2 - M_LOG2, parts_log2 = warps_m_log2 + p.tile_n_log2 - N_LOG2;
    const int part = low_bits(warp_index(), parts_log2), split = warp_index() >> parts_log2;
    const int m = M * low_bits(part, warps_m_log2), n = N * (part >> warps_m_log2);
    const int each = max(16, 1 << p.slice_k_log2 >> (3 - parts_log2));
    return {{m, n},
            split,
            WARPS >> parts_log2,
            each,
            moved(cursor_on<A>({0, a.pitch}), m, each * split),
            moved(cursor_on<B>({a.slice_floats, b.pitch}), n, each * split)};
}

/* The tensor cores round towards zero, so the pass over the high bits starts afresh in each slice, and is
 * then added to `whole`. The two others are too small for that to matter, and stay in `fine` to the end. */
template <int M, int N> struct warp_sums {
    warp_tile<M, N> whole, fine;
};

DEVICE bool takes_one_pass(const matmul &p)
{
    return MULTIPLY_DROPS_BITS && p.rounds;
}

/* Adds `k_size` of the warp's share of the slice at `offset`. */
template <int M, int N, layout A, layout B>
DEVICE void multiply_share(warp_sums<M, N> &sums, const matmul &p, const warp_share<A, B> &share, int offset,
                           int k_size)
{
    const cursor<A> a = {share.a.at + offset, share.a.pitch};
    const cursor<B> b = {share.b.at + offset, share.b.pitch};
    if (takes_one_pass(p))
        return warp_multiply_once(sums.whole, a, b, k_size);
    warp_tile<M, N> high = {};
    const auto load = [&](int k) { return load_squares<M, N>(a, b, k); };
    const auto multiply = [&](const squares<M, N> &loaded) {
        multiply_squares(loaded, sums.fine, high, sums.fine);
    };
    along_k<N == 16 ? 4 : 2>(0, k_size, load, multiply);
    add_tile(sums.whole, high);
}

/* A warp that starts a copy waits until the L2 cache takes it, so a block that starts a whole slice at once
 * multiplies nothing meanwhile. Where K is long, a specialized kernel starts them a few at a time, between
 * its multiplications. It was measured to do best with two slices in flight, and its loop unrolled twice. */
constexpr int INTERLEAVED_AHEAD = 2;
static_assert(INTERLEAVED_AHEAD < PIPELINE, "the slice that is multiplied needs a place too");

template <layout A, layout B> DEVICE bool interleaves(const matmul &p, const warp_share<A, B> &share)
{
    const bool all_warps_work = share.k_size * share.splits == 1 << p.slice_k_log2;
    return SPECIALIZED && all_warps_work && p.k > (PIPELINE - 1) << p.slice_k_log2;
}

/* Does what multiply_share() would for all whole slices, once the first are on their way, and starts the
 * copies of all the others. A warp loads each 8 of K before it multiplies the previous 8, also across a
 * barrier. The last load is thrown away, but its wait and barrier also serve a short last slice. */
template <int M, int N, layout A, layout B>
DEVICE void multiply_interleaved(warp_sums<M, N> &sums, const matmul &p, slice_copier<A> &a,
                                 slice_copier<B> &b, const warp_share<A, B> &share)
{
    const int k_size = 1 << p.slice_k_log2, steps = share.k_size / 8;
    const auto offset_of = [&](int slice) {
        return (slice & (PIPELINE - 1)) * (a.slice_floats + b.slice_floats);
    };
    const auto load = [&](int slice, int step) ALWAYS_INLINE {
        if (step == 0) {
            copies_wait<INTERLEAVED_AHEAD - 1>();
            sync_block();
        }
        return load_squares<M, N>(cursor<A>{share.a.at + offset_of(slice), share.a.pitch},
                                  cursor<B>{share.b.at + offset_of(slice), share.b.pitch}, 8 * step);
    };
    const auto copy_a_part = [&](int slice, int step) ALWAYS_INLINE {
        copy_part_of_slice(a, offset_of(slice), p.k - slice * k_size, step, steps);
        copy_part_of_slice(b, offset_of(slice) + a.slice_floats, p.k - slice * k_size, step, steps);
        if (step + 1 == steps) {
            pass_slice(a, k_size);
            pass_slice(b, k_size);
            copies_commit();
        }
    };
    squares<M, N> loaded = load(0, 0);
    UNROLL_TWICE
    for (int slice = 0; slice < p.k >> p.slice_k_log2; slice++) {
        warp_tile<M, N> high = {};
        UNROLL
        for (int step = 0; step < steps; step++) {
            copy_a_part(slice + INTERLEAVED_AHEAD, step);
            const squares<M, N> next = step + 1 < steps ? load(slice, step + 1) : load(slice + 1, 0);
            if (takes_one_pass(p))
                multiply_squares_once(loaded, sums.whole);
            else
                multiply_squares(loaded, sums.fine, high, sums.fine);
            loaded = next;
        }
        if (!takes_one_pass(p))
            add_tile(sums.whole, high);
    }
}

/* Ends with a barrier. */
template <int M, int N, layout A, layout B>
DEVICE partials store_partials(const warp_tile<M, N> &sums, const matmul &p, const warp_share<A, B> &share)
{
    const int pitch = (1 << p.tile_n_log2) + SKEW;
    const partials pieces = {{0, pitch}, pitch << p.tile_m_log2, share.splits};
    sync_block();
    store_tile(sums,
               element(pieces.first, share.corner.m, share.corner.n) + share.split * pieces.split_floats,
               pitch);
    sync_tile(p);
    return pieces;
}

enum early_operand { NEITHER_EARLY, A_EARLY, B_EARLY };

/* Leaves the tile in shared memory, in pieces. Reads nothing before it has called follow(), except the start
 * of the `early` operand. Ends with a barrier. */
template <int M, int N, layout A, layout B, class F>
DEVICE partials multiply_slices(const matmul &p, position corner, early_operand early, F follow)
{
    slice_copier<A> a = copier_for<A>(p.a, corner.m, 1 << p.tile_m_log2, p.m, p.tile_m_log2, p.slice_k_log2);
    slice_copier<B> b = copier_for<B>(p.b, corner.n, p.tile_n, p.n, p.tile_n_log2, p.slice_k_log2);
    const warp_share<A, B> share = share_of_warp<M, N>(p, a, b);
    const int k_size = 1 << p.slice_k_log2, floats = a.slice_floats + b.slice_floats;
    const int ahead = interleaves(p, share) ? INTERLEAVED_AHEAD : PIPELINE - 1;
    const int first_k = min(p.k, ahead * k_size);
    const int early_a = early == A_EARLY ? first_k : 0, early_b = early == B_EARLY ? first_k : 0;
    UNROLL_IF_KNOWN(PIPELINE - 1)
    for (int k = 0, offset = 0; k < early_a; k += k_size, offset += floats)
        copy_slice(a, offset, min(k_size, p.k - k));
    UNROLL_IF_KNOWN(PIPELINE - 1)
    for (int k = 0, offset = a.slice_floats; k < early_b; k += k_size, offset += floats)
        copy_slice(b, offset, min(k_size, p.k - k));
    int copied = 0, done = 0;
    const auto copy_both = [&](int offset) {
        if (copied < p.k) {
            if (copied >= early_a)
                copy_slice(a, offset, min(k_size, p.k - copied));
            if (copied >= early_b)
                copy_slice(b, offset + a.slice_floats, min(k_size, p.k - copied));
        }
        copied += k_size;
        copies_commit();
    };

    follow();
    UNROLL_IF_KNOWN(PIPELINE - 1)
    for (int slice = 0; slice < ahead; slice++)
        copy_both(slice * floats);
    warp_sums<M, N> sums = {};
    if (interleaves(p, share)) {
        multiply_interleaved(sums, p, a, b, share);
        copied = p.k;
        done = p.k >> p.slice_k_log2;
    }
    UNROLL_IF_KNOWN(PIPELINE)
    for (int k = done * k_size, slice = done; k < p.k; k += k_size, slice++) {
        copies_wait<PIPELINE - 2>();
        sync_block();
        copy_both(((slice - 1) & (PIPELINE - 1)) * floats);
        const int offset = (slice & (PIPELINE - 1)) * floats;
        const int left = min(k_size, p.k - k) - share.k_size * share.split;
        if (!SPECIALIZED)
            multiply_share(sums, p, share, offset, min(share.k_size, left));
        else if (left >= share.k_size) /* so that each call has a constant */
            multiply_share(sums, p, share, offset, share.k_size);
        else if (left > 0)
            multiply_share(sums, p, share, offset, p.k % share.k_size);
    }
    add_tile(sums.whole, sums.fine);
    return store_partials(sums.whole, p, share);
}

template <int M, int N, layout A, layout B, class F>
DEVICE partials block_matmul(const matmul &p, position corner, early_operand early, F follow)
{
    return over_own_k<A, B>(p, [&](const matmul &own) ALWAYS_INLINE {
        return multiply_slices<M, N, A, B>(own, corner, early, follow);
    });
}

/* out[row][unit] = epilogue(in[row] . weights[unit]), or backward the same with the weights transposed. */
template <int M, int N> DEVICE void dense_layer(const matmul_launch &launch)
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
        if (launch.releases && block_index() + 1 == block_count() && thread_index() + 1 == BLOCK_THREADS)
            set_flag(&launch.step->released, launch.releases);
    };
    const bool weights_ready = await_parameters(launch.parameters_ready, launch.step);
    const early_operand early = weights_ready ? B_EARLY : launch.inputs_ready ? A_EARLY : NEITHER_EARLY;
    const partials pieces = launch.backward ? block_matmul<M, N, ALONG, ACROSS>(p, corner, early, follow)
                                            : block_matmul<M, N, ALONG, ALONG>(p, corner, early, follow);
    NO_UNROLL
    for (int row = mine.first.m; row < mine.end; row += mine.stride) {
        const float4 next = load_other(row + mine.stride);
        const float4 sum = tile_sum(p, pieces, row - corner.m, unit - corner.n);
        const quad_and_derivative y =
            apply_pointwise(launch.epilogue, now, row, unit, combine_quad(launch.epilogue, sum, other));
        quad_at(element(launch.out, row, unit)) = y.value;
        if (launch.saved.at)
            quad_at(element(launch.saved, row, unit)) = y.derivative;
        other = next;
    }
    leave_tile(p);
}

#endif
