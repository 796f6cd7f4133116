/* Turns the cells of a table's row into a model's inputs, for a reader that has seen no later row. */
#ifndef SNN_FORMAT_GUESS_INPUTS_H
#define SNN_FORMAT_GUESS_INPUTS_H

#include "format/guess/table.h"

struct input;

/* Starts as {0}. */
struct inputs {
    struct table *table;
    const struct schema *schema;
    struct input *at;
    unsigned shows; /* the conventions of the table, so far */
    bool all_numbers, had_bytes;
    bool misread; /* rows that were given have turned out wrong, so no later one may hide that */
};

/* `columns` has the table's column for each input. To be freed even after a failure. */
snn_status snni_inputs_bind(struct inputs *inputs, struct table *table, const struct schema *schema,
                            const uint32_t *columns);
void snni_inputs_free(struct inputs *inputs);

/* Reads the table's present row. */
snn_status snni_inputs_read(struct inputs *inputs, double *values);

/* After the last row: tells of the inputs that had no value in any. */
void snni_inputs_notice_empty(const struct inputs *inputs);

#endif
