/* Shows a training run as it goes. An epoch may take microseconds or hours, so the clock decides what is
 * printed, and most calls print nothing. */
#ifndef SNN_TOOLS_SNNRUN_PROGRESS_H
#define SNN_TOOLS_SNNRUN_PROGRESS_H

#include <snn.h>

struct progress {
    bool json, quiet;
    bool started;
    int write_error;              /* the errno with which JSON was lost, or 0 */
    snn_progress first, latest;   /* of the calls so far */
    double line_at, refreshed_at; /* in the run's seconds */
};

/* An snn_progress_fn. Stops the run after an interrupt, and once its JSON cannot be written. */
bool show_progress(void *user, const snn_progress *now);

#endif
