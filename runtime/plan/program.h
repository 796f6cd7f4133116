/* A program is a flat list of operations on values, cut into stages. Each value is written once. */
#ifndef SNN_RUNTIME_PLAN_PROGRAM_H
#define SNN_RUNTIME_PLAN_PROGRAM_H

#include "format/model/graph.h"
#include "kernels/fourier.h"

/* A node lowers to at most five operations and five values: forward, backward, sum, gradient and update. */
enum { OPS_OF_NODE = 5, MAX_OPS = OPS_OF_NODE * MAX_NODES, MAX_VALUES = OPS_OF_NODE * MAX_NODES };

/* Values and layers count from 1, so that a field left at zero names none. */
enum { NONE = 0 };

/* A node that has parameters. */
struct layer {
    const char *name;
    uint32_t fan_in, fan_out; /* a layer that is not dense has a fan_in of 1: a weight for each unit */
    size_t source;            /* where its parameters start in the model's array */
    /* The strategy's layout, in floats from the start of a slot. A layer without biases keeps zeros. */
    size_t weights, biases;
    uint32_t pitch;
    bool dense, biased;
    bool frozen; /* it has no gradient and no update */
    bool int8;   /* as its node is, in a program that only predicts */
    struct hash_grid grid;
};

/* A piece of the arena, in use from the start of stage `first` to the end of stage `last`. */
struct buffer {
    size_t bytes, offset;
    uint32_t first, last;
};

/* A matrix of floats with a row for each row of the batch. */
struct value {
    uint32_t width; /* 0 if it was fused away */
    uint32_t pitch; /* floats from one row to the next */
    struct buffer buffer;
};

/* Consecutive operations that run as one launch on a GPU, or between two barriers on a CPU. */
struct stage {
    uint16_t first_op, op_count;
    uint16_t kernel; /* in the strategy's own numbering */
    bool splits_k;   /* on a GPU: two blocks share each tile */
    uint32_t tile_rows, tile_units;
    uint32_t blocks, threads, shared_bytes;
    const char *chore; /* what a stage without operations does; NULL if it waits */
    uint16_t subject;  /* the value or layer that it does that to */
};

struct program {
    uint32_t rows;           /* the most in a batch; 0 for a program that was not asked for */
    uint32_t inputs;         /* in a row of the examples */
    struct fourier fourier;  /* what the gather makes of them */
    uint16_t output;         /* the value that is the graph's output; in training, only if `manual` */
    uint16_t input_gradient; /* of what the gather gives, where it was asked for */
    uint32_t op_count, value_count, layer_count, stage_count;
    struct op *ops;       /* the first is the gather */
    struct value *values; /* 1 to value_count */
    struct layer *layers; /* 1 to layer_count */
    struct stage *stages; /* NULL outside a plan */
};

/* Lowers a graph for inference, unfused, into `memory` of snni_program_size() bytes, which starts with the
 * program. Dropout is left out unless it is to be kept, as a pointwise operation without an activation. */
struct program *snni_lower_inference(const struct graph *graph, bool keep_dropout, void *memory);
size_t snni_program_size(const struct graph *graph);

/* The same for a step in halves, which gives the input's gradient. It takes OPS_OF_NODE times the memory. */
struct program *snni_lower_halves(const struct graph *graph, void *memory);

/* The first stage that opens with an operation of that kind; `stage_count` if none does. */
static inline uint32_t stage_opening_with(const struct program *program, enum op_kind kind)
{
    uint32_t at = 0;
    while (at < program->stage_count && program->ops[program->stages[at].first_op].kind != kind)
        at++;
    return at;
}

#endif
