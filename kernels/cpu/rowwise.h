/* Operations that sum along a row: layer normalisation and the softmax, forward and backward. */
#ifndef SNN_KERNELS_CPU_ROWWISE_H
#define SNN_KERNELS_CPU_ROWWISE_H

#include "kernels/cpu/elementary.h"

PRIMITIVE float row_sum(const float *x, size_t width)
{
    vector sum = splat(0);
    for (size_t i = 0; i < width; i += LANES)
        sum += first_lanes(load(x + i), width - i, 0);
    return sum_of_lanes(sum);
}

/* The sum of (x - centre) * (y - centre). */
PRIMITIVE float row_dot(const float *x, const float *y, float centre, size_t width)
{
    vector sum = splat(0);
    for (size_t i = 0; i < width; i += LANES)
        sum += first_lanes((load(x + i) - centre) * (load(y + i) - centre), width - i, 0);
    return sum_of_lanes(sum);
}

static void norm_rows(const struct rows *rows, const float *gains, const float *biases, float epsilon)
{
    const size_t width = rows->width;
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r);
        float *out = row_of(rows->out, r), *saved = rows->saved.at ? row_of(rows->saved, r) : NULL;
        const float mean = row_sum(in, width) / (float)width;
        const float shrink = 1 / sqrtf(row_dot(in, in, mean, width) / (float)width + epsilon);
        for (size_t i = 0; i < width; i += LANES) {
            const vector unit = (load(in + i) - mean) * shrink;
            store(out + i, fused(unit, load(gains + i), load(biases + i)));
            if (saved)
                store(saved + i, unit);
        }
        if (saved)
            saved[width] = shrink;
    }
}

/* With g = in * gains: out = (g - mean(g) - unit * mean(g * unit)) / deviation. */
static void norm_back_rows(const struct rows *rows, const float *gains)
{
    const size_t width = rows->width;
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r), *unit = row_of(rows->other, r);
        float *out = row_of(rows->out, r);
        for (size_t i = 0; i < width; i += LANES)
            store(out + i, load(in + i) * load(gains + i));
        const float mean = row_sum(out, width) / (float)width;
        const float along = row_dot(out, unit, 0, width) / (float)width;
        for (size_t i = 0; i < width; i += LANES)
            store(out + i, (load(out + i) - mean - along * load(unit + i)) * unit[width]);
    }
}

static void norm_gradient(const struct rows *rows)
{
    for (size_t i = 0; i < rows->width; i += LANES) {
        vector sum = splat(0);
        for (size_t r = 0; r < rows->count; r++)
            sum = fused(load(row_of(rows->in, r) + i), load(row_of(rows->other, r) + i), sum);
        store(rows->out.at + i, sum);
    }
}

PRIMITIVE float row_largest(const float *x, size_t width)
{
    vector largest = splat(-INFINITY);
    for (size_t i = 0; i < width; i += LANES)
        largest = at_least(first_lanes(load(x + i), width - i, -INFINITY), largest);
    return largest_lane(largest);
}

/* Returns the sum of exp(logits - largest). `out`, unless NULL, gets scale * the softmax. */
static float soften(const float *logits, size_t width, float largest, float scale, float *out)
{
    vector sums = splat(0);
    for (size_t i = 0; i < width; i += LANES) {
        const vector e = exponential(load(logits + i) - largest);
        sums += first_lanes(e, width - i, 0);
        if (out)
            store(out + i, e);
    }
    const float sum = sum_of_lanes(sums), factor = scale / sum;
    for (size_t i = 0; out && i < width; i += LANES)
        store(out + i, load(out + i) * factor);
    return sum;
}

static float log_sum(const float *logits, size_t width, float *largest, float scale, float *out)
{
    *largest = row_largest(logits, width);
    return logf(soften(logits, width, *largest, scale, out));
}

static void softmax_rows(const struct rows *rows, bool logarithm)
{
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r);
        float *out = row_of(rows->out, r);
        const float largest = row_largest(in, rows->width);
        const float sum = soften(in, rows->width, largest, 1, logarithm ? NULL : out);
        if (!logarithm)
            continue;
        const float log_of_sum = logf(sum);
        for (size_t i = 0; i < rows->width; i += LANES)
            store(out + i, load(in + i) - largest - log_of_sum);
    }
}

static void softmax_back_rows(const struct rows *rows, bool logarithm)
{
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r), *soft = row_of(rows->other, r);
        const float sum = logarithm ? row_sum(in, rows->width) : row_dot(in, soft, 0, rows->width);
        for (size_t i = 0; i < rows->width; i += LANES) {
            const vector g = load(in + i), y = load(soft + i);
            store(row_of(rows->out, r) + i, logarithm ? g - sum * exponential(y) : y * (g - sum));
        }
    }
}

#endif
