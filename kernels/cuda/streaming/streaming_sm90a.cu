/* The streaming strategy's training step in halves, on Hopper's warpgroups. They read both factors straight
 * from shared memory, which leaves the registers to the gradient of wider layers. A tile has 64 rows, which
 * come and go through the patches of rows.cuh. */
#include "kernels/cuda/streaming/sheets.cuh"
#include "kernels/cuda/streaming/turns.cuh"

/* ---- Forward ---- */

/* Any activation and dropout. Calls put(down, across, result) for the lane's quads of the layer's units. */
template <number_format FORMAT, class Put>
DEVICE void activate_square(const block_place &at, const streamed_layer &layer, int unit,
                            const square_sums &sums, Put put)
{
    each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
        if (unit + across < layer.units)
            put(down, across,
                any_pointwise<8>(layer.epilogue, at.first_row + warp_row(at) + lane_row<FORMAT>() + down,
                                 unit + lane_column<FORMAT>() + across, x));
    });
}

template <number_format FORMAT>
DEVICE void finish_hidden(const block_place &at, const streamed_layer &layer, int unit,
                          const square_sums &sums)
{
    const int out = square_of(layer.sheets.out, unit);
    if (layer.plain_relu)
        return store_words(at, out, sums, [](int, int, float first, float second) {
            return pack_rectified<FORMAT>(first, second);
        });
    activate_square<FORMAT>(at, layer, unit, sums, [&](int down, int across, quad_and_derivative y) {
        put_quad<FORMAT>(at, out, down, across, y.value);
        if (layer.saves_derivatives)
            put_quad<FORMAT>(at, square_of(layer.sheets.saved, unit), down, across, y.derivative);
    });
}

/* The last layer leaves floats in its patches. */
template <number_format FORMAT>
DEVICE void finish_last(const block_place &at, const streamed_layer &layer, int unit, const square_sums &sums)
{
    const pointwise &how = layer.epilogue.pointwise;
    const patch out = lane_part<FORMAT, FP32>(layer.out, warp_row(at), unit),
                saved = lane_part<FORMAT, FP32>(layer.saved, warp_row(at), unit);
    if (how.activation == SNN_IDENTITY && how.dropout == 0)
        return each_quad<FORMAT>(sums, [&](int down, int across, float4 x) {
            if (unit + across < layer.units)
                store_quad<FP32, 8>(element(out, down, across), x);
        });
    activate_square<FORMAT>(at, layer, unit, sums, [&](int down, int across, quad_and_derivative y) {
        store_quad<FP32, 8>(element(out, down, across), y.value);
        if (layer.saves_derivatives)
            store_quad<FP32, 8>(element(saved, down, across), y.derivative);
    });
}

template <number_format FORMAT, bool LAST>
DEVICE void forward_squares(const block_place &at, const streamed_layer &layer)
{
    sync_sheets();
    NO_UNROLL
    for (int unit = SQUARE * own_group(at); unit < layer.units; unit += SQUARE * GROUPS) {
        square_sums sums = repeat_row<FORMAT, GRAIN, SQUARE>(shared_memory() + (layer.biases + unit));
        start_rows<FORMAT, ALONG>(sums, layer.sheets.in,
                                  {square_of(layer, unit, 0), layer.units * LINE_BYTES}, layer.inputs);
        await_square(sums);
        if constexpr (LAST)
            finish_last<FORMAT>(at, layer, unit, sums);
        else
            finish_hidden<FORMAT>(at, layer, unit, sums);
    }
}

/* ---- Back ---- */

/* Replaces the layer's input, which is the output of the one `below`, by its gradient. */
template <number_format FORMAT>
DEVICE void backward_squares(const block_place &at, const streamed_layer &layer, const streamed_layer &below)
{
    NO_UNROLL
    for (int input = SQUARE * own_group(at); input < layer.inputs; input += SQUARE * GROUPS) {
        const square_words saved = load_words(at, square_of(below.sheets.saved, input));
        const int in = square_of(layer.sheets.in, input);
        square_sums sums = {};
        start_rows<FORMAT, ACROSS>(sums, layer.sheets.out, {square_of(layer, 0, input), SQUARE_BYTES},
                                   layer.units);
        await_square(sums);
        if (below.plain_relu)
            store_words(at, in, sums, [&](int i, int w, float first, float second) {
                return where_nonzero(pack_halves<FORMAT>(first, second), saved.of[i][w]);
            });
        else
            store_words(at, in, sums, [&](int i, int w, float first, float second) {
                const float2 kept = unpack_halves<FORMAT>(saved.of[i][w]);
                return pack_halves<FORMAT>(activate_backward(below.epilogue, first, kept.x),
                                           activate_backward(below.epilogue, second, kept.y));
            });
    }
}

