/* What becomes of a gradient: accumulating, clipping, freezing, and the moving average of the weights. */
#include "tests/train/fixtures.h"

/* The outputs are 5 and -1, so the errors are 4 and -2, and the gradient is (6, 8) and 2. */
static const float INPUTS[] = {1, 2, -1, 0}, TARGETS[] = {1, 1}, ERRORS[] = {4, -2};

static snn_model *line(void)
{
    snn_model *model = parse("input 2\ndense 1\noptimizer sgd\nlr 0.1\nbatch 1\n");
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

static void accumulate(snn_trainer *trainer, const float *inputs, const float *gradient, size_t rows)
{
    float outputs[2];
    ASSERT_OK(snn_trainer_forward(trainer, inputs, rows, outputs));
    ASSERT_OK(snn_trainer_accumulate(trainer, gradient, NULL));
}

TEST(a_gradient_is_clipped_only_past_the_norm)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "clip-norm=5");
    const double factor = 5 / sqrt(36 + 64 + 4);
    ASSERT_OK(snn_trainer_step(trainer, INPUTS, TARGETS, 2, NULL));
    assert_line(model, 1 - 0.6 * factor, 2 - 0.8 * factor, -0.2 * factor);

    ASSERT_OK(snn_model_set_layer(model, 0, (float[]){1, 2}, (float[]){0}));
    ASSERT_OK(snn_trainer_step(trainer, INPUTS, (float[]){4.5F, -1}, 2, NULL));
    assert_line(model, 0.95, 1.9, -0.05);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(accumulated_rows_make_the_step_of_their_batch)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "");
    float weights[2], bias = 0;
    ASSERT_FAILS(snn_trainer_apply(trainer), SNN_ERROR_ARGUMENT, "snn_trainer_accumulate");
    accumulate(trainer, INPUTS, ERRORS, 1);
    ASSERT_OK(snn_trainer_backward(trainer, TARGETS, NULL, false));
    accumulate(trainer, INPUTS + 2, ERRORS + 1, 1);
    ASSERT_OK(snn_trainer_get_gradient(trainer, 0, weights, &bias));
    ck_assert(weights[0] == 6 && weights[1] == 8 && bias == 2);
    ASSERT_FAILS(snn_trainer_get_gradient(trainer, 1, weights, NULL), SNN_ERROR_ARGUMENT, "no layer 1");
    ASSERT_FAILS(snn_trainer_step(trainer, INPUTS, TARGETS, 2, NULL), SNN_ERROR_ARGUMENT,
                 "snn_trainer_apply");
    assert_line(model, 1, 2, 0);
    ASSERT_OK(snn_trainer_apply(trainer));
    assert_line(model, 0.4, 1.2, -0.2);
    ASSERT_FAILS(snn_trainer_apply(trainer), SNN_ERROR_ARGUMENT, "snn_trainer_accumulate");

    accumulate(trainer, INPUTS, ERRORS, 1);
    ASSERT_OK(snn_trainer_get_gradient(trainer, 0, NULL, &bias));
    ck_assert_float_eq(bias, 4);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(the_sum_outlives_a_larger_batch_and_joins_the_next_update)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "");
    float outputs[2];
    accumulate(trainer, INPUTS, (float[]){3}, 1);
    ASSERT_OK(snn_trainer_forward(trainer, INPUTS, 2, outputs));
    ASSERT_OK(snn_trainer_backward(trainer, (float[]){1, -2}, NULL, true));
    assert_line(model, 0.4, 1.2, -0.2);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

/* The second step has errors of 1.6 and -1.6, and ends at (0.08, 0.88) and -0.2. With a decay of a half it
 * counts twice as much as the first, and the weights before that not at all. */
TEST(the_average_answers_and_owes_nothing_to_the_first_weights)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "average=0.5");
    ASSERT_OK(snn_trainer_step(trainer, INPUTS, TARGETS, 2, NULL));
    assert_line(model, 0.4, 1.2, -0.2);
    ASSERT_OK(snn_model_save(model, "m.snn"));
    ASSERT_OK(snn_trainer_step(trainer, INPUTS, TARGETS, 2, NULL));
    assert_line(model, (0.4 + 2 * 0.08) / 3, (1.2 + 2 * 0.88) / 3, -0.2);
    ASSERT_OK(snn_model_save(model, "m.snn"));

    snn_model *loaded = load("m.snn");
    snn_trainer *other = trainer_of(loaded, "");
    ASSERT_OK(snn_trainer_step(trainer, INPUTS, TARGETS, 2, NULL));
    ASSERT_OK(snn_trainer_step(other, INPUTS, TARGETS, 2, NULL));
    ck_assert_uint_eq(snn_model_weights_crc32(loaded), snn_model_weights_crc32(model));
    snn_trainer_free(other);
    snn_trainer_free(trainer);
    snn_model_free(loaded);
    snn_model_free(model);
}
END_TEST

/* ---- Freezing ---- */

