/* Models with members, the rows that each is validated on, and training again on a table that has changed. */
#include "format/base/bytes.h"
#include "format/model/model.h"
#include "tests/train/threads.h"

/* Writes the cells of row `i`, from noise() at indices of `at` and the few after it. */
typedef void row_fn(struct byte_writer *text, uint32_t i, uint32_t at);

static snn_dataset *rows_of(const char *header, row_fn *row, uint32_t first, uint32_t count,
                            const char *flags)
{
    struct byte_writer text = {0};
    snni_put_format(&text, "%s\n", header);
    for (uint32_t i = first; i < first + count; i++) {
        row(&text, i, 32 * i);
        snni_put_format(&text, "\n");
    }
    snn_dataset *data = table("table.csv", (const char *)text.bytes, flags);
    free(text.bytes);
    return data;
}

static void sale(struct byte_writer *text, uint32_t store, uint32_t at)
{
    static const char *const names[] = {"north", "south", "east", "west", "port"};
    static const double effects[] = {0, 10, 20, -30, 60};
    snni_put_format(text, "%s,%.3f,%.3f", names[store], noise(at),
                    effects[store] + 8 * noise(at) + noise(at + 1));
}

/* Two more stores open after the first 400 sales. */
static void sales_row(struct byte_writer *text, uint32_t i, uint32_t at)
{
    sale(text, i % (i < 400 ? 3 : 5), at);
}

static snn_dataset *sales(uint32_t first, uint32_t count)
{
    return rows_of("store,x,y", sales_row, first, count, "");
}

#define RANDOM_HEADER "a,b,c,d,e,f,g,h,label"

/* Nothing predicts its label, but a network can learn it by heart. */
static void random_row(struct byte_writer *text, uint32_t i, uint32_t at)
{
    (void)i;
    for (uint32_t k = 0; k < 8; k++)
        snni_put_format(text, "%.3f,", noise(at + k));
    snni_put_format(text, noise(at + 8) > 0 ? "yes" : "no");
}

static snn_scores scores_of(const char *path, const snn_dataset *data, bool held_out)
{
    snn_model *model = load(path);
    snn_scores *scores = NULL;
    ASSERT_OK((held_out ? snn_evaluate_held_out : snn_evaluate)(model, data, NULL, &scores));
    ck_assert_ptr_nonnull(scores);
    const snn_scores copy = *scores;
    snn_scores_free(scores);
    snn_model_free(model);
    return copy;
}

static size_t members_of(const char *path)
{
    snn_model *model = load(path);
    const size_t count = snn_model_members(model);
    snn_model_free(model);
    return count;
}

/* ---- Members ---- */

TEST(only_a_table_without_a_shape_gets_members_unasked)
{
    snn_dataset *data = sales(0, 60), *arrays = blobs(60, 2, 1, 1);
    const struct {
        const snn_dataset *data;
        const char *flags;
        size_t members;
    } cases[] = {{data, "", 8},          {data, "hidden=4", 1}, {data, "hidden=4 members=3", 3},
                 {data, "members=1", 1}, {arrays, "", 1},       {arrays, "members=2", 2}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        snn_settings *settings = settings_of(cases[i].flags);
        snn_model *model = NULL;
        ASSERT_OK(snn_model_create(cases[i].data, settings, &model));
        ck_assert_uint_eq(snn_model_members(model), cases[i].members);
        ASSERT_OK(fit_model(model, cases[i].data, "epochs=1", NULL));
        snn_model_free(model);
        snn_settings_free(settings);
    }
    snn_dataset_free(data);
    snn_dataset_free(arrays);
}
END_TEST

