/* concat NAME [NAME]: the units of two layers, side by side. */
#include "format/layers/layer.h"

static uint32_t width(const struct node *node, const uint32_t fan_ins[2])
{
    (void)node;
    return fan_ins[0] && fan_ins[1] ? fan_ins[0] + fan_ins[1] : 0;
}

const struct layer_type snni_concat_layer = {
    .name = "concat",
    .inputs = 2,
    .width = width,
    .forward = {.kind = OP_CONCAT},
    .backward = {.kind = OP_CONCAT_BACK},
};
