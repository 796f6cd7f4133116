/* The next version of a file: written beside it, and then put in its place. */
#ifndef SNN_FORMAT_OS_DRAFT_H
#define SNN_FORMAT_OS_DRAFT_H

#include "format/os/sidecar.h"

/* A rename would ignore that a file is read-only. */
int snni_os_check_writable(const char *path);

/* Creates an empty draft with the permissions of the file that it will replace. */
int snni_os_draft_open(struct sidecar *draft, const struct place *place);

/* Waits until its bytes are on the disk. */
int snni_os_draft_sync(const struct sidecar *draft);

int snni_os_draft_rename(const struct sidecar *draft, const struct place *place);

/* Opens a target that cannot be replaced, to write at its end. */
int snni_os_open_stream(const char *path, int *file);

int snni_os_make_folder(const char *path);
void snni_os_copy_mode(const char *from, const char *to);

#endif
