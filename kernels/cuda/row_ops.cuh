/* The operations that need a whole row at once. A warp owns the row, and lane i its columns i, i + 32, ...,
 * or in a norm those quads. With fewer LANES, so many neighbours own it. Each writes zeros to the padding of
 * its result. */
#ifndef SNN_KERNELS_CUDA_ROW_OPS_CUH
#define SNN_KERNELS_CUDA_ROW_OPS_CUH

#include "kernels/cuda/quad.cuh"

struct row_shape {
    int width, pitch;
};

/* How many hold a column. A constant for one thread, whose code then has no shuffles. */
template <int LANES> DEVICE int lanes_for(int width)
{
    return LANES == 1 ? 1 : min(width, LANES);
}

template <int LANES = WARP, class F> DEVICE float sum_columns(int width, F term)
{
    float sum = 0;
    NO_UNROLL
    for (int i = lane_index() % LANES; i < width; i += LANES)
        sum += term(i);
    return row_sum(sum, lanes_for<LANES>(width));
}

template <int LANES = WARP, class F> DEVICE void fill_columns(float *row, row_shape shape, F value)
{
    NO_UNROLL
    for (int i = lane_index() % LANES; i < shape.pitch; i += LANES)
        row[i] = i < shape.width ? value(i) : 0;
}

/* softmax(x)[i] is exp(x[i] - top) / sum. */
struct softmax_scale {
    float top, sum;
};

template <int LANES = WARP> DEVICE softmax_scale scale_softmax(const float *x, int width)
{
    float top = -INFINITY;
    NO_UNROLL
    for (int i = lane_index() % LANES; i < width; i += LANES)
        top = fmaxf(top, x[i]);
    top = row_max(top, lanes_for<LANES>(width));
    return {top, sum_columns<LANES>(width, [&](int i) { return expf(x[i] - top); })};
}

template <int LANES = WARP> DEVICE void softmax_row(row_shape shape, bool logarithm, const float *x, float *y)
{
    const softmax_scale scale = scale_softmax<LANES>(x, shape.width);
    fill_columns<LANES>(y, shape, [&](int i) {
        return logarithm ? x[i] - scale.top - logf(scale.sum) : expf(x[i] - scale.top) / scale.sum;
    });
}

/* ---- NAME_row() for each ROW operation of kernels/operations.h */

/* One row of each operand of a struct op, or NULL where it has none. Each can be read in quads, up to the
 * pitch. */
struct row_operands {
    row_shape shape;
    const float *in, *other;
    const float *weights, *biases; /* one for each unit; biases only in the forward pass */
    float *out, *saved;
    float constant;
    bool logarithm;
};

DEVICE void softmax_row(const row_operands &row)
{
    softmax_row(row.shape, row.logarithm, row.in, row.out);
}

DEVICE void softmax_back_row(const row_operands &row)
{
    const float *dy = row.in, *y = row.other;
    const bool logarithm = row.logarithm;
    const float sum = sum_columns(row.shape.width, [&](int i) { return logarithm ? dy[i] : dy[i] * y[i]; });
    fill_columns(row.out, row.shape,
                 [&](int i) { return logarithm ? dy[i] - expf(y[i]) * sum : y[i] * (dy[i] - sum); });
}

template <class F> DEVICE void each_quad_of_row(int width, F visit)
{
    UNROLL_IF_KNOWN(4)
    for (int first = 0; first < width; first += 4 * WARP)
        if (const int column = first + 4 * lane_index();
            (SPECIALIZED && first + 4 * WARP <= width) || column < width)
            visit(column);
}

/* term(column) gives the quad that starts there. All lanes get the mean, in each float of a quad. */
template <class Term> DEVICE float4 mean_of_row(int width, Term term)
{
    float4 sum = quad_of(0);
    each_quad_of_row(width, [&](int i) { sum = sum + live_part(term(i), width - i); });
    return quad_of(row_sum((sum.x + sum.y) + (sum.z + sum.w), WARP) / (float)unknown(width));
}

/* Scales the row less `center` to a mean square of 1, and puts it through finish(column, quad). `saved`, if
 * there is one, gets the scaled row, and after it the scale. */
template <class Finish> DEVICE void normalize_row(const row_operands &row, float4 center, Finish finish)
{
    const int width = row.shape.width;
    const auto centered = [&](int i) { return quad_at(row.in + i) - center; };
    const float mean_square = mean_of_row(width, [&](int i) { return centered(i) * centered(i); }).x;
    const float scale = 1 / sqrtf(mean_square + row.constant);
    each_quad_of_row(row.shape.pitch, [&](int i) {
        const float4 scaled = live_part(centered(i) * quad_of(scale), width - i);
        quad_at(row.out + i) = live_part(finish(i, scaled), width - i);
        if (row.saved)
            quad_at(row.saved + i) = scaled;
    });
    sync_warp();
    if (const int i = width + lane_index(); row.saved && i < (width / GRAIN + 1) * GRAIN)
        row.saved[i] = i == width ? scale : 0;
}

