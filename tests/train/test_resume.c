/* Training a model file again: resuming to the same bytes, other recipes, other data, and the lock. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/model/checkpoint.h"
#include "format/model/model.h"
#include "tests/train/fixtures.h"

static const char *const recipes[] = {
    "hidden=12 epochs=12 holdout=0.2 patience=20",
    "hidden=12 epochs=12 optimizer=sgd momentum=0.9 holdout=0 batch=7 last-batch=drop",
    "hidden=12 epochs=12 optimizer=adam lr=0.1 schedule=plateau holdout=0.2 patience=4",
    "hidden=12 epochs=12 class-weights=balanced shuffle=off holdout=0 patience=3 fuse=off",
    "hidden=12 epochs=12 lr=0.1 schedule=constant holdout=0.2 patience=20 beta1=0.8 beta2=0.95 average=0.9",
    "hidden=40x12 epochs=12 holdout=0 patience=0 average=0.98 clip-norm=0.1 freeze=2",
};
enum { RECIPES = sizeof recipes / sizeof *recipes };

TEST_EACH(a_run_stopped_after_every_epoch_ends_in_the_same_bytes, RECIPES)
{
    snn_dataset *data = blobs(101, 3, 2, 1);
    ASSERT_OK(fit_file("whole.snn", data, recipes[_i], NULL));
    struct watch watch = {.stop_after = 1};
    ASSERT_OK(fit_file("cut.snn", data, recipes[_i], &watch));
    while (watch.outcome == SNN_OUTCOME_INTERRUPTED) {
        watch.stop_after++;
        ASSERT_OK(fit_file("cut.snn", data, watch.stop_after % 2 ? "threads=2 variant=2" : "", &watch));
        ASSERT_TOLD(watch, "resuming at epoch");
        ck_assert_ptr_null(strstr(watch.notices, "bits will differ"));
        ck_assert_uint_eq(watch.count, 1);
    }
    ck_assert_uint_gt(watch.stop_after, 3);
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

/* No chunk is as long as this epoch, however fast the machine. */
TEST(a_run_stopped_within_an_epoch_ends_in_the_same_bytes)
{
    const char *flags = "hidden=3 epochs=2 batch=1 holdout=0.01";
    snn_dataset *data = hillside(17000, 1);
    ASSERT_OK(fit_file("whole.snn", data, flags, NULL));
    struct watch watch = {.stop_within = true};
    ASSERT_OK(fit_file("cut.snn", data, flags, &watch));
    ck_assert(watch.outcome == SNN_OUTCOME_INTERRUPTED && watch.count == 0);
    ASSERT_OK(fit_file("cut.snn", data, flags, NULL));
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

static bool die_in_epoch_five(void *user, const snn_progress *progress)
{
    (void)user;
    if (progress->epoch == 5)
        raise(SIGKILL);
    return true;
}

TEST(a_killed_run_goes_on_from_its_last_checkpoint_and_leaves_no_lock)
{
    snn_dataset *data = blobs(101, 3, 2, 1);
    snn_settings *settings = settings_of(recipes[0]);
    ASSERT_OK(snn_settings_set(settings, "checkpoint-every", "0"));
    const pid_t child = fork();
    if (child == 0) {
        snn_trainer *trainer = NULL;
        if (snn_trainer_open("cut.snn", settings, &trainer) == SNN_OK)
            snn_trainer_fit(trainer, data, NULL, die_in_epoch_five, NULL);
        _exit(1);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));

    struct watch watch = {0};
    ASSERT_OK(fit_file("cut.snn", data, "", &watch));
    ck_assert_uint_eq(watch.epochs[0].epoch, 5);
    ASSERT_OK(fit_file("whole.snn", data, recipes[0], NULL));
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_settings_free(settings);
    snn_dataset_free(data);
}
END_TEST

TEST(a_second_trainer_is_locked_out)
{
    snn_trainer *first = NULL, *second = NULL;
    ASSERT_OK(snn_trainer_open("m.snn", NULL, &first));
    ASSERT_FAILS(snn_trainer_open("./m.snn", NULL, &second), SNN_ERROR_LOCKED, "m.snn");
    snn_trainer_free(first);
    ASSERT_OK(snn_trainer_open("m.snn", NULL, &second));
    snn_trainer_free(second);
}
END_TEST

