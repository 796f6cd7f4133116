/* A data frame's rows, from an Arrow stream. A batch is decoded by columns into chunks of rows, in which
 * every value is a double. A stream can be read only once, so for further passes the chunks go to a spool. */
#ifndef SNN_FORMAT_ARROW_FRAME_H
#define SNN_FORMAT_ARROW_FRAME_H

#include "format/arrow/spool.h"
#include "format/arrow/types.h"
#include "format/arrow/words.h"
#include "format/read/source.h"

/* How much of a column is decoded. */
enum detail { DETAIL_CELLS, DETAIL_NUMBERS /* which may lose digits */, DETAIL_NONE };

struct frame_column {
    struct arrow_field field;
    uint32_t child; /* of the stream's struct */
    enum detail detail;
};

struct chunk {
    uint32_t rows;
    uint32_t value_size; /* 1 if all values are bytes, as a picture's are, and are held as such */
    uint64_t word_bytes; /* in the spool, of the words that it is the first to have */
};

struct frame {
    struct ArrowArrayStream stream; /* released at its end */
    struct ArrowArray batch;
    int64_t child_count, decoded; /* of the batch: its columns, and its rows so far */
    bool from_pandas, has_dates;

    struct source *source; /* that stands for the frame: its names, width and present line */
    struct frame_column *columns;
    struct words words;
    char *date_text;

    struct chunk chunk;
    uint32_t capacity, given; /* in rows */
    double *values;           /* [capacity][width] */
    uint8_t *bytes;           /* likewise */
    const double *row;        /* the present one, unless source->bytes has it */

    bool spools;
    struct spool spool;
};

/* Releases a stream that no frame has taken. Accepts NULL, and one that is released. */
void snni_arrow_release(struct ArrowArrayStream *stream);

/* Moves the stream, and describes its columns in `source`. `twice` allows a rewind. `frame` starts as {0},
 * and is to be closed even after a failure. */
snn_status snni_frame_open(struct frame *frame, struct ArrowArrayStream *stream, bool twice,
                           struct source *source);
void snni_frame_close(struct frame *frame);

/* Without `wait`, it does not ask the stream for another batch. Nothing may be read after a failure. */
snn_status snni_frame_next(struct frame *frame, bool wait, enum arrival *arrival);

/* For a frame whose rows have ended. */
void snni_frame_rewind(struct frame *frame);

/* Holds from the next row on. Not for a frame that is read twice. */
void snni_frame_set_detail(struct frame *frame, uint32_t column, enum detail detail);

/* Fails if snn does not read the column's type. Its cells are all missing. */
snn_status snni_frame_check_type(const struct frame *frame, uint32_t column);

/* A cell of the present row. Its text lasts until the next call on the frame. */
void snni_frame_cell(const struct frame *frame, uint32_t column, unsigned conventions, struct cell *cell);

#endif
