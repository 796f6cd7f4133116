/* Runs programs. A chunk of training is one copy of its step schedule in, windows of steps queued one behind
 * the other, and one copy of its losses out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/os/clock.h"
#include "runtime/cuda/common/backend.h"

snn_status snni_cuda_clear(struct cuda_backend *cuda, int scratch)
{
    const struct buffer *buffer = &cuda->plan->scratch[scratch];
    if (buffer->bytes == 0)
        return SNN_OK;
    return CUDA(&cuda->gpu, "clearing memory", MemsetD8Async, address_of(cuda, buffer), 0, buffer->bytes,
                cuda->gpu.stream);
}

snn_status snni_cuda_fetch(struct cuda_backend *cuda, int scratch, void *to)
{
    const struct buffer *buffer = &cuda->plan->scratch[scratch];
    return CUDA(&cuda->gpu, "giving back its state", MemcpyDtoHAsync, to, address_of(cuda, buffer),
                buffer->bytes, cuda->gpu.stream);
}

/* Waits, since the driver may read even pageable memory as late as when the copy runs. */
snn_status snni_cuda_fill(struct cuda_backend *cuda, int scratch,
                          void (*write)(struct cuda_backend *, void *bytes))
{
    const struct buffer *buffer = &cuda->plan->scratch[scratch];
    void *bytes = snni_allocate(buffer->bytes, 1);
    if (!bytes)
        return SNN_ERROR_MEMORY;
    write(cuda, bytes);
    snn_status status = SNN_OK;
    if (buffer->bytes)
        status = CUDA(&cuda->gpu, "taking the plan", MemcpyHtoDAsync, address_of(cuda, buffer), bytes,
                      buffer->bytes, cuda->gpu.stream);
    if (status == SNN_OK)
        status = snni_gpu_wait(&cuda->gpu);
    free(bytes);
    return status;
}

snn_status snni_cuda_make_launches(struct cuda_backend *cuda, const struct program *program,
                                   struct launch **launches)
{
    const struct site site = site_of(cuda, program);
    *launches = snni_allocate(program->stage_count, sizeof **launches);
    if (!*launches)
        return SNN_ERROR_MEMORY;
    if (program->rows)
        TRY(snni_gpu_load(&cuda->gpu, program->stages[0].kernel));
    for (uint32_t stage = 1; stage < program->stage_count; stage++) {
        strategy_of(cuda->plan)->stage_launch(&site, &program->stages[stage], &(*launches)[stage]);
        TRY(snni_gpu_load(&cuda->gpu, (*launches)[stage].kernel));
    }
    return SNN_OK;
}

snn_status snni_cuda_launch_stages(struct cuda_backend *cuda, uint32_t first, uint32_t end)
{
    for (uint32_t stage = first; stage < end; stage++)
        TRY(snni_cuda_launch_training(cuda, stage, &cuda->train_launches[stage]));
    return SNN_OK;
}

snn_status snni_cuda_renew_weights(struct cuda_backend *cuda, const struct program *program)
{
    const struct site site = site_of(cuda, program);
    const struct gpu_strategy *strategy = strategy_of(cuda->plan);
    struct launch launch;
    for (uint32_t layer = 1; strategy->weights_launch && layer <= cuda->plan->layer_count; layer++)
        if (strategy->weights_launch(&site, (uint16_t)layer, &launch)) {
            TRY(snni_gpu_load(&cuda->gpu, launch.kernel));
            TRY(snni_gpu_launch(&cuda->gpu, &launch));
        }
    return SNN_OK;
}

