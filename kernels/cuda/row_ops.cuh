/* The operations that need a whole row at once. A warp owns the row, and lane i its columns i, i + 32, ...
 * Each writes zeros to the padding of its result. */
#ifndef SNN_KERNELS_CUDA_ROW_OPS_CUH
#define SNN_KERNELS_CUDA_ROW_OPS_CUH

#include "kernels/cuda/quad.cuh"

struct row_shape {
    int width, pitch;
};

template <class F> DEVICE float sum_columns(int width, F term)
{
    float sum = 0;
    NO_UNROLL
    for (int i = lane_index(); i < width; i += WARP)
        sum += term(i);
    return row_sum(sum, width);
}

template <class F> DEVICE void fill_columns(float *row, row_shape shape, F value)
{
    NO_UNROLL
    for (int i = lane_index(); i < shape.pitch; i += WARP)
        row[i] = i < shape.width ? value(i) : 0;
}

/* softmax(x)[i] is exp(x[i] - top) / sum. */
struct softmax_scale {
    float top, sum;
};

DEVICE softmax_scale scale_softmax(const float *x, int width)
{
    float top = -INFINITY;
    NO_UNROLL
    for (int i = lane_index(); i < width; i += WARP)
        top = fmaxf(top, x[i]);
    top = row_max(top, width);
    return {top, sum_columns(width, [&](int i) { return expf(x[i] - top); })};
}

DEVICE void softmax_row(row_shape shape, bool logarithm, const float *x, float *y)
{
    const softmax_scale scale = scale_softmax(x, shape.width);
    fill_columns(y, shape, [&](int i) {
        return logarithm ? x[i] - scale.top - logf(scale.sum) : expf(x[i] - scale.top) / scale.sum;
    });
}

DEVICE void softmax_back_row(row_shape shape, bool logarithm, const float *dy, const float *y, float *dx)
{
    const float sum = sum_columns(shape.width, [&](int i) { return logarithm ? dy[i] : dy[i] * y[i]; });
    fill_columns(dx, shape,
                 [&](int i) { return logarithm ? dy[i] - expf(y[i]) * sum : y[i] * (dy[i] - sum); });
}

/* `saved`, if there is one, gets the row at unit variance, and after it 1 / deviation. */
DEVICE void norm_row(row_shape shape, float epsilon, const float *x, const float *gains, const float *biases,
                     float *y, float *saved)
{
    const int width = shape.width;
    const float mean = sum_columns(width, [&](int i) { return x[i]; }) / (float)width;
    const float variance =
        sum_columns(width, [&](int i) { return (x[i] - mean) * (x[i] - mean); }) / (float)width;
    const float inverse = shuffle(1 / sqrtf(variance + epsilon), 0);
    fill_columns(y, shape, [&](int i) { return (x[i] - mean) * inverse * gains[i] + biases[i]; });
    if (saved)
        fill_columns(saved, {width + 1, (width / GRAIN + 1) * GRAIN},
                     [&](int i) { return i < width ? (x[i] - mean) * inverse : inverse; });
}

DEVICE void norm_back_row(row_shape shape, const float *dy, const float *gains, const float *saved, float *dx)
{
    const int width = shape.width;
    const float mean = sum_columns(width, [&](int i) { return dy[i] * gains[i]; }) / (float)width;
    const float along = sum_columns(width, [&](int i) { return dy[i] * gains[i] * saved[i]; }) / (float)width;
    fill_columns(dx, shape,
                 [&](int i) { return (dy[i] * gains[i] - mean - saved[i] * along) * saved[width]; });
}

/* With a `gradient` to write, as in training, hits are not counted. Lane 0 has the score. */
DEVICE row_score cross_entropy_row(row_shape shape, const float *logits, const float *target, float *gradient)
{
    const int wanted = (int)target[0];
    const bool known = wanted >= 0 && wanted < shape.width;
    const float weight = known ? target[1] : 0, right = logits[known ? wanted : 0];
    const softmax_scale scale = scale_softmax(logits, shape.width);
    row_score score = {weight * (logf(scale.sum) + (scale.top - right)), 0};
    if (gradient) {
        fill_columns(gradient, shape, [&](int i) {
            return weight * (expf(logits[i] - scale.top) / scale.sum - (i == wanted ? 1.0F : 0.0F));
        });
    } else {
        const auto beats = [&](int i) {
            return logits[i] > right || (logits[i] == right && i < wanted) ? 1.0F : 0.0F;
        };
        score.hit = sum_columns(shape.width, beats) == 0 && known ? 1 : 0;
    }
    return score;
}

DEVICE row_score loss_row(row_shape shape, snn_loss loss, const float *outputs, const float *targets,
                          float *gradient)
{
    if (loss == SNN_LOSS_CROSS_ENTROPY)
        return cross_entropy_row(shape, outputs, targets, gradient);
    const float weight = targets[shape.width] / (float)shape.width;
    float sum = 0, misses = 0;
    NO_UNROLL
    for (int i = lane_index(); i < shape.pitch; i += WARP) {
        struct sloped each = {0, 0};
        if (i < shape.width) {
            each = output_loss(loss, outputs[i], targets[i]);
            misses += (outputs[i] > 0) != (targets[i] > 0.5F) ? 1.0F : 0.0F;
        }
        sum += each.value;
        if (gradient)
            gradient[i] = weight * each.slope;
    }
    return {weight * row_sum(sum, shape.width), !gradient && row_sum(misses, shape.width) == 0 ? 1.0F : 0.0F};
}

#endif
