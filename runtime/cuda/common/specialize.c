/* Replaces a plan's training kernels by ones that are compiled for it. */
#include "runtime/cuda/common/backend.h"

static snn_status start(struct cuda_backend *cuda)
{
    struct specialized *own = &cuda->specialized;
    struct byte_writer source = {0};
    for (size_t stage = 0; stage < SPECIALIZED_STAGES; stage++)
        own->kernels[stage] = CUDA_KERNEL_COUNT;
    strategy_of(cuda->plan)->specialized_source(cuda->plan, &source, own->kernels);
    return snni_compile(source, cuda->base.device.gpu.capability, &own->compilation);
}

static snn_status take_over(struct cuda_backend *cuda, const void *image)
{
    struct specialized *own = &cuda->specialized;
    if (!own->module)
        TRY(snni_gpu_load_image(&cuda->gpu, image, &own->module));
    for (uint32_t stage = 0; stage < SPECIALIZED_STAGES; stage++) {
        char suffix[32] = "";
        if (stage != WHOLE_STEPS)
            snprintf(suffix, sizeof suffix, OF_STAGE, stage);
        if (own->kernels[stage] != CUDA_KERNEL_COUNT)
            TRY(snni_gpu_find(&cuda->gpu, own->module, own->kernels[stage], suffix, &own->functions[stage]));
    }
    return snni_renew_graphs(cuda);
}

static snn_status load(struct cuda_backend *cuda, const void *image)
{
    TRY(snni_gpu_enter(&cuda->gpu));
    return snni_gpu_leave(&cuda->gpu, take_over(cuda, image));
}

const char *snni_cuda_specialize(struct backend *backend, enum specializing when)
{
    struct cuda_backend *cuda = cuda_of(backend);
    struct specialized *own = &cuda->specialized;
    if (when == SPECIALIZE_NO_MORE) {
        snni_compilation_free(own->compilation);
        own->compilation = NULL;
        return NULL;
    }
    if (backend->specialized || !strategy_of(cuda->plan)->specialized_source)
        return NULL;
    if (cuda->plan->arena_bytes > LARGEST_UNKNOWN_ARENA)
        return "its arena is over 2 GiB";
    if (!own->compilation && start(cuda) != SNN_OK)
        return snn_last_error();
    const char *reason = NULL;
    const void *image = snni_compiled(own->compilation, when == SPECIALIZE_NOW, &reason);
    if (!image)
        return reason;
    backend->specialized = load(cuda, image) == SNN_OK;
    return backend->specialized ? NULL : snn_last_error();
}

snn_status snni_cuda_launch_training(struct cuda_backend *cuda, uint32_t stage, struct launch *launch)
{
    if (stage < SPECIALIZED_STAGES && cuda->specialized.functions[stage])
        return snni_gpu_launch_as(&cuda->gpu, cuda->specialized.functions[stage], launch);
    return snni_gpu_launch(&cuda->gpu, launch);
}
