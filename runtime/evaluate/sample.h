/* A fixed sample of a dataset's rows, in memory, with the networks that answer them. Of the data that a model
 * was trained on, it has rows that were held out, and each is answered by networks that never learnt from it.
 */
#ifndef SNN_RUNTIME_EVALUATE_SAMPLE_H
#define SNN_RUNTIME_EVALUATE_SAMPLE_H

#include "format/model/model.h"
#include "runtime/evaluate/held_out.h"

/* Starts with its first field, and zeros. */
struct sample {
    bool only_held_out; /* it stays empty unless rows of the data were held out */

    size_t rows, columns, targets, width; /* `width` counts the model's outputs */
    double *inputs;                       /* [rows][columns], as snn_predict_f64() takes them */
    double *truths;                       /* [rows][targets], as snn_dataset_read() gives them */
    double *outputs;                      /* [rows][width] */
    bool held_out;

    uint32_t *numbers; /* [rows], in the data */
    struct held_out answerer;
};

/* Takes up to `most` rows, and fewer if they are wide. Leaves out those of weight 0 or of a class that the
 * model lacks, so there may be none. A sample is to be freed even after a failure. */
snn_status snni_sample_open(struct sample *sample, const snn_model *model, const snn_dataset *data,
                            size_t most);
void snni_sample_free(struct sample *sample);

/* Writes the outputs for the inputs as they are now. */
snn_status snni_sample_predict(const struct sample *sample);

#endif
