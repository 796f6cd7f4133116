/* One model through several kinds of training: tables and arrays, fits and steps, and fresh starts. */
#include "tests/train/fixtures.h"

/* The names are numbers, and none is its own place in the list. */
static const char GRADES[] = "size,kind,label\n1.5,3,1\n3.5,1,2\n1.2,2,3\n4.5,3,1\n2.5,1,2\n0.5,2,3\n";
enum { GRADE_ROWS = 6, GRADE_INPUTS = 2 };
static const float GRADE_BATCH[GRADE_ROWS * GRADE_INPUTS] = {1.5F, 2, 3.5F, 0, 1.2F, 1,
                                                             4.5F, 2, 2.5F, 0, 0.5F, 1};
static const int32_t GRADE_CLASSES[GRADE_ROWS] = {0, 1, 2, 0, 1, 2};

static snn_dataset *grades(void)
{
    return table("grades.csv", GRADES, "categorical=kind");
}

static snn_model *grader(const snn_dataset *data)
{
    snn_model *model = parse("input auto\ndense auto softmax\noptimizer adam\nlr 0.1\nepochs 60\n");
    ASSERT_OK(fit_model(model, data, "", NULL));
    return model;
}

static double loss_on(const snn_model *model, const snn_dataset *data)
{
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    const double loss = scores->loss;
    snn_scores_free(scores);
    return loss;
}

