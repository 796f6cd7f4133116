/* What `snnrun train` does with a model that is there already, and how it finds the data. */
#include <signal.h>
#include <unistd.h>

#include "tests/reference/dice.h"
#include "tests/tools/shell.h"

/* Prints far more JSON than a pipe holds, so the run cannot end before the test lets it. */
#define LONG_RUN \
    "--data pets.csv --hidden 8 --dropout 0.1 --epochs 500 --batch 50 --patience 0 --json --quiet"

static struct process start_long_run(const char *checkpoints)
{
    char command[256];
    snprintf(command, sizeof command, "snnrun train model.snn " LONG_RUN " --checkpoint-every %s",
             checkpoints);
    write_classes("pets.csv", "ant", "bee", "cat");
    struct process training = start(command);
    while (json_value(read_line(&training), "epoch") < 20)
        continue;
    return training;
}

static void assert_resumes_to_the_same_weights(void)
{
    const double done = inspected("model.snn", "epochs_done");
    ck_assert_msg(done > 0 && done < 500, "%g epochs were saved", done);
    ck_assert_double_eq(json_value(run("snnrun train model.snn --json").out, "epoch"), done + 1);
    run("snnrun train unbroken.snn " LONG_RUN);
    ck_assert_double_eq(inspected("model.snn", "epochs_done"), 500);
    ck_assert_double_eq(inspected("model.snn", "weights_crc32"), inspected("unbroken.snn", "weights_crc32"));
}

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

TEST_EACH(a_signal_saves_the_run, COUNT_OF(stop_signals))
{
    struct process training = start_long_run("1000");
    kill(training.id, stop_signals[_i]);
    ck_assert_int_eq(finish(&training), 128 + stop_signals[_i]);
    assert_resumes_to_the_same_weights();
}
END_TEST

TEST(a_closed_pipe_saves_the_run)
{
    struct process training = start_long_run("1000");
    fclose(training.out);
    training.out = NULL;
    ck_assert_int_eq(finish(&training), 128 + SIGPIPE);
    assert_resumes_to_the_same_weights();
}
END_TEST

TEST(a_model_is_locked_until_its_trainer_is_killed_and_then_resumes)
{
    struct process training = start_long_run("0");
    assert_refused("snnrun train model.snn", 1, "nother process");
    kill(training.id, SIGKILL);
    ck_assert_int_eq(finish(&training), 128 + SIGKILL);
    assert_resumes_to_the_same_weights();
}
END_TEST

TEST(no_other_writer_gets_at_a_model_that_is_being_trained)
{
    static const char *const writers[] = {
        "snnrun train soft-link.snn",
        "snnrun sweep model.snn --try seed=1-2",
        "snnc compile x.net -o model.snn --force",
        "snnc strip model.snn -o soft-link.snn --force",
    };
    struct process training = start_long_run("0");
    test_write_text("x.net", "input 2\ndense 3 softmax\n");
    run("ln -s model.snn soft-link.snn");
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        assert_refused(writers[i], 1, "nother process");

    /* A hard link has a lock of its own, but its first save makes it a file of its own too. */
    run("ln model.snn hard-link.snn && snnrun train hard-link.snn --lr 0.1 -q");
    kill(training.id, SIGKILL);
    finish(&training);
    assert_resumes_to_the_same_weights();
    ck_assert_str_eq(run("ls -A | grep '^[.].*snn' || true").out, "");
}
END_TEST

TEST(a_run_stays_with_its_file_when_its_link_is_pointed_at_another)
{
    write_prices("prices.csv");
    run("snnrun train other.snn --data prices.csv " QUICK
        " && cp other.snn before && ln -s first.snn model.snn");
    struct process training = start_long_run("1000");
    run("ln -sf other.snn model.snn");
    ck_assert_int_eq(finish(&training), 0);
    run("cmp other.snn before");
    ck_assert_double_eq(inspected("first.snn", "epochs_done"), 500);
}
END_TEST

#define ENDLESS_RUN                                                                                        \
    "--data pets.csv --hidden 8 --dropout 0.1 --schedule constant --batch 50 --patience 0 --json --quiet " \
    "--epochs "

