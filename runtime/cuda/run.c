/* Runs programs. A chunk of training is one copy of its step schedule in, windows of steps queued one behind
 * the other, and one copy of its losses out. */
#include <string.h>

#include "format/base/memory.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/plan/gpu/wide.h"

static snn_status make_launches(struct cuda_backend *cuda, const struct program *program,
                                struct launch **launches)
{
    const struct site site = site_of(cuda, program);
    *launches = snni_allocate(program->stage_count, sizeof **launches);
    if (!*launches)
        return SNN_ERROR_MEMORY;
    if (program->rows)
        TRY(snni_gpu_load(&cuda->gpu, program->stages[0].kernel));
    for (uint32_t stage = 1; stage < program->stage_count; stage++) {
        snni_stage_launch(&site, &program->stages[stage], &(*launches)[stage]);
        TRY(snni_gpu_load(&cuda->gpu, (*launches)[stage].kernel));
    }
    return SNN_OK;
}

static snn_status launch_steps(struct cuda_backend *cuda, uint32_t steps, uint32_t stages)
{
    struct site site = site_of(cuda, &cuda->plan->train);
    for (; site.step < steps; site.step++)
        for (uint32_t stage = 1; stage < stages; stage++) {
            struct launch launch;
            snni_stage_launch(&site, &site.program->stages[stage], &launch);
            TRY(snni_gpu_launch(&cuda->gpu, &launch));
        }
    return SNN_OK;
}

