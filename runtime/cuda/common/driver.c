/* Loads libcuda.so.1 once, and says why where that cannot be done. */
#include "runtime/cuda/common/driver.h"

#include <stdio.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"
#include "format/os/library.h"
#include "format/os/thread.h"

/* Machine code runs under any driver of the toolkit's major release, or a later one. */
enum { OLDEST_DRIVER = CUDA_VERSION / 1000 * 1000 };

static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {
#define ROW(name, version) {"cu" #name, offsetof(struct driver, name)},
    DRIVER_FUNCTIONS(ROW)
#undef ROW
};

static struct {
    struct once once;
    struct driver driver;
    snn_status status;
    char reason[256];
} loaded;

/* Asks by the plain symbol, which every driver has: an old one has no cuGetProcAddress. */
static snn_status check_version(void *library)
{
    PFN_cuDriverGetVersion_v2020 get_version = NULL;
    int version = 0;
    const CUresult result = snni_os_find_function(library, "cuDriverGetVersion", (void *)&get_version)
                                ? get_version(&version)
                                : CUDA_ERROR_NOT_FOUND;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return snni_fail(SNN_ERROR_DEVICE, "libcuda.so.1 is the CUDA toolkit's stub, not a driver; take its "
                                           "folder out of LD_LIBRARY_PATH");
    if (result != CUDA_SUCCESS)
        return snni_fail(SNN_ERROR_DEVICE, "libcuda.so.1 is not a working NVIDIA driver");
    if (version < OLDEST_DRIVER)
        return snni_fail(SNN_ERROR_DEVICE,
                         "the NVIDIA driver is too old: it supports CUDA %d.%d, and this build needs %d.0",
                         version / 1000, version % 1000 / 10, OLDEST_DRIVER / 1000);
    return SNN_OK;
}

static snn_status resolve(void *library, struct driver *driver)
{
    PFN_cuGetProcAddress_v12000 get_address = NULL;
    if (!snni_os_find_function(library, "cuGetProcAddress_v2", (void *)&get_address))
        return snni_fail(SNN_ERROR_DEVICE, "the NVIDIA driver lacks cuGetProcAddress");
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = NULL;
        const CUresult result =
            get_address(functions[i].symbol, &address, DRIVER_API_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
        if (result != CUDA_SUCCESS || !address)
            return snni_fail(SNN_ERROR_DEVICE, "the NVIDIA driver lacks %s", functions[i].symbol);
        memcpy((char *)driver + functions[i].offset, (const void *)&address, sizeof address);
    }
    return SNN_OK;
}

static snn_status start(const struct driver *driver)
{
    int count = 0;
    const CUresult result = driver->Init(0);
    if (result != CUDA_ERROR_NO_DEVICE) {
        TRY(snni_driver_check(driver, result, "starting the driver"));
        TRY(snni_driver_check(driver, driver->DeviceGetCount(&count), "counting devices"));
    }
    return count > 0 ? SNN_OK : snni_fail(SNN_ERROR_DEVICE, "the NVIDIA driver finds no GPU");
}

/* The library is never closed: the driver has threads of its own. */
static snn_status load(struct driver *driver)
{
    const char *reason = NULL;
    void *library = snni_os_load_library("libcuda.so.1", &reason);
    if (!library)
        return snni_fail(SNN_ERROR_DEVICE, "no NVIDIA driver is installed (%s)", reason);
    TRY(check_version(library));
    TRY(resolve(library, driver));
    return start(driver);
}

static void load_once(void)
{
    loaded.status = load(&loaded.driver);
    if (loaded.status != SNN_OK)
        snprintf(loaded.reason, sizeof loaded.reason, "%s", snn_last_error());
}

snn_status snni_driver(const struct driver **driver)
{
    snni_call_once(&loaded.once, load_once);
    *driver = loaded.status == SNN_OK ? &loaded.driver : NULL;
    return loaded.status == SNN_OK ? SNN_OK : snni_fail(loaded.status, "%s", loaded.reason);
}

/* A sentence for the failures whose cause the driver's own words leave the user to guess. */
static const char *advice_for(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
        return ". A process that was forked after CUDA had started cannot use a GPU";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return ". In exclusive compute mode, only one process can use it";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
        return ". Build snn with this chip in SNN_CUDA_ARCHITECTURES";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return ". Update the driver, or build snn with this chip in SNN_CUDA_ARCHITECTURES";
    default:
        return "";
    }
}

snn_status snni_driver_check(const struct driver *driver, CUresult result, const char *doing)
{
    if (result == CUDA_SUCCESS)
        return SNN_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return snni_fail(SNN_ERROR_MEMORY,
                         "the GPU ran out of memory while %s. End what else uses it, or use --device cpu",
                         doing);
    const char *words = NULL;
    if (driver->GetErrorString(result, &words) != CUDA_SUCCESS || !words)
        words = "unknown error";
    return snni_fail(SNN_ERROR_DEVICE, "the GPU failed while %s: %s (CUDA error %d)%s", doing, words,
                     (int)result, advice_for(result));
}
