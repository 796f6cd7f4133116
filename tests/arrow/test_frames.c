/* A frame is a table like any other: the same guesses, and the same binding to a model. */
#include <stdlib.h>

#include "format/arrow/frame.h"
#include "tests/arrow/producer.h"

#define CSV                             \
    "id,rooms,town,built,sold,price\n"  \
    "1,3,Oslo,2020-01-01,TRUE,1.5\n"    \
    "2,,Bergen,2020-01-03,FALSE,2.25\n" \
    "3,4,oslo,2020-02-01,TRUE,3\n"      \
    "4,3,NA,2020-01-02,TRUE,\n"         \
    "5,5,Oslo,2020-01-01,FALSE,4.5\n"

/* As pandas gives that file, after a shuffle has left it an index. */
#define FIELDS "id=l rooms=g town=U built=tsn: sold=b price=g __index_level_0__=l"
#define ROWS                                                                                                 \
    "1,3,Oslo,1577836800000000000,true,1.5,9;2,?,Bergen,1578009600000000000,false,2.25,4|"                   \
    "3,4,oslo,1580515200000000000,true,3,7;4,3,?,1577923200000000000,true,?,2;5,5,Oslo,1577836800000000000," \
    "false,4.5,0"

#define FROM_PANDAS "\2\0\0\0\1\0\0\0a\6\0\0\0pandas\6\0\0\0pandas\2\0\0\0{}"
#define NOT_FROM_PANDAS "\1\0\0\0\1\0\0\0a\6\0\0\0pandas"

static const char *const flags[] = {
    NULL,         "target=sold", "weight=rooms drop=town", "categorical=rooms,built",
    "group=town", "time=built",  "missing=3,NA",           "task=reconstruct"};

TEST_EACH(a_frame_gives_the_dataset_of_its_csv_file, COUNT_OF(flags))
{
    const snn_dataset *table = table_of(CSV, flags[_i]), *frame = frame_of(STREAM(FIELDS, ROWS), flags[_i]);
    ck_assert_uint_eq(snn_dataset_checksum(frame), snn_dataset_checksum(table));
    ck_assert_ptr_null(snn_dataset_column(frame, 6));
    for (size_t i = 0; i < 6; i++) {
        const snn_column_info *got = snn_dataset_column(frame, i), *want = snn_dataset_column(table, i);
        ck_assert_str_eq(got->name, want->name);
        ck_assert_str_eq(got->kind, want->kind);
        ck_assert_str_eq(got->role, want->role);
        ck_assert_uint_eq(got->missing, want->missing);
    }
}
END_TEST

TEST_EACH(a_model_of_either_reads_both, 2)
{
    const char *const kinds = "categorical=rooms,town",
                      *want = "0,1,43831,1;?,0,43833,0;1,2,43862,1;0,?,43832,1;2,1,43831,0";
    const snn_model *model = model_of(_i ? table_of(CSV, kinds) : frame_of(STREAM(FIELDS, ROWS), kinds));
    ck_assert_str_eq(read_for(model, CSV, NULL), want);
    ck_assert_str_eq(read_frame_for(model, STREAM(FIELDS, ROWS), NULL), want);
}
END_TEST

TEST_EACH(a_category_that_is_a_float_is_the_fraction_that_it_stands_for, 2)
{
    const char *const rows = "0.1,p;2.5,q;-0.7,p", *const kinds = "categorical=a";
    const snn_model *model = model_of(_i ? table_of("a,y\n0.1,p\n2.5,q\n-0.7,p\n", kinds)
                                         : frame_of(STREAM("a=f y=u", rows), kinds));
    ck_assert_str_eq(read_frame_for(model, STREAM("a=f y=u", rows), NULL), "1;2;0");
    ck_assert_str_eq(read_frame_for(model, STREAM("a=g y=u", rows), NULL), "1;2;0");
    ck_assert_str_eq(read_for(model, "a\n0.1\n2.5\n-0.7\n0.100000001\n", NULL), "1;2;0;-1");
}
END_TEST

TEST(columns_are_bound_by_name_whatever_their_order_and_type)
{
    const snn_model *model =
        model_of(table_of("Floor area,town,lift,y\n1,Oslo,yes,p\n3,Bergen,no,q\n", NULL));
    ck_assert_str_eq(read_frame_for(model,
                                    STREAM("lift=b extra=u TOWN=i>vu floor_area=u",
                                           "true,\xFF,oslo,2.5;false,b,Rome,?;true,c,Rome,2.5"),
                                    NULL),
                     "2.5,1,1;?,-1,0;2.5,-1,1");
    ASSERT_HOLDS(notices(), "the data frame, row 2, column 3 (\"TOWN\"): \"Rome\" is new to the model");
    const char *rows;
    ASSERT_FAILS(try_frame_reading(model, STREAM("lift=b town=u", "true,Oslo"), NULL, &rows),
                 SNN_ERROR_MISMATCH, "the data frame lacks the column \"Floor area\"");
}
END_TEST

