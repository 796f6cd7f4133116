#include "format/os/sidecar.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_LINKS = 40, MAX_CLAIMS = 64, LONGEST_STEM = 200 };

static char *last_name(char *path)
{
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Unlike realpath(), this follows a link to a file that is not there yet. */
static int follow_links(char path[PATH_MAX])
{
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(path, link, sizeof link);
        if (length <= 0)
            return 0;
        char *start = link[0] == '/' ? path : last_name(path);
        if (start - path + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(start, link, (size_t)length);
        start[length] = '\0';
    }
    return ELOOP;
}

/* Even where it leads to a regular file, such a path means the descriptor that the process was given. */
static bool names_descriptor(const char *path)
{
    return !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr") || !strncmp(path, "/dev/fd/", 8);
}

int snni_place_find(const char *path, struct place *place)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return EISDIR;
    place->stream = exists && (!S_ISREG(status.st_mode) || names_descriptor(path));
    if (place->stream)
        return 0;

    char followed[PATH_MAX];
    if (snprintf(followed, sizeof followed, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    const int error = follow_links(followed);
    if (error)
        return error;
    char *name = last_name(followed);
    if (!*name)
        return ENOENT;
    if (strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    memcpy(place->name, name, strlen(name) + 1);
    *name = '\0';
    return realpath(*followed ? followed : ".", place->folder) ? 0 : errno;
}

struct full_path snni_place_path(const struct place *place)
{
    struct full_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", place->folder, place->name);
    return path;
}

/* A name too long to take a suffix is cut, and told from its kin by a checksum. */
static void name_sidecar(struct sidecar *sidecar, const struct place *place, const char *suffix)
{
    const size_t length = strlen(place->name);
    char mark[9] = "";
    if (length > LONGEST_STEM)
        snprintf(mark, sizeof mark, "%08" PRIx32, (uint32_t)crc32_z(0, (const Bytef *)place->name, length));
    snprintf(sidecar->path, sizeof sidecar->path, "%s/.%.*s%s.%.16s", place->folder, LONGEST_STEM,
             place->name, mark, suffix);
}

static bool is_linked_at(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* NFS locks only files that are open for writing, and another user's file may only be readable. */
static int open_existing(const char *path)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const int descriptor = open(path, O_RDWR | flags);
    return descriptor < 0 && errno == EACCES ? open(path, O_RDONLY | flags) : descriptor;
}

/* Only the holder of a sidecar's flock unlinks it, so whoever has locked the file that is still linked at
 * the path owns it. ESTALE asks for another try. A file system without locks lets everybody in. */
static int try_claim(struct sidecar *sidecar, mode_t mode)
{
    int descriptor = open(sidecar->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    const bool created = descriptor >= 0;
    if (!created && errno != EEXIST)
        return errno;
    if (!created && (descriptor = open_existing(sidecar->path)) < 0)
        return errno == ENOENT ? ESTALE : errno;

    int error = ESTALE;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error = EWOULDBLOCK;
    } else if (is_linked_at(descriptor, sidecar->path)) {
        if (created) {
            sidecar->descriptor = descriptor;
            return 0;
        }
        error = unlink(sidecar->path) == 0 ? ESTALE : errno;
    }
    close(descriptor);
    return error;
}

int snni_sidecar_claim(struct sidecar *sidecar, const struct place *place, const char *suffix, unsigned mode)
{
    name_sidecar(sidecar, place, suffix);
    sidecar->descriptor = -1;
    for (int claim = 0; claim < MAX_CLAIMS; claim++) {
        const int error = try_claim(sidecar, mode);
        if (error != ESTALE)
            return error;
    }
    return EWOULDBLOCK;
}

bool snni_sidecar_is(const struct sidecar *sidecar, const struct place *place, const char *suffix)
{
    struct sidecar named;
    name_sidecar(&named, place, suffix);
    return is_linked_at(sidecar->descriptor, named.path);
}

bool snni_sidecar_is_linked(const struct sidecar *sidecar)
{
    return is_linked_at(sidecar->descriptor, sidecar->path);
}

void snni_sidecar_remove(struct sidecar *sidecar)
{
    if (sidecar->descriptor < 0)
        return;
    if (snni_sidecar_is_linked(sidecar))
        unlink(sidecar->path);
    close(sidecar->descriptor);
    sidecar->descriptor = -1;
}
