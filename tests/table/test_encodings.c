/* Text is UTF-8 unless a byte-order mark or --encoding says otherwise, and is never garbled. */
#include <stdio.h>
#include <stdlib.h>

#include "format/read/text.h"
#include "tests/table/tables.h"

#define BYTES(literal) literal, sizeof literal - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *flags, *rows;
} encoded[] = {
    {BYTES("1,\x80\n5,Z\xFCrich\n"), "encoding=windows-1252", "1,€;5,Zürich"},
    {BYTES("1,\xE4\xE0\n5,\xED\xE5\xF2"), "encoding=CP1251", "1,да;5,нет"},
    {BYTES("1,\xB0\xA1\n5,\xB3\xAA\n"), "encoding=cp949", "1,가;5,나"},
    {BYTES("1,\"\x95\x5C\"\n5,\x83\x7C\n"), "encoding=cp932", "1,表;5,ポ"}, /* these end in \ and | */
    {BYTES("1,x\n5,a"), "encoding=windows-1258", "1,x;5,a"}, /* its decoder holds the last letter back */
    {BYTES("1,é\n5,x\n"), "encoding=UTF8", "1,é;5,x"},
    {BYTES("1\0,\0\xE9\0\n\0"
           "5\0,\0x\0"),
     "encoding=utf-16le", "1,é;5,x"},
    {BYTES("\xFF\xFE"
           "1\0,\0\x3D\xD8\x00\xDE\n\0"
           "5\0,\0x\0"),
     NULL, "1,😀;5,x"},
    {BYTES("\xFE\xFF\0"
           "1\0,\0\xE9\0\n\0"
           "5\0,\0x"),
     NULL, "1,é;5,x"},
    {BYTES("\xFF\xFE\0\0"
           "7\0\0\0\n\0\0\0"
           "5\0\0\0"),
     "target=none", "7;5"},
    {BYTES("\0\0\xFE\xFF\0\0\0"
           "7\0\0\0\n\0\0\0"
           "5"),
     "target=none", "7;5"},
    {BYTES("\xEF\xBB\xBF"
           "1,é\n5,x\n"),
     "encoding=windows-1252", "1,é;5,x"},
    {BYTES("\x93Name\x94,y\n1,a\n5,b\n"), "encoding=windows-1252", "1,a;5,b"}, /* NPY begins with \x93N */
};

TEST_EACH(a_mark_or_the_flag_names_the_encoding, COUNT_OF(encoded))
{
    test_write_file("t.csv", encoded[_i].bytes, encoded[_i].size);
    ck_assert_str_eq(rows_of(table_in("t.csv", encoded[_i].flags)), encoded[_i].rows);
    write_gzip("t.gz", encoded[_i].bytes, encoded[_i].size);
    ck_assert_str_eq(rows_of(table_in("t.gz", encoded[_i].flags)), encoded[_i].rows);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
    const char *flags, *words;
} invalid[] = {
    {BYTES("\xB3\xF4\xC0\xCC,y\n1,a\n5,b\n"), NULL, "t.csv, line 1 is not valid UTF-8"},
    {BYTES("x,y\r\n\r\n1,a\r\n5,Z\xFCrich\r\n"), NULL, "line 4 is not valid UTF-8"},
    {BYTES("x,y\n1,\xED\xA0\x80\n"), NULL, "such as windows-1252"},
    {BYTES("x,y\n1,a\n5,\x81\n7,b\n"), "encoding=windows-1252", "line 3 is not valid windows-1252"},
    {BYTES("x,y\n1,a\n5,\"\x81\"\n"), "encoding=windows-1252", "line 3 is not valid windows-1252"},
    {BYTES("x,y\n1,a\n5,\xB0"), "encoding=cp949", "line 3 is not valid cp949"},
    {BYTES("\xFF\xFEx\0\n\0\0\xD8\n\0"), NULL, "line 2 is not valid UTF-16LE"},
    {BYTES("x\0,\0y\0\n\0"
           "1\0,\0a\0\n\0"),
     NULL, "utf-16le"},
    {BYTES("x,y\n1,a\n"), "encoding=klingon", "iconv -l"},
    {BYTES("\xEF\xBB\xBFx,y\n1,a\n"), "encoding=klingon", "iconv -l"},
};

TEST_EACH(invalid_text_names_its_line_and_the_flag, COUNT_OF(invalid))
{
    snn_dataset *data;
    test_write_file("t.csv", invalid[_i].bytes, invalid[_i].size);
    ck_assert_int_ne(snn_dataset_load("t.csv", settings_of(invalid[_i].flags), &data), SNN_OK);
    ASSERT_HOLDS(snn_last_error(), invalid[_i].words);
    ASSERT_HOLDS(snn_last_error(), "--encoding");
}
END_TEST

/* Rows of an odd length put some character across the end of every buffer. */
TEST(a_long_file_is_decoded_to_its_last_line)
{
    enum { ROWS = 150000 };
    snn_dataset *data;
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < ROWS; row++)
        fputs(row % 2 ? "1,\xB0\xA1\xB3\xAA\n" : "5,\xB3\xAA\xB0\xA1\n", file);
    fflush(file);
    data = table_in("t.csv", "encoding=cp949");
    ck_assert(snn_dataset_rows(data) == ROWS && snn_dataset_classes(data) == 2);
    fputs("1,\xFF\n", file);
    fclose(file);
    ASSERT_FAILS(snn_dataset_load("t.csv", settings_of("encoding=cp949"), &data), SNN_ERROR_FORMAT,
                 "line 150001");
}
END_TEST

TEST(a_remembered_encoding_garbles_no_utf8)
{
    const char *rows;
    const snn_model *model = model_of(table_of("town,y\nOslo,a\nZ\xFCrich,b\n", "encoding=windows-1252"));
    ck_assert_str_eq(read_for(model, "town\nZ\xFCrich\n", NULL), "1");
    ck_assert_str_eq(read_for(model, "\xEF\xBB\xBFtown\nZürich\n", NULL), "1");
    ck_assert_str_eq(read_for(model, "town\nZürich\n", "encoding=utf-8"), "1");
    ck_assert_str_eq(read_for(model, "town\nZürich\n", "encoding=windows-1252"), "-1");
    test_write_text("new.csv", "town\nZürich\n");
    ASSERT_FAILS(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_FORMAT, "--encoding utf-8");
}
END_TEST

static const char *const composed[][2] = {
    {"e\u0302\u0323", "\u1EC7"}, /* the marks in the other order than Unicode's */
    {"\u1112\u1161\u11AB", "\uD55C"},
    {"\u0627\u0653", "\u0622"},
    {"m²\u00A0\u200Bx\r\ny", "m² x\ny"},
};

TEST_EACH(letters_of_any_script_are_composed, COUNT_OF(composed))
{
    char *clean;
    ASSERT_OK(snni_clean_text(composed[_i][0], strlen(composed[_i][0]), &clean));
    ck_assert_str_eq(clean, composed[_i][1]);
    free(clean);
}
END_TEST

TEST(case_is_folded_in_any_script_and_cut_between_characters)
{
    char folded[MAX_NAME + 1], name[3 * MAX_NAME + 1] = "";
    snni_fold("Straße_ԱՅԲ Ệ’Ａ", NAME_PUNCTUATION, folded);
    ck_assert_str_eq(folded, "strasseայբệ'a");
    for (size_t i = 0; i < MAX_NAME; i++)
        memcpy(name + 3 * i, "한", sizeof "한");
    snni_fold(name, "", folded);
    ck_assert_uint_eq(strlen(folded), MAX_NAME - MAX_NAME % 3);
}
END_TEST
