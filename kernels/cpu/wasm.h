/* The primitives for WebAssembly's 128-bit SIMD, which has no fused multiply-add. The tiles fit the 16
 * registers that an engine has on x86. */
#ifndef SNN_KERNELS_CPU_WASM_H
#define SNN_KERNELS_CPU_WASM_H

#include <wasm_simd128.h>

#define LANES 4
#define TILE_SHAPES(X) X(1, 1) X(2, 1) X(1, 2)
enum { MOST_ROWS = 2, MOST_PANELS = 1, ONE_ROW_PANELS = 2 };

#include "kernels/cpu/vector.h"

PRIMITIVE vector splat(float x)
{
    return (vector)wasm_f32x4_splat(x);
}

PRIMITIVE vector load_bytes(const uint8_t *bytes)
{
    const v128_t shorts = wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(bytes));
    return (vector)wasm_f32x4_convert_i32x4(wasm_u32x4_extend_low_u16x8(shorts));
}

PRIMITIVE vector fused(vector a, vector b, vector c)
{
    return a * b + c;
}

PRIMITIVE vector root(vector x)
{
    return (vector)wasm_f32x4_sqrt((v128_t)x);
}

PRIMITIVE vector at_least(vector x, vector bound)
{
    return (vector)wasm_f32x4_pmax((v128_t)x, (v128_t)bound);
}

PRIMITIVE vector at_most(vector x, vector bound)
{
    return (vector)wasm_f32x4_pmin((v128_t)x, (v128_t)bound);
}

PRIMITIVE vector if_positive(vector test, vector then, vector otherwise)
{
    return (vector)wasm_v128_bitselect((v128_t)then, (v128_t)otherwise, test > 0);
}

PRIMITIVE uint32_t nonzero_lanes(vector x)
{
    return wasm_i32x4_bitmask(x != 0);
}

PRIMITIVE float sum_of_lanes(vector x)
{
    x += __builtin_shufflevector(x, x, 2, 3, 0, 1);
    return x[0] + x[1];
}

PRIMITIVE float largest_lane(vector x)
{
    x = at_least(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
    return at_least(x, __builtin_shufflevector(x, x, 1, 0, 3, 2))[0];
}

PRIMITIVE void interleave(vector a, vector b, vector *low, vector *high)
{
    *low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    *high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
}

#endif
