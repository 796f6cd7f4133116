/* The input stage in ONNX. All the operations of one kind run as one, over a tensor that has the raw column
 * of each of their inputs. The results are joined, and then put in the order of the inputs. */
#include "format/base/numeric.h"
#include "runtime/exchange/c/embeddings.h"
#include "runtime/exchange/onnx/export.h"

struct encoding {
    struct builder *b;
    const struct input_stage *stage;
    enum column_op_kind kind;
    int type;           /* of the raw columns */
    struct operand raw; /* all of them */
    int axis;           /* of lookups, whose constants are meant */
};

/* In floats an offset is the sum of two, where the second matters. ABSENT is the input for a missing value.
 * FIRST_ENTRY and what follows it place a lookup among the keys and embeddings of all. */
/* clang-format off */
enum constant {
    COLUMN, OFFSET, OFFSET_REST, SCALE, ABSENT, CATEGORY, LIMIT, GAIN, SHIFT, PLACE, WIDTH,
    START, SLOPE, MEAN, CELLS, FIRST_ENTRY, LAST_ENTRY, FIRST_FLOAT
};
static const char *const stems[] = {
    "columns", "offsets", "remainders", "scales", "fills", "categories", "limits", "gains", "shifts", "places", "widths",
    "starts", "slopes", "means", "cells", "first_entries", "last_entries", "first_floats"
};
/* clang-format on */

#define NO_LIMIT 0x1p64

/* Of the lookups before one. */
struct earlier {
    double entries, floats;
};

static double lookup_constant(const struct encoding *e, const struct column_op *op, uint32_t i,
                              enum constant constant, struct earlier earlier)
{
    const struct lookup *lookup = lookup_of(e->stage, op);
    const struct lookup_axis *axis = &lookup->axes[e->axis];
    const double constants[] = {[COLUMN] = axis->column,
                                [OFFSET] = axis->offset,
                                [SCALE] = axis->scale,
                                [WIDTH] = op->width,
                                [CELLS] = axis->cells,
                                [FIRST_ENTRY] = earlier.entries,
                                [LAST_ENTRY] = earlier.entries + lookup->entries - 1,
                                [FIRST_FLOAT] = earlier.floats - earlier.entries * op->width + i};
    return constants[constant];
}

static double constant_of(const struct encoding *e, const struct column_op *op, uint32_t i,
                          enum constant constant)
{
    const float *table = column_op_table(e->stage, op);
    if (constant >= START)
        return table[(constant - START) * op->width + i];
    const double rest = op->offset - (float)op->offset;
    const double constants[] = {[COLUMN] = op->column,
                                [OFFSET] = op->offset,
                                [OFFSET_REST] = fabs(rest * op->scale) > 2e-7 ? rest : 0,
                                [SCALE] = op->scale,
                                [ABSENT] = column_op_value(op, table, NAN, i),
                                [CATEGORY] = op->kind == COLUMN_OP_FREQUENT ? table[i] : op->offset + i,
                                [LIMIT] = op->limit > 0    ? op->limit
                                          : op->scale == 0 ? 1
                                                           : NO_LIMIT,
                                [GAIN] = op->gain,
                                [SHIFT] = op->shift,
                                [PLACE] = i,
                                [WIDTH] = op->width};
    return constants[constant];
}

