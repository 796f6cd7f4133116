/* A back end with a plan reserved on it: where a model's parameters live while it is trained or scored. */
#ifndef SNN_RUNTIME_DEVICE_ENGINE_H
#define SNN_RUNTIME_DEVICE_ENGINE_H

#include "format/model/checkpoint.h"
#include "runtime/device/device.h"

/* Starts as {0}. */
struct engine {
    struct backend *backend;
    struct plan *plan;
};

/* What an engine is started for. */
struct job {
    const struct graph *graph;
    struct request request; /* its `infer_rows` are all there are: the engine takes what suits the device */
    const struct examples *sample;  /* to time plans on, or NULL */
    const float *parameters[SLOTS]; /* to upload; NULL for zeros */
    uint64_t steps;                 /* that a fit is sure to take */
    double operations;              /* the floating-point work ahead; 0 if unknown */
    size_t least_data_bytes; /* that a GPU must have room for beside the plan, or `auto` passes it over */
    const struct run_plan *recorded; /* the device and plan to prefer, or NULL */
    struct CUstream_st *stream;      /* in whose context a `queued` request runs */
    struct backend *first;           /* whose device and data to share, or NULL */
};

/* Opens a device unless the one that is open will do, plans and uploads. Binds no examples. */
snn_status snni_engine_start(struct engine *engine, const struct job *job, const snn_settings *settings);
void snni_engine_stop(struct engine *engine);

/* What decides the bits on this engine. */
struct run_plan snni_engine_record(const struct engine *engine);

#endif