/* ---- The gradient. A warpgroup keeps its first squares in registers, and spills any others. ---- */

/* The tensor cores add to these tile after tile, and round toward zero as they do. Even over millions of
 * rows, that loses no more than rounding to halves does. */
struct group_gradient {
    square_sums squares[SQUARES_OF_GROUP];
};

/* The warps take 16 units each by turns, and multiply their gradient by ones. */
template <number_format FORMAT>
DEVICE void add_bias_gradient(const block_place &at, const streamed_layer &layer)
{
    const int lane = lane_index();
    NO_UNROLL
    for (int unit = GRAIN * at.warp; layer.biased && unit < layer.units; unit += GRAIN * WARPS) {
        const char *first = half_at(square_of(layer.sheets.out, unit & -SQUARE), (lane & 7) + (lane & 16) / 2,
                                    warp_row(at) + (lane & 8));
        float sums[4] = {};
        uint32_t words[SQUARE / 16][4];
        UNROLL
        for (int i = 0; i < SQUARE / 16; i++)
            load_matrices<true>(words[i], first + 16 * i * LINE_BYTES);
        UNROLL
        for (const auto &rows : words)
            multiply_halves<FORMAT>(sums, rows, {ONES<FORMAT>, ONES<FORMAT>});
        add_to_biases<FORMAT>(at.launch, layer, unit, make_float2(sums[0], sums[2]));
    }
}

/* Calls visit(quad, its place in device memory) for the thread's sums of a spilled square. */
template <class Visit>
DEVICE void each_spilled(const streaming_launch &launch, int index, square_sums &sums, Visit visit)
{
    constexpr int THREADS = GROUP_WARPS * WARP;
    const int square = block_index() * (launch.panel_count - KEPT_SQUARES) + index - KEPT_SQUARES;
    float *first = launch.spilled + (square * SQUARE * SQUARE + 4 * (thread_index() & (THREADS - 1)));
    UNROLL
    for (int i = 0; i < SQUARE_SUMS / 4; i++)
        visit(sums.sums[0][i], first + 4 * THREADS * i);
}

DEVICE square_sums load_spilled(const streaming_launch &launch, int index)
{
    square_sums sums;
    each_spilled(launch, index, sums, [](float(&quad)[4], const float *place) {
        const float4 x = quad_at(place);
        quad[0] = x.x, quad[1] = x.y, quad[2] = x.z, quad[3] = x.w;
    });
    return sums;
}

/* The warp's 16 units of a square, if they are the layer's. */
template <number_format FORMAT>
DEVICE void store_square_gradient(const block_place &at, int index, const square_sums &sums)
{
    panel own = at.launch.panels[index];
    const streamed_layer &layer = at.launch.layers[own.layer];
    own.unit += warp_row(at);
    if (own.unit < layer.units)
        store_panel<FORMAT>(at.launch, own, sums, layer.inputs - own.input);
}

/* After the block's last tile, a square has no more to come. */
template <number_format FORMAT> DEVICE void spill(const block_place &at, int index, square_sums &sums)
{
    if (next_tile(at).first_row >= at.rows)
        return store_square_gradient<FORMAT>(at, index, sums);
    each_spilled(at.launch, index, sums, [](const float(&quad)[4], float *place) {
        quad_at(place) = make_float4(quad[0], quad[1], quad[2], quad[3]);
    });
}

/* The first spilled square is on its way while the kept ones are started, and the biases are summed while
 * those are multiplied. */
