#include "format/base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"
#include "format/os/resources.h"

enum { LARGE_BLOCK = 64 << 20 /* beside zeroing so much, asking the system what is free costs nothing */ };

static bool fits(size_t count, size_t size)
{
    return size == 0 || count <= (PTRDIFF_MAX - HUGE_PAGE) / size;
}

static void *checked(void *memory, size_t count, size_t size)
{
    if (!memory)
        snni_set_error("out of memory: %.0f more bytes are needed", (double)count * (double)size);
    return memory;
}

/* Asks for huge pages within a block that is still untouched. On small pages, each row of a shuffled batch
 * misses the cache of translations: 5% of a small network's step. */
static void *on_huge_pages(char *memory, size_t bytes)
{
    const size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && bytes >= skipped + HUGE_PAGE)
        snni_os_prefer_huge_pages(memory + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE);
    return memory;
}

void *snni_allocate(size_t count, size_t size)
{
    void *memory = checked(fits(count, size) ? calloc(larger(count * size, 1), 1) : NULL, count, size);
    return on_huge_pages(memory, count * size);
}

/* Linux grants more memory than it has, and kills the process that touches it. */
static bool is_free(size_t bytes)
{
    return bytes < LARGE_BLOCK || bytes <= snni_os_free_memory();
}

void *snni_allocate_aligned(size_t count, size_t size)
{
    const size_t unit = count * size >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
    const size_t bytes = round_up(larger(count * size, 1), unit);
    void *memory =
        checked(fits(count, size) && is_free(bytes) ? aligned_alloc(unit, bytes) : NULL, count, size);
    return memory ? memset(on_huge_pages(memory, bytes), 0, round_up(count * size, CACHE_LINE)) : NULL;
}

void *snni_resize(void *memory, size_t count, size_t size)
{
    const bool fresh = !memory;
    memory = checked(fits(count, size) ? realloc(memory, larger(count * size, 1)) : NULL, count, size);
    return fresh ? on_huge_pages(memory, count * size) : memory;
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

snn_status snni_set_text(char **owned, const char *text)
{
    char *copy = text ? snni_duplicate_text(text) : NULL;
    if (text && !copy)
        return SNN_ERROR_MEMORY;
    free(*owned);
    *owned = copy;
    return SNN_OK;
}

char *snni_format_text(const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = snni_allocate(size, 1);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}
