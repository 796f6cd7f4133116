/* What a fit makes of its input columns: wild cells, tails, dates, many categories, and pairs of them. */
#include "tests/train/fixtures.h"

#include "format/base/numeric.h"
#include "format/model/model.h"

#define PLAIN "hidden=16 dropout=0 epochs=30 lr=0.01 batch=32 patience=0 "
#define RICH PLAIN "bins=16 "

/* Writes a row's cells. The rows from TEST_ROW on are for scoring, and clean. */
typedef void row_fn(FILE *out, uint32_t row);
enum { TEST_ROW = 1 << 20 };

static double drawn(uint32_t row, uint32_t column)
{
    return noise(8 * row + column);
}

static uint32_t drawn_below(uint32_t row, uint32_t column, uint32_t count)
{
    return (uint32_t)((drawn(row, column) + 1) / 2 * count);
}

static snn_dataset *rows_from(const char *header, row_fn *write, uint32_t first, uint32_t count)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(header, out);
    for (uint32_t row = first; row < first + count; row++) {
        fputc('\n', out);
        write(out, row);
    }
    fclose(out);
    const char *flags = strstr(header, ",w") ? "target=y weight=w" : "target=y";
    snn_dataset *data = table("t.csv", text, strstr(header, "product") ? "target=y categorical=1" : flags);
    free(text);
    return data;
}

/* Leaves the model in m.snn. */
static double r2_of(const char *header, row_fn *write, uint32_t rows, const char *flags)
{
    snn_dataset *data = rows_from(header, write, 0, rows), *test = rows_from(header, write, TEST_ROW, 400);
    ASSERT_OK(fit_file("m.snn", data, flags, NULL));
    snn_model *model = load("m.snn");
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, test, NULL, &scores));
    const double r2 = scores->r2;
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(test);
    snn_dataset_free(data);
    return r2;
}

static void assert_encoding(size_t input, const char *words)
{
    char text[256];
    snn_model *model = load("m.snn");
    ASSERT_OK(snn_model_input_encoding(model, input, text, sizeof text));
    ck_assert_msg(strstr(text, words), "\"%s\" lacks \"%s\"", text, words);
    snn_model_free(model);
}

/* ---- Numbers ---- */

static void put_plane(FILE *out, uint32_t row, double shown_a, double extra)
{
    fprintf(out, "%.9g,%.4f,%.17g,%.4f", shown_a, drawn(row, 1), extra, 2 * drawn(row, 0) - drawn(row, 1));
}

static void clean(FILE *out, uint32_t row)
{
    put_plane(out, row, drawn(row, 0), drawn(row, 2));
}

static void one_typo(FILE *out, uint32_t row)
{
    put_plane(out, row, row == 7 ? 999999 : drawn(row, 0), drawn(row, 2));
}

/* In a third of the rows, where the target then lacks that part. */
static void coded_gaps(FILE *out, uint32_t row)
{
    const double a = row % 3 ? drawn(row, 0) : 0;
    fprintf(out, "%.4f,%.4f,0,%.4f", row % 3 ? a : -999, drawn(row, 1), 2 * a - drawn(row, 1));
}

static void constant(FILE *out, uint32_t row)
{
    put_plane(out, row, drawn(row, 0), row < TEST_ROW ? 100 : 250);
}

static void constant_but_for_rounding(FILE *out, uint32_t row)
{
    put_plane(out, row, drawn(row, 0), row >= TEST_ROW ? 0.5 : row % 2 ? 0.3 : 0.1 + 0.2);
}

static void powers_of_ten(FILE *out, uint32_t row)
{
    put_plane(out, row, pow(10, 5 * drawn(row, 0)), drawn(row, 2));
}

static void put_level(FILE *out, uint32_t row, int shown_a, int a)
{
    fprintf(out, "%d,%.4f,0,%.4f", shown_a, drawn(row, 1), a - drawn(row, 1));
}

static void flag_with_two_typos(FILE *out, uint32_t row)
{
    put_level(out, row, row == 7 ? 999999 : row == 8 ? 5555 : (int)row % 2, (int)row % 2);
}

static void uneven_levels(FILE *out, uint32_t row)
{
    const int levels[] = {0, 1, 5};
    put_level(out, row, levels[row % 3], levels[row % 3]);
}

static const struct {
    row_fn *write;
    size_t input;
    const char *encoding;
} planes[] = {
    {clean, 0, "scaled"},
    {one_typo, 0, "clipped"},
    {flag_with_two_typos, 0, "clipped"},
    {coded_gaps, 0, "clipped"},
    {constant, 2, "constant"},
    {constant_but_for_rounding, 2, "constant"},
    {powers_of_ten, 0, "logarithm"},
};

