/* Gives a model the rows of a table as they arrive. It knows what each column is, so none is surveyed. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/dataset/link.h"
#include "format/dataset/match.h"
#include "format/dataset/scan.h"
#include "format/guess/column_lists.h"
#include "format/guess/guess.h"
#include "format/guess/inherit.h"
#include "format/guess/inputs.h"

/* The two ends of a picture's row, where a pipe could not be read ahead to see which has the label. */
struct ends {
    bool watched;   /* until the rows bear the model's place for the label out */
    double label;   /* in the first row, at that place */
    double other;   /* in the first row, at the other end */
    size_t changes; /* rows that have something else there */
};

struct given_row {
    uint64_t line;
    bool bad;
};

struct snn_reader {
    snn_settings *settings;
    char *path;
    struct schema schema;
    const struct columns *columns;

    /* The rows come from a table, or else from a dataset. */
    struct table table;
    struct match match;
    struct inputs inputs;
    struct ends ends;
    snn_dataset *data;
    struct links links;
    struct scan scan;
    size_t row;

    bool ended;
    bool *told_wild; /* [input] */

    struct byte_writer given; /* a struct given_row for each row of the latest call */
    size_t *kept, kept_count;
    struct byte_writer kept_text, kept_starts;
    snn_status failure; /* waits until the rows before it have been given */
    char failure_text[1024];
};

/* A picture's label may stand at either end. A file can be read through to see which. */
static snn_status find_target(snn_reader *reader)
{
    struct table *table = &reader->table;
    const uint32_t inputs = reader->schema.column_count;
    const bool unsure = inputs >= FEWEST_PIXELS && snni_columns_filled(&table->columns) == inputs + 1 &&
                        !table->data.names && !table->columns.settled;
    const bool rereads = unsure && table->data.stream.seekable;
    struct survey survey = {0};
    const bool surveyed =
        rereads && snni_survey_create(&survey, table) == SNN_OK && snni_survey_run(&survey, table) == SNN_OK;
    snni_guess_for_model(surveyed ? &survey : NULL, &table->columns, &reader->schema);
    snni_survey_free(&survey);
    reader->ends.watched = unsure && !rereads && reader->schema.task == SNN_TASK_CLASSIFY;
    return rereads ? snni_table_rewind(table) : SNN_OK;
}

/* A frame need not decode the columns that the model does not take, nor the digits of large numbers. */
static void spare_details(snn_reader *reader)
{
    struct frame *frame = reader->table.frame;
    for (uint32_t i = 0; !reader->ends.watched && i < reader->table.columns.width; i++)
        snni_frame_set_detail(frame, i, DETAIL_NONE);
    for (uint32_t i = 0; i < reader->schema.column_count; i++)
        snni_frame_set_detail(frame, reader->match.inputs[i],
                              snni_schema_column(&reader->schema, i)->category_count ? DETAIL_CELLS
                                                                                     : DETAIL_NUMBERS);
}

static snn_status bind_table(snn_reader *reader)
{
    if (!reader->table.columns.width) {
        snni_notice(reader->settings, "there are no rows in %s", reader->table.columns.file);
        return SNN_OK;
    }
    TRY(find_target(reader));
    TRY(snni_match(&reader->table.columns, &reader->schema, reader->settings, &reader->match));
    if (reader->table.frame)
        spare_details(reader);
    return snni_inputs_bind(&reader->inputs, &reader->table, &reader->schema, reader->match.inputs);
}

static snn_status open_reader(snn_reader *reader, struct origin origin, const snn_settings *settings)
{
    snn_settings inherited = *settings;
    snni_inherit_reading(&reader->schema, &inherited.table);
    TRY(snni_settings_copy(&inherited, &reader->settings));
    origin.path = reader->path = snni_duplicate_text(origin.path ? origin.path : "-");
    reader->told_wild = snni_allocate(reader->schema.column_count, sizeof *reader->told_wild);
    if (!reader->path || !reader->told_wild)
        return SNN_ERROR_MEMORY;
    TRY(snni_table_open(&reader->table, origin, reader->settings, &reader->schema, true, &reader->data));
    reader->columns = reader->data ? &reader->data->columns : &reader->table.columns;
    if (!reader->data)
        return bind_table(reader);
    snni_scan_open(&reader->scan, reader->data, all_rows(reader->data), SCAN_ALL);
    TRY(reader->scan.status);
    return snni_links_create(reader->data, &reader->schema, false, reader->settings, &reader->links);
}

static snn_status make_reader(const snn_model *model, struct origin origin, const snn_settings *settings,
                              snn_reader **reader)
{
    *reader = snni_allocate(1, sizeof **reader);
    if (!*reader)
        return SNN_ERROR_MEMORY;
    (*reader)->schema = snni_schema_of(model);
    const snn_status status = open_reader(*reader, origin, snni_settings_or_defaults(settings));
    if (status != SNN_OK) {
        snn_reader_free(*reader);
        *reader = NULL;
    }
    return status;
}

