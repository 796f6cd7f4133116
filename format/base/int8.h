/* Weights as bytes. Each unit of a layer has a scale, and each of its weights is a code times that scale. */
#ifndef SNN_FORMAT_BASE_INT8_H
#define SNN_FORMAT_BASE_INT8_H

#include <float.h>

#include "format/base/bytes.h"
#include "format/base/half.h"
#include "format/base/numeric.h"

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
        largest = fabsf(weights[i]) > largest ? fabsf(weights[i]) : largest;
    const float scale = largest / LARGEST_CODE;
    uint32_t bits;
    memcpy(&bits, &scale, sizeof bits);
    return scale < FLT_MIN ? 0 : float_from_bits(bits & ~(uint32_t)SPARE_SCALE_BITS);
}

static inline int8_t int8_code(float weight, float scale)
{
    return (int8_t)(scale > 0 ? (double)weight / scale + (weight < 0 ? -0.5 : 0.5) : 0);
}

/* Appends the scales of a layer's units, and then their codes. */
void snni_put_int8(struct byte_writer *writer, const float *weights, size_t units, size_t fan_in);

/* A layer's parameters as they are stored, in 4-byte words. Without `codes` it has its weights as floats.
 *
 *     | weights | biases |        | scales | codes, zeros | biases | */
struct stored_layer {
    const float *floats; /* the weights or the scales */
    const int8_t *codes;
    const float *biases;
};

/* Before the biases. */
static inline size_t stored_words(size_t units, size_t fan_in, bool coded)
{
    return coded ? units + divide_up(units * fan_in, sizeof(float)) : units * fan_in;
}

static inline struct stored_layer stored_layer_at(const float *words, size_t units, size_t fan_in, bool coded)
{
    return (struct stored_layer){words, coded ? (const int8_t *)(words + units) : NULL,
                                 words + stored_words(units, fan_in, coded)};
}

static inline float stored_weight(const struct stored_layer *layer, size_t fan_in, size_t unit, size_t input)
{
    const size_t at = unit * fan_in + input;
    return layer->codes ? (float)layer->codes[at] * layer->floats[unit] : layer->floats[at];
}

#endif
