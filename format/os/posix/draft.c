#include "format/os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/os/access.h"

enum { MAX_DRAFTS = 64 /* of one file, at one time */, PIECE = 1 << 14 };

static int take_name(struct draft *draft, unsigned mode)
{
    int error = EWOULDBLOCK;
    for (int number = 0; number < MAX_DRAFTS && (error == EWOULDBLOCK || error == EPERM); number++) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, "draft%d", number);
        error = snni_sidecar_claim(&draft->file, &draft->target, suffix, mode);
    }
    return error;
}

int snni_os_draft_open(struct draft *draft, const char *path)
{
    *draft = (struct draft){.file.descriptor = -1};
    const int error = snni_place_find(path, &draft->target);
    if (error || draft->target.stream)
        return error ? error : snni_os_scratch(&draft->file.descriptor);
    /* A rename would ignore that the file is read-only. */
    const bool replaces = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
    if (!replaces && errno != ENOENT)
        return errno;
    const unsigned mode = replaces ? 0600 : snni_os_new_mode(0666);
    return snni_sidecar_open_unnamed(&draft->file, &draft->target, mode) ? 0 : take_name(draft, mode);
}

int snni_os_draft_sync(const struct draft *draft)
{
    return !draft->target.stream && fsync(draft->file.descriptor) != 0 && errno != EINVAL ? errno : 0;
}

/* Opening /dev/fd/N anew would lose the descriptor's position, and fails for a socket. */
int snni_os_open_stream(const struct place *stream, int *file)
{
    if (stream->descriptor >= 0)
        return snni_os_duplicate(stream->descriptor, file);
    *file = snni_os_open_with(stream->path, O_WRONLY | O_APPEND | O_NOCTTY, 0);
    return *file < 0 ? errno : 0;
}

static int copy(int from, int to)
{
    char piece[PIECE];
    int error = snni_os_seek(from, 0);
    for (size_t size = 1; !error && size;) {
        error = snni_os_read(from, piece, sizeof piece, true, &size);
        if (!error)
            error = snni_os_write(to, piece, size);
    }
    return error;
}

/* The room is reserved first and signals wait, so only a kill or a crash can leave the file half written. */
static int overwrite(const char *path, int draft)
{
    const off_t size = lseek(draft, 0, SEEK_END);
    const int file = snni_os_open_with(path, O_WRONLY, 0);
    if (file < 0)
        return errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool full =
        fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT);
    int error = full ? errno : copy(draft, file);
    if (!error && (ftruncate(file, size) != 0 || (fsync(file) != 0 && errno != EINVAL)))
        error = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(file);
    return error;
}

/* Whether a descriptor leads to a file that starts with the same magic number as the draft. To append to that
 * would spoil both. */
static bool holds_earlier_save(const struct draft *draft)
{
    char old[8], new[sizeof old];
    struct file_info info;
    int file = -1;
    if (snni_os_path_info(draft->target.path, &info) != 0 || info.type != FILE_REGULAR ||
        snni_os_open(draft->target.path, &file) != 0)
        return false;
    const bool read = snni_os_read_at(file, 0, old, sizeof old) == 0 &&
                      snni_os_read_at(draft->file.descriptor, 0, new, sizeof new) == 0;
    close(file);
    return read && memcmp(old, new, sizeof old) == 0;
}

static int commit_to_stream(const struct draft *draft)
{
    if (holds_earlier_save(draft))
        return overwrite(draft->target.path, draft->file.descriptor);
    int stream, error = snni_os_open_stream(&draft->target, &stream);
    if (!error) {
        error = copy(draft->file.descriptor, stream);
        close(stream);
    }
    return error;
}

/* For a target that no rename can replace as it is: a mount point, or another user's file. Until the copy is
 * whole, the draft has a name that users see and that no later save removes. */
static int commit_in_place(struct draft *draft)
{
    for (int number = 1; number == 1 || snni_os_name_is_taken(draft->rescue); number++)
        snprintf(draft->rescue, sizeof draft->rescue, "%s.saved-%d", draft->target.path, number);
    if (rename(draft->file.path, draft->rescue) != 0)
        draft->rescue[0] = '\0';
    const int error = overwrite(draft->target.path, draft->file.descriptor);
    if (!error)
        unlink(draft->rescue);
    return error;
}

int snni_os_draft_commit(struct draft *draft, const char *like)
{
    if (draft->target.stream)
        return commit_to_stream(draft);
    const int error = draft->file.path[0] ? 0 : take_name(draft, 0);
    /* Where locks do not reach, another process may have taken the draft for litter, and begun its own. */
    if (error || !snni_sidecar_is_linked(&draft->file))
        return error ? error : ESTALE;

    const int access = snni_os_copy_access(draft->target.path, draft->file.descriptor);
    if (access == ENOENT && like)
        snni_os_copy_access(like, draft->file.descriptor);
    if (access && access != ENOENT)
        return commit_in_place(draft);
    if (rename(draft->file.path, draft->target.path) != 0)
        return errno == EBUSY || errno == EPERM || errno == EXDEV ? commit_in_place(draft) : errno;

    /* The save has happened, so a folder that cannot be synced is no failure. */
    const int folder = open(snni_place_folder(&draft->target).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return 0;
}