snn_status snni_cuda_record(struct cuda_backend *cuda, uint32_t steps, uint32_t stages, CUgraphExec *graph)
{
    static const char doing[] = "recording a graph";
    struct gpu *gpu = &cuda->gpu;
    TRY(CUDA(gpu, doing, StreamBeginCapture, gpu->stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    const bool debug = gpu->debug;
    gpu->debug = false; /* nothing runs yet, so there is nothing to wait for */
    snn_status status = launch_steps(cuda, steps, stages);
    gpu->debug = debug;

    CUgraph recorded = NULL;
    CUgraphExec made = NULL;
    const CUresult ended = gpu->driver->StreamEndCapture(gpu->stream, &recorded);
    if (status == SNN_OK)
        status = snni_driver_check(gpu->driver, ended, doing);
    if (status == SNN_OK)
        status = CUDA(gpu, doing, GraphInstantiateWithFlags, &made, recorded, 0);
    if (recorded)
        gpu->driver->GraphDestroy(recorded);
    *graph = status == SNN_OK ? made : NULL;
    return status;
}

snn_status snni_cuda_prepare(struct cuda_backend *cuda)
{
    const struct plan *plan = cuda->plan;
    const struct plan_settings *settings = &plan->request.settings;
    TRY(snni_gpu_load(&cuda->gpu, KERNEL_tally_scores));
    TRY(make_launches(cuda, &plan->infer, &cuda->infer_launches));
    if (plan->gpu.team.blocks)
        return snni_cuda_prepare_member(cuda);
    if (plan->gpu.resident)
        return snni_cuda_prepare_resident(cuda);
    TRY(make_launches(cuda, &plan->train, &cuda->train_launches));
    if (!plan->train.rows || !settings->replay || settings->round_trip || cuda->gpu.debug ||
        is_shared(&plan->request))
        return SNN_OK;

    const uint32_t lengths[REPLAYS] = {plan->gpu.window, (uint32_t)divide_up(plan->gpu.window, 8), 1};
    for (size_t i = 0; i < REPLAYS; i++) {
        cuda->replays[i].steps = lengths[i];
        TRY(snni_cuda_record(cuda, lengths[i], plan->train.stage_count, &cuda->replays[i].graph));
    }
    return SNN_OK;
}

snn_status snni_cuda_pack_weights(struct cuda_backend *cuda, const struct program *program)
{
    const struct site site = site_of(cuda, program);
    struct launch launch;
    for (uint32_t layer = 1; layer <= cuda->plan->layer_count; layer++)
        if (snni_pack_weights_launch(&site, (uint16_t)layer, &launch)) {
            TRY(snni_gpu_load(&cuda->gpu, launch.kernel));
            TRY(snni_gpu_launch(&cuda->gpu, &launch));
        }
    return SNN_OK;
}

static snn_status gather(struct cuda_backend *cuda, enum source source, uint32_t first, uint32_t steps)
{
    const struct site site = site_of(cuda, source == SOURCE_TRAIN ? &cuda->plan->train : &cuda->plan->infer);
    struct launch launch;
    snni_gather_launch(&site, &cuda->bound[source].device, first, steps, &launch);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

static snn_status tally(struct cuda_backend *cuda, const struct program *program, uint32_t first,
                        uint32_t steps)
{
    const struct site site = site_of(cuda, program);
    struct launch launch;
    snni_tally_launch(&site, first, steps, &launch);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

static snn_status launch_stages(struct cuda_backend *cuda, struct launch *launches, uint32_t first,
                                uint32_t end)
{
    for (uint32_t stage = first; stage < end; stage++)
        TRY(snni_gpu_launch(&cuda->gpu, &launches[stage]));
    return SNN_OK;
}

snn_status snni_cuda_infer_stages(struct cuda_backend *cuda, uint32_t rows)
{
    for (uint32_t stage = 1; stage < cuda->plan->infer.stage_count; stage++) {
        struct launch *launch = &cuda->infer_launches[stage];
        if (launch->band_rows)
            launch->blocks = (uint32_t)divide_up(rows, launch->band_rows) * launch->band_blocks;
        else
            snni_shorten_wide_layer(cuda->plan, rows, launch);
    }
    return launch_stages(cuda, cuda->infer_launches, 1, cuda->plan->infer.stage_count);
}

snn_status snni_cuda_replay(struct cuda_backend *cuda, uint32_t first, uint32_t steps, CUgraphExec graph)
{
    TRY(gather(cuda, SOURCE_TRAIN, first, steps));
    if (cuda->plan->gpu.resident)
        TRY(snni_cuda_launch_resident(cuda, steps));
    else if (graph)
        TRY(CUDA(&cuda->gpu, "replaying a graph", GraphLaunch, graph, cuda->gpu.stream));
    return tally(cuda, &cuda->plan->train, first, steps);
}

/* Sends some of the arena to the host and back: to be summed with that of other ranks if there is `sharing`,
 * and else as a trainer that keeps its data and weights there has to. */
static snn_status round_trip(struct cuda_backend *cuda, CUdeviceptr at, size_t bytes,
                             const struct sharing *sharing)
{
    static const char doing[] = "making a round trip";
    struct gpu *gpu = &cuda->gpu;
    TRY(CUDA(gpu, doing, MemcpyDtoHAsync, cuda->staging->floats, at, bytes, gpu->stream));
    TRY(snni_gpu_wait(gpu));
    if (sharing)
        TRY(sharing->sum(sharing->user, cuda->staging->floats, bytes / sizeof(float)));
    return CUDA(gpu, doing, MemcpyHtoDAsync, at, cuda->staging->floats, bytes, gpu->stream);
}

static snn_status launch_one_step(struct cuda_backend *cuda, uint32_t index)
{
    const struct plan *plan = cuda->plan;
    const struct program *program = &plan->train;
    TRY(gather(cuda, SOURCE_TRAIN, index, 1));
    if (plan->request.settings.round_trip) {
        const size_t batch_bytes = (size_t)program->rows * program->values[1].pitch * sizeof(float);
        TRY(round_trip(cuda, address_of(cuda, &plan->scratch[GPU_INPUTS]), batch_bytes, NULL));
        if (plan->slot_floats)
            TRY(round_trip(cuda, address_of(cuda, &plan->slots[SLOT_WEIGHTS]),
                           plan->slots[SLOT_WEIGHTS].bytes, NULL));
    }
    const struct buffer *gradient = &plan->slots[SLOT_GRADIENT];
    const uint32_t updates = stage_opening_with(program, OP_UPDATE);
    TRY(launch_stages(cuda, cuda->train_launches, 1, updates));
    if (is_shared(&plan->request))
        TRY(round_trip(cuda, address_of(cuda, gradient), gradient->bytes, &plan->request.sharing));
    TRY(launch_stages(cuda, cuda->train_launches, updates, program->stage_count));
    return tally(cuda, program, index, 1);
}

/* Queues as many of the `left` steps from `first` on as go in one window. */
static snn_status queue_window(struct cuda_backend *cuda, uint32_t first, uint32_t left, uint32_t *queued)
{
    if (cuda->plan->gpu.resident) {
        *queued = (uint32_t)smaller(left, cuda->plan->gpu.window);
        return snni_cuda_replay(cuda, first, *queued, NULL);
    }
    const struct replay *replay = cuda->replays;
    while (replay->steps > left)
        replay++;
    *queued = replay->graph ? replay->steps : 1;
    return replay->graph ? snni_cuda_replay(cuda, first, replay->steps, replay->graph)
                         : launch_one_step(cuda, first);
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

snn_status snni_cuda_train(struct cuda_backend *cuda, const struct step *steps, size_t count, float *losses)
{
    if (count == 0)
        return SNN_OK;
    if (cuda->plan->gpu.team.blocks)
        return snni_cuda_train_members(&(struct chunk){&cuda->base, steps, count, losses, NULL, NULL}, 1);
    memcpy(cuda->staging->schedule, steps, count * sizeof *steps);
    cuda->staging->loss_scale = cuda->base.loss_scale;
    TRY(send_schedule(cuda, count));
    TRY(move_loss_scale(cuda, true));
    for (uint32_t done = 0, queued = 0; done < count; done += queued)
        TRY(queue_window(cuda, done, (uint32_t)count - done, &queued));
    TRY(move_loss_scale(cuda, false));
    TRY(fetch_scores(cuda, count));
    cuda->base.loss_scale = cuda->staging->loss_scale;
    if (cuda->plan->gpu.resident)
        TRY(snni_cuda_check_resident(cuda));
    for (size_t i = 0; losses && i < count; i++)
        losses[i] = cuda->staging->scores[i].loss;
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
        TRY(gather(cuda, SOURCE_INFER, block, 1));
        TRY(snni_cuda_infer_stages(cuda, (uint32_t)padded(program->rows)));
        if (score)
            TRY(tally(cuda, program, block, 1));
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
        TRY(snni_cuda_pack_weights(cuda, &cuda->plan->infer));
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
