/* Kernels that sum along a row. Each ROW operation of kernels/operations.h has one, called NAME_rows. */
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

/* A layer norm `centres` its rows and has biases. An RMS norm does neither. */
PRIMITIVE void normalise(bool centres, const struct rows *rows, const struct row_arguments *arguments)
{
    const float *gains = arguments->weights, *biases = arguments->biases, epsilon = arguments->constant;
    const size_t width = rows->width;
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r);
        float *out = row_of(rows->out, r), *saved = rows->saved.at ? row_of(rows->saved, r) : NULL;
        const float mean = centres ? row_sum(in, width) / (float)width : 0;
        const float shrink = 1 / sqrtf(row_dot(in, in, mean, width) / (float)width + epsilon);
        for (size_t i = 0; i < width; i += LANES) {
            const vector unit = (load(in + i) - mean) * shrink;
            store(out + i, centres ? fused(unit, load(gains + i), load(biases + i)) : unit * load(gains + i));
            if (saved)
                store(saved + i, unit);
        }
        if (saved)
            saved[width] = shrink;
    }
}

/* With g = in * gains: out = (g - mean(g) - unit * mean(g * unit)) / deviation. An RMS norm has no mean(g).
 */
PRIMITIVE void normalise_back(bool centres, const struct rows *rows, const struct row_arguments *arguments)
{
    const float *gains = arguments->weights;
    const size_t width = rows->width;
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r), *unit = row_of(rows->other, r);
        float *out = row_of(rows->out, r);
        for (size_t i = 0; i < width; i += LANES)
            store(out + i, load(in + i) * load(gains + i));
        const float mean = centres ? row_sum(out, width) / (float)width : 0;
        const float along = row_dot(out, unit, 0, width) / (float)width;
        for (size_t i = 0; i < width; i += LANES)
            store(out + i, (load(out + i) - mean - along * load(unit + i)) * unit[width]);
    }
}

static void norm_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    normalise(true, rows, arguments);
}

static void norm_back_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    normalise_back(true, rows, arguments);
}

static void rms_norm_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    normalise(false, rows, arguments);
}

static void rms_norm_back_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    normalise_back(false, rows, arguments);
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

/* A row is one long chain of dependent operations, so each pass goes over all the rows, which then overlap.
 */
static void softmax_stats_rows(const struct rows *all, struct softmax_stats *stats, const float *scales)
{
    const struct rows rows = *all;
    for (size_t r = 0; r < rows.count; r++)
        stats[r].largest = row_largest(row_of(rows.in, r), rows.width);
    for (size_t r = 0; r < rows.count; r++) {
        vector sums = splat(0);
        for (size_t i = 0; i < rows.width; i += LANES) {
            const vector e = exponential(load(row_of(rows.in, r) + i) - stats[r].largest);
            sums += first_lanes(e, rows.width - i, 0);
            if (rows.out.at)
                store(row_of(rows.out, r) + i, e);
        }
        stats[r].sum = sum_of_lanes(sums);
    }
    for (size_t r = 0; rows.out.at && r < rows.count; r++) {
        const float factor = (scales ? scales[r] : 1) / stats[r].sum;
        for (size_t i = 0; i < rows.width; i += LANES)
            store(row_of(rows.out, r) + i, load(row_of(rows.out, r) + i) * factor);
    }
}

static void softmax_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    const bool logarithm = arguments->logarithm;
    struct softmax_stats stats[SOFTMAX_ROWS];
    for (size_t first = 0; first < rows->count; first += SOFTMAX_ROWS) {
        const struct matrix in = matrix_from(rows->in, first, 0), out = matrix_from(rows->out, first, 0);
        const struct rows some = {least(rows->count - first, SOFTMAX_ROWS), rows->width, .in = in,
                                  .out = logarithm ? (struct matrix){0} : out};
        softmax_stats_rows(&some, stats, NULL);
        for (size_t r = 0; logarithm && r < some.count; r++) {
            const float log_of_sum = logf(stats[r].sum);
            for (size_t i = 0; i < some.width; i += LANES)
                store(row_of(out, r) + i, load(row_of(in, r) + i) - stats[r].largest - log_of_sum);
        }
    }
}

static void softmax_back_rows(const struct rows *rows, const struct row_arguments *arguments)
{
    const bool logarithm = arguments->logarithm;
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
