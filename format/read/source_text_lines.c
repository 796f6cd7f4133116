/* Cuts delimited text into lines of cells, and counts the lines. */
#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"
#include "format/read/sample.h"
#include "format/read/text_source.h"

enum { FEWEST_BYTES = 16 }; /* in a row, for the quick way to pay */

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
            source->text.blank_bad_rows ? SNN_ERROR_DATA : SNN_ERROR_LIMIT,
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

/* ---- Stray quotes ---- */

/* Whether `pieces` would do for the columns from `first` to `end`. Prose may have as many commas by chance,
 * but a space follows them, unlike the table's own. */
static bool fill_columns(const struct source *source, const struct cells *pieces, uint32_t first,
                         uint32_t end, bool prose)
{
    bool valued = false, values = false;
    for (uint32_t i = 0; i < pieces->count && first + i < source->width; i++) {
        const struct cell cell = snni_cell_at(pieces, i);
        if (source->text.valued[first + i] && cell.kind == CELL_TEXT)
            return false;
        valued |= source->text.valued[first + i];
        values |= source->text.valued[first + i] && is_value(&cell);
    }
    return first + pieces->count == end && (valued ? values : !prose || pieces->count == 1);
}

/* Whether most lines of the cell in `column` are rows, or the ends of rows that a quote has cut. */
static bool holds_rows(const struct source *source, const char *text, uint32_t column, uint32_t count)
{
    const char spaced[] = {source->text.delimiter, ' ', '\0'};
    const bool prose = !source->text.spaced && strstr(text, spaced);
    struct cells pieces = {0};
    uint32_t lines = 0, rows = 0;
    for (const char *at = text; at; lines++) {
        struct cursor cursor = {at, at + strcspn(at, "\n"), .final = true, .delimiter = *spaced};
        const uint32_t first = lines ? 0 : column, end = *cursor.end ? count : column + 1;
        cut_cells(&pieces, 0);
        rows += snni_split_line(&cursor, &pieces) == SPLIT_WHOLE &&
                fill_columns(source, &pieces, first, end, prose);
        at = *cursor.end ? cursor.end + strspn(cursor.end, "\n") : NULL;
    }
    snni_cells_free(&pieces);
    return rows >= 2 && 2 * rows > lines;
}

/* The line is cut again, since a ditto mark leaves its line end at the edge of the cell. */
snn_status snni_text_check_quotes(const struct source *source, const char *text, const char *end,
                                  uint64_t line)
{
    struct cells cells = {.keeps_breaks = source->width > 1};
    struct cursor cursor = {text, end, .final = true, .delimiter = source->text.delimiter};
    snn_status status = snni_split_line(&cursor, &cells) == SPLIT_NO_MEMORY ? SNN_ERROR_MEMORY : SNN_OK;
    for (uint32_t i = 0; status == SNN_OK && i < cells.count; i++)
        if (strchr(cell_text(&cells, i), '\n') && holds_rows(source, cell_text(&cells, i), i, cells.count))
            status = snni_fail(SNN_ERROR_DATA,
                               "%s, line %zu, column %u: a quote opens here and takes in the rows below; "
                               "remove it, or if they are one cell, put that on one line",
                               source->stream.name, (size_t)line, i + 1);
    snni_cells_free(&cells);
    return status;
}

/* ---- Lines ---- */

/* Moves past `length` bytes of a line, and the CR or LF after them. */
static void pass_line(struct source *source, size_t length, uint32_t breaks)
{
    struct stream *stream = &source->stream;
    source->text.now.after_cr = stream_text(stream)[length] == '\r';
    source->text.now.line += 1 + breaks;
    stream->text.at += length + (length < stream_left(stream));
}

