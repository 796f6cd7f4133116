/* Buffered writing to a draft, and the words for what can go wrong. */
#include "format/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/memory.h"
#include "format/os/access.h"
#include "format/os/draft.h"

enum { BUFFER_SIZE = 1 << 16 };

struct file_writer {
    char path[MAX_PATH_BYTES]; /* as the caller gave it */
    struct draft draft;
    int error; /* the first errno */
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
        file->error = snni_os_write_at(file->draft.file.descriptor, file->flushed, bytes, size);
    file->flushed += size;
}

static void flush(struct file_writer *file)
{
    append(file, file->buffer, file->buffered);
    file->buffered = 0;
}

static snn_status report_scratch(const char *verb, int error)
{
    if (error)
        return snni_fail(SNN_ERROR_IO, "cannot %s a temporary file in %s: %s; TMPDIR names another folder",
                         verb, snni_os_scratch_folder(), strerror(error));
    return SNN_OK;
}

snn_status snni_file_scratch(int *descriptor)
{
    return report_scratch("make", snni_os_scratch(descriptor));
}

snn_status snni_scratch_write(int descriptor, uint64_t offset, const void *bytes, size_t size)
{
    return report_scratch("write", snni_os_write_at(descriptor, offset, bytes, size));
}

snn_status snni_scratch_read(int descriptor, uint64_t offset, void *bytes, size_t size)
{
    return report_scratch("read", snni_os_read_at(descriptor, offset, bytes, size));
}

snn_status snni_file_check_writable(const char *path)
{
    struct file_writer *file = NULL;
    const snn_status status = snni_file_create(path, &file);
    snni_file_abandon(file);
    return status;
}

snn_status snni_file_create(const char *path, struct file_writer **file)
{
    struct file_writer *writer = *file = snni_allocate(1, sizeof *writer);
    if (!writer)
        return SNN_ERROR_MEMORY;
    snprintf(writer->path, sizeof writer->path, "%s", path);
    const int error = snni_os_draft_open(&writer->draft, path);
    if (!error)
        return SNN_OK;
    const snn_status status =
        writer->draft.target.stream ? report_scratch("make", error) : report(path, error);
    snni_file_abandon(writer);
    *file = NULL;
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
            file->error = snni_os_write_at(file->draft.file.descriptor, offset, bytes, size);
    }
    return report(file->path, file->error);
}

snn_status snni_file_finish(struct file_writer *file)
{
    flush(file);
    if (!file->error && !file->synced)
        file->error = snni_os_draft_sync(&file->draft);
    file->synced = true;
    return report(file->path, file->error);
}

static snn_status commit(struct file_writer *file, const char *like)
{
    if (snni_file_finish(file) == SNN_OK)
        file->error = snni_os_draft_commit(&file->draft, like);
    const snn_status status = report(file->path, file->error);
    if (status != SNN_OK && file->draft.rescue[0])
        snni_set_error("%s; it is saved as %s instead", snn_last_error(), file->draft.rescue);
    snni_file_abandon(file);
    return status;
}

snn_status snni_file_commit(struct file_writer *file)
{
    return commit(file, NULL);
}

void snni_file_abandon(struct file_writer *file)
{
    if (file)
        snni_sidecar_remove(&file->draft.file);
    free(file);
}

snn_status snni_file_save(const char *path, const void *bytes, size_t size)
{
    return snni_file_save_like(path, NULL, bytes, size);
}

snn_status snni_file_save_like(const char *path, const char *like, const void *bytes, size_t size)
{
    struct file_writer *file = NULL;
    TRY(snni_file_create(path, &file));
    snni_file_write(file, bytes, size);
    return commit(file, like);
}

snn_status snni_file_remove(const char *path)
{
    const int error = snni_os_remove(path);
    if (!error || error == ENOENT)
        return SNN_OK;
    return snni_fail(SNN_ERROR_IO, "cannot remove %s: %s", path, strerror(error));
}

snn_status snni_folder_create(const char *path, const char *like)
{
    const int error = snni_os_make_folder(path, like);
    return error ? snni_fail(SNN_ERROR_IO, "cannot make the folder %s: %s", path, strerror(error)) : SNN_OK;
}
