/* Lines of bytes in decimal, without a branch on the text. For every place in a piece of the line, vectors
 * work out the number that would end just before it; then the places that hold a delimiter are picked. */
#include <string.h>

#include "format/base/numeric.h"
#include "format/table/split.h"

enum {
    LANES = 16,
    PIECE = BYTES_SLACK,
    BEHIND = 4, /* a byte's three digits, and what stands before them */
};

typedef uint8_t lanes __attribute__((vector_size(LANES)));

static lanes load(const char *at)
{
    lanes vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

/* Returns the lanes in which the text is anything else than bytes between delimiters. */
static lanes read_lanes(const char *at, uint8_t delimiter, uint8_t *values, uint8_t *ends)
{
    const lanes here = load(at), end = (lanes)(here == delimiter);
    const lanes ones = load(at - 1) - '0', tens = load(at - 2) - '0', hundreds = load(at - 3) - '0';
    const lanes one = (lanes)(ones < 10), two = one & (lanes)(tens < 10),
                three = two & (lanes)(hundreds < 10);
    const lanes four = three & (lanes)(load(at - 4) - '0' < 10);
    const lanes low = ones + (tens & two) * 10, high = hundreds & three;
    const lanes value = low + high * 100, flag = end & 1;
    memcpy(values, &value, LANES);
    memcpy(ends, &flag, LANES);

    const lanes large = four | (lanes)(high > 2) | ((lanes)(high == 2) & (lanes)(low > 55));
    const lanes padded = (three & (lanes)(hundreds == 0)) | (two & ~three & (lanes)(tens == 0));
    return (end & (~one | large | padded)) | (~end & (lanes)(here - '0' > 9));
}

/* Each value is stored, and is kept by moving on only where a number ends. */
static size_t pick(const uint8_t *restrict values, const uint8_t *restrict ends, size_t length,
                   uint8_t *restrict bytes)
{
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < length; i++) {
        bytes[count] = values[i];
        count += ends[i];
    }
    return count;
}

bool snni_split_bytes(const char *line, size_t length, char delimiter, uint8_t *bytes, size_t count)
{
    /* The copy puts a delimiter before and after the line, and digits in the lanes that are left over. */
    char text[BEHIND + PIECE + LANES];
    uint8_t values[PIECE], ends[PIECE];
    memset(text, delimiter, BEHIND);
    size_t found = 0;
    for (size_t done = 0; done <= length && found <= count; done += PIECE) {
        const size_t size = smaller(length - done, PIECE), places = smaller(size + 1, PIECE);
        memcpy(text + BEHIND, line + done, size);
        memset(text + BEHIND + size, '0', LANES);
        text[BEHIND + size] = delimiter;
        lanes wrong = {0};
        for (size_t i = 0; i < places; i += LANES)
            wrong |= read_lanes(text + BEHIND + i, (uint8_t)delimiter, values + i, ends + i);
        if (memcmp(&wrong, &(lanes){0}, LANES) != 0)
            return false;
        found += pick(values, ends, places, bytes + found);
        memcpy(text, text + PIECE, BEHIND);
    }
    return found == count;
}
