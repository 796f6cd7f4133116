/* The parts of a path. Windows has drives and shares, and takes \ as well as /. */
#ifndef SNN_FORMAT_OS_PATH_H
#define SNN_FORMAT_OS_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef _WIN32
#define HAS_DRIVES true
#else
#define HAS_DRIVES false
#endif

static inline bool is_on_drive(const char *path)
{
    return HAS_DRIVES && path[0] && path[1] == ':';
}

/* What follows the folders. */
static inline const char *path_name(const char *path)
{
    const char *name = is_on_drive(path) ? path + 2 : path;
    for (const char *at = name; *at; at++)
        if (*at == '/' || (HAS_DRIVES && *at == '\\'))
            name = at + 1;
    return name;
}

/* The bytes of "/", "C:/" or "//server/share/" at the start of a path as snni_os_real_path() writes it. A
 * relative path has none. */
static inline size_t path_root_length(const char *path)
{
    if (is_on_drive(path) && path[2] == '/')
        return 3;
    const char *share = HAS_DRIVES && strncmp(path, "//", 2) == 0 ? strchr(path + 2, '/') : NULL;
    const char *end = share ? strchr(share + 1, '/') : NULL;
    return end ? (size_t)(end + 1 - path) : path[0] == '/';
}

#endif
