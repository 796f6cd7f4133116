/* The limits of delimited text. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/limits/cap.h"
#include "tests/limits/input.h"
#include "tests/table/tables.h"

static snn_status load(const char *path, const char *flags)
{
    snn_dataset *data;
    const snn_status status = snn_dataset_load(path, settings_of(flags), &data);
    snn_dataset_free(data);
    return status;
}

/* With `times` pieces between its head and its tail, a text is at the limit. */
static const struct {
    const char *head, *piece;
    size_t times;
    const char *tail, *flags, *words;
} limits[] = {
    {"", "300,", 199999, "1\n", NULL, "line 1 has more than the limit of 200000 columns"},
    {"a,b,y\n1,", "x", 65536, ",0\n", NULL, "line 2, column 2: the cell is longer than the limit of 65536"},
    {"a,b,y\n1,\"", "\n", 65536, "\",0\n", NULL,
     "line 2, column 2: the cell is longer than the limit of 65536"},
    {"a,y\n1,0\n2,", "    ", (8 << 18) - 1, "11\n", NULL, "line 3 is longer than the limit of 8388608"},
    {"a,", "n", 1024, "\n1,0\n", NULL, "name of column 2 is longer than the limit of 1024"},
    {"a,y\n1,", "n", 1024, "\n2,b\n", NULL, "a class that is longer than the limit of 1024"},
    {"a,y\n", "n", 1024, ",1\nb,0\n", "categorical=a", "a category that is longer than the limit of 1024"},
    {"a,label\n", "1,k@\n", 10000, "", NULL, "limit of 10000 classes"},
    {"", "#,,,,,,,,,,,,,,\n", 1 << 16, "1,0\n2,1\n", NULL,
     "limit of 1048576 bytes of blank lines and comments"},
    {"1,0\n", "\n", 1 << 21, "2,1\n", NULL, "limit of 2097152 lines have come without a row"},
};

static const char *text_of(int limit, size_t times)
{
    struct byte_writer text = {0};
    put_repeated(&text, limits[limit].head, 1);
    put_repeated(&text, limits[limit].piece, times);
    put_repeated(&text, limits[limit].tail, 1);
    return written_to("t.csv", &text);
}

TEST_EACH(a_text_is_taken_at_its_limit_and_refused_just_past_it, COUNT_OF(limits))
{
    const char *path = text_of(_i, limits[_i].times);
    ASSERT_OK(CAPPED(load(path, limits[_i].flags)));
    path = text_of(_i, limits[_i].times + 1);
    ASSERT_PAST_LIMIT(load(path, limits[_i].flags), limits[_i].words);
}
END_TEST

static const struct {
    const char *head, *piece, *words;
} endless[] = {
    {"", "x", "line 1 is longer than the limit"},
    {"", "1,", "line 1 is longer than the limit"},
    {"a,y\n1,\"", "x\n", "the cell is longer than the limit"},
    {"a,y\n1,0\n# ", "a comment, ", "line 3 is longer than the limit"},
    {"", "\n", "blank lines and comments"},
};

TEST_EACH(a_gzip_bomb_is_refused_at_the_first_limit_that_it_passes, COUNT_OF(endless))
{
    const char *head = endless[_i].head, *piece = endless[_i].piece;
    const char *path = gzip_bomb("t.gz", head, strlen(head), piece, strlen(piece));
    ASSERT_PAST_LIMIT(load(path, NULL), endless[_i].words);
}
END_TEST

TEST(the_reader_of_predictions_has_the_same_limits)
{
    const snn_model *model = model_of(table_of("a,y\n1,0\n2,1\n", NULL));
    const char *rows, *path = gzip_bomb("t.gz", "a\n1\n", 4, " ", 1);
    ASSERT_PAST_LIMIT(try_reading(model, path, NULL, &rows), "line 3 is longer than the limit");
    ck_assert_str_eq(rows, "1");
}
END_TEST

TEST(a_column_may_have_a_million_categories)
{
    struct byte_writer text = {0};
    put_repeated(&text, "a,y\n", 1);
    put_repeated(&text, "k@,1\n", 1 << 20);
    snni_put_format(&text, "last,0\n");
    snn_dataset *data = NULL;
    ASSERT_FAILS(snn_dataset_load(written_to("t.csv", &text), settings_of("categorical=a"), &data),
                 SNN_ERROR_LIMIT, "limit of 1048576 categories");
}
END_TEST

TEST(words_that_never_repeat_are_left_out_within_the_cap)
{
    struct byte_writer text = {0};
    put_repeated(&text, "a,b,y\n", 1);
    put_repeated(&text, "some words k@,5,0\n", 100000);
    ASSERT_OK(CAPPED(load(written_to("t.csv", &text), "target=y")));
    ASSERT_HOLDS(notices(), "leaving out column 1");
}
END_TEST

/* Every row brings a new word to every column. */
static const char *words_in_columns(size_t columns, size_t rows, int length)
{
    struct byte_writer text = {0}, word = {0};
    for (size_t row = 0; row < rows; row++) {
        word.size = 0;
        snni_put_format(&word, "w%0*zu,", length - 1, row);
        put_repeated(&text, (const char *)word.bytes, columns);
        put_repeated(&text, "\n", 1);
    }
    free(word.bytes);
    return written_to("t.csv", &text);
}

TEST(the_categories_of_all_columns_are_limited_in_number)
{
    const char *path = words_in_columns(1025, 512, 4);
    ASSERT_PAST_LIMIT(load(path, "header=off"), "limit of 524288 categories in all");
    ASSERT_OK(CAPPED(load(path, "header=off drop=1 target=none")));
}
END_TEST

TEST(the_categories_of_the_widest_table_are_refused_within_the_cap)
{
    const char *path = words_in_columns(199999, 3, 2);
    ASSERT_PAST_LIMIT(load(path, "header=off"), "limit of 524288 categories in all");
}
END_TEST

TEST(the_categories_of_all_columns_are_limited_in_bytes)
{
    const char *path = words_in_columns(33, 512, 1024);
    ASSERT_PAST_LIMIT(load(path, "header=off"), "limit of 16777216 bytes");
}
END_TEST

TEST(amounts_and_dates_are_no_categories)
{
    struct byte_writer text = {0};
    for (int row = 0; row < 300; row++) {
        char cells[32];
        snprintf(cells, sizeof cells, "%d%%,%d-01-31,", row, 1700 + row);
        put_repeated(&text, cells, 900);
        put_repeated(&text, "1\n", 1);
    }
    const char *path = written_to("t.csv", &text);
    ASSERT_OK(CAPPED(load(path, "header=off target=last")));
}
END_TEST

TEST(a_list_of_columns_is_limited_however_often_it_repeats_itself)
{
    struct byte_writer text = {0};
    put_repeated(&text, "1,", 100000);
    put_repeated(&text, "1\n", 1);
    const char *path = written_to("t.csv", &text);
    ASSERT_OK(load(path, "target=none drop=1-100000,1-100000"));
    ASSERT_PAST_LIMIT(load(path, "drop=1-100000,1-100000,1"), "--drop lists more than the limit of 200000");
}
END_TEST
