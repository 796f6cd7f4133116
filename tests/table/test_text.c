/* Delimited text, in the ways that people save it. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/table/tables.h"

#define HEAD "size,town,price,label"
#define CLEAN HEAD "\n1.5,Zürich,1234.5,a\n-2,Oslo,20,b\n3.25,Oslo,7,a\n4,Zürich,8,b\n"
#define ROWS(end) "1.5,Zürich,1234.5,a" end "-2,Oslo,20,b" end "3.25,Oslo,7,a" end "4,Zürich,8,b"

static const char clean_rows[] = "1.5,Zürich,1234.5,a;-2,Oslo,20,b;3.25,Oslo,7,a;4,Zürich,8,b";

static const char *const forms[] = {
    CLEAN,
    ROWS("\n"),
    "\xEF\xBB\xBF" CLEAN,
    HEAD "\r\n" ROWS("\r\n") "\r\n\x1A",
    HEAD "\r" ROWS("\r") "\r",
    "\n\n" HEAD "\n" ROWS("\n \n") "\n,,,,\n,,,\n",
    HEAD ",\n" ROWS(",\n") ",\n",
    HEAD "\n" ROWS(",\n") ",\n",
    HEAD ",\n" ROWS("\n"),
    "Sales, by town\nExported: 2024-01-31\n\n" CLEAN,
    "Sales,,,\nDate:,2024-01-31,,\n,,,\n" CLEAN,
    "# made by \"someone, somewhere\n" HEAD "\n" ROWS("\n# a note\n"),
    "# " HEAD "\n" ROWS("\n"),
    "Place,,Money,\n" CLEAN,
    CLEAN "\nSource: the land registry, 2024\n",
    "4,3,,\n" CLEAN,
    "\"1.5;\"\"Zürich\"\";1234.5;a\"\n\"-2;\"\"Oslo\"\";20;b\"\n3.25;Oslo;7;a\n4;Zürich;8;b\n",
    "4,3\n" ROWS("\n"),
    "```csv\n" CLEAN "```\n",
    HEAD "\n" ROWS("\n" HEAD "\n"),
    "sep=|\nsize|town|price|label\n1.5|Zürich|1234.5|a\n-2|Oslo|20|b\n3.25|Oslo|7|a\n4|Zürich|8|b\n",
    "1,5;Zürich;1.234,5;a\n-2;Oslo;20;b\n3,25;Oslo;7;a\n4;Zürich;8;b\n",
    "1,5\tZürich\t1\u00A0234,5\ta\n−2\tOslo\t20\tb\n3,25\tOslo\t7\ta\n４\tZürich\t8\tb\n",
    "  1.5  Zürich 1234.5\ta\n -2    Oslo     20\tb\n  3.25 Oslo      7\ta \n  4    Zürich    8\tb\n",
    "\"1.5\", \"Zürich\", \"1,234.5\", \"a\"\n(2), Oslo, 20, b\n3.25e0, 'Oslo', 7.0, a\n4, Zürich, 8, b\n",
    "1.5,Zürich,$1234.5,a\n-2,Oslo,$20,b\n3.25,Oslo,$7,a\n4,Zu\u0308rich,$8,b\n",
    "size town price label\nr1 1.5 Zürich 1234.5 a\nr2 -2 Oslo 20 b\nr3 3.25 Oslo 7 a\nr4 4 Zürich 8 b\n",
};

TEST_EACH(every_form_gives_the_clean_dataset, COUNT_OF(forms))
{
    const uint64_t checksum = snn_dataset_checksum(table_of(CLEAN, NULL));
    const snn_dataset *data = table_of(forms[_i], NULL);
    ck_assert_str_eq(rows_of(data), clean_rows);
    ck_assert_uint_eq(snn_dataset_checksum(data), checksum);
}
END_TEST

TEST_EACH(every_form_gives_a_model_the_clean_rows, COUNT_OF(forms))
{
    const snn_model *model = model_of(table_of(CLEAN, NULL));
    ck_assert_str_eq(read_for(model, forms[_i], NULL), "1.5,1,1234.5;-2,0,20;3.25,0,7;4,1,8");
}
END_TEST

TEST(gzip_is_known_by_its_bytes_and_may_have_several_members)
{
    write_gzip("t.txt", CLEAN, 30);
    write_gzip("t.txt", &CLEAN[30], strlen(CLEAN) - 30);
    ck_assert_str_eq(rows_of(table_in("t.txt", NULL)), clean_rows);
}
END_TEST

/* The gzip file of the clean table, with room for more bytes. */
static size_t gzip_clean(char bytes[static 256])
{
    size_t size;
    write_gzip("clean.gz", CLEAN, strlen(CLEAN));
    char *file = test_read_file("clean.gz", &size);
    memcpy(bytes, file, size);
    free(file);
    return size;
}

