#include <stdio.h>
#include <zlib.h>

#include "format/os/path.h"
#include "format/os/sidecar.h"

enum { LONGEST_STEM = 200 };

/* A name too long to take a suffix is cut between two characters, and told from its kin by a checksum. */
void snni_sidecar_name(struct sidecar *sidecar, const struct place *place, const char *suffix)
{
    const char *name = path_name(place->path);
    char mark[9] = "";
    int stem = LONGEST_STEM;
    if (strlen(name) > LONGEST_STEM) {
        snprintf(mark, sizeof mark, "%08lx", crc32_z(0, (const Bytef *)name, strlen(name)));
        while (stem && (name[stem] & 0xC0) == 0x80)
            stem--;
    }
    snprintf(sidecar->path, sizeof sidecar->path, "%.*s.%.*s%s.%.16s", (int)(name - place->path), place->path,
             stem, name, mark, suffix);
}