snn_status snni_cuda_gather(struct cuda_backend *cuda, enum source source, uint32_t first, uint32_t steps)
{
    const struct site site = site_of(cuda, source == SOURCE_TRAIN ? &cuda->plan->train : &cuda->plan->infer);
    struct launch launch;
    const struct gpu_strategy *strategy = strategy_of(cuda->plan);
    (strategy->gather_launch ? strategy->gather_launch
                             : snni_gather_launch)(&site, &cuda->bound[source].device, first, steps, &launch);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

snn_status snni_cuda_tally(struct cuda_backend *cuda, const struct program *program, uint32_t first,
                           uint32_t steps)
{
    const struct site site = site_of(cuda, program);
    struct launch launch;
    snni_tally_launch(&site, first, steps, &launch);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

snn_status snni_cuda_infer_stages(struct cuda_backend *cuda, uint32_t rows)
{
    for (uint32_t stage = 1; stage < cuda->plan->infer.stage_count; stage++) {
        struct launch *launch = &cuda->infer_launches[stage];
        if (launch->band_rows)
            launch->blocks = (uint32_t)divide_up(rows, launch->band_rows) * launch->band_blocks;
        else if (strategy_of(cuda->plan)->shorten_launch)
            strategy_of(cuda->plan)->shorten_launch(cuda->plan, rows, launch);
        TRY(snni_gpu_launch(&cuda->gpu, launch));
    }
    return SNN_OK;
}

/* Queues steps `first` to `first + steps` of the step schedule that is on the device. */
static snn_status queue_window(struct cuda_backend *cuda, uint32_t first, uint32_t steps, window_fn *queue)
{
    TRY(snni_cuda_gather(cuda, SOURCE_TRAIN, first, steps));
    if (queue)
        TRY(queue(cuda, steps));
    return snni_cuda_tally(cuda, &cuda->plan->train, first, steps);
}

/* The least of a few rounds. */
snn_status snni_cuda_time_windows(struct cuda_backend *cuda, uint32_t steps, window_fn *queue,
                                  double *microseconds)
{
    enum { WINDOWS = 8, ROUNDS = 3 };
    *microseconds = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = snni_os_seconds();
        for (int window = 0; window < WINDOWS; window++)
            TRY(queue_window(cuda, 0, steps, queue));
        TRY(snni_gpu_wait(&cuda->gpu));
        *microseconds = fmin(*microseconds, (snni_os_seconds() - start) * 1e6 / (WINDOWS * steps));
    }
    return SNN_OK;
}

/* How many of the steps that are `left` go in the next window. */
static uint32_t window_steps(const struct cuda_backend *cuda, uint32_t left)
{
    const struct replay *replay = cuda->replays;
    while (replay->steps > left)
        replay++;
    return replay->steps ? replay->steps : (uint32_t)smaller(left, cuda->plan->gpu.window);
}

static snn_status send_schedule(struct cuda_backend *cuda, size_t count)
{
    return CUDA(&cuda->gpu, "taking the schedule", MemcpyHtoDAsync,
                address_of(cuda, &cuda->plan->scratch[GPU_STEP_SCHEDULE]), cuda->staging->schedule,
                count * sizeof(struct step), cuda->gpu.stream);
}

static snn_status fetch_scores(struct cuda_backend *cuda, size_t count)
{
    TRY(CUDA(&cuda->gpu, "giving back losses", MemcpyDtoHAsync, cuda->staging->scores,
             address_of(cuda, &cuda->plan->scratch[GPU_STEP_SCORES]), count * sizeof(struct row_score),
             cuda->gpu.stream));
    return snni_gpu_wait(&cuda->gpu);
}

/* Queues the loss scale's way in or out, if the plan has one. */
static snn_status move_loss_scale(struct cuda_backend *cuda, bool inward)
{
    static const char doing[] = "moving the loss scale";
    struct gpu *gpu = &cuda->gpu;
    struct loss_scale *staged = &cuda->staging->loss_scale;
    const CUdeviceptr at = address_of(cuda, &cuda->plan->scratch[GPU_LOSS_SCALES]);
    if (cuda->plan->chosen.precision != PRECISION_FP16)
        return SNN_OK;
    return inward ? CUDA(gpu, doing, MemcpyHtoDAsync, at, staged, sizeof *staged, gpu->stream)
                  : CUDA(gpu, doing, MemcpyDtoHAsync, staged, at, sizeof *staged, gpu->stream);
}

snn_status snni_cuda_send_loss_scale(struct cuda_backend *cuda)
{
    cuda->staging->loss_scale = cuda->base.loss_scale;
    return move_loss_scale(cuda, true);
}

snn_status snni_cuda_fetch_loss_scale(struct cuda_backend *cuda)
{
    return move_loss_scale(cuda, false);
}

snn_status snni_cuda_begin_chunk(struct cuda_backend *cuda, const struct chunk *chunk)
{
    memcpy(cuda->staging->schedule, chunk->steps, chunk->count * sizeof *chunk->steps);
    TRY(send_schedule(cuda, chunk->count));
    return snni_cuda_send_loss_scale(cuda);
}

snn_status snni_cuda_end_chunk(struct cuda_backend *cuda, const struct chunk *chunk)
{
    TRY(snni_cuda_fetch_loss_scale(cuda));
    TRY(fetch_scores(cuda, chunk->count));
    cuda->base.loss_scale = cuda->staging->loss_scale;
    for (size_t i = 0; chunk->losses && i < chunk->count; i++)
        chunk->losses[i] = cuda->staging->scores[i].loss;
    return SNN_OK;
}

snn_status snni_cuda_train_windows(struct cuda_backend *cuda, const struct chunk *chunk, window_fn *queue)
{
    const uint32_t count = (uint32_t)chunk->count;
    TRY(snni_cuda_begin_chunk(cuda, chunk));
    for (uint32_t done = 0, steps; done < count; done += steps) {
        steps = window_steps(cuda, count - done);
        TRY(queue_window(cuda, done, steps, queue));
    }
    return snni_cuda_end_chunk(cuda, chunk);
}

snn_status snni_cuda_check_for_stall(struct cuda_backend *cuda, int scratch, uint32_t *fault)
{
    TRY(snni_cuda_fetch(cuda, scratch, fault));
    TRY(snni_gpu_wait(&cuda->gpu));
    if (*fault)
        return snni_fail(SNN_ERROR_DEVICE,
                         "the GPU stalled: one block of the resident kernel waited in vain for "
                         "another. --strategy staged does not need them all to run at once");
    return SNN_OK;
}

static snn_status fetch_outputs(struct cuda_backend *cuda, const struct step *block, float *outputs)
{
    const struct site site = site_of(cuda, &cuda->plan->infer);
    const struct matrix from = snni_site_value(&site, site.program->output);
    const size_t width = site.program->values[site.program->output].width, pitch = (size_t)from.pitch;
    TRY(CUDA(&cuda->gpu, "giving back outputs", MemcpyDtoHAsync, cuda->staging->floats,
             (CUdeviceptr)(uintptr_t)from.at, block->rows * pitch * sizeof(float), cuda->gpu.stream));
    TRY(snni_gpu_wait(&cuda->gpu));
    for (size_t row = 0; row < block->rows; row++)
        memcpy(outputs + (block->first + row) * width, cuda->staging->floats + row * pitch,
               width * sizeof(float));
    return SNN_OK;
}

/* Inference takes its rows in blocks, each written as a step of the step schedule. */
static snn_status infer_blocks(struct cuda_backend *cuda, uint32_t blocks, float *outputs,
                               struct score *score)
{
    const struct program *program = &cuda->plan->infer;
    TRY(send_schedule(cuda, blocks));
    for (uint32_t block = 0; block < blocks; block++) {
        TRY(snni_cuda_gather(cuda, SOURCE_INFER, block, 1));
        TRY(snni_cuda_infer_stages(cuda, (uint32_t)padded(program->rows)));
        if (score)
            TRY(snni_cuda_tally(cuda, program, block, 1));
        if (outputs)
            TRY(fetch_outputs(cuda, &cuda->staging->schedule[block], outputs));
    }
    TRY(score ? fetch_scores(cuda, blocks) : snni_gpu_wait(&cuda->gpu));
    for (uint32_t block = 0; score && block < blocks; block++) {
        score->loss += cuda->staging->scores[block].loss;
        score->hits += cuda->staging->scores[block].hit;
    }
    return SNN_OK;
}

snn_status snni_cuda_infer(struct cuda_backend *cuda, float *outputs, struct score *score)
{
    const uint32_t count = cuda->bound[SOURCE_INFER].device.count;
    if (score)
        *score = (struct score){0};
    if (cuda->plan->train.rows)
        TRY(snni_cuda_renew_weights(cuda, &cuda->plan->infer));
    for (uint32_t first = 0; first < count;) {
        uint32_t blocks = 0;
        for (; blocks < MAX_CHUNK_STEPS && first < count; blocks++) {
            const uint32_t rows = (uint32_t)smaller(cuda->plan->infer.rows, count - first);
            cuda->staging->schedule[blocks] = (struct step){.first = first, .rows = rows, .share = 1};
            first += rows;
        }
        TRY(infer_blocks(cuda, blocks, outputs, score));
    }
    return SNN_OK;
}