/* A vector with that constant for each input of this kind. Left out if they all are `neutral`. */
static struct operand constants(const struct encoding *e, enum constant constant, int type, double neutral)
{
    const bool lookups = e->kind == COLUMN_OP_LOOKUP;
    struct byte_writer items = {0};
    struct earlier earlier = {0};
    bool needed = false;
    for (const struct column_op *op = e->stage->ops; op < e->stage->ops + e->stage->op_count; op++) {
        if (op->kind != e->kind)
            continue;
        for (uint32_t i = 0; i < op->width; i++) {
            const double number =
                lookups ? lookup_constant(e, op, i, constant, earlier) : constant_of(e, op, i, constant);
            needed |= isnan(neutral) ? !isnan(number) : number != neutral;
            if (type == ONNX_INT64)
                snni_put_u64(&items, (uint64_t)(int64_t)number);
            else if (type == ONNX_DOUBLE)
                snni_put_f64(&items, number);
            else
                snni_put_f32(&items, (float)number);
        }
        const double entries = lookups ? lookup_of(e->stage, op)->entries : 0;
        earlier = (struct earlier){earlier.entries + entries, earlier.floats + entries * op->width};
    }
    items.size = needed ? items.size : 0;
    return snni_build_vector(e->b, stems[constant], type, items);
}

/* `x` is of that type. */
static struct operand apply(const struct encoding *e, char *op_type, struct operand x, int type,
                            enum constant constant, double neutral)
{
    const struct operand numbers = constants(e, constant, type, neutral);
    return *numbers.name ? binary(e->b, op_type, x, numbers) : x;
}

static struct operand cast(const struct encoding *e, struct operand x, int type)
{
    return snni_build_step(e->b, (struct step){"Cast", {x}, .attributes = {{.name = "to", type}}});
}

static struct operand where(const struct encoding *e, struct operand test, struct operand then,
                            struct operand otherwise)
{
    return snni_build_step(e->b, (struct step){"Where", .inputs = {test, then, otherwise}});
}

static struct operand exact_scalar(const struct encoding *e, double value)
{
    return snni_build_constant(e->b, "scalar", ONNX_DOUBLE, &value, 0, 0);
}

static struct operand whole_scalar(const struct encoding *e, int64_t value)
{
    return snni_build_constant(e->b, "scalar", ONNX_INT64, &value, 0, 0);
}

/* `unfilled` is what `x` has where a value is missing. */
static struct operand filled(const struct encoding *e, struct operand raw, struct operand x, double unfilled)
{
    const struct operand fills = constants(e, ABSENT, ONNX_FLOAT, unfilled);
    return *fills.name ? where(e, unary(e->b, "IsNaN", raw), fills, x) : x;
}

/* z, in doubles. */
static struct operand exact_score(const struct encoding *e, struct operand raw)
{
    const struct operand x = e->type == ONNX_DOUBLE ? raw : cast(e, raw, ONNX_DOUBLE);
    return apply(e, "Mul", apply(e, "Sub", x, ONNX_DOUBLE, OFFSET, 0), ONNX_DOUBLE, SCALE, 1);
}

/* z, in floats. */
static struct operand score(const struct encoding *e, struct operand raw)
{
    if (e->type == ONNX_DOUBLE)
        return cast(e, exact_score(e, raw), ONNX_FLOAT);
    const struct operand x = apply(e, "Sub", raw, ONNX_FLOAT, OFFSET, 0);
    return apply(e, "Mul", apply(e, "Sub", x, ONNX_FLOAT, OFFSET_REST, 0), ONNX_FLOAT, SCALE, 1);
}

/* Clip takes one pair of bounds, so each input is measured in its own limit for that. */
static struct operand limited(const struct encoding *e, struct operand x)
{
    bool any = false;
    for (const struct column_op *op = e->stage->ops; op < e->stage->ops + e->stage->op_count; op++)
        any |= op->kind == e->kind && op->limit > 0;
    if (!any)
        return x;
    const struct operand limits = constants(e, LIMIT, ONNX_FLOAT, NAN);
    const struct step clip = {"Clip",
                              .inputs = {binary(e->b, "Div", x, limits), scalar(e->b, -1), scalar(e->b, 1)}};
    return binary(e->b, "Mul", snni_build_step(e->b, clip), limits);
}

/* ---- The kinds ---- */

static struct operand encode_scale(const struct encoding *e, struct operand raw)
{
    return filled(e, raw, limited(e, score(e, raw)), NAN);
}

