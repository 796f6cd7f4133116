/* The primitives for any processor. The compiler maps vectors of 4 floats to what the target is sure to have.
 */
#ifndef SNN_KERNELS_CPU_PLAIN_H
#define SNN_KERNELS_CPU_PLAIN_H

#define LANES 4
#define TILE_SHAPES(X) X(1, 1) X(2, 1) X(1, 2)
enum { MOST_ROWS = 2, MOST_PANELS = 1, ONE_ROW_PANELS = 2 };

#include "kernels/cpu/vector.h"

PRIMITIVE vector blend(words mask, vector then, vector otherwise)
{
    return (vector)((mask & (words)then) | (~mask & (words)otherwise));
}

PRIMITIVE vector splat(float x)
{
    return (vector){x, x, x, x};
}

PRIMITIVE vector load_bytes(const uint8_t *bytes)
{
    return (vector){bytes[0], bytes[1], bytes[2], bytes[3]};
}

PRIMITIVE vector fused(vector a, vector b, vector c)
{
    return a * b + c;
}

PRIMITIVE vector root(vector x)
{
    return (vector){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

PRIMITIVE vector at_least(vector x, vector bound)
{
    return blend((words)(x < bound), bound, x);
}

PRIMITIVE vector at_most(vector x, vector bound)
{
    return blend((words)(x > bound), bound, x);
}

PRIMITIVE vector if_positive(vector test, vector then, vector otherwise)
{
    return blend((words)(test > 0), then, otherwise);
}

PRIMITIVE uint32_t nonzero_lanes(vector x)
{
    const words bits = (words)(x != 0) & (words){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}

PRIMITIVE float sum_of_lanes(vector x)
{
    return (x[0] + x[2]) + (x[1] + x[3]);
}

PRIMITIVE float largest_lane(vector x)
{
    x = at_least(x, (vector){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high)
{
    *low = (vector){a[0], b[0], a[1], b[1]};
    *high = (vector){a[2], b[2], a[3], b[3]};
}

#endif
