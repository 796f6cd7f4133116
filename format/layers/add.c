/* add NAME [NAME]: the sum of two layers. */
#include "format/layers/layer.h"

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    if (node->width && fan_ins[1] && node->width != fan_ins[1])
        return snni_fail(SNN_ERROR_MISMATCH, "add needs two layers of one width, and has %u and %u",
                         node->width, fan_ins[1]);
    return SNN_OK;
}

const struct layer_type snni_add_layer = {
    .name = "add",
    .inputs = 2,
    .check = check,
    .forward = {.kind = OP_ADD},
    .backward = {.kind = OP_POINTWISE_BACK, .backward = BACKWARD_IDENTITY},
};
