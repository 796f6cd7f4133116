/* rms_norm [EPSILON]: divides each row by its root mean square, then gives each unit a gain. */
#include <float.h>

#include "format/layers/layer.h"

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    return node->constant > 0 ? SNN_OK : snni_fail(SNN_ERROR_FORMAT, "rms_norm takes an epsilon above 0");
}

const struct layer_type snni_rms_norm_layer = {
    .name = "rms_norm",
    .synonym = "rmsnorm",
    .inputs = 1,
    .constant = FLT_EPSILON, /* as PyTorch's */
    .check = check,
    .weights = WEIGHT_PER_UNIT,
    .initialise = snni_initialise_gains,
    .forward = {.kind = OP_RMS_NORM},
    .backward = {.kind = OP_RMS_NORM_BACK},
    .kept = SAVES_ROW_AND_SCALAR,
};
