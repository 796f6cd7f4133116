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

/* Adam is one long chain of dependent operations. Taken link by link, this many vectors keep a core busy. */
enum { GROUP = LANES == PANEL ? 8 : 2 };

/* The `count` vectors from `at`. */
PRIMITIVE void adam(const struct update *block, size_t at, size_t count, const float *gradients,
                    const struct rule *rule)
{
    float *weights = block->weights.at + at, *firsts = block->first + at, *seconds = block->second + at;
    vector first[GROUP], second[GROUP];
    UNROLLED
    for (size_t v = 0; v < count; v++) {
        const size_t i = v * LANES;
        const vector gradient = fused(rule->penalty, load(weights + i), load(gradients + i));
        first[v] = fused(splat((float)ADAM_BETA1), load(firsts + i), (float)(1 - ADAM_BETA1) * gradient);
        second[v] =
            fused(splat((float)ADAM_BETA2), load(seconds + i), (float)(1 - ADAM_BETA2) * gradient * gradient);
        store(firsts + i, first[v]);
        store(seconds + i, second[v]);
    }
    UNROLLED
    for (size_t v = 0; v < count; v++)
        second[v] = fused(root(second[v]), rule->second_unbias, splat(ADAM_EPSILON));
    UNROLLED
    for (size_t v = 0; v < count; v++) {
        const vector weight = load(weights + v * LANES);
        store(weights + v * LANES,
              fused(-rule->rate, first[v] / second[v], fused(-rule->shrink, weight, weight)));
    }
}

PRIMITIVE void sgd(const struct update *block, size_t at, vector gradient, const struct rule *rule,
                   uint32_t moments)
{
    const vector weight = load(block->weights.at + at);
    vector direction = fused(rule->penalty, weight, gradient);
    if (moments == 1) {
        direction = fused(rule->momentum, load(block->first + at), direction);
        store(block->first + at, direction);
    }
    store(block->weights.at + at, fused(-rule->rate, direction, weight));
}

PRIMITIVE void update_all(struct update block, const struct rule *rule, uint32_t moments)
{
    const size_t floats = block.rows * PANEL, group = (size_t)GROUP * LANES;
    for (size_t p = 0; p < block.panels; p++) {
        const float *gradients = block.gradient.at + p * block.gradient.panel;
        const size_t start = p * block.weights.panel;
        size_t i = 0;
        for (; moments == 2 && i + group <= floats; i += group)
            adam(&block, start + i, GROUP, gradients + i, rule);
        for (; i < floats; i += LANES)
            if (moments == 2)
                adam(&block, start + i, 1, gradients + i, rule);
            else
                sgd(&block, start + i, load(gradients + i), rule, moments);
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
    switch (optimizer->kind) {
    case SNN_SGD:
        if (moments == 0)
            update_all(*block, &rule, 0);
        else
            update_all(*block, &rule, 1);
        break;
    case SNN_ADAM:
    case SNN_ADAMW:
        update_all(*block, &rule, 2);
    }
}

#endif
