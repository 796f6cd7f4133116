/* The emulator runs right kernels rightly, and exposes wrong ones and wrong calls. */
#include "format/base/numeric.h"
#include "runtime/cuda/common/driver.h"
#include "tests/emulator/attach.h"
#include "tests/emulator/specimens.h"

#define ASSERT_CUDA(call) ck_assert_int_eq((call), CUDA_SUCCESS)
#define ASSERT_COMPLAINS(result, words)                                                    \
    do {                                                                                   \
        ck_assert_int_ne((result), CUDA_SUCCESS);                                          \
        ck_assert_msg(strstr(state->complaint, (words)), "it said: %s", state->complaint); \
    } while (0)

enum { SEEDS = 4, BLOCKS = 6 };

static struct emulator *state;
static const struct driver *driver;
static CUmodule module;
static CUdeviceptr memory;
static float data[SPECIMEN_FLOATS];

static void start(const char *chip, int seed)
{
    CUcontext context = NULL;
    state = attach_emulator(chip);
    state->seed = (uint64_t)seed;
    ASSERT_OK(snni_driver(&driver));
    ASSERT_CUDA(driver->DevicePrimaryCtxRetain(&context, 0));
    ASSERT_CUDA(driver->CtxPushCurrent(context));
    ASSERT_CUDA(driver->ModuleLoadData(&module, ""));
    ASSERT_CUDA(driver->MemAlloc(&memory, sizeof data));
}

static CUlaunchConfig grid_of(unsigned blocks, CUlaunchAttribute *attribute)
{
    return (CUlaunchConfig){blocks, 1,           1,    SPECIMEN_THREADS, 1,
                            1,      sizeof data, NULL, attribute,        attribute != NULL};
}

static CUresult run(const char *name, CUlaunchConfig config, bool flawed)
{
    CUfunction function = NULL;
    struct specimen_launch launch = {(float *)(uintptr_t)memory, flawed}; // NOLINT(performance-no-int-to-ptr)
    for (size_t i = 0; i < COUNT_OF(data); i++)
        data[i] = (float)i;
    ASSERT_CUDA(driver->ModuleGetFunction(&function, module, name));
    ASSERT_CUDA(driver->MemcpyHtoDAsync(memory, data, sizeof data, NULL));
    const CUresult launched = driver->LaunchKernelEx(&config, function, (void *[]){&launch}, NULL);
    ASSERT_CUDA(driver->MemcpyDtoHAsync(data, memory, sizeof data, NULL));
    const CUresult waited = driver->StreamSynchronize(NULL);
    return launched != CUDA_SUCCESS ? launched : waited;
}

static bool is_reversed(void)
{
    for (int i = 0; i < SPECIMEN_THREADS; i++)
        if (data[i] != (float)(SPECIMEN_THREADS - 1 - i))
            return false;
    return true;
}

TEST_EACH(a_missing_barrier_or_wait_spoils_the_result, 3 * SEEDS)
{
    static const char *const kernels[] = {"reverse", "reverse_and_reuse", "reverse_by_copies"};
    start("h100", _i / 3);
    ASSERT_CUDA(run(kernels[_i % 3], grid_of(1, NULL), false));
    ck_assert(is_reversed());
    ASSERT_CUDA(run(kernels[_i % 3], grid_of(1, NULL), true));
    ck_assert(!is_reversed());
}
END_TEST

static CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
static CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                    .value.clusterDim = {BLOCKS, 1, 1}};

TEST_EACH(cooperating_blocks_run_at_once_and_a_deadlock_is_reported, SEEDS)
{
    start("t4", _i);
    ASSERT_CUDA(run("relay", grid_of(BLOCKS, &cooperative), false));
    ck_assert_float_eq(data[0], -BLOCKS);
    ASSERT_COMPLAINS(run("relay", grid_of(BLOCKS, &cooperative), true), "deadlock in relay");
    ck_assert_ptr_nonnull(strstr(state->complaint, "specimens.cu:"));
}
END_TEST

TEST(blocks_of_a_plain_launch_cannot_wait_for_each_other)
{
    start("h100", 0);
    ASSERT_COMPLAINS(run("relay", grid_of(BLOCKS, NULL), false), "deadlock in relay");
}
END_TEST

