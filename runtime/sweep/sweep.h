/* A sweep's parts. Each trial is an ordinary trainer on a model file of its own, so it runs, saves and
 * resumes as a lone run does, and the folder MODEL.sweep is all the state there is:
 *
 *     hidden=64,lr=0.1.5c1f09ab.snn            a trial; the digits stand for all that it starts from
 *     hidden=64,lr=9.03be77d2.diverged         why a trial has no model
 *     hidden=64,lr=0.1.5c1f09ab.kept-9e01c4d7  empty: it became MODEL, with the weights of those digits
 *     start.snn                                what the trials were made from, before that
 *     from-scratch-71d0e5a3                    empty: a sweep under way passes over MODEL's given weights
 */
#ifndef SNN_RUNTIME_SWEEP_SWEEP_H
#define SNN_RUNTIME_SWEEP_SWEEP_H

#include "format/base/file.h"
#include "format/model/runs.h"
#include "runtime/train/ranks/comm.h"

enum {
    MAX_AXES = 32, /* more than there are settings to try */
    MAX_TRIALS = 1024,
};

/* A setting and the values that it is tried with, each in its usual spelling. */
struct axis {
    const char *name;
    size_t count;
    char **values;
};

/* How far a trial has come. Plain data. */
struct standing {
    snn_trial_state state;
    uint32_t epochs_done;
    double share_done;
    snn_progress best; /* has an epoch of 0 where there is none */
    char reason[256];  /* why it diverged */
};

/* What decides a trial's rows and how they are encoded. Trials that agree in this share a pipeline. */
struct needs {
    double holdout;
    enum scaling scale;
    enum class_weights class_weights;
    snn_loss loss;
    enum node_kind last_kind;
    snn_activation last_activation;
    bool auto_ends;
    uint32_t bins;
    uint32_t members; /* several have pipelines of their own */
};

struct trial {
    const char *values[MAX_AXES];
    char *path;
    struct recipe recipe;
    struct needs needs;
    double cost;   /* the floating-point operations of its whole run */
    uint32_t rank; /* that trains it */

    struct standing standing; /* the latest, which other threads may be writing */
    struct standing ranked;   /* as the ranking has it */
    bool by_loss;             /* the sweep's, for comparing two trials */
    snn_trial shown;          /* points into the above */
};

struct snn_sweep {
    snn_settings *settings;
    char *path, *folder, *start_path;
    struct file_lock *lock; /* on rank 0 */
    struct comm comm;
    snn_model *model;  /* that the file holds, or NULL */
    bool from_scratch; /* asked for, and not yet done */
    bool by_loss;      /* the trials are ranked without regard to accuracy */
    snn_outcome outcome;

    size_t axis_count;
    struct axis axes[MAX_AXES];
    const char *names[MAX_AXES];

    /* Those of the latest fit. */
    const snn_dataset *data, *valid;
    struct mapping start;    /* the model that the trials are made from; no bytes for the default rule */
    bool keeps_weights;      /* they start from its weights */
    bool model_is_a_trial;   /* the file is one of them, as a sweep kept it */
    enum device_kind device; /* on which any of them began, or DEVICE_AUTO */
    size_t count;
    struct trial *trials;     /* the last axis varies fastest */
    struct trial **ranking;   /* the best first */
    struct standing *message; /* [count]: room for what one rank tells the others */
    bool stopped;             /* by `progress`, here or on another rank */
};

static inline bool trial_has_ended(const struct standing *standing)
{
    return standing->state >= SNN_TRIAL_FINISHED;
}

/* Weights that no run of ours has made are there to be trained on, as a lone run would. */
static inline bool has_given_weights(const snn_model *model)
{
    return model && snn_model_trained(model) && !model->member.checkpoint;
}

static inline bool is_elsewhere(const snn_sweep *sweep, const struct trial *trial)
{
    return trial->rank != sweep->comm.ranks.rank;
}

/* ---- axes.c ---- */

size_t snni_sweep_size(const snn_sweep *sweep);

/* Gives a trial the `index`-th combination of values. */
void snni_trial_choose(const snn_sweep *sweep, size_t index, struct trial *trial);

/* `settings` with the trial's values. It borrows their text, and gives no notices. */
snn_settings snni_trial_settings(const snn_sweep *sweep, const struct trial *trial,
                                 const snn_settings *settings);

/* "hidden=64,lr=0.1" in whichever order they are tried, cut to a length that suits a message or a file. */
struct trial_name {
    char text[160];
};

struct trial_name snni_trial_name(const snn_sweep *sweep, const struct trial *trial);

/* Passes `status` on, with the trial's name in front of the error. */
snn_status snni_trial_blame(const snn_sweep *sweep, const struct trial *trial, snn_status status);

/* ---- trials.c ---- */

/* Makes the trials for the sweep's data, and learns from their files how far each has come. */
snn_status snni_trials_make(snn_sweep *sweep);
void snni_trials_free(snn_sweep *sweep);

/* The trial's model before its first step. */
snn_status snni_trial_model(const snn_sweep *sweep, const struct trial *trial, snn_model **model);

/* Records that the trial diverged for the reason in snn_last_error(). */
snn_status snni_trial_mark_diverged(const struct trial *trial, struct standing *standing);

/* Records that the sweep's model is about to be `model`, the trial's. */
snn_status snni_trial_mark_kept(const struct trial *trial, const snn_model *model);

/* Records whether the trials pass over the given weights of the sweep's model, so that a sweep from scratch
 * is resumed as one. */
snn_status snni_sweep_mark_from_scratch(const snn_sweep *sweep, bool under_way);

/* Stands for a model's weights and the steps that it has taken. */
uint32_t snni_training_crc32(const snn_model *model);

/* ---- ranking.c ---- */

/* Of a run that is not being trained. */
struct standing snni_standing(const struct runs *runs);

/* Ranks the trials by their latest standings. */
void snni_sweep_rank(snn_sweep *sweep);

/* ---- scheduler.c ---- */

/* Trains the trials that have not ended, until they have or `progress` stops them. */
snn_status snni_sweep_train(snn_sweep *sweep, snn_sweep_fn *progress, void *user);

/* ---- ranks.c ---- */

/* Gives each trial its rank, once all ranks are known to have the same trials. */
snn_status snni_sweep_assign_ranks(snn_sweep *sweep);

/* What a rank says of itself when they synchronise; afterwards, what any rank said. */
struct sync_flags {
    bool working, stopping;
};

/* Tells the other ranks how this one's trials stood when they were last ranked, and hears of theirs. */
snn_status snni_sweep_sync(snn_sweep *sweep, struct sync_flags *flags);

/* For a rank that has no more work: synchronises and reports until none has. */
snn_status snni_sweep_await(snn_sweep *sweep, snn_sweep_fn *progress, void *user);

/* ---- keep.c ---- */

/* Makes the first of the ranking the sweep's model. */
snn_status snni_sweep_keep(snn_sweep *sweep);

#endif
