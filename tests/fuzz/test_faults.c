/* Every allocation, every call on a file and every start of a thread fails in turn, under each job that users
 * give the library. The linker sends those calls here. Leaks are for LeakSanitizer to find. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "format/arrow/abi.h"
#include "format/base/error.h"
#include "format/base/numeric.h"
#include "tests/fuzz/targets.h"
#include "tests/support/test.h"
#if SNN_HAS_EXCHANGE
#include <jansson.h>
#endif

static atomic_long calls_until_failure; /* none fails once this is 0 or less */
static const char *failed_call;

#define MAY_FAIL(type, name, parameters, arguments, error, failure) \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        if (--calls_until_failure != 0)                             \
            return __real_##name arguments;                         \
        failed_call = #name;                                        \
        errno = error;                                              \
        return failure;                                             \
    }

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)
MAY_FAIL(void *, malloc, (size_t size), (size), ENOMEM, NULL)
MAY_FAIL(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
MAY_FAIL(void *, realloc, (void *old, size_t size), (old, size), ENOMEM, NULL)
MAY_FAIL(void *, aligned_alloc, (size_t unit, size_t size), (unit, size), ENOMEM, NULL)
MAY_FAIL(void *, mmap64, (void *at, size_t size, int rights, int flags, int file, off_t offset),
         (at, size, rights, flags, file, offset), ENOMEM, MAP_FAILED)
MAY_FAIL(int, open64, (const char *path, int flags, mode_t mode), (path, flags, mode), EMFILE, -1)
MAY_FAIL(int, mkostemp64, (char *path, int flags), (path, flags), ENOSPC, -1)
MAY_FAIL(ssize_t, read, (int file, void *to, size_t size), (file, to, size), EIO, -1)
MAY_FAIL(ssize_t, pread64, (int file, void *to, size_t size, off_t at), (file, to, size, at), EIO, -1)
MAY_FAIL(ssize_t, write, (int file, const void *from, size_t size), (file, from, size), ENOSPC, -1)
MAY_FAIL(ssize_t, pwrite64, (int file, const void *from, size_t size, off_t at), (file, from, size, at),
         ENOSPC, -1)
MAY_FAIL(int, fsync, (int file), (file), EIO, -1)
MAY_FAIL(int, rename, (const char *from, const char *to), (from, to), EIO, -1)
MAY_FAIL(int, pthread_create,
         (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *user),
         (thread, how, run, user), EAGAIN, EAGAIN)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)

/* What a job has made so far. All of it is freed, however far the job got. */
struct work {
    snn_settings *settings;
    snn_dataset *dataset;
    snn_model *model;
    snn_trainer *trainer;
    snn_sweep *sweep;
    snn_predictor *predictor;
    snn_reader *reader;
    snn_scores *scores;
    snn_plan_info *plan;
    double answers[3];
};

#define OUTPUT "output.c" /* which every kind of file may be called */

static snn_status convert_table(struct work *w)
{
    TRY(snn_settings_set(w->settings, "drop", "garden"));
    return snn_table_convert("houses.csv.gz", OUTPUT, w->settings, &w->dataset);
}

static snn_status load_arrays(struct work *w)
{
    TRY(snn_settings_set(w->settings, "labels", "labels.npy"));
    TRY(snn_dataset_load("images.idx", w->settings, &w->dataset));
    return snn_dataset_save(w->dataset, OUTPUT);
}

/* A frame that allocates nothing, and counts what is yet to be released. It has one batch of one column. */
static int unreleased;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL, unreleased--;
}

static void release_batch(struct ArrowArray *batch)
{
    batch->release = NULL, unreleased--;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL, unreleased--;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    static struct ArrowSchema town = {"u", "town", .release = release_schema}, *fields[] = {&town};
    *schema = (struct ArrowSchema){"+s", .n_children = 1, .children = fields, .release = release_schema};
    stream->private_data = fields;
    unreleased++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    static const int32_t offsets[] = {0, 4, 9, 13};
    static const void *buffers[] = {NULL, offsets, "OsloBod\xC3\xB8Oslo"};
    static struct ArrowArray town = {3, .n_buffers = 3, .buffers = buffers, .release = release_batch},
                             *columns[] = {&town};
    *batch = (struct ArrowArray){3, 0,       0,       1,
                                 1, buffers, columns, .release = stream->private_data ? release_batch : NULL};
    unreleased += stream->private_data != NULL;
    stream->private_data = NULL;
    return 0;
}

