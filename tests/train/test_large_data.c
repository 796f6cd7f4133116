/* Fits and scores on data that does not fit in the memory allowed, against those that hold it all. */
#include <unistd.h>

#include "tests/train/fixtures.h"

#define SMALL "hidden=8 dropout=0 batch=16 epochs=3 "
#define TIGHT "memory=8K "

static snn_dataset *from_file(snn_dataset *data)
{
    ASSERT_OK(snn_dataset_save(data, "data.snnd"));
    snn_dataset_free(data);
    ASSERT_OK(snn_dataset_load("data.snnd", NULL, &data));
    return data;
}

static snn_dataset *three_blobs(size_t rows, uint32_t seed)
{
    return blobs(rows, 3, 1, seed);
}

/* Has to be encoded: it has categories, missing values and weights. */
static snn_dataset *survey(size_t rows, uint32_t seed)
{
    static char text[1 << 16];
    int length = snprintf(text, sizeof text, "age,town,mass,label\n");
    for (uint32_t row = 0, at = seed * 10000; row < rows; row++, at += 3) {
        const int age = (int)(40 + 30 * noise(at));
        length +=
            snprintf(text + length, sizeof text - (size_t)length, "%.0d,%c,%.2f,%s\n", row % 9 ? age : 0,
                     (int)('a' + row % 5), 2 + noise(at + 1), age + 20 * noise(at + 2) > 50 ? "yes" : "no");
    }
    return table("survey.csv", text, "weight=mass");
}

static const struct {
    snn_dataset *(*make)(size_t rows, uint32_t seed);
    const char *flags;
    size_t valid_rows;
} runs[] = {
    {three_blobs, "holdout=0", 0},
    {three_blobs, "holdout=0.3 last-batch=drop loss=mse", 0},
    {hillside, "holdout=0.2", 0},
    {hillside, "loss=huber", 11}, /* which are read only once */
    {survey, "holdout=0.25 class-weights=balanced loss=binary_cross_entropy", 0},
    {survey, "class-weights=balanced", 700},
};

static snn_status fit_run(const char *path, const snn_dataset *data, int run, const char *more,
                          struct watch *watch)
{
    char flags[256];
    snprintf(flags, sizeof flags, SMALL "%s %s", runs[run].flags, more);
    return fit_file(path, data, flags, watch);
}

static bool is_near(double got, double want)
{
    return isnan(want) ? isnan(got) : fabs(got - want) <= 1e-12 * fabs(want);
}

TEST_EACH(without_shuffling_a_streamed_run_is_the_run_that_holds_it_all, sizeof runs / sizeof *runs)
{
    snn_dataset *data = from_file(runs[_i].make(1003, 1));
    snn_dataset *valid = runs[_i].valid_rows ? runs[_i].make(runs[_i].valid_rows, 2) : NULL;
    struct watch held = {.valid = valid}, streamed = {.valid = valid};
    ASSERT_OK(fit_run("held.snn", data, _i, "shuffle=off", &held));
    ASSERT_OK(fit_run("streamed.snn", data, _i, TIGHT "shuffle=off threads=2", &streamed));
    ASSERT_TOLD(streamed, "streaming the data");
    ck_assert(!strstr(held.notices, "streaming") && streamed.count == 3);
    ck_assert_uint_eq(file_crc32("streamed.snn"), file_crc32("held.snn"));
    for (size_t i = 0; i < 3; i++) {
        const snn_progress *got = &streamed.epochs[i], *want = &held.epochs[i];
        ck_assert(got->loss == want->loss && is_near(got->valid_loss, want->valid_loss));
        ck_assert(is_near(got->valid_accuracy, want->valid_accuracy) &&
                  is_near(got->valid_r2, want->valid_r2));
    }
    snn_dataset_free(valid);
    snn_dataset_free(data);
}
END_TEST

/* A fit's first chunk is about 3,000 steps at most, and this epoch has more. */
#define LONG_EPOCHS "hidden=8 batch=1 epochs=2 lr=0.0001 holdout=0.1 "
enum { LONG_EPOCH_ROWS = 20000 };

