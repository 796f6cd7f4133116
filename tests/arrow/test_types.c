/* Each of Arrow's types, in each of its layouts, gives the values that its text would. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/read/cell.h"
#include "tests/arrow/producer.h"

#define NO_TARGET "target=none drop=none"

static const struct {
    const char *format, *stored, *letter, *values;
} types[] = {
    {"c", "-128;127;?", "n", "-128;127;?"},
    {"C", "0;255;?", "n", "0;255;?"},
    {"s", "-32768;32767;?", "n", "-32768;32767;?"},
    {"S", "1;65535;?", "n", "1;65535;?"},
    {"i", "-2147483648;2147483647;?", "n", "-2147483648;2147483647;?"},
    {"I", "1;4294967295;?", "n", "1;4294967295;?"},
    {"l", "-9223372036854775808;5000000001;?", "n", "-9.2233720368547758e+18;5000000001;?"},
    {"L", "1;18446744073709551615;?", "n", "1;1.8446744073709552e+19;?"},
    {"e", "-1.5;65504;nan;?", "n", "-1.5;65504;?;?"},
    {"f", "0.25;-3;nan(0x200000);?", "n", "0.25;-3;?;?"},
    {"g", "0.1;1e300;nan(0x4000000000000);?", "n", "0.1;1.0000000000000001e+300;?;?"},
    {"b", "true;false;?;true;true;true;true;false;false", "b",
     "true;false;?;true;true;true;true;false;false"},
    {"d:9,2,32", "12345;-5;?", "n", "123.45;-0.05;?"},
    {"d:18,2,64", "12345;-5;?", "n", "123.45;-0.05;?"},
    {"d:10,3", "12345;-5;0;?", "n", "12.345;-0.005;0;?"},
    {"d:10,-2", "12;-5;0", "n", "1200;-500;0"},
    {"d:38,18,128", "3000000000000000000;-18446744073709551616;?", "n", "3;-18.44674;?"},
    {"d:76,40,256",
     "-1000000000000000000000000000000000000000000000;5000000000000000000000000000000000000000", "n",
     "-100000;0.5"},
    {"u", "red;;?; blue ;NA;red", "c", "red;?;?;blue;?;red"},
    {"U", "red;;?;gru\xCC\x88n", "c", "red;?;?;gr\xC3\xBCn"},
    {"vu", "twelve bytes;thirteen byte;?;;a second long string;thirteen byte", "c",
     "twelve bytes;thirteen byte;?;?;a second long string;thirteen byte"},
    {"u", "1.5;1,234;-;?", "n", "1.5;1234;?;?"},
    {"u", "01/02/2024;13/02/2024", "d", "45323;45335"},
    {"tdD", "0;19753;-25570;?", "d", "25569;45322;-1;?"},
    {"tdm", "0;1706659200000;?", "d", "25569;45322;?"},
    {"tss:", "21600;-21600;?", "d", "25569.25;25568.75;?"},
    {"tsm:UTC", "21600000;-86400000", "d", "25569.25;25568"},
    {"tsu:Asia/Tokyo", "21600000000;0", "d", "25569.25;25569"},
    {"tsn:+05:30", "21600000000000;0", "d", "25569.25;25569"},
    {"tts", "21600;0;?", "d", "0.25;0;?"},
    {"ttm", "21600000;0", "d", "0.25;0"},
    {"ttu", "21600000000;0", "d", "0.25;0"},
    {"ttn", "21600000000000;0", "d", "0.25;0"},
    {"tDs", "1296000;-21600;?", "n", "15;-0.25;?"},
    {"tDm", "129600000;0", "n", "1.5;0"},
    {"tDu", "129600000000;0", "n", "1.5;0"},
    {"tDn", "129600000000000;0", "n", "1.5;0"},
};

static const char *const indices[] = {"", "c>", "C>", "s>", "S>", "i>", "I>", "l>", "L>"};

TEST_EACH(a_type_gives_its_values_plain_or_in_a_dictionary_whole_or_sliced, COUNT_OF(types))
{
    for (size_t i = 0; i < COUNT_OF(indices); i++)
        for (int slicing = 0; slicing < 4; slicing++) {
            char field[32];
            snprintf(field, sizeof field, "x=%s%s", indices[i], types[_i].format);
            const snn_dataset *data =
                frame_of(STREAM(field, types[_i].stored, .batch_offset = slicing & 1 ? 3 : 0,
                                .column_offset = slicing & 2 ? 6 : 0),
                         NO_TARGET);
            ck_assert_str_eq(letters_of(data), types[_i].letter);
            ck_assert_str_eq(rows_of(data), types[_i].values);
        }
}
END_TEST

TEST_EACH(strings_of_every_length_are_told_apart_by_their_last_byte, 3)
{
    static const char *const fields[] = {"x=u", "x=U", "x=vu"};
    for (int length = 0; length < 50; length++) {
        char start[64] = "", rows[512];
        memset(start, 'w', (size_t)length);
        snprintf(rows, sizeof rows, "%sa;%sb;%sb;%sa;%sb", start, start, start, start, start);
        ck_assert_str_eq(rows_of(frame_of(STREAM(fields[_i], rows), NO_TARGET " categorical=x")), rows);
    }
}
END_TEST

TEST(a_column_of_the_null_type_is_empty)
{
    ck_assert_str_eq(letters_of(frame_of(STREAM("a=g b=n c=c>n y=u", "1,?,?,p;2,?,??,q"), NULL)), "n--T");
}
END_TEST

TEST(batches_join_though_some_are_empty_and_their_dictionaries_differ)
{
    const snn_dataset *data =
        frame_of(STREAM("x=i c=c>u y=s>vu", "|1,red,p;2,blue,q||3,blue,q;4,??,q;5,red,p|6,green,p;7,?,q|",
                        .batch_offset = 1, .column_offset = 7),
                 "drop=none categorical=c");
    ck_assert_str_eq(rows_of(data), "1,red,p;2,blue,q;3,blue,q;4,?,q;5,red,p;6,green,p;7,?,q");
    ck_assert_uint_eq(snn_dataset_line(data, 6), 7);
}
END_TEST

/* What is left of a batch of many rows, which has the dictionary of all of them. */
static void keep_last_row(struct ArrowArray *batch)
{
    batch->offset += batch->length - 1;
    batch->length = 1;
}

