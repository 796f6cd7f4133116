/* The int8 matmul for WebAssembly. */
#include "kernels/cpu/wasm.h"

enum { LEAST_BYTE = -128, INT8_ROWS = 2, INT8_PANELS = 1 };

PRIMITIVE v128_t odd_bytes(v128_t x)
{
    return wasm_i16x8_shr(x, 8);
}

PRIMITIVE v128_t even_bytes(v128_t x)
{
    return odd_bytes(wasm_i16x8_shl(x, 8));
}

/* Its only dot product is of pairs of 16 bits. */
PRIMITIVE integers add_quads(integers sums, integers bytes, integers codes)
{
    return sums + wasm_i32x4_dot_i16x8(even_bytes(bytes), even_bytes(codes)) +
           wasm_i32x4_dot_i16x8(odd_bytes(bytes), odd_bytes(codes));
}

#define INT8_MATMUL snni_wasm_int8_matmul
#include "kernels/cpu/int8/matmul.h"
