/* Each trial is the lone run of its settings, and they are ranked by their scores. */
#include <unistd.h>

#include "tests/sweep/fixtures.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `start`, unless NULL, is the model that the lone runs begin with. */
static void assert_lone_runs_agree(const struct invocation *invocation, const snn_dataset *data,
                                   const char *flags, const char *start)
{
    for (const struct trial_result *trial = invocation->ranking;
         trial < invocation->ranking + invocation->count; trial++) {
        struct watch lone = {.valid = invocation->valid};
        unlink("lone.snn");
        if (start)
            copy_file(start, "lone.snn");
        const snn_status status = fit_file("lone.snn", data, lone_flags(flags, trial), &lone);
        ck_assert_int_eq(status, trial->state == SNN_TRIAL_DIVERGED ? SNN_ERROR_DIVERGED : SNN_OK);
        if (status != SNN_OK)
            continue;
        ck_assert_msg(same_bytes(trial->path, "lone.snn"), "%s", trial->flags);
        ck_assert_uint_eq(trial->epochs_done, lone.count);
        ck_assert_int_eq(trial->state == SNN_TRIAL_STOPPED_EARLY, lone.outcome == SNN_OUTCOME_STOPPED_EARLY);
        ck_assert_double_eq(trial->best.loss, lone.epochs[trial->best.epoch - 1].loss);
    }
}

static const struct {
    int32_t classes; /* 0 for a regression */
    const char *flags, *tries;
    size_t count;
} grids[] = {
    {3, "epochs=4", "lr=0.1,0.01 hidden=none,8,8x4", 6},
    {3, "hidden=8 epochs=3", "optimizer=sgd,adam,adamw batch=7,64", 6},
    {3, "hidden=8 epochs=3", "holdout=0,0.3 scale=none,standard seed=1-2", 8},
    {2, "hidden=8 epochs=3", "loss=mse,cross_entropy,binary_cross_entropy class-weights=none,balanced", 6},
    {0, "epochs=3 hidden=8", "loss=mse,huber activation=tanh,gelu dropout=0,0.2", 8},
    {0, "hidden=8 batch=16", "epochs=1,3 shuffle=on,off last_batch=keep,drop", 8},
};

TEST_EACH(a_trial_is_the_lone_run_to_the_byte, 2 * COUNT_OF(grids))
{
    const size_t grid = _i / 2;
    snn_dataset *data = grids[grid].classes ? blobs(91, grids[grid].classes, 1, 1) : hillside(91, 1);
    char flags[128];
    snprintf(flags, sizeof flags, "%s threads=%d", grids[grid].flags, _i % 2 ? 3 : 1);
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, flags, grids[grid].tries, &invocation));
    ck_assert(invocation.outcome == SNN_OUTCOME_FINISHED && invocation.count == grids[grid].count);
    assert_lone_runs_agree(&invocation, data, grids[grid].flags, NULL);
    ck_assert(same_bytes("m.snn", invocation.ranking[0].path));
    snn_dataset_free(data);
}
END_TEST

TEST(early_stops_plateaus_and_best_weights_are_those_of_lone_runs)
{
    const char *flags = "hidden=32 dropout=0 lr=0.05 epochs=40 batch=16 threads=2";
    snn_dataset *data = blobs(60, 3, 3, 1), *valid = blobs(30, 3, 3, 2);
    struct invocation invocation = {.valid = valid};
    ASSERT_OK(sweep_file("m.snn", data, flags, "schedule=constant,cosine,plateau patience=0,6", &invocation));
    assert_lone_runs_agree(&invocation, data, flags, NULL);
    for (size_t i = 0; i < invocation.count; i++) {
        const struct trial_result *trial = &invocation.ranking[i];
        const bool is_patient = strstr(trial->flags, "patience=0");
        ck_assert_int_eq(trial->state, is_patient ? SNN_TRIAL_FINISHED : SNN_TRIAL_STOPPED_EARLY);
        ck_assert(is_patient || trial->best.epoch < trial->epochs_done);
    }
    snn_dataset_free(valid);
    snn_dataset_free(data);
}
END_TEST

