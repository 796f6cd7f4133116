/* Each call to the driver fails in turn, in every kind of work that a GPU does. That must give a clear error,
 * leak nothing, and leave the caller's context as it was. */
#include "format/base/numeric.h"
#include "runtime/cuda/common/driver.h"
#include "runtime/device/device.h"
#include "tests/emulator/attach.h"
#include "tests/reference/problem.h"
#include "tests/sweep/fixtures.h"

/* A new trainer reserves memory for steps, which a fit does not need. And a sweep's second trial waits for
 * its turn if one of its allocations fails. */
enum { ALLOCATIONS_FOR_STEPS = 4, ALLOCATIONS_OF_A_TRIAL = 8 };

enum { BATCH = 5, STEPS = 2, MOST_FLOATS = 256 };

struct job {
    const char *name;
    snn_status (*run)(const struct job *job);
    const char *chip, *flags;
    long forgiven; /* failures that it gets round, beside those in freeing */
};

static struct emulator *state;
static const struct driver *driver;

/* ---- Through the back end ---- */

static struct problem *problem;
static struct plan plan;
static float weights[MOST_FLOATS];

static struct request request_for(const snn_settings *settings)
{
    return (struct request){.batch = BATCH,
                            .infer_rows = 16,
                            .loss = SNN_LOSS_MSE,
                            .precision = settings->recipe.precision,
                            .settings = settings->plan};
}

static snn_status set_up(struct backend *backend, const snn_settings *settings)
{
    const struct request request = request_for(settings);
    TRY(snni_plan(&problem->shape.graph, &request, &backend->device, &plan));
    TRY(backend->calls->reserve(backend, &plan));
    TRY(backend->calls->upload(backend, SLOT_WEIGHTS, weights));
    TRY(backend->calls->bind(backend, SOURCE_TRAIN, &problem->train));
    return backend->calls->bind(backend, SOURCE_INFER, &problem->infer);
}

static snn_status train_and_infer(struct backend *backend, const snn_settings *settings)
{
    float results[MOST_FLOATS];
    TRY(set_up(backend, settings));
    TRY(backend->calls->train(backend, problem->steps, STEPS, results));
    TRY(backend->calls->copy(backend, SLOT_BEST, SLOT_WEIGHTS));
    TRY(backend->calls->infer(backend, results, &(struct score){0}));
    return backend->calls->download(backend, SLOT_BEST, results);
}

static snn_status profile_stages(struct backend *backend, const snn_settings *settings)
{
    double microseconds[MAX_OPS];
    TRY(set_up(backend, settings));
    return backend->calls->profile(backend, problem->steps, 1, microseconds);
}

static snn_status tune_plan(struct backend *backend, const snn_settings *settings)
{
    struct request request = request_for(settings);
    return snni_autotune(backend, &problem->shape.graph, weights, &problem->train, 0, settings, &request);
}

static snn_status on_backend(const struct job *job, snn_status (*use)(struct backend *, const snn_settings *))
{
    struct backend *backend = NULL;
    snn_settings *settings = settings_of(job->flags);
    snn_status status = snni_cuda_open(settings, &backend);
    if (status == SNN_OK) {
        status = use(backend, settings);
        backend->calls->close(backend);
    }
    snn_settings_free(settings);
    return status;
}

static snn_status train(const struct job *job)
{
    return on_backend(job, train_and_infer);
}

static snn_status profile(const struct job *job)
{
    return on_backend(job, profile_stages);
}

static snn_status autotune(const struct job *job)
{
    return on_backend(job, tune_plan);
}

/* ---- Through the public calls ---- */

static snn_model *model;
static snn_dataset *data;

static snn_status stream_rows(const struct job *job)
{
    snn_model *fresh = parse("input 4\ndense 1\n");
    static struct watch watch;
    const snn_status status = fit_model(fresh, data, job->flags, &watch);
    if (status == SNN_OK)
        ASSERT_TOLD(watch, "streaming the data");
    snn_model_free(fresh);
    return status;
}

static snn_status sweep(const struct job *job)
{
    static struct invocation outcome;
    static int sweeps;
    char path[32];
    snprintf(path, sizeof path, "%d.snn", sweeps++);
    return sweep_file(path, data, job->flags, "seed=1-2", &outcome);
}

static snn_status evaluate(const struct job *job)
{
    snn_settings *settings = settings_of(job->flags);
    snn_scores *scores = NULL;
    const snn_status status = snn_evaluate(model, data, settings, &scores);
    snn_scores_free(scores);
    snn_settings_free(settings);
    return status;
}

/* The application's own. Its context is current throughout. */
static CUcontext context;
static CUstream stream;
static float *device_rows;