TEST_EACH(arrays_hold_places_in_the_model_s_lists_also_once_they_are_saved, 2)
{
    snn_dataset *data = grades(), *arrays = NULL;
    snn_model *model = grader(data);
    ASSERT_OK(snn_dataset_from_classes(GRADE_BATCH, GRADE_ROWS, GRADE_INPUTS, GRADE_CLASSES, &arrays));
    if (_i) {
        ASSERT_OK(snn_dataset_save(arrays, "arrays.snnd"));
        snn_dataset_free(arrays);
        ASSERT_OK(snn_dataset_load("arrays.snnd", NULL, &arrays));
    }
    const double loss = loss_on(model, data);
    ck_assert_double_lt(loss, 0.1);
    ck_assert_double_eq_tol(loss_on(model, arrays), loss, 1e-6);
    ASSERT_OK(fit_model(model, arrays, "", NULL));
    ck_assert_double_lt(loss_on(model, data), loss);

    snn_dataset_free(arrays);
    ASSERT_OK(snn_dataset_from_classes(GRADE_BATCH, 1, GRADE_INPUTS, &(int32_t){3}, &arrays));
    ASSERT_FAILS(fit_model(model, arrays, "", NULL), SNN_ERROR_MISMATCH, "\"3\", which the model lacks");
    snn_dataset_free(arrays);
    ASSERT_OK(snn_dataset_from_classes(GRADE_BATCH, 1, 1, GRADE_CLASSES, &arrays));
    ASSERT_FAILS(snn_dataset_read(arrays, model, 0, 1, (double[GRADE_INPUTS]){0}, NULL), SNN_ERROR_MISMATCH,
                 "but the model takes 2");
    snn_dataset_free(arrays);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST(one_call_trains_the_model_that_a_trainer_with_a_file_does_or_makes_none)
{
    snn_dataset *data = grades();
    ASSERT_OK(fit_file("model.snn", data, "epochs=2", NULL));
    snn_model *model = NULL;
    snn_settings *settings = settings_of("epochs=2"), *wild = settings_of("optimizer=sgd lr=1e30");
    ASSERT_OK(snn_model_train(data, NULL, settings, NULL, NULL, &model));
    ck_assert_uint_eq(snn_model_weights_crc32(model), file_crc32("model.snn"));
    snn_model_free(model);
    ASSERT_FAILS(snn_model_train(data, NULL, wild, NULL, NULL, &model), SNN_ERROR_DIVERGED, "diverged");
    ck_assert_ptr_null(model);
    ASSERT_FAILS(snn_model_train(NULL, NULL, settings, NULL, NULL, &model), SNN_ERROR_ARGUMENT, "data");
    snn_settings_free(settings);
    snn_settings_free(wild);
    snn_dataset_free(data);
}
END_TEST

TEST(a_step_from_scratch_has_new_weights_and_the_same_columns)
{
    snn_dataset *data = grades();
    snn_model *model = grader(data);
    snn_trainer *trainer = trainer_of(model, "from-scratch=on");
    float loss = 0;
    ASSERT_OK(snn_trainer_step(trainer, GRADE_BATCH, (float[]){0, 1, 2, 0, 1, 2}, GRADE_ROWS, &loss));
    ck_assert_float_gt(loss, 0.5F);
    snn_trainer_free(trainer);
    ASSERT_OK(snn_model_save(model, "m.snn"));
    snn_model_free(model);

    model = load("m.snn");
    ck_assert(snn_model_inputs(model) == GRADE_INPUTS && snn_model_categories(model, 1) == 3);
    ck_assert_str_eq(snn_model_class_name(model, 0), "1");
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

/* One is refused for its data, and one diverges before its first checkpoint. */
TEST_EACH(a_failed_fit_from_scratch_leaves_the_training_and_may_be_tried_again, 2)
{
    snn_dataset *data = _i ? hillside(60, 1) : blobs(60, 3, 1, 1), *other = NULL;
    snn_model *model =
        parse(_i ? "input 4\ndense 1\nscale none\nepochs 3\n" : "input 4\ndense 3 softmax\nepochs 3\n");
    ASSERT_OK(snn_dataset_from_targets((float[]){1e30F, 1, 2, 3}, 1, COLUMNS, &(float){0.5F}, 1, &other));
    ASSERT_OK(fit_model(model, data, "", NULL));
    const uint32_t crc = snn_model_weights_crc32(model);
    const double loss = loss_on(model, data);

    snn_trainer *trainer = trainer_of(model, "from-scratch=on");
    ck_assert_int_eq(snn_trainer_fit(trainer, other, NULL, NULL, NULL),
                     _i ? SNN_ERROR_DIVERGED : SNN_ERROR_MISMATCH);
    ck_assert(snn_model_weights_crc32(model) == crc && snn_model_finished(model));
    ck_assert_double_eq(loss_on(model, data), loss);
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    ck_assert(snn_trainer_outcome(trainer) == SNN_OUTCOME_FINISHED && snn_model_weights_crc32(model) == crc);
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_dataset_free(other);
    snn_model_free(model);
}
END_TEST

TEST_EACH(a_fit_puts_no_scaling_around_weights_that_were_stepped_or_set, 2)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse("input 4\ndense 1\noptimizer sgd\nlr 0.4\nepochs 1\n");
    if (_i) {
        ASSERT_OK(snn_model_set_layer(model, 0, NULL, &(float){800}));
    } else {
        snn_trainer *trainer = trainer_of(model, "");
        ASSERT_OK(snn_trainer_step(trainer, (float[COLUMNS]){0}, &(float){1000}, 1, NULL));
        snn_trainer_free(trainer);
        ASSERT_OK(snn_model_strip(model));
    }
    const double loss = loss_on(model, data);
    struct watch watch = {0};
    ASSERT_OK(fit_model(model, data, "lr=1e-9", &watch));
    ASSERT_TOLD(watch, "nothing is scaled");
    ck_assert_double_eq_tol(loss_on(model, data), loss, 1e-4 * loss);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST(a_fit_with_nothing_to_do_saves_the_steps_that_came_before_it)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    ASSERT_OK(fit_file("m.snn", data, "hidden=4 epochs=2", NULL));
    const uint32_t before = file_crc32("m.snn");
    snn_trainer *trainer = NULL;
    ASSERT_OK(snn_trainer_open("m.snn", NULL, &trainer));
    ASSERT_OK(snn_trainer_step(trainer, (float[]){1, 2, 3, 4}, &(float){1}, 1, NULL));
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    ck_assert_int_eq(snn_trainer_outcome(trainer), SNN_OUTCOME_NOTHING_TO_DO);
    ck_assert_uint_ne(file_crc32("m.snn"), before);
    ck_assert_uint_eq(file_crc32("m.snn"), snn_model_weights_crc32(snn_trainer_model(trainer)));
    snn_trainer_free(trainer);
    snn_dataset_free(data);
}
END_TEST

static bool strip(void *model, const snn_progress *progress)
{
    (void)progress;
    return snn_model_strip(model) == SNN_OK;
}

TEST(a_fit_from_scratch_stands_when_its_callback_strips_the_model)
{
    snn_dataset *data = grades();
    snn_model *model = grader(data);
    const size_t parameters = snn_model_parameters(model);
    snn_trainer *trainer = trainer_of(model, "from-scratch=on hidden=20 epochs=3");
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, strip, model));
    ck_assert_uint_gt(snn_model_parameters(model), parameters);
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

