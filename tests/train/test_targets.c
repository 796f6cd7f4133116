/* What a fit makes of its targets: labels, probabilities, counts, mistakes and long tails. */
#include "tests/train/fixtures.h"

#include "runtime/input/outliers.h"

#define SMALL "hidden=16 dropout=0 epochs=40 lr=0.02 holdout=0 patience=0 "

enum { ROWS = 600 };

static double uniform(uint32_t index)
{
    return (noise(index) + 1.0) / 2 + 1e-8;
}

static double normal(uint32_t index)
{
    return sqrt(2 * fabs(log(uniform(2 * index)))) * cos(2 * M_PI * uniform(2 * index + 1));
}

/* The columns a, b, y = 2a - b and w = 1. Every `period`-th row from line 9 on ends in `odd` instead. */
static snn_dataset *plane(const char *odd, int period, const char *flags)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("a,b,y,w\n", out);
    for (int row = 0; row < ROWS; row++) {
        const double a = noise(2 * row), b = noise(2 * row + 1);
        if (odd && row % period == 7)
            fprintf(out, "%.4f,%.4f,%s\n", a, b, odd);
        else
            fprintf(out, "%.4f,%.4f,%.4f,1\n", a, b, 2 * a - b);
    }
    fclose(out);
    snn_dataset *data = table("t.csv", text, flags);
    free(text);
    return data;
}

static snn_scores *scores_of(const snn_dataset *data)
{
    snn_model *model = load("m.snn");
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    snn_model_free(model);
    return scores;
}

/* Frees the data. */
static void assert_learns_plane(snn_dataset *data, const char *flags)
{
    ASSERT_OK(fit_file("m.snn", data, flags, NULL));
    snn_dataset *clean = plane(NULL, 0, "target=y weight=w");
    snn_scores *scores = scores_of(clean);
    ck_assert_double_gt(scores->r2, 0.97);
    snn_scores_free(scores);
    snn_dataset_free(clean);
    snn_dataset_free(data);
}

TEST(a_wild_target_is_refused_by_its_line_unless_the_loss_is_robust)
{
    snn_dataset *data = plane("123456,1", ROWS, "target=y weight=w");
    ASSERT_FAILS(fit_file("m.snn", data, SMALL, NULL), SNN_ERROR_DATA,
                 "line 9, column 3 (\"y\"): the target 123456");
    ASSERT_OK(fit_file("as_it_is.snn", data, SMALL "epochs=1 scale=standard", NULL));
    assert_learns_plane(data, SMALL "loss=mae");
}
END_TEST

TEST(a_number_that_stands_for_missing_targets_is_refused_until_it_is_named)
{
    snn_dataset *data = plane("-99,1", 10, "target=y weight=w");
    ASSERT_FAILS(fit_file("m.snn", data, SMALL, NULL), SNN_ERROR_DATA, "--missing");
    snn_dataset_free(data);
    assert_learns_plane(plane("-99,1", 10, "target=y weight=w missing=-99"), SMALL);
}
END_TEST

TEST(targets_of_weight_0_have_no_effect_on_the_scale_or_the_validation)
{
    snn_dataset *data = plane("999999,0", 20, "target=y weight=w");
    struct watch watch = {0};
    ASSERT_OK(fit_file("held.snn", data, SMALL "holdout=0.3", &watch));
    ck_assert_double_gt(watch.epochs[watch.count - 1].valid_r2, 0.97);
    assert_learns_plane(data, SMALL);
}
END_TEST

static double last_valid_loss(int exponent, const char *path)
{
    char text[ROWS * 64] = "a,y,w\n";
    for (int row = 0; row < ROWS; row++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%.4f,%.4f,%de%d\n", noise(row),
                 noise(row) + row % 2, 1 + row % 2 * 8, exponent);
    snn_dataset *data = table("t.csv", text, "target=y weight=w");
    struct watch watch = {0};
    ASSERT_OK(fit_file(path, data, SMALL "optimizer=sgd holdout=0.3", &watch));
    snn_dataset_free(data);
    return watch.epochs[watch.count - 1].valid_loss;
}

TEST(the_unit_of_the_weights_does_not_act_as_a_learning_rate)
{
    const double plain = last_valid_loss(0, "plain.snn");
    ck_assert_double_eq_tol(last_valid_loss(60, "huge.snn"), plain, 1e-4 * plain);
    ck_assert_double_eq_tol(last_valid_loss(-60, "tiny.snn"), plain, 1e-4 * plain);
}
END_TEST

