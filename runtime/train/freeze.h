/* The setting `freeze`: which of a model's layers do not learn. */
#ifndef SNN_RUNTIME_TRAIN_FREEZE_H
#define SNN_RUNTIME_TRAIN_FREEZE_H

#include "format/model/model.h"

/* If the setting was given, freezes the layers that it lists and unfreezes the others. Both leave the model
 * as it was after a failure. The first changes only its graph. The second is for a model that is to be
 * trained, and has no device copy. */
snn_status snni_mark_frozen(snn_model *model, const snn_settings *settings);
snn_status snni_freeze(snn_model *model, const snn_settings *settings);

/* The second for each member of a model that was just made. After a failure, frees it and leaves NULL. */
snn_status snni_freeze_new_model(snn_model **model, const snn_settings *settings);

/* Fails if no layer would learn. With `notice`, mentions frozen layers that the settings do not. */
snn_status snni_check_frozen(const struct graph *graph, const snn_settings *settings, bool notice);

#endif
