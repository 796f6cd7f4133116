/* The library's only way to the heap. A NULL result has set the last error: return SNN_ERROR_MEMORY. */
#ifndef SNN_FORMAT_BASE_MEMORY_H
#define SNN_FORMAT_BASE_MEMORY_H

#include <stddef.h>
#include <string.h>

#include "format/base/error.h"

enum { CACHE_LINE = 64 };

/* Zeroed. A count of 0 is fine, and a product that overflows fails. All of these are released by free(). */
void *snni_allocate(size_t count, size_t size);

/* Aligned to CACHE_LINE. Every page is touched, so a large block that is not free is refused. */
void *snni_allocate_aligned(size_t count, size_t size);

/* Like realloc(): new bytes are not zeroed, and after a failure `memory` is still valid. */
void *snni_resize(void *memory, size_t count, size_t size);

void *snni_duplicate(const void *memory, size_t count, size_t size);
char *snni_duplicate_text(const char *text);
char *snni_format_text(const char *format, ...) PRINTF_LIKE(1);

/* Replaces *owned by a copy of `text`. Either may be NULL. After a failure it is as it was. */
snn_status snni_set_text(char **owned, const char *text);

/* memcpy() that returns the end of the copy. */
static inline char *copy_to(void *to, const void *from, size_t size)
{
    return (char *)memcpy(to, from, size) + size;
}

#endif
