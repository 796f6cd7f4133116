/* The matmuls of one block of a team.
 *
 * Warps take square jobs, SIDE on a side, and do not wait for each other. They load their operands straight
 * into registers from wherever the planner put them: three passes take the tensor cores so long that the
 * other warps of a scheduler cover a load from the L2 cache. */
#ifndef SNN_KERNELS_CUDA_ENSEMBLE_MATMULS_CUH
#define SNN_KERNELS_CUDA_ENSEMBLE_MATMULS_CUH

#include "kernels/cuda/ensemble/slab.cuh"
#include "kernels/cuda/ensemble/team.cuh"

DEVICE float *element(const region &of, int row, int column)
{
    return of.at + (row * of.pitch + column);
}

template <layout LAYOUT, int STRIDE = 1>
DEVICE reader<LAYOUT, STRIDE> reader_on(const region &operand, int first)
{
    const int index = first + 2 * lane_g(), k = STRIDE == 1 ? 4 * lane_t() : lane_t();
    return {LAYOUT == ALONG ? element(operand, index, k) : element(operand, k, index),
            (uint32_t)operand.pitch};
}

/* A small job has the registers to load its next slabs while it multiplies. `meanwhile` is called with each
 * k. */
template <int SIDE, class A, class B, class F>
DEVICE void multiply_job(warp_tile<SIDE, SIDE> &tile, A a, B b, int k_size, F meanwhile)
{
    constexpr bool EARLY = SIDE == GRAIN;
    slabs<SIDE> left = {}, right = {};
    const auto load = [&](int onward) {
        right = load_slabs<SIDE>(b);
        left = load_slabs<SIDE>(a);
        advance(a, onward);
        advance(b, onward);
    };
    if (EARLY && k_size > 0)
        load(k_size > GRAIN ? GRAIN : 0);
    NO_UNROLL
    for (int k = 0; k < k_size; k += GRAIN) {
        if (!EARLY)
            load(GRAIN);
        meanwhile(k);
        const split_slabs<SIDE> split_right = split_all(right), split_left = split_all(left);
        if (EARLY) /* the last again, rather than a branch */
            load(k + 2 * GRAIN < k_size ? GRAIN : 0);
        UNROLL
        for (int i = 0; i < SIDE / GRAIN; i++)
            multiply_slabs<SIDE>(tile.sums[i], split_left.of[i], split_right);
    }
}

/* Where a job starts in the result. */
struct corner {
    int m, n;
};

/* A lane's quads of a job, in a matrix like the result. In each row of squares `i` it has SIDE / 8. */
struct own_quads {
    float *first;
    uint32_t pitch;
};

DEVICE own_quads quads_of(const region &matrix, corner at)
{
    return {element(matrix, at.m + 2 * lane_g(), at.n + 4 * lane_t()), (uint32_t)matrix.pitch};
}

DEVICE float *own_quad(own_quads in, int i, int j)
{
    return in.first + (size_t)in.pitch * (size_t)(GRAIN * i + j % 2) + (size_t)(GRAIN * (j / 2));
}

template <int SIDE> DEVICE warp_tile<SIDE, SIDE> tile_of_biases(const region &biases, int first)
{
    warp_tile<SIDE, SIDE> tile;
    UNROLL
    for (int j = 0; j < SIDE / GRAIN; j++) {
        const float4 bias = biases.at ? quad_at(biases.at + (first + GRAIN * j + 4 * lane_t())) : quad_of(0);
        UNROLL
        for (auto &sums : tile.sums) {
            sums[2 * j][0] = sums[2 * j][2] = bias.x, sums[2 * j + 1][0] = sums[2 * j + 1][2] = bias.y;
            sums[2 * j][1] = sums[2 * j][3] = bias.z, sums[2 * j + 1][1] = sums[2 * j + 1][3] = bias.w;
        }
    }
    return tile;
}

