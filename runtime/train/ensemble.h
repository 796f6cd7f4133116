/* The fits of a model's members on one dataset, which go from epoch to epoch together and report as one. A
 * plain model is an ensemble of one. It knows no file:
 *
 *     snni_ensemble_resume(), snni_ensemble_start(), snni_ensemble_join(),
 *     then while it is running: snni_group_train(), snni_ensemble_settle(). */
#ifndef SNN_RUNTIME_TRAIN_ENSEMBLE_H
#define SNN_RUNTIME_TRAIN_ENSEMBLE_H

#include "format/model/runs.h"
#include "runtime/train/group.h"

/* Starts with the first group of fields, and zeros. */
struct ensemble {
    snn_model *model;
    struct replica *replica; /* for the first member */
    const snn_settings *settings;
    struct comm *comm;
    struct run_data data;
    struct fit_options options;

    size_t count;
    struct fit *fits;         /* [count] */
    struct replica *replicas; /* [count - 1], for the other members */
    struct row_pool pool;
    snn_settings shares[2]; /* the first member's part of the threads and the memory, and the others' */
    size_t threads;         /* that train members side by side */
    bool running;           /* started, and neither ended, failed nor interrupted */
    bool interrupted;       /* it is to stop after the present chunk */
    uint32_t epochs_done;   /* by every member that has more to do */
    double started;
};

/* Finds where each member's run stands. An ensemble is to be freed even after a failure. */
snn_status snni_ensemble_resume(struct ensemble *ensemble);

/* Starts the fits of the members whose runs have not ended, of which there must be one. */
snn_status snni_ensemble_start(struct ensemble *ensemble);
void snni_ensemble_join(struct ensemble *ensemble, struct group *group);

/* Settles the chunks that were trained, and reports them. */
snn_status snni_ensemble_settle(struct ensemble *ensemble);

/* Takes its fits out of their group's further chunks. */
void snni_ensemble_halt(struct ensemble *ensemble);

/* The members' runs, which may be ahead of their checkpoints. */
struct runs snni_ensemble_runs(const struct ensemble *ensemble);

void snni_ensemble_free(struct ensemble *ensemble);

#endif
