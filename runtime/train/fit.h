/* One network's run over a dataset, a chunk of steps at a time. It knows no file and no other fit:
 *
 *     snni_fit_resume(), snni_fit_open(), snni_fit_start(),
 *     then while it is running: snni_group_train(), snni_fit_settle(). */
#ifndef SNN_RUNTIME_TRAIN_FIT_H
#define SNN_RUNTIME_TRAIN_FIT_H

#include "runtime/input/pipeline.h"
#include "runtime/train/ranks/parallel.h"
#include "runtime/train/replica.h"
#include "runtime/train/schedule.h"

/* With fewer validation rows, accuracy moves in steps too coarse to choose the best epoch by. */
enum { MIN_ROWS_TO_JUDGE_ACCURACY = 1000 };

/* Any of these may be 0. */
struct fit_options {
    snn_progress_fn *progress;
    void *user;
    const struct pipeline *owner; /* whose rows to use, in place of encoding the data again */
    struct row_pool *pool;        /* that the model's members share */
    struct backend *first;        /* of which the back end is to be a sibling */
    uint32_t models;              /* that train on the device at once; 0 for a fit on its own */
    uint32_t members;             /* of the model, whose work together decides on the device */
};

/* Starts with the first group of fields, and zeros. */
struct fit {
    snn_model *model;
    struct replica *replica; /* whose `run` says where to go on from */
    const snn_settings *settings;
    struct comm *comm;
    struct fit_options options;

    struct pipeline pipeline;
    struct step_schedule schedule;
    struct parallel parallel;
    bool by_accuracy; /* that, and not the loss, decides which epoch is the best */
    enum { NOT_SPECIALIZING, SPECIALIZING, FAILED_TO_SPECIALIZE } specializing;
    bool running; /* it takes part in the next chunk */

    /* The present chunk. */
    struct step *steps; /* [MAX_CHUNK_STEPS] */
    float *losses;      /* [MAX_CHUNK_STEPS] */
    size_t step_count;
    struct run_state after; /* where the steps that were written lead */
    snn_progress *ends;     /* the epochs that ended in it */
    size_t end_count;
    double began, ended;

    uint64_t first_step; /* that the run had when this fit began */
    double started;
    double step_seconds; /* an estimate at first, and then as last measured */
};

/* ---- fit_start.c ---- */

/* Fills the replica's run from the member's checkpoint if that is of a run on `data`, or else starts a run.
 */
snn_status snni_fit_resume(struct fit *fit, const snn_dataset *data, const snn_dataset *valid);

/* The first binds the data to the model, and the second puts both on a device. A fit is to be freed even
 * after a failure. */
snn_status snni_fit_open(struct fit *fit, const struct run_data *data);
snn_status snni_fit_start(struct fit *fit);
void snni_fit_free(struct fit *fit);

void snni_notice_holdout(const struct pipeline *pipeline, const snn_settings *settings);

/* ---- specialize.c. The first comes before each chunk. ---- */

void snni_fit_specialize(struct fit *fit);
void snni_fit_stop_specializing(struct fit *fit);
uint64_t snni_fit_certain_steps(const struct fit *fit); /* that are left, even if it stops early */

/* ---- fit.c ---- */

/* Gives the next chunk: from 1 to `most` steps, which are written as have_steps() asks for them. */
snn_status snni_fit_next_chunk(struct fit *fit, size_t most, struct chunk *chunk);

/* Takes the losses of the chunk that was trained, and judges the epochs that ended in it. */
snn_status snni_fit_settle(struct fit *fit);

static inline snn_progress unscored(uint32_t epoch, uint64_t step, double loss)
{
    return (snn_progress){.epoch = epoch,
                          .step = step,
                          .seconds = NAN,
                          .loss = loss,
                          .valid_loss = NAN,
                          .valid_accuracy = NAN,
                          .valid_r2 = NAN};
}

#endif
