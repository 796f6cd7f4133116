/* One open GPU: its context, a stream, and the kernels that have been asked for so far. */
#ifndef SNN_RUNTIME_CUDA_COMMON_GPU_H
#define SNN_RUNTIME_CUDA_COMMON_GPU_H

#include "runtime/cuda/common/driver.h"
#include "runtime/plan/gpu/launch.h"

struct gpu {
    const struct driver *driver;
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUmodule modules[CUDA_MODULE_COUNT];
    CUfunction kernels[CUDA_KERNEL_COUNT];
    uint32_t shared_bytes;
    size_t memory_bytes;
    struct gpu *owner;    /* whose context and kernels these are, if not its own */
    bool borrows_context; /* the caller's or the owner's */
    bool clusters;        /* the chip has them */
    bool overlaps;        /* launches may, as the chip and the build are for Hopper or later */
    bool debug;           /* waits for each launch, so that a failure names its kernel */
};

/* Calls the driver. `doing` ends the sentence "the GPU failed while ...". */
#define CUDA(gpu, doing, function, ...) \
    snni_driver_check((gpu)->driver, (gpu)->driver->function(__VA_ARGS__), doing)

snn_status snni_gpu_count(uint32_t *count);

/* `gpu` starts zeroed, and is to be closed even if this fails. Without a `context`, it takes the primary one
 * of GPU `index`. */
snn_status snni_gpu_open(struct gpu *gpu, CUcontext context, uint32_t index, struct device *device);
void snni_gpu_close(struct gpu *gpu);

/* The same for one more stream on an open GPU. It must not outlive `owner`. */
snn_status snni_gpu_borrow(struct gpu *gpu, struct gpu *owner);

/* All other use of a GPU stands between these two, which leave the thread's own context as it was. Leaving
 * waits for the stream, and passes on `status` if that is a failure. */
snn_status snni_gpu_enter(struct gpu *gpu);
snn_status snni_gpu_leave(struct gpu *gpu, snn_status status);

/* Leaves without waiting. */
snn_status snni_gpu_leave_running(struct gpu *gpu, snn_status status);

/* Entering and leaving for those who only free things: neither waits nor sets an error. The first is false
 * where the context is gone, as after a fork. Its handles are then stale, and must be left alone. */
bool snni_gpu_push(const struct gpu *gpu);
void snni_gpu_pop(const struct gpu *gpu);

/* NULL for a default stream in a thread that has no context. */
snn_status snni_stream_context(CUstream stream, CUcontext *context);

/* A kernel must be loaded before it is launched. */
snn_status snni_gpu_load(struct gpu *gpu, enum cuda_kernel kernel);
snn_status snni_gpu_launch(struct gpu *gpu, struct launch *launch);

/* The same for machine code that was compiled at run time. The caller unloads `module`. */
snn_status snni_gpu_load_image(struct gpu *gpu, const void *image, CUmodule *module);
snn_status snni_gpu_find(struct gpu *gpu, CUmodule module, enum cuda_kernel kernel, const char *suffix,
                         CUfunction *found);
snn_status snni_gpu_launch_as(struct gpu *gpu, CUfunction function, struct launch *launch);

snn_status snni_gpu_wait(struct gpu *gpu);

/* ---- memory.c ---- */

/* What memory is for, as in "the plan", and what would make it less, as in "Lower --batch". */
struct purpose {
    const char *what, *remedy;
};

/* Memory on the device, and pinned memory on the host. A failure leaves the last argument as it was. */
snn_status snni_gpu_allocate(struct gpu *gpu, size_t bytes, struct purpose purpose, CUdeviceptr *address);
snn_status snni_gpu_pin(struct gpu *gpu, size_t bytes, struct purpose purpose, void **memory);

/* Memory whose first and last bytes differ counts as pageable, of which CUDA knows nothing. */
enum memory_kind { MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE };
snn_status snni_gpu_locate(struct gpu *gpu, const void *memory, size_t bytes, enum memory_kind *kind);

/* Refuses an array that kernels cannot reach. One that strays would end the caller's whole context. */
snn_status snni_gpu_check_array(struct gpu *gpu, const char *name, const float *array, size_t rows,
                                size_t width);

#endif
