/* Predicts from arrays on the device, by queueing launches and nothing else. So a caller may capture it in a
 * graph. */
#include "runtime/predict/gpu_predictor.h"

static snn_status queue_round(struct gpu_predictor *predictor, const struct prediction *prediction)
{
    struct cuda_backend *cuda = predictor->cuda;
    const struct site site = site_of(cuda, &cuda->plan->infer);
    struct launch launch;
    if (predictor->direct) {
        for (uint32_t stage = 1; stage < site.program->stage_count; stage++) {
            strategy_of(cuda->plan)->predict_launch(&site, &site.program->stages[stage], prediction, &launch);
            TRY(snni_gpu_launch(&cuda->gpu, &launch));
        }
        return SNN_OK;
    }
    snni_encode_launch(&site, prediction, &launch);
    TRY(snni_gpu_launch(&cuda->gpu, &launch));
    TRY(snni_cuda_infer_stages(cuda, prediction->examples.rows));
    snni_answer_launch(&site, prediction, &launch);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

static snn_status queue_rounds(struct gpu_predictor *predictor, const struct device_rows *rows)
{
    const struct scaler *scaler = predictor->base.scaler;
    const struct predictor_block *block = &predictor->device;
    const bool encodes = rows->raw && scaler->stage.ops;
    struct prediction prediction = {
        .examples = {.stage = scaler->stage, .pitch = rows->raw ? scaler->columns : scaler->inputs},
        .input_rules = encodes && scaler->only_scales ? block->input_rules : NULL,
        .output_rules = rows->raw && scaler->scales_targets ? block->output_rules : NULL,
        .averaged = rows->averaged,
        .overflowed = rows->overflowed};
    struct examples *examples = &prediction.examples;
    examples->stage.ops = encodes && !scaler->only_scales ? block->ops : NULL;
    const struct plan *plan = &predictor->base.plan;
    const size_t round = predictor->direct ? plan->gpu.direct_rows : plan->infer.rows;
    for (size_t first = 0; first < rows->count; first += round) {
        examples->inputs = rows->inputs + first * examples->pitch;
        examples->rows = examples->count = (uint32_t)smaller(rows->count - first, round);
        prediction.outputs = rows->outputs + first * scaler->outputs;
        TRY(queue_round(predictor, &prediction));
    }
    return SNN_OK;
}

snn_status snni_cuda_queue_rows(struct gpu_predictor *predictor, const struct device_rows *rows,
                                CUstream stream)
{
    struct gpu *gpu = &predictor->cuda->gpu;
    CUstream own = gpu->stream;
    gpu->stream = stream;
    const snn_status status = queue_rounds(predictor, rows);
    gpu->stream = own;
    return status;
}

static snn_status check_and_queue(struct gpu_predictor *predictor, const struct device_rows *rows,
                                  CUstream stream)
{
    const struct scaler *scaler = predictor->base.scaler;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TRY(CUDA(&predictor->cuda->gpu, "looking at the stream", StreamIsCapturing, stream, &capture));
    /* What a graph allocates for itself is not there until it runs. */
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE) {
        TRY(snni_gpu_check_array(&predictor->cuda->gpu, "inputs", rows->inputs, rows->count,
                                 scaler->columns));
        TRY(snni_gpu_check_array(&predictor->cuda->gpu, "outputs", rows->outputs, rows->count,
                                 scaler->outputs));
    }
    return snni_cuda_queue_rows(predictor, rows, stream);
}

snn_status snni_cuda_enqueue(struct offload *offload, const float *inputs, size_t rows, float *outputs,
                             uint32_t averaged, CUstream stream)
{
    struct gpu_predictor *predictor = (struct gpu_predictor *)offload;
    struct gpu *gpu = &predictor->cuda->gpu;
    CUcontext context = NULL;
    TRY(snni_stream_context(stream, &context));
    if (context && context != gpu->context)
        return snni_fail(SNN_ERROR_ARGUMENT, "the stream belongs to another CUDA context than the predictor: "
                                             "make a predictor for it with snn_predictor_create_cuda()");
    TRY(snni_gpu_enter(gpu));
    return snni_gpu_leave_running(
        gpu, check_and_queue(predictor,
                             &(struct device_rows){inputs, outputs, rows, .raw = true, .averaged = averaged},
                             stream));
}

/* ---- Timing those calls as an application would make them: on its own arrays, one behind the other. */

struct timing {
    struct offload *offload;
    struct gpu *gpu;
    CUdeviceptr inputs, outputs;
    size_t rows;
};

static snn_status repeat(void *user, size_t times)
{
    const struct timing *timing = user;
    while (times-- > 0) {
        uint32_t averaged = 0;
        for (struct offload *member = timing->offload; member; member = member->next)
            TRY(snni_cuda_enqueue(member, device_pointer(timing->inputs), timing->rows,
                                  device_pointer(timing->outputs), averaged++, timing->gpu->stream));
    }
    return snni_gpu_wait(timing->gpu);
}

static snn_status copy_rows(struct timing *timing, const float *inputs)
{
    static const struct purpose purpose = {"the benchmark", "Lower --rows"};
    struct gpu *gpu = timing->gpu;
    const struct scaler *scaler = timing->offload->scaler;
    const size_t column_bytes = timing->rows * sizeof(float);
    TRY(snni_gpu_allocate(gpu, column_bytes * scaler->columns, purpose, &timing->inputs));
    TRY(snni_gpu_allocate(gpu, column_bytes * scaler->outputs, purpose, &timing->outputs));
    return CUDA(gpu, "taking the rows to time", MemcpyHtoDAsync, timing->inputs, inputs,
                column_bytes * scaler->columns, gpu->stream);
}

snn_status snni_cuda_time_enqueue(struct offload *offload, const float *inputs, size_t rows, timer_fn *timer,
                                  double *microseconds)
{
    struct timing timing = {offload, &((struct gpu_predictor *)offload)->cuda->gpu, .rows = rows};
    TRY(snni_gpu_enter(timing.gpu));
    snn_status status = copy_rows(&timing, inputs);
    if (status == SNN_OK)
        status = timer(repeat, &timing, microseconds);
    if (status != SNN_OK) /* Freeing need not wait for the calls that are queued. */
        timing.gpu->driver->StreamSynchronize(timing.gpu->stream);
    if (timing.inputs)
        timing.gpu->driver->MemFree(timing.inputs);
    if (timing.outputs)
        timing.gpu->driver->MemFree(timing.outputs);
    return snni_gpu_leave(timing.gpu, status);
}
