/* Paths, open files and maps. Like everything in format/os, these set no last error: a function that can fail
 * returns 0 or an errno. format/base/file.h puts the failures into words. */
#ifndef SNN_FORMAT_OS_FILE_H
#define SNN_FORMAT_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_PATH_BYTES = 4096 /* with the NUL */, STANDARD_INPUT = 0 };

struct file_info {
    enum { FILE_REGULAR, FILE_FOLDER, FILE_STREAM /* a pipe, a socket or a device */ } type;
    uint64_t size;
    uint64_t modified;      /* in nanoseconds, to be compared for equality */
    uint64_t device, inode; /* together, the same under all of a file's names */
};

/* ---- Paths ---- */

int snni_os_path_info(const char *path, struct file_info *info);

/* Whether the name is taken, if only by a link that leads nowhere. */
bool snni_os_name_is_taken(const char *path);

/* The absolute path of a file that exists, with every link followed. */
int snni_os_real_path(const char *path, char real[MAX_PATH_BYTES]);

int snni_os_remove(const char *path);

/* ---- Open files ---- */

int snni_os_open(const char *path, int *file);                     /* to read */
int snni_os_open_with(const char *path, int flags, unsigned mode); /* for format/os: like open() */
int snni_os_duplicate(int file, int *copy);
void snni_os_close(int file);
int snni_os_file_info(int file, struct file_info *info);

/* Opens an empty file without a name. It vanishes when it is closed. */
int snni_os_scratch(int *file);
const char *snni_os_scratch_folder(void);

/* Reads up to `size` bytes, and none only at the end. Without `wait`, EAGAIN says that none have come yet. */
int snni_os_read(int file, void *to, size_t size, bool wait, size_t *got);

/* Where the next snni_os_read() starts. */
int snni_os_tell(int file, uint64_t *offset);
int snni_os_seek(int file, uint64_t offset);

/* These move all `size` bytes. ENODATA says that the file ends first. After a call with an offset, seek
 * before snni_os_read(). */
int snni_os_read_at(int file, uint64_t offset, void *to, size_t size);
int snni_os_write_at(int file, uint64_t offset, const void *bytes, size_t size);
int snni_os_write(int file, const void *bytes, size_t size);

/* Has the system start fetching these bytes from the disk. */
void snni_os_prefetch(int file, uint64_t offset, size_t size);

/* ---- Maps ---- */

/* Read-only. ENODEV says that the file system has no maps. */
int snni_os_map(int file, size_t size, const uint8_t **bytes);
void snni_os_unmap(const uint8_t *bytes, size_t size);

/* Takes the pages that were touched out of the resident size. */
void snni_os_release_pages(const uint8_t *bytes, size_t size);

#endif
