/* Lines of bytes in decimal, without a branch on the text. For every place in a piece of the line, vectors
 * work out the number that would end just before it; then the places that hold a delimiter are picked. */
#include <string.h>

#include "format/base/numeric.h"
#include "format/read/split.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum {
    LANES = 32,
    PIECE = BYTES_SLACK - LANES,
    BEHIND = 4, /* a byte's three digits, and what stands before them */
};

INLINE uint8_t mask(bool condition)
{
    return (uint8_t)-condition;
}

/* Written for the compiler to vectorise. False if the text is anything else than bytes between delimiters. */
INLINE bool read_places(const uint8_t *restrict text, size_t places, uint8_t delimiter,
                        uint8_t *restrict values, uint8_t *restrict ends)
{
    uint8_t wrong = 0;
    for (size_t i = 0; i < places; i++) {
        const uint8_t here = text[i + BEHIND], end = mask(here == delimiter);
        const uint8_t ones = text[i + 3] - '0', tens = text[i + 2] - '0', hundreds = text[i + 1] - '0';
        const uint8_t one = mask(ones < 10), two = one & mask(tens < 10), three = two & mask(hundreds < 10);
        const uint8_t four = three & mask((uint8_t)(text[i] - '0') < 10);
        const uint8_t low = (uint8_t)(ones + (tens & two) * 10), high = hundreds & three;
        values[i] = (uint8_t)(low + high * 100);
        ends[i] = end;

        const uint8_t large = four | mask(high > 2) | (mask(high == 2) & mask(low > 55));
        const uint8_t padded = (three & mask(hundreds == 0)) | (two & ~three & mask(tens == 0));
        wrong |= (end & (~one | large | padded)) | (~end & mask((uint8_t)(here - '0') > 9));
    }
    return !wrong;
}

typedef size_t pick_fn(const uint8_t *values, const uint8_t *ends, size_t places, uint8_t *bytes);

INLINE bool split(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count,
                  pick_fn *pick)
{
    /* The copy puts a delimiter before and after the line, and digits in the lanes that are left over. */
    uint8_t text[BEHIND + PIECE + LANES], values[PIECE], ends[PIECE];
    memset(text, delimiter, BEHIND);
    size_t found = 0;
    for (size_t done = 0; done <= length && found <= count; done += PIECE) {
        const size_t size = smaller(length - done, PIECE), places = round_up(smaller(size + 1, PIECE), LANES);
        memcpy(text + BEHIND, line + done, size);
        memset(text + BEHIND + size, '0', LANES);
        text[BEHIND + size] = (uint8_t)delimiter;
        if (!read_places(text, places, (uint8_t)delimiter, values, ends))
            return false;
        found += pick(values, ends, places, bytes + found);
        memcpy(text, text + PIECE, BEHIND);
    }
    return found == count;
}

/* Each value is stored, and is kept by moving on only where a number ends. */
static size_t pick_each(const uint8_t *values, const uint8_t *ends, size_t places, uint8_t *bytes)
{
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < places; i++) {
        bytes[count] = values[i];
        count += ends[i] & 1;
    }
    return count;
}

bool snni_split_bytes_portably(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count)
{
    return split(line, length, delimiter, bytes, count, pick_each);
}

#if defined(__x86_64__)
#define HASWELL __attribute__((target("avx2,bmi2,popcnt")))

HASWELL static size_t pick_eights(const uint8_t *values, const uint8_t *ends, size_t places, uint8_t *bytes)
{
    size_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < places; i += 8) {
        uint64_t eight, wanted;
        memcpy(&eight, values + i, 8);
        memcpy(&wanted, ends + i, 8);
        eight = _pext_u64(eight, wanted);
        memcpy(bytes + bits / 8, &eight, 8);
        bits += (size_t)__builtin_popcountll(wanted);
    }
    return bits / 8;
}

HASWELL static bool split_widely(const char *line, size_t length, char delimiter, uint8_t *bytes,
                                 size_t count)
{
    return split(line, length, delimiter, bytes, count, pick_eights);
}
#endif

bool snni_split_bytes(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count)
{
    if (length >= BEHIND * count)
        return false;
#if defined(__x86_64__)
    /* The first two Zens take a step for each bit that they extract. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam17h"))
        return split_widely(line, length, delimiter, bytes, count);
#endif
    return snni_split_bytes_portably(line, length, delimiter, bytes, count);
}