TEST(a_gzip_file_that_is_cut_anywhere_or_fails_its_checksum_is_refused)
{
    char bytes[256];
    snn_dataset *data;
    const size_t size = gzip_clean(bytes);
    for (size_t cut = 2; cut < size; cut++) {
        test_write_file("t.gz", bytes, cut);
        ASSERT_FAILS(snn_dataset_load("t.gz", NULL, &data), SNN_ERROR_FORMAT, "cut short");
    }
    bytes[size - 6] ^= 1;
    test_write_file("t.gz", bytes, size);
    ASSERT_FAILS(snn_dataset_load("t.gz", NULL, &data), SNN_ERROR_FORMAT, "damaged");
}
END_TEST

TEST(only_zeros_may_follow_a_gzip_file)
{
    char bytes[256] = {0};
    snn_dataset *data;
    const size_t size = gzip_clean(bytes);
    test_write_file("t.gz", bytes, sizeof bytes);
    ck_assert_str_eq(rows_of(table_in("t.gz", NULL)), clean_rows);
    for (size_t more = 1; more <= 3; more++) {
        memset(bytes + size, '\n', more);
        test_write_file("t.gz", bytes, size + more);
        ASSERT_FAILS(snn_dataset_load("t.gz", NULL, &data), SNN_ERROR_FORMAT, "other bytes follow its end");
    }
}
END_TEST

TEST(quotes_keep_text_as_it_is)
{
    const snn_dataset *data =
        table_of("x,label\n5,\"a,\"\"b\"\"\"\n3,=1+1\n9,<b>\n2,\"two\r\nlines\"\n7,5\" disk\n"
                 "8,\"say \\\"hi\\\"\"\n",
                 NULL);
    ck_assert_str_eq(rows_of(data), "5,a,\"b\";3,=1+1;9,<b>;2,two\nlines;7,5\" disk;8,say \"hi\"");
}
END_TEST

