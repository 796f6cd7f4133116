/* Bytes that are written once, and then read from the start any number of times. If they are many, they lie
 * in a temporary file. */
#ifndef SNN_FORMAT_ARROW_SPOOL_H
#define SNN_FORMAT_ARROW_SPOOL_H

#include "format/base/bytes.h"

/* Starts as {0}. */
struct spool {
    struct byte_writer held; /* the first bytes */
    bool has_file;           /* for those that follow */
    int file;
    uint64_t size, at; /* `at` is where reading goes on; a write leaves it at the end */
};

snn_status snni_spool_write(struct spool *spool, const void *bytes, size_t size);

/* Takes the bytes of one write. */
snn_status snni_spool_read(struct spool *spool, void *bytes, size_t size);

void snni_spool_free(struct spool *spool);

#endif
