/* What lower.c and lower_training.c share. They stand apart so that a predictor links only the first. */
#ifndef SNN_RUNTIME_PLAN_LOWERING_H
#define SNN_RUNTIME_PLAN_LOWERING_H

#include "runtime/plan/passes.h"

struct lowering {
    const struct graph *graph;
    struct program *program;
    snn_loss loss; /* SNN_LOSS_AUTO for none */
    bool training, manual, keep_dropout;
    /* By node. */
    uint16_t layer[MAX_NODES];
    uint16_t value[MAX_NODES], saved[MAX_NODES], gradient[MAX_NODES];
    bool wants_gradient[MAX_NODES]; /* what learns, or what the caller asked about, lies before it */
};

static inline uint16_t new_value(struct lowering *l, uint32_t width)
{
    const uint16_t value = (uint16_t)++l->program->value_count;
    l->program->values[value] = (struct value){.width = width};
    return value;
}

static inline uint16_t emit(struct lowering *l, struct op op)
{
    l->program->ops[l->program->op_count++] = op;
    return op.out;
}

static inline bool learns(const struct lowering *l, uint32_t at)
{
    return l->layer[at] != NONE && !l->program->layers[l->layer[at]].frozen;
}

/* Gives a program that has only its memory all that comes before the operations. */
void snni_lowering_begin(struct lowering *l);

/* The same for a new program in `memory`, which has room for that many values. */
void snni_lowering_begin_in(struct lowering *l, void *memory, uint32_t values);

void snni_lower_forward(struct lowering *l, uint32_t at);

#endif
