/* relu, tanh and the other functions of one number. Their formulas are in kernels/pointwise.h. */
#include "format/base/numeric.h"
#include "format/layers/layer.h"

static const struct {
    const char *name;
    float constant; /* the slope of leaky ReLU, the alpha of ELU */
    enum link_function link;
} activations[] = {
    [SNN_IDENTITY] = {.name = "identity"},
    [SNN_RELU] = {.name = "relu"},
    [SNN_TANH] = {.name = "tanh"},
    [SNN_SIGMOID] = {.name = "sigmoid", .link = LINK_SIGMOID},
    [SNN_LEAKY_RELU] = {.name = "leaky_relu", .constant = 0.01F},
    [SNN_ELU] = {.name = "elu", .constant = 1},
    [SNN_GELU] = {.name = "gelu"},
    [SNN_GELU_TANH] = {.name = "gelu_tanh"},
    [SNN_SILU] = {.name = "silu"},
};
_Static_assert(COUNT_OF(activations) == ACTIVATIONS, "every activation has an entry");

const char *snni_activation_name(snn_activation activation)
{
    return activations[activation].name;
}

const char *snni_node_name(const struct node *node)
{
    return node->kind == NODE_ACTIVATION ? activations[node->activation].name : node_type(node)->name;
}

float snni_node_usual_constant(const struct node *node)
{
    return node->kind == NODE_ACTIVATION ? activations[node->activation].constant : node_type(node)->constant;
}

enum link_function snni_node_link(const struct node *node)
{
    return node->kind == NODE_ACTIVATION ? activations[node->activation].link : node_type(node)->link;
}

struct node snni_activation_node(snn_activation activation)
{
    return (struct node){NODE_ACTIVATION, .activation = activation,
                         .constant = activations[activation].constant};
}

static void lower(const struct node *node, struct op *forward)
{
    forward->pointwise = (struct pointwise){.activation = node->activation, .alpha = node->constant};
}

const struct layer_type snni_activation_layer = {
    .inputs = 1,
    .ends_line = true,
    .forward = {.kind = OP_POINTWISE},
    .backward = {.kind = OP_POINTWISE_BACK, .backward = BACKWARD_DERIVATIVE},
    .lower = lower,
    .kept = SAVES_ROW,
};
