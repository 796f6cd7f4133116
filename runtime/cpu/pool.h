/* Threads that help the caller with one job after another. They spin between jobs, and sleep once they are
 * told to rest. A part that its helper has not started by the time the caller is free, the caller does
 * itself. So a helper that is slow to wake, has lost its core, or was left behind by fork() holds nothing up.
 */
#ifndef SNN_RUNTIME_CPU_POOL_H
#define SNN_RUNTIME_CPU_POOL_H

#include <snn.h>

struct pool;

typedef void job_fn(void *context, size_t part);

/* Starts threads - 1 helpers. */
snn_status snni_pool_create(size_t threads, struct pool **result);
void snni_pool_free(struct pool *pool);

/* Calls `job` for a part for each thread, and returns when all are done. Helpers are in the kernels'
 * floating-point mode. */
void snni_pool_run(struct pool *pool, job_fn *job, void *context);

/* Lets the helpers sleep until the next job. */
void snni_pool_rest(struct pool *pool);

#endif
