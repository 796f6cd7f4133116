/* Tries a range of seeds of one kind of network. */
#ifndef SNN_TESTS_BACKENDS_FAMILY_H
#define SNN_TESTS_BACKENDS_FAMILY_H

#include "tests/backends/trial.h"

/* Networks of one kind, and how to try them. */
struct family {
    const char *title;
    struct problem *(*make)(uint32_t seed);
    void (*attempt)(const struct problem *, struct tally *);
    uint32_t (*precisions)(uint32_t seed); /* NULL for fp32 alone */
};

/* Prints the tally, and fails the test if any trial did. */
struct tally try_all(struct family family, uint32_t first, uint32_t last);

#endif
