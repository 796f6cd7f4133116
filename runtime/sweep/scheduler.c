/* Runs a sweep's trials: chooses the device, and has workers train groups of trials from one queue. A GPU
 * has one worker, and a CPU one for each core. The calling thread is the first, and alone reports. */
#include <stdatomic.h>
#include <stdio.h>

#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "format/os/thread.h"
#include "runtime/cpu/workers.h"
#include "runtime/sweep/group.h"

static const double REPORT_SECONDS = 0.1;

/* Long beside a chunk, since a rank that synchronises waits for the others' chunks to end. */
static const double SYNC_SECONDS = 0.5;

struct scheduler {
    snn_sweep *sweep;
    snn_sweep_fn *progress;
    void *user;
    snn_settings settings; /* with the device that was chosen, and the threads of one trial */
    struct queue queue;

    double reported, synced;
    atomic_bool stopping, changed, replanned;
    struct mutex mutex; /* for the trials' standings */
};

static snn_status synchronise(struct scheduler *scheduler)
{
    struct sync_flags flags = {.working = true};
    const snn_status status = snni_sweep_sync(scheduler->sweep, &flags);
    if (flags.stopping || status != SNN_OK)
        scheduler->stopping = true;
    scheduler->synced = snni_os_seconds();
    return status;
}

/* The calling thread passes here between chunks, and while it waits. */
static snn_status report(void *user)
{
    struct scheduler *scheduler = user;
    const double now = snni_os_seconds();
    if (!atomic_exchange(&scheduler->changed, false) && now - scheduler->reported < REPORT_SECONDS)
        return SNN_OK;
    scheduler->reported = now;
    snni_mutex_lock(&scheduler->mutex);
    snni_sweep_rank(scheduler->sweep);
    snni_mutex_unlock(&scheduler->mutex);
    if (scheduler->progress && !scheduler->progress(scheduler->user, scheduler->sweep))
        scheduler->stopping = true;
    /* A rank that is stopping saves first. */
    if (!is_alone(&scheduler->sweep->comm) && !scheduler->stopping && now - scheduler->synced >= SYNC_SECONDS)
        return synchronise(scheduler);
    return SNN_OK;
}

static void publish_standings(struct scheduler *scheduler, const struct trial_group *trials)
{
    snni_mutex_lock(&scheduler->mutex);
    for (const struct trial_run *run = trials->runs; run < trials->runs + trials->count; run++) {
        struct standing *published = &run->task.trial->standing;
        if (published->state != run->standing.state)
            scheduler->changed = true;
        *published = run->standing;
    }
    snni_mutex_unlock(&scheduler->mutex);
}

/* Clears *found if there was none left. If reporting fails, the trials are still saved. */
static snn_status train_group(struct scheduler *scheduler, bool reports, bool *found)
{
    struct trial_group trials;
    snn_status status = snni_trial_group_open(&trials, &scheduler->queue, &scheduler->settings),
               told = SNN_OK;
    *found = trials.count;
    if (trials.replanned)
        scheduler->replanned = true;
    while (status == SNN_OK && trials.training) {
        status = snni_trial_group_advance(&trials, scheduler->stopping);
        publish_standings(scheduler, &trials);
        if (status == SNN_OK && told == SNN_OK && reports)
            told = report(scheduler);
    }
    if (status != SNN_OK) /* the other workers save their trials and stop */
        scheduler->stopping = true;
    snni_trial_group_close(&trials);
    return status == SNN_OK ? told : status;
}

static snn_status run_worker(void *user, size_t index)
{
    struct scheduler *scheduler = user;
    for (bool found = true; found && !scheduler->stopping;)
        TRY(train_group(scheduler, index == 0, &found));
    return SNN_OK;
}

static snn_status work(struct scheduler *scheduler, size_t workers)
{
    TRY(report(scheduler));
    TRY(snni_run_tasks((struct tasks){workers, run_worker, report, scheduler}, workers));
    return report(scheduler);
}

/* A trial whose rows stream takes all the memory allowed. Each of the others may need a copy of the rows, if
 * they differ in how those are encoded, and each member does. */
