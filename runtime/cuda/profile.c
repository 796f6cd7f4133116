/* Times the stages of a training step. An event between two launches would cost more than many of them, so a
 * stage's time is what it adds to a graph of the stages before it. */
#include <math.h>

#include "format/os/clock.h"
#include "runtime/cuda/cuda_backend.h"

enum { WINDOWS = 8, ROUNDS = 3 };

/* The least of a few rounds, for one step. Without a graph, only the window's gather and tally run. */
static snn_status time_windows(struct cuda_backend *cuda, uint32_t steps, CUgraphExec graph,
                               double *microseconds)
{
    *microseconds = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = snni_os_seconds();
        for (int window = 0; window < WINDOWS; window++)
            TRY(snni_cuda_replay(cuda, 0, steps, graph));
        TRY(snni_gpu_wait(&cuda->gpu));
        *microseconds = fmin(*microseconds, (snni_os_seconds() - start) * 1e6 / (WINDOWS * steps));
    }
    return SNN_OK;
}

/* A resident launch counts its own cycles. */
static snn_status profile_resident(struct cuda_backend *cuda, uint32_t steps, double *microseconds)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    const struct buffer *laps = &cuda->plan->scratch[GPU_LAPS];
    double whole = 0, ends = 0;
    cuda->resident.arguments.resident.laps = snni_site_address(&site, laps, 0);
    const snn_status status = time_windows(cuda, steps, NULL, &whole);
    cuda->resident.arguments.resident.laps = NULL;
    TRY(status);
    TRY(CUDA(&cuda->gpu, "giving back laps", MemcpyDtoHAsync, cuda->staging->laps, address_of(cuda, laps),
             laps->bytes, cuda->gpu.stream));

    cuda->idle = true;
    const snn_status idled = time_windows(cuda, steps, NULL, &ends);
    cuda->idle = false;
    TRY(idled);
    microseconds[0] = ends;
    snni_resident_profile(cuda->plan, cuda->staging->laps, fmax(whole - ends, 0), microseconds);
    return snni_cuda_check_resident(cuda);
}

snn_status snni_cuda_profile(struct cuda_backend *cuda, const struct step *steps, size_t count,
                             double *microseconds)
{
    if (cuda->plan->gpu.team.blocks)
        return snni_cuda_profile_member(cuda, steps, count, microseconds);
    const uint32_t window = (uint32_t)smaller(count, cuda->plan->gpu.window);
    TRY(snni_cuda_train(cuda, steps, window, NULL)); /* leaves the step schedule on the device */
    if (cuda->plan->gpu.resident)
        return profile_resident(cuda, window, microseconds);
    double before = 0;
    for (uint32_t stage = 0; stage < cuda->plan->train.stage_count; stage++) {
        CUgraphExec graph = NULL;
        double through = 0;
        if (stage > 0)
            TRY(snni_cuda_record(cuda, window, stage + 1, &graph));
        const snn_status status = time_windows(cuda, window, graph, &through);
        if (graph)
            cuda->gpu.driver->GraphExecDestroy(graph);
        TRY(status);
        microseconds[stage] = fmax(through - before, 0);
        before = through;
    }
    return SNN_OK;
}
