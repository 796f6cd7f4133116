/* Stands in for the CUDA back end in a build without it. */
#include "runtime/backend/backend.h"

static const char NO_CUDA[] = "this snn was built without CUDA";

snn_status snni_cuda_open(const snn_settings *settings, struct backend **backend)
{
    (void)settings, (void)backend;
    return snni_fail(SNN_ERROR_DEVICE, "%s", NO_CUDA);
}

snn_status snni_cuda_open_for(struct CUstream_st *stream, const snn_settings *settings,
                              struct backend **backend)
{
    (void)stream;
    return snni_cuda_open(settings, backend);
}

void snni_cuda_list(snn_device_fn *visit, void *user)
{
    visit(user, &(snn_device_info){.name = "cuda", .description = NO_CUDA});
}

bool snni_is_gpu_strategy(const char *name)
{
    (void)name;
    return false;
}
