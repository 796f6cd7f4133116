#include "format/os/access.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/os/sidecar.h"

static const char ACL[] = "system.posix_acl_access", DEFAULT_ACL[] = "system.posix_acl_default",
                  NFS_ACL[] = "system.nfs4_acl";

static unsigned withheld; /* bits of a mode */

/* Where the file at `path` has none, `file` loses the one that it took from its folder. */
static int copy_acl(const char *path, int file, const char *name)
{
    char acl[4096];
    const ssize_t size = getxattr(path, name, acl, sizeof acl);
    if (size >= 0)
        return fsetxattr(file, name, acl, (size_t)size, 0) == 0 ? 0 : errno;
    if (errno != ENODATA && errno != ENOTSUP)
        return errno;
    fremovexattr(file, name);
    return 0;
}

/* Some file systems have neither owners nor modes, so only the outcome counts. */
int snni_os_copy_access(const char *path, int file)
{
    struct stat old, new;
    if (stat(path, &old) != 0 || fstat(file, &new) != 0)
        return errno;
    const bool same_owners = old.st_uid == new.st_uid &&old.st_gid == new.st_gid;
    int error = same_owners || fchown(file, old.st_uid, old.st_gid) == 0 ? 0 : errno;
    if (!error)
        error = copy_acl(path, file, ACL);
    fchmod(file, old.st_mode & (error ? S_IRWXU : ACCESSPERMS));
    return error ? error : copy_acl(path, file, NFS_ACL);
}

/* Whether the group's bits of a new file beside this one would stand for the same people. With an ACL they
 * stand for all that it names, so it must have come from the folder. */
static bool has_usual_group(const char *path, const struct stat *file)
{
    struct place place;
    struct stat folder;
    if (snni_place_find(path, &place) != 0 || stat(snni_place_folder(&place).text, &folder) != 0)
        return false;
    if (getxattr(path, ACL, NULL, 0) > 0)
        return getxattr(snni_place_folder(&place).text, DEFAULT_ACL, NULL, 0) > 0;
    return file->st_gid == (folder.st_mode & S_ISGID ? folder.st_gid : getegid());
}

static unsigned bits_withheld_by(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_mode & S_IROTH)
        return 0;
    return file.st_mode & S_IRGRP && has_usual_group(path, &file) ? S_IRWXO : S_IRWXG | S_IRWXO;
}

int snni_os_make_folder(const char *path, const char *like)
{
    const unsigned closed = bits_withheld_by(like);
    if (mkdir(path, snni_os_new_mode(ACCESSPERMS) & ~closed) == 0)
        return 0;
    struct stat folder;
    if (errno != EEXIST || stat(path, &folder) != 0)
        return errno;
    return folder.st_mode & closed && chmod(path, folder.st_mode & ALLPERMS & ~closed) != 0 ? errno : 0;
}

void snni_os_keep_as_private_as(const char *path)
{
    withheld |= bits_withheld_by(path);
}

unsigned snni_os_new_mode(unsigned widest)
{
    return widest & ~withheld;
}
