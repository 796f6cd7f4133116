/* Training under the caller's control: whole steps on its batches, or halves around a loss of its own. */
#ifndef SNN_RUNTIME_TRAIN_STEP_H
#define SNN_RUNTIME_TRAIN_STEP_H

#include "runtime/train/batch.h"
#include "runtime/train/replica.h"

/* Starts with the first group of fields, and zeros. Only its batch is to be freed. */
struct stepper {
    snn_model *model;
    struct replica *replica;
    const snn_settings *settings;
    double rate; /* NaN for the recipe's */

    struct batch batch;
    size_t forward_rows; /* of the forward pass that may be taken back; else 0 */
    bool forward_queued; /* that pass had its arrays on the device */
    uint32_t passes;     /* forward ones since the last update */
    bool accumulated;    /* the engine that was started last holds a sum of gradients */
};

/* Sets the engine up, unless it is, for batches of `rows`: whole steps, or with `manual` their halves. */
snn_status snni_stepper_prepare(struct stepper *stepper, bool manual, size_t rows);

/* As the calls of snn.h. */
snn_status snni_stepper_step(struct stepper *stepper, const float *inputs, const float *targets, size_t rows,
                             float *loss);
snn_status snni_stepper_forward(struct stepper *stepper, const float *inputs, size_t rows, float *outputs);
snn_status snni_stepper_backward(struct stepper *stepper, const float *output_gradient, float *input_gradient,
                                 bool update);
snn_status snni_stepper_accumulate(struct stepper *stepper, const float *output_gradient,
                                   float *input_gradient);
snn_status snni_stepper_get_gradient(const struct stepper *stepper, size_t layer, float *weights,
                                     float *biases);
snn_status snni_stepper_apply(struct stepper *stepper);

/* Their twins in a CUDA stream. `call` comes without its step. */
snn_status snni_stepper_queue(struct stepper *stepper, struct queued_call call, size_t rows);
snn_status snni_stepper_queue_backward(struct stepper *stepper, struct queued_call call);

#endif
