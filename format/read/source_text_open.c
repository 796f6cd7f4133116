/* Opens delimited text: finds its delimiter and header, and says what it passes over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/read/layout.h"
#include "format/read/text_source.h"

enum { SAMPLE_BYTES = 256 << 10 };

/* Passes over a byte-order mark, and the line by which a file tells Excel its delimiter. */
static snn_status read_hint(struct source *source, char *delimiter)
{
    struct stream *stream = &source->stream;
    while (!stream->text.ended && stream_left(stream) < sizeof "\xEF\xBB\xBF\"sep=;\"\r" &&
           !strpbrk(stream_text(stream), "\r\n"))
        TRY(snni_stream_more(stream, true));
    const char *text = stream_text(stream), *at = text + mark_length(text);
    const char *hint = at + (*at == '"');
    if ((!strncmp(hint, "sep=", 4) || !strncmp(hint, "SEP=", 4)) && hint[4] && !strchr("\r\n", hint[4])) {
        *delimiter = (char)(*delimiter ? *delimiter : hint[4]);
        at = hint + 5 + (hint[5] == '"');
    }
    source->start = (size_t)(at - text);
    return snni_stream_skip(stream, source->start);
}

/* On a pipe, a title says nothing yet about the table. A line of enough cells does, or a line of numbers. */
static bool tells_enough(const struct sample *sample, const struct schema *schema)
{
    for (const struct line *line = sample->lines; line < sample->lines + sample->line_count; line++) {
        uint32_t values = 0;
        for (uint32_t i = 0; i < line->count; i++)
            values += snni_sample_cell(sample, line, i).kind == CELL_NUMBER;
        const bool prose = sample->delimiter == ' ' && 2 * values <= line->count;
        if (2 * values > line->filled ||
            (!prose && line->count >= schema->column_count && 2 * line->filled > line->count))
            return true;
    }
    return sample->line_count >= FEWEST_LINES;
}

static snn_status take_sample(struct stream *stream, struct sample *sample, char delimiter, char decimal,
                              const struct schema *eager_for)
{
    for (size_t wanted = SAMPLE_BYTES;; wanted = larger(wanted, 2 * stream_left(stream))) {
        for (size_t had = SIZE_MAX;
             stream_left(stream) < wanted && stream_left(stream) != had && !stream->text.ended;) {
            had = stream_left(stream);
            TRY(snni_stream_more(stream, !eager_for));
        }
        TRY(snni_sample_take(sample, stream_text(stream), stream_left(stream), stream->text.ended, delimiter,
                             decimal));
        if (sample->skipped > MAX_PREAMBLE && !sample->line_count)
            return snni_fail(SNN_ERROR_LIMIT,
                             "%s begins with more than the limit of %d bytes of blank lines and comments",
                             stream->name, MAX_PREAMBLE);
        if (stream->text.ended || sample->skipped > MAX_PREAMBLE ||
            stream_left(stream) - sample->skipped > MAX_LINE ||
            (eager_for ? tells_enough(sample, eager_for) : sample->line_count >= FEWEST_LINES))
            return SNN_OK;
        TRY(snni_stream_more(stream, true));
    }
}

static snn_status copy_names(struct source *source, const struct sample *sample, const struct layout *layout)
{
    source->names = snni_allocate(source->width, sizeof *source->names);
    if (!source->names)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < source->width; i++) {
        const char *name =
            i < layout->unnamed ? "" : snni_sample_cell(sample, layout->header, i - layout->unnamed).text;
        if (strlen(name) > MAX_NAME)
            return snni_fail(SNN_ERROR_LIMIT,
                             "%s: the name of column %u is longer than the limit of %d bytes",
                             source->stream.name, i + 1, MAX_NAME);
        TRY(snni_set_text(&source->names[i], name));
    }
    return SNN_OK;
}

static void tell_passed(const struct source *source, const struct line *first, uint32_t count,
                        const char *what)
{
    char start[128] = "";
    const char *text = stream_text(&source->stream) + (count ? first->offset : 0);
    snprintf(start, sizeof start, "%.*s", (int)smaller(strcspn(text, "\r\n"), sizeof start), text);
    if (count == 1)
        snni_notice(source->notices, "line %zu of %s is passed over as %s: \"%s\"", (size_t)first->number,
                    source->stream.name, what, snni_excerpt(start).text);
    else if (count)
        snni_notice(source->notices, "lines %zu to %zu of %s are passed over as %s: \"%s\" and what follows",
                    (size_t)first->number, (size_t)first[count - 1].number, source->stream.name, what,
                    snni_excerpt(start).text);
}

