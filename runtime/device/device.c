/* Chooses a device. */
#include "runtime/device/device.h"

#include <string.h>

/* A GPU takes about 0.3 s to start, in which a CPU does roughly this many operations. */
static const double GPU_START_OPERATIONS = 2e10;

/* A strategy that only a GPU has settles the matter. */
static bool wants_gpu(const snn_settings *settings, double operations)
{
    const char *strategy = settings->plan.strategy;
    return snni_is_gpu_strategy(strategy) ||
           (strcmp(strategy, snni_cpu_strategies[0]->name) != 0 && operations >= GPU_START_OPERATIONS);
}

snn_status snni_backend_open(const snn_settings *settings, double operations, struct backend **backend)
{
    settings = snni_settings_or_defaults(settings);
    const enum device_kind kind = settings->run.device.kind;
    if (kind == DEVICE_CUDA)
        return snni_cuda_open(settings, backend);
    if (kind == DEVICE_AUTO && wants_gpu(settings, operations)) {
        if (snni_cuda_open(settings, backend) == SNN_OK)
            return SNN_OK;
        snni_notice(settings, "using the CPU: %s", snn_last_error());
    }
    return snni_cpu_open(settings, backend);
}

void snn_devices(snn_device_fn *visit, void *user)
{
    snn_settings settings = *snni_settings_or_defaults(NULL);
    settings.run.threads = 0;
    struct backend *cpu = NULL;
    const bool usable = snni_cpu_open(&settings, &cpu) == SNN_OK;
    visit(user, &(snn_device_info){"cpu", usable, usable ? cpu->device.description : snn_last_error()});
    if (usable)
        cpu->calls->close(cpu);
    snni_cuda_list(visit, user);
}
