/* The exponential and its kin, for vectors. Each is good to a few units in the last place, and keeps a NaN.
 */
#ifndef SNN_KERNELS_CPU_ELEMENTARY_H
#define SNN_KERNELS_CPU_ELEMENTARY_H

#include "kernels/cpu/vector.h"

/* e^x = power * (1 + excess), where power is a power of two. */
struct exponential {
    vector power, excess;
};

/* x is held within +-88, where e^x is still finite at one end and becomes exactly 0 at the other. */
PRIMITIVE struct exponential split_exponential(vector x)
{
    x = at_most(at_least(x, splat(-88)), splat(88));
    /* Adding 1.5 * 2^23 rounds to a whole number n, and leaves n + 127, a float's exponent, in the low bits.
     */
    const vector rounder = splat(0x1.8p23F + 127);
    const vector rounded = fused(x, splat(1.44269504F), rounder), n = rounded - rounder;
    /* r = x - n ln 2, with ln 2 in two parts so that the first product is exact. */
    const vector r = fused(n, splat(2.12194440e-4F), fused(n, splat(-0.693359375F), x));

    /* Taylor's series: as |r| < 0.35, the eighth term is below 6e-9. */
    vector series = fused(r, splat(1.0F / 5040), splat(1.0F / 720));
    series = fused(r, series, splat(1.0F / 120));
    series = fused(r, series, splat(1.0F / 24));
    series = fused(r, series, splat(1.0F / 6));
    series = fused(r, series, splat(1.0F / 2));
    return (struct exponential){(vector)((words)rounded << 23), fused(r * r, series, r)};
}

PRIMITIVE vector exponential(vector x)
{
    const struct exponential e = split_exponential(x);
    return fused(e.power, e.excess, e.power);
}

PRIMITIVE vector exponential_less_one(vector x)
{
    const struct exponential e = split_exponential(x);
    return fused(e.power, e.excess, e.power - 1);
}

PRIMITIVE vector logistic(vector x)
{
    return 1 / (1 + exponential(-x));
}

PRIMITIVE vector hyperbolic_tangent(vector x)
{
    const vector e = exponential_less_one(x + x);
    return e / (e + 2);
}

/* The normal distribution at x, given `bell` = exp(-x^2 / 2). Abramowitz and Stegun 7.1.26, good to 1e-7. */
PRIMITIVE vector normal_distribution(vector x, vector bell)
{
    const vector t = 1 / fused(at_least(x, -x), splat(0.3275911F * 0.70710678F), splat(1));
    vector series = fused(t, splat(1.061405429F), splat(-1.453152027F));
    series = fused(t, series, splat(1.421413741F));
    series = fused(t, series, splat(-0.284496736F));
    series = fused(t, series, splat(0.254829592F));
    const vector tail = 0.5F * t * series * bell;
    return if_positive(x, 1 - tail, tail);
}

#endif
