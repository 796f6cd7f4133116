#include "format/os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

_Static_assert(sizeof(struct thread) >= sizeof(pthread_t) &&
                   sizeof(struct mutex) >= sizeof(pthread_mutex_t) &&
                   sizeof(struct semaphore) >= sizeof(sem_t) && sizeof(struct once) >= sizeof(pthread_once_t),
               "each has room for the system's type");
_Static_assert(PTHREAD_ONCE_INIT == 0, "a struct once starts as zeros");

int snni_thread_start(struct thread *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create((pthread_t *)thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void snni_thread_join(struct thread *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
}

void snni_thread_yield(void)
{
    sched_yield();
}

uint64_t snni_process_id(void)
{
    return (uint64_t)getpid();
}

void snni_mutex_init(struct mutex *mutex)
{
    pthread_mutex_init((pthread_mutex_t *)mutex, NULL);
}

void snni_mutex_destroy(struct mutex *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

void snni_mutex_lock(struct mutex *mutex)
{
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void snni_mutex_unlock(struct mutex *mutex)
{
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

void snni_semaphore_init(struct semaphore *semaphore)
{
    sem_init((sem_t *)semaphore, 0, 0);
}

void snni_semaphore_destroy(struct semaphore *semaphore)
{
    sem_destroy((sem_t *)semaphore);
}

void snni_semaphore_post(struct semaphore *semaphore)
{
    sem_post((sem_t *)semaphore);
}

void snni_semaphore_wait(struct semaphore *semaphore)
{
    sem_wait((sem_t *)semaphore);
}

void snni_call_once(struct once *once, void (*function)(void))
{
    pthread_once((pthread_once_t *)once, function);
}
