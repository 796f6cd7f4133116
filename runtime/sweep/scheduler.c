/* Runs a sweep's trials: chooses the device, and has workers train groups of trials from one queue. A GPU
 * has one worker, and a CPU one for each core. The calling thread is the first, and alone reports. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "format/os/thread.h"
#include "runtime/sweep/group.h"

static const double REPORT_SECONDS = 0.1;

/* Long beside a chunk, since a rank that synchronises waits for the others' chunks to end. */
static const double SYNC_SECONDS = 0.5;

/* How long the calling thread sleeps at a time, once it has no trial left and others have. */
static const double POLL_SECONDS = 0.005;

struct scheduler {
    snn_sweep *sweep;
    snn_sweep_fn *progress;
    void *user;
    snn_settings settings; /* with the device that was chosen, and the threads of one trial */
    struct queue queue;

    double reported, synced;
    atomic_bool stopping, changed, replanned;
    atomic_size_t running; /* threads that are still at work */

    struct mutex mutex; /* for the trials' standings, and the first failure */
    snn_status status;
    char failure[1024];
};

/* The other workers save their trials and stop. */
static void record_failure(struct scheduler *scheduler, snn_status status)
{
    snni_mutex_lock(&scheduler->mutex);
    if (scheduler->status == SNN_OK) {
        scheduler->status = status;
        snprintf(scheduler->failure, sizeof scheduler->failure, "%s", snn_last_error());
    }
    snni_mutex_unlock(&scheduler->mutex);
    scheduler->stopping = true;
}

static void synchronise(struct scheduler *scheduler)
{
    struct sync_flags flags = {.working = true};
    const snn_status status = snni_sweep_sync(scheduler->sweep, &flags);
    if (status != SNN_OK)
        record_failure(scheduler, status);
    if (flags.stopping)
        scheduler->stopping = true;
    scheduler->synced = snni_os_seconds();
}

/* The calling thread passes here between chunks, and while it waits. */
static void report(struct scheduler *scheduler)
{
    const double now = snni_os_seconds();
    if (!atomic_exchange(&scheduler->changed, false) && now - scheduler->reported < REPORT_SECONDS)
        return;
    scheduler->reported = now;
    snni_mutex_lock(&scheduler->mutex);
    snni_sweep_rank(scheduler->sweep);
    snni_mutex_unlock(&scheduler->mutex);
    if (scheduler->progress && !scheduler->progress(scheduler->user, scheduler->sweep))
        scheduler->stopping = true;
    /* A rank that is stopping saves first. */
    if (!is_alone(&scheduler->sweep->comm) && !scheduler->stopping && now - scheduler->synced >= SYNC_SECONDS)
        synchronise(scheduler);
}

static void publish_standings(struct scheduler *scheduler, const struct trial_group *trials)
{
    snni_mutex_lock(&scheduler->mutex);
    for (const struct trial_run *run = trials->runs; run < trials->runs + trials->group.count; run++) {
        struct standing *published = &run->task.trial->standing;
        if (published->state != run->standing.state)
            scheduler->changed = true;
        *published = run->standing;
    }
    snni_mutex_unlock(&scheduler->mutex);
}

/* False if there was none left. */
static bool train_group(struct scheduler *scheduler, bool reports)
{
    struct trial_group trials;
    snn_status status = snni_trial_group_open(&trials, &scheduler->queue, &scheduler->settings);
    const bool found = trials.group.count;
    if (trials.replanned)
        scheduler->replanned = true;
    while (status == SNN_OK && trials.training) {
        status = snni_trial_group_advance(&trials, scheduler->stopping);
        publish_standings(scheduler, &trials);
        if (status == SNN_OK && reports)
            report(scheduler);
    }
    if (status != SNN_OK)
        record_failure(scheduler, status);
    snni_trial_group_close(&trials);
    return found;
}

static void *run_worker(void *argument)
{
    struct scheduler *scheduler = argument;
    while (!scheduler->stopping && train_group(scheduler, false))
        continue;
    scheduler->running--;
    return NULL;
}

/* A thread that cannot be started leaves its trials to the others. */
static snn_status work(struct scheduler *scheduler, size_t workers)
{
    struct thread *threads = snni_allocate(workers, sizeof *threads);
    if (!threads)
        return SNN_ERROR_MEMORY;
    size_t started = 0;
    scheduler->running = workers - 1;
    while (started < workers - 1 && snni_thread_start(&threads[started], run_worker, scheduler) == 0)
        started++;
    scheduler->running -= workers - 1 - started;

    while (!scheduler->stopping && train_group(scheduler, true))
        continue;
    while (scheduler->running) {
        snni_os_sleep(POLL_SECONDS);
        report(scheduler);
    }
    while (started)
        snni_thread_join(&threads[--started]);
    free(threads);
    report(scheduler);
    return scheduler->status == SNN_OK ? SNN_OK : snni_fail(scheduler->status, "%s", scheduler->failure);
}

/* A trial whose rows stream takes all the memory allowed. Each of the others may need a copy of the rows, if
 * they differ in how those are encoded. */
static size_t trials_with_room(const struct queue *queue)
{
    if (queue->count == 0 || queue->tasks->share->pipeline.streams)
        return 1;
    const size_t copies =
        snni_memory_allowed(queue->sweep->settings) / snni_held_bytes(&queue->tasks->share->pipeline);
    return copies >= queue->share_count ? queue->count : smaller(copies, queue->count);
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
        report(&scheduler);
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
