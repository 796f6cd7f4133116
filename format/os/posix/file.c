#include "format/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(MAX_PATH_BYTES >= PATH_MAX, "realpath() may write so many");

/* For the calls that say they failed by a negative result. */
static int error_of(off_t result)
{
    return result < 0 ? errno : 0;
}

static int describe(int result, const struct stat *status, struct file_info *info)
{
    if (result != 0)
        return errno;
    *info = (struct file_info){
        .type = S_ISDIR(status->st_mode) ? FILE_FOLDER : FILE_STREAM,
        .size = (uint64_t)status->st_size,
        .modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec,
        .device = status->st_dev,
        .inode = status->st_ino,
    };
    if (S_ISREG(status->st_mode))
        info->type = FILE_REGULAR;
    return 0;
}

/* ---- Paths ---- */

int snni_os_path_info(const char *path, struct file_info *info)
{
    struct stat status;
    return describe(stat(path, &status), &status, info);
}

bool snni_os_name_is_taken(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

int snni_os_real_path(const char *path, char real[MAX_PATH_BYTES])
{
    return realpath(path, real) ? 0 : errno;
}

int snni_os_remove(const char *path)
{
    return error_of(unlink(path));
}

/* ---- Open files ---- */

/* If the program has closed its standard error, a file that took that number would get all that is printed.
 */
static int past_standard_streams(int file)
{
    if (file < 0 || file > STDERR_FILENO)
        return file;
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

int snni_os_open_with(const char *path, int flags, unsigned mode)
{
    return past_standard_streams(open(path, flags | O_CLOEXEC, mode));
}

int snni_os_open(const char *path, int *file)
{
    return error_of(*file = snni_os_open_with(path, O_RDONLY, 0));
}

int snni_os_duplicate(int file, int *copy)
{
    return error_of(*copy = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

void snni_os_close(int file)
{
    close(file);
}

/* Some file systems, Emscripten's among them, look an open file up by its name, and a scratch file has none.
 */
int snni_os_file_info(int file, struct file_info *info)
{
    struct stat status;
    const int error = describe(fstat(file, &status), &status, info);
    if (error != ENOENT)
        return error;
    const off_t at = lseek(file, 0, SEEK_CUR);
    *info = (struct file_info){.type = FILE_REGULAR, .size = (uint64_t)lseek(file, 0, SEEK_END)};
    return error_of(lseek(file, at, SEEK_SET));
}

const char *snni_os_scratch_folder(void)
{
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/tmp";
}

int snni_os_scratch(int *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/snn-XXXXXX", snni_os_scratch_folder());
    if ((*file = mkostemp(path, O_CLOEXEC)) < 0)
        return errno;
    unlink(path);
    return error_of(*file = past_standard_streams(*file));
}

int snni_os_tell(int file, uint64_t *offset)
{
    const off_t at = lseek(file, 0, SEEK_CUR);
    *offset = (uint64_t)at;
    return error_of(at);
}

int snni_os_seek(int file, uint64_t offset)
{
    return error_of(lseek(file, (off_t)offset, SEEK_SET));
}

int snni_os_read_at(int file, uint64_t offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, (uint8_t *)to + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return got ? errno : ENODATA;
    }
    return 0;
}

/* At `offset`, or if that is negative, wherever the file stands. */
static int write_all(int file, const uint8_t *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = offset < 0 ? write(file, bytes + done, size - done)
                                           : pwrite(file, bytes + done, size - done, offset + (off_t)done);
        if (written > 0)
            done += (size_t)written;
        else if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        else if (written == 0 || errno != EINTR)
            return written ? errno : ENOSPC;
    }
    return 0;
}

int snni_os_write_at(int file, uint64_t offset, const void *bytes, size_t size)
{
    return write_all(file, bytes, size, (off_t)offset);
}

int snni_os_write(int file, const void *bytes, size_t size)
{
    return write_all(file, bytes, size, -1);
}

void snni_os_prefetch(int file, uint64_t offset, size_t size)
{
    posix_fadvise(file, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}