static bool look(void *model, const snn_progress *progress)
{
    return snn_model_epochs_done(model) <= progress->epoch;
}

TEST(a_fit_from_scratch_that_diverges_under_a_reader_s_eyes_gives_back_the_weights_and_their_scale)
{
    snn_dataset *data = hillside(60, 1);
    snn_model *model = parse("input 4\ndense 1\noptimizer sgd\nepochs 3\nscale standard\n");
    ASSERT_OK(fit_model(model, data, "", NULL));
    const uint32_t crc = snn_model_weights_crc32(model);
    snn_trainer *trainer = trainer_of(model, "from-scratch=on scale=none lr=1.5 batch=60 epochs=100");
    ASSERT_FAILS(snn_trainer_fit(trainer, data, NULL, look, model), SNN_ERROR_DIVERGED, "diverged in epoch");
    snn_trainer_free(trainer);
    char scale[32];
    ASSERT_OK(snn_model_setting(model, "scale", scale, sizeof scale));
    ck_assert_str_eq(scale, "standard");
    ck_assert_uint_eq(snn_model_weights_crc32(model), crc);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

/* The weights overflow, which the next forward pass finds, or the next to read them. */
TEST_EACH(halves_that_diverge_are_told_once_and_leave_the_weights_as_last_read, 2)
{
    snn_model *model = parse("input 1\ndense 1\noptimizer sgd\nlr 1000\n");
    const uint32_t crc = snn_model_weights_crc32(model);
    snn_trainer *trainer = trainer_of(model, "");
    float value = 0;
    ASSERT_OK(snn_trainer_forward(trainer, &(float){1}, 1, &value));
    ASSERT_OK(snn_trainer_backward(trainer, &(float){1e38F}, NULL, true));
    ck_assert_int_eq(_i ? snn_trainer_forward(trainer, &(float){1}, 1, &value)
                        : snn_model_get_layer(model, 0, &value, NULL),
                     SNN_ERROR_DIVERGED);
    ASSERT_OK(snn_model_get_layer(model, 0, &value, NULL));
    ck_assert_uint_eq(snn_model_weights_crc32(model), crc);
    ASSERT_OK(snn_trainer_forward(trainer, &(float){1}, 1, &value));
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(the_best_epoch_answers_until_one_under_the_new_class_weights_has_ended)
{
    snn_dataset *data = blobs(60, 3, 4, 1);
    ASSERT_OK(fit_file("m.snn", data, "hidden=30 epochs=40 holdout=0.3 patience=100 lr=0.05", NULL));
    snn_model *before = load("m.snn");
    ck_assert_uint_lt(snn_model_best(before)->epoch, 40);
    ASSERT_OK(fit_file("m.snn", data, "class-weights=balanced", NULL));
    snn_model *after = load("m.snn");
    ck_assert_uint_eq(snn_model_best(after)->epoch, snn_model_best(before)->epoch);
    ASSERT_OK(fit_model(after, data, "epochs=41", NULL));
    ck_assert_uint_eq(snn_model_best(after)->epoch, 41);
    snn_model_free(before);
    snn_model_free(after);
    snn_dataset_free(data);
}
END_TEST

TEST(validation_data_of_unknown_classes_alone_is_refused)
{
    snn_dataset *data = grades(), *valid = NULL;
    snn_model *model = grader(data);
    ASSERT_OK(snn_dataset_from_classes(GRADE_BATCH, 1, GRADE_INPUTS, &(int32_t){7}, &valid));
    ASSERT_FAILS(fit_model(model, data, "epochs=70", &(struct watch){.valid = valid}), SNN_ERROR_MISMATCH,
                 "validation data: no row has a class");
    snn_dataset_free(valid);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST(a_refused_first_step_from_scratch_leaves_the_training_and_may_be_tried_again)
{
    snn_dataset *data = grades();
    snn_model *model = grader(data);
    const uint32_t crc = snn_model_weights_crc32(model);
    snn_trainer *trainer = trainer_of(model, "from-scratch=on");
    float outputs[3], loss = 0;
    ASSERT_FAILS(snn_trainer_step(trainer, GRADE_BATCH, &(float){7}, 1, NULL), SNN_ERROR_DATA, "class 7");
    ASSERT_FAILS(snn_trainer_forward(trainer, (float[]){INFINITY, 0}, 1, outputs), SNN_ERROR_DATA, "row 1");
    ck_assert(snn_model_weights_crc32(model) == crc && snn_model_finished(model));
    ASSERT_OK(snn_trainer_step(trainer, GRADE_BATCH, (float[]){0, 1, 2, 0, 1, 2}, GRADE_ROWS, &loss));
    ck_assert(loss > 0.5F && !snn_model_finished(model));
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

/* With no trainer, under one that has taken a step, and by way of a file. */
TEST_EACH(a_finished_model_whose_layer_is_set_loses_its_scores_and_trains_again, 3)
{
    snn_dataset *data = grades();
    snn_model *model = grader(data);
    snn_trainer *trainer = _i == 1 ? trainer_of(model, "") : NULL;
    ASSERT_OK(snn_model_set_layer(model, 0, (float[12]){0}, (float[3]){0}));
    if (trainer)
        ASSERT_OK(snn_trainer_step(trainer, GRADE_BATCH, &(float){0}, 1, NULL));
    snn_trainer_free(trainer);
    if (_i == 2) {
        ASSERT_OK(snn_model_save(model, "m.snn"));
        snn_model_free(model);
        model = load("m.snn");
    }
    ck_assert(!snn_model_finished(model) && !snn_model_best(model) && !snn_model_history(model, 0));
    ck_assert_ptr_nonnull(snn_model_data_path(model));
    ck_assert_double_gt(loss_on(model, data), 0.9);

    struct watch watch = {0};
    ASSERT_OK(fit_model(model, data, "", &watch));
    ck_assert(watch.outcome == SNN_OUTCOME_FINISHED && watch.count == 60);
    ck_assert_double_lt(loss_on(model, data), 0.1);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST_EACH(no_epoch_s_scores_are_claimed_for_weights_that_were_stepped_or_set, 2)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    snn_model *model = parse("input 4\ndense 3 softmax\nepochs 5\nholdout 0.2\npatience 9\n");
    ASSERT_OK(fit_model(model, data, "", &(struct watch){.stop_after = 2}));
    snn_trainer *trainer = trainer_of(model, "");
    ck_assert(!isnan(snn_model_best(model)->valid_loss));
    ASSERT_OK(_i ? snn_model_set_layer(model, 0, NULL, (float[]){9, 0, 0})
                 : snn_trainer_step(trainer, (float[COLUMNS]){0}, &(float){0}, 1, NULL));
    ck_assert(isnan(snn_model_best(model)->valid_loss) && snn_model_epochs_done(model) == 2);
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    ck_assert(snn_model_best(model)->epoch > 2 && snn_model_best(model)->valid_loss > 0);
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

static bool zero_biases(void *model, const snn_progress *progress)
{
    (void)progress;
    return snn_model_set_layer(model, 0, NULL, (float[3]){0}) == SNN_OK;
}

TEST(a_callback_may_set_a_layer_after_every_epoch_and_the_run_still_ends)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    snn_model *model = parse("input 4\ndense 3 softmax\nepochs 5\n");
    snn_trainer *trainer = trainer_of(model, "");
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, zero_biases, model));
    float biases[3];
    ASSERT_OK(snn_model_get_layer(model, 0, NULL, biases));
    ck_assert(biases[0] == 0 && snn_model_finished(model) && snn_model_epochs_done(model) == 5);
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST
