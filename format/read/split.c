#include "format/read/split.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/dataset/columns.h"
#include "format/read/text.h"

void snni_cells_free(struct cells *cells)
{
    free(cells->text);
    free(cells->starts);
    *cells = (struct cells){0};
}

void snni_cells_squeeze(struct cells *cells)
{
    uint32_t kept = 0, size = 0;
    for (uint32_t i = 0; i < cells->count; i++) {
        const uint32_t length = (uint32_t)cell_length(cells, i);
        if (!length)
            continue;
        memmove(cells->text + size, cell_text(cells, i), length + 1);
        cells->starts[kept++] = size;
        size += length + 1;
    }
    cells->starts[kept] = size;
    cut_cells(cells, kept);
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

/* Room for `count` more cells of `length` bytes in all: for their clean text, and behind it the raw text. */
static bool reserve(struct cells *cells, size_t length, size_t count)
{
    const size_t room = cells->size + (CLEAN_GROWTH + 1) * length + 1;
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
        if (!starts)
            return false;
        cells->starts = starts;
        cells->capacity = capacity;
    }
    return true;
}

/* The raw text of a cell: what stood in quotes, and what stood outside them. */
struct extent {
    const char *quoted, *quoted_end, *bare, *bare_end;
    bool backslashes; /* its quotes are escaped as R does it */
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
        const char next = (char)(at + 1 < cursor->end ? at[1] : '\n');
        if (at[-1] == '\\' && (extent->backslashes || (next != '"' && !ends_cell(next, cursor->delimiter)))) {
            extent->backslashes = true;
        } else if (next == '"') {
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

    /* A quote that was never closed has run on to the opening quote of some later line. */
    if (cursor->breaks > breaks && extent->bare < extent->bare_end)
        return SPLIT_OPEN_QUOTE;
    return cursor->at < cursor->end || cursor->final ? SPLIT_WHOLE : SPLIT_PARTIAL;
}

/* Returns the end of the copy. Sets `plain` if it is printable ASCII, which needs no cleaning. */
static char *copy_raw(const struct extent *extent, char *out, bool *plain)
{
    bool odd = false;
    for (const char *at = extent->quoted; at && at < extent->quoted_end; at++) {
        const bool escape = *at == '"' || (extent->backslashes && *at == '\\');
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

/* Spaces go, and so do the single quotes of ARFF. Returns the length that is left. */
static size_t trim(char *text, size_t length)
{
    size_t first = 0;
    while (length && (is_space(text[length - 1]) || text[length - 1] == '\n'))
        length--;
    while (first < length && (is_space(text[first]) || text[first] == '\n'))
        first++;
    if (length - first >= 2 && text[first] == '\'' && text[length - 1] == '\'')
        first++, length--;
    if (first)
        memmove(text, text + first, length - first);
    return length - first;
}

static bool add_cell(struct cells *cells, const struct extent *extent)
{
    size_t length = (size_t)(extent->bare_end - (extent->quoted ? extent->quoted : extent->bare));
    if (!reserve(cells, length, 1))
        return false;
    char *text = cells->text + cells->size;
    bool plain;
    length = (size_t)(copy_raw(extent, text, &plain) - text);
    if (!plain) {
        const char *raw = memcpy(text + CLEAN_GROWTH * length, text, length);
        cells->legacy |= !snni_is_utf8(raw, length);
        length = snni_clean_text(raw, length, text);
    }
    length = trim(text, length);
    text[length] = '\0';
    cells->starts[cells->count++] = (uint32_t)cells->size;
    cells->size += length + 1;
    cells->starts[cells->count] = (uint32_t)cells->size;
    return true;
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
    *end = delimiter;
    for (char *at = text + cells->size; at <= end; *at++ = '\0') {
        cells->starts[cells->count++] = (uint32_t)(at - text);
        at = memchr(at, delimiter, (size_t)(end + 1 - at));
    }
    cells->size += length + 1;
    cells->starts[cells->count] = (uint32_t)cells->size;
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
        if (!add_cell(cells, &extent))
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
    struct cursor within = {line, line + strlen(line), true, delimiter, 0};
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
    if (length > MAX_LINE)
        return SPLIT_LONG_LINE;
    if (cursor->at + length == cursor->end && !cursor->final)
        return SPLIT_PARTIAL;
    if (split_plainly(cursor, length, cells))
        return SPLIT_WHOLE;
    const uint32_t first = cells->count, breaks = cursor->breaks;
    const bool quoted = cursor->at < cursor->end && *cursor->at == '"';
    const enum split_result result = split_cells(cursor, cells);
    const bool lone = result == SPLIT_WHOLE && cells->count == first + 1 && cursor->breaks == breaks;
    return quoted && lone ? unwrap(cells, cursor->delimiter) : result;
}
