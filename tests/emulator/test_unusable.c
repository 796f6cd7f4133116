/* A GPU that is missing, old, barred or full costs the caller one clear message, and `auto` not even that. */
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/numeric.h"
#include "runtime/cuda/common/driver.h"
#include "runtime/device/device.h"
#include "tests/emulator/attach.h"
#include "tests/train/fixtures.h"

/* Enough work that `auto` wants a GPU. */
static const double LONG_JOB = 1e15;

enum { SAID_SIZE = 512 };

static void keep_notice(void *user, const char *text)
{
    snprintf(user, SAID_SIZE, "%s", text);
}

static void keep_reason(void *user, const snn_device_info *device)
{
    if (!device->usable)
        keep_notice(user, device->description);
}

static snn_status open_and_close(const char *flags, enum device_kind *opened, char *said)
{
    struct backend *backend = NULL;
    snn_settings *settings = settings_of(flags);
    snn_settings_on_notice(settings, keep_notice, said);
    const snn_status status = snni_backend_open(settings, LONG_JOB, &backend);
    if (status == SNN_OK) {
        *opened = backend->device.id.kind;
        backend->calls->close(backend);
    }
    snn_settings_free(settings);
    return status;
}

static void assert_cuda_fails(snn_status status, const char *words)
{
    ASSERT_FAILS(open_and_close("device=cuda", &(enum device_kind){0}, (char[SAID_SIZE]){""}), status, words);
}

static void assert_auto_takes_the_cpu(const char *words)
{
    char said[SAID_SIZE] = "";
    enum device_kind opened = DEVICE_AUTO;
    ASSERT_OK(open_and_close("device=auto", &opened, said));
    ck_assert_int_eq(opened, DEVICE_CPU);
    ck_assert_msg(strstr(said, "using the CPU") && strstr(said, words), "the notice is \"%s\"", said);
}

/* The list of devices says why too. */
static void assert_no_gpu(const char *words)
{
    char said[SAID_SIZE] = "";
    assert_cuda_fails(SNN_ERROR_DEVICE, words);
    assert_auto_takes_the_cpu(words);
    snn_devices(keep_reason, said);
    ck_assert_msg(strstr(said, words), "the list says \"%s\"", said);
}

/* ---- The driver ---- */

TEST(no_driver_is_named)
{
    if (dlopen("libcuda.so.1", RTLD_LAZY))
        test_skip("this machine has a driver");
    assert_no_gpu("no NVIDIA driver is installed");
}
END_TEST

TEST(the_toolkits_stub_is_named)
{
    fail_next_call(attach_emulator("h100"), "DriverGetVersion", CUDA_ERROR_STUB_LIBRARY);
    assert_no_gpu("stub, not a driver");
}
END_TEST

TEST(an_old_driver_is_named)
{
    attach_emulator("h100")->driver_version = 11040;
    assert_no_gpu("too old: it supports CUDA 11.4");
}
END_TEST

TEST(a_driver_without_a_gpu_is_named)
{
    attach_emulator("h100")->devices = 0;
    assert_no_gpu("finds no GPU");
}
END_TEST

TEST(a_driver_that_does_not_start_is_named)
{
    ck_assert_int_eq(setenv("SNN_EMULATOR_FAIL", "Init", 1), 0);
    attach_emulator("h100");
    assert_no_gpu("failed while starting the driver");
}
END_TEST

/* ---- The chip ---- */

TEST(an_old_chip_is_named)
{
    const struct emulator *state = attach_emulator("gtx1080");
    assert_no_gpu("GTX 1080 has compute capability 6.1");
    ck_assert_int_eq(state->objects, 0);
}
END_TEST

TEST(a_gpu_that_is_not_there_is_named)
{
    attach_emulator("h100")->devices = 2;
    ASSERT_FAILS(open_and_close("device=cuda:2", &(enum device_kind){0}, NULL), SNN_ERROR_DEVICE,
                 "no cuda:2");
}
END_TEST

TEST(a_prohibited_gpu_is_named)
{
    attach_emulator("h100")->compute_mode = CU_COMPUTEMODE_PROHIBITED;
    assert_no_gpu("prohibited compute mode");
}
END_TEST

/* What shows only once a GPU is started. */
static const struct {
    const char *function, *remedy;
    CUresult result;
    snn_status status;
} refusals[] = {
    {"ModuleLoadData", "Build snn with this chip", CUDA_ERROR_NO_BINARY_FOR_GPU, SNN_ERROR_DEVICE},
    {"ModuleLoadData", "Update the driver", CUDA_ERROR_UNSUPPORTED_PTX_VERSION, SNN_ERROR_DEVICE},
    {"DevicePrimaryCtxRetain", "only one process", CUDA_ERROR_DEVICE_UNAVAILABLE, SNN_ERROR_DEVICE},
    {"DevicePrimaryCtxRetain", "End what else uses it", CUDA_ERROR_OUT_OF_MEMORY, SNN_ERROR_MEMORY},
};

