/* Threads, and what they wait on. Each struct is room for the system's own type, and must not be moved. */
#ifndef SNN_FORMAT_OS_THREAD_H
#define SNN_FORMAT_OS_THREAD_H

#include <stdint.h>

struct thread {
    uint64_t opaque[1];
};

/* The thread blocks every signal, so that the program's handlers run on its own. Returns 0 or an errno. */
int snni_thread_start(struct thread *thread, void *(*run)(void *), void *argument);
void snni_thread_join(struct thread *thread);

/* Offers the core to any other thread that wants it. */
void snni_thread_yield(void);

/* Differs in the child of a fork(), which has none of its parent's other threads. */
uint64_t snni_process_id(void);

struct mutex {
    uint64_t opaque[8];
};

void snni_mutex_init(struct mutex *mutex);
void snni_mutex_destroy(struct mutex *mutex);
void snni_mutex_lock(struct mutex *mutex);
void snni_mutex_unlock(struct mutex *mutex);

/* Starts at 0. A signal may end a wait early. */
struct semaphore {
    uint64_t opaque[4];
};

void snni_semaphore_init(struct semaphore *semaphore);
void snni_semaphore_destroy(struct semaphore *semaphore);
void snni_semaphore_post(struct semaphore *semaphore);
void snni_semaphore_wait(struct semaphore *semaphore);

/* Starts as {0}. */
struct once {
    uint64_t opaque[2];
};

void snni_call_once(struct once *once, void (*function)(void));

#endif
