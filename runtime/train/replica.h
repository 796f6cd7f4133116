/* A member's tensors on an engine, while a fit or the caller's steps train them there. */
#ifndef SNN_RUNTIME_TRAIN_REPLICA_H
#define SNN_RUNTIME_TRAIN_REPLICA_H

#include "format/model/model.h"
#include "runtime/device/engine.h"
#include "runtime/input/objective.h"

/* Starts as {0}, and must not be moved. */
struct replica {
    struct device_copy copy; /* first, so that the member's pointer to it leads here */
    struct engine engine;
    struct checkpoint run; /* where the engine's tensors stand */
};

/* What training `graph` towards `objective` asks of the planner, without validation. */
snn_status snni_training_request(const struct graph *graph, const struct objective *objective,
                                 const struct recipe *recipe, const snn_settings *settings,
                                 struct request *request);

/* Starts the engine on the tensors of `member`, which has no device copy, for the run in `replica->run`. A
 * fit goes on from the latest weights. Steps go on from those that predictions use, or are the average of. */
snn_status snni_replica_start(struct replica *replica, struct member *member, struct job job,
                              const snn_settings *settings, bool in_fit);

/* False once the member was recalled, by another trainer for instance. */
static inline bool replica_is_attached(const struct replica *replica)
{
    return replica->copy.member && replica->copy.member->device_copy == &replica->copy;
}

/* Comes before steps: uploads weights that were written to the member. */
snn_status snni_replica_catch_up(struct replica *replica);

/* Comes after steps that had these losses. Fails where fp16 has overflowed and no loss scale would help. */
snn_status snni_replica_advance(struct replica *replica, const float *losses, size_t count);

/* Leaves the member as it was when it was last fetched. The engine stays open. */
void snni_replica_abandon(struct replica *replica);

/* Abandons it too. */
void snni_replica_free(struct replica *replica);

#endif
