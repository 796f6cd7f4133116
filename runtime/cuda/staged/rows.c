/* Launches in which each block takes a few rows through several operations. Shared memory is laid out like
 * the arena, with an operation for a stage: what is imported lives from the start, and a result until its
 * last reader. */
#include <string.h>

#include "runtime/cuda/staged/tiling.h"
#include "runtime/plan/gpu/cost.h"
#include "runtime/plan/passes.h"

enum { OPERANDS = 5, MAX_PIECES = MAX_IMPORTS + 3 * MAX_ROW_OPS + 1 };

/* A piece of shared memory. */
struct piece {
    uint32_t name;
    struct buffer buffer;
};

/* A piece is named by its value, or by one of these plus its layer or operation. */
enum { NAME_TARGETS = 1 << 16, NAME_SCRATCH = 2 << 16, NAME_WEIGHTS = 3 << 16, NAME_BIASES = 4 << 16 };

/* Where a block has its operands. */
enum placing { IN_SHARED_MEMORY, IN_DEVICE_MEMORY, EMBEDDED };

struct packing {
    const struct site *site;
    struct rows_launch *launch;
    uint32_t end;  /* the program's operation after the stage's last */
    uint32_t next; /* the one after those that the row operation at hand stands for */
    enum placing placing;
    bool overflowed;
    size_t imported_floats;
    int piece_count;
    struct piece pieces[MAX_PIECES];
};

static const struct operand ABSENT = {.shared.offset = NOWHERE};

/* A piece that lives from the operation at hand, or from the start, until `lasts` operations after this one.
 * Until the pieces are placed, their numbers stand in for their offsets. */
static int new_piece(struct packing *p, uint32_t name, size_t floats, bool from_the_start, uint32_t lasts)
{
    const uint32_t now = (uint32_t)p->launch->op_count;
    p->pieces[p->piece_count] =
        (struct piece){name, {floats * sizeof(float), 0, from_the_start ? 0 : now, now + lasts}};
    return p->piece_count++;
}

/* Something to read, of `rows` rows or else of the block's. It is imported unless it is there already. */
static struct operand reading(struct packing *p, uint32_t name, struct matrix source, int width, int rows)
{
    const int pitch = rows == 1 ? 0 : width + (rows ? SKEW : ROWS_SKEW); /* one row serves them all */
    struct operand operand = {{NOWHERE, pitch}, source};
    if (p->placing == IN_DEVICE_MEMORY || !source.at)
        return operand;
    for (int i = 0; i < p->piece_count; i++)
        if (p->pieces[i].name == name) {
            p->pieces[i].buffer.last = (uint32_t)p->launch->op_count;
            operand.shared.offset = i;
            return operand;
        }
    if (p->launch->import_count == MAX_IMPORTS) {
        p->overflowed = true;
        return operand;
    }
    const size_t floats = (size_t)(rows ? rows : p->launch->rows) * (size_t)(pitch ? pitch : width);
    operand.shared.offset = new_piece(p, name, floats, true, 0);
    p->launch->imports[p->launch->import_count++] = (struct import){operand, rows, divisor_of(width / 4)};
    p->imported_floats += floats;
    return operand;
}

static struct operand reading_value(struct packing *p, uint16_t value)
{
    const struct matrix source = snni_site_value(p->site, value);
    return reading(p, value, source, source.pitch, 0);
}

static struct operand reading_targets(struct packing *p)
{
    const struct matrix targets = snni_site_targets(p->site);
    return reading(p, NAME_TARGETS, targets, targets.pitch, 0);
}

/* A dense layer writes to either place or to both. The other operations are copied out of shared memory. */
static struct operand writing(struct packing *p, const struct op *op, uint16_t value)
{
    const struct matrix global = snni_site_value(p->site, value);
    const uint32_t readers_after = readers_from(p->site->program, p->end, value);
    const bool dense = op->kind == OP_DENSE || op->kind == OP_DENSE_BACK;
    if (p->placing == IN_DEVICE_MEMORY || value == NONE ||
        (dense && readers_from(p->site->program, p->next, value) == readers_after))
        return (struct operand){{NOWHERE, 0}, global};
    const int pitch = global.pitch + ROWS_SKEW;
    return (struct operand){{new_piece(p, value, (size_t)pitch * (size_t)p->launch->rows, false, 0), pitch},
                            readers_after ? global : (struct matrix){0}};
}

/* Warps split K if the layer has too few units for all of them, and K is long enough to repay a
 * barrier. */
static int splits_log2(const struct row_op *op)
{
    int log = 0;
    while (op->out_pitch / 16 << (log + 1) <= WARPS && 32 << log <= op->in_pitch)
        log++;
    return op->in_pitch - (op->in_pitch >> log) >= 64 ? log : 0;
}

