/* Replaces a plan's training kernel by one that is compiled for it. */
#include "runtime/cuda/common/backend.h"

static snn_status start(struct cuda_backend *cuda)
{
    struct byte_writer source = {0};
    cuda->specialized.kernel = strategy_of(cuda->plan)->specialized_source(cuda->plan, &source);
    return snni_compile(source, cuda->base.device.gpu.capability, &cuda->specialized.compilation);
}

static snn_status load(struct cuda_backend *cuda, const void *image)
{
    struct specialized *own = &cuda->specialized;
    TRY(snni_gpu_enter(&cuda->gpu));
    return snni_gpu_leave(&cuda->gpu,
                          snni_gpu_load_image(&cuda->gpu, image, own->kernel, &own->module, &own->function));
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
    if (!own->compilation && start(cuda) != SNN_OK)
        return snn_last_error();
    const char *reason = NULL;
    const void *image = snni_compiled(own->compilation, when == SPECIALIZE_NOW, &reason);
    if (!image)
        return reason;
    backend->specialized = load(cuda, image) == SNN_OK;
    return backend->specialized ? NULL : snn_last_error();
}
