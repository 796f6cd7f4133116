/* No command loses a model, an input or a protected file, unless --force asks for it. */
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/tools/shell.h"

#define REMEMBER_FILES "cksum * > .before"
#define COMPARE_FILES "cksum * | cmp - .before"

TEST(an_output_never_replaces_an_input_a_model_or_its_data)
{
    static const struct {
        const char *command, *words;
    } calls[] = {
        {"snnc convert pets.csv -o ./pets.csv", "is the input"},
        {"snnc convert pets.csv -o hard-link", "is the input"},
        {"snnc convert other.csv --labels pets.csv -o soft-link", "is the input"},
        {"snnc convert pets.csv -o other.csv", "is no dataset"},
        {"snnc convert pets.csv -o model.snn", "holds a model"},
        {"snnc compile x.net -o x.net --force", "is the input"},
        {"snnc strip model.snn -o pets.csv --force", "is no model"},
        {"snnrun predict -o other.csv < other.csv", "is the input"},
        {"snnrun predict -o model.snn < other.csv", "holds a model"},
        {"snnrun predict -o pets.snnd < other.csv", "holds a dataset"},
        {"snnrun predict -o pets.csv < other.csv", "the model's own data"},
        {"snnrun eval --data other.csv --report other.csv", "is the input"},
        {"snnrun train model.snn -q --report model.snn", "holds a model"},
        {"snnrun train model.snn -q --epochs 41 --report pets.csv", "the model's own data"},
        {"snnrun train model.snn -q --epochs 41 --valid other.csv --report other.csv", "is the input"},
        {"snnrun train model.snn -q --epochs 41 --report other.csv", "was not written by snn"},
        {"snnrun sweep model.snn -q --try seed=1-2 --report pets.snnd", "holds a dataset"},
    };
    train_pets();
    test_write_text("x.net", "input 2\ndense 3 softmax\n");
    run("cp pets.csv other.csv && ln pets.csv hard-link && ln -s pets.csv soft-link && snnc convert "
        "pets.csv");
    run(REMEMBER_FILES);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_refused(calls[i].command, 2, calls[i].words);
    run(COMPARE_FILES);
}
END_TEST

TEST(a_command_replaces_what_it_wrote_before)
{
    train_pets();
    run("echo damaged > pets.snnd");
    for (int time = 0; time < 2; time++)
        run("snnc convert pets.csv && snnc convert pets.csv -o pets.bin && snnc export model.snn -o net.c && "
            "snnrun predict --data pets.csv -o answers.csv && snnc strip model.snn -o small.snn && "
            "snnc strip model.snn -o small.snn --weights int8 && "
            "snnc strip model.snn -o small.snn --weights fp16");
    ck_assert_str_eq(
        run("snnc strip model.snn -o small.snn --json && snnc export model.snn net.c --json").out,
        "{\"file\": \"small.snn\", \"written\": true}\n{\"file\": \"net.c\", \"written\": true}\n");
    ck_assert_double_eq(inspected("pets.snnd", "rows"), 240);
}
END_TEST

TEST(strip_needs_force_to_replace_weights_or_training_that_would_be_lost)
{
    static const char *const outputs[] = {"model.snn", "twin.snn", "stripped.snn", "cut.snn"};
    train_pets();
    run("cp model.snn twin.snn && head -c 700 model.snn > cut.snn && snnc strip model.snn -o small.snn");
    run("snnrun train other.snn --data pets.csv --seed 2 " QUICK " && snnc strip other.snn -o stripped.snn");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        char command[64];
        snprintf(command, sizeof command, "snnc strip model.snn -o %s", outputs[i]);
        run(REMEMBER_FILES);
        assert_refused(command, 1, "--force");
        run(COMPARE_FILES " && %s --force && cmp small.snn %s", command, outputs[i]);
    }
}
END_TEST

