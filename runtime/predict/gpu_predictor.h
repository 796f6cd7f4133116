/* A predictor's state on a GPU. Beside the back end's arena it has one block of device memory, and a pinned
 * twin of it:
 *
 *     | input rules | column operations | output rules | a flag | each channel's inputs and outputs | */
#ifndef SNN_RUNTIME_PREDICT_GPU_PREDICTOR_H
#define SNN_RUNTIME_PREDICT_GPU_PREDICTOR_H

#include "runtime/cpu/pool.h"
#include "runtime/cuda/backend.h"
#include "runtime/predict/offload.h"

/* One piece of a host array is on its way in, one is being computed and one is on its way out. */
enum { PIECES_IN_FLIGHT = 3 };

struct predictor_block {
    char *start;
    struct input_rules *input_rules;
    struct column_op *ops;
    struct output_rule *output_rules;
    size_t rule_bytes;
    uint32_t *overflowed; /* kernels set the pinned one */
    float *inputs[PIECES_IN_FLIGHT], *outputs[PIECES_IN_FLIGHT];
};

struct gpu_predictor {
    struct offload base;
    struct cuda_backend *cuda;
    bool direct; /* the network's launches work on the caller's arrays */
    size_t piece_rows;
    size_t threads;    /* that fill and empty the pinned buffers */
    struct pool *pool; /* NULL for one */
    struct predictor_block pinned, device;
    CUstream channels[PIECES_IN_FLIGHT];
    CUevent computed; /* the latest piece is out of the arena */
};

/* Device arrays of raw rows and their answers, or of the network's own inputs and outputs. */
struct device_rows {
    const float *inputs;
    float *outputs;
    size_t count;
    bool raw;
    uint32_t averaged;    /* members whose mean the outputs hold already */
    uint32_t *overflowed; /* as in a prediction */
};

/* gpu_device.c. This queues launches and does nothing else. The GPU is entered. */
snn_status snni_cuda_queue_rows(struct gpu_predictor *predictor, const struct device_rows *rows,
                                CUstream stream);

/* The calls of struct offload_calls, from gpu_device.c and gpu_host.c. */
snn_status snni_cuda_enqueue(struct offload *offload, const float *inputs, size_t rows, float *outputs,
                             uint32_t averaged, CUstream stream);
snn_status snni_cuda_time_enqueue(struct offload *offload, const float *inputs, size_t rows, timer_fn *timer,
                                  double *microseconds);
snn_status snni_cuda_predict(struct offload *offload, struct raw_inputs inputs, size_t rows,
                             struct raw_outputs outputs);

#endif
