#include "format/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"

static bool fits(size_t count, size_t size)
{
    return size == 0 || count <= (PTRDIFF_MAX - CACHE_LINE) / size;
}

static void *checked(void *memory, size_t count, size_t size)
{
    if (!memory)
        snni_set_error("out of memory: %.0f more bytes are needed", (double)count * (double)size);
    return memory;
}

void *snni_allocate(size_t count, size_t size)
{
    return checked(fits(count, size) ? calloc(larger(count * size, 1), 1) : NULL, count, size);
}

void *snni_allocate_aligned(size_t count, size_t size)
{
    const size_t bytes = round_up(larger(count * size, 1), CACHE_LINE);
    void *memory = checked(fits(count, size) ? aligned_alloc(CACHE_LINE, bytes) : NULL, count, size);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *snni_resize(void *memory, size_t count, size_t size)
{
    return checked(fits(count, size) ? realloc(memory, larger(count * size, 1)) : NULL, count, size);
}

void *snni_duplicate(const void *memory, size_t count, size_t size)
{
    void *copy = snni_resize(NULL, count, size);
    return copy && count ? memcpy(copy, memory, count * size) : copy;
}

char *snni_duplicate_text(const char *text)
{
    return snni_duplicate(text, strlen(text) + 1, 1);
}
