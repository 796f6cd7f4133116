/* Trains several back ends' models at once. Those whose teams have one kernel and size share a launch, and
 * the launches run side by side, each on the stream of its first member. */
#include <string.h>

#include "format/os/clock.h"
#include "runtime/cuda/common/backend.h"
#include "runtime/cuda/ensemble/ensemble.h"

static struct ensemble_member *member_of(const struct cuda_backend *cuda)
{
    return &((struct ensemble_launcher *)cuda->launcher)->member;
}

static void write_tasks(struct cuda_backend *cuda, void *tasks)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    snni_ensemble_tasks(&site, tasks);
}

snn_status snni_prepare_member(struct cuda_backend *cuda)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    TRY(snni_gpu_load(&cuda->gpu, (enum cuda_kernel)team_of(cuda->plan)->kernel));
    *member_of(cuda) = snni_ensemble_member(&site);
    return team_of(cuda->plan)->task_count ? snni_cuda_fill(cuda, TASKS, write_tasks) : SNN_OK;
}

/* Chunks go in two phases. The first is short, and lasts about as long as the host takes to write the
 * steps of the second. */
enum { PHASES = 2, FIRST_PHASE_PARTS = 8, LEAST_TO_SPLIT = 64 };

struct phase {
    const struct chunk *chunks, *end;
    int number;
};

static size_t phase_start(const struct chunk *chunk, int number)
{
    const bool splits = chunk->write && chunk->count >= LEAST_TO_SPLIT;
    return number == 0 ? 0 : number < PHASES && splits ? chunk->count / FIRST_PHASE_PARTS : chunk->count;
}

static size_t phase_steps(const struct chunk *chunk, int number)
{
    const bool has_team = strategy_of(cuda_of(chunk->backend)->plan) == &snni_ensemble_strategy;
    return has_team ? phase_start(chunk, number + 1) - phase_start(chunk, number) : 0;
}

static void stage_steps(struct phase phase)
{
    for (const struct chunk *chunk = phase.chunks; chunk < phase.end; chunk++) {
        const size_t first = phase_start(chunk, phase.number), count = phase_steps(chunk, phase.number);
        if (count == 0)
            continue;
        have_steps(chunk, first + count);
        memcpy(cuda_of(chunk->backend)->staging->schedule + first, chunk->steps + first,
               count * sizeof *chunk->steps);
    }
}

/* Names the launch that a chunk belongs in, or is 0. Large teams have large numbers. */
static uint32_t launch_of(const struct chunk *chunk, struct phase phase)
{
    const struct team_plan *team = team_of(cuda_of(chunk->backend)->plan);
    return phase_steps(chunk, phase.number) ? team->blocks * CUDA_KERNEL_COUNT + team->kernel : 0;
}

static uint32_t next_launch(struct phase phase, uint32_t below)
{
    uint32_t next = 0;
    for (const struct chunk *chunk = phase.chunks; chunk < phase.end; chunk++)
        if (launch_of(chunk, phase) < below && launch_of(chunk, phase) > next)
            next = launch_of(chunk, phase);
    return next;
}

static void add_member(const struct chunk *chunk, struct phase phase, struct launch *launch)
{
    struct cuda_backend *cuda = cuda_of(chunk->backend);
    struct ensemble_member *member = member_of(cuda);
    member->examples = cuda->bound[SOURCE_TRAIN].device;
    member->schedule = cuda->staging->schedule + phase_start(chunk, phase.number);
    member->scores = cuda->staging->scores + phase_start(chunk, phase.number);
    member->steps = (int)phase_steps(chunk, phase.number);
    ARGUMENTS_OF(launch, struct ensemble_launch)->members[launch->blocks / launch->cluster_blocks] = member;
    launch->blocks += launch->cluster_blocks;
    launch->shared_bytes = (uint32_t)larger(launch->shared_bytes, team_of(cuda->plan)->shared_bytes);
}

