/* Runs independent tasks on threads: the members of a model, or the workers of a sweep. */
#ifndef SNN_RUNTIME_CPU_WORKERS_H
#define SNN_RUNTIME_CPU_WORKERS_H

#include <snn.h>

struct tasks {
    size_t count;
    snn_status (*run)(void *user, size_t index);
    snn_status (*idle)(void *user); /* called now and then while the caller waits for the others; or NULL */
    void *user;
};

/* The caller is one of the `threads`, and runs task 0. Each takes the next task as it comes free. After a
 * failure none is begun, and the call returns that failure once all have ended. */
snn_status snni_run_tasks(struct tasks tasks, size_t threads);

#endif
