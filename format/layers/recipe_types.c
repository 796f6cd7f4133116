/* The switches have no default, so a loss or an optimizer of snn.h that has no descriptor fails the build. */
#include "format/layers/recipe_types.h"

static const struct loss_type automatic = {.name = "auto"};
static const struct loss_type mse = {"mse", .fits_outputs = true};
static const struct loss_type cross_entropy = {"cross_entropy", .link = LINK_SOFTMAX, .takes_class = true};
static const struct loss_type binary_cross_entropy = {"binary_cross_entropy", .link = LINK_SIGMOID};
static const struct loss_type huber = {"huber", .fits_outputs = true, .robust = true};
static const struct loss_type mae = {"mae", .fits_outputs = true, .robust = true};
static const struct loss_type poisson = {"poisson", .link = LINK_EXP};
static const struct loss_type soft_cross_entropy = {"soft_cross_entropy", .link = LINK_SOFTMAX};

const struct loss_type *snni_loss_type(snn_loss loss)
{
    switch (loss) {
    case SNN_LOSS_AUTO:
        return &automatic;
    case SNN_LOSS_MSE:
        return &mse;
    case SNN_LOSS_CROSS_ENTROPY:
        return &cross_entropy;
    case SNN_LOSS_BINARY_CROSS_ENTROPY:
        return &binary_cross_entropy;
    case SNN_LOSS_HUBER:
        return &huber;
    case SNN_LOSS_MAE:
        return &mae;
    case SNN_LOSS_POISSON:
        return &poisson;
    case SNN_LOSS_SOFT_CROSS_ENTROPY:
        return &soft_cross_entropy;
    }
    return NULL;
}

static const struct optimizer_type sgd = {"sgd", .rate = 0.03, .moments = MOMENTS_VELOCITY};
static const struct optimizer_type adam = {"adam", .rate = 0.002, .moments = MOMENTS_MEAN_AND_VARIANCE};
static const struct optimizer_type adamw = {"adamw", .rate = 0.002, .moments = MOMENTS_MEAN_AND_VARIANCE,
                                            .decouples_decay = true};

const struct optimizer_type *snni_optimizer_type(snn_optimizer optimizer)
{
    switch (optimizer) {
    case SNN_SGD:
        return &sgd;
    case SNN_ADAM:
        return &adam;
    case SNN_ADAMW:
        return &adamw;
    }
    return NULL;
}