/* It saves as often as it can, so most kills fall within a save. Every fourth has a rival for the file. */
TEST(two_hundred_kills_lose_no_bit)
{
    static const char command[] =
        "snnrun train model.snn --checkpoint-every 0 " ENDLESS_RUN "1000000 2>errors";
    struct dice dice = {1};
    size_t done = 1;
    write_classes("pets.csv", "ant", "bee", "cat");
    run("snnrun train model.snn " ENDLESS_RUN "1");
    for (int kills = 0; kills < 200; kills++) {
        struct process trainers[2] = {start(command)};
        ck_assert_double_eq(json_value(read_line(&trainers[0]), "epoch"), (double)done + 1);
        const int count = kills % 4 ? 1 : 2;
        if (count == 2)
            trainers[1] = start(command);
        for (int i = 0; i < count; i++) {
            usleep(dice_between(&dice, 0, 5000));
            kill(trainers[i].id, SIGKILL);
            finish(&trainers[i]);
        }
        snn_model *model = NULL;
        ASSERT_OK(snn_model_load("model.snn", &model));
        ck_assert_uint_ge(snn_model_epochs_done(model), done);
        done = snn_model_epochs_done(model);
        snn_model_free(model);
    }
    run("snnrun train model.snn " ENDLESS_RUN "%zu", done + 2);
    run("snnrun train unbroken.snn " ENDLESS_RUN "%zu", done + 2);
    ck_assert_uint_gt(done, 10);
    ck_assert_double_eq(inspected("model.snn", "weights_crc32"), inspected("unbroken.snn", "weights_crc32"));
}
END_TEST

TEST(the_same_seed_gives_the_same_bytes_with_any_threads)
{
    train_pets();
    run("snnrun train again.snn --data pets.csv --threads 1 " QUICK " && cmp model.snn again.snn");
    run("snnrun train other.snn --data pets.csv --seed 2 " QUICK);
    ck_assert_double_ne(inspected("other.snn", "weights_crc32"), inspected("model.snn", "weights_crc32"));
}
END_TEST

TEST(a_finished_run_says_how_to_go_on)
{
    train_pets();
    const struct result again = run("cp model.snn before && snnrun train model.snn --json");
    ASSERT_HAS(again.err, "--epochs");
    ck_assert_str_eq(again.out, "");
    run("snnrun train model.snn --data pets.csv " QUICK " && cmp model.snn before");
}
END_TEST

TEST(epochs_are_a_total_and_other_flags_apply_from_here_on)
{
    train_pets();
    const char *json = run("snnrun train model.snn --epochs 43 --lr 0.005 --json").out;
    ck_assert_double_eq(json_value(json, "epoch"), 41);
    ck_assert_uint_eq(count_lines(json), 3);
    ASSERT_HAS(run("snnc inspect model.snn").out, "\nlr 0.005\n");
}
END_TEST

TEST(data_is_known_by_its_values_not_its_name)
{
    train_pets();
    ck_assert_str_eq(
        run("snnc convert pets.csv -q -o x.snnd && snnrun train model.snn --data x.snnd --json").out, "");
}
END_TEST

TEST(other_data_starts_a_new_run_from_the_present_weights)
{
    train_pets();
    const struct result result =
        run("head -n 150 pets.csv > few.csv && snnrun train model.snn --data few.csv --json");
    ASSERT_HAS(result.err, "new run");
    ck_assert_double_eq(json_value(result.out, "epoch"), 1);
    ck_assert_double_lt(json_value(result.out, "loss"), 0.1); /* random weights give about ln 3 */
}
END_TEST

static const struct {
    const char *sed, *flags, *difference;
} misfits[] = {
    {"1s/b,/width,/", "", "\"b\""},
    {"s/cat/dog/", "", "dog"},
    {"s/ant/1.5/; s/bee/2.25/; s/cat/7.125/", "--task regress", "another task"},
    {"", "--hidden 4x4", "4x4"},
};

TEST_EACH(what_does_not_fit_the_model_takes_from_scratch, COUNT_OF(misfits))
{
    train_pets();
    run("cp model.snn before && sed '%s' pets.csv > other.csv", misfits[_i].sed);
    const struct result refused = attempt("snnrun train model.snn -q --data other.csv %s", misfits[_i].flags);
    ck_assert_int_eq(refused.status, 1);
    ASSERT_HAS(refused.err, misfits[_i].difference);
    ASSERT_HAS(refused.err, "--from-scratch");

    run("cmp model.snn before && snnrun train model.snn --data other.csv %s --from-scratch --epochs 2",
        misfits[_i].flags);
    ck_assert_double_eq(inspected("model.snn", "epochs_done"), 2);
}
END_TEST

TEST(the_last_data_and_its_table_flags_are_remembered_from_any_folder)
{
    write_prices("prices.csv");
    run("head -n 50 prices.csv > valid.csv && mkdir elsewhere");
    run("snnrun train model.snn --data prices.csv --valid valid.csv --target a " QUICK);
    const struct result again = run("cd elsewhere && snnrun train ../model.snn --epochs 41 --json");
    ck_assert_double_eq(json_value(again.out, "epoch"), 41);
    ck_assert_double_gt(json_value(again.out, "valid_r2"), 0.9);
    ASSERT_HAS(run("snnrun train model.snn --from-scratch --epochs 1").err, "to predict \"a\"");
}
END_TEST