TEST(fields_without_names_are_a_table_without_a_header)
{
    const snn_dataset *data = frame_of(STREAM("g =g u", "1,2,p;3,5,q"), NULL);
    ck_assert_ptr_null(snn_dataset_column(data, 1)->name);
    ck_assert_str_eq(read_frame_for(model_of(data), STREAM("a=i b=i", "2,4"), NULL), "2,4");
    ck_assert_str_eq(
        read_frame_for(model_of(table_of("a,b,y\n1,2,p\n3,5,q\n", NULL)), STREAM("i i", "2,4"), NULL), "2,4");
}
END_TEST

TEST(a_null_from_pandas_is_the_category_that_it_must_have_been)
{
    const snn_model *model = model_of(table_of("a,b,y\nNone,None,p\nbrick,,q\n", NULL));
    ck_assert_str_eq(read_frame_for(model, STREAM("a=u b=u", "?,?;,None", .metadata = FROM_PANDAS), NULL),
                     "0,?;?,0");
    ASSERT_HOLDS(notices(),
                 "the nulls in column 1 (\"a\") of the data frame are taken for the model's \"None\"");
    ck_assert_str_eq(read_frame_for(model, STREAM("a=u b=u", "?,?", .metadata = NOT_FROM_PANDAS), NULL),
                     "?,?");

    snn_dataset *data;
    ASSERT_OK(
        try_frame(model, STREAM("a=u b=u y=u", "?,?,p;brick,None,q", .metadata = FROM_PANDAS), NULL, &data));
    ASSERT_HOLDS(notices(), "are taken for the model's \"None\"");
    ck_assert_str_eq(rows_of(data), "None,?,p;brick,None,q");
}
END_TEST

TEST(none_is_missing_to_a_model_that_met_nulls_in_its_place)
{
    const snn_model *model = model_of(frame_of(STREAM("a=u b=u y=u", "?,x,p;brick,z,q"), NULL));
    ck_assert_str_eq(read_for(model, "a,b,y\nNone,None,p\nbrick,x,q\n", NULL), "?,-1;0,0");
    snn_dataset *data;
    ASSERT_OK(snn_dataset_load_for(model, "new.csv", NULL, &data));
    ck_assert_str_eq(rows_of(data), "?,None,p;brick,x,q");
    snn_dataset_free(data);
}
END_TEST

TEST(a_bad_cell_is_named_each_time_that_it_comes)
{
    const snn_model *model = model_of(table_of("a,y\n1,p\n3,q\n", NULL));
    const char *rows;
    ck_assert_str_eq(read_frame_for(model, STREAM("a=u", "2;two;2;two"), "bad-rows=blank"), "2;?;2;?");
    ASSERT_HOLDS(notices(), "row 4, column 1 (\"a\"): \"two\" is not a number");
    ASSERT_FAILS(try_frame_reading(model, STREAM("a=f", "2|inf"), NULL, &rows), SNN_ERROR_DATA,
                 "row 2, column 1 (\"a\"): \"inf\" is infinite");
    ASSERT_FAILS(try_frame_reading(model, STREAM("a=u", "01.02.2024;02/13/2024"), NULL, &rows),
                 SNN_ERROR_DATA, "were misread");
}
END_TEST

TEST(a_models_missing_numbers_are_missing_in_a_frame)
{
    const snn_model *model = model_of(table_of("a,y\n1,p\n-999,q\n3,q\n", "missing=-999"));
    ck_assert_str_eq(read_frame_for(model, STREAM("a=f", "2;-999"), NULL), "2;?");
}
END_TEST

