/* Modules, and the limits that a chip puts on a launch. */
#include <stdio.h>
#include <string.h>

#include "tests/emulator/api.h"

enum {
    MAX_FUNCTIONS = 128,
    OLDEST_CAPABILITY = 75, /* that the modules have code for */
    PORTABLE_SHARED_BYTES = 48 << 10,
    PORTABLE_CLUSTER_BLOCKS = 8,
};

struct CUfunc_st {
    const struct device_kernel *kernel;
    int shared_bytes;
    bool large_clusters;
};

/* A module's image is not read: each offers all the kernels that were compiled for the host. */
struct CUmod_st {
    struct CUfunc_st functions[MAX_FUNCTIONS];
};

static struct device_kernel *kernels;

int device_register(struct device_kernel *kernel)
{
    kernel->next = kernels;
    kernels = kernel;
    return 0;
}

CUresult api_ModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    if (!image)
        return api_misuse(CUDA_ERROR_INVALID_VALUE, "has no image");
    if (emulator()->chip.capability < OLDEST_CAPABILITY)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = object_add(MODULE, emulator_allocate(sizeof **module), sizeof **module);
    const struct device_kernel *kernel = kernels;
    for (int i = 0; kernel && i < MAX_FUNCTIONS; i++, kernel = kernel->next)
        (*module)->functions[i] = (struct CUfunc_st){kernel, PORTABLE_SHARED_BYTES, false};
    return CUDA_SUCCESS;
}

CUresult api_ModuleUnload(CUmodule module)
{
    ENTER(NEEDS_CONTEXT);
    streams_finish();
    return object_remove(MODULE, module);
}

CUresult api_ModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    if (!object_holds(MODULE, module, sizeof *module))
        return api_misuse(CUDA_ERROR_INVALID_HANDLE, "has a module that is not loaded");
    const char *stage = strstr(name, "_of_stage_"); /* of a specialized kernel, whose general one stands in */
    const size_t length = stage ? (size_t)(stage - name) : strlen(name);
    for (int i = 0; i < MAX_FUNCTIONS && module->functions[i].kernel; i++) {
        const char *own = module->functions[i].kernel->name;
        if (strlen(own) == length && memcmp(own, name, length) == 0) {
            *function = &module->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return api_misuse(CUDA_ERROR_NOT_FOUND, "asks for a kernel that does not exist");
}

CUresult api_FuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER(NEEDS_CONTEXT);
    if (!object_holds(MODULE, function, sizeof *function))
        return api_misuse(CUDA_ERROR_INVALID_HANDLE, "has a function that is not loaded");
    if (attribute != CU_FUNC_ATTRIBUTE_PTX_VERSION)
        return api_misuse(CUDA_ERROR_INVALID_VALUE, "asks for what is not emulated");
    *value = emulator()->chip.capability;
    return CUDA_SUCCESS;
}

CUresult api_FuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER(NEEDS_CONTEXT);
    const struct chip *chip = &emulator()->chip;
    if (!object_holds(MODULE, function, sizeof *function))
        return api_misuse(CUDA_ERROR_INVALID_HANDLE, "has a function that is not loaded");
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= chip->shared_bytes)
        function->shared_bytes = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED && chip->cluster_blocks)
        function->large_clusters = value;
    else if (attribute != CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return api_misuse(CUDA_ERROR_INVALID_VALUE, "asks for what this chip cannot give");
    return CUDA_SUCCESS;
}

static const CUlaunchAttributeValue *attribute_of(const CUlaunchConfig *config, CUlaunchAttributeID id)
{
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == id)
            return &config->attrs[i].value;
    return NULL;
}

