/* Arrow streams from text. The producer is as awkward as the specification allows: every buffer is unaligned
 * and of its exact size, a null's slot holds garbage, and it fails a test whose consumer breaks a rule. */
#ifndef SNN_TESTS_ARROW_PRODUCER_H
#define SNN_TESTS_ARROW_PRODUCER_H

#include "format/arrow/abi.h"
#include "tests/table/tables.h"

struct stream_plan {
    /* NAME=FORMAT between spaces. A dictionary is NAME=INDEX>FORMAT, and is made anew for each batch. */
    const char *fields;
    /* "1,red;2,?|3,blue" is two batches, with ? for a null. A decimal or a time is its stored integer. */
    const char *rows;
    int batch_offset, column_offset; /* elements that a slice passes over */
    int repeats;                     /* how many more times the rows come */
    int failing_call;                /* from 1, which is get_schema() */
    const char *metadata;
    void (*tamper)(struct ArrowArray *batch);
};

/* The one stream that a test may have at a time. */
struct ArrowArrayStream *stream_by(struct stream_plan plan);
#define STREAM(...) stream_by((struct stream_plan){.fields = __VA_ARGS__})

/* Schemas, batches and streams that are yet to be released. */
int unreleased(void);

/* Like table_of() and read_for(). They check that all was released. */
snn_status try_frame(const snn_model *model, struct ArrowArrayStream *stream, const char *flags,
                     snn_dataset **data);
snn_dataset *frame_of(struct ArrowArrayStream *stream, const char *flags);
snn_status try_frame_reading(const snn_model *model, struct ArrowArrayStream *stream, const char *flags,
                             const char **rows);
const char *read_frame_for(const snn_model *model, struct ArrowArrayStream *stream, const char *flags);

#endif
