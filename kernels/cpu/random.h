/* Vector twins of kernels/random.h. They draw the same numbers, a lane each. */
#ifndef SNN_KERNELS_CPU_RANDOM_H
#define SNN_KERNELS_CPU_RANDOM_H

#include "kernels/cpu/vector.h"

PRIMITIVE words random_words(uint32_t key, words index)
{
    words x = key ^ (index + 1) * 0x9e3779b9U;
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

PRIMITIVE vector random_units(uint32_t key, words index)
{
    return to_floats(random_words(key, index) >> 8) * 0x1p-24F;
}

/* The positions that permute_all() takes at once: enough to hide the latency of the multiplications. */
enum { PERMUTED = 256 };

union positions {
    uint32_t at[PERMUTED];
    words vectors[PERMUTED / LANES];
};

/* One pass of permute()'s Feistel network. A round turns (left, right) into (right, mixed). */
PRIMITIVE void mix_positions(union positions *positions, size_t count, uint32_t key, uint32_t half_bits)
{
    const uint32_t mask = (1U << half_bits) - 1;
    for (uint32_t round = 0; round < 6; round++)
        for (size_t v = 0; v * LANES < count; v++) {
            const words left = positions->vectors[v] >> half_bits, right = positions->vectors[v] & mask;
            positions->vectors[v] =
                right << half_bits | (left ^ (random_words(key, right * 8 + round) & mask));
        }
}

/* permute() on at most PERMUTED positions. Those that land out of range close ranks and go round again. */
PRIMITIVE void permute_all(uint32_t key, uint32_t *results, size_t count, uint32_t range)
{
    uint32_t half_bits = 1;
    while (half_bits < 16 && (range - 1) >> 2 * half_bits)
        half_bits++;
    union positions walking = {{0}};
    uint8_t owners[PERMUTED];
    for (size_t i = 0; i < count; i++) {
        walking.at[i] = results[i];
        owners[i] = (uint8_t)i;
    }
    while (count) {
        mix_positions(&walking, count, key, half_bits);
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t position = results[owners[i]] = walking.at[i];
            walking.at[left] = position;
            owners[left] = owners[i];
            left += position >= range;
        }
        count = left;
    }
}

#endif
