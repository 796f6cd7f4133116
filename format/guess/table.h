/* Any table, a row at a time: the columns of its file, followed by those of its file of labels. */
#ifndef SNN_FORMAT_GUESS_TABLE_H
#define SNN_FORMAT_GUESS_TABLE_H

#include "format/arrow/frame.h"
#include "format/guess/missing.h"
#include "format/read/name_hint.h"
#include "format/read/source.h"

enum { MOST_COLUMN_NOTICES = 12 /* of one kind */ };

/* What a model's training rows had in one of the table's columns. */
struct known_column {
    bool complete; /* no missing value */
    bool has_na;   /* a category such as "NA", and no missing value: so here too NA is that category */

    /* pandas reads "None", "NA" and their like as nulls, so a model and a table may differ on those. */
    const char *null_word; /* such a category, where a null from pandas can only have been that; or NULL */
    bool none_is_missing;  /* it had missing values, and no category "None" */
};

/* Where a table's rows come from. */
struct origin {
    const char *path;
    bool is_arrow;
    struct ArrowArrayStream *stream; /* which the table moves, unless it fails before that */
};

struct table {
    struct columns columns; /* with the roles that the flags give */
    struct source data, labels;
    struct frame *frame; /* that gives `data` its rows, or NULL for a file */
    const snn_settings *settings;
    const struct schema *schema; /* of the model that the table is for, or NULL */
    uint64_t rows;               /* read so far */
    unsigned given_conventions;  /* by the flags */
    unsigned usual_conventions;  /* what is assumed where the table itself shows nothing */
    struct missing missing;
    struct known_column *known; /* [column], once the table is bound to a model; else NULL */
    uint32_t empty_told;
    size_t unclocked;   /* cells since the last look at the clock */
    double next_report; /* when the caller is next asked whether to go on */
};

/* Opens a table, or else a .snnd file and sets `dataset`. With `eager`, the table is read only
 * once, and a pipe is never waited for longer than a row takes. The table borrows its arguments, and is
 * safe to close after a failure. */
snn_status snni_table_open(struct table *table, struct origin origin, const snn_settings *settings,
                           const struct schema *schema, bool eager, snn_dataset **dataset);
void snni_table_close(struct table *table);

/* After SNN_ERROR_DATA, which is about one row, the next call goes on with the row after it. */
snn_status snni_table_next(struct table *table, bool wait, enum arrival *arrival);

/* Starts again. What was said about the rows is not said twice. */
snn_status snni_table_rewind(struct table *table);

/* Takes note of what the model knows of its inputs, which are these columns. Some cells may then be
 * read otherwise. */
snn_status snni_table_bind(struct table *table, const struct schema *schema, const uint32_t *inputs);

/* Fails for a column of a frame whose type snn does not read. */
snn_status snni_table_check_type(const struct table *table, uint32_t column);

/* For an input that had no value in any row. Says so, if the model never met it missing. */
void snni_table_notice_empty(struct table *table, uint32_t column);

/* For an input whose nulls are read as a category. */
void snni_table_notice_null_word(const struct table *table, uint32_t column);

/* Whether a cell of the present row is such a null. */
static inline bool is_null_word(const struct table *table, uint32_t column)
{
    const struct frame *frame = table->frame;
    return frame && table->known && table->known[column].null_word && !table->data.bytes &&
           isnan(frame->row[column]) && !word_of(&frame->words, frame->row[column]);
}

/* What a message calls the place of a row. */
static inline const char *table_line_word(const struct table *table)
{
    return table->data.is_array ? "row" : "line";
}

/* The present row, if all its cells are bytes and none can be missing; else NULL. */
static inline const uint8_t *table_bytes(const struct table *table)
{
    return table->missing.has_byte ? NULL : table->data.bytes;
}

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

/* The complaint about 0.45 where 45% is usual, which is how a spreadsheet saves it without its format. */
#define PERCENT_OR_FRACTION \
    "has no % in a column of percentages, and so may be a fraction of 1; write it with %"

/* The complaint about a cell that needs one of a pair of conventions. */
const char *snni_ambiguity_message(unsigned needs);

#endif
