/* What a kernel is told about the data and about one training step. */
#ifndef SNN_KERNELS_STEP_H
#define SNN_KERNELS_STEP_H

#include <string.h>

#include "kernels/column_op.h"
#include "kernels/random.h"

enum value_type { VALUES_FLOAT, VALUES_BYTE, VALUES_DOUBLE };

FORMULA size_t value_size(enum value_type type)
{
    return type == VALUES_BYTE ? 1 : type == VALUES_FLOAT ? sizeof(float) : sizeof(double);
}

/* Rows to learn from or to answer. Where `stage` has operations, a row is its raw columns, as floats or
 * doubles. Otherwise a row is floats or bytes, and input i is value i * scale[i] + shift[i]. */
struct examples {
    const void *inputs; /* [row][pitch] */
    struct input_stage stage;
    const float *scale, *shift; /* both NULL for values that pass as they are */
    const float *targets;       /* [row][outputs]; for cross-entropy a class a row, -1 for none; or NULL */
    const float *weights;       /* [row], or NULL for 1 */
    const uint32_t *subset;     /* the `count` rows that take part, or NULL for the first `count` */
    size_t pitch;
    uint32_t rows; /* in the arrays */
    uint32_t count;
    enum value_type type;
};

/* Of a row of floats or doubles. */
FORMULA double raw_value(const struct examples *examples, size_t row, uint32_t column)
{
    const size_t at = row * examples->pitch + column;
    return examples->type == VALUES_DOUBLE ? ((const double *)examples->inputs)[at]
                                           : ((const float *)examples->inputs)[at];
}

/* What column_op_value() takes of such a row. */
FORMULA double column_op_operand(const struct examples *examples, size_t row, const struct column_op *op)
{
    if (op->kind != COLUMN_OP_LOOKUP)
        return raw_value(examples, row, op->column);
    const struct lookup *lookup = lookup_of(&examples->stage, op);
    const struct lookup_axis *axes = lookup->axes;
    const struct lookup_key key = {{axis_cell(&axes[0], raw_value(examples, row, axes[0].column)),
                                    axis_cell(&axes[1], raw_value(examples, row, axes[1].column))}};
    const uint32_t entry = lookup_slots(lookup)[lookup_probe(lookup, op->width, key)];
    const uint32_t version =
        lookup->versions > 1 ? (uint32_t)raw_value(examples, row, examples->stage.columns - 1) : 0;
    return (uint32_t)entry_start(lookup, op->width, entry) + LOOKUP_KEY_WORDS + version * op->width;
}

/* The derivative of one of the network's inputs by the raw value of its operation's column. */
FORMULA float input_derivative(const struct examples *examples, size_t row, const struct column_op *op,
                               uint32_t input)
{
    return column_op_derivative(op, column_op_table(&examples->stage, op),
                                raw_value(examples, row, op->column), input - op->first);
}

/* Runs the stage on such a row. Its counts are needed even if it has no operations. */
FORMULA void encode_example(const struct examples *examples, size_t row, float *inputs)
{
    const struct input_stage stage = examples->stage;
    if (!stage.ops) {
        for (uint32_t i = 0; i < stage.width; i++)
            inputs[i] = (float)raw_value(examples, row, i);
        return;
    }
    memset(inputs, 0, stage.width * sizeof *inputs);
    for (const struct column_op *op = stage.ops; op < stage.ops + stage.op_count; op++)
        column_op_write(op, column_op_table(&stage, op), column_op_operand(examples, row, op), inputs);
}

/* All that differs from one step to the next. The host writes these ahead, as the step schedule. So only the
 * host knows of epochs and of how the rate changes, and a device runs thousands of steps without asking. */
struct step {
    uint32_t first, rows; /* the batch: these positions of the epoch's order */
    uint32_t order_key;   /* names the epoch's order; 0 is the order of the file */
    uint32_t dropout_key;
    float share;         /* of each row in the mean: 1 / rows in the whole batch */
    float rate;          /* the learning rate */
    float first_unbias;  /* Adam: 1 / (1 - beta1^t) */
    float second_unbias; /* Adam: 1 / sqrt(1 - beta2^t) */
    float average_share; /* of the new weights in their moving average: (1 - decay) / (1 - decay^t) */
    uint32_t released;   /* 0; a GPU raises it in its own copy: see enum release */
};

/* Which row of the examples stands in row `row` of the step's batch. */
FORMULA uint32_t example_at(const struct examples *examples, const struct step *step, uint32_t row)
{
    const uint32_t position = step->first + row;
    const uint32_t place = step->order_key ? permute(step->order_key, position, examples->count) : position;
    return examples->subset ? examples->subset[place] : place;
}

#endif
