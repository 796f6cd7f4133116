/* A trial runs a problem twice. The first run must agree with the reference. The second is cut into several
 * calls, may differ in what should not matter, and must give the same bits. */
#ifndef SNN_TESTS_BACKENDS_TRIAL_H
#define SNN_TESTS_BACKENDS_TRIAL_H

#include "tests/backends/rig.h"

struct tally {
    uint32_t problems, trials, failures;
    uint32_t clustered; /* problems that were tried in a single cluster */
    bool device_lost;
    struct record {
        const char *strategy;
        uint32_t trials, failures;
        uint32_t tight; /* trials whose update had a bound of under a tenth */
        double worst_update, worst_forward;
        double nearest; /* the largest share of its bound that any error took */
        uint32_t nearest_seed;
    } records[PRECISIONS][MAX_VERDICTS];
};

/* Whether the device and the strategy take the problem. */
bool is_offered(const struct problem *problem, const struct setup *setup);

void try_setup(const struct problem *problem, const struct setup *setup, struct tally *tally);

/* The same, if the problem is made for the setup's precision and is offered. */
void try_if_offered(const struct problem *problem, const struct setup *setup, struct tally *tally);

/* Tries every strategy in every precision, and some of the plan's switches, and prints a line for each trial
 * that fails. */
void try_problem(const struct problem *problem, struct tally *tally);

void print_tally(const struct tally *tally, const char *title);

#endif
