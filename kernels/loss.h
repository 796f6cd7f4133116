/* Losses. A step's loss is the sum over its rows of share * weight * (the row's loss). A row's loss is the
 * sum over its outputs of output_loss(), divided by loss_divisor(); or for cross-entropy against a class,
 * log(sum(exp(logits))) - logits[class]. */
#ifndef SNN_KERNELS_LOSS_H
#define SNN_KERNELS_LOSS_H

#include "kernels/pointwise.h"

/* The switch has no default, so that a loss without a formula fails the build. */
FORMULA struct value_and_derivative output_loss(snn_loss loss, float output, float target)
{
    const float error = output - target;
    switch (loss) {
    case SNN_LOSS_MSE:
        return both(error * error, 2 * error);
    case SNN_LOSS_BINARY_CROSS_ENTROPY: { /* of a logit */
        const float softplus = (output < 0 ? 0 : output) + log1pf(expf(-fabsf(output)));
        return both(softplus - output * target, sigmoid(output) - target);
    }
    case SNN_LOSS_HUBER: /* turns from square to straight at an error of 1 */
        return fabsf(error) > 1 ? both(fabsf(error) - 0.5F, copysignf(1, error))
                                : both(0.5F * error * error, error);
    case SNN_LOSS_MAE:
        return both(fabsf(error), error == 0 ? 0 : copysignf(1, error));
    case SNN_LOSS_POISSON: { /* of the logarithm of a rate; 0 where the rate is the target */
        const float rate = expf(output), log_target = target > 0 ? logf(target) : 0;
        return both(rate - target + target * (log_target - output), rate - target);
    }
    case SNN_LOSS_SOFT_CROSS_ENTROPY: /* of the logarithm of a probability */
        return both(-target * output, -target);
    case SNN_LOSS_AUTO:
    case SNN_LOSS_CROSS_ENTROPY: /* needs the whole row */
        break;
    }
    return both(NAN, NAN);
}

/* Most losses are a mean over the outputs. The one that is a sum follows a log-softmax, so kernels that fuse
 * a loss with its dense layer never meet it. */
FORMULA float loss_divisor(snn_loss loss, uint32_t outputs)
{
    return loss == SNN_LOSS_SOFT_CROSS_ENTROPY ? 1 : (float)outputs;
}

/* Floats in a row of targets. */
FORMULA uint32_t target_width(snn_loss loss, uint32_t outputs)
{
    return loss == SNN_LOSS_CROSS_ENTROPY ? 1 : outputs;
}

#endif
