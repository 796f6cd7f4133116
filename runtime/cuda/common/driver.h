/* The CUDA driver API, loaded at run time, so that one binary runs with a driver or without. */
#ifndef SNN_RUNTIME_CUDA_COMMON_DRIVER_H
#define SNN_RUNTIME_CUDA_COMMON_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include <snn.h>

/* Functions are asked for as they were in this release, whichever toolkit and driver are at hand. */
enum { DRIVER_API_VERSION = 12000 };

/* X(name without "cu", the release that gave it the signature that it had at DRIVER_API_VERSION) */
#define DRIVER_FUNCTIONS(X)              \
    X(Init, 2000)                        \
    X(DriverGetVersion, 2020)            \
    X(GetErrorString, 6000)              \
    X(DeviceGetCount, 2000)              \
    X(DeviceGet, 2000)                   \
    X(DeviceGetName, 2000)               \
    X(DeviceGetAttribute, 2000)          \
    X(DeviceTotalMem, 3020)              \
    X(DevicePrimaryCtxRetain, 7000)      \
    X(DevicePrimaryCtxRelease, 11000)    \
    X(CtxPushCurrent, 4000)              \
    X(CtxPopCurrent, 4000)               \
    X(CtxGetDevice, 2000)                \
    X(ModuleLoadData, 2000)              \
    X(ModuleUnload, 2000)                \
    X(ModuleGetFunction, 2000)           \
    X(FuncGetAttribute, 2020)            \
    X(FuncSetAttribute, 9000)            \
    X(MemGetInfo, 3020)                  \
    X(MemAlloc, 3020)                    \
    X(MemFree, 3020)                     \
    X(MemAllocHost, 3020)                \
    X(MemFreeHost, 2000)                 \
    X(PointerGetAttributes, 7000)        \
    X(MemcpyHtoDAsync, 3020)             \
    X(MemcpyDtoHAsync, 3020)             \
    X(MemcpyDtoDAsync, 3020)             \
    X(MemsetD8Async, 3020)               \
    X(StreamCreate, 2000)                \
    X(StreamDestroy, 4000)               \
    X(StreamSynchronize, 2000)           \
    X(StreamGetCtx, 9020)                \
    X(StreamWaitEvent, 3020)             \
    X(StreamBeginCapture, 10010)         \
    X(StreamIsCapturing, 10000)          \
    X(StreamEndCapture, 10000)           \
    X(GraphInstantiateWithFlags, 11040)  \
    X(GraphLaunch, 10000)                \
    X(GraphDestroy, 10000)               \
    X(GraphExecDestroy, 10000)           \
    X(EventCreate, 2000)                 \
    X(EventDestroy, 4000)                \
    X(EventRecord, 2000)                 \
    X(LaunchKernelEx, 11060)             \
    X(OccupancyMaxActiveClusters, 11070) \
    X(OccupancyMaxPotentialClusterSize, 11070)

struct driver {
#define MEMBER(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* The driver takes addresses on the device as numbers, and kernels take them as pointers. */
static inline CUdeviceptr device_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline void *device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

/* The initialised driver, which has at least one GPU. The first call loads it, for the life of the process;
 * if that fails, every call gives the same reason. */
snn_status snni_driver(const struct driver **driver);

/* Words a driver call's failure as "the GPU failed while DOING: ...". `doing` is like "loading kernels". */
snn_status snni_driver_check(const struct driver *driver, CUresult result, const char *doing);

#endif