TEST_EACH(a_cluster_passes_messages_once_its_mbarriers_are_open, SEEDS)
{
    start("h100", _i);
    ASSERT_CUDA(run("pass_around", grid_of(BLOCKS, &cluster), false));
    for (int block = 0; block < BLOCKS; block++)
        ck_assert_float_eq(data[(block + 1) % BLOCKS], (float)block);
    ASSERT_COMPLAINS(run("pass_around", grid_of(BLOCKS, &cluster), true), "mbarrier that is not open");
}
END_TEST

TEST(lanes_must_meet_at_one_primitive_and_a_fault_lasts)
{
    start("h100", 1);
    ASSERT_CUDA(run("swap_neighbours", grid_of(1, NULL), false));
    for (int i = 0; i < SPECIMEN_THREADS; i++)
        ck_assert_float_eq(data[i], (float)(i ^ 1));
    ASSERT_COMPLAINS(run("swap_neighbours", grid_of(1, NULL), true), "other lanes wait at another line");
    ck_assert_int_eq(driver->StreamSynchronize(NULL), CUDA_ERROR_LAUNCH_FAILED);
}
END_TEST

TEST(a_launch_past_the_chips_limits_is_refused)
{
    CUfunction function = NULL;
    start("t4", 0);
    CUlaunchConfig config = grid_of(1, NULL);
    config.blockDimX++;
    ASSERT_COMPLAINS(run("reverse", config, false), "more threads");
    ASSERT_COMPLAINS(run("relay", grid_of(41, &cooperative), false), "more cooperating blocks");
    ASSERT_COMPLAINS(run("pass_around", grid_of(BLOCKS, &cluster), false), "a chip without them");

    config = grid_of(1, NULL);
    config.sharedMemBytes = 64 << 10;
    ASSERT_COMPLAINS(run("reverse", config, false), "more shared memory");
    ASSERT_CUDA(driver->ModuleGetFunction(&function, module, "reverse"));
    const CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    ASSERT_COMPLAINS(driver->FuncSetAttribute(function, most, (64 << 10) + 1), "cannot give");
    ASSERT_CUDA(driver->FuncSetAttribute(function, most, 64 << 10));
    ASSERT_CUDA(run("reverse", config, false));
}
END_TEST

TEST(misuse_of_memory_and_contexts_is_refused)
{
    CUcontext context = NULL;
    start("h100", 0);
    ASSERT_COMPLAINS(driver->MemcpyHtoDAsync(memory + 4, data, sizeof data, NULL), "outside an allocation");
    ASSERT_CUDA(driver->MemFree(memory));
    ASSERT_COMPLAINS(driver->MemFree(memory), "not alive");
    ASSERT_CUDA(driver->CtxPopCurrent(&context));
    ASSERT_COMPLAINS(driver->MemAlloc(&memory, 1), "no current context");
}
END_TEST

TEST_EACH(host_memory_is_read_and_written_only_when_the_host_waits_be_it_pinned_or_not, 2)
{
    float *host = data;
    start("h100", 0);
    if (_i)
        ASSERT_CUDA(driver->MemAllocHost((void **)&host, sizeof(float[2])));
    host[0] = host[1] = 1;
    ASSERT_CUDA(driver->MemcpyHtoDAsync(memory, &host[0], sizeof *host, NULL));
    ASSERT_CUDA(driver->MemcpyDtoHAsync(&host[1], memory, sizeof *host, NULL));
    host[0] = 2;
    ck_assert_float_eq(host[1], 1);
    ASSERT_CUDA(driver->StreamSynchronize(NULL));
    ck_assert_float_eq(host[1], 2);
}
END_TEST

TEST(memory_that_a_queued_launch_uses_must_not_be_freed)
{
    CUfunction function = NULL;
    start("h100", 0);
    const CUlaunchConfig config = grid_of(1, NULL);
    struct specimen_launch launch = {device_pointer(memory), false};
    ASSERT_CUDA(driver->ModuleGetFunction(&function, module, "reverse"));
    ASSERT_CUDA(driver->LaunchKernelEx(&config, function, (void *[]){&launch}, NULL));
    ASSERT_CUDA(driver->MemFree(memory));
    ck_assert_ptr_nonnull(strstr(state->complaint, "queued work still uses"));
}
END_TEST
