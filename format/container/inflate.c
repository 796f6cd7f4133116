/* Copies a section out of its file. A file of its own, so that reading in place needs no zlib. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "format/base/memory.h"
#include "format/container/container.h"

static snn_status inflate_section(const struct container *container, const struct section *section,
                                  uint8_t *bytes)
{
    uLongf made = (uLongf)section->full_size;
    uLong used = (uLong)section->size;
    const int result = uncompress2(bytes, &made, section->bytes, &used);
    if (result == Z_MEM_ERROR)
        return snni_fail(SNN_ERROR_MEMORY, "out of memory while reading %s", container->name);
    if (result != Z_OK || made != section->full_size || used != section->size)
        return snni_section_invalid(container, section->type);
    return SNN_OK;
}

snn_status snni_section_copy(const struct container *container, const struct section *section, void **bytes)
{
    *bytes = NULL;
    uint8_t *copy =
        snni_allocate_aligned(section->full_size < SIZE_MAX ? (size_t)section->full_size : SIZE_MAX, 1);
    if (!copy)
        return SNN_ERROR_MEMORY;
    snn_status status = SNN_OK;
    if (section->flags & SECTION_DEFLATED)
        status = inflate_section(container, section, copy);
    else if (section->size)
        memcpy(copy, section->bytes, section->size);
    if (status == SNN_OK)
        *bytes = copy;
    else
        free(copy);
    return status;
}