snn_status snn_reader_open(const snn_model *model, const char *path, const snn_settings *settings,
                           snn_reader **reader)
{
    return make_reader(model, (struct origin){.path = path}, settings, reader);
}

snn_status snn_reader_open_arrow(const snn_model *model, struct ArrowArrayStream *stream,
                                 const snn_settings *settings, snn_reader **reader)
{
    const snn_status status =
        make_reader(model, (struct origin){.is_arrow = true, .stream = stream}, settings, reader);
    snni_arrow_release(stream);
    return status;
}

void snn_reader_free(snn_reader *reader)
{
    if (!reader)
        return;
    snni_inputs_free(&reader->inputs);
    snni_links_free(&reader->links);
    snni_scan_close(&reader->scan);
    snn_dataset_free(reader->data);
    snni_table_close(&reader->table);
    snn_settings_free(reader->settings);
    free(reader->told_wild);
    free(reader->match.inputs);
    free(reader->given.bytes);
    free(reader->kept);
    free(reader->kept_text.bytes);
    free(reader->kept_starts.bytes);
    free(reader->path);
    free(reader);
}

/* ---- Kept columns ---- */

static void keep_text(snn_reader *reader, const char *text, double value, int digits)
{
    const struct number_text number =
        text || isnan(value) ? (struct number_text){""} : snni_number_text(value, digits);
    text = text ? text : number.text;
    snni_put_u64(&reader->kept_starts, reader->kept_text.size);
    snni_put_bytes(&reader->kept_text, text, strlen(text) + 1);
}

/* A row that could not be cut into its cells keeps empty ones. */
static snn_status keep_row(snn_reader *reader, bool has_cells)
{
    enum { FLOAT_DIGITS = 7 };
    for (size_t i = 0; i < reader->kept_count; i++) {
        const struct column *column = &reader->columns->at[reader->kept[i]];
        struct cell cell = {.value = NAN};
        if (reader->data) {
            cell.value = stored_value(&reader->scan.record, column);
            cell.text = has_categories(column) && !isnan(cell.value)
                            ? column->categories[(uint32_t)cell.value]
                            : NULL;
        } else if (has_cells) {
            snni_table_cell(&reader->table, (uint32_t)reader->kept[i], 0, &cell);
        }
        keep_text(reader, cell.text, cell.value,
                  column->size == sizeof(float) && cell.value != floor(cell.value) ? FLOAT_DIGITS : 0);
    }
    return reader->kept_starts.failed || reader->kept_text.failed ? SNN_ERROR_MEMORY : SNN_OK;
}

snn_status snn_reader_keep(snn_reader *reader, const char *list, const size_t **columns, size_t *count)
{
    size_t *kept = NULL;
    *count = 0;
    snn_status status =
        reader->columns->width ? snni_columns_select(reader->columns, "keep", list, &kept, count) : SNN_OK;
    for (size_t i = 0; status == SNN_OK && reader->data && i < *count; i++)
        if (reader->columns->at[kept[i]].role == ROLE_DROPPED)
            status =
                snni_fail(SNN_ERROR_ARGUMENT,
                          "--keep names %s, which was left out of %s; give the table itself instead",
                          snni_column_title(reader->columns, (uint32_t)kept[i]).text, reader->columns->file);
    for (size_t i = 0; status == SNN_OK && reader->table.frame && i < *count; i++) {
        status = snni_table_check_type(&reader->table, (uint32_t)kept[i]);
        snni_frame_set_detail(reader->table.frame, (uint32_t)kept[i], DETAIL_CELLS);
    }
    free(reader->kept);
    *columns = reader->kept = kept;
    *count = reader->kept_count = status == SNN_OK ? *count : 0;
    return status;
}

const char *snn_reader_kept(const snn_reader *reader, size_t row, size_t kept)
{
    uint64_t start;
    const size_t at = (row * reader->kept_count + kept) * sizeof start;
    if (kept >= reader->kept_count || at >= reader->kept_starts.size)
        return NULL;
    memcpy(&start, reader->kept_starts.bytes + at, sizeof start);
    return (const char *)reader->kept_text.bytes + start;
}

const char *snn_reader_column_name(const snn_reader *reader, size_t column)
{
    return column < reader->columns->width ? reader->columns->at[column].name : NULL;
}

/* ---- Rows ---- */

/* A label varies, and a corner of a picture hardly does. */
static snn_status watch_ends(snn_reader *reader)
{
    enum { TELLING_CHANGES = 3 };
    struct ends *ends = &reader->ends;
    const bool leads = reader->match.inputs[0] > 0;
    const uint32_t last = reader->schema.column_count;
    struct cell label, other;
    snni_table_cell(&reader->table, leads ? 0 : last, 0, &label);
    snni_table_cell(&reader->table, leads ? last : 0, 0, &other);
    if (!reader->row)
        *ends = (struct ends){true, label.value, other.value, 0};
    ends->changes += other.value != ends->other;
    ends->watched = label.value == ends->label && other.value < 2 * reader->schema.class_count;
    if (!ends->watched || ends->changes < TELLING_CHANGES || 2 * ends->changes < reader->row)
        return SNN_OK;
    reader->inputs.misread = true;
    return snni_fail(SNN_ERROR_DATA,
                     "the label of each picture in %s seems to come %s, and not %s as in training; --target "
                     "first or last says where it is",
                     reader->columns->file, leads ? "last" : "first", leads ? "first" : "last");
}

