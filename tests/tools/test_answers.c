/* What `predict` and `eval` give for dates, for rows without an answer, and for labels that are not harmless.
 */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/tools/shell.h"

TEST(a_bad_row_is_left_blank_on_request)
{
    train_pets();
    test_write_text("new.csv", "who,a,b\nAnn,-0.8,0.5\nBo,oops,1\nCy,1\nDi,0.7,-0.9\n");
    ck_assert_int_eq(attempt("snnrun predict < new.csv").status, 1);
    const struct result blank = run("cat new.csv | snnrun predict --bad-rows blank --keep who");
    ck_assert_str_eq(blank.out, "who,label\nAnn,ant\nBo,\n,\nDi,bee\n");
    ASSERT_HAS(blank.err, "line 3");
    ASSERT_HAS(blank.err, "line 4");
    ASSERT_HAS(run("snnrun predict --bad-rows blank --json < new.csv").out, "{\"label\": null}\n");
}
END_TEST

TEST(row_numbers_are_no_input_of_a_model_without_names)
{
    test_write_text("two.net", "input 2\ndense 1\n");
    test_write_text("bare.csv", "5.5,1.5\n2.5,3.5\n");
    test_write_text("pandas.csv", ",0,1\n7,5.5,1.5\n3,2.5,3.5\n");
    test_write_text("r.csv", "\"\",\"V1\",\"V2\",\"y\"\n\"1\",5.5,1.5,9\n\"2\",2.5,3.5,8\n");
    run("snnc compile two.net && snnrun predict two.snn --data bare.csv > wanted");
    assert_refused("snnrun predict -q two.snn --data pandas.csv", 1, "--no-header or --header");
    run("snnrun predict two.snn --data pandas.csv --header | tail -n 2 | cmp - wanted");
    run("snnrun predict two.snn --data r.csv | tail -n 2 | cmp - wanted");
}
END_TEST

TEST(a_row_that_overflows_has_no_answer)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    run("snnrun train model.snn --data pets.csv --scale standard --activation identity " QUICK);
    test_write_text("new.csv", "a,b,label\n-0.8,0.5,ant\n-3e38,3e38,ant\n0.7,-0.9,bee\n");
    assert_refused("snnrun predict -q --data new.csv > answers", 1, "new.csv, line 3");
    assert_refused("snnrun eval -q --data new.csv", 1, "new.csv, line 3");
    ck_assert_str_eq(run("snnrun predict --data new.csv --bad-rows blank").out, "label\nant\n\"\"\nbee\n");

    snn_model *model = NULL;
    snn_predictor *predictor = NULL;
    double outputs[2][3], probabilities[3];
    ASSERT_OK(snn_model_load("model.snn", &model));
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_FAILS(snn_predict_f64(predictor, (const double[]){-3e38, 3e38, 0.7, -0.9}, 2, *outputs),
                 SNN_ERROR_DATA, "overflows");
    ck_assert_uint_eq(snn_model_classify(model, outputs[0], probabilities), SNN_NO_CLASS);
    ck_assert(isnan(probabilities[0]));
    ck_assert_uint_eq(snn_model_classify(model, outputs[1], probabilities), 1);
    size_t classes[2];
    double both[2][3];
    snn_model_classify_rows(model, *outputs, 2, classes, *both);
    ck_assert(classes[0] == SNN_NO_CLASS && classes[1] == 1);
    ck_assert(isnan(both[0][2]) && both[1][2] == probabilities[2]);
    snn_predictor_free(predictor);
    snn_model_free(model);
}
END_TEST

/* A target, and how the answer begins for the first of its two values. The rest is digits and marks. */
static const struct {
    const char *early, *late, *answer;
    size_t length;
} dates[] = {
    {"15.03.2024", "20.03.2024", "2024-03-15", 10},
    {"09:30", "11:00", "09:", 8},
    {"30:30", "32:00", "30:", 8},
    {"2024-03-15 09:30", "2024-03-15 11:00", "2024-03-15T09:", 19},
    {"2024-03-15T09:30+02:00", "2024-03-15T11:00+02:00", "2024-03-15T07:", 20},
};

