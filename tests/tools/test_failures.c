/* Each wrong call and each failure gets one clear message and its status, and loses nothing. */
#include <stdlib.h>

#include "tests/tools/shell.h"

/* Files stop growing at 512 bytes, as if the disk were full. */
#define FULL_DISK "ulimit -f 1; "

static const struct {
    const char *command, *words;
} wrong_calls[] = {
    {"snnrun trian model.snn", "did you mean train?"},
    {"snnc frobnicate", "snnc --help"},
    {"snnc train model.snn", "try \"snnrun train\""},
    {"snnrun convert a.csv", "try \"snnc convert\""},
    {"snnrun train a.snn --drop a --drop b", "--drop is given 2 times"},
    {"snnc convert a.csv --target a --target b", "--target is given 2 times"},
    {"snnc convert a.csv -o -", "needs a file"},
    {"snnrun train", "train needs a model"},
    {"snnrun train a.snn b.snnd", "\"b.snnd\" is one word too many"},
    {"snnrun train a.snn --epoch 3", "did you mean --epochs?"},
    {"snnrun train a.snn --epochs", "--epochs needs a value"},
    {"snnrun train a.snn --epochs many", "epochs"},
    {"snnrun train a.snn --lr -1", "lr"},
    {"snnrun train a.snn --optimizer lion", "adamw"},
    {"snnrun predict --epochs 3", "no flag --epochs"},
    {"snnrun eval", "--data"},
    {"snnc strip a.snn", "-o"},
    {"snnc strip a.snn -o b.snn --weights int4", "fp16"},
    {"snnrun bench", "--widths"},
    {"snnrun bench model.snn --widths 4x2", "model.snn has its own"},
    {"snnrun bench --widths 784", "--widths"},
    {"snnrun bench --widths 4x0x2", "--widths"},
    {"snnrun bench --widths 4x2x", "--widths"},
    {"snnrun bench --widths 4x2 --loss hinge", "--loss"},
    {"snnrun bench --widths 4x2 --on-device", "--predict"},
    {"snnrun bench --widths 4x2 --predict --on-device --device cpu", "--device cuda"},
    {"snnrun predict --precision int8", "fp16"},
    {"snnrun bench --widths 4x2 --rows 1e3", "--rows"},
};

TEST_EACH(a_wrong_call_has_status_2, COUNT_OF(wrong_calls))
{
    assert_refused(wrong_calls[_i].command, 2, wrong_calls[_i].words);
    ck_assert_str_eq(run("ls").out, "");
}
END_TEST

TEST(the_help_has_every_command_and_setting)
{
    ck_assert_int_eq(attempt("snnrun").status, 2);
    ASSERT_HAS(run("snnrun --help").out, "  predict ");
    ck_assert_str_eq(run("snnc --version").out, "snnc " SNN_VERSION "\n");
    const char *help =
        run("snnrun help train && snnrun help predict && snnc help import && snnc help export").out;
    const snn_setting_info *setting = NULL;
    for (size_t i = 0; (setting = snn_setting_at(i)); i++) {
        char flag[64];
        snprintf(flag, sizeof flag, "\n  --%s ", setting->name);
        ASSERT_HAS(help, flag);
    }
}
END_TEST

static const struct {
    const char *damage, *words;
} bad_models[] = {
    {"head -c 700 model.snn > bad.snn", "cut short"},
    {"cp model.snn bad.snn && printf xxxx | dd of=bad.snn bs=1 seek=700 conv=notrunc", "damaged"},
    {"cp pets.csv bad.snn", "not a"},
    {"snnc convert pets.csv -o x.snnd && mv x.snnd bad.snn", "dataset"},
};

TEST_EACH(a_bad_model_is_never_used_or_replaced, COUNT_OF(bad_models))
{
    train_pets();
    run("%s && cp bad.snn before", bad_models[_i].damage);
    assert_refused("snnrun predict bad.snn < pets.csv > answers", 1, bad_models[_i].words);
    assert_refused("snnrun eval bad.snn --data pets.csv", 1, "bad.snn");
    assert_refused("snnrun train bad.snn --data pets.csv", 1, bad_models[_i].words);
    run("test ! -s answers && cmp bad.snn before");
}
END_TEST

