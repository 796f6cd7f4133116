/* Optimizers, in the forms that PyTorch uses. Decay applies to every parameter. No switch has a default, so
 * that an optimizer without a formula fails the build. */
#ifndef SNN_KERNELS_OPTIMIZER_H
#define SNN_KERNELS_OPTIMIZER_H

#include "kernels/step.h"

/* Each gain is 1 - beta, rounded from a double: worked out in floats, it would lose most of its digits. */
struct adam_constants {
    float beta1, gain1, beta2, gain2, epsilon;
};

FORMULA struct adam_constants adam_with(double beta1, double beta2, double epsilon)
{
    const struct adam_constants adam = {(float)beta1, (float)(1 - beta1), (float)beta2, (float)(1 - beta2),
                                        (float)epsilon};
    return adam;
}

struct optimizer {
    snn_optimizer kind;
    float momentum; /* of SGD */
    float weight_decay;
    struct adam_constants adam;
};

/* For a kernel that has branched on the kind, so that the compiler drops what only Adam needs. */
FORMULA struct optimizer sgd_with(float momentum, float weight_decay)
{
    const struct optimizer sgd = {SNN_SGD, momentum, weight_decay, {0, 0, 0, 0, 0}};
    return sgd;
}

/* A weight with its optimizer's memory of it. */
struct parameter {
    float weight, first, second;
};

/* How many of `first` and `second` the optimizer uses. */
FORMULA uint32_t optimizer_moments(const struct optimizer *optimizer)
{
    switch (optimizer->kind) {
    case SNN_SGD:
        return optimizer->momentum != 0 ? 1 : 0;
    case SNN_ADAM:
    case SNN_ADAMW:
        break;
    }
    return 2;
}

FORMULA struct parameter optimize(const struct optimizer *optimizer, const struct step *step,
                                  struct parameter p, float gradient)
{
    if (optimizer->kind == SNN_ADAMW)
        p.weight = multiply_add(-(step->rate * optimizer->weight_decay), p.weight, p.weight);
    else
        gradient = multiply_add(optimizer->weight_decay, p.weight, gradient);

    switch (optimizer->kind) {
    case SNN_SGD:
        p.first = multiply_add(optimizer->momentum, p.first, gradient);
        p.weight = multiply_add(-step->rate, p.first, p.weight);
        return p;
    case SNN_ADAM:
    case SNN_ADAMW:
        break;
    }
    const struct adam_constants *adam = &optimizer->adam;
    p.first = multiply_add(adam->beta1, p.first, adam->gain1 * gradient);
    p.second = multiply_add(adam->beta2, p.second, adam->gain2 * gradient * gradient);
    const float spread = multiply_add(sqrtf(p.second), step->second_unbias, adam->epsilon);
    p.weight -= step->rate * step->first_unbias * p.first / spread;
    return p;
}

/* The moving average of a weight, once the step has updated that. */
FORMULA float next_average(const struct step *step, float average, float weight)
{
    return average + step->average_share * (weight - average);
}

/* What every gradient is multiplied by, given the sum of the squares of all. The margin is PyTorch's. */
FORMULA float clip_factor(float clip_norm, float squares)
{
    return fminf(clip_norm / (sqrtf(squares) + 1e-6F), 1);
}

#endif
