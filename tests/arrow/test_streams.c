/* Whatever goes wrong, the stream, its schema and its batches are each released once. try_frame() and
 * try_frame_reading() check that. */
#include <stdlib.h>

#include "format/os/clock.h"
#include "tests/arrow/producer.h"

#define FIELDS "x=g c=c>u v=vu y=u"
#define ROWS "1,a,a string that is long,p;2,b,short,q|3,a,short,p"

static const snn_model *model(void)
{
    return model_of(frame_of(STREAM(FIELDS, ROWS), NULL));
}

TEST_EACH(a_failure_of_the_stream_is_told_in_its_own_words, 4)
{
    const char *words = "cannot read the data frame: the database has gone away", *rows = "";
    snn_dataset *data;
    ASSERT_FAILS(try_frame(NULL, STREAM(FIELDS, ROWS, .failing_call = _i + 1), NULL, &data), SNN_ERROR_IO,
                 words);
    ck_assert_ptr_null(data);
    const snn_model *known = model();
    ASSERT_FAILS(try_frame_reading(known, STREAM(FIELDS, ROWS, .failing_call = _i + 1), NULL, &rows),
                 SNN_ERROR_IO, words);
    ck_assert_str_eq(rows, _i < 2 ? "" : _i == 2 ? "1,0,0;2,1,1" : "1,0,0;2,1,1;3,0,1");
}
END_TEST

static const struct {
    const char *fields, *rows, *flags;
    snn_status status;
    const char *words;
} refusals[] = {
    {FIELDS, ROWS, "target=z", SNN_ERROR_ARGUMENT, "no column of the data frame"},
    {FIELDS, ROWS, "labels=labels.csv", SNN_ERROR_ARGUMENT, "no file of labels"},
    {FIELDS, NULL, NULL, SNN_ERROR_DATA, "the data frame has no rows"},
    {"", NULL, NULL, SNN_ERROR_DATA, "the data frame has no columns"},
    {"x=g y=u", "1,p;inf,q;2,p", NULL, SNN_ERROR_DATA, "row 2, column 1 (\"x\"): \"inf\" is infinite"},
    {"x=g y=u", "1,p|2,caf\xE9", NULL, SNN_ERROR_FORMAT,
     "column 2 (\"y\") of the data frame has a string that is not UTF-8"},
};

TEST_EACH(a_refusal_releases_everything, COUNT_OF(refusals))
{
    snn_dataset *data;
    ASSERT_FAILS(try_frame(NULL, STREAM(refusals[_i].fields, refusals[_i].rows), refusals[_i].flags, &data),
                 refusals[_i].status, refusals[_i].words);
    ck_assert_ptr_null(data);
}
END_TEST

TEST(a_stream_is_read_only_once)
{
    struct ArrowArrayStream *stream = STREAM(FIELDS, ROWS);
    const snn_model *known = model_of(frame_of(stream, NULL));
    snn_dataset *data;
    snn_reader *reader;
    ASSERT_FAILS(snn_dataset_from_arrow(stream, NULL, &data), SNN_ERROR_ARGUMENT, "has been read already");
    ASSERT_FAILS(snn_dataset_from_arrow(NULL, NULL, &data), SNN_ERROR_ARGUMENT, "no Arrow stream");
    ASSERT_FAILS(snn_reader_open_arrow(known, NULL, NULL, &reader), SNN_ERROR_ARGUMENT, "no Arrow stream");
    ck_assert(!data && !reader);
}
END_TEST

static int damage;

/* In ways that can be seen without knowing the buffers' sizes. */
static void damage_batch(struct ArrowArray *batch)
{
    struct ArrowArray **columns = batch->children;
    switch (damage) { /* clang-format off */
    case 0: batch->n_children--; break;
    case 1: batch->length = -1; break;
    case 2: columns[0]->length--; break;
    case 3: columns[0]->buffers[1] = NULL; break;
    case 4: columns[3]->n_buffers--; break;
    case 5: columns[1]->dictionary = NULL; break;
    case 6: columns[1]->dictionary->length--; break;
    case 7: columns[1]->buffers[1] = "\xFF\xFF"; break;
    case 8: columns[2]->n_buffers--; break;
    case 9: columns[2]->buffers[3] = "\5\0\0\0\0\0\0"; break;
    default: columns[3]->buffers[1] = "\2\0\0\0\1\0\0\0\2\0\0"; break;
    } /* clang-format on */
}

TEST_EACH(a_batch_that_breaks_the_specification_is_refused, 11)
{
    snn_dataset *data;
    damage = _i;
    ASSERT_FAILS(try_frame(NULL, STREAM(FIELDS, ROWS, .tamper = damage_batch), NULL, &data), SNN_ERROR_FORMAT,
                 _i < 2 ? "does not fit its schema" : "of the data frame is no valid Arrow array");
}
END_TEST

struct passes {
    size_t rows;
    int left;
};

/* Takes so long that it is due again at once. A pass begins where the rows fall back. */
static bool go_on(void *user, size_t rows)
{
    struct passes *passes = user;
    passes->left -= rows <= passes->rows;
    passes->rows = rows;
    snni_os_sleep(0.04);
    return passes->left >= 0;
}

TEST_EACH(reading_can_be_stopped_in_either_pass, 3)
{
    snn_settings *settings;
    snn_dataset *data;
    ASSERT_OK(snn_settings_create(&settings));
    snn_settings_on_rows(settings, go_on, &(struct passes){SIZE_MAX, .left = _i});
    const snn_status status = snn_dataset_from_arrow(STREAM(FIELDS, ROWS, .repeats = 800), settings, &data);
    if (_i < 2)
        ASSERT_FAILS(status, SNN_ERROR_STOPPED, "the reading of the data frame was stopped");
    ck_assert(!unreleased() && (data != NULL) == (_i == 2));
    snn_dataset_free(data);
    snn_settings_free(settings);
}
END_TEST

TEST(only_a_long_frame_needs_a_temporary_file)
{
    char rows[4000] = "1.5,2";
    for (size_t at = 5; at + 7 < sizeof rows; at += 6)
        memcpy(rows + at, at % 4 == 1 ? ";2.5,3" : ";0.5,2", 7);
    setenv("TMPDIR", "nowhere", 1);
    snn_dataset *data;
    ASSERT_OK(try_frame(NULL, STREAM("x=g y=g", rows), NULL, &data));
    ASSERT_FAILS(try_frame(NULL, STREAM("x=g y=g", rows, .repeats = 1000), NULL, &data), SNN_ERROR_IO,
                 "nowhere");
    unsetenv("TMPDIR");
}
END_TEST
