/* Queues steps in a caller's stream, on its arrays. Each call ends by recording an event, and whatever uses
 * the arena next waits for that, in whichever stream. Steps travel as kernels' arguments, so the host may run
 * far ahead. */
#include "runtime/cuda/common/own_loop.h"

#include "format/base/memory.h"

static void *take_bytes(CUdeviceptr block, size_t *used, size_t bytes)
{
    const size_t at = *used;
    *used += round_up(bytes, CACHE_LINE);
    return bytes ? device_pointer(block + at) : NULL;
}

/* Places the batch's arrays and constants in the queue's block, and returns the size of that. */
static size_t lay_out(struct cuda_backend *cuda, const struct batch_units *units)
{
    const struct plan *plan = cuda->plan;
    const CUdeviceptr block = cuda->queue.block;
    const bool manual = plan->request.manual;
    const size_t column = plan->train.rows * sizeof(float);
    struct encoded_batch *batch = &cuda->queue.batch;
    size_t used = 0;
    *batch = (struct encoded_batch){*units, .target_width = snni_gpu_target_width(plan, &plan->train)};
    batch->diverged = take_bytes(block, &used, sizeof *batch->diverged);
    batch->faulty = take_bytes(block, &used, sizeof *batch->faulty);
    batch->units.stage.ops = take_bytes(block, &used, units->stage.ops ? stage_bytes(&units->stage) : 0);
    batch->units.scales =
        take_bytes(block, &used, units->scales ? units->outputs * sizeof *units->scales : 0);
    batch->inputs = take_bytes(block, &used, column * units->stage.width);
    batch->targets = take_bytes(block, &used, column * (size_t)batch->target_width);
    batch->weights = take_bytes(block, &used, column);
    batch->derivatives =
        take_bytes(block, &used, manual && units->stage.ops ? column * units->stage.width : 0);
    return used;
}

static snn_status send(struct gpu *gpu, const void *to, const void *from, size_t bytes)
{
    return to ? CUDA(gpu, "taking the columns", MemcpyHtoDAsync, device_address(to), from, bytes, gpu->stream)
              : SNN_OK;
}

static snn_status make_queue(struct cuda_backend *cuda, const struct batch_units *units)
{
    static const struct purpose purpose = {"the batch", "Give a step fewer rows"};
    struct gpu *gpu = &cuda->gpu;
    struct queue *queue = &cuda->queue;
    const size_t bytes = lay_out(cuda, units);
    TRY(snni_gpu_allocate(gpu, bytes, purpose, &queue->block));
    lay_out(cuda, units);
    TRY(CUDA(gpu, "clearing memory", MemsetD8Async, queue->block, 0, bytes, gpu->stream));
    TRY(send(gpu, queue->batch.units.stage.ops, units->stage.ops, stage_bytes(&units->stage)));
    TRY(send(gpu, queue->batch.units.scales, units->scales, units->outputs * sizeof *units->scales));
    CUevent done = NULL;
    TRY(CUDA(gpu, "starting", EventCreate, &done, CU_EVENT_DISABLE_TIMING));
    queue->done = done;
    return snni_cuda_send_loss_scale(cuda);
}

static snn_status open_queue(struct backend *backend, const struct batch_units *units)
{
    struct cuda_backend *cuda = cuda_of(backend);
    TRY(snni_gpu_enter(&cuda->gpu));
    return snni_gpu_leave(&cuda->gpu, make_queue(cuda, units));
}

snn_status snni_cuda_finish_queue(struct cuda_backend *cuda)
{
    struct gpu *gpu = &cuda->gpu;
    if (!cuda->queue.pending)
        return SNN_OK;
    TRY(CUDA(gpu, "waiting for steps", StreamWaitEvent, gpu->stream, cuda->queue.done, 0));
    TRY(snni_cuda_fetch_loss_scale(cuda));
    TRY(snni_gpu_wait(gpu));
    cuda->base.loss_scale = cuda->staging->loss_scale;
    cuda->queue.pending = false;
    return SNN_OK;
}

static snn_status finish(struct backend *backend, bool *diverged)
{
    struct cuda_backend *cuda = cuda_of(backend);
    struct gpu *gpu = &cuda->gpu;
    uint32_t flag = 0;
    TRY(snni_gpu_enter(gpu));
    snn_status status = snni_cuda_finish_queue(cuda);
    if (status == SNN_OK)
        status = CUDA(gpu, "giving back its state", MemcpyDtoHAsync, &flag,
                      device_address(cuda->queue.batch.diverged), sizeof flag, gpu->stream);
    status = snni_gpu_leave(gpu, status);
    *diverged = flag != 0;
    return status;
}

void snni_cuda_close_queue(struct cuda_backend *cuda)
{
    const struct driver *driver = cuda->gpu.driver;
    const struct queue *queue = &cuda->queue;
    if (queue->pending && driver->StreamWaitEvent(cuda->gpu.stream, queue->done, 0) == CUDA_SUCCESS)
        driver->StreamSynchronize(cuda->gpu.stream);
    if (queue->done)
        driver->EventDestroy(queue->done);
    if (queue->block)
        driver->MemFree(queue->block);
}