static const struct {
    const char *command, *columns;
} fresh_starts[] = {
    {"train model.snn --from-scratch --data named.csv", "[\"b\", \"size\"], \"target_names\": [\"a\"]"},
    {"train model.snn --from-scratch --drop b", "[\"size\"], \"target_names\": [\"a\"]"},
    {"sweep model.snn --try seed=1 --drop b", "[\"size\"], \"target_names\": [\"a\"]"},
    {"train model.snn --from-scratch --data renamed.csv", "[\"c\", \"size\"], \"target_names\": [\"a\"]"},
    {"sweep model.snn --try seed=2 --data renamed.csv", "[\"c\", \"size\"], \"target_names\": [\"a\"]"},
    {"train model.snn --from-scratch --drop none", "[\"b\", \"leak\", \"size\"], \"target_names\": [\"a\"]"},
    {"train model.snn --from-scratch --target b", "[\"a\", \"leak\", \"size\"], \"target_names\": [\"b\"]"},
};

#define SMALL_TABLE "1,0.5,2,7\n2,0.25,4,8\n1,0.75,2,9\n2,0.5,4,7\n1,0.25,2,8\n"

TEST_EACH(a_fresh_start_keeps_the_target_and_the_drops_unless_told_otherwise, COUNT_OF(fresh_starts))
{
    test_write_text("named.csv", "a,b,leak,size\n" SMALL_TABLE);
    test_write_text("renamed.csv", "a,c,leak,size\n" SMALL_TABLE);
    run("snnrun train model.snn --data named.csv --target a --task regress --drop leak --epochs 1");
    run("snnrun %s --epochs 1", fresh_starts[_i].command);
    const char *json = run("snnc inspect model.snn --json").out;
    ASSERT_HAS(json, fresh_starts[_i].columns);
    ASSERT_HAS(json, "\"task\": \"regress\"");
}
END_TEST

TEST(a_fresh_start_keeps_the_drops_where_the_labels_have_a_file_of_their_own)
{
    test_write_text("named.csv", "a,b,leak,size\n" SMALL_TABLE);
    test_write_text("labels.csv", "rent\n1.5\n2.5\n1.25\n3.5\n2.25\n");
    run("snnrun train model.snn --data named.csv --labels labels.csv --drop leak --weight b --epochs 1");
    run("snnrun train model.snn --from-scratch --data named.csv --epochs 1");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "[\"a\", \"size\"], \"target_names\": [\"rent\"]");
    run("sed s/rent/price/ labels.csv >other.csv && snnrun train model.snn --from-scratch --labels "
        "other.csv");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "[\"a\", \"size\"], \"target_names\": [\"price\"]");
}
END_TEST

TEST_EACH(a_fresh_start_keeps_the_task_for_the_same_labels_and_guesses_it_for_others, 2)
{
    test_write_text("bare.csv", SMALL_TABLE);
    test_write_text("whole.csv", "1\n2\n1\n2\n1\n");
    test_write_text("copy.csv", "2\n1\n2\n1\n1\n");
    run("snnrun train model.snn --data bare.csv --labels whole.csv --task regress --epochs 1 %s",
        _i ? "--drop 3" : "");
    run("snnrun train model.snn --from-scratch --data bare.csv --labels whole.csv --epochs 1");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "\"task\": \"regress\"");
    run("snnrun train model.snn --from-scratch --labels copy.csv --epochs 1");
    ASSERT_HAS(run("snnc inspect model.snn --json").out, "\"task\": \"classify\"");
}
END_TEST

TEST_EACH(training_says_when_it_does_not_find_the_weights_of_the_rows, 2)
{
    test_write_text("named.csv", "a,b,leak,size\n" SMALL_TABLE);
    test_write_text("bare.csv", SMALL_TABLE);
    run("snnrun train model.snn --data named.csv --target a --task regress --weight b --epochs 1");
    const char *afresh = _i ? "--from-scratch" : "";
    ck_assert(!strstr(run("snnrun train model.snn --data named.csv --epochs 2 %s", afresh).err, "not found"));
    ASSERT_HAS(run("snnrun train model.snn --data bare.csv %s", afresh).err, "weights, \"b\", is not found");
}
END_TEST

TEST(a_fresh_start_on_a_table_without_names_repeats_the_first_run)
{
    test_write_text("bare.csv", SMALL_TABLE);
    run("snnrun train model.snn --data bare.csv --target 1 --drop 3 --categorical 4 --epochs 2");
    run("cp model.snn before && snnrun train model.snn --data bare.csv --from-scratch && cmp model.snn "
        "before");
}
END_TEST

