/* The two ends of a window of steps. Shuffling, scaling and the reads from a large dataset are slow but wait
 * for nothing, so they are done for many steps at once, and the steps find dense batches in the L2 cache. */
#ifndef SNN_KERNELS_CUDA_BATCHES_CUH
#define SNN_KERNELS_CUDA_BATCHES_CUH

#include "kernels/cuda/quad.cuh"

/* An input of examples that have no stage. */
DEVICE float scaled_input(const examples &from, size_t example, int input)
{
    const size_t at = example * from.pitch + (size_t)input;
    const float value = from.type == VALUES_BYTE ? (float)static_cast<const uint8_t *>(from.inputs)[at]
                                                 : static_cast<const float *>(from.inputs)[at];
    return from.scale ? value * from.scale[input] + from.shift[input] : value;
}

/* An input of examples that have one. Neighbours often share an operation, so `op` keeps the last. */
DEVICE float encoded_input(const examples &from, size_t example, int input, const column_op *&op)
{
    if ((uint32_t)input - op->first >= op->width)
        op = column_op_of(&from.stage, (uint32_t)input);
    return column_op_value(op, column_op_table(&from.stage, op), column_op_operand(&from, example, op),
                           (uint32_t)input - op->first);
}

/* A prediction's input `i`, from its raw column. */
DEVICE float input_by(const input_rules *rules, int i, float raw)
{
    const input_rules &quad = rules[i >> 2];
    i &= 3;
    const float scaled = within(fmaf(raw - quad.offset[i], quad.scale[i], quad.shift[i]), quad.limit[i]);
    return isnan(raw) ? quad.missing[i] : scaled;
}

/* Gives the caller the answer for an output. `to` is a prediction, or has its fields for answers. */
template <class T> DEVICE void give_answer(const T &to, float *place, int column, float output)
{
    if (to.output_rules)
        output = fmaf(output, to.output_rules[column].scale, to.output_rules[column].offset);
    if (to.overflowed && !isfinite(output))
        *to.overflowed = 1;
    put_answer(place, to.averaged, output);
}

/* Four neighbouring columns of a gathered row: input(i) for each, or Fourier features of those. The padding
 * from `width` on is zero. */
template <class F> DEVICE float4 gathered_quad(fourier features, int column, int width, F input)
{
    const auto one = [&](int at) { return at < width ? input(at) : 0; };
    if (!features.octaves)
        return {one(column), one(column + 1), one(column + 2), one(column + 3)};
    const auto pair = [&](uint32_t at) {
        return (int)at < width ? fourier_pair(features, at, input((int)fourier_source(features, at)))
                               : wave{0, 0};
    };
    const wave low = pair((uint32_t)column), high = pair((uint32_t)column + 2);
    return make_float4(low.sine, low.cosine, high.sine, high.cosine);
}

/* Four neighbours in a row, read RUN at a time. Past the `width` come repeats, which saves a branch. */
template <int RUN, class T> DEVICE float4 four_from(const T *row, int column, int width)
{
    struct alignas(RUN * sizeof(T)) run {
        T values[RUN];
    } runs[4 / RUN];
    UNROLL
    for (int i = 0; i < 4 / RUN; i++)
        runs[i] = *reinterpret_cast<const run *>(row + min(column + RUN * i, width - RUN));
    const auto one = [&](int i) { return runs[i / RUN].values[i % RUN]; };
    return make_float4(one(0), one(1), one(2), one(3));
}

/* Calls put(column, quad) for a thread's quads of a row. All loads of a round leave before its
 * first store. */
template <int RUN, class T, class Put>
DEVICE void move_row(const gather_launch &launch, size_t example, bool live, Put put)
{
    const examples &from = launch.examples;
    const T *row = static_cast<const T *>(from.inputs) + example * from.pitch;
    const int stride = 4 << launch.lanes_log2, width = launch.width;
    NO_UNROLL
    for (int first = 4 * low_bits(thread_index(), launch.lanes_log2); first < launch.inputs.pitch;
         first += GATHERED_QUADS * stride) {
        float4 quads[GATHERED_QUADS];
        UNROLL
        for (int i = 0; i < GATHERED_QUADS; i++)
            quads[i] = four_from<RUN>(row, first + i * stride, width);
        UNROLL
        for (int i = 0; i < GATHERED_QUADS; i++) {
            const int column = first + i * stride, left = live ? width - column : 0;
            float4 x = quads[i];
            if (from.scale)
                x = x * four_from<RUN>(from.scale, column, width) + four_from<RUN>(from.shift, column, width);
            if (column < launch.inputs.pitch)
                put(column, make_float4(left > 0 ? x.x : 0, left > 1 ? x.y : 0, left > 2 ? x.z : 0,
                                        left > 3 ? x.w : 0));
        }
    }
}

