/* The exponential and its kin, for vectors. Each is good to a few units in the last place, and keeps a NaN.
 */
#ifndef SNN_KERNELS_CPU_ELEMENTARY_H
#define SNN_KERNELS_CPU_ELEMENTARY_H

#include "kernels/cpu/vector.h"

PRIMITIVE vector within(vector x, float bound)
{
    return at_most(at_least(x, splat(-bound)), splat(bound));
}

/* The coefficient of the highest power comes first. */
PRIMITIVE vector quartic(const float coefficients[5], vector x)
{
    vector sum = splat(coefficients[0]);
    UNROLLED
    for (size_t i = 1; i < 5; i++)
        sum = fused(x, sum, splat(coefficients[i]));
    return sum;
}

/* e^x = power * (1 + excess), where power is a power of two. */
struct exponential {
    vector power, excess;
};

/* x is held within +-88, where e^x is still finite at one end and becomes exactly 0 at the other. */
PRIMITIVE struct exponential split_exponential(vector x)
{
    x = within(x, 88);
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

/* log(1 + x) for x from 0 to 1, as the series of 2 atanh(z), whose next term is below 2e-8 of it. */
PRIMITIVE vector logarithm_of_one_plus(vector x)
{
    static const float series[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5};
    const vector z = x / (2 + x), s = z * z;
    return z * fused(s, fused(s, quartic(series, s), splat(2.0F / 3)), splat(2));
}

/* For x within pi / 2 of 0. */
PRIMITIVE vector small_sine(vector x)
{
    static const float series[] = {-1.0F / 39916800, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6};
    return fused(x * x * x, quartic(series, x * x), x);
}

/* The ratio of two quartics in x^2 that has the least relative error, 2e-8, up to 9. From there it rises past
 * 1. Its chain of dependent operations is half as long as the exponential's, and it takes half the time. */
PRIMITIVE vector hyperbolic_tangent(vector x)
{
    static const float above[] = {1.34198337e-8F, 2.0661271e-5F, 3.49899658e-3F, 0.133839807F, 1};
    static const float below[] = {7.80473418e-7F, 3.2910392e-4F, 2.58902083e-2F, 0.467173022F, 1};
    x = within(x, 10);
    return within(x * quartic(above, x * x) / quartic(below, x * x), 1);
}

/* The normal distribution at x, given `bell` = exp(-x^2 / 2). Abramowitz and Stegun 7.1.26, good to 1e-7. */
PRIMITIVE vector normal_distribution(vector x, vector bell)
{
    static const float series[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F};
    const vector t = 1 / fused(at_least(x, -x), splat(0.3275911F * 0.70710678F), splat(1));
    const vector tail = 0.5F * t * quartic(series, t) * bell;
    return if_positive(x, 1 - tail, tail);
}

#endif
