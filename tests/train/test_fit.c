/* One run from start to end: what it learns, reports and keeps. */
#include "tests/train/fixtures.h"

static snn_scores *score(const snn_model *model, const snn_dataset *data)
{
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    return scores;
}

static const struct {
    const char *net;
    int32_t classes;
    size_t outputs;
} classifiers[] = {
    {"input auto\ndense 16 relu\ndense auto softmax\n", 5, 5},
    {"input 4\ndense 16 gelu\ndense 5\n", 5, 5},
    {"input 4\ndense 16 tanh\ndense 5 softmax\nloss mse\n", 5, 5},
    {"input 4\ndense 16 relu\ndense 5 sigmoid\n", 5, 5},
    {"input 4\ndense 16 relu\ndense 1 sigmoid\n", 2, 1},
    {"input 4\ndense 16 relu\ndense 1 sigmoid\nloss mse\n", 2, 1},
    {"input 4\ndense 16 relu\ndense auto\nloss binary_cross_entropy\n", 2, 1},
    {"input 4\ndense 16 relu\ndense 10 softmax\n", 3, 10},
};

TEST_EACH(every_form_of_classifier_learns, sizeof classifiers / sizeof *classifiers)
{
    snn_dataset *data = blobs(203, classifiers[_i].classes, 0.3F, 1);
    snn_dataset *fresh = blobs(100, classifiers[_i].classes, 0.3F, 2);
    snn_model *model = parse(classifiers[_i].net);
    struct watch watch = {.valid = fresh};
    ASSERT_OK(fit_model(model, data, "epochs=30 lr=0.02 batch=16", &watch));
    ck_assert_uint_eq(snn_model_outputs(model), classifiers[_i].outputs);

    snn_scores *scores = score(model, fresh);
    ck_assert_double_ge(scores->accuracy, 0.98);
    ck_assert_double_eq(watch.epochs[29].valid_accuracy, scores->accuracy);
    ck_assert_double_eq_tol(watch.epochs[29].valid_loss, scores->loss, 1e-6);
    ck_assert(isnan(watch.epochs[29].valid_r2));
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
    snn_dataset_free(fresh);
}
END_TEST

TEST(the_default_model_learns_a_regression_in_its_own_units)
{
    snn_dataset *data = hillside(300, 1), *fresh = hillside(100, 2);
    snn_settings *settings = settings_of("hidden=32 epochs=60");
    snn_model *model = NULL;
    ASSERT_OK(snn_model_create(data, settings, &model));
    ck_assert(snn_model_inputs(model) == COLUMNS && snn_model_outputs(model) == 1 &&
              !snn_model_trained(model));
    ASSERT_OK(fit_model(model, data, "", NULL));
    snn_scores *scores = score(model, fresh);
    ck_assert_double_ge(scores->r2, 0.95);
    ck_assert_double_eq_tol(scores->predicted[0], scores->actual[0], 25);
    ck_assert_double_eq_tol(scores->actual[0], 1000, 80);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_settings_free(settings);
    snn_dataset_free(data);
    snn_dataset_free(fresh);
}
END_TEST

