/* relu, tanh and the other functions of one number. Their formulas are in kernels/pointwise.h. */
#include "format/base/numeric.h"
#include "format/layers/layer.h"

static const struct {
    const char *name;
    float constant;       /* unless its line gives another */
    const char *positive; /* what the constant is, if it must be above 0 */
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
    [SNN_SIN] = {.name = "sin", .constant = 1, .positive = "frequency"},
    [SNN_SOFTPLUS] = {.name = "softplus"},
    [SNN_EXP] = {.name = "exp", .link = LINK_EXP},
    [SNN_CLAMP] = {.name = "clamp", .constant = 1, .positive = "limit"},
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

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    const char *constant = activations[node->activation].positive;
    if (constant && !(node->constant > 0))
        return snni_fail(SNN_ERROR_FORMAT, "%s takes a %s above 0", snni_node_name(node), constant);
    return SNN_OK;
}

static void lower(const struct node *node, struct op *forward)
{
    forward->pointwise = (struct pointwise){.activation = node->activation, .alpha = node->constant};
}

const struct layer_type snni_activation_layer = {
    .inputs = 1,
    .ends_line = true,
    .check = check,
    .forward = {.kind = OP_POINTWISE},
    .backward = {.kind = OP_POINTWISE_BACK, .backward = BACKWARD_DERIVATIVE},
    .lower = lower,
    .kept = SAVES_ROW,
};
