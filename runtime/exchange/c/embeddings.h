/* A stage's lookups for a binary search, which an export can spell in few operations. */
#ifndef SNN_RUNTIME_EXCHANGE_C_EMBEDDINGS_H
#define SNN_RUNTIME_EXCHANGE_C_EMBEDDINGS_H

#include "format/base/bytes.h"
#include "kernels/column_op.h"

/* A key is its first cell times this, plus its second cell, plus 1. */
#define KEY_RADIX ((int64_t)1 << 31)

/* Appends a lookup's keys as int64 in rising order, and their embeddings as floats. The first has the key 0,
 * and answers for all that are not listed. Running out of memory sticks in `keys`. */
void snni_put_embeddings(const struct input_stage *stage, const struct column_op *op,
                         struct byte_writer *keys, struct byte_writer *embeddings);

#endif