TEST(a_streamed_run_resumes_to_the_bit_under_any_limit_that_holds_its_shards)
{
    snn_dataset *data = from_file(blobs(LONG_EPOCH_ROWS, 3, 1, 1));
    ASSERT_OK(fit_file("whole.snn", data, LONG_EPOCHS "memory=60K threads=2", NULL));
    struct watch watch = {.stop_within = true};
    ASSERT_OK(fit_file("cut.snn", data, LONG_EPOCHS "memory=60K", &watch));
    ck_assert(watch.outcome == SNN_OUTCOME_INTERRUPTED && watch.count == 0);
    watch = (struct watch){.stop_after = 1};
    ASSERT_OK(fit_file("cut.snn", data, "memory=200K", &watch));
    ASSERT_OK(fit_file("cut.snn", data, "", &watch));
    ck_assert(same_bytes("cut.snn", "whole.snn") && !strstr(watch.notices, "will differ"));
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(under_a_tighter_limit_the_epoch_starts_again, 2)
{
    snn_dataset *data = from_file(blobs(LONG_EPOCH_ROWS, 3, 1, 1));
    struct watch watch = {.stop_within = true};
    ASSERT_OK(fit_file("m.snn", data, _i ? LONG_EPOCHS "memory=60K" : LONG_EPOCHS, &watch));
    snn_model *model = load("m.snn");
    watch = (struct watch){.stop_after = 1};
    ASSERT_OK(fit_file("m.snn", data, "memory=20K", &watch));
    ASSERT_TOLD(watch, "the epoch starts again and the bits will differ");
    ck_assert(snn_model_epochs_done(model) == 0 && watch.epochs[0].step > 18000);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

/* A row is two indices and a class, 12 bytes. As one-hot floats it would be 2,404. */
TEST(categories_take_little_memory)
{
    snn_dataset *data = shops(3000, 300);
    struct watch held = {0}, streamed = {0};
    ASSERT_OK(fit_file("held.snn", data, SMALL "holdout=0 shuffle=off memory=36000", &held));
    ASSERT_OK(fit_file("streamed.snn", data, SMALL "holdout=0 shuffle=off memory=1K", &streamed));
    ck_assert(!strstr(held.notices, "streaming"));
    ASSERT_TOLD(streamed, "all of it would take 0.036 MB");
    ck_assert_uint_eq(file_crc32("streamed.snn"), file_crc32("held.snn"));
    ck_assert_double_lt(held.epochs[2].loss, held.epochs[0].loss / 2);
    snn_dataset_free(data);
}
END_TEST

TEST(a_limit_too_small_for_two_batches_says_what_is_needed)
{
    snn_dataset *data = blobs(1000, 3, 1, 1);
    ASSERT_FAILS(fit_file("m.snn", data, "batch=256 holdout=0 memory=9K", NULL), SNN_ERROR_MEMORY,
                 "does not fit in --memory, and streaming it takes at least 10K");
    ck_assert_int_ne(access("m.snn", F_OK), 0);
    ASSERT_OK(fit_file("m.snn", data, "batch=256 holdout=0 memory=10K epochs=1 autotune=on", NULL));
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_file_that_is_cut_short_during_a_run_is_an_error, 2)
{
    snn_dataset *data = from_file(blobs(1000, 3, 1, 1));
    struct watch watch = {.stop_after = 1};
    ASSERT_OK(fit_file("m.snn", data, SMALL TIGHT "holdout=0", &watch));
    const uint32_t crc = file_crc32("m.snn");
    ck_assert_int_eq(truncate("data.snnd", 5000), 0);
    ASSERT_FAILS(fit_file("m.snn", data, _i ? "threads=2" : "", NULL), SNN_ERROR_IO,
                 "data.snnd was cut short");
    ck_assert_uint_eq(file_crc32("m.snn"), crc);
    snn_dataset_free(data);
}
END_TEST

/* ---- Scores ---- */

static snn_scores *scores_of(const snn_model *model, const snn_dataset *data, const char *flags,
                             bool held_out)
{
    snn_settings *settings = settings_of(flags);
    snn_scores *scores = NULL;
    ASSERT_OK((held_out ? snn_evaluate_held_out : snn_evaluate)(model, data, settings, &scores));
    snn_settings_free(settings);
    return scores;
}

static double accuracy_of(const char *path, const snn_dataset *data)
{
    snn_model *model = load(path);
    snn_scores *scores = scores_of(model, data, "", false);
    const double accuracy = scores->accuracy;
    snn_scores_free(scores);
    snn_model_free(model);
    return accuracy;
}

TEST(a_file_sorted_by_class_is_learnt_as_well_as_when_it_is_held)
{
    enum { ROWS = 8000, CLASSES = 16 };
    static float inputs[ROWS][COLUMNS];
    static int32_t classes[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        classes[row] = (int32_t)(row / (ROWS / CLASSES));
        for (uint32_t i = 0; i < COLUMNS; i++)
            inputs[row][i] = (float)(classes[row] >> i & 1) + 0.52F * noise(row * COLUMNS + i);
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_classes(*inputs, ROWS, COLUMNS, classes, &data));
#define STEADY "hidden=none optimizer=sgd lr=0.3 schedule=constant batch=32 epochs=2 holdout=0 "
    ASSERT_OK(fit_file("held.snn", data, STEADY, NULL));
    ASSERT_OK(fit_file("streamed.snn", data, STEADY "memory=16K", NULL));
    ASSERT_OK(fit_file("unshuffled.snn", data, STEADY "shuffle=off", NULL));
    const double held = accuracy_of("held.snn", data);
    ck_assert_double_eq_tol(accuracy_of("streamed.snn", data), held, 0.01);
    ck_assert_double_lt(accuracy_of("unshuffled.snn", data), held - 0.03);
    snn_dataset_free(data);
}
END_TEST

static void assert_same_entry(const snn_scores *got, size_t entry, const snn_scores *want, size_t wanted)
{
    ck_assert(got->data_rows[entry] == want->data_rows[wanted] &&
              got->actual[entry] == want->actual[wanted] && got->predicted[entry] == want->predicted[wanted]);
    ck_assert(!want->confidence || got->confidence[entry] == want->confidence[wanted]);
}

TEST_EACH(scores_in_little_memory_are_the_same_but_list_fewer_rows, sizeof runs / sizeof *runs)
{
    snn_dataset *data = from_file(runs[_i].make(2000, 1));
    ASSERT_OK(fit_run("m.snn", data, _i, "holdout=0.5 epochs=1", NULL));
    snn_model *model = load("m.snn");
    snn_scores *want = scores_of(model, data, "", _i % 2), *got = scores_of(model, data, TIGHT, _i % 2);
    ck_assert(want->rows == (_i % 2 ? 1000 : 2000) && want->listed == want->rows);
    ck_assert(got->rows == want->rows && got->listed < 200 && got->worst_count == 100);
    ck_assert(is_near(got->loss, want->loss) && is_near(got->accuracy, want->accuracy));
    ck_assert(is_near(got->mae, want->mae) && is_near(got->r2, want->r2));
    ck_assert(isnan(want->auc) ? isnan(got->auc) : fabs(got->auc - want->auc) < 5e-4);
    for (size_t i = 0; i < got->listed; i++)
        assert_same_entry(got, i, want, (i * got->rows + got->listed - 1) / got->listed);
    for (size_t i = 0; i < got->worst_count; i++)
        assert_same_entry(got, got->worst[i], want, want->worst[i]);
    snn_scores_free(got);
    snn_scores_free(want);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(the_held_out_rows_score_as_they_did_in_the_run_and_other_data_has_none)
{
    snn_dataset *data = blobs(500, 3, 1, 1), *other = blobs(500, 3, 1, 2);
    ASSERT_OK(fit_file("m.snn", data, SMALL TIGHT "holdout=0.2", NULL));
    snn_model *model = load("m.snn");
    snn_scores *scores = scores_of(model, data, "", true);
    ck_assert(scores->rows == 100 && scores->accuracy == snn_model_best(model)->valid_accuracy);
    ck_assert_ptr_null(scores_of(model, other, "", true));
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(other);
    snn_dataset_free(data);
}
END_TEST