/* From the host, in more pieces than there are channels, and from the device. */
static snn_status predict(const struct job *job)
{
    enum { ROWS = 4 };
    snn_settings *settings = settings_of(job->flags);
    snn_predictor *predictor = NULL;
    float inputs[ROWS * COLUMNS] = {0}, outputs[ROWS];
    snn_status status = snn_predictor_create_cuda(model, settings, stream, &predictor);
    if (status == SNN_OK)
        status = snn_predict(predictor, inputs, ROWS, outputs);
    if (status == SNN_OK)
        status = snn_predict_cuda(predictor, device_rows, 1, device_rows + COLUMNS, stream);
    const long calls_to_failure = state->failing_call;
    state->failing_call = 0;
    ck_assert_int_eq(driver->StreamSynchronize(stream), CUDA_SUCCESS);
    state->failing_call = calls_to_failure;
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    return status;
}

/* A whole step or its halves in the application's stream, and then a look at the weights. */
static snn_status take_steps(const struct job *job, bool halves)
{
    snn_settings *settings = settings_of(job->flags);
    snn_model *own = parse("input 4\nhash_grid 2 1 4 2\ndense 1\nbatch 1\n");
    snn_trainer *trainer = NULL;
    float *last = device_rows + COLUMNS, layer[2];
    snn_status status = snn_trainer_create(own, settings, &trainer);
    if (status == SNN_OK)
        status = halves ? snn_trainer_forward_cuda(trainer, device_rows, 1, last, stream)
                        : snn_trainer_step_cuda(trainer, device_rows, last, 1, NULL, stream);
    if (status == SNN_OK && halves)
        status = snn_trainer_backward_cuda(trainer, last, NULL, true, stream);
    if (status == SNN_OK)
        status = snn_model_get_layer(own, 1, layer, NULL);
    const long calls_to_failure = state->failing_call;
    state->failing_call = 0;
    snn_trainer_free(trainer);
    state->failing_call = calls_to_failure;
    snn_model_free(own);
    snn_settings_free(settings);
    return status;
}

static snn_status queue_step(const struct job *job)
{
    return take_steps(job, false);
}

static snn_status queue_halves(const struct job *job)
{
    return take_steps(job, true);
}

/* ---- The tests ---- */

#define FIT "device=cuda batch=8 epochs=1 holdout=0.2 "

/* The first is this network's last variant, which runs in a cluster. The second is a dataflow. */
static const struct job jobs[] = {
    {"train", train, "h100", "strategy=resident variant=13", 0},
    {"train", train, "t4", "strategy=resident", 0},
    {"train", train, "t4", "strategy=staged", 0},
    {"train", train, "t4", "strategy=staged round-trip=on debug=on", 0},
    {"train", train, "a100", "strategy=streaming precision=fp16", 0},
    {"train", train, "a100", "strategy=wide replay=off", 0},
    {"train", train, "a100", "strategy=ensemble", 0},
    {"predict", predict, "t4", "batch=1 strategy=streaming", 0},
    {"predict", predict, "t4", "batch=1 strategy=staged", 0},
    {"step", queue_step, "t4", "device=auto replay=off", 0},
    {"halves", queue_halves, "t4", "device=auto", 0},
    {"profile", profile, "t4", "strategy=resident", 0},
    {"profile", profile, "t4", "strategy=staged replay=off", 0},
    {"profile", profile, "t4", "strategy=ensemble", 0},
    {"autotune", autotune, "t4", "strategy=resident", 0},
    {"evaluate", evaluate, "t4", "device=cuda", 0},
    {"stream", stream_rows, "t4", FIT "memory=600 replay=off", ALLOCATIONS_FOR_STEPS},
    {"sweep", sweep, "t4", FIT "hidden=4 strategy=ensemble", ALLOCATIONS_OF_A_TRIAL},
};

static void make_inputs(void)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = BATCH};
    graph_chain(&shape.graph, (const uint32_t[]){4, 20, 2, 0}, SNN_TANH);
    problem = problem_of(1, &shape, STEPS);
    ck_assert_ptr_nonnull(problem);
    data = hillside(40, 1);
    model = parse("input 4\ndense 1\n");
    ASSERT_OK(fit_model(model, data, "epochs=1 holdout=0", NULL));
}

static void free_inputs(void)
{
    snn_model_free(model);
    snn_dataset_free(data);
    problem_free(problem);
}

/* On the second GPU, which only a predictor follows it to. */
static void start_application(const char *chip)
{
    CUdeviceptr rows = 0;
    state = attach_emulator(chip);
    state->devices = 2;
    state->chip.multiprocessors = 4;
    ASSERT_OK(snni_driver(&driver));
    ck_assert(driver->DevicePrimaryCtxRetain(&context, 1) == CUDA_SUCCESS &&
              driver->CtxPushCurrent(context) == CUDA_SUCCESS &&
              driver->StreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
              driver->MemAlloc(&rows, sizeof(float[COLUMNS + 1])) == CUDA_SUCCESS);
    device_rows = device_pointer(rows);
}

static void assert_context_is_current(void)
{
    CUcontext current = NULL;
    ck_assert(driver->StreamGetCtx(NULL, &current) == CUDA_SUCCESS && current == context);
}

static bool frees(const char *function)
{
    static const char *const verbs[] = {"Free", "Destroy", "Release", "Unload", "CtxPush", "CtxPop"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strstr(function, verbs[i]))
            return true;
    return false;
}

