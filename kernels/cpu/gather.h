/* Brings rows of inputs into a batch. Sources are not padded, so nothing past the end of a row is read. */
#ifndef SNN_KERNELS_CPU_GATHER_H
#define SNN_KERNELS_CPU_GATHER_H

#include "kernels/cpu/random.h"

static inline void order_rows(const struct examples *examples, const struct step *step, uint32_t first,
                              size_t count, uint32_t *order)
{
    for (size_t r = 0; r < count; r++)
        order[r] = step->first + first + (uint32_t)r;
    for (size_t r = 0; step->order_key && r < count; r += PERMUTED)
        permute_all(step->order_key, order + r, least(count - r, PERMUTED), examples->count);
    for (size_t r = 0; examples->subset && r < count; r++)
        order[r] = examples->subset[order[r]];
}

PRIMITIVE void gather_row(const struct examples *examples, const void *source, size_t width, float *out)
{
    const float *scale = examples->scale, *shift = examples->shift, *floats = source;
    const uint8_t *bytes = examples->type == VALUES_BYTE ? source : NULL;
    if (width < LANES) {
        for (size_t i = 0; i < width; i++) {
            const float x = bytes ? (float)bytes[i] : floats[i];
            out[i] = scale ? x * scale[i] + shift[i] : x;
        }
        return;
    }
    for (size_t next = 0; next < width; next += LANES) {
        const size_t i = least(next, width - LANES); /* the last vector overlaps the one before */
        const vector x = bytes ? load_bytes(bytes + i) : load(floats + i);
        store(out + i, scale ? fused(x, load(scale + i), load(shift + i)) : x);
    }
}

PRIMITIVE void prefetch_row(const char *row, size_t length)
{
    for (size_t i = 0; i < length + 63; i += 64)
        __builtin_prefetch(row + least(i, length - 1));
}

/* COLUMN_OP_BINS, for at least a vector of them. */
PRIMITIVE void write_bins(const struct column_op *op, const float *table, float z, float *out)
{
    const size_t width = op->width;
    for (size_t next = 0; next < width; next += LANES) {
        const size_t i = least(next, width - LANES);
        const vector place =
            (z - load(table + BIN_STARTS * width + i)) * load(table + BIN_SLOPES * width + i);
        const vector share = at_most(at_least(place, splat(0)), splat(1));
        store(out + i, share * op->gain - load(table + BIN_MEANS * width + i));
    }
}

/* Fewer of them, and COLUMN_OP_FREQUENT, over vectors of four. */
enum { QUAD = 4 };
typedef float quad __attribute__((vector_size(4 * QUAD), aligned(4)));
typedef int32_t quad_mask __attribute__((vector_size(4 * QUAD)));

PRIMITIVE void write_quads(const struct column_op *op, const float *table, double raw, float *out)
{
    const float x = (float)(op->kind == COLUMN_OP_BINS ? standard_score(op, raw) : raw);
    const quad_mask one = (quad_mask)((quad){0} + 1.0F);
    const size_t width = op->width;
    if (op->kind == COLUMN_OP_BINS && width >= LANES) {
        write_bins(op, table, x, out);
        return;
    }
    for (size_t next = 0; next < width; next += QUAD) {
        const size_t i = least(next, width - QUAD); /* the last vector overlaps the one before */
        if (op->kind == COLUMN_OP_FREQUENT) {
            *(quad *)(out + i) = (quad)((*(const quad *)(table + i) == x) & one);
            continue;
        }
        const quad place = (x - *(const quad *)(table + BIN_STARTS * width + i)) *
                           *(const quad *)(table + BIN_SLOPES * width + i);
        const quad_mask past = place > 1.0F;
        const quad share = (quad)((past & one) | (~(past | (place < 0.0F)) & (quad_mask)place));
        *(quad *)(out + i) = share * op->gain - *(const quad *)(table + BIN_MEANS * width + i);
    }
}

