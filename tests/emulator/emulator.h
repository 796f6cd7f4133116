/* What a test can ask of the stand-in driver, and tell it, beyond the CUDA API. */
#ifndef SNN_TESTS_EMULATOR_EMULATOR_H
#define SNN_TESTS_EMULATOR_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct chip {
    const char *key, *name;
    int capability, multiprocessors;
    int shared_bytes; /* the most that a block may have */
    int memory_gib;
    int cluster_blocks; /* the most in a cluster; 0 for none */
};

/* The settings start as the environment variables SNN_EMULATOR_* say, and can be changed between calls. */
struct emulator {
    struct chip chip;      /* _CHIP, _MULTIPROCESSORS */
    int devices;           /* _DEVICES */
    int driver_version;    /* _DRIVER */
    size_t memory_bytes;   /* _MEMORY */
    uint64_t seed;         /* _SEED: shuffles blocks, warps and lanes; 0 runs them in order */
    char failing_name[40]; /* _FAIL=NAME:N, NAME or N: the Nth call, of one function or of any, fails */
    long failing_call;     /* counts down, and the call that takes it to 0 fails */
    int failing_result;    /* with this CUresult; 0 for a lack of memory in allocations, and else an unknown
                              error */
    int compute_mode;      /* a CUcomputemode */
    bool skips_kernels;    /* for tests that make the same calls many times, and look at no result */

    const char *failed; /* the function that was last made to fail, without "cu" */
    long calls, launches;
    long allocations, copies,
        waits;       /* that were asked for; a wait is the host's, or a stream's for an event */
    long host_waits; /* of those, the host's */
    long objects;    /* retained contexts, allocations, modules, streams, graphs and events now alive */
    long complaints; /* misuses of the API and faults in kernels, each also a line on standard error */
    char complaint[400];
};

/* Exported by libcuda.so.1. */
struct emulator *emulator(void);

void emulator_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Memory that no one has written holds this: a NaN, and as an index far out of range. */
void emulator_poison(void *memory, size_t bytes);

/* Zeroed, or resized. Both end the program if there is no memory. */
void *emulator_allocate(size_t bytes);
void *emulator_resize(void *memory, size_t bytes);

#endif
