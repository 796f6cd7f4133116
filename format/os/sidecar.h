/* Hidden files beside a target, each held by one owner at a time: what saves and locks are made of. */
#ifndef SNN_FORMAT_OS_SIDECAR_H
#define SNN_FORMAT_OS_SIDECAR_H

#include "format/os/file.h"

/* Where a path leads once its links are followed. The file need not exist. */
struct place {
    char path[MAX_PATH_BYTES]; /* absolute, so the host program may change its directory */
    bool stream;               /* a pipe, a device or /dev/fd/N, which cannot be replaced */
    int descriptor;            /* the N, or -1 */
};

struct full_path {
    char text[MAX_PATH_BYTES];
};

int snni_place_find(const char *path, struct place *place);
struct full_path snni_place_folder(const struct place *place);

/* Starts as {.descriptor = -1}. */
struct sidecar {
    char path[MAX_PATH_BYTES + 32];
    int descriptor;
};

/* Sets its path to .NAME.SUFFIX, beside the place. */
void snni_sidecar_name(struct sidecar *sidecar, const struct place *place, const char *suffix);

/* Opens an empty file in the place's folder that has no name until it is claimed. Not every file system can.
 */
bool snni_sidecar_open_unnamed(struct sidecar *sidecar, const struct place *place, unsigned mode);

/* Makes the unnamed file, or else an empty one, .NAME.SUFFIX and holds it. One whose owner has died is
 * removed first. EWOULDBLOCK says that its owner lives, and EPERM that it is another user's to remove. */
int snni_sidecar_claim(struct sidecar *sidecar, const struct place *place, const char *suffix, unsigned mode);

/* Holds .NAME.lock. One that another user left behind is taken over as it is. */
int snni_sidecar_lock(struct sidecar *sidecar, const struct place *place);
bool snni_sidecar_is_lock_of(const struct sidecar *sidecar, const struct place *place);

/* Whether the file that it holds is still the one at its path. */
bool snni_sidecar_is_linked(const struct sidecar *sidecar);

void snni_sidecar_remove(struct sidecar *sidecar);

#endif
