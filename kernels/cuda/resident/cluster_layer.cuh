/* A warp's part of the cluster's hidden layer: 16 units by 32 rows, forward and back. It is computed as
 * [unit][row], which leaves it in the registers just as the matmul for the gradient wants it. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_CLUSTER_LAYER_CUH
#define SNN_KERNELS_CUDA_RESIDENT_CLUSTER_LAYER_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/resident/launches.h"
#include "kernels/cuda/tile.cuh"

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900

constexpr int TILES = 4; /* of 8 rows, in a warp */

/* The row that a column of a tile stands for. In this order both matmuls read the batch
 * without conflicts. */
DEVICE int row_of_column(int column)
{
    return column ^ column >> 2;
}

/* A lane holds columns 2t and 2t + 1 of each tile. They travel as two quads; this is a float's place
 * in them. */
DEVICE int slot_of(int t, int tile, int odd)
{
    return tile / 2 * 16 + 4 * t + tile % 2 * 2 + odd;
}

DEVICE int row_of_slot(int slot)
{
    return 16 * (slot >> 4) + 8 * (slot >> 1 & 1) + row_of_column(2 * (slot >> 2 & 3) + (slot & 1));
}

/* Units 2g and 2g + 1 by this lane's two columns of each tile: (2g, 2t) (2g, 2t + 1) (2g + 1, 2t) (2g + 1, 2t
 * + 1). */
struct hidden_layer {
    quad_and_derivative tiles[TILES];
};

DEVICE split_pair split_of(float2 pair)
{
    const split_square split = split_bits(make_float4(pair.x, pair.y, 0, 0));
    return {make_float2(split.high.x, split.high.y), make_float2(split.low.x, split.low.y)};
}

/* A warp loads its rows for both matmuls while it waits for the deltas. It splits them beside the
 * multiplications, where that costs nothing. */
template <int INPUTS> struct loaded_rows {
    float2 pairs[TILES][INPUTS / 8];
};

DEVICE void multiply_split(float (&main)[4], float (&fine)[4], const split_square &a, float2 pair)
{
    const split_pair b = split_of(pair);
    multiply_pass(LOW_BY_HIGH, fine, a, b);
    multiply_pass(HIGH_BY_HIGH, main, a, b);
    multiply_pass(HIGH_BY_LOW, fine, a, b);
}

DEVICE float4 sum_of(const float (&main)[4], const float (&fine)[4])
{
    return make_float4(main[0] + fine[0], main[1] + fine[1], main[2] + fine[2], main[3] + fine[3]);
}

/* For the matmul that sums over the inputs. */
template <int INPUTS> DEVICE loaded_rows<INPUTS> load_along(const float *rows)
{
    constexpr int PITCH = INPUTS + ROWS_SKEW;
    const float *mine = rows + row_of_column(lane_g()) * PITCH + 2 * lane_t();
    loaded_rows<INPUTS> x;
    UNROLL
    for (int at = 0; at < TILES * INPUTS / 8; at++)
        x.pairs[at % TILES][at / TILES] = pair_at(mine + 8 * (at % TILES) * PITCH + 8 * (at / TILES));
    return x;
}

template <int INPUTS> DEVICE hidden_layer go_forward(const loaded_rows<INPUTS> &x, float2 biases)
{
    const cursor<ALONG> weights = cursor_on<ALONG>({0, INPUTS + SKEW});
    float main[TILES][4], fine[TILES][4] = {};
    UNROLL
    for (int tile = 0; tile < TILES; tile++)
        main[tile][0] = main[tile][1] = biases.x, main[tile][2] = main[tile][3] = biases.y;
    UNROLL
    for (int k = 0; k < INPUTS; k += 8) {
        const split_square square = split_bits(load_square(moved(weights, 0, k)));
        UNROLL
        for (int tile = 0; tile < TILES; tile++)
            multiply_split(main[tile], fine[tile], square, x.pairs[tile][k / 8]);
    }
    hidden_layer hidden;
    UNROLL
    for (int tile = 0; tile < TILES; tile++)
        hidden.tiles[tile].value = sum_of(main[tile], fine[tile]);
    return hidden;
}

/* apply_pointwise() takes the units of one row, so it gets a column at a time. */
OUTLINED_UNLESS_KNOWN quad_and_derivative activate_tile(epilogue how, step now, int even_row, int unit,
                                                        float4 x)
{
    const quad_and_derivative even = apply_pointwise(how, now, even_row, unit, make_float4(x.x, x.z, 0, 0));
    const quad_and_derivative odd =
        apply_pointwise(how, now, even_row ^ 1, unit, make_float4(x.y, x.w, 0, 0));
    return {make_float4(even.value.x, odd.value.x, even.value.y, odd.value.y),
            make_float4(even.derivative.x, odd.derivative.x, even.derivative.y, odd.derivative.y)};
}

