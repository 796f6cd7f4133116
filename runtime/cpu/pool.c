#include "runtime/cpu/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "format/base/error.h"
#include "format/base/memory.h"
#include "format/os/clock.h"
#include "format/os/thread.h"
#include "kernels/cpu/mode.h"

/* Tens of microseconds of spinning, after which a thread offers its core to any other that wants it. */
enum { PATIENT_SPINS = 1024 };

/* A helper that keeps the caller waiting for this many seconds more than a part takes has lost its core in
 * the middle of one. The machine is busy, so the caller goes on alone for so many times the wait. */
static const double LEAST_STALL = 5e-4, MOST_STALL = 0.02, ALONE_FOR_STALLS = 16;

/* The caller moves a part from DONE to POSTED. Whoever moves it on to TAKEN runs it. */
enum part_state { PART_DONE, PART_POSTED, PART_TAKEN };

/* A semaphore, unlike a mutex, has no owner for fork() to lose. */
struct helper {
    _Alignas(CACHE_LINE) atomic_int state;
    job_fn *job;
    void *context;
    size_t part;
    struct pool *pool;
    struct semaphore alarm;
    struct thread thread;
};

struct pool {
    atomic_bool awake, closing;
    double alone_until;
    uint64_t process; /* that the helpers live in */
    size_t count;
    struct helper helpers[];
};

static void spin(unsigned *spins)
{
    if (++*spins > PATIENT_SPINS) {
        snni_thread_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool take_and_run(struct helper *helper)
{
    int posted = PART_POSTED;
    if (atomic_load_explicit(&helper->state, memory_order_relaxed) != PART_POSTED ||
        !atomic_compare_exchange_strong(&helper->state, &posted, PART_TAKEN))
        return false;
    helper->job(helper->context, helper->part);
    atomic_store_explicit(&helper->state, PART_DONE, memory_order_release);
    return true;
}

static void *help(void *argument)
{
    struct helper *helper = argument;
    enter_kernel_mode();
    while (!atomic_load(&helper->pool->closing)) {
        snni_semaphore_wait(&helper->alarm);
        for (unsigned spins = 0; atomic_load_explicit(&helper->pool->awake, memory_order_relaxed);
             spin(&spins))
            if (take_and_run(helper))
                spins = 0;
    }
    return NULL;
}

snn_status snni_pool_create(size_t threads, struct pool **result)
{
    struct pool *pool = snni_allocate_aligned(1, sizeof *pool + (threads - 1) * sizeof(struct helper));
    if (!pool)
        return SNN_ERROR_MEMORY;
    pool->process = snni_process_id();
    for (; pool->count < threads - 1; pool->count++) {
        struct helper *helper = &pool->helpers[pool->count];
        helper->pool = pool;
        helper->part = pool->count + 1;
        snni_semaphore_init(&helper->alarm);
        if (snni_thread_start(&helper->thread, help, helper) != 0) {
            snni_pool_free(pool);
            return snni_fail(SNN_ERROR_MEMORY, "the system cannot start %zu threads; --threads sets fewer",
                             threads);
        }
    }
    *result = pool;
    return SNN_OK;
}

void snni_pool_free(struct pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    for (size_t i = 0; pool->process == snni_process_id() && i < pool->count; i++) {
        snni_semaphore_post(&pool->helpers[i].alarm);
        snni_thread_join(&pool->helpers[i].thread);
        snni_semaphore_destroy(&pool->helpers[i].alarm);
    }
    free(pool);
}

void snni_pool_rest(struct pool *pool)
{
    atomic_store(&pool->awake, false);
}

static void post(struct pool *pool, job_fn *job, void *context)
{
    for (size_t i = 0; i < pool->count; i++) {
        pool->helpers[i].job = job;
        pool->helpers[i].context = context;
        atomic_store_explicit(&pool->helpers[i].state, PART_POSTED, memory_order_release);
    }
    if (atomic_load_explicit(&pool->awake, memory_order_relaxed))
        return;
    atomic_store(&pool->awake, true);
    for (size_t i = 0; i < pool->count; i++)
        snni_semaphore_post(&pool->helpers[i].alarm);
}

void snni_pool_run(struct pool *pool, job_fn *job, void *context)
{
    const double start = snni_os_seconds();
    if (start < pool->alone_until) {
        for (size_t part = 0; part <= pool->count; part++)
            job(context, part);
        return;
    }
    post(pool, job, context);
    job(context, 0);
    for (size_t i = 0; i < pool->count; i++)
        take_and_run(&pool->helpers[i]);

    const double done = snni_os_seconds();
    unsigned spins = 0;
    for (size_t i = 0; i < pool->count; i++)
        while (atomic_load_explicit(&pool->helpers[i].state, memory_order_acquire) != PART_DONE)
            spin(&spins);
    const double stall = spins > PATIENT_SPINS ? snni_os_seconds() - done : 0;
    if (stall > LEAST_STALL + (done - start)) {
        pool->alone_until = done + stall + ALONE_FOR_STALLS * (stall < MOST_STALL ? stall : MOST_STALL);
        snni_pool_rest(pool);
    }
}
