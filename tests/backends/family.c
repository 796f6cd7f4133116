#include "tests/backends/family.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/numeric.h"
#include "tests/support/test.h"

enum { GROUP = 50, MAX_WORKERS = 16 };

/* The reference is slower than any back end, so problems are solved ahead on every core. */
struct group {
    const struct family *family;
    uint32_t first_seed, count;
    atomic_uint taken;
    struct problem *covers[GROUP][MAX_COVER];
};

static void *work(void *argument)
{
    struct group *group = argument;
    const struct family *family = group->family;
    for (uint32_t i = group->taken++; i < group->count; i = group->taken++) {
        const uint32_t seed = group->first_seed + i;
        struct problem *problem = family->make(seed);
        if (problem)
            problem_cover(problem, family->precisions ? family->precisions(seed) : IN_FP32, group->covers[i]);
    }
    return NULL;
}

static void solve(struct group *group)
{
    pthread_t workers[MAX_WORKERS];
    const size_t wanted = smaller((size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1, MAX_WORKERS);
    size_t started = 0;
    while (started < wanted && pthread_create(&workers[started], NULL, work, group) == 0)
        started++;
    work(group);
    while (started > 0)
        pthread_join(workers[--started], NULL);
}

struct tally try_all(struct family family, uint32_t first, uint32_t last)
{
    struct tally tally = {0};
    for (uint32_t seed = first; seed <= last && !tally.device_lost; seed += GROUP) {
        struct group group = {&family, seed, (uint32_t)smaller(GROUP, last - seed + 1), 0, {{0}}};
        solve(&group);
        for (uint32_t i = 0; i < group.count; i++) {
            ck_assert_msg(group.covers[i][0], "%s: there is no tame problem for seed %u", family.title,
                          seed + i);
            tally.problems += !tally.device_lost;
            if (family.precisions && group.covers[i][0]->precisions != family.precisions(seed + i) &&
                !group.covers[i][1])
                printf("%s: seed %u has no smooth stand-in\n", family.title, seed + i);
            for (size_t j = 0; j < MAX_COVER; j++) {
                if (group.covers[i][j] && !tally.device_lost)
                    family.attempt(group.covers[i][j], &tally);
                problem_free(group.covers[i][j]);
            }
        }
    }
    print_tally(&tally, family.title);
    ck_assert_msg(!tally.device_lost, "the device was lost at seed %u", first + tally.problems - 1);
    ck_assert_uint_eq(tally.failures, 0);
    return tally;
}
