#include "format/base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum { FIRST_CAPACITY = 256 };

/* Room for `size` more bytes, or NULL. */
static uint8_t *reserve(struct byte_writer *writer, size_t size)
{
    if (writer->failed)
        return NULL;
    if (!writer->bytes || size > writer->capacity - writer->size) {
        const size_t needed = size > SIZE_MAX - writer->size ? SIZE_MAX : writer->size + size;
        const size_t capacity = larger(needed, larger(2 * writer->capacity, FIRST_CAPACITY));
        uint8_t *bytes = snni_resize(writer->bytes, capacity, 1);
        if (!bytes) {
            writer->failed = true;
            return NULL;
        }
        writer->bytes = bytes;
        writer->capacity = capacity;
    }
    return writer->bytes + writer->size;
}

void snni_put_bytes(struct byte_writer *writer, const void *bytes, size_t size)
{
    uint8_t *room = size ? reserve(writer, size) : NULL;
    if (room) {
        memcpy(room, bytes, size);
        writer->size += size;
    }
}

void snni_put_text(struct byte_writer *writer, const char *text)
{
    const size_t size = text ? strlen(text) + 1 : 0;
    snni_put_u32(writer, (uint32_t)size);
    snni_put_bytes(writer, text, size);
}

void snni_put_format(struct byte_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = (char *)reserve(writer, larger(length, length + 1));
    if (room) {
        va_start(arguments, format);
        vsnprintf(room, length + 1, format, arguments);
        va_end(arguments);
        writer->size += length;
    }
}

const void *snni_get_array(struct byte_reader *reader, uint64_t count, size_t size)
{
    reader->failed |= size && count > reader->left / size;
    if (reader->failed || !reader->at)
        return NULL;
    const uint8_t *items = reader->at;
    reader->at += count * size;
    reader->left -= count * size;
    return items;
}

void snni_get_bytes(struct byte_reader *reader, void *to, size_t size)
{
    const void *bytes = snni_get_array(reader, 1, size);
    if (bytes)
        memcpy(to, bytes, size);
}

/* A field's bytes in a file are its bytes in memory. */
#define DEFINE_FIELD(name, type)                                 \
    void snni_put_##name(struct byte_writer *writer, type value) \
    {                                                            \
        snni_put_bytes(writer, &value, sizeof value);            \
    }                                                            \
    type snni_get_##name(struct byte_reader *reader)             \
    {                                                            \
        type value = 0;                                          \
        snni_get_bytes(reader, &value, sizeof value);            \
        return value;                                            \
    }

DEFINE_FIELD(u8, uint8_t)
DEFINE_FIELD(u32, uint32_t)
DEFINE_FIELD(u64, uint64_t)
DEFINE_FIELD(f32, float)
DEFINE_FIELD(f64, double)

const char *snni_get_text(struct byte_reader *reader)
{
    const uint32_t size = snni_get_u32(reader);
    const char *text = size ? snni_get_array(reader, size, 1) : NULL;
    reader->failed |= text && memchr(text, 0, size) != text + size - 1;
    return reader->failed ? NULL : text;
}

uint32_t snni_get_count(struct byte_reader *reader, size_t size)
{
    const uint32_t count = snni_get_u32(reader);
    reader->failed |= count > reader->left / larger(size, 1);
    return reader->failed ? 0 : count;
}
