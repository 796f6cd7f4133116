/* A trainer holds a model, and perhaps its file. It decides what is trained and when that is saved, and
 * leaves the training itself to an ensemble of fits, or to a stepper. Calls go one way:
 *
 *     trainer ─▶ ensemble, group ─▶ fit ─▶ input pipeline ─▶ back end
 *          └───▶ stepper ───────────┴────▶ replica ─▶ engine ─▶ back end */
#ifndef SNN_RUNTIME_TRAIN_TRAINER_H
#define SNN_RUNTIME_TRAIN_TRAINER_H

#include "runtime/train/ensemble.h"
#include "runtime/train/step.h"

struct snn_trainer {
    snn_model *model;
    snn_settings *settings;
    char *path;             /* of the model's file. With one, the trainer owns the model. */
    struct file_lock *lock; /* on rank 0 */
    struct comm comm;

    bool from_scratch;    /* asked for, and not yet done */
    snn_model *discarded; /* for a start from scratch, and kept until that has succeeded */
    bool honoured;        /* the settings suit steps, or a fit has used those that do not */
    bool unsaved;         /* the settings or the caller's steps changed what the file holds */
    double saved;         /* when the fit was last saved, or began */
    snn_outcome outcome;

    struct replica replica; /* which these two use in turn */
    struct ensemble ensemble;
    struct stepper stepper;
};

/* Gives a trainer that has no model this one. */
void snni_trainer_adopt(snn_trainer *trainer, snn_model *model);

/* snn_trainer_fit() in pieces, so that the fits of several trainers can form a group. A run that has ended
 * gets its outcome at once; any other leaves `trainer->ensemble` running. */
snn_status snni_trainer_begin_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                                  struct fit_options options);

/* Follows snni_group_train(): settles the fits, saves them if that is due, and gives the outcome. */
snn_status snni_trainer_settle(snn_trainer *trainer);

#endif
