#include "runtime/sweep/group.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

/* A plan is made for a number of models, and decides the bits. So the number takes no account of how many
 * trials have ended, and a trial that starts after an interruption gets the plan that it would have had. */
static uint32_t models_at_once(const struct data_share *share, const snn_settings *settings)
{
    if (settings->run.device.kind != DEVICE_CUDA || share->pipeline.streams)
        return 1;
    const size_t own = divide_up(share->size, larger(settings->ranks.count, 1));
    return (uint32_t)divide_up(own, divide_up(own, MAX_TOGETHER));
}

static void leave(struct member *member)
{
    snni_fit_end(&member->fit);
    snn_trainer_free(member->fit.trainer);
}

static bool runs_alike(const struct checkpoint *a, const struct checkpoint *b)
{
    return memcmp(&a->plan, &b->plan, sizeof a->plan) == 0 &&
           memcmp(&a->state.loading, &b->state.loading, sizeof a->state.loading) == 0;
}

static snn_status start(struct group *group, struct member *member, const snn_settings *settings)
{
    const snn_sweep *sweep = group->queue->sweep;
    const struct trial *trial = member->task.trial;
    const snn_settings own = snni_trial_settings(sweep, trial, settings);
    member->fit = (struct fit){.owner = &member->task.share->pipeline,
                               .first = group->count ? group->members->fit.trainer->engine.backend : NULL,
                               .models = models_at_once(member->task.share, settings)};
    TRY(snn_trainer_open(trial->path, &own, &member->fit.trainer));
    snn_trainer *trainer = member->fit.trainer;
    if (!trainer->model) {
        TRY(snni_trial_model(sweep, trial, &trainer->model));
        trainer->model->lock = trainer->lock;
    }
    TRY(snni_fit_begin(&member->fit, sweep->data, sweep->valid));
    if (trainer->outcome != SNN_OUTCOME_NONE)
        return snni_fail(SNN_ERROR_MISMATCH, "%s was changed outside the sweep", trial->path);

    const struct checkpoint *saved = trainer->model->checkpoint;
    group->replanned |= saved && !runs_alike(saved, &trainer->run);
    group->cohort.step_seconds += member->fit.step_seconds;
    member->standing = snni_standing(&trial->recipe, &trainer->run);
    member->standing.state = SNN_TRIAL_TRAINING;
    return SNN_OK;
}

/* Takes trials until there are enough, or the GPU is full. One whose rows stream has it to itself. */
static snn_status fill(struct group *group, struct task task, size_t size, const snn_settings *settings)
{
    while (task.trial) {
        struct member *member = &group->members[group->count];
        member->task = task;
        const snn_status status = start(group, member, settings);
        if (status != SNN_OK) {
            leave(member);
            if (status != SNN_ERROR_MEMORY || group->count == 0)
                return snni_trial_blame(group->queue->sweep, task.trial, status);
            snni_queue_put_back(group->queue);
            break;
        }
        group->training = ++group->count;
        if (group->count == size || member->fit.pipeline.streams)
            break;
        TRY(snni_queue_take(group->queue, task.share, &task));
    }
    return SNN_OK;
}

snn_status snni_group_open(struct group *group, struct queue *queue, const snn_settings *settings)
{
    *group = (struct group){.queue = queue};
    struct task first;
    TRY(snni_queue_take(queue, NULL, &first));
    if (!first.trial)
        return SNN_OK;
    const size_t size = models_at_once(first.share, settings);
    group->members = snni_allocate(size, sizeof *group->members);
    return group->members ? fill(group, first, size, settings) : SNN_ERROR_MEMORY;
}

void snni_group_close(struct group *group)
{
    for (size_t i = group->count; i-- > 0;) {
        leave(&group->members[i]);
        snni_queue_done(group->queue, group->members[i].task);
    }
    free(group->members);
}

/* ---- A chunk ---- */

static snn_status settle(struct member *member, const struct chunk *chunk, double began, double ended)
{
    const snn_status status = snni_fit_settle(&member->fit, chunk, began, ended);
    if (status == SNN_ERROR_DIVERGED)
        return snni_trial_mark_diverged(member->task.trial, &member->standing);
    TRY(status);
    const snn_trainer *trainer = member->fit.trainer;
    const struct step_schedule *schedule = &member->fit.schedule;
    member->standing = snni_standing(&schedule->recipe, &trainer->run);
    member->standing.share_done +=
        (double)trainer->run.state.position / schedule->epoch_rows / schedule->recipe.epochs;
    if (trainer->outcome == SNN_OUTCOME_NONE)
        member->standing.state = SNN_TRIAL_TRAINING;
    return SNN_OK;
}

snn_status snni_group_advance(struct group *group, bool last)
{
    struct member *const end = group->members + group->count;
    struct cohort *cohort = &group->cohort;
    cohort->count = 0;
    for (struct member *member = group->members; member < end; member++)
        if (member->standing.state == SNN_TRIAL_TRAINING)
            cohort->fits[cohort->count++] = &member->fit;
    TRY(snni_cohort_train(cohort));

    const struct chunk *chunk = cohort->chunks;
    for (struct member *member = group->members; member < end; member++)
        if (member->standing.state == SNN_TRIAL_TRAINING) {
            member->fit.interrupted = last;
            TRY(settle(member, chunk++, cohort->began, cohort->ended));
            group->training -= member->standing.state != SNN_TRIAL_TRAINING;
        }
    return SNN_OK;
}
