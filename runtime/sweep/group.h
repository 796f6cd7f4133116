/* Trials that one thread advances together, a chunk at a time: one on a CPU, many on a GPU. */
#ifndef SNN_RUNTIME_SWEEP_GROUP_H
#define SNN_RUNTIME_SWEEP_GROUP_H

#include "runtime/sweep/queue.h"
#include "runtime/train/cohort.h"

struct member {
    struct task task;
    struct fit fit;
    struct standing standing; /* SNN_TRIAL_TRAINING for as long as it takes part */
};

/* On a GPU the first member holds the device and the data for the others, so all stay until the end. */
struct group {
    struct queue *queue;
    struct member *members;
    size_t count, training;
    struct cohort cohort; /* those that are training */
    bool replanned;       /* a run goes on with another device, plan or order of rows than it began with */
};

/* Takes trials from the queue, of which there may be none left, and starts them on the device that `settings`
 * names. A group is to be closed even after a failure. */
snn_status snni_group_open(struct group *group, struct queue *queue, const snn_settings *settings);
void snni_group_close(struct group *group);

/* Runs a chunk of each member that is training. After the `last`, all are saved, and none is. */
snn_status snni_group_advance(struct group *group, bool last);

#endif
