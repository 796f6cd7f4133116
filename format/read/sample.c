#include "format/read/sample.h"

#include <string.h>

#include "format/base/numeric.h"
#include "format/read/text.h"

enum { ENOUGH_BYTES = 32 << 10 /* of cells */ };

/* Of delimiters that do equally well, the first wins: it is the least likely to be there by chance. */
static const char delimiters[] = "\t;|, ";

size_t snni_comment_mark(const char *line)
{
    if (!strncmp(line, "```", 3))
        return 3;
    if (!strncmp(line, "//", 2))
        return 2;
    if (*line == '@')
        return is_letter(line[1]); /* ARFF */
    return *line == '#' || *line == '%';
}

struct cell snni_cell_at(const struct cells *cells, size_t index)
{
    struct cell cell;
    snni_cell_read(cell_text(cells, index), cell_length(cells, index), 0, &cell);
    return cell;
}

static bool is_listed(const char *text, const char *list)
{
    for (const size_t length = strlen(text); list && *list; list += strcspn(list, ",")) {
        list += strspn(list, ", ");
        if (strcspn(list, ",") == length && !strncmp(list, text, length))
            return true;
    }
    return false;
}

struct cell snni_sample_cell(const struct sample *sample, const struct line *line, uint32_t column)
{
    const char *text = column < line->count ? cell_text(&sample->cells, line->first + column) : "";
    if (!*text || is_listed(text, sample->missing))
        return (struct cell){.kind = CELL_MISSING, .value = NAN, .text = text};
    return snni_cell_at(&sample->cells, line->first + column);
}

static enum split_result read_line(struct sample *sample, const char *text, struct cursor *cursor,
                                   struct line *line)
{
    struct cells *cells = &sample->cells;
    *line = sample->rest;
    line->first = cells->count;
    const enum split_result result = snni_split_line(cursor, cells);
    if (cells->invalid && !sample->first_invalid)
        sample->first_invalid = line->number;
    line->count = cells->count - line->first;
    line->end = (size_t)(cursor->at - text);
    for (uint32_t i = 0; i < line->count; i++) {
        line->filled += cell_length(cells, line->first + i) > 0;
        line->reach = cell_length(cells, line->first + i) ? i + 1 : line->reach;
    }
    return result;
}

/* "#FF0000,12" and "#N/A,12" only look like comments. */
static bool is_row(const struct sample *sample, const struct line *line, const char *text)
{
    const char *start = text + line->offset;
    bool numbers = !strncmp(start, "#N/A", 4);
    for (uint32_t i = 1; i < line->count; i++)
        numbers |= snni_sample_cell(sample, line, i).kind == CELL_NUMBER;
    return numbers && (is_letter(start[1]) || is_digit(start[1])) &&
           !snni_word_matches("@attribute", start, strcspn(start, " \t"));
}

/* A comment is one line, whatever quotes it holds. */
static enum split_result read_comment(struct sample *sample, const char *text, struct cursor *cursor,
                                      struct line *line)
{
    struct cursor within = *cursor;
    within.at += snni_comment_mark(cursor->at);
    within.end = cursor->at + strcspn(cursor->at, "\r\n");
    within.final = true;
    if (within.end == cursor->end && !cursor->final)
        return SPLIT_PARTIAL;
    const enum split_result result = read_line(sample, text, &within, line);
    line->end = (size_t)(within.end - text);
    *cursor =
        (struct cursor){within.end, cursor->end, .final = cursor->final, .delimiter = cursor->delimiter};
    if (result == SPLIT_WHOLE && is_row(sample, line, text)) {
        cut_cells(&sample->cells, line->first);
        cursor->at = text + line->offset;
        return read_line(sample, text, cursor, line);
    }
    if (result == SPLIT_WHOLE && line->filled && text[line->offset] != '`')
        sample->comment = *line;
    line->filled = 0;
    return result == SPLIT_NO_MEMORY ? result : SPLIT_WHOLE;
}

