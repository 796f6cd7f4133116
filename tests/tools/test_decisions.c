/* Answers that people act on: importance, intervals, thresholds and the scores of each target. */
#include <math.h>
#include <stdlib.h>

#include "kernels/random.h"
#include "tests/tools/shell.h"

static double uniform(uint32_t key, uint32_t index)
{
    return 2.0 * random_unit(scramble(key), index) - 1;
}

/* y = 10 + 4a + 2b, give or take up to (a + 1.2) / 2. The labels say whether a and b are above 0. */
static void write_table(const char *path, uint32_t rows, uint32_t key)
{
    FILE *out = fopen(path, "w");
    fputs("noise,b,a,y,up,right\n", out);
    for (uint32_t row = 0; row < rows; row++) {
        const double a = uniform(key, 4 * row), b = uniform(key, 4 * row + 1);
        const double y = 10 + 4 * a + 2 * b + (a + 1.2) / 2 * uniform(key, 4 * row + 2);
        fprintf(out, "%.4f,%.4f,%.4f,%.4f,%d,%d\n", uniform(key, 4 * row + 3), b, a, y, a > 0, b > 0);
    }
    fclose(out);
}

static void train_on_y(const char *flags)
{
    write_table("t.csv", 2000, 1);
    run("snnrun train model.snn --data t.csv --target y --drop up,right " QUICK " --epochs 8 %s", flags);
}

static const char *const validations[] = {"--holdout 0.5", "--members 3"};

/* Shuffling a column of variance 1/3 and slope s adds 2 s² / 3 to the squared error. y's variance is 6.85. */
TEST_EACH(importance_is_the_r2_that_a_shuffled_column_costs, COUNT_OF(validations))
{
    train_on_y(validations[_i]);
    const struct result result = run("snnrun explain --json");
    ASSERT_HAS(result.err, "held-out rows");
    char *json = strdup(result.out);
    const char *a = strstr(json, "\"a\""), *b = strstr(json, "\"b\""), *noise = strstr(json, "\"noise\"");
    ck_assert(count_lines(json) == 3 && a < b && b < noise);
    ck_assert_double_eq_tol(json_value(a, "importance"), 32 / 3.0 / 6.85, 0.15);
    ck_assert_double_eq_tol(json_value(b, "importance"), 8 / 3.0 / 6.85, 0.05);
    ck_assert_double_eq_tol(json_value(noise, "importance"), 0, 0.005);
    ck_assert_str_eq(run("snnrun explain --json").out, json);
    free(json);

    run("snnc strip model.snn -o small.snn");
    assert_refused("snnrun explain small.snn", 2, "--data");
    ASSERT_HAS(run("snnrun explain small.snn --data t.csv").out, "noise");
}
END_TEST

TEST_EACH(an_interval_holds_its_share_and_widens_with_the_errors, COUNT_OF(validations))
{
    enum { ROWS = 2000 };
    train_on_y(validations[_i]);
    write_table("new.csv", ROWS, 2);
    run("snnc strip model.snn -o small.snn --weights fp16 && rm t.csv");
    const char *line = run("snnrun predict small.snn --data new.csv --keep y --interval 0.9").out;
    ck_assert_ptr_eq(strstr(line, "y,predicted_y,low,high\n"), line);
    double held = 0, widths[2] = {0, 0};
    for (int row = 0; row < ROWS; row++) {
        char *end = strchr(line, '\n');
        const double y = strtod(end + 1, &end), answer = strtod(end + 1, &end);
        const double low = strtod(end + 1, &end), high = strtod(end + 1, &end);
        held += low <= y && y <= high;
        widths[answer > 10] += high - low;
        line = end;
    }
    ck_assert_double_eq_tol(held / ROWS, 0.9, 0.03);
    ck_assert_double_gt(widths[1], 1.4 * widths[0]);
}
END_TEST

TEST(an_interval_needs_errors_of_the_present_weights)
{
    train_on_y("--holdout 0.1");
    assert_refused("snnrun predict --interval 90 < t.csv", 2, "from 0 to 1");
    snn_model *model = NULL;
    ASSERT_OK(snn_model_load("model.snn", &model));
    ASSERT_OK(snn_model_interval(model, 0.5, NULL, 0, NULL, NULL));
    ASSERT_OK(snn_model_set_layer(model, 1, NULL, (float[]){3}));
    ASSERT_FAILS(snn_model_interval(model, 0.5, NULL, 0, NULL, NULL), SNN_ERROR_MISMATCH, "--holdout");
    snn_model_free(model);
    run("snnrun train model.snn --holdout 0 --epochs 9 --quiet");
    assert_refused("snnrun predict --interval 0.9 < t.csv", 1, "--holdout");
}
END_TEST

TEST(a_threshold_decides_between_two_classes)
{
    write_table("t.csv", 400, 1);
    run("snnrun train model.snn --data t.csv --target up --drop a,right " QUICK " --epochs 5");
    const char *line = run("snnrun predict --probabilities --threshold 0.2 < t.csv").out;
    int between = 0;
    for (int row = 0; row < 400; row++) {
        char *end = strchr(line, '\n');
        const double answer = strtod(end + 1, &end), first = strtod(end + 1, &end),
                     second = strtod(end + 1, &end);
        ck_assert(answer == (second >= 0.2));
        between += second >= 0.2 && first > second;
        line = end;
    }
    ck_assert_int_gt(between, 0);

    ck_assert_double_gt(
        json_value(run("snnrun eval --data t.csv --json --report r.html").out, "average_precision"), 0.9);
    char *page = test_read_file("r.html", NULL);
    ck_assert(strstr(page, "Precision and recall") && strstr(page, "Calibration") &&
              strstr(page, "Importance"));
    free(page);
    run("rm model.snn");
    train_pets();
    assert_refused("snnrun predict --threshold 0.2 < pets.csv", 2, "two classes");
}
END_TEST

