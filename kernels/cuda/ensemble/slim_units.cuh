/* One warp's 16 hidden units of a slim network: their weights in and out, which stay in its registers, and
 * their values for the whole batch, which only it reads.
 *
 * Units are the rows of its matmuls, so the gradient of a square of values is at once an operand for the
 * gradient of the weights. Lane (g, t) has units 2g and 2g + 1, and of every 16 rows or inputs the quad at
 * 4t.
 *
 * A RELU keeps its values, and reads its derivatives off them. Any other activation keeps its sums and is
 * applied again on the way back, as there is no room for both values and derivatives. */
#ifndef SNN_KERNELS_CUDA_ENSEMBLE_SLIM_UNITS_CUH
#define SNN_KERNELS_CUDA_ENSEMBLE_SLIM_UNITS_CUH

#include "kernels/cuda/ensemble/slab.cuh"
#include "kernels/cuda/ensemble/team.cuh"

enum { PAIR = 2 * GRAIN }; /* rows that a warp takes at a time */

/* The parameters besides the first layer's weights, which the four lanes of a unit hold alike: the biases of
 * the lane's two units, their two weights to each output in turn, and the outputs' biases. */
template <int OUTPUTS> struct small_parameters {
    enum { COUNT = 2 + 3 * OUTPUTS };
    float all[COUNT];
};

constexpr int BIAS = 0, WEIGHT_OUT = 2; /* indices in `all` */
template <int OUTPUTS> constexpr int BIAS_OUT = WEIGHT_OUT + 2 * OUTPUTS;

/* Where a slot has one of them, or NOWHERE for one that stays zero. The team's first warp has the biases
 * of the outputs. */
template <int OUTPUTS> DEVICE int small_parameter_at(const slim_network &net, int unit, int i)
{
    if (i < WEIGHT_OUT)
        return net.hidden.biased ? net.hidden.biases + unit + i : NOWHERE;
    if (i < BIAS_OUT<OUTPUTS>)
        return net.output.weights + (i - WEIGHT_OUT) / 2 * net.output.pitch + unit + i % 2;
    return net.output.biased && unit < GRAIN ? net.output.biases + i - BIAS_OUT<OUTPUTS> : NOWHERE;
}

template <int INPUTS, int OUTPUTS> struct unit_parameters {
    int unit; /* the lane's even one */
    float4 weights[INPUTS / GRAIN][2];
    small_parameters<OUTPUTS> small;
};

/* Calls visit(quad, its place in a slot, its number) for each quad of weights that the layer has. */
template <int INPUTS, int OUTPUTS, class F>
DEVICE void each_quad(unit_parameters<INPUTS, OUTPUTS> &own, const stored_layer &layer, F visit)
{
    UNROLL
    for (int q = 0; q < INPUTS / 8; q++)
        if (q / 2 * GRAIN < layer.pitch)
            visit(own.weights[q / 2][q % 2],
                  layer.weights + (own.unit + q % 2) * layer.pitch + q / 2 * GRAIN + 4 * lane_t(), q);
}

template <int INPUTS, int OUTPUTS>
DEVICE void move_parameters(unit_parameters<INPUTS, OUTPUTS> &own, const ensemble_member &member, bool back)
{
    float *slot = member.slots.weights;
    const auto move = [&](auto &held, auto &stored) { back ? stored = held : held = stored; };
    each_quad(own, member.slim.hidden, [&](float4 &quad, int at, int) { move(quad, quad_at(slot + at)); });
    UNROLL
    for (int i = 0; i < small_parameters<OUTPUTS>::COUNT; i++)
        if (const int at = small_parameter_at<OUTPUTS>(member.slim, own.unit, i); at != NOWHERE)
            move(own.small.all[i], slot[at]);
}

/* The first of the lane's quads of values. The others follow SLIM_ROWS apart, by square and then by unit. */
DEVICE float4 *kept_quads(const slim_network &net)
{
    return &quad_at(shared_memory() + (net.hidden_at + 4 * thread_index()));
}

