/* The input stage in C: a table of its operations, and a routine for each kind.
 *
 * The result must not change under -ffast-math, which drops tests for NaN and regroups sums. So a missing
 * value is told by its bits, and a raw value passes through a volatile between the two parts of its offset.
 */
#include "runtime/exchange/c/export.h"

/* A routine gets `x`, the column's value less the offset, and writes the inputs from `y` on. */
struct column_routine {
    const char *body;
    double unfilled; /* the `x` of a missing value that the operation does not fill */
};

static const struct column_routine routine_scale = {"    (void)missing;\n"
                                                    "    *y = x * op->scale;\n",
                                                    NAN};

static const struct column_routine routine_one_hot = {
    "    (void)missing;\n"
    "    for (long i = 0; i < op->width; i++)\n"
    "        y[i] = x >= (float)i && x <= (float)i ? 1.0f : 0.0f;\n",
    -1};

static const struct column_routine routine_missing = {"    (void)op, (void)x;\n"
                                                      "    *y = missing ? 1.0f : 0.0f;\n",
                                                      0};

#define ROUTINE(kind, name) [kind] = {"encode_" #name, &routine_##name},
static const struct {
    const char *name;
    const struct column_routine *routine;
} kinds[] = {COLUMN_OPS(ROUTINE)};

#define PARAMETERS "(const struct column_op *op, float x, int missing, float *y)"

static void put_table(struct byte_writer *out, const struct input_stage *stage)
{
    snni_put_format(
        out, "/* How a column becomes inputs. The offset is the sum of two floats, which keeps its digits.\n"
             " * `fill` stands for a missing value, less the offset. */\n"
             "struct column_op {\n"
             "    void (*encode)" PARAMETERS ";\n"
             "    long column, width;\n"
             "    float offset, offset_rest, scale, fill;\n"
             "};\n\n");
    bool defined[COLUMN_OP_KINDS] = {0};
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
        if (!defined[op->kind])
            snni_put_format(out, "static void %s" PARAMETERS "\n{\n%s}\n\n", kinds[op->kind].name,
                            kinds[op->kind].routine->body);
        defined[op->kind] = true;
    }
    snni_put_format(out, "static const struct column_op column_ops[] = {\n");
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
        snni_put_format(out, "    {%s, %u, %u, ", kinds[op->kind].name, op->column, op->width);
        snni_c_float(out, op->offset, ", ");
        snni_c_float(out, op->offset - (float)op->offset, ", ");
        snni_c_float(out, op->scale, ", ");
        snni_c_float(out, isnan(op->fill) ? kinds[op->kind].routine->unfilled : op->fill - op->offset,
                     "},\n");
    }
    snni_put_format(out, "};\n\n");
}

static void put_function(struct byte_writer *out, const struct input_stage *stage, size_t columns,
                         bool doubles)
{
    const char *type = doubles ? "double" : "float";
    snni_put_format(out, "static void encode_%s(const %s *in, float *x)\n{\n", type, type);
    if (!stage->ops) {
        snni_put_format(out, "    memcpy(x, in, %zu * sizeof *x);\n}\n\n", columns);
        return;
    }
    snni_put_format(
        out,
        "    for (const struct column_op *op = column_ops; op < column_ops + %u; x += op->width, op++) {\n"
        "        /* The bits and the volatile keep this right under -ffast-math. */\n"
        "        uint%d_t bits;\n"
        "        memcpy(&bits, &in[op->column], sizeof bits);\n"
        "        const int missing = bits << 1 > %s;\n"
        "        const volatile float near_zero = (float)(in[op->column] - (%s)op->offset);\n"
        "        op->encode(op, missing ? op->fill : near_zero - op->offset_rest, missing, x);\n"
        "    }\n"
        "}\n\n",
        stage->op_count, doubles ? 64 : 32, doubles ? "0xffe0000000000000u" : "0xff000000u", type);
}

void snni_c_input_stage(struct byte_writer *out, const struct input_stage *stage, size_t columns,
                        bool doubles)
{
    if (stage->ops)
        put_table(out, stage);
    put_function(out, stage, columns, false);
    if (doubles)
        put_function(out, stage, columns, true);
}
