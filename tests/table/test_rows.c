/* No guess of the reader loses or changes a row: the row is kept, or an error names its line. */
#include <stdio.h>
#include <unistd.h>

#include "format/dataset/match.h"
#include "format/guess/table.h"
#include "tests/table/tables.h"

#define KNOWN "name,a,b\nBirch,1,0\nCedar,2,7\n"
#define ALL "target=none drop=none categorical=1"

static const snn_model *known_model(void)
{
    return model_of(table_of("name,a,b,y\nBirch,1,0,no\nCedar,2,7,yes\nBirch,5,3,no\nCedar,4,1,no\n", NULL));
}

/* For lines that are surely no rows to learn from, but that could be rows to answer. */
static const struct {
    const char *text, *notice, *refusal;
} extras[] = {
    {"name,a,b\n[text],m,EUR\nBirch,1,0\nCedar,2,7\n", "line 2 of t.csv is passed over as units", "line 2"},
    {KNOWN "Total,3,7\n", "from line 4 on, t.csv is passed over as totals", "line 4"},
    {KNOWN "Total,3,\nMean,1.5,3.5\n\nSource: the registry\n", "as totals", "line 4"},
    {KNOWN ",Total,7\n", "as totals", "line 4"},
    {KNOWN "\r\nLast updated: today,,\r\n,,\r\n\"Prices are net, in EUR\",,", "as notes", "line 5"},
};

TEST_EACH(what_training_passes_over_stops_a_prediction, COUNT_OF(extras))
{
    const char *rows;
    const snn_model *model = known_model();
    ck_assert_str_eq(rows_of(table_of(extras[_i].text, ALL)), "Birch,1,0;Cedar,2,7");
    ASSERT_HOLDS(notices(), extras[_i].notice);
    ASSERT_FAILS(try_reading(model, "t.csv", NULL, &rows), SNN_ERROR_DATA, extras[_i].refusal);
}
END_TEST

static const struct {
    const char *text, *rows;
} answered[] = {
    {KNOWN "Total,5,0\n", "0,1,0;1,2,7;-1,5,0"},
    {KNOWN "Total,3,7\nBirch,4,4\n", "0,1,0;1,2,7;-1,3,7;0,4,4"},
    {"name,a,b\n-,-,-\nBirch,1,0\n", "-1,?,?;0,1,0"},
    {"name,a,b\n,,\nBirch,1,0\n\n,,\n,,\nCedar,2,7\n", "?,?,?;0,1,0;?,?,?;?,?,?;1,2,7"},
    {"|1x3 Cross validator\nBirch,1,0\nCedar,2,7\n", "0,1,0;1,2,7"},
    {",,\nBirch,1,0\n", "?,?,?;0,1,0"},
    {KNOWN ",,\n", "0,1,0;1,2,7;?,?,?"},
    {KNOWN ",,\r\n,,\r\n", "0,1,0;1,2,7"},
    {KNOWN "\nSan Jose,,\n", "0,1,0;1,2,7;-1,?,?"},
    {KNOWN "# 5,3,3\n# a note, in words\n@ann,4,4\n", "0,1,0;1,2,7;-1,3,3;-1,4,4"},
};

TEST_EACH(every_row_is_answered, COUNT_OF(answered))
{
    ck_assert_str_eq(read_for(known_model(), answered[_i].text, NULL), answered[_i].rows);
}
END_TEST

TEST(a_row_that_may_be_units_is_answered_and_named)
{
    ck_assert_str_eq(read_for(known_model(), "name,a,b\n,-,-\nBirch,1,0\n", NULL), "?,?,?;0,1,0");
    ASSERT_HOLDS(notices(), "if it gives units");
}
END_TEST

TEST(a_blank_line_is_a_missing_value_in_a_table_of_one_column)
{
    const snn_model *model = model_of(table_of("x,y\n1,a\n5,b\n", NULL));
    ck_assert_str_eq(read_for(model, "x\r\n1\r\n\r\n3\r\n\r\n", NULL), "1;?;3");
}
END_TEST

