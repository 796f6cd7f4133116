/* The trainer on an emulated GPU: chunks that cross epochs, recorded plans, and a driver that fails. */
#include "tests/emulator/emulator.h"
#include "tests/train/fixtures.h"

#define SMALL "hidden=8 batch=16 epochs=4 "

TEST_EACH(a_gpu_reports_the_epochs_that_a_cpu_does, 2)
{
    const char *on_cpu[] = {SMALL "holdout=0", SMALL "holdout=0.2"};
    const char *on_gpu[] = {SMALL "holdout=0 device=cuda", SMALL "holdout=0.2 device=cuda"};
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch cpu = {0}, gpu = {0};
    ASSERT_OK(fit_file("cpu.snn", data, on_cpu[_i], &cpu));
    ASSERT_OK(fit_file("gpu.snn", data, on_gpu[_i], &gpu));
    ck_assert_uint_eq(gpu.count, 4);
    for (size_t i = 0; i < 4; i++) {
        ck_assert(gpu.epochs[i].epoch == i + 1 && gpu.epochs[i].step == cpu.epochs[i].step);
        ck_assert_double_eq_tol(gpu.epochs[i].loss, cpu.epochs[i].loss, 1e-4);
        ck_assert(_i == 0 || fabs(gpu.epochs[i].valid_loss - cpu.epochs[i].valid_loss) < 1e-4);
    }
    ck_assert(emulator()->complaints == 0 && emulator()->objects == 0);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_resumed_run_takes_the_recorded_device_and_plan, 2)
{
    const char *flags[] = {SMALL "holdout=0.2 device=cuda strategy=staged fuse=off",
                           SMALL "holdout=0.2 device=cuda"};
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch watch = {.stop_after = 2};
    ASSERT_OK(fit_file("whole.snn", data, flags[_i], NULL));
    ASSERT_OK(fit_file("cut.snn", data, flags[_i], &watch));
    ASSERT_OK(fit_file("cut.snn", data, "device=auto", &watch));
    ck_assert(watch.count == 2 && same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(members_train_on_a_gpu_as_on_a_cpu_and_resume_to_the_same_file)
{
    snn_dataset *data = hillside(60, 1);
    struct watch cpu = {0}, gpu = {0};
    ASSERT_OK(fit_file("cpu.snn", data, SMALL "members=3", &cpu));
    ASSERT_OK(fit_file("gpu.snn", data, SMALL "members=3 device=cuda", &gpu));
    ASSERT_OK(fit_file("cut.snn", data, SMALL "members=3 device=cuda", &(struct watch){.stop_after = 2}));
    ASSERT_OK(fit_file("cut.snn", data, "device=auto", NULL));
    ck_assert(gpu.count == 4 && same_bytes("gpu.snn", "cut.snn"));
    ck_assert_double_eq_tol(gpu.epochs[3].valid_loss, cpu.epochs[3].valid_loss, 1e-4);
    snn_dataset_free(data);
    ck_assert(emulator()->complaints == 0 && emulator()->objects == 0);
}
END_TEST

static const char *const rounding_strategies[] = {"streaming", "wide"};

/* Unscaled targets near 1000 overflow fp16 at first, so there the cut run needs its loss scale back. */
TEST_EACH(a_resumed_run_has_the_same_bytes_in_every_precision, 2 * 3)
{
    static const char *const precisions[] = {"tf32", "bf16", "fp16"};
    char flags[160];
    snprintf(flags, sizeof flags,
             "hidden=8 batch=16 epochs=3 holdout=0.2 scale=none device=cuda strategy=%s precision=%s",
             rounding_strategies[_i % 2], precisions[_i / 2]);
    snn_dataset *data = hillside(100, 1);
    struct watch watch = {0};
    ASSERT_OK(fit_file("whole.snn", data, flags, NULL));
    ASSERT_OK(fit_file("cut.snn", data, flags, &(struct watch){.stop_after = 1}));
    ASSERT_OK(fit_file("cut.snn", data, "device=auto", &watch));
    ck_assert(watch.count == 2 && same_bytes("whole.snn", "cut.snn"));
    ck_assert(!strstr(watch.notices, "computes this in"));
    ck_assert((strstr(watch.notices, " of 15 steps were skipped") != NULL) == (_i / 2 == 2));
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(values_beyond_fp16_are_an_error_that_names_bf16, 2)
{
    char flags[160];
    snprintf(flags, sizeof flags,
             "hidden=8 holdout=0 scale=none task=regress device=cuda strategy=%s precision=fp16",
             rounding_strategies[_i]);
    snn_dataset *data = table("large.csv", "a,b,y\n1e5,1,1.5\n2e5,2,0.5\n3e5,4,2.5\n", "task=regress");
    ASSERT_FAILS(fit_file("m.snn", data, flags, NULL), SNN_ERROR_DIVERGED, "--precision bf16");
    snn_dataset_free(data);
}
END_TEST

TEST(a_run_says_where_it_is_more_exact_than_it_has_to_be)
{
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch watch = {0};
    ASSERT_OK(fit_file("gpu.snn", data, SMALL "device=cuda strategy=resident precision=fp16", &watch));
    ASSERT_TOLD(watch, "computes this in fp32");
    ASSERT_OK(fit_file("cpu.snn", data, SMALL "precision=bf16", &watch));
    ASSERT_TOLD(watch, "computing in fp32");
    ASSERT_OK(fit_file("plain.snn", data, SMALL, NULL));
    ck_assert_uint_eq(file_crc32("cpu.snn"), file_crc32("plain.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(a_tuned_plan_is_remembered_and_not_measured_again)
{
    const char *flags = SMALL "holdout=0.2 autotune=on";
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch watch = {.stop_after = 2};
    ASSERT_OK(fit_file("m.snn", data, flags, &watch));
    ASSERT_TOLD(watch, "measured");
    ASSERT_OK(fit_file("m.snn", data, flags, &watch));
    ck_assert(!strstr(watch.notices, "measured") && !strstr(watch.notices, "bits will differ"));
    snn_dataset_free(data);
}
END_TEST

/* The emulator runs its general kernel in place of any, so this shows only that the run changes over. */
TEST(a_run_that_is_told_to_specialize_gives_the_same_file)
{
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch watch = {0};
    ASSERT_OK(fit_file("general.snn", data, SMALL "device=cuda strategy=resident specialize=off", NULL));
    ASSERT_OK(fit_file("own.snn", data, SMALL "device=cuda strategy=resident specialize=on", &watch));
    ck_assert_msg(!strstr(watch.notices, "not specialized") || strstr(watch.notices, "NVRTC is"), "%s",
                  watch.notices);
    ck_assert(same_bytes("general.snn", "own.snn"));
    ck_assert(emulator()->complaints == 0 && emulator()->objects == 0);
    snn_dataset_free(data);
}
END_TEST

TEST(a_full_gpu_is_an_error_unless_the_choice_was_left_open)
{
    snn_dataset *data = blobs(40, 3, 1, 1);
    struct watch watch = {.stop_after = 1};
    ASSERT_OK(fit_file("m.snn", data, SMALL "holdout=0.2 device=cuda", &watch));
    emulator()->memory_bytes = 1024;
    ASSERT_FAILS(fit_file("m.snn", data, "device=cuda", NULL), SNN_ERROR_MEMORY, "memory");
    ASSERT_OK(fit_file("m.snn", data, "device=auto", &watch));
    ASSERT_TOLD(watch, "using the CPU");
    ASSERT_TOLD(watch, "bits will differ");
    snn_dataset_free(data);
}
END_TEST

TEST(rows_that_stream_to_a_gpu_train_as_they_do_on_a_cpu)
{
#define STREAMED SMALL "epochs=2 holdout=0.2 memory=1700 "
    snn_dataset *data = hillside(100, 1);
    struct watch cpu = {0}, gpu = {0};
    ASSERT_OK(fit_file("cpu.snn", data, STREAMED, &cpu));
    ASSERT_OK(fit_file("gpu.snn", data, STREAMED "device=cuda threads=2", &gpu));
    ASSERT_TOLD(gpu, "streaming the data in 3 shards");
    ck_assert_double_eq_tol(gpu.epochs[1].loss, cpu.epochs[1].loss, 1e-4);
    ck_assert_double_eq_tol(gpu.epochs[1].valid_r2, cpu.epochs[1].valid_r2, 1e-4);
    ck_assert(emulator()->objects == 0);
    snn_dataset_free(data);
}
END_TEST

TEST(data_that_the_host_holds_streams_to_a_gpu_that_cannot)
{
    enum { ROWS = 64, WIDTH = 300 };
    static float inputs[ROWS][WIDTH], targets[ROWS];
    for (uint32_t i = 0; i < ROWS * WIDTH; i++)
        inputs[i / WIDTH][i % WIDTH] = targets[i / WIDTH] = noise(i);
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets(*inputs, ROWS, WIDTH, targets, 1, &data));
    const char *flags = "hidden=none batch=16 epochs=1 holdout=0 shuffle=off device=cuda strategy=staged";
    ASSERT_OK(fit_file("held.snn", data, flags, NULL));

    snn_model *model = load("held.snn");
    snn_settings *settings = settings_of(flags);
    snn_plan_info *plan = NULL;
    ASSERT_OK(snn_plan(model, settings, &plan));
    const size_t memory = emulator()->memory_bytes;
    emulator()->memory_bytes = plan->arena_bytes + sizeof inputs * 3 / 4;
    struct watch watch = {0};
    ASSERT_OK(fit_file("streamed.snn", data, flags, &watch));
    emulator()->memory_bytes = memory;
    ASSERT_TOLD(watch, "streaming the data");
    ck_assert_uint_eq(file_crc32("streamed.snn"), file_crc32("held.snn"));
    snn_plan_free(plan);
    snn_settings_free(settings);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(categories_stay_indices_on_a_gpu)
{
    enum { ROWS = 200, CATEGORIES = 40, ONE_HOT_BYTES = ROWS * sizeof(float) * 2 * CATEGORIES };
    const char *flags = "hidden=none batch=100 epochs=1 holdout=0 device=cuda strategy=staged";
    snn_dataset *data = shops(ROWS, CATEGORIES);
    struct watch cpu = {0}, gpu = {0};
    ASSERT_OK(fit_file("cpu.snn", data, "hidden=none batch=100 epochs=1 holdout=0", &cpu));

    snn_model *model = load("cpu.snn");
    snn_settings *settings = settings_of(flags);
    snn_plan_info *plan = NULL;
    ASSERT_OK(snn_plan(model, settings, &plan));
    const size_t memory = emulator()->memory_bytes;
    emulator()->memory_bytes = plan->arena_bytes + ONE_HOT_BYTES / 2;
    ASSERT_OK(fit_file("gpu.snn", data, flags, &gpu));
    emulator()->memory_bytes = memory;
    ck_assert(!strstr(gpu.notices, "streaming"));
    ck_assert_double_eq_tol(gpu.epochs[0].loss, cpu.epochs[0].loss, 1e-5);
    snn_plan_free(plan);
    snn_settings_free(settings);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(whichever_driver_call_fails_the_file_is_the_old_one_or_the_right_one, 2)
{
#define BEGIN "hidden=4 batch=16 holdout=0.2 device=cuda epochs=1 "
    const char *begin = _i ? BEGIN "memory=900" : BEGIN, *more = "device=cuda epochs=2";
    snn_dataset *data = blobs(_i ? 40 : 20, 2, 1, 1);
    ASSERT_OK(fit_file("old.snn", data, begin, NULL));
    ASSERT_OK(fit_file("new.snn", data, begin, NULL));
    const long before = emulator()->calls;
    ASSERT_OK(fit_file("new.snn", data, more, NULL));
    const long calls = emulator()->calls - before;

    size_t size = 0, failures = 0;
    char *old = test_read_file("old.snn", &size);
    for (long call = 1; call <= calls; call += _i ? 7 : 3) {
        test_write_file("m.snn", old, size);
        emulator()->failing_call = call;
        const bool failed = fit_file("m.snn", data, more, NULL) != SNN_OK;
        ck_assert_msg(same_bytes("m.snn", failed ? "old.snn" : "new.snn"), "when call %ld fails", call);
        failures += failed;
    }
    ck_assert_uint_gt(failures, 10);
    free(old);
    snn_dataset_free(data);
}
END_TEST

static bool never_sum(void *user, float *values, size_t count) // NOLINT(readability-non-const-parameter)
{
    (void)user, (void)values, (void)count;
    return false;
}

static bool never_broadcast(void *user, void *bytes, size_t size, uint32_t from)
{
    (void)user, (void)bytes, (void)size, (void)from;
    return false;
}

TEST(the_ranks_of_a_machine_take_its_gpus_in_turn_unless_one_is_named)
{
    static const struct {
        const char *flags, *device;
    } by_rank[] = {{"device=cuda", "cuda:0"},
                   {"device=auto", "cuda:1"},
                   {"device=cuda", "cuda:2"},
                   {"device=cuda", "cuda:0"},
                   {"device=cuda:0", "cuda:0"}};
    emulator()->devices = 3;
    snn_model *model = parse("input 4\ndense 2\n");
    for (uint32_t rank = 0; rank < 5; rank++) {
        snn_settings *settings = settings_of(by_rank[rank].flags);
        snn_plan_info *plan = NULL;
        ASSERT_OK(snn_settings_set_ranks(
            settings, &(snn_ranks){rank + 5, 10, rank, 5, never_sum, never_broadcast, NULL}));
        ASSERT_OK(snn_plan(model, settings, &plan));
        ck_assert_str_eq(plan->device, by_rank[rank].device);
        snn_plan_free(plan);
        snn_settings_free(settings);
    }
    snn_model_free(model);
}
END_TEST
