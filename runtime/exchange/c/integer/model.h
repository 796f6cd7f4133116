/* A whole model in integers, with the units of what it takes and gives. */
#ifndef SNN_RUNTIME_EXCHANGE_C_INTEGER_MODEL_H
#define SNN_RUNTIME_EXCHANGE_C_INTEGER_MODEL_H

#include "runtime/exchange/c/integer/quantize.h"

struct int_model {
    struct int_program program;
    size_t inputs, outputs;
    struct int_column *columns; /* the inputs, then the outputs, which have a unit and no range */
    int32_t *counts;            /* of one row, in the same order */
    int16_t *values;            /* of one row */
};

/* Looks at all of the columns' values, and runs the network on up to `most` rows. The model starts as {0},
 * and is to be freed even after a failure. */
snn_status snni_int_model_make(struct int_model *model, const struct c_export *job, const struct links *data,
                               size_t most);
void snni_int_model_free(struct int_model *model);

/* As snn_predict_f64() for one row, by way of the export's units and arithmetic. */
void snni_int_model_predict(const struct int_model *model, const double *inputs, double *outputs);

/* Fills both files. Returns the bytes of their tables. */
size_t snni_int_model_write(const struct int_model *model, struct c_export *job);

#endif
