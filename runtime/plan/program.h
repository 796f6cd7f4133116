/* A program is a flat list of operations on values, cut into stages. Each value is written once. */
#ifndef SNN_RUNTIME_PLAN_PROGRAM_H
#define SNN_RUNTIME_PLAN_PROGRAM_H

#include "format/model/graph.h"
#include "kernels/fourier.h"
#include "kernels/pointwise.h"

/* A node lowers to at most five operations and five values: forward, backward, sum, gradient and update. */
enum { MAX_OPS = 5 * MAX_NODES, MAX_VALUES = 5 * MAX_NODES };

/* Values and layers count from 1, so that a field left at zero names none. */
enum { NONE = 0 };

/* In the order that they appear in: forward, loss, backward, then all that changes the parameters. Every
 * operation before OP_GRADIENT treats each row on its own. */
enum op_kind {
    OP_GATHER,    /* out = the batch's inputs, scaled; or their Fourier features */
    OP_DENSE,     /* out = pointwise(in . weights^T + biases); saved = its derivative */
    OP_POINTWISE, /* out = pointwise(in); saved = its derivative */
    OP_ADD,       /* out = in + other */
    OP_NORM,    /* out = unit(in) * gains + biases; saved = unit(in), then 1 / deviation in one more column */
    OP_SOFTMAX, /* out = softmax(in), or its logarithm */
    OP_LOSS,    /* scores `in` against the batch's targets; out = the gradient of the step's loss */
    OP_DENSE_BACK,     /* out = gate(in . weights) */
    OP_POINTWISE_BACK, /* out = gate(in) */
    OP_NORM_BACK,      /* out = the gradient before a norm; in = that after it, other = its `saved` */
    OP_SOFTMAX_BACK,   /* out = the gradient before a softmax; in = that after it, other = its `out` */
    OP_GRADIENT, /* a layer's gradient, from that of its output `in` and its input (a norm's saved) `other` */
    OP_UPDATE,   /* applies a layer's gradient */
    OP_KINDS
};

/* How a gradient goes back through a pointwise operation, given the value `other`. */
enum activation_backward {
    BACKWARD_IDENTITY,   /* unchanged */
    BACKWARD_DERIVATIVE, /* times `other`, the saved derivative */
    BACKWARD_RELU,       /* times `constant` where `other`, the output of a ReLU, is positive; else 0 */
};

struct op {
    enum op_kind kind;
    uint16_t in, other, out, saved; /* values; `saved` and a loss's `out` are NONE where nothing reads them */
    uint16_t layer;
    bool logarithm; /* of a softmax */
    bool updates;   /* a gradient that is applied at once, and never stored */
    enum activation_backward gate;
    float constant; /* of a gate; forward, that of the node, such as a norm's epsilon */
    struct pointwise pointwise;
};

/* A piece of the arena, in use from the start of stage `first` to the end of stage `last`. */
struct buffer {
    size_t bytes, offset;
    uint32_t first, last;
};

/* A matrix of floats with a row for each row of the batch. */
struct value {
    uint32_t width;         /* 0 if it was fused away */
    uint32_t pitch;         /* floats from one row to the next */
    bool packed, no_floats; /* whether a GPU also keeps it in halves, and whether only so or not at all */
    bool signs;             /* whether it also keeps a bit for each element that is positive */
    struct buffer buffer;
};

/* Consecutive operations that run as one launch on a GPU, or between two barriers on a CPU. */
struct stage {
    uint16_t first_op, op_count;
    uint16_t kernel; /* in the strategy's own numbering */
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
    uint32_t op_count, value_count, stage_count;
    struct op ops[MAX_OPS];
    struct value values[MAX_VALUES]; /* 1 to value_count */
    struct stage stages[MAX_OPS];
};

/* The first stage that opens with an operation of that kind; `stage_count` if none does. */
static inline uint32_t stage_opening_with(const struct program *program, enum op_kind kind)
{
    uint32_t at = 0;
    while (at < program->stage_count && program->ops[program->stages[at].first_op].kind != kind)
        at++;
    return at;
}

#endif