TEST(a_dictionary_may_be_longer_than_its_batch)
{
    const snn_dataset *data = frame_of(
        STREAM("c=i>U", "a;b;c|c;??;d;a|a;b;??", .column_offset = 2, .tamper = keep_last_row), NO_TARGET);
    ck_assert_str_eq(rows_of(data), "c;a;?");
}
END_TEST

static void hide_second_row(struct ArrowArray *batch)
{
    static const uint8_t validity[] = {0xFF, 0xFE};
    batch->buffers[0] = validity;
    batch->null_count = 1;
}

TEST(a_null_row_hides_its_cells)
{
    const snn_dataset *data =
        frame_of(STREAM("x=g c=u", "1,a;2,b;3,c", .batch_offset = 7, .tamper = hide_second_row), NO_TARGET);
    ck_assert_str_eq(rows_of(data), "1,a;?,?;3,c");
}
END_TEST

TEST(identifiers_that_are_equal_as_doubles_stay_apart)
{
    const char *fields = "a=l b=L c=d:30,0",
               *rows = "-9007199254740993,18446744073709551615,100000000000000000000001;"
                       "-9007199254740992,18446744073709551614,100000000000000000000002;7,7,7";
    const snn_dataset *data = frame_of(STREAM(fields, rows), "task=reconstruct categorical=1-3");
    ck_assert_str_eq(rows_of(data), rows);
    const snn_model *model = model_of(data);
    ck_assert_str_eq(read_frame_for(model, STREAM(fields, rows), NULL), "1,2,1;0,1,2;2,0,0");
}
END_TEST

TEST(large_numbers_reach_a_model_that_takes_numbers)
{
    const snn_model *model = model_of(table_of("a,b,y\n1,2,p\n3,5,q\n", NULL));
    ck_assert_str_eq(
        read_frame_for(model, STREAM("a=l b=d:30,0", "-18014398509481984,18014398509481984"), NULL),
        "-18014398509481984,18014398509481984");
}
END_TEST

