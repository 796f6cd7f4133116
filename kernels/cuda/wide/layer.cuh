/* What becomes of a tile of a dense layer: forward its bias, activation, dropout and perhaps its loss, and
 * backward its activation backward. Each of the two takes a function that multiplies, and calls it once its
 * own first loads are on their way. */
#ifndef SNN_KERNELS_CUDA_WIDE_LAYER_CUH
#define SNN_KERNELS_CUDA_WIDE_LAYER_CUH

#include "kernels/cuda/wide/loss.cuh"

DEVICE void store_result(const wide_layer_launch &launch, const strip &of, strip_pairs &pairs)
{
    if (launch.floats)
        each_pair_in({launch.floats, launch.pitch}, launch.rows, of,
                     [&](int i, float2 &place) { place = pairs.of[i]; });
    if (launch.packed.at)
        store_packed(launch.packed, of, pairs);
}

/* The lane's word of the signs. Its highest bit is for the first sum. */
DEVICE uint32_t &own_signs(const wide_layer_launch &launch, const strip &of)
{
    const int64_t band = (uint32_t)of.row / STRIP_ROWS;
    return launch.signs[(band * launch.matmuls.list[0].n + (of.column >> 6)) * WARP + lane_index()];
}

DEVICE float relu_derivative(float x)
{
    return activate(SNN_RELU, 0, x).derivative;
}

/* The bits are gathered in floats, 16 to each: the chip has twice as many units for those as for integers. */
DEVICE void leave_signs(const wide_layer_launch &launch, const strip &of, const strip_pairs &pairs)
{
    float halves[2] = {};
    UNROLL
    for (int i = 0; i < STRIP_PAIRS; i++) {
        float &signs = halves[2 * i / STRIP_PAIRS];
        signs = fmaf(fmaf(signs, 2, relu_derivative(pairs.of[i].x)), 2, relu_derivative(pairs.of[i].y));
    }
    if (launch.signs)
        own_signs(launch, of) = (uint32_t)halves[0] << 16 | (uint32_t)halves[1];
}

/* Lane i has the biases of a square's columns 2 i and 2 i + 1. */
DEVICE float2 load_biases(const wide_layer_launch &launch, const strip &of)
{
    const int column = of.column + 2 * lane_index();
    return column < launch.pitch ? *reinterpret_cast<const float2 *>(launch.biases + column)
                                 : make_float2(0, 0);
}

template <int WIDTH> DEVICE strip_pairs add_biases(const tile_sums<WIDTH> &sums, int square, float2 biases)
{
    float2 own[STRIP_PAIRS / 2];
    UNROLL
    for (int j = 0; j < STRIP_PAIRS / 2; j++) {
        const int holder = 4 * j + low_bits(lane_index(), 2);
        own[j].x = shuffle(biases.x, holder);
        own[j].y = shuffle(biases.y, holder);
    }
    return take_square(sums, square, [&](int i, float2 pair) {
        return make_float2(pair.x + own[i / 2].x, pair.y + own[i / 2].y);
    });
}

/* Any activation and dropout, a quad at a time, where it lies. */
DEVICE void activate_strip(const wide_layer_launch &launch, const strip &of)
{
    const step now = *launch.step;
    const bool saves = launch.derivatives && lies_within(of, launch.rows, launch.pitch);
    NO_UNROLL
    for (int i = 0; i < STRIP_QUADS; i++) {
        const quad_and_derivative y = apply_pointwise(launch.epilogue, now, of.row + quad_row(i),
                                                      of.column + quad_column(), own_quad(of, i));
        own_quad(of, i) = y.value;
        if (saves)
            quad_at(launch.derivatives + quad_offset(of, launch.pitch, i)) = y.derivative;
    }
}

/* Goes over all strips once for the scale of a cross-entropy's softmax. */
template <int WIDTH>
DEVICE void scan_tile(strip_loss &loss, const wide_tile &tile, float *strips, int width,
                      const tile_sums<WIDTH> &sums, const float2 (&biases)[WIDTH])
{
    NO_UNROLL
    for (int square = 0; square < tile.width; square++) {
        const strip now = strip_of(strips, tile, square);
        scan_logits(loss, now, add_biases(sums, square, of_square(biases, square)), width);
    }
    join_scans(loss);
}

