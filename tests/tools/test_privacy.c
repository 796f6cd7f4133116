/* No command shows others what they could not see before. */
#include <sys/stat.h>

#include "tests/tools/shell.h"

static const char *files_that(const char *test)
{
    return run("find . -mindepth 1 -not -name '.*' %s", test).out;
}

TEST(whatever_is_made_from_a_private_model_is_private)
{
    umask(022);
    train_pets();
    run("chmod 600 model.snn && snnc strip model.snn -o small.snn && snnc export model.snn net.c && "
        "snnrun predict --data pets.csv -o answers && snnrun eval --data pets.csv --report eval.html && "
        "snnrun sweep model.snn --try lr=0.01,0.001 --epochs 2 --report sweep.html");
    ck_assert_str_eq(files_that("-perm /077"), "./pets.csv\n");
}
END_TEST

TEST(whatever_is_made_from_a_table_is_closed_to_those_who_cannot_read_it)
{
    umask(022);
    write_prices("prices.csv");
    run("chmod 640 prices.csv && snnc convert prices.csv && snnrun train model.snn --report "
        "page.html " QUICK);
    ck_assert_str_eq(files_that("-not -perm 640"), "");
}
END_TEST

TEST(standard_input_passes_on_its_privacy_too)
{
    umask(022);
    train_pets();
    run("chmod 600 pets.csv && snnc convert - < pets.csv && snnrun predict -o answers < pets.csv");
    ck_assert_str_eq(files_that("-perm /077"), "./model.snn\n");
}
END_TEST

TEST(what_one_group_may_read_is_not_opened_to_another)
{
    umask(022);
    write_prices("prices.csv");
    if (attempt("chmod 640 prices.csv && chgrp 61003 prices.csv").status != 0)
        test_skip("only root can give a file to any group");
    run("snnc convert prices.csv -o mine.snnd && chgrp 61003 . && chmod g+s . && snnc convert prices.csv -o "
        "ours.snnd");
    ck_assert_str_eq(run("stat -c %%a mine.snnd ours.snnd").out, "600\n640\n");
}
END_TEST

TEST(a_sweep_closes_its_folder_once_the_model_is_private)
{
    umask(022);
    train_pets();
    run("snnrun sweep model.snn --try seed=1-2 --epochs 1");
    ck_assert_str_eq(files_that("-not -perm -044"), "");
    run("chmod 600 model.snn && snnrun sweep model.snn --try seed=1-3 --epochs 1");
    ck_assert_str_eq(files_that("-type d -perm 700"), "./model.snn.sweep\n");
}
END_TEST

TEST(answers_and_reports_keep_the_owner_of_the_file_that_they_replace)
{
    train_pets();
    const char *write_both =
        "snnrun predict --data pets.csv -o answers && snnrun eval --data pets.csv --report page";
    run("%s && chmod 640 answers page", write_both);
    if (attempt("chown 61001:61003 answers page").status != 0)
        test_skip("only root can give a file away");
    ck_assert_str_eq(run("%s > /dev/null && stat -c %%u:%%g:%%a answers page", write_both).out,
                     "61001:61003:640\n61001:61003:640\n");
}
END_TEST

TEST(no_output_names_a_folder_that_the_user_did_not_type)
{
    train_pets();
    run("cp pets.csv valid.csv && snnrun train other.snn --data pets.csv --valid valid.csv " QUICK " && "
        "snnrun train model.snn --report a.html && snnrun train other.snn --report b.html && "
        "snnrun sweep model.snn --try seed=1-2 --epochs 1 --report c.html && snnc export model.snn net.c");
    ck_assert_str_eq(attempt("grep -rlF \"$(basename \"$PWD\")\" *").out, "");
    run("grep -q 'of pets.csv' a.html && grep -q 'of valid.csv' b.html");
}
END_TEST
