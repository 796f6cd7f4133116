/* Trials that one thread trains as a group: one on a CPU, many on a GPU. */
#ifndef SNN_RUNTIME_SWEEP_GROUP_H
#define SNN_RUNTIME_SWEEP_GROUP_H

#include "runtime/sweep/queue.h"
#include "runtime/train/trainer.h"

struct trial_run {
    struct task task;
    snn_trainer *trainer;
    struct standing standing; /* SNN_TRIAL_TRAINING for as long as its fit is running */
};

/* On a GPU the first run holds the device and the data for the others, so all stay until the end. */
struct trial_group {
    struct queue *queue;
    struct group group;
    struct trial_run *runs;
    size_t count, training;
    bool replanned; /* a run goes on with another device, plan or order of rows than it began with */
};

/* Takes trials from the queue, of which there may be none left, and starts them on the device that `settings`
 * names. A group is to be closed even after a failure. */
snn_status snni_trial_group_open(struct trial_group *trials, struct queue *queue,
                                 const snn_settings *settings);
void snni_trial_group_close(struct trial_group *trials);

/* Runs a chunk of each trial that is training. After the `last`, all are saved, and none is training. */
snn_status snni_trial_group_advance(struct trial_group *trials, bool last);

#endif