static snn_status read_values(snn_reader *reader, double *values)
{
    TRY(reader->ends.watched ? watch_ends(reader) : SNN_OK);
    return snni_inputs_read(&reader->inputs, values);
}

static snn_status give_row(snn_reader *reader, struct given_row row, bool has_cells)
{
    reader->row++;
    snni_put_bytes(&reader->given, &row, sizeof row);
    return reader->given.failed ? SNN_ERROR_MEMORY : keep_row(reader, has_cells);
}

static snn_status read_table_row(snn_reader *reader, bool wait, double *values, enum arrival *arrival)
{
    const snn_status cut = snni_table_next(&reader->table, wait, arrival);
    reader->ended = cut == SNN_OK && *arrival == ROWS_ENDED;
    if (reader->ended && reader->row)
        snni_inputs_notice_empty(&reader->inputs);
    if (cut == SNN_OK && *arrival != ROW_READY)
        return SNN_OK;
    const snn_status status = cut == SNN_OK ? read_values(reader, values) : cut;
    const bool bad = status == SNN_ERROR_DATA && reader->settings->table.bad_rows == BAD_ROWS_BLANK &&
                     !reader->inputs.misread;
    TRY(bad ? SNN_OK : status);
    if (bad)
        snni_notice(reader->settings, "leaving a row unanswered: %s", snn_last_error());
    for (uint32_t i = 0; bad && i < reader->schema.column_count; i++)
        values[i] = NAN;
    *arrival = ROW_READY;
    return give_row(reader, (struct given_row){reader->table.data.line, bad}, cut == SNN_OK);
}

static snn_status read_row(snn_reader *reader, bool wait, double *values, enum arrival *arrival)
{
    if (reader->inputs.at && !reader->ended)
        return read_table_row(reader, wait, values, arrival);
    *arrival = reader->data && scan_next(&reader->scan) ? ROW_READY : ROWS_ENDED;
    if (*arrival != ROW_READY)
        return reader->scan.status;
    snni_links_read(&reader->links, &reader->scan.record, 0, reader->schema.column_count, values);
    return give_row(reader, (struct given_row){0}, true);
}

bool snn_reader_is_bad(const snn_reader *reader, size_t row)
{
    const struct given_row *given = (const void *)reader->given.bytes;
    return row < reader->given.size / sizeof *given && given[row].bad;
}

size_t snn_reader_line(const snn_reader *reader, size_t row)
{
    const struct given_row *given = (const void *)reader->given.bytes;
    const size_t count = reader->given.size / sizeof *given;
    if (row >= count)
        return 0;
    return reader->data ? snn_dataset_line(reader->data, reader->row - count + row) : given[row].line;
}

static void notice_wild_values(snn_reader *reader, const double *values, size_t row)
{
    const struct schema *schema = &reader->schema;
    for (uint32_t i = 0; i < schema->op_count; i++) {
        const uint32_t input = schema->ops[i].column;
        if (!column_is_wild(&schema->ops[i], values[input]) || reader->told_wild[input])
            continue;
        const uint32_t column = reader->data
                                    ? (uint32_t)(reader->links.at[input].column - reader->columns->at)
                                    : reader->match.inputs[input];
        snni_notice(reader->settings,
                    "%s, %s %zu, %s: the value is far outside the range that the model learnt from, and "
                    "counts as one at its edge",
                    reader->columns->file, table_line_word(&reader->table), snn_reader_line(reader, row),
                    snni_column_title(reader->columns, column).text);
        reader->told_wild[input] = true;
    }
}

snn_status snn_reader_next(snn_reader *reader, double *inputs, size_t capacity, size_t *rows)
{
    *rows = reader->given.size = reader->kept_text.size = reader->kept_starts.size = 0;
    for (enum arrival arrival = ROW_READY;
         reader->failure == SNN_OK && arrival == ROW_READY && *rows < capacity;) {
        double *values = inputs + *rows * reader->schema.column_count;
        reader->failure = read_row(reader, *rows == 0, values, &arrival);
        if (reader->failure != SNN_OK)
            snprintf(reader->failure_text, sizeof reader->failure_text, "%s", snn_last_error());
        else if (arrival == ROW_READY)
            notice_wild_values(reader, values, (*rows)++);
    }
    if (reader->inputs.misread && reader->ends.watched)
        *rows = 0; /* they are shifted by a pixel */
    return *rows || reader->failure == SNN_OK ? SNN_OK
                                              : snni_fail(reader->failure, "%s", reader->failure_text);
}