TEST(a_table_in_the_place_of_the_model_is_pointed_to_its_flag)
{
    write_prices("prices.csv");
    assert_refused("snnrun predict prices.csv", 1, "--data");
    assert_refused("snnrun train prices.csv", 1, "--data");
    assert_refused("echo input 2 > y.net && snnrun train y.net", 1, "snnc compile y.net");
}
END_TEST

TEST(a_missing_file_is_named)
{
    assert_refused("snnrun predict", 1, "model.snn");
    assert_refused("snnc inspect nothing.snnd", 1, "nothing.snnd");
    assert_refused("snnrun train model.snn --data nothing.csv", 1, "nothing.csv");
    ck_assert_str_eq(run("ls").out, "");
}
END_TEST

TEST(a_bad_cell_is_named_by_line_and_column)
{
    train_pets();
    run("snnc convert pets.csv && cp pets.snnd before && echo earlier > answers.csv");
    run("sed '100s/,[^,]*,/,1.2.3,/' pets.csv > bad.csv");
    assert_refused("snnc convert bad.csv -q -o pets.snnd", 1, "line 100, column 2");
    assert_refused("snnrun predict -q --data bad.csv -o answers.csv", 1, "line 100, column 2");
    ck_assert_str_eq(run("cmp pets.snnd before && cat answers.csv*").out, "earlier\n");
    ck_assert_uint_eq(count_lines(attempt("snnrun predict < bad.csv").out), 99);
}
END_TEST

TEST(data_that_does_not_fit_the_model_is_refused)
{
    train_pets();
    assert_refused("printf 'a,label\\n1,ant\\n' | snnrun predict -q", 1, "\"b\"");
    assert_refused("printf '1,2,3,4,5\\n' | snnrun predict -q", 1, "5 columns");
    assert_refused("printf 'a,b\\n1,2\\n' | snnrun eval -q --data -", 1, "no target");
}
END_TEST

TEST(a_loss_that_turns_nan_leaves_the_last_good_weights)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv --optimizer sgd " QUICK);
    const double weights = inspected("model.snn", "weights_crc32");
    assert_refused("snnrun train model.snn -q --epochs 200 --lr 1e9", 1, "--lr");
    ck_assert_double_eq(inspected("model.snn", "weights_crc32"), weights);
}
END_TEST

TEST(a_missing_gpu_is_an_error_only_when_asked_for)
{
    write_prices("prices.csv");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const bool built_without = strstr(run("snnrun devices").out, "built without CUDA") != NULL;
    assert_refused("snnrun train model.snn --data prices.csv --device cuda " QUICK, 1,
                   built_without ? "built without CUDA" : "NVIDIA driver");
    ck_assert_str_eq(run("ls").out, "prices.csv\n");
    ASSERT_HAS(run("snnrun devices").out, "not usable: ");
    run("snnrun train model.snn --data prices.csv --device auto " QUICK);
}
END_TEST

static const char *const writers[] = {
    FULL_DISK "snnrun train model.snn -q --epochs 41",
    FULL_DISK "snnrun train model.snn -q --report old.html",
    FULL_DISK "snnrun predict -q --data pets.csv -o old",
    FULL_DISK "snnc convert -q pets.csv -o pets.snnd",
    FULL_DISK "snnc strip -q model.snn -o model.snn --force",
};

TEST_EACH(a_full_disk_leaves_every_file_as_it_was, COUNT_OF(writers))
{
    train_pets();
    run("snnc convert pets.csv && echo old > old && snnrun train model.snn --report old.html");
    run("cksum * > .before");
    assert_refused(writers[_i], 1, "File too large");
    run("cksum * | cmp - .before");
}
END_TEST

TEST(results_that_cannot_be_written_are_a_failure)
{
    train_pets();
    assert_refused("snnrun predict -q < pets.csv > /dev/full", 1, "No space left");
    assert_refused("snnrun predict -q < pets.csv -o /dev/full", 1, "No space left");
    assert_refused("snnc inspect model.snn > /dev/full", 1, "No space left");
    assert_refused("snnrun train model.snn -q --epochs 500 --json > /dev/full", 1, "No space left");
    ck_assert_double_gt(inspected("model.snn", "epochs_done"), 40);
}
END_TEST
