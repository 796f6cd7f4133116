/* A tile of rows through one layer, forward or back, and the layer's weights in and their gradient out.
 *
 * Warps take STRIP x STRIP pieces of a result by turns, strips first. So where a tile has a strip for each
 * warp, a warp keeps to its own rows. */
#ifndef SNN_KERNELS_CUDA_STREAMING_LAYERS_CUH
#define SNN_KERNELS_CUDA_STREAMING_LAYERS_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/streaming/formats.cuh"
#include "kernels/cuda/streaming/launches.h"

/* ---- Weights ---- */

/* Starts copying them, and clears their gradient. */
DEVICE void fetch_biases(const streaming_launch &launch)
{
    float *biases = shared_memory() + launch.layers[0].biases;
    NO_UNROLL
    for (int at = 4 * thread_index(); at < launch.bias_count; at += 4 * BLOCK_THREADS) {
        copy_async(biases + at, launch.slot + (launch.weight_count + at));
        store_shared(biases + (launch.bias_count + at), quad_of(0));
    }
    copies_commit();
}

/* All of a thread's loads are on their way at once, for up to 16,384 weights. Ends when the block has
 * them, and all its earlier copies. */
template <number_format FORMAT> DEVICE void load_weights(const streaming_launch &launch)
{
    constexpr int AT_ONCE = 16, STRIDE = 4 * BLOCK_THREADS;
    fetch_biases(launch);
    NO_UNROLL
    for (int start = 0; start < launch.weight_count; start += AT_ONCE * STRIDE) {
        const int first = start + 4 * thread_index(), left = launch.weight_count - first;
        float4 fetched[AT_ONCE] = {};
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (i * STRIDE < left)
                fetched[i] = quad_at(launch.slot + first + i * STRIDE);
        float *to = cell<FORMAT>(launch.layers[0].weights, 0, first);
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (i * STRIDE < left)
                store_quad<FORMAT>(to + (i * STRIDE >> HALVED<FORMAT>), fetched[i]);
    }
    copies_wait<0>();
    sync_block();
}

/* ---- Forward and back ---- */

/* Where a block is in its work. */
struct block_place {
    const streaming_launch &launch;
    int warp, strips_log2; /* the launch's, which may be a constant here */
    int first_row, rows;   /* of the tile in the batch, and of the batch */
};

/* Each block keeps a copy at the start of its shared memory. */
DEVICE step_input &block_input()
{
    return *reinterpret_cast<step_input *>(shared_memory());
}

DEVICE int tile_rows(const block_place &at)
{
    return STRIP << at.strips_log2;
}

/* Stands between two passes over the rows of a tile. */
DEVICE void sync_rows(const block_place &at)
{
    if (tile_rows(at) == STRIP * WARPS)
        sync_warp();
    else
        sync_block();
}

/* Calls work(row, column) for the corner of each of the warp's pieces. */
template <int N, class Work> DEVICE void each_piece(const block_place &at, int columns, Work work)
{
    const int strips_log2 = at.strips_log2, row = STRIP * low_bits(at.warp, strips_log2);
    NO_UNROLL
    for (int column = N * (at.warp >> strips_log2); column < columns; column += N * WARPS >> strips_log2)
        work(row, column);
}

/* One branch for the whole quad, so that its four chains of arithmetic overlap. activate_quad() has a branch
 * for each number, which suits kernels with few of them. */
DEVICE quad_and_derivative activate_together(const pointwise &how, float4 x)
{
    const auto all = [&](snn_activation known) {
        const struct value_and_derivative a = activate(known, how.alpha, x.x),
                                          b = activate(known, how.alpha, x.y),
                                          c = activate(known, how.alpha, x.z),
                                          d = activate(known, how.alpha, x.w);
        return quad_and_derivative{make_float4(a.value, b.value, c.value, d.value),
                                   make_float4(a.derivative, b.derivative, c.derivative, d.derivative)};
    };
    switch (how.activation) {
#define CASE(activation) \
    case activation:     \
        return all(activation);
        EACH_ACTIVATION(CASE)
#undef CASE
    case SNN_IDENTITY:
        break;
    }
    return all(SNN_IDENTITY);
}

/* The padding's values become zeros. */
template <int GAP>
DEVICE_OUTLINED quad_and_derivative any_pointwise(epilogue how, int row, int unit, float4 x)
{
    const quad_and_derivative y = activate_together(how.pointwise, x);
    how.pointwise.activation = SNN_IDENTITY;
    const float4 factors = apply_pointwise<GAP>(how, block_input().step, row, unit, x).derivative,
                 value = y.value * factors;
    const int left = how.width - unit;
    return {make_float4(left > 0 ? value.x : 0, left > 1 ? value.y : 0, left > GAP ? value.z : 0,
                        left > GAP + 1 ? value.w : 0),
            y.derivative * factors};
}

using piece = warp_tile<STRIP, STRIP>;

