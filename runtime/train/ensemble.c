#include "runtime/train/ensemble.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "format/os/resources.h"
#include "runtime/cpu/workers.h"

struct runs snni_ensemble_runs(const struct ensemble *ensemble)
{
    struct runs runs = {0};
    for (const struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++)
        runs_add(&runs, &fit->model->member.recipe, &fit->replica->run);
    return runs;
}

static bool has_ended(const struct fit *fit)
{
    return run_has_ended(&fit->model->member.recipe, &fit->replica->run.state);
}

/* A member that is through the present epoch waits for the others. */
static void choose_running(struct ensemble *ensemble)
{
    const struct runs runs = snni_ensemble_runs(ensemble);
    ensemble->epochs_done = snni_runs_epochs_done(&runs);
    ensemble->running = !ensemble->interrupted && !snni_runs_have_ended(&runs);
    for (struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++)
        fit->running = ensemble->running && !has_ended(fit) &&
                       fit->replica->run.state.epochs_done == ensemble->epochs_done;
}

/* ---- Setting up ---- */

/* Ranks must meet each member's exchanges in the same order, so there the members take turns. Only the first
 * gives notices, as the others' would say the same. */
static void share_resources(struct ensemble *ensemble)
{
    snn_settings share = *ensemble->settings;
    ensemble->threads = 1;
    if (ensemble->count > 1 && is_alone(ensemble->comm)) {
        const size_t threads = smaller(share.run.threads ? share.run.threads : SIZE_MAX, snni_os_cores());
        ensemble->threads = smaller(threads, ensemble->count);
        share.run.threads = (uint32_t)(threads / ensemble->threads);
    }
    if (ensemble->count > 1)
        share.run.memory = larger(snni_memory_allowed(&share) / ensemble->count, 1);
    ensemble->shares[0] = share;
    share.notify = NULL;
    ensemble->shares[1] = share;
}

snn_status snni_ensemble_resume(struct ensemble *ensemble)
{
    const uint32_t count = member_count(ensemble->model);
    ensemble->fits = snni_allocate(count, sizeof *ensemble->fits);
    ensemble->replicas = count > 1 ? snni_allocate(count - 1, sizeof *ensemble->replicas) : NULL;
    if (!ensemble->fits || (count > 1 && !ensemble->replicas))
        return SNN_ERROR_MEMORY;
    ensemble->count = count;
    share_resources(ensemble);

    struct fit_options options = ensemble->options;
    ensemble->pool.members = count;
    if (count > 1) /* each has a pipeline of its own, as their input stages differ */
        options = (struct fit_options){
            .pool = &ensemble->pool, .models = is_alone(ensemble->comm) ? count : 0, .members = count};
    TRY(snni_parallel_check_members(ensemble->comm, count));
    for (size_t i = 0; i < count; i++) {
        struct fit *fit = &ensemble->fits[i];
        *fit = (struct fit){member_at(ensemble->model, i), i ? &ensemble->replicas[i - 1] : ensemble->replica,
                            &ensemble->shares[i > 0], ensemble->comm, .options = options};
        TRY(snni_fit_resume(fit, ensemble->data.train, ensemble->data.valid));
    }
    return SNN_OK;
}

static snn_status open_fit(void *user, size_t index)
{
    const struct ensemble *ensemble = user;
    struct fit *fit = &ensemble->fits[index];
    const snn_status status = has_ended(fit) ? SNN_OK : snni_fit_open(fit, &ensemble->data);
    if (index)
        snni_schema_drop_columns(&fit->model->schema);
    return status;
}

/* The first member lends its columns to the others, unless opening is about to fit them anew. */
static snn_status open_fits(struct ensemble *ensemble)
{
    const snn_model *first = ensemble->model;
    if (first->other_count && !is_untrained(first) && first->schema.feature_count)
        ensemble->data.columns = first->schema.columns;
    return snni_run_tasks((struct tasks){ensemble->count, open_fit, .user = ensemble}, ensemble->threads);
}

/* The first fit to start chooses the device for all. On a GPU one thread does all the work. */
static void follow_device(struct ensemble *ensemble, const struct fit *leader)
{
    struct backend *backend = leader->replica->engine.backend;
    const bool has_siblings = backend->calls->open_sibling && leader->options.models;
    ensemble->shares[1].run.device = backend->device.id;
    if (backend->device.id.kind == DEVICE_CUDA)
        ensemble->threads = 1;
    for (struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++)
        if (fit > leader && has_siblings && !leader->pipeline.streams)
            fit->options.first = backend;
}

