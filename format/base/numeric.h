/* Small sums on sizes. */
#ifndef SNN_FORMAT_BASE_NUMERIC_H
#define SNN_FORMAT_BASE_NUMERIC_H

#include <stddef.h>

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

static inline size_t divide_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit;
}

static inline size_t round_up(size_t value, size_t unit)
{
    return divide_up(value, unit) * unit;
}

#endif
