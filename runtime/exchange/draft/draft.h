/* A network that is being imported. Operations on tensors add nodes, and the end keeps those that the chosen
 * output needs. Nodes never change: a scale, a shift or a slice is folded into a copy. */
#ifndef SNN_RUNTIME_EXCHANGE_DRAFT_DRAFT_H
#define SNN_RUNTIME_EXCHANGE_DRAFT_DRAFT_H

#include "format/model/model.h"
#include "runtime/exchange/draft/tensor.h"

enum { MAX_DRAFT_NODES = 8 * MAX_NODES, RAW = MAX_DRAFT_NODES };

struct draft_node {
    struct node node;
    uint32_t fan_in; /* of a dense node, as it was then: the input may widen later. 1 for a norm. */
    float *weights;  /* [width][fan_in] */
    float *biases;   /* [width], zeros unless it is biased */
    bool exact;      /* folding a scale into it would lose digits */
};

/* A way to read a source column. A cell of the node RAW has one of these as its unit. It becomes a unit of
 * node 0 when a layer first takes it, and what was done to it until then goes into the model's schema. */
struct source {
    struct column_op op; /* its scale and offset are set at that moment */
    double shift;        /* the unit is raw * scale + shift */
    bool taken;
    uint32_t unit;
};

struct draft {
    struct region *region;
    uint32_t count, column_count;
    struct draft_node nodes[MAX_DRAFT_NODES];
    struct source *sources;
    uint32_t source_count, source_capacity;
    bool sealed; /* a node is as wide as the input, which therefore cannot widen */
};

snn_status snni_draft_create(struct region *region, struct draft **draft);

/* Every result below is a new tensor, and may take the place of an argument. */

/* A tensor of the next source columns. */
snn_status snni_draft_columns(struct draft *draft, struct shape shape, struct tensor *x);

/* A cell that reads a column as `op` does, before any scaling. */
snn_status snni_draft_source(struct draft *draft, struct column_op op, struct cell *cell);

/* Whether `x` has only constants and scaled columns that no layer has taken. Clipping those to within `limit`
 * of 0 is work for the input stage. */
bool snni_draft_has_only_columns(const struct draft *draft, const struct tensor *x);
snn_status snni_draft_limit_columns(struct draft *draft, const struct tensor *x, double limit,
                                    struct tensor *y);

/* The weight from input i to output o is at[o * output_stride + i * input_stride]. */
struct matrix {
    const double *at; /* NULL for the identity */
    size_t outputs, output_stride, input_stride;
};

/* The product with all of `x`, as a vector. */
snn_status snni_draft_dense(struct draft *draft, const struct tensor *x, struct matrix matrix,
                            struct tensor *y);

/* Without biases, which the draft adds once something shifts its units. */
static inline struct node bare_node(const struct layer_type *type, float constant)
{
    struct node node = snni_usual_node(type);
    node.biased = false;
    node.constant = constant;
    return node;
}

/* An activation, a softmax, dropout, or a norm without gains, over all of `x`. */
snn_status snni_draft_apply(struct draft *draft, const struct tensor *x, struct node node, struct tensor *y);

/* With the activation's usual constant. */
snn_status snni_draft_activate(struct draft *draft, const struct tensor *x, snn_activation activation,
                               struct tensor *y);

/* Exactly. A bound is a constant of one number or of the shape of `x`, or NULL for none. */
snn_status snni_draft_clip(struct draft *draft, const struct tensor *x, const struct tensor *low,
                           const struct tensor *high, struct tensor *y);

/* Of two tensors of one shape. */
snn_status snni_draft_add(struct draft *draft, const struct tensor *a, const struct tensor *b,
                          struct tensor *y);

/* Moves the shifts of `x`, whose cells read the input, into a layer that does nothing else. Changes `x`. */
snn_status snni_draft_centre(struct draft *draft, const struct tensor *x);

/* Gives `model` the graph, weights and input stage that compute `output`. */
snn_status snni_draft_finish(struct draft *draft, const struct tensor *output, snn_model *model);

/* ---- For the draft's own files ---- */

/* A copy of `x` with units of node 0 in place of raw cells. */
snn_status snni_draft_take_inputs(struct draft *draft, const struct tensor *x, struct tensor *y);

/* The node whose units are exactly the cells of `x`, made if need be. It is never the input. */
snn_status snni_draft_settle_output(struct draft *draft, const struct tensor *x, uint32_t *node);

#endif