static const struct {
    const char *text, *flags, *rows;
} headers[] = {
    {"1,2,3\n4,5,6\n", NULL, "1,2,3;4,5,6"},
    {"1,2,3\n4,5,6\n7,8,0\n", "header=on", "4,5,6;7,8,0"},
    {"0,1,2\n0.5,5,6\n1.5,8,0\n", NULL, "0.5,5,6;1.5,8,0"},
    {"0,1,2,3,4\n9,9,9,9,9\n8,8,8,8,8\n", NULL, "9,9,9,9,9;8,8,8,8,8"},
    {"0,1,2,3,4\n9,9,9,9,9\n", "header=off", "0,1,2,3,4;9,9,9,9,9"},
    {"land,2019,2020,2021\nNO,5,4,3\nSE,1,0,2\n", NULL, "NO,5,4,3;SE,1,0,2"},
    {"0,1,target\n5,4,1\n3,9,0\n", NULL, "5,4,1;3,9,0"},
    {"M,0.5,7\nF,0.25,9\n", NULL, "M,0.5,7;F,0.25,9"},
    {"red,big,ok\nred,small,bad\nblue,big,ok\n", NULL, "red,big,ok;red,small,bad;blue,big,ok"},
    {"hue,size,state\nred,small,bad\nred,big,ok\n", NULL, "red,small,bad;red,big,ok"},
    {"sky,air,sea,windy\nsun,hot,low,windy\nsun,hot,low,calm\n", NULL, "sun,hot,low,windy;sun,hot,low,calm"},
    {"4,2,a,b\n5,3,0\n7,1,1\n6,2,0\n9,9,1\n", NULL, "5,3,0;7,1,1;6,2,0;9,9,1"},
    {"4,2,a\n5,3,b\n7,1,a\n6,2,b\n9,9,a\n", NULL, "4,2,a;5,3,b;7,1,a;6,2,b;9,9,a"},
    {"x\n\"\"\n3\n\n\"\"\n4\n", NULL, "?;3;?;4"},
    {"town,x\nSan Jose,5\n\nSan Jose,\nOslo,3\n", "target=none", "San Jose,5;San Jose,?;Oslo,3"},
    {"#N/A,4,a\n5,3,b\n", NULL, "?,4,a;5,3,b"},
    {"#f00,4,a\n#00f,3,b\n", NULL, "#f00,4,a;#00f,3,b"},
    {"x,kind,y\nNA,red,1\n5,blue,0\n", NULL, "?,red,1;5,blue,0"},
    {"x,kind,y\n-,red,a\n5,blue,b\n7,blue,b\n", NULL, "?,red,a;5,blue,b;7,blue,b"},
    {"arm,y\nINF,1\nCAV,0\nINF,0\n", NULL, "INF,1;CAV,0;INF,0"},
    {"hue,state,\nred,ok,\nred,bad,\nblue,new,\n", NULL, "red,ok;red,bad;blue,new"},
    {"x,y\n $ 6.50 ,a\n $-   ,b\n $ -   ,a\n $ (4.00),b\n", NULL, "6.5,a;0,b;0,a;-4,b"},
    {"x;y\n6,50 €;a\n -   € ;b\n", NULL, "6.5,a;0,b"},
    {"1:2:0\n4:5:1\n", "delimiter=:", "1,2,0;4,5,1"},
    {"x;y\n1,234;a\n2,345;b\n", "decimal=,", "1.234,a;2.345,b"},
    {"x;y\n1.234;a\n2,5;b\n", NULL, "1234,a;2.5,b"},
    {"x,y\n\"1,234\",a\n25,b\n", NULL, "1234,a;25,b"},
    {"day,y\n01/02/2024,a\n13/01/2024,b\n", NULL, "45323,a;45304,b"},
    {"day,y\n01/02/2024,a\n03/01/2024,b\n", "dates=month-first", "45293,a;45352,b"},
    {"x,y\nTotal,5\nMen,2\nTotal,9\n", NULL, "Total,5;Men,2;Total,9"},
};

TEST_EACH(rows_are_told_from_headers_and_marks_from_one_another, COUNT_OF(headers))
{
    ck_assert_str_eq(rows_of(table_of(headers[_i].text, headers[_i].flags)), headers[_i].rows);
}
END_TEST

TEST(a_decimal_comma_far_down_settles_the_rows_above_it)
{
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 1000; row++)
        fprintf(file, "%s;%d\n", row == 999 ? "0,5" : "1.250", row % 2);
    fclose(file);
    ck_assert_mem_eq(rows_of(table_in("t.csv", NULL)), "1250,0;1250,1;", 14);
}
END_TEST