template <number_format FORMAT> DEVICE void store_rectified(patch to, const piece &sums)
{
    if constexpr (HALVED<FORMAT>) {
        store_halves(to, sums, [](int, int, int, float first, float second) {
            return pack_rectified<FORMAT>(first, second);
        });
    } else {
        const patch own = lane_part<FORMAT>(to, 0, 0);
        each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
            store_quad<FORMAT>(element(own, down, across), zip(x, x, [](float value, float) {
                                   return activate(SNN_RELU, 0, value).value;
                               }));
        });
    }
}

/* The last layer has pieces of GRAIN units, and keeps its results as floats. */
template <number_format FORMAT, bool LAST>
DEVICE void forward(const block_place &at, const streamed_layer &layer)
{
    constexpr int N = LAST ? int{GRAIN} : int{STRIP}, GAP = PAIR_GAP<FORMAT>;
    constexpr number_format KEPT = LAST ? FP32 : FORMAT;
    const pointwise &how = layer.epilogue.pointwise;
    each_piece<N>(at, layer.units, [&](int row, int unit) {
        warp_tile<STRIP, N> sums = repeat_row<FORMAT, STRIP, N>(shared_memory() + (layer.biases + unit));
        multiply_kept<FORMAT, ALONG, ALONG>(sums, part_of<FORMAT>(layer.in, row, 0),
                                            part_of<FORMAT>(layer.weights, unit, 0), layer.inputs);

        const patch out = lane_part<FORMAT, KEPT>(layer.out, row, unit),
                    derivatives = lane_part<FORMAT, KEPT>(layer.saved, row, unit);
        if constexpr (LAST) {
            if (how.activation == SNN_IDENTITY && how.dropout == 0)
                return each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
                    store_quad<KEPT, GAP>(cell<KEPT>(out, down, across), x);
                });
        } else if (layer.plain_relu) {
            return store_rectified<FORMAT>(part_of<FORMAT>(layer.out, row, unit), sums);
        }
        each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
            const quad_and_derivative y =
                any_pointwise<GAP>(layer.epilogue, at.first_row + row + lane_row<FORMAT>() + down,
                                   unit + lane_column<FORMAT>() + across, x);
            store_quad<KEPT, GAP>(cell<KEPT>(out, down, across), y.value);
            if (layer.saves_derivatives)
                store_quad<KEPT, GAP>(cell<KEPT>(derivatives, down, across), y.derivative);
        });
    });
}

template <number_format FORMAT> DEVICE void forward_all(const block_place &at)
{
    const streaming_launch &launch = at.launch;
    NO_UNROLL
    for (int layer = 0; layer < launch.layer_count - 1; layer++) {
        sync_rows(at);
        forward<FORMAT, false>(at, launch.layers[layer]);
    }
    sync_rows(at);
    forward<FORMAT, true>(at, launch.layers[launch.layer_count - 1]);
    sync_rows(at);
}

/* Replaces a ReLU's outputs by the sums where they are positive. */
template <number_format FORMAT> DEVICE void pass_where_positive(patch outputs, const piece &sums)
{
    uint32_t saved[STRIP / 16][STRIP / 16][4];
    cursor<ALONG> from = cursor_on_halves<ALONG, true>(outputs);
    UNROLL
    for (int j = 0; j < STRIP / 16; j++)
        load_halves(saved[j], from);
    store_halves(outputs, sums, [&](int i, int j, int w, float first, float second) {
        return where_nonzero(pack_halves<FORMAT>(first, second), saved[j][i][w]);
    });
}

/* All loads come first: the compiler cannot tell that no store changes a later one of `saved`. */
template <number_format FORMAT>
DEVICE void pass_backward(epilogue how, patch saved, patch to, const piece &sums)
{
    constexpr int GAP = PAIR_GAP<FORMAT>;
    float4 passed[STRIP * STRIP / WARP / 4];
    int loaded = 0, stored = 0;
    each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
        passed[loaded++] =
            activate_backward(how, x, load_quad<FORMAT, GAP>(cell<FORMAT>(saved, down, across)));
    });
    each_quad<FORMAT>(sums, [&](int down, int across, float4) {
        store_quad<FORMAT, GAP>(cell<FORMAT>(to, down, across), passed[stored++]);
    });
}

DEVICE const streamed_layer &layer_below(const streaming_launch &launch, int layer)
{
    return layer ? launch.layers[layer - 1] : launch.input_stage;
}

/* Replaces the layer's input, which is the output of the one `below`, by its gradient. */
template <number_format FORMAT>
DEVICE void backward(const block_place &at, const streamed_layer &layer, const streamed_layer &below)
{
    each_piece<STRIP>(at, layer.inputs, [&](int row, int input) {
        piece sums = {};
        multiply_kept<FORMAT, ALONG, ACROSS>(sums, part_of<FORMAT>(layer.out, row, 0),
                                             part_of<FORMAT>(layer.weights, 0, input), layer.units);
        if constexpr (HALVED<FORMAT>)
            if (below.plain_relu)
                return pass_where_positive<FORMAT>(part_of<FORMAT>(layer.in, row, input), sums);
        pass_backward<FORMAT>(below.epilogue, lane_part<FORMAT>(below.saved, row, input),
                              lane_part<FORMAT>(layer.in, row, input), sums);
    });
}

