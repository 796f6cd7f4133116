/* Stacks, and the switch from one to another. */
#ifndef SNN_TESTS_EMULATOR_FIBER_H
#define SNN_TESTS_EMULATOR_FIBER_H

#include <stddef.h>

/* All zeros stands for the stack of the thread that first switches away from it. */
struct fiber {
    void *stack_pointer;
    char *stack;
    size_t stack_size;
};

/* Makes the next switch to `fiber` call `entry`, which never returns. Drops what the fiber was doing. */
void fiber_reset(struct fiber *fiber, void (*entry)(void));

/* An entry function's first call. */
void fiber_entered(void);

void fiber_switch(struct fiber *from, struct fiber *to);

#endif