static const struct {
    const char *text;
    snn_status status;
    const char *words;
} faults[] = {
    {"", SNN_ERROR_DATA, "t.csv is empty"},
    {"a,b\n", SNN_ERROR_DATA, "no rows"},
    {"a,b,y\n1,2,0\n3,abc,1\n5,6,0\n", SNN_ERROR_DATA,
     "t.csv, line 3, column 2 (\"b\"): \"abc\" is not a number"},
    {"a,b,y\n1,abc,0\n3,4,1\n5,6,0\n", SNN_ERROR_DATA, "line 2, column 2"},
    {"1,abc,3\n4,5,6\n7,8,9\n", SNN_ERROR_DATA, "line 1, column 2"},
    {"t\r\n\r\na,b,y\r\n1,\"x\r\ny\",0\r\n2,z,1\r\n3o,z,0\r\n4,z,0\r\n", SNN_ERROR_DATA, "line 7, column 1"},
    {"a,y\n1,0\ninf,1\n2,1\n", SNN_ERROR_DATA, "line 3, column 1 (\"a\"): \"inf\" is infinite"},
    {"a,y\n1,0\n-Infinity,1\nInf,0\ninf,1\n1,1\n", SNN_ERROR_DATA, "\"-Infinity\" is infinite"},
    {"a,y\n1,0.5\n3,1e999\n2,1\n", SNN_ERROR_DATA, "\"1e999\" is infinite"},
    {"a,y\n1,0\n5,l\n2,1\n3,1\n", SNN_ERROR_DATA, "--task classify"},
    {"a,y\n1.5 kg,0\n300 g,1\n", SNN_ERROR_DATA, "another unit"},
    {"1,2,0\n3,4\n5,6,0\n", SNN_ERROR_DATA, "line 2 has 2 cells, but the table has 3"},
    {"1,2,0\n3,4,1\n\nPart two\n5,6,0\n", SNN_ERROR_DATA, "line 4 has 1 cell"},
    {"1\t2\t0\n3\t\t\t1\n5\t6\t0\n", SNN_ERROR_DATA, "line 2 has 4 cells"},
    {"1,2\n3,4,1\n5,6,0\n", SNN_ERROR_DATA, "line 1 has 2 cells"},
    {"1,2,0\n3,4,1,9\n5,6,0\n", SNN_ERROR_DATA, "line 2 has 4 cells"},
    {"a,b,y\n1,\"x,0\n3,y,1\n", SNN_ERROR_DATA, "line 2, column 2: a quote"},
    {"a,b,y\n1,\"x,0\n3,\"y\",1\n", SNN_ERROR_DATA, "line 2, column 2: a quote"},
    {"x;y\n1,234;a\n2,345;b\n", SNN_ERROR_DATA, "--decimal"},
    {"x;y\n1.234;a\n12;b\n", SNN_ERROR_DATA, "--decimal"},
    {"day,y\n01/02/2024,a\n03/01/2024,b\n", SNN_ERROR_DATA, "--dates"},
    {"PK\3\4and so on", SNN_ERROR_FORMAT, ".xlsx"},
    {"PAR1\x15\4", SNN_ERROR_FORMAT, "Parquet file; save it as CSV, or read it in Python"},
    {"SQLite format 3", SNN_ERROR_FORMAT, "SQLite database"},
    {"<!DOCTYPE html>\n<html>", SNN_ERROR_FORMAT, "web page"},
    {"\177ELF\2\1\1\3\4\5\6\7", SNN_ERROR_FORMAT, "no table"},
};

TEST_EACH(a_bad_table_gets_its_place_and_its_cause, COUNT_OF(faults))
{
    snn_dataset *data;
    ASSERT_FAILS(try_table(faults[_i].text, NULL, &data), faults[_i].status, faults[_i].words);
    ck_assert_ptr_null(data);
}
END_TEST

/* Damage may leave a table or not, but what loads has rows, and what does not has a reason. */
TEST(damaged_text_is_read_or_refused)
{
    static const char noise[] = "\",;\t \r\n#.-e0\0\xFF\xC3(/:$";
    const snn_model *model = model_of(table_of(CLEAN, NULL));
    srand(1);
    for (size_t round = 0; round < 1500; round++) {
        char text[256];
        const size_t size = (size_t)snprintf(text, sizeof text, "%s", forms[round % COUNT_OF(forms)]);
        for (size_t i = 0; i <= round % 7; i++)
            text[(size_t)rand() % size] = noise[(size_t)rand() % sizeof noise];
        test_write_file("t.csv", text, round % 5 ? size : (size_t)rand() % size);
        for (int bound = 0; bound < 2; bound++) {
            snn_dataset *data;
            const snn_status status = snn_dataset_load_for(bound ? model : NULL, "t.csv", NULL, &data);
            ck_assert_msg(status == SNN_OK ? snn_dataset_rows(data) > 0
                                           : status != SNN_ERROR_IO && strstr(snn_last_error(), "t.csv"),
                          "%s: %s", text, snn_last_error());
            snn_dataset_free(data);
        }
        const char *rows;
        ck_assert(try_reading(model, "t.csv", NULL, &rows) == SNN_OK || strstr(snn_last_error(), "t.csv"));
    }
}
END_TEST