/* `kind` is a constant here, which leaves only its formula in the loop. */
PRIMITIVE void run_column_op(enum column_op_kind kind, struct column_op op, const struct rows *rows,
                             const struct examples *examples, const uint32_t *order)
{
    op.kind = kind;
    const struct examples from = *examples;
    const struct matrix out = rows->out;
    const float *table = column_op_table(&from.stage, &op);
    const bool by_quads = (kind == COLUMN_OP_BINS || kind == COLUMN_OP_FREQUENT) && op.width >= QUAD;
    for (size_t r = 0, count = rows->count; r < count; r++) {
        const double operand = column_op_operand(&from, order[r], &op);
        if (by_quads)
            write_quads(&op, table, operand, row_of(out, r) + op.first);
        else
            column_op_write(&op, table, operand, row_of(out, r));
    }
}

/* Takes each operation down all the rows, which are fetched while the batch is cleared. */
static void encode_rows(const struct rows *rows, const struct examples *examples, const uint32_t *order)
{
    const struct input_stage *stage = &examples->stage;
    const size_t size = value_size(examples->type), length = stage->columns * size;
    for (size_t r = 0; r < rows->count; r++) {
        prefetch_row((const char *)examples->inputs + order[r] * examples->pitch * size, length);
        memset(row_of(rows->out, r), 0, stage->width * sizeof(float));
    }
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
        switch (op->kind) {
#define RUN(kind, name)                                  \
    case kind:                                           \
        run_column_op(kind, *op, rows, examples, order); \
        break;
            COLUMN_OPS(RUN)
#undef RUN
        }
}

/* Shuffled rows come from all over memory, so each is asked for this many bytes before its turn. */
enum { GATHER_AHEAD = 2048 };

static inline void gather_rows(const struct rows *rows, const struct examples *examples,
                               const uint32_t *order)
{
    if (examples->stage.ops) {
        encode_rows(rows, examples, order);
        return;
    }
    const size_t size = value_size(examples->type), pitch = examples->pitch * size;
    const size_t length = least(rows->width * size, GATHER_AHEAD), ahead = GATHER_AHEAD / (length + 63) + 1;
    const char *inputs = examples->inputs;
    for (size_t r = 0, asked = 1; r < rows->count; r++) {
        for (; asked < least(r + ahead + 1, rows->count); asked++)
            prefetch_row(inputs + order[asked] * pitch, length);
        gather_row(examples, inputs + order[r] * pitch, rows->width, row_of(rows->out, r));
    }
}

/* COLUMN_OP_SCALE over vectors, for a stage that only scales. */
enum { DOUBLE_LANES = LANES / 2 };
typedef float half_vector __attribute__((vector_size(2 * LANES), aligned(4)));
typedef int32_t half_mask __attribute__((vector_size(2 * LANES)));
typedef double doubles __attribute__((vector_size(4 * LANES), aligned(8)));
typedef int64_t double_mask __attribute__((vector_size(4 * LANES)));

PRIMITIVE void standardize_row(const float *raw, struct standard s, size_t width, float *out)
{
    size_t i = 0;
    for (; i + DOUBLE_LANES <= width; i += DOUBLE_LANES) {
        const doubles x = __builtin_convertvector(*(const half_vector *)(raw + i), doubles);
        const double_mask given = (double_mask)(x <= (double)INFINITY),
                          fill = (double_mask) * (const doubles *)(s.fill + i);
        const doubles filled = (doubles)((given & (double_mask)x) | (~given & fill));
        const doubles scaled = (filled - *(const doubles *)(s.offset + i)) * *(const doubles *)(s.scale + i);
        const half_mask z = (half_mask) __builtin_convertvector(scaled, half_vector), sign = z & INT32_MIN;
        const half_vector limit = *(const half_vector *)(s.limit + i);
        const half_mask wild = (limit > 0.0F) & ((half_vector)(z ^ sign) > limit);
        *(half_vector *)(out + i) = (half_vector)((wild & ((half_mask)limit | sign)) | (~wild & z));
    }
    for (; i < width; i++)
        out[i] = within_limit((float)(((isnan(raw[i]) ? s.fill[i] : raw[i]) - s.offset[i]) * s.scale[i]),
                              s.limit[i]);
}

static inline void standardize_rows(const struct rows *rows, const float *raw,
                                    const struct standard *standard)
{
    static const struct examples unscaled = {0};
    for (size_t r = 0; r < rows->count; r++)
        if (standard)
            standardize_row(raw + r * rows->width, *standard, rows->width, row_of(rows->out, r));
        else
            gather_row(&unscaled, raw + r * rows->width, rows->width, row_of(rows->out, r));
}

#endif
