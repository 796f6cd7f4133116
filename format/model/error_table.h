/* What a regression's errors were like on held-out rows, from which snn_model_interval() answers. An error is
 * taken for the product of a spread, which depends on the answer, and a number with one distribution. */
#ifndef SNN_FORMAT_MODEL_ERROR_TABLE_H
#define SNN_FORMAT_MODEL_ERROR_TABLE_H

#include "format/container/container.h"

#define ERRORS_SECTION "ERRS"

enum { ERROR_KNOTS = 8, ERROR_QUANTILES = 201, MOST_ERROR_TABLES = 64 };

/* Of one target. Files hold these as they lie in memory. */
struct error_table {
    double answers[ERROR_KNOTS];      /* rising; the last may be repeated */
    double spreads[ERROR_KNOTS];      /* the mean size of the errors near each of those */
    float quantiles[ERROR_QUANTILES]; /* of (true value - answer) / spread, evenly from 0 to 1 */
    uint32_t never_negative;          /* 1 if no true value was */
};

double snni_error_spread(const struct error_table *table, double answer);

/* *tables is NULL if the file has none, and else to be freed even after a failure. */
snn_status snni_error_tables_read(const struct container *container, uint32_t targets,
                                  struct error_table **tables);

#endif
