/* A fit that several ranks share. Each holds all the weights and all the data, takes its part of every batch
 * and of the validation rows, and learns the sums of all. So all see the same numbers, and decide alike. */
#ifndef SNN_RUNTIME_TRAIN_RANKS_PARALLEL_H
#define SNN_RUNTIME_TRAIN_RANKS_PARALLEL_H

#include "runtime/device/engine.h"
#include "runtime/train/ranks/comm.h"

/* Starts as {0}. While it is joined to a back end, it stands in for that one's bind, train and infer. */
struct parallel {
    struct backend_calls calls; /* first, so that the back end's pointer to it leads here */
    const struct backend_calls *own_calls;
    struct backend *backend;
    struct comm *comm;
    const struct plan *plan;

    struct step *steps;   /* [MAX_CHUNK_STEPS]: this rank's part of each */
    size_t sums_left;     /* that the other ranks still expect in this chunk */
    float *zeros;         /* [slot_floats]: what is summed after a failure */
    uint32_t infer_count; /* rows of all ranks together */
};

/* These fail on all ranks unless all have the same data and run, or the same model on one kind of device. */
snn_status snni_parallel_check_members(struct comm *comm, uint32_t count);
snn_status snni_parallel_check_run(struct comm *comm, const struct recipe *recipe,
                                   const struct run_state *state);
snn_status snni_parallel_check_engine(struct comm *comm, const struct member *member,
                                      const struct plan *plan);

/* Turns a request for whole batches into one for a rank's part of them. */
void snni_parallel_request(struct parallel *parallel, const struct comm *comm, struct request *request);

/* Joins the engine that was started on that request, before any rows are bound. */
snn_status snni_parallel_join(struct parallel *parallel, struct comm *comm, const struct member *member,
                              const struct engine *engine);
void snni_parallel_leave(struct parallel *parallel);

/* All ranks need one order of rows, so they take the smallest shards that any of them has chosen. */
snn_status snni_parallel_sharding(struct comm *comm, struct sharding *sharding);

#endif