TEST_EACH(a_date_is_answered_in_iso_form, COUNT_OF(dates))
{
    FILE *file = fopen("t.csv", "w");
    fputs("a,due\n", file);
    for (int row = 0; row < 200; row++)
        fprintf(file, "%d,%s\n", row % 2, row % 2 ? dates[_i].late : dates[_i].early);
    fclose(file);
    run("snnrun train model.snn --data t.csv " QUICK);
    const char *answer = run("echo 0 | snnrun predict").out;
    ck_assert_msg(!strncmp(answer, dates[_i].answer, strlen(dates[_i].answer)), "%s", answer);
    ck_assert_uint_eq(strlen(answer), dates[_i].length + 1);
    char *end;
    ck_assert(strtod(run("echo 0 | snnrun predict --raw").out, &end) > 0 && *end == '\n');
}
END_TEST

TEST(no_control_character_reaches_a_terminal)
{
    write_classes("pets.csv", "\033[2Jant",
                  "\302\233"
                  "1mbee",
                  "cat");
    run("snnrun train model.snn --data pets.csv " QUICK);
    test_write_text("new.csv", "wh\033[1mo,a,b\n\033]0;x\a,-0.8,0.5\nBo,0.7,-0.9\n");
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const int held = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    run("(snnrun predict --data new.csv --keep 1 --probabilities && snnrun predict --data new.csv --json && "
        "snnc inspect pets.csv && snnc inspect model.snn && snnrun eval --data pets.csv && echo END) > %s "
        "2>&1",
        ptsname(terminal));
    char shown[8192] = "";
    for (size_t size = 0; !strstr(shown, "END");) {
        const ssize_t got = read(terminal, shown + size, sizeof shown - 1 - size);
        ck_assert_int_gt(got, 0);
        size += (size_t)got;
    }
    ASSERT_HAS(shown, " [2Jant");
    ck_assert(!strpbrk(shown, "\033\a") && !strstr(shown, "\302\233"));
    ASSERT_HAS(run("snnrun predict --data new.csv").out, "\033[2Jant");
    close(held);
    close(terminal);
}
END_TEST

TEST(a_spreadsheet_gets_minus_inf_as_text)
{
    write_classes("pets.csv", "-inf", "-1", "cat");
    run("snnrun train model.snn --data pets.csv --task classify " QUICK);
    test_write_text("new.csv", "-0.8,0.5\n0.7,-0.9\n");
    ck_assert_str_eq(run("snnrun predict --data new.csv -o out.csv && cat out.csv").out, "\"'-inf\"\n-1\n");
}
END_TEST

TEST(the_baseline_counts_a_class_that_the_model_lacks)
{
    train_pets();
    test_write_text("new.csv", "a,b,label\n1,1,dog\n1,0.5,dog\n0.5,1,dog\n-1,1,ant\n");
    ck_assert_double_eq(json_value(run("snnrun eval --data new.csv --json").out, "baseline_accuracy"), 0.75);
}
END_TEST

TEST(the_baseline_keeps_digits_that_the_models_scale_loses)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv " QUICK);
    test_write_text("new.csv", "a,b,price\n1,1,100000000001\n1,0.5,100000000005\n");
    const char *scores = run("snnrun eval --data new.csv --json").out;
    ck_assert_double_eq(json_value(scores, "baseline_rmse"), 2);
    ck_assert_double_eq(json_value(scores, "baseline_mae"), 2);
}
END_TEST

TEST(labels_from_a_file_win_over_the_tables_own)
{
    train_pets();
    test_write_text("new.csv", "a,b,label\n-0.8,0.5,cat\n0.7,-0.9,cat\n");
    test_write_text("labels.csv", "label\nant\nbee\n");
    ck_assert_double_eq(
        json_value(run("snnrun eval --data new.csv --labels labels.csv --json").out, "accuracy"), 1);
}
END_TEST

TEST_EACH(the_worst_row_has_its_line_in_the_file, 2)
{
    train_pets();
    test_write_text("new.csv", "a,b,label\n-0.8,0.5,ant\n0.1,0.1,\n\n0.2,0.2,\n0.7,-0.9,cat\n0.7,-0.8,bee\n");
    run("snnc convert new.csv");
    const char *page =
        run("snnrun eval --data new.%s --report r.html > scores && cat r.html", _i ? "snnd" : "csv").out;
    ASSERT_HAS(page, ">line</th>");
    ASSERT_HAS(page, ">6</td><td>cat</td><td>bee</td>");
}
END_TEST
