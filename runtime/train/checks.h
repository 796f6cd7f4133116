/* Refuses the settings that training cannot honour, so that none is ignored. */
#ifndef SNN_RUNTIME_TRAIN_CHECKS_H
#define SNN_RUNTIME_TRAIN_CHECKS_H

#include "format/model/model.h"

/* The shape settings, against layers that are to stay. */
snn_status snni_check_shape(const snn_model *model, const snn_settings *settings);

/* The `scale` setting, against a model whose columns will not be fitted anew. */
snn_status snni_check_scale(const snn_model *model, const snn_settings *settings);

/* Settings that mean nothing for this task, and then also those that mean nothing under this optimizer. */
snn_status snni_check_task(snn_task task, const snn_settings *settings);
snn_status snni_check_recipe(snn_optimizer optimizer, snn_task task, const snn_settings *settings);

/* All of these, and the settings that only a fit can honour. */
snn_status snni_check_step_settings(const snn_model *model, const snn_settings *settings);

#endif
