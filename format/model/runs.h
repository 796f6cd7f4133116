/* The runs of a model's members, seen as one. Each score is their mean, in which a member counts by the rows
 * that it was scored on, so that over folds it is the score of the out-of-fold answers. */
#ifndef SNN_FORMAT_MODEL_RUNS_H
#define SNN_FORMAT_MODEL_RUNS_H

#include "format/model/checkpoint.h"
#include "format/model/model.h"

struct runs {
    size_t count;
    const struct recipe *recipes[MAX_MEMBERS];
    const struct checkpoint *at[MAX_MEMBERS];
};

static inline void runs_add(struct runs *runs, const struct recipe *recipe, const struct checkpoint *run)
{
    runs->recipes[runs->count] = recipe;
    runs->at[runs->count++] = run;
}

/* As its checkpoints have them. It has none unless every member has a checkpoint. */
struct runs snni_model_runs(const snn_model *model);

bool snni_runs_have_ended(const struct runs *runs);
bool snni_runs_stopped_early(const struct runs *runs); /* all of them */

/* By every run that has more to do; once none has, by the longest. */
uint32_t snni_runs_epochs_done(const struct runs *runs);

/* The scores of an epoch that is done, to which a run that stopped before it gives its last. */
snn_progress snni_runs_epoch(const struct runs *runs, uint32_t epoch);

/* Those of the weights that answer. Its epoch is the mean of theirs, or 0 before the first. */
snn_progress snni_runs_best(const struct runs *runs);

/* Brings the summary of a model with members up to date with their checkpoints. */
snn_status snni_model_summarise(snn_model *model);

#endif
