/* The threads of a test's process, as the kernel lists them. */
#ifndef SNN_TESTS_CPU_TASKS_H
#define SNN_TESTS_CPU_TASKS_H

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/test.h"

/* All of them; with a `state`, only those in it. */
static inline size_t count_threads(char state)
{
    glob_t tasks;
    size_t count = 0;
    ck_assert_int_eq(glob("/proc/self/task/*/stat", 0, NULL, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char found = 0;
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        count += file && fscanf(file, "%*s (%*[^)]) %c", &found) == 1 && (!state || found == state);
        if (file)
            fclose(file);
    }
    globfree(&tasks);
    return count;
}

/* One that spun for good would be running or runnable at every look. */
static inline void wait_for_helpers_to_sleep(void)
{
    for (int looks = 0; count_threads('R') > 1; looks++) {
        ck_assert_int_lt(looks, 5000);
        usleep(1000);
    }
}

#endif
