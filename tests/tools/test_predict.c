/* What `snnrun predict` writes, from a file, a pipe and a terminal. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/tools/shell.h"

#define NAMED_ROWS "who,b,a\n\"Doe, J.\",0.5,-0.8\nRoe,-0.9,0.7\n"

static const struct {
    const char *input, *flags, *output;
} layouts[] = {
    {"-0.8,0.5\n0.7,-0.9\n", "", "ant\nbee\n"},
    {"-0.8,0.5,cat\n", "", "ant\n"},
    {"-0.8,0.5\n", "--as pet", "pet\nant\n"},
    {"-0.8,0.5\n", "--keep last --row-number n", "1,0.5,ant\n"},
    {"-0.8,0.5\n", "--row-number ImageId --as Label", "ImageId,Label\n1,ant\n"},
    {NAMED_ROWS, "", "label\nant\nbee\n"},
    {NAMED_ROWS, "--keep who,3 --as pet", "who,a,pet\n\"Doe, J.\",-0.8,ant\nRoe,0.7,bee\n"},
    {NAMED_ROWS, "--json --keep who",
     "{\"who\": \"Doe, J.\", \"label\": \"ant\"}\n{\"who\": \"Roe\", \"label\": \"bee\"}\n"},
    {"a,b,label\n-0.8,0.5,cat\n", "--keep label", "label,predicted_label\ncat,ant\n"},
    {"a,b\n", "--probabilities", "label,p_ant,p_bee,p_cat\n"},
};

TEST(the_flags_lay_out_the_columns)
{
    train_pets();
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        test_write_text("new.csv", layouts[i].input);
        ck_assert_str_eq(run("snnrun predict --data new.csv %s", layouts[i].flags).out, layouts[i].output);
    }
    assert_refused("snnrun predict -q --as x,y < pets.csv", 2,
                   "--as gives 2 names, but the answer has 1 column");
    assert_refused("snnrun predict -q --raw --probabilities < pets.csv", 2, "--raw");
}
END_TEST

TEST(numbers_read_back_as_the_library_gives_them)
{
    train_pets();
    snn_model *model = NULL;
    snn_predictor *predictor = NULL;
    float want[3];
    ASSERT_OK(snn_model_load("model.snn", &model));
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, (const float[]){0.25F, -0.125F}, 1, want));
    snn_predictor_free(predictor);
    snn_model_free(model);

    char *raw = strdup(run("echo 0.25,-0.125 | snnrun predict --raw").out), *end = raw;
    for (size_t i = 0; i < COUNT_OF(want); i++, end++)
        ck_assert_float_eq(strtof(end, &end), want[i]);
    ck_assert_str_eq(end, "");
    ck_assert_str_eq(run("echo 0.25,-0.125 | snnrun predict --probabilities").out + strlen("bee,"), raw);
    free(raw);
}
END_TEST

TEST(a_regression_answers_in_its_own_units)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv " QUICK);
    ck_assert_double_eq_tol(strtod(run("echo 0.8,-0.6 | snnrun predict").out, NULL), 1110, 15);
    assert_refused("snnrun predict -q --probabilities < prices.csv", 2, "needs a classifier");
}
END_TEST

static const char *const endings[] = {"dense 1 sigmoid\nloss binary_cross_entropy",
                                      "dense 1\nloss binary_cross_entropy", "dense 2\nloss cross_entropy",
                                      "dense 2\nlog_softmax\nloss cross_entropy"};

TEST_EACH(probabilities_are_probabilities_however_the_network_ends, COUNT_OF(endings))
{
    write_classes("pets.csv", "no", "yes", "yes");
    run("printf 'input 2\n%s\nlr 0.1\nepochs 30\n' > model.net", endings[_i]);
    run("snnc compile model.net && snnrun train model.snn --data pets.csv");
    const char *json = run("echo 0.9,0.5 | snnrun predict --probabilities --json").out;
    ASSERT_HAS(json, "\"label\": \"yes\"");
    ck_assert_double_eq_tol(json_value(json, "p_yes"), 0.96, 0.05);
    ck_assert_double_eq_tol(json_value(json, "p_no") + json_value(json, "p_yes"), 1, 1e-6);
}
END_TEST

TEST(labels_stay_text)
{
    write_classes("odd.csv", "=1+1", "<b>", "\"a,\"\"b\"\"\"");
    test_write_text("new.csv", "-0.8,0.5\n0.7,-0.9\n0.6,0.8\n");
    run("snnrun train model.snn --data odd.csv " QUICK);

    const struct result plain = run("snnrun predict < new.csv");
    ck_assert_str_eq(plain.out, "\"=1+1\"\n<b>\n\"a,\"\"b\"\"\"\n");
    ASSERT_HAS(plain.err, "--spreadsheet");
    ASSERT_HAS(run("snnrun predict < new.csv -o out.csv && cat out.csv").out, "\"'=1+1\"\n<b>\n");
    ASSERT_HAS(run("snnrun predict < new.csv -o out.csv --no-spreadsheet && cat out.csv").out, "\"=1+1\"\n");
    ck_assert_str_eq(run("snnrun predict < new.csv --json").out,
                     "{\"label\": \"=1+1\"}\n{\"label\": \"<b>\"}\n{\"label\": \"a,\\\"b\\\"\"}\n");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "[\"<b>\", \"=1+1\", \"a,\\\"b\\\"\"]");
}
END_TEST

TEST(signs_and_signed_numbers_are_no_formulas)
{
    write_classes("signs.csv", "-1", "+", "+2.5");
    run("snnrun train model.snn --data signs.csv --task classify " QUICK);
    ck_assert_str_eq(run("printf '%%s\\n' -0.8,0.5 0.7,-0.9 0.6,0.8 | snnrun predict --spreadsheet").out,
                     "-1\n+\n+2.5\n");
}
END_TEST

TEST(a_pipe_gets_each_answer_before_it_sends_the_next_row)
{
    train_pets();
    struct process predictor = start("snnrun predict");
    fputs("-0.8,0.5\n", predictor.in);
    ck_assert_str_eq(read_line(&predictor), "ant\n");
    fputs("0.6,0.8\n", predictor.in);
    ck_assert_str_eq(read_line(&predictor), "cat\n");
    ck_assert_int_eq(finish(&predictor), 0);
}
END_TEST

TEST(a_reader_that_leaves_ends_it_in_silence)
{
    train_pets();
    const struct result result = run("yes 0.6,0.8 | snnrun predict -q | head -n 1");
    ck_assert_str_eq(result.out, "cat\n");
    ck_assert_str_eq(result.err, "");
}
END_TEST

TEST_EACH(an_interrupt_or_a_kill_leaves_the_old_answers_and_no_draft, 2)
{
    const int signal = _i ? SIGKILL : SIGINT;
    train_pets();
    run("mkdir out && echo old > out/answers");
    struct process predictor = start("snnrun predict -o out/answers");
    fputs("0.6,0.8\n", predictor.in);
    run("until find /proc/%d/fd -lname \"$PWD/out/*\" -exec cat {} + | grep -q cat; do sleep 0.01; done",
        predictor.id);
    kill(predictor.id, signal);
    ck_assert_int_eq(finish(&predictor), 128 + signal);
    ck_assert_str_eq(run("ls -A out && cat out/answers").out, "answers\nold\n");
}
END_TEST

TEST(a_terminal_gets_ten_held_out_rows_and_advice)
{
    train_pets();
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);

    const struct result sample = run("snnrun predict < %s", ptsname(terminal));
    ASSERT_HAS(sample.out, "true  predicted");
    ck_assert_uint_eq(count_lines(sample.out), 1 + 10);
    ASSERT_HAS(sample.err, "was not trained on");
    ASSERT_HAS(sample.err, "--data FILE");
    ASSERT_HAS(run("rm pets.csv && snnrun predict < %s", ptsname(terminal)).err, "--data FILE");
    close(terminal);
}
END_TEST
