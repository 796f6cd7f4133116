/* The argument of the small kernels that test the emulator itself. */
#ifndef SNN_TESTS_EMULATOR_SPECIMENS_H
#define SNN_TESTS_EMULATOR_SPECIMENS_H

#include <stdbool.h>

enum { SPECIMEN_THREADS = 128, SPECIMEN_FLOATS = 4 * SPECIMEN_THREADS };

struct specimen_launch {
    float *data; /* SPECIMEN_FLOATS, each its own index at the start */
    bool flawed; /* leaves out what the kernel's comment names */
};

#endif
