/* The predictor. All that it needs on the calling thread lies in one block, the library's or the caller's:
 *
 *     | snn_predictor | nodes | scaling | program | packed weights | a few rows of each value |
 *
 * Each further member of the model follows with the same parts.
 */
#ifndef SNN_RUNTIME_PREDICT_PREDICTOR_H
#define SNN_RUNTIME_PREDICT_PREDICTOR_H

#include "runtime/predict/network.h"
#include "runtime/predict/offload.h"

struct snn_predictor {
    struct network network;
    struct scaler scaler;
    struct offload *offload; /* or NULL */
    struct node *nodes;      /* to know the model again */
    size_t node_count;
    bool owns_memory;
    snn_predictor *next; /* of the next member, or NULL */
};

/* `offload`, unless it is NULL, gets the request with its graph and its scaler filled in. */
snn_status snni_predictor_create(const snn_model *model, offload_fn *offload, struct offload_request request,
                                 snn_predictor **result);

/* snn_predict_f64() by one member alone, without the check that its answers are finite. */
snn_status snni_predict_member(snn_predictor *predictor, size_t member, const double *inputs, size_t rows,
                               double *outputs);

#endif
