/* Opens a GPU, enters and leaves its context, and loads and launches its kernels. */
#include "runtime/cuda/common/gpu.h"

#include <stdio.h>
#include <string.h>

/* An older driver cannot put launches that overlap into a graph. */
enum { FIRST_TO_RECORD_OVERLAPS = 12030 };

enum { LEAST_CAPABILITY = 75, FIRST_WITH_CLUSTERS = 90 };

/* The build embeds each module's machine code. */
#define X(module) extern const unsigned char snni_##module##_image[];
CUDA_MODULES(X)
#undef X

static const unsigned char *const images[] = {
#define X(module) snni_##module##_image,
    CUDA_MODULES(X)
#undef X
};

static const struct {
    enum cuda_module module;
    const char *name;
} kernel_table[] = {
#define X(module, kernel) {MODULE_##module, #kernel},
    CUDA_KERNELS(X)
#undef X
};

/* Needs no context, and so takes none of the time that starting a GPU does. */
static snn_status describe(struct gpu *gpu, uint32_t index, struct device *device)
{
    static const char doing[] = "describing itself";
    enum { MAJOR, MINOR, MULTIPROCESSORS, SHARED, COOPERATIVE, CLUSTERS, MODE, FACTS };
    static const CUdevice_attribute attributes[FACTS] = {
        [MAJOR] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        [MINOR] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        [MULTIPROCESSORS] = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        [SHARED] = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        [COOPERATIVE] = CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
        [CLUSTERS] = CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH,
        [MODE] = CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
    };
    int facts[FACTS];
    char name[80];
    size_t memory = 0;
    TRY(CUDA(gpu, doing, DeviceGet, &gpu->device, (int)index));
    TRY(CUDA(gpu, doing, DeviceGetName, name, sizeof name, gpu->device));
    TRY(CUDA(gpu, doing, DeviceTotalMem, &memory, gpu->device));
    for (size_t i = 0; i < FACTS; i++)
        TRY(CUDA(gpu, doing, DeviceGetAttribute, &facts[i], attributes[i], gpu->device));

    *device = (struct device){.id = {.kind = DEVICE_CUDA, .index = index},
                              .gpu = {.capability = (uint32_t)(10 * facts[MAJOR] + facts[MINOR]),
                                      .multiprocessors = (uint32_t)facts[MULTIPROCESSORS],
                                      .shared_bytes = (uint32_t)facts[SHARED],
                                      .cooperative = facts[COOPERATIVE],
                                      .cluster_blocks = facts[CLUSTERS] != 0, /* until start() has asked */
                                      .memory_bytes = memory}};
    snprintf(device->description, sizeof device->description, "%s, %d multiprocessors", name,
             facts[MULTIPROCESSORS]);
    if (device->gpu.capability < LEAST_CAPABILITY)
        return snni_fail(SNN_ERROR_DEVICE, "the %s has compute capability %d.%d, and snn needs 7.5 or later",
                         name, facts[MAJOR], facts[MINOR]);
    /* The driver would call this an unknown error. */
    if (facts[MODE] == CU_COMPUTEMODE_PROHIBITED)
        return snni_fail(SNN_ERROR_DEVICE,
                         "the %s is in prohibited compute mode, which nvidia-smi can change", name);
    return SNN_OK;
}

snn_status snni_gpu_count(uint32_t *count)
{
    struct gpu gpu = {0};
    int found = 0;
    TRY(snni_driver(&gpu.driver));
    TRY(CUDA(&gpu, "counting devices", DeviceGetCount, &found));
    *count = (uint32_t)found;
    return SNN_OK;
}

enum { MOST_ATTRIBUTES = 2 };

static CUlaunchConfig configure(const struct gpu *gpu, const struct launch *launch,
                                CUlaunchAttribute attributes[MOST_ATTRIBUTES])
{
    unsigned count = 0;
    if (launch->mode == BLOCKS_COOPERATE || launch->mode == CLUSTERS_COOPERATE)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (launch->mode == BLOCKS_CLUSTER || launch->mode == CLUSTERS_COOPERATE || launch->cluster_blocks > 1)
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {launch->cluster_blocks ? launch->cluster_blocks : launch->blocks, 1, 1}};
    if (launch->mode == BLOCKS_FOLLOW && gpu->overlaps)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                  .value.programmaticStreamSerializationAllowed = 1};
    return (CUlaunchConfig){.gridDimX = launch->blocks,
                            .gridDimY = 1,
                            .gridDimZ = 1,
                            .blockDimX = launch->threads,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .sharedMemBytes = launch->shared_bytes,
                            .hStream = gpu->stream,
                            .attrs = attributes,
                            .numAttrs = count};
}

/* Their sizes and numbers depend on the chip, and on how MIG has partitioned it. They are asked for blocks
 * that each fill a multiprocessor. Code that was compiled for an older chip has no clusters at all. */