/* ---- The gradient of the weights, which stays in registers through all of a block's tiles ---- */

using panel_sums = warp_tile<GRAIN, STRIP>;

struct warp_gradient {
    panel_sums panels[PANELS_OF_WARP];
};

/* Registers have no index, so this branches to the code for each. */
template <int FIRST = 0, int COUNT = PANELS_OF_WARP>
DEVICE void add_to_panel(warp_gradient &gradient, int index, const panel_sums &more)
{
    if constexpr (COUNT == 1) {
        add_tile(gradient.panels[FIRST], more);
    } else if (index < FIRST + COUNT / 2) {
        add_to_panel<FIRST, COUNT / 2>(gradient, index, more);
    } else {
        add_to_panel<FIRST + COUNT / 2, COUNT - COUNT / 2>(gradient, index, more);
    }
}

/* Adds a lane's two rows of the sums of 16 units to their biases' gradient. */
template <number_format FORMAT>
DEVICE void add_to_biases(const streaming_launch &launch, const streamed_layer &layer, int unit, float2 sums)
{
    if (lane_t() < 2)
        shared_memory()[layer.biases + launch.bias_count + unit + lane_row<FORMAT>() +
                        lane_t() * ROW_GAP<FORMAT>] += lane_t() ? sums.y : sums.x;
}

/* A tile's sums start from zero, because the tensor cores round towards it. */
template <number_format FORMAT>
DEVICE void add_gradient(const block_place &at, const streamed_layer &layer, warp_gradient &gradient)
{
    NO_UNROLL
    for (int index = layer.first_panel + ((at.warp - layer.first_panel) & (WARPS - 1));
         index < layer.end_panel; index += WARPS) {
        const panel &which = at.launch.panels[index];
        panel_sums sums = {};
        const bool has_biases = layer.biased && which.input == 0;
        const float2 by_unit = multiply_kept<FORMAT, ACROSS, ACROSS>(
            sums, part_of<FORMAT>(layer.out, 0, which.unit), part_of<FORMAT>(layer.in, 0, which.input),
            tile_rows(at), has_biases);
        add_to_panel(gradient, index / WARPS, sums);
        if (has_biases)
            add_to_biases<FORMAT>(at.launch, layer, which.unit, by_unit);
    }
}

/* Where the lane's first quad of a panel lies in the block's gradient. */
template <number_format FORMAT> DEVICE matrix stored_panel(const streaming_launch &launch, const panel &which)
{
    const streamed_layer &layer = launch.layers[which.layer];
    const int first = layer.stored_at + (which.unit + lane_row<FORMAT>()) * layer.stored_pitch + which.input +
                      lane_column<FORMAT>();
    return {element(launch.gradients, block_index(), first), layer.stored_pitch};
}

/* Stores a warp's sums for the first `inputs` of a panel. A gradient that has overflowed shows in the
 * weights' whatever the input is, so the biases need no check. */
template <number_format FORMAT, int N>
DEVICE void store_panel(const streaming_launch &launch, const panel &which, const warp_tile<GRAIN, N> &sums,
                        int inputs)
{
    const matrix own = stored_panel<FORMAT>(launch, which);
    float4 total = quad_of(0);
    each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
        float *to = own.at + down * own.pitch + across;
        if (across >= inputs)
            return;
        if constexpr (HALVED<FORMAT>)
            pair_at(to) = make_float2(x.x, x.y), pair_at(to + PAIR_GAP<FORMAT>) = make_float2(x.z, x.w);
        else
            quad_at(to) = x;
        total = total + x;
    });
    if (FORMAT == FP16 && !isfinite(total.x + total.y + total.z + total.w))
        launch.scale->overflowed = 1;
}

/* The layers of a training step, as turns.cuh calls them. */
template <number_format FORMAT> struct layers_by_warps {
    using gradient = warp_gradient;

    DEVICE void load(const streaming_launch &launch)
    {
        load_weights<FORMAT>(launch);
    }

    DEVICE void run_forward(const block_place &at)
    {
        forward_all<FORMAT>(at);
    }

    DEVICE void run_backward(const block_place &at, gradient &sums)
    {
        const streaming_launch &launch = at.launch;
        sync_block();
        NO_UNROLL
        for (int layer = launch.layer_count - 1; layer >= 0; layer--) {
            add_gradient<FORMAT>(at, launch.layers[layer], sums);
            sync_block();
            if (layer == 0 && !launch.features.at)
                break;
            backward<FORMAT>(at, launch.layers[layer], layer_below(launch, layer));
            sync_block();
        }
    }

    DEVICE void store(const block_place &at, const gradient &sums)
    {
        UNROLL
        for (int i = 0; i < PANELS_OF_WARP; i++) {
            if (at.warp + i * WARPS >= at.launch.panel_count)
                break;
            store_panel<FORMAT>(at.launch, at.launch.panels[at.warp + i * WARPS], sums.panels[i], STRIP);
        }
    }
};

#endif
