/* Each setting that training is given is honoured or refused, and never ignored. */
#include "tests/train/fixtures.h"

static const char STACK[] = "input 4\ndense 8 relu\ndense 8 tanh\ndense 1\nepochs 2\n";
static const float ROW[COLUMNS] = {1, 2, 3, 4}, TARGET[] = {1000};

static const struct {
    const char *flags, *words;
} not_for_steps[] = {
    {"dropout=0.5", "dropout 0.5"},
    {"hidden=8x9", "hidden 8x9"},
    {"activation=tanh", "differs from layer to layer"},
    {"from-scratch=on hidden=5", "hidden 5"},
    {"scale=standard", "--scale"},
    {"schedule=cosine", "snn_trainer_set_rate"},
    {"class-weights=balanced", "--class-weights"},
    {"holdout=0.2", "--holdout"},
    {"patience=3", "--patience"},
    {"checkpoint-every=5", "snn_model_save"},
    {"momentum=0.9", "--optimizer sgd"},
};

TEST_EACH(steps_refuse_what_they_cannot_honour, sizeof not_for_steps / sizeof *not_for_steps)
{
    snn_model *model = parse(STACK);
    snn_trainer *trainer = trainer_of(model, not_for_steps[_i].flags);
    ck_assert_int_ne(snn_trainer_step(trainer, ROW, TARGET, 1, NULL), SNN_OK);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), not_for_steps[_i].words));
    ck_assert_int_ne(snn_trainer_forward(trainer, ROW, 1, &(float){0}), SNN_OK);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), not_for_steps[_i].words));
    ck_assert(!snn_model_trained(model));
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(steps_take_settings_that_say_what_is_so_and_those_that_a_fit_has_used)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse("input 4\ndense 8 relu\ndropout 0.1\ndense 1\n");
    snn_trainer *trainer = trainer_of(
        model, "hidden=8 activation=relu dropout=0.1 scale=none schedule=constant holdout=0 autotune=on");
    ASSERT_OK(snn_trainer_step(trainer, ROW, TARGET, 1, NULL));
    snn_trainer_free(trainer);

    trainer = trainer_of(model, "from-scratch=on hidden=5 scale=standard schedule=cosine holdout=0.2");
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    ASSERT_OK(snn_trainer_step(trainer, ROW, TARGET, 1, NULL));
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(steps_take_the_scale_that_the_columns_were_fitted_with_and_no_other)
{
    snn_dataset *data = hillside(60, 1);
    snn_settings *settings = settings_of("hidden=4 scale=standard");
    snn_model *models[] = {parse("input 4\ndense 1\nscale standard\n"), NULL};
    ASSERT_OK(snn_model_create(data, settings, &models[1]));
    for (int i = 0; i < 2; i++) {
        snn_trainer *trainer = trainer_of(models[i], i ? "scale=none" : "");
        ASSERT_FAILS(snn_trainer_step(trainer, ROW, TARGET, 1, NULL), SNN_ERROR_UNSUPPORTED, "--scale");
        snn_trainer_free(trainer);
        trainer = trainer_of(models[i], i ? "scale=standard" : "scale=none");
        ASSERT_OK(snn_trainer_step(trainer, ROW, TARGET, 1, NULL));
        snn_trainer_free(trainer);
        snn_model_free(models[i]);
    }
    snn_settings_free(settings);
    snn_dataset_free(data);
}
END_TEST

static const struct {
    const char *net, *flags, *words;
} not_for_fits[] = {
    {STACK, "dropout=0.5", "dropout 0.5"},
    {STACK, "activation=tanh", "differs from layer to layer"},
    {STACK, "momentum=0.9", "--optimizer sgd"},
    {STACK, "class-weights=balanced", "--task classify"},
    {"input 4\ndense 1\n", "dropout=0.5", "dropout 0.5"},
    {"input 4\ndense 1\n", "from-scratch=on dropout=0.5", "--hidden"},
    {"input 4\ndense 8\nlayer_norm\nrelu\ndense 1\n", "from-scratch=on dropout=0.5", "plain stack"},
};