template <class Put> DEVICE void expand_row(const gather_launch &launch, size_t example, bool live, Put put)
{
    const auto input = [&](int column) { return scaled_input(launch.examples, example, column); };
    UNROLL_TWICE
    for (int column = 4 * low_bits(thread_index(), launch.lanes_log2); column < launch.inputs.pitch;
         column += 4 << launch.lanes_log2)
        put(column, gathered_quad(launch.fourier, column, live ? launch.width : 0, input));
}

template <class Put> DEVICE void encode_row(const gather_launch &launch, size_t example, bool live, Put put)
{
    const column_op *op = launch.examples.stage.ops;
    const auto input = [&](int column) { return encoded_input(launch.examples, example, column, op); };
    NO_UNROLL
    for (int column = 4 * low_bits(thread_index(), launch.lanes_log2); column < launch.inputs.pitch;
         column += 4 << launch.lanes_log2)
        put(column, gathered_quad(launch.fourier, column, live ? launch.width : 0, input));
}

template <class Put> DEVICE void gather_row(const gather_launch &launch, size_t example, bool live, Put put)
{
    if (launch.examples.stage.ops)
        encode_row(launch, example, live, put);
    else if (launch.fourier.octaves)
        expand_row(launch, example, live, put);
    else if (launch.examples.type == VALUES_BYTE && launch.run == 4)
        move_row<4, uint8_t>(launch, example, live, put);
    else if (launch.examples.type == VALUES_BYTE)
        move_row<1, uint8_t>(launch, example, live, put);
    else if (launch.run == 4)
        move_row<4, float>(launch, example, live, put);
    else if (launch.run == 2)
        move_row<2, float>(launch, example, live, put);
    else
        move_row<1, float>(launch, example, live, put);
}

/* A few neighbouring threads own one row of one step's batch. Its inputs go to store(step, row, column,
 * quad). */
template <class Store> DEVICE void gather_window(const gather_launch &launch, Store store)
{
    const int lanes = 1 << launch.lanes_log2, lane = low_bits(thread_index(), launch.lanes_log2);
    const int line =
        block_index() * (BLOCK_THREADS >> launch.lanes_log2) + (thread_index() >> launch.lanes_log2);
    const int index = line / launch.rows, row = line % launch.rows;
    if (index >= launch.steps)
        return;
    const step now = launch.schedule[index];
    if (row == 0 && lane == 0)
        launch.window[index] = now;

    const examples &from = launch.examples;
    const bool live = row < (int)now.rows;
    const size_t example = live ? example_at(&from, &now, (uint32_t)row) : 0;
    gather_row(launch, example, live, [&](int column, float4 quad) { store(index, row, column, quad); });

    for (int column = lane; column < launch.targets.pitch; column += lanes) {
        float value = 0;
        if (live && from.targets && column < launch.target_width)
            value = from.targets[example * (size_t)launch.target_width + (size_t)column];
        else if (live && column == launch.target_width)
            value = from.weights ? now.share * from.weights[example] : now.share;
        *element(launch.targets, line, column) = value;
    }
}

DEVICE void gather_window(const gather_launch &launch)
{
    gather_window(launch, [&](int index, int row, int column, float4 quad) {
        quad_at(element(launch.inputs, index * launch.rows + row, column)) = quad;
    });
}

/* A block owns one step, and sums the scores of its rows in a fixed order. */
DEVICE void tally_window(const tally_launch &launch)
{
    if (launch.scales && block_index() == 0 && thread_index() == 0)
        launch.scales[0] = launch.scales[block_count()];

    constexpr int IN_FLIGHT = 16;
    const float4 *pairs =
        reinterpret_cast<const float4 *>(launch.by_row + (int64_t)block_index() * launch.rows);
    float4 sums = quad_of(0);
    NO_UNROLL
    for (int first = thread_index(); first < launch.rows / 2; first += IN_FLIGHT * BLOCK_THREADS) {
        float4 loaded[IN_FLIGHT];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const int pair = first + i * BLOCK_THREADS;
            loaded[i] = pair < launch.rows / 2 ? pairs[pair] : quad_of(0);
        }
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++)
            sums = sums + loaded[i];
    }
    row_score sum = {sums.x + sums.z, sums.y + sums.w};

    row_score *by_warp = reinterpret_cast<row_score *>(shared_memory());
    sum = {row_sum(sum.loss, WARP), row_sum(sum.hit, WARP)};
    if (lane_index() == 0)
        by_warp[warp_index()] = sum;
    sync_block();
    if (thread_index() == 0) {
        for (int warp = 1; warp < WARPS; warp++)
            sum = {sum.loss + by_warp[warp].loss, sum.hit + by_warp[warp].hit};
        launch.by_step[block_index()] = sum;
    }
}

#endif
