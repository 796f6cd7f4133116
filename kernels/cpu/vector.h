/* The vector layer. An instruction set's header defines LANES, includes this, and defines the primitives
 * declared here. Vectors take C's arithmetic operators, and a scalar operand fills every lane. */
#ifndef SNN_KERNELS_CPU_VECTOR_H
#define SNN_KERNELS_CPU_VECTOR_H

#include <string.h>

#include "kernels/cpu/kernels.h"

#define PRIMITIVE static inline __attribute__((always_inline))

/* For a loop with constant bounds over an array that has to stay in registers. */
#if defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define UP_TO_6_ROWS(X, panels) X(1, panels) X(2, panels) X(3, panels) X(4, panels) X(5, panels) X(6, panels)

enum { PANEL_VECTORS = PANEL / LANES };

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vector __attribute__((vector_size(4 * LANES), aligned(4)));

PRIMITIVE vector splat(float x);
PRIMITIVE vector load_bytes(const uint8_t *bytes);
PRIMITIVE vector fused(vector a, vector b, vector c); /* a * b + c */
PRIMITIVE vector root(vector x);                      /* to within a unit in the last place, or 1e-19 */
PRIMITIVE vector at_least(vector x, vector bound);    /* a NaN in x stays */
PRIMITIVE vector at_most(vector x, vector bound);     /* likewise */
PRIMITIVE vector if_positive(vector test, vector then, vector otherwise);
PRIMITIVE uint32_t nonzero_lanes(vector x); /* a bit for each lane; a NaN is not zero */
PRIMITIVE float sum_of_lanes(vector x);
PRIMITIVE float largest_lane(vector x);
PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high); /* a0 b0 a1 b1 ... */

PRIMITIVE vector load(const float *from)
{
    return *(const unaligned_vector *)from;
}

PRIMITIVE void store(float *to, vector x)
{
    *(unaligned_vector *)to = x;
}

/* Where vector v of a row starts, when its panels lie `panel` floats apart. */
PRIMITIVE size_t vector_at(size_t v, size_t panel)
{
    return v / PANEL_VECTORS * panel + v % PANEL_VECTORS * LANES;
}

PRIMITIVE words lane_numbers(void)
{
    static const uint32_t numbers[PANEL] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    words lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

PRIMITIVE vector to_floats(words x)
{
    return __builtin_convertvector((integers)x, vector);
}

/* The first `count` lanes of x, or all if it has fewer, and `padding` in the rest. */
PRIMITIVE vector first_lanes(vector x, size_t count, float padding)
{
    return count >= LANES ? x : if_positive(to_floats((uint32_t)count - lane_numbers()), x, splat(padding));
}

PRIMITIVE size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

#endif