TEST_EACH(a_plane_is_learnt_whatever_its_columns_look_like, 2 * COUNT_OF(planes))
{
    const double r2 = r2_of("a,b,c,y", planes[_i / 2].write, 600, _i % 2 ? RICH : PLAIN "epochs=100");
    ck_assert_double_gt(r2, 0.98);
    assert_encoding(planes[_i / 2].input, planes[_i / 2].encoding);
}
END_TEST

TEST_EACH(a_linear_model_fits_a_small_table_by_default, 3)
{
    const char *const flags[] = {"hidden=none seed=1", "hidden=none seed=2", "hidden=none seed=3"};
    ck_assert_double_gt(r2_of("a,b,c,y", clean, 200, flags[_i]), 0.98);
}
END_TEST

static uint32_t row_of_typo;

static void moving_typo(FILE *out, uint32_t row)
{
    put_plane(out, row, row == row_of_typo ? 999999 : drawn(row, 0), drawn(row, 2));
}

TEST_EACH(a_typo_counts_as_the_edge_of_its_column_in_training_and_in_validation, 6)
{
    row_of_typo = (uint32_t)_i;
    ck_assert_double_gt(r2_of("a,b,c,y", moving_typo, 600, PLAIN "holdout=0.5 patience=10"), 0.98);
    snn_model *model = load("m.snn");
    ck_assert_double_lt(model->schema.ops[0].limit, 1.2 * sqrt(3));
    snn_model_free(model);
}
END_TEST

TEST(a_level_a_little_apart_from_two_others_is_not_wild)
{
    ck_assert_double_gt(r2_of("a,b,c,y", uneven_levels, 600, PLAIN), 0.99);
    snn_model *model = load("m.snn");
    ck_assert(!column_is_wild(&model->schema.ops[0], 5));
    snn_model_free(model);
}
END_TEST

static void masked(FILE *out, uint32_t row)
{
    const bool hidden = row < TEST_ROW && row % 2;
    put_plane(out, row, drawn(row, 0) * (hidden ? 1e4 : 1), drawn(row, 2));
    fprintf(out, ",%d", !hidden);
}

TEST(rows_of_weight_0_do_not_move_the_scaling)
{
    ck_assert_double_gt(r2_of("a,b,c,y,w", masked, 1200, PLAIN), 0.99);
    snn_model *model = load("m.snn");
    ck_assert_double_eq_tol(model->schema.ops[0].scale, sqrt(3), 0.15);
    snn_model_free(model);
}
END_TEST

static void count_mentions(void *count, const char *notice)
{
    *(int *)count += strstr(notice, "(\"a\")") != NULL;
}

TEST_EACH(a_wild_value_is_named_and_counts_as_one_at_the_edge, 2)
{
    r2_of("a,b,c,y", clean, 600, _i ? RICH : PLAIN);
    snn_model *model = load("m.snn");
    snn_settings *settings = settings_of("");
    int mentions = 0;
    snn_settings_on_notice(settings, count_mentions, &mentions);
    test_write_text("p.csv", "a,b,c\n1.1,0,0\n45000,0,0\n-45000,0,0\n");
    snn_reader *reader = NULL;
    snn_predictor *predictor = NULL;
    double inputs[3][3];
    float floats[3][3], answers[3];
    size_t rows = 0;
    ASSERT_OK(snn_reader_open(model, "p.csv", settings, &reader));
    ASSERT_OK(snn_reader_next(reader, *inputs, 3, &rows));
    for (size_t i = 0; i < 9; i++)
        floats[i / 3][i % 3] = (float)inputs[i / 3][i % 3];
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    ASSERT_OK(snn_predict(predictor, *floats, 3, answers));
    ck_assert(rows == 3 && mentions == 1);
    ck_assert(answers[1] > 1.5F && answers[1] < 5 && answers[2] < -1.5F && answers[2] > -5);
    snn_predictor_free(predictor);
    snn_reader_free(reader);
    snn_settings_free(settings);
    snn_model_free(model);
}
END_TEST

