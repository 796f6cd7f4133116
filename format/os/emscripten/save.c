/* Saves on Emscripten's file systems, which have renames and modes, but no locks, ACLs or unnamed files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/os/access.h"
#include "format/os/draft.h"
#include "format/os/path.h"

enum { PERMISSIONS = 0777 };

/* Only a regular file can be saved to. */
int snni_place_find(const char *path, struct place *place)
{
    *place = (struct place){.descriptor = -1};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
    const int missing = snni_os_real_path(path, place->path);
    const char *name = path_name(path);
    if (missing != ENOENT || !*name)
        return missing;
    struct full_path folder, real;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(name - path), path);
    const int error = snni_os_real_path(folder.text, real.text);
    if (error)
        return error;
    const int length = snprintf(place->path, MAX_PATH_BYTES, "%s/%s", real.text[1] ? real.text : "", name);
    return length < MAX_PATH_BYTES ? 0 : ENAMETOOLONG;
}

/* ---- Locks, which let everybody in, and only remember their file ---- */

int snni_sidecar_lock(struct sidecar *sidecar, const struct place *place)
{
    memcpy(sidecar->path, place->path, sizeof place->path);
    return 0;
}

bool snni_sidecar_is_lock_of(const struct sidecar *sidecar, const struct place *place)
{
    return strcmp(sidecar->path, place->path) == 0;
}

bool snni_sidecar_is_linked(const struct sidecar *sidecar)
{
    return snni_os_name_is_taken(sidecar->path);
}

/* ---- Drafts ---- */

int snni_os_draft_open(struct draft *draft, const char *path)
{
    *draft = (struct draft){.file.descriptor = -1};
    const int error = snni_place_find(path, &draft->target);
    if (error)
        return error;
    /* A rename would ignore that the file is read-only. */
    const bool replaces = access(draft->target.path, W_OK) == 0;
    if (!replaces && errno != ENOENT)
        return errno;
    for (unsigned number = 0;; number++) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, "draft%u", number);
        snni_sidecar_name(&draft->file, &draft->target, suffix);
        draft->file.descriptor =
            snni_os_open_with(draft->file.path, O_RDWR | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
        if (draft->file.descriptor >= 0 || errno != EEXIST)
            return draft->file.descriptor < 0 ? errno : 0;
    }
}

int snni_os_draft_sync(const struct draft *draft)
{
    return fsync(draft->file.descriptor) == 0 ? 0 : errno;
}

int snni_os_draft_commit(struct draft *draft, const char *like)
{
    struct stat old;
    if (stat(draft->target.path, &old) == 0 || (like && stat(like, &old) == 0)) {
        const bool same_owners = chown(draft->file.path, old.st_uid, old.st_gid) == 0;
        chmod(draft->file.path, old.st_mode & (same_owners ? PERMISSIONS : S_IRWXU));
    }
    if (rename(draft->file.path, draft->target.path) != 0)
        return errno;
    draft->file.path[0] = '\0'; /* the name is free for another's draft */
    return 0;
}

void snni_sidecar_remove(struct sidecar *sidecar)
{
    if (sidecar->descriptor < 0)
        return;
    close(sidecar->descriptor);
    sidecar->descriptor = -1;
    if (sidecar->path[0])
        unlink(sidecar->path);
}

int snni_os_make_folder(const char *path, const char *like)
{
    struct stat file;
    const bool is_private = stat(like, &file) == 0 && !(file.st_mode & S_IROTH);
    return mkdir(path, is_private ? S_IRWXU : PERMISSIONS) == 0 || errno == EEXIST ? 0 : errno;
}
