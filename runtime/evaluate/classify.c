#include "runtime/evaluate/classify.h"

#include <math.h>

#include "format/model/model.h"

static size_t largest_of(const double *values, size_t count)
{
    size_t largest = 0;
    for (size_t i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

static void softmax(double *values, size_t count)
{
    const double largest = values[largest_of(values, count)];
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = exp(values[i] - largest);
        sum += values[i];
    }
    for (size_t i = 0; i < count; i++)
        values[i] /= sum;
}

void snni_class_probabilities(const struct node *last, snn_loss loss, double *values)
{
    const size_t count = last->width;
    const struct loss_type *type = snni_loss_type(loss);
    const enum link_function link = snni_node_link(last);
    const bool logits = link == LINK_LOG_SOFTMAX || (link == LINK_NONE && !type->fits_outputs);
    if (logits && count > 1 && type->link != LINK_SIGMOID)
        softmax(values, count);
    else if (logits)
        for (size_t i = 0; i < count; i++)
            values[i] = 1 / (1 + exp(-values[i]));

    /* Outputs that were fitted to 0 and 1 may overshoot them. */
    for (size_t i = 0; i < count; i++)
        values[i] = fmin(fmax(values[i], 0), 1);
    if (count == 1) {
        values[1] = values[0];
        values[0] = 1 - values[1];
    }
}

size_t snn_model_classify(const snn_model *model, const double *outputs, double *probabilities)
{
    const size_t count = snn_model_outputs(model);
    const size_t best = count == 1 ? outputs[0] > snn_model_threshold(model) : largest_of(outputs, count);
    bool finite = true;
    for (size_t i = 0; i < count; i++) {
        probabilities[i] = outputs[i];
        finite = finite && isfinite(outputs[i]);
    }
    snni_class_probabilities(graph_output(&model->member.graph), model->member.recipe.loss, probabilities);

    /* The network had only a float's digits. */
    for (size_t i = 0; i < (count == 1 ? 2 : count); i++)
        probabilities[i] = finite ? (float)probabilities[i] : NAN;
    return finite ? best : SNN_NO_CLASS;
}

void snn_model_classify_rows(const snn_model *model, const double *outputs, size_t rows, size_t *classes,
                             double *probabilities)
{
    const size_t width = snn_model_outputs(model), count = width == 1 ? 2 : width;
    for (size_t row = 0; row < rows; row++)
        classes[row] = snn_model_classify(model, outputs + row * width, probabilities + row * count);
}

bool snn_model_has_labels(const snn_model *model)
{
    return model->schema.task == SNN_TASK_REGRESS &&
           model->member.recipe.loss == SNN_LOSS_BINARY_CROSS_ENTROPY &&
           snni_node_link(graph_output(&model->member.graph)) == LINK_SIGMOID;
}