/* The job at the top of the batch asks early for the weights of all that are below it. */
template <int SIDE> DEVICE void forward_job(const task &t, corner at, int odd_offset)
{
    const float *ahead = element(t.weights, at.n + lane_index() % SIDE, 0);
    const int lead = at.m == 0 ? min(t.k, t.ahead) : 0, until = lead ? t.k - lead : 0;
    NO_UNROLL
    for (int k = 0; k < lead; k += GRAIN, ahead += GRAIN)
        prefetch(ahead);
    warp_tile<SIDE, SIDE> tile = tile_of_biases<SIDE>(t.biases, at.n);
    multiply_job(tile, reader_on<ALONG>(t.in, at.m), reader_on<ALONG>(t.weights, at.n), t.k, [&](int k) {
        if (k < until)
            prefetch(ahead + k);
    });

    const float4 least = quad_of(t.epilogue.pointwise.activation == SNN_RELU ? 0 : -INFINITY);
    const own_quads out = quads_of(t.out, {at.m, at.n + odd_offset});
    UNROLL
    for (int i = 0; i < SIDE / GRAIN; i++) {
        UNROLL
        for (int j = 0; j < SIDE / 8; j++)
            quad_at(own_quad(out, i, j)) = zip(quad_in(tile.sums[i], j / 2, j % 2), least,
                                               [](float x, float floor) { return at_least(x, floor); });
    }
}

template <int SIDE> DEVICE void back_job(const task &t, corner at)
{
    warp_tile<SIDE, SIDE> tile = {};
    multiply_job(tile, reader_on<ALONG>(t.in, at.m), reader_on<ACROSS>(t.weights, at.n), t.k, [](int) {});

    float4 results[SIDE / GRAIN][SIDE / 8];
    const auto each_quad = [&](auto visit) {
        UNROLL
        for (int i = 0; i < SIDE / GRAIN; i++) {
            UNROLL
            for (int j = 0; j < SIDE / 8; j++)
                visit(i, j);
        }
    };
    each_quad([&](int i, int j) { results[i][j] = quad_in(tile.sums[i], j / 2, j % 2); });
    if (t.other.at) {
        const own_quads saved = quads_of(t.other, at);
        each_quad([&](int i, int j) {
            results[i][j] = activate_backward(t.epilogue, results[i][j], quad_at(own_quad(saved, i, j)));
        });
    }
    const own_quads out = quads_of(t.out, at);
    each_quad([&](int i, int j) { quad_at(own_quad(out, i, j)) = results[i][j]; });
}

/* Asks for the parameters that a job will update when its matmul is done. */
template <int SIDE> DEVICE void prefetch_parameters(const task &t, const ensemble_member &own, corner at)
{
    const uint32_t moments = optimizer_moments(&own.optimizer);
    const int in_slot = t.weights_at + (at.m + lane_index() % SIDE) * t.slot_pitch + at.n;
    const auto ask = [&](const float *slot) {
        UNROLL
        for (int column = 0; column < SIDE; column += GRAIN)
            prefetch(slot + in_slot + column);
    };
    if (t.ahead)
        ask(own.slots.weights);
    if (moments > 0)
        ask(own.slots.first);
    if (moments > 1)
        ask(own.slots.second);
}

/* Updates a job's weights, ROWS rows of squares at a time: their loads are all under way at once. */
template <int ROWS, int SIDE>
DEVICE void update_tile(const warp_tile<SIDE, SIDE> &tile, const task &t, corner at,
                        const ensemble_member &own, optimizer with, const step &now)
{
    constexpr int ROW = SIDE / 8;
    const own_quads weights = quads_of(t.weights, at),
                    first = quads_of({own.slots.first + t.weights_at, t.slot_pitch, 0}, at),
                    second = quads_of({own.slots.second + t.weights_at, t.slot_pitch, 0}, at);
    UNROLL
    for (int top = 0; top < SIDE / GRAIN; top += ROWS) {
        parameter_quad quads[ROWS * ROW];
        float4 gradients[ROWS * ROW];
        UNROLL
        for (int q = 0; q < ROWS * ROW; q++) {
            const int i = top + q / ROW, j = q % ROW;
            gradients[q] = quad_in(tile.sums[i], j / 2, j % 2);
            quads[q] =
                load_parameters(with, own_quad(weights, i, j), own_quad(first, i, j), own_quad(second, i, j));
        }
        optimize_quads(with, now, quads, gradients);
        UNROLL
        for (int q = 0; q < ROWS * ROW; q++) {
            const int i = top + q / ROW, j = q % ROW;
            store_parameters(with, quads[q], own_quad(weights, i, j), own_quad(first, i, j),
                             own_quad(second, i, j));
        }
    }
}