TEST(answers_for_a_descriptor_are_appended_where_the_shell_appends)
{
    train_pets();
    run("echo earlier > log && snnrun predict -o /dev/stdout < pets.csv >> log && "
        "snnrun predict -o /dev/fd/3 < pets.csv 3>> log && snnrun predict -o /proc/self/fd/4 < pets.csv 4>> "
        "log");
    ck_assert_uint_eq(count_lines(run("cat log").out), 1 + 3 * (1 + 240));
}
END_TEST

TEST(what_is_read_only_is_refused_before_any_training)
{
    train_pets();
    run("echo old > answers && chmod 444 model.snn answers && " REMEMBER_FILES);
    /* The programs that root starts from here on heed permissions too. */
    ck_assert(geteuid() != 0 || prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0);
    assert_refused("snnrun train model.snn -q --epochs 50 --json >> .epochs", 1,
                   "model.snn: Permission denied");
    assert_refused("snnrun sweep model.snn -q --try seed=1-2", 1, "model.snn: Permission denied");
    assert_refused("snnrun train new.snn -q --data pets.csv --report no/such.html", 1, "no/such.html");
    assert_refused("snnrun predict -o answers < pets.csv", 1, "answers: Permission denied");

    run("chmod 644 model.snn && mkdir .folder && cp model.snn .folder && chmod 555 .folder");
    assert_refused("snnrun train .folder/model.snn -q --epochs 50 --json >> .epochs", 1, "Permission denied");
    run("snnrun predict .folder/model.snn < pets.csv && chmod 755 .folder");
    run("test ! -s .epochs && cmp model.snn .folder/model.snn && " COMPARE_FILES);
}
END_TEST

TEST(a_file_that_snn_did_not_write_takes_force)
{
    static const char *const commands[] = {
        "snnc export model.snn -o main.c",
        "snnc export model.snn -o mine.c",
        "snnrun eval --data pets.csv --report index.html",
        "snnrun train model.snn -q --report index.html",
        "snnrun sweep model.snn -q --try seed=1-2 --epochs 1 --report index.html",
        "snnrun predict --data pets.csv -o other.csv",
        "snnrun predict --data pets.csv -o packed.gz",
        "snnrun predict --data pets.csv -o notes.txt",
        "snnrun predict --data pets.csv -o towns.csv",
    };
    train_pets();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        test_write_text("main.c", "int main(void) { return 0; }\n");
        test_write_text("mine.h", "void mine(void);\n");
        test_write_text("index.html", "<!DOCTYPE html>\n<p>Mine</p>\n");
        test_write_text("other.csv", "b,a\n1,2\n");
        test_write_text("notes.txt", "Monday\n\nCall the vet about Rex\n");
        test_write_text("towns.csv", "town;people\nOslo;700000\n");
        run("gzip < main.c > packed.gz && " REMEMBER_FILES " 2> /dev/null || true");
        assert_refused(commands[i], 2, "--force");
        run("cksum * 2> /dev/null | cmp - .before && %s --force && %s", commands[i], commands[i]);
    }
}
END_TEST

TEST_EACH(export_replaces_its_own_weights_but_not_another_programs, 2)
{
    const char *name = _i ? "net.safetensors" : "net.onnx";
    train_pets();
    if (attempt("snnc export model.snn %s", name).status != 0)
        test_skip("this snnc has no ONNX or safetensors");
    run("snnc export model.snn %s && sed -i s/snn/own/g %s", name, name);
    ASSERT_HAS(attempt("snnc export model.snn %s", name).err, "was not written by snn");
}
END_TEST

TEST_EACH(answers_never_replace_the_table_behind_the_models_dataset, 2)
{
    write_prices("named.csv");
    run("tail -n +%d named.csv > flats.csv && head -n 5 flats.csv > new.csv", 1 + _i);
    run("snnc convert flats.csv && snnrun train model.snn " QUICK " && " REMEMBER_FILES);
    assert_refused("snnrun predict --data new.csv -o flats.csv", 2, "a table of the model's inputs");
    assert_refused("snnrun predict --data new.csv --keep 1-2 -o flats.csv", 2,
                   "a table of the model's inputs");
    run(COMPARE_FILES);
    run("for time in 1 2; do snnrun predict --data new.csv --keep 1-2 -o answers.csv || exit 1; done");
}
END_TEST

