/* Rows for a model, from files and as they come through a pipe. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/table/tables.h"

#define NAMED "id,label,size,town\n90,a,1,Oslo\n70,b,5,Rome\n"
#define BARE "90,a,1,Oslo\n70,b,5,Rome\n"

static const struct {
    const char *training, *text, *flags, *rows;
} readings[] = {
    {NAMED, "Town , SIZE,extra\nRome,7,x\nParis,NA,y\nOSLO,8,z\n", NULL, "7,1;?,-1;8,0"},
    {NAMED, "1,a,7,Rome\n", NULL, "7,1"},
    {NAMED, "1,7,Rome\n", NULL, "7,1"},
    {NAMED, "7,Rome", NULL, "7,1"},
    {NAMED, "7,Rome,\n8,Oslo,\n", NULL, "7,1;8,0"},
    {NAMED, "7,Rome,a\n", "target=last", "7,1"},
    {NAMED, "size,town\n", NULL, ""},
    {NAMED, "", NULL, ""},
    {"90,a,1,Oslo,\n70,b,5,Rome,\n", "1,a,7,Rome\n", NULL, "7,1"},
    {BARE, "n,big,place\n1,7,Rome\n", NULL, "7,1"},
    {BARE, "big,place,label\n7,Rome,a\n", NULL, "7,1"},
};

TEST_EACH(columns_are_found_by_name_or_else_by_position, COUNT_OF(readings))
{
    const snn_model *model = model_of(table_of(readings[_i].training, "target=2 drop=1"));
    ck_assert_str_eq(read_for(model, readings[_i].text, readings[_i].flags), readings[_i].rows);
}
END_TEST

TEST(a_model_without_a_schema_takes_columns_in_their_order)
{
    snn_model *model;
    ASSERT_OK(snn_model_parse("input 2\ndense 1\n", &model));
    ck_assert_str_eq(read_for(model, "1,2\n3,4\n", NULL), "1,2;3,4");
    ck_assert_str_eq(read_for(model, "a,b,c\n1,2,9\n", NULL), "1,2");
    ck_assert_str_eq(read_for(model, "y,a,b\n9,1,2\n", NULL), "1,2");
    snn_model_free(model);
}
END_TEST

TEST(a_model_of_categories_takes_one_row_of_words_for_a_row)
{
    const snn_model *model = model_of(table_of("red,big,ok\nred,small,bad\nblue,big,ok\n", NULL));
    ck_assert_str_eq(read_for(model, "blue,small\n", NULL), "0,1");
    ck_assert_str_eq(read_for(model, "hue,size\nblue,small\nred,big\n", NULL), "0,1;1,0");
}
END_TEST

TEST(a_model_remembers_how_its_table_wrote_numbers_and_dates)
{
    const snn_model *model = model_of(table_of("x;day;y\n0,5;13/01/2024;a\n1,5;14/01/2024;b\n", NULL));
    ck_assert_str_eq(read_for(model, "1,250;01/02/2024\n", NULL), "1.25,45323");
    ck_assert_str_eq(read_for(model, "1.250,2024-02-01\n", NULL), "1.25,45323");
}
END_TEST

static void write_pictures(const char *path, bool label_first)
{
    FILE *file = fopen(path, "w");
    for (int row = 0; row < 12; row++) {
        fprintf(file, "%d,", label_first ? row % 3 : 0);
        for (int i = label_first ? 0 : 1; i < 64; i++)
            fprintf(file, "%d,", i % 63 ? 3 * i + row : 0);
        fprintf(file, label_first ? "\n" : "%d,\n", row % 3);
    }
    fclose(file);
}

TEST(the_label_of_an_image_may_change_ends)
{
    const char *rows;
    write_pictures("first.csv", true);
    write_pictures("last.csv", false);
    ASSERT_OK(try_reading(model_of(table_in("first.csv", NULL)), "last.csv", NULL, &rows));
    ck_assert_mem_eq(rows, "0,3,6,", 6);
    ASSERT_OK(try_reading(model_of(table_in("last.csv", NULL)), "first.csv", NULL, &rows));
    ck_assert_mem_eq(rows, "0,3,6,", 6);
}
END_TEST

TEST_EACH(a_label_at_the_other_end_is_named_in_a_pipe, 4)
{
    const bool trained_first = _i % 2, piped_first = _i / 2;
    write_pictures("trained.csv", trained_first);
    write_pictures("piped.csv", piped_first);
    const snn_model *model = model_of(table_in("trained.csv", NULL));
    size_t size = 0;
    char *text = test_read_file("piped.csv", &size);
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], text, size) == (ssize_t)size);
    close(ends[1]);
    free(text);
    dup2(ends[0], STDIN_FILENO);
    const char *rows;
    if (trained_first != piped_first) {
        ASSERT_FAILS(try_reading(model, "-", NULL, &rows), SNN_ERROR_DATA, "--target first or last");
        return;
    }
    ASSERT_OK(try_reading(model, "-", NULL, &rows));
    ck_assert_mem_eq(rows, "0,3,6,", 6);
}
END_TEST

TEST_EACH(pixels_that_were_divided_already_are_refused, 2)
{
    write_pictures("bytes.csv", true);
    const snn_model *model = model_of(table_in("bytes.csv", NULL));
    FILE *file = fopen("dim.csv", "w");
    for (int i = 0; i < 64; i++)
        fputs(i < 63 ? "0.5," : "1\n", file);
    fclose(file);
    ASSERT_OK(snn_table_convert("dim.csv", "dim.snnd", settings_of("target=none"), NULL));
    const char *rows;
    ASSERT_FAILS(try_reading(model, _i ? "dim.snnd" : "dim.csv", NULL, &rows), SNN_ERROR_MISMATCH,
                 "multiply them by 255");
    ASSERT_OK(try_reading(model, "bytes.csv", NULL, &rows));
}
END_TEST

TEST(the_rows_before_a_bad_cell_are_given)
{
    const snn_model *model = model_of(table_of(NAMED, NULL));
    const char *rows;
    test_write_text("new.csv", "size,town\n7,Rome\n12abc,Oslo\n8,Oslo\n");
    ASSERT_FAILS(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_DATA,
                 "new.csv, line 3, column 1 (\"size\"): \"12abc\"");
    ck_assert_str_eq(rows, "7,1");
    test_write_text("new.csv", "size,place\n7,Rome\n");
    ASSERT_FAILS(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_MISMATCH, "\"town\"");
}
END_TEST

TEST_EACH(kept_columns_come_with_their_rows, 2)
{
    const snn_model *model = model_of(table_of(NAMED, NULL));
    test_write_text("new.csv", "town,note,size\nRome,\"a,b\",7.5\nOslo,=1+1,8\n");
    ASSERT_OK(snn_table_convert("new.csv", "new.snnd", NULL, NULL));
    snn_reader *reader;
    const size_t *columns;
    size_t count, rows;
    double values[4];
    ASSERT_OK(snn_reader_open(model, _i ? "new.snnd" : "new.csv", NULL, &reader));
    ASSERT_OK(snn_reader_keep(reader, "last,note", &columns, &count));
    ASSERT_OK(snn_reader_next(reader, values, 2, &rows));
    ck_assert(count == 2 && rows == 2 && values[0] == 7.5 && values[1] == 1);
    ck_assert_str_eq(snn_reader_column_name(reader, columns[1]), "note");
    ck_assert_str_eq(snn_reader_kept(reader, 0, 0), "7.5");
    ck_assert_str_eq(snn_reader_kept(reader, 0, 1), "a,b");
    ck_assert_str_eq(snn_reader_kept(reader, 1, 1), "=1+1");
    snn_reader_free(reader);
}
END_TEST

static void send(int descriptor, const char *text)
{
    ck_assert_int_eq(write(descriptor, text, strlen(text)), strlen(text));
}

static const char *const openings[] = {"", "size,town\n", "Sizes of 2024\n\ntown;size\r"};
static const char *const lines[][3] = {
    {"7,Rome\n", "8,Os", "lo\n"}, {"7,Rome\r", "\n8,Os", "lo\r\n"}, {"Rome;7\r", "\"Os", "lo\";8\r"}};

/* The pipe stays open, so a reader that waited for more than a row would hang. */
TEST_EACH(each_row_of_a_pipe_is_given_as_it_arrives, COUNT_OF(openings))
{
    const snn_model *model = model_of(table_of(NAMED, NULL));
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[0], STDIN_FILENO);
    snn_reader *reader;
    size_t rows;
    double values[20];
    send(ends[1], _i ? openings[_i] : lines[_i][0]);
    ASSERT_OK(snn_reader_open(model, "-", NULL, &reader));
    send(ends[1], _i ? lines[_i][0] : "");
    send(ends[1], lines[_i][1]);
    ASSERT_OK(snn_reader_next(reader, values, 10, &rows));
    ck_assert(rows == 1 && values[0] == 7 && values[1] == 1);
    send(ends[1], lines[_i][2]);
    ASSERT_OK(snn_reader_next(reader, values, 10, &rows));
    ck_assert(rows == 1 && values[0] == 8 && values[1] == 0);
    close(ends[1]);
    ASSERT_OK(snn_reader_next(reader, values, 10, &rows));
    ck_assert_uint_eq(rows, 0);
    snn_reader_free(reader);
}
END_TEST