template <int SIDE>
DEVICE void update_job(const task &t, corner at, const ensemble_member &own, const step &now)
{
    prefetch_parameters<SIDE>(t, own, at);
    warp_tile<SIDE, SIDE> tile = {};
    multiply_job(tile, reader_on<ACROSS, 4>(t.in, at.m), reader_on<ACROSS, 4>(t.saved, at.n), t.k,
                 [](int) {});
    if (optimizer_moments(&own.optimizer) == 0)
        update_tile<SIDE / GRAIN>(tile, t, at, own, sgd_with(0, own.optimizer.weight_decay), now);
    else
        update_tile<1>(tile, t, at, own, own.optimizer, now);
}

/* Updates one quad, whose moments are `in_slot` floats into their slots. */
DEVICE void update_quad(const ensemble_member &own, const step &now, float *weight, int in_slot,
                        float4 gradient)
{
    float *first = own.slots.first + in_slot, *second = own.slots.second + in_slot;
    const parameter_quad before = load_parameters(own.optimizer, weight, first, second);
    store_parameters(own.optimizer, optimize_quad(own.optimizer, now, before, gradient), weight, first,
                     second);
}

/* A warp sums 8 columns, and a lane a quad in every 16th row. The last warps come first, as they have had the
 * fewest jobs. */
DEVICE void update_biases(const task &t, const ensemble_member &own, const step &now)
{
    NO_UNROLL
    for (int strip = TEAM_WARPS - 1 - uniform_warp_index(); strip < t.m / 8; strip += TEAM_WARPS) {
        const int column = 8 * strip + 4 * (lane_index() % 2);
        float4 sums = quad_of(0);
        UNROLL_TWICE
        for (int row = lane_index() / 2; row < t.k; row += GRAIN)
            sums = sums + quad_at(element(t.in, row, column));
        UNROLL
        for (int distance = 2; distance < WARP; distance *= 2)
            sums = sums + shuffle_quad(sums, distance);
        if (lane_index() < 2)
            update_quad(own, now, t.biases.at + column, t.biases_at + column, sums);
    }
}

/* Neighbouring jobs go down the result. Forward and backward, their warps so ask for the same weights at the
 * same time. An update's large jobs go from the last inputs, where the forward pass has ended, to the first,
 * where the next will start. Each pass so begins with weights that are still in the L2 cache. */
template <int SIDE>
DEVICE void run_job(const task &t, const job_grid &grid, int job, const ensemble_member &own, const step &now,
                    int odd_offset)
{
    if (t.kind == TASK_UPDATE && SIDE > GRAIN)
        job = grid.end - 1 - job;
    const int along = quotient(job, grid.run), down = job - along * grid.run.value;
    const corner at = {grid.first_m + SIDE * down, grid.first_n + SIDE * along};
    if (t.kind == TASK_UPDATE)
        update_job<SIDE>(t, at, own, now);
    else if (t.kind == TASK_FORWARD)
        forward_job<SIDE>(t, at, odd_offset);
    else
        back_job<SIDE>(t, at);
}

DEVICE void run_matmul(const task &t, const ensemble_member &own, const step &now, int odd_offset)
{
    int job = uniform_warp_index();
    NO_UNROLL
    for (; job < t.grids[0].end; job += TEAM_WARPS)
        run_job<2 * GRAIN>(t, t.grids[0], job, own, now, odd_offset);
    NO_UNROLL
    for (; job < t.grids[2].end; job += TEAM_WARPS) {
        const job_grid *grid = t.grids + (job < t.grids[1].end ? 1 : 2);
        run_job<GRAIN>(t, *grid, job - grid[-1].end, own, now, odd_offset);
    }
    if (t.kind == TASK_UPDATE && t.biases.at)
        update_biases(t, own, now);
}

#endif
