/* Fits the operations of a column of numbers. */
#ifndef SNN_FORMAT_FIT_NUMBERS_H
#define SNN_FORMAT_FIT_NUMBERS_H

#include "format/fit/subsample.h"
#include "format/model/stage.h"

enum { MAX_BINS = 256 };

/* What the sample shows of a column. */
struct shape {
    double low, high;     /* the ordinary values lie between these, and the others are wild */
    double center, unit;  /* of its logarithm; a unit of 0 where it needs none */
    bool nearly_constant; /* its values differ by rounding at most */
};

#define UNKNOWN_SHAPE ((struct shape){.low = -INFINITY, .high = INFINITY})

struct shape snni_shape_of(const struct subsample *sample, uint32_t column);

/* Of a column, over all the training rows. Starts as {0}, but for its shape. */
struct summary {
    struct shape shape;
    size_t missing, count; /* the latter, and all down to `most`, are of the ordinary values */
    double origin;         /* the first; sums are taken from there, so that large values do not cancel */
    double sum, squares;   /* of value - origin */
    double least, most;
    size_t wild;     /* how many values are, with those of the held-out rows */
    bool fractional; /* some value is no whole number that a float holds */
    uint32_t *uses;  /* [category], or NULL for a column of numbers */
};

static inline bool is_outside(const struct shape *shape, double value)
{
    return value < shape->low || value > shape->high;
}

void snni_summary_add(struct summary *summary, double value);

/* The mean and the standard deviation, and nothing else. A constant column has a deviation of 1, and one that
 * is too large to measure has a scale that is NaN. */
struct column_op snni_standard_op(const struct summary *summary, uint32_t column);

/* The one input that `scale auto` makes of a number. `smooth` is for the rich stage. */
struct column_op snni_robust_op(const struct summary *summary, const struct subsample *sample,
                                uint32_t column, bool smooth);

/* Adds up to `bins` bins, of about as many rows each. */
snn_status snni_append_bins(struct schema *schema, const struct summary *summary,
                            const struct subsample *sample, uint32_t column, uint32_t bins);

/* Adds the cycles that a column of dates has gone through: the day, the week and the year. */
snn_status snni_append_calendar(struct schema *schema, const struct summary *summary, uint32_t column);

#endif