TEST(times_and_decimals_have_the_bits_of_their_text)
{
    const snn_model *model = model_of(table_of("a,b,c,y\n2020-01-01,1:00,1,p\n2020-01-02,2:00,2,q\n", NULL));
    test_write_text("new.csv", "a,b,c\n1961-04-12 06:07:13.123456,23:59:58.999,0.1234567890123456789\n");
    double got[2][3];
    snn_reader *readers[2];
    ASSERT_OK(snn_reader_open(model, "new.csv", NULL, &readers[0]));
    ASSERT_OK(snn_reader_open_arrow(
        model, STREAM("a=tsn: b=ttm c=d:20,19", "-275248366876544000,86398999,1234567890123456789"), NULL,
        &readers[1]));
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(snn_reader_next(readers[i], got[i], 1, &(size_t){0}));
        snn_reader_free(readers[i]);
    }
    ck_assert_mem_eq(got[0], got[1], sizeof got[0]);
}
END_TEST

TEST(dates_as_categories_are_spelled_in_iso_form_and_found_in_any)
{
    const snn_dataset *data =
        frame_of(STREAM("a=tdD b=tsm: c=tss:UTC d=tts", "19782,1706704200250,0,45000;2147483647,0,59,0"),
                 "task=reconstruct categorical=1-4");
    ck_assert_str_eq(rows_of(data), "2024-02-29,2024-01-31 12:30:00.250000,1970-01-01 00:00:00Z,12:30:00;"
                                    "2147509216,1970-01-01,1970-01-01 00:00:59Z,00:00:00");
    ck_assert_str_eq(read_for(model_of(data),
                              "a,b,c,d\n29 Feb 2024,2024-01-31T12:30:00.25,1970-01-01T00:00:59Z,12:30\n",
                              NULL),
                     "0,1,1,1");
}
END_TEST

TEST(every_day_reads_back_from_its_spelling)
{
    for (int day = -693593; day <= 2958465; day += abs(day) < 80000 ? 1 : 17) {
        char text[DATE_TEXT_SIZE];
        if (snni_cell_of_name(snni_spell_date(day, true, false, text)).value != day)
            ck_abort_msg("day %d is spelled %s", day, text);
    }
}
END_TEST

TEST(a_target_with_a_zone_is_answered_in_utc)
{
    const snn_dataset *data = frame_of(STREAM("x=g y=tss:Europe/Oslo", "1,1700000000;3,1700050000"), NULL);
    ck_assert_int_eq(snn_model_target_date(model_of(data), 0), SNN_DATE_UTC);
}
END_TEST

static const char *const others[][2] = {
    {"+l", "lists"},
    {"+w:3", "lists"},
    {"+s", "structs"},
    {"+m", "maps"},
    {"+ud:0,1", "unions"},
    {"+r", "run-end"},
    {"z", "binary"},
    {"w:16", "binary"},
    {"i>z", "binary"},
    {"tiM", "intervals"},
    {"g>u", "an unusual kind"},
    {"d:9,2,24", "values of an unknown"},
    {"ix", "values of an unknown"},
};

TEST_EACH(another_type_is_refused_by_its_column_unless_that_is_not_needed, COUNT_OF(others))
{
    char fields[64], words[64];
    snprintf(fields, sizeof fields, "x=g odd=%s y=u", others[_i][0]);
    snprintf(words, sizeof words, "column 2 (\"odd\") of the data frame holds %s", others[_i][1]);
    const char *rows = "1,?,p;3,?,q", *read;
    snn_dataset *data;
    ASSERT_FAILS(try_frame(NULL, STREAM(fields, rows), NULL, &data), SNN_ERROR_UNSUPPORTED, words);
    ASSERT_FAILS(try_frame(NULL, STREAM(fields, rows), "drop=odd group=odd", &data), SNN_ERROR_UNSUPPORTED,
                 words);

    const snn_model *model = model_of(frame_of(STREAM(fields, rows), "drop=odd"));
    ck_assert_str_eq(read_frame_for(model, STREAM(fields, rows), NULL), "1;3");
    ASSERT_OK(try_frame(model, STREAM(fields, rows), NULL, &data));

    model = model_of(table_of("x,odd,y\n1,2,p\n3,5,q\n", NULL));
    ASSERT_FAILS(try_frame_reading(model, STREAM(fields, rows), NULL, &read), SNN_ERROR_UNSUPPORTED, words);
    ASSERT_FAILS(try_frame(model, STREAM(fields, rows), NULL, &data), SNN_ERROR_UNSUPPORTED, words);
    model = model_of(table_of("x,odd\n1,2\n3,5\n", NULL));
    ASSERT_FAILS(try_frame(model, STREAM(fields, rows), NULL, &data), SNN_ERROR_UNSUPPORTED, words);
}
END_TEST