/* A loss and a plain ReLU stay in registers. Other activations go through shared memory. */
DEVICE void forward_epilogue(const wide_layer_launch &launch, strip_loss &loss, const strip &of,
                             strip_pairs pairs)
{
    const pointwise &how = launch.epilogue.pointwise;
    const bool bare = how.dropout == 0 && !launch.derivatives;
    if (bare && how.activation == SNN_RELU) {
        leave_signs(launch, of, pairs);
        UNROLL
        for (float2 &pair : pairs.of) /* adding 0 keeps -0 out */
            pair = make_float2(fmaf(pair.x, relu_derivative(pair.x), 0),
                               fmaf(pair.y, relu_derivative(pair.y), 0));
    } else if (launch.loss != SNN_LOSS_AUTO) {
        take_derivatives(launch, loss, of, pairs);
    } else if (!bare || how.activation != SNN_IDENTITY) {
        fill_strip(of, pairs);
        activate_strip(launch, of);
        pairs = read_strip(of);
        if (launch.signs)
            leave_signs(launch, of, pairs);
    }
    store_result(launch, of, pairs);
}

template <int WIDTH, class Multiply>
DEVICE void forward_tile(const wide_layer_launch &launch, const wide_tile &tile, float *strips,
                         Multiply multiply)
{
    const bool scored = launch.loss != SNN_LOSS_AUTO;
    float2 biases[WIDTH];
    UNROLL
    for (int square = 0; square < WIDTH; square++)
        biases[square] = load_biases(launch, strip_of(strips, tile, square));
    strip_loss loss = begin_loss(launch, strip_of(strips, tile, 0));
    tile_sums<WIDTH> sums;
    multiply(sums, false);
    if (!has_sums(tile))
        return;

    if (scored)
        weigh_loss(launch, loss);
    if (launch.loss == SNN_LOSS_CROSS_ENTROPY)
        scan_tile(loss, tile, strips, launch.epilogue.width, sums, biases);
    NO_UNROLL
    for (int square = 0; square < tile.width; square++)
        forward_epilogue(launch, loss, strip_of(strips, tile, square),
                         add_biases(sums, square, of_square(biases, square)));
    if (scored)
        end_loss(launch, loss);
}

/* By the floats that the launch has in place of signs. */
DEVICE void backward_pairs(const wide_layer_launch &launch, const strip &of, strip_pairs &pairs)
{
    strip_pairs saved = {};
    each_pair_in({launch.derivatives, launch.pitch}, launch.rows, of,
                 [&](int i, const float2 &kept) { saved.of[i] = kept; });
    epilogue how = launch.epilogue;
    const auto pass_all = [&](enum combine combine) {
        how.combine = combine;
        UNROLL
        for (int i = 0; i < STRIP_PAIRS; i++)
            pairs.of[i] = make_float2(activate_backward(how, pairs.of[i].x, saved.of[i].x),
                                      activate_backward(how, pairs.of[i].y, saved.of[i].y));
    };
    if (how.combine == COMBINE_MULTIPLY)
        pass_all(COMBINE_MULTIPLY);
    else
        pass_all(COMBINE_WHERE_POSITIVE);
}

template <int WIDTH, class Multiply>
DEVICE void backward_tile(const wide_layer_launch &launch, const wide_tile &tile, float *strips,
                          Multiply multiply)
{
    uint32_t signs[WIDTH];
    UNROLL
    for (int square = 0; square < WIDTH; square++) {
        const bool has_signs = launch.signs && has_sums(tile) && square < tile.width;
        signs[square] = has_signs ? own_signs(launch, strip_of(strips, tile, square)) : ~0U;
    }
    tile_sums<WIDTH> sums;
    multiply(sums, false);
    if (!has_sums(tile))
        return;

    const float scale = launch.signs ? launch.epilogue.scale : 1;
    NO_UNROLL
    for (int square = 0; square < tile.width; square++) {
        const strip now = strip_of(strips, tile, square);
        const uint32_t open = of_square(signs, square);
        strip_pairs pairs = take_square(
            sums, square, [&](int, float2 pair) { return make_float2(pair.x * scale, pair.y * scale); });
        UNROLL
        for (int i = 0; i < STRIP_PAIRS; i++)
            pairs.of[i] = make_float2(open & 1U << (31 - 2 * i) ? pairs.of[i].x : 0,
                                      open & 1U << (30 - 2 * i) ? pairs.of[i].y : 0);
        if (launch.derivatives)
            backward_pairs(launch, now, pairs);
        store_result(launch, now, pairs);
    }
}

#endif
