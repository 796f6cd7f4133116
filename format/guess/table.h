/* Any table, a row at a time: the columns of its file, followed by those of its file of labels. */
#ifndef SNN_FORMAT_GUESS_TABLE_H
#define SNN_FORMAT_GUESS_TABLE_H

#include "format/dataset/columns.h"
#include "format/dataset/dataset.h"
#include "format/read/name_hint.h"
#include "format/read/source.h"

struct table {
    struct columns columns; /* with the roles that the flags give */
    struct source data, labels;
    const snn_settings *settings;
    const struct schema *schema; /* of the model that the table is for, or NULL */
    uint64_t rows;               /* read so far */
    unsigned given_conventions;  /* by the flags */
    unsigned usual_conventions;  /* what is assumed where the table itself shows nothing */
};

/* Opens `path` as a table, or else as a .snnd file and sets `dataset`. With `eager`, the table is read only
 * once, and a pipe is never waited for longer than a row takes. The table borrows its arguments, and is
 * safe to close after a failure. */
snn_status snni_table_open(struct table *table, const char *path, const snn_settings *settings,
                           const struct schema *schema, bool eager, snn_dataset **dataset);
void snni_table_close(struct table *table);

/* After SNN_ERROR_DATA, which is about one row, the next call goes on with the row after it. */
snn_status snni_table_next(struct table *table, bool wait, enum arrival *arrival);

/* Starts again. What was said about the rows is not said twice. */
snn_status snni_table_rewind(struct table *table);

/* A cell of the present row. Its text lasts until the next call on the table. */
void snni_table_cell(const struct table *table, uint32_t column, unsigned conventions, struct cell *cell);

/* The conventions by which to read a column, from those that it and the whole table have shown. */
unsigned snni_table_conventions(const struct table *table, unsigned column_shows, unsigned table_shows);

/* A cell that an error may have to name, once more is known. */
struct located_cell {
    uint64_t line; /* 0 if there is none */
    char text[64];
};

struct located_cell snni_table_locate(const struct table *table, uint32_t column, const struct cell *cell);

/* Sets the error `FILE, line 3, column 2 ("age"): "abc" ` and `complaint`. Returns SNN_ERROR_DATA. */
snn_status snni_table_refuse(const struct table *table, uint32_t column, const struct located_cell *cell,
                             const char *complaint);

/* The complaint about a cell that needs one of a pair of conventions. */
const char *snni_ambiguity_message(unsigned needs);

#endif