snn_status snni_ensemble_start(struct ensemble *ensemble)
{
    if (ensemble->options.owner)
        ensemble->data.key = ensemble->options.owner->data.key;
    else
        TRY(snni_examine_data(&ensemble->data, &ensemble->model->member.recipe));
    TRY(open_fits(ensemble));
    const struct fit *leader = NULL;
    for (struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++) {
        if (has_ended(fit))
            continue;
        TRY(snni_fit_start(fit));
        if (!leader)
            follow_device(ensemble, leader = fit);
    }
    ensemble->started = snni_os_seconds();
    for (size_t i = 0; i < ensemble->count; i++)
        ensemble->fits[i].started = ensemble->started;
    choose_running(ensemble);
    return SNN_OK;
}

void snni_ensemble_join(struct ensemble *ensemble, struct group *group)
{
    for (struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++)
        if (!has_ended(fit))
            group_add(group, fit);
    group->threads = ensemble->threads;
}

void snni_ensemble_halt(struct ensemble *ensemble)
{
    ensemble->interrupted = true;
    choose_running(ensemble);
}

/* Siblings close before the back end that they share. */
void snni_ensemble_free(struct ensemble *ensemble)
{
    for (size_t i = ensemble->count; i-- > 0;) {
        snni_fit_free(&ensemble->fits[i]);
        if (i)
            snni_replica_free(&ensemble->replicas[i - 1]);
    }
    free(ensemble->fits);
    free(ensemble->replicas);
    *ensemble = (struct ensemble){0};
}

/* ---- After a chunk ---- */

static void report(struct ensemble *ensemble, snn_progress progress)
{
    for (const struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++) {
        const struct run_state *state = &fit->replica->run.state;
        const bool stopped = ensemble->count > 1 && has_ended(fit);
        progress.steps += state->step + (stopped ? 0 : steps_left_in_run(&fit->schedule, state));
    }
    progress.epochs = ensemble->model->member.recipe.epochs;
    if (ensemble->options.progress && !ensemble->options.progress(ensemble->options.user, &progress))
        ensemble->interrupted = true;
}

/* Only a fit on its own can pass several epochs in a chunk. Returns whether one had ended. */
static bool report_epochs(struct ensemble *ensemble)
{
    const struct fit *first = ensemble->fits;
    if (ensemble->count == 1) {
        for (size_t i = 0; i < first->end_count; i++)
            report(ensemble, first->ends[i]);
        return first->end_count > 0;
    }
    const struct runs runs = snni_ensemble_runs(ensemble);
    const uint32_t done = snni_runs_epochs_done(&runs);
    for (uint32_t epoch = ensemble->epochs_done + 1; epoch <= done; epoch++) {
        snn_progress record = snni_runs_epoch(&runs, epoch);
        record.seconds = snni_os_seconds() - ensemble->started;
        report(ensemble, record);
    }
    return done > ensemble->epochs_done;
}

static void report_within_epoch(struct ensemble *ensemble)
{
    uint64_t steps = 0;
    double loss = 0, rows = 0;
    for (const struct fit *fit = ensemble->fits; fit < ensemble->fits + ensemble->count; fit++) {
        const struct run_state *state = &fit->replica->run.state;
        steps += state->step;
        loss += state->epoch_loss;
        rows += state->position;
    }
    snn_progress now = unscored(ensemble->epochs_done + 1, steps, loss / rows);
    now.seconds = snni_os_seconds() - ensemble->started;
    report(ensemble, now);
}

static snn_status settle_fit(void *fits, size_t index)
{
    struct fit *fit = (struct fit *)fits + index;
    return fit->running ? snni_fit_settle(fit) : SNN_OK;
}

snn_status snni_ensemble_settle(struct ensemble *ensemble)
{
    const snn_status status = snni_run_tasks(
        (struct tasks){ensemble->count, settle_fit, .user = ensemble->fits}, ensemble->threads);
    /* The epochs before a failure are still reported, but a callback that reads the model gets none of it. */
    for (size_t i = 0; status != SNN_OK && i < ensemble->count; i++)
        ensemble->fits[i].replica->copy.newest = NEWEST_ON_HOST;
    const bool reported = report_epochs(ensemble);
    TRY(status);
    if (!reported)
        report_within_epoch(ensemble);
    TRY(snni_comm_any(ensemble->comm, &ensemble->interrupted));
    choose_running(ensemble);
    return SNN_OK;
}
