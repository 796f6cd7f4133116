/* Lays the buffers of a plan out in one arena. Values whose lives do not meet share memory. */
#include "format/base/numeric.h"
#include "runtime/plan/passes.h"

/* A GPU's cache line, and two of a CPU's. */
enum { ALIGNMENT = 128 };

static size_t end_of(const struct buffer *buffer)
{
    return capped_sum(buffer->offset, round_up(buffer->bytes, ALIGNMENT));
}

/* Moves buffers[from] down to `to`, and those between up by one. */
static void insert(struct buffer **buffers, size_t from, size_t to)
{
    struct buffer *moved = buffers[from];
    for (; from > to; from--)
        buffers[from] = buffers[from - 1];
    buffers[to] = moved;
}

/* Largest first. The buffers before `placed` have their offsets, and are kept in that order. */
size_t snni_arena_place(struct buffer **buffers, size_t count, size_t start)
{
    size_t end = start;
    for (size_t placed = 0; placed < count; placed++) {
        size_t largest = placed;
        for (size_t i = placed; i < count; i++)
            if (buffers[i]->bytes > buffers[largest]->bytes)
                largest = i;

        struct buffer *buffer = buffers[largest];
        buffer->offset = start;
        size_t above = 0;
        for (; above < placed && buffers[above]->offset < end_of(buffer); above++)
            if (buffers[above]->first <= buffer->last && buffer->first <= buffers[above]->last)
                buffer->offset = larger(buffer->offset, end_of(buffers[above]));
        while (above > 0 && buffers[above - 1]->offset > buffer->offset)
            above--;
        insert(buffers, largest, above);
        end = larger(end, end_of(buffer));
    }
    return end;
}

static void find_lifetimes(struct program *program)
{
    struct value *values = program->values;
    for (uint32_t at = 0; at < program->stage_count; at++) {
        const struct stage *stage = &program->stages[at];
        for (const struct op *op = program->ops + stage->first_op;
             op < program->ops + stage->first_op + stage->op_count; op++) {
            values[op->out].buffer.first = values[op->saved].buffer.first = at;
            values[op->out].buffer.last = values[op->saved].buffer.last = at;
            values[op->in].buffer.last = values[op->other].buffer.last = at;
        }
    }
    values[program->output].buffer.last = values[program->input_gradient].buffer.last = program->stage_count;
}

/* The caller may repeat a backward pass, so that must not overlay what the forward pass has left for it. */
static void keep_for_backward(struct program *program)
{
    const uint32_t loss = stage_opening_with(program, OP_LOSS);
    for (struct value *value = program->values + 1; value <= program->values + program->value_count; value++)
        if (value->buffer.first < loss && value->buffer.last >= loss)
            value->buffer.last = program->stage_count;
}

static size_t place_values(struct program *program, size_t start)
{
    struct buffer *buffers[MAX_VALUES];
    size_t count = 0;
    for (uint32_t value = 1; value <= program->value_count; value++)
        if (program->values[value].width && program->values[value].buffer.bytes)
            buffers[count++] = &program->values[value].buffer;
    return snni_arena_place(buffers, count, start);
}

static size_t place_in_a_row(struct buffer *buffers, size_t count, size_t start)
{
    for (size_t i = 0; i < count; i++) {
        buffers[i].offset = start;
        start = end_of(&buffers[i]);
    }
    return start;
}

static void size_slots(struct plan *plan)
{
    const struct program *train = &plan->train;
    const uint32_t moments = train->rows ? optimizer_moments(&plan->request.optimizer) : 0;
    const bool used[SLOTS] = {
        [SLOT_WEIGHTS] = true,
        [SLOT_FIRST_MOMENT] = moments > 0,
        [SLOT_SECOND_MOMENT] = moments > 1,
        [SLOT_GRADIENT] =
            plan->request.manual || (train->op_count && train->ops[train->op_count - 1].kind == OP_UPDATE),
        [SLOT_BEST] = train->rows && plan->infer.rows,
        [SLOT_AVERAGE] = plan->request.averages,
    };
    for (size_t slot = 0; slot < SLOTS; slot++)
        plan->slots[slot] = (struct buffer){.bytes = used[slot] ? plan->slot_floats * sizeof(float) : 0};
}

void snni_place(struct plan *plan)
{
    size_slots(plan);
    find_lifetimes(&plan->train);
    find_lifetimes(&plan->infer);
    if (plan->request.manual)
        keep_for_backward(&plan->train);
    const size_t lasting = place_in_a_row(plan->scratch, MAX_SCRATCH, place_in_a_row(plan->slots, SLOTS, 0));
    plan->arena_bytes = larger(place_values(&plan->train, lasting), place_values(&plan->infer, lasting));
}
