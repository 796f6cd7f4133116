/* Between format/os and the Win32 API: UTF-8 and UTF-16, errnos and error codes, descriptors and handles. */
#ifndef SNN_FORMAT_OS_WINDOWS_WIN32_H
#define SNN_FORMAT_OS_WINDOWS_WIN32_H

#include <windows.h>

#include "format/os/file.h"

/* As on POSIX, a file that snn has open keeps nobody from writing, replacing or removing it. */
enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* The errno that comes closest to GetLastError(). */
int snni_win32_errno(void);

static inline int error_of(BOOL succeeded)
{
    return succeeded ? 0 : snni_win32_errno();
}

/* A descriptor is the handle itself, of which Windows uses 32 bits and never the value 0. */
static inline HANDLE handle_of(int file)
{
    return file == STANDARD_INPUT ? GetStdHandle(STD_INPUT_HANDLE) : LongToHandle(file);
}

/* Absolute, and in the form that has no limit of 260 characters. */
struct wide_path {
    wchar_t text[MAX_PATH_BYTES + 64];
};

int snni_win32_path(const char *path, struct wide_path *wide);

/* The way back, with / between the folders. */
int snni_win32_narrow(const wchar_t *wide, char path[MAX_PATH_BYTES]);

/* The path of an open file, with every link followed. */
int snni_win32_path_of(int file, char path[MAX_PATH_BYTES]);

/* The arguments of CreateFileW(). */
struct opening {
    DWORD access, share, disposition, flags;
    PSECURITY_DESCRIPTOR security;
};

int snni_win32_open(const char *path, struct opening how, int *file);

/* Room for a security descriptor with a DACL of the largest size. */
union security {
    SECURITY_DESCRIPTOR descriptor;
    char bytes[(1 << 16) + sizeof(SECURITY_DESCRIPTOR)];
};

/* The DACL of the file at `path`, or NULL where there is no such file or its file system has none. */
int snni_win32_access_of(const char *path, union security *room, PSECURITY_DESCRIPTOR *security);

/* For a new file: NULL, so that its folder decides, unless snni_os_keep_as_private_as() says otherwise. */
PSECURITY_DESCRIPTOR snni_win32_new_access(union security *room);

#endif
