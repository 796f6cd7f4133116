/* The table of layers, and the node that every graph starts with. */
#include "format/layers/layer.h"

#define ENTRY(kind, type) [kind] = &(type),
const struct layer_type *const snni_layer_types[NODE_KINDS] = {LAYER_TYPES(ENTRY)};

const struct layer_type snni_input_layer = {.name = "input", .forward = {.kind = OP_GATHER}};

struct node snni_usual_node(const struct layer_type *type)
{
    struct node node = {.biased = type->biases, .constant = type->constant};
    while (node_type(&node) != type)
        node.kind++;
    return node;
}

void snni_initialise_gains(const struct node *node, uint32_t fan_in, uint32_t key, float *gains)
{
    (void)fan_in, (void)key;
    for (uint32_t unit = 0; unit < node->width; unit++)
        gains[unit] = 1;
}
