/* Which spellings are one category or class, and which are apart. */
#include <stdio.h>

#include "tests/table/tables.h"

#define ID_1 "1200000000000000001"
#define ID_2 "1200000000000000002"

static const struct {
    const char *text, *flags, *rows;
} spellings[] = {
    {"x,y\n038,a\n38,b\nV10,a\nE2,b\nE3,a\n38,a\n", NULL, "038,a;38,b;V10,a;E2,b;E3,a;38,a"},
    {"x,y\n1.1,a\n1.10,b\n1.100,a\n", "categorical=x", "1.1,a;1.10,b;1.100,a"},
    {"x,y\n10e1,a\n100,b\n", "categorical=x", "10e1,a;100,b"},
    {"x,y\n" ID_1 ",a\n" ID_2 ",b\n", "categorical=x", ID_1 ",a;" ID_2 ",b"},
    {"x,y\n5," ID_1 "\n3," ID_2 "\n4," ID_2 "\n", NULL, "5," ID_1 ";3," ID_2 ";4," ID_2},
    {"x,y\n5,1\n3,1.0\n4,2\n7,1\n", NULL, "5,1;3,1;4,2;7,1"},
    {"x,y\n5,1\n3,1.0\n", "categorical=y", "5,1;3,1.0"},
    {"x;y\n5,5;1.234\n3,5;7\n", "categorical=y", "5.5,1234;3.5,7"},
};

TEST_EACH(only_plain_numbers_are_one_by_their_value, COUNT_OF(spellings))
{
    ck_assert_str_eq(rows_of(table_of(spellings[_i].text, spellings[_i].flags)), spellings[_i].rows);
}
END_TEST

TEST(case_parts_ratings_and_genotypes_but_not_words)
{
    ck_assert_str_eq(
        rows_of(table_of("x,y\nAaBb,AAA\nAABB,Aaa\naabb,AA+\nOff,Aa+\nOFF,AAA\nOff,AAA\n", "header=on")),
        "AaBb,AAA;AABB,Aaa;aabb,AA+;Off,Aa+;Off,AAA;Off,AAA");
}
END_TEST

TEST_EACH(items_that_come_again_only_on_the_next_day_are_categories, 2)
{
    enum { ITEMS = 40000 };
    const int days = _i ? 3 : 1;
    FILE *out = fopen("days.csv", "w");
    fputs("item,x,y\n", out);
    for (int row = 0; row < days * ITEMS; row++)
        fprintf(out, "k%d,%d,%d\n", row % ITEMS, row % 7, row % 2);
    fclose(out);
    ck_assert_str_eq(letters_of(table_in("days.csv", NULL)), _i ? "cnT" : "-nT");
}
END_TEST

TEST_EACH(a_model_finds_codes_by_their_spelling, 2)
{
    const snn_model *model =
        model_of(table_of("x,y\n038,a\n38,b\n" ID_1 ",a\n" ID_2 ",b\n", "categorical=x"));
    test_write_text("new.csv", "x\n38\n038\n" ID_2 "\n" ID_1 "\n1200000000000000003\n0038\n");
    ASSERT_OK(snn_table_convert("new.csv", "new.snnd", settings_of("categorical=x target=none"), NULL));
    const char *rows;
    ASSERT_OK(try_reading(model, _i ? "new.snnd" : "new.csv", NULL, &rows));
    ck_assert_str_eq(rows, "1;0;3;2;-1;-1");
}
END_TEST

TEST(a_model_without_codes_finds_a_number_in_any_spelling)
{
    const snn_model *model = model_of(table_of("x,y\n1,a\n2,b\n" ID_1 ",a\n", "categorical=x"));
    ck_assert_str_eq(read_for(model, "x\n2.0\n01\n" ID_2 "\n", NULL), "1;0;-1");
}
END_TEST

TEST(a_dataset_that_lost_the_spelling_of_codes_is_refused)
{
    const snn_model *model = model_of(table_of("x,y\n1.1,a\n1.10,b\n1.2,a\n", "categorical=x"));
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, NULL));
    const char *rows;
    ASSERT_FAILS(try_reading(model, "t.snnd", NULL, &rows), SNN_ERROR_MISMATCH, "--categorical");
}
END_TEST

/* In a wide table the survey lists fewer values. */
TEST_EACH(words_that_begin_with_digits_are_categories, 2)
{
    static const char *const styles[] = {"1Story", "2Story", "1.5Fin", "1Story", "2.5Unf"};
    const int padding = _i ? 40 : 0;
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 200; row++) {
        for (int i = -padding; i <= padding; i++)
            fprintf(file, "%s,", i ? "0.5" : row == 77 ? "SLvl" : styles[row % 5]);
        fprintf(file, "%d.5\n", row);
    }
    fclose(file);
    ck_assert_uint_eq(snn_dataset_column(table_in("t.csv", "header=off"), padding)->categories, 5);
}
END_TEST

TEST(a_fraction_is_not_taken_for_a_percentage)
{
    snn_dataset *data;
    ASSERT_FAILS(try_table("x,y\n45%,a\n0.5,b\n30%,a\n", NULL, &data), SNN_ERROR_DATA, "write it with %");
    const snn_model *model = model_of(table_of("x,y\n45%,a\n50%,b\n", NULL));
    ck_assert_str_eq(read_for(model, "x\n0.5%\n45\n0.5\n", NULL), "0.5;45;0.5");
    test_write_text("new.csv", "x,y\n0.45,a\n0.5,b\n");
    const char *rows;
    ASSERT_FAILS(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_DATA, "line 2");
    ASSERT_FAILS(snn_dataset_load_for(model, "new.csv", NULL, &data), SNN_ERROR_DATA, "write it with %");
}
END_TEST