enum { LAYERS = 4, MOST_WEIGHTS = 36 };
static const char NAMED[] = "input 4\nfirst: dense 6 tanh\nthe-norm: layer_norm\nthin: dropout 0.1\n"
                            "code: dense 6 relu\ndense 3 softmax\n"
                            "optimizer adamw\nweight-decay 0.1\nlr 0.05\nbatch 16\nepochs 4\n";

/* A bit for each layer that a fit with these flags changes. */
static unsigned layers_moved_by(snn_model *model, const char *flags, struct watch *watch)
{
    float before[LAYERS][MOST_WEIGHTS] = {0}, after[LAYERS][MOST_WEIGHTS] = {0};
    snn_dataset *data = blobs(60, 3, 2, 1);
    for (size_t layer = 0; layer < LAYERS; layer++)
        ASSERT_OK(snn_model_get_layer(model, layer, before[layer], NULL));
    ASSERT_OK(fit_model(model, data, flags, watch));
    unsigned moved = 0;
    for (size_t layer = 0; layer < LAYERS; layer++) {
        ASSERT_OK(snn_model_get_layer(model, layer, after[layer], NULL));
        for (size_t i = 0; i < MOST_WEIGHTS; i++)
            moved |= (unsigned)(after[layer][i] != before[layer][i]) << layer;
    }
    snn_dataset_free(data);
    return moved;
}

static const struct {
    const char *flags;
    unsigned moved;
} lists[] = {{"freeze=1-3", 0x8},     {"freeze=code", 0xb},       {"freeze=the-norm,4", 0x5},
             {"freeze=first-2", 0xc}, {"freeze=first-code", 0x8}, {"freeze=none", 0xf}};

TEST_EACH(layers_are_frozen_by_name_number_or_range, sizeof lists / sizeof *lists)
{
    snn_model *model = parse(NAMED);
    ck_assert_uint_eq(layers_moved_by(model, lists[_i].flags, NULL), lists[_i].moved);
    snn_model_free(model);
}
END_TEST

TEST(layers_stay_frozen_through_a_file_despite_moments_and_an_average)
{
    snn_model *model = parse(NAMED);
    ck_assert_uint_eq(layers_moved_by(model, "average=0.9", NULL), 0xf);
    ck_assert_uint_eq(layers_moved_by(model, "epochs=6 freeze=1,code", NULL), 0xa);
    ASSERT_OK(snn_model_save(model, "m.snn"));
    snn_model *loaded = load("m.snn");
    struct watch watch = {0};
    ck_assert_uint_eq(layers_moved_by(loaded, "epochs=8 average=0", &watch), 0xa);
    ASSERT_TOLD(watch, "2 of the 4 layers are frozen");
    ck_assert_uint_eq(layers_moved_by(loaded, "epochs=10 freeze=none", NULL), 0xf);
    snn_model_free(loaded);
    snn_model_free(model);
}
END_TEST

TEST(a_start_from_scratch_does_not_leave_trained_layers_random_and_frozen)
{
    snn_model *model = parse(NAMED);
    layers_moved_by(model, "", NULL);
    layers_moved_by(model, "epochs=6 freeze=1", NULL);
    snn_dataset *data = blobs(60, 3, 2, 1);
    ASSERT_FAILS(fit_model(model, data, "from-scratch=on", NULL), SNN_ERROR_MISMATCH, "--freeze none");
    ck_assert_uint_eq(layers_moved_by(model, "from-scratch=on freeze=none", NULL), 0xf);
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST(a_bad_list_of_layers_is_refused)
{
    static const char *const refusals[][2] = {
        {"freeze=5", "from 1 to 4"},          {"freeze=0", "no layer 0"},
        {"freeze=cod", "no layer is named"},  {"freeze=thin", "has no weights"},
        {"freeze=3-1", "backwards"},          {"freeze=1,", "--freeze"},
        {"freeze=1-4", "nothing would learn"}};
    snn_dataset *data = blobs(60, 3, 2, 1);
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        snn_model *model = parse(NAMED);
        ASSERT_FAILS(fit_model(model, data, refusals[i][0], NULL), SNN_ERROR_ARGUMENT, refusals[i][1]);
        snn_model_free(model);
    }
    snn_dataset_free(data);
}
END_TEST

TEST(a_frozen_network_has_no_gradient_but_that_of_its_inputs)
{
    snn_model *model = line();
    snn_trainer *trainer = trainer_of(model, "freeze=1 weight-decay=0.5 clip-norm=1");
    float outputs[2], by_inputs[4], weights[2];
    ASSERT_OK(snn_trainer_forward(trainer, INPUTS, 2, outputs));
    ASSERT_OK(snn_trainer_accumulate(trainer, ERRORS, by_inputs));
    ck_assert(by_inputs[0] == 4 && by_inputs[1] == 8 && by_inputs[2] == -2 && by_inputs[3] == -4);
    ASSERT_OK(snn_trainer_get_gradient(trainer, 0, weights, NULL));
    ck_assert(weights[0] == 0 && weights[1] == 0);
    ASSERT_OK(snn_trainer_apply(trainer));
    assert_line(model, 1, 2, 0);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST
