/* Launches in which each block takes a few rows through several operations. Shared memory is laid out like
 * the arena, with an operation for a stage: what is imported lives from the start, and a result until its
 * last reader. */
#include <string.h>

#include "runtime/plan/gpu/cost.h"
#include "runtime/plan/gpu/launch.h"
#include "runtime/plan/passes.h"

enum { OPERANDS = 5, MAX_PIECES = MAX_IMPORTS + 3 * MAX_ROW_OPS };

/* A piece of shared memory. */
struct piece {
    uint32_t name;
    struct buffer buffer;
};

/* A piece is named by its value, or by one of these plus its layer or operation. */
enum { NAME_TARGETS = 1 << 16, NAME_PARTIALS = 2 << 16, NAME_WEIGHTS = 3 << 16, NAME_BIASES = 4 << 16 };

struct packing {
    const struct site *site;
    struct rows_launch *launch;
    uint32_t end;  /* the operation after the stage's last */
    uint32_t now;  /* the operation at hand, from 0 */
    bool in_place; /* nothing goes through shared memory */
    bool overflowed;
    size_t imported_floats;
    int piece_count;
    struct piece pieces[MAX_PIECES];
};

static const struct operand ABSENT = {.shared = NOWHERE};

/* Until the pieces are placed, an operand's `shared` is the number of its piece. */
static int new_piece(struct packing *p, uint32_t name, size_t floats, uint32_t first, uint32_t last)
{
    p->pieces[p->piece_count] =
        (struct piece){name, {.bytes = floats * sizeof(float), .first = first, .last = last}};
    return p->piece_count++;
}

/* Something to read, of `rows` rows or else of the block's. It is imported unless it is there already. */
static struct operand reading(struct packing *p, uint32_t name, struct matrix source, int width, int rows)
{
    struct operand operand = {NOWHERE, source.pitch ? width + SKEW : 0, source};
    if (p->in_place || !source.at)
        return operand;
    for (int i = 0; i < p->piece_count; i++)
        if (p->pieces[i].name == name) {
            p->pieces[i].buffer.last = (uint32_t)larger(p->pieces[i].buffer.last, p->now);
            operand.shared = i;
            return operand;
        }
    if (p->launch->import_count == MAX_IMPORTS) {
        p->overflowed = true;
        return operand;
    }
    const size_t floats = (size_t)(rows ? rows : 1 << p->launch->rows_log2) *
                          larger((size_t)operand.shared_pitch, (size_t)width);
    operand.shared = new_piece(p, name, floats, 0, p->now);
    p->launch->imports[p->launch->import_count++] = (struct import){operand, rows, divisor_of(width / 4)};
    p->imported_floats += floats;
    return operand;
}

static struct operand reading_value(struct packing *p, uint16_t value)
{
    const struct matrix source = snni_site_value(p->site, value);
    return reading(p, value, source, source.pitch, 0);
}

/* A result is copied out while the next operation starts, so it must outlive that one. */
static struct operand writing(struct packing *p, uint16_t value)
{
    const struct matrix home = snni_site_value(p->site, value);
    if (p->in_place || value == NONE)
        return (struct operand){NOWHERE, 0, home};
    const bool exported = readers_from(p->site->program, p->end, value) > 0;
    const size_t floats = (size_t)(home.pitch + SKEW) << p->launch->rows_log2;
    return (struct operand){new_piece(p, value, floats, p->now, p->now + exported), home.pitch + SKEW,
                            exported ? home : (struct matrix){0}};
}

/* Warps share the depth if the layer has too few units for all of them, down to two steps of 8 each. */
static int splits_log2(const struct row_op *op)
{
    int log = 0;
    while (op->out_pitch / 16 << (log + 1) <= ROWS_THREADS / WARP && 32 << log <= op->in_pitch && log < 3)
        log++;
    return log;
}

static void add_parameters(struct packing *p, const struct op *op, struct row_op *row_op)
{
    const struct layer *layer = &p->site->plan->layers[op->layer];
    const int units = padded(layer->fan_out);
    const bool dense = layer->kind == NODE_DENSE;
    row_op->weights = reading(p, NAME_WEIGHTS + op->layer, snni_site_weights(p->site, layer),
                              dense ? (int)layer->pitch : units, dense ? units : 1);
    if (op->kind == OP_DENSE || op->kind == OP_NORM)
        row_op->other = reading(p, NAME_BIASES + op->layer, snni_site_biases(p->site, layer), units, 1);
    if (dense) {
        row_op->splits_log2 = splits_log2(row_op);
        const size_t floats = (size_t)(row_op->out_pitch + SKEW)
                              << (p->launch->rows_log2 + row_op->splits_log2);
        row_op->partials = new_piece(p, NAME_PARTIALS + p->now, floats, p->now, p->now);
    }
}

