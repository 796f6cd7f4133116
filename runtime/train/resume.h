/* Training again: what new settings make of a model and its checkpoint. */
#ifndef SNN_RUNTIME_TRAIN_RESUME_H
#define SNN_RUNTIME_TRAIN_RESUME_H

#include "format/model/model.h"

/* Gives the model the recipe that the settings ask for, and fits its checkpoint to that. The `scale` of a
 * model that has columns stays, until they are fitted anew. */
snn_status snni_apply_recipe(snn_model *model, const snn_settings *settings);

/* Makes an untrained model to take the place of `old`, which may be NULL. For a fit on `data` it has no
 * columns yet. Without `data` it keeps them, as a caller who takes steps has laid out its batch by them. */
snn_status snni_model_from_scratch(const snn_model *old, const snn_dataset *data,
                                   const snn_settings *settings, snn_model **model);

#endif
