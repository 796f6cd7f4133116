/* Elementwise operations: vector twins of kernels/pointwise.h, and their backward pass. `out` may be `in`. */
#ifndef SNN_KERNELS_CPU_ACTIVATION_H
#define SNN_KERNELS_CPU_ACTIVATION_H

#include "kernels/cpu/elementary.h"
#include "kernels/cpu/random.h"

struct vector_and_derivative {
    vector value, derivative;
};

PRIMITIVE struct vector_and_derivative gated_vector(vector x, vector gate, vector gate_derivative)
{
    return (struct vector_and_derivative){x * gate, fused(x, gate_derivative, gate)};
}

/* As wave_of_angle(). Adding 1.5 * 2^23 rounds to the count of half turns, and leaves its parity in bit 0. */
PRIMITIVE struct vector_and_derivative sine_vector(vector frequency, vector x)
{
    const vector angle = frequency * x, rounder = splat(0x1.8p23F);
    const vector rounded = fused(angle, splat(2 / FULL_TURN), rounder), halves = rounded - rounder;
    const vector rest = within(angle - halves * PI_HIGH - halves * PI_MIDDLE - halves * PI_LOW, 2);
    const vector sign = (vector)((words)splat(1) | (words)rounded << 31);
    return (struct vector_and_derivative){
        sign * small_sine(rest), sign * frequency * small_sine(FULL_TURN / 4 - at_least(rest, -rest))};
}

PRIMITIVE struct vector_and_derivative activate_vector(snn_activation activation, vector alpha, vector x)
{
    const vector zero = splat(0), one = splat(1);
    vector y;
    switch (activation) {
    case SNN_RELU:
        return (struct vector_and_derivative){at_least(x, zero), if_positive(x, one, zero)};
    case SNN_TANH:
        y = hyperbolic_tangent(x);
        return (struct vector_and_derivative){y, 1 - y * y};
    case SNN_SIGMOID:
        y = logistic(x);
        return (struct vector_and_derivative){y, y * (1 - y)};
    case SNN_LEAKY_RELU:
        return (struct vector_and_derivative){if_positive(x, x, alpha * x), if_positive(x, one, alpha)};
    case SNN_ELU:
        y = alpha * exponential_less_one(x);
        return (struct vector_and_derivative){if_positive(x, x, y), if_positive(x, one, y + alpha)};
    case SNN_GELU:
        y = exponential(-0.5F * x * x);
        return gated_vector(x, normal_distribution(x, y), 0.39894228F * y);
    case SNN_GELU_TANH:
        y = logistic(1.5957691F * x * (1 + 0.044715F * x * x));
        return gated_vector(x, y, y * (1 - y) * 1.5957691F * (1 + 3 * 0.044715F * x * x));
    case SNN_SILU:
        y = logistic(x);
        return gated_vector(x, y, y * (1 - y));
    case SNN_SIN:
        return sine_vector(alpha, x);
    case SNN_SOFTPLUS:
        y = exponential(at_most(x, -x));
        return (struct vector_and_derivative){at_least(x, zero) + logarithm_of_one_plus(y),
                                              if_positive(x, one, y) / (1 + y)};
    case SNN_EXP:
        y = exponential(0.5F * x); /* squared, it overflows where it should */
        return (struct vector_and_derivative){y * y, y * y};
    case SNN_CLAMP:
        return (struct vector_and_derivative){at_most(at_least(x, -alpha), alpha),
                                              if_positive(alpha - at_least(x, -x), one, zero)};
    case SNN_IDENTITY:
        break;
    }
    return (struct vector_and_derivative){x, one};
}

PRIMITIVE void activate_each(struct rows rows, snn_activation activation, float alpha)
{
    for (size_t r = 0; r < rows.count; r++)
        for (size_t i = 0; i < rows.width; i += LANES) {
            const struct vector_and_derivative y =
                activate_vector(activation, splat(alpha), load(row_of(rows.in, r) + i));
            store(row_of(rows.out, r) + i, y.value);
            if (rows.saved.at)
                store(row_of(rows.saved, r) + i, y.derivative);
        }
}

/* Each has a loop of its own, in which its coefficients stay in registers. */
static void activate_rows(const struct rows *rows, snn_activation activation, float alpha)
{
    switch (activation) {
#define CASE(known)                         \
    case known:                             \
        activate_each(*rows, known, alpha); \
        break;
        CASE(SNN_IDENTITY)
        EACH_ACTIVATION(CASE)
#undef CASE
    }
}

static void drop_rows(const struct rows *rows, const struct pointwise *pointwise, const struct step *step,
                      uint32_t first_row, uint32_t first_unit)
{
    const vector dropout = splat(pointwise->dropout), kept = 1 / (1 - dropout);
    for (size_t r = 0; r < rows->count; r++) {
        const uint32_t key = dropout_row_key(pointwise, step, first_row + (uint32_t)r);
        float *out = row_of(rows->out, r), *saved = rows->saved.at ? row_of(rows->saved, r) : NULL;
        for (size_t i = 0; i < rows->width; i += LANES) {
            const vector draw = random_units(key, first_unit + (uint32_t)i + lane_numbers());
            const vector factor = if_positive(dropout - draw, splat(0), kept);
            store(out + i, load(out + i) * factor);
            if (saved)
                store(saved + i, load(saved + i) * factor);
        }
    }
}

enum pairing { PAIR_ADD, PAIR_MULTIPLY, PAIR_RELU_BACK };

PRIMITIVE void pair_rows(struct rows rows, enum pairing pairing, float scale)
{
    for (size_t r = 0; r < rows.count; r++)
        for (size_t i = 0; i < rows.width; i += LANES) {
            const vector x = load(row_of(rows.in, r) + i), y = load(row_of(rows.other, r) + i);
            store(row_of(rows.out, r) + i, pairing == PAIR_ADD        ? x + y
                                           : pairing == PAIR_MULTIPLY ? x * y
                                                                      : if_positive(y, scale * x, splat(0)));
        }
}

static void add_rows(const struct rows *rows)
{
    pair_rows(*rows, PAIR_ADD, 1);
}

static void multiply_rows(const struct rows *rows)
{
    pair_rows(*rows, PAIR_MULTIPLY, 1);
}

static void relu_back_rows(const struct rows *rows, float scale)
{
    pair_rows(*rows, PAIR_RELU_BACK, scale);
}

#endif
