/* Steps on the caller's batches, whole and in halves, and the model that they keep up to date. */
#include "tests/train/fixtures.h"

static const char LINE[] = "input 2\ndense 1\noptimizer sgd\nlr 0.1\n";
static const float LINE_INPUTS[] = {1, 2, -1, 0}, LINE_TARGETS[] = {1, 1};

static snn_model *line(void)
{
    snn_model *model = parse(LINE);
    ASSERT_OK(snn_model_set_layer(model, 0, (float[]){1, 2}, (float[]){0}));
    return model;
}

static void assert_line(const snn_model *model, double first, double second, double bias)
{
    float weights[2], biases[1];
    ASSERT_OK(snn_model_get_layer(model, 0, weights, biases));
    ck_assert_double_eq_tol(weights[0], first, 1e-6);
    ck_assert_double_eq_tol(weights[1], second, 1e-6);
    ck_assert_double_eq_tol(biases[0], bias, 1e-6);
}

/* The outputs are 5 and -1, so the errors are 4 and -2, and the gradient is (6, 8) and 2. */
TEST(a_step_is_the_one_worked_out_on_paper)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "");
    float loss = 0;
    ASSERT_OK(snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, &loss));
    ck_assert_float_eq(loss, 10);
    assert_line(model, 0.4, 1.2, -0.2);

    ASSERT_OK(snn_model_set_layer(model, 0, (float[]){1, 2}, (float[]){0}));
    ASSERT_OK(snn_trainer_set_rate(trainer, 0.01));
    ASSERT_OK(snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, NULL));
    snn_trainer_free(trainer);
    assert_line(model, 0.94, 1.92, -0.02);
    snn_model_free(model);
}
END_TEST

TEST(halves_give_the_same_step_and_the_gradient_of_the_inputs)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "");
    float outputs[2], gradient[4];
    ASSERT_OK(snn_trainer_forward(trainer, LINE_INPUTS, 2, outputs));
    ck_assert(outputs[0] == 5 && outputs[1] == -1);
    ASSERT_OK(snn_trainer_backward(trainer, (float[]){4, -2}, gradient, false));
    ck_assert(gradient[0] == 4 && gradient[1] == 8 && gradient[2] == -2 && gradient[3] == -4);
    assert_line(model, 1, 2, 0);
    ASSERT_OK(snn_trainer_backward(trainer, (float[]){4, -2}, NULL, true));
    assert_line(model, 0.4, 1.2, -0.2);
    ASSERT_FAILS(snn_trainer_backward(trainer, outputs, NULL, true), SNN_ERROR_ARGUMENT,
                 "snn_trainer_forward");
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(a_predictor_keeps_its_weights_until_it_is_refreshed)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "");
    snn_predictor *predictor = NULL;
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, NULL));
    float before = 0, after = 0;
    ASSERT_OK(snn_predict(predictor, LINE_INPUTS, 1, &before));
    ASSERT_OK(snn_predictor_refresh(predictor, model));
    ASSERT_OK(snn_predict(predictor, LINE_INPUTS, 1, &after));
    ck_assert_float_eq(before, 5);
    ck_assert_float_eq_tol(after, 2.6F, 1e-6F);
    snn_predictor_free(predictor);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(input_gradients_are_by_raw_values_as_finite_differences_say)
{
    snn_dataset *data = table("t.csv",
                              "mass,kind,span,y\n100.5,a,0.01,5000\n250.5,b,0.03,7000.5\n"
                              "170.5,c,,6500\n300.5,a,0.02,9000\n120.5,b,0.05,4000\n",
                              "task=regress");
    snn_model *model = parse("input 3\ndense 9 tanh\ndense 1\nepochs 5\n");
    ASSERT_OK(fit_model(model, data, "", NULL));
    snn_trainer *trainer = trainer_of(model, "");
    snn_predictor *predictor = NULL;
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));

    const float rows[] = {200, 1, 0.02F, 150, 2, NAN}, nudges[] = {1, 0, 0.0002F};
    float outputs[2], predicted[2], gradient[6];
    ASSERT_OK(snn_trainer_forward(trainer, rows, 2, outputs));
    ASSERT_OK(snn_trainer_backward(trainer, (float[]){1, 1}, gradient, false));
    ASSERT_OK(snn_predict(predictor, rows, 2, predicted));
    ck_assert_float_eq_tol(outputs[1], predicted[1], 0.01F);
    ck_assert(gradient[1] == 0 && gradient[5] == 0);
    for (int column = 0; column < 3; column += 2) {
        float around[] = {rows[0], rows[1], rows[2], rows[0], rows[1], rows[2]};
        around[column] += nudges[column];
        around[3 + column] -= nudges[column];
        ASSERT_OK(snn_predict(predictor, around, 2, predicted));
        const float expected = (predicted[0] - predicted[1]) / (2 * nudges[column]);
        ck_assert_float_eq_tol(gradient[column], expected, 0.01F * fabsf(expected));
    }
    snn_predictor_free(predictor);
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

