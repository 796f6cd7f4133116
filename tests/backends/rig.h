/* Runs problems on the device under test, through runtime/device/device.h alone. docs/internals/testing.md
 * lists the environment variables that choose the device and the cases. */
#ifndef SNN_TESTS_BACKENDS_RIG_H
#define SNN_TESTS_BACKENDS_RIG_H

#include "runtime/device/device.h"
#include "tests/reference/problem.h"

struct options {
    bool gpu;
    bool small;   /* shapes and runs that the emulator gets through quickly */
    bool verbose; /* a line for every trial */
    uint32_t first_seed, last_seed;
    uint32_t variants;    /* the most to try of one strategy on one problem */
    uint32_t precisions;  /* a bit for each to try */
    const char *strategy; /* the only one to try, or NULL */
};

extern struct options options;

/* A way to plan and run a problem. */
struct setup {
    struct plan_settings settings;
    uint32_t threads;
    enum precision precision;
    bool specializes; /* a run that is cut does, after its first call */
};

struct setup default_setup(void);

const struct device *device_under_test(void);

/* A back end with a plan reserved. It lasts until the next one is made. */
struct rig {
    struct backend *backend;
    const struct backend_calls *calls;
    const struct plan *plan;
};

/* SNN_ERROR_UNSUPPORTED if the device or the strategy declines. rig_plan() reserves nothing. */
snn_status rig_plan(const struct graph *graph, struct request request, const struct setup *setup,
                    struct rig *rig);
snn_status rig_reserve(const struct graph *graph, struct request request, const struct setup *setup,
                       struct rig *rig);

/* Opens the device anew after it has failed. False if it is lost. */
bool rig_recover(void);

struct request request_for(const struct problem *problem);

/* Uploads the problem's weights and moments, and binds its examples. */
snn_status rig_load(const struct rig *rig, const struct problem *problem);

enum { MAX_SETUPS = 256 };

/* Lists a setup for each variant that accepts, up to options.variants of a strategy: the planner's own, and
 * others that `seed` picks. A strategy that computes in fp32 although it may round is left out. */
size_t list_variants(const struct graph *graph, struct request request, uint32_t seed, struct setup *setups);

/* ---- Results ---- */

/* Floats that start as NaN, between guards. */
float *guarded_floats(size_t count);
bool guards_hold(const float *floats, size_t count);
void guarded_free(float *floats);

/* Both are to be freed. */
double *widened(const float *floats, size_t count);
float *narrowed(const double *doubles, size_t count);

/* relative_error() of floats. */
double error_of(const float *got, const double *want, const double *start, size_t count);

/* Ends the test as skipped on a CPU. */
void needs_a_gpu(void);

#endif
