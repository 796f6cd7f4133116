/* The vector twin of optimize() in kernels/optimizer.h, over a block of parameters. */
#ifndef SNN_KERNELS_CPU_UPDATE_H
#define SNN_KERNELS_CPU_UPDATE_H

#include "kernels/cpu/vector.h"

/* What one step of an optimizer does to every parameter. */
struct rule {
    vector shrink;  /* the share of a weight that AdamW takes away */
    vector penalty; /* the share of a weight that the others add to its gradient */
    vector momentum, rate, second_unbias;
};

PRIMITIVE void update_vector(const struct update *block, size_t at, vector gradient, const struct rule *rule,
                             uint32_t moments)
{
    vector weight = load(block->weights.at + at);
    vector direction = gradient = fused(rule->penalty, weight, gradient);
    if (moments == 1) {
        direction = fused(rule->momentum, load(block->first + at), gradient);
        store(block->first + at, direction);
    } else if (moments == 2) {
        const vector first =
            fused(splat((float)ADAM_BETA1), load(block->first + at), (float)(1 - ADAM_BETA1) * gradient);
        const vector second = fused(splat((float)ADAM_BETA2), load(block->second + at),
                                    (float)(1 - ADAM_BETA2) * gradient * gradient);
        store(block->first + at, first);
        store(block->second + at, second);
        direction = first / fused(root(second), rule->second_unbias, splat(ADAM_EPSILON));
        weight = fused(-rule->shrink, weight, weight);
    }
    store(block->weights.at + at, fused(-rule->rate, direction, weight));
}

PRIMITIVE void update_all(struct update block, const struct rule *rule, uint32_t moments)
{
    for (size_t p = 0; p < block.panels; p++) {
        const float *gradient = block.gradient.at + p * block.gradient.panel;
        for (size_t i = 0; i < block.rows * PANEL; i += LANES)
            update_vector(&block, p * block.weights.panel + i, load(gradient + i), rule, moments);
    }
}

static void update_block(const struct update *block, const struct optimizer *optimizer,
                         const struct step *step)
{
    const uint32_t moments = optimizer_moments(optimizer);
    const bool decoupled = optimizer->kind == SNN_ADAMW;
    const struct rule rule = {
        .shrink = splat(decoupled ? step->rate * optimizer->weight_decay : 0),
        .penalty = splat(decoupled ? 0 : optimizer->weight_decay),
        .momentum = splat(optimizer->momentum),
        .rate = splat(moments == 2 ? step->rate * step->first_unbias : step->rate),
        .second_unbias = splat(step->second_unbias),
    };
    if (moments == 0)
        update_all(*block, &rule, 0);
    else if (moments == 1)
        update_all(*block, &rule, 1);
    else
        update_all(*block, &rule, 2);
}

#endif
