/* The container, and the fields inside its sections. */
#include <stdlib.h>

#include "format/container/layout.h"
#include "tests/support/deflate.h"
#include "tests/support/test.h"

static snn_status open_model(struct container *container, const void *bytes, size_t size, const char *known)
{
    return snni_container_open(container, bytes, size, "f", CONTAINER_MODEL, known);
}

static uint8_t *write_sample(size_t *size)
{
    struct container_writer *writer = NULL;
    ASSERT_OK(snni_container_create("f", CONTAINER_MODEL, &writer));
    snni_container_add(writer, "TEXT", 0, "hello", 5);
    snni_container_add(writer, "NONE", SECTION_OPTIONAL, NULL, 0);
    add_deflated(writer, "ZZIP", SECTION_OPTIONAL, "aaaaaaaaaaaaaaaaaaaa", 20);
    ASSERT_OK(snni_container_commit(writer));
    return (uint8_t *)test_read_file("f", size);
}

TEST_EACH(streamed_and_deflated_sections_of_any_length_come_back_aligned, 2)
{
    enum { SECTIONS = 70, LONGEST = 700000 };
    uint8_t *payload = malloc(LONGEST);
    for (uint32_t i = 0; i < LONGEST; i++)
        payload[i] = (uint8_t)(i * i >> 7);
    struct container_writer *writer = NULL;
    ASSERT_OK(snni_container_create("f", CONTAINER_MODEL, &writer));
    for (size_t i = 0; i <= SECTIONS; i++) {
        const size_t length = i < SECTIONS ? i : LONGEST;
        if (_i) {
            add_deflated(writer, "PART", 0, payload, length);
            continue;
        }
        snni_section_begin(writer, "PART", 0);
        ASSERT_OK(snni_section_write(writer, payload, length / 3));
        ASSERT_OK(snni_section_write(writer, payload + length / 3, length - length / 3));
        snni_section_end(writer);
    }
    ASSERT_OK(snni_container_commit(writer));

    size_t size = 0, count = 0;
    char *bytes = test_read_file("f", &size);
    struct container container;
    ASSERT_OK(open_model(&container, bytes, size, "PART"));
    for (struct section section = {0}; snni_container_next(&container, &section); count++) {
        void *copy = NULL;
        ck_assert_int_eq((section.bytes - container.bytes) % 64, 0);
        ck_assert_uint_eq(section.full_size, count < SECTIONS ? count : LONGEST);
        ASSERT_OK(snni_section_copy(&container, &section, &copy));
        ck_assert(!memcmp(copy, payload, section.full_size));
        free(copy);
    }
    ck_assert_uint_eq(count, SECTIONS + 1);
    free(bytes);
    free(payload);
}
END_TEST

TEST(every_flipped_bit_is_called_damage)
{
    size_t size = 0;
    uint8_t *bytes = write_sample(&size);
    struct container container;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        ASSERT_FAILS(open_model(&container, bytes, size, "TEXT"), SNN_ERROR_FORMAT, "f is damaged");
        bytes[bit / 8] ^= 1 << bit % 8;
    }
    ASSERT_OK(open_model(&container, bytes, size, "TEXT"));
    free(bytes);
}
END_TEST

TEST(every_cut_is_called_a_cut)
{
    size_t size = 0;
    uint8_t *bytes = write_sample(&size);
    struct container container;
    for (size_t cut = 1; cut < size; cut++) {
        uint8_t *part = memcpy(malloc(cut), bytes, cut);
        ASSERT_FAILS(open_model(&container, part, cut, "TEXT"), SNN_ERROR_FORMAT, "f is cut short");
        free(part);
    }
    ASSERT_FAILS(open_model(&container, bytes, 0, "TEXT"), SNN_ERROR_FORMAT, "f is empty");
    ASSERT_FAILS(open_model(&container, bytes, size + 1, "TEXT"), SNN_ERROR_FORMAT, "f is damaged");
    free(bytes);
}
END_TEST

TEST(newer_and_foreign_files_are_told_apart)
{
    size_t size = 0;
    uint8_t *bytes = write_sample(&size);
    struct container container;
    ASSERT_FAILS(open_model(&container, bytes, size, "ZZIP"), SNN_ERROR_VERSION, "its TEXT section");
    ASSERT_FAILS(snni_container_open(&container, bytes, size, "f", CONTAINER_DATASET, ""), SNN_ERROR_FORMAT,
                 "f is an snn model, not a dataset");
    ASSERT_FAILS(open_model(&container, bytes + 1, size - 1, ""), SNN_ERROR_FORMAT,
                 "some other kind of file");
    struct file_header *header = (struct file_header *)bytes;
    header->version++;
    header->crc32 = header_crc32(header);
    ASSERT_FAILS(open_model(&container, bytes, size, "TEXT"), SNN_ERROR_VERSION, "needs a newer snn");
    free(bytes);
}
END_TEST

TEST_EACH(sizes_are_checked_against_the_file_even_under_a_sound_checksum, 2)
{
    size_t size = 0;
    uint8_t *bytes = write_sample(&size);
    struct section_header *header = (struct section_header *)(bytes + HEADER_SIZE);
    header->full_size = UINT64_MAX - 7;
    if (_i)
        header->flags = SECTION_DEFLATED;
    else
        header->size = header->full_size;
    header->crc32 = header_crc32(header);
    struct container container;
    ASSERT_FAILS(open_model(&container, bytes, size, "TEXT"), SNN_ERROR_FORMAT, "claims more bytes");
    free(bytes);
}
END_TEST

TEST(fields_are_little_endian_and_a_failed_read_sticks)
{
    struct byte_writer writer = {0};
    snni_put_u32(&writer, 0x01020304);
    snni_put_f32(&writer, 1);
    snni_put_text(&writer, "a");
    snni_put_text(&writer, NULL);
    ck_assert_uint_eq(writer.size, 18);
    ck_assert_mem_eq(writer.bytes, "\4\3\2\1\0\0\x80\x3f\2\0\0\0a\0\0\0\0\0", 18);

    struct byte_reader reader = read_bytes(writer.bytes, writer.size);
    ck_assert_uint_eq(snni_get_u64(&reader), 0x3f80000001020304);
    ck_assert_str_eq(snni_get_text(&reader), "a");
    ck_assert(!snni_get_text(&reader) && read_in_full(&reader));

    reader = read_bytes(writer.bytes, writer.size);
    ck_assert_uint_eq(snni_get_count(&reader, 1), 0);
    ck_assert(snni_get_f32(&reader) == 0 && reader.failed);
    reader = read_bytes("\2\0\0\0ab", 6);
    ck_assert(!snni_get_text(&reader) && reader.failed);
    free(writer.bytes);
}
END_TEST