TEST(a_checkpoint_that_cannot_be_written_is_an_error_and_the_old_one_is_whole)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    ASSERT_OK(fit_file("m.snn", data, "hidden=1024 epochs=1", NULL));
    ASSERT_OK(fit_file("before.snn", data, "hidden=1024 epochs=1", NULL));
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, usual.rlim_max}), 0);
    const snn_status status = fit_file("m.snn", data, "epochs=2", NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    ASSERT_FAILS(status, SNN_ERROR_IO, "m.snn");
    ck_assert(same_bytes("m.snn", "before.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(a_finished_run_says_so_and_more_epochs_continue_it)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    struct watch watch = {0};
    ASSERT_OK(fit_file("long.snn", data, "hidden=8 schedule=constant patience=0 epochs=6", NULL));
    ASSERT_OK(fit_file("m.snn", data, "hidden=8 schedule=constant patience=0 epochs=3", NULL));
    ASSERT_OK(fit_file("m.snn", data, "hidden=8", &watch));
    ck_assert(watch.outcome == SNN_OUTCOME_NOTHING_TO_DO && watch.count == 0);
    ASSERT_TOLD(watch, "--epochs with more than 3");
    ASSERT_OK(fit_file("m.snn", data, "epochs=6", &watch));
    ck_assert(watch.outcome == SNN_OUTCOME_FINISHED && watch.count == 3);
    ck_assert(same_bytes("m.snn", "long.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(lifting_an_early_stop_goes_on_from_the_latest_weights)
{
    const char *flags = "hidden=64 lr=0.02 schedule=constant epochs=200 holdout=0.3 patience=3";
    snn_dataset *data = blobs(120, 2, 3, 1);
    struct watch watch = {0};
    ASSERT_OK(fit_file("m.snn", data, flags, &watch));
    ck_assert_int_eq(watch.outcome, SNN_OUTCOME_STOPPED_EARLY);
    const size_t stopped = watch.count;
    ASSERT_OK(fit_file("m.snn", data, "epochs=201", &watch));
    ck_assert(watch.count >= 3 && watch.epochs[0].epoch == stopped + 1);

    ASSERT_OK(fit_file("m.snn", data, "patience=0 epochs=60", NULL));
    ASSERT_OK(fit_file("never.snn", data,
                       "hidden=64 lr=0.02 schedule=constant epochs=60 holdout=0.3 patience=0", NULL));
    ck_assert_uint_eq(file_crc32("m.snn"), file_crc32("never.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(any_recipe_flag_can_change_in_mid_run, 8)
{
    const char *changes[][2] = {{"lr", "0.5"},      {"batch", "13"},        {"optimizer", "sgd"},
                                {"holdout", "0.5"}, {"holdout", "0"},       {"loss", "mse"},
                                {"seed", "9"},      {"schedule", "plateau"}};
    snn_dataset *data = blobs(101, 3, 2, 1);
    struct watch unchanged = {0}, watch = {.stop_after = 4};
    ASSERT_OK(fit_file("whole.snn", data, recipes[0], &unchanged));
    ASSERT_OK(fit_file("m.snn", data, recipes[0], &watch));
    char text[32];
    snprintf(text, sizeof text, "%s=%s", changes[_i][0], changes[_i][1]);
    ASSERT_OK(fit_file("m.snn", data, text, &watch));
    ck_assert(watch.count == 8 && watch.epochs[0].loss != unchanged.epochs[4].loss);

    snn_model *model = load("m.snn");
    ASSERT_OK(snn_model_setting(model, changes[_i][0], text, sizeof text));
    ck_assert_str_eq(text, changes[_i][1]);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(other_data_starts_a_new_run_from_the_present_weights)
{
    snn_dataset *data = blobs(200, 3, 0.3F, 1), *other = blobs(150, 3, 0.3F, 2);
    struct watch first = {0}, second = {0};
    ASSERT_OK(fit_file("m.snn", data, "hidden=16 epochs=10 lr=0.02", &first));
    ASSERT_OK(fit_file("m.snn", other, "", &second));
    ASSERT_TOLD(second, "a new run starts from the present weights");
    ck_assert(second.count == 10 && second.epochs[0].epoch == 1);
    ck_assert_double_lt(second.epochs[0].loss, first.epochs[0].loss / 4);
    snn_dataset_free(data);
    snn_dataset_free(other);
}
END_TEST

static const char PETS[] = "size,age,label\n1.5,2,cat\n3.5,1,dog\n1.2,5,cat\n4.5,3,dog\n";

static const struct {
    const char *text, *reading, *training, *words;
} differences[] = {
    {"size,fur,label\n1.5,2,cat\n3.5,1,dog\n2.5,7,dog\n", "", "", "age"},
    {"size,age,label\n1.5,2,cat\n3.5,1,dog\n0.5,4,eel\n", "", "", "\"eel\""},
    {"size,age,label\n1.5,2,0.25\n3.5,1,7.5\n0.5,4,1.5\n", "task=regress", "", "--from-scratch"},
    {"size,age,fur,label\n1.5,2,7,cat\n3.5,1,2,dog\n2.5,7,4,dog\n", "", "", "fur"},
    {PETS, "", "hidden=5x3", "hidden 5x3"},
    {PETS, "", "activation=tanh", "activation tanh"},
    {PETS, "", "scale=none", "--scale"},
};

TEST_EACH(a_difference_is_named_and_from_scratch_settles_it, sizeof differences / sizeof *differences)
{
    snn_dataset *data = table("a.csv", PETS, "");
    snn_dataset *other = table("b.csv", differences[_i].text, differences[_i].reading);
    ASSERT_OK(fit_file("m.snn", data, "hidden=4 epochs=2", NULL));
    ASSERT_OK(fit_file("before.snn", data, "hidden=4 epochs=2", NULL));
    ASSERT_FAILS(fit_file("m.snn", other, differences[_i].training, NULL), SNN_ERROR_MISMATCH,
                 differences[_i].words);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), "--from-scratch"));
    ck_assert(same_bytes("m.snn", "before.snn"));

    char flags[64];
    snprintf(flags, sizeof flags, "from-scratch=on epochs=3 %s", differences[_i].training);
    struct watch watch = {0};
    ASSERT_OK(fit_file("m.snn", other, flags, &watch));
    ck_assert_uint_eq(watch.count, 3);
    snn_dataset_free(data);
    snn_dataset_free(other);
}
END_TEST

TEST(from_scratch_repeats_the_first_run_and_a_seed_reaches_a_compiled_model)
{
    const char *nets[] = {"input 4\ndense 9 relu\ndense 3 softmax\nepochs 3\nseed 5\n",
                          "input 4\ndense 9 relu\ndense 3 softmax\nepochs 3\n"};
    const char *paths[] = {"a.snn", "b.snn"};
    snn_dataset *data = blobs(60, 3, 1, 1);
    for (int i = 0; i < 2; i++) {
        snn_model *model = parse(nets[i]);
        ASSERT_OK(snn_model_save(model, paths[i]));
        snn_model_free(model);
        ASSERT_OK(fit_file(paths[i], data, i ? "seed=5" : "", NULL));
    }
    ck_assert_uint_eq(file_crc32("a.snn"), file_crc32("b.snn"));
    struct watch watch = {0};
    ASSERT_OK(fit_file("a.snn", data, "from-scratch=on", &watch));
    ck_assert(watch.count == 3 && file_crc32("a.snn") == file_crc32("b.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(a_run_from_a_missing_device_goes_on_and_says_that_the_bits_will_differ)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    struct watch watch = {.stop_after = 1};
    ASSERT_OK(fit_file("m.snn", data, "hidden=8 epochs=3", &watch));
    snn_model *model = load("m.snn");
    model->member.checkpoint->plan =
        (struct run_plan){.device = DEVICE_CUDA, .variant = 99, .strategy = "unheard-of"};
    ASSERT_OK(snn_model_save(model, "m.snn"));
    ASSERT_OK(fit_file("m.snn", data, "device=auto", &watch));
    ASSERT_TOLD(watch, "bits will differ");
    ck_assert_int_eq(watch.outcome, SNN_OUTCOME_FINISHED);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_run_keeps_the_instructions_that_it_began_with)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    struct watch watch = {.stop_after = 1};
    ASSERT_OK(fit_file("whole.snn", data, "hidden=40 epochs=3 instructions=plain", NULL));
    ASSERT_OK(fit_file("cut.snn", data, "hidden=40 epochs=3 instructions=plain", &watch));
    ASSERT_OK(fit_file("cut.snn", data, "", NULL));
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST(the_datas_path_moves_with_the_folder)
{
    ck_assert(mkdir("old", 0700) == 0 && mkdir("old/data", 0700) == 0 && mkdir("old/dat", 0700) == 0);
    snn_dataset *data = table("old/data/pets.csv", PETS, ""), *valid = table("old/dat/more.csv", PETS, "");
    ASSERT_OK(fit_file("old/dat/m.snn", data, "hidden=4 epochs=1", &(struct watch){.valid = valid}));
    ck_assert_int_eq(rename("old", "new"), 0);

    snn_model *model = load("new/dat/m.snn");
    char *data_path = realpath("new/data/pets.csv", NULL), *valid_path = realpath("new/dat/more.csv", NULL);
    ck_assert_str_eq(snn_model_data_path(model), data_path);
    ck_assert_str_eq(snn_model_valid_path(model), valid_path);
    free(data_path);
    free(valid_path);
    snn_model_free(model);
    snn_dataset_free(data);
    snn_dataset_free(valid);
}
END_TEST

TEST_EACH(a_checkpoint_that_makes_no_sense_is_refused, 4)
{
    snn_dataset *data = blobs(60, 3, 1, 1);
    ASSERT_OK(fit_file("m.snn", data, "hidden=8 epochs=3", &(struct watch){.stop_after = 1}));
    snn_model *model = load("m.snn");
    struct checkpoint *checkpoint = model->member.checkpoint;
    checkpoint->state.holdout = _i == 0 ? 2 : checkpoint->state.holdout;
    checkpoint->best.epoch += _i == 1 ? 5 : 0;
    checkpoint->state.position = _i == 2 ? 1 << 20 : 0;
    if (_i == 3)
        memset(checkpoint->plan.strategy, 'x', sizeof checkpoint->plan.strategy);
    ASSERT_OK(snn_model_save(model, "m.snn"));
    ASSERT_FAILS(fit_file("m.snn", data, "", NULL), SNN_ERROR_FORMAT, _i == 2 ? "checkpoint" : "CKPT");
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
