/* The types of numbers that ONNX and safetensors files hold. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_ELEMENT_H
#define SNN_RUNTIME_EXCHANGE_COMMON_ELEMENT_H

#include <stddef.h>
#include <stdint.h>

enum element_kind { ELEMENT_FLOAT, ELEMENT_BRAIN_FLOAT, ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_BOOL };

struct element {
    const char *name; /* in safetensors */
    int64_t number;   /* in ONNX */
    size_t size;
    enum element_kind kind;
};

/* NULL for a type that snn does not read. */
const struct element *snni_element_named(const char *name);
const struct element *snni_element_numbered(int64_t number);

/* Reads `count` elements that lie `stride` bytes apart, at any alignment. */
void snni_elements_read(const struct element *element, const void *bytes, size_t stride, size_t count,
                        double *numbers);

/* What is left of `number` in this type. An integer must be in its range. */
double snni_element_round(const struct element *element, double number);

#endif
