/* A node of a graph, and the descriptor that holds all that is particular to its kind. */
#ifndef SNN_FORMAT_LAYERS_LAYER_H
#define SNN_FORMAT_LAYERS_LAYER_H

#include "format/base/bytes.h"
#include "format/base/error.h"
#include "format/layers/recipe_types.h"
#include "kernels/hash_grid.h"
#include "kernels/operations.h"

/* Each kind with its descriptor. Files store a kind's place in this list, so a new one goes last. */
#define LAYER_TYPES(X)                          \
    X(NODE_INPUT, snni_input_layer)             \
    X(NODE_DENSE, snni_dense_layer)             \
    X(NODE_ACTIVATION, snni_activation_layer)   \
    X(NODE_SOFTMAX, snni_softmax_layer)         \
    X(NODE_LOG_SOFTMAX, snni_log_softmax_layer) \
    X(NODE_DROPOUT, snni_dropout_layer)         \
    X(NODE_LAYER_NORM, snni_layer_norm_layer)   \
    X(NODE_ADD, snni_add_layer)                 \
    X(NODE_FOURIER, snni_fourier_layer)         \
    X(NODE_RMS_NORM, snni_rms_norm_layer)       \
    X(NODE_CONCAT, snni_concat_layer)           \
    X(NODE_HASH_GRID, snni_hash_grid_layer)

#define LAYER_KIND(kind, type) kind,
enum node_kind { LAYER_TYPES(LAYER_KIND) NODE_KINDS };

enum { MAX_WIDTH = 1 << 20, MAX_OCTAVES = 24 };

/* Of a hash grid, whose growth is its node's constant; else zeros. */
struct lattice {
    uint8_t levels, features, log2_entries;
    uint32_t resolution;
};

struct node {
    enum node_kind kind;
    uint32_t inputs[2]; /* earlier nodes; 0 where its type takes fewer */
    uint32_t width;     /* 0 while it waits for data to say */
    snn_activation activation;
    bool biased;
    bool frozen;     /* its parameters do not learn */
    uint8_t octaves; /* of Fourier features, else 0 */
    bool int8;       /* its weights were rounded as format/base/int8.h says, and have not changed since */
    float constant;
    struct lattice lattice;
};

/* A node's parameters are its weights, and then a bias for each unit if it is `biased`. */
enum weight_shape { NO_WEIGHTS, WEIGHT_PER_UNIT, WEIGHT_MATRIX /* [width][fan_in] */, WEIGHT_TABLE };

/* What the backward operation gets as `other`. Weights per unit learn from the saved row too. */
enum kept_value {
    KEEPS_NOTHING,
    KEEPS_INPUT,
    KEEPS_OUTPUT,
    SAVES_ROW,
    SAVES_ROW_AND_SCALAR /* in one more column */
};

enum { MAX_ARGUMENTS = 4 };

/* In a .net file a layer is: name [arguments] [constant] [no_bias]. Any function may be NULL. */
struct layer_type {
    const char *name, *synonym;
    uint32_t inputs;    /* the nodes that feed it */
    float constant;     /* unless its line gives another; 0 if it takes none */
    bool ends_line;     /* it may also follow another layer on one line */
    uint32_t arguments; /* the words that `parse` gets; those that a line lacks are empty */
    snn_status (*parse)(const char *const *arguments, struct node *node);
    void (*list_arguments)(const struct node *node, uint32_t counts[MAX_ARGUMENTS]); /* 0 is "auto" */

    /* `fan_ins` are the widths of its inputs, or 0 while they are open. */
    snn_status (*check)(const struct node *node, const uint32_t fan_ins[2]);
    uint32_t (*width)(const struct node *node, const uint32_t fan_ins[2]); /* else that of the first */
    enum link_function link; /* what it makes of logits, as a network's last node */

    enum weight_shape weights;
    bool biases; /* unless its line says no_bias */
    /* Gets zeros, and the key of its random numbers. */
    void (*initialise)(const struct node *node, uint32_t fan_in, uint32_t key, float *weights);

    /* Lowering adds the values, the layer and the constant, and then lets `lower` finish the forward one. */
    struct op forward, backward;
    void (*lower)(const struct node *node, struct op *forward);
    enum kept_value kept;
    bool training_only; /* inference passes its input on */
};

#define DECLARE_LAYER(kind, type) extern const struct layer_type type;
LAYER_TYPES(DECLARE_LAYER)
extern const struct layer_type *const snni_layer_types[NODE_KINDS];

/* False for one from a newer snn. */
static inline bool node_is_known(const struct node *node)
{
    return (uint32_t)node->kind < NODE_KINDS && (uint32_t)node->activation < ACTIVATIONS;
}

static inline const struct layer_type *node_type(const struct node *node)
{
    return snni_layer_types[node->kind];
}

static inline bool node_has_parameters(const struct node *node)
{
    return node_type(node)->weights != NO_WEIGHTS;
}

static inline bool node_is_dense(const struct node *node)
{
    return node_type(node)->weights == WEIGHT_MATRIX;
}

static inline bool node_is_grid(const struct node *node)
{
    return node_type(node)->weights == WEIGHT_TABLE;
}

/* It has no levels unless the node is a hash grid. */
static inline struct hash_grid node_grid(const struct node *node, uint32_t fan_in)
{
    const struct lattice it = node->lattice;
    return (struct hash_grid){it.levels,       it.features,   it.log2_entries,
                              (uint8_t)fan_in, it.resolution, node->constant};
}

/* For a node that has passed its check. */
uint64_t snni_grid_parameters(const struct node *node, uint32_t fan_in);

/* Whether it belongs to the input stage, which runs as a batch is gathered. */
static inline bool node_is_gathered(const struct node *node)
{
    return node_type(node)->forward.kind == OP_GATHER;
}

/* As its type has them, but for an activation, which has its own. */
const char *snni_node_name(const struct node *node);
float snni_node_usual_constant(const struct node *node);
enum link_function snni_node_link(const struct node *node);
const char *snni_activation_name(snn_activation activation);

/* Nodes with their usual constant and biases, which have no inputs yet. */
struct node snni_usual_node(const struct layer_type *type);
struct node snni_activation_node(snn_activation activation);

static inline float usual_constant(snn_activation activation)
{
    return snni_activation_node(activation).constant;
}

/* An `initialise` that sets the weight of each unit to 1. */
void snni_initialise_gains(const struct node *node, uint32_t fan_in, uint32_t key, float *gains);

/* SIREN's first weights, for a dense node beside a sine of that frequency. `first` if it takes the input. */
void snni_draw_sine_weights(const struct node *node, uint32_t fan_in, float frequency, bool first,
                            uint32_t key, float *weights);

/* A width as .net files have it, where 0 is "auto". `layer` is for messages. */
snn_status snni_width_parse(const char *word, const char *layer, uint32_t *width);

#endif
