/* Fits that several ranks share, against the fit of one process. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/train/threads.h"

static const double TOLERANCE = 2e-4; /* the reference's */

#define LAYERS "input 4\ndense 19 tanh\ndropout 0.2\nlayer_norm\ndense 9 gelu\n"
#define CLASSIFIER LAYERS "dense 3 softmax\noptimizer sgd\nlr 0.1\nepochs 3\nbatch 16\n"
#define REGRESSOR LAYERS "dense 1\noptimizer sgd\nlr 0.02\nepochs 3\nbatch 16\n"

/* What a rank does not set is that of rank 0. */
static struct rank {
    const char *path, *flags;
    const snn_dataset *data;
    struct watch watch;
    snn_status status;
    char error[1024];
} ranks[MOST_RANKS];

static void fit_rank(void *user, const snn_ranks *place)
{
    (void)user;
    struct rank *own = &ranks[place->rank];
    own->watch.ranks = place;
    own->status = fit_file(own->path ? own->path : ranks->path, own->data ? own->data : ranks->data,
                           own->flags ? own->flags : ranks->flags, &own->watch);
    snprintf(own->error, sizeof own->error, "%s", snn_last_error());
}

static void set_job(const char *path, const snn_dataset *data, const snn_dataset *valid, const char *flags)
{
    for (size_t i = 0; i < MOST_RANKS; i++)
        ranks[i] = (struct rank){.watch.valid = valid};
    ranks[0] = (struct rank){path, flags, data, .watch.valid = valid};
}

static void all_end(uint32_t count, snn_outcome outcome)
{
    run_ranks(count, 0, fit_rank, NULL);
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        ck_assert_msg(rank->status == SNN_OK, "%s", rank->error);
        ck_assert_int_eq(rank->watch.outcome, outcome);
    }
}

static void all_fail(uint32_t count, snn_status status, const char *words)
{
    run_ranks(count, 0, fit_rank, NULL);
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        ck_assert_msg(rank->status == status && strstr(rank->error, words), "%d: %s", rank->status,
                      rank->error);
        ck_assert_int_eq(rank->watch.outcome, SNN_OUTCOME_NONE);
    }
}

/* Saves the same untrained model as start.snn, alone.snn and shared.snn. */
static void make_models(const char *net)
{
    snn_model *model = parse(net);
    ASSERT_OK(snn_model_save(model, "start.snn"));
    ASSERT_OK(snn_model_save(model, "alone.snn"));
    ASSERT_OK(snn_model_save(model, "shared.snn"));
    snn_model_free(model);
}

static void assert_near(double got, double want)
{
    ck_assert_msg(isnan(want) ? isnan(got) : fabs(got - want) <= TOLERANCE * fmax(fabs(want), 0.1),
                  "%g, not %g", got, want);
}

static void assert_follows(const struct watch *got, const struct watch *want)
{
    ck_assert_uint_eq(got->count, want->count);
    for (size_t i = 0; i < want->count; i++) {
        ck_assert_uint_eq(got->epochs[i].step, want->epochs[i].step);
        assert_near(got->epochs[i].loss, want->epochs[i].loss);
        assert_near(got->epochs[i].valid_loss, want->epochs[i].valid_loss);
        assert_near(got->epochs[i].valid_accuracy, want->epochs[i].valid_accuracy);
        assert_near(got->epochs[i].valid_r2, want->epochs[i].valid_r2);
    }
}

static snn_dataset *weighted_rows(size_t rows, uint32_t seed)
{
    char text[8192] = "a,b,c,d,mass,label\n";
    for (uint32_t row = 0, at = seed * 1000; row < rows; row++, at += 5)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%.3f,%.3f,%.3f,%.3f,%.3f,%c\n", noise(at),
                 noise(at + 1), noise(at + 2), noise(at + 3) + row % 5 % 3, 2 + 2 * noise(at + 4),
                 (int)('x' + row % 5 % 3));
    return table(seed == 1 ? "train.csv" : "valid.csv", text, "weight=mass");
}

static snn_dataset *three_blobs(size_t rows, uint32_t seed)
{
    return blobs(rows, 3, 1, seed);
}

