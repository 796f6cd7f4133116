/* The int8 matmul for any processor. */
#include "kernels/cpu/plain.h"

enum { LEAST_BYTE = -128, INT8_ROWS = 1, INT8_PANELS = 1 };

typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t unsigned_shorts __attribute__((vector_size(4 * LANES)));

PRIMITIVE shorts even_bytes(integers x)
{
    return (shorts)((unsigned_shorts)x << 8) >> 8;
}

/* A pair of products is at most 2 * 128 * 127, which 16 bits hold. */
PRIMITIVE integers add_quads(integers sums, integers bytes, integers codes)
{
    const shorts pairs = even_bytes(bytes) * even_bytes(codes) + ((shorts)bytes >> 8) * ((shorts)codes >> 8);
    return sums + ((integers)((words)pairs << 16) >> 16) + ((integers)pairs >> 16);
}

#define INT8_MATMUL snni_plain_int8_matmul
#include "kernels/cpu/int8/matmul.h"
