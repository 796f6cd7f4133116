/* The gradients of many layers' parameters in one launch. A block owns a tile of one layer's weights, or
 * some of its biases, and sums over the whole batch, so the gradient can be applied before it leaves the
 * block. */
#ifndef SNN_KERNELS_CUDA_STAGED_UPDATE_CUH
#define SNN_KERNELS_CUDA_STAGED_UPDATE_CUH

#include "kernels/cuda/staged/matmul.cuh"

/* A thread sums four columns over some of the rows. Then the rows of a warp are summed, and left as one
 * split. */
DEVICE partials column_sums(const matmul &p, position corner)
{
    const int quads_log2 = p.tile_n_log2 - 2, stride = BLOCK_THREADS >> quads_log2;
    const int column = 4 * low_bits(thread_index(), quads_log2);
    const auto term = [&](int row) {
        const bool inside = row < p.k && corner.n + column < p.n;
        const float4 a = inside ? quad_at(element(p.a, row, corner.n + column)) : quad_of(0);
        return a * (inside && p.b.at ? quad_at(element(p.b, row, corner.n + column)) : quad_of(1));
    };
    float4 sum = quad_of(0);
    const auto four = [&](int row) {
        return (term(row) + term(row + stride)) + (term(row + 2 * stride) + term(row + 3 * stride));
    };
    UNROLL_IF_KNOWN(2)
    for (int done = 0, row = thread_index() >> quads_log2; done < p.k; done += 8 * stride, row += 8 * stride)
        sum = sum + (four(row) + four(row + 4 * stride));
    UNROLL
    for (int distance = GRAIN / 4; distance < WARP; distance *= 2)
        if (distance >> quads_log2)
            sum = sum + shuffle_quad(sum, distance);

    const partials pieces = {{0, 1 << p.tile_n_log2}, 1 << p.tile_n_log2, WARPS};
    if (lane_index() >> quads_log2 == 0)
        quad_at(element(pieces.first, warp_index(), column)) = sum;
    sync_block();
    return pieces;
}

/* The threads of the grid take the gradient's quads in turn. Its padding and its frozen layers are zeros. */
DEVICE void sum_gradient_squares(const squares_launch &launch)
{
    follow_last_launch();
    float4 squares = quad_of(0);
    UNROLL_TWICE
    for (int quad = block_index() * BLOCK_THREADS + thread_index(); quad < launch.quads;
         quad += launch.blocks * BLOCK_THREADS) {
        const float4 gradient = quad_at(launch.gradient + 4 * (int64_t)quad);
        squares = squares + gradient * gradient;
    }
    const float of_block = block_sum((squares.x + squares.y) + (squares.z + squares.w), shared_memory());
    if (thread_index() == 0)
        launch.sums[block_index()] = of_block;
}

/* Every warp adds the blocks' sums up for itself, all in the same order. */
DEVICE float gradient_factor(const clipping_sums &clipping)
{
    if (!clipping.squares)
        return 1;
    const float4 sums = quad_at(clipping.squares + 4 * lane_index());
    return clip_factor(clipping.norm, row_sum((sums.x + sums.y) + (sums.z + sums.w), WARP));
}

template <int M, int N> DEVICE void run_update_job(const update_launch &launch, int index)
{
    const job work = launch.jobs[index];
    const matmul &p = work.matmul;
    const position corner = corner_of(p, block_index() - (index ? launch.ends[index - 1] : 0));
    const thread_quads mine = quads_of_thread(p, corner);

    const parameter_slots &slots = launch.slots;
    const auto offset_of = [&](int row) {
        return 4 * (int64_t)work.offset + (int64_t)row * p.n + mine.first.n;
    };
    const auto load = [&](int row) {
        const int64_t at = offset_of(row);
        return row < mine.end ? load_parameters(launch.optimizer, slots.weights + at, slots.first + at,
                                                slots.second + at)
                              : parameter_quad{};
    };

    if (work.early)
        await_release(launch.step, RELEASE_DELTAS);
    else
        follow_last_launch();
    const step now = *launch.step;
    parameter_quad before = load(mine.first.m); /* on its way during the matmul */
    const float factor = gradient_factor(launch.clipping);
    partials pieces = {};
    if (work.kind == JOB_MATMUL)
        pieces = block_matmul<M, N, ACROSS, ACROSS>(p, corner, NEITHER_EARLY, [] {});
    else if (work.kind == JOB_SUMS)
        pieces = column_sums(p, corner);
    if (work.early) /* the last launch may still be reading these weights */
        follow_last_launch();

    NO_UNROLL
    for (int row = mine.first.m; row < mine.end; row += mine.stride) {
        const parameter_quad next = load(row + mine.stride);
        const int64_t at = offset_of(row);
        const float4 gradient = work.kind == JOB_STORED
                                    ? quad_at(slots.gradient + at) * quad_of(factor)
                                    : sum_partials(pieces, row - corner.m, mine.first.n - corner.n);
        if (work.stores) {
            quad_at(slots.gradient + at) = gradient;
        } else {
            const parameter_quad after = optimize_quad(launch.optimizer, now, before, gradient);
            store_parameters(launch.optimizer, after, slots.weights + at, slots.first + at,
                             slots.second + at);
            update_average(slots, now, at, after.weight);
        }
        before = next;
    }
}

/* A specialized kernel is told the indices of its JOBS, and has the code of each. */
template <int M, int N, int... JOBS> DEVICE void update_layers(const update_launch &launch)
{
    if constexpr (SPECIALIZED) {
        (void)((block_index() < launch.ends[JOBS] && (run_update_job<M, N>(launch, JOBS), true)) || ...);
    } else {
        int index = 0;
        UNROLL
        for (int i = 0; i < MAX_JOBS - 1; i++)
            index += block_index() >= launch.ends[i];
        run_update_job<M, N>(launch, index);
    }
}

#endif
