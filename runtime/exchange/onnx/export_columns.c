/* The input stage in ONNX. All the operations of one kind run as one, over a tensor that has the raw column
 * of each of their inputs. The results are joined, and then put in the order of the inputs. */
#include "runtime/exchange/onnx/export.h"

struct encoding {
    struct builder *b;
    const struct input_stage *stage;
    enum column_op_kind kind;
    int type; /* of the raw columns */
};

/* In floats an offset is the sum of two, where the second matters. ABSENT is the input for a missing value.
 */
enum constant { COLUMN, OFFSET, OFFSET_REST, SCALE, ABSENT };

static double constant_of(const struct column_op *op, uint32_t i, enum constant constant)
{
    const double rest = op->offset - (float)op->offset;
    const double constants[] = {op->column, op->offset + i, fabs(rest * op->scale) > 2e-7 ? rest : 0,
                                op->scale, column_op_value(op, NAN, i)};
    return constants[constant];
}

/* A vector with that constant for each input of this kind. Left out if they all are `neutral`. */
static struct operand constants(const struct encoding *e, enum constant constant, int type, double neutral)
{
    static const char *const stems[] = {"columns", "offsets", "remainders", "scales", "fills"};
    struct byte_writer items = {0};
    bool needed = false;
    for (const struct column_op *op = e->stage->ops; op < e->stage->ops + e->stage->op_count; op++)
        for (uint32_t i = 0; op->kind == e->kind && i < op->width; i++) {
            const double number = constant_of(op, i, constant);
            needed |= isnan(neutral) ? !isnan(number) : number != neutral;
            if (type == ONNX_INT64)
                snni_put_u64(&items, (uint64_t)number);
            else if (type == ONNX_DOUBLE)
                snni_put_f64(&items, number);
            else
                snni_put_f32(&items, (float)number);
        }
    items.size = needed ? items.size : 0;
    return snni_build_vector(e->b, stems[constant], type, items);
}

static struct operand apply(const struct encoding *e, char *op_type, struct operand x, enum constant constant,
                            double neutral)
{
    const struct operand numbers = constants(e, constant, e->type, neutral);
    return *numbers.name ? binary(e->b, op_type, x, numbers) : x;
}

static struct operand as_floats(const struct encoding *e, struct operand x)
{
    return snni_build_step(e->b, (struct step){"Cast", {x}, .attributes = {{.name = "to", ONNX_FLOAT}}});
}

/* `unfilled` is what `x` has where a value is missing. */
static struct operand filled(const struct encoding *e, struct operand raw, struct operand x, double unfilled)
{
    const struct operand fills = constants(e, ABSENT, ONNX_FLOAT, unfilled);
    if (!*fills.name)
        return x;
    return snni_build_step(e->b, (struct step){"Where", .inputs = {unary(e->b, "IsNaN", raw), fills, x}});
}

static struct operand encode_scale(const struct encoding *e, struct operand raw)
{
    struct operand x = apply(e, "Sub", raw, OFFSET, 0);
    if (e->type == ONNX_FLOAT)
        x = apply(e, "Sub", x, OFFSET_REST, 0);
    x = apply(e, "Mul", x, SCALE, 1);
    return filled(e, raw, e->type == ONNX_FLOAT ? x : as_floats(e, x), NAN);
}

static struct operand encode_one_hot(const struct encoding *e, struct operand raw)
{
    return filled(e, raw, as_floats(e, apply(e, "Equal", raw, OFFSET, NAN)), 0);
}

static struct operand encode_missing(const struct encoding *e, struct operand raw)
{
    return as_floats(e, unary(e->b, "IsNaN", raw));
}

#define ENCODER(kind, name) [kind] = encode_##name,
static struct operand (*const encoders[])(const struct encoding *, struct operand) = {COLUMN_OPS(ENCODER)};

struct operand snni_onnx_input_stage(struct builder *b, const struct input_stage *stage, struct operand raw,
                                     int type)
{
    struct encoding e = {b, stage, COLUMN_OP_SCALE, type};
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