static struct operand encode_one_hot(const struct encoding *e, struct operand raw)
{
    return filled(e, raw, cast(e, apply(e, "Equal", raw, e->type, CATEGORY, NAN), ONNX_FLOAT), 0);
}

static struct operand encode_frequent(const struct encoding *e, struct operand raw)
{
    return encode_one_hot(e, raw);
}

static struct operand encode_missing(const struct encoding *e, struct operand raw)
{
    return cast(e, unary(e->b, "IsNaN", raw), ONNX_FLOAT);
}

static struct operand encode_clip(const struct encoding *e, struct operand raw)
{
    const struct operand z = limited(e, score(e, raw)), bent = apply(e, "Mul", z, ONNX_FLOAT, GAIN, 1);
    const struct operand square = binary(e->b, "Add", binary(e->b, "Mul", bent, bent), scalar(e->b, 1));
    return filled(e, raw, binary(e->b, "Div", z, unary(e->b, "Sqrt", square)), NAN);
}

static struct operand encode_log(const struct encoding *e, struct operand raw)
{
    const struct operand z = score(e, raw);
    const struct operand size =
        unary(e->b, "Log", binary(e->b, "Add", unary(e->b, "Abs", z), scalar(e->b, 1)));
    const struct operand x =
        apply(e, "Mul", binary(e->b, "Mul", size, unary(e->b, "Sign", z)), ONNX_FLOAT, GAIN, 1);
    return filled(e, raw, limited(e, apply(e, "Add", x, ONNX_FLOAT, SHIFT, 0)), NAN);
}

static struct operand encode_bins(const struct encoding *e, struct operand raw)
{
    struct operand x = apply(e, "Sub", cast(e, exact_score(e, raw), ONNX_FLOAT), ONNX_FLOAT, START, 0);
    x = apply(e, "Mul", x, ONNX_FLOAT, SLOPE, 1);
    x = snni_build_step(e->b, (struct step){"Clip", .inputs = {x, scalar(e->b, 0), scalar(e->b, 1)}});
    return filled(e, raw, apply(e, "Sub", apply(e, "Mul", x, ONNX_FLOAT, GAIN, 1), ONNX_FLOAT, MEAN, 0), NAN);
}

static struct operand encode_cycle(const struct encoding *e, struct operand raw)
{
    const struct operand z = exact_score(e, raw), widths = constants(e, WIDTH, ONNX_FLOAT, NAN);
    const struct operand turn = cast(e, binary(e->b, "Sub", z, unary(e->b, "Floor", z)), ONNX_FLOAT);
    const struct operand one_way =
        unary(e->b, "Abs", apply(e, "Sub", binary(e->b, "Mul", turn, widths), ONNX_FLOAT, PLACE, 0));
    const struct operand distance = binary(e->b, "Min", one_way, binary(e->b, "Sub", widths, one_way));
    return filled(e, raw, unary(e->b, "Relu", binary(e->b, "Sub", scalar(e->b, 1), distance)), NAN);
}

static struct operand encode_weekday(const struct encoding *e, struct operand raw)
{
    const struct operand day = cast(e, unary(e->b, "Floor", exact_score(e, raw)), ONNX_INT64);
    const struct operand weekday = apply(e, "Mod", day, ONNX_INT64, WIDTH, NAN);
    return filled(e, raw, cast(e, apply(e, "Equal", weekday, ONNX_INT64, PLACE, NAN), ONNX_FLOAT), NAN);
}

static struct operand cells(const struct encoding *e, struct operand raw)
{
    struct operand x = binary(e->b, "Max", unary(e->b, "Floor", exact_score(e, raw)),
                              exact_scalar(e, CELL_BELOW - FIRST_CELL));
    x = binary(e->b, "Add", apply(e, "Min", x, ONNX_DOUBLE, CELLS, NAN), exact_scalar(e, FIRST_CELL));
    return cast(e, where(e, unary(e->b, "IsNaN", raw), exact_scalar(e, CELL_OF_MISSING), x), ONNX_INT64);
}

