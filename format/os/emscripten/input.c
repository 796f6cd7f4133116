/* Emscripten cannot wait for input, and has no true maps. */
#include "format/os/file.h"

#include <errno.h>
#include <unistd.h>

int snni_os_read(int file, void *to, size_t size, bool wait, size_t *got)
{
    (void)wait;
    const ssize_t result = read(file, to, size);
    *got = result > 0 ? (size_t)result : 0;
    return result < 0 ? errno : 0;
}

int snni_os_map(int file, size_t size, const uint8_t **bytes)
{
    (void)file, (void)size;
    *bytes = NULL;
    return ENODEV;
}

void snni_os_unmap(const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
}

void snni_os_release_pages(const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
}