/* Returns false if the job made fewer calls. Only calls that free, or enter and leave to do so, may fail
 * unreported. A context that cannot be entered is taken to be gone, with all that was in it. */
static bool fail_call(const struct job *job, long call, long *forgiven)
{
    const long objects = state->objects;
    state->failed = NULL;
    state->failing_call = call;
    const snn_status status = job->run(job);
    state->failing_call = 0;
    const char *failed = state->failed;
    ck_assert_msg(status == SNN_OK || (failed && (status == SNN_ERROR_DEVICE || status == SNN_ERROR_MEMORY) &&
                                       strstr(snn_last_error(), "GPU")),
                  "call %ld gave status %d: %s", call, status, snn_last_error());
    const bool unreported = failed && status == SNN_OK;
    *forgiven += unreported && !frees(failed);
    if (!unreported || strcmp(failed, "CtxPushCurrent") != 0)
        ck_assert_msg(state->objects == objects, "the failure of call %ld leaks", call);
    ck_assert_msg(state->complaints == 0, "%s", state->complaint);
    assert_context_is_current();
    return failed;
}

/* The arena starts as zeros, which pass for losses. Those of a sweep's trials, and a predictor's
 * answers, start as NaN. */
static bool needs_kernels(const struct job *job)
{
    return job->run == sweep || job->run == predict;
}

TEST_EACH(each_driver_call_may_fail_and_nothing_leaks, COUNT_OF(jobs))
{
    const struct job *job = &jobs[_i];
    long call = 1, forgiven = 0;
    make_inputs();
    start_application(job->chip);
    state->skips_kernels = !needs_kernels(job);
    while (fail_call(job, call, &forgiven))
        call++;
    printf("%s on the %s, %s: each of %ld calls failed\n", job->name, job->chip, job->flags, call - 1);
    ck_assert_int_gt(call, 20);
    ck_assert_int_le(forgiven, job->forgiven);
    free_inputs();
}
END_TEST

/* cuInit comes once in a process, and fails in test_unusable.c. cuGetErrorString follows another failure. */
TEST(the_jobs_reach_every_function_of_the_driver)
{
#define NAME(name, version) #name,
    static const char *const functions[] = {DRIVER_FUNCTIONS(NAME)};
    make_inputs();
    start_application("h100");
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        bool reached = strcmp(functions[i], "Init") == 0 || strcmp(functions[i], "GetErrorString") == 0;
        snprintf(state->failing_name, sizeof state->failing_name, "%s", functions[i]);
        for (const struct job *job = jobs; !reached && job < jobs + COUNT_OF(jobs); job++) {
            state->skips_kernels = !needs_kernels(job);
            reached = fail_call(job, 1, &(long){0});
        }
        ck_assert_msg(reached, "no job calls cu%s", functions[i]);
    }
    free_inputs();
}
END_TEST

/* It makes as many calls as it has time for, so only one fails here. */
TEST(a_benchmark_that_fails_waits_before_it_frees_its_rows)
{
    make_inputs();
    start_application("t4");
    const long objects = state->objects;
    snn_settings *settings = settings_of("device=cuda batch=1 strategy=staged");
    snn_plan_info *info = NULL;
    fail_next_call(state, "LaunchKernelEx", CUDA_ERROR_UNKNOWN);
    ASSERT_FAILS(snn_bench_predict_cuda(model, 1, settings, &info), SNN_ERROR_DEVICE, "the GPU failed");
    ck_assert(state->objects == objects && state->complaints == 0);
    snn_settings_free(settings);
    free_inputs();
}
END_TEST

/* As on a small MIG slice. */
TEST(no_team_is_larger_than_the_clusters_that_the_driver_allows)
{
    make_inputs();
    start_application("h100");
    state->chip.cluster_blocks = 3;
    ASSERT_OK(train(&(struct job){.flags = "strategy=ensemble variant=3"}));
    ASSERT_FAILS(train(&(struct job){.flags = "strategy=ensemble variant=4"}), SNN_ERROR_UNSUPPORTED,
                 "no variant 4");
    ck_assert_int_eq(state->complaints, 0);
    free_inputs();
}
END_TEST

TEST(a_failure_that_the_driver_cannot_word_keeps_its_number)
{
    start_application("t4");
    fail_next_call(state, "GetErrorString", CUDA_ERROR_INVALID_VALUE);
    ASSERT_FAILS(snni_driver_check(driver, CUDA_ERROR_LAUNCH_FAILED, "testing"), SNN_ERROR_DEVICE,
                 "unknown error (CUDA error 719)");
}
END_TEST

TEST(a_callers_context_on_the_same_gpu_stays_current_and_alive)
{
    make_inputs();
    start_application("rtx5070");
    const long objects = state->objects;
    ASSERT_OK(train(&(struct job){.flags = "device=cuda:1"}));
    ck_assert(state->launches > 0 && state->objects == objects && state->complaints == 0);
    ck_assert_int_eq(driver->StreamSynchronize(stream), CUDA_SUCCESS);
    assert_context_is_current();
    free_inputs();
}
END_TEST
