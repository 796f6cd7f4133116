#include "runtime/cpu/workers.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/error.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "format/os/thread.h"

static const double IDLE_SECONDS = 0.005;

struct workers {
    struct tasks tasks;
    atomic_size_t next, left; /* the task to take, and the threads that have run out of them */
    atomic_bool failed;
    snn_status status;  /* of the first failure, written by the thread that met it */
    char failure[1024]; /* each thread has a last error of its own */
};

static void note(struct workers *workers, snn_status status)
{
    if (status == SNN_OK || atomic_exchange(&workers->failed, true))
        return;
    workers->status = status;
    snprintf(workers->failure, sizeof workers->failure, "%s", snn_last_error());
}

static void *take_tasks(void *argument)
{
    struct workers *workers = argument;
    for (size_t index; !workers->failed && (index = workers->next++) < workers->tasks.count;)
        note(workers, workers->tasks.run(workers->tasks.user, index));
    workers->left++;
    return NULL;
}

/* A thread that cannot be started leaves its tasks to the others. */
snn_status snni_run_tasks(struct tasks tasks, size_t threads)
{
    const size_t wanted = larger(smaller(threads, tasks.count), 1) - 1;
    struct thread *helpers = wanted ? snni_allocate(wanted, sizeof *helpers) : NULL;
    if (wanted && !helpers)
        return SNN_ERROR_MEMORY;
    struct workers workers = {.tasks = tasks, .next = 1};
    size_t started = 0;
    while (started < wanted && snni_thread_start(&helpers[started], take_tasks, &workers) == 0)
        started++;

    note(&workers, tasks.run(tasks.user, 0));
    take_tasks(&workers);
    while (tasks.idle && workers.left <= started) {
        snni_os_sleep(IDLE_SECONDS);
        note(&workers, tasks.idle(tasks.user));
    }
    while (started)
        snni_thread_join(&helpers[--started]);
    free(helpers);
    return workers.failed ? snni_fail(workers.status, "%s", workers.failure) : SNN_OK;
}