static snn_status find_clusters(struct gpu *gpu, struct gpu_device *device)
{
    CUfunction kernel = gpu->kernels[KERNEL_gather_batches];
    struct launch launch = {.blocks = 1024 /* a multiple of any likely answer */,
                            .threads = BLOCK_THREADS,
                            .shared_bytes = gpu->shared_bytes};
    CUlaunchAttribute attributes[MOST_ATTRIBUTES];
    CUlaunchConfig config = configure(gpu, &launch, attributes);
    int compiled_for = 0, blocks = 0;
    TRY(CUDA(gpu, "starting", FuncGetAttribute, &compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel));
    if (compiled_for >= FIRST_WITH_CLUSTERS)
        TRY(CUDA(gpu, "starting", OccupancyMaxPotentialClusterSize, &blocks, kernel, &config));
    device->cluster_blocks = (uint32_t)smaller((size_t)blocks, MOST_CLUSTER_BLOCKS);
    launch.mode = BLOCKS_CLUSTER;
    for (launch.blocks = 1; launch.blocks <= device->cluster_blocks; launch.blocks++) {
        int clusters = 0;
        config = configure(gpu, &launch, attributes);
        TRY(CUDA(gpu, "starting", OccupancyMaxActiveClusters, &clusters, kernel, &config));
        device->clusters_at_once[launch.blocks] = (uint16_t)clusters;
    }
    return SNN_OK;
}