static void add_dense(struct packing *p, const struct op *op, struct row_op *row_op)
{
    const struct layer *layer = &p->site->plan->layers[op->layer];
    const int units = padded(layer->fan_out);
    row_op->weights =
        reading(p, NAME_WEIGHTS + op->layer, snni_site_weights(p->site, layer), (int)layer->pitch, units);
    /* The biases are a column. */
    if (op->kind == OP_DENSE && p->placing != EMBEDDED) {
        row_op->other = reading(p, NAME_BIASES + op->layer, snni_site_biases(p->site, layer), units, 1);
        row_op->other.shared.pitch = 1;
    }
    row_op->plain_relu = is_plain_relu(op);
    row_op->splits_log2 = splits_log2(row_op);
    row_op->split_k = padded(divide_up((size_t)row_op->in_pitch, (size_t)1 << row_op->splits_log2));
    if (row_op->splits_log2)
        row_op->partials =
            new_piece(p, NAME_SCRATCH, divide_up((size_t)p->launch->rows, 4) * 2 * BLOCK_THREADS, false, 0);
}

static void add_unit_parameters(struct packing *p, const struct op *op, struct row_op *row_op)
{
    const struct layer *layer = &p->site->plan->layers[op->layer];
    row_op->weights =
        reading(p, NAME_WEIGHTS + op->layer, snni_site_weights(p->site, layer), row_op->in_pitch, 1);
    if (op->kind < OP_LOSS)
        row_op->other =
            reading(p, NAME_BIASES + op->layer, snni_site_biases(p->site, layer), row_op->in_pitch, 1);
}

/* Whether an output layer of one tile can take the loss that follows it from its registers. */
static bool takes_its_loss(const struct packing *p, const struct op *op)
{
    const struct program *program = p->site->program;
    return op->kind == OP_DENSE && op + 1 < program->ops + p->end && op[1].kind == OP_LOSS &&
           op[1].out != NONE && op[1].in == op->out && program->values[op->out].pitch == 16 && is_linear(op);
}

/* Without a default, so that a new operation fails the build here, unless it is a ROW operation. */
static enum row_op_kind row_kind_of(enum op_kind kind)
{
    switch (kind) {
    case OP_DENSE:
        return ROW_DENSE;
    case OP_DENSE_BACK:
        return ROW_DENSE_BACK;
#define CASE(kind, name, label) case kind:
        OPERATIONS(NO_ENTRY, CASE)
#undef CASE
    case OP_CONCAT:
    case OP_CONCAT_BACK:
        return ROW_WHOLE;
    case OP_LOSS:
        return ROW_LOSS;
    case OP_POINTWISE:
    case OP_ADD:
    case OP_POINTWISE_BACK:
    case OP_GATHER: /* this and the rest are never in a launch of rows */
    case OP_GRID:
    case OP_GRID_BACK:
    case OP_GRADIENT:
    case OP_UPDATE:
    case OP_KINDS:
        break;
    }
    return ROW_ELEMENTS;
}

static struct row_op translate(struct packing *p)
{
    const struct program *program = p->site->program;
    const struct op *op = &program->ops[p->next];
    const bool with_loss = takes_its_loss(p, op);
    p->next += 1 + with_loss;
    struct row_op row_op = {.kind = with_loss ? ROW_DENSE_LOSS : row_kind_of(op->kind),
                            .in_pitch = (int)program->values[op->in].pitch,
                            .out_pitch = (int)program->values[op->out].pitch,
                            .partials = NOWHERE,
                            .weights = ABSENT,
                            .epilogue = snni_gpu_epilogue(program, op),
                            .operation = op->kind,
                            .loss = p->site->plan->request.loss,
                            .constant = op->constant,
                            .logarithm = op->logarithm};
    if (op->kind == OP_CONCAT)
        row_op.column = (int)program->values[op->in].width;
    else if (op->kind == OP_CONCAT_BACK && op->to_second)
        row_op.column = (int)(program->values[op->in].width - program->values[op->out].width);
    row_op.in = reading_value(p, op->in);
    row_op.other = op->kind == OP_LOSS ? reading_targets(p) : reading_value(p, op->other);
    row_op.out = writing(p, op, op[with_loss].out);
    row_op.saved = with_loss ? reading_targets(p) : writing(p, op, op->saved);
    if (op->layer != NONE)
        (row_op.kind <= ROW_DENSE_BACK ? add_dense : add_unit_parameters)(p, op, &row_op);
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

    int *fields[1 + MAX_IMPORTS + (OPERANDS + 1) * MAX_ROW_OPS], **end = fields;
    *end++ = &p->launch->ops_at;
    for (int i = 0; i < p->launch->import_count; i++)
        *end++ = &p->launch->imports[i].operand.shared.offset;
    for (struct row_op *op = p->launch->ops; op < p->launch->ops + p->launch->op_count; op++) {
        int *const own[OPERANDS + 1] = {&op->in.shared.offset,    &op->weights.shared.offset,
                                        &op->other.shared.offset, &op->out.shared.offset,
                                        &op->saved.shared.offset, &op->partials};
        memcpy(end, own, sizeof own);
        end += COUNT_OF(own);
    }
    for (int **field = fields; field < end; field++)
        if (**field != NOWHERE)
            **field = (int)(p->pieces[**field].buffer.offset / sizeof(float));
    return bytes;
}

