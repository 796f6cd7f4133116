/* Runs each window of a resident plan as one launch. */
#include <math.h>

#include "runtime/cuda/common/backend.h"
#include "runtime/cuda/resident/resident.h"

static struct launch *launch_of(const struct cuda_backend *cuda)
{
    return &((struct resident_launcher *)cuda->launcher)->launch;
}

static void write_launch(struct cuda_backend *cuda, void *tiles)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    snni_resident_launch(&site, launch_of(cuda), tiles);
}

snn_status snni_prepare_resident(struct cuda_backend *cuda)
{
    TRY(snni_cuda_fill(cuda, OWNED_TILES, write_launch));
    return snni_gpu_load(&cuda->gpu, launch_of(cuda)->kernel);
}

static snn_status queue_steps(struct cuda_backend *cuda, uint32_t steps)
{
    TRY(snni_cuda_clear(cuda, MAIL));
    ARGUMENTS_OF(launch_of(cuda), struct resident_common)->steps = (int)steps;
    return snni_cuda_launch_training(cuda, WHOLE_STEPS, launch_of(cuda));
}

/* To time what surrounds the steps. */
static snn_status queue_no_steps(struct cuda_backend *cuda, uint32_t steps)
{
    (void)steps;
    return queue_steps(cuda, 0);
}

static snn_status check_for_stall(struct cuda_backend *cuda)
{
    struct resident_launcher *launcher = cuda->launcher;
    return snni_cuda_check_for_stall(cuda, FAULT, launcher->fault);
}

snn_status snni_train_resident(struct cuda_backend *cuda, const struct chunk *chunk)
{
    TRY(snni_cuda_train_windows(cuda, chunk, queue_steps));
    return check_for_stall(cuda);
}

/* The kernel counts its own cycles. */
snn_status snni_profile_resident(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    struct resident_launcher *launcher = cuda->launcher;
    struct resident_common *arguments = ARGUMENTS_OF(&launcher->launch, struct resident_common);
    struct chunk window = *chunk;
    window.count = smaller(chunk->count, cuda->plan->gpu.window);
    TRY(snni_train_resident(cuda, &window));

    double whole = 0;
    arguments->counters = site_scratch(&site, CYCLE_COUNTERS, 0);
    const snn_status status = snni_cuda_time_windows(cuda, (uint32_t)window.count, queue_steps, &whole);
    arguments->counters = NULL;
    TRY(status);
    TRY(snni_cuda_fetch(cuda, CYCLE_COUNTERS, launcher->counters));
    TRY(snni_cuda_time_windows(cuda, (uint32_t)window.count, queue_no_steps, &microseconds[0]));
    snni_resident_stage_times(cuda->plan, launcher->counters, fmax(whole - microseconds[0], 0), microseconds);
    return check_for_stall(cuda);
}
