#include "format/os/sidecar.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "linux/magic.h"

enum { MAX_LINKS = 40, MAX_CLAIMS = 64 };

static char *last_name(char *path)
{
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct full_path snni_place_folder(const struct place *place)
{
    struct full_path folder;
    memcpy(folder.text, place->path, sizeof folder.text);
    *last_name(folder.text) = '\0';
    return folder;
}

/* Makes the folder's part of the path absolute and free of links. */
static int resolve_folder(struct place *place)
{
    char real[PATH_MAX], name[NAME_MAX + 1];
    if (snprintf(name, sizeof name, "%s", last_name(place->path)) > NAME_MAX)
        return ENAMETOOLONG;
    const struct full_path folder = snni_place_folder(place);
    if (!*name || !realpath(*folder.text ? folder.text : ".", real))
        return *name ? errno : ENOENT;
    return snprintf(place->path, PATH_MAX, "%s/%s", real, name) < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* The links in /proc/PID/fd stand for open files, which may have no name at all. */
static bool names_descriptor(struct place *place)
{
    struct statfs system;
    if (statfs(snni_place_folder(place).text, &system) != 0 || system.f_type != PROC_SUPER_MAGIC)
        return false;
    char own[PATH_MAX];
    const size_t length = realpath("/proc/self", own) ? strlen(own) : 0;
    if (length && strncmp(place->path, own, length) == 0 && place->path[length] == '/' &&
        strstr(place->path, "/fd/"))
        place->descriptor = (int)strtol(last_name(place->path), NULL, 10);
    return true;
}

/* Unlike realpath(), this follows a link to a file that is not there yet. */
int snni_place_find(const char *path, struct place *place)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return EISDIR;
    *place = (struct place){.stream = exists && !S_ISREG(status.st_mode), .descriptor = -1};
    if (snprintf(place->path, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        char link[PATH_MAX];
        const int error = resolve_folder(place);
        const ssize_t length = error ? 0 : readlink(place->path, link, sizeof link);
        if (length <= 0)
            return error;
        if (names_descriptor(place)) {
            place->stream = true;
            return 0;
        }
        char *start = link[0] == '/' ? place->path : last_name(place->path);
        if (start - place->path + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(start, link, (size_t)length);
        start[length] = '\0';
    }
    return ELOOP;
}

static bool is_linked_at(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* Only the holder of a sidecar's flock unlinks it, so whoever has locked the file that is still linked at the
 * path owns it. ESTALE asks for another try. A file system without locks lets everybody in. NFS gives a file
 * that is only open for reading no exclusive lock, but a shared one shows as well whether an owner lives. */
static int hold(int descriptor, const char *path)
{
    int result = flock(descriptor, LOCK_EX | LOCK_NB);
    if (result != 0 && errno == EBADF)
        result = flock(descriptor, LOCK_SH | LOCK_NB);
    if (result != 0 && errno == EWOULDBLOCK)
        return EWOULDBLOCK;
    return is_linked_at(descriptor, path) ? 0 : ESTALE;
}

/* Holds the file that `descriptor` has just opened, or closes it. */
static int keep(struct sidecar *sidecar, int descriptor)
{
    const int error = descriptor < 0 ? errno : hold(descriptor, sidecar->path);
    if (!error)
        sidecar->descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
    return error;
}

/* Another user's file may only be readable, or not even that. */
static int take_over(struct sidecar *sidecar)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK;
    const int descriptor = snni_os_open_with(sidecar->path, O_RDWR | flags, 0);
    const bool denied = descriptor < 0 && errno == EACCES;
    const int error =
        keep(sidecar, denied ? snni_os_open_with(sidecar->path, O_RDONLY | flags, 0) : descriptor);
    if (error == ENOENT)
        return ESTALE;
    return error == EACCES ? EPERM : error;
}

static int remove_if_dead(struct sidecar named)
{
    int error = take_over(&named);
    if (error)
        return error;
    error = unlink(named.path) == 0 ? ESTALE : errno;
    close(named.descriptor);
    return error;
}

static struct full_path path_of(int descriptor)
{
    struct full_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

bool snni_sidecar_open_unnamed(struct sidecar *sidecar, const struct place *place, unsigned mode)
{
    sidecar->descriptor = snni_os_open_with(snni_place_folder(place).text, O_RDWR | O_TMPFILE, mode);
    if (access(path_of(sidecar->descriptor).text, F_OK) == 0)
        flock(sidecar->descriptor, LOCK_EX | LOCK_NB);
    else
        snni_sidecar_remove(sidecar);
    return sidecar->descriptor >= 0;
}

static int create(struct sidecar *sidecar, unsigned mode)
{
    if (sidecar->descriptor < 0)
        return keep(sidecar, snni_os_open_with(sidecar->path, O_RDWR | O_CREAT | O_EXCL, mode));
    const struct full_path unnamed = path_of(sidecar->descriptor);
    return linkat(AT_FDCWD, unnamed.text, AT_FDCWD, sidecar->path, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

int snni_sidecar_claim(struct sidecar *sidecar, const struct place *place, const char *suffix, unsigned mode)
{
    snni_sidecar_name(sidecar, place, suffix);
    for (int claim = 0; claim < MAX_CLAIMS; claim++) {
        int error = create(sidecar, mode);
        if (error == EEXIST)
            error = remove_if_dead(*sidecar);
        if (error != ESTALE)
            return error;
    }
    return EWOULDBLOCK;
}

/* A lock is empty. Whatever the umask, everybody may open it to write, which they need to test it on NFS. */
int snni_sidecar_lock(struct sidecar *sidecar, const struct place *place)
{
    const int error = snni_sidecar_claim(sidecar, place, "lock", DEFFILEMODE);
    if (!error)
        fchmod(sidecar->descriptor, DEFFILEMODE);
    return error == EPERM && snni_os_name_is_taken(sidecar->path) ? take_over(sidecar) : error;
}

bool snni_sidecar_is_lock_of(const struct sidecar *sidecar, const struct place *place)
{
    struct sidecar named;
    snni_sidecar_name(&named, place, "lock");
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