TEST(another_optimizer_gets_its_own_defaults_but_keeps_a_rate_that_was_given)
{
    train_pets();
    ASSERT_HAS(run("snnrun train model.snn --optimizer sgd").err, "with lr 0.02 and weight-decay 0\n");
    run("snnrun train changed.snn --data pets.csv --epochs 2 && snnrun train new.snn --data pets.csv "
        "--epochs 2 --optimizer sgd");
    run("snnrun train changed.snn --from-scratch --optimizer sgd && cmp changed.snn new.snn");
}
END_TEST

TEST(scores_that_may_flatter_are_pointed_out)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv " QUICK " && head -n 150 prices.csv > few.csv");
    ck_assert_ptr_null(strstr(run("snnrun train model.snn --epochs 41").err, "flatter"));
    ASSERT_HAS(run("snnrun train model.snn --epochs 42 --holdout 0.3").err, "flatter");
    ck_assert_ptr_null(strstr(run("snnrun train model.snn --data few.csv").err, "flatter"));
    ASSERT_HAS(run("snnrun train model.snn --data prices.csv --group a").err, "flatter");
    test_write_text("relu.net", "input auto\ndense auto relu\nepochs 1\n");
    ASSERT_HAS(run("snnc compile relu.net && snnrun train relu.snn --data prices.csv").err, "not scaled");
}
END_TEST

TEST(validation_data_is_read_like_the_training_data)
{
    write_prices("prices.csv");
    test_write_text("valid.csv", "price,b,a\n1050,1,1\n950,-1,-1\n1050,1,1\n");
    run("snnrun train model.snn --data prices.csv --valid valid.csv " QUICK);
    ck_assert_double_gt(inspected("model.snn", "valid_r2"), 0.9);
}
END_TEST

TEST(without_data_it_takes_the_only_dataset_beside_the_model)
{
    write_prices("prices.csv");
    run("mkdir models && snnc convert prices.csv");
    assert_refused("snnrun train models/m.snn", 2, "no .snnd file beside models/m.snn");
    run("cp prices.snnd models/a.snnd && cp prices.snnd models/b.snnd");
    assert_refused("snnrun train models/m.snn", 2, "2 datasets beside models/m.snn (a.snnd, b.snnd)");
    ASSERT_HAS(run("rm models/a.snnd && snnrun train models/m.snn --epochs 1").err, "models/b.snnd");
    assert_refused("rm models/b.snnd && snnrun train models/m.snn", 1, "b.snnd, which is gone");
}
END_TEST

/* Twelve images of 2 x 2 bytes as IDX, dark and bright in turn, and their labels: `dark` and the other. */
static void write_images(const char *images_path, const char *labels_path, uint8_t dark)
{
    enum { ROWS = 12, PIXELS = 4 };
    uint8_t images[16 + ROWS * PIXELS] = {0, 0, 8, 3, 0, 0, 0, ROWS, 0, 0, 0, 2, 0, 0, 0, 2};
    uint8_t labels[8 + ROWS] = {0, 0, 8, 1, 0, 0, 0, ROWS};
    for (int i = 0; i < ROWS * PIXELS; i++)
        images[16 + i] = (uint8_t)(i / PIXELS % 2 * 200 + i);
    for (int row = 0; row < ROWS; row++)
        labels[8 + row] = (uint8_t)(row % 2 ^ dark);
    test_write_file(images_path, images, sizeof images);
    test_write_file(labels_path, labels, sizeof labels);
}

TEST(a_file_of_labels_is_remembered_with_its_data_and_for_no_other)
{
    run("mkdir old");
    write_images("old/images", "old/labels", 0);
    run("snnrun train old/model.snn --data old/images --labels old/labels " QUICK " && mv old new");
    const struct result again = run("snnrun train new/model.snn --epochs 41 --json");
    ck_assert_double_eq(json_value(again.out, "epoch"), 41);
    ck_assert_double_eq(json_value(run("snnrun eval new/model.snn --data new/images --json").out, "accuracy"),
                        1);

    write_images("other", "swapped", 1);
    assert_refused("snnrun eval new/model.snn -q --data other", 1, "--labels");
    const char *scores = run("snnrun eval new/model.snn --data new/images --labels swapped --json").out;
    ck_assert_double_eq(json_value(scores, "accuracy"), 0);
}
END_TEST

TEST(validation_data_never_gets_the_labels_of_the_training_data)
{
    write_images("images", "labels", 0);
    write_images("valid", "swapped", 1);
    assert_refused("snnrun train model.snn --data images --labels labels --valid valid -q", 1,
                   "snnc convert valid --labels FILE");
    run("snnc convert valid --labels swapped");
    run("snnrun train model.snn --data images --labels labels --valid valid.snnd " QUICK);
    ck_assert_double_eq(inspected("model.snn", "valid_accuracy"), 0);
}
END_TEST
