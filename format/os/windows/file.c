#include "format/os/file.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "format/os/windows/win32.h"

enum { MOST_AT_ONCE = 1 << 24 /* bytes: a call counts them in 32 bits, and a share may take fewer still */ };

/* Asks for no access, so no other handle stands in its way. The flag lets it open folders. */
static const struct opening TO_LOOK = {0, SHARE_ALL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL};

static uint64_t joined(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

/* ---- Paths ---- */

int snni_os_path_info(const char *path, struct file_info *info)
{
    /* To open a pipe would use up its server's connection. */
    struct wide_path wide;
    if (snni_win32_path(path, &wide) == 0 && wide.text[2] == '.' && wide.text[5] != ':') {
        *info = (struct file_info){.type = FILE_STREAM};
        return 0;
    }
    int file, error = snni_win32_open(path, TO_LOOK, &file);
    if (!error) {
        error = snni_os_file_info(file, info);
        snni_os_close(file);
    }
    return error;
}

bool snni_os_name_is_taken(const char *path)
{
    struct wide_path wide;
    return snni_win32_path(path, &wide) == 0 && GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES;
}

int snni_os_real_path(const char *path, char real[MAX_PATH_BYTES])
{
    int file, error = snni_win32_open(path, TO_LOOK, &file);
    if (error)
        return error;
    error = snni_win32_path_of(file, real);
    snni_os_close(file);
    /* Some virtual drives cannot say where a handle leads. */
    struct wide_path wide;
    return error && snni_win32_path(path, &wide) == 0 ? snni_win32_narrow(wide.text, real) : error;
}

int snni_os_remove(const char *path)
{
    struct wide_path wide;
    const int error = snni_win32_path(path, &wide);
    return error ? error : error_of(DeleteFileW(wide.text));
}

/* ---- Open files ---- */

int snni_os_open(const char *path, int *file)
{
    struct file_info info = {0};
    const int error =
        snni_win32_open(path, (struct opening){GENERIC_READ, SHARE_ALL, OPEN_EXISTING, 0, NULL}, file);
    return error == EACCES && snni_os_path_info(path, &info) == 0 && info.type == FILE_FOLDER ? EISDIR
                                                                                              : error;
}

int snni_os_duplicate(int file, int *copy)
{
    HANDLE process = GetCurrentProcess(), handle;
    const int error = error_of(
        DuplicateHandle(process, handle_of(file), process, &handle, 0, FALSE, DUPLICATE_SAME_ACCESS));
    *copy = error ? -1 : HandleToLong(handle);
    return error;
}

void snni_os_close(int file)
{
    CloseHandle(handle_of(file));
}

int snni_os_file_info(int file, struct file_info *info)
{
    BY_HANDLE_FILE_INFORMATION found;
    const bool on_disk = GetFileType(handle_of(file)) == FILE_TYPE_DISK;
    if (!on_disk || !GetFileInformationByHandle(handle_of(file), &found)) {
        /* Wine can read a file that a Unix shell has opened for it, but not describe it. */
        if (on_disk && file != STANDARD_INPUT)
            return snni_win32_errno();
        *info = (struct file_info){.type = FILE_STREAM};
        return 0;
    }
    *info = (struct file_info){
        .type = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_FOLDER : FILE_REGULAR,
        .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
        .modified = joined(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime) * 100,
        .device = found.dwVolumeSerialNumber,
        .inode = joined(found.nFileIndexHigh, found.nFileIndexLow),
    };
    return 0;
}

const char *snni_os_scratch_folder(void)
{
    static _Thread_local char folder[MAX_PATH_BYTES];
    wchar_t wide[MAX_PATH_BYTES] = L"";
    if (!GetEnvironmentVariableW(L"TMPDIR", wide, ARRAYSIZE(wide)))
        GetTempPathW(ARRAYSIZE(wide), wide);
    return snni_win32_narrow(wide, folder) == 0 ? folder : ".";
}

int snni_os_scratch(int *file)
{
    static atomic_uint count;
    const struct opening how = {GENERIC_READ | GENERIC_WRITE, 0, CREATE_NEW,
                                FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL};
    int error = EEXIST;
    while (error == EEXIST) {
        char path[MAX_PATH_BYTES + 32];
        snprintf(path, sizeof path, "%s/snn-%lu-%u", snni_os_scratch_folder(), GetCurrentProcessId(),
                 count++);
        error = snni_win32_open(path, how, file);
    }
    return error;
}

static DWORD piece_of(size_t size)
{
    return size < MOST_AT_ONCE ? (DWORD)size : MOST_AT_ONCE;
}

static OVERLAPPED position(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

/* A console cannot be asked whether a line has come. */
static bool may_block(HANDLE handle)
{
    DWORD ready = 0;
    if (GetFileType(handle) == FILE_TYPE_DISK)
        return false;
    return PeekNamedPipe(handle, NULL, 0, NULL, &ready, NULL) ? ready == 0
                                                              : GetLastError() != ERROR_BROKEN_PIPE;
}

/* A pipe ends by breaking. A write of no bytes to it is read as such, and is no end. */
int snni_os_read(int file, void *to, size_t size, bool wait, size_t *got)
{
    HANDLE handle = handle_of(file);
    DWORD count = 0;
    int error = !wait && may_block(handle) ? EAGAIN : 0;
    while (!error) {
        error = error_of(ReadFile(handle, to, piece_of(size), &count, NULL));
        if (count || !GetNamedPipeInfo(handle, NULL, NULL, NULL, NULL))
            break;
    }
    *got = count;
    return error == EPIPE ? 0 : error;
}

int snni_os_tell(int file, uint64_t *offset)
{
    LARGE_INTEGER at = {.QuadPart = 0};
    const int error = error_of(SetFilePointerEx(handle_of(file), at, &at, FILE_CURRENT));
    *offset = (uint64_t)at.QuadPart;
    return error;
}

int snni_os_seek(int file, uint64_t offset)
{
    return error_of(
        SetFilePointerEx(handle_of(file), (LARGE_INTEGER){.QuadPart = (LONGLONG)offset}, NULL, FILE_BEGIN));
}

int snni_os_read_at(int file, uint64_t offset, void *to, size_t size)
{
    DWORD got;
    for (size_t done = 0; done < size; done += got) {
        OVERLAPPED at = position(offset + done);
        if (!ReadFile(handle_of(file), (uint8_t *)to + done, piece_of(size - done), &got, &at))
            return snni_win32_errno();
        if (got == 0)
            return ENODATA;
    }
    return 0;
}

/* At `*offset`, or without one, wherever the file stands. */
static int write_all(int file, const uint8_t *bytes, size_t size, const uint64_t *offset)
{
    DWORD written;
    for (size_t done = 0; done < size; done += written) {
        OVERLAPPED at = position(offset ? *offset + done : 0);
        if (!WriteFile(handle_of(file), bytes + done, piece_of(size - done), &written, offset ? &at : NULL))
            return snni_win32_errno();
        if (written == 0)
            return ENOSPC;
    }
    return 0;
}

int snni_os_write_at(int file, uint64_t offset, const void *bytes, size_t size)
{
    return write_all(file, bytes, size, &offset);
}

int snni_os_write(int file, const void *bytes, size_t size)
{
    return write_all(file, bytes, size, NULL);
}

/* Windows takes no such hint for a file. */
void snni_os_prefetch(int file, uint64_t offset, size_t size)
{
    (void)file, (void)offset, (void)size;
}

/* ---- Maps ---- */

int snni_os_map(int file, size_t size, const uint8_t **bytes)
{
    HANDLE section = CreateFileMappingW(handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL);
    *bytes = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, size) : NULL;
    const int error = error_of(*bytes != NULL);
    if (section)
        CloseHandle(section);
    return error;
}

void snni_os_unmap(const uint8_t *bytes, size_t size)
{
    (void)size;
    UnmapViewOfFile(bytes);
}

/* To unlock pages that are not locked takes them out of the working set. */
void snni_os_release_pages(const uint8_t *bytes, size_t size)
{
    VirtualUnlock((void *)bytes, size);
}
