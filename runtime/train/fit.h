/* A fit in pieces, so that several can share their data and a device:
 *
 *     snni_fit_begin(), then while the trainer has no outcome: snni_fit_write(), train, snni_fit_settle(). */
#ifndef SNN_RUNTIME_TRAIN_FIT_H
#define SNN_RUNTIME_TRAIN_FIT_H

#include "runtime/train/input/pipeline.h"
#include "runtime/train/parallel.h"

/* Starts with the first group of fields, of which only `trainer` is needed, and zeros. */
struct fit {
    snn_trainer *trainer;
    snn_progress_fn *progress;
    void *user;
    const struct pipeline *owner; /* whose rows to use, in place of encoding the data again */
    struct backend *first;        /* of which the back end is to be a sibling */
    uint32_t models;              /* that train on the device at once */

    struct pipeline pipeline;
    struct step_schedule schedule;
    struct parallel parallel;

    struct step *steps;     /* [MAX_CHUNK_STEPS] */
    float *losses;          /* [MAX_CHUNK_STEPS] */
    struct run_state after; /* where the steps that were written lead */
    snn_progress *ends;     /* the epochs that ended in this chunk */
    size_t end_count;

    double step_seconds; /* as last measured */
    double started, saved;
    bool interrupted; /* the fit is saved and ends after the present chunk */
};

/* Readies the model, the data and the device. A run that has ended gets its outcome at once. */
snn_status snni_fit_begin(struct fit *fit, const snn_dataset *data, const snn_dataset *valid);

/* The most steps that a chunk should have, if each takes so long. */
size_t snni_timely_steps(double step_seconds);

/* Gives the next chunk: from 1 to `most` steps, which are written as have_steps() asks for them. */
snn_status snni_fit_write(struct fit *fit, size_t most, struct chunk *chunk);

/* Takes the losses of that chunk, which ran between these times: judges epochs, reports, and saves if that
 * is due. The trainer gets its outcome once the fit has ended. */
snn_status snni_fit_settle(struct fit *fit, const struct chunk *chunk, double began, double ended);

/* Comes last, even after a failure. */
void snni_fit_end(struct fit *fit);

#endif
