/* Fits that train at once, on threads or on a back end and its siblings. A fit on its own is a group of one.
 */
#ifndef SNN_RUNTIME_TRAIN_GROUP_H
#define SNN_RUNTIME_TRAIN_GROUP_H

#include "runtime/train/fit.h"

/* About as many as a GPU has multiprocessors. In a sweep, each also holds a file open. */
enum { MAX_GROUP = 128 };

/* Starts as {0}. */
struct group {
    size_t count, threads;
    struct fit *fits[MAX_GROUP];
    double step_seconds; /* for a step of all: an estimate at first, and then as last measured */
};

static inline void group_add(struct group *group, struct fit *fit)
{
    group->fits[group->count++] = fit;
    group->step_seconds += fit->step_seconds;
}

/* Trains a chunk of each fit that is running. Each of them is then to be settled. */
snn_status snni_group_train(struct group *group);

#endif
