/* Files that are replaced in one step, mapped, or locked. */
#ifndef SNN_FORMAT_BASE_FILE_H
#define SNN_FORMAT_BASE_FILE_H

#include <snn.h>

#include "format/os/file.h"

/* ---- Saving ---- */

/* The bytes go to a draft, which takes the target's place once it is whole and on disk. format/os/draft.h has
 * the rules. A target that cannot be replaced, such as a pipe or a device, gets a copy of the bytes at the
 * end. */
struct file_writer;

snn_status snni_file_create(const char *path, struct file_writer **file);

/* Buffered. A failure sticks, so it is enough to check snni_file_commit(). */
snn_status snni_file_write(struct file_writer *file, const void *bytes, size_t size);

/* Overwrites bytes that were written before. */
snn_status snni_file_patch(struct file_writer *file, uint64_t offset, const void *bytes, size_t size);

/* Puts all of it on disk, after the last write. A commit does that too, but files that belong together are
 * all finished before any is committed. */
snn_status snni_file_finish(struct file_writer *file);

/* Either of these ends the writer and frees it. Unless a commit succeeds, the target is as it was. */
snn_status snni_file_commit(struct file_writer *file);
void snni_file_abandon(struct file_writer *file); /* accepts NULL */

/* Fails as a save would, for those who should know before they start to work. */
snn_status snni_file_check_writable(const char *path);

/* Create, write and commit in one call. */
snn_status snni_file_save(const char *path, const void *bytes, size_t size);

/* The same, where a new file gets the access of the file `like`. */
snn_status snni_file_save_like(const char *path, const char *like, const void *bytes, size_t size);

/* It is no failure if there is none. */
snn_status snni_file_remove(const char *path);

/* A folder that is no more open than the file `like`. Either may or may not be there. */
snn_status snni_folder_create(const char *path, const char *like);

/* Opens an empty file without a name, in TMPDIR. It vanishes when it is closed. */
snn_status snni_file_scratch(int *descriptor);
snn_status snni_scratch_write(int descriptor, uint64_t offset, const void *bytes, size_t size);
snn_status snni_scratch_read(int descriptor, uint64_t offset, void *bytes, size_t size);

/* ---- Reading ---- */

/* True only if there is certainly no such file, so that any other trouble is reported on reading it. */
bool snni_file_is_absent(const char *path);

/* A stream has no size to check first, and a device such as /dev/zero has no end. */
enum { MAX_STREAM_BYTES = 64 << 20 };

/* A whole file, read-only and aligned to 64 bytes. What cannot be mapped, such as a pipe, is read. */
struct mapping {
    const uint8_t *bytes;
    size_t size;
    bool on_heap;
    int descriptor;    /* unless it is on the heap */
    uint64_t modified; /* the file's time when it was mapped */
};

snn_status snni_file_map(const char *path, struct mapping *mapping);
void snni_file_unmap(struct mapping *mapping); /* accepts {0} */

/* For bytes that will be parsed where they lie. Touching a mapped file that another process has cut short
 * raises SIGBUS, so this reads one of up to MAX_STREAM_BYTES. A larger one is mapped, to spare its copy. */
snn_status snni_file_load(const char *path, struct mapping *mapping);

/* Maps a file that is open. The descriptor stays the caller's. */
snn_status snni_file_map_open(int descriptor, const char *name, struct mapping *mapping);

/* Copies bytes that lie in the mapping, and leaves their pages untouched. Fails once the file has been
 * written into. With a mapping of {0} they may lie anywhere. */
snn_status snni_mapping_read(const struct mapping *mapping, const uint8_t *from, size_t size, void *to,
                             const char *name);

/* Has the system start fetching such bytes from the disk. */
void snni_mapping_expect(const struct mapping *mapping, const uint8_t *from, size_t size);

/* Takes the pages that were touched out of the resident size. */
void snni_mapping_release(const struct mapping *mapping);

/* ---- Locking ---- */

/* The right to replace the file at a path, which need not exist. It is held on a hidden file beside it, so
 * it outlasts every save, and it ends with its process. */
struct file_lock;

/* SNN_ERROR_LOCKED if another holds it, in this process or any other. */
snn_status snni_file_lock(const char *path, struct file_lock **lock);
void snni_file_unlock(struct file_lock *lock); /* accepts NULL */

/* Whether `lock`, which may be NULL, is the lock of `path` by any of its names. */
bool snni_file_lock_covers(const struct file_lock *lock, const char *path);

/* A path to the file that was locked as `path`. That is `path` itself, unless it has come to lead elsewhere,
 * by a change of directory or of a link. */
const char *snni_file_locked_path(const struct file_lock *lock, const char *path);

#endif
