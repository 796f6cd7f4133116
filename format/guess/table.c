#include "format/guess/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/guess/column_lists.h"
#include "format/os/clock.h"
#include "format/read/other_formats.h"

/* The caller's function may have to wait for a lock, such as Python's, so it is called by the clock. */
enum { CELLS_A_GLANCE = 4096 };
static const double REPORT_SECONDS = 0.03;

/* Stops once the copy is longer than its header says, which opening it will report. */
static snn_status map_copy(struct stream *stream, struct mapping *mapping)
{
    TRY(snni_stream_want(stream, SIGNATURE_BYTES));
    const uint64_t stated = snni_container_size(stream_text(stream), stream_left(stream));
    int scratch;
    TRY(snni_file_scratch(&scratch));
    snn_status status = SNN_OK;
    for (uint64_t size = 0; status == SNN_OK && stream_left(stream) && size <= stated;) {
        status = snni_scratch_write(scratch, size, stream_text(stream), stream_left(stream));
        size += stream_left(stream);
        stream->text.at = stream->text.end;
        if (status == SNN_OK)
            status = snni_stream_want(stream, 1);
    }
    if (status == SNN_OK)
        status = snni_file_map_open(scratch, stream->name, mapping);
    snni_os_close(scratch);
    return status;
}

/* What comes through a pipe or gzip goes to a temporary file first. */
static snn_status open_dataset(struct stream *stream, const char *missing, snn_dataset **dataset)
{
    snn_dataset *data = *dataset = snni_allocate(1, sizeof *data);
    if (!data)
        return SNN_ERROR_MEMORY;
    if (stream->seekable && stream->origin == 0 && !stream->inflater)
        TRY(snni_file_map_open(stream->descriptor, stream->name, &data->mapping));
    else
        TRY(map_copy(stream, &data->mapping));
    data->columns.fold = snni_fold;
    TRY(snni_dataset_open(data, stream->name));
    return snni_missing_check_dataset(missing, data);
}

/* Labels keep their names only where the data has names too. */
static snn_status list_columns(struct table *table)
{
    const struct source *data = &table->data, *labels = &table->labels;
    struct columns *columns = &table->columns;
    TRY(snni_columns_create(columns, data->stream.name, (size_t)data->width + labels->width));
    for (uint32_t i = 0; i < columns->width; i++) {
        struct column *column = &columns->at[i];
        const bool label = i >= data->width;
        const char *name = !data->names    ? NULL
                           : !label        ? data->names[i]
                           : labels->names ? labels->names[i - data->width]
                                           : "label";
        TRY(snni_set_text(&column->name, name));
        if (label ? i - data->width >= labels->filled_width : i >= data->filled_width)
            column->reason = DROP_EMPTY;
        else if (label && !table->settings->table.target)
            column->role = ROLE_TARGET;
    }
    columns->fold = snni_fold;
    columns->settled = columns->labels_apart = labels->width > 0;
    return columns->width ? snni_columns_apply_flags(columns, &table->settings->table) : SNN_OK;
}

/* Semicolons are what a spreadsheet falls back on where the comma is taken, so there 1.234 is in doubt. */
static snn_status choose_conventions(struct table *table)
{
    static const unsigned dates[] = {
        [DATES_DAY_FIRST] = CONVENTION_DAY_FIRST, [DATES_MONTH_FIRST] = CONVENTION_MONTH_FIRST};
    const struct table_settings *flags = &table->settings->table;
    const char delimiter = table->data.text.delimiter;
    if (flags->decimal && flags->decimal != '.' && flags->decimal != ',')
        return snni_fail(SNN_ERROR_ARGUMENT, "--decimal takes a point or a comma");
    table->given_conventions = dates[flags->dates] | (flags->decimal == '.' ? CONVENTION_POINT
                                                      : flags->decimal      ? CONVENTION_COMMA
                                                                            : 0);
    const unsigned learnt =
        table->schema ? table->schema->conventions & (CONVENTIONS_DECIMAL | CONVENTIONS_DATE) : 0;
    if (table->frame)
        table->usual_conventions = prefer_conventions(learnt, CONVENTION_POINT);
    else if (delimiter == ',')
        table->usual_conventions = prefer_conventions(CONVENTION_POINT, learnt);
    else
        table->usual_conventions = learnt | (delimiter == ';' ? 0 : CONVENTION_LONE_POINT);
    return SNN_OK;
}

static snn_status open_frame(struct table *table, struct ArrowArrayStream *stream, bool eager)
{
    if (!stream)
        return snni_fail(SNN_ERROR_ARGUMENT, "no Arrow stream was given");
    if (table->settings->table.labels)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "a data frame takes no file of labels; make them one of its columns");
    table->frame = snni_allocate(1, sizeof *table->frame);
    return table->frame ? snni_frame_open(table->frame, stream, !eager, &table->data) : SNN_ERROR_MEMORY;
}