static snn_status make_stream(struct gpu *gpu)
{
    CUstream stream = NULL;
    TRY(CUDA(gpu, "starting", StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    gpu->stream = stream;
    return SNN_OK;
}

static snn_status start(struct gpu *gpu, struct gpu_device *device)
{
    TRY(make_stream(gpu));
    /* Every plan needs this module, and a chip that it has no code for should fail here. */
    TRY(snni_gpu_load(gpu, KERNEL_gather_batches));
    if (gpu->clusters)
        TRY(find_clusters(gpu, device));
    int version = 0;
    TRY(CUDA(gpu, "starting", DriverGetVersion, &version));
    gpu->overlaps = device->cluster_blocks && version >= FIRST_TO_RECORD_OVERLAPS;
    return SNN_OK;
}

static snn_status use_callers_context(struct gpu *gpu, CUcontext context, uint32_t *index)
{
    CUdevice device = 0;
    gpu->context = context;
    gpu->borrows_context = true;
    TRY(snni_gpu_enter(gpu));
    TRY(snni_gpu_leave(gpu, CUDA(gpu, "starting", CtxGetDevice, &device)));
    *index = (uint32_t)device;
    return SNN_OK;
}

snn_status snni_gpu_open(struct gpu *gpu, CUcontext context, uint32_t index, struct device *device)
{
    uint32_t count = 0;
    TRY(snni_driver(&gpu->driver));
    TRY(snni_gpu_count(&count));
    if (context)
        TRY(use_callers_context(gpu, context, &index));
    if (index >= count)
        return snni_fail(SNN_ERROR_DEVICE, "there is no cuda:%u: this machine has %u GPU%s, counted from 0",
                         index, count, count == 1 ? "" : "s");
    TRY(describe(gpu, index, device));
    gpu->clusters = device->gpu.cluster_blocks > 0;
    gpu->shared_bytes = device->gpu.shared_bytes;
    gpu->memory_bytes = device->gpu.memory_bytes;

    if (!context)
        TRY(CUDA(gpu, "starting", DevicePrimaryCtxRetain, &context, gpu->device));
    gpu->context = context;
    TRY(snni_gpu_enter(gpu));
    return snni_gpu_leave(gpu, start(gpu, &device->gpu));
}

snn_status snni_gpu_borrow(struct gpu *gpu, struct gpu *owner)
{
    *gpu = *owner;
    memset((void *)gpu->modules, 0, sizeof gpu->modules);
    gpu->stream = NULL;
    gpu->owner = owner;
    gpu->borrows_context = true;
    TRY(snni_gpu_enter(gpu));
    return snni_gpu_leave(gpu, make_stream(gpu));
}

void snni_gpu_close(struct gpu *gpu)
{
    if (!gpu->context)
        return;
    const struct driver *driver = gpu->driver;
    if (snni_gpu_push(gpu)) {
        for (size_t module = 0; module < CUDA_MODULE_COUNT; module++)
            if (gpu->modules[module])
                driver->ModuleUnload(gpu->modules[module]);
        if (gpu->stream)
            driver->StreamDestroy(gpu->stream);
        snni_gpu_pop(gpu);
    }
    if (!gpu->borrows_context)
        driver->DevicePrimaryCtxRelease(gpu->device);
}

snn_status snni_gpu_enter(struct gpu *gpu)
{
    return CUDA(gpu, "taking its context", CtxPushCurrent, gpu->context);
}

snn_status snni_gpu_leave_running(struct gpu *gpu, snn_status status)
{
    CUcontext ours = NULL;
    const CUresult popped = gpu->driver->CtxPopCurrent(&ours);
    TRY(status);
    return snni_driver_check(gpu->driver, popped, "giving back its context");
}

snn_status snni_gpu_leave(struct gpu *gpu, snn_status status)
{
    const CUresult waited = gpu->stream ? gpu->driver->StreamSynchronize(gpu->stream) : CUDA_SUCCESS;
    if (status == SNN_OK)
        status = snni_driver_check(gpu->driver, waited, "running kernels (--debug names the one)");
    return snni_gpu_leave_running(gpu, status);
}

bool snni_gpu_push(const struct gpu *gpu)
{
    return gpu->context && gpu->driver->CtxPushCurrent(gpu->context) == CUDA_SUCCESS;
}

void snni_gpu_pop(const struct gpu *gpu)
{
    CUcontext ours = NULL;
    gpu->driver->CtxPopCurrent(&ours);
}

snn_status snni_stream_context(CUstream stream, CUcontext *context)
{
    const struct driver *driver = NULL;
    TRY(snni_driver(&driver));
    const CUresult result = driver->StreamGetCtx(stream, context);
    if (result == CUDA_ERROR_INVALID_CONTEXT)
        *context = NULL;
    return result == CUDA_ERROR_INVALID_CONTEXT ? SNN_OK
                                                : snni_driver_check(driver, result, "looking at the stream");
}

snn_status snni_gpu_wait(struct gpu *gpu)
{
    return CUDA(gpu, "running kernels (--debug names the one)", StreamSynchronize, gpu->stream);
}

static const char LOADING[] = "loading kernels";

snn_status snni_gpu_load_image(struct gpu *gpu, const void *image, CUmodule *module)
{
    CUmodule loaded = NULL;
    TRY(CUDA(gpu, LOADING, ModuleLoadData, &loaded, image));
    *module = loaded;
    return SNN_OK;
}

snn_status snni_gpu_find(struct gpu *gpu, CUmodule module, enum cuda_kernel kernel, const char *suffix,
                         CUfunction *found)
{
    char name[96];
    CUfunction function = NULL;
    snprintf(name, sizeof name, "%s%s", kernel_table[kernel].name, suffix);
    TRY(CUDA(gpu, LOADING, ModuleGetFunction, &function, module, name));
    TRY(CUDA(gpu, LOADING, FuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             (int)gpu->shared_bytes));
    /* One split of L1 and shared memory for all kernels: changing it drains the multiprocessor. But a hash
     * grid's random reads wait in L1, and with little of it they take a sixth longer. */
    if (kernel_table[kernel].module != MODULE_grid)
        TRY(CUDA(gpu, LOADING, FuncSetAttribute, function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                 100));
    if (gpu->clusters)
        TRY(CUDA(gpu, LOADING, FuncSetAttribute, function,
                 CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    *found = function;
    return SNN_OK;
}

static snn_status load_own(struct gpu *gpu, enum cuda_kernel kernel)
{
    if (gpu->kernels[kernel])
        return SNN_OK;
    const enum cuda_module module = kernel_table[kernel].module;
    if (!gpu->modules[module])
        TRY(snni_gpu_load_image(gpu, images[module], &gpu->modules[module]));
    return snni_gpu_find(gpu, gpu->modules[module], kernel, "", &gpu->kernels[kernel]);
}

snn_status snni_gpu_load(struct gpu *gpu, enum cuda_kernel kernel)
{
    struct gpu *owner = gpu->owner ? gpu->owner : gpu;
    TRY(load_own(owner, kernel));
    gpu->kernels[kernel] = owner->kernels[kernel];
    return SNN_OK;
}

snn_status snni_gpu_launch(struct gpu *gpu, struct launch *launch)
{
    return snni_gpu_launch_as(gpu, gpu->kernels[launch->kernel], launch);
}

snn_status snni_gpu_launch_as(struct gpu *gpu, CUfunction function, struct launch *launch)
{
    CUlaunchAttribute attributes[MOST_ATTRIBUTES];
    const CUlaunchConfig config = configure(gpu, launch, attributes);
    void *arguments[] = {launch->arguments};
    CUresult result = gpu->driver->LaunchKernelEx(&config, function, arguments, NULL);
    if (result == CUDA_SUCCESS && gpu->debug)
        result = gpu->driver->StreamSynchronize(gpu->stream);
    if (result == CUDA_SUCCESS)
        return SNN_OK;
    char doing[96];
    snprintf(doing, sizeof doing, "running %s on %u blocks", kernel_table[launch->kernel].name,
             launch->blocks);
    return snni_driver_check(gpu->driver, result, doing);
}
