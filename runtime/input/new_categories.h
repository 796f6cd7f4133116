/* Lets a trained model learn the categories that new data has and it lacks. */
#ifndef SNN_RUNTIME_INPUT_NEW_CATEGORIES_H
#define SNN_RUNTIME_INPUT_NEW_CATEGORIES_H

#include "format/model/model.h"

/* Lists them, and gives each member an input for each with weights of 0, so that its answers stay as they
 * are. No device holds the tensors. Data that does not fit the model is left for the fit to report. */
snn_status snni_add_new_categories(snn_model *model, const snn_dataset *data, const snn_settings *settings);

#endif
