/* What may follow the last row of delimited text: totals, notes, and a spreadsheet's empty rows. Whatever has
 * a row below it is a row too. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/read/sample.h"
#include "format/read/text.h"
#include "format/read/text_source.h"

enum { MOST_NOTES = 64 /* lines */, MAX_FOOTER = 64 << 20 /* bytes: a million empty rows */ };

static const char total_words[] =
    "|total|total:|totals|totals:|grand total|sum|sum:|summe|gesamt|totale|totaal|";
static const char summary_words[] = "|average|average:|mean|median|min|max|count|"; /* below a total */

/* The first column that is not empty, or else the last. */
static uint32_t first_filled(const struct cells *cells)
{
    uint32_t column = 0;
    while (column + 1 < cells->count && !cell_length(cells, column))
        column++;
    return column;
}

/* A note has a colon or three words. Its line is short, or has nothing else. */
static bool is_note(const struct cells *cells, uint32_t width)
{
    const struct cell first = snni_cell_at(cells, 0);
    const bool prose = strchr(first.text, ':') || strchr(first.text, ' ') != strrchr(first.text, ' ');
    return prose && first.kind == CELL_TEXT &&
           snni_cells_filled(cells) <= (cells->count < width ? width / 2 : width > 1);
}

/* What the lines of a footer are. */
struct footer {
    bool found;
    uint32_t bare, filled; /* lines of nothing but delimiters, and lines with text */
    bool like_rows;        /* some line with text has cells enough for a row */
};

static void add_line(struct footer *footer, const struct cells *cells, uint32_t width)
{
    const bool filled = snni_cells_filled(cells) > 0;
    footer->filled += filled;
    footer->bare += !filled && cells->count > 1;
    footer->like_rows |= filled && cells->count >= width;
}

/* Reads on to the end of the text or to a row, and uses none of it. */
static snn_status look_ahead(struct source *source, bool totals, struct footer *footer)
{
    struct stream *stream = &source->stream;
    struct cells cells = {0};
    snn_status status = SNN_OK;
    footer->found = true;
    for (size_t at = 0;
         footer->found && status == SNN_OK && (at < stream_left(stream) || !stream->text.ended);) {
        const char *text = stream_text(stream);
        struct cursor cursor = {text + at, text + stream_left(stream), .final = stream->text.ended,
                                .delimiter = source->text.delimiter};
        cut_cells(&cells, 0);
        const enum split_result result = snni_split_line(&cursor, &cells);
        if (result == SPLIT_PARTIAL && stream_left(stream) <= MAX_FOOTER) {
            status = snni_stream_more(stream, true);
            continue;
        }
        status = result == SPLIT_NO_MEMORY ? SNN_ERROR_MEMORY : SNN_OK;
        footer->found = result == SPLIT_WHOLE && !cells.invalid && footer->filled < MOST_NOTES &&
                        (!snni_cells_filled(&cells) || (snni_comment_mark(text + at) && cells.count == 1) ||
                         is_note(&cells, source->width) ||
                         (totals && snni_is_one_of(cell_text(&cells, first_filled(&cells)), summary_words)));
        add_line(footer, &cells, source->width);
        at = (size_t)(cursor.at - text) + (cursor.at < cursor.end);
    }
    snni_cells_free(&cells);
    return status;
}

struct sum {
    double value;
    uint64_t terms; /* that are not 0 */
};

/* Reads the table again, up to the present row, to see whether a cell of it is the sum of its column. */
static snn_status check_sums(struct source *source, struct sum *sums, bool *summed)
{
    const double rounding = 0.005;
    const unsigned conventions = prefer_conventions(source->conventions, CONVENTION_POINT);
    const uint64_t line = source->line;
    TRY(snni_source_rewind(source));
    source->text.now.after_total = true;
    for (enum arrival arrival = ROW_READY; source->line < line && arrival == ROW_READY;) {
        const snn_status status = snni_text_next_row(source, true, &arrival);
        if (status != SNN_OK && status != SNN_ERROR_DATA)
            return status;
        for (uint32_t i = 0; status == SNN_OK && i < source->width && i < source->cells.count; i++) {
            struct cell cell;
            snni_cell_read(cell_text(&source->cells, i), cell_length(&source->cells, i), conventions, &cell);
            if (!is_value(&cell) || cell.value == 0)
                continue;
            *summed |= source->line == line && sums[i].terms > 1 &&
                       fabs(sums[i].value - cell.value) <= rounding * fabs(cell.value);
            sums[i].value += cell.value;
            sums[i].terms++;
        }
    }
    return SNN_OK;
}

/* "Total" may be a name like any other. It is not where the line could be no row, or where it adds up. */
static snn_status is_total(struct source *source, bool *total)
{
    const struct cells *cells = &source->cells;
    const uint32_t column = first_filled(cells);
    *total = cells->count < source->width || column >= source->width || source->text.valued[column] ||
             (snni_cells_filled(cells) == 1 && source->width > 1);
    if (*total)
        return SNN_OK;
    const snn_settings *notices = source->notices;
    struct sum *sums = snni_allocate(source->width, sizeof *sums);
    const snn_status status = sums ? check_sums(source, sums, total) : SNN_ERROR_MEMORY;
    source->notices = notices;
    free(sums);
    if (status == SNN_OK && !*total)
        snni_notice(notices, "line %zu of %s is kept as a row, as it is not the sum of those above",
                    (size_t)source->line, source->stream.name);
    return status;
}

static snn_status pass_rest(struct source *source, const struct footer *footer, const char *what)
{
    struct stream *stream = &source->stream;
    if (source->text.every_row && footer->like_rows)
        return snni_fail(SNN_ERROR_DATA,
                         "%s, line %zu begins what look like %s, not rows; remove them, or "
                         "--bad-rows blank leaves them without answers",
                         stream->name, (size_t)source->line, what);
    if (footer->filled || (footer->bare && source->text.every_row))
        snni_notice(source->notices, "from line %zu on, %s is passed over as %s", (size_t)source->line,
                    stream->name, what);
    while (stream_left(stream) || !stream->text.ended) {
        stream->text.at = stream->text.end;
        TRY(snni_stream_want(stream, 1));
    }
    return SNN_OK;
}

snn_status snni_text_pass_footer(struct source *source, bool *passed)
{
    struct text_place *now = &source->text.now;
    const struct cells *cells = &source->cells;
    const char *word = cell_text(cells, first_filled(cells));
    const bool totals = !now->after_total && is_letter(*word) && snni_is_one_of(word, total_words);
    const bool empty =
        !*word && cells->count >= source->width && !now->in_empty_rows && !cell_is_quoted(cells, 0);
    now->after_total |= totals;
    *passed = false;

    /* When predicting, a pipe cannot be read again for its sums, and its writer may be waiting for an answer.
     */
    const struct stream *stream = &source->stream;
    if (source->text.every_row && !stream->seekable && (totals || stream_left(stream) <= now->after_cr))
        return SNN_OK;
    if (!totals && !empty && !(now->after_blank && is_note(cells, source->width)))
        return SNN_OK;
    struct footer footer = {0};
    add_line(&footer, cells, source->width);
    TRY(look_ahead(source, totals, &footer));

    /* pandas writes a row of missing values as a spreadsheet does an empty one, but those come in numbers. */
    *passed = footer.found && (footer.filled || footer.bare != 1);
    if (*passed && totals)
        TRY(is_total(source, passed));
    return *passed ? pass_rest(source, &footer,
                               totals          ? "totals"
                               : footer.filled ? "notes"
                                               : "empty rows")
                   : SNN_OK;
}