TEST(labels_are_scored_one_by_one_and_take_a_threshold)
{
    write_table("t.csv", 400, 1);
    run("snnrun train model.snn --data t.csv --target up,right --drop y " QUICK);
    const char *targets = strstr(run("snnrun eval --data t.csv --json").out, "\"targets\"");
    ck_assert_double_gt(json_value(strstr(targets, "\"up\""), "auc"), 0.99);
    ck_assert_double_gt(json_value(strstr(targets, "\"right\""), "accuracy"), 0.95);
    test_write_text("new.csv", "noise,b,a\n0,-0.5,0.5\n0,0.5,0.5\n");
    ck_assert_str_eq(run("snnrun predict --threshold 0.5 < new.csv").out, "up,right\n1,0\n1,1\n");
}
END_TEST

/* One row in 10 is positive. Some trial is more accurate than the one before it, so the orders differ. */
TEST(a_sweep_on_rare_positives_ranks_by_loss)
{
    FILE *out = fopen("t.csv", "w");
    fputs("a,b,label\n", out);
    for (uint32_t row = 0; row < 1200; row++)
        fprintf(out, "%.3f,%.3f,%d\n", uniform(1, row) + (row % 10 == 0), uniform(2, row), row % 10 == 0);
    fclose(out);
    const char *line =
        run("snnrun sweep model.snn --data t.csv --hidden 8 --epochs 10 --holdout 0.5 --dropout 0 "
            "--try lr=0.02,0.05,0.2 --try seed=1-3 --json")
            .out;
    double loss = 0, accuracy = 1;
    bool accuracy_rose = false;
    for (int place = 0; place < 9; place++, line = strchr(line, '\n') + 1) {
        ck_assert_double_ge(json_value(line, "valid_loss"), loss);
        accuracy_rose |= json_value(line, "valid_accuracy") > accuracy;
        loss = json_value(line, "valid_loss");
        accuracy = json_value(line, "valid_accuracy");
    }
    ck_assert(accuracy_rose);
}
END_TEST

/* The three numbers and the category all follow from one hidden value. */
TEST(an_autoencoder_finds_the_rows_that_break_the_pattern)
{
    FILE *out = fopen("t.csv", "w");
    fputs("a,b,side,c\n", out);
    for (uint32_t row = 0; row < 600; row++) {
        const double x = uniform(1, row);
        fprintf(out, "%.3f,%.3f,%s,%.3f\n", 1000 + 100 * x, x * x, x < 0 ? "left" : "right", -3 * x);
    }
    fclose(out);
    run("snnc convert t.csv --task reconstruct && snnrun train model.snn --hidden 16x1x16 --epochs 60 --lr "
        "0.01 --report r.html");
    test_write_text("new.csv",
                    "c,a,b,side\n-1.5,1050,0.25,right\n1.5,1050,0.25,right\n-1.5,1050,0.25,left\n");
    char *end = NULL;
    const char *errors = run("snnrun predict < new.csv").out;
    ck_assert_ptr_eq(strstr(errors, "error\n"), errors);
    const double usual = strtod(errors + strlen("error"), &end);
    ck_assert(usual < 0.02 && strtod(end, &end) > 0.2 && strtod(end, &end) > 0.2);
    ck_assert_double_eq_tol(json_value(run("snnrun predict --raw --json < new.csv").out, "output1"), 1050,
                            10);
    ck_assert_double_gt(json_value(run("snnrun eval --data t.csv --json").out, "r2"), 0.9);

    run("snnrun train model.snn --data t.csv --valid t.csv --from-scratch --epochs 1");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "reconstruct");
    assert_refused("snnrun explain -q", 1, "autoencoder");
    assert_refused("snnrun train other.snn --data t.csv --task reconstruct --target a -q", 2, "--drop");
}
END_TEST

TEST(inspect_shows_the_input_stage_of_a_model_and_of_its_slice)
{
    test_write_text("t.csv", "size,town,price\n30,a,1.5\n50,b,2.5\n70,c,4.5\n60,b,3.5\n");
    test_write_text("m.net", "input auto\ncode: dense 2\ndense auto\n");
    ck_assert_ptr_null(strstr(run("snnc compile m.net && snnc inspect m.snn").out, "as it is"));
    run("snnrun train m.snn --data t.csv --target price");
    ASSERT_HAS(run("snnc inspect m.snn").out, "town  3 one-hot");

    snn_model *model, *front;
    ASSERT_OK(snn_model_load("m.snn", &model));
    ASSERT_OK(snn_model_slice(model, "code", &front));
    ASSERT_OK(snn_model_save(front, "front.snn"));
    ASSERT_HAS(run("snnc inspect front.snn").out, "town  3 one-hot");
    snn_model_free(front);
    snn_model_free(model);
}
END_TEST
