/* Trials that train together on a GPU. */
#include <unistd.h>

#include "tests/sweep/fixtures.h"

static void note_gpu(void *found, const snn_device_info *device)
{
    *(bool *)found |= device->usable && strcmp(device->name, "cpu") != 0;
}

/* A driver does not survive fork(), and Check forks for each test. */
__attribute__((constructor)) static void require_gpu(void)
{
    bool found = false;
    setenv("CK_FORK", "no", 1);
    snn_devices(note_gpu, &found);
    if (!found)
        test_skip_all("there is no GPU");
}

/* SGD and a smooth activation, which do not magnify rounding. */
#define SMOOTH "device=cuda optimizer=sgd activation=tanh epochs=4 holdout=0.2 "

static const struct {
    const char *flags, *tries;
} grids[] = {
    {SMOOTH "batch=16 momentum=0.5", "lr=1e6,0.1 hidden=8,12x6 seed=1-2"},
    {SMOOTH "hidden=8 lr=0.1 schedule=plateau patience=1", "batch=7,40 scale=none,standard"},
};

static void assert_agrees_with_a_lone_run(const snn_dataset *data, const char *flags,
                                          const struct trial_result *trial)
{
    struct watch lone = {0};
    unlink("lone.snn");
    const snn_status status = fit_file("lone.snn", data, flags, &lone);
    ck_assert_int_eq(status, trial->state == SNN_TRIAL_DIVERGED ? SNN_ERROR_DIVERGED : SNN_OK);
    if (status != SNN_OK)
        return;
    snn_settings *settings = settings_of(flags);
    snn_model *start = NULL;
    ASSERT_OK(snn_model_create(data, settings, &start));
    ASSERT_OK(snn_model_save(start, "start.snn"));
    ck_assert_uint_eq(trial->epochs_done, lone.count);
    ck_assert_double_lt(update_error("start.snn", trial->path, "lone.snn"), 2e-4);
    ck_assert_double_eq_tol(trial->best.valid_loss / lone.epochs[trial->best.epoch - 1].valid_loss, 1, 2e-4);
    snn_model_free(start);
    snn_settings_free(settings);
}

/* The planner may not think such small networks worth one launch, so the first grid insists. */
TEST_EACH(a_trial_agrees_with_its_lone_run_even_beside_one_that_diverges, 2)
{
    snn_dataset *data = _i ? hillside(50, 1) : blobs(50, 3, 1, 1);
    struct invocation invocation = {0};
    char flags[256];
    snprintf(flags, sizeof flags, "%s strategy=%s", grids[_i].flags, _i ? "auto" : "ensemble");
    ASSERT_OK(sweep_file("m.snn", data, flags, grids[_i].tries, &invocation));
    for (const struct trial_result *trial = invocation.ranking; trial < invocation.ranking + invocation.count;
         trial++) {
        ck_assert_int_eq(trial->state == SNN_TRIAL_DIVERGED, strstr(trial->flags, "lr=1") != NULL);
        assert_agrees_with_a_lone_run(data, lone_flags(grids[_i].flags, trial), trial);
    }
    snn_dataset_free(data);
}
END_TEST

TEST(a_stopped_sweep_resumes_on_the_gpu_to_the_same_bits)
{
    const char *tries = "epochs=1,5 seed=1-2";
    snn_dataset *data = blobs(50, 3, 1, 1);
    struct invocation whole = {0}, cut = {.stop_with_ended = 1}, rest = {0};
    ASSERT_OK(sweep_file("whole.snn", data, "hidden=8 batch=16 device=cuda", tries, &whole));
    ASSERT_OK(sweep_file("m.snn", data, "hidden=8 batch=16 device=cuda", tries, &cut));
    ck_assert_int_eq(cut.outcome, SNN_OUTCOME_INTERRUPTED);
    ASSERT_OK(sweep_file("m.snn", data, "hidden=8 batch=16 device=auto", tries, &rest));
    ck_assert_msg(!strstr(rest.notices, "CPU") && !strstr(rest.notices, "bits differ"), "%s", rest.notices);
    assert_same_ranking(&rest, &whole);
    snn_dataset_free(data);
}
END_TEST