static snn_status convert_frame(struct work *w)
{
    struct ArrowArrayStream stream = {get_schema, get_next, .release = release_stream};
    unreleased = 1;
    const snn_status status = snn_dataset_from_arrow(&stream, w->settings, &w->dataset);
    REQUIRE(!unreleased);
    return status == SNN_OK ? snn_dataset_save(w->dataset, OUTPUT) : status;
}

static snn_status compile_net(struct work *w)
{
    TRY(snn_model_compile("branches.net", &w->model));
    TRY(snn_plan(w->model, w->settings, &w->plan));
    return snn_model_save_fp16(w->model, OUTPUT);
}

/* Two members have both styles of a table's default, and the time of this test grows with their square. */
static snn_status train_new_model(struct work *w)
{
    TRY(snn_settings_set(w->settings, "members", "2"));
    TRY(snn_settings_set(w->settings, "threads", "2"));
    TRY(snn_dataset_load("houses.snnd", w->settings, &w->dataset));
    TRY(snn_model_create(w->dataset, w->settings, &w->model));
    TRY(snn_trainer_create(w->model, w->settings, &w->trainer));
    TRY(snn_trainer_fit(w->trainer, w->dataset, w->dataset, NULL, NULL));
    return snn_model_save(w->model, OUTPUT);
}

static snn_status resume_training(struct work *w)
{
    TRY(snn_trainer_open(OUTPUT, w->settings, &w->trainer));
    TRY(snn_dataset_load_for(snn_trainer_model(w->trainer), KNOWN_TABLE, w->settings, &w->dataset));
    return snn_trainer_fit(w->trainer, w->dataset, NULL, NULL, NULL);
}

static snn_status start_afresh(struct work *w)
{
    TRY(snn_settings_set(w->settings, "from-scratch", "on"));
    TRY(snn_trainer_open(OUTPUT, w->settings, &w->trainer));
    TRY(snn_dataset_load_like(snn_trainer_model(w->trainer), KNOWN_TABLE, w->settings, &w->dataset));
    return snn_trainer_fit(w->trainer, w->dataset, NULL, NULL, NULL);
}

/* Of its six rows to train on, a shard holds two. */
static snn_status train_streamed(struct work *w)
{
    TRY(snn_settings_set(w->settings, "threads", "2"));
    TRY(snn_settings_set(w->settings, "batch", "2"));
    TRY(snn_settings_set(w->settings, "memory", "400"));
    return resume_training(w);
}

/* The last trial diverges. */
static snn_status sweep_rates(struct work *w)
{
    TRY(snn_settings_set(w->settings, "threads", "2"));
    TRY(snn_dataset_load("houses.snnd", w->settings, &w->dataset));
    TRY(snn_sweep_open(OUTPUT, w->settings, &w->sweep));
    TRY(snn_sweep_try(w->sweep, "lr", "0.1,0.01,1e30"));
    TRY(snn_sweep_fit(w->sweep, w->dataset, NULL, NULL, NULL));
    w->answers[0] = snn_sweep_outcome(w->sweep);
    w->answers[1] = snn_sweep_trial(w->sweep, 1)->best->loss;
    REQUIRE(snn_sweep_trial(w->sweep, 2)->state == SNN_TRIAL_DIVERGED);
    return SNN_OK;
}

static snn_status train_by_steps(struct work *w)
{
    const float inputs[2] = {1, -2}, target = 3;
    float output = 0;
    TRY(snn_model_parse("input 2\ndense 3 tanh\ndense 1\n", &w->model));
    TRY(snn_trainer_create(w->model, w->settings, &w->trainer));
    TRY(snn_trainer_step(w->trainer, inputs, &target, 1, NULL));
    TRY(snn_trainer_forward(w->trainer, inputs, 1, &output));
    TRY(snn_trainer_backward(w->trainer, &output, NULL, true));
    return snn_model_save(w->model, OUTPUT);
}

