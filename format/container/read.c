/* Checks a container and finds its sections. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/container/layout.h"

enum { MAGIC_SIZE = sizeof CONTAINER_MAGIC - 1, MAX_DEFLATE_RATIO = 1032, PIECE = 128 << 10 };

static const char *const nouns[CONTAINER_KINDS] = {"model", "dataset"};

/* A header whose checksum holds once its magic is put right is ours, and damaged. */
bool snni_container_recognise(const void *bytes, size_t size)
{
    if (size >= TAG_SIZE && !memcmp(bytes, CONTAINER_MAGIC, TAG_SIZE))
        return true;
    struct file_header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    memcpy(header.magic, CONTAINER_MAGIC, MAGIC_SIZE);
    return header_crc32(&header) == header.crc32;
}

enum container_kind snni_container_kind(const void *bytes, size_t size)
{
    enum container_kind kind = CONTAINER_MODEL;
    while (kind < CONTAINER_KINDS && (size < MAGIC_SIZE + TAG_SIZE || memcmp((const char *)bytes + MAGIC_SIZE,
                                                                             kind_tag(kind), TAG_SIZE) != 0))
        kind++;
    return snni_container_recognise(bytes, size) ? kind : CONTAINER_KINDS;
}

uint64_t snni_container_size(const void *bytes, size_t size)
{
    struct file_header header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    return header_crc32(&header) == header.crc32 ? header.size : 0;
}

static snn_status check_file_header(const struct container *file, enum container_kind kind,
                                    struct file_header *header)
{
    const char *name = file->name;
    if (file->size == 0)
        return snni_fail(SNN_ERROR_FORMAT, "%s is empty", name);
    if (file->size < HEADER_SIZE && !memcmp(file->bytes, CONTAINER_MAGIC, smaller(file->size, MAGIC_SIZE)))
        return snni_fail(SNN_ERROR_FORMAT, "%s is cut short: it ends inside its header", name);
    if (file->size < HEADER_SIZE || !snni_container_recognise(file->bytes, file->size))
        return snni_fail(SNN_ERROR_FORMAT, "%s is not an snn %s: it is some other kind of file", name,
                         nouns[kind]);
    memcpy(header, file->bytes, sizeof *header);
    if (header_crc32(header) != header->crc32 || memcmp(header->magic, CONTAINER_MAGIC, MAGIC_SIZE) != 0)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its header fails its checksum", name);
    if (header->version > CONTAINER_VERSION)
        return snni_fail(SNN_ERROR_VERSION,
                         "%s needs a newer snn: it is in version %" PRIu32
                         " of the format, and this reads %d",
                         name, header->version, CONTAINER_VERSION);
    const enum container_kind found = snni_container_kind(file->bytes, file->size);
    if (found != kind)
        return snni_fail(SNN_ERROR_FORMAT, "%s is an snn %s, not a %s", name,
                         found < CONTAINER_KINDS ? nouns[found] : "file of an unknown kind", nouns[kind]);
    if (header->size > file->size)
        return snni_fail(SNN_ERROR_FORMAT, "%s is cut short: it has %zu bytes, and should have %" PRIu64,
                         name, file->size, header->size);
    if (header->size < file->size)
        return snni_fail(SNN_ERROR_FORMAT,
                         "%s is damaged: it goes on past the %" PRIu64 " bytes that it should have", name,
                         header->size);
    return SNN_OK;
}

static struct section section_at(const uint8_t *bytes, struct section_header *header)
{
    memcpy(header, bytes, sizeof *header);
    struct section section = {.flags = header->flags,
                              .bytes = bytes + HEADER_SIZE,
                              .size = (size_t)header->size,
                              .full_size = header->full_size};
    for (size_t i = 0; i < TAG_SIZE; i++)
        section.type[i] = (char)(header->type[i] > ' ' && header->type[i] <= '~' ? header->type[i] : '?');
    return section;
}

/* The opener chooses how to sum a payload, so that a program without files links no heap. */
typedef snn_status sum_fn(const struct container *container, const uint8_t *bytes, size_t size,
                          uint32_t *crc);

static snn_status sum_in_place(const struct container *container, const uint8_t *bytes, size_t size,
                               uint32_t *crc)
{
    (void)container;
    *crc = snni_crc32(0, bytes, size);
    return SNN_OK;
}

static snn_status sum_in_pieces(const struct container *container, const uint8_t *bytes, size_t size,
                                uint32_t *crc)
{
    uint8_t *piece = snni_resize(NULL, PIECE, 1);
    snn_status status = piece ? SNN_OK : SNN_ERROR_MEMORY;
    for (size_t done = 0; status == SNN_OK && done < size; done += PIECE) {
        const size_t length = smaller(size - done, PIECE);
        status = snni_mapping_read(container->file, bytes + done, length, piece, container->name);
        *crc = snni_crc32(*crc, piece, length);
    }
    free(piece);
    return status;
}

