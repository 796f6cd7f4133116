/* One thread, and a heap that grows up to the size that the program was linked with. */
#include "format/os/resources.h"

#include <emscripten/heap.h>
#include <malloc.h>

size_t snni_os_cores(void)
{
    return 1;
}

size_t snni_os_machine_cores(void)
{
    return 1;
}

size_t snni_os_free_memory(void)
{
    return emscripten_get_heap_max() - *emscripten_get_sbrk_ptr() + (size_t)mallinfo().fordblks;
}

void snni_os_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory, (void)size;
}
