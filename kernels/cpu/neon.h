/* The primitives for 64-bit Arm: 32 registers of 4 floats. */
#ifndef SNN_KERNELS_CPU_NEON_H
#define SNN_KERNELS_CPU_NEON_H

#include <arm_neon.h>

#define LANES 4
#define TILE_SHAPES(X) X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(1, 4)
enum { MOST_ROWS = 5, MOST_PANELS = 1, ONE_ROW_PANELS = 4 };

#include "kernels/cpu/vector.h"

PRIMITIVE vector splat(float x)
{
    return vdupq_n_f32(x);
}

PRIMITIVE vector load_bytes(const uint8_t *bytes)
{
    uint32_t four;
    memcpy(&four, bytes, sizeof four);
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four)))));
}

PRIMITIVE vector fused(vector a, vector b, vector c)
{
    return vfmaq_f32(c, a, b);
}

PRIMITIVE vector root(vector x)
{
    return vsqrtq_f32(x);
}

PRIMITIVE vector at_least(vector x, vector bound)
{
    return vmaxq_f32(x, bound);
}

PRIMITIVE vector at_most(vector x, vector bound)
{
    return vminq_f32(x, bound);
}

PRIMITIVE vector if_positive(vector test, vector then, vector otherwise)
{
    return vbslq_f32(vcgtzq_f32(test), then, otherwise);
}

PRIMITIVE uint32_t nonzero_lanes(vector x)
{
    return vaddvq_u32((words)(x != 0) & (words){1, 2, 4, 8});
}

PRIMITIVE float sum_of_lanes(vector x)
{
    return vaddvq_f32(x);
}

PRIMITIVE float largest_lane(vector x)
{
    return vmaxvq_f32(x);
}

PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high)
{
    *low = vzip1q_f32(a, b);
    *high = vzip2q_f32(a, b);
}

#endif
