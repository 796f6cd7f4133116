/* Threads that help the caller with one job after another. They spin between wake() and rest(), and sleep
 * otherwise. A part that its helper has not started by the time the caller is free, the caller does itself.
 * So a helper that is slow to wake, has lost its core, or was left behind by fork() holds nothing up. */
#ifndef SNN_RUNTIME_CPU_POOL_H
#define SNN_RUNTIME_CPU_POOL_H

#include <snn.h>

struct pool;

typedef void job_fn(void *context, size_t part);

/* Starts threads - 1 helpers. */
snn_status snni_pool_create(size_t threads, struct pool **pool);
void snni_pool_free(struct pool *pool);

void snni_pool_wake(struct pool *pool);
void snni_pool_rest(struct pool *pool);

/* Calls `job` for a part for each thread, in the kernels' floating-point mode if the caller is in it. Returns
 * when all are done. */
void snni_pool_run(struct pool *pool, job_fn *job, void *context);

#endif
