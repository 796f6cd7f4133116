/* What each column is taken for, by a guess or by a flag. */
#include <stdio.h>

#include "tests/table/tables.h"

#define PEOPLE                                                                                             \
    "id,name,town,born,member,age,score\n1,Ann,Oslo,2001-02-03,yes,3,1.5\n2,Bo,Rome,1999-12-31,No,1,2.5\n" \
    "3,Cy,Oslo,2000-01-01,YES,3,0.5\n4,Di,Rome,2002-02-02,no,2,4\n5,Ed,Oslo,1998-07-07,no,1,3\n"

static const struct {
    const char *text, *flags, *letters;
    snn_task task;
} tables[] = {
    {PEOPLE, NULL, "--cdbnT", SNN_TASK_REGRESS},
    {PEOPLE, "target=AGE", "--cdbTn", SNN_TASK_CLASSIFY},
    {PEOPLE, "target=age task=regress", "--cdbTn", SNN_TASK_REGRESS},
    {PEOPLE, "task=classify", "--cdbnT", SNN_TASK_CLASSIFY},
    {PEOPLE, "target=6-last", "--cdbTT", SNN_TASK_REGRESS},
    {PEOPLE, "target=none", "--cdbnn", SNN_TASK_NONE},
    {PEOPLE, "drop=3-4,last", "----bT-", SNN_TASK_CLASSIFY},
    {PEOPLE, "drop=none categorical=name,age", "nccdbcT", SNN_TASK_REGRESS},
    {PEOPLE, "weight=age", "--cdbWT", SNN_TASK_REGRESS},
    {"a,Label,b\n5,1,2\n3,0,4\n", NULL, "nTn", SNN_TASK_CLASSIFY},
    {"x,y,z,heat\n5,1,2,0.5\n3,0,4,0.7\n", NULL, "nnnT", SNN_TASK_REGRESS},
    {"a,Y1,Y2\n5,1,2\n3,0,4\n", NULL, "nTT", SNN_TASK_REGRESS},
    {"a,b,label\n5,1,7\n3,0,7\n", NULL, "nTn", SNN_TASK_CLASSIFY},
    {"a,b,c,d\n5,,1,\n3,,0,\n", NULL, "n-T-", SNN_TASK_CLASSIFY},
    {"1,3\n2,5\n3,7\n4,9\n5,11\n", NULL, "nT", SNN_TASK_REGRESS},
    {"user_id,acid,y\n907,907,a\n12,12,b\n55,55,a\n", NULL, "-nT", SNN_TASK_CLASSIFY},
    {"doors,y\n2,a\n4,b\n5more,a\n4,b\n5more,b\n2,a\n", NULL, "cT", SNN_TASK_CLASSIFY},
    {"kids,y\n0,a\n1,b\n3+,a\n2,b\n3+,b\n0,a\n", NULL, "cT", SNN_TASK_CLASSIFY},
};

TEST_EACH(columns_get_their_kinds_and_roles, COUNT_OF(tables))
{
    const snn_dataset *data = table_of(tables[_i].text, tables[_i].flags);
    ck_assert_str_eq(letters_of(data), tables[_i].letters);
    ck_assert_int_eq(snn_dataset_task(data), tables[_i].task);
}
END_TEST