/* A binary search in each lookup's own part of the keys, with a step for each bit of the longest. */
static struct operand find_entries(const struct encoding *e, struct operand key, struct operand keys,
                                   int64_t most_entries)
{
    const struct operand first = constants(e, FIRST_ENTRY, ONNX_INT64, NAN);
    const struct operand last = constants(e, LAST_ENTRY, ONNX_INT64, NAN);
    struct operand at = first;
    int64_t step = 1;
    while (2 * step < most_entries)
        step *= 2;
    for (; step; step /= 2) {
        const struct operand next = binary(e->b, "Min", binary(e->b, "Add", at, whole_scalar(e, step)), last);
        at = where(e, binary(e->b, "Greater", binary(e->b, "Gather", keys, next), key), at, next);
    }
    return where(e, binary(e->b, "Equal", binary(e->b, "Gather", keys, at), key), at, first);
}

static struct operand encode_lookup(const struct encoding *e, struct operand raw)
{
    struct byte_writer keys = {0}, embeddings = {0};
    uint32_t most_entries = 0;
    for (const struct column_op *op = e->stage->ops; op < e->stage->ops + e->stage->op_count; op++)
        if (op->kind == COLUMN_OP_LOOKUP) {
            snni_put_embeddings(e->stage, op, &keys, &embeddings);
            most_entries = (uint32_t)larger(most_entries, lookup_of(e->stage, op)->entries);
        }
    struct encoding second = *e;
    second.axis = 1;
    const struct operand other =
        along_row(e->b, "Gather", e->raw, constants(&second, COLUMN, ONNX_INT64, NAN));
    struct operand key = binary(e->b, "Mul", cells(e, raw), whole_scalar(e, KEY_RADIX));
    key = binary(e->b, "Add", binary(e->b, "Add", key, cells(&second, other)), whole_scalar(e, 1));
    const struct operand entry =
        find_entries(e, key, snni_build_vector(e->b, "keys", ONNX_INT64, keys), most_entries);
    const struct operand place =
        apply(e, "Add", apply(e, "Mul", entry, ONNX_INT64, WIDTH, 1), ONNX_INT64, FIRST_FLOAT, 0);
    return binary(e->b, "Gather", snni_build_vector(e->b, "embeddings", ONNX_FLOAT, embeddings), place);
}

#define ENCODER(kind, name) [kind] = encode_##name,
static struct operand (*const encoders[])(const struct encoding *, struct operand) = {COLUMN_OPS(ENCODER)};

struct operand snni_onnx_input_stage(struct builder *b, const struct input_stage *stage, struct operand raw,
                                     int type)
{
    struct encoding e = {b, stage, COLUMN_OP_SCALE, type, raw, 0};
    if (!stage->ops || stage_only_scales(stage))
        return stage->ops ? encode_scale(&e, raw) : raw;

    struct operand joined = {""};
    uint64_t next_place[COLUMN_OP_KINDS], width = 0; /* in the joined tensor */
    for (int kind = 0; kind < COLUMN_OP_KINDS; kind++) {
        e.kind = (enum column_op_kind)kind;
        next_place[kind] = width;
        for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
            width += op->kind == e.kind ? op->width : 0;
        if (width == next_place[kind])
            continue;
        const struct operand columns = along_row(b, "Gather", raw, constants(&e, COLUMN, ONNX_INT64, NAN));
        const struct operand part = encoders[kind](&e, columns);
        joined = *joined.name ? along_row(b, "Concat", joined, part) : part;
    }

    struct byte_writer places = {0};
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
        for (uint32_t i = 0; i < op->width; i++)
            snni_put_u64(&places, next_place[op->kind]++);
    return along_row(b, "Gather", joined, snni_build_vector(b, "order", ONNX_INT64, places));
}