static snn_status predict_rows(struct work *w)
{
    double row[16];
    const size_t *columns = NULL;
    size_t count = 0;
    TRY(snn_settings_set(w->settings, "threads", "2"));
    TRY(snn_model_load("deflated.snn", &w->model));
    TRY(snn_predictor_create(w->model, w->settings, &w->predictor));
    TRY(snn_reader_open(w->model, "wide.txt", w->settings, &w->reader));
    TRY(snn_reader_keep(w->reader, "town", &columns, &count));
    TRY(snn_reader_next(w->reader, row, 1, &count));
    return snn_predict_f64(w->predictor, row, 1, w->answers);
}

static snn_status score_model(struct work *w)
{
    TRY(snn_model_load(KNOWN_MODEL, &w->model));
    TRY(snn_dataset_load("houses.snnd", w->settings, &w->dataset));
    TRY(snn_evaluate(w->model, w->dataset, w->settings, &w->scores));
    w->answers[0] = w->scores->loss;
    return SNN_OK;
}

static snn_status score_streamed(struct work *w)
{
    TRY(snn_settings_set(w->settings, "memory", "400"));
    return score_model(w);
}

static snn_status strip_to_int8(struct work *w)
{
    TRY(snn_model_load("int8.snn", &w->model));
    TRY(snn_settings_set(w->settings, "weights", "int8"));
    return snn_model_save_stripped(w->model, OUTPUT, w->settings);
}

static snn_status export_c(struct work *w)
{
    TRY(snn_model_load(KNOWN_MODEL, &w->model));
    return snn_export_c(w->model, OUTPUT, w->settings);
}

static snn_status export_integers(struct work *w)
{
    snn_export_loss *loss = NULL;
    TRY(snn_model_load(KNOWN_MODEL, &w->model));
    TRY(snn_dataset_load("houses.snnd", w->settings, &w->dataset));
    TRY(snn_settings_set(w->settings, "integer", "on"));
    TRY(snn_export_c_with_data(w->model, OUTPUT, w->dataset, w->settings, &loss));
    w->answers[0] = loss->largest_difference;
    snn_export_loss_free(loss);
    return SNN_OK;
}

#if SNN_HAS_EXCHANGE
static snn_status exchange_onnx(struct work *w)
{
    TRY(snn_import("houses.onnx", w->settings, &w->model));
    TRY(snn_settings_set(w->settings, "weights", "int8"));
    return snn_export_onnx(w->model, OUTPUT, w->settings);
}

static snn_status tune_imported(struct work *w)
{
    TRY(snn_import("houses.onnx", w->settings, &w->model));
    TRY(snn_dataset_load("houses.snnd", w->settings, &w->dataset));
    TRY(snn_trainer_create(w->model, w->settings, &w->trainer));
    TRY(snn_trainer_fit(w->trainer, w->dataset, NULL, NULL, NULL));
    return snn_model_save(w->model, OUTPUT);
}

static snn_status exchange_safetensors(struct work *w)
{
    TRY(snn_import("plain.safetensors", w->settings, &w->model));
    return snn_export_safetensors(w->model, OUTPUT, w->settings);
}
#endif

typedef snn_status job_fn(struct work *work);

static job_fn *const jobs[] = {
    convert_table,  load_arrays,     compile_net,          train_new_model, resume_training, start_afresh,
    train_streamed, sweep_rates,     train_by_steps,       predict_rows,    score_model,     score_streamed,
    export_c,       export_integers, convert_frame,        strip_to_int8,
#if SNN_HAS_EXCHANGE
    exchange_onnx,  tune_imported,   exchange_safetensors,
#endif
};

struct outcome {
    snn_status status;
    bool was_hit;
    uint32_t output_crc32, answers_crc32;
};

static uint32_t crc32_of_file(const char *path)
{
    size_t size = 0;
    uint8_t *bytes = read_whole(path, &size);
    const uint32_t sum = (uint32_t)crc32_z(0, bytes, size);
    free(bytes);
    return sum;
}

