/* A safetensors file: | length of the header, a u64 | the header, JSON | the tensors' bytes, end to end | */
#ifndef SNN_RUNTIME_EXCHANGE_SAFETENSORS_READER_H
#define SNN_RUNTIME_EXCHANGE_SAFETENSORS_READER_H

#include <jansson.h>

#include "format/base/file.h"
#include "runtime/exchange/common/element.h"
#include "runtime/exchange/draft/tensor.h"

/* The layers and recipe of a model that snn wrote, as .net text. */
#define NET_KEY "snn.net"

/* After the name of a matrix of int8, it names the floats that multiply its rows. */
#define SCALE_SUFFIX "_scale"

struct stored {
    const char *name;
    const struct element *element;
    struct shape shape;
    size_t count;
    const uint8_t *bytes;
    const uint8_t *scales; /* of its rows, as floats at any alignment; or NULL */
};

struct archive {
    json_t *header;   /* owns the names; the caller releases it, even after a failure */
    json_t *metadata; /* an object of strings, or NULL */
    struct stored *tensors;
    size_t count;
};

/* Checks all that the format demands: sizes that match shapes, and no gap or overlap between tensors. */
snn_status snni_archive_open(struct region *region, const struct mapping *file, struct archive *archive);

/* NULL stays NULL. */
snn_status snni_archive_numbers(struct region *region, const struct stored *tensor, const double **numbers);

#endif
