#include "format/read/split.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/read/text.h"

void snni_cells_free(struct cells *cells)
{
    free(cells->text);
    free(cells->starts);
    free(cells->quoted);
    *cells = (struct cells){0};
}

uint32_t snni_cells_filled(const struct cells *cells)
{
    uint32_t filled = 0;
    for (uint32_t i = 0; i < cells->count; i++)
        filled += cell_length(cells, i) > 0;
    return filled;
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

static bool ends_cell(char c, char delimiter)
{
    return c == delimiter || is_line_end(c) || (c == '\t' && delimiter == ' ');
}

/* Room for `count` more cells of `length` bytes in all. */
static inline bool reserve(struct cells *cells, size_t length, size_t count)
{
    const size_t room = cells->size + length + 1;
    if (room > cells->room) {
        char *text = snni_resize(cells->text, room, 2);
        if (!text)
            return false;
        cells->text = text;
        cells->room = 2 * room;
    }
    if (cells->count + count >= cells->capacity) {
        const uint32_t capacity = 2 * (cells->count + (uint32_t)count);
        uint32_t *starts = snni_resize(cells->starts, capacity, sizeof *starts);
        cells->starts = starts ? starts : cells->starts;
        bool *quoted = starts ? snni_resize(cells->quoted, capacity, sizeof *quoted) : NULL;
        if (!quoted)
            return false;
        cells->quoted = quoted;
        cells->capacity = capacity;
    }
    return true;
}

/* The raw text of a cell: what stood in quotes, and what stood outside them. */
struct extent {
    const char *quoted, *quoted_end, *bare, *bare_end;
};

/* Moves the cursor past the quote that closes the one at it. */
static enum split_result find_closing_quote(struct cursor *cursor, struct extent *extent)
{
    extent->quoted = cursor->at + 1;
    for (const char *at = extent->quoted; at < cursor->end; at++) {
        cursor->breaks += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        if (at - extent->quoted > MAX_CELL)
            return SPLIT_LONG_CELL;
        if (*at != '"')
            continue;
        cursor->doubtful |= at[-1] == '\\';
        if (cursor->backslashes && at[-1] == '\\')
            continue;
        if (at + 1 < cursor->end && at[1] == '"') {
            at++;
        } else {
            extent->quoted_end = at;
            cursor->at = at + 1;
            return SPLIT_WHOLE;
        }
    }
    return cursor->final ? SPLIT_OPEN_QUOTE : SPLIT_PARTIAL;
}

static enum split_result find_cell(struct cursor *cursor, struct extent *extent)
{
    const char delimiter = cursor->delimiter;
    const uint32_t breaks = cursor->breaks;
    while (cursor->at < cursor->end && is_space(*cursor->at) && *cursor->at != delimiter)
        cursor->at++;
    if (cursor->at < cursor->end && *cursor->at == '"') {
        const enum split_result result = find_closing_quote(cursor, extent);
        if (result != SPLIT_WHOLE)
            return result;
    }
    const char *at = extent->bare = cursor->at;
    while (at < cursor->end && !ends_cell(*at, delimiter))
        at++;
    cursor->at = at;
    if (at - extent->bare > MAX_CELL)
        return SPLIT_LONG_CELL;
    while (at > extent->bare && is_space(at[-1]))
        at--;
    extent->bare_end = at;
    if (cursor->doubtful && at > extent->bare)
        cursor->stray |= extent->quoted || memchr(extent->bare, '"', (size_t)(at - extent->bare));

    /* A quote that was never closed has run on to the opening quote of some later line. */
    if (cursor->breaks > breaks && extent->bare < extent->bare_end)
        return SPLIT_OPEN_QUOTE;
    return cursor->at < cursor->end || cursor->final ? SPLIT_WHOLE : SPLIT_PARTIAL;
}

/* Returns the end of the copy. Sets `plain` if it is printable ASCII, which needs no cleaning. */
static char *copy_unquoted(const struct extent *extent, bool backslashes, char *out, bool *plain)
{
    bool odd = false;
    for (const char *at = extent->quoted; at && at < extent->quoted_end; at++) {
        const bool escape = *at == '"' || (backslashes && *at == '\\');
        at += escape && at + 1 < extent->quoted_end && at[1] == '"';
        odd |= (int8_t)*at < ' ';
        *out++ = *at;
    }
    for (const char *at = extent->bare; at < extent->bare_end; at++) {
        odd |= (int8_t)*at < ' ';
        *out++ = *at;
    }
    *plain = !odd;
    return out;
}

static bool is_padding(const struct cells *cells, char c)
{
    return is_space(c) || (c == '\n' && !cells->keeps_breaks);
}

/* Spaces go, and so do the single quotes of ARFF. Returns the length that is left. */
static size_t trim(const struct cells *cells, char *text, size_t length)
{
    size_t first = 0;
    while (length && is_padding(cells, text[length - 1]))
        length--;
    while (first < length && is_padding(cells, text[first]))
        first++;
    if (length - first >= 2 && text[first] == '\'' && text[length - 1] == '\'')
        first++, length--;
    if (first)
        memmove(text, text + first, length - first);
    return length - first;
}

/* Cleans the text that lies after the last cell, which may grow by that. */
static bool clean_last(struct cells *cells, size_t *length)
{
    char *clean;
    cells->invalid |= !snni_is_utf8(cells->text + cells->size, *length);
    if (snni_clean_text(cells->text + cells->size, *length, &clean) != SNN_OK)
        return false;
    *length = strlen(clean);
    const bool reserved = reserve(cells, *length, 1);
    if (reserved)
        memcpy(cells->text + cells->size, clean, *length);
    free(clean);
    return reserved;
}

/* A call for each cell would cost a table of short ones a tenth of its time. */
__attribute__((always_inline)) static inline bool add_cell(struct cells *cells, const struct extent *extent,
                                                           bool backslashes)
{
    size_t length = (size_t)(extent->bare_end - (extent->quoted ? extent->quoted : extent->bare));
    if (!reserve(cells, length, 1))
        return false;
    char *const raw = cells->text + cells->size;
    bool plain;
    length = (size_t)(copy_unquoted(extent, backslashes, raw, &plain) - raw);
    if (!plain && !clean_last(cells, &length))
        return false;
    length = trim(cells, cells->text + cells->size, length);
    cells->text[cells->size + length] = '\0';
    cells->quoted[cells->count] = extent->quoted != NULL;
    cells->starts[cells->count++] = (uint32_t)cells->size;
    cells->size += length + 1;
    cells->starts[cells->count] = (uint32_t)cells->size;
    return true;
}

snn_status snni_cells_add(struct cells *cells, const char *text, size_t length)
{
    const struct extent extent = {.bare = text, .bare_end = text + length};
    return add_cell(cells, &extent, false) ? SNN_OK : SNN_ERROR_MEMORY;
}

/* Whether any byte of the word is a space, a quote, a control character or past ASCII. */
static bool is_irregular(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 255;
    return ((word - ones * '(') | word) & ones * 0x80;
}

/* The quick way for a line whose cells need no work: the line is copied whole, and cut where it lies. */
static bool split_plainly(struct cursor *cursor, size_t length, struct cells *cells)
{
    const char *line = cursor->at, delimiter = cursor->delimiter;
    if (length > MAX_CELL || delimiter <= '(' || line + length == cursor->end)
        return false;
    for (size_t i = 0; i < length; i += sizeof(uint64_t)) {
        uint64_t word = UINT64_MAX / 255 * '0';
        if (length - i >= sizeof word)
            memcpy(&word, line + i, sizeof word);
        else
            memcpy(&word, line + i, length - i);
        if (is_irregular(word))
            return false;
    }
    if (!reserve(cells, length, length + 1))
        return false;
    char *const text = cells->text, *const end = (char *)memcpy(text + cells->size, line, length) + length;
    const uint32_t first = cells->count;
    *end = delimiter;
    for (char *at = text + cells->size; at <= end; *at++ = '\0') {
        cells->starts[cells->count++] = (uint32_t)(at - text);
        at = memchr(at, delimiter, (size_t)(end + 1 - at));
    }
    cells->size += length + 1;
    cells->starts[cells->count] = (uint32_t)cells->size;
    memset(cells->quoted + first, false, cells->count - first);
    cursor->at += length;
    return true;
}

static void pass_spaces(struct cursor *cursor)
{
    while (cursor->delimiter == ' ' && cursor->at < cursor->end && is_space(*cursor->at))
        cursor->at++;
}

static enum split_result split_cells(struct cursor *cursor, struct cells *cells)
{
    const char *line = cursor->at;
    pass_spaces(cursor);
    for (size_t count = 1; count <= MAX_COLUMNS; count++) {
        struct extent extent = {0};
        const enum split_result result = find_cell(cursor, &extent);
        if (result != SPLIT_WHOLE)
            return result;
        if (!add_cell(cells, &extent, cursor->backslashes))
            return SPLIT_NO_MEMORY;
        pass_spaces(cursor);
        if (cursor->at - line > MAX_LINE)
            return SPLIT_LONG_LINE;
        if (cursor->at == cursor->end)
            return cursor->final ? SPLIT_WHOLE : SPLIT_PARTIAL;
        if (is_line_end(*cursor->at))
            return SPLIT_WHOLE;
        cursor->at += cursor->delimiter != ' ';
    }
    return SPLIT_MANY_CELLS;
}

/* In \" the backslash may escape the quote, or end a cell such as "C:\". A line is read as RFC 4180 has it,
 * unless that leaves quotes over and the other way leaves none. */
static enum split_result split_either_way(struct cursor *cursor, struct cells *cells)
{
    const struct cursor start = *cursor;
    const uint32_t first = cells->count;
    const enum split_result strict = split_cells(cursor, cells);
    if (!cursor->doubtful || (strict == SPLIT_WHOLE && !cursor->stray) || strict == SPLIT_NO_MEMORY)
        return strict;
    cut_cells(cells, first);
    *cursor = start;
    cursor->backslashes = true;
    const enum split_result escaped = split_cells(cursor, cells);
    if ((escaped == SPLIT_WHOLE && !cursor->stray) || escaped == SPLIT_PARTIAL || escaped == SPLIT_NO_MEMORY)
        return escaped;
    cut_cells(cells, first);
    *cursor = start;
    return split_cells(cursor, cells);
}

/* A spreadsheet that expects another delimiter takes a line for one cell, and saves it in quotes. The quoted
 * cells within it give that away. */
static enum split_result unwrap(struct cells *cells, char delimiter)
{
    const uint32_t last = cells->count - 1;
    const char opening[] = {delimiter, '"', '\0'};
    if (delimiter == ' ' || delimiter == '\n' || !strstr(cell_text(cells, last), opening))
        return SPLIT_WHOLE;
    char *line = snni_duplicate_text(cell_text(cells, last));
    if (!line)
        return SPLIT_NO_MEMORY;
    struct cursor within = {.at = line, .end = line + strlen(line), .final = true, .delimiter = delimiter};
    cut_cells(cells, last);
    const enum split_result result = split_cells(&within, cells);
    free(line);
    return result;
}

/* Up to the first CR or LF, which may stand within quotes, or up to the end. */
static size_t length_to_line_end(const struct cursor *cursor)
{
    const char *at = cursor->at + strcspn(cursor->at, "\r\n");
    while (at < cursor->end && !*at)
        at += 1 + strcspn(at + 1, "\r\n");
    return (size_t)((at < cursor->end ? at : cursor->end) - cursor->at);
}

enum split_result snni_split_line(struct cursor *cursor, struct cells *cells)
{
    const size_t length = length_to_line_end(cursor);
    cursor->breaks = 0;
    cursor->backslashes = cursor->stray = cursor->doubtful = false;
    if (length > MAX_LINE)
        return SPLIT_LONG_LINE;
    if (cursor->at + length == cursor->end && !cursor->final)
        return SPLIT_PARTIAL;
    if (split_plainly(cursor, length, cells))
        return SPLIT_WHOLE;
    const uint32_t first = cells->count;
    const bool quoted = cursor->at < cursor->end && *cursor->at == '"';
    const enum split_result result = split_either_way(cursor, cells);
    const bool lone = result == SPLIT_WHOLE && cells->count == first + 1 && !cursor->breaks;
    return quoted && lone ? unwrap(cells, cursor->delimiter) : result;
}