static snn_status open_file(struct table *table, const char *path, bool eager, snn_dataset **dataset)
{
    const snn_settings *settings = table->settings;
    if (!path)
        return snni_fail(SNN_ERROR_ARGUMENT, "no path was given for the table");
    struct stream *stream = &table->data.stream;
    TRY(snni_stream_open(stream, path, !eager));
    if (!eager || !strpbrk(stream_text(stream), "\r\n"))
        TRY(snni_stream_want(stream, eager ? 3 : SIGNATURE_BYTES));
    if (snni_container_recognise(stream_text(stream), stream_left(stream)))
        return snni_dataset_deliver(open_dataset(stream, settings->table.missing, dataset), dataset);
    TRY(snni_source_open(&table->data, settings, table->schema, eager));
    if (settings->table.labels)
        TRY(snni_source_open_labels(&table->labels, settings, table->data.names != NULL, eager));
    return SNN_OK;
}

snn_status snni_table_open(struct table *table, struct origin origin, const snn_settings *settings,
                           const struct schema *schema, bool eager, snn_dataset **dataset)
{
    settings = snni_settings_or_defaults(settings);
    *table = (struct table){.settings = settings, .schema = schema, .data.notices = settings};
    *dataset = NULL;
    TRY(origin.is_arrow ? open_frame(table, origin.stream, eager)
                        : open_file(table, origin.path, eager, dataset));
    if (*dataset)
        return SNN_OK;
    TRY(snni_missing_parse(settings->table.missing, &table->missing));
    TRY(choose_conventions(table));
    return list_columns(table);
}

void snni_table_close(struct table *table)
{
    if (table->frame)
        snni_frame_close(table->frame);
    free(table->frame);
    snni_source_close(&table->data);
    snni_source_close(&table->labels);
    snni_columns_free(&table->columns);
    snni_missing_free(&table->missing);
    free(table->known);
    *table = (struct table){0};
}

static snn_status report_rows(struct table *table)
{
    const snn_settings *settings = table->settings;
    table->unclocked = 0;
    if (!settings->go_on || snni_os_seconds() < table->next_report)
        return SNN_OK;
    table->next_report = snni_os_seconds() + REPORT_SECONDS;
    if (!settings->go_on(settings->go_on_user, (size_t)table->rows))
        return snni_fail(SNN_ERROR_STOPPED, "the reading of %s was stopped", table->data.stream.name);
    return SNN_OK;
}

/* A bad row takes its label with it, so that the next row meets its own. */
snn_status snni_table_next(struct table *table, bool wait, enum arrival *arrival)
{
    table->unclocked += table->data.width;
    if (table->unclocked >= CELLS_A_GLANCE)
        TRY(report_rows(table));
    const snn_status status = table->frame ? snni_frame_next(table->frame, wait, arrival)
                                           : snni_source_next(&table->data, wait, arrival);
    enum arrival label = *arrival;
    if (table->labels.stream.name && (status == SNN_OK ? *arrival != ROW_LATER : status == SNN_ERROR_DATA))
        TRY(snni_source_next(&table->labels, true, &label));
    TRY(status);
    if (label != *arrival) {
        const char *names[] = {table->data.stream.name, table->labels.stream.name};
        return snni_fail(SNN_ERROR_MISMATCH,
                         "%s has only %zu rows, but %s has more; --labels takes one for each row",
                         names[label == ROWS_ENDED], (size_t)table->rows, names[label != ROWS_ENDED]);
    }
    table->rows += *arrival == ROW_READY;
    return SNN_OK;
}

snn_status snni_table_rewind(struct table *table)
{
    table->rows = 0;
    if (table->frame)
        snni_frame_rewind(table->frame);
    else
        TRY(snni_source_rewind(&table->data));
    return table->labels.stream.name ? snni_source_rewind(&table->labels) : SNN_OK;
}

snn_status snni_table_check_type(const struct table *table, uint32_t column)
{
    return table->frame ? snni_frame_check_type(table->frame, column) : SNN_OK;
}

static bool pandas_reads_as_null(const char *word)
{
    static const char *const words[] = {"None", "NA", "N/A", "n/a", "NULL", "null"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcmp(word, words[i]))
            return true;
    return false;
}

static void know_categories(const struct table *table, const struct schema_column *input,
                            struct known_column *known)
{
    const bool from_pandas = table->frame && table->frame->from_pandas;
    known->none_is_missing = input->category_count && !known->complete && !table->missing.given;
    for (uint32_t i = 0; i < input->category_count; i++) {
        const char *category = input->categories[i];
        known->none_is_missing &= strcmp(category, "None") != 0;
        known->has_na |= known->complete && snni_is_usually_missing(category);
        if (known->complete && from_pandas && pandas_reads_as_null(category))
            known->null_word = category;
    }
}

