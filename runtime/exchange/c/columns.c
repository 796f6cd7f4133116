/* The input stage in C: a table of its operations, and a routine for each kind.
 *
 * The result must not change under -ffast-math, which drops tests for NaN and regroups sums. So a missing
 * value is told by its bits, and a raw value passes through a volatile between the two parts of its offset.
 */
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "runtime/exchange/c/embeddings.h"
#include "runtime/exchange/c/export.h"

/* A routine gets `x`, the column's value less the offset, and writes the inputs from `y` on. */
struct column_routine {
    const char *body;
    double unfilled; /* the `x` of a missing value that the operation does not fill */
    bool exact;      /* it needs that in a double */
};

#define LIMIT_Z                                                                                            \
    "    z = op->limit > 0 && z > op->limit ? op->limit : op->limit > 0 && z < -op->limit ? -op->limit : " \
    "z;\n"

static const struct column_routine routine_scale = {"    (void)missing;\n"
                                                    "    float z = (float)(x * op->scale);\n" LIMIT_Z
                                                    "    *y = z;\n",
                                                    NAN, false};

static const struct column_routine routine_one_hot = {
    "    (void)missing;\n"
    "    for (long i = 0; i < op->width; i++)\n"
    "        y[i] = x >= (column_value)i && x <= (column_value)i ? 1.0f : 0.0f;\n",
    -1, false};

static const struct column_routine routine_missing = {"    (void)op, (void)x;\n"
                                                      "    *y = missing ? 1.0f : 0.0f;\n",
                                                      0, false};

static const struct column_routine routine_clip = {
    "    (void)missing;\n"
    "    float z = (float)(x * op->scale);\n" LIMIT_Z
    "    *y = z / sqrtf(1.0f + z * op->gain * z * op->gain);\n",
    NAN, false};

static const struct column_routine routine_log = {
    "    (void)missing;\n"
    "    float z = (float)(x * op->scale);\n"
    "    z = (z < 0 ? -log1pf(-z) : log1pf(z)) * op->gain + op->shift;\n" LIMIT_Z "    *y = z;\n",
    NAN, false};

static const struct column_routine routine_bins = {
    "    (void)missing;\n"
    "    const float *starts = op->table, *slopes = starts + op->width, *means = slopes + op->width;\n"
    "    const float z = (float)(x * op->scale);\n"
    "    for (long i = 0; i < op->width; i++) {\n"
    "        const float place = (z - starts[i]) * slopes[i];\n"
    "        y[i] = (place < 0 ? 0.0f : place > 1 ? 1.0f : place) * op->gain - means[i];\n"
    "    }\n",
    NAN, true};

static const struct column_routine routine_frequent = {
    "    (void)missing;\n"
    "    for (long i = 0; i < op->width; i++)\n"
    "        y[i] = (float)x >= op->table[i] && (float)x <= op->table[i] ? 1.0f : 0.0f;\n",
    -1, false};

static const struct column_routine routine_cycle = {
    "    const float width = (float)op->width, place = (float)(x * op->scale - floor(x * op->scale)) * "
    "width;\n"
    "    for (long i = 0; i < op->width; i++) {\n"
    "        const float past = place - (float)i, distance = fabsf(past > width / 2 ? past - width : past);\n"
    "        y[i] = !missing && distance < 1 ? 1 - distance : 0.0f;\n"
    "    }\n",
    0, true};

static const struct column_routine routine_weekday = {
    "    const long day = (long)fmod(floor(x * op->scale), (double)op->width);\n"
    "    for (long i = 0; i < op->width; i++)\n"
    "        y[i] = !missing && (day == i || day == i - op->width) ? 1.0f : 0.0f;\n",
    0, true};

/* A lookup is two operations. The first has no width, and leaves its cell where the second will write. */
static const struct column_routine routine_lookup = {
    "    const double place = x * op->scale, cells = (double)op->cells;\n"
    "    const uint32_t cell = missing ? 0u : place < 0 ? 1u : 2u + (uint32_t)(place < cells ? place : "
    "cells);\n"
    "    if (!op->width) {\n"
    "        memcpy(y, &cell, sizeof cell);\n"
    "        return;\n"
    "    }\n"
    "    uint32_t other;\n"
    "    memcpy(&other, y, sizeof other);\n"
    "    const uint64_t key = ((uint64_t)cell << 31) + other + 1;\n"
    "    long low = 0;\n"
    "    for (long high = op->entries; high - low > 1;) {\n"
    "        const long middle = (low + high) / 2;\n"
    "        *(op->keys[middle] <= key ? &low : &high) = middle;\n"
    "    }\n"
    "    memcpy(y, op->table + (op->keys[low] == key ? low : 0) * op->width, (size_t)op->width * sizeof "
    "*y);\n",
    0, true};

