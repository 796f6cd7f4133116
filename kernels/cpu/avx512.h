/* The primitives for AVX-512: 32 registers of 16 floats. */
#ifndef SNN_KERNELS_CPU_AVX512_H
#define SNN_KERNELS_CPU_AVX512_H

#include <float.h>
#include <immintrin.h>

#define LANES 16
#define TILE_SHAPES(X) UP_TO_6_ROWS(X, 1) UP_TO_6_ROWS(X, 2) UP_TO_6_ROWS(X, 3) UP_TO_6_ROWS(X, 4) X(1, 8)
enum { MOST_ROWS = 6, MOST_PANELS = 4, ONE_ROW_PANELS = 8 };

#include "kernels/cpu/vector.h"

PRIMITIVE vector splat(float x)
{
    return _mm512_set1_ps(x);
}

PRIMITIVE vector load_bytes(const uint8_t *bytes)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bytes)));
}

PRIMITIVE vector fused(vector a, vector b, vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}

/* An estimate and one step of Newton's method leave the divider, which is slow, free for Adam's division. */
PRIMITIVE vector root(vector x)
{
    x = at_most(at_least(x, splat(FLT_MIN)), splat(FLT_MAX));
    const vector inverse = _mm512_rsqrt14_ps(x), guess = x * inverse;
    return fused(fused(-guess, guess, x), 0.5F * inverse, guess);
}

PRIMITIVE vector at_least(vector x, vector bound)
{
    return _mm512_max_ps(bound, x);
}

PRIMITIVE vector at_most(vector x, vector bound)
{
    return _mm512_min_ps(bound, x);
}

PRIMITIVE vector if_positive(vector test, vector then, vector otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(test, splat(0), _CMP_GT_OQ), otherwise, then);
}

PRIMITIVE uint32_t nonzero_lanes(vector x)
{
    return _mm512_cmp_ps_mask(x, splat(0), _CMP_NEQ_UQ);
}

PRIMITIVE float sum_of_lanes(vector x)
{
    return _mm512_reduce_add_ps(x);
}

PRIMITIVE float largest_lane(vector x)
{
    return _mm512_reduce_max_ps(x);
}

PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high)
{
    const words places = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    *low = _mm512_permutex2var_ps(a, (__m512i)places, b);
    *high = _mm512_permutex2var_ps(a, (__m512i)(places + 8), b);
}

#endif