static const struct {
    const char *net, *flags;
    snn_dataset *(*make)(size_t rows, uint32_t seed);
    size_t rows, valid_rows;
} runs[] = {
    {CLASSIFIER, "", three_blobs, 49, 0}, /* the last batch is one row */
    {CLASSIFIER, "batch=1 epochs=1 lr=0.01", three_blobs, 12, 2},
    {CLASSIFIER, "batch=13 momentum=0.9 weight-decay=0.01 lr=0.02 holdout=0.3", three_blobs, 60, 0},
    {CLASSIFIER, "optimizer=adamw lr=0.003 schedule=cosine last-batch=drop fuse=off", three_blobs, 60, 31},
    {CLASSIFIER, "class-weights=balanced shuffle=off", weighted_rows, 50, 23},
    {CLASSIFIER, "batch=100 holdout=0.2 threads=2 variant=2 strategy=cpu", weighted_rows, 50, 0},
    {CLASSIFIER, "clip-norm=0.3 average=0.8 freeze=1-2 holdout=0.3", three_blobs, 60, 0},
    {REGRESSOR, "holdout=0.25", hillside, 67, 0},
    {REGRESSOR, "holdout=0.25 memory=1K", hillside, 67, 0},
    {REGRESSOR, "loss=huber autotune=on", hillside, 50, 21},
};

TEST_EACH(ranks_follow_the_run_of_one_process, sizeof runs / sizeof *runs)
{
    snn_dataset *data = runs[_i].make(runs[_i].rows, 1);
    snn_dataset *valid = runs[_i].valid_rows ? runs[_i].make(runs[_i].valid_rows, 2) : NULL;
    for (uint32_t count = 2; count <= MOST_RANKS; count++) {
        make_models(runs[_i].net);
        struct watch alone = {.valid = valid};
        ASSERT_OK(fit_file("alone.snn", data, runs[_i].flags, &alone));
        set_job("shared.snn", data, valid, runs[_i].flags);
        all_end(count, SNN_OUTCOME_FINISHED);
        ck_assert_double_lt(update_error("start.snn", "shared.snn", "alone.snn"), TOLERANCE);
        for (uint32_t rank = 0; rank < count; rank++)
            assert_follows(&ranks[rank].watch, &alone);
    }
    snn_dataset_free(valid);
    snn_dataset_free(data);
}
END_TEST

/* The order of the rows depends on the limit, so all ranks have to go by the tightest. */
TEST_EACH(ranks_follow_one_process_on_data_that_one_of_them_must_stream, 2)
{
    snn_dataset *made = _i ? hillside(600, 1) : blobs(600, 3, 1, 1), *data = NULL;
    ASSERT_OK(snn_dataset_save(made, "rows.snnd"));
    ASSERT_OK(snn_dataset_load("rows.snnd", NULL, &data));
    make_models(_i ? REGRESSOR : CLASSIFIER);
    struct watch alone = {0};
    ASSERT_OK(fit_file("alone.snn", data, "epochs=1 holdout=0.2 memory=8K", &alone));
    ASSERT_TOLD(alone, "streaming");
    set_job("shared.snn", data, NULL, "epochs=1 holdout=0.2");
    ranks[1].flags = "epochs=1 holdout=0.2 memory=8K";
    all_end(3, SNN_OUTCOME_FINISHED);
    assert_follows(&ranks->watch, &alone);
    ck_assert_double_lt(update_error("start.snn", "shared.snn", "alone.snn"), TOLERANCE);
    snn_dataset_free(data);
    snn_dataset_free(made);
}
END_TEST

TEST(ranks_stop_early_where_one_process_does_and_keep_its_best_weights)
{
    const char *flags = "epochs=200 patience=3 schedule=plateau";
    snn_dataset *data = blobs(40, 3, 2, 1), *valid = blobs(30, 3, 2, 2);
    make_models(CLASSIFIER);
    struct watch alone = {.valid = valid};
    ASSERT_OK(fit_file("alone.snn", data, flags, &alone));
    set_job("shared.snn", data, valid, flags);
    all_end(3, SNN_OUTCOME_STOPPED_EARLY);
    assert_follows(&ranks[2].watch, &alone);
    ck_assert_double_lt(update_error("start.snn", "shared.snn", "alone.snn"), TOLERANCE);
    all_end(2, SNN_OUTCOME_NOTHING_TO_DO);
    snn_dataset_free(valid);
    snn_dataset_free(data);
}
END_TEST

