/* The operations that layers are lowered to. Back ends and exporters know these, and no layers. */
#ifndef SNN_KERNELS_OPERATIONS_H
#define SNN_KERNELS_OPERATIONS_H

#include <snn.h>

/* Each entry has a kind, the name of its functions, and its label in `snnrun plan`. Whatever runs or exports
 * operations builds its table from these lists, so that a missing function fails the build:
 *
 *     #define ENTRY(kind, name, label) [kind] = export_##name,
 *     static export_fn *const exporters[] = {FORWARD_OPERATIONS(ENTRY, ENTRY)};
 *
 * A ROW operation makes each row of `out` from whole rows of `in` and `other`, of the same width, and may
 * have a weight and a bias for each unit. A back end needs only a kernel for it.
 *
 * The order is that of a step. Every operation before OP_GRADIENT treats each row on its own. */
/* clang-format off */
#define FORWARD_OPERATIONS(X, ROW)                                                                           \
    X(OP_GATHER, gather, "gather")      /* out = the batch's rows, through the input stage */                \
    X(OP_DENSE, dense, "dense")         /* out = pointwise(in . weights^T + biases); saved = derivative */   \
    X(OP_POINTWISE, pointwise, "apply") /* out = pointwise(in); saved = derivative */                        \
    X(OP_ADD, add, "add")               /* out = in + other */                                               \
    X(OP_CONCAT, concat, "concat")      /* out = the columns of `in`, then those of `other` */               \
    X(OP_GRID, grid, "hash_grid")       /* out = the table's features, interpolated at the points `in` */    \
    ROW(OP_NORM, norm, "layer_norm")    /* saved = `in` standardised, then 1 / its deviation */              \
    ROW(OP_RMS_NORM, rms_norm, "rms_norm") /* saved = in / its root mean square, then 1 / that */            \
    ROW(OP_SOFTMAX, softmax, "softmax") /* out = softmax(in), or its logarithm */

/* After the loss, `in` is the gradient of a layer's output, and `other` what its forward pass kept. */
#define BACKWARD_OPERATIONS(X, ROW)                                                                          \
    X(OP_LOSS, loss, "loss")                     /* scores `in`; out = the gradient of the step's loss */    \
    X(OP_DENSE_BACK, dense_back, "back")         /* out = backward(in . weights) */                          \
    X(OP_POINTWISE_BACK, pointwise_back, "gate") /* out = backward(in) */                                    \
    X(OP_CONCAT_BACK, concat_back, "split")      /* out = the first columns of `in`, or its last */          \
    X(OP_GRID_BACK, grid_back, "back hash_grid") /* out = the gradient by the points, which are `other` */   \
    ROW(OP_NORM_BACK, norm_back, "back layer_norm")                                                          \
    ROW(OP_RMS_NORM_BACK, rms_norm_back, "back rms_norm")                                                    \
    ROW(OP_SOFTMAX_BACK, softmax_back, "back softmax")                                                       \
    X(OP_GRADIENT, gradient, "gradient")         /* sums in * other for the weights, `in` for the biases */  \
    X(OP_UPDATE, update, "update")               /* applies a layer's gradient */
/* clang-format on */

#define OPERATIONS(X, ROW) FORWARD_OPERATIONS(X, ROW) BACKWARD_OPERATIONS(X, ROW)
#define NO_ENTRY(kind, name, label)

#define KIND_OF(kind, name, label) kind,
enum op_kind { OPERATIONS(KIND_OF, KIND_OF) OP_KINDS };

#define BIT_OF(kind, name, label) | 1U << (kind)
static inline bool is_row_operation(enum op_kind kind)
{
    return (0 OPERATIONS(NO_ENTRY, BIT_OF)) >> kind & 1;
}

/* Every activation but the identity, for kernels that compile a loop for each. */
/* clang-format off */
#define EACH_ACTIVATION(X)                                                                                   \
    X(SNN_RELU) X(SNN_TANH) X(SNN_SIGMOID) X(SNN_LEAKY_RELU) X(SNN_ELU) X(SNN_GELU) X(SNN_GELU_TANH)         \
    X(SNN_SILU) X(SNN_SIN) X(SNN_SOFTPLUS) X(SNN_EXP) X(SNN_CLAMP)
/* clang-format on */
enum { ACTIVATIONS = SNN_CLAMP + 1 };

/* An activation, then dropout. All zeros is the identity. */
struct pointwise {
    snn_activation activation;
    float alpha;   /* the activation's constant, if it has one */
    float dropout; /* the share that is dropped */
    uint32_t salt; /* the dropout node's place in the graph: each has masks of its own */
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
    uint16_t layer;                 /* whose parameters it uses */
    uint16_t node;                  /* of the graph, that a forward operation stands for */
    bool logarithm;                 /* of a softmax */
    bool to_second;                 /* a backward operation that leads to the second input of its node */
    bool updates;                   /* a gradient that is applied at once, and never stored */
    enum activation_backward backward;
    float constant; /* forward, the node's, such as a norm's epsilon; backward, that of BACKWARD_RELU */
    struct pointwise pointwise;
};

#endif