static const char *const first_rows[] = {"0,1,2\n0.5,5,6\n", "pending,pending,pending\n1,5,6\n",
                                         "oops\n1,5,6\n4,4,4\n"};

TEST_EACH(a_first_row_is_not_lost_as_a_header_or_a_title, COUNT_OF(first_rows))
{
    const char *rows;
    const snn_model *model = model_of(table_of("7,2,3,a\n4,9,6,b\n", NULL));
    test_write_text("new.csv", first_rows[_i]);
    ASSERT_FAILS(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_DATA, "line 1");
}
END_TEST

static const struct {
    const char *text, *rows;
} kept[] = {
    {KNOWN "Total,5,0\n", "Birch,1,0;Cedar,2,7;Total,5,0"},
    {"a,b\n\"pipe 10\\\"\",\"red, dark\"\nrod,\"blue\"\nrod,blue\n", "pipe 10\",red, dark;rod,blue;rod,blue"},
    {"a,b\n\"pipe 10\\\"\",5\nrod,7\n", "pipe 10\",5;rod,7"},
    {"a,b\n\"C:\\\",5\n\"D:\\\",7\n", "C:\\,5;D:\\,7"},
    {"a,b\n\"a\\\", b\",5\n\"\"\"x\\\"\"y\"\"\",7\n", "a\", b,5;\"x\\\"y\",7"},
    {"a,b\n\"Hello, world\nagain\",ok\nbye,ok\n", "Hello, world\nagain,ok;bye,ok"},
    {"a,b,c\n\"12 Main St,\nSpringfield, IL\",5,1\nOslo,7,2\nOslo,9,4\n",
     "12 Main St,\nSpringfield, IL,5,1;Oslo,7,2;Oslo,9,4"},
    {"a,b\n\"one\n\",5\n\"\ntwo\",7\n", "one,5;two,7"},
    {KNOWN "Birch,4,4,\n", "Birch,1,0;Cedar,2,7;Birch,4,4"},
    {KNOWN "\xEF\xBB\xBF\"name\",a,b\nBirch,4,4\n", "Birch,1,0;Cedar,2,7;Birch,4,4"},
};

TEST_EACH(a_row_is_read_as_it_was_written, COUNT_OF(kept))
{
    ck_assert_str_eq(rows_of(table_of(kept[_i].text, "header=on target=none categorical=1")), kept[_i].rows);
}
END_TEST

static const struct {
    const char *text, *words;
} named[] = {
    {"a\tkind\ty\n1\trod\t2\n3\t\"big pipe\t4\n5\trod\t6\n7\trod 6\"\t8\n9\trod\t1\n",
     "line 3, column 2: a quote"},
    {"kind,y\nrod,a\n\"big,b\n6\",a\nrod,b\n", "line 3, column 1: a quote"},
    {"a,\"kind,y\n1,rod,2\n3,6\",4\n5,rod,6\n7,rod,8\n", "line 1, column 2: a quote"},
    {"kind, y\nrod, a\n\"big, b\nrod, a\n6\", a\nrod, b\n", "line 3, column 1: a quote"},
    {"kind,a,y\nrod,1,2\n\",3,4\n\",5,6\nrod,7,8\n", "line 3, column 1: a quote"},
    {"a,b,kind\n1,2,rod\n3,4,\"\n5,6,bar\n7,8,\"\n9,1,rod\n", "line 3, column 3: a quote"},
    {"a,b,y,note\n1,2,3,\n4,,5,6,\n7,8,9,\n1,2,3,\n", "line 3 has 5 cells"},
    {"a,b,y\n1,2,3,\n4,6,\n7,8,9,\n1,2,3,\n", "line 3 has 3 cells"},
    {"1\t2\t0\n3\t\t4\t1\n5\t6\t0\n", "line 2 has 4 cells"},
    {"name,a,b\nAlder,pending,pending\nBirch,1,0\nCedar,2,7\nDeal,4,4\n", "line 2"},
    {KNOWN "#12,3\nBirch,4,4\n", "line 4 has 2 cells"},
    {"M,0.5\nF,0.25,9\nI,0.75,7\n", "line 1 has 2 cells"},
    {"red,big\nred,big,ok\nblue,small,ok\n", "line 1 has 2 cells"},
    {"# 5,1,2\n# 7 b,3,4\nc,5,6\nd,7,8\n", "line 2 may be a row or a comment"},
    {"a,b,y\n1.5,2,0,x\n2.5,7,1,z\n4.5,3,0,x\n", "line 2 has 4 cells"},
    {KNOWN "\nSan Jose\n", "line 5 has 1 cell"},
};

