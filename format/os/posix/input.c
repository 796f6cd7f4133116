/* Waiting for a file's bytes, and mapping them. */
#include "format/os/file.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

int snni_os_read(int file, void *to, size_t size, bool wait, size_t *got)
{
    for (*got = 0;;) {
        struct pollfd input = {.fd = file, .events = POLLIN};
        if (poll(&input, 1, wait ? -1 : 0) == 0)
            return EAGAIN;
        const ssize_t result = read(file, to, size);
        *got = result > 0 ? (size_t)result : 0;
        if (result >= 0 || (errno != EINTR && errno != EAGAIN))
            return result < 0 ? errno : 0;
    }
}

int snni_os_map(int file, size_t size, const uint8_t **bytes)
{
    const void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    *bytes = mapped == MAP_FAILED ? NULL : mapped;
    return *bytes ? 0 : errno;
}

void snni_os_unmap(const uint8_t *bytes, size_t size)
{
    munmap((void *)bytes, size);
}

void snni_os_release_pages(const uint8_t *bytes, size_t size)
{
    madvise((void *)bytes, size, MADV_DONTNEED);
}