TEST(answers_of_0_or_1_and_an_age_are_no_picture)
{
    enum { ROWS = 50, INPUTS = 71 };
    static float inputs[ROWS][INPUTS], targets[ROWS];
    for (uint32_t i = 0; i < ROWS * INPUTS; i++)
        inputs[i / INPUTS][i % INPUTS] = (float)drawn_below(i, 0, i % INPUTS ? 2 : 90);
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets(*inputs, ROWS, INPUTS, targets, 1, &data));
    ASSERT_OK(fit_file("m.snn", data, "hidden=4 epochs=1", NULL));
    snn_model *model = load("m.snn");
    ck_assert_double_eq_tol(model->schema.ops[1].scale, 2, 0.2);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

/* ---- Dates and categories ---- */

/* An hour a row from Monday, 2 January 2023. The rows for scoring come weeks later. */
static void demand(FILE *out, uint32_t row)
{
    const uint32_t hour = row < TEST_ROW ? row : row - TEST_ROW + 24 * 63, day = hour / 24;
    const uint32_t month = day < 30 ? 1 : day < 58 ? 2 : 3, before[] = {0, 31, 59};
    fprintf(out, "2023-%02u-%02u %02u:00,%.2f", month, day + 2 - before[month - 1], hour % 24,
            60 * sin(hour % 24 * M_PI / 12) + 50 * (day % 7 < 5));
}

TEST(a_timestamp_has_an_hour_and_a_weekday)
{
    ck_assert_double_gt(r2_of("time,y", demand, 24 * 56, RICH), 0.95);
    assert_encoding(0, "hour, weekday");
}
END_TEST

static void products(FILE *out, uint32_t row)
{
    const uint32_t product = drawn_below(row, 0, 1200);
    fprintf(out, "P%05u,%.3f,%.3f", product, drawn(row, 1), 3 * drawn(product, 7) + drawn(row, 1));
}

TEST(over_a_thousand_categories_are_used_in_few_inputs)
{
    ck_assert_double_gt(r2_of("product,x,y", products, 9000, RICH "epochs=5"), 0.93);
    snn_model *model = load("m.snn");
    ck_assert_uint_lt(model->schema.feature_count, 64);
    snn_model_free(model);
}
END_TEST

static void pairs(FILE *out, uint32_t row)
{
    const uint32_t from = drawn_below(row, 0, 20), to = drawn_below(row, 1, 20);
    fprintf(out, "F%u,T%u,%.3f", from, to, drawn(20 * from + to, 7));
}

TEST(a_pair_of_columns_gets_an_embedding_where_only_the_pair_tells)
{
    ck_assert_double_gt(r2_of("from,to,y", pairs, 4000, RICH "epochs=5"), 0.9);
    assert_encoding(0, "crossed with to");
}
END_TEST

static void prices(FILE *out, uint32_t row)
{
    const uint32_t cents = drawn_below(row, 0, 200);
    fprintf(out, "%.2f,%.3f", 30 + cents / 100.0, drawn(cents, 7));
}

TEST(a_number_gets_an_embedding_where_only_its_exact_value_tells)
{
    ck_assert_double_gt(r2_of("price,y", prices, 3000, RICH "epochs=5"), 0.9);
    assert_encoding(0, "embedding of 200 values");
}
END_TEST

static void noise_by_customer(FILE *out, uint32_t row)
{
    fprintf(out, "C%u,%.3f", drawn_below(row, 0, 700), drawn(row, 1));
}

/* A row that saw its own target among three would have a third of it explained. */
TEST_EACH(no_row_sees_its_own_target_in_an_embedding, 2)
{
    snn_dataset *data = rows_from("customer,y", noise_by_customer, 0, 2000);
    struct watch watch = {0};
    ASSERT_OK(fit_file("m.snn", data, _i ? RICH "epochs=3 members=3" : RICH "epochs=3 holdout=0.2", &watch));
    assert_encoding(0, "embedding");
    ck_assert_double_gt(watch.epochs[watch.count - 1].loss, 0.9);
    ck_assert_double_lt(watch.epochs[watch.count - 1].valid_r2, 0.03);
    snn_dataset_free(data);
}
END_TEST

TEST(a_run_with_embeddings_resumes_to_the_bit)
{
    snn_dataset *data = rows_from("from,to,y", pairs, 0, 1000);
    ASSERT_OK(fit_file("whole.snn", data, RICH "epochs=4", NULL));
    ASSERT_OK(fit_file("m.snn", data, RICH "epochs=4", &(struct watch){.stop_after = 2}));
    ck_assert_uint_ne(file_crc32("m.snn"), file_crc32("whole.snn"));
    ASSERT_OK(fit_file("m.snn", data, "", NULL));
    ck_assert_uint_eq(file_crc32("m.snn"), file_crc32("whole.snn"));
    snn_dataset_free(data);
}
END_TEST
