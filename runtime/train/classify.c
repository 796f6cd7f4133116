/* Reads a classifier's outputs as the probabilities of its classes. */
#include <math.h>

#include "format/model/model.h"

static void softmax(double *values, size_t count, double largest)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = exp(values[i] - largest);
        sum += values[i];
    }
    for (size_t i = 0; i < count; i++)
        values[i] /= sum;
}

size_t snn_model_classify(const snn_model *model, const double *outputs, double *probabilities)
{
    const struct node *last = graph_output(&model->graph);
    const size_t count = snn_model_outputs(model);
    const double threshold = snn_model_threshold(model);
    const bool logits = last->kind == NODE_LOG_SOFTMAX || (last->kind != NODE_SOFTMAX && threshold == 0);
    const bool each_alone = count == 1 || model->recipe.loss == SNN_LOSS_BINARY_CROSS_ENTROPY;

    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        best = outputs[i] > outputs[best] ? i : best;
        probabilities[i] = logits && each_alone ? 1 / (1 + exp(-outputs[i])) : outputs[i];
    }
    if (logits && !each_alone)
        softmax(probabilities, count, outputs[best]);

    /* Outputs that were fitted to 0 and 1 may overshoot them. The network had only a float's digits. */
    for (size_t i = 0; i < count; i++)
        probabilities[i] = (float)fmin(fmax(probabilities[i], 0), 1);
    if (count != 1)
        return best;
    probabilities[1] = probabilities[0];
    probabilities[0] = (float)(1 - probabilities[1]);
    return outputs[0] > threshold;
}