#define ROUTINE(kind, name) [kind] = {"encode_" #name, &routine_##name},
static const struct {
    const char *name;
    const struct column_routine *routine;
} kinds[] = {COLUMN_OPS(ROUTINE)};

#define PARAMETERS "(const struct column_op *op, column_value x, int missing, float *y)"

static void put_types(struct byte_writer *out, bool exact)
{
    snni_put_format(
        out,
        "typedef %s column_value;\n\n"
        "/* How a column becomes inputs. The offset is the sum of two numbers, which keeps its digits.\n"
        " * `fill` stands for a missing value, less the offset. Like `columns` in a row share one. */\n"
        "struct column_op {\n"
        "    void (*encode)" PARAMETERS ";\n"
        "    long column, columns, width;\n"
        "    column_value offset, offset_rest, scale, fill;\n"
        "    float limit, gain, shift;\n"
        "    const float *table;\n"
        "    const uint64_t *keys;\n"
        "    long entries, cells;\n"
        "};\n\n",
        exact ? "double" : "float");
}

/* Such a network needs the very inputs that the library computes. */
static bool magnifies_last_bits(const struct c_member *member)
{
    return member->program->fourier.octaves || snni_graph_has_grid(member->view.graph);
}

bool snni_c_column_routines(struct byte_writer *out, const struct c_member *members, size_t count)
{
    bool used[COLUMN_OP_KINDS] = {0}, any = false, exact = false;
    for (const struct c_member *member = members; member < members + count; member++)
        for (uint32_t i = 0; i < member->view.stage.op_count; i++) {
            const enum column_op_kind kind = member->view.stage.ops[i].kind;
            any = used[kind] = true;
            exact |= kinds[kind].routine->exact || magnifies_last_bits(member);
        }
    if (any)
        put_types(out, exact);
    for (size_t kind = 0; kind < COLUMN_OP_KINDS; kind++)
        if (used[kind])
            snni_put_format(out, "static void %s" PARAMETERS "\n{\n%s}\n\n", kinds[kind].name,
                            kinds[kind].routine->body);
    return exact;
}

/* ---- Tables, which are named for their operation's first input ---- */

enum { ITEMS_IN_LINE = 6 };

static void put_floats(struct byte_writer *out, const char *prefix, const struct column_op *op,
                       const float *values, size_t count)
{
    snni_put_format(out, "static const float %scolumn_table_%u[] = {", prefix, op->first);
    for (size_t i = 0; i < count; i++) {
        snni_put_format(out, i % ITEMS_IN_LINE ? " " : "\n    ");
        snni_c_float(out, values[i], ",");
    }
    snni_put_format(out, "\n};\n\n");
}

static void put_lookup_tables(struct byte_writer *out, const char *prefix, const struct input_stage *stage,
                              const struct column_op *op)
{
    struct byte_writer keys = {0}, embeddings = {0};
    snni_put_embeddings(stage, op, &keys, &embeddings);
    out->failed |= keys.failed || embeddings.failed;
    put_floats(out, prefix, op, (const float *)(const void *)embeddings.bytes,
               embeddings.size / sizeof(float));
    snni_put_format(out, "static const uint64_t %scolumn_keys_%u[] = {", prefix, op->first);
    struct byte_reader listed = read_bytes(keys.bytes, keys.size);
    for (size_t i = 0; listed.left; i++)
        snni_put_format(out, "%s%lluu,", i % ITEMS_IN_LINE ? " " : "\n    ",
                        (unsigned long long)snni_get_u64(&listed));
    snni_put_format(out, "\n};\n\n");
    free(keys.bytes);
    free(embeddings.bytes);
}

/* ---- Operations ---- */

static void put_value(struct byte_writer *out, double value, bool exact)
{
    const struct number_text number = snni_number_text(value, 17);
    if (exact && isfinite(value))
        snni_put_format(out, "%s%s, ", number.text, strpbrk(number.text, ".e") ? "" : ".0");
    else
        snni_c_float(out, value, ", ");
}

static bool scale_alike(const struct column_op *a, const struct column_op *b)
{
    return a->kind == b->kind && a->offset == b->offset && a->scale == b->scale && a->limit == b->limit &&
           a->gain == b->gain && a->shift == b->shift &&
           (a->fill == b->fill || (isnan(a->fill) && isnan(b->fill)));
}

