/* The shuffle and the dropout masks, from their definitions. */
#include "tests/reference/reference.h"

enum { FEISTEL_ROUNDS = 6 };

/* MurmurHash3's finaliser of the key and of the index's multiple of 2^32 / the golden ratio. */
static uint32_t hash(uint32_t key, uint32_t index)
{
    uint32_t h = key ^ (uint32_t)(((uint64_t)index + 1) * 2654435769U);
    h ^= h >> 16;
    h *= 2246822507U;
    h ^= h >> 13;
    h *= 3266489909U;
    h ^= h >> 16;
    return h;
}

/* A Feistel network on the cells of a square whose side is a power of two, walked until it is in range. */
uint32_t reference_shuffle(uint32_t key, uint32_t position, uint32_t count)
{
    uint64_t side = 2, cell = position;
    while (side * side < count)
        side *= 2;
    do {
        for (uint32_t round = 0; round < FEISTEL_ROUNDS; round++) {
            const uint64_t row = cell / side, column = cell % side;
            cell = column * side + (row ^ hash(key, (uint32_t)column * 8 + round) % side);
        }
    } while (cell >= count);
    return (uint32_t)cell;
}

bool reference_drops(uint32_t key, uint32_t node, uint32_t position, uint32_t unit, double share)
{
    const uint32_t top_24_bits = hash(hash(hash(key, node), position), unit) / 256;
    return ldexp(top_24_bits, -24) < share;
}
