/* Lifetimes are worked out here from the operations, not taken from the planner's own notes of them. */
#include "tests/plan/checks.h"

#include "format/base/numeric.h"
#include "tests/support/test.h"

/* Check's assertions each write to a pipe, which is too slow for a loop over pairs of buffers. */
#define REQUIRE(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

enum { ALIGNMENT = 64 };

struct request request_of(const struct shape *shape)
{
    return (struct request){.batch = shape->batch,
                            .infer_rows = 2 * shape->batch + 1,
                            .loss = shape->loss,
                            .optimizer = {shape->optimizer, .momentum = shape->momentum ? 0.9F : 0},
                            .settings = {.fuse = true, .replay = true}};
}

struct shape random_shape(uint32_t seed)
{
    struct dice dice = {seed};
    struct shape shape = {0};
    shape_draw(&dice, &full_limits, &shape);
    return shape;
}

struct shape chain_shape(const uint32_t *widths, uint32_t batch, snn_loss loss, snn_optimizer optimizer)
{
    struct shape shape = {.loss = loss, .optimizer = optimizer, .batch = batch};
    graph_chain(&shape.graph, widths, SNN_RELU);
    if (loss == SNN_LOSS_CROSS_ENTROPY)
        graph_append(&shape.graph, NODE_SOFTMAX, 0);
    return shape;
}

static bool widths_agree(const struct plan *plan, const struct program *program, const struct op *op)
{
    const struct layer *layer = &plan->layers[op->layer];
    const uint32_t in = program->values[op->in].width, out = program->values[op->out].width;
    if (op->kind == OP_DENSE)
        return in == layer->fan_in && out == layer->fan_out;
    if (op->kind == OP_DENSE_BACK)
        return in == layer->fan_out && out == layer->fan_in;
    if (op->kind == OP_CONCAT)
        return out == in + program->values[op->other].width;
    if (op->kind == OP_CONCAT_BACK)
        return out < in;
    if (op->kind == OP_GRADIENT)
        return in == layer->fan_out;
    return op->in == NONE || op->out == NONE || in == out;
}

void check_program(const struct plan *plan, const struct program *program)
{
    bool written[MAX_VALUES] = {[NONE] = true}, updated[MAX_NODES] = {0};
    uint32_t updates = 0;
    REQUIRE(program->op_count <= MAX_OPS && program->value_count < MAX_VALUES, "the program is too long");
    for (uint32_t i = 0; i < program->op_count; i++) {
        const struct op *op = &program->ops[i];
        REQUIRE(written[op->in] && written[op->other], "operation %u reads what is not yet written", i);
        REQUIRE((!op->out || !written[op->out]) && (!op->saved || !written[op->saved]),
                "operation %u writes a value again", i);
        REQUIRE(widths_agree(plan, program, op), "the widths of operation %u disagree", i);
        REQUIRE(op->kind >= OP_GRADIENT || updates == 0, "operation %u sees weights that have changed", i);
        written[op->out] = written[op->saved] = true;
        if (op->kind == OP_UPDATE || op->updates) {
            REQUIRE(!updated[op->layer], "layer %u is updated twice", op->layer);
            updated[op->layer] = true;
            updates++;
        }
    }
    for (uint32_t value = 1; value <= program->value_count; value++)
        REQUIRE(written[value] == (program->values[value].width > 0), "value %u is left over", value);
    REQUIRE(written[program->output] && written[program->input_gradient], "a result is never written");
    uint32_t learners = 0;
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        learners += !plan->layers[layer].frozen;
    ck_assert_uint_eq(updates, program == &plan->train && program->rows ? learners : 0);
}

/* The buffers of a program and of its plan, with the stages in which each is used. */
struct tenants {
    size_t count;
    struct buffer buffers[MAX_VALUES + SLOTS + MAX_SCRATCH];
};

static void list_values(const struct program *program, struct tenants *tenants)
{
    bool staged[MAX_OPS] = {0};
    tenants->count = program->value_count + 1;
    for (uint32_t value = 0; value <= program->value_count; value++) {
        const struct value *it = &program->values[value];
        tenants->buffers[value] =
            (struct buffer){it->width ? it->buffer.bytes : 0, it->buffer.offset, UINT32_MAX, 0};
    }
    for (uint32_t at = 0; at < program->stage_count; at++) {
        const struct stage *stage = &program->stages[at];
        for (uint32_t i = stage->first_op; i < (uint32_t)stage->first_op + stage->op_count; i++) {
            const struct op *op = &program->ops[i];
            const uint16_t used[] = {op->in, op->other, op->out, op->saved};
            REQUIRE(i < program->op_count && !staged[i], "operation %u is in two stages", i);
            staged[i] = true;
            for (size_t u = 0; u < COUNT_OF(used); u++) {
                struct buffer *buffer = &tenants->buffers[used[u]];
                buffer->first = (uint32_t)smaller(buffer->first, at);
                buffer->last = (uint32_t)larger(buffer->last, at);
            }
        }
    }
    for (uint32_t i = 0; i < program->op_count; i++)
        REQUIRE(staged[i], "operation %u is in no stage", i);
    tenants->buffers[program->output].last = tenants->buffers[program->input_gradient].last = UINT32_MAX;
}

static void list_lasting(const struct buffer *buffers, size_t count, struct tenants *tenants)
{
    for (size_t i = 0; i < count; i++)
        tenants->buffers[tenants->count++] =
            (struct buffer){buffers[i].bytes, buffers[i].offset, 0, UINT32_MAX};
}

static void check_arena(const struct plan *plan, const struct program *program)
{
    static struct tenants tenants;
    list_values(program, &tenants);
    list_lasting(plan->slots, SLOTS, &tenants);
    list_lasting(plan->scratch, MAX_SCRATCH, &tenants);
    for (size_t i = 0; i < tenants.count; i++) {
        const struct buffer *a = &tenants.buffers[i];
        REQUIRE(!a->bytes || (a->offset % ALIGNMENT == 0 && a->offset + a->bytes <= plan->arena_bytes),
                "buffer %zu is misaligned, or outside the arena", i);
        for (const struct buffer *b = tenants.buffers; a->bytes && b < a; b++)
            REQUIRE(!b->bytes || a->last < b->first || b->last < a->first ||
                        a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset,
                    "buffers %zu and %td overlap under %s", i, b - tenants.buffers, plan->chosen.strategy);
    }
}

void check_plan(const struct plan *plan)
{
    check_program(plan, &plan->train);
    check_program(plan, &plan->infer);
    check_arena(plan, &plan->train);
    check_arena(plan, &plan->infer);
    ck_assert(plan->chosen.microseconds > 0 && isfinite(plan->chosen.microseconds));
}
