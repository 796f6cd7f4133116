/* Reads delimited text a row at a time, and passes over the lines that are no rows. */
#include <string.h>

#include "format/base/error.h"
#include "format/read/sample.h"
#include "format/read/source.h"
#include "format/read/text.h"

enum {
    FEWEST_BYTES = 16,       /* in a row, for the quick way to pay */
    LONGEST_NOTES = 4 << 10, /* bytes below the rows */
    MAX_SKIPPED = 1 << 21,   /* lines between two rows; a spreadsheet may save a million empty ones */
};

snn_status snni_text_refuse_bytes(const struct source *source, uint64_t line)
{
    const struct stream *stream = &source->stream;
    return snni_fail(stream->undecodable ? SNN_ERROR_FORMAT : SNN_ERROR_DATA,
                     "%s, line %zu is not valid %s; name the file's encoding with --encoding, such as %s",
                     stream->name, (size_t)line, stream->encoding ? stream->encoding : "UTF-8",
                     stream->encoding ? "utf-8 or windows-1252" : "windows-1252, which is Excel's usual one");
}

static snn_status refuse(const struct source *source, enum split_result result)
{
    const char *file = source->stream.name;
    const size_t line = source->line, column = source->cells.count + 1;
    switch (result) {
    case SPLIT_OPEN_QUOTE:
        return snni_fail(SNN_ERROR_DATA, "%s, line %zu, column %zu: a quote opens here and is never closed",
                         file, line, column);
    case SPLIT_LONG_CELL:
        return snni_fail(
            SNN_ERROR_LIMIT,
            "%s, line %zu, column %zu: the cell is longer than the limit of %d bytes, or its quote is "
            "never closed",
            file, line, column, MAX_CELL);
    case SPLIT_MANY_CELLS:
        return snni_fail(SNN_ERROR_LIMIT, "%s, line %zu has more than the limit of %d columns", file, line,
                         MAX_COLUMNS);
    case SPLIT_PARTIAL:
    case SPLIT_LONG_LINE:
        return snni_fail(SNN_ERROR_LIMIT, "%s, line %zu is longer than the limit of %d bytes", file, line,
                         MAX_LINE);
    default:
        return SNN_ERROR_MEMORY;
    }
}

/* Moves past `length` bytes of a line, and the CR or LF after them. */
static void pass_line(struct source *source, size_t length, uint32_t breaks)
{
    struct stream *stream = &source->stream;
    source->text.after_cr = stream_text(stream)[length] == '\r';
    source->text.line_now += 1 + breaks;
    stream->text.at += length + (length < stream_left(stream));
}

/* Cuts the next line into bytes or cells, if all of it is at hand. A comment has no cells. */
static enum split_result cut_line(struct source *source)
{
    struct text_source *text = &source->text;
    const struct stream *stream = &source->stream;
    const char *line = stream_text(stream);
    const size_t length = strcspn(line, "\r\n");
    const bool whole = line[length] || (length == stream_left(stream) && stream->text.ended);
    source->line = text->line_now;
    source->bytes = NULL;
    text->quoted_gap = false;
    cut_cells(&source->cells, 0);
    source->cells.invalid = false;
    if (length > MAX_LINE)
        return SPLIT_LONG_LINE;
    if (whole && source->width >= FEWEST_BYTES &&
        snni_split_bytes(line, length, text->delimiter, text->bytes, source->width)) {
        source->bytes = text->bytes;
        text->after_blank = false;
        pass_line(source, length, 0);
        return SPLIT_WHOLE;
    }
    struct cursor cursor = {.at = line,
                            .end = line + stream_left(stream),
                            .final = stream->text.ended,
                            .delimiter = text->delimiter};
    const enum split_result result = snni_split_line(&cursor, &source->cells);
    text->quoted_gap = is_quoted_gap(line, source->cells.count, text->delimiter);
    const bool fits = result == SPLIT_WHOLE && source->cells.count >= source->width && *line != '`';
    if (whole && snni_comment_mark(line) && (!fits || !strncmp(line, "# ", 2))) {
        cut_cells(&source->cells, 0);
        pass_line(source, length, 0);
        return SPLIT_WHOLE;
    }
    if (result == SPLIT_WHOLE)
        pass_line(source, (size_t)(cursor.at - line), cursor.breaks);
    return result;
}

static snn_status next_line(struct source *source, bool wait, enum arrival *arrival)
{
    struct stream *stream = &source->stream;
    for (;;) {
        if (source->text.after_cr && stream_left(stream)) {
            stream->text.at += *stream_text(stream) == '\n';
            source->text.after_cr = false;
        }
        const size_t had = stream_left(stream);
        *arrival = had || !stream->text.ended ? ROW_READY : ROWS_ENDED;
        const enum split_result result = had ? cut_line(source) : SPLIT_PARTIAL;
        if (result == SPLIT_WHOLE || *arrival == ROWS_ENDED)
            return SNN_OK;
        if (result != SPLIT_PARTIAL || had > MAX_LINE)
            return refuse(source, result);

        /* A long line is cut again only once it has doubled, or the rest of it is slow to come. */
        TRY(snni_stream_more(stream, wait));
        for (size_t left = had; stream_left(stream) > left && stream_left(stream) < 2 * had;) {
            left = stream_left(stream);
            TRY(snni_stream_more(stream, false));
        }
        *arrival = ROW_LATER;
        if (stream_left(stream) == had && !stream->text.ended)
            return SNN_OK;
    }
}

/* Files that were joined end to end bring their headers along. */
static bool repeats_header(const struct source *source)
{
    const struct cells *cells = &source->cells;
    bool same = source->names && cells->count >= source->width;
    for (uint32_t i = 0; same && i < source->width; i++)
        same = !strcmp(cell_text(cells, i), source->names[i]);
    return same && source->width > 1 && snni_cell_of_name(source->names[0]).kind != CELL_NUMBER;
}