TEST_EACH(a_fit_refuses_what_it_cannot_honour, sizeof not_for_fits / sizeof *not_for_fits)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse(not_for_fits[_i].net);
    const uint32_t crc = snn_model_weights_crc32(model);
    ck_assert_int_ne(fit_model(model, data, not_for_fits[_i].flags, NULL), SNN_OK);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), not_for_fits[_i].words));
    ck_assert_uint_eq(snn_model_weights_crc32(model), crc);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_fit_refuses_to_scale_around_weights_that_were_set)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse(STACK);
    snn_trainer *trainer = trainer_of(model, "scale=standard");
    ASSERT_OK(snn_model_set_layer(model, 2, NULL, TARGET));
    ASSERT_FAILS(snn_trainer_fit(trainer, data, NULL, NULL, NULL), SNN_ERROR_MISMATCH, "--scale");
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_new_model_and_a_plan_refuse_what_they_cannot_honour)
{
    snn_dataset *data = hillside(60, 1);
    snn_settings *settings = settings_of("momentum=0.9 hidden=3");
    snn_model *model = NULL;
    snn_plan_info *plan = NULL;
    ASSERT_FAILS(snn_model_create(data, settings, &model), SNN_ERROR_ARGUMENT, "--momentum");
    model = parse(STACK);
    ASSERT_FAILS(snn_plan(model, settings, &plan), SNN_ERROR_MISMATCH, "hidden 3");
    snn_model_free(model);
    snn_settings_free(settings);
    snn_dataset_free(data);
}
END_TEST

static snn_status sweep_with(const char *flags, const char *name, const char *values)
{
    snn_dataset *data = hillside(60, 1);
    snn_settings *settings = settings_of(flags);
    snn_sweep *sweep = NULL;
    ASSERT_OK(snn_sweep_open("m.snn", settings, &sweep));
    ASSERT_OK(snn_sweep_try(sweep, name, values));
    const snn_status status = snn_sweep_fit(sweep, data, NULL, NULL, NULL);
    snn_sweep_free(sweep);
    snn_settings_free(settings);
    snn_dataset_free(data);
    return status;
}

TEST(a_sweep_freezes_the_layers_of_a_model_that_it_makes)
{
    ASSERT_OK(sweep_with("hidden=4 epochs=1 freeze=1", "average", "0,0.9"));
    snn_model *model = load("m.snn");
    char text[1024];
    snn_model_describe(model, text, sizeof text);
    ck_assert_ptr_nonnull(strstr(text, "frozen"));
    snn_model_free(model);
}
END_TEST

TEST(a_sweep_refuses_what_none_of_its_trials_can_honour)
{
    ASSERT_FAILS(sweep_with("", "momentum", "0,0.9"), SNN_ERROR_ARGUMENT, "--optimizer sgd");
    ASSERT_FAILS(sweep_with("optimizer=sgd", "beta2", "0.9,0.99"), SNN_ERROR_ARGUMENT, "--optimizer adam");
    ASSERT_OK(sweep_with("beta2=0.9 hidden=4 epochs=1", "optimizer", "sgd,adam"));
    ASSERT_FAILS(sweep_with("", "class-weights", "none,balanced"), SNN_ERROR_ARGUMENT, "--class-weights");
    ASSERT_FAILS(sweep_with("autotune=on", "seed", "1-2"), SNN_ERROR_UNSUPPORTED, "--autotune");
    ASSERT_OK(sweep_with("momentum=0.5 hidden=4 epochs=1", "optimizer", "adam,sgd"));
}
END_TEST

TEST_EACH(a_fit_in_memory_takes_checkpoints_if_it_is_told_how_often, 2)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse("input 4\ndense 1\noptimizer sgd\nlr 1.5\nbatch 60\nepochs 100\n");
    ASSERT_FAILS(fit_model(model, data, _i ? "checkpoint-every=0" : "", NULL), SNN_ERROR_DIVERGED, "epoch");
    ck_assert_int_eq(snn_model_epochs_done(model) > 0, _i);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
