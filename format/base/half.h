/* IEEE half precision, in portable C. */
#ifndef SNN_FORMAT_BASE_HALF_H
#define SNN_FORMAT_BASE_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_MIN_NORMAL = 0x0400 };

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float half_to_float(uint16_t half)
{
    const uint32_t magnitude = half & ~(uint32_t)HALF_SIGN;
    const uint32_t rebias = magnitude >= HALF_INFINITY ? 255 - 31 : 127 - 15;
    const float value = magnitude < HALF_MIN_NORMAL ? (float)magnitude * 0x1p-24F
                                                    : float_from_bits((magnitude << 13) + (rebias << 23));
    return half & HALF_SIGN ? -value : value;
}

/* To the nearest, and a tie to the even one. From 65520 on that is infinity. */
static inline uint16_t float_to_half(float value)
{
    const float magnitude = fabsf(value);
    uint32_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    if (!(magnitude < 65520))
        bits = isnan(value) ? HALF_NAN : HALF_INFINITY;
    else if (magnitude < 0x1p-14F)
        bits = (uint32_t)lrintf(magnitude * 0x1p24F);
    else
        bits = (bits - ((127U - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    return (uint16_t)(signbit(value) ? bits | HALF_SIGN : bits);
}

#endif
