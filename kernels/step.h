/* What a kernel is told about the data and about one training step. */
#ifndef SNN_KERNELS_STEP_H
#define SNN_KERNELS_STEP_H

#include "kernels/random.h"

/* Rows to learn from or to answer. Input i of a row is inputs[row * pitch + i] * scale[i] + shift[i]. */
struct examples {
    const void *inputs;         /* bytes or floats */
    const float *scale, *shift; /* both NULL for inputs that pass as they are */
    const float *targets;       /* [row][outputs]; for cross-entropy a class a row, -1 for none; or NULL */
    const float *weights;       /* [row], or NULL for 1 */
    const uint32_t *members;    /* the `count` rows that take part, or NULL for the first `count` */
    size_t pitch;
    uint32_t rows; /* in the arrays */
    uint32_t count;
    bool bytes;
};

/* All that differs from one step to the next. The host writes a step schedule of these, so schedules and
 * epochs exist in one place, and a device runs thousands of steps without asking. */
struct step {
    uint32_t first, rows; /* the batch: these positions of the epoch's order */
    uint32_t order_key;   /* names the epoch's order; 0 is the order of the file */
    uint32_t dropout_key;
    float share;         /* of each row in the mean: 1 / rows in the whole batch */
    float rate;          /* the learning rate */
    float first_unbias;  /* Adam: 1 / (1 - beta1^t) */
    float second_unbias; /* Adam: 1 / sqrt(1 - beta2^t) */
};

/* Which row of the examples stands in row `row` of the step's batch. */
FORMULA uint32_t example_at(const struct examples *examples, const struct step *step, uint32_t row)
{
    const uint32_t position = step->first + row;
    const uint32_t member = step->order_key ? permute(step->order_key, position, examples->count) : position;
    return examples->members ? examples->members[member] : member;
}

#endif