TEST_EACH(a_row_that_could_be_lost_or_shifted_is_named, COUNT_OF(named))
{
    snn_dataset *data;
    ASSERT_FAILS(try_table(named[_i].text, "target=last", &data), SNN_ERROR_DATA, named[_i].words);
}
END_TEST

TEST(a_first_row_of_missing_words_is_no_header)
{
    ck_assert_str_eq(rows_of(table_of("keine,keine,a\n1,7,b\n5,2,a\n", "missing=keine")),
                     "?,?,a;1,7,b;5,2,a");
}
END_TEST

/* The pipe stays open, so a reader that looked for a footer would hang. */
TEST(a_pipe_does_not_wait_to_answer_an_empty_row_or_a_total)
{
    static const char *const lines[] = {"Birch,1,0\r\n", ",,\r\n", "Total,1,0\r\n"};
    int ends[2];
    snn_reader *reader = NULL;
    ck_assert(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    for (size_t i = 0, rows; i < COUNT_OF(lines); i++) {
        double values[3];
        ck_assert_int_gt(write(ends[1], lines[i], strlen(lines[i])), 0);
        if (!reader)
            ASSERT_OK(snn_reader_open(known_model(), "-", NULL, &reader));
        ASSERT_OK(snn_reader_next(reader, values, 1, &rows));
        ck_assert(rows == 1 && (i == 1 ? isnan(values[1]) : values[1] == 1));
    }
    snn_reader_free(reader);
}
END_TEST

TEST(the_totals_of_a_pipe_are_checked_too)
{
    static const char text[] = KNOWN "Total,3,7\n";
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    dup2(ends[0], STDIN_FILENO);
    ck_assert_str_eq(rows_of(table_in("-", ALL)), "Birch,1,0;Cedar,2,7");
}
END_TEST

TEST(each_row_knows_its_line_and_a_bad_one_takes_no_other_with_it)
{
    struct table table;
    snn_dataset *data;
    char seen[64] = "";
    const struct schema schema = snni_schema_of(known_model());
    test_write_text("t.csv", "Title\r\n\r\na,b,c\r\n1,\"x\r\ny\",2\r\n# note\r\n3,\"x,4\r\n5,x\",6\r\n"
                             "7,\xFF,8\r\n9\r\n1,\"x,2\r\n3,x,4\r\n");
    ASSERT_OK(
        snni_table_open(&table, (struct origin){.path = "t.csv"}, settings_of(NULL), &schema, true, &data));
    for (enum arrival arrival = ROW_READY;;) {
        const snn_status status = snni_table_next(&table, true, &arrival);
        if (status == SNN_OK ? arrival == ROWS_ENDED : status != SNN_ERROR_DATA)
            break;
        sprintf(seen + strlen(seen), "%d%s ", (int)table.data.line, status == SNN_OK ? "" : "!");
    }
    ck_assert_str_eq(seen, "4 7! 8 9! 10! 11! 12 ");
    snni_table_close(&table);
}
END_TEST