/* For four rows of one unit. */
DEVICE float4 dropout_factors(const slim_network &net, int row, int unit)
{
    const float4 keys = quad_at(shared_memory() + (net.keys_at + row));
    return zip(keys, keys, [&](float key, float) {
        return dropout_factor(net.activation.pointwise.dropout, bits_of(key), (uint32_t)unit);
    });
}

DEVICE quad_and_derivative activate_rows(const slim_network &net, int row, int unit, float4 x)
{
    const pointwise &how = net.activation.pointwise;
    const quad_and_derivative y =
        activate_quad(how.activation, how.alpha, x, unit < net.activation.width ? 4 : 0);
    const float4 factors = how.dropout > 0 ? dropout_factors(net, row, unit) : quad_of(1);
    return {y.value * factors, y.derivative * factors};
}

/* ---- Forward */

/* A lane's quads of a pair of squares, as they are kept. */
struct pair_quads {
    float4 of[4];
};

DEVICE int row_of_quad(int top, int q)
{
    return top + q / 2 * GRAIN + 4 * lane_t();
}

template <int INPUTS>
DEVICE pair_quads multiply_rows(const split_slabs<INPUTS> &weights, const float *biases, const float *batch)
{
    float sums[PAIR / 8][4] = {};
    UNROLL
    for (int k = 0; k < INPUTS; k += GRAIN) {
        const auto square = [&](int row) {
            return load_slab(reader<ALONG>{batch + SLIM_ROW_AT(row, INPUTS) + k, INPUTS + 8}, 0);
        };
        multiply_passes<PAIR>(sums, sums, weights.of[k / GRAIN],
                              split_all(slabs<PAIR>{{square(0), square(GRAIN)}}));
    }
    pair_quads x;
    UNROLL
    for (int q = 0; q < 4; q++)
        x.of[q] = quad_in(sums, q / 2, q % 2) + quad_of(biases[q % 2]);
    return x;
}

/* Sums 8 values over the 8 lanes that have the same rows. Lane (g, t) gets the sum of the g-th. */
DEVICE float sum_over_units(float4 low, float4 high)
{
    float values[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    UNROLL
    for (int half = 4; half > 0; half /= 2) {
        const bool upper = lane_g() & half;
        UNROLL
        for (int i = 0; i < half; i++)
            values[i] = (upper ? values[i + half] : values[i]) +
                        shuffle_xor(upper ? values[i] : values[i + half], 4 * half);
    }
    return values[0];
}

/* Keeps what the way back needs, and leaves the warp's share of each output as [warp][output][row]. */
template <bool RELU, int INPUTS, int OUTPUTS>
DEVICE void pass_on(const unit_parameters<INPUTS, OUTPUTS> &own, const slim_network &net, int rows, int top,
                    pair_quads x)
{
    const float *small = own.small.all;
    float4 values[4];
    UNROLL
    for (int q = 0; q < 4; q++) {
        values[q] = RELU ? zip(x.of[q], quad_of(0), [](float sum, float zero) { return at_least(sum, zero); })
                         : activate_rows(net, row_of_quad(top, q), own.unit + q % 2, x.of[q]).value;
        kept_quads(net)[(top / 8 + q) * SLIM_ROWS] = RELU ? values[q] : x.of[q];
    }
    float *shares = shared_memory() + (net.shares_at + warp_index() * OUTPUTS * rows + lane_g() / 4 * GRAIN +
                                       4 * lane_t() + lane_g() % 4);
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        const float4 even = quad_of(small[WEIGHT_OUT + 2 * o]), odd = quad_of(small[WEIGHT_OUT + 2 * o + 1]);
        shares[o * rows + top] =
            small[BIAS_OUT<OUTPUTS> + o] +
            sum_over_units(values[0] * even + values[1] * odd, values[2] * even + values[3] * odd);
    }
}

/* The matmul of the next rows overlaps with passing these on. A ReLU's dropout can come before it, and so
 * stay out of their way. */
