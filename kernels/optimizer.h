/* Optimizers, in the forms that PyTorch uses. Decay applies to every parameter. No switch has a default, so
 * that an optimizer without a formula fails the build. */
#ifndef SNN_KERNELS_OPTIMIZER_H
#define SNN_KERNELS_OPTIMIZER_H

#include "kernels/step.h"

#define ADAM_BETA1 0.9
#define ADAM_BETA2 0.999
#define ADAM_EPSILON 1e-8F

struct optimizer {
    snn_optimizer kind;
    float momentum; /* of SGD */
    float weight_decay;
};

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
        p.weight -= step->rate * optimizer->weight_decay * p.weight;
    else
        gradient += optimizer->weight_decay * p.weight;

    switch (optimizer->kind) {
    case SNN_SGD:
        p.first = optimizer->momentum * p.first + gradient;
        p.weight -= step->rate * p.first;
        return p;
    case SNN_ADAM:
    case SNN_ADAMW:
        break;
    }
    p.first = (float)ADAM_BETA1 * p.first + (float)(1 - ADAM_BETA1) * gradient;
    p.second = (float)ADAM_BETA2 * p.second + (float)(1 - ADAM_BETA2) * gradient * gradient;
    const float spread = sqrtf(p.second) * step->second_unbias + ADAM_EPSILON;
    p.weight -= step->rate * step->first_unbias * p.first / spread;
    return p;
}

#endif