static double long_tail(int kind, uint32_t index)
{
    const double values[] = {
        exp(2.5 * normal(index)),                               /* log-normal */
        1 / uniform(index),                                     /* Pareto's, without a mean */
        uniform(~index) < 0.9 ? 0 : exp(6 + normal(index)),     /* claims */
        uniform(~index) < 0.05 ? 0 : 1000 + 10 * normal(index), /* nothing, or a price */
        floor(-3 * log(uniform(index))),                        /* counts */
        normal(index) / fmax(fabs(normal(~index >> 1)), 1e-9),  /* Cauchy's */
    };
    return values[kind];
}

TEST_EACH(a_long_tail_is_hardly_ever_taken_for_a_mistake, 6)
{
    enum { SAMPLES = 200 };
    int refused = 0;
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        struct tails tails = {0};
        for (uint32_t row = 0; row < ROWS; row++)
            snni_tails_add(&tails, long_tail(_i, sample * ROWS + row), row);
        refused += snni_find_outliers(&tails).found;
    }
    ck_assert_int_le(refused, SAMPLES / 100);
}
END_TEST

TEST(wild_values_are_found_on_both_sides_and_behind_each_other)
{
    struct tails tails = {0};
    const double wild[] = {-5000, 70000, 71000, 900};
    for (uint32_t row = 0; row < ROWS; row++)
        snni_tails_add(&tails, row < 4 ? wild[row] : normal(row), row);
    const struct outliers found = snni_find_outliers(&tails);
    ck_assert(found.found && found.first.value == 71000 && found.first.row == 2);
    ck_assert(found.least > -5 && found.most < 5);
}
END_TEST

TEST(twenty_far_values_are_wild_in_a_large_table_and_a_cluster_in_a_small_one)
{
    struct tails tails = {0};
    for (uint32_t row = 0; row < 2000; row++) {
        snni_tails_add(&tails, row < 20 ? 1e5 + 9e5 * uniform(row) : normal(row), row);
        if (row == 200)
            ck_assert(!snni_find_outliers(&tails).found);
    }
    ck_assert_double_lt(snni_find_outliers(&tails).most, 5);
}
END_TEST

TEST(a_wild_rating_is_found_among_five_values)
{
    struct tails tails = {0};
    for (uint32_t row = 0; row < ROWS; row++)
        snni_tails_add(&tails, row == 7 ? 4444 : 1 + row % 5, row);
    const struct outliers found = snni_find_outliers(&tails);
    ck_assert(found.found && found.first.row == 7 && found.most == 5);
}
END_TEST

TEST(several_targets_of_0_and_1_become_labels_with_scores_of_their_own)
{
    static float inputs[ROWS][2], labels[ROWS][2];
    for (int row = 0; row < ROWS; row++) {
        const float a = inputs[row][0] = noise(2 * row), b = inputs[row][1] = noise(2 * row + 1);
        labels[row][0] = a > 0;
        labels[row][1] = a + b > 1;
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets(*inputs, ROWS, 2, *labels, 2, &data));
    ASSERT_OK(fit_file("m.snn", data, SMALL, NULL));
    ASSERT_OK(fit_file("numbers.snn", data, SMALL "epochs=1 task=regress", NULL));
    snn_model *model = load("m.snn"), *numbers = load("numbers.snn");
    ck_assert(snn_model_has_labels(model) && !snn_model_has_labels(numbers));
    snn_scores *scores = scores_of(data);
    for (int i = 0; i < 2 * ROWS; i++)
        ck_assert(scores->predicted[i] >= 0 && scores->predicted[i] <= 1);
    for (int i = 0; i < 2; i++)
        ck_assert(scores->targets[i]->accuracy > 0.97 && scores->targets[i]->average_precision > 0.97);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_model_free(numbers);
    snn_dataset_free(data);
}
END_TEST

/* A teacher's probabilities for three classes: the softmax of 2a, b and 0. */
static void teach(float inputs[ROWS][2], float probabilities[ROWS][3])
{
    for (int row = 0; row < ROWS; row++) {
        const float a = inputs[row][0] = noise(2 * row), b = inputs[row][1] = noise(2 * row + 1);
        const float odds[] = {expf(2 * a), expf(b), 1};
        for (int i = 0; i < 3; i++)
            probabilities[row][i] = odds[i] / (odds[0] + odds[1] + odds[2]);
    }
}

