/* Small sums and comparisons. */
#ifndef SNN_FORMAT_BASE_NUMERIC_H
#define SNN_FORMAT_BASE_NUMERIC_H

#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265358979323846

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* For qsort(): of doubles, or of structs that start with one. */
static inline int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* For sizes that may pass 32 bits. They stop at a size that no memory has, and that can still be rounded up.
 */
static inline size_t capped_sum(size_t a, size_t b)
{
    return smaller(smaller(a, PTRDIFF_MAX) + smaller(b, PTRDIFF_MAX), PTRDIFF_MAX);
}

static inline size_t capped_product(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? PTRDIFF_MAX : smaller(product, PTRDIFF_MAX);
}

static inline size_t divide_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit;
}

static inline size_t round_up(size_t value, size_t unit)
{
    return divide_up(value, unit) * unit;
}

#endif
