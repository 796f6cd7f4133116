/* The envelope of .snn and .snnd files: typed sections, with every byte under a CRC-32.
 *
 *   | file header | section header | payload, zeros | section header | payload, zeros | ...
 *   0             32               64               64n + 32         64n + 64
 *
 * A section's type is four capitals, such as "GRPH". docs/file-format.md gives the fields. */
#ifndef SNN_FORMAT_CONTAINER_CONTAINER_H
#define SNN_FORMAT_CONTAINER_CONTAINER_H

#include "format/base/bytes.h"
#include "format/base/file.h"

enum container_kind { CONTAINER_MODEL, CONTAINER_DATASET, CONTAINER_KINDS };

enum section_flag {
    SECTION_OPTIONAL = 1, /* a reader that does not know the type may skip it */
    SECTION_DEFLATED = 2, /* the payload is a zlib stream */
};

/* ---- Reading: only snni_container_open_file() and snni_section_copy() use the heap ---- */

struct container {
    const char *name; /* of the file, for messages */
    const uint8_t *bytes;
    size_t size;
    const struct mapping *file; /* to read payloads from for their checksums, or NULL */
};

struct section {
    char type[5];
    uint32_t flags;
    const uint8_t *bytes; /* a multiple of 64 bytes into the file */
    size_t size;          /* as stored */
    uint64_t full_size;   /* once inflated */
};

/* Whether the bytes begin like a container of any kind, sound or not. 32 are enough to tell. */
bool snni_container_recognise(const void *bytes, size_t size);

/* What the first 32 bytes claim to be: CONTAINER_KINDS for neither. */
enum container_kind snni_container_kind(const void *bytes, size_t size);

/* The size of the whole file, as its first 32 bytes give it. 0 if they are cut short or damaged. */
uint64_t snni_container_size(const void *bytes, size_t size);

/* Checks every size and checksum. The error says whether the file is cut short, damaged, newer or something
 * else. `known` lists the types that the caller reads, as in "GRPH WGHT": any other must be optional. The
 * container borrows `bytes` and `name`. */
snn_status snni_container_open(struct container *container, const void *bytes, size_t size, const char *name,
                               enum container_kind kind, const char *known);

/* The same for a file that may be larger than memory: its payloads do not become resident. */
snn_status snni_container_open_file(struct container *container, const struct mapping *file, const char *name,
                                    enum container_kind kind, const char *known);

/* Steps through the sections, from a `section` of {0}. False after the last. */
bool snni_container_next(const struct container *container, struct section *section);

/* The first section of a type. Where there is none, `find` gives false and {0}, and `require` an error. */
bool snni_container_find(const struct container *container, const char *type, struct section *section);
snn_status snni_container_require(const struct container *container, const char *type,
                                  struct section *section);

/* Sections of the type `marker` may cut a file into parts, each of which can be searched like a container.
 * This steps through them, from a `part` of {0}, and is false after the last. `before` gets the marker that
 * opens the part, or {0} for the first. */
bool snni_container_next_part(const struct container *container, const char *marker, struct container *part,
                              struct section *before);

/* Reads a section in place. The reader of a deflated one has failed from the start. */
struct byte_reader snni_section_reader(const struct section *section);

/* The payload's `full_size` bytes, inflated if need be, in aligned memory for the caller to free. */
snn_status snni_section_copy(const struct container *container, const struct section *section, void **bytes);

/* Fails with the message for a section whose checksum holds but whose content makes no sense. */
#define snni_section_invalid(container, type) \
    snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its %s section is not valid", (container)->name, type)

/* The same for a number past the end of its list, which a later writer may have added to. */
#define snni_section_newer(container, type, what)                                                           \
    snni_fail(SNN_ERROR_VERSION, "%s needs a newer snn: its %s section has %s that this one does not know", \
              (container)->name, type, what)

/* ---- Writing: a failure sticks, so it is enough to check snni_container_commit() ---- */

struct container_writer;

snn_status snni_container_create(const char *path, enum container_kind kind,
                                 struct container_writer **writer);

/* The same into memory. A commit sets `size`; if that is more than `capacity`, the bytes are incomplete. */
struct container_memory {
    uint8_t *bytes;
    size_t capacity, size;
};
snn_status snni_container_create_in(struct container_memory *memory, enum container_kind kind,
                                    struct container_writer **writer);

/* A whole section. `flags` is 0 or SECTION_OPTIONAL. */
void snni_container_add(struct container_writer *writer, const char *type, uint32_t flags, const void *bytes,
                        size_t size);

/* The same from `fields`, which this frees and leaves empty. If they failed, so does the writer. */
void snni_container_add_fields(struct container_writer *writer, const char *type, uint32_t flags,
                               struct byte_writer *fields);

/* A section of any length, in pieces. The status lets a long job stop early. */
void snni_section_begin(struct container_writer *writer, const char *type, uint32_t flags);
snn_status snni_section_write(struct container_writer *writer, const void *bytes, size_t size);
void snni_section_end(struct container_writer *writer);

/* Either of these ends the writer and frees it. Unless a commit succeeds, the file is as it was. */
snn_status snni_container_commit(struct container_writer *writer);
void snni_container_abandon(struct container_writer *writer); /* accepts NULL */

#endif
