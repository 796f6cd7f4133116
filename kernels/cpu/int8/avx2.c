/* The int8 matmul for AVX2. */
#include "kernels/cpu/avx2.h"

enum { LEAST_BYTE = -128, INT8_ROWS = 4, INT8_PANELS = 1 };

/* maddubs takes unsigned bytes, and saturates a pair of products at 32,767. So the inputs are signed, and
 * hand their signs to the codes: a pair is then at most 2 * 128 * 127. */
PRIMITIVE integers add_quads(integers sums, integers bytes, integers codes)
{
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)bytes),
                                               _mm256_sign_epi8((__m256i)codes, (__m256i)bytes));
    return sums + (integers)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

/* Left to itself, gcc moves the lanes one by one. */
#define HAS_STORE_BYTES
PRIMITIVE void store_bytes(uint8_t *to, words x)
{
    const __m256i fours = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((void *)to,
                     _mm_unpacklo_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1)));
}

#define INT8_MATMUL snni_avx2_int8_matmul
#include "kernels/cpu/int8/matmul.h"
