/* A sidecar is opened so that nobody else can, and Windows removes it once it is closed, even by a kill. */
#include "format/os/sidecar.h"

#include <errno.h>
#include <stdio.h>

#include "format/os/path.h"
#include "format/os/windows/win32.h"

/* A link that leads nowhere is not followed, but replaced. */
int snni_place_find(const char *path, struct place *place)
{
    struct file_info file;
    const bool exists = snni_os_path_info(path, &file) == 0;
    if (exists && file.type == FILE_FOLDER)
        return EISDIR;
    *place = (struct place){.stream = exists && file.type == FILE_STREAM, .descriptor = -1};
    if (exists && !place->stream)
        return snni_os_real_path(path, place->path);

    struct wide_path wide;
    char full[MAX_PATH_BYTES], folder[MAX_PATH_BYTES];
    int error = snni_win32_path(path, &wide);
    if (!error && place->stream)
        return snni_win32_narrow(wide.text, place->path);
    if (!error)
        error = snni_win32_narrow(wide.text, full);
    if (error)
        return error;
    const char *name = path_name(full);
    snprintf(folder, sizeof folder, "%.*s", (int)(name - full), full);
    /* After a colon comes a hidden stream of another file. */
    if (strpbrk(name, "<>:\"|?*"))
        return EINVAL;
    error = *name ? snni_os_real_path(folder, place->path) : ENOENT;
    if (error)
        return error;
    const size_t length = strlen(place->path), room = sizeof place->path - length;
    const char *slash = *path_name(place->path) ? "/" : "";
    return (size_t)snprintf(place->path + length, room, "%s%s", slash, name) < room ? 0 : ENAMETOOLONG;
}

int snni_sidecar_lock(struct sidecar *sidecar, const struct place *place)
{
    const struct opening how = {GENERIC_READ, 0, OPEN_ALWAYS,
                                FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE, NULL};
    snni_sidecar_name(sidecar, place, "lock");
    const int error = snni_win32_open(sidecar->path, how, &sidecar->descriptor);
    return error == EBUSY ? EWOULDBLOCK : error;
}

static bool is_linked_at(int descriptor, const char *path)
{
    struct file_info held, named;
    return descriptor >= 0 && snni_os_file_info(descriptor, &held) == 0 &&
           snni_os_path_info(path, &named) == 0 && held.device == named.device && held.inode == named.inode;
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
    if (sidecar->descriptor >= 0)
        snni_os_close(sidecar->descriptor);
    sidecar->descriptor = -1;
}
