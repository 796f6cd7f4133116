/* The planner's passes, and the questions that they ask of a program. */
#ifndef SNN_RUNTIME_PLAN_PASSES_H
#define SNN_RUNTIME_PLAN_PASSES_H

#include "runtime/plan/plan.h"

/* Lists the plan's layers, and writes the programs that its request asks for: an operation for each thing
 * to do, and no stages yet. */
void snni_lower(const struct graph *graph, struct plan *plan);

/* Folds operations into their neighbours. A value that is no longer used gets a width of 0. */
void snni_fuse(struct program *program);

/* Folds each update into its gradient, for steps in which nothing stands between the two. */
void snni_fuse_updates(struct program *program);

void snni_insert_stage(struct program *program, uint32_t at, struct stage stage);

/* For a strategy: puts a stage without operations, which measures the gradient, before the program's updates
 * if it has any. It then counts as their opening, so ranks have summed their gradients by then. */
void snni_insert_clipping(struct program *program, struct stage stage);

/* Gives every buffer of a scheduled plan its offset, and sets the arena's size. */
void snni_place(struct plan *plan);

/* Gives each buffer the lowest offset from `start` that is free throughout its life. Returns where they end.
 * Reorders the array. */
size_t snni_arena_place(struct buffer **buffers, size_t count, size_t start);

static inline bool op_reads(const struct op *op, uint16_t value)
{
    return value != NONE && (op->in == value || op->other == value);
}

static inline bool op_writes(const struct op *op, uint16_t value)
{
    return value != NONE && (op->out == value || op->saved == value);
}

/* Whether the caller of the program takes the value when it ends. */
static inline bool is_result(const struct program *program, uint16_t value)
{
    return value != NONE && (value == program->output || value == program->input_gradient);
}

/* How many operations from `first` on read the value. A result counts as one more. */
static inline uint32_t readers_from(const struct program *program, uint32_t first, uint16_t value)
{
    uint32_t readers = is_result(program, value);
    for (uint32_t i = first; i < program->op_count; i++)
        readers += op_reads(&program->ops[i], value);
    return readers;
}

#endif