TEST(one_rank_stops_all_and_as_many_resume_to_the_bit)
{
    const char *flags = "hidden=8 batch=16 epochs=5 holdout=0.2 checkpoint-every=0";
    snn_dataset *data = blobs(60, 3, 1, 1);
    set_job("whole.snn", data, NULL, flags);
    all_end(3, SNN_OUTCOME_FINISHED);

    set_job("cut.snn", data, NULL, flags);
    ranks[2].watch.stop_after = 2;
    all_end(3, SNN_OUTCOME_INTERRUPTED);
    all_end(3, SNN_OUTCOME_FINISHED);
    ck_assert(ranks->watch.count == 3 && !strstr(ranks->watch.notices, "bits will differ"));
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(another_number_of_ranks_resumes_and_says_so, 3)
{
    const uint32_t before[] = {2, 3, 1}, after[] = {4, 1, 2};
    snn_dataset *data = blobs(60, 3, 1, 1);
    make_models(CLASSIFIER "momentum 0.5\n");
    ASSERT_OK(fit_file("alone.snn", data, "", NULL));
    set_job("shared.snn", data, NULL, "");
    ranks->watch.stop_after = 1;
    all_end(before[_i], SNN_OUTCOME_INTERRUPTED);
    all_end(after[_i], SNN_OUTCOME_FINISHED);
    ASSERT_TOLD(ranks->watch, "number of ranks, so its bits will differ");
    ck_assert_double_lt(update_error("start.snn", "shared.snn", "alone.snn"), TOLERANCE);
    snn_dataset_free(data);
}
END_TEST

TEST(only_the_first_rank_needs_the_file)
{
    snn_dataset *data = blobs(40, 3, 1, 1);
    make_models(CLASSIFIER);
    set_job("shared.snn", data, NULL, "checkpoint-every=0");
    ranks[1].path = "no/such/folder/shared.snn";
    all_end(2, SNN_OUTCOME_FINISHED);

    snn_trainer *other = NULL;
    ASSERT_OK(snn_trainer_open("shared.snn", NULL, &other));
    all_fail(2, SNN_ERROR_LOCKED, "shared.snn is locked");
    snn_trainer_free(other);
    test_write_text("shared.snn", "");
    all_fail(2, SNN_ERROR_FORMAT, "shared.snn");
    snn_dataset_free(data);
}
END_TEST

TEST(a_rank_that_differs_fails_all_before_anything_is_saved)
{
    static const char *const differences[][2] = {
        {"hidden=8 epochs=2 lr=0.5", "rank 2: its --lr is not"},
        {"hidden=8 epochs=3", "rank 2: its --epochs is not"},
        {"hidden=9 epochs=2", "rank 2: its layers"},
        {"hidden=8 epochs=2 activation=tanh", "rank 2: its layers"},
    };
    snn_dataset *data = blobs(40, 3, 1, 1), *other = blobs(40, 3, 1, 2);
    set_job("m.snn", data, NULL, "hidden=8 epochs=2");
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++) {
        ranks[2].flags = differences[i][0];
        all_fail(4, SNN_ERROR_MISMATCH, differences[i][1]);
    }
    ranks[2].flags = "hidden=8 epochs=2 strategy=none";
    all_fail(4, SNN_ERROR_UNSUPPORTED, "rank 2: ");
    ranks[1].watch.valid = other;
    all_fail(2, SNN_ERROR_MISMATCH, "rank 1: its validation data");
    ranks[1].data = other;
    all_fail(2, SNN_ERROR_MISMATCH, "rank 1: its data is not");
    ck_assert_int_ne(access("m.snn", F_OK), 0);
    snn_dataset_free(other);
    snn_dataset_free(data);
}
END_TEST