/* Fitted to timings of the general kernel on an H100. */
static const struct row_costs LAUNCH_COSTS = {
    .dense = 0.33, .split = 0.165, .loss = 0.33, .round = 0.22, .step = 0.04, .pass = 0.33};

/* Not for a dense layer. The other operations with weights are norms, whose lanes take a quad at a time. */
static size_t passes_of(const struct rows_launch *list, const struct row_op *op)
{
    if (op->kind == ROW_ELEMENTS)
        return divide_up((size_t)op->out_pitch * (size_t)list->rows, (size_t)4 * BLOCK_THREADS);
    return 2 + divide_up((size_t)op->in_pitch, (size_t)(op->weights.global.at ? 16 : 4) * WARP);
}

double snni_row_ops_us(const struct rows_launch *list, const struct row_costs *costs)
{
    double sum = 0;
    for (const struct row_op *op = list->ops; op < list->ops + list->op_count; op++) {
        if (op->kind > ROW_DENSE_BACK) {
            sum += costs->pass * (double)(1 + passes_of(list, op));
            continue;
        }
        const double rounds = (double)divide_up((size_t)op->out_pitch / 16, WARPS);
        const double steps = (double)divide_up((size_t)op->in_pitch / 16, (size_t)1 << op->splits_log2);
        sum += costs->dense + (op->splits_log2 ? costs->split : 0) +
               (op->kind == ROW_DENSE_LOSS ? costs->loss : 0) +
               rounds * (costs->round + steps * costs->step) * (list->rows > 4 ? 1.5 : 1);
    }
    return sum;
}

enum parameters_ready snni_parameters_ready(const struct site *site, const struct stage *stage)
{
    if (!is_training(site))
        return READY_ALWAYS;
    const struct program *program = site->program;
    const enum cuda_kernel first = program->stage_count > 1 ? program->stages[1].kernel : stage->kernel;
    const bool released = !site->plan->request.manual && stage->first_op > 1 && snni_tiled_kernel(first);
    return released ? READY_WHEN_RELEASED : READY_AFTER_WAIT;
}

static bool pack(const struct site *site, const struct stage *stage, enum placing placing,
                 struct launch *launch)
{
    if (stage->op_count > MAX_ROW_OPS)
        return false;
    struct rows_launch *list = ARGUMENTS_OF(launch, struct rows_launch);
    *list = (struct rows_launch){.step = snni_site_step(site),
                                 .scores = snni_site_scores(site),
                                 .rows = (int)stage->tile_rows,
                                 .parameters_ready = snni_parameters_ready(site, stage)};
    struct packing p = {site, list, .end = (uint32_t)stage->first_op + stage->op_count,
                        .next = stage->first_op, .placing = placing};
    for (; p.next < p.end; list->op_count++)
        list->ops[list->op_count] = translate(&p);
    list->ops_at =
        new_piece(&p, NAME_SCRATCH, (size_t)list->op_count * sizeof(struct row_op) / sizeof(float), true, 0);

    const struct gpu_device *gpu = &site->plan->device.gpu;
    const size_t bytes = place_pieces(&p), blocks = (size_t)padded(site->program->rows) / stage->tile_rows;
    /* Blocks that are few do better to leave room for the launches around them. */
    const size_t each = 2 * blocks <= gpu->multiprocessors ? 2 : divide_up(blocks, gpu->multiprocessors);
    set_grid(launch, list->rows > 4 ? KERNEL_run_8_rows : KERNEL_run_4_rows, BLOCKS_FOLLOW, blocks,
             placing != EMBEDDED && each <= 2 ? uncrowded_bytes(site, bytes, each) : bytes);
    launch->band_rows = stage->tile_rows;
    launch->band_blocks = 1;
    const double working = snni_row_ops_us(list, &LAUNCH_COSTS);
    const double loading =
        placing == IN_DEVICE_MEMORY
            ? 3 * working
            : 0.1 * list->import_count + intake_us(gpu, (double)p.imported_floats, launch->blocks);
    launch->microseconds =
        LAUNCH_US + overlapping_waves(gpu, launch->blocks, bytes, true) * (FIRST_LOAD_US + loading + working);
    if (is_training(site) && gpu->cluster_blocks)
        launch->microseconds += crowding_out_us(gpu, bytes);
    return !p.overflowed && bytes <= gpu->shared_bytes;
}

bool snni_rows_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const enum op_kind first = site->program->ops[stage->first_op].kind;
    const bool may_stay = stage->op_count == 1 && first != OP_DENSE && first != OP_DENSE_BACK;
    return pack(site, stage, IN_SHARED_MEMORY, launch) ||
           (may_stay && pack(site, stage, IN_DEVICE_MEMORY, launch));
}

bool snni_embedded_rows(const struct site *site, const struct stage *stage, struct launch *launch)
{
    return pack(site, stage, EMBEDDED, launch);
}
