/* The caller's batch, between its own units and those of the network. */
#ifndef SNN_RUNTIME_TRAIN_BATCH_H
#define SNN_RUNTIME_TRAIN_BATCH_H

#include "format/model/model.h"
#include "kernels/step.h"
#include "runtime/input/objective.h"

/* Starts as {0}. */
struct batch {
    uint32_t capacity; /* in rows */
    bool manual;       /* for a step in halves */
    struct objective objective;
    float *inputs;
    float *targets;     /* or the gradient of the outputs */
    float *derivatives; /* of a manual batch: each input's derivative by its raw value */
    float *input_gradient;
};

snn_status snni_batch_reserve(struct batch *batch, const snn_model *model, const struct objective *objective,
                              bool manual, uint32_t rows);
void snni_batch_free(struct batch *batch);

struct examples snni_batch_examples(const struct batch *batch, const snn_model *model, size_t rows);

/* For a device that encodes batches itself. It points into the model. */
struct batch_units snni_batch_units(const struct batch *batch, const snn_model *model);

/* One value that is not finite would spread to every weight, so these refuse it. */
snn_status snni_batch_encode_inputs(const struct batch *batch, const snn_model *model, const float *raw,
                                    size_t rows);
snn_status snni_batch_encode_targets(const struct batch *batch, const snn_model *model, const float *raw,
                                     size_t rows);
snn_status snni_batch_encode_output_gradient(const struct batch *batch, const snn_model *model,
                                             const float *raw, size_t rows);

/* In place. */
void snni_batch_decode_outputs(const struct batch *batch, const snn_model *model, float *outputs,
                               size_t rows);
void snni_batch_decode_input_gradient(const struct batch *batch, const snn_model *model, float *gradient,
                                      size_t rows);

#endif