/* Stops at a line that cannot be cut. Reading the table will come to it, and say why. */
static snn_status read_lines(struct sample *sample, struct cursor cursor)
{
    const char *text = cursor.at;
    cut_cells(&sample->cells, 0);
    sample->delimiter = cursor.delimiter;
    sample->line_count = 0;
    sample->skipped = sample->first_invalid = 0;
    sample->cells.invalid = false;
    sample->comment = (struct line){0};
    sample->rest = (struct line){.number = 1, .lead_number = 1};
    while (cursor.at < cursor.end && sample->line_count < SAMPLE_LINES && sample->skipped <= MAX_PREAMBLE &&
           (sample->line_count < FEWEST_LINES || sample->cells.size < ENOUGH_BYTES)) {
        struct line line;
        const bool comment = snni_comment_mark(cursor.at) && !sample->line_count;
        const enum split_result result = (comment ? read_comment : read_line)(sample, text, &cursor, &line);
        if (result != SPLIT_WHOLE)
            return result == SPLIT_NO_MEMORY ? SNN_ERROR_MEMORY : SNN_OK;
        const bool sampled =
            line.filled || is_quoted_gap(&sample->cells, line.first, line.count, cursor.delimiter);
        if (sampled)
            sample->lines[sample->line_count++] = line;
        else if (!comment)
            cut_cells(&sample->cells, line.first);
        cursor.at += cursor.at == cursor.end ? 0 : 1 + !strncmp(cursor.at, "\r\n", 2);
        const size_t offset = (size_t)(cursor.at - text);
        const uint64_t number = line.number + cursor.breaks + 1;
        const bool blank = !sampled && !comment;
        sample->rest = (struct line){.offset = offset,
                                     .number = number,
                                     .lead = blank ? line.lead : offset,
                                     .lead_number = blank ? line.lead_number : number};
        sample->skipped += sampled ? 0 : offset - line.offset;
    }
    return SNN_OK;
}

/* Titles may outnumber the rows of a short table, so a line has as many votes as it has cells. */
static uint32_t usual_width(const struct sample *sample)
{
    uint32_t width = 0;
    size_t most = 0;
    for (uint32_t i = sample->line_count; i-- > 0;) {
        const uint32_t count = sample->lines[i].count;
        size_t votes = 0;
        for (uint32_t k = 0; k < sample->line_count; k++)
            votes += sample->lines[k].count == count ? smaller(sample->lines[k].filled, 4) : 0;
        if (votes > most)
            most = votes, width = count;
    }
    return width;
}

/* "5;2" and "18.0  8" are numbers that another delimiter would have parted. */
static bool has_glued_cell(const struct sample *sample, const struct line *line)
{
    for (uint32_t i = 0; i < line->count; i++) {
        const char *text = cell_text(&sample->cells, line->first + i);
        const size_t numeric = strspn(text, "0123456789.eE+-?\t;|, ");
        const bool aligned = numeric > 2 && !strncmp(text + strcspn(text, " "), "  ", 2);
        if ((aligned || (!text[numeric] && strpbrk(text, delimiters))) &&
            snni_sample_cell(sample, line, i).kind == CELL_TEXT)
            return true;
    }
    return false;
}

/* The share of the lines that have the usual width, less a half for those with glued cells; or 0. */
static double score(const struct sample *sample)
{
    uint32_t fitting = 0, glued = 0, below = 0;
    for (uint32_t i = 0; i < sample->line_count; i++) {
        const struct line *line = &sample->lines[i];
        const bool fits = line_fits(line, sample->width);
        fitting += fits;
        glued += fits && has_glued_cell(sample, line);
        below += fitting > 0;
    }
    const bool header_is_short =
        sample->line_count > 1 && sample->width > 2 && sample->lines[0].count + 1 == sample->width;
    if (sample->width < 2 || (sample->delimiter == ' ' ? 2 * fitting <= below : 4 * fitting < below))
        return 0;
    return (fitting + header_is_short - glued / 2.0) / sample->line_count;
}

/* Runs of spaces part a table of numbers, but not a column of names or of dates with times. */
static bool spaces_are_likely(const struct sample *sample, const char *text)
{
    const struct line *last = &sample->lines[sample->line_count - 1];
    const bool rival = strcspn(text + last->offset, ",;\t") < last->end - last->offset;
    uint32_t numbers = 0;
    for (uint32_t i = 0; i < last->count; i++)
        numbers += snni_sample_cell(sample, last, i).kind == CELL_NUMBER;
    return rival ? 2 * numbers >= last->count : numbers > 0 || last->count > 2;
}

snn_status snni_sample_take(struct sample *sample, const char *text, size_t size, bool final, char delimiter,
                            char decimal)
{
    struct cursor cursor = {.at = text, .end = text + size, .final = final};
    char best = (char)(delimiter ? delimiter : '\n');
    double best_score = 0;
    for (const char *candidate = delimiters; !delimiter && *candidate && best_score < 1; candidate++) {
        if (!memchr(text, *candidate, size))
            continue;
        cursor.delimiter = *candidate;
        TRY(read_lines(sample, cursor));
        sample->width = usual_width(sample);
        double points = score(sample) * (*candidate == decimal ? 0.5 : 1);
        if (*candidate == ' ' && points > 0 && !spaces_are_likely(sample, text))
            points = 0;
        if (!sample->line_count && !best_score && *candidate != ' ')
            best = *candidate; /* the first line is past a limit, or only comments have come */
        if (points > best_score)
            best = *candidate, best_score = points;
    }
    cursor.delimiter = best;
    TRY(read_lines(sample, cursor));
    sample->width = usual_width(sample);
    return SNN_OK;
}