template <bool RELU, int INPUTS, int OUTPUTS>
DEVICE void forward(const unit_parameters<INPUTS, OUTPUTS> &own, const slim_network &net, int rows)
{
    slabs<INPUTS> whole;
    UNROLL
    for (int i = 0; i < INPUTS / GRAIN; i++)
        whole.of[i] = slab_of(own.weights[i][0], own.weights[i][1]);
    const split_slabs<INPUTS> weights = split_all(whole);
    const float *batch = shared_memory() + (net.batch_at + SLIM_ROW_AT(2 * lane_g(), INPUTS) + 4 * lane_t());
    const auto multiply = [&](int top) {
        return multiply_rows(weights, own.small.all + BIAS, batch + top / PAIR * SLIM_ROW_AT(PAIR, INPUTS));
    };
    if constexpr (RELU) {
        pair_quads x = multiply(0);
        NO_UNROLL
        for (int top = 0;; top += PAIR) {
            if (net.activation.pointwise.dropout > 0) {
                UNROLL
                for (int q = 0; q < 4; q++)
                    x.of[q] = x.of[q] * dropout_factors(net, row_of_quad(top, q), own.unit + q % 2);
            }
            if (top + PAIR == rows)
                break;
            const pair_quads next = multiply(top + PAIR);
            pass_on<true>(own, net, rows, top, x);
            x = next;
        }
        pass_on<true>(own, net, rows, rows - PAIR, x);
    } else {
        NO_UNROLL
        for (int top = 0; top < rows; top += PAIR)
            pass_on<false>(own, net, rows, top, multiply(top));
    }
}

/* ---- Backward */

/* A lane's sums over its rows of the batch. */
template <int INPUTS, int OUTPUTS> struct gradient {
    float weights[INPUTS / PAIR][PAIR / 8][4], corrections[INPUTS / PAIR][PAIR / 8][4];
    small_parameters<OUTPUTS> small;
};

DEVICE float add_dot(float sum, float4 a, float4 b)
{
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

/* Takes the outputs' derivatives back through four rows of one unit. */
template <bool RELU, int OUTPUTS>
DEVICE float4 back_through_unit(const small_parameters<OUTPUTS> &small, small_parameters<OUTPUTS> &sums,
                                int odd, quad_and_derivative y, const float4 (&derivatives)[OUTPUTS])
{
    float4 x = derivatives[0] * quad_of(small.all[WEIGHT_OUT + odd]);
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        if (o > 0)
            x = x + derivatives[o] * quad_of(small.all[WEIGHT_OUT + 2 * o + odd]);
        sums.all[WEIGHT_OUT + 2 * o + odd] =
            add_dot(sums.all[WEIGHT_OUT + 2 * o + odd], y.value, derivatives[o]);
    }
    x = RELU ? zip(x, y.value, [](float derivative, float value) { return value > 0 ? derivative : 0; })
             : x * y.derivative;
    sums.all[BIAS + odd] += (x.x + x.y) + (x.z + x.w);
    return x;
}

template <bool RELU, int INPUTS, int OUTPUTS>
DEVICE void back_square(const small_parameters<OUTPUTS> &small, int unit, const slim_network &net, int square,
                        gradient<INPUTS, OUTPUTS> &sums)
{
    const int row = GRAIN * square + 4 * lane_t();
    float by_row[4 * OUTPUTS];
    float4 derivatives[OUTPUTS], x[2];
    UNROLL
    for (int i = 0; i < 4 * OUTPUTS; i += 4) {
        const float4 quad = quad_at(shared_memory() + (net.derivatives_at + row * OUTPUTS + i));
        by_row[i] = quad.x, by_row[i + 1] = quad.y, by_row[i + 2] = quad.z, by_row[i + 3] = quad.w;
    }
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        derivatives[o] =
            make_float4(by_row[o], by_row[OUTPUTS + o], by_row[2 * OUTPUTS + o], by_row[3 * OUTPUTS + o]);
        sums.small.all[BIAS_OUT<OUTPUTS> + o] +=
            (derivatives[o].x + derivatives[o].y) + (derivatives[o].z + derivatives[o].w);
    }
    UNROLL
    for (int odd = 0; odd < 2; odd++) {
        const float4 kept = kept_quads(net)[(2 * square + odd) * SLIM_ROWS];
        x[odd] = back_through_unit<RELU>(
            small, sums.small, odd,
            RELU ? quad_and_derivative{kept, {}} : activate_rows(net, row, unit + odd, kept), derivatives);
    }
    const split_slabs<GRAIN> left = split_all(slabs<GRAIN>{{slab_of(x[0], x[1])}});
    const float *batch = shared_memory() + (net.batch_at + SLIM_ROW_AT(4 * lane_t(), INPUTS) + 2 * lane_g() +
                                            square * SLIM_ROW_AT(GRAIN, INPUTS));
    UNROLL
    for (int i = 0; i < INPUTS / PAIR; i++)
        multiply_passes<PAIR>(sums.weights[i], sums.corrections[i], left.of[0],
                              split_all(load_slabs<PAIR>(reader<ACROSS>{batch + i * PAIR, INPUTS + 8})));
}

template <bool RELU, int INPUTS, int OUTPUTS>
DEVICE void backward(const unit_parameters<INPUTS, OUTPUTS> &own, const slim_network &net, int rows,
                     gradient<INPUTS, OUTPUTS> &sums)
{
    small_parameters<OUTPUTS> small = own.small;
    UNROLL
    for (int i = WEIGHT_OUT; RELU && i < BIAS_OUT<OUTPUTS>; i++)
        small.all[i] *= 1 / (1 - net.activation.pointwise.dropout);
    constexpr int RUN = !RELU ? 1 : INPUTS * OUTPUTS == PAIR ? 4 : 2; /* squares whose instructions overlap */
    int square = 0;
    const auto runs_of = [&](int length) {
        NO_UNROLL
        for (; GRAIN * (square + length) <= rows; square += length) {
            UNROLL
            for (int i = 0; i < length; i++)
                back_square<RELU>(small, own.unit, net, square + i, sums);
        }
    };
    runs_of(RUN);
    if (RUN > 2)
        runs_of(1);
}

/* ---- The update */

/* The lanes that hold a parameter alike all read its moments before any writes them. */
template <int OUTPUTS>
DEVICE void update_small_parameters(small_parameters<OUTPUTS> &small, const small_parameters<OUTPUTS> &sums,
                                    int unit, const ensemble_member &member, optimizer with, const step now)
{
    constexpr int COUNT = small_parameters<OUTPUTS>::COUNT;
    const uint32_t moments = optimizer_moments(&with);
    parameter after[COUNT];
    int places[COUNT];
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        const int at = places[i] = small_parameter_at<OUTPUTS>(member.slim, unit, i);
        after[i] = {small.all[i], at != NOWHERE && moments > 0 ? member.slots.first[at] : 0,
                    at != NOWHERE && moments > 1 ? member.slots.second[at] : 0};
    }
    UNROLL
    for (int i = 0; i < COUNT; i++)
        after[i] = optimize(&with, &now, after[i], row_sum(sums.all[i], 4));
    sync_warp();
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        small.all[i] = places[i] != NOWHERE ? after[i].weight : 0;
        if (places[i] != NOWHERE && moments > 0)
            member.slots.first[places[i]] = after[i].first;
        if (places[i] != NOWHERE && moments > 1)
            member.slots.second[places[i]] = after[i].second;
    }
}

template <int INPUTS, int OUTPUTS>
DEVICE void update(unit_parameters<INPUTS, OUTPUTS> &own, const gradient<INPUTS, OUTPUTS> &sums,
                   const ensemble_member &member, optimizer with, const step now)
{
    const parameter_slots slots = member.slots;
    parameter_quad quads[INPUTS / 8] = {};
    float4 gradients[INPUTS / 8] = {};
    each_quad(own, member.slim.hidden, [&](float4 &weights, int at, int q) {
        quads[q] = load_parameters(with, &weights.x, slots.first + at, slots.second + at);
        gradients[q] = quad_in(sums.weights[q / 4], q / 2 % 2, q % 2) +
                       quad_in(sums.corrections[q / 4], q / 2 % 2, q % 2);
    });
    update_small_parameters(own.small, sums.small, own.unit, member, with, now);
    optimize_quads(with, now, quads, gradients);
    each_quad(own, member.slim.hidden, [&](float4 &weights, int at, int q) {
        store_parameters(with, quads[q], &weights.x, slots.first + at, slots.second + at);
    });
}

#endif
