/* A regression's errors beside those of guessing the mean, from answers that come a part at a time.
 * Rows of weight 0 are left out, and the others count alike. */
#ifndef SNN_RUNTIME_INPUT_METRICS_H
#define SNN_RUNTIME_INPUT_METRICS_H

#include "runtime/input/loader.h"

/* Of one target: its mean, and the sum of its squared deviations from that. */
struct spread {
    double mean, squares;
};

/* `spreads`, one for each target, is to be freed even after a failure. */
snn_status snni_find_spreads(const struct feed *feed, struct row_set rows, struct spread **spreads);

/* Adds each target's squared errors to its place in `squared_errors`. */
void snni_add_squared_errors(const struct answered *answered, uint32_t width, double *squared_errors);

/* The mean over the targets of each one's R². That of a constant target is 1 if it is met exactly, else 0. */
double snni_r2(const struct spread *spreads, const double *squared_errors, uint32_t width);

#endif
