/* The lock of a path: a sidecar that is held for as long as the lock is. */
#include "format/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/memory.h"
#include "format/os/sidecar.h"

struct file_lock {
    struct sidecar sidecar; /* holds nothing for a stream, which no save replaces */
    struct place target;
};

snn_status snni_file_lock(const char *path, struct file_lock **lock)
{
    *lock = NULL;
    struct file_lock held = {.sidecar.descriptor = -1};
    int error = snni_place_find(path, &held.target);
    if (!error && !held.target.stream)
        error = snni_sidecar_lock(&held.sidecar, &held.target);
    if (error == EPERM && snni_os_name_is_taken(held.sidecar.path))
        return snni_fail(SNN_ERROR_LOCKED,
                         "%s is locked by another user; if their training has ended, remove %s", path,
                         held.sidecar.path);
    if (error == EWOULDBLOCK)
        return snni_fail(SNN_ERROR_LOCKED, "%s is locked: another process is training it", path);
    if (error)
        return snni_fail(SNN_ERROR_IO, "cannot write %s: %s", path, strerror(error));
    *lock = snni_duplicate(&held, 1, sizeof held);
    if (!*lock)
        snni_sidecar_remove(&held.sidecar);
    return *lock ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_file_unlock(struct file_lock *lock)
{
    if (lock)
        snni_sidecar_remove(&lock->sidecar);
    free(lock);
}

bool snni_file_lock_covers(const struct file_lock *lock, const char *path)
{
    struct place place;
    return lock && snni_place_find(path, &place) == 0 && !place.stream &&
           snni_sidecar_is_lock_of(&lock->sidecar, &place);
}

const char *snni_file_locked_path(const struct file_lock *lock, const char *path)
{
    const bool is_elsewhere = snni_sidecar_is_linked(&lock->sidecar) && !snni_file_lock_covers(lock, path);
    return is_elsewhere ? lock->target.path : path;
}