template <number_format FORMAT>
DEVICE void add_square_gradient(const block_place &at, const streamed_layer &layer, group_gradient &gradient)
{
    const streaming_launch &launch = at.launch;
    const auto start = [&](square_sums &sums, const panel &which) {
        pin_sums<SQUARE_SUMS>(sums.sums[0][0]);
        start_square<FORMAT, SQUARE, ACROSS, ACROSS>(sums, {square_of(layer.sheets.out, which.unit), 0},
                                                     {square_of(layer.sheets.in, which.input), 0});
    };
    const int first = max(layer.first_panel, int{KEPT_SQUARES});
    const bool first_tile = at.first_row < block_count() * SQUARE;
    int spilled = first + ((first + own_group(at)) & (GROUPS - 1));
    const auto fetch = [&] {
        return first_tile || spilled >= layer.end_panel ? square_sums{} : load_spilled(launch, spilled);
    };
    square_sums sums = fetch();

    UNROLL
    for (int i = 0, index = own_group(at); i < SQUARES_OF_GROUP; i++, index += GROUPS)
        if (index >= layer.first_panel && index < layer.end_panel)
            start(gradient.squares[i], launch.panels[index]);
    add_bias_gradient<FORMAT>(at, layer);
    matmuls_wait<0>();
    UNROLL
    for (square_sums &kept : gradient.squares)
        pin_sums<SQUARE_SUMS>(kept.sums[0][0]);
    NO_UNROLL
    while (spilled < layer.end_panel) {
        start(sums, launch.panels[spilled]);
        await_square(sums);
        spill<FORMAT>(at, spilled, sums);
        if ((spilled += GROUPS) < layer.end_panel)
            sums = fetch();
    }
}

/* The layers of a training step, as turns.cuh calls them. */
template <number_format FORMAT> struct layers_by_warpgroups {
    using gradient = group_gradient;

    DEVICE void load(const streaming_launch &launch)
    {
        fetch_biases(launch);
        NO_UNROLL
        for (int i = 0; i < launch.layer_count; i++) {
            NO_UNROLL
            for (int unit = 0; unit < launch.layers[i].units; unit += 2 * SQUARE) {
                NO_UNROLL
                for (int input = 0; input < launch.layers[i].inputs; input += 2 * SQUARE)
                    load_sheet<FORMAT>(launch, launch.layers[i], unit, input);
            }
        }
        copies_wait<0>();
        sync_block();
    }

    DEVICE void run_forward(const block_place &at)
    {
        const streamed_layer *layers = at.launch.layers;
        move_rows<true>(at, layers[0].in, layers[0].sheets.in, layers[0].inputs);
        NO_UNROLL
        for (int layer = 0; layer < at.launch.layer_count - 1; layer++)
            forward_squares<FORMAT, false>(at, layers[layer]);
        forward_squares<FORMAT, true>(at, last_layer(at.launch));
        sync_block();
    }

    DEVICE void run_backward(const block_place &at, gradient &sums)
    {
        const streaming_launch &launch = at.launch;
        const streamed_layer &first = launch.layers[0], &last = last_layer(launch);
        move_rows<true>(at, last.out, last.sheets.out, last.units);
        sync_sheets();
        NO_UNROLL
        for (int layer = launch.layer_count - 1; layer >= 0; layer--) {
            add_square_gradient<FORMAT>(at, launch.layers[layer], sums);
            sync_block();
            if (layer == 0 && !launch.features.at)
                return;
            backward_squares<FORMAT>(at, launch.layers[layer], layer_below(launch, layer));
            sync_sheets();
        }
        move_rows<false>(at, first.in, first.sheets.in, first.inputs);
    }

    /* A block without rows, in a short batch, has yet to store zeros for the spilled squares. */
    DEVICE void store(const block_place &start, const gradient &sums)
    {
        const streaming_launch &launch = start.launch;
        UNROLL
        for (int i = 0, index = own_group(start); i < SQUARES_OF_GROUP; i++, index += GROUPS)
            if (index < launch.panel_count)
                store_square_gradient<FORMAT>(start, index, sums.squares[i]);
        NO_UNROLL
        for (int index = KEPT_SQUARES + own_group(start);
             start.first_row >= start.rows && index < launch.panel_count; index += GROUPS)
            store_square_gradient<FORMAT>(start, index, {});
    }
};

constexpr int STRIPS_LOG2 = 1;
static_assert(STRIP << STRIPS_LOG2 == SQUARE);

KERNEL(train_squares_bf16, streaming_launch, BLOCK_THREADS)
{
    train<BF16, layers_by_warpgroups<BF16>>(launch, STRIPS_LOG2);
}

KERNEL(train_squares_fp16, streaming_launch, BLOCK_THREADS)
{
    train<FP16, layers_by_warpgroups<FP16>>(launch, STRIPS_LOG2);
}
