#include "format/os/thread.h"

#include <errno.h>
#include <fenv.h>
#include <process.h>
#include <stdlib.h>

#include <windows.h>

enum { STACK_BYTES = 8 << 20 /* as on Linux */ };

struct counter {
    SRWLOCK lock;
    CONDITION_VARIABLE raised;
    size_t count;
};

_Static_assert(sizeof(struct mutex) >= sizeof(SRWLOCK) &&
                   sizeof(struct semaphore) >= sizeof(struct counter) &&
                   sizeof(struct once) >= sizeof(INIT_ONCE),
               "each has room for the system's type");

struct start {
    void *(*run)(void *);
    void *argument;
    fenv_t environment;
};

/* As on POSIX, a thread rounds like the one that made it. Windows would start its x87 unit, on which MinGW
 * computes exp() and log(), at a lower precision. */
static unsigned WINAPI enter(void *given)
{
    const struct start start = *(struct start *)given;
    free(given);
    fesetenv(&start.environment);
    start.run(start.argument);
    return 0;
}

int snni_thread_start(struct thread *thread, void *(*run)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return ENOMEM;
    *start = (struct start){.run = run, .argument = argument};
    fegetenv(&start->environment);
    thread->opaque[0] =
        _beginthreadex(NULL, STACK_BYTES, enter, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread->opaque[0])
        free(start);
    return thread->opaque[0] ? 0 : EAGAIN;
}

void snni_thread_join(struct thread *thread)
{
    HANDLE handle = ULongToHandle((ULONG)thread->opaque[0]);
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
}

void snni_thread_yield(void)
{
    SwitchToThread();
}

uint64_t snni_process_id(void)
{
    return GetCurrentProcessId();
}

void snni_mutex_init(struct mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}

void snni_mutex_destroy(struct mutex *mutex)
{
    (void)mutex;
}

void snni_mutex_lock(struct mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void snni_mutex_unlock(struct mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

/* Unlike the system's semaphore, this one cannot fail to be made. */
void snni_semaphore_init(struct semaphore *semaphore)
{
    *(struct counter *)semaphore = (struct counter){SRWLOCK_INIT, CONDITION_VARIABLE_INIT, 0};
}

void snni_semaphore_destroy(struct semaphore *semaphore)
{
    (void)semaphore;
}

void snni_semaphore_post(struct semaphore *semaphore)
{
    struct counter *counter = (struct counter *)semaphore;
    AcquireSRWLockExclusive(&counter->lock);
    counter->count++;
    WakeConditionVariable(&counter->raised);
    ReleaseSRWLockExclusive(&counter->lock);
}

void snni_semaphore_wait(struct semaphore *semaphore)
{
    struct counter *counter = (struct counter *)semaphore;
    AcquireSRWLockExclusive(&counter->lock);
    while (counter->count == 0)
        SleepConditionVariableSRW(&counter->raised, &counter->lock, INFINITE, 0);
    counter->count--;
    ReleaseSRWLockExclusive(&counter->lock);
}

void snni_call_once(struct once *once, void (*function)(void))
{
    BOOL first = FALSE;
    InitOnceBeginInitialize((INIT_ONCE *)once, 0, &first, NULL);
    if (first) {
        function();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}