uint32_t snni_c_like_columns(const struct input_stage *stage, uint32_t at)
{
    const struct column_op *first = &stage->ops[at];
    uint32_t count = 1;
    while (scales_a_number(first) && at + count < stage->op_count && scale_alike(first, first + count) &&
           first[count].column == first->column + count)
        count++;
    return count;
}

/* Up to its table. */
static void put_constants(struct byte_writer *out, const struct column_op *op, uint32_t columns, bool exact)
{
    snni_put_format(out, "    {%s, %u, %u, %u, ", kinds[op->kind].name, op->column, columns, op->width);
    put_value(out, op->offset, exact);
    put_value(out, exact ? 0 : op->offset - (float)op->offset, exact);
    put_value(out, op->scale, exact);
    put_value(out, isnan(op->fill) ? kinds[op->kind].routine->unfilled : op->fill - op->offset, exact);
    snni_c_float(out, op->limit, ", ");
    snni_c_float(out, op->gain, ", ");
    snni_c_float(out, op->shift, ", ");
}

static void put_lookup(struct byte_writer *out, const char *prefix, const struct column_op *op,
                       const struct lookup *lookup)
{
    for (int i = 1; i >= 0; i--) {
        const struct lookup_axis *axis = &lookup->axes[i];
        const struct column_op part = {op->kind,
                                       axis->column,
                                       .width = i ? 0 : op->width,
                                       .offset = axis->offset,
                                       .scale = axis->scale,
                                       .fill = NAN};
        put_constants(out, &part, 1, true);
        snni_put_format(out, "%scolumn_table_%u, %scolumn_keys_%u, %u, %u},\n", prefix, op->first, prefix,
                        op->first, lookup->entries, axis->cells);
    }
}

static void put_operations(struct byte_writer *out, const char *prefix, const struct input_stage *stage,
                           bool exact)
{
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
        if (op->kind == COLUMN_OP_LOOKUP)
            put_lookup_tables(out, prefix, stage, op);
        else if (op->table_size)
            put_floats(out, prefix, op, column_op_table(stage, op), op->table_size);
    snni_put_format(out, "static const struct column_op %scolumn_ops[] = {\n", prefix);
    for (uint32_t at = 0; at < stage->op_count; at += snni_c_like_columns(stage, at)) {
        const struct column_op *op = &stage->ops[at];
        if (op->kind == COLUMN_OP_LOOKUP) {
            put_lookup(out, prefix, op, lookup_of(stage, op));
            continue;
        }
        put_constants(out, op, snni_c_like_columns(stage, at), exact);
        if (op->table_size)
            snni_put_format(out, "%scolumn_table_%u, 0, 0, 0},\n", prefix, op->first);
        else
            snni_put_format(out, "0, 0, 0, 0},\n");
    }
    snni_put_format(out, "};\n\n");
}

static void put_function(struct byte_writer *out, const struct c_member *member, bool exact, bool doubles)
{
    const struct input_stage *stage = &member->view.stage;
    const char *type = doubles ? "double" : "float", *wider = exact ? "double" : type,
               *prefix = member->prefix;
    snni_put_format(out, "static void %sencode_%s(const %s *in, float *x)\n{\n", prefix, type, type);
    if (!stage->ops) {
        snni_put_format(out, "    memcpy(x, in, %u * sizeof *x);\n}\n\n", stage->columns);
        return;
    }
    snni_put_format(
        out,
        "    const struct column_op *op = %scolumn_ops, *end = op + sizeof %scolumn_ops / sizeof *op;\n"
        "    for (; op < end; op++)\n"
        "        for (long i = op->column; i < op->column + op->columns; i++, x += op->width) {\n"
        "            /* The bits and the volatile keep this right under -ffast-math. */\n"
        "            uint%d_t bits;\n"
        "            memcpy(&bits, &in[i], sizeof bits);\n"
        "            const int missing = bits << 1 > %s;\n"
        "            const volatile column_value near_zero = (column_value)((%s)in[i] - (%s)op->offset);\n"
        "            op->encode(op, missing ? op->fill : near_zero - op->offset_rest, missing, x);\n"
        "        }\n"
        "}\n\n",
        prefix, prefix, doubles ? 64 : 32, doubles ? "0xffe0000000000000u" : "0xff000000u", wider, wider);
}

void snni_c_input_stage(struct byte_writer *out, const struct c_member *member, bool exact, bool doubles)
{
    if (member->view.stage.ops)
        put_operations(out, member->prefix, &member->view.stage, exact);
    put_function(out, member, exact, false);
    if (doubles)
        put_function(out, member, exact, true);
}