static snn_status only_blanks_follow(struct stream *stream, bool *blank)
{
    while ((*blank = strspn(stream_text(stream), " \t\r\n,;|\"`\x1A") == stream_left(stream)) &&
           !stream->text.ended && stream_left(stream) < MAX_LINE)
        TRY(snni_stream_more(stream, true));
    return SNN_OK;
}

/* Whether the row is the last, and the first to begin with a word such as "Total". */
static snn_status find_totals(struct source *source, const char *word, bool *totals)
{
    *totals = false;
    if (source->text.total_is_a_value || !is_letter(*word) ||
        !snni_is_one_of(word,
                        "|total|total:|totals|totals:|grand total|sum|sum:|summe|gesamt|totale|totaal|"))
        return SNN_OK;
    TRY(only_blanks_follow(&source->stream, totals));
    source->text.total_is_a_value = !*totals;
    if (*totals)
        snni_notice(source->notices, "line %zu of %s is passed over as a row of totals", (size_t)source->line,
                    source->stream.name);
    return SNN_OK;
}

static uint32_t count_filled(const struct cells *cells)
{
    uint32_t filled = 0;
    for (uint32_t i = 0; i < cells->count; i++)
        filled += cell_length(cells, i) > 0;
    return filled;
}

/* A note begins with several words, and leaves at least half of the columns empty. */
static bool is_note(const struct cells *cells, uint32_t width)
{
    struct cell first;
    snni_cell_read(cell_text(cells, 0), cell_length(cells, 0), 0, &first);
    return first.kind == CELL_TEXT && strpbrk(first.text, " :") && count_filled(cells) <= width / 2;
}

static bool only_notes_follow(const struct source *source)
{
    const struct stream *stream = &source->stream;
    const char *text = stream_text(stream);
    struct cursor cursor = {
        .at = text, .end = text + stream_left(stream), .final = true, .delimiter = source->text.delimiter};
    struct cells cells = {0};
    bool notes = stream->text.ended && stream_left(stream) <= LONGEST_NOTES;
    for (; notes && cursor.at < cursor.end; cursor.at += cursor.at < cursor.end) {
        cut_cells(&cells, 0);
        notes = snni_split_line(&cursor, &cells) == SPLIT_WHOLE &&
                (!count_filled(&cells) || is_note(&cells, source->width));
    }
    snni_cells_free(&cells);
    return notes;
}

/* Whether the line begins the notes that a blank line sets off from the last row. If so, passes them all. */
static snn_status find_notes(struct source *source, bool *notes)
{
    struct stream *stream = &source->stream;
    *notes = source->text.after_blank && is_note(&source->cells, source->width);
    while (*notes && !stream->text.ended && stream_left(stream) <= LONGEST_NOTES)
        TRY(snni_stream_more(stream, true));
    *notes = *notes && only_notes_follow(source);
    if (!*notes)
        return SNN_OK;
    snni_notice(source->notices, "from line %zu on, %s is passed over as notes: \"%s\"", (size_t)source->line,
                stream->name, snni_excerpt(cell_text(&source->cells, 0)).text);
    return snni_stream_skip(stream, stream_left(stream));
}

static snn_status judge_line(struct source *source, bool *is_row)
{
    struct text_source *text = &source->text;
    if (source->cells.invalid)
        return snni_text_refuse_bytes(source, source->line);
    uint32_t first = 0, reach = source->cells.count;
    while (reach && !cell_length(&source->cells, reach - 1))
        reach--;
    while (first < reach && !cell_length(&source->cells, first))
        first++;
    bool footer = false;
    if (reach)
        TRY(find_totals(source, cell_text(&source->cells, first), &footer));
    if (reach && !footer)
        TRY(find_notes(source, &footer));
    text->after_blank = !reach;
    if (!reach && source->cells.count > 1 && !text->bare_line)
        text->bare_line = source->line;
    *is_row = reach ? !footer && !repeats_header(source) : text->quoted_gap && source->width == 1;
    if (*is_row && (source->cells.count < source->width || reach > source->width))
        return snni_fail(
            SNN_ERROR_DATA,
            "%s, line %zu has %u cell%s, but the table has %u column%s; mend the line, or name the "
            "right --delimiter",
            source->stream.name, (size_t)source->line, source->cells.count,
            source->cells.count == 1 ? "" : "s", source->width, source->width == 1 ? "" : "s");
    return SNN_OK;
}

/* A spreadsheet writes an empty row so, and pandas a row of gaps. Above another row, the difference shows. */
static void tell_bare_line(struct source *source)
{
    struct text_source *text = &source->text;
    if (!text->bare_line || text->told_bare)
        return;
    snni_notice(source->notices,
                "line %zu of %s has only delimiters, so it and any like it are no rows (NA in a cell makes "
                "it a row of gaps)",
                (size_t)text->bare_line, source->stream.name);
    text->told_bare = true;
}

snn_status snni_text_next(struct source *source, bool wait, enum arrival *arrival)
{
    for (; source->text.skipped <= MAX_SKIPPED; source->text.skipped++) {
        TRY(next_line(source, wait, arrival));
        if (*arrival != ROW_READY)
            return SNN_OK;
        bool is_row = true;
        if (!source->bytes)
            TRY(judge_line(source, &is_row));
        if (is_row) {
            tell_bare_line(source);
            source->text.skipped = 0;
            return SNN_OK;
        }
    }
    return snni_fail(SNN_ERROR_LIMIT, "%s, line %zu: more than the limit of %d lines have come without a row",
                     source->stream.name, (size_t)source->line, MAX_SKIPPED);
}
