/* layer_norm [EPSILON] [no_bias]: standardises each row, then gives each unit a gain and a bias. */
#include "format/layers/layer.h"

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    return node->constant > 0 ? SNN_OK : snni_fail(SNN_ERROR_FORMAT, "layer_norm takes an epsilon above 0");
}

const struct layer_type snni_layer_norm_layer = {
    .name = "layer_norm",
    .synonym = "layernorm",
    .inputs = 1,
    .constant = 1e-5F,
    .check = check,
    .weights = WEIGHT_PER_UNIT,
    .biases = true,
    .initialise = snni_initialise_gains,
    .forward = {.kind = OP_NORM},
    .backward = {.kind = OP_NORM_BACK},
    .kept = SAVES_ROW_AND_SCALAR,
};
