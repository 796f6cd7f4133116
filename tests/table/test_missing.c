/* Which cells are missing values, and what becomes of a row that cannot be read. */
#include <math.h>
#include <stdio.h>

#include "tests/table/tables.h"

static const struct {
    const char *text, *flags, *rows;
} tables[] = {
    {"x,y\n-999,a\n-999.0,b\n5,a\n,b\n", "missing=-999", "?,a;?,b;5,a;?,b"},
    {"x,y\n5,2.5\n3,-999\n4,1.5\n", "missing=-999", "5,2.5;4,1.5"},
    {"x,y\n5,NA\n3,EU\n4,?\nlost,NA\n", "missing=?,lost", "5,NA;3,EU;?,NA"},
    {"x,y\n5,NA\n3,?\n4,\n", "missing=", "5,NA;3,?"},
    {"x,y\n5,NA\n3,EU\n4,US\n", "missing=auto", "3,EU;4,US"},
    {"x,y\n5,\"NA\"\n3,\"EU\"\n4,NA\n7,\"null\"\n", NULL, "5,NA;3,EU;7,null"},
    {"x,y\n\"5\",\"NA\"\n\"3\",\"EU\"\n\"4\",\"US\"\n", NULL, "3,EU;4,US"},
    {"x,z,y\n5,\"NA\",\"a\"\n3,1.5,\"b\"\n", NULL, "5,?,a;3,1.5,b"},
    {"x,y\n5,0\n3,.\n4,1\n8,-\n7,1\n9,0\n", "task=classify", "5,0;4,1;7,1;9,0"},
};

TEST_EACH(a_cell_is_missing_as_the_flag_or_else_its_spelling_says, COUNT_OF(tables))
{
    ck_assert_str_eq(rows_of(table_of(tables[_i].text, tables[_i].flags)), tables[_i].rows);
}
END_TEST

TEST(a_byte_may_stand_for_a_missing_value)
{
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 8; row++)
        for (int i = 0; i < 100; i++)
            fprintf(file, "%d%c", i == 50 && row == 3 ? 255 : (row * 7 + i) % 9, i == 99 ? '\n' : ',');
    fclose(file);
    const snn_dataset *data = table_in("t.csv", "missing=255 target=last");
    ck_assert_uint_eq(snn_dataset_column(data, 50)->missing, 1);
    const char *rows;
    ASSERT_OK(try_reading(model_of(data), "t.csv", NULL, &rows));
    ASSERT_HOLDS(rows, ",?,");
}
END_TEST

TEST(a_model_remembers_its_tables_settings_through_both_files)
{
    test_write_text("t.csv", "gr\xF6\xDF"
                             "e,y\n5,a\n-999,b\n3,a\n");
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", settings_of("missing=-999 encoding=latin1"), NULL));
    ASSERT_OK(snn_model_save(model_of(table_in("t.snnd", NULL)), "m.snn"));
    snn_model *model;
    ASSERT_OK(snn_model_load("m.snn", &model));
    ck_assert_str_eq(read_for(model,
                              "gr\xF6\xDF"
                              "e\n-999\n4\n",
                              NULL),
                     "?;4");
    ck_assert_str_eq(read_for(model, "größe\n-999\n4\n", "missing=4 encoding=utf-8"), "-999;?");
    snn_model_free(model);
}
END_TEST

TEST(a_dataset_that_holds_a_models_missing_value_is_refused)
{
    const snn_model *model = model_of(table_of("x,y\n5,a\n-999,b\n3,a\n", "missing=-999"));
    char words[8];
    ASSERT_OK(snn_model_setting(model, "missing", words, sizeof words));
    ck_assert_str_eq(words, "-999");
    const char *rows;
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, NULL));
    ASSERT_FAILS(try_reading(model, "t.snnd", NULL, &rows), SNN_ERROR_MISMATCH, "--missing '-999'");
    test_write_text("t.csv", "x,y\n5,a\n3,b\n");
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, NULL));
    ASSERT_OK(try_reading(model, "t.snnd", NULL, &rows));
}
END_TEST

