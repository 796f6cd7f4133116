/* Chooses the loss, and translates between classes and a network's outputs. */
#include "runtime/input/objective.h"

#include "format/base/error.h"

static snn_loss suitable_loss(const struct node *last, bool classifies)
{
    if (!classifies)
        return SNN_LOSS_MSE;
    return last->width == 1 || is_sigmoid(last) ? SNN_LOSS_BINARY_CROSS_ENTROPY : SNN_LOSS_CROSS_ENTROPY;
}

static snn_status check_ending(const struct node *last, snn_loss loss, bool classifies)
{
    if (last->width == 1 && (is_softmax(snni_node_link(last)) || loss == SNN_LOSS_SOFT_CROSS_ENTROPY))
        return snni_fail(SNN_ERROR_MISMATCH, "a softmax over one output is always 1, and cannot learn; give "
                                             "the last layer an output for each class, or a sigmoid");
    if (loss == SNN_LOSS_POISSON && classifies)
        return snni_fail(SNN_ERROR_MISMATCH, "the poisson loss needs counts, but the target was read as "
                                             "classes; --task regress reads it as numbers");
    if (loss == SNN_LOSS_POISSON && snni_node_link(last) != LINK_EXP)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the poisson loss needs a network that answers with rates, so "
                         "its last layer must be `exp`; --from-scratch gives a default model one");
    return SNN_OK;
}

snn_status snni_objective(const struct node *last, snn_loss loss, snn_task task, struct objective *objective)
{
    const bool softmax = is_softmax(snni_node_link(last)), takes_class = snni_loss_type(loss)->takes_class;
    const bool classifies =
        task == SNN_TASK_NONE ? takes_class || (loss == SNN_LOSS_AUTO && softmax) : task == SNN_TASK_CLASSIFY;
    if (takes_class && !classifies && last->width == 1)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "cross-entropy needs classes, but the target was read as a number "
                         "to predict; --task classify reads it as classes");
    if (takes_class && !classifies) /* the targets are the classes' probabilities */
        loss = SNN_LOSS_SOFT_CROSS_ENTROPY;
    TRY(check_ending(last, loss, classifies));
    /* Cross-entropy over two classes with one output is the binary kind. */
    if (loss == SNN_LOSS_AUTO || (takes_class && last->width == 1))
        loss = suitable_loss(last, classifies);

    const bool logit = snni_loss_type(loss)->link == LINK_SIGMOID && !is_sigmoid(last);
    *objective = (struct objective){.loss = loss, .outputs = last->width, .threshold = logit ? 0.0F : 0.5F};
    if (classifies)
        objective->classes = last->width == 1 ? 2 : last->width;
    return SNN_OK;
}

const char *snni_target_fault(snn_loss loss, double target)
{
    const enum link_function link = snni_loss_type(loss)->link;
    if (link == LINK_EXP)
        return target < 0 ? "is negative, but the poisson loss takes counts or rates" : NULL;
    return link != LINK_NONE && (target < 0 || target > 1) ? "is no probability, which cross-entropy takes"
                                                           : NULL;
}

void snni_class_target(const struct objective *objective, float class_index, float *target)
{
    if (snni_loss_type(objective->loss)->takes_class)
        *target = class_index;
    else if (objective->outputs == 1)
        *target = class_index > 0 ? 1.0F : 0.0F;
    else
        for (uint32_t i = 0; i < objective->outputs; i++)
            target[i] = (float)i == class_index ? 1.0F : 0.0F;
}

uint32_t snni_predicted_class(const struct objective *objective, const float *outputs)
{
    if (objective->outputs == 1)
        return outputs[0] > objective->threshold;
    uint32_t largest = 0;
    for (uint32_t i = 1; i < objective->outputs; i++)
        if (outputs[i] > outputs[largest])
            largest = i;
    return largest;
}
