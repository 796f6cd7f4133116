/* layer_norm [EPSILON] [no_bias]: standardises each row, then gives each unit a gain and a bias. */
#include "format/layers/layer.h"

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    return node->constant > 0 ? SNN_OK : snni_fail(SNN_ERROR_FORMAT, "layer_norm takes an epsilon above 0");
}

static void initialise(const struct node *node, uint32_t fan_in, uint32_t key, float *gains)
{
    (void)fan_in, (void)key;
    for (uint32_t unit = 0; unit < node->width; unit++)
        gains[unit] = 1;
}

const struct layer_type snni_layer_norm_layer = {
    .name = "layer_norm",
    .synonym = "layernorm",
    .inputs = 1,
    .constant = 1e-5F,
    .check = check,
    .weights = WEIGHT_PER_UNIT,
    .biases = true,
    .initialise = initialise,
    .forward = {.kind = OP_NORM},
    .backward = {.kind = OP_NORM_BACK},
    .kept = SAVES_ROW_AND_SCALAR,
};
