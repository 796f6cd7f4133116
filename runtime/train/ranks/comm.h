/* A communicator: the ranks of one call that they make together, and how they stay in step when one of them
 * fails.
 *
 * Every transfer opens with the same status exchange, and the call ends with one. So a rank that fails,
 * wherever that is, simply returns to the last status exchange: the others meet it at their next, learn why,
 * and return too. For a process on its own, all of this does nothing. */
#ifndef SNN_RUNTIME_TRAIN_RANKS_COMM_H
#define SNN_RUNTIME_TRAIN_RANKS_COMM_H

#include "format/base/file.h"
#include "format/model/settings.h"

struct comm {
    snn_ranks ranks;    /* `count` is at least 1 */
    snn_status failure; /* that all know of, after which nothing more is exchanged */
};

struct comm snni_comm(const snn_settings *settings);

static inline bool is_alone(const struct comm *comm)
{
    return comm->ranks.count == 1;
}

static inline bool is_root(const struct comm *comm)
{
    return comm->ranks.rank == 0;
}

/* The status exchange. All get the status and the error of the first rank that failed, or SNN_OK. */
snn_status snni_comm_agree(struct comm *comm, snn_status status);

/* The last status exchange, after which the comm is ready for another call. */
snn_status snni_comm_finish(struct comm *comm, snn_status status);

/* A status exchange that sets `flag` on all ranks if it is set on any. */
snn_status snni_comm_any(struct comm *comm, bool *flag);

/* A status exchange, after which all have the bytes of rank 0. */
snn_status snni_comm_take_root(struct comm *comm, void *bytes, size_t size);

/* Rank `from` reads a model's file, and all get the model. */
snn_status snni_comm_load(struct comm *comm, uint32_t from, const char *path, snn_model **model);

/* The same from rank 0, which first takes the file's lock. Where there is no file, *model stays NULL. */
snn_status snni_comm_open(struct comm *comm, const char *path, struct file_lock **lock, snn_model **model);

/* These have no status exchange. They follow one, with nothing in between that can fail. */
snn_status snni_comm_sum(struct comm *comm, float *values, size_t count);
snn_status snni_comm_broadcast(struct comm *comm, uint32_t from, void *bytes, size_t size);

#endif
