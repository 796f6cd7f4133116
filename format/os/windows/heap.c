/* A block lies 16 to 64 bytes into one of the C library's, and the byte before it says how many. */
#include "format/os/windows/heap.h"

#include <stdint.h>

#undef malloc
#undef calloc
#undef realloc
#undef free

enum { LEAST_MARGIN = 16 /* the C library's own alignment */, MOST_MARGIN = 64 };

static void *within(uint8_t *outer, size_t margin)
{
    if (!outer)
        return NULL;
    outer[margin - 1] = (uint8_t)margin;
    return outer + margin;
}

static uint8_t *outer_of(uint8_t *memory)
{
    return memory ? memory - memory[-1] : NULL;
}

void *snni_os_aligned_alloc(size_t alignment, size_t size)
{
    (void)alignment;
    uint8_t *outer = size <= PTRDIFF_MAX ? malloc(size + MOST_MARGIN) : NULL;
    return within(outer, MOST_MARGIN - (uintptr_t)outer % MOST_MARGIN);
}

void *snni_os_calloc(size_t count, size_t size)
{
    const size_t most = size ? PTRDIFF_MAX / size : SIZE_MAX;
    return within(count <= most ? calloc(count * size + LEAST_MARGIN, 1) : NULL, LEAST_MARGIN);
}

void *snni_os_realloc(void *memory, size_t size)
{
    const size_t margin = memory ? ((uint8_t *)memory)[-1] : LEAST_MARGIN;
    return within(size <= PTRDIFF_MAX ? realloc(outer_of(memory), size + margin) : NULL, margin);
}

void snni_os_free(void *memory)
{
    free(outer_of(memory));
}