TEST(na_is_a_category_only_to_a_model_that_knows_it)
{
    const snn_model *model = model_of(table_of("x,z,y\n\"NA\",5,a\n\"EU\",3,b\n", NULL));
    ck_assert_str_eq(read_for(model, "x,z,y\nNA,1,a\n\"NA\",2,b\n?,3,a\n", NULL), "1,1;1,2;?,3");
    snn_dataset *data;
    ASSERT_OK(snn_dataset_load_for(model, "new.csv", NULL, &data));
    double inputs[6];
    ASSERT_OK(snn_dataset_read(data, model, 0, 3, inputs, NULL));
    ck_assert(inputs[0] == 1 && inputs[2] == 1 && isnan(inputs[4]));
    snn_dataset_free(data);

    model = model_of(table_of("x,z,y\nUS,5,a\nEU,3,b\n", NULL));
    ck_assert_str_eq(read_for(model, "x,z\n\"NA\",1\n", NULL), "?,1");
}
END_TEST

TEST(an_empty_input_is_named_unless_training_had_missing_values_there)
{
    const snn_model *model = model_of(table_of("full,sparse,z,y\n5,,1,a\n3,2,7,b\n", NULL));
    read_for(model, "full,sparse,z,y\n,,1,a\nNA,,2,b\n", NULL);
    ASSERT_HOLDS(notices(), "(\"full\") of new.csv has no values");
    ck_assert_ptr_null(strstr(notices(), "sparse"));
    snn_dataset *data;
    ASSERT_OK(snn_dataset_load_for(model, "new.csv", settings_of(NULL), &data));
    ASSERT_HOLDS(notices(), "(\"full\") of new.csv has no values");
    snn_dataset_free(data);
}
END_TEST

static const char *const bad_rows[] = {"oops,2", "inf,2", "1 kg,2", "1", "1,2,3", "\xFF,2", "\"1,2"};

TEST_EACH(a_bad_row_keeps_its_place, 2 * COUNT_OF(bad_rows))
{
    const snn_model *model = model_of(table_of("a,b,y\n5,1,u\n3,2,v\n", NULL));
    const size_t place = _i % 2 ? 2 : 0;
    FILE *file = fopen("new.csv", "w");
    fputs("a,b\n", file);
    for (size_t row = 0; row < 5; row++)
        fprintf(file, "%s\n", row == place ? bad_rows[_i / 2] : "7,8");
    fclose(file);

    const char *text;
    ck_assert_int_eq(try_reading(model, "new.csv", NULL, &text), SNN_ERROR_DATA);
    snn_reader *reader;
    ASSERT_OK(snn_reader_open(model, "new.csv", settings_of("bad-rows=blank"), &reader));
    double inputs[8][2];
    size_t rows;
    ASSERT_OK(snn_reader_next(reader, *inputs, 8, &rows));
    ck_assert_uint_eq(rows, 5);
    for (size_t row = 0; row < rows; row++) {
        ck_assert_int_eq(snn_reader_is_bad(reader, row), row == place);
        ck_assert_uint_eq(snn_reader_line(reader, row), row + 2);
        ck_assert(row == place ? isnan(inputs[row][1]) : inputs[row][1] == 8);
    }
    ASSERT_HOLDS(notices(), place ? "line 4" : "line 2");
    snn_reader_free(reader);
}
END_TEST

/* The rows are in memory, in a temporary file, converted, and saved again. */
TEST_EACH(rows_know_their_lines_after_some_are_left_out, 4)
{
    enum { ROWS = 60000 };
    FILE *file = fopen("t.csv", "w");
    fputs("x,y\n", file);
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%d.5,%s\n", row, row % 3 == 1 ? "" : row % 2 ? "a" : "b");
    fclose(file);
    if (_i == 2)
        ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, NULL));
    if (_i == 3)
        ASSERT_OK(snn_dataset_save(table_in("t.csv", NULL), "t.snnd"));
    const snn_dataset *data = table_in(_i < 2 ? "t.csv" : "t.snnd", _i == 1 ? "memory=1M" : NULL);
    for (size_t row = 0; row < (size_t)ROWS / 3 * 2; row += 997)
        ck_assert_uint_eq(snn_dataset_line(data, row), 2 + row / 2 * 3 + row % 2 * 2);
    ck_assert_uint_eq(snn_dataset_line(data, ROWS), 0);
}
END_TEST
