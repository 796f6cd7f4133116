/* Fits that train at once, on a back end and its siblings. */
#ifndef SNN_RUNTIME_TRAIN_COHORT_H
#define SNN_RUNTIME_TRAIN_COHORT_H

#include "runtime/train/fit.h"

/* About as many as a GPU has multiprocessors. In a sweep, each also holds a file open. */
enum { MAX_TOGETHER = 128 };

struct cohort {
    size_t count; /* 1 on a CPU, and where the data streams */
    struct fit *fits[MAX_TOGETHER];
    double step_seconds; /* for a step of each: an estimate at first, and then as last measured */

    /* The latest chunk of each, for snni_fit_settle(). */
    struct chunk chunks[MAX_TOGETHER];
    double began, ended;
};

/* Writes a chunk for each fit, and trains them all. */
snn_status snni_cohort_train(struct cohort *cohort);

#endif
