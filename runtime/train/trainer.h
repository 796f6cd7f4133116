/* The trainer's parts. While it trains, the parameters live on the engine and the run's records in `run`;
 * the model holds the last snapshot of both, and is always fit to be saved. */
#ifndef SNN_RUNTIME_TRAIN_TRAINER_H
#define SNN_RUNTIME_TRAIN_TRAINER_H

#include "format/model/model.h"
#include "format/os/thread.h"
#include "runtime/train/comm.h"
#include "runtime/train/engine.h"
#include "runtime/train/objective.h"
#include "runtime/train/schedule.h"

/* What the engine is set up for. */
enum mode { MODE_IDLE, MODE_FIT, MODE_STEP, MODE_MANUAL };

/* The caller's batch, encoded. */
struct batch {
    uint32_t capacity; /* in rows */
    uint32_t rows;     /* of a forward pass that may be taken back; else 0 */
    struct objective objective;
    float *inputs;
    float *targets;     /* or the gradient of the outputs */
    float *derivatives; /* of a manual batch: each input's derivative by its raw value */
    float *input_gradient;
};

struct snn_trainer {
    snn_model *model;
    snn_settings *settings;
    char *path;             /* of the model's file. With one, the trainer owns the model. */
    struct file_lock *lock; /* on rank 0 */
    struct comm comm;
    bool from_scratch;    /* asked for, and not yet done */
    snn_model *discarded; /* by a fit from scratch */
    bool unsaved;         /* the settings or the caller's steps changed what the file holds */
    snn_outcome outcome;

    enum mode mode;
    struct engine engine;
    struct checkpoint run;         /* without arrays */
    float *staging;                /* weights on their way to the model */
    uint64_t edits_seen;           /* the model's count when the engine last took its weights */
    bool weights_ahead, run_ahead; /* the model has not had these yet */
    struct mutex fetching;         /* threads that share the model may all ask for them */

    struct batch batch;
    double rate; /* of the caller's steps; NaN for the recipe's */
};

/* ---- For plans, profiles and benchmarks; schedule.h gives the steps, and `engine.plan` a live plan ---- */

/* What training `model` in batches of `recipe`'s size asks of the planner, without validation. */
snn_status snni_training_request(const snn_model *model, const struct recipe *recipe,
                                 const snn_settings *settings, struct request *request);

/* ---- snapshot.c: between the engine and the model ---- */

/* Brings the model up to date with whichever trainer had it, and leaves this one idle and in charge. */
snn_status snni_trainer_claim(snn_trainer *trainer);

/* Starts the engine, for `mode`, on the model as it is. */
snn_status snni_trainer_start(snn_trainer *trainer, enum mode mode, const struct job *job,
                              const snn_settings *settings);

/* Has the engine take up weights that the caller wrote to the model. */
snn_status snni_trainer_take_edits(snn_trainer *trainer);

/* Records the loss scale after steps that had these losses. Fails where no scale would help. */
snn_status snni_trainer_take_loss_scale(snn_trainer *trainer, const float *losses, size_t count);

/* Makes the model a checkpoint of the run as it stands. After a failure the model is as it was. */
snn_status snni_trainer_snapshot(snn_trainer *trainer);

/* Forgets what the model has not had yet. */
void snni_trainer_abandon(snn_trainer *trainer);

/* ---- resume.c: what becomes of a model that is trained again ---- */

/* Gives the model the recipe that the settings ask for, and fits its checkpoint to that. */
snn_status snni_apply_recipe(snn_trainer *trainer);

/* Makes the model if there is none, or anew if asked to; else checks it against the shape settings. `data` is
 * NULL for the caller's own steps. */
snn_status snni_prepare_model(snn_trainer *trainer, const snn_dataset *data);

/* What a fit from scratch has discarded goes at its first checkpoint, and comes back if it fails before. */
void snni_forget_discarded(snn_trainer *trainer);
void snni_restore_discarded(snn_trainer *trainer);

/* snni_apply_recipe() and snni_prepare_model(), for a model that has no trainer yet. */
snn_status snni_apply_settings(snn_model *model, const snn_dataset *data, snn_settings *settings);

/* Fills `trainer->run` from the model's checkpoint if that is of a run on `data`, or else starts a run. */
snn_status snni_prepare_run(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid);

/* ---- step.c ---- */

/* Sets the engine up for snn_trainer_step(), so that the first step need not. */
snn_status snni_prepare_steps(snn_trainer *trainer);
void snni_batch_free(struct batch *batch);

#endif
