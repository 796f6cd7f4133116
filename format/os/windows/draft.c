/* A draft is marked for deletion until its commit, so a process that is killed leaves nothing behind. */
#include "format/os/draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <wchar.h>

#include "format/os/windows/win32.h"

enum { MAX_DRAFTS = 64 /* of one file, at one time */, PIECE = 1 << 14 };

/* Virus scanners and indexers open every new file for a moment. The pauses double up to this. */
enum { LONGEST_PAUSE_MS = 512 };

static int mark_for_deletion(int file, bool marked)
{
    FILE_DISPOSITION_INFO info = {marked};
    return error_of(SetFileInformationByHandle(handle_of(file), FileDispositionInfo, &info, sizeof info));
}

/* The name of a live draft is refused or cannot be removed. One that a crash has left can. */
static int create(struct draft *draft, PSECURITY_DESCRIPTOR security)
{
    const struct opening how = {GENERIC_READ | GENERIC_WRITE | DELETE, FILE_SHARE_READ, CREATE_NEW, 0,
                                security};
    struct sidecar *file = &draft->file;
    int error = EEXIST;
    for (int number = 0; number < MAX_DRAFTS && (error == EEXIST || error == EACCES || error == EBUSY);
         number++) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, "draft%d", number);
        snni_sidecar_name(file, &draft->target, suffix);
        error = snni_win32_open(file->path, how, &file->descriptor);
        if (error == EEXIST && snni_os_remove(file->path) == 0)
            error = snni_win32_open(file->path, how, &file->descriptor);
    }
    return error ? error : mark_for_deletion(file->descriptor, true);
}

int snni_os_draft_open(struct draft *draft, const char *path)
{
    *draft = (struct draft){.file.descriptor = -1};
    int target, error = snni_place_find(path, &draft->target);
    if (error || draft->target.stream)
        return error ? error : snni_os_scratch(&draft->file.descriptor);

    /* A rename would ignore that the file is not ours to write. Whoever has it open may be gone by then. */
    error =
        snni_win32_open(path, (struct opening){GENERIC_WRITE, SHARE_ALL, OPEN_EXISTING, 0, NULL}, &target);
    if (!error)
        snni_os_close(target);
    else if (error != ENOENT && error != EBUSY)
        return error;

    union security room;
    PSECURITY_DESCRIPTOR security;
    error = snni_win32_access_of(path, &room, &security);
    return error ? error : create(draft, security ? security : snni_win32_new_access(&room));
}

int snni_os_draft_sync(const struct draft *draft)
{
    const int error =
        draft->target.stream ? 0 : error_of(FlushFileBuffers(handle_of(draft->file.descriptor)));
    return error == ENOTSUP ? 0 : error;
}

int snni_os_open_stream(const struct place *stream, int *file)
{
    return snni_win32_open(stream->path, (struct opening){GENERIC_WRITE, SHARE_ALL, OPEN_EXISTING, 0, NULL},
                           file);
}

static int commit_to_stream(const struct draft *draft)
{
    char piece[PIECE];
    int stream, error = snni_os_open_stream(&draft->target, &stream);
    if (error)
        return error;
    error = snni_os_seek(draft->file.descriptor, 0);
    for (size_t size = 1; !error && size;) {
        error = snni_os_read(draft->file.descriptor, piece, sizeof piece, true, &size);
        if (!error)
            error = snni_os_write(stream, piece, size);
    }
    snni_os_close(stream);
    return error;
}

/* Only NTFS, from Windows 10 on, knows the first way, which replaces a file even while it is open. */
static int rename_to(int file, const char *path, bool replace)
{
    enum { RENAME_WITH_FLAGS = 22 /* FileRenameInfoEx */, REPLACE = 1, AS_ON_POSIX = 2 };
    struct {
        DWORD flags;
        HANDLE folder;
        DWORD bytes;
        struct wide_path name;
    } info = {.flags = REPLACE | AS_ON_POSIX};
    const int error = snni_win32_path(path, &info.name);
    if (error)
        return error;
    info.bytes = (DWORD)(wcslen(info.name.text) * sizeof(wchar_t));
    if (replace && SetFileInformationByHandle(handle_of(file), (int)RENAME_WITH_FLAGS, &info, sizeof info))
        return 0;
    info.flags = replace;
    return error_of(SetFileInformationByHandle(handle_of(file), FileRenameInfo, &info, sizeof info));
}

static bool may_be_in_use(int error)
{
    return error == EACCES || error == EBUSY;
}

/* A target that is mapped cannot be replaced, but it can move aside and go with its last reader. Meanwhile
 * the draft has a name that users see and that no later save removes. */
static int commit_past_readers(struct draft *draft)
{
    const int file = draft->file.descriptor;
    int error = EEXIST;
    for (int number = 1; error == EEXIST; number++) {
        snprintf(draft->rescue, sizeof draft->rescue, "%s.saved-%d", draft->target.path, number);
        error = rename_to(file, draft->rescue, false);
    }
    if (error) {
        draft->rescue[0] = '\0';
        return error;
    }

    struct opening to_move = {DELETE, SHARE_ALL, OPEN_EXISTING, 0, NULL};
    int old, marker;
    error = snni_win32_open(draft->target.path, to_move, &old);
    if (error)
        return error;
    struct sidecar aside;
    char suffix[32];
    snprintf(suffix, sizeof suffix, "old%" PRIx64, (uint64_t)GetTickCount64());
    snni_sidecar_name(&aside, &draft->target, suffix);
    error = rename_to(old, aside.path, false);
    if (!error && (error = rename_to(file, draft->target.path, true)) != 0)
        rename_to(old, draft->target.path, false);
    to_move.flags = FILE_FLAG_DELETE_ON_CLOSE;
    if (!error && snni_win32_open(aside.path, to_move, &marker) == 0)
        snni_os_close(marker);
    snni_os_close(old);
    return error;
}

static void take_access(const char *path, const char *like)
{
    struct wide_path wide;
    union security room;
    PSECURITY_DESCRIPTOR security;
    if (snni_win32_access_of(like, &room, &security) == 0 && security && snni_win32_path(path, &wide) == 0)
        SetFileSecurityW(wide.text, DACL_SECURITY_INFORMATION, security);
}

int snni_os_draft_commit(struct draft *draft, const char *like)
{
    if (draft->target.stream)
        return commit_to_stream(draft);
    const int file = draft->file.descriptor;
    int error = mark_for_deletion(file, false);
    if (error)
        return error;
    const bool replaces = snni_os_name_is_taken(draft->target.path);
    if (like && !replaces)
        take_access(draft->file.path, like);

    error = rename_to(file, draft->target.path, true);
    for (DWORD pause = 1; may_be_in_use(error) && pause <= LONGEST_PAUSE_MS; pause *= 2) {
        Sleep(pause);
        error = rename_to(file, draft->target.path, true);
    }
    if (may_be_in_use(error) && replaces)
        error = commit_past_readers(draft);
    if (error && !draft->rescue[0])
        mark_for_deletion(file, true);
    else
        FlushFileBuffers(handle_of(file)); /* the new name */
    return error;
}
