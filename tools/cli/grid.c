#include "tools/cli/grid.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMN_GAP = 2 };

struct grid grid_with_titles(const char *alignment, const char *titles)
{
    struct grid grid = {.alignment = alignment};
    do {
        const size_t length = strcspn(titles, "|");
        grid_add(&grid, phrase("%.*s", (int)length, titles).text);
        titles += length;
    } while (*titles++);
    grid.columns = grid.count;
    return grid;
}

void grid_add(struct grid *grid, const char *text)
{
    const bool is_full = (grid->count & (grid->count - 1)) == 0;
    if (is_full)
        grid->cells = resize(grid->cells, 2 * grid->count, sizeof *grid->cells);
    grid->cells[grid->count] = phrase("%s", text);
    make_printable(grid->cells[grid->count++].text);
}

bool grid_aligns_right(const struct grid *grid, size_t column)
{
    const size_t last = strlen(grid->alignment) - 1;
    return grid->alignment[column < last ? column : last] == 'r';
}

/* Spaces are owed rather than printed until text follows them, so that no line ends in any. */
static void append_row(const struct grid *grid, const struct phrase *cells, const size_t *widths,
                       struct text *out)
{
    size_t owed = 0;
    bool is_empty = true;
    for (size_t column = 0; column < grid->columns; column++) {
        const char *text = cells[column].text;
        const size_t padding = widths[column] - text_width(text);
        const size_t before = grid_aligns_right(grid, column) ? padding : 0;
        owed += before;
        if (*text) {
            text_append(out, "%*s%s", (int)owed, "", text);
            owed = 0;
            is_empty = false;
        }
        owed += padding - before + (widths[column] ? COLUMN_GAP : 0);
    }
    if (!is_empty)
        text_append(out, "\n");
}

void grid_append(struct grid *grid, struct text *out)
{
    size_t *widths = resize(NULL, grid->columns, sizeof *widths);
    for (size_t column = 0; column < grid->columns; column++) {
        widths[column] = 0;
        for (size_t i = column; i < grid->count; i += grid->columns)
            if (text_width(grid->cells[i].text) > widths[column])
                widths[column] = text_width(grid->cells[i].text);
    }
    for (size_t i = 0; i + grid->columns <= grid->count; i += grid->columns)
        append_row(grid, grid->cells + i, widths, out);
    free(widths);
    free(grid->cells);
    *grid = (struct grid){0};
}

void grid_print(struct grid *grid, FILE *out)
{
    struct text text = {0};
    grid_append(grid, &text);
    if (text.bytes)
        fputs(text.bytes, out);
    free(text.bytes);
}
