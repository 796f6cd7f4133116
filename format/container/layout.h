/* The container's headers, as they lie in a file. Each ends in the CRC-32 of its other 28 bytes. */
#ifndef SNN_FORMAT_CONTAINER_LAYOUT_H
#define SNN_FORMAT_CONTAINER_LAYOUT_H

#include "format/base/file.h"
#include "format/container/container.h"

enum { CONTAINER_VERSION = 1, HEADER_SIZE = 32, PAYLOAD_ALIGNMENT = 64, TAG_SIZE = 4 };

/* The high bit and the line ends show a transfer that took the file for text. */
#define CONTAINER_MAGIC "\x89SNN\r\n\x1a\n"

struct file_header {
    char magic[8];
    char kind[TAG_SIZE];
    uint32_t version;
    uint64_t size; /* of the whole file */
    uint32_t section_count;
    uint32_t crc32;
};

struct section_header {
    char type[TAG_SIZE];
    uint32_t flags;
    uint64_t size, full_size;
    uint32_t payload_crc32; /* of the stored bytes and the zeros after them */
    uint32_t crc32;
};

_Static_assert(sizeof(struct file_header) == HEADER_SIZE && sizeof(struct section_header) == HEADER_SIZE,
               "the headers have no padding");

/* Failures of the file stick in `file`. */
struct container_writer {
    struct file_writer *file; /* NULL where the bytes go to `memory` */
    struct container_memory *memory;
    bool out_of_memory;
    struct file_header header;     /* its size counts the bytes so far */
    struct section_header section; /* the open one */
    uint64_t section_offset;
};

static inline const char *kind_tag(enum container_kind kind)
{
    return kind == CONTAINER_MODEL ? "MODL" : "DATA";
}

static inline uint32_t header_crc32(const void *header)
{
    return snni_crc32(0, header, HEADER_SIZE - sizeof(uint32_t));
}

/* The zeros that let the next section's header end where an aligned payload starts. */
static inline size_t padding_after(uint64_t size)
{
    return (size_t)((HEADER_SIZE - size) % PAYLOAD_ALIGNMENT);
}

#endif
