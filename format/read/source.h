/* One file of rows: delimited text, or an array in the IDX or NPY format. */
#ifndef SNN_FORMAT_READ_SOURCE_H
#define SNN_FORMAT_READ_SOURCE_H

#include "format/model/settings.h"
#include "format/read/cell.h"
#include "format/read/split.h"
#include "format/read/stream.h"

enum arrival { ROW_READY, ROW_LATER /* only if the caller would not wait */, ROWS_ENDED };

struct text_source {
    char delimiter;
    uint64_t first_line, line_now; /* where the rows begin, and where the stream is */
    uint64_t bare_line;            /* the first line of bare delimiters since the last row, or 0 */
    uint32_t skipped;              /* lines since the last row */
    bool after_cr;                 /* an LF that comes next ends no line */
    bool total_is_a_value;         /* a row has begun with "Total" and was not the last */
    bool after_blank;              /* the line before this one had no cells */
    bool quoted_gap;               /* this line is a row even if it has none */
    bool told_bare;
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

/* ---- Text ---- */

snn_status snni_text_open(struct source *source, const struct table_settings *flags,
                          const struct schema *schema, bool eager);
snn_status snni_text_next(struct source *source, bool wait, enum arrival *arrival);
snn_status snni_text_refuse_bytes(const struct source *source, uint64_t line);

/* ---- Arrays ---- */

bool snni_array_recognise(const char *bytes, size_t size);
snn_status snni_array_open(struct source *source, const snn_settings *settings);
snn_status snni_array_next(struct source *source, bool wait, enum arrival *arrival);
void snni_array_cell(const struct source *source, uint32_t column, struct cell *cell);

#endif
