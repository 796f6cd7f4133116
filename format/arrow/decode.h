/* Turns a run of an Arrow array into doubles, with words as words.h marks them. */
#ifndef SNN_FORMAT_ARROW_DECODE_H
#define SNN_FORMAT_ARROW_DECODE_H

#include "format/arrow/types.h"
#include "format/arrow/words.h"

enum { LONGEST_RUN = 1024 };

struct decoding {
    struct words *words;
    uint32_t column;
    bool keeps_digits; /* a whole number that no double holds becomes a word, as it may be an identifier */
    double *values;    /* [count], `stride` apart */
    size_t count, stride;
};

/* Decodes from the array's element `first` on. An error's sentence goes on from the name of the column. */
snn_status snni_arrow_decode(const struct arrow_field *field, const struct ArrowArray *array, int64_t first,
                             const struct decoding *job);

/* The array's bitmap of the elements that are not null, or NULL if none is. */
static inline const uint8_t *validity_of(const struct ArrowArray *array)
{
    return array->null_count && array->n_buffers > 0 ? array->buffers[0] : NULL;
}

static inline bool bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

#endif
