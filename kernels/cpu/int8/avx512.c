/* The int8 matmul for AVX-512 with VNNI, which takes unsigned inputs. */
#include "kernels/cpu/avx512.h"

enum { LEAST_BYTE = 0, INT8_ROWS = 6, INT8_PANELS = 4 };

PRIMITIVE integers add_quads(integers sums, integers bytes, integers codes)
{
    return (integers)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)bytes, (__m512i)codes);
}

#define INT8_MATMUL snni_avx512_int8_matmul
#include "kernels/cpu/int8/matmul.h"
