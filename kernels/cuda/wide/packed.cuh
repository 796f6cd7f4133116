/* What the planes of a packed matrix hold, where they lie, and how quads are written there.
 *
 * EXACT_PLANES add up to the value: each holds what those before it have rounded away.
 *
 * TF32_PLANES are each multiplied only by their like. Where the first planes of x and y hold x - e and y - f,
 * the second hold (x + 16 e) / 4 and (y + 16 f) / 4. The errors then cancel to first order:
 *
 *     (x - e) (y - f) + (x + 16 e) (y + 16 f) / 16 = 17/16 x y + 17 e f
 *
 * With the second planes' own rounding, a product is off by at most 3 parts in 4,096, and TF32's by 4. */
#ifndef SNN_KERNELS_CUDA_WIDE_PACKED_CUH
#define SNN_KERNELS_CUDA_WIDE_PACKED_CUH

#include "kernels/cuda/quad.cuh"
#include "kernels/cuda/wide/launches.h"

/* What the next plane is rounded from, after one that was rounded from `value` to `kept`. The scale
 * comes last, so that no float overflows on the way. */
DEVICE float next_plane(int planes, float value, float kept)
{
    return fmaf(planes == TF32_PLANES ? 17.0F / 16 : 1, value, -kept) * (planes == TF32_PLANES ? 4.0F : 1);
}

/* What a plane is multiplied by where the other factor is 1. */
DEVICE float plane_weight(int planes, int plane)
{
    return planes == TF32_PLANES && plane == 1 ? 0.25F : 1;
}

/* For a sum of products of TF32_PLANES. A sum that was exact stays so, since the float is within 2^-28 of
 * 16/17. Adding 0 keeps the compiler from fusing it with the next sum, which would spoil that. */
DEVICE float without_gain(float sum)
{
    return fmaf(sum, 16.0F / 17, 0);
}

/* Its first plane. `down` and `across` count squares. */
DEVICE char *square_at(const packed &of, int down, int across)
{
    return of.at + (size_t)down * of.pitch + (size_t)(across * of.planes) * SQUARE_BYTES;
}

DEVICE char *element(const packed &of, int row, int column)
{
    return square_at(of, row >> 6, column >> 6) + within_square(row & (SQUARE - 1), column & (SQUARE - 1));
}

template <number_format FORMAT> DEVICE uint2 pack_quad(float4 quad)
{
    return {pack_halves<FORMAT>(quad.x, quad.y), pack_halves<FORMAT>(quad.z, quad.w)};
}

template <number_format FORMAT> DEVICE float4 unpack_quad(uint2 words)
{
    const float2 low = unpack_halves<FORMAT>(words.x), high = unpack_halves<FORMAT>(words.y);
    return make_float4(low.x, low.y, high.x, high.y);
}

/* Writes every plane of each quad. place(i) is where the first plane of quads[i] goes. Spoils the quads. */
template <int COUNT, class F> DEVICE void store_packed(const packed &to, float4 (&quads)[COUNT], F place)
{
    if (to.fp16) {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            *reinterpret_cast<uint2 *>(place(i)) = pack_quad<FP16>(quads[i]);
        return;
    }
    UNROLL
    for (int plane = 0; plane < EXACT_PLANES; plane++) {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            *reinterpret_cast<uint2 *>(place(i) + plane * SQUARE_BYTES) = pack_quad<BF16>(quads[i]);
        if (plane + 1 == to.planes)
            return;
        UNROLL
        for (int i = 0; i < COUNT; i++)
            quads[i] = zip(quads[i], unpack_quad<BF16>(pack_quad<BF16>(quads[i])),
                           [&](float value, float kept) { return next_plane(to.planes, value, kept); });
    }
}

DEVICE void store_packed(const packed &to, int row, int column, float4 quad)
{
    float4 quads[1] = {quad};
    char *place = element(to, row, column);
    store_packed(to, quads, [&](int) { return place; });
}

/* A block owns a square, and a thread one quad in every 16th row of it. */
DEVICE void pack_square(const pack_launch &launch)
{
    constexpr int ROWS = BLOCK_THREADS / (SQUARE / 4), COUNT = SQUARE / ROWS;
    const int row = block_index() / launch.across * SQUARE + (thread_index() >> 4);
    const int column = block_index() % launch.across * SQUARE + 4 * low_bits(thread_index(), 4);
    follow_last_launch();
    const float4 factor = quad_of(launch.scale ? loss_factor(launch.scale, launch.step) : 1);
    float4 quads[COUNT];
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        const bool live = row + i * ROWS < launch.rows && column < launch.from.pitch;
        quads[i] = live ? factor * quad_at(element(launch.from, row + i * ROWS, column)) : quad_of(0);
    }
    char *first = element(launch.to, row, column);
    store_packed(launch.to, quads, [&](int i) { return first + i * ROWS * LINE_BYTES; });
}

#endif