/* Rows may begin with a comment's mark too, as "#12" and "@ann" do. What could be one is not passed over. */
static bool is_comment(struct source *source, const char *line, size_t length)
{
    const size_t mark = snni_comment_mark(line);
    struct cells *cells = &source->cells;
    struct cursor cursor = {line, line + length, .final = true, .delimiter = source->text.delimiter};
    if (!mark || *line == '`')
        return mark;
    const bool fits = snni_split_line(&cursor, cells) == SPLIT_WHOLE && cells->count >= source->width;
    bool numbers = false;
    for (uint32_t i = 1; i < cells->count; i++)
        numbers |= snni_cell_at(cells, i).kind == CELL_NUMBER;
    const bool spaced = line[mark] == ' ', alone = source->width > 1 && snni_cells_filled(cells) == 1;
    cut_cells(cells, 0);
    if (cursor.delimiter == ' ')
        return spaced ? !fits || !numbers : alone;
    return spaced ? alone || (!fits && !numbers) : alone && !fits;
}

/* Up to the first CR or LF. For a line that may be one of bytes, two memchr() beat strcspn(). */
static size_t line_length(const struct source *source)
{
    const char *line = stream_text(&source->stream);
    const size_t longest = smaller(stream_left(&source->stream), strlen("255,") * source->width + 1);
    const char *lf = source->width >= FEWEST_BYTES ? memchr(line, '\n', longest) : NULL;
    const char *cr = lf ? memchr(line, '\r', (size_t)(lf - line)) : NULL;
    return lf ? (size_t)((cr ? cr : lf) - line) : strcspn(line, "\r\n");
}

/* Sets `cut` if all of the line was at hand. A bad line is passed, but none that its quotes have taken in. */
static snn_status cut_line(struct source *source, bool *cut)
{
    struct text_source *text = &source->text;
    const struct stream *stream = &source->stream;
    const char *line = stream_text(stream);
    const size_t length = line_length(source);
    const bool whole = line[length] || (length == stream_left(stream) && stream->text.ended);
    source->line = text->now.line;
    source->cells.invalid = false;
    cut_cells(&source->cells, 0);
    if (length > MAX_LINE)
        return refuse(source, SPLIT_LONG_LINE);
    const bool bytes = whole && source->width >= FEWEST_BYTES &&
                       snni_split_bytes(line, length, text->delimiter, text->bytes, source->width);
    source->bytes = bytes ? text->bytes : NULL;
    struct cursor cursor = {line + length, line + stream_left(stream), .final = stream->text.ended,
                            .delimiter = text->delimiter};
    enum split_result result = SPLIT_WHOLE;
    if (!bytes && !(whole && is_comment(source, line, length))) {
        cursor.at = line + mark_length(line); /* files that were joined end to end each bring one */
        result = snni_split_line(&cursor, &source->cells);
    }
    *cut = result != SPLIT_PARTIAL || stream_left(stream) > MAX_LINE;
    if (!*cut)
        return SNN_OK;
    snn_status status = result == SPLIT_WHOLE ? SNN_OK : refuse(source, result);
    if (status == SNN_OK && cursor.breaks)
        status = snni_text_check_quotes(source, line, cursor.at, source->line);
    pass_line(source, status == SNN_OK ? (size_t)(cursor.at - line) : length,
              status == SNN_OK ? cursor.breaks : 0);
    const bool invalid = source->cells.invalid || (result == SPLIT_OPEN_QUOTE && stream->undecodable);
    return invalid && result != SPLIT_NO_MEMORY ? snni_text_refuse_bytes(source, source->line) : status;
}

snn_status snni_text_next_line(struct source *source, bool wait, enum arrival *arrival)
{
    struct stream *stream = &source->stream;
    for (;;) {
        if (source->text.now.after_cr && stream_left(stream)) {
            stream->text.at += *stream_text(stream) == '\n';
            source->text.now.after_cr = false;
        }
        const size_t had = stream_left(stream);
        *arrival = had || !stream->text.ended ? ROW_READY : ROWS_ENDED;
        bool cut = false;
        if (had)
            TRY(cut_line(source, &cut));
        if (cut || *arrival == ROWS_ENDED)
            return SNN_OK;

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
