/* Windows has no aligned_alloc(), since its free() could not release such a block. The build includes this
 * ahead of each of the library's sources, which thus get the heap of C11. No block passes to or from the
 * caller's heap. */
#ifndef SNN_FORMAT_OS_WINDOWS_HEAP_H
#define SNN_FORMAT_OS_WINDOWS_HEAP_H

#include <malloc.h>
#include <stdlib.h>

/* Aligns to a cache line at most: there are no huge pages to align to. */
void *snni_os_aligned_alloc(size_t alignment, size_t size);
void *snni_os_calloc(size_t count, size_t size);
void *snni_os_realloc(void *memory, size_t size);
void snni_os_free(void *memory);

#define aligned_alloc snni_os_aligned_alloc
#define malloc(size) snni_os_realloc(NULL, size)
#define calloc snni_os_calloc
#define realloc snni_os_realloc
#define free snni_os_free

#endif
