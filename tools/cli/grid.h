/* A table of text, filled cell by cell and then printed with its columns lined up. */
#ifndef SNN_TOOLS_CLI_GRID_H
#define SNN_TOOLS_CLI_GRID_H

#include "tools/cli/text.h"

struct grid {
    const char *alignment; /* 'l' or 'r' for each column; the last letter serves those that follow */
    size_t columns;
    size_t count;
    struct phrase *cells; /* row by row */
};

/* Starts a grid whose first row is `titles`, which are separated by '|'. Titles that are all empty are not
 * printed. */
struct grid grid_with_titles(const char *alignment, const char *titles);

void grid_add(struct grid *grid, const char *text);
bool grid_aligns_right(const struct grid *grid, size_t column);

/* Both free the grid. */
void grid_append(struct grid *grid, struct text *out);
void grid_print(struct grid *grid, FILE *out);

#endif
