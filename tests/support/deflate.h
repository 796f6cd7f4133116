/* Writes a deflated section, which snn reads but never writes. */
#ifndef SNN_TESTS_SUPPORT_DEFLATE_H
#define SNN_TESTS_SUPPORT_DEFLATE_H

#include <stdlib.h>
#include <zlib.h>

#include "format/base/memory.h"
#include "format/container/layout.h"

static inline void add_deflated(struct container_writer *writer, const char *type, uint32_t flags,
                                const void *bytes, size_t size)
{
    uLongf stored = compressBound(size);
    uint8_t *deflated = snni_resize(NULL, stored, 1);
    writer->out_of_memory |= !deflated || compress(deflated, &stored, bytes, size) != Z_OK;
    if (!writer->out_of_memory) {
        snni_section_begin(writer, type, flags | SECTION_DEFLATED);
        snni_section_write(writer, deflated, stored);
        writer->section.full_size = size;
        snni_section_end(writer);
    }
    free(deflated);
}

#endif
