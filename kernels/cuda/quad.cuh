/* Quads, and loops that deal the quads of a rectangle out to the threads of a block. */
#ifndef SNN_KERNELS_CUDA_QUAD_CUH
#define SNN_KERNELS_CUDA_QUAD_CUH

#include "kernels/cuda/launches.h"
#include "kernels/cuda/primitives.cuh"

DEVICE int lane_index()
{
    return thread_index() & (WARP - 1);
}

DEVICE int warp_index()
{
    return thread_index() >> 5;
}

DEVICE int low_bits(int value, int count)
{
    return value & ((1 << count) - 1);
}

DEVICE int quotient(int dividend, divisor by)
{
    return (int)((uint64_t)(uint32_t)dividend * by.inverse >> 31);
}

DEVICE float *element(matrix of, int row, int column)
{
    return of.at + (int64_t)row * of.pitch + column;
}

DEVICE float4 quad_of(float value)
{
    return make_float4(value, value, value, value);
}

DEVICE float4 &quad_at(float *at)
{
    return *reinterpret_cast<float4 *>(at);
}

DEVICE float4 quad_at(const float *at)
{
    return *reinterpret_cast<const float4 *>(at);
}

/* f(a[i], b[i]) for each of the four. */
template <class F> DEVICE float4 zip(float4 a, float4 b, F f)
{
    return make_float4(f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w));
}

DEVICE float4 operator+(float4 a, float4 b)
{
    return zip(a, b, [](float x, float y) { return x + y; });
}

DEVICE float4 operator*(float4 a, float4 b)
{
    return zip(a, b, [](float x, float y) { return x * y; });
}

DEVICE float4 shuffle_quad(float4 quad, int lane_mask)
{
    return make_float4(shuffle_xor(quad.x, lane_mask), shuffle_xor(quad.y, lane_mask),
                       shuffle_xor(quad.z, lane_mask), shuffle_xor(quad.w, lane_mask));
}

/* Calls visit(row, column) once for each quad of a rectangle. Neighbouring threads get neighbouring quads. */
template <int THREADS, class F> DEVICE void each_quad(int rows, divisor quads, F visit)
{
    NO_UNROLL
    for (int item = thread_index(); item < rows * quads.value; item += THREADS) {
        const int row = quotient(item, quads);
        visit(row, 4 * (item - row * quads.value));
    }
}

/* Combines the values of the lanes that hold the columns of a row that is `width` wide, in a fixed order.
 * Each of those lanes gets the result. */
template <class F> DEVICE float across_row(float value, int width, F combine)
{
    UNROLL
    for (int distance = 1; distance < WARP; distance *= 2)
        if (distance < width)
            value = combine(value, shuffle_xor(value, distance));
    return value;
}

DEVICE float row_sum(float value, int width)
{
    return across_row(value, width, [](float a, float b) { return a + b; });
}

DEVICE float row_max(float value, int width)
{
    return across_row(value, width, [](float a, float b) { return fmaxf(a, b); });
}

#endif
