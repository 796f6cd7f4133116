/* Measures a regression's errors on held-out rows, for snn_model_interval(). */
#ifndef SNN_RUNTIME_EVALUATE_ERRORS_H
#define SNN_RUNTIME_EVALUATE_ERRORS_H

#include <snn.h>

/* Gives a model whose fit has just ended its tables of errors, if it is a regression and enough rows were
 * held out. `valid` may be NULL. */
snn_status snni_measure_errors(snn_model *model, const snn_dataset *data, const snn_dataset *valid);

#endif
