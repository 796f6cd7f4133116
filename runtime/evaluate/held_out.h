/* Answers the rows of a model's training data that it was validated on, each without the networks that were
 * trained on it. Where the members had folds, that is every row, out of fold. */
#ifndef SNN_RUNTIME_EVALUATE_HELD_OUT_H
#define SNN_RUNTIME_EVALUATE_HELD_OUT_H

#include "format/dataset/row_set.h"

struct held_out {
    struct row_set rows; /* none unless the model's last run was on this data */
    snn_predictor *predictor;
    uint8_t *folds; /* [row of the data]; NULL where the whole model answers every row */
    size_t members;
    double *inputs, *outputs; /* for a block of one fold's rows */
};

/* It is to be freed even after a failure. */
snn_status snni_held_out_open(struct held_out *held, const snn_model *model, const snn_dataset *data);
void snni_held_out_free(struct held_out *held);

/* snn_predict_f64() for `count` rows of the data, whose numbers are `rows`. Their inputs may be altered. */
snn_status snni_held_out_predict(const struct held_out *held, const uint32_t *rows, const double *inputs,
                                 size_t count, double *outputs);

#endif
