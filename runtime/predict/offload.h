/* Predictions that go through a back end: on several threads, or on a GPU. */
#ifndef SNN_RUNTIME_PREDICT_OFFLOAD_H
#define SNN_RUNTIME_PREDICT_OFFLOAD_H

#include "runtime/backend/backend.h"
#include "runtime/predict/scaling.h"

/* The start of each kind's own state. */
struct offload {
    const struct offload_calls *calls;
    const struct scaler *scaler; /* the predictor's */
    struct backend *backend;
    struct offload *next; /* on a GPU, the next member's; or NULL */
    size_t few_rows;      /* a call of no more is not worth sending */
    bool saw_all_finite;  /* among the answers of its last call of predict() */
    struct plan plan;
};

/* Gives the time of one repetition. `repeat` returns when all that it was asked for are over. */
typedef snn_status timer_fn(snn_status (*repeat)(void *user, size_t times), void *user, double *microseconds);

struct offload_calls {
    /* Takes up the weights, and what the scaler holds now. */
    snn_status (*load)(struct offload *offload, const float *weights);
    snn_status (*predict)(struct offload *offload, struct raw_inputs inputs, size_t rows,
                          struct raw_outputs outputs);
    /* As snn_predict_cuda(), with `averaged` as in raw outputs; NULL on a CPU. */
    snn_status (*enqueue)(struct offload *offload, const float *inputs, size_t rows, float *outputs,
                          uint32_t averaged, struct CUstream_st *stream);
    /* Times that call on a copy of `inputs` in the GPU's memory; NULL on a CPU. */
    snn_status (*time_enqueue)(struct offload *offload, const float *inputs, size_t rows, timer_fn *timer,
                               double *microseconds);
    void (*close)(struct offload *offload);
};

struct offload_request {
    const struct graph *graph;
    const struct scaler *scaler;
    const snn_settings *settings;
    bool follows_stream; /* to its GPU and its context, whatever device the settings name */
    struct CUstream_st *stream;
};

/* Gives NULL where the settings leave nothing to gain over the calling thread. What it gives is to be closed
 * even if it fails. */
typedef snn_status offload_fn(const struct offload_request *request, struct offload **offload);

/* Only snn_settings_create() names the first. So a static program that predicts without settings links no
 * planner, no back end and no threads. */
offload_fn snni_offload, snni_cuda_offload;

/* Plans for the open back end, in rounds of as many rows as the limits allow: a power of two. */
snn_status snni_plan_rounds(struct offload *offload, const struct offload_request *request, size_t most_rows,
                            size_t most_floats, size_t spare_bytes);

#endif