/* Reads a launch, and returns what is wrong with it, if anything. */
static const char *read_launch(const CUlaunchConfig *config, CUfunction function, struct launch *launch)
{
    const CUlaunchAttributeValue *cooperative = attribute_of(config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    const CUlaunchAttributeValue *cluster = attribute_of(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    if (!object_holds(MODULE, function, sizeof *function))
        return "a function that is not loaded";
    *launch = (struct launch){.kernel = function->kernel,
                              .blocks = (int)config->gridDimX,
                              .threads = (int)config->blockDimX,
                              .shared_bytes = (int)config->sharedMemBytes,
                              .cooperative = cooperative && cooperative->cooperative,
                              .clustered = cluster != NULL};
    launch->cluster_blocks = cluster ? (int)cluster->clusterDim.x : 1;
    launch->together = launch->cooperative ? launch->blocks : launch->cluster_blocks;
    if (config->gridDimY != 1 || config->gridDimZ != 1 || config->blockDimY != 1 || config->blockDimZ != 1)
        return "a second or third dimension that is not 1";
    if (launch->blocks < 1 || launch->threads < 1)
        return "no blocks or no threads";
    if (launch->threads > function->kernel->most_threads || launch->threads > MAX_WARPS * LANES)
        return "more threads than the kernel's bound";
    if (launch->shared_bytes > function->shared_bytes)
        return "more shared memory than the function was granted";
    if (launch->cooperative && launch->blocks > emulator()->chip.multiprocessors)
        return "more cooperating blocks than multiprocessors";
    if (cluster && !emulator()->chip.cluster_blocks)
        return "a cluster, on a chip without them";
    if (cluster && (launch->cluster_blocks < 1 || launch->blocks % launch->cluster_blocks ||
                    cluster->clusterDim.y != 1 || cluster->clusterDim.z != 1))
        return "a cluster that does not divide the grid";
    if (cluster && launch->cluster_blocks > PORTABLE_CLUSTER_BLOCKS && !function->large_clusters)
        return "a larger cluster than the function was granted";
    return NULL;
}

static CUresult refuse(const struct launch *launch, const char *flaw)
{
    char what[256];
    snprintf(what, sizeof what, "of %s (%d blocks, %d threads, %d shared bytes) has %s",
             launch->kernel ? launch->kernel->name : "a kernel", launch->blocks, launch->threads,
             launch->shared_bytes, flaw);
    return api_misuse(CUDA_ERROR_INVALID_VALUE, what);
}

static int clusters_at_once(const struct launch *launch)
{
    const struct chip *chip = &emulator()->chip;
    return launch->cluster_blocks > chip->cluster_blocks ? 0 : chip->multiprocessors / launch->cluster_blocks;
}

CUresult api_OccupancyMaxPotentialClusterSize(int *blocks, CUfunction function, const CUlaunchConfig *config)
{
    ENTER(NEEDS_CONTEXT);
    struct launch launch = {0};
    const char *flaw = read_launch(config, function, &launch);
    if (flaw)
        return refuse(&launch, flaw);
    const struct chip *chip = &emulator()->chip;
    *blocks = chip->cluster_blocks < chip->multiprocessors ? chip->cluster_blocks : chip->multiprocessors;
    if (!function->large_clusters && *blocks > PORTABLE_CLUSTER_BLOCKS)
        *blocks = PORTABLE_CLUSTER_BLOCKS;
    return CUDA_SUCCESS;
}

CUresult api_OccupancyMaxActiveClusters(int *clusters, CUfunction function, const CUlaunchConfig *config)
{
    ENTER(NEEDS_CONTEXT);
    struct launch launch = {0};
    const char *flaw = read_launch(config, function, &launch);
    if (flaw || !launch.clustered)
        return refuse(&launch, flaw ? flaw : "no cluster");
    *clusters = clusters_at_once(&launch);
    return CUDA_SUCCESS;
}

CUresult api_LaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    ENTER(NEEDS_CONTEXT);
    struct launch launch = {0};
    const char *flaw = read_launch(config, function, &launch);
    if (flaw || extra || !arguments)
        return refuse(&launch, flaw ? flaw : "its argument in the wrong place");
    if (object_context(MODULE, function) != stream_context(config->hStream))
        return refuse(&launch, "a stream of another context than its module");
    if (launch.clustered && clusters_at_once(&launch) == 0)
        return refuse(&launch, "a cluster that does not fit the chip");
    return stream_add(config->hStream, (struct work){.kind = WORK_LAUNCH,
                                                     .from = arguments[0],
                                                     .bytes = launch.kernel->argument_bytes,
                                                     .launch = launch});
}
