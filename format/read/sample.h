/* The first lines of a text table, cut by the delimiter that suits them best. */
#ifndef SNN_FORMAT_READ_SAMPLE_H
#define SNN_FORMAT_READ_SAMPLE_H

#include "format/read/cell.h"
#include "format/read/split.h"

enum {
    SAMPLE_LINES = 200,
    FEWEST_LINES = 8,       /* that a sample has if the text does, however long they are */
    MAX_PREAMBLE = 1 << 20, /* bytes of blank lines and comments */
};

/* A line that is neither blank nor a comment. */
struct line {
    size_t offset, end; /* of its text, and of its CR or LF */
    uint64_t number;    /* from 1 */
    size_t lead;        /* the offset of the blank lines just above it, or its own */
    uint64_t lead_number;
    uint32_t first, count; /* among the sample's cells */
    uint32_t filled;       /* cells that are not empty */
    uint32_t reach;        /* cells up to the last of those */
};

struct sample {
    const char *missing; /* the words of --missing, or NULL; set before it is taken */
    char delimiter;
    struct cells cells;
    struct line lines[SAMPLE_LINES];
    uint32_t line_count;
    size_t skipped;         /* bytes of other lines; the sample ends once they are past MAX_PREAMBLE */
    uint32_t width;         /* the number of cells that most lines have */
    uint64_t first_invalid; /* the number of the first line that is not UTF-8, or 0 */
    struct line comment;    /* the last one above the lines, without its mark */
    struct line rest;       /* where the text that was not sampled begins */
};

/* Samples the whole lines of `text`. A `delimiter` of 0 is guessed, with `decimal` as the last choice. */
snn_status snni_sample_take(struct sample *sample, const char *text, size_t size, bool final, char delimiter,
                            char decimal);

/* The length of the mark that makes a line a comment, or 0. */
size_t snni_comment_mark(const char *line);

/* What a cell says, short of any conventions. */
struct cell snni_cell_at(const struct cells *cells, size_t index);

/* Past a line's last cell, all are missing. */
struct cell snni_sample_cell(const struct sample *sample, const struct line *line, uint32_t column);

/* Of a line whose cells are all empty: pandas writes a gap in a table of one column as "". */
static inline bool is_quoted_gap(const struct cells *cells, uint32_t first, uint32_t count, char delimiter)
{
    return count == 1 && delimiter == '\n' && cell_is_quoted(cells, first);
}

/* Cells past the width must be empty. */
static inline bool line_fits(const struct line *line, uint32_t width)
{
    return line->count >= width && line->reach <= width;
}

#endif