static snn_status launch_teams(struct phase phase, uint32_t which)
{
    const uint32_t blocks = which / CUDA_KERNEL_COUNT;
    const enum cuda_kernel kernel = (enum cuda_kernel)(which % CUDA_KERNEL_COUNT);
    for (const struct chunk *chunk = phase.chunks; chunk < phase.end;) {
        struct launch launch = {kernel, .threads = kernel == KERNEL_train_ensemble ? TEAM_THREADS : SLIM_ROWS,
                                .mode = blocks > 1 ? BLOCKS_CLUSTER : BLOCKS_APART, .cluster_blocks = blocks};
        ARGUMENTS_OF(&launch, struct ensemble_launch)->team_blocks = (int)blocks;
        struct gpu *gpu = NULL;
        for (; chunk < phase.end && launch.blocks < MOST_MEMBERS * blocks; chunk++)
            if (launch_of(chunk, phase) == which) {
                gpu = gpu ? gpu : &cuda_of(chunk->backend)->gpu;
                add_member(chunk, phase, &launch);
            }
        if (gpu)
            TRY(snni_gpu_launch(gpu, &launch));
    }
    return SNN_OK;
}

/* Waits even after a failure, which it passes on: a launch that is running reads its members' staging. */
static snn_status end_phase(struct phase phase, snn_status status)
{
    for (const struct chunk *chunk = phase.chunks; chunk < phase.end; chunk++) {
        struct gpu *gpu = &cuda_of(chunk->backend)->gpu;
        if (launch_of(chunk, phase) && status == SNN_OK)
            status = snni_gpu_wait(gpu);
        else if (launch_of(chunk, phase))
            gpu->driver->StreamSynchronize(gpu->stream);
    }
    return status;
}

snn_status snni_train_members(const struct chunk *chunks, size_t count)
{
    struct phase phase = {chunks, chunks + count, 0};
    stage_steps(phase);
    for (; phase.number < PHASES; phase.number++) {
        snn_status status = SNN_OK;
        /* Large teams first, while there is room for them. */
        for (uint32_t which = UINT32_MAX; status == SNN_OK && (which = next_launch(phase, which));)
            status = launch_teams(phase, which);
        stage_steps((struct phase){phase.chunks, phase.end, phase.number + 1});
        TRY(end_phase(phase, status));
    }
    for (const struct chunk *chunk = chunks; chunk < phase.end; chunk++) {
        const struct row_score *scores = cuda_of(chunk->backend)->staging->scores;
        for (size_t i = 0, steps = chunk->losses && phase_steps(chunk, 0) ? chunk->count : 0; i < steps; i++)
            chunk->losses[i] = scores[i].loss;
    }
    return SNN_OK;
}

snn_status snni_train_member(struct cuda_backend *cuda, const struct chunk *chunk)
{
    (void)cuda;
    return snni_train_members(chunk, 1);
}

/* The kernel counts its own cycles. */
snn_status snni_profile_member(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    const uint32_t stages = site.program->stage_count;
    uint32_t *counters = ((struct ensemble_launcher *)cuda->launcher)->counters;
    TRY(snni_cuda_clear(cuda, CYCLE_COUNTERS));
    member_of(cuda)->counters = site_scratch(&site, CYCLE_COUNTERS, 0);
    const double began = snni_os_seconds();
    const snn_status status = snni_train_members(chunk, 1);
    const double step = 1e6 * (snni_os_seconds() - began) / (double)chunk->count;
    member_of(cuda)->counters = NULL;
    TRY(status);
    TRY(snni_cuda_fetch(cuda, CYCLE_COUNTERS, counters));
    TRY(snni_gpu_wait(&cuda->gpu));

    double cycles = 1;
    for (uint32_t i = 0; i < stages; i++)
        cycles += counters[i];
    for (uint32_t i = 0; i < stages; i++)
        microseconds[i] = step * counters[i] / cycles;
    return SNN_OK;
}
