/* The next version of a file: written in the file's folder, and put in its place once it is whole. */
#ifndef SNN_FORMAT_OS_DRAFT_H
#define SNN_FORMAT_OS_DRAFT_H

#include "format/os/sidecar.h"

struct draft {
    struct place target;
    struct sidecar file; /* for a stream, a scratch file */
    char rescue[sizeof(struct full_path) +
                32]; /* after a failed commit, the name of the whole draft, if it was kept */
};

/* Fails wherever the commit is sure to, as for a read-only target. Even then, end it with
 * snni_sidecar_remove(&draft->file). Where the file system allows it the draft has no name, so a process that
 * is killed leaves nothing behind. */
int snni_os_draft_open(struct draft *draft, const char *path);

/* Waits until its bytes are on the disk. */
int snni_os_draft_sync(const struct draft *draft);

/* The target keeps its owner, group, mode and ACL. A new file takes those of the file `like`, unless that is
 * NULL. */
int snni_os_draft_commit(struct draft *draft, const char *like);

/* Opens a stream to write where it stands. */
int snni_os_open_stream(const struct place *stream, int *file);

#endif
