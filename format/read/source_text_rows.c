/* Tells the rows of delimited text from its other lines. */
#include <string.h>

#include "format/base/error.h"
#include "format/read/sample.h"
#include "format/read/text_source.h"

enum { MAX_SKIPPED = 1 << 21 }; /* lines between two rows; a spreadsheet may save a million empty ones */

/* Files that were joined end to end bring their headers along. */
static bool repeats_header(const struct source *source)
{
    const struct cells *cells = &source->cells;
    bool same = source->names && cells->count >= source->width;
    for (uint32_t i = 0; same && i < source->width; i++)
        same = !strcmp(cell_text(cells, i), source->names[i]);
    return same && source->width > 1 && snni_cell_of_name(source->names[0]).kind != CELL_NUMBER;
}

/* A row may have more empty cells at its end than the others, or fewer. But if its last column may be empty,
 * so may a delimiter too many or too few have moved its cells. */
static snn_status check_width(struct source *source, uint32_t reach)
{
    struct text_place *now = &source->text.now;
    const uint32_t count = source->cells.count;
    const bool fits = count >= source->width && reach <= source->width;
    if (fits && !now->usual_count)
        now->usual_count = count;
    if (fits && (count == now->usual_count ||
                 (reach == source->filled_width && (count < now->usual_count || !now->last_has_gaps)))) {
        now->last_has_gaps |= reach < source->filled_width;
        return SNN_OK;
    }
    const uint32_t width = fits ? now->usual_count : source->width;
    return snni_fail(SNN_ERROR_DATA,
                     "%s, line %zu has %u cell%s, but the table has %u column%s; mend the line, or name the "
                     "right --delimiter",
                     source->stream.name, (size_t)source->line, count, count == 1 ? "" : "s", width,
                     width == 1 ? "" : "s");
}

/* A line of empty cells has nothing to learn from, but it needs an answer. A blank line is one only in a
 * table of one column, where pandas writes "" for it. */
static bool is_empty_row(struct source *source)
{
    struct text_source *text = &source->text;
    const struct cells *cells = &source->cells;
    const bool row = cells->count >= source->width && source->width &&
                     (text->every_row || is_quoted_gap(cells, 0, cells->count, text->delimiter));
    if ((cells->count > 1 || (row && !cell_is_quoted(cells, 0))) && !text->told_empty) {
        snni_notice(source->notices, "line %zu of %s has only empty cells, so it and any like it are %s",
                    (size_t)source->line, source->stream.name,
                    row ? "rows of missing values" : "passed over");
        text->told_empty = true;
    }
    return row;
}

static snn_status judge_line(struct source *source, bool *is_row)
{
    const struct cells *cells = &source->cells;
    uint32_t reach = cells->count;
    while (reach && !cell_length(cells, reach - 1))
        reach--;
    bool passed = !cells->count; /* a comment */
    const snn_status status = passed ? SNN_OK : snni_text_pass_footer(source, &passed);
    source->text.now.after_blank = !reach;
    *is_row = status == SNN_OK && !passed && (reach ? !repeats_header(source) : is_empty_row(source));
    if (cells->count >= source->width)
        source->text.now.in_empty_rows = !reach;
    return *is_row && reach ? check_width(source, reach) : status;
}

snn_status snni_text_next_row(struct source *source, bool wait, enum arrival *arrival)
{
    struct text_place *now = &source->text.now;
    for (; now->skipped <= MAX_SKIPPED; now->skipped++) {
        TRY(snni_text_next_line(source, wait, arrival));
        if (*arrival != ROW_READY)
            return SNN_OK;
        bool is_row = true;
        if (source->bytes)
            now->after_blank = now->in_empty_rows = false;
        else
            TRY(judge_line(source, &is_row));
        if (is_row) {
            now->skipped = 0;
            return SNN_OK;
        }
    }
    return snni_fail(SNN_ERROR_LIMIT, "%s, line %zu: more than the limit of %d lines have come without a row",
                     source->stream.name, (size_t)source->line, MAX_SKIPPED);
}