TEST(another_number_of_members_takes_a_start_from_scratch)
{
    snn_dataset *data = sales(0, 60);
    snn_model *model = parse("input auto\ndense 4 relu\ndense auto\nepochs 1\n");
    ASSERT_OK(snn_model_save(model, "m.snn"));
    ASSERT_OK(fit_file("m.snn", data, "members=3", NULL));
    ck_assert_uint_eq(members_of("m.snn"), 3);
    ck_assert_uint_eq(scores_of("m.snn", data, true).rows, 60);
    ASSERT_FAILS(fit_file("m.snn", data, "members=2", NULL), SNN_ERROR_MISMATCH, "--from-scratch");
    ASSERT_FAILS(fit_file("m.snn", data, "bins=4", NULL), SNN_ERROR_MISMATCH, "--from-scratch");
    ASSERT_OK(fit_file("m.snn", data, "members=2 from-scratch=on", NULL));
    ck_assert_uint_eq(members_of("m.snn"), 2);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(an_answer_is_the_mean_of_the_members_with_a_heap_or_without, 2)
{
    enum { ROWS = 70, MEMBERS = 3 };
    snn_dataset *data = _i ? sales(0, ROWS) : rows_of(RANDOM_HEADER, random_row, 0, ROWS, "");
    ASSERT_OK(fit_file("m.snn", data, "members=3 epochs=3", NULL));
    snn_model *model = load("m.snn");
    const size_t count = ROWS * snn_model_outputs(model);
    double inputs[ROWS * 8], one[ROWS * 2], mean[ROWS * 2] = {0}, got[ROWS * 2], in_place[ROWS * 2];
    ASSERT_OK(snn_dataset_read(data, model, 0, ROWS, inputs, NULL));
    snn_predictor *predictor = NULL;
    for (size_t i = 0; i < MEMBERS; i++) {
        snn_model alone = *member_at(model, i);
        alone.other_count = 0;
        ASSERT_OK(snn_predictor_create(&alone, NULL, &predictor));
        ASSERT_OK(snn_predict_f64(predictor, inputs, ROWS, one));
        snn_predictor_free(predictor);
        for (size_t k = 0; k < count; k++)
            mean[k] += one[k] / MEMBERS;
    }
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predictor_refresh(predictor, model));
    ASSERT_OK(snn_predict_f64(predictor, inputs, ROWS, got));
    snn_predictor_free(predictor);
    ck_assert(mean[0] != one[0]);
    for (size_t k = 0; k < count; k++)
        ck_assert_double_eq_tol(got[k], mean[k], 1e-12);

    size_t file_size = 0, size = 0;
    char *file = test_read_file("m.snn", &file_size);
    ASSERT_OK(snn_predictor_size(file, file_size, &size));
    void *memory = malloc(size);
    ASSERT_OK(snn_predictor_init(file, file_size, memory, size, &predictor));
    ASSERT_OK(snn_predict_f64(predictor, inputs, ROWS, in_place));
    ck_assert_mem_eq(in_place, got, count * sizeof *got);
    free(memory);
    free(file);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(stripping_and_halving_keep_every_member)
{
    snn_dataset *data = sales(0, 100);
    ASSERT_OK(fit_file("m.snn", data, "members=3 epochs=4", NULL));
    snn_model *model = load("m.snn");
    ASSERT_OK(snn_model_strip(model));
    ck_assert(!snn_model_best(model) && !snn_model_history(model, 0));
    ASSERT_OK(snn_model_save(model, "stripped.snn"));
    ASSERT_OK(snn_model_save_fp16(model, "halves.snn"));
    const double rmse = scores_of("m.snn", data, false).rmse;
    ck_assert(scores_of("stripped.snn", data, false).rmse == rmse && members_of("halves.snn") == 3);
    ck_assert_double_eq_tol(scores_of("halves.snn", data, false).rmse, rmse, 0.02 * rmse);
    ASSERT_OK(fit_file("stripped.snn", data, "", NULL));
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(the_calls_for_one_network_refuse_members_and_name_the_flags)
{
    snn_dataset *data = sales(0, 60);
    snn_model *model = NULL;
    ASSERT_OK(snn_model_create(data, NULL, &model));
    snn_trainer *trainer = trainer_of(model, "");
    float row[2] = {0}, answer = 0;
    ASSERT_FAILS(snn_trainer_step(trainer, row, &answer, 1, NULL), SNN_ERROR_UNSUPPORTED, "--members 1");
    ASSERT_FAILS(snn_trainer_forward(trainer, row, 1, &answer), SNN_ERROR_UNSUPPORTED, "--hidden");
    ASSERT_FAILS(snn_model_get_layer(model, 0, NULL, NULL), SNN_ERROR_UNSUPPORTED, "one network");
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_run_that_is_cut_anywhere_ends_in_the_same_file_on_any_threads, 3)
{
    static const char *const flags[] = {"members=3 epochs=9 patience=1", "members=3 epochs=5 holdout=0.2",
                                        "members=2 epochs=5 memory=12K"};
    snn_dataset *data = rows_of(RANDOM_HEADER, random_row, 0, 300, "");
    struct watch whole = {0}, cut = {.stop_within = true};
    ASSERT_OK(fit_file("whole.snn", data, flags[_i], &whole));
    ck_assert((strstr(whole.notices, "streaming") != NULL) == (_i == 2));
    for (size_t i = 0; i < whole.count; i++)
        ck_assert(whole.epochs[i].epoch == i + 1 && isfinite(whole.epochs[i].valid_loss));
    do {
        char line[96];
        cut.stop_after++;
        snprintf(line, sizeof line, "%s threads=%u", flags[_i], cut.stop_after % 4);
        ASSERT_OK(fit_file("cut.snn", data, line, &cut));
    } while (cut.outcome == SNN_OUTCOME_INTERRUPTED);
    ck_assert(cut.stop_after > 1 && same_bytes("whole.snn", "cut.snn"));
    snn_dataset_free(data);
}
END_TEST

static void fit_as_rank(void *data, const snn_ranks *ranks)
{
    ASSERT_OK(fit_file("shared.snn", data, "members=3 epochs=2", &(struct watch){.ranks = ranks}));
}

TEST(ranks_train_the_members_that_one_process_does)
{
    snn_dataset *data = sales(0, 100);
    ASSERT_OK(fit_file("alone.snn", data, "members=3 epochs=2", NULL));
    run_ranks(2, 0, fit_as_rank, data);
    const double rmse = scores_of("alone.snn", data, true).rmse;
    ck_assert_double_eq_tol(scores_of("shared.snn", data, true).rmse, rmse, 0.02 * rmse);
    snn_dataset_free(data);
}
END_TEST

/* ---- Folds and holdouts ---- */

TEST_EACH(the_recorded_scores_are_those_of_the_out_of_fold_answers_to_every_row, 2)
{
    snn_dataset *data = _i ? sales(0, 200) : rows_of(RANDOM_HEADER, random_row, 0, 200, "");
    ASSERT_OK(fit_file("m.snn", data, "epochs=6", NULL));
    const snn_scores held = scores_of("m.snn", data, true);
    snn_model *model = load("m.snn");
    const snn_progress *best = snn_model_best(model);
    ck_assert_uint_eq(held.rows, 200);
    ck_assert_double_eq_tol(_i ? held.r2 : held.accuracy, _i ? best->valid_r2 : best->valid_accuracy, 1e-4);
    ck_assert_double_eq_tol(held.loss, best->valid_loss, _i ? 0.1 * held.loss : 1e-4);
    ck_assert(snn_model_history(model, 5)->epoch == 6 && !snn_model_history(model, 6));
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

static void repeated_row(struct byte_writer *text, uint32_t i, uint32_t at)
{
    (void)at;
    random_row(text, i, 32 * (i % 150));
}

static const char *const by_heart[] = {"members=3 epochs=40 patience=0",
                                       "hidden=128x64 holdout=0.3 epochs=40 lr=0.01 patience=0"};

TEST_EACH(repeated_rows_flatter_no_score, 2)
{
    snn_dataset *data = rows_of(RANDOM_HEADER, repeated_row, 0, 4 * 150, "");
    ASSERT_OK(fit_file("m.snn", data, by_heart[_i], NULL));
    ck_assert_double_gt(scores_of("m.snn", data, false).accuracy, 0.8);
    ck_assert_double_lt(scores_of("m.snn", data, true).accuracy, 0.68);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(after_rows_are_appended_no_validation_row_was_ever_trained_on, 2)
{
    snn_dataset *before = rows_of(RANDOM_HEADER, random_row, 0, 300, "");
    snn_dataset *after = rows_of(RANDOM_HEADER, random_row, 0, 340, "");
    struct watch watch = {0};
    ASSERT_OK(fit_file("m.snn", before, by_heart[_i], NULL));
    ck_assert_double_gt(scores_of("m.snn", before, false).accuracy, 0.8);
    ASSERT_OK(fit_file("m.snn", after, "epochs=1 lr=1e-6", &watch));
    ck_assert_double_lt(watch.epochs[0].valid_accuracy, 0.65);
    ck_assert(!strstr(watch.notices, "flatter"));
    snn_dataset_free(before);
    snn_dataset_free(after);
}
END_TEST

static void store_alone(struct byte_writer *text, uint32_t i, uint32_t at)
{
    snni_put_format(text, "store %u,%.2f", i % 40, 10 * noise(i % 40) + 0.1 * noise(at + 100));
}

TEST(inputs_that_must_repeat_are_learnt_by_every_member)
{
    snn_dataset *data = rows_of("store,y", store_alone, 0, 600, "");
    ASSERT_OK(fit_file("m.snn", data, "members=3 epochs=15", NULL));
    ck_assert_double_gt(scores_of("m.snn", data, true).r2, 0.95);
    snn_dataset_free(data);
}
END_TEST

/* Ten visits of a patient are alike, and have the patient's label. */
static void visit(struct byte_writer *text, uint32_t i, uint32_t at)
{
    snni_put_format(text, "P%u,%.3f,", i / 10, noise(at));
    random_row(text, i, 32 * (i / 10));
}

TEST(a_group_is_validated_together_and_the_model_remembers_its_column)
{
    snn_dataset *data = rows_of("patient,z," RANDOM_HEADER, visit, 0, 600, "group=patient"), *again = NULL;
    ck_assert_str_eq(snn_dataset_column(data, 0)->role, "dropped");
    ASSERT_OK(fit_file("m.snn", data, by_heart[0], NULL));
    ck_assert_double_gt(scores_of("m.snn", data, false).accuracy, 0.85);
    ck_assert_double_lt(scores_of("m.snn", data, true).accuracy, 0.7);

    snn_model *model = load("m.snn");
    ASSERT_OK(snn_dataset_load_for(model, "table.csv", NULL, &again));
    ASSERT_OK(snn_dataset_save(again, "table.snnd"));
    snn_dataset_free(again);
    ASSERT_OK(snn_dataset_load("table.snnd", NULL, &again));
    ck_assert(scores_of("m.snn", again, true).loss == scores_of("m.snn", data, true).loss);
    snn_dataset_free(again);
    test_write_text("new.csv", "z," RANDOM_HEADER "\n0,0,0,0,0,0,0,0,0.5,yes\n");
    ASSERT_OK(snn_dataset_load_for(model, "new.csv", NULL, &again));
    snn_model_free(model);
    snn_dataset_free(again);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(few_groups_leave_folds_empty_and_still_train, 3)
{
    snn_dataset *data = rows_of("store,x,y", sales_row, 0, 90, "group=store");
    if (_i == 2) { /* one group alone */
        snn_dataset_free(data);
        data = rows_of("patient,z," RANDOM_HEADER, visit, 0, 10, "group=patient target=z");
    }
    ASSERT_OK(fit_file("m.snn", data, _i ? "holdout=0.1 epochs=2" : "epochs=2", NULL));
    snn_model *model = load("m.snn");
    size_t rows[90], count = 0;
    ASSERT_OK(snn_model_held_out(model, data, rows, 90, &count));
    ck_assert_uint_eq(count, ((size_t[]){90, 30, 0})[_i]);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

/* The days come in no order. */
static void dated_sale(struct byte_writer *text, uint32_t i, uint32_t at)
{
    snni_put_format(text, "2024-%02u-%02u,", i * 7 % 100 / 10 + 1, i * 7 % 10 + 1);
    sale(text, i % 3, at);
}

TEST_EACH(with_a_time_validation_takes_the_latest_rows, 2)
{
    snn_dataset *data = rows_of("day,store,x,y", dated_sale, 0, 100, _i ? "time=day drop=day" : "time=day");
    ASSERT_OK(fit_file("m.snn", data, "epochs=1", NULL));
    snn_model *model = load("m.snn");
    size_t rows[100], count = 0;
    ASSERT_OK(snn_model_held_out(model, data, rows, 100, &count));
    ck_assert(count == 10 && snn_model_members(model) == 8 && snn_model_inputs(model) == (_i ? 2 : 3));
    for (size_t i = 0; i < count; i++)
        ck_assert_uint_ge(rows[i] * 7 % 100, 90);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_time_is_no_word_and_does_not_go_with_a_group)
{
    snn_dataset_free(sales(0, 60));
    snn_dataset *data = NULL;
    snn_settings *word = settings_of("time=store"), *both = settings_of("time=x group=store");
    ASSERT_FAILS(snn_dataset_load("table.csv", word, &data), SNN_ERROR_DATA, "neither dates nor numbers");
    ASSERT_FAILS(snn_dataset_load("table.csv", both, &data), SNN_ERROR_ARGUMENT, "leave out one");
    snn_settings_free(word);
    snn_settings_free(both);
}
END_TEST

/* Four in five are 0, and the others span three powers of ten. */
static double claim_of(uint32_t at)
{
    return noise(at + 1) < 0.6 ? 0 : round(exp(6.0 + noise(at) + 3 * noise(at + 2)));
}

static void claim_row(struct byte_writer *text, uint32_t i, uint32_t at)
{
    (void)i;
    snni_put_format(text, "%.3f,%.0f", noise(at), claim_of(at));
}

TEST(a_long_tail_of_claims_keeps_its_total)
{
    enum { CLAIMS = 4000 };
    snn_dataset *data = rows_of("x,claim", claim_row, 0, CLAIMS, "");
    ASSERT_OK(fit_file("m.snn", data, "hidden=16 bins=8 members=4 epochs=6", NULL));
    snn_model *model = load("m.snn");
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    double predicted = 0, total = 0;
    for (uint32_t i = 0; i < CLAIMS; i++) {
        predicted += scores->predicted[i];
        total += claim_of(32 * i);
    }
    ck_assert_double_eq_tol(predicted / total, 1, 0.15);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_tiny_table_is_learnt_whole)
{
    snn_dataset *data = table("xor.csv", "a,b,y\n0,0,same\n0,1,other\n1,0,other\n1,1,same\n", "drop=none");
    ASSERT_OK(fit_file("m.snn", data, "members=2", NULL));
    ck_assert(scores_of("m.snn", data, false).accuracy == 1);
    snn_dataset_free(data);
}
END_TEST

/* ---- The default recipe ---- */

static void rare_row(struct byte_writer *text, uint32_t i, uint32_t at)
{
    (void)i;
    for (uint32_t k = 0; k < 6; k++)
        snni_put_format(text, "%.3f,", noise(at + k));
    const double chance = 1 / (1 + exp(5.8 - 2.5 * noise(at) - 2 * noise(at + 1)));
    snni_put_format(text, "%d", (noise(at + 6) + 1) / 2 < chance);
}

TEST_EACH(rare_positives_get_honest_probabilities, 2)
{
    snn_dataset *data = rows_of("a,b,c,d,e,f,y", rare_row, 0, 12000, "");
    snn_dataset *later = rows_of("a,b,c,d,e,f,y", rare_row, 12000, 12000, "");
    ASSERT_OK(fit_file("m.snn", data, _i ? "hidden=32 epochs=10" : "members=2 epochs=6", NULL));
    const snn_scores scores = scores_of("m.snn", later, false);
    const double rate = 1 - scores.baseline_accuracy;
    ck_assert_double_lt(rate, 0.02);
    ck_assert_double_lt(scores.loss, 0.95 * (-rate * log(rate) - (1 - rate) * log(1 - rate)));
    snn_dataset_free(data);
    snn_dataset_free(later);
}
END_TEST

TEST_EACH(training_again_learns_new_categories, 2)
{
    snn_dataset *january = sales(0, 400), *february = sales(0, 900), *march = sales(900, 300);
    ASSERT_OK(fit_file("m.snn", january, _i ? "hidden=32" : "members=2 epochs=20", NULL));
    ck_assert_double_lt(scores_of("m.snn", march, false).r2, 0.5);
    struct watch watch = {0};
    ASSERT_OK(fit_file("m.snn", february, "", &watch));
    ASSERT_TOLD(watch, "2 new categories");
    ck_assert_double_gt(scores_of("m.snn", march, false).r2, 0.97);
    snn_dataset_free(january);
    snn_dataset_free(february);
    snn_dataset_free(march);
}
END_TEST

/* Of 60 products, and after the first 900 sales of 400. */
static void product_sale(struct byte_writer *text, uint32_t i, uint32_t at)
{
    const uint32_t product = i < 900 ? i % 60 : i % 400;
    snni_put_format(text, "P%u,%.3f,%.3f", product, noise(at), 5 * noise(7 * product) + noise(at));
}

TEST(training_again_refits_the_embeddings_of_many_categories)
{
    snn_dataset *before = rows_of("product,x,y", product_sale, 0, 900, "");
    snn_dataset *after = rows_of("product,x,y", product_sale, 0, 5000, "");
    snn_dataset *later = rows_of("product,x,y", product_sale, 5000, 800, "");
    ASSERT_OK(fit_file("m.snn", before, "members=3 epochs=5", NULL));
    ASSERT_OK(fit_file("m.snn", after, "", NULL));
    ck_assert_double_gt(scores_of("m.snn", later, false).r2, 0.9);
    snn_dataset_free(before);
    snn_dataset_free(after);
    snn_dataset_free(later);
}
END_TEST
