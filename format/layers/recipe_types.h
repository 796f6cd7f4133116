/* The descriptors of losses and optimizers. Their formulas are in kernels/loss.h and kernels/optimizer.h. */
#ifndef SNN_FORMAT_LAYERS_RECIPE_TYPES_H
#define SNN_FORMAT_LAYERS_RECIPE_TYPES_H

#include <snn.h>

/* What turns logits into answers. */
enum link_function { LINK_NONE, LINK_SIGMOID, LINK_SOFTMAX, LINK_LOG_SOFTMAX, LINK_EXP };

static inline bool is_softmax(enum link_function link)
{
    return link == LINK_SOFTMAX || link == LINK_LOG_SOFTMAX;
}

struct loss_type {
    const char *name;
    enum link_function
        link;          /* that it applies itself, in place of a last node that would: that keeps it finite */
    bool takes_class;  /* a row's target is the number of its class, rather than a float for each output */
    bool fits_outputs; /* it draws the outputs to the targets, so for classes to 0 and 1 */
    bool robust;       /* a target that lies far off pulls no harder than one nearby */
};

/* What an optimizer remembers of each parameter. The setting `momentum` is for the first. */
enum moments { MOMENTS_VELOCITY, MOMENTS_MEAN_AND_VARIANCE };

struct optimizer_type {
    const char *name;
    double rate;          /* the learning rate of a default recipe */
    enum moments moments; /* a run keeps them only for an optimizer that has the same */
    bool decouples_decay; /* decay shrinks the weights, rather than adding to the gradient */
};

const struct loss_type *snni_loss_type(snn_loss loss);
const struct optimizer_type *snni_optimizer_type(snn_optimizer optimizer);

#endif
