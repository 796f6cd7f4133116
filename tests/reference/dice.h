/* The tests' own random numbers: SplitMix64. C leaves the order of a call's arguments and of an
 * initialiser's values open, so a statement throws the dice once at most. */
#ifndef SNN_TESTS_REFERENCE_DICE_H
#define SNN_TESTS_REFERENCE_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
    uint64_t state;
};

static inline uint32_t dice_bits(struct dice *dice)
{
    uint64_t z = dice->state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return (uint32_t)((z ^ z >> 31) >> 32);
}

/* From `low` to `high`, both included. */
static inline uint32_t dice_between(struct dice *dice, uint32_t low, uint32_t high)
{
    return low + (uint32_t)(dice_bits(dice) * ((uint64_t)high - low + 1) >> 32);
}

static inline float dice_uniform(struct dice *dice, double low, double high)
{
    return (float)(low + (high - low) * dice_bits(dice) / 4294967296.0);
}

static inline bool dice_chance(struct dice *dice, double probability)
{
    return dice_uniform(dice, 0, 1) < probability;
}

#endif