/* ---- The calls ---- */

/* A mistake here leaves all as it was. */
static snn_status check_call(struct cuda_backend *cuda, const struct queued_call *call)
{
    struct gpu *gpu = &cuda->gpu;
    const struct batch_units *units = &cuda->queue.batch.units;
    const size_t rows = call->pass.step->rows;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TRY(CUDA(gpu, "looking at the stream", StreamIsCapturing, call->stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "a graph cannot capture training, as each step differs from the last");
    const struct {
        const char *name;
        const float *at;
        size_t rows, width;
    } arrays[] = {{"inputs", call->inputs, rows, units->stage.columns},
                  {"targets", call->targets, rows, units->classes ? 1 : units->outputs},
                  {"loss's values", call->loss, 1, 1},
                  {"outputs", call->outputs, rows, units->outputs},
                  {"output gradients", call->pass.output_gradient, rows, units->outputs},
                  {"input gradients", call->pass.input_gradient, rows, units->stage.columns}};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        if (arrays[i].at)
            TRY(snni_gpu_check_array(gpu, arrays[i].name, arrays[i].at, arrays[i].rows, arrays[i].width));
    return SNN_OK;
}

/* Encodes the caller's batch, and binds that. */
static snn_status take_batch(struct cuda_backend *cuda, const struct queued_call *call)
{
    const struct encoded_batch *batch = &cuda->queue.batch;
    const struct site site = site_of(cuda, &cuda->plan->train);
    const uint32_t rows = call->pass.step->rows, width = batch->units.stage.width;
    cuda->bound[SOURCE_TRAIN].device = (struct examples){.inputs = batch->inputs,
                                                         .targets = batch->targets,
                                                         .weights = batch->weights,
                                                         .pitch = width,
                                                         .rows = rows,
                                                         .count = rows};
    return snni_cuda_launch_on_rows(
        cuda, KERNEL_take_batch, rows, width,
        (struct batch_launch){*batch, *call->pass.step, .from = call->inputs, .raw_targets = call->targets,
                              .step_place = site_scratch(&site, GPU_STEP_SCHEDULE, 0)});
}

static snn_status queue_launches(struct cuda_backend *cuda, const struct queued_call *call)
{
    const struct encoded_batch *batch = &cuda->queue.batch;
    const struct site site = site_of(cuda, &cuda->plan->train);
    if (!call->inputs)
        return snni_cuda_queue_backward(cuda, batch, &call->pass);
    TRY(take_batch(cuda, call));
    if (call->outputs)
        return snni_cuda_queue_forward(cuda, batch, call->pass.step, call->outputs);
    TRY(snni_cuda_gather(cuda, SOURCE_TRAIN, 0, 1));
    TRY(snni_cuda_launch_stages(cuda, 1, site.program->stage_count));
    TRY(snni_cuda_tally(cuda, site.program, 0, 1));
    return snni_cuda_launch_on_rows(
        cuda, KERNEL_give_loss, 1, 1,
        (struct batch_launch){*batch, .from = site_scratch(&site, GPU_STEP_SCORES, 0), .to = call->loss});
}

static snn_status queue_in_turn(struct cuda_backend *cuda, const struct queued_call *call)
{
    static const char doing[] = "queueing a step";
    struct gpu *gpu = &cuda->gpu;
    struct queue *queue = &cuda->queue;
    TRY(check_call(cuda, call));
    if (queue->pending)
        TRY(CUDA(gpu, doing, StreamWaitEvent, call->stream, queue->done, 0));
    CUstream own = gpu->stream;
    gpu->stream = call->stream;
    const snn_status status = queue_launches(cuda, call);
    gpu->stream = own;
    /* After a failure too, some launches may be queued. */
    const CUresult recorded = gpu->driver->EventRecord(queue->done, call->stream);
    if (recorded != CUDA_SUCCESS)
        gpu->driver->StreamSynchronize(call->stream);
    queue->pending |= recorded == CUDA_SUCCESS;
    TRY(status);
    return snni_driver_check(gpu->driver, recorded, doing);
}

static snn_status enqueue(struct backend *backend, const struct queued_call *call)
{
    struct cuda_backend *cuda = cuda_of(backend);
    CUcontext context = NULL;
    TRY(snni_stream_context(call->stream, &context));
    if (context && context != cuda->gpu.context)
        return snni_fail(
            SNN_ERROR_ARGUMENT,
            "the stream belongs to another CUDA context than that of the trainer's earlier steps");
    TRY(snni_gpu_enter(&cuda->gpu));
    return snni_gpu_leave_running(&cuda->gpu, queue_in_turn(cuda, call));
}

const struct queue_calls snni_cuda_queue_calls = {open_queue, enqueue, finish};