static struct outcome run_job(job_fn *job, long failing_call)
{
    struct work w = {.settings = quick_settings(NULL)};
    snni_set_error("%s", "");
    calls_until_failure = failing_call;
    const snn_status status = job(&w);
    snn_plan_free(w.plan);
    snn_scores_free(w.scores);
    snn_reader_free(w.reader);
    snn_predictor_free(w.predictor);
    snn_sweep_free(w.sweep);
    snn_trainer_free(w.trainer);
    snn_model_free(w.model);
    snn_dataset_free(w.dataset);
    snn_settings_free(w.settings);
    const bool was_hit = atomic_exchange(&calls_until_failure, 0) <= 0;
    return (struct outcome){status, was_hit, crc32_of_file(OUTPUT),
                            (uint32_t)crc32_z(0, (const uint8_t *)w.answers, sizeof w.answers)};
}

/* The output starts as a copy of a checkpoint. */
static void reset_output(void)
{
    size_t size = 0;
    uint8_t *checkpoint = read_whole(KNOWN_MODEL, &size);
    write_whole(OUTPUT, checkpoint, size);
    free(checkpoint);
}

/* A hidden file is litter, and keeps the folder there. */
static void remove_what_a_sweep_keeps(void)
{
    glob_t kept;
    glob(OUTPUT ".sweep/*", 0, NULL, &kept);
    for (size_t i = 0; i < kept.gl_pathc; i++)
        unlink(kept.gl_pathv[i]);
    globfree(&kept);
    rmdir(OUTPUT ".sweep");
    unlink(OUTPUT ".before-1.snn");
}

static struct outcome attempt(job_fn *job, long failing_call)
{
    reset_output();
    const struct outcome outcome = run_job(job, failing_call);
    remove_what_a_sweep_keeps();
    return outcome;
}

static size_t entries_in(const char *path)
{
    size_t count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* A failure that can be worked around, such as that of a thread, must change nothing. */
TEST_EACH(a_failure_is_an_error_that_leaves_the_old_file_and_no_litter, COUNT_OF(jobs))
{
#if SNN_HAS_EXCHANGE
    json_set_alloc_funcs(malloc, free);
#endif
    write_seeds();
    const struct outcome sound = attempt(jobs[_i], 0);
    ASSERT_OK(sound.status);
    const size_t files = entries_in("."), descriptors = entries_in("/proc/self/fd");
    long errors = 0;
    struct outcome got;
    for (long call = 1; (got = attempt(jobs[_i], call)).was_hit; call++) {
        /* A source and its header take two renames, and the second may fail after the first. */
        const bool as_before = got.output_crc32 == crc32_of_file(KNOWN_MODEL) ||
                               ((jobs[_i] == export_c || jobs[_i] == export_integers) &&
                                strcmp(failed_call, "rename") == 0 && got.output_crc32 == sound.output_crc32);
        const bool right =
            got.status == SNN_OK
                ? got.output_crc32 == sound.output_crc32 && got.answers_crc32 == sound.answers_crc32
                : (got.status == SNN_ERROR_MEMORY || got.status == SNN_ERROR_IO) && snn_last_error()[0] &&
                      as_before;
        ck_assert_msg(right && entries_in(".") == files && entries_in("/proc/self/fd") == descriptors,
                      "call %ld, to %s, gave status %d: %s", call, failed_call, got.status, snn_last_error());
        errors += got.status != SNN_OK;
    }
    ck_assert_int_gt(errors, 5);
}
END_TEST

/* It must not take a file that it could not read for one that is not there. */
TEST(no_failure_makes_a_sweep_that_has_ended_start_again)
{
    write_seeds();
    reset_output();
    ASSERT_OK(run_job(sweep_rates, 0).status);
    const struct outcome sound = run_job(sweep_rates, 0);
    const uint32_t start_crc32 = crc32_of_file(OUTPUT ".sweep/start.snn");
    struct outcome got;
    for (long call = 1; (got = run_job(sweep_rates, call)).was_hit; call++)
        ck_assert_msg(got.output_crc32 == sound.output_crc32 &&
                          crc32_of_file(OUTPUT ".sweep/start.snn") == start_crc32 &&
                          (got.status != SNN_OK || got.answers_crc32 == sound.answers_crc32),
                      "call %ld, to %s, gave status %d: %s", call, failed_call, got.status, snn_last_error());
}
END_TEST
