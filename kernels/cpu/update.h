/* The vector twin of the formulas in kernels/optimizer.h, over a block of parameters. */
#ifndef SNN_KERNELS_CPU_UPDATE_H
#define SNN_KERNELS_CPU_UPDATE_H

#include "kernels/cpu/vector.h"

/* What one step of an optimizer does to every parameter. */
struct rule {
    vector shrink;  /* the share of a weight that AdamW takes away */
    vector penalty; /* the share of a weight that the others add to its gradient */
    vector momentum, rate, second_unbias, average_share;
    vector beta1, gain1, beta2, gain2, epsilon;
};

/* What a loop over parameters does. These are constants where it is inlined, so it has no branches. */
struct form {
    uint32_t moments;
    bool clips, averages;
};

/* Adam is one long chain of dependent operations. Taken link by link, this many vectors keep a core busy. */
enum { GROUP = LANES == PANEL ? 8 : 2 };

/* A moment that nothing feeds decays into a denormal, and stays one. Elsewhere mode.h makes that zero. */
PRIMITIVE void store_moment(float *to, vector moment)
{
#if defined(__wasm__)
    enum { EXPONENT = 0x7f800000 };
    moment = (vector)((words)moment & (words)(((words)moment & EXPONENT) != 0));
#endif
    store(to, moment);
}

PRIMITIVE vector load_gradient(const struct update *block, const float *gradient, struct form form)
{
    return form.clips ? block->factor * load(gradient) : load(gradient);
}

PRIMITIVE void store_weight(const struct update *block, size_t at, vector weight, const struct rule *rule,
                            struct form form)
{
    store(block->weights.at + at, weight);
    if (!form.averages)
        return;
    const vector average = load(block->average + at);
    store(block->average + at, fused(rule->average_share, weight - average, average));
}

/* The `count` vectors from `at`. */
PRIMITIVE void adam(const struct update *block, size_t at, size_t count, const float *gradients,
                    const struct rule *rule, struct form form)
{
    float *weights = block->weights.at + at, *firsts = block->first + at, *seconds = block->second + at;
    vector first[GROUP], second[GROUP];
    UNROLLED
    for (size_t v = 0; v < count; v++) {
        const size_t i = v * LANES;
        const vector gradient =
            fused(rule->penalty, load(weights + i), load_gradient(block, gradients + i, form));
        first[v] = fused(rule->beta1, load(firsts + i), rule->gain1 * gradient);
        second[v] = fused(rule->beta2, load(seconds + i), rule->gain2 * gradient * gradient);
        store_moment(firsts + i, first[v]);
        store_moment(seconds + i, second[v]);
    }
    UNROLLED
    for (size_t v = 0; v < count; v++)
        second[v] = fused(root(second[v]), rule->second_unbias, rule->epsilon);
    UNROLLED
    for (size_t v = 0; v < count; v++) {
        const vector weight = load(weights + v * LANES), shrunk = fused(-rule->shrink, weight, weight);
        store_weight(block, at + v * LANES, fused(-rule->rate, first[v] / second[v], shrunk), rule, form);
    }
}

PRIMITIVE void sgd(const struct update *block, size_t at, const float *gradient, const struct rule *rule,
                   struct form form)
{
    const vector weight = load(block->weights.at + at);
    vector direction = fused(rule->penalty, weight, load_gradient(block, gradient, form));
    if (form.moments == 1) {
        direction = fused(rule->momentum, load(block->first + at), direction);
        store_moment(block->first + at, direction);
    }
    store_weight(block, at, fused(-rule->rate, direction, weight), rule, form);
}

PRIMITIVE void update_in_form(struct update block, const struct rule *rule, struct form form)
{
    const size_t floats = block.rows * PANEL, group = (size_t)GROUP * LANES;
    for (size_t p = 0; p < block.panels; p++) {
        const float *gradients = block.gradient.at + p * block.gradient.panel;
        const size_t start = p * block.weights.panel;
        size_t i = 0;
        for (; form.moments == 2 && i + group <= floats; i += group)
            adam(&block, start + i, GROUP, gradients + i, rule, form);
        for (; i < floats; i += LANES)
            if (form.moments == 2)
                adam(&block, start + i, 1, gradients + i, rule, form);
            else
                sgd(&block, start + i, gradients + i, rule, form);
    }
}

/* The average's loop serves unclipped gradients too, since a factor of 1 changes no bit. */
PRIMITIVE void update_all(struct update block, const struct rule *rule, uint32_t moments)
{
    if (block.average)
        update_in_form(block, rule, (struct form){moments, .clips = true, .averages = true});
    else if (block.factor != 1)
        update_in_form(block, rule, (struct form){moments, .clips = true});
    else
        update_in_form(block, rule, (struct form){.moments = moments});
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
        .average_share = splat(step->average_share),
        .beta1 = splat(optimizer->adam.beta1),
        .gain1 = splat(optimizer->adam.gain1),
        .beta2 = splat(optimizer->adam.beta2),
        .gain2 = splat(optimizer->adam.gain2),
        .epsilon = splat(optimizer->adam.epsilon),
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

/* Each lane sums one column, so the padding stays apart until it is dropped. */
static float sum_of_squares(const float *panel, size_t rows, size_t width)
{
    vector total = splat(0);
    for (size_t column = 0; column < least(width, PANEL); column += LANES) {
        vector sum = splat(0);
        for (size_t row = 0; row < rows; row++) {
            const vector x = load(panel + row * PANEL + column);
            sum = fused(x, x, sum);
        }
        total += first_lanes(sum, width - column, 0);
    }
    return sum_of_lanes(total);
}

#endif