TEST_EACH(an_unknown_chip_or_one_that_others_hold_is_named_with_a_remedy, COUNT_OF(refusals))
{
    struct emulator *state = attach_emulator("rtx5070");
    fail_next_call(state, refusals[_i].function, refusals[_i].result);
    assert_cuda_fails(refusals[_i].status, refusals[_i].remedy);
    fail_next_call(state, refusals[_i].function, refusals[_i].result);
    assert_auto_takes_the_cpu(refusals[_i].remedy);

    char said[SAID_SIZE] = "";
    fail_next_call(state, refusals[_i].function, refusals[_i].result);
    snn_devices(keep_reason, said);
    ck_assert_msg(strstr(said, refusals[_i].remedy), "the list says \"%s\"", said);
    ck_assert_int_eq(state->objects, 0);
}
END_TEST

/* On a chip that has only PTX, each module costs seconds. */
TEST(opening_a_gpu_loads_one_module)
{
    struct emulator *state = attach_emulator("rtx5070");
    fail_next_call(state, "ModuleLoadData", CUDA_ERROR_UNKNOWN);
    state->failing_call = 2;
    ASSERT_OK(open_and_close("device=cuda", &(enum device_kind){0}, NULL));
    ck_assert_ptr_null(state->failed);
}
END_TEST

/* ---- A fork ---- */

TEST(the_child_of_a_fork_is_told_that_it_has_no_gpu_and_may_free_its_handles)
{
    const struct emulator *state = attach_emulator("t4");
    snn_model *model = parse("input 1\ndense 1\n");
    snn_settings *settings = settings_of("device=cuda batch=1");
    snn_predictor *predictor = NULL;
    float row = 0;
    int status = 0;
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    const pid_t child = check_fork();
    if (child == 0) {
        assert_no_gpu("forked");
        ASSERT_FAILS(snn_predict(predictor, &row, 1, &(float){0}), SNN_ERROR_DEVICE, "forked");
        ASSERT_FAILS(snn_predictor_refresh(predictor, model), SNN_ERROR_DEVICE, "forked");
        snn_predictor_free(predictor);
        _exit(state->complaints != 0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ASSERT_OK(snn_predict(predictor, &row, 1, &(float){0}));
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    snn_model_free(model);
}
END_TEST

/* ---- Memory ---- */

#define NET "input 4\ndense 8 relu\ndense 1\n"

static snn_status make_predictor(const char *flags)
{
    snn_model *model = parse(NET);
    snn_settings *settings = settings_of(flags);
    snn_predictor *predictor = NULL;
    const snn_status status = snn_predictor_create(model, settings, &predictor);
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    snn_model_free(model);
    return status;
}

TEST_EACH(a_predictor_that_lacks_memory_says_what_to_change, 4)
{
    static const char *const lacks[] = {
        "GPU is out of memory: the plan", "GPU is out of memory: the predictor",
        "host is out of memory: the plan", "host is out of memory: the predictor"};
    struct emulator *state = attach_emulator("t4");
    fail_next_call(state, _i / 2 ? "MemAllocHost" : "MemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
    state->failing_call += _i % 2;
    ASSERT_FAILS(make_predictor("device=cuda"), SNN_ERROR_MEMORY, lacks[_i]);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), "Set a lower --memory"));
}
END_TEST

TEST(the_remedy_for_a_predictor_helps)
{
    attach_emulator("t4")->memory_bytes = 1 << 20;
    ASSERT_FAILS(make_predictor("device=cuda"), SNN_ERROR_MEMORY, "out of memory");
    ASSERT_OK(make_predictor("device=cuda memory=256K"));
}
END_TEST

/* The plan's arena is the first allocation, and the data's inputs are the second. */
TEST_EACH(training_that_lacks_memory_says_what_to_change, 2)
{
    struct emulator *state = attach_emulator("t4");
    snn_dataset *data = hillside(20, 1);
    fail_next_call(state, "MemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
    state->failing_call += _i;
    ASSERT_FAILS(fit_file("m.snn", data, "device=cuda hidden=8", NULL), SNN_ERROR_MEMORY,
                 _i ? "the data needs" : "the plan needs");
    ck_assert_ptr_nonnull(strstr(snn_last_error(), _i ? "Set a lower --memory" : "Lower --batch"));
    ck_assert_int_eq(state->objects, 0);
    snn_dataset_free(data);
}
END_TEST

/* The run is long enough that `auto` wants a GPU, and is stopped after its first epoch. */
TEST_EACH(a_gpu_without_room_for_the_plan_or_for_a_batch_is_an_error_unless_the_choice_was_open, 2)
{
#define LONG_RUN "epochs=100000000 batch=20 holdout=0 patience=0 "
    struct emulator *state = attach_emulator("t4");
    snn_model *model = parse(NET);
    snn_dataset *data = hillside(20, 1);
    snn_settings *settings = settings_of(LONG_RUN "device=cuda");
    snn_plan_info *plan = NULL;
    ASSERT_OK(snn_plan(model, settings, &plan));
    state->memory_bytes = _i ? plan->arena_bytes + 64 : 64;

    struct watch watch = {.stop_after = 1};
    ASSERT_FAILS(fit_model(model, data, LONG_RUN "device=cuda", &watch), SNN_ERROR_MEMORY,
                 _i ? "the data does not fit in the GPU's free memory" : "the plan needs");
    ASSERT_OK(fit_model(model, data, LONG_RUN "device=auto", &watch));
    ASSERT_TOLD(watch, "using the CPU");
    ASSERT_TOLD(watch, _i ? "of data beside it" : "the plan needs");
    ck_assert(watch.count == 1 && state->objects == 0);
    snn_plan_free(plan);
    snn_settings_free(settings);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST
