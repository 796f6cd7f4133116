/* The int8 matmul for 64-bit Arm with the dot product instructions. */
#include "kernels/cpu/neon.h"

enum { LEAST_BYTE = -128, INT8_ROWS = 4, INT8_PANELS = 1 };

PRIMITIVE integers add_quads(integers sums, integers bytes, integers codes)
{
    return vdotq_s32(sums, (int8x16_t)bytes, (int8x16_t)codes);
}

#define INT8_MATMUL snni_neon_int8_matmul
#include "kernels/cpu/int8/matmul.h"
