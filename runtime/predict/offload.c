/* Chooses between threads and a GPU, and predicts on the threads. */
#include "runtime/predict/offload.h"

#include <stdlib.h>

#include "kernels/cpu/kernels.h"

/* A round takes as many rows as keep the widest value within this many floats, and no more than MOST_ROWS. */
enum { ROUND_FLOATS = 1 << 20, MOST_ROWS = 4096 };

/* About this many buffers of a round's size share the `memory` setting. */
enum { ROUND_BUFFERS = 8 };

/* What a call must be expected to last for threads to repay waking them and moving rows between cores. */
static const double LEAST_MICROSECONDS = 200;

struct threaded {
    struct offload base;
    struct matrix input, output; /* of a round */
};

snn_status snni_plan_rounds(struct offload *offload, const struct offload_request *request, size_t most_rows,
                            size_t most_floats, size_t spare_bytes)
{
    const struct graph *graph = request->graph;
    size_t widest = request->scaler->columns, rows = 1;
    for (uint32_t at = 0; at < graph->count; at++)
        widest = larger(widest, graph->nodes[at].width);
    const size_t share =
        request->settings->run.memory ? request->settings->run.memory / ROUND_BUFFERS : SIZE_MAX;
    most_floats = smaller(most_floats, share / sizeof(float));
    while (2 * rows <= smaller(most_floats / widest, most_rows))
        rows *= 2;
    const struct request inference = {.infer_rows = (uint32_t)rows,
                                      .precision = request->settings->recipe.precision,
                                      .spare_bytes = smaller(spare_bytes, share),
                                      .settings = request->settings->plan};
    return snni_plan(graph, &inference, &offload->backend->device, &offload->plan);
}

static snn_status load(struct offload *offload, const float *weights)
{
    return offload->backend->calls->upload(offload->backend, SLOT_WEIGHTS, weights);
}

static snn_status predict(struct offload *offload, struct raw_inputs inputs, size_t rows,
                          struct raw_outputs outputs)
{
    const struct threaded *threaded = (struct threaded *)offload;
    struct backend *backend = offload->backend;
    for (size_t done = 0, count; done < rows; done += count) {
        count = smaller(rows - done, offload->plan.infer.rows);
        const struct examples examples = {.inputs = threaded->input.at,
                                          .pitch = threaded->input.row,
                                          .rows = (uint32_t)count,
                                          .count = (uint32_t)count};
        snni_scale_inputs(offload->scaler, inputs, done, count, threaded->input.at, threaded->input.row);
        TRY(backend->calls->bind(backend, SOURCE_INFER, &examples));
        TRY(backend->calls->infer(backend, threaded->output.at, NULL));
        snni_scale_outputs(offload->scaler, threaded->output.at, threaded->output.row, done, count, &outputs);
    }
    return SNN_OK;
}

static void close_threaded(struct offload *offload)
{
    struct threaded *threaded = (struct threaded *)offload;
    if (offload->backend)
        offload->backend->calls->close(offload->backend);
    free(threaded->input.at);
    free(threaded->output.at);
    free(threaded);
}

static snn_status reserve(struct threaded *threaded)
{
    struct offload *offload = &threaded->base;
    const struct plan *plan = &offload->plan;
    const size_t rows = plan->infer.rows;
    if (plan->chosen.variant != CPU_ALL_THREADS)
        offload->few_rows = (size_t)((double)rows * LEAST_MICROSECONDS / plan->chosen.microseconds);

    const size_t inputs = round_up(offload->scaler->inputs, PANEL), outputs = offload->scaler->outputs;
    threaded->input = (struct matrix){snni_allocate_aligned(rows, inputs * sizeof(float)), inputs, PANEL};
    threaded->output = (struct matrix){snni_allocate_aligned(rows, outputs * sizeof(float)), outputs, PANEL};
    if (!threaded->input.at || !threaded->output.at)
        return SNN_ERROR_MEMORY;
    return offload->backend->calls->reserve(offload->backend, plan);
}

#if !SNN_HAS_CUDA
snn_status snni_cuda_offload(const struct offload_request *request, struct offload **offload)
{
    (void)offload;
    return snni_cuda_open(request->settings, NULL); /* which says why it fails */
}
#endif

snn_status snni_offload(const struct offload_request *request, struct offload **result)
{
    static const struct offload_calls calls = {.load = load, .predict = predict, .close = close_threaded};
    const snn_settings *settings = request->settings;
    const enum device_kind device = settings->run.device.kind;
    if (device == DEVICE_CUDA || (device == DEVICE_AUTO && snni_is_gpu_strategy(settings->plan.strategy)))
        return snni_cuda_offload(request, result);
    if (settings->run.threads == 1)
        return SNN_OK;
    struct threaded *threaded = snni_allocate(1, sizeof *threaded);
    if (!threaded)
        return SNN_ERROR_MEMORY;
    struct offload *offload = *result = &threaded->base;
    offload->calls = &calls;
    offload->scaler = request->scaler;
    TRY(snni_cpu_open(settings, &offload->backend));
    TRY(snni_plan_rounds(offload, request, MOST_ROWS, ROUND_FLOATS, 0));
    if (offload->plan.cpu.threads > 1)
        return reserve(threaded);
    close_threaded(offload);
    *result = NULL;
    return SNN_OK;
}