TEST_EACH(answers_replace_earlier_ones_of_any_layout, 2)
{
    train_pets();
    run("tail -n +%d pets.csv > new.csv", 1 + _i);
    run("for flags in --probabilities --raw '--keep 1' --json '--row-number n' ''; do "
        "snnrun predict --data new.csv -o answers.csv $flags || exit 1; done");
}
END_TEST

TEST(an_empty_input_leaves_the_old_answers)
{
    train_pets();
    run("snnrun predict --data pets.csv -o answers && touch empty && " REMEMBER_FILES);
    assert_refused("snnrun predict -q --data empty -o answers", 1, "answers stays as it is");
    assert_refused("snnrun predict -q --as pet -o answers < empty", 1, "answers stays as it is");
    run(COMPARE_FILES);
}
END_TEST

TEST(a_trained_model_takes_the_dataset_beside_it_only_if_that_is_its_own)
{
    write_prices("fit.csv");
    run("snnc convert fit.csv && snnrun train model.snn " QUICK " && snnc strip model.snn -o small.snn");
    run("mv fit.snnd moved && head -n 50 fit.csv | snnc convert - -o test.snnd && " REMEMBER_FILES);
    assert_refused("snnrun train model.snn", 1, "fit.snnd, which is gone");
    assert_refused("snnrun sweep model.snn --try seed=1-2", 1, "fit.snnd, which is gone");
    assert_refused("snnrun train small.snn", 2, "name the data with --data");
    ASSERT_HAS(run(COMPARE_FILES " && mv moved test.snnd && snnrun train model.snn").err,
               "holds the same data");
}
END_TEST

TEST(no_notice_ends_up_in_a_file_when_standard_error_is_closed)
{
    train_pets();
    test_write_text("empty.csv", "a,b\n");
    run("snnrun predict -o open < empty.csv && snnrun predict -o closed < empty.csv 2>&- && cmp open closed");
    run("snnc convert - -o open.snnd < pets.csv && snnc convert - -o closed.snnd < pets.csv 2>&- && "
        "cmp open.snnd closed.snnd");
    assert_refused("snnrun predict --data pets.csv >&-", 1, "cannot write standard output");
}
END_TEST

/* The epochs fill the pipe, so the run is still under way when its data changes. */
TEST_EACH(a_dataset_that_is_overwritten_during_training_is_not_trained_on, 2)
{
    write_prices("prices.csv");
    run("(cat prices.csv; for i in $(seq 200); do tail -n +2 prices.csv; done) | snnc convert - -o "
        "data.snnd");
    struct process trainer =
        start("snnrun train model.snn --hidden none --batch 256 --epochs 200 --patience 0 "
              "--memory 200K --checkpoint-every 0 --json -q 2> errors");
    read_line(&trainer);
    run(_i ? ": > data.snnd" : "dd if=/dev/zero of=data.snnd bs=4k seek=1 count=50 conv=notrunc");
    ck_assert_int_eq(finish(&trainer), 1);
    ASSERT_HAS(run("cat errors").out, "while it was being read");
    run("snnrun predict --data prices.csv");
}
END_TEST

/* Converting a million rows takes far longer than noticing that it has begun to write. */
TEST(an_interrupted_conversion_leaves_no_draft)
{
    run("mkdir out && seq 1000000 | sed 's/.*/&.5,1&.25/' > long.csv");
    struct process converter = start("snnc convert long.csv -q -o out/long.snnd");
    run("until [ -e out/long.snnd ] || find /proc/%d/fd -lname \"$PWD/out/*\" | grep -q .; do :; done",
        converter.id);
    kill(converter.id, SIGINT);
    const bool too_late = finish(&converter) == 0;
    const char *left = run("ls -A out").out;
    ck_assert_msg(!strcmp(left, "long.snnd\n") || (!too_late && !*left), "it left %s", left);
}
END_TEST
