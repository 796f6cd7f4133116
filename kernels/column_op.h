/* The input stage: a list of operations that turn a row of raw columns into the network's inputs. Schemas,
 * gathers, predictors and exporters all use these types, and each operation's formula is here alone. A
 * network with Fourier features (fourier.h) takes them of the stage's inputs.
 *
 *     raw columns   | age             | colour    |
 *     operations    | scale | missing | one-hot   |
 *     inputs        | 0     | 1       | 2 | 3 | 4 | */
#ifndef SNN_KERNELS_COLUMN_OP_H
#define SNN_KERNELS_COLUMN_OP_H

#include "kernels/lookup.h"

/* The kinds, as X(constant, name). Files store their places in this list, so a new one goes last. A consumer
 * makes its table from the list, or has a `switch` without a default, so that it cannot leave one out.
 * A column's value is its raw value, or `fill` if that is missing (NaN), and z is (value - offset) * scale.
 */
#define COLUMN_OPS(X)                                                                               \
    X(COLUMN_OP_SCALE, scale)       /* z, within the limit */                                       \
    X(COLUMN_OP_ONE_HOT, one_hot)   /* input i is 1 if the value is offset + i, else 0 */           \
    X(COLUMN_OP_MISSING, missing)   /* 1 if the raw value is missing, else 0 */                     \
    X(COLUMN_OP_CLIP, clip)         /* z, within the limit, then drawn smoothly within 1 / gain */  \
    X(COLUMN_OP_LOG, log)           /* sign(z) log(1 + |z|) * gain + shift, within the limit */     \
    X(COLUMN_OP_BINS, bins)         /* input i rises by `gain` as z crosses bin i */                \
    X(COLUMN_OP_FREQUENT, frequent) /* input i is 1 if the value is entry i of the table, else 0 */ \
    X(COLUMN_OP_CYCLE, cycle)       /* input i peaks at 1 where the fraction of z is i / width */   \
    X(COLUMN_OP_WEEKDAY, weekday)   /* input i is 1 if floor(z) is i, modulo the width, else 0 */   \
    X(COLUMN_OP_LOOKUP, lookup)     /* an embedding, by this column and perhaps another: see lookup.h */

#define COLUMN_OP_CONSTANT(kind, name) kind,
enum column_op_kind { COLUMN_OPS(COLUMN_OP_CONSTANT) };

#define COLUMN_OP_ONE_MORE(kind, name) +1 // NOLINT(bugprone-macro-parentheses)
enum { COLUMN_OP_KINDS = COLUMN_OPS(COLUMN_OP_ONE_MORE) };

/* Files hold these as they lie in memory. */
struct column_op {
    enum column_op_kind kind;
    uint32_t column;            /* that it reads */
    uint32_t first, width;      /* the inputs that it writes */
    double offset, scale, fill; /* doubles, since an offset may dwarf the spread of its column */
    uint32_t table, table_size; /* where its table starts, and its length: even numbers of 4-byte words */
    float limit;                /* of a magnitude, past which a value is wild; 0 for none */
    float gain, shift;
    uint32_t whole; /* 1 if the column had only whole numbers that a float holds */
};

/* The table of COLUMN_OP_BINS is these arrays, with a float for each bin. An input is centred by its mean. */
enum { BIN_STARTS, BIN_SLOPES, BIN_MEANS, BIN_ARRAYS };

/* The operations are in the order of their inputs, and write each input once. Their tables follow them in
 * memory, in the same order and without gaps. */
struct input_stage {
    const struct column_op *ops; /* NULL where the columns are the inputs */
    uint32_t op_count;
    uint32_t columns, width; /* raw values in, inputs out */
};

FORMULA const float *column_op_table(const struct input_stage *stage, const struct column_op *op)
{
    return (const float *)(stage->ops + stage->op_count) + op->table;
}

FORMULA const struct lookup *lookup_of(const struct input_stage *stage, const struct column_op *op)
{
    return (const struct lookup *)column_op_table(stage, op);
}

FORMULA size_t stage_table_words(const struct input_stage *stage)
{
    const struct column_op *last = stage->ops && stage->op_count ? &stage->ops[stage->op_count - 1] : NULL;
    return last ? (size_t)last->table + last->table_size : 0;
}

/* Of the operations with their tables. */
FORMULA size_t stage_bytes(const struct input_stage *stage)
{
    return stage->op_count * sizeof(struct column_op) + stage_table_words(stage) * sizeof(float);
}

/* ---- The formulas ---- */

FORMULA double filled_value(const struct column_op *op, double raw)
{
    return isnan(raw) ? op->fill : raw;
}

FORMULA double standard_score(const struct column_op *op, double raw)
{
    return (filled_value(op, raw) - op->offset) * op->scale;
}

/* A NaN stays. */
FORMULA float within_limit(float x, float limit)
{
    return limit > 0 && fabsf(x) > limit ? copysignf(limit, x) : x;
}

FORMULA float smooth_clip(float x, float gain)
{
    return x / sqrtf(1 + x * gain * (x * gain));
}

