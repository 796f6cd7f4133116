/* Cuts one line of delimited text into cells. */
#ifndef SNN_FORMAT_READ_SPLIT_H
#define SNN_FORMAT_READ_SPLIT_H

#include <snn.h>

#include "format/read/limits.h"

/* Cells without their quotes and outer spaces, as clean UTF-8, end to end, each with a NUL. Starts as {0}. */
struct cells {
    char *text;
    size_t size, room;
    uint32_t *starts; /* [count + 1] */
    bool *quoted;     /* [count] */
    uint32_t count, capacity;
    bool invalid;      /* some cell was not UTF-8; whoever asks resets it */
    bool keeps_breaks; /* line ends at either end of a quoted cell stay */
};

static inline const char *cell_text(const struct cells *cells, size_t index)
{
    return cells->text + cells->starts[index];
}

static inline size_t cell_length(const struct cells *cells, size_t index)
{
    return cells->starts[index + 1] - cells->starts[index] - 1;
}

static inline bool cell_is_quoted(const struct cells *cells, size_t index)
{
    return cells->quoted[index];
}

/* Forgets the cells from `count` on. */
static inline void cut_cells(struct cells *cells, uint32_t count)
{
    cells->size = count ? cells->starts[count] : 0;
    cells->count = count;
}

uint32_t snni_cells_filled(const struct cells *cells); /* counts those that are not empty */

/* Appends a cell whose text was never in a line. */
snn_status snni_cells_add(struct cells *cells, const char *text, size_t length);

void snni_cells_free(struct cells *cells);

enum split_result {
    SPLIT_WHOLE,
    SPLIT_PARTIAL, /* the line goes on past the text */
    SPLIT_OPEN_QUOTE,
    SPLIT_LONG_CELL,
    SPLIT_LONG_LINE,
    SPLIT_MANY_CELLS,
    SPLIT_NO_MEMORY,
};

/* A place in some text, which has a NUL at or past its end. A delimiter of ' ' stands for any run of spaces
 * and tabs, and '\n' for none. */
struct cursor {
    const char *at, *end;
    bool final; /* nothing follows `end` */
    char delimiter;

    /* Of the line that was cut last: */
    uint32_t breaks;  /* counts the line ends that were passed within quotes */
    bool backslashes; /* a quote within quotes may be \", as R writes it */
    bool doubtful;    /* a quote was passed that a backslash may have escaped */
    bool stray;       /* and after it, one that neither opens a cell, closes it, nor is escaped */
};

/* Appends a line's cells. If the line is whole, the cursor stops at its CR or LF, or at the end. */
enum split_result snni_split_line(struct cursor *cursor, struct cells *cells);

/* The quick way for a line of nothing but `count` bytes, in decimal without leading zeros, which is how
 * images come. False for any other line. Reads no further than `length`. */
bool snni_split_bytes(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count);
bool snni_split_bytes_portably(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count);

enum { BYTES_SLACK = 1024 }; /* `bytes` has room for so many more than `count` */

#endif