static struct row_op translate(struct packing *p, const struct op *op)
{
    static const enum row_op_kind kinds[OP_KINDS] = {
        [OP_DENSE] = ROW_DENSE,           [OP_POINTWISE] = ROW_ELEMENTS,
        [OP_ADD] = ROW_ELEMENTS,          [OP_NORM] = ROW_NORM,
        [OP_SOFTMAX] = ROW_SOFTMAX,       [OP_LOSS] = ROW_LOSS,
        [OP_DENSE_BACK] = ROW_DENSE_BACK, [OP_GATE] = ROW_ELEMENTS,
        [OP_NORM_BACK] = ROW_NORM_BACK,   [OP_SOFTMAX_BACK] = ROW_SOFTMAX_BACK,
    };
    const struct program *program = p->site->program;
    struct row_op row_op = {.kind = kinds[op->kind],
                            .in_pitch = (int)program->values[op->in].pitch,
                            .out_pitch = (int)program->values[op->out].pitch,
                            .partials = NOWHERE,
                            .weights = ABSENT,
                            .finish = snni_gpu_finish(program, op)};
    row_op.in = reading_value(p, op->in);
    row_op.other = reading_value(p, op->other);
    row_op.out = writing(p, op->out);
    row_op.saved = writing(p, op->saved);
    if (op->layer != NONE)
        add_parameters(p, op, &row_op);

    if (op->kind == OP_LOSS) {
        const struct matrix targets = snni_site_targets(p->site);
        row_op.other = reading(p, NAME_TARGETS, targets, targets.pitch, 0);
        row_op.loss = p->site->plan->request.loss;
    } else if (op->kind == OP_NORM) {
        row_op.epsilon = op->constant;
    } else {
        row_op.logarithm = op->logarithm;
    }
    return row_op;
}

/* Turns the numbers of pieces into offsets, with the parameters first and end to end. Returns the bytes that
 * they take. */
static size_t place_pieces(struct packing *p)
{
    struct buffer *buffers[MAX_PIECES];
    size_t count = 0, parameter_bytes = 0;
    for (struct piece *piece = p->pieces; piece < p->pieces + p->piece_count; piece++)
        if (piece->name >= NAME_WEIGHTS) {
            piece->buffer.offset = parameter_bytes;
            parameter_bytes += piece->buffer.bytes;
        } else {
            buffers[count++] = &piece->buffer;
        }
    const size_t bytes = snni_arena_place(buffers, count, parameter_bytes);

    int *fields[MAX_IMPORTS + (OPERANDS + 1) * MAX_ROW_OPS], **end = fields;
    for (int i = 0; i < p->launch->import_count; i++)
        *end++ = &p->launch->imports[i].operand.shared;
    for (struct row_op *op = p->launch->ops; op < p->launch->ops + p->launch->op_count; op++) {
        int *const own[OPERANDS + 1] = {&op->in.shared,  &op->weights.shared, &op->other.shared,
                                        &op->out.shared, &op->saved.shared,   &op->partials};
        memcpy(end, own, sizeof own);
        end += COUNT_OF(own);
    }
    for (int **field = fields; field < end; field++)
        if (**field != NOWHERE)
            **field = (int)(p->pieces[**field].buffer.offset / sizeof(float));
    return bytes;
}

double snni_row_op_us(const struct row_op *op, int rows_log2)
{
    const double passes = (double)divide_up((size_t)op->out_pitch << rows_log2, (size_t)4 * ROWS_THREADS);
    if (op->kind <= ROW_DENSE_BACK)
        return (1.5 + passes) * BARRIER_STEP_US +
               multiply_us((double)MOST_ROWS * op->in_pitch * op->out_pitch, 8);
    if (op->kind == ROW_ELEMENTS)
        return passes * BARRIER_STEP_US;
    return (2 + 0.5 * (double)divide_up((size_t)op->in_pitch, WARP)) * BARRIER_STEP_US;
}

static bool pack(const struct site *site, const struct stage *stage, bool in_place, struct launch *launch)
{
    struct rows_launch *arguments = &launch->arguments.rows;
    *arguments = (struct rows_launch){.step = snni_site_step(site),
                                      .scores = snni_site_scores(site),
                                      .rows_log2 = log2_of(stage->tile_rows),
                                      .op_count = stage->op_count};
    struct packing p = {site, arguments, .end = (uint32_t)stage->first_op + stage->op_count,
                        .in_place = in_place};
    double working = 0;
    for (; p.now < stage->op_count; p.now++) {
        arguments->ops[p.now] = translate(&p, &site->program->ops[stage->first_op + p.now]);
        working += snni_row_op_us(&arguments->ops[p.now], arguments->rows_log2);
    }
    const struct gpu_device *gpu = &site->plan->device.gpu;
    const size_t bytes = place_pieces(&p);
    launch->blocks = (uint32_t)padded(site->program->rows) / stage->tile_rows;
    launch->threads = ROWS_THREADS;
    launch->shared_bytes = (uint32_t)bytes;
    const double loading = in_place ? 3 * working : intake_us(gpu, (double)p.imported_floats, launch->blocks);
    launch->microseconds = LAUNCH_US + waves(gpu, launch->blocks) * (FIRST_LOAD_US + loading + working);
    return !p.overflowed && bytes <= gpu->shared_bytes;
}

bool snni_rows_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    if (stage->op_count > MAX_ROW_OPS)
        return false;
    const enum op_kind first = site->program->ops[stage->first_op].kind;
    const bool may_stay = stage->op_count == 1 && first != OP_DENSE && first != OP_DENSE_BACK;
    return pack(site, stage, false, launch) || (may_stay && pack(site, stage, true, launch));
}
