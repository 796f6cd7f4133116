/* The matmul of weights that are bytes. It has instructions of its own, and so is in no table of kernels. */
#ifndef SNN_KERNELS_CPU_INT8_INT8_H
#define SNN_KERNELS_CPU_INT8_INT8_H

#include "kernels/cpu/kernels.h"

/* A panel of weights is rows of a cache line, with 4 bytes for each of its 16 units:
 *
 *     | scales, as floats | sums of the codes | codes of inputs 0-3 | codes of inputs 4-7 | ...
 *
 * Codes are from -127 to 127, and 0 past the last input. */
enum { QUAD = 4 };
enum { SCALES_ROW, CODE_SUMS_ROW, FIRST_CODES_ROW };

/* The stack holds a few rows of this many bytes, and no sum of them comes near overflow. */
enum { MOST_INT8_INPUTS = 4096 };

/* As matmul(), for such a b and an `a_step` of 1. Each row of `a` is rounded to bytes on its own. Every
 * instruction set gives the same bits. */
typedef void int8_matmul_fn(const struct matmul *matmul);

/* The fastest that this processor has beside those kernels. */
int8_matmul_fn *snni_int8_matmul(const struct cpu_kernels *kernels);

int8_matmul_fn snni_plain_int8_matmul, snni_neon_int8_matmul, snni_avx2_int8_matmul, snni_avx512_int8_matmul,
    snni_wasm_int8_matmul;

#endif
