#include "runtime/exchange/common/element.h"

#include <string.h>

#include "format/base/half.h"
#include "format/base/numeric.h"

static const struct element elements[] = {
    {"F32", 1, 4, ELEMENT_FLOAT},         {"F64", 11, 8, ELEMENT_FLOAT},   {"F16", 10, 2, ELEMENT_FLOAT},
    {"BF16", 16, 2, ELEMENT_BRAIN_FLOAT}, {"BOOL", 9, 1, ELEMENT_BOOL},    {"I8", 3, 1, ELEMENT_SIGNED},
    {"I16", 5, 2, ELEMENT_SIGNED},        {"I32", 6, 4, ELEMENT_SIGNED},   {"I64", 7, 8, ELEMENT_SIGNED},
    {"U8", 2, 1, ELEMENT_UNSIGNED},       {"U16", 4, 2, ELEMENT_UNSIGNED}, {"U32", 12, 4, ELEMENT_UNSIGNED},
    {"U64", 13, 8, ELEMENT_UNSIGNED},
};

const struct element *snni_element_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (!strcmp(elements[i].name, name))
            return &elements[i];
    return NULL;
}

const struct element *snni_element_numbered(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (elements[i].number == number)
            return &elements[i];
    return NULL;
}

static double from_bits(const struct element *element, uint64_t bits)
{
    if (element->kind == ELEMENT_BRAIN_FLOAT)
        return float_from_bits((uint32_t)bits << 16);
    if (element->kind == ELEMENT_SIGNED) {
        const uint64_t sign = UINT64_C(1) << (8 * element->size - 1);
        return (double)(int64_t)((bits ^ sign) - sign);
    }
    if (element->kind != ELEMENT_FLOAT)
        return (double)bits;
    if (element->size < sizeof(double))
        return element->size == sizeof(float) ? float_from_bits((uint32_t)bits)
                                              : half_to_float((uint16_t)bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

void snni_elements_read(const struct element *element, const void *bytes, size_t stride, size_t count,
                        double *numbers)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const uint8_t *)bytes + i * stride, element->size);
        numbers[i] = from_bits(element, bits);
    }
}

double snni_element_round(const struct element *element, double number)
{
    if (element->kind == ELEMENT_BOOL)
        return number != 0;
    if (element->kind == ELEMENT_BRAIN_FLOAT) {
        int exponent = 0;
        const double fraction = frexp(number, &exponent);
        return ldexp(rint(fraction * 256), exponent - 8);
    }
    if (element->kind != ELEMENT_FLOAT)
        return trunc(number);
    if (element->size == sizeof(double))
        return number;
    return element->size == sizeof(float) ? (float)number : half_to_float(float_to_half((float)number));
}
