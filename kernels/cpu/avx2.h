/* The primitives for AVX2 with FMA: 16 registers of 8 floats. */
#ifndef SNN_KERNELS_CPU_AVX2_H
#define SNN_KERNELS_CPU_AVX2_H

#include <immintrin.h>

#define LANES 8
#define TILE_SHAPES(X) UP_TO_6_ROWS(X, 1) X(1, 4)
enum { MOST_ROWS = 6, MOST_PANELS = 1, ONE_ROW_PANELS = 4 };

#include "kernels/cpu/vector.h"

PRIMITIVE vector splat(float x)
{
    return _mm256_set1_ps(x);
}

PRIMITIVE vector load_bytes(const uint8_t *bytes)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)bytes)));
}

PRIMITIVE vector fused(vector a, vector b, vector c)
{
    return _mm256_fmadd_ps(a, b, c);
}

PRIMITIVE vector root(vector x)
{
    return _mm256_sqrt_ps(x);
}

PRIMITIVE vector at_least(vector x, vector bound)
{
    return _mm256_max_ps(bound, x);
}

PRIMITIVE vector at_most(vector x, vector bound)
{
    return _mm256_min_ps(bound, x);
}

PRIMITIVE vector if_positive(vector test, vector then, vector otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(test, splat(0), _CMP_GT_OQ));
}

PRIMITIVE uint32_t nonzero_lanes(vector x)
{
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(x, splat(0), _CMP_NEQ_UQ));
}

PRIMITIVE float sum_of_lanes(vector x)
{
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

PRIMITIVE float largest_lane(vector x)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return half[0] > half[1] ? half[0] : half[1];
}

PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high)
{
    const vector lows = _mm256_unpacklo_ps(a, b), highs = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(lows, highs, 0x20);
    *high = _mm256_permute2f128_ps(lows, highs, 0x31);
}

#endif