DEVICE void activate_hidden(hidden_layer &hidden, const cluster_launch &launch, const step &now,
                            int first_row)
{
    if (launch.plain_relu) {
        const epilogue relu = {COMBINE_NOTHING, 0, {SNN_RELU, 0, 0, 0}, 0};
        UNROLL
        for (int tile = 0; tile < TILES; tile++)
            hidden.tiles[tile] = apply_pointwise(relu, now, 0, 0, hidden.tiles[tile].value);
        return;
    }
    UNROLL
    for (int tile = 0; tile < TILES; tile++)
        hidden.tiles[tile] =
            activate_tile(launch.activation, now, first_row + 8 * tile + row_of_column(2 * lane_t()),
                          GRAIN * block_index() + 2 * lane_g(), hidden.tiles[tile].value);
}

/* For the matmul that sums over the rows. */
template <int INPUTS> DEVICE loaded_rows<INPUTS> load_across(const float *rows)
{
    constexpr int PITCH = INPUTS + ROWS_SKEW;
    const int even_row = row_of_column(2 * lane_t());
    loaded_rows<INPUTS> x;
    UNROLL
    for (int at = 0; at < TILES * INPUTS / 16; at++) {
        const int tile = at % TILES, i = at / TILES;
        const float2 even = pair_at(rows + (8 * tile + even_row) * PITCH + 16 * i + 2 * lane_g());
        const float2 odd = pair_at(rows + (8 * tile + (even_row ^ 1)) * PITCH + 16 * i + 2 * lane_g());
        x.pairs[tile][2 * i] = make_float2(even.x, odd.x);
        x.pairs[tile][2 * i + 1] = make_float2(even.y, odd.y);
    }
    return x;
}

DEVICE float4 across_t(float4 quad)
{
    quad = quad + shuffle_quad(quad, 1);
    return quad + shuffle_quad(quad, 2);
}

/* Leaves this warp's part of the gradient at `to`, in the parameters' layout. `tails` are the quads that
 * follow the weights of the lane's two units, and `dy` is the gradient of the outputs. */
template <int INPUTS, int OUTPUTS>
DEVICE void find_gradient(const cluster_launch &launch, const hidden_layer &hidden,
                          const loaded_rows<INPUTS> &x, const float4 (&tails)[2], const float *dy, float *to)
{
    constexpr int PITCH = INPUTS + SKEW;
    warp_tile<16, INPUTS> main = {}, fine = {};
    float4 even_tail = quad_of(0), odd_tail = quad_of(0), output_biases = quad_of(0);
    UNROLL
    for (int tile = 0; tile < TILES; tile++) {
        const float4 h = hidden.tiles[tile].value;
        float4 dz = quad_of(0);
        UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            const float4 two_tiles = quad_at(dy + o * WARP + slot_of(lane_t(), tile & 2, 0));
            const float even = tile % 2 ? two_tiles.z : two_tiles.x,
                        odd = tile % 2 ? two_tiles.w : two_tiles.y;
            const float w0 = o ? tails[0].z : tails[0].y, w1 = o ? tails[1].z : tails[1].y;
            dz = o ? make_float4(fmaf(even, w0, dz.x), fmaf(odd, w0, dz.y), fmaf(even, w1, dz.z),
                                 fmaf(odd, w1, dz.w))
                   : make_float4(even * w0, odd * w0, even * w1, odd * w1);
            float &of_even = o ? even_tail.z : even_tail.y, &of_odd = o ? odd_tail.z : odd_tail.y;
            of_even = fmaf(h.x, even, fmaf(h.y, odd, of_even));
            of_odd = fmaf(h.z, even, fmaf(h.w, odd, of_odd));
            (o ? output_biases.y : output_biases.x) += even + odd;
        }
        dz = dz * hidden.tiles[tile].derivative;
        even_tail.x += dz.x + dz.y;
        odd_tail.x += dz.z + dz.w;
        const split_square square = split_bits(make_float4(dz.x, dz.z, dz.y, dz.w));
        UNROLL
        for (int i = 0; i < INPUTS / 8; i++)
            multiply_split(main.sums[0][i], fine.sums[0][i], square, x.pairs[tile][i]);
    }

    const float4 trained = make_float4(launch.hidden.biased ? 1 : 0, 1, 1, 0);
    const auto total = [](float4 quad, int count) {
        const float4 sum = across_t(quad);
        return make_float4(sum.x, count > 1 ? sum.y : 0, count > 2 ? sum.z : 0, 0);
    };
    even_tail = total(even_tail, 1 + OUTPUTS), odd_tail = total(odd_tail, 1 + OUTPUTS),
    output_biases = total(output_biases, OUTPUTS);
    if (lane_t() < 2)
        quad_at(to + (2 * lane_g() + lane_t()) * PITCH + INPUTS) =
            (lane_t() ? odd_tail : even_tail) * trained;
    if (lane_index() == 0 && launch.output.biased)
        quad_at(to + GRAIN * PITCH) = output_biases;
    add_tile(main, fine);
    store_tile(main, to, PITCH);
}

#endif
#endif