TEST(divergence_fails_all_and_leaves_the_last_checkpoint)
{
    snn_dataset *data = hillside(60, 1);
    set_job("m.snn", data, NULL, "hidden=8 epochs=2 optimizer=sgd patience=0");
    all_end(2, SNN_OUTCOME_FINISHED);
    const uint32_t before = file_crc32("m.snn");
    ranks->flags = "epochs=50 lr=1e6";
    all_fail(3, SNN_ERROR_DIVERGED, "try a lower --lr");
    ck_assert_uint_eq(file_crc32("m.snn"), before);
    snn_dataset_free(data);
}
END_TEST

static bool take_the_folder_away(void *user, const snn_progress *progress)
{
    (void)user, (void)progress;
    (void)rename("folder", "moved");
    return true;
}

static void fit_in_a_vanishing_folder(void *data, const snn_ranks *place)
{
    snn_settings *settings = settings_of("hidden=8 epochs=50 checkpoint-every=0");
    snn_trainer *trainer = NULL;
    ASSERT_OK(snn_settings_set_ranks(settings, place));
    ASSERT_OK(snn_trainer_open("folder/m.snn", settings, &trainer));
    ASSERT_FAILS(snn_trainer_fit(trainer, data, NULL, take_the_folder_away, NULL), SNN_ERROR_IO,
                 "cannot write folder/m.snn");
    snn_trainer_free(trainer);
    snn_settings_free(settings);
}

TEST(a_save_that_fails_on_the_first_rank_fails_all)
{
    snn_dataset *data = blobs(40, 3, 1, 1);
    ck_assert_int_eq(mkdir("folder", 0700), 0);
    run_ranks(3, 0, fit_in_a_vanishing_folder, data);
    snn_dataset_free(data);
}
END_TEST

TEST(whenever_the_ranks_lose_touch_the_file_is_the_old_one_or_the_right_one)
{
    snn_dataset *data = blobs(20, 3, 1, 1);
    make_models(CLASSIFIER);
    set_job("alone.snn", data, NULL, "epochs=1 holdout=0.2 batch=100");
    const size_t exchanges = run_ranks(2, 0, fit_rank, NULL);
    ranks->path = "shared.snn";
    for (size_t lost = 1; lost <= exchanges; lost++) {
        run_ranks(2, lost, fit_rank, NULL);
        ck_assert(ranks[0].status == SNN_ERROR_IO && strstr(ranks[1].error, "rank 1 has lost touch"));
        ck_assert_msg(same_bytes("shared.snn", lost < exchanges ? "start.snn" : "alone.snn"), "at %zu", lost);
    }
    snn_dataset_free(data);
}
END_TEST

TEST(a_table_of_ranks_is_checked)
{
    snn_settings *settings = settings_of("");
    const snn_ranks beyond = {.rank = 2, .count = 2, .local_count = 1}, mute = {.count = 2, .local_count = 1};
    ASSERT_FAILS(snn_settings_set_ranks(settings, &beyond), SNN_ERROR_ARGUMENT, "less than their count");
    ASSERT_FAILS(snn_settings_set_ranks(settings, &mute), SNN_ERROR_ARGUMENT, "a sum and a broadcast");
    ASSERT_FAILS(snn_ranks_agree(settings, SNN_ERROR_IO, "no disk"), SNN_ERROR_IO, "no disk");
    snn_settings_free(settings);
}
END_TEST

TEST(all_ranks_stream_in_the_order_of_the_one_with_least_memory)
{
    snn_dataset *data = three_blobs(200, 1);
    make_models(CLASSIFIER);
    ASSERT_OK(fit_file("alone.snn", data, "memory=1500", NULL));
    set_job("shared.snn", data, NULL, "");
    ranks[1].flags = "memory=1500";
    ranks[2].flags = "memory=3000";
    all_end(3, SNN_OUTCOME_FINISHED);
    ck_assert_double_lt(update_error("start.snn", "shared.snn", "alone.snn"), TOLERANCE);
    snn_dataset_free(data);
}
END_TEST
