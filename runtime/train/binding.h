/* Completes a model's schema from a dataset. A trained model has all of it, an imported one may know its
 * inputs or its classes alone, and an untrained one takes everything from the data. */
#ifndef SNN_RUNTIME_TRAIN_BINDING_H
#define SNN_RUNTIME_TRAIN_BINDING_H

#include "format/model/model.h"
#include "runtime/train/holdout.h"
#include "runtime/train/objective.h"

struct binding {
    struct schema schema; /* complete; borrows from the model and from `fitted` */
    struct schema fitted;
    bool keeps_inputs, keeps_answers; /* the model's own */
    uint32_t outputs;                 /* that the graph needs */
    struct objective objective;
};

/* Its weights are only what its seed gave it, so nothing is lost by changing it. */
static inline bool is_untrained(const snn_model *model)
{
    return !model->checkpoint && !model->weights_given && !model->imported;
}

enum bind_mode {
    BIND_AS_IS,    /* the weights have met raw values, or are to be scored as snn_predict() runs them */
    BIND_SCALED,   /* what is missing is fitted with the recipe's scaling */
    BIND_RESHAPED, /* all is fitted anew, and the graph's ends follow the data */
};

static inline enum bind_mode bind_mode_for_training(const snn_model *model)
{
    if (is_untrained(model))
        return BIND_RESHAPED;
    return model->imported || model->checkpoint ? BIND_AS_IS : BIND_SCALED;
}

/* Fits on the rows that `split` trains on. A binding is to be freed even after a failure. */
snn_status snni_bind(const snn_model *model, const snn_dataset *data, const struct split *split,
                     enum bind_mode mode, struct binding *binding);

/* Gives the model the schema, and new weights if its widths change. `binding->schema` stays valid. */
snn_status snni_binding_adopt(struct binding *binding, snn_model *model);

void snni_binding_free(struct binding *binding);

#endif