TEST(each_guess_names_the_flag_that_overrides_it)
{
    table_of(PEOPLE, NULL);
    static const char *const flags[] = {"--no-header", "--target", "--task classify", "--drop none",
                                        "--categorical"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        ASSERT_HOLDS(notices(), flags[i]);
}
END_TEST

TEST(a_flag_that_cannot_be_obeyed_says_why)
{
    snn_dataset *data;
    ASSERT_FAILS(try_table(PEOPLE, "target=agee", &data), SNN_ERROR_ARGUMENT, "7 columns: id, name, town");
    ASSERT_FAILS(try_table(PEOPLE, "drop=8", &data), SNN_ERROR_ARGUMENT, "--drop names \"8\"");
    ASSERT_FAILS(try_table(PEOPLE, "target=age drop=age", &data), SNN_ERROR_ARGUMENT, "which is the target");
    ASSERT_FAILS(try_table(PEOPLE, "target=town task=regress", &data), SNN_ERROR_DATA, "line 2, column 3");
    ASSERT_FAILS(try_table(PEOPLE, "target=6,7 task=classify", &data), SNN_ERROR_ARGUMENT, "one target");
    ASSERT_FAILS(try_table(PEOPLE, "target=7 drop=1-6", &data), SNN_ERROR_DATA, "no column left");
    ASSERT_FAILS(try_table("w,x,y\n-1,5,a\n2,3,b\n", "weight=w", &data), SNN_ERROR_DATA, "negative");
}
END_TEST

static const struct {
    const char *labels, *classes[4];
} namings[] = {
    {"10\n9\n-1\n9.0\n", {"-1", "9", "10"}},
    {"+1\n-1\n1\n", {"-1", "+1"}},
    {"5.000000000000000000e+00\n0.000000000000000000e+00\n", {"0", "5"}},
    {"b\nB\na\n", {"B", "a", "b"}},
    {"TRUE\nfalse\ntrue\n", {"false", "TRUE"}},
    {"none\nsoft\nSOFT\nsoft.\nsoft\n", {"none", "soft"}},
};

TEST_EACH(classes_are_in_order_and_as_they_were_written, COUNT_OF(namings))
{
    FILE *file = fopen("t.csv", "w");
    fputs("x,label\n", file);
    for (const char *at = namings[_i].labels; *at; at = strchr(at, '\n') + 1)
        fprintf(file, "0.5,%.*s\n", (int)strcspn(at, "\n"), at);
    fclose(file);
    const snn_dataset *data = table_in("t.csv", NULL);
    for (size_t i = 0; i < COUNT_OF(namings[_i].classes); i++)
        ck_assert_pstr_eq(snn_dataset_class_name(data, i), namings[_i].classes[i]);
}
END_TEST

TEST(many_whole_numbers_are_regression_targets_unless_they_are_called_labels)
{
    for (int named = 0; named < 2; named++) {
        FILE *file = fopen("t.csv", "w");
        fprintf(file, "x,%s\n", named ? "label" : "age");
        for (int row = 0; row < 500; row++)
            fprintf(file, "%d,%d\n", row % 7, 18 + row % 60);
        fclose(file);
        ck_assert_uint_eq(snn_dataset_classes(table_in("t.csv", NULL)), named ? 60 : 0);
    }
}
END_TEST

TEST(a_target_of_dates_is_stored_in_days)
{
    ck_assert_str_eq(rows_of(table_of("x,y\n5,2024-01-05\n3,2024-01-01\n", NULL)), "5,45296;3,45292");
}
END_TEST

TEST(rows_without_their_target_are_left_out_with_a_notice)
{
    ck_assert_str_eq(rows_of(table_of("x,y\n5,a\n3,\n9,b\n7,NA\n", NULL)), "5,a;9,b");
    ASSERT_HOLDS(notices(), "2 of the 4 rows");
}
END_TEST

/* The corners of the pictures are not all black, and the file is sorted by class. */
TEST_EACH(the_label_of_an_image_is_the_end_that_is_no_pixel, 3)
{
    enum { PIXELS = 100, ROWS = 400, FIRST = 0, LAST = 1 };
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < ROWS; row++) {
        if (_i == FIRST)
            fprintf(file, "%d,", row / 40);
        for (int i = 0; i < PIXELS; i++)
            fprintf(file, "%s%d", i ? "," : "", (row + i) % 50 ? 0 : 255 - row / 2);
        if (_i == LAST)
            fprintf(file, ",%d", row / 40);
        fputc('\n', file);
    }
    fclose(file);
    const snn_dataset *data = table_in("t.csv", NULL);
    const char *letters = letters_of(data);
    ck_assert_uint_eq(strcspn(letters, "T"), _i == FIRST ? 0 : PIXELS);
    ck_assert_uint_eq(snn_dataset_classes(data), _i <= LAST ? 10 : 0);
    size_t width, height;
    ck_assert(snn_dataset_image(data, &width, &height) && width == 10 && height == 10);
}
END_TEST

/* The first column has the look of labels, and the last does not. */
TEST_EACH(a_wide_table_of_small_numbers_is_no_image, 2)
{
    const int width = _i ? 100 : 90;
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 60; row++)
        for (int i = 0; i < width; i++)
            fprintf(file, "%d%c", i ? (row * 37 + i) % 200 : row % 2, i + 1 == width ? '\n' : ',');
    fclose(file);
    ck_assert_uint_eq(strcspn(letters_of(table_in("t.csv", NULL)), "T"), width - 1);
}
END_TEST

TEST(codes_in_the_middle_of_a_wide_table_are_all_listed)
{
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 90; row++)
        for (int i = 0; i < 99; i++)
            fprintf(file, "%s%c",
                    i == 50 && row % 3 == 2 ? "many"
                    : row % 3               ? "1"
                                            : "0",
                    i == 98 ? '\n' : ',');
    fclose(file);
    ck_assert_uint_eq(snn_dataset_column(table_in("t.csv", NULL), 50)->categories, 3);
}
END_TEST
