/* softmax and log_softmax, over each row. */
#include "format/layers/layer.h"

const struct layer_type snni_softmax_layer = {
    .name = "softmax",
    .inputs = 1,
    .ends_line = true,
    .link = LINK_SOFTMAX,
    .forward = {.kind = OP_SOFTMAX},
    .backward = {.kind = OP_SOFTMAX_BACK},
    .kept = KEEPS_OUTPUT,
};

const struct layer_type snni_log_softmax_layer = {
    .name = "log_softmax",
    .synonym = "logsoftmax",
    .inputs = 1,
    .ends_line = true,
    .link = LINK_LOG_SOFTMAX,
    .forward = {.kind = OP_SOFTMAX, .logarithm = true},
    .backward = {.kind = OP_SOFTMAX_BACK, .logarithm = true},
    .kept = KEEPS_OUTPUT,
};
