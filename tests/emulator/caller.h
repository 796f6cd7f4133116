/* A program with a stream and arrays of its own, on whichever driver the library path gives. */
#ifndef SNN_TESTS_EMULATOR_CALLER_H
#define SNN_TESTS_EMULATOR_CALLER_H

#include <dlfcn.h>
#include <stdlib.h>

#include "runtime/cuda/common/driver.h"
#include "tests/emulator/emulator.h"
#include "tests/reference/problem.h"
#include "tests/support/test.h"

enum { GUARD = 5, GUARD_BYTE = 0x5a }; /* floats around each array, which also leave it unaligned */

/* What an application would have: a context that is current, and a stream. */
struct application {
    const struct driver *driver;
    struct emulator *emulator; /* NULL on a real GPU */
    CUdevice device;
    CUstream stream;
};

#define ASSERT_CUDA(app, function, ...) ck_assert_int_eq((app).driver->function(__VA_ARGS__), CUDA_SUCCESS)

__attribute__((constructor)) static void need_a_driver(void)
{
    if (!dlopen("libcuda.so.1", RTLD_NOW))
        test_skip_all("there is no NVIDIA driver");
}

static inline struct application open_application(CUdevice device)
{
    struct application app = {.device = device};
    CUcontext context = NULL;
    struct emulator *(*state)(void) = NULL;
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "emulator");
    memcpy((void *)&state, (void *)&address, sizeof state);
    app.emulator = state ? state() : NULL;
    ASSERT_OK(snni_driver(&app.driver));
    ASSERT_CUDA(app, DevicePrimaryCtxRetain, &context, device);
    ASSERT_CUDA(app, CtxPushCurrent, context);
    ASSERT_CUDA(app, StreamCreate, &app.stream, CU_STREAM_NON_BLOCKING);
    return app;
}

static inline void close_application(struct application app)
{
    CUcontext context = NULL;
    ASSERT_CUDA(app, StreamDestroy, app.stream);
    ASSERT_CUDA(app, CtxPopCurrent, &context);
    ASSERT_CUDA(app, DevicePrimaryCtxRelease, app.device);
    if (app.emulator)
        ck_assert_msg(app.emulator->complaints == 0, "%s", app.emulator->complaint);
}

/* With guards around it, and `values` in it unless they are NULL. */
static inline float *device_array(struct application app, const float *values, size_t count)
{
    CUdeviceptr at = 0;
    const size_t bytes = (count + 2 * (size_t)GUARD) * sizeof(float);
    ASSERT_CUDA(app, MemAlloc, &at, bytes);
    ASSERT_CUDA(app, MemsetD8Async, at, GUARD_BYTE, bytes, app.stream);
    float *array = (float *)device_pointer(at) + GUARD;
    if (values)
        ASSERT_CUDA(app, MemcpyHtoDAsync, device_address(array), values, count * sizeof(float), app.stream);
    return array;
}

/* Frees the array, whose guards must hold. `values` may be NULL. */
static inline void take_back(struct application app, float *array, size_t count, float *values)
{
    float *whole = reference_allocate(count + 2 * (size_t)GUARD, sizeof *whole);
    unsigned char guard[GUARD * sizeof(float)];
    memset(guard, GUARD_BYTE, sizeof guard);
    ASSERT_CUDA(app, MemcpyDtoHAsync, whole, device_address(array - GUARD),
                count * sizeof(float) + 2 * sizeof guard, app.stream);
    ASSERT_CUDA(app, StreamSynchronize, app.stream);
    ck_assert_mem_eq(whole, guard, sizeof guard);
    ck_assert_mem_eq(whole + GUARD + count, guard, sizeof guard);
    if (values)
        memcpy(values, whole + GUARD, count * sizeof *values);
    ASSERT_CUDA(app, MemFree, device_address(array - GUARD));
    free(whole);
}

#endif
