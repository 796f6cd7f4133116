/* The checksum of every file. bare/crc32.c takes its place on a chip. */
#include <zlib.h>

#include "format/base/bytes.h"

uint32_t snni_crc32(uint32_t crc, const void *bytes, size_t size)
{
    return size ? (uint32_t)crc32_z(crc, bytes, size) : crc;
}
