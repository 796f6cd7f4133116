/* Hidden files beside a target, each held by one owner at a time: what saves and locks are made of. */
#ifndef SNN_FORMAT_OS_SIDECAR_H
#define SNN_FORMAT_OS_SIDECAR_H

#include "format/os/file.h"

enum { MAX_NAME_BYTES = 256 /* with the NUL */ };

/* Where a path leads once its links are followed. The file need not exist. */
struct place {
    char folder[MAX_PATH_BYTES]; /* absolute, so the host program may change its directory */
    char name[MAX_NAME_BYTES];
    bool stream; /* a pipe or a device: it cannot be replaced, and has no folder or name */
};

/* A place's folder and name, joined. */
struct full_path {
    char text[MAX_PATH_BYTES + MAX_NAME_BYTES];
};

struct full_path snni_place_path(const struct place *place);

struct sidecar {
    char path[MAX_PATH_BYTES + MAX_NAME_BYTES];
    int descriptor;
};

/* These two return 0 or an errno. */
int snni_place_find(const char *path, struct place *place);

/* Creates the empty file .NAME.SUFFIX and holds it. One whose owner has died is removed first; one whose
 * owner lives gives EWOULDBLOCK. */
int snni_sidecar_claim(struct sidecar *sidecar, const struct place *place, const char *suffix, unsigned mode);

/* Whether .NAME.SUFFIX is the file that `sidecar` holds. */
bool snni_sidecar_is(const struct sidecar *sidecar, const struct place *place, const char *suffix);

/* Whether the file that it holds is still the one at its path. */
bool snni_sidecar_is_linked(const struct sidecar *sidecar);

void snni_sidecar_remove(struct sidecar *sidecar);

#endif
