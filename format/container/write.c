/* Writes a container in one pass. Each header is filled in once what follows it is known. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/container/layout.h"

/* A piece is summed and then written while it is still in the cache. */
enum { PIECE = 1 << 18 };

static const uint8_t zeros[PAYLOAD_ALIGNMENT];

static void patch(struct container_writer *writer, uint64_t offset, const void *bytes, size_t size)
{
    if (!writer->memory)
        snni_file_patch(writer->file, offset, bytes, size);
    else if (size && offset + size <= writer->memory->capacity)
        memcpy(writer->memory->bytes + offset, bytes, size);
}

static void append(struct container_writer *writer, const void *bytes, size_t size)
{
    if (writer->file)
        snni_file_write(writer->file, bytes, size);
    else
        patch(writer, writer->header.size, bytes, size);
    writer->header.size += size;
}

static snn_status create(struct container_writer start, enum container_kind kind,
                         struct container_writer **writer)
{
    start.header.version = CONTAINER_VERSION;
    memcpy(start.header.magic, CONTAINER_MAGIC, sizeof start.header.magic);
    memcpy(start.header.kind, kind_tag(kind), TAG_SIZE);
    append(&start, zeros, HEADER_SIZE);
    *writer = snni_duplicate(&start, 1, sizeof start);
    if (*writer)
        return SNN_OK;
    snni_file_abandon(start.file);
    return SNN_ERROR_MEMORY;
}

snn_status snni_container_create(const char *path, enum container_kind kind, struct container_writer **writer)
{
    *writer = NULL;
    struct file_writer *file = NULL;
    TRY(snni_file_create(path, &file));
    return create((struct container_writer){.file = file}, kind, writer);
}

snn_status snni_container_create_in(struct container_memory *memory, enum container_kind kind,
                                    struct container_writer **writer)
{
    return create((struct container_writer){.memory = memory}, kind, writer);
}

static snn_status check(struct container_writer *writer)
{
    if (writer->out_of_memory)
        return snni_fail(SNN_ERROR_MEMORY, "out of memory while saving a file");
    return writer->file ? snni_file_write(writer->file, zeros, 0) : SNN_OK;
}

static void store(struct container_writer *writer, const void *bytes, size_t size)
{
    writer->section.payload_crc32 = snni_crc32(writer->section.payload_crc32, bytes, size);
    append(writer, bytes, size);
}

void snni_section_begin(struct container_writer *writer, const char *type, uint32_t flags)
{
    writer->section = (struct section_header){.flags = flags};
    memcpy(writer->section.type, type, TAG_SIZE);
    writer->section_offset = writer->header.size;
    append(writer, zeros, HEADER_SIZE);
}

snn_status snni_section_write(struct container_writer *writer, const void *bytes, size_t size)
{
    writer->section.full_size += size;
    for (size_t done = 0; done < size; done += PIECE) {
        TRY(check(writer));
        store(writer, (const uint8_t *)bytes + done, smaller(size - done, PIECE));
    }
    return check(writer);
}

void snni_section_end(struct container_writer *writer)
{
    struct section_header *section = &writer->section;
    section->size = writer->header.size - writer->section_offset - HEADER_SIZE;
    store(writer, zeros, padding_after(section->size));
    section->crc32 = header_crc32(section);
    patch(writer, writer->section_offset, section, sizeof *section);
    writer->header.section_count++;
}

void snni_container_add(struct container_writer *writer, const char *type, uint32_t flags, const void *bytes,
                        size_t size)
{
    snni_section_begin(writer, type, flags);
    snni_section_write(writer, bytes, size);
    snni_section_end(writer);
}

void snni_container_add_fields(struct container_writer *writer, const char *type, uint32_t flags,
                               struct byte_writer *fields)
{
    writer->out_of_memory |= fields->failed;
    snni_container_add(writer, type, flags, fields->bytes, fields->size);
    free(fields->bytes);
    *fields = (struct byte_writer){0};
}

snn_status snni_container_commit(struct container_writer *writer)
{
    writer->header.crc32 = header_crc32(&writer->header);
    patch(writer, 0, &writer->header, sizeof writer->header);
    snn_status status = check(writer);
    if (writer->memory) {
        writer->memory->size = writer->header.size;
    } else if (status == SNN_OK) {
        status = snni_file_commit(writer->file);
        writer->file = NULL;
    }
    snni_container_abandon(writer);
    return status;
}

void snni_container_abandon(struct container_writer *writer)
{
    if (!writer)
        return;
    snni_file_abandon(writer->file);
    free(writer);
}
