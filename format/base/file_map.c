/* A whole file as bytes in memory. */
#include "format/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/bytes.h"
#include "format/base/memory.h"

enum { CHUNK = 1 << 14 };

static snn_status cannot_read(const char *path, int error)
{
    return snni_fail(SNN_ERROR_IO, "cannot read %s: %s", path, strerror(error));
}

static snn_status drain(int descriptor, const char *path, struct byte_writer *all)
{
    while (!all->failed) {
        uint8_t chunk[CHUNK];
        size_t size;
        const int error = snni_os_read(descriptor, chunk, sizeof chunk, true, &size);
        if (error)
            return cannot_read(path, error);
        if (size == 0)
            return SNN_OK;
        if (size > MAX_STREAM_BYTES - all->size)
            return snni_fail(
                SNN_ERROR_LIMIT,
                "%s is past the limit of %d bytes for a pipe or a device; save it as a file first", path,
                MAX_STREAM_BYTES);
        snni_put_bytes(all, chunk, size);
    }
    return SNN_ERROR_MEMORY;
}

static snn_status read_stream(int descriptor, const char *path, struct mapping *mapping)
{
    struct byte_writer all = {0};
    snn_status status = drain(descriptor, path, &all);
    uint8_t *aligned = status == SNN_OK ? snni_allocate_aligned(all.size, 1) : NULL;
    if (aligned) {
        if (all.size)
            memcpy(aligned, all.bytes, all.size);
        *mapping = (struct mapping){aligned, all.size, .on_heap = true};
    } else if (status == SNN_OK) {
        status = SNN_ERROR_MEMORY;
    }
    free(all.bytes);
    return status;
}

/* For a file system without maps. */
static snn_status read_whole(int descriptor, const char *path, size_t size, struct mapping *mapping)
{
    uint8_t *bytes = snni_allocate_aligned(size, 1);
    if (!bytes)
        return SNN_ERROR_MEMORY;
    *mapping = (struct mapping){bytes, size, .on_heap = true};
    const int error = snni_os_read_at(descriptor, 0, bytes, size);
    if (error)
        snni_file_unmap(mapping);
    return error ? cannot_read(path, error) : SNN_OK;
}

snn_status snni_file_map_open(int descriptor, const char *name, struct mapping *mapping)
{
    struct file_info file;
    int error = snni_os_file_info(descriptor, &file);
    if (error)
        return cannot_read(name, error);
    if (file.type != FILE_REGULAR || file.size == 0)
        return read_stream(descriptor, name, mapping);
    struct mapping mapped = {.size = (size_t)file.size, .modified = file.modified};
    error = mapped.size == file.size ? snni_os_map(descriptor, mapped.size, &mapped.bytes) : EFBIG;
    if (error == ENODEV)
        return read_whole(descriptor, name, mapped.size, mapping);
    if (!error)
        error = snni_os_duplicate(descriptor, &mapped.descriptor);
    if (error)
        snni_file_unmap(&mapped);
    *mapping = mapped;
    return error ? cannot_read(name, error) : SNN_OK;
}

snn_status snni_file_map(const char *path, struct mapping *mapping)
{
    *mapping = (struct mapping){0};
    int descriptor;
    const int error = snni_os_open(path, &descriptor);
    if (error)
        return cannot_read(path, error);
    const snn_status status = snni_file_map_open(descriptor, path, mapping);
    snni_os_close(descriptor);
    return status;
}

static bool is_file(const struct mapping *mapping)
{
    return mapping->bytes && !mapping->on_heap;
}

snn_status snni_file_load(const char *path, struct mapping *mapping)
{
    TRY(snni_file_map(path, mapping));
    if (!is_file(mapping) || mapping->size > MAX_STREAM_BYTES)
        return SNN_OK;
    const size_t size = mapping->size;
    uint8_t *copy = snni_allocate_aligned(size, 1);
    const snn_status status =
        copy ? snni_mapping_read(mapping, mapping->bytes, size, copy, path) : SNN_ERROR_MEMORY;
    snni_file_unmap(mapping);
    if (status == SNN_OK)
        *mapping = (struct mapping){copy, size, .on_heap = true};
    else
        free(copy);
    return status;
}

void snni_file_unmap(struct mapping *mapping)
{
    if (is_file(mapping)) {
        snni_os_unmap(mapping->bytes, mapping->size);
        snni_os_close(mapping->descriptor);
    } else {
        free((void *)mapping->bytes);
    }
    *mapping = (struct mapping){0};
}

bool snni_file_is_absent(const char *path)
{
    return snni_os_path_info(path, &(struct file_info){0}) == ENOENT;
}

snn_status snni_mapping_read(const struct mapping *mapping, const uint8_t *from, size_t size, void *to,
                             const char *name)
{
    if (!is_file(mapping)) {
        memcpy(to, from, size);
        return SNN_OK;
    }
    const int error = snni_os_read_at(mapping->descriptor, (uint64_t)(from - mapping->bytes), to, size);
    /* A write changes the time before the bytes, so the time is looked at after them. */
    struct file_info now = {.size = mapping->size, .modified = mapping->modified};
    snni_os_file_info(mapping->descriptor, &now);
    if (error == ENODATA || now.size != mapping->size || now.modified != mapping->modified)
        return snni_fail(SNN_ERROR_IO, "%s was %s while it was being read", name,
                         now.size < mapping->size ? "cut short" : "overwritten");
    return error ? cannot_read(name, error) : SNN_OK;
}

void snni_mapping_expect(const struct mapping *mapping, const uint8_t *from, size_t size)
{
    if (is_file(mapping))
        snni_os_prefetch(mapping->descriptor, (uint64_t)(from - mapping->bytes), size);
}

void snni_mapping_release(const struct mapping *mapping)
{
    if (is_file(mapping))
        snni_os_release_pages(mapping->bytes, mapping->size);
}
