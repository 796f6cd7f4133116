/* dropout SHARE: in training, zeroes that share of the units, and scales the rest to keep the mean. */
#include "format/layers/layer.h"

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    if (node->constant < 0 || node->constant >= 1)
        return snni_fail(SNN_ERROR_FORMAT, "dropout takes the share that is dropped, from 0 to below 1");
    return SNN_OK;
}

static void lower(const struct node *node, struct op *forward)
{
    forward->pointwise = (struct pointwise){.dropout = node->constant, .salt = forward->node};
}

const struct layer_type snni_dropout_layer = {
    .name = "dropout",
    .inputs = 1,
    .constant = -1, /* fails the check, so a line must give its own */
    .check = check,
    .forward = {.kind = OP_POINTWISE},
    .backward = {.kind = OP_POINTWISE_BACK, .backward = BACKWARD_DERIVATIVE},
    .lower = lower,
    .kept = SAVES_ROW,
    .training_only = true,
};