static snn_status check_section(const struct container *file, struct byte_reader *reader, uint32_t number,
                                const char *known, sum_fn *sum_payload)
{
    const uint8_t *start = snni_get_array(reader, 1, HEADER_SIZE);
    if (!start)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: section %" PRIu32 " is missing", file->name,
                         number);
    struct section_header header;
    const struct section section = section_at(start, &header);
    if (header_crc32(&header) != header.crc32)
        return snni_fail(SNN_ERROR_FORMAT,
                         "%s is damaged: the header of section %" PRIu32 " fails its checksum", file->name,
                         number);

    snni_get_array(reader, header.size, 1);
    snni_get_array(reader, padding_after(header.size), 1);
    const bool possible = section.flags & SECTION_DEFLATED
                              ? header.full_size / MAX_DEFLATE_RATIO <= header.size
                              : header.full_size == header.size;
    if (reader->failed || !possible)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its %s section claims more bytes than it has",
                         file->name, section.type);
    uint32_t crc = 0;
    TRY(sum_payload(file, section.bytes, (size_t)(reader->at - section.bytes), &crc));
    if (crc != header.payload_crc32)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its %s section fails its checksum", file->name,
                         section.type);

    const bool readable = section.flags <= (SECTION_OPTIONAL | SECTION_DEFLATED);
    if (strstr(known, section.type) ? !readable : !(section.flags & SECTION_OPTIONAL))
        return snni_fail(SNN_ERROR_VERSION, "%s needs a newer snn: this one cannot read its %s section",
                         file->name, section.type);
    return SNN_OK;
}

static snn_status check(const struct container *container, enum container_kind kind, const char *known,
                        sum_fn *sum_payload)
{
    struct file_header header;
    TRY(check_file_header(container, kind, &header));
    struct byte_reader reader = read_bytes(container->bytes + HEADER_SIZE, container->size - HEADER_SIZE);
    for (uint32_t i = 0; i < header.section_count; i++)
        TRY(check_section(container, &reader, i + 1, known, sum_payload));
    if (reader.left)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: %zu bytes follow its last section",
                         container->name, reader.left);
    return SNN_OK;
}

snn_status snni_container_open(struct container *container, const void *bytes, size_t size, const char *name,
                               enum container_kind kind, const char *known)
{
    *container = (struct container){name, bytes, size, NULL};
    return check(container, kind, known, sum_in_place);
}

snn_status snni_container_open_file(struct container *container, const struct mapping *file, const char *name,
                                    enum container_kind kind, const char *known)
{
    *container = (struct container){name, file->bytes, file->size, file};
    return check(container, kind, known, sum_in_pieces);
}

bool snni_container_next(const struct container *container, struct section *section)
{
    const uint8_t *next = section->bytes ? section->bytes + section->size + padding_after(section->size)
                                         : container->bytes + HEADER_SIZE;
    const bool more = next < container->bytes + container->size;
    struct section_header header;
    *section = more ? section_at(next, &header) : (struct section){0};
    return more;
}

bool snni_container_find(const struct container *container, const char *type, struct section *section)
{
    *section = (struct section){0};
    while (snni_container_next(container, section))
        if (!strcmp(section->type, type))
            return true;
    return false;
}

snn_status snni_container_require(const struct container *container, const char *type,
                                  struct section *section)
{
    if (!snni_container_find(container, type, section))
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: it has no %s section", container->name, type);
    return SNN_OK;
}

/* A part takes the bytes before its first section for a file's header, and never reads them. */
bool snni_container_next_part(const struct container *container, const char *marker, struct container *part,
                              struct section *before)
{
    const uint8_t *start = container->bytes, *end = start + container->size;
    *before = (struct section){0};
    if (part->bytes) {
        if (part->bytes + part->size == end)
            return false;
        struct section_header header;
        *before = section_at(part->bytes + part->size, &header);
        start = before->bytes + before->size + padding_after(before->size) - HEADER_SIZE;
    }
    *part = (struct container){container->name, start, (size_t)(end - start), container->file};
    struct section next;
    if (snni_container_find(part, marker, &next))
        part->size = (size_t)(next.bytes - HEADER_SIZE - start);
    return true;
}

struct byte_reader snni_section_reader(const struct section *section)
{
    struct byte_reader reader = read_bytes(section->bytes, section->size);
    reader.failed = section->flags & SECTION_DEFLATED;
    return reader;
}
