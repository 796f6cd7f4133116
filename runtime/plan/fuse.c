/* Folds cheap operations into the matmuls beside them, so that their values never reach memory. */
#include <string.h>

#include "format/base/numeric.h"
#include "runtime/plan/passes.h"

static void drop_op(struct program *program, struct op *op)
{
    const struct op *end = program->ops + --program->op_count;
    memmove(op, op + 1, (size_t)(end - op) * sizeof *op);
}

static void drop_value(struct program *program, uint16_t value)
{
    program->values[value].width = 0;
}

static struct op *first_reader(struct program *program, uint16_t value)
{
    for (uint32_t i = 0; i < program->op_count; i++)
        if (op_reads(&program->ops[i], value))
            return &program->ops[i];
    return NULL;
}

/* The operation of that kind that takes `op`'s result, if nothing else reads it. */
static struct op *sole_successor(struct program *program, const struct op *op, enum op_kind kind)
{
    struct op *next = readers_from(program, 0, op->out) == 1 ? first_reader(program, op->out) : NULL;
    return next && next->kind == kind && next->in == op->out ? next : NULL;
}

/* `op` now gives the result of `next`, which comes later and goes. */
static void absorb(struct program *program, struct op *op, struct op *next)
{
    drop_value(program, op->out);
    op->out = next->out;
    drop_op(program, next);
}

/* The two derivatives become one, and so do the two backward operations that read them. */
static void dropout_into_activation(struct program *program, struct op *op)
{
    const bool is_activation = op->kind == OP_POINTWISE && op->pointwise.dropout == 0;
    struct op *next = is_activation ? sole_successor(program, op, OP_POINTWISE) : NULL;
    if (!next || next->pointwise.activation != SNN_IDENTITY)
        return;
    if (op->saved != NONE) {
        absorb(program, first_reader(program, next->saved), first_reader(program, op->saved));
        drop_value(program, op->saved);
    }
    op->pointwise.dropout = next->pointwise.dropout;
    op->pointwise.salt = next->pointwise.salt;
    op->saved = next->saved;
    absorb(program, op, next);
}

/* A ReLU's derivative can be read off its output, which the next layer's gradient keeps anyway. */
static void forget_relu_derivative(struct program *program, struct op *op)
{
    if (op->kind != OP_POINTWISE || op->pointwise.activation != SNN_RELU || op->saved == NONE)
        return;
    struct op *back = first_reader(program, op->saved);
    back->backward = BACKWARD_RELU;
    back->other = op->out;
    back->constant = 1 / (1 - op->pointwise.dropout);
    drop_value(program, op->saved);
    op->saved = NONE;
}

static void pointwise_into_dense(struct program *program, struct op *op)
{
    struct op *next = op->kind == OP_DENSE ? sole_successor(program, op, OP_POINTWISE) : NULL;
    if (!next)
        return;
    op->pointwise = next->pointwise;
    op->saved = next->saved;
    absorb(program, op, next);
}

static void pointwise_back_into_dense_back(struct program *program, struct op *op)
{
    struct op *next = op->kind == OP_DENSE_BACK ? sole_successor(program, op, OP_POINTWISE_BACK) : NULL;
    if (!next)
        return;
    op->backward = next->backward;
    op->other = next->other;
    op->constant = next->constant;
    absorb(program, op, next);
}

/* Rows add to a table's entries in any order, so its gradient is whole only at the end. */
static void update_into_gradient(struct program *program, struct op *op)
{
    if (op->kind != OP_GRADIENT || program->layers[op->layer].grid.levels)
        return;
    for (struct op *next = op; next < program->ops + program->op_count; next++)
        if (next->kind == OP_UPDATE && next->layer == op->layer) {
            op->updates = true;
            drop_op(program, next);
            return;
        }
}

void snni_fuse(struct program *program)
{
    /* A rule removes only operations after the one that it is given. */
    static void (*const rules[])(struct program *, struct op *) = {
        dropout_into_activation,
        forget_relu_derivative,
        pointwise_into_dense,
        pointwise_back_into_dense_back,
    };
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++)
        for (uint32_t i = 0; i < program->op_count; i++)
            rules[rule](program, &program->ops[i]);
}

void snni_fuse_updates(struct program *program)
{
    for (uint32_t i = 0; i < program->op_count; i++)
        update_into_gradient(program, &program->ops[i]);
}
