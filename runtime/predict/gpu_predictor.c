/* Sets up a predictor on a GPU, so that no prediction has to allocate or load anything. */
#include "runtime/predict/gpu_predictor.h"

#include <stdlib.h>

#include "format/os/resources.h"

/* A round of launches fills the device, and its widest value still fits a large L2 cache. */
enum { ROUND_ROWS = 1 << 16, ROUND_FLOATS = 1 << 23 };

/* A hash grid is faster in longer rounds, which may take so much of the device's free memory. */
enum { MOST_SPARE_BYTES = 80 << 20, SPARE_SHARE = 32 };

/* A piece of a host array is long enough to hide the calls that send it, and has rows enough to fill the
 * device. */
enum { PIECE_FLOATS = 1 << 19, LEAST_PIECE_ROWS = 1024 };

/* That fill its buffers. Beside an H100, 8 were 2.6 times as fast as one, and 12 only 3.1 times. */
enum { HELPFUL_THREADS = 8 };

/* Without a `start`, this only counts. Returns the block's bytes. */
static size_t lay_out(const struct gpu_predictor *predictor, struct predictor_block *block, void *start)
{
    const struct scaler *scaler = predictor->base.scaler;
    struct workspace workspace = {start, 0};
    block->start = start;
    block->input_rules = take(&workspace, divide_up(scaler->inputs, 4), sizeof *block->input_rules);
    block->ops = take(&workspace, scaler->stage_room, 1);
    block->output_rules = take(&workspace, scaler->outputs, sizeof *block->output_rules);
    block->rule_bytes = workspace.used;
    block->overflowed = take(&workspace, 1, sizeof *block->overflowed);
    for (size_t channel = 0; channel < PIECES_IN_FLIGHT; channel++) {
        block->inputs[channel] =
            take(&workspace, predictor->piece_rows * larger(scaler->columns, scaler->inputs), sizeof(float));
        block->outputs[channel] = take(&workspace, predictor->piece_rows * scaler->outputs, sizeof(float));
    }
    return workspace.used;
}

static snn_status load_kernels(struct gpu_predictor *predictor)
{
    struct cuda_backend *cuda = predictor->cuda;
    predictor->direct = strategy_of(cuda->plan)->predict_launch != NULL;
    if (predictor->direct)
        return SNN_OK;
    TRY(snni_gpu_load(&cuda->gpu, KERNEL_encode_rows));
    TRY(snni_gpu_load(&cuda->gpu, KERNEL_scale_rows));
    return snni_gpu_load(&cuda->gpu, KERNEL_answer_rows);
}

static snn_status reserve(struct gpu_predictor *predictor)
{
    static const char doing[] = "making a predictor";
    static const struct purpose purpose = {"the predictor", "Set a lower --memory"};
    struct gpu *gpu = &predictor->cuda->gpu;
    const struct scaler *scaler = predictor->base.scaler;
    const size_t row_floats = larger(scaler->columns, scaler->outputs);
    predictor->piece_rows =
        smaller(larger(PIECE_FLOATS / row_floats, LEAST_PIECE_ROWS), predictor->base.plan.infer.rows);
    TRY(load_kernels(predictor));

    void *pinned = NULL;
    CUdeviceptr device = 0;
    TRY(snni_gpu_pin(gpu, lay_out(predictor, &predictor->pinned, NULL), purpose, &pinned));
    lay_out(predictor, &predictor->pinned, pinned);
    TRY(snni_gpu_allocate(gpu, lay_out(predictor, &predictor->device, NULL), purpose, &device));
    lay_out(predictor, &predictor->device, device_pointer(device));
    for (size_t channel = 0; channel < PIECES_IN_FLIGHT; channel++)
        TRY(CUDA(gpu, doing, StreamCreate, &predictor->channels[channel], CU_STREAM_NON_BLOCKING));
    return CUDA(gpu, doing, EventCreate, &predictor->computed, CU_EVENT_DISABLE_TIMING);
}

