#include "format/os/windows/win32.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

/* What Windows puts before C:\ to lift the limit on a path's length, and in place of a share's \\. */
static const wchar_t LONG_DRIVE[] = L"\\\\?\\", LONG_SHARE[] = L"\\\\?\\UNC\\";

int snni_win32_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        return EPIPE;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    case ERROR_INVALID_FUNCTION:
    case ERROR_NOT_SUPPORTED:
        return ENOTSUP;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_FILE_TOO_LARGE:
        return EFBIG;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_HANDLE_EOF:
        return ENODATA;
    default:
        return EIO;
    }
}

static bool starts_with(const wchar_t *text, const wchar_t *start)
{
    return wcsncmp(text, start, wcslen(start)) == 0;
}

int snni_win32_path(const char *path, struct wide_path *wide)
{
    wchar_t full[MAX_PATH_BYTES + 32];
    if (!*path)
        return ENOENT;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide->text, ARRAYSIZE(wide->text)))
        return snni_win32_errno();
    const DWORD length = GetFullPathNameW(wide->text, ARRAYSIZE(full), full, NULL);
    if (length == 0 || length >= ARRAYSIZE(full))
        return length ? ENAMETOOLONG : snni_win32_errno();

    if (starts_with(full, LONG_DRIVE) || starts_with(full, L"\\\\.\\") /* a device or a pipe */)
        wcscpy(wide->text, full);
    else if (starts_with(full, L"\\\\"))
        wcscat(wcscpy(wide->text, LONG_SHARE), full + 2);
    else
        wcscat(wcscpy(wide->text, LONG_DRIVE), full);
    return 0;
}

int snni_win32_narrow(const wchar_t *wide, char path[MAX_PATH_BYTES])
{
    int start = 0;
    if (starts_with(wide, LONG_SHARE)) {
        wide += wcslen(LONG_SHARE) - 1;
        path[start++] = '/';
    } else if (starts_with(wide, LONG_DRIVE) && wide[wcslen(LONG_DRIVE) + 1] == ':') {
        wide += wcslen(LONG_DRIVE);
    }
    if (!WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, path + start, MAX_PATH_BYTES - start,
                             NULL, NULL))
        return snni_win32_errno();
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return 0;
}

int snni_win32_path_of(int file, char path[MAX_PATH_BYTES])
{
    struct wide_path wide;
    const DWORD length = GetFinalPathNameByHandleW(handle_of(file), wide.text, ARRAYSIZE(wide.text), 0);
    if (length == 0 || length >= ARRAYSIZE(wide.text))
        return length ? ENAMETOOLONG : snni_win32_errno();
    return snni_win32_narrow(wide.text, path);
}

int snni_win32_open(const char *path, struct opening how, int *file)
{
    struct wide_path wide;
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, how.security, FALSE};
    *file = -1;
    const int error = snni_win32_path(path, &wide);
    if (error)
        return error;
    HANDLE handle =
        CreateFileW(wide.text, how.access, how.share, &attributes, how.disposition, how.flags, NULL);
    *file = HandleToLong(handle);
    return error_of(handle != INVALID_HANDLE_VALUE);
}
