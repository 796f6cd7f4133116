/* Activations and dropout. Each gives its derivative with its value, so the backward pass only multiplies. */
#ifndef SNN_KERNELS_POINTWISE_H
#define SNN_KERNELS_POINTWISE_H

#include "kernels/fourier.h"
#include "kernels/operations.h"
#include "kernels/step.h"

struct value_and_derivative {
    float value, derivative;
};

FORMULA struct value_and_derivative both(float value, float derivative)
{
    const struct value_and_derivative result = {value, derivative};
    return result;
}

FORMULA float sigmoid(float x)
{
    return 1.0F / (1.0F + expf(-x));
}

/* x times a gate that depends on x. */
FORMULA struct value_and_derivative gated(float x, float gate, float gate_derivative)
{
    return both(x * gate, gate + x * gate_derivative);
}

/* Pi in three parts, the first two so short that their products with a count of half turns are exact. */
#define PI_HIGH 3.140625F
#define PI_MIDDLE 9.67502594e-4F
#define PI_LOW 1.50995799e-7F

/* In place of sincosf(), whose path for huge angles would give every GPU kernel a stack. Past ten million an
 * angle has no digits left below a turn, and its wave is only kept within bounds. */
FORMULA struct wave wave_of_angle(float angle)
{
    const float halves = rintf(angle * (2 / FULL_TURN));
    const float rest = angle - halves * PI_HIGH - halves * PI_MIDDLE - halves * PI_LOW;
    const float turns = fabsf(rest) > 2 ? 0 : rest * (1 / FULL_TURN);
    const float sign = rintf(0.5F * halves) == 0.5F * halves ? 1.0F : -1.0F;
    const struct wave wave = {sign * sine_of_turns(turns), sign * sine_of_turns(0.25F - fabsf(turns))};
    return wave;
}

/* NaN stays NaN under every activation, so that a run that has diverged shows in its loss. */
FORMULA struct value_and_derivative activate(snn_activation activation, float alpha, float x)
{
    switch (activation) {
    case SNN_RELU:
        return both(x < 0 ? 0 : x, x > 0 ? 1.0F : 0.0F);
    case SNN_TANH: {
        const float y = tanhf(x);
        return both(y, 1 - y * y);
    }
    case SNN_SIGMOID: {
        const float y = sigmoid(x);
        return both(y, y * (1 - y));
    }
    case SNN_LEAKY_RELU:
        return x > 0 ? both(x, 1) : both(alpha * x, alpha);
    case SNN_ELU: {
        const float y = alpha * expm1f(x > 0 ? 0 : x);
        return x > 0 ? both(x, 1) : both(y, y + alpha);
    }
    case SNN_GELU: /* the gate is the normal distribution, and its derivative the density */
        return gated(x, 0.5F + 0.5F * erff(x * 0.70710678F), 0.39894228F * expf(-0.5F * x * x));
    case SNN_GELU_TANH: { /* (1 + tanh(u)) / 2 is sigmoid(2u), and 1.5957691 is 2 sqrt(2 / pi) */
        const float gate = sigmoid(1.5957691F * x * (1 + 0.044715F * x * x));
        return gated(x, gate, gate * (1 - gate) * 1.5957691F * (1 + 3 * 0.044715F * x * x));
    }
    case SNN_SILU: {
        const float gate = sigmoid(x);
        return gated(x, gate, gate * (1 - gate));
    }
    case SNN_SIN: {
        const struct wave wave = wave_of_angle(alpha * x);
        return both(wave.sine, alpha * wave.cosine);
    }
    case SNN_SOFTPLUS:
        return both((x < 0 ? 0 : x) + log1pf(expf(-fabsf(x))), sigmoid(x));
    case SNN_EXP:
        return both(expf(x), expf(x));
    case SNN_CLAMP:
        return fabsf(x) >= alpha ? both(copysignf(alpha, x), 0) : both(x, 1);
    case SNN_IDENTITY:
        break;
    }
    return both(x, 1);
}

/* Names the mask of one row of a batch. */
FORMULA uint32_t dropout_row_key(const struct pointwise *pointwise, const struct step *step, uint32_t row)
{
    return random_at(random_at(step->dropout_key, pointwise->salt), step->first + row);
}

/* What a unit is multiplied by: 0 if it is dropped, else what keeps the mean. */
FORMULA float dropout_factor(float dropout, uint32_t row_key, uint32_t unit)
{
    return random_unit(row_key, unit) < dropout ? 0 : 1 / (1 - dropout);
}

#endif