TEST(names_and_categories_reach_every_trial)
{
    snn_dataset *data =
        table("t.csv", "size,colour,label\n1,red,a\n2,blue,b\n,red,a\n4,green,b\n5,red,a\n6,blue,b\n", "");
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, "hidden=4 epochs=2", "seed=1-2", &invocation));
    ASSERT_OK(fit_file("lone.snn", data, lone_flags("hidden=4 epochs=2", &invocation.ranking[0]), NULL));
    ck_assert(same_bytes("m.snn", "lone.snn"));
    ASSERT_TOLD(invocation, "the training loss ranks the trials");
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(trials_take_the_layers_and_the_recipe_of_the_model, 2)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    snn_model *model = parse("input 4\ndense 6 tanh\nlayer_norm\ndense 3 softmax\noptimizer sgd\nepochs 3\n");
    ASSERT_OK(snn_model_save(model, "m.snn"));
    if (_i == 1)
        ASSERT_OK(fit_file("m.snn", data, "", NULL));
    copy_file("m.snn", "start.snn");
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, "holdout=0.2", "hidden=6,5x5 seed=2,3", &invocation));
    assert_lone_runs_agree(&invocation, data, "holdout=0.2 from-scratch=on", "start.snn");
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(weights_that_were_given_are_trained_on)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    ASSERT_OK(fit_file("trained.snn", data, "hidden=8 epochs=2", NULL));
    snn_model *model = load("trained.snn");
    ASSERT_OK(snn_model_strip(model));
    ASSERT_OK(snn_model_save(model, "m.snn"));
    copy_file("m.snn", "start.snn");

    struct invocation first = {0}, again = {0};
    ASSERT_FAILS(sweep_file("m.snn", data, "", "hidden=8,9", &first), SNN_ERROR_MISMATCH, "--from-scratch");
    ASSERT_OK(sweep_file("m.snn", data, "", "lr=0.01,0.001", &first));
    assert_lone_runs_agree(&first, data, "", "start.snn");
    ck_assert(same_bytes("m.before-1.snn", "start.snn"));
    ASSERT_OK(sweep_file("m.snn", data, "", "lr=0.01,0.001", &again));
    ck_assert_int_eq(again.outcome, SNN_OUTCOME_NOTHING_TO_DO);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(one_that_diverges_is_marked_and_ranked_last_and_harms_no_other)
{
    const char *flags = "hidden=8 optimizer=sgd epochs=5 batch=8 threads=2";
    snn_dataset *data = hillside(80, 1);
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, flags, "lr=1e6,0.0001,0.05", &invocation));
    ck_assert_str_eq(invocation.ranking[0].flags, "lr=0.05");
    ck_assert_str_eq(invocation.ranking[1].flags, "lr=0.0001");
    ck_assert_int_eq(invocation.ranking[2].state, SNN_TRIAL_DIVERGED);
    assert_lone_runs_agree(&invocation, data, flags, NULL);

    ASSERT_FAILS(sweep_file("none.snn", data, flags, "lr=1e6,1e7", &invocation), SNN_ERROR_DIVERGED,
                 "every trial");
    ck_assert_int_ne(access("none.snn", F_OK), 0);
    snn_dataset_free(data);
}
END_TEST

TEST(accuracy_ranks_first_then_the_validation_loss_and_trials_without_either_come_last)
{
    snn_dataset *data = blobs(100, 3, 1.5F, 1);
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, "hidden=4 epochs=3 lr=0.02", "holdout=0,0.1 seed=1-8", &invocation));
    size_t ties = 0;
    for (size_t i = 1; i < 8; i++) {
        const snn_progress *above = &invocation.ranking[i - 1].best, *below = &invocation.ranking[i].best;
        ck_assert_double_ge(above->valid_accuracy, below->valid_accuracy);
        ties += above->valid_accuracy == below->valid_accuracy;
        ck_assert(above->valid_accuracy > below->valid_accuracy || above->valid_loss < below->valid_loss);
        ck_assert_double_lt(invocation.ranking[i + 7].best.loss, invocation.ranking[i + 8].best.loss);
    }
    ck_assert(ties > 0 && ties < 7);
    snn_dataset_free(data);
}
END_TEST

TEST(a_trial_that_cannot_run_is_named_before_any_trains)
{
    snn_dataset *data = hillside(60, 1);
    struct invocation invocation = {0};
    ASSERT_FAILS(sweep_file("m.snn", data, "", "loss=mse,cross_entropy", &invocation), SNN_ERROR_MISMATCH,
                 "in the trial loss=cross_entropy: cross-entropy needs classes");
    ASSERT_FAILS(sweep_file("m.snn", data, "", "", &invocation), SNN_ERROR_ARGUMENT, "nothing to try");
    invocation.valid = data;
    ASSERT_FAILS(sweep_file("m.snn", data, "", "holdout=0.1,0.2", &invocation), SNN_ERROR_ARGUMENT,
                 "holdout cannot");
    ck_assert_int_ne(access("m.snn.sweep", F_OK), 0);
    snn_dataset_free(data);
}
END_TEST

TEST(a_trial_with_members_has_the_weights_and_scores_of_a_lone_run)
{
    snn_dataset *data = hillside(80, 1);
    struct invocation invocation = {0};
    ASSERT_OK(sweep_file("m.snn", data, "hidden=8 epochs=3 threads=2", "members=1,2,3", &invocation));
    ck_assert_uint_eq(invocation.count, 3);
    for (const struct trial_result *trial = invocation.ranking; trial < invocation.ranking + 3; trial++) {
        remove("lone.snn");
        ASSERT_OK(fit_file("lone.snn", data, lone_flags("hidden=8 epochs=3", trial), NULL));
        snn_model *lone = load("lone.snn");
        ck_assert_uint_eq(snn_model_weights_crc32(lone), file_crc32(trial->path));
        ck_assert(snn_model_best(lone)->valid_r2 == trial->best.valid_r2);
        snn_model_free(lone);
    }
    snn_dataset_free(data);
}
END_TEST