enum { ROWS = 24 };
static const char CLASSIFIER[] = "input 4\ndense 8 relu\ndropout 0.25\ndense 3 softmax\nbatch 8\nlr 0.01\n";

static void take_steps(snn_trainer *trainer, uint32_t from, uint32_t to)
{
    for (uint32_t step = from; step < to; step++) {
        float inputs[ROWS * COLUMNS], classes[ROWS];
        for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
            inputs[i] = noise(step * ROWS * COLUMNS + i);
        for (uint32_t i = 0; i < ROWS; i++)
            classes[i] = (float)(i % 3);
        ASSERT_OK(snn_trainer_step(trainer, inputs, classes, step < 5 ? 8 : ROWS, NULL));
    }
}

TEST(the_optimizer_goes_on_through_a_file_another_trainer_and_a_larger_batch)
{
    snn_model *whole = parse(CLASSIFIER), *cut = parse(CLASSIFIER);
    snn_trainer *trainer = trainer_of(whole, "");
    take_steps(trainer, 0, 12);
    snn_trainer_free(trainer);

    trainer = trainer_of(cut, "");
    take_steps(trainer, 0, 3);
    ASSERT_OK(snn_model_save(cut, "m.snn"));
    snn_trainer_free(trainer);
    snn_model *loaded = load("m.snn");
    snn_trainer *turns[] = {trainer_of(loaded, ""), trainer_of(loaded, "")};
    for (uint32_t step = 3; step < 12; step += 3)
        take_steps(turns[step % 2], step, step + 3);
    ck_assert_uint_eq(snn_model_weights_crc32(loaded), snn_model_weights_crc32(whole));
    ck_assert_uint_ne(snn_model_weights_crc32(cut), snn_model_weights_crc32(whole));
    snn_trainer_free(turns[0]);
    snn_trainer_free(turns[1]);
    snn_model_free(loaded);
    snn_model_free(whole);
    snn_model_free(cut);
}
END_TEST

TEST(steps_in_the_files_order_equal_a_fit)
{
    float inputs[ROWS * COLUMNS], targets[ROWS];
    int32_t classes[ROWS];
    for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
        inputs[i] = noise(i);
    for (int32_t i = 0; i < ROWS; i++)
        targets[i] = (float)(classes[i] = i % 3);
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_classes(inputs, ROWS, COLUMNS, classes, &data));
    const char *net = "input 4\ndense 8 tanh\ndense 3 softmax\nbatch 8\nepochs 2\nshuffle off\nscale none\n";
    snn_model *fitted = parse(net), *stepped = parse(net);
    ASSERT_OK(fit_model(fitted, data, "", NULL));
    snn_trainer *trainer = trainer_of(stepped, "");
    for (size_t step = 0; step < 6; step++)
        ASSERT_OK(
            snn_trainer_step(trainer, inputs + step % 3 * 8 * COLUMNS, targets + step % 3 * 8, 8, NULL));
    ck_assert_uint_eq(snn_model_weights_crc32(stepped), snn_model_weights_crc32(fitted));
    snn_trainer_free(trainer);
    snn_model_free(fitted);
    snn_model_free(stepped);
    snn_dataset_free(data);
}
END_TEST

