/* Quads, and loops that deal the quads of a rectangle out to the threads of a block. */
#ifndef SNN_KERNELS_CUDA_QUAD_CUH
#define SNN_KERNELS_CUDA_QUAD_CUH

#include "kernels/cuda/known.cuh"
#include "kernels/cuda/launches.h"

DEVICE int lane_index()
{
    return thread_index() & (WARP - 1);
}

DEVICE int warp_index()
{
    return thread_index() >> 5;
}

/* Tells the compiler that all lanes agree on the value: branches on it then cost nothing extra. */
DEVICE int uniform(int value)
{
    return (int)bits_of(shuffle(float_from((uint32_t)value), 0));
}

DEVICE int uniform_warp_index()
{
    return uniform(warp_index());
}

DEVICE int low_bits(int value, int count)
{
    return value & ((1 << count) - 1);
}

DEVICE int quotient(int dividend, divisor by)
{
#ifdef KNOWN_LAUNCH /* which knows the value, though its inverse may be too large for that */
    return (int)((uint32_t)dividend / (uint32_t)by.value);
#else
    return (int)((uint64_t)(uint32_t)dividend * by.inverse >> 31);
#endif
}

DEVICE float *element(matrix of, int row, int column)
{
    return of.at + (int64_t)row * of.pitch + column;
}

DEVICE float *element(patch of, int row, int column)
{
    return shared_memory() + (of.offset + row * of.pitch + column);
}

DEVICE float *element(words of, int row, int word)
{
    return of.at + ((int64_t)row * of.row_step + (int64_t)word * of.word_step);
}

/* Bytes from the start of a swizzled square of halves, or from that of any row of it that is a multiple of 8.
 */
DEVICE int within_square(int row, int column)
{
    return row * LINE_BYTES + (2 * column ^ (row & 7) << 4);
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

DEVICE float4 operator-(float4 a, float4 b)
{
    return zip(a, b, [](float x, float y) { return x - y; });
}

/* Zero from element `live` on, whatever was there. */
DEVICE float4 live_part(float4 x, int live)
{
    return make_float4(live > 0 ? x.x : 0, live > 1 ? x.y : 0, live > 2 ? x.z : 0, live > 3 ? x.w : 0);
}

DEVICE float4 multiply_add(float4 a, float b, float4 c)
{
    return zip(a, c, [=](float x, float sum) { return fmaf(x, b, sum); });
}

DEVICE float4 shuffle_quad(float4 quad, int lane_mask)
{
    return make_float4(shuffle_xor(quad.x, lane_mask), shuffle_xor(quad.y, lane_mask),
                       shuffle_xor(quad.z, lane_mask), shuffle_xor(quad.w, lane_mask));
}

/* One thread's quads of a rectangle: `count` of them down one column, `stride` rows apart. */
struct walk {
    int row, column, stride, count;
    int most; /* that any thread has */
};

/* A row has at most BLOCK_THREADS quads. This divides, so it is for walks that are taken many times. */
DEVICE walk walk_over(int rows, int quads)
{
    if (quads == 0)
        return {};
    const int stride = BLOCK_THREADS / quads, row = thread_index() / quads;
    const int most = (rows + stride - 1) / stride,
              count = row < stride ? (rows - row + stride - 1) / stride : 0;
    const bool even = SPECIALIZED && rows * quads == most * BLOCK_THREADS;
    return {row, 4 * (thread_index() % quads), stride, even ? most : count, most};
}

/* Calls visit(row) for each of them. */
template <class F> DEVICE void each_row(const walk &quads, F visit)
{
    UNROLL_IF_KNOWN(4)
    for (int i = 0, row = quads.row; i < (SPECIALIZED ? quads.most : quads.count); i++, row += quads.stride)
        if (i < quads.count)
            visit(row);
}

/* Starts copying a rectangle into shared memory. Neighbouring threads take neighbouring quads. */
DEVICE void copy_rectangle(patch to, matrix from, int rows, divisor quads)
{
    const int from_gap = from.pitch - 4 * quads.value, to_gap = to.pitch - 4 * quads.value;
    UNROLL_TWICE
    for (int item = thread_index(); item < rows * quads.value; item += BLOCK_THREADS) {
        const int row = quotient(item, quads);
        copy_async(element(to, 0, 4 * item + row * to_gap), from.at + (4 * item + row * from_gap));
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

/* Every thread of a block of BLOCK_THREADS gives a value, and gets their sum. `room` is WARPS floats of
 * shared memory. */
DEVICE float block_sum(float value, float *room)
{
    const float of_warp = row_sum(value, WARP);
    if (lane_index() == 0)
        room[warp_index()] = of_warp;
    sync_block();
    return row_sum(room[lane_index() % WARPS], WARPS);
}

DEVICE float row_max(float value, int width)
{
    return across_row(value, width, [](float a, float b) { return fmaxf(a, b); });
}

#endif
