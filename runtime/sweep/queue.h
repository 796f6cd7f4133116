/* The trials that wait to be trained, and the pipelines that they share. Any thread may call these. */
#ifndef SNN_RUNTIME_SWEEP_QUEUE_H
#define SNN_RUNTIME_SWEEP_QUEUE_H

#include "format/os/thread.h"
#include "runtime/input/pipeline.h"
#include "runtime/sweep/sweep.h"

/* Trials with the same needs, which share one encoding of the data. Its pipeline is open from when the first
 * is taken until the last is done, and shares are taken in turn, so few copies of the data exist at a time.
 */
struct data_share {
    const struct trial *first;
    size_t size;      /* counting those that have ended */
    size_t undone;    /* of those in the queue */
    snn_model *model; /* that the pipeline is bound to; NULL while it is closed */
    struct pipeline pipeline;
};

struct task {
    struct trial *trial;
    struct data_share *share;
};

struct queue {
    const snn_sweep *sweep;
    struct mutex mutex;
    struct data_share *shares;
    struct task *tasks; /* share by share, and the costliest first, so that workers end together */
    size_t share_count, count, next;
};

/* Opens the first pipeline, which gives its notices. A queue is to be freed even after a failure. */
snn_status snni_queue_open(struct queue *queue, const snn_sweep *sweep);
void snni_queue_free(struct queue *queue);

/* Takes the next trial, unless `share` is given and it has another. Without one, `task` is all NULL. */
snn_status snni_queue_take(struct queue *queue, const struct data_share *share, struct task *task);

/* Takes back the latest snni_queue_take(), where only one thread takes. */
void snni_queue_put_back(struct queue *queue);

/* The trial needs its pipeline no longer. */
void snni_queue_done(struct queue *queue, struct task task);

#endif
