#include "runtime/sweep/group.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

/* A plan is made for a number of models, and decides the bits. So the number takes no account of how many
 * trials have ended, and a trial that starts after an interruption gets the plan that it would have had.
 * The members of a trial fill a group by themselves. */
static uint32_t models_at_once(const struct data_share *share, const snn_settings *settings)
{
    if (settings->run.device.kind != DEVICE_CUDA || share->pipeline.streams ||
        share->first->needs.members > 1)
        return 1;
    const size_t own = divide_up(share->size, larger(settings->ranks.count, 1));
    return (uint32_t)divide_up(own, divide_up(own, MAX_GROUP));
}

static bool runs_alike(const struct checkpoint *a, const struct checkpoint *b)
{
    return memcmp(&a->plan, &b->plan, sizeof a->plan) == 0 &&
           memcmp(&a->state.sharding, &b->state.sharding, sizeof a->state.sharding) == 0;
}

static snn_status start(struct trial_group *trials, struct trial_run *run, const snn_settings *settings)
{
    const snn_sweep *sweep = trials->queue->sweep;
    const struct trial *trial = run->task.trial;
    const snn_settings own = snni_trial_settings(sweep, trial, settings);
    TRY(snn_trainer_open(trial->path, &own, &run->trainer));
    snn_trainer *trainer = run->trainer;
    if (!trainer->model) {
        snn_model *model = NULL;
        TRY(snni_trial_model(sweep, trial, &model));
        snni_trainer_adopt(trainer, model);
    }
    const struct fit_options options = {
        .owner = &run->task.share->pipeline,
        .first = trials->count ? trials->runs->trainer->replica.engine.backend : NULL,
        .models = models_at_once(run->task.share, settings),
    };
    TRY(snni_trainer_begin_fit(trainer, sweep->data, sweep->valid, options));
    if (!trainer->ensemble.running)
        return snni_fail(SNN_ERROR_MISMATCH, "%s was changed outside the sweep", trial->path);

    const struct checkpoint *saved = trainer->model->member.checkpoint;
    trials->replanned |= saved && !runs_alike(saved, &trainer->replica.run);
    const struct runs runs = snni_ensemble_runs(&trainer->ensemble);
    run->standing = snni_standing(&runs);
    run->standing.state = SNN_TRIAL_TRAINING;
    return SNN_OK;
}

/* Takes trials until there are enough, or the GPU is full. One whose rows stream has it to itself. */
static snn_status fill(struct trial_group *trials, struct task task, size_t size,
                       const snn_settings *settings)
{
    while (task.trial) {
        struct trial_run *run = &trials->runs[trials->count];
        run->task = task;
        const snn_status status = start(trials, run, settings);
        if (status != SNN_OK) {
            snn_trainer_free(run->trainer);
            if (status != SNN_ERROR_MEMORY || trials->count == 0)
                return snni_trial_blame(trials->queue->sweep, task.trial, status);
            snni_queue_put_back(trials->queue);
            break;
        }
        snni_ensemble_join(&run->trainer->ensemble, &trials->group);
        trials->training++;
        if (++trials->count == size || run->trainer->ensemble.fits->pipeline.streams)
            break;
        TRY(snni_queue_take(trials->queue, task.share, &task));
    }
    return SNN_OK;
}

snn_status snni_trial_group_open(struct trial_group *trials, struct queue *queue,
                                 const snn_settings *settings)
{
    *trials = (struct trial_group){.queue = queue};
    struct task first;
    TRY(snni_queue_take(queue, NULL, &first));
    if (!first.trial)
        return SNN_OK;
    const size_t size = models_at_once(first.share, settings);
    trials->runs = snni_allocate(size, sizeof *trials->runs);
    return trials->runs ? fill(trials, first, size, settings) : SNN_ERROR_MEMORY;
}

void snni_trial_group_close(struct trial_group *trials)
{
    for (size_t i = trials->count; i-- > 0;) {
        snn_trainer_free(trials->runs[i].trainer);
        snni_queue_done(trials->queue, trials->runs[i].task);
    }
    free(trials->runs);
}

/* ---- A chunk ---- */

static snn_status settle(struct trial_run *run)
{
    struct ensemble *ensemble = &run->trainer->ensemble;
    const snn_status status = snni_trainer_settle(run->trainer);
    if (status == SNN_ERROR_DIVERGED) {
        snni_ensemble_halt(ensemble);
        return snni_trial_mark_diverged(run->task.trial, &run->standing);
    }
    TRY(status);
    const struct runs runs = snni_ensemble_runs(ensemble);
    const struct step_schedule *schedule = &ensemble->fits->schedule;
    run->standing = snni_standing(&runs);
    if (runs.at[0]->state.position)
        run->standing.share_done +=
            (double)runs.at[0]->state.position / schedule->epoch_rows / schedule->recipe.epochs;
    if (ensemble->running)
        run->standing.state = SNN_TRIAL_TRAINING;
    return SNN_OK;
}

snn_status snni_trial_group_advance(struct trial_group *trials, bool last)
{
    TRY(snni_group_train(&trials->group));
    for (struct trial_run *run = trials->runs; run < trials->runs + trials->count; run++) {
        struct ensemble *ensemble = &run->trainer->ensemble;
        if (!ensemble->running)
            continue;
        ensemble->interrupted = last;
        TRY(settle(run));
        trials->training -= !ensemble->running;
    }
    return SNN_OK;
}