/* What the limit applies to. */
FORMULA float unlimited_value(const struct column_op *op, double raw)
{
    const float z = (float)standard_score(op, raw);
    return op->kind == COLUMN_OP_LOG ? copysignf(log1pf(fabsf(z)), z) * op->gain + op->shift : z;
}

FORMULA bool column_is_wild(const struct column_op *op, double raw)
{
    return op->limit > 0 && fabsf(unlimited_value(op, raw)) > op->limit;
}

/* From 0 to 1 within the bin. */
FORMULA float place_in_bin(const struct column_op *op, const float *table, double raw, uint32_t i)
{
    return ((float)standard_score(op, raw) - table[BIN_STARTS * op->width + i]) *
           table[BIN_SLOPES * op->width + i];
}

/* How far the value is past the peak of input i, the shorter way round. Peaks are 1 apart. */
FORMULA float past_peak(const struct column_op *op, double raw, uint32_t i)
{
    const double z = standard_score(op, raw);
    const float width = (float)op->width, past = (float)(z - floor(z)) * width - (float)i;
    return past > width / 2 ? past - width : past;
}

FORMULA double weekday_of(const struct column_op *op, double raw)
{
    const double day = floor(standard_score(op, raw));
    return day - floor((day + 0.5) / op->width) * op->width;
}

/* Input `op->first + i`. `x` is the raw value, but for a lookup the place of its embedding in the table. */
FORMULA float column_op_value(const struct column_op *op, const float *table, double x, uint32_t i)
{
    switch (op->kind) {
    case COLUMN_OP_SCALE:
    case COLUMN_OP_LOG:
        return within_limit(unlimited_value(op, x), op->limit);
    case COLUMN_OP_ONE_HOT:
        return filled_value(op, x) == op->offset + i ? 1.0F : 0.0F;
    case COLUMN_OP_MISSING:
        return isnan(x) ? 1.0F : 0.0F;
    case COLUMN_OP_CLIP:
        return smooth_clip(within_limit(unlimited_value(op, x), op->limit), op->gain);
    case COLUMN_OP_BINS: {
        const float place = place_in_bin(op, table, x, i);
        return (place < 0 ? 0 : place > 1 ? 1 : place) * op->gain - table[BIN_MEANS * op->width + i];
    }
    case COLUMN_OP_FREQUENT:
        return (float)x == table[i] ? 1.0F : 0.0F;
    case COLUMN_OP_CYCLE: {
        const float distance = fabsf(past_peak(op, x, i));
        return distance < 1 ? 1 - distance : 0;
    }
    case COLUMN_OP_WEEKDAY:
        return weekday_of(op, x) == i ? 1.0F : 0.0F;
    case COLUMN_OP_LOOKUP:
        return table[(uint32_t)x + i];
    }
    return NAN;
}

/* Its derivative by the raw value. */
FORMULA float column_op_derivative(const struct column_op *op, const float *table, double raw, uint32_t i)
{
    if (isnan(raw) || column_is_wild(op, raw))
        return 0;
    const float z = (float)standard_score(op, raw), scale = (float)op->scale;
    switch (op->kind) {
    case COLUMN_OP_SCALE:
        return scale;
    case COLUMN_OP_CLIP: {
        const float square = 1 + z * op->gain * (z * op->gain);
        return scale / (square * sqrtf(square));
    }
    case COLUMN_OP_LOG:
        return scale * op->gain / (1 + fabsf(z));
    case COLUMN_OP_BINS: {
        const float place = place_in_bin(op, table, raw, i);
        return place >= 0 && place < 1 ? scale * table[BIN_SLOPES * op->width + i] * op->gain : 0;
    }
    case COLUMN_OP_CYCLE: {
        const float past = past_peak(op, raw, i);
        return past >= -1 && past < 1 ? (past < 0 ? scale : -scale) * (float)op->width : 0;
    }
    case COLUMN_OP_ONE_HOT:
    case COLUMN_OP_MISSING:
    case COLUMN_OP_FREQUENT:
    case COLUMN_OP_WEEKDAY:
    case COLUMN_OP_LOOKUP:
        return 0;
    }
    return NAN;
}

struct input_span {
    uint32_t begin, end;
};

/* All of an operation's inputs outside this span are 0, so a category costs the same however many there are.
 */
FORMULA struct input_span column_op_span(const struct column_op *op, double x)
{
    struct input_span span = {0, op->width};
    if (op->kind == COLUMN_OP_ONE_HOT || op->kind == COLUMN_OP_WEEKDAY) {
        const double place =
            op->kind == COLUMN_OP_WEEKDAY ? weekday_of(op, x) : filled_value(op, x) - op->offset;
        span.begin = place >= 0 && place < op->width ? (uint32_t)place : 0;
        span.end = span.begin + 1;
    }
    return span;
}

/* Writes an operation's inputs into a row that starts as zeros. */
FORMULA void column_op_write(const struct column_op *op, const float *table, double x, float *row)
{
    const struct input_span span = column_op_span(op, x);
    for (uint32_t i = span.begin; i != span.end; i++)
        row[op->first + i] = column_op_value(op, table, x, i);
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
