/* A caller's raw rows on the device, and how they become the network's inputs, and its outputs answers. */
#ifndef SNN_KERNELS_CUDA_PREDICTION_H
#define SNN_KERNELS_CUDA_PREDICTION_H

#include "kernels/step.h"

/* COLUMN_OP_SCALE without doubles, which are slow on most GPUs. The offset is the sum of two floats. */
struct __attribute__((aligned(16))) input_rule {
    float offset, offset_rest, scale;
    float missing; /* the input where the column is NaN */
    float limit;
};

struct __attribute__((aligned(8))) output_rule {
    float scale, offset;
};

/* Both arrays are dense, and aligned only as floats are. Nothing outside them may be touched. */
struct prediction {
    struct examples examples;               /* floats, with their stage unless that only scales */
    float *outputs;                         /* [rows][the graph's width] */
    const struct input_rule *input_rules;   /* by input, for a stage that only scales; else NULL */
    const struct output_rule *output_rules; /* by output; NULL where all pass as they are */
    uint32_t averaged; /* the outputs hold the mean of so many members' answers, which these join */
};

FORMULA float input_by(struct input_rule rule, float raw)
{
    return isnan(raw) ? rule.missing
                      : within_limit((raw - rule.offset - rule.offset_rest) * rule.scale, rule.limit);
}

FORMULA float answer_by(struct output_rule rule, float output)
{
    return fmaf(output, rule.scale, rule.offset);
}

FORMULA void put_answer(float *mean, uint32_t averaged, float answer)
{
    *mean = averaged ? *mean + (answer - *mean) / (float)(averaged + 1) : answer;
}

#endif