static void tell_layout(const struct source *source, const struct sample *sample, const struct layout *layout,
                        const struct table_settings *flags, const struct schema *schema)
{
    static const char marks[] = "\t;| ", *const nouns[] = {"tabs", "semicolons", "bars", "spaces"};
    const char *mark = strchr(marks, sample->delimiter), *file = source->stream.name;
    tell_passed(source, sample->lines, layout->titles, "a title");
    if (layout->units)
        tell_passed(source, layout->header + 1, layout->units, "units or notes");
    if (layout->like_units)
        snni_notice(source->notices, "line %zu of %s is taken for a row; if it gives units, remove it",
                    (size_t)layout->like_units->number, file);
    if (!layout->width || (schema && (!layout->header || snni_schema_column(schema, 0)->name)))
        return;
    if (mark && !flags->delimiter && !schema)
        snni_notice(source->notices, "the cells of %s are parted by %s (--delimiter overrides this)", file,
                    nouns[mark - marks]);
    if (flags->header == TOGGLE_AUTO && layout->header)
        snni_notice(source->notices, "line %zu of %s names the columns (--no-header reads it as a row)",
                    (size_t)layout->header->number, file);
    else if (flags->header == TOGGLE_AUTO)
        snni_notice(source->notices, "%s has no header (--header takes its first line for one)", file);
}

/* The first row, or where it will be if the sample has none. */
static const struct line *first_row(const struct sample *sample, const struct layout *layout)
{
    return layout->first_row < sample->line_count ? &sample->lines[layout->first_row] : &sample->rest;
}

/* Fails if the lines above the rows may hide one, or cannot be read. */
static snn_status check_above(const struct source *source, const struct sample *sample,
                              const struct layout *layout)
{
    if (sample->first_invalid &&
        (sample->first_invalid < first_row(sample, layout)->lead_number || !source->text.every_row))
        return snni_text_refuse_bytes(source, sample->first_invalid);
    const char *text = stream_text(&source->stream);
    for (const struct line *line = sample->lines; line < sample->lines + layout->first_row; line++)
        TRY(snni_text_check_quotes(source, text + line->offset, text + line->end, line->number));
    if (!layout->unsure)
        return SNN_OK;
    return snni_fail(SNN_ERROR_DATA, "%s, line %zu may be a row or %s", source->stream.name,
                     (size_t)layout->unsure->number,
                     layout->header ? "a header; --no-header or --header says which"
                                    : "a comment; put its first cell in quotes, or remove it");
}

/* Whether some line has a space after its first delimiter, before any quote. */
static bool is_spaced(const char *text, const struct sample *sample)
{
    const char stops[] = {sample->delimiter, '"', '\r', '\n', '\0'};
    for (const struct line *line = sample->lines; line < sample->lines + sample->line_count; line++) {
        const char *stop = strpbrk(text + line->offset, stops);
        if (stop && *stop == sample->delimiter && stop[1] == ' ')
            return true;
    }
    return false;
}

static snn_status adopt(struct source *source, const struct sample *sample, const struct layout *layout)
{
    const struct line *rows = first_row(sample, layout);
    source->width = layout->width;
    source->filled_width = layout->filled_width;
    source->conventions = layout->conventions;
    source->start += rows->lead;
    source->text.delimiter = sample->delimiter;
    source->text.spaced = is_spaced(stream_text(&source->stream), sample);
    source->text.first = source->text.now = (struct text_place){
        .line = rows->lead_number,
        .usual_count = layout->first_row + 1 < sample->line_count ? sample->width : 0,
        .last_has_gaps = layout->last_has_gaps,
        .after_cr = rows->lead && stream_text(&source->stream)[rows->lead - 1] == '\r',
    };
    source->text.bytes = snni_allocate((size_t)source->width + BYTES_SLACK, 1);
    if (!source->text.bytes)
        return SNN_ERROR_MEMORY;
    TRY(check_above(source, sample, layout));
    return layout->header ? copy_names(source, sample, layout) : SNN_OK;
}

snn_status snni_text_open(struct source *source, const struct table_settings *flags,
                          const struct schema *schema, bool eager)
{
    char delimiter = flags->delimiter;
    TRY(read_hint(source, &delimiter));
    struct sample *sample = snni_allocate(1, sizeof *sample);
    if (!sample)
        return SNN_ERROR_MEMORY;
    struct layout layout = {0};
    sample->missing = flags->missing;
    source->text.every_row = eager;
    source->text.blank_bad_rows = eager && flags->bad_rows == BAD_ROWS_BLANK;
    snn_status status =
        take_sample(&source->stream, sample, delimiter, flags->decimal, eager ? schema : NULL);
    if (status == SNN_OK)
        status = snni_layout_find(sample, flags->header, schema, eager, &layout);
    source->text.valued = layout.valued;
    if (status == SNN_OK)
        status = adopt(source, sample, &layout);
    if (status == SNN_OK) {
        tell_layout(source, sample, &layout, flags, schema);
        status = snni_stream_skip(&source->stream, first_row(sample, &layout)->lead);
    }
    snni_cells_free(&sample->cells);
    free(sample);

    /* With no line to sample, the text is blank or its first line is bad, which reading it will say. */
    enum arrival arrival;
    return status == SNN_OK && !source->width ? snni_text_next_row(source, true, &arrival) : status;
}