static void write_rules(const struct scaler *scaler, const struct predictor_block *block)
{
    memcpy(block->ops, scaler->ops, stage_bytes(&scaler->stage));
    memset(block->input_rules, 0, divide_up(scaler->inputs, 4) * sizeof *block->input_rules);
    for (size_t i = 0; scaler->only_scales && i < scaler->stage.op_count; i++) {
        const struct column_op *op = &block->ops[i];
        struct input_rules *quad = &block->input_rules[i / 4];
        quad->offset[i % 4] = (float)op->offset;
        quad->scale[i % 4] = (float)op->scale;
        quad->shift[i % 4] = (float)(((float)op->offset - op->offset) * op->scale);
        quad->limit[i % 4] = op->limit > 0 ? op->limit : INFINITY;
        quad->missing[i % 4] = column_op_value(op, column_op_table(&scaler->stage, op), NAN, 0);
    }
    for (size_t i = 0; scaler->scales_targets && i < scaler->outputs; i++)
        block->output_rules[i] = (struct output_rule){(float)scaler->target_scales[i].scale,
                                                      (float)scaler->target_scales[i].offset};
}

static snn_status load(struct offload *offload, const float *weights)
{
    struct gpu_predictor *predictor = (struct gpu_predictor *)offload;
    struct gpu *gpu = &predictor->cuda->gpu;
    TRY(offload->backend->calls->upload(offload->backend, SLOT_WEIGHTS, weights));
    write_rules(offload->scaler, &predictor->pinned);
    TRY(snni_gpu_enter(gpu));
    return snni_gpu_leave(gpu, CUDA(gpu, "taking the schema", MemcpyHtoDAsync,
                                    device_address(predictor->device.start), predictor->pinned.start,
                                    predictor->pinned.rule_bytes, gpu->stream));
}

/* Sets no error, since it may be clearing up after one. */
static void release(const struct gpu_predictor *predictor)
{
    const struct gpu *gpu = &predictor->cuda->gpu;
    const struct driver *driver = gpu->driver;
    if (!snni_gpu_push(gpu))
        return;
    if (predictor->computed)
        driver->EventDestroy(predictor->computed);
    for (size_t channel = 0; channel < PIECES_IN_FLIGHT && predictor->channels[channel]; channel++)
        driver->StreamDestroy(predictor->channels[channel]);
    if (predictor->device.start)
        driver->MemFree(device_address(predictor->device.start));
    if (predictor->pinned.start)
        driver->MemFreeHost(predictor->pinned.start);
    snni_gpu_pop(gpu);
}

static void close_predictor(struct offload *offload)
{
    if (offload->backend) {
        release((struct gpu_predictor *)offload);
        offload->backend->calls->close(offload->backend);
    }
    snni_pool_free(((struct gpu_predictor *)offload)->pool);
    free(offload);
}

static snn_status plan_rounds(struct offload *offload, const struct offload_request *request)
{
    size_t room = 0;
    if (snni_setting_given(request->settings, "batch"))
        return snni_plan_rounds(offload, request, request->settings->recipe.batch, ROUND_FLOATS, 0);
    if (snni_graph_has_grid(request->graph))
        TRY(offload->backend->calls->room(offload->backend, &room));
    return snni_plan_rounds(offload, request, ROUND_ROWS, ROUND_FLOATS,
                            smaller(room / SPARE_SHARE, MOST_SPARE_BYTES));
}

snn_status snni_cuda_offload(const struct offload_request *request, struct offload **result)
{
    static const struct offload_calls calls = {load, snni_cuda_predict, snni_cuda_enqueue,
                                               snni_cuda_time_enqueue, close_predictor};
    const snn_settings *settings = request->settings;
    struct gpu_predictor *predictor = snni_allocate(1, sizeof *predictor);
    if (!predictor)
        return SNN_ERROR_MEMORY;
    struct offload *offload = *result = &predictor->base;
    offload->calls = &calls;
    offload->scaler = request->scaler;

    TRY(request->follows_stream ? snni_cuda_open_for(request->stream, settings, &offload->backend)
                                : snni_cuda_open(settings, &offload->backend));
    predictor->cuda = (struct cuda_backend *)offload->backend;
    TRY(plan_rounds(offload, request));
    TRY(offload->backend->calls->reserve(offload->backend, &offload->plan));
    predictor->threads =
        smaller(settings->run.threads ? settings->run.threads : HELPFUL_THREADS, snni_os_cores());
    if (predictor->threads > 1)
        TRY(snni_pool_create(predictor->threads, &predictor->pool));
    TRY(snni_gpu_enter(&predictor->cuda->gpu));
    return snni_gpu_leave(&predictor->cuda->gpu, reserve(predictor));
}
