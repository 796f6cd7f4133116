/* The launcher of the strategies that have a launch for each stage. It replays windows of steps as CUDA
 * graphs. */
#include <math.h>

#include "runtime/cuda/common/backend.h"

static snn_status launch_steps(struct cuda_backend *cuda, uint32_t steps, uint32_t stages)
{
    struct site site = site_of(cuda, &cuda->plan->train);
    for (; site.step < steps; site.step++)
        for (uint32_t stage = 1; stage < stages; stage++) {
            struct launch launch;
            strategy_of(cuda->plan)->stage_launch(&site, &site.program->stages[stage], &launch);
            TRY(snni_cuda_launch_training(cuda, stage, &launch));
        }
    return SNN_OK;
}

/* Makes a graph of `steps` training steps that end after their first `stages` stages. */
static snn_status record(struct cuda_backend *cuda, uint32_t steps, uint32_t stages, CUgraphExec *graph)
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

snn_status snni_prepare_graphs(struct cuda_backend *cuda)
{
    const struct plan *plan = cuda->plan;
    TRY(snni_cuda_make_launches(cuda, &plan->train, &cuda->train_launches));
    cuda->replays[0].steps = 1;
    if (!is_replayed(&plan->request) || cuda->gpu.debug)
        return SNN_OK;

    const uint32_t lengths[REPLAYS] = {plan->gpu.window, (uint32_t)divide_up(plan->gpu.window, 8), 1};
    for (size_t i = 0; i < REPLAYS; i++) {
        cuda->replays[i].steps = lengths[i];
        TRY(record(cuda, lengths[i], plan->train.stage_count, &cuda->replays[i].graph));
    }
    return SNN_OK;
}

snn_status snni_renew_graphs(struct cuda_backend *cuda)
{
    for (struct replay *replay = cuda->replays; replay < cuda->replays + REPLAYS && replay->graph; replay++) {
        CUgraphExec graph = NULL;
        TRY(record(cuda, replay->steps, cuda->plan->train.stage_count, &graph));
        cuda->gpu.driver->GraphExecDestroy(replay->graph);
        replay->graph = graph;
    }
    return SNN_OK;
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

static snn_status launch_one_step(struct cuda_backend *cuda)
{
    const struct plan *plan = cuda->plan;
    const struct program *program = &plan->train;
    if (plan->request.settings.round_trip) {
        const size_t batch_bytes = (size_t)program->rows * program->values[1].pitch * sizeof(float);
        TRY(round_trip(cuda, address_of(cuda, &plan->scratch[GPU_INPUTS]), batch_bytes, NULL));
        if (plan->slot_floats)
            TRY(round_trip(cuda, address_of(cuda, &plan->slots[SLOT_WEIGHTS]),
                           plan->slots[SLOT_WEIGHTS].bytes, NULL));
    }
    const struct buffer *gradient = &plan->slots[SLOT_GRADIENT];
    const uint32_t updates = stage_opening_with(program, OP_UPDATE);
    TRY(snni_cuda_launch_stages(cuda, 1, updates));
    if (is_shared(&plan->request))
        TRY(round_trip(cuda, address_of(cuda, gradient), gradient->bytes, &plan->request.sharing));
    return snni_cuda_launch_stages(cuda, updates, program->stage_count);
}

static snn_status replay_window(struct cuda_backend *cuda, uint32_t steps)
{
    const struct replay *replay = cuda->replays;
    while (replay->steps != steps)
        replay++;
    return replay->graph ? CUDA(&cuda->gpu, "replaying a graph", GraphLaunch, replay->graph, cuda->gpu.stream)
                         : launch_one_step(cuda);
}

snn_status snni_train_graphs(struct cuda_backend *cuda, const struct chunk *chunk)
{
    return snni_cuda_train_windows(cuda, chunk, replay_window);
}

static snn_status time_first_stages(struct cuda_backend *cuda, uint32_t steps, uint32_t stages,
                                    double *microseconds)
{
    struct replay timed = {.steps = steps};
    TRY(record(cuda, steps, stages, &timed.graph));
    const struct replay longest = cuda->replays[0];
    cuda->replays[0] = timed;
    const snn_status status = snni_cuda_time_windows(cuda, steps, replay_window, microseconds);
    cuda->replays[0] = longest;
    cuda->gpu.driver->GraphExecDestroy(timed.graph);
    return status;
}

/* An event between two launches would cost more than many of them. So a stage's time is what it adds to a
 * graph of the stages before it. */
snn_status snni_profile_graphs(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds)
{
    struct chunk window = *chunk;
    window.count = smaller(chunk->count, cuda->plan->gpu.window);
    TRY(snni_train_graphs(cuda, &window));
    TRY(snni_cuda_time_windows(cuda, (uint32_t)window.count, NULL, &microseconds[0]));
    double before = microseconds[0], through = 0;
    for (uint32_t stage = 1; stage < cuda->plan->train.stage_count; stage++) {
        TRY(time_first_stages(cuda, (uint32_t)window.count, stage + 1, &through));
        microseconds[stage] = fmax(through - before, 0);
        before = through;
    }
    return SNN_OK;
}
