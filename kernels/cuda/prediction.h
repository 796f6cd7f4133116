/* A caller's raw rows on the device, and how they become the network's inputs, and its outputs answers. */
#ifndef SNN_KERNELS_CUDA_PREDICTION_H
#define SNN_KERNELS_CUDA_PREDICTION_H

#include "kernels/step.h"

/* COLUMN_OP_SCALE for four neighbouring inputs, without doubles, which are slow on most GPUs. */
struct __attribute__((aligned(16))) input_rules {
    float offset[4], scale[4];
    float shift[4];   /* makes up for the rounding of the offset */
    float limit[4];   /* infinite for none */
    float missing[4]; /* the input where the column is NaN */
};

struct __attribute__((aligned(8))) output_rule {
    float scale, offset;
};

/* Both arrays are dense, and aligned only as floats are. Nothing outside them may be touched. */
struct prediction {
    struct examples examples;               /* floats, with their stage unless that only scales */
    float *outputs;                         /* [rows][the graph's width] */
    const struct input_rules *input_rules;  /* for a stage that only scales; else NULL */
    const struct output_rule *output_rules; /* by output; NULL where all pass as they are */
    uint32_t averaged;    /* the outputs hold the mean of so many members' answers, which these join */
    uint32_t *overflowed; /* is set by an answer that is NaN or infinite; or NULL */
};

FORMULA void put_answer(float *mean, uint32_t averaged, float answer)
{
    *mean = averaged ? *mean + (answer - *mean) / (float)(averaged + 1) : answer;
}

#endif