static size_t trials_with_room(const struct queue *queue)
{
    if (queue->count == 0 || queue->tasks->share->pipeline.streams)
        return 1;
    size_t members = 1;
    for (size_t i = 0; i < queue->share_count; i++)
        members = larger(members, queue->shares[i].first->needs.members);
    const size_t copies = snni_memory_allowed(queue->sweep->settings) / members /
                          snni_held_bytes(&queue->tasks->share->pipeline);
    return members == 1 && copies >= queue->share_count ? queue->count : smaller(copies, queue->count);
}

static bool asks_for_fewer_bits(const snn_sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++)
        if (sweep->trials[i].recipe.precision != PRECISION_FP32)
            return true;
    return false;
}

static void tell_beginning(const struct scheduler *scheduler, const struct device *device, size_t workers)
{
    const snn_settings *settings = scheduler->sweep->settings;
    const struct queue *queue = &scheduler->queue;
    if (queue->share_count == 1)
        snni_notice_holdout(&queue->shares->pipeline, settings);
    char pace[48] = "";
    if (queue->count > 1 && queue->tasks->share->pipeline.streams)
        snprintf(pace, sizeof pace, ", one at a time, as the data streams");
    else if (device->id.kind == DEVICE_CPU && queue->count > 1)
        snprintf(pace, sizeof pace, ", %zu at a time", workers);
    snni_notice(settings, "%straining %zu trial%s on %s%s",
                is_alone(&scheduler->sweep->comm) ? "" : "the first is ", queue->count,
                queue->count == 1 ? "" : "s", device->description, pace);
    if (device->id.kind == DEVICE_CPU && asks_for_fewer_bits(scheduler->sweep))
        snni_notice(settings, "every trial computes in fp32, as only a GPU has the other precisions");
}

static snn_status train_on(const struct device *device, snn_sweep *sweep, snn_sweep_fn *progress, void *user)
{
    struct scheduler scheduler = {
        .sweep = sweep, .progress = progress, .user = user, .settings = *sweep->settings};
    snni_mutex_init(&scheduler.mutex);
    snn_status status = snni_queue_open(&scheduler.queue, sweep);
    if (status == SNN_OK) {
        const size_t threads =
            device->id.kind == DEVICE_CPU ? smaller(device->cpu.threads, device->cpu.cores) : 1;
        const size_t workers = larger(1, smaller(threads, trials_with_room(&scheduler.queue)));
        scheduler.settings.run.device = device->id;
        scheduler.settings.run.threads = (uint32_t)(threads / workers);
        tell_beginning(&scheduler, device, workers);
        status = work(&scheduler, workers);
        sweep->stopped = scheduler.stopping;
    }
    if (scheduler.replanned)
        snni_notice(sweep->settings,
                    "some trials began on another device or plan, or with more memory, so their "
                    "bits differ from those of an unbroken sweep");
    snni_queue_free(&scheduler.queue);
    snni_mutex_destroy(&scheduler.mutex);
    return status;
}

/* What `auto` goes by. Trials that have begun settle it, so that all run on the same kind of device. */
static double operations_ahead(const snn_sweep *sweep)
{
    if (sweep->device != DEVICE_AUTO)
        return sweep->device == DEVICE_CUDA ? INFINITY : 0;
    double operations = 0;
    for (size_t i = 0; i < sweep->count; i++)
        operations += sweep->trials[i].cost;
    return operations;
}

/* The back end that is opened here does no work. It keeps a GPU started from one group to the next. */
snn_status snni_sweep_train(snn_sweep *sweep, snn_sweep_fn *progress, void *user)
{
    struct backend *backend = NULL;
    TRY(snni_backend_open(sweep->settings, operations_ahead(sweep), &backend));
    snn_status status = train_on(&backend->device, sweep, progress, user);
    const bool gpu_is_full =
        backend->device.id.kind == DEVICE_CUDA && status == SNN_ERROR_MEMORY && sweep->comm.failure == SNN_OK;
    backend->calls->close(backend);
    if (!gpu_is_full || sweep->settings->run.device.kind != DEVICE_AUTO)
        return status;

    snni_notice(sweep->settings, "using the CPU, as the GPU cannot take this: %s", snn_last_error());
    TRY(snni_cpu_open(sweep->settings, &backend));
    status = train_on(&backend->device, sweep, progress, user);
    backend->calls->close(backend);
    return status;
}