TEST_EACH(a_student_learns_its_teachers_probabilities_in_a_fit_or_in_steps, 2)
{
    static float inputs[ROWS][2], wanted[ROWS][3], got[ROWS][3];
    teach(inputs, wanted);
    snn_model *model = NULL;
    if (_i == 0) {
        snn_dataset *data = NULL;
        ASSERT_OK(snn_dataset_from_targets(*inputs, ROWS, 2, *wanted, 3, &data));
        ASSERT_OK(fit_file("m.snn", data, SMALL "hidden=none loss=cross_entropy weight-decay=0", NULL));
        snn_dataset_free(data);
        model = load("m.snn");
    } else {
        model = parse("input 2\ndense 3 softmax\nloss soft_cross_entropy\nlr 0.05\n");
        snn_trainer *trainer = trainer_of(model, "");
        for (int step = 0; step < 400; step++)
            ASSERT_OK(snn_trainer_step(trainer, *inputs, *wanted, 100, NULL));
        ASSERT_FAILS(snn_trainer_step(trainer, *inputs, (float[]){0, 2, 0}, 1, NULL), SNN_ERROR_DATA,
                     "2 is no probability");
        snn_trainer_free(trainer);
    }
    snn_predictor *predictor = NULL;
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, *inputs, ROWS, *got));
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < 3; i++)
            ck_assert_float_eq_tol(got[row][i], wanted[row][i], 0.01F);
    snn_predictor_free(predictor);
    snn_model_free(model);
}
END_TEST

/* Counts whose rate is exp(1 + a): each is the rate, rounded up or down at random. */
TEST(counts_are_answered_with_rates_and_a_negative_one_is_refused)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("a,count\n", out);
    for (uint32_t row = 0; row < ROWS; row++)
        fprintf(out, "%.4f,%.0f\n", noise(row), floor(exp(1.0 + noise(row)) + uniform(~row)));
    fflush(out);
    snn_dataset *data = table("t.csv", text, "loss=poisson");
    fputs("0.5,-1\n", out);
    fclose(out);
    snn_dataset *negative = table("u.csv", text, "loss=poisson");
    free(text);
    ASSERT_FAILS(fit_file("m.snn", negative, "loss=poisson", NULL), SNN_ERROR_DATA, "line 602");

    ASSERT_OK(fit_file("m.snn", data, SMALL "hidden=none epochs=1", NULL));
    ASSERT_FAILS(fit_file("m.snn", data, "loss=poisson epochs=2", NULL), SNN_ERROR_MISMATCH, "exp");
    ASSERT_OK(fit_file("m.snn", data, "loss=poisson epochs=40 weight-decay=0 from-scratch=on", NULL));
    snn_model *model = load("m.snn");
    snn_predictor *predictor = NULL;
    float inputs[] = {-1, 0, 1}, rates[3];
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, inputs, 3, rates));
    for (int i = 0; i < 3; i++)
        ck_assert_float_eq_tol(rates[i] / expf(1 + inputs[i]), 1, 0.05F);
    snn_predictor_free(predictor);
    snn_model_free(model);
    snn_dataset_free(data);
    snn_dataset_free(negative);
}
END_TEST

TEST(each_head_gets_targets_in_the_scale_that_it_can_reach)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("a,b,action,value\n", out);
    for (int row = 0; row < ROWS; row++) {
        const double a = noise(2 * row), b = noise(2 * row + 1);
        fprintf(out, "%.4f,%.4f,%.4f,%.1f\n", a, b, 0.5 + 0.4 * a, 5000 + 900 * b);
    }
    fclose(out);
    snn_dataset *data = table("t.csv", text, "target=action,value");
    snn_model *model = parse("input auto\ntrunk: dense 16 softplus\naction: dense 1 sigmoid\n"
                             "value: dense 1 from trunk\nconcat action value");
    ASSERT_OK(fit_model(model, data, "epochs=40 lr=0.02", NULL));
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    ck_assert_double_gt(scores->r2, 0.97);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
    free(text);
}
END_TEST

TEST(cross_entropy_trains_heads_of_logits_and_refuses_a_second_softmax)
{
    snn_dataset *data = blobs(300, 3, 0.1F, 1);
    const char *const nets[] = {"input auto\ndense 3 softmax",
                                "input auto\na: dense 2\nb: dense 1 from input\nconcat a b softmax"};
    double losses[2];
    snn_model *model = NULL;
    for (size_t i = 0; i < 2; i++) {
        struct watch watch = {0};
        model = parse(nets[i]);
        ASSERT_OK(fit_model(model, data, "epochs=40 lr=0.05", &watch));
        losses[i] = watch.epochs[watch.count - 1].loss;
        snn_model_free(model);
    }
    ck_assert_double_eq_tol(losses[1], losses[0], 0.02);
    model = parse("input auto\na: dense 2 softmax\nb: dense 1 from input\nconcat a b");
    ASSERT_FAILS(fit_model(model, data, "", NULL), SNN_ERROR_MISMATCH, "put their softmax after concat");
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
