/* The input stage: a list of operations that turn a row of raw columns into the network's inputs. Schemas,
 * gathers, predictors and exporters all use these types, and each operation's formula is here alone. A
 * network with Fourier features (fourier.h) takes them of the stage's inputs.
 *
 *     raw columns   | age           | colour      |
 *     operations    | scale | missing | one-hot   |
 *     inputs        | 0     | 1       | 2 | 3 | 4 | */
#ifndef SNN_KERNELS_COLUMN_OP_H
#define SNN_KERNELS_COLUMN_OP_H

#include "kernels/formula.h"

/* The kinds, as X(constant, name). Files store their places in this list, so a new one goes last. A consumer
 * makes its table from the list, or has a `switch` without a default, so that it cannot leave one out.
 * A column's value is its raw value, or `fill` if that is missing (NaN). */
#define COLUMN_OPS(X)                                                                   \
    X(COLUMN_OP_SCALE, scale)     /* (value - offset) * scale */                        \
    X(COLUMN_OP_ONE_HOT, one_hot) /* input i is 1 if the value is offset + i, else 0 */ \
    X(COLUMN_OP_MISSING, missing) /* 1 if the raw value is missing, else 0 */

#define COLUMN_OP_CONSTANT(kind, name) kind,
enum column_op_kind { COLUMN_OPS(COLUMN_OP_CONSTANT) };

#define COLUMN_OP_ONE_MORE(kind, name) +1 // NOLINT(bugprone-macro-parentheses)
enum { COLUMN_OP_KINDS = COLUMN_OPS(COLUMN_OP_ONE_MORE) };

struct column_op {
    enum column_op_kind kind;
    uint32_t column;            /* that it reads */
    uint32_t first, width;      /* the inputs that it writes */
    double offset, scale, fill; /* doubles, since an offset may dwarf the spread of its column */
    uint32_t table, table_size; /* where its table starts, and its entries; 0 for a kind that has none */
};

/* The operations are in the order of their inputs, and write each input once. */
struct input_stage {
    const struct column_op *ops; /* NULL where the columns are the inputs */
    uint32_t op_count;
    uint32_t columns, width; /* raw values in, inputs out */
};

FORMULA double filled_value(const struct column_op *op, double raw)
{
    return isnan(raw) ? op->fill : raw;
}

/* Input `op->first + i`. */
FORMULA float column_op_value(const struct column_op *op, double raw, uint32_t i)
{
    switch (op->kind) {
    case COLUMN_OP_SCALE:
        return (float)((filled_value(op, raw) - op->offset) * op->scale);
    case COLUMN_OP_ONE_HOT:
        return filled_value(op, raw) == op->offset + i ? 1.0F : 0.0F;
    case COLUMN_OP_MISSING:
        return isnan(raw) ? 1.0F : 0.0F;
    }
    return NAN;
}

/* Its derivative by the raw value. */
FORMULA float column_op_derivative(const struct column_op *op, double raw)
{
    switch (op->kind) {
    case COLUMN_OP_SCALE:
        return isnan(raw) ? 0.0F : (float)op->scale;
    case COLUMN_OP_ONE_HOT:
    case COLUMN_OP_MISSING:
        return 0;
    }
    return NAN;
}

struct input_span {
    uint32_t begin, end;
};

/* All of an operation's inputs outside this span are 0, so a category costs the same however many there are.
 */
FORMULA struct input_span column_op_span(const struct column_op *op, double raw)
{
    struct input_span span = {0, 1};
    switch (op->kind) {
    case COLUMN_OP_SCALE:
    case COLUMN_OP_MISSING:
        break;
    case COLUMN_OP_ONE_HOT: {
        const double place = filled_value(op, raw) - op->offset;
        span.begin = place >= 0 && place < op->width ? (uint32_t)place : 0;
        span.end = span.begin + 1;
    }
    }
    return span;
}

/* Writes an operation's inputs into a row that starts as zeros. */
FORMULA void column_op_write(const struct column_op *op, double raw, float *row)
{
    const struct input_span span = column_op_span(op, raw);
    for (uint32_t i = span.begin; i != span.end; i++)
        row[op->first + i] = column_op_value(op, raw, i);
}

/* The operation that writes an input. Each writes at least one, which bounds the search. */
FORMULA const struct column_op *column_op_of(const struct input_stage *stage, uint32_t input)
{
    const uint32_t extra_inputs = stage->width - stage->op_count;
    uint32_t low = input > extra_inputs ? input - extra_inputs : 0;
    uint32_t high = input < stage->op_count ? input : stage->op_count - 1;
    while (low < high) {
        const uint32_t middle = (low + high + 1) / 2;
        if (stage->ops[middle].first <= input)
            low = middle;
        else
            high = middle - 1;
    }
    return &stage->ops[low];
}

/* Whether input i is column i, scaled, for every i. Such a stage has faster forms than the list. */
FORMULA bool stage_only_scales(const struct input_stage *stage)
{
    bool only = stage->columns == stage->width;
    for (uint32_t i = 0; only && stage->ops && i < stage->op_count; i++)
        only = stage->ops[i].kind == COLUMN_OP_SCALE && stage->ops[i].column == i;
    return only;
}

#endif