snn_status snni_table_bind(struct table *table, const struct schema *schema, const uint32_t *inputs)
{
    table->known = snni_allocate(table->columns.width, sizeof *table->known);
    if (!table->known)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < schema->column_count; i++)
        table->known[inputs[i]].complete = true;
    for (uint32_t i = 0; i < schema->op_count; i++)
        if (schema->ops[i].kind == COLUMN_OP_MISSING)
            table->known[inputs[schema->ops[i].column]].complete = false;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        TRY(snni_table_check_type(table, inputs[i]));
        know_categories(table, snni_schema_column(schema, i), &table->known[inputs[i]]);
    }
    return SNN_OK;
}

void snni_table_notice_null_word(const struct table *table, uint32_t column)
{
    snni_notice(table->settings,
                "the nulls in %s of %s are taken for the model's \"%s\", a word that pandas reads as null",
                snni_column_title(&table->columns, column).text, table->columns.file,
                table->known[column].null_word);
}

void snni_table_notice_empty(struct table *table, uint32_t column)
{
    if (table->known[column].complete && table->empty_told++ < MOST_COLUMN_NOTICES)
        snni_notice(table->settings, "%s of %s has no values, though it had one in every training row",
                    snni_column_title(&table->columns, column).text, table->columns.file);
}

static const struct source *source_of(const struct table *table, uint32_t *column)
{
    if (*column < table->data.width)
        return &table->data;
    *column -= table->data.width;
    return &table->labels;
}

/* For a cell that is spelled like a missing value, usually or vaguely. */
static bool is_missing_word(const struct table *table, uint32_t column, const struct cell *cell)
{
    const struct known_column known = table->known ? table->known[column] : (struct known_column){0};
    if (cell->kind == CELL_VAGUE)
        return known.none_is_missing && !strcmp(cell->text, "None");
    const struct source *source = source_of(table, &column);
    return !known.has_na && (source->is_array || !cell_is_quoted(&source->cells, column) ||
                             !snni_quotes_mark_words(&source->cells));
}

static void read_cell(const struct table *table, uint32_t column, unsigned conventions, struct cell *cell)
{
    const struct source *source = source_of(table, &column);
    if (source->bytes) {
        *cell = number_cell(source->bytes[column]);
    } else if (is_null_word(table, column)) {
        *cell = snni_cell_of_name(table->known[column].null_word);
    } else if (table->frame) {
        snni_frame_cell(table->frame, column, conventions, cell);
    } else if (source->is_array) {
        snni_array_cell(source, column, cell);
        return;
    } else {
        snni_cell_read(cell_text(&source->cells, column), cell_length(&source->cells, column), conventions,
                       cell);
    }
    if (cell->shows & ~prefer_conventions(table->given_conventions, cell->shows))
        *cell = (struct cell){.kind = CELL_TEXT, .value = NAN, .text = cell->text};
}

void snni_table_cell(const struct table *table, uint32_t column, unsigned conventions, struct cell *cell)
{
    read_cell(table, column, conventions, cell);
    if (table->missing.given)
        snni_missing_apply(&table->missing, cell);
    else if (cell->kind <= CELL_VAGUE && cell->text && *cell->text)
        cell->kind = is_missing_word(table, column, cell) ? CELL_MISSING : CELL_VAGUE;
}

unsigned snni_table_conventions(const struct table *table, unsigned column_shows, unsigned table_shows)
{
    /* Columns that disagree among themselves say nothing about another. */
    const unsigned torn =
        ((table_shows & CONVENTIONS_DECIMAL) == CONVENTIONS_DECIMAL ? CONVENTIONS_DECIMAL : 0) |
        ((table_shows & CONVENTIONS_DATE) == CONVENTIONS_DATE ? CONVENTIONS_DATE : 0);
    const unsigned shown = prefer_conventions(column_shows, table_shows & ~torn);
    return prefer_conventions(prefer_conventions(table->given_conventions, shown), table->usual_conventions);
}

struct located_cell snni_table_locate(const struct table *table, uint32_t column, const struct cell *cell)
{
    struct located_cell located = {.line = source_of(table, &column)->line};
    const struct excerpt excerpt =
        snni_excerpt(cell->text ? cell->text : snni_number_text(cell->value, 0).text);
    memcpy(located.text, excerpt.text, sizeof located.text);
    return located;
}

snn_status snni_table_refuse(const struct table *table, uint32_t column, const struct located_cell *cell,
                             const char *complaint)
{
    if (snni_is_infinity(cell->text))
        complaint = "is infinite, which no network can take; put a number there, or leave it empty";
    uint32_t within = column;
    const struct source *source = source_of(table, &within);
    struct column_title title = snni_column_title(&table->columns, column);
    if (within != column)
        snprintf(title.text, sizeof title.text, "column %u", within + 1);
    return snni_fail(SNN_ERROR_DATA, "%s, %s %zu, %s: \"%s\" %s", source->stream.name,
                     source->is_array ? "row" : "line", (size_t)cell->line, title.text, cell->text,
                     complaint);
}

const char *snni_ambiguity_message(unsigned needs)
{
    if (needs & CONVENTIONS_DATE)
        return "is an ambiguous date; --dates day-first or --dates month-first settles it";
    return "is ambiguous, as its mark may part thousands or decimals; --decimal . or --decimal , settles it";
}
