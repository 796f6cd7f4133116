#include "format/layers/recipe_types.h"

static const struct loss_type losses[] = {
    [SNN_LOSS_AUTO] = {.name = "auto"},
    [SNN_LOSS_MSE] = {.name = "mse", .fits_outputs = true},
    [SNN_LOSS_CROSS_ENTROPY] = {.name = "cross_entropy", .link = LINK_SOFTMAX, .takes_class = true},
    [SNN_LOSS_BINARY_CROSS_ENTROPY] = {.name = "binary_cross_entropy", .link = LINK_SIGMOID},
    [SNN_LOSS_HUBER] = {.name = "huber", .fits_outputs = true},
};

static const struct optimizer_type optimizers[] = {
    [SNN_SGD] = {.name = "sgd", .rate = 0.03, .moments = MOMENTS_VELOCITY},
    [SNN_ADAM] = {.name = "adam", .rate = 0.002, .moments = MOMENTS_MEAN_AND_VARIANCE},
    [SNN_ADAMW] = {.name = "adamw",
                   .rate = 0.002,
                   .moments = MOMENTS_MEAN_AND_VARIANCE,
                   .decouples_decay = true},
};

const struct loss_type *snni_loss_type(snn_loss loss)
{
    return &losses[loss];
}

const struct optimizer_type *snni_optimizer_type(snn_optimizer optimizer)
{
    return &optimizers[optimizer];
}
