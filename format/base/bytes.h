/* Little-endian fields, to and from bytes. A failure sticks and makes later calls harmless, so a caller
 * writes or reads a whole record and then checks `failed` once. */
#ifndef SNN_FORMAT_BASE_BYTES_H
#define SNN_FORMAT_BASE_BYTES_H

#include "format/base/error.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "snn uses the arrays in its files in place, which takes a little-endian host"
#endif

/* Starts as {0} and grows; free(bytes) releases it. It fails only when memory runs out. */
struct byte_writer {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed;
};

void snni_put_bytes(struct byte_writer *writer, const void *bytes, size_t size);
void snni_put_u8(struct byte_writer *writer, uint8_t value);
void snni_put_u32(struct byte_writer *writer, uint32_t value);
void snni_put_u64(struct byte_writer *writer, uint64_t value);
void snni_put_f32(struct byte_writer *writer, float value);
void snni_put_f64(struct byte_writer *writer, double value);

/* A u32 that counts the bytes with their NUL, then those bytes. NULL is a count of 0. */
void snni_put_text(struct byte_writer *writer, const char *text);

/* Appends prose, and keeps a NUL after it that `size` does not count. For fractions see number.h. */
void snni_put_format(struct byte_writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* Borrows its bytes. A read past the end fails, and gives zeros or NULL. */
struct byte_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct byte_reader read_bytes(const void *bytes, size_t size)
{
    return (struct byte_reader){.at = bytes, .left = size};
}

/* Every read succeeded, and nothing is left over. */
static inline bool read_in_full(const struct byte_reader *reader)
{
    return !reader->failed && reader->left == 0;
}

void snni_get_bytes(struct byte_reader *reader, void *to, size_t size); /* a failure leaves `to` alone */
uint8_t snni_get_u8(struct byte_reader *reader);
uint32_t snni_get_u32(struct byte_reader *reader);
uint64_t snni_get_u64(struct byte_reader *reader);
float snni_get_f32(struct byte_reader *reader);
double snni_get_f64(struct byte_reader *reader);

/* Points at text that ends in a NUL. NULL was either written so, or is a failure. */
const char *snni_get_text(struct byte_reader *reader);

/* Points at `count` items of `size` bytes, which are as aligned as their place in the bytes. */
const void *snni_get_array(struct byte_reader *reader, uint64_t count, size_t size);

/* A u32 that counts items of at least `size` bytes each. Fails if so many cannot follow, so the result is
 * safe to allocate by. */
uint32_t snni_get_count(struct byte_reader *reader, size_t size);

/* zlib's CRC-32 of any number of bytes. Start from 0. */
uint32_t snni_crc32(uint32_t crc, const void *bytes, size_t size);

#endif
