/* One file of rows: delimited text, or an array in the IDX or NPY format. */
#ifndef SNN_FORMAT_READ_SOURCE_H
#define SNN_FORMAT_READ_SOURCE_H

#include "format/model/settings.h"
#include "format/read/cell.h"
#include "format/read/split.h"
#include "format/read/stream.h"

enum arrival { ROW_READY, ROW_LATER /* only if the caller would not wait */, ROWS_ENDED };

/* What changes as the lines are read. */
struct text_place {
    uint64_t line;        /* the number of the next */
    uint32_t skipped;     /* lines since the last row */
    uint32_t usual_count; /* of a row's cells, with the empty ones at its end; 0 until a row shows it */
    bool last_has_gaps;   /* some row has nothing in the last column */
    bool after_cr;        /* an LF that comes next ends no line */
    bool after_blank;     /* the line before had no text */
    bool in_empty_rows;   /* within a run of those, which is known to be no footer */
    bool after_total;     /* a line has begun with a word such as "Total" */
};

struct text_source {
    char delimiter;
    bool every_row; /* no line that may be a row is passed over */
    bool blank_bad_rows;
    bool told_empty;
    bool spaced;  /* a space follows the delimiter in some of the first lines */
    bool *valued; /* [width]: the first rows have mostly numbers or dates in this column */
    struct text_place first, now;
    uint8_t *bytes;
};

struct array_source {
    char type; /* as NumPy has it: i, u, f; S and U for text */
    size_t size;
    bool swapped, by_columns;
    uint64_t rows;
    const uint8_t *row;
    char *text; /* of one cell */
};

struct source {
    struct stream stream;
    const snn_settings *notices; /* NULL once they have been given */
    bool is_array;
    uint32_t width;
    uint32_t filled_width;  /* the columns past this look empty */
    uint32_t picture_width; /* of an array with more than two dimensions */
    char **names;           /* [width], or NULL without a header */
    unsigned conventions;   /* that the first rows show */
    size_t start;           /* bytes before the rows */

    uint64_t line;        /* of the row; for an array, its number from 1 */
    const uint8_t *bytes; /* the row, if all its cells are bytes; else NULL */
    struct cells cells;   /* of the row, if it is text */
    struct text_source text;
    struct array_source array;
};

/* For a source whose stream is open. `schema` is that of the model that the table is for, or NULL. `eager` is
 * for predicting: a pipe is judged by the lines that have come, and no line that may be a row is passed over.
 * A text of no lines has a width of 0. The source borrows `settings`. */
snn_status snni_source_open(struct source *source, const snn_settings *settings, const struct schema *schema,
                            bool eager);

/* Opens the file of --labels. `named` says that the table that they go with has a header. */
snn_status snni_source_open_labels(struct source *labels, const snn_settings *settings, bool named,
                                   bool eager);
void snni_source_close(struct source *source); /* accepts {0} */

/* SNN_ERROR_DATA is about the one row at source->line, and the next call goes on after it. */
snn_status snni_source_next(struct source *source, bool wait, enum arrival *arrival);

/* Starts again, and gives no more notices. */
snn_status snni_source_rewind(struct source *source);

/* ---- Arrays ---- */

bool snni_array_recognise(const char *bytes, size_t size);
snn_status snni_array_open(struct source *source, const snn_settings *settings);
snn_status snni_array_next(struct source *source, bool wait, enum arrival *arrival);
void snni_array_cell(const struct source *source, uint32_t column, struct cell *cell);

#endif
