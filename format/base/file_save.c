/* Replaces a file in one step: write a draft beside it, sync, rename, sync the folder. */
#include "format/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/memory.h"
#include "format/os/draft.h"

enum { BUFFER_SIZE = 1 << 16 };

struct file_writer {
    char path[MAX_PATH_BYTES]; /* as the caller gave it */
    struct place place;
    struct sidecar draft; /* for a stream, a temporary file without a name */
    int error;            /* the first errno */
    bool synced;
    uint64_t flushed;
    size_t buffered;
    uint8_t buffer[BUFFER_SIZE];
};

static snn_status report(const char *path, int error)
{
    return error ? snni_fail(SNN_ERROR_IO, "cannot write %s: %s", path, strerror(error)) : SNN_OK;
}

static void append(struct file_writer *file, const void *bytes, size_t size)
{
    if (!file->error)
        file->error = snni_os_write_at(file->draft.descriptor, file->flushed, bytes, size);
    file->flushed += size;
}

static void flush(struct file_writer *file)
{
    append(file, file->buffer, file->buffered);
    file->buffered = 0;
}

snn_status snni_file_scratch(int *descriptor)
{
    const int error = snni_os_scratch(descriptor);
    if (error)
        return snni_fail(SNN_ERROR_IO, "cannot make a temporary file in %s: %s; TMPDIR names another folder",
                         snni_os_scratch_folder(), strerror(error));
    return SNN_OK;
}

snn_status snni_scratch_write(int descriptor, uint64_t offset, const void *bytes, size_t size)
{
    const int error = snni_os_write_at(descriptor, offset, bytes, size);
    if (error)
        return snni_fail(SNN_ERROR_IO, "cannot write a temporary file in %s: %s; TMPDIR names another folder",
                         snni_os_scratch_folder(), strerror(error));
    return SNN_OK;
}

snn_status snni_file_check_writable(const char *path)
{
    return report(path, snni_os_check_writable(path));
}

snn_status snni_file_create(const char *path, struct file_writer **file)
{
    struct file_writer *writer = *file = snni_allocate(1, sizeof *writer);
    if (!writer)
        return SNN_ERROR_MEMORY;
    snprintf(writer->path, sizeof writer->path, "%s", path);
    writer->draft.descriptor = -1;
    snn_status status = report(path, snni_place_find(path, &writer->place));
    if (status == SNN_OK)
        status = writer->place.stream ? snni_file_scratch(&writer->draft.descriptor)
                                      : report(path, snni_os_draft_open(&writer->draft, &writer->place));
    if (status != SNN_OK) {
        snni_file_abandon(writer);
        *file = NULL;
    }
    return status;
}

snn_status snni_file_write(struct file_writer *file, const void *bytes, size_t size)
{
    if (size > BUFFER_SIZE - file->buffered)
        flush(file);
    if (size >= BUFFER_SIZE) {
        append(file, bytes, size);
    } else if (size) {
        memcpy(file->buffer + file->buffered, bytes, size);
        file->buffered += size;
    }
    return report(file->path, file->error);
}

snn_status snni_file_patch(struct file_writer *file, uint64_t offset, const void *bytes, size_t size)
{
    if (offset >= file->flushed) {
        memcpy(file->buffer + (offset - file->flushed), bytes, size);
    } else {
        flush(file);
        if (!file->error)
            file->error = snni_os_write_at(file->draft.descriptor, offset, bytes, size);
    }
    return report(file->path, file->error);
}

uint64_t snni_file_size(const struct file_writer *file)
{
    return file->flushed + file->buffered;
}

static int copy_to_stream(struct file_writer *file)
{
    int stream, error = snni_os_open_stream(file->path, &stream);
    if (error)
        return error;
    for (uint64_t done = 0; done < file->flushed && !error; done += BUFFER_SIZE) {
        const size_t size = file->flushed - done < BUFFER_SIZE ? (size_t)(file->flushed - done) : BUFFER_SIZE;
        error = snni_os_read_at(file->draft.descriptor, done, file->buffer, size);
        if (!error)
            error = snni_os_write(stream, file->buffer, size);
    }
    snni_os_close(stream);
    return error;
}

snn_status snni_file_finish(struct file_writer *file)
{
    flush(file);
    if (!file->error && !file->place.stream && !file->synced)
        file->error = snni_os_draft_sync(&file->draft);
    file->synced = true;
    return report(file->path, file->error);
}

snn_status snni_file_commit(struct file_writer *file)
{
    if (snni_file_finish(file) == SNN_OK)
        file->error =
            file->place.stream ? copy_to_stream(file) : snni_os_draft_rename(&file->draft, &file->place);
    const snn_status status = report(file->path, file->error);
    snni_file_abandon(file);
    return status;
}

void snni_file_abandon(struct file_writer *file)
{
    if (file)
        snni_sidecar_remove(&file->draft);
    free(file);
}

snn_status snni_file_save(const char *path, const void *bytes, size_t size)
{
    struct file_writer *file = NULL;
    TRY(snni_file_create(path, &file));
    snni_file_write(file, bytes, size);
    return snni_file_commit(file);
}

snn_status snni_file_remove(const char *path)
{
    const int error = snni_os_remove(path);
    if (!error || error == ENOENT)
        return SNN_OK;
    return snni_fail(SNN_ERROR_IO, "cannot remove %s: %s", path, strerror(error));
}

snn_status snni_folder_create(const char *path)
{
    const int error = snni_os_make_folder(path);
    return error ? snni_fail(SNN_ERROR_IO, "cannot make the folder %s: %s", path, strerror(error)) : SNN_OK;
}
