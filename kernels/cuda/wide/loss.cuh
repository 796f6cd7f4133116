/* The loss of an output layer that is one tile wide, taken from its strips as pairs. A lane has a part in two
 * rows, and shares each with three neighbours. */
#ifndef SNN_KERNELS_CUDA_WIDE_LOSS_CUH
#define SNN_KERNELS_CUDA_WIDE_LOSS_CUH

#include <float.h>

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/row_ops.cuh"
#include "kernels/cuda/wide/strip.cuh"

constexpr int ROW_LANES = 4;

struct row_loss {
    int row;
    float wanted;         /* the class */
    float weight, factor; /* of the loss, and of its gradient */
    float top, sum;       /* softmax(x)[i] is exp(x[i] - top) / sum; for other losses, the sum of the terms */
    float right;          /* the logit of the class */
};

struct strip_loss {
    row_loss rows[2];
};

/* Only starts loads, which weigh_loss() uses after the matmul. Without a loss, it loads nothing. */
DEVICE strip_loss begin_loss(const wide_layer_launch &launch, const strip &first)
{
    const bool live = launch.loss != SNN_LOSS_AUTO && first.row < launch.rows;
    strip_loss loss = {};
    UNROLL
    for (int i = 0; i < 2; i++) {
        row_loss &own = loss.rows[i];
        own.row = first.row + (lane_index() >> 2) + 8 * i;
        const float *targets = element(launch.targets, live ? own.row : 0, 0);
        own.wanted = live ? targets[0] : 0;
        own.weight = live ? targets[target_width(launch.loss, (uint32_t)launch.epilogue.width)] : 0;
        own.top = -FLT_MAX;
    }
    return loss;
}

DEVICE void weigh_loss(const wide_layer_launch &launch, strip_loss &loss)
{
    const float width = (float)launch.epilogue.width,
                scale = launch.scale ? loss_factor(launch.scale, launch.step) : 1;
    UNROLL
    for (row_loss &own : loss.rows) {
        if (launch.loss != SNN_LOSS_CROSS_ENTROPY)
            own.weight /= width;
        else if (!is_class(own.wanted, launch.epilogue.width))
            own.weight = 0;
        own.factor = own.weight * scale;
    }
}

/* Calls visit(row, quad, unit) for the lane's outputs at `unit`, + 1, + 8 and + 9, wherever that is not all
 * padding. */
template <class F>
DEVICE void each_loss_quad(strip_loss &loss, const strip &of, strip_pairs &pairs, int width, F visit)
{
    UNROLL
    for (int group = 0; group < SQUARE / GRAIN; group++) {
        if (of.column + group * GRAIN >= width)
            break;
        UNROLL
        for (int i = 0; i < 2; i++) {
            float2 &low = pairs.of[4 * group + i], &high = pairs.of[4 * group + 2 + i];
            float4 quad = make_float4(low.x, low.y, high.x, high.y);
            visit(loss.rows[i], quad, of.column + group * GRAIN + 2 * low_bits(lane_index(), 2));
            low = make_float2(quad.x, quad.y);
            high = make_float2(quad.z, quad.w);
        }
    }
}

/* f(output, its unit) for each of such a quad. */
template <class F> DEVICE float4 map_units(float4 x, int unit, F f)
{
    return {f(x.x, unit), f(x.y, unit + 1), f(x.z, unit + 8), f(x.w, unit + 9)};
}

DEVICE void scan_logits(strip_loss &loss, const strip &of, strip_pairs pairs, int width)
{
    each_loss_quad(loss, of, pairs, width, [&](row_loss &own, float4 quad, int first) {
        const float4 x = map_units(quad, first, [&](float logit, int unit) {
            own.right = unit == (int)own.wanted ? logit : own.right;
            return unit < width ? logit : -INFINITY;
        });
        const float top = fmaxf(fmaxf(fmaxf(x.x, x.y), fmaxf(x.z, x.w)), own.top);
        own.sum = own.sum * expf(own.top - top) +
                  ((expf(x.x - top) + expf(x.y - top)) + (expf(x.z - top) + expf(x.w - top)));
        own.top = top;
    });
}

DEVICE void join_scans(strip_loss &loss)
{
    UNROLL
    for (row_loss &own : loss.rows) {
        const float top = row_max(own.top, ROW_LANES);
        own.sum = row_sum(own.sum * expf(own.top - top), ROW_LANES);
        own.right = row_sum(own.right, ROW_LANES);
        own.top = top;
    }
}

/* One copy for the kernel, like activate_quad(). The targets begin at the quad's first unit, and `live` units
 * are left from there. */
DEVICE_OUTLINED quad_and_derivative output_losses(snn_loss kind, float4 outputs, const float *targets,
                                                  int live)
{
    const float4 wanted =
        map_units(outputs, 0, [&](float, int unit) { return unit < live ? targets[unit] : 0; });
    const auto one = [&](float output, float target, int unit) {
        return unit < live ? output_loss(kind, output, target) : both(0, 0);
    };
    const struct value_and_derivative x = one(outputs.x, wanted.x, 0), y = one(outputs.y, wanted.y, 1),
                                      z = one(outputs.z, wanted.z, 8), w = one(outputs.w, wanted.w, 9);
    return {{x.value, y.value, z.value, w.value}, {x.derivative, y.derivative, z.derivative, w.derivative}};
}

/* Turns the outputs into their gradient. Those of the padding are zeros, and stay so. */
DEVICE void take_derivatives(const wide_layer_launch &launch, strip_loss &loss, const strip &of,
                             strip_pairs &pairs)
{
    const int width = launch.epilogue.width;
    if (launch.loss == SNN_LOSS_CROSS_ENTROPY) {
        each_loss_quad(loss, of, pairs, width, [&](const row_loss &own, float4 &quad, int first) {
            const float inverse = 1 / own.sum;
            quad = map_units(quad, first, [&](float logit, int unit) {
                const float derivative =
                    cross_entropy_derivative(expf(logit - own.top) * inverse, unit == (int)own.wanted);
                return unit < width ? own.factor * derivative : 0;
            });
        });
        return;
    }
    const bool live = of.row < launch.rows;
    each_loss_quad(loss, of, pairs, width, [&](row_loss &own, float4 &quad, int first) {
        const float *targets = element(launch.targets, live ? own.row : 0, first);
        const quad_and_derivative each = output_losses(launch.loss, quad, targets, live ? width - first : 0);
        own.sum += (each.value.x + each.value.y) + (each.value.z + each.value.w);
        quad = each.derivative * quad_of(own.factor);
    });
}

/* A row without weight, such as one of padding, has no loss whatever its outputs are. */
DEVICE void end_loss(const wide_layer_launch &launch, const strip_loss &loss)
{
    UNROLL
    for (const row_loss &own : loss.rows) {
        const float terms = row_sum(own.sum, ROW_LANES);
        const float value =
            launch.loss == SNN_LOSS_CROSS_ENTROPY ? cross_entropy({own.top, own.sum}, own.right) : terms;
        if (own.row < launch.rows && lane_index() % ROW_LANES == 0)
            launch.scores[own.row] = {own.weight == 0 ? 0 : own.weight * value, 0};
    }
}

#endif
