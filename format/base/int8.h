/* Weights as bytes. Each unit of a layer has a scale, and each of its weights is a code times that scale. */
#ifndef SNN_FORMAT_BASE_INT8_H
#define SNN_FORMAT_BASE_INT8_H

#include <float.h>

#include "format/base/half.h"

enum {
    LARGEST_CODE = 127,      /* and the least is -127 */
    SPARE_SCALE_BITS = 0x7f, /* of a scale, which are 0 so that its product with a code is exact */
};

/* The scale that gives the largest of a unit's finite weights the largest code, or 0 if they are all but 0.
 * Weights that were rounded once get the same scale and codes again. */
static inline float int8_scale(const float *weights, size_t count)
{
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(weights[i]));
    const float scale = largest / LARGEST_CODE;
    uint32_t bits;
    memcpy(&bits, &scale, sizeof bits);
    return scale < FLT_MIN ? 0 : float_from_bits(bits & ~(uint32_t)SPARE_SCALE_BITS);
}

static inline int8_t int8_code(float weight, float scale)
{
    return (int8_t)(scale > 0 ? roundf(weight / scale) : 0);
}

#endif