/* The derivative by the scaled row, before the scale and the center are allowed for. */
DEVICE float4 gained_quad(const row_operands &row, int i)
{
    return quad_at(row.in + i) * quad_at(row.weights + i);
}

DEVICE void normalize_back_row(const row_operands &row, float4 center)
{
    const int width = row.shape.width;
    const float *saved = row.other;
    const float4 scale = quad_of(saved[width]);
    const float4 along = mean_of_row(width, [&](int i) { return gained_quad(row, i) * quad_at(saved + i); });
    each_quad_of_row(row.shape.pitch, [&](int i) {
        quad_at(row.out + i) =
            live_part((gained_quad(row, i) - center - quad_at(saved + i) * along) * scale, width - i);
    });
}

DEVICE void norm_row(const row_operands &row)
{
    normalize_row(row, mean_of_row(row.shape.width, [&](int i) { return quad_at(row.in + i); }),
                  [&](int i, float4 x) { return x * quad_at(row.weights + i) + quad_at(row.biases + i); });
}

DEVICE void norm_back_row(const row_operands &row)
{
    normalize_back_row(row, mean_of_row(row.shape.width, [&](int i) { return gained_quad(row, i); }));
}

DEVICE void rms_norm_row(const row_operands &row)
{
    normalize_row(row, quad_of(0), [&](int i, float4 x) { return x * quad_at(row.weights + i); });
}

DEVICE void rms_norm_back_row(const row_operands &row)
{
    normalize_back_row(row, quad_of(0));
}

/* ---- Losses */

/* The formulas of cross-entropy. How a row's logits are spread over lanes, and so how
 * their scale is found, is each kernel's own. A row whose target is no class counts for nothing. */
template <class T> DEVICE bool is_class(T target, int classes)
{
    return target >= 0 && target < (T)classes;
}

DEVICE float cross_entropy(softmax_scale scale, float logit_of_class)
{
    return logf(scale.sum) + (scale.top - logit_of_class);
}

/* By one logit. */
DEVICE float cross_entropy_derivative(float probability, bool of_class)
{
    return probability - (of_class ? 1.0F : 0.0F);
}

/* With a `gradient` to write, as in training, hits are not counted. Lane 0 has the score. */
template <int LANES = WARP>
DEVICE row_score cross_entropy_row(row_shape shape, const float *logits, const float *target, float share,
                                   float *gradient)
{
    const int wanted = (int)target[0];
    const bool known = is_class(wanted, shape.width);
    const float weight = known ? share : 0, right = logits[known ? wanted : 0];
    const softmax_scale scale = scale_softmax<LANES>(logits, shape.width);
    row_score score = {weight * cross_entropy(scale, right), 0};
    if (gradient) {
        fill_columns<LANES>(gradient, shape, [&](int i) {
            return weight * cross_entropy_derivative(expf(logits[i] - scale.top) / scale.sum, i == wanted);
        });
    } else {
        /* A NaN on either side makes the row a miss. */
        const auto beats = [&](int i) {
            return !(logits[i] <= right) || (logits[i] == right && i < wanted) ? 1.0F : 0.0F;
        };
        score.hit = sum_columns<LANES>(shape.width, beats) == 0 && known ? 1 : 0;
    }
    return score;
}

template <int LANES = WARP>
DEVICE row_score weighted_loss_row(row_shape shape, snn_loss loss, const float *outputs, const float *targets,
                                   float share, float *gradient)
{
    if (loss == SNN_LOSS_CROSS_ENTROPY)
        return cross_entropy_row<LANES>(shape, outputs, targets, share, gradient);
    const float weight = share / loss_divisor(loss, (uint32_t)unknown(shape.width));
    float sum = 0, misses = 0;
    NO_UNROLL
    for (int i = lane_index() % LANES; i < shape.pitch; i += LANES) {
        struct value_and_derivative each = {0, 0};
        if (i < shape.width) {
            each = output_loss(loss, outputs[i], targets[i]);
            misses += (outputs[i] > 0) != (targets[i] > 0.5F) ? 1.0F : 0.0F;
        }
        sum += each.value;
        if (gradient)
            gradient[i] = weight * each.derivative;
    }
    return {weight * row_sum(sum, lanes_for<LANES>(shape.width)),
            !gradient && row_sum(misses, lanes_for<LANES>(shape.width)) == 0 ? 1.0F : 0.0F};
}

/* For targets that are followed by the row's weight. */
DEVICE row_score loss_row(row_shape shape, snn_loss loss, const float *outputs, const float *targets,
                          float *gradient)
{
    return weighted_loss_row(shape, loss, outputs, targets,
                             targets[target_width(loss, (uint32_t)shape.width)], gradient);
}

#endif
