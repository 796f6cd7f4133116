#include "format/os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DRAFTS = 64 /* of one file, at one time */ };

/* Only root may give a file away, and some file systems have neither owners nor modes. */
static void inherit(int descriptor, const struct stat *old)
{
    const bool same_group =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    const mode_t others = old->st_mode & S_IRWXO;
    fchmod(descriptor, same_group ? old->st_mode & 0777 : (old->st_mode & S_IRWXU) | others << 3 | others);
}

int snni_os_check_writable(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno == EACCES ? EACCES : 0;
}

int snni_os_draft_open(struct sidecar *draft, const struct place *place)
{
    const struct full_path target = snni_place_path(place);
    struct stat old;
    const bool replaces = stat(target.text, &old) == 0;
    if (replaces && snni_os_check_writable(target.text))
        return EACCES;

    int error = EWOULDBLOCK;
    for (int number = 0; number < MAX_DRAFTS && error == EWOULDBLOCK; number++) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, "draft%d", number);
        error = snni_sidecar_claim(draft, place, suffix, replaces ? 0600 : 0666);
    }
    if (!error && replaces)
        inherit(draft->descriptor, &old);
    return error;
}

int snni_os_draft_sync(const struct sidecar *draft)
{
    return fsync(draft->descriptor) != 0 && errno != EINVAL ? errno : 0;
}

/* Once the rename is done the save has happened, so a folder that cannot be synced is no failure. */
int snni_os_draft_rename(const struct sidecar *draft, const struct place *place)
{
    /* Where locks do not reach, another process may have taken the draft for litter, and begun its own. */
    if (!snni_sidecar_is_linked(draft))
        return ESTALE;
    if (rename(draft->path, snni_place_path(place).text) != 0)
        return errno;
    const int folder = open(place->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return 0;
}

int snni_os_open_stream(const char *path, int *file)
{
    *file = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    return *file < 0 ? errno : 0;
}

int snni_os_make_folder(const char *path)
{
    return mkdir(path, 0777) != 0 && errno != EEXIST ? errno : 0;
}

void snni_os_copy_mode(const char *from, const char *to)
{
    struct stat status;
    if (stat(from, &status) == 0)
        chmod(to, status.st_mode & 0777);
}