TEST(a_column_may_be_kept_from_any_row_on)
{
    const snn_model *model = model_of(table_of("a,y\n1,p\n3,q\n", NULL));
    snn_reader *reader;
    double inputs[4];
    const size_t *columns;
    size_t count;
    ASSERT_OK(snn_reader_open_arrow(
        model, STREAM("id=L day=tdD a=g odd=+l", "1,0,1,?;18446744073709551615,1,2,?|3,2,3,?"), NULL,
        &reader));
    ASSERT_OK(snn_reader_next(reader, inputs, 1, &count));
    ASSERT_FAILS(snn_reader_keep(reader, "odd", &columns, &count), SNN_ERROR_UNSUPPORTED, "lists");
    ASSERT_OK(snn_reader_keep(reader, "id,day", &columns, &count));
    ASSERT_OK(snn_reader_next(reader, inputs, 4, &count));
    ck_assert_uint_eq(count, 1); /* the next batch may take long to come */
    ck_assert(inputs[0] == 2 && snn_reader_line(reader, 0) == 2);
    ck_assert_str_eq(snn_reader_kept(reader, 0, 0), "18446744073709551615");
    ck_assert_str_eq(snn_reader_kept(reader, 0, 1), "1970-01-02");
    snn_reader_free(reader);
    ck_assert_int_eq(unreleased(), 0);
}
END_TEST

TEST(pictures_are_known_as_such)
{
    struct byte_writer fields = {0}, rows = {0};
    snni_put_format(&fields, "C");
    for (int i = 0; i < 64; i++)
        snni_put_format(&fields, " l");
    for (int row = 0; row < 30; row++)
        for (int i = 0; i <= 64; i++)
            snni_put_format(&rows, "%d%s",
                            i == 0    ? row % 3
                            : i == 64 ? 0
                                      : row * i * 7 % 256,
                            i < 64     ? ","
                            : row < 29 ? ";"
                                       : "");
    const snn_dataset *data = frame_of(STREAM((char *)fields.bytes, (char *)rows.bytes), NULL);
    size_t width, height;
    ck_assert(snn_dataset_image(data, &width, &height) && width == 8 && *letters_of(data) == 'T');
    ck_assert_str_eq(rows_of(data), (char *)rows.bytes);
    free(fields.bytes);
    free(rows.bytes);
}
END_TEST

/* There are more words than a frame remembers at once, and more bytes than it spools in memory. */
TEST(a_long_frame_comes_back_from_its_spool)
{
    struct byte_writer rows = {0}, csv = {0};
    snni_put_format(&csv, "x,note,town,y\n");
    for (int i = 0; i < 100000; i++) {
        snni_put_format(&rows, "%s%d.5,note %d,town %d,%d",
                        !i         ? ""
                        : i % 2500 ? ";"
                                   : "|",
                        i % 1001, i, i % 3001, i % 7);
        snni_put_format(&csv, "%d.5,note %d,town %d,%d\n", i % 1001, i, i % 3001, i % 7);
    }
    const snn_dataset *data = frame_of(STREAM("x=g note=U town=u y=c", (char *)rows.bytes), NULL);
    ck_assert_str_eq(letters_of(data), "n-cT");
    ck_assert_uint_eq(snn_dataset_checksum(data), snn_dataset_checksum(table_of((char *)csv.bytes, NULL)));

    const snn_model *model = model_of(data);
    char *want = strdup(read_for(model, (char *)csv.bytes, NULL));
    ck_assert(
        !strcmp(read_frame_for(model, STREAM("x=g note=U town=u y=c", (char *)rows.bytes), NULL), want));
    free(want);
    free(rows.bytes);
    free(csv.bytes);
}
END_TEST

static void number_the_string(struct ArrowArray *batch)
{
    static uint32_t number;
    char *text = (char *)batch->children[0]->buffers[2];
    for (uint32_t rest = number++; rest; rest /= 10)
        *text++ = (char)('0' + rest % 10);
}

TEST(memory_does_not_grow_with_the_rows)
{
    enum { ROWS_READ = 3000, BOUND = 10 << 20 };
    static char essay[8000]; /* so that the rows take more than twice the bound */
    memset(essay, 'x', sizeof essay - 1);
    struct frame frame = {0};
    struct source source = {0};
    ASSERT_OK(snni_frame_open(&frame,
                              STREAM("essay=u", essay, .repeats = ROWS_READ - 1, .tamper = number_the_string),
                              true, &source));
    for (int pass = 0; pass < 2; pass++) {
        for (enum arrival arrival = ROW_READY; arrival == ROW_READY;) {
            ASSERT_OK(snni_frame_next(&frame, true, &arrival));
            ck_assert(frame.words.size < BOUND && frame.spool.held.capacity < BOUND);
        }
        ck_assert(source.line == ROWS_READ && frame.spool.size > (uint64_t)2 * BOUND);
        snni_frame_rewind(&frame);
    }
    snni_frame_close(&frame);
    snni_source_close(&source);
}
END_TEST
