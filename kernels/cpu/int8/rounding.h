/* Rounds a row of a layer's inputs to bytes, over the range of that row. No step depends on the width of a
 * vector or fuses a multiplication, so every instruction set rounds alike. */
#ifndef SNN_KERNELS_CPU_INT8_ROUNDING_H
#define SNN_KERNELS_CPU_INT8_ROUNDING_H

#include <float.h>

#include "kernels/cpu/vector.h"

/* An input is (its byte - zero) * step, so one of 0 is exact. */
struct rounding {
    float step; /* NaN if an input is not finite */
    int32_t zero;
    bool coarse; /* a few large inputs have left the others too few steps */
};

enum { STEPS = 255 };

/* A row is coarse if not MANY of its inputs pass ENOUGH_STEPS, and not even one in FEW_AMONG of those that
 * are not 0. Most outputs of a ReLU pass, and most inputs beside a cell that is 30 deviations out do not. */
enum { ENOUGH_STEPS = 8, MANY = 32, FEW_AMONG = 4 };

/* Adding this rounds a small float to a whole number, which is then the lowest bits of the sum. */
static const float ROUNDER = 0x1.8p23F;

#ifndef HAS_STORE_BYTES
/* The lowest of each lane. */
PRIMITIVE void store_bytes(uint8_t *to, words x)
{
    typedef uint8_t lane_bytes __attribute__((vector_size(LANES), aligned(1), may_alias));
    *(lane_bytes *)to = __builtin_convertvector(x, lane_bytes);
}
#endif

PRIMITIVE vector magnitude(vector x)
{
    return (vector)((integers)x & INT32_MAX);
}

PRIMITIVE vector inputs_at(const float *row, size_t at, size_t k)
{
    return first_lanes(load(row + at), k - at, 0);
}

PRIMITIVE struct rounding find_range(const float *row, size_t k)
{
    vector low = splat(0), high = low;
    integers unbounded = {0};
    for (size_t at = 0; at < k; at += LANES) {
        const vector x = inputs_at(row, at, k);
        low = at_most(low, x);
        high = at_least(high, x);
        unbounded |= (integers)(x - x); // NOLINT(misc-redundant-expression): 0 only for what is finite
    }
    if (nonzero_lanes((vector)unbounded))
        return (struct rounding){.step = NAN};
    const float below = largest_lane(-low), spacing = largest_lane(high) / STEPS + below / STEPS;
    const float step = spacing > FLT_MIN ? spacing : FLT_MIN;
    return (struct rounding){step, .zero = LEAST_BYTE +
                                           (int32_t)(splat(below) * (1 / step) + ROUNDER - ROUNDER)[0]};
}

PRIMITIVE int count_nonzero(vector x)
{
    return __builtin_popcount(nonzero_lanes(x));
}

PRIMITIVE bool is_coarse(const float *row, size_t k, float step)
{
    int large = 0, nonzero = 0;
    for (size_t at = 0; at < k && large < MANY; at += LANES) {
        const vector x = inputs_at(row, at, k);
        large += count_nonzero(at_least(magnitude(x) - ENOUGH_STEPS * step, splat(0)));
        nonzero += count_nonzero(x);
    }
    return large < MANY && FEW_AMONG * large < nonzero;
}

/* Writes whole vectors of `bytes`. */
static __attribute__((noinline)) void round_row(const float *row, size_t k, uint8_t *bytes,
                                                struct rounding *result)
{
    const struct rounding rounding = find_range(row, k);
    const vector most = splat((float)(LEAST_BYTE + STEPS - rounding.zero));
    const float inverse = 1 / rounding.step;
    for (size_t at = 0; at < k; at += LANES) {
        const vector steps = at_most(inputs_at(row, at, k) * inverse, most);
        store_bytes(bytes + at, (words)(steps + ROUNDER) + (uint32_t)rounding.zero);
    }
    *result = rounding;
    result->coarse = rounding.step > FLT_MIN && is_coarse(row, k, rounding.step);
}

/* What the rounding of a row has lost. `rest` may be `row`. */
PRIMITIVE void find_rest(const float *row, size_t k, const uint8_t *bytes, struct rounding rounding,
                         float *rest)
{
    const vector zero = splat((float)(rounding.zero - LEAST_BYTE));
    for (size_t at = 0; at < k; at += LANES) {
        const words from_least =
            ((words) __builtin_convertvector(load_bytes(bytes + at), integers) - LEAST_BYTE) & 0xff;
        store(rest + at, load(row + at) - (to_floats(from_least) - zero) * rounding.step);
    }
}

#endif