/* With a rate too small to move a weight, an epoch's loss is the untrained model's over the rows it took. */
TEST_EACH(an_epochs_loss_is_the_mean_over_every_row, 4)
{
    const char *flags[] = {"batch=1", "batch=7", "batch=37", "batch=1000"};
    snn_dataset *data = blobs(37, 3, 1, 1);
    snn_model *model = parse("input 4\ndense 7 tanh\ndense 3 softmax\noptimizer sgd\nlr 1e-20\nepochs 2\n");
    struct watch watch = {0};
    ASSERT_OK(fit_model(model, data, flags[_i], &watch));
    snn_scores *scores = score(model, data);
    ck_assert_uint_eq(watch.count, 2);
    for (uint32_t i = 0; i < 2; i++) {
        ck_assert_double_eq_tol(watch.epochs[i].loss, scores->loss, 1e-6);
        ck_assert(watch.epochs[i].epoch == i + 1 && watch.epochs[i].epochs == 2);
        ck_assert(isnan(watch.epochs[i].valid_loss) && watch.epochs[i].seconds >= 0);
        ck_assert_double_eq(snn_model_history(model, i)->loss, watch.epochs[i].loss);
    }
    ck_assert_uint_eq(watch.epochs[1].step, watch.epochs[0].steps);
    ck_assert_ptr_null(snn_model_history(model, 2));
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(an_early_stop_answers_with_the_best_weights)
{
    snn_dataset *data = blobs(120, 2, 3, 1);
    struct watch watch = {0};
    ASSERT_OK(
        fit_file("m.snn", data, "hidden=64 dropout=0 lr=0.02 epochs=500 patience=8 holdout=0.3", &watch));
    ck_assert_int_eq(watch.outcome, SNN_OUTCOME_STOPPED_EARLY);
    size_t lowest = 0;
    for (size_t i = 0; i < watch.count; i++)
        lowest = watch.epochs[i].valid_loss < watch.epochs[lowest].valid_loss ? i : lowest;
    ck_assert_uint_eq(watch.count, lowest + 1 + 8);

    snn_model *model = load("m.snn");
    ck_assert(snn_model_finished(model) && snn_model_best(model)->epoch == lowest + 1);
    size_t rows[120], count = 0;
    ASSERT_OK(snn_model_held_out(model, data, rows, 120, &count));
    ck_assert_uint_eq(count, 36);
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate_rows(model, data, rows, count, NULL, &scores));
    ck_assert_double_eq_tol(scores->loss, watch.epochs[lowest].valid_loss, 1e-6);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(the_holdout_ignores_the_seed_and_belongs_to_its_data)
{
    snn_dataset *data = blobs(100, 2, 1, 1), *other = blobs(100, 2, 1, 2);
    ASSERT_OK(fit_file("a.snn", data, "hidden=4 epochs=1 holdout=0.1 seed=1", NULL));
    ASSERT_OK(fit_file("b.snn", data, "hidden=4 epochs=1 holdout=0.1 seed=2", NULL));
    snn_model *a = load("a.snn"), *b = load("b.snn");
    ck_assert_uint_ne(snn_model_weights_crc32(a), snn_model_weights_crc32(b));
    size_t a_rows[10], b_rows[10], count = 0;
    ASSERT_OK(snn_model_held_out(a, data, a_rows, 10, &count));
    ASSERT_OK(snn_model_held_out(b, data, b_rows, 10, &count));
    ck_assert_uint_eq(count, 10);
    ck_assert_mem_eq(a_rows, b_rows, sizeof a_rows);
    ASSERT_OK(snn_model_held_out(a, other, a_rows, 10, &count));
    ck_assert_uint_eq(count, 0);
    snn_model_free(a);
    snn_model_free(b);
    snn_dataset_free(data);
    snn_dataset_free(other);
}
END_TEST

/* Both classes have the same inputs, so the network can only learn each one's share of the weight. */
TEST_EACH(weights_decide_what_a_row_counts, 3)
{
    const char *reading[] = {"target=y drop=w", "target=y drop=w", "target=y weight=w"};
    const char *training[] = {"", "class-weights=balanced", ""};
    const double shares[] = {0.25, 0.5, 18.0 / 24};
    snn_dataset *data =
        table("t.csv", "x,w,y\n1,1,a\n1,1,a\n1,1,a\n1,9,b\n2,1,a\n2,1,a\n2,1,a\n2,9,b\n", reading[_i]);
    snn_model *model = parse("input 1\ndense 2 softmax\noptimizer sgd\nlr 0.5\nepochs 100\n");
    struct watch watch = {0};
    ASSERT_OK(fit_model(model, data, training[_i], &watch));
    const double p = shares[_i], entropy = -p * log(p) - (1 - p) * log(1 - p);
    ck_assert_double_eq_tol(watch.epochs[99].loss, entropy, 1e-4);
    float biases[2];
    ASSERT_OK(snn_model_get_layer(model, 0, NULL, biases));
    ck_assert_double_eq_tol(biases[1] - biases[0], log(p / (1 - p)), 1e-3);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_rate_far_too_high_is_an_error_and_the_checkpoint_survives, 3)
{
    const char *flags[] = {"epochs=9 optimizer=sgd lr=1e6", "epochs=9 lr=1e4 weight-decay=0",
                           "epochs=9 lr=1e30"};
    snn_dataset *data = _i == 1 ? blobs(200, 4, 2, 1) : hillside(200, 1);
    ASSERT_OK(fit_file("m.snn", data, "hidden=16x16 epochs=2", NULL));
    ASSERT_OK(fit_file("before.snn", data, "hidden=16x16 epochs=2", NULL));
    ASSERT_FAILS(fit_file("m.snn", data, flags[_i], NULL), SNN_ERROR_DIVERGED, "try a lower --lr");
    ck_assert(same_bytes("m.snn", "before.snn"));

    snn_model *model = load("m.snn");
    ASSERT_FAILS(fit_model(model, data, flags[_i], NULL), SNN_ERROR_DIVERGED, "epoch 3");
    ck_assert_uint_eq(snn_model_weights_crc32(model), file_crc32("before.snn"));
    ck_assert_uint_eq(snn_model_epochs_done(model), 2);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

static const struct {
    const char *net, *words;
    bool regress;
} misfits[] = {
    {"input 5\ndense 3 softmax\n", "takes 5 inputs, but the data has 4", false},
    {"input 4\ndense 2 softmax\n", "has 2 outputs, but the data has 3 classes", false},
    {"input 4\ndense 3\n", "has 3 outputs, but the data has 1 target", true},
    {"input 4\ndense auto\nloss cross_entropy\n", "--task classify", true},
    {"input 4\ndense auto softmax\n", "a softmax over one output", true},
};

TEST_EACH(data_that_does_not_fit_leaves_the_model_alone, sizeof misfits / sizeof *misfits)
{
    snn_dataset *data = misfits[_i].regress ? hillside(20, 1) : blobs(20, 3, 1, 1);
    snn_model *model = parse(misfits[_i].net);
    const uint32_t before = snn_model_weights_crc32(model);
    ASSERT_FAILS(fit_model(model, data, "", NULL), SNN_ERROR_MISMATCH, misfits[_i].words);
    ck_assert(snn_model_weights_crc32(model) == before && snn_model_task(model) == SNN_TASK_NONE);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

struct onlooker {
    snn_trainer *trainer;
    const snn_dataset *data;
    uint32_t crcs[4];
};

static bool look(void *user, const snn_progress *progress)
{
    struct onlooker *onlooker = user;
    const snn_model *model = snn_trainer_model(onlooker->trainer);
    if (progress->epoch_ended) {
        onlooker->crcs[progress->epoch] = snn_model_weights_crc32(model);
        ck_assert_uint_eq(snn_model_epochs_done(model), progress->epoch);
    }
    ASSERT_FAILS(snn_trainer_fit(onlooker->trainer, onlooker->data, NULL, NULL, NULL), SNN_ERROR_ARGUMENT,
                 "progress callback");
    return true;
}

TEST(a_progress_callback_sees_the_model_as_it_stands)
{
    const char *net = "input 4\ndense 8 relu\ndense 3 softmax\nepochs 3\n";
    snn_dataset *data = blobs(90, 3, 1, 1);
    snn_model *model = parse(net), *shorter = parse(net);
    struct onlooker onlooker = {.trainer = trainer_of(model, ""), .data = data};
    ASSERT_OK(snn_trainer_fit(onlooker.trainer, data, NULL, look, &onlooker));
    ASSERT_OK(fit_model(shorter, data, "epochs=2", NULL));
    ck_assert_uint_eq(onlooker.crcs[2], snn_model_weights_crc32(shorter));
    ck_assert_uint_eq(onlooker.crcs[3], snn_model_weights_crc32(model));
    snn_trainer_free(onlooker.trainer);
    snn_model_free(model);
    snn_model_free(shorter);
    snn_dataset_free(data);
}
END_TEST
