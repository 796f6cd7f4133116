/* Epilogues, which a quad goes through on its way out of a matmul: a bias, an activation and dropout; the
 * activation backward; or a weight update. */
#ifndef SNN_KERNELS_CUDA_EPILOGUE_CUH
#define SNN_KERNELS_CUDA_EPILOGUE_CUH

#include "kernels/cuda/quad.cuh"

struct quad_and_derivative {
    float4 value, derivative;
};

DEVICE quad_and_derivative activate_each(snn_activation activation, float alpha, float4 x)
{
    const value_and_derivative y[] = {activate(activation, alpha, x.x), activate(activation, alpha, x.y),
                                      activate(activation, alpha, x.z), activate(activation, alpha, x.w)};
    return {make_float4(y[0].value, y[1].value, y[2].value, y[3].value),
            make_float4(y[0].derivative, y[1].derivative, y[2].derivative, y[3].derivative)};
}

/* One copy for a whole kernel: inlined at each use, it would be most of the code, and a launch starts with a
 * cold instruction cache. The usual activations branch once for all four, whose arithmetic then overlaps. */
OUTLINED_UNLESS_KNOWN quad_and_derivative activate_quad(snn_activation activation, float alpha, float4 x,
                                                        int live)
{
    const quad_and_derivative y = activation == SNN_SILU        ? activate_each(SNN_SILU, alpha, x)
                                  : activation == SNN_GELU_TANH ? activate_each(SNN_GELU_TANH, alpha, x)
                                  : activation == SNN_TANH      ? activate_each(SNN_TANH, alpha, x)
                                  : activation == SNN_GELU      ? activate_each(SNN_GELU, alpha, x)
                                                                : activate_each(activation, alpha, x);
    return {live_part(y.value, live), y.derivative};
}

/* Selects rather than branches: a branch costs as much as twenty instructions that overlap. Nested, the
 * selects would be compiled to branches. */
DEVICE float activate_backward(const epilogue &how, float x, float kept)
{
    const float stepped = kept > 0 ? how.scale : 0;
    const float derivative = how.combine == COMBINE_MULTIPLY ? kept : stepped;
    return how.combine == COMBINE_NOTHING ? x : x * derivative;
}

DEVICE float4 activate_backward(const epilogue &how, float4 x, float4 saved)
{
    return zip(x, saved, [&](float value, float kept) { return activate_backward(how, value, kept); });
}

DEVICE float4 combine_quad(const epilogue &how, float4 x, float4 other)
{
    return how.combine == COMBINE_ADD ? x + other : activate_backward(how, x, other);
}

/* `unit` places the quad in its row. Its second pair is GAP units after its first. */
template <int GAP = 2> DEVICE quad_and_derivative apply_activation(const epilogue &how, int unit, float4 x)
{
    if (how.pointwise.activation == SNN_RELU)
        return activate_each(SNN_RELU, 0, x);
    if (how.pointwise.activation == SNN_IDENTITY)
        return {x, quad_of(1)};
    const int left = how.width - unit;
    return activate_quad(how.pointwise.activation, how.pointwise.alpha, x,
                         left > GAP ? left - GAP + 2 : min(left, 2));
}

template <int GAP = 2> DEVICE float4 dropout_factors(const pointwise &how, const step &now, int row, int unit)
{
    const uint32_t key = dropout_row_key(&how, &now, (uint32_t)row);
    const auto factor = [&](int i) { return dropout_factor(how.dropout, key, (uint32_t)(unit + i)); };
    return make_float4(factor(0), factor(1), factor(GAP), factor(GAP + 1));
}

template <int GAP = 2>
DEVICE quad_and_derivative apply_pointwise(const epilogue &how, const step &now, int row, int unit, float4 x)
{
    quad_and_derivative y = apply_activation<GAP>(how, unit, x);
    if (how.pointwise.dropout > 0) {
        const float4 factors = dropout_factors<GAP>(how.pointwise, now, row, unit);
        y = {y.value * factors, y.derivative * factors};
    }
    return y;
}

DEVICE void await_release(const step *now, release awaited)
{
    while (thread_index() == 0 && !flag_has_reached(&now->released, awaited)) {
    }
    sync_block();
}

/* Whether the block may load parameters before it follows the last launch. */
DEVICE bool await_parameters(parameters_ready ready, const step *now)
{
    if (ready == READY_WHEN_RELEASED)
        await_release(now, RELEASE_WEIGHTS);
    return ready != READY_AFTER_WAIT;
}

struct parameter_quad {
    float4 weight, first, second;
};

/* The moments are read and written only if the optimizer has them. */
DEVICE parameter_quad load_parameters(const optimizer &with, const float *weight, const float *first,
                                      const float *second)
{
    const uint32_t moments = optimizer_moments(&with);
    return {quad_at(weight), moments > 0 ? quad_at(first) : quad_of(0),
            moments > 1 ? quad_at(second) : quad_of(0)};
}

DEVICE void store_parameters(const optimizer &with, const parameter_quad &p, float *weight, float *first,
                             float *second)
{
    const uint32_t moments = optimizer_moments(&with);
    quad_at(weight) = p.weight;
    if (moments > 0)
        quad_at(first) = p.first;
    if (moments > 1)
        quad_at(second) = p.second;
}

DEVICE float4 average_quad(const step &now, float4 average, float4 weight)
{
    return zip(average, weight, [&](float old, float latest) { return next_average(&now, old, latest); });
}

/* Follows the update of the quad that is `at` floats into the slots. */
DEVICE void update_average(const parameter_slots &slots, const step &now, int64_t at, float4 weight)
{
    if (slots.average)
        quad_at(slots.average + at) = average_quad(now, quad_at(slots.average + at), weight);
}

template <int COUNT>
DEVICE void optimize_quads(const optimizer &with, const step &now, parameter_quad (&quads)[COUNT],
                           const float4 (&gradients)[COUNT])
{
    const auto all = [&](optimizer as) {
        UNROLL
        for (int i = 0; i < COUNT; i++) {
            const parameter_quad &p = quads[i];
            const parameter x = optimize(&as, &now, {p.weight.x, p.first.x, p.second.x}, gradients[i].x);
            const parameter y = optimize(&as, &now, {p.weight.y, p.first.y, p.second.y}, gradients[i].y);
            const parameter z = optimize(&as, &now, {p.weight.z, p.first.z, p.second.z}, gradients[i].z);
            const parameter w = optimize(&as, &now, {p.weight.w, p.first.w, p.second.w}, gradients[i].w);
            quads[i] = {make_float4(x.weight, y.weight, z.weight, w.weight),
                        make_float4(x.first, y.first, z.first, w.first),
                        make_float4(x.second, y.second, z.second, w.second)};
        }
    };
    /* One branch for them all, so that their chains of arithmetic overlap. */
    if (with.kind == SNN_SGD)
        all(sgd_with(with.momentum, with.weight_decay));
    else
        all(with);
}

DEVICE parameter_quad optimize_quad(const optimizer &with, const step &now, const parameter_quad &before,
                                    float4 gradient)
{
    parameter_quad quads[1] = {before};
    optimize_quads<1>(with, now, quads, {gradient});
    return quads[0];
}

#endif