TEST(a_bad_batch_is_refused_and_costs_no_training)
{
    snn_model *model = parse(CLASSIFIER), *twin = parse(CLASSIFIER), *open = parse("input auto\ndense 2\n");
    snn_trainer *trainer = trainer_of(model, ""), *other = trainer_of(twin, ""),
                *early = trainer_of(open, "");
    take_steps(trainer, 0, 2);
    const float fine[8] = {0}, infinite[8] = {[5] = INFINITY};
    ASSERT_FAILS(snn_trainer_step(trainer, infinite, fine, 2, NULL), SNN_ERROR_DATA, "row 2");
    ASSERT_FAILS(snn_trainer_step(trainer, fine, (float[]){3}, 1, NULL), SNN_ERROR_DATA, "0 to 2");
    ASSERT_FAILS(snn_trainer_step(trainer, fine, (float[]){0.5F}, 1, NULL), SNN_ERROR_DATA, "class 0.5");
    ASSERT_FAILS(snn_trainer_step(trainer, fine, fine, 0, NULL), SNN_ERROR_ARGUMENT, "not 0");
    ASSERT_FAILS(snn_trainer_step(early, fine, fine, 1, NULL), SNN_ERROR_ARGUMENT, "auto");
    take_steps(trainer, 2, 4);
    take_steps(other, 0, 4);
    ck_assert_uint_eq(snn_model_weights_crc32(model), snn_model_weights_crc32(twin));
    snn_trainer_free(trainer);
    snn_trainer_free(other);
    snn_trainer_free(early);
    snn_model_free(model);
    snn_model_free(twin);
    snn_model_free(open);
}
END_TEST

TEST(diverged_steps_never_reach_the_model)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "lr=1e9");
    snn_status status = SNN_OK;
    for (int step = 0; step < 10 && status == SNN_OK; step++)
        status = snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, NULL);
    ASSERT_FAILS(status, SNN_ERROR_DIVERGED, "learning rate");
    assert_line(model, 1, 2, 0);
    ASSERT_OK(snn_trainer_set_rate(trainer, 0.1));
    ASSERT_OK(snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, NULL));
    assert_line(model, 0.4, 1.2, -0.2);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST_EACH(a_layer_refuses_values_that_are_not_finite_and_keeps_its_own, 2)
{
    snn_model *model = line();
    ASSERT_FAILS(snn_model_set_layer(model, 0, (float[]){5, _i ? 5 : NAN}, (float[]){_i ? -INFINITY : 5}),
                 SNN_ERROR_ARGUMENT, "not a finite number");
    assert_line(model, 1, 2, 0);
    snn_model_free(model);
}
END_TEST

/* Each input reaches the output through a unit of its own, so the gradient by the inputs is the mask. */
TEST(each_forward_pass_has_a_dropout_mask_of_its_own_which_the_backward_pass_follows)
{
    enum { UNITS = 20, PASSES = 3 };
    snn_model *model = parse("input 20\ndense 20\ndropout 0.5\ndense 1\nlr 1e-30\n");
    float identity[UNITS * UNITS] = {0}, ones[UNITS], powers[UNITS], outputs[PASSES], mask[UNITS];
    for (int i = 0; i < UNITS; i++) {
        identity[i * UNITS + i] = ones[i] = 1;
        powers[i] = (float)(1 << i);
    }
    ASSERT_OK(snn_model_set_layer(model, 0, identity, NULL));
    ASSERT_OK(snn_model_set_layer(model, 1, ones, NULL));
    snn_trainer *trainer = trainer_of(model, "");
    for (int pass = 0; pass < PASSES; pass++) {
        ASSERT_OK(snn_trainer_forward(trainer, powers, 1, &outputs[pass]));
        ASSERT_OK(snn_trainer_backward(trainer, ones, mask, pass == 1));
        float kept = 0;
        for (int i = 0; i < UNITS; i++)
            kept += mask[i] * powers[i];
        ck_assert_float_eq(outputs[pass], kept);
    }
    ck_assert(outputs[0] != outputs[1] && outputs[1] != outputs[2] && outputs[0] != outputs[2]);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(weights_that_were_read_before_steps_diverged_count_as_trained)
{
    snn_model *model = parse(LINE);
    snn_trainer *trainer = trainer_of(model, "");
    ASSERT_OK(snn_trainer_step(trainer, LINE_INPUTS, LINE_TARGETS, 2, NULL));
    const uint32_t crc = snn_model_weights_crc32(model);
    ASSERT_FAILS(snn_trainer_step(trainer, (float[]){1e38F, 1e38F}, LINE_TARGETS, 1, NULL),
                 SNN_ERROR_DIVERGED, "learning rate");
    snn_trainer_free(trainer);
    ASSERT_OK(snn_model_save(model, "m.snn"));
    snn_model *loaded = load("m.snn");
    snn_trainer_free(trainer_of(model, "seed=2"));
    ck_assert(snn_model_trained(loaded) && snn_model_weights_crc32(model) == crc);
    snn_model_free(loaded);
    snn_model_free(model);
}
END_TEST
