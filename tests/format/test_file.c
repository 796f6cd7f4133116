/* Saves that cannot lose the old file, and locks. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/file.h"
#include "tests/support/test.h"

static char large[200000];
static bool disk_is_full, drafts_need_names;

/* Takes the place of the C library's. A file system that allocates late reports a full disk here. */
int fsync(int fd)
{
    if (!disk_is_full)
        return fdatasync(fd);
    errno = ENOSPC;
    return -1;
}

/* Likewise. Without /proc a file cannot be given a name later, which some file systems never allow. */
int access(const char *name, int type)
{
    return drafts_need_names && !strncmp(name, "/proc/", 6) ? -1 : faccessat(AT_FDCWD, name, type, 0);
}

static int count_files(void)
{
    DIR *folder = opendir(".");
    ck_assert_ptr_nonnull(folder);
    int count = -2;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void assert_holds(const char *path, const char *text)
{
    char *found = test_read_file(path, NULL);
    ck_assert_str_eq(found, text);
    free(found);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(lstat(path, &status), 0);
    return status.st_mode;
}

static void die_after(void (*work)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        work();
        raise(SIGKILL);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

TEST(a_save_keeps_the_permissions_and_leaves_nothing_else)
{
    umask(022);
    ASSERT_OK(snni_file_save("a", "old", 3));
    ck_assert_uint_eq(mode_of("a") & 0777, 0644);
    ck_assert_int_eq(chmod("a", 0660), 0);
    ASSERT_OK(snni_file_save("a", "new", 3));
    assert_holds("a", "new");
    ck_assert_uint_eq(mode_of("a") & 0777, 0660);
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

TEST(a_save_goes_through_links_even_to_a_file_that_is_not_there)
{
    ck_assert(!mkdir("d", 0700) && !symlink("real", "d/inner") && !symlink("d/inner", "outer"));
    ASSERT_OK(snni_file_save("outer", "one", 3));
    ASSERT_OK(snni_file_save("outer", "two", 3));
    ck_assert(S_ISLNK(mode_of("outer")) && S_ISLNK(mode_of("d/inner")));
    assert_holds("d/real", "two");
}
END_TEST

TEST(a_pipe_is_written_to_and_not_replaced)
{
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    ASSERT_OK(snni_file_save("pipe", "abc", 4));
    char got[8];
    ck_assert_int_eq(read(reader, got, sizeof got), 4);
    ck_assert_str_eq(got, "abc");
    ck_assert(S_ISFIFO(mode_of("pipe")));
    close(reader);
}
END_TEST

TEST(a_path_that_cannot_be_written_is_named_with_the_cause)
{
    ASSERT_FAILS(snni_file_save("no/such", "", 0), SNN_ERROR_IO, "no/such: No such file");
    ASSERT_FAILS(snni_file_save(".", "", 0), SNN_ERROR_IO, "Is a directory");
    ck_assert_int_eq(symlink("loop", "loop"), 0);
    ASSERT_FAILS(snni_file_save("loop", "", 0), SNN_ERROR_IO, "symbolic link");
}
END_TEST

TEST(the_longest_name_can_be_saved)
{
    char name[256] = "";
    memset(name, 'n', sizeof name - 1);
    ASSERT_OK(snni_file_save(name, "long", 4));
    assert_holds(name, "long");
}
END_TEST

TEST(a_failed_write_leaves_the_old_file_whole)
{
    test_write_text("a", "old");
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof large / 2, sizeof large / 2}), 0);
    ASSERT_FAILS(snni_file_save("a", large, sizeof large), SNN_ERROR_IO, "cannot write a: File too large");
    assert_holds("a", "old");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

TEST(a_full_disk_leaves_the_old_file_whole)
{
    test_write_text("a", "old");
    disk_is_full = true;
    ASSERT_FAILS(snni_file_save("a", "new", 3), SNN_ERROR_IO, "cannot write a: No space left");
    disk_is_full = false;
    assert_holds("a", "old");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

static void start_saving(void)
{
    static struct file_writer *file;
    if (snni_file_create("a", &file) == SNN_OK)
        snni_file_write(file, large, sizeof large);
}

TEST_EACH(killed_saves_lose_nothing_and_leave_no_draft_for_good, 2)
{
    drafts_need_names = _i;
    test_write_text("a", "old");
    for (int kill = 0; kill < 3; kill++) {
        die_after(start_saving);
        assert_holds("a", "old");
        ck_assert_int_eq(count_files(), 1 + drafts_need_names);
    }
    ASSERT_OK(snni_file_save("a", "new", 3));
    assert_holds("a", "new");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

TEST_EACH(two_saves_at_once_do_not_mix, 2)
{
    drafts_need_names = _i;
    struct file_writer *first = NULL;
    ASSERT_OK(snni_file_create("a", &first));
    ASSERT_OK(snni_file_write(first, "f_rst", 5));
    ASSERT_OK(snni_file_save("a", "second", 6));
    assert_holds("a", "second");
    ASSERT_OK(snni_file_patch(first, 1, "i", 1));
    ASSERT_OK(snni_file_commit(first));
    assert_holds("a", "first");
}
END_TEST

/* As happens where a file system has no locks, or keeps them to one machine. */
TEST(a_save_whose_draft_was_taken_over_fails_and_leaves_the_old_file)
{
    struct file_writer *first = NULL, *second = NULL;
    drafts_need_names = true;
    test_write_text("a", "old");
    ASSERT_OK(snni_file_create("a", &first));
    ck_assert_int_eq(unlink(".a.draft0"), 0);
    ASSERT_OK(snni_file_create("a", &second));
    ASSERT_FAILS(snni_file_commit(first), SNN_ERROR_IO, "cannot write a");
    assert_holds("a", "old");
    ASSERT_OK(snni_file_write(second, "second", 6));
    ASSERT_OK(snni_file_commit(second));
    assert_holds("a", "second");
}
END_TEST

TEST(a_lock_finds_its_file_from_another_directory)
{
    struct file_lock *lock = NULL;
    ASSERT_OK(snni_file_lock("a", &lock));
    ck_assert_str_eq(snni_file_locked_path(lock, "a"), "a");
    ck_assert(!mkdir("d", 0700) && !chdir("d"));
    ASSERT_OK(snni_file_save(snni_file_locked_path(lock, "a"), "new", 3));
    ck_assert_int_eq(count_files(), 0);
    assert_holds("../a", "new");
    snni_file_unlock(lock);
}
END_TEST

TEST(a_lock_outlasts_saves_and_holds_under_any_name)
{
    struct file_lock *lock = NULL, *second = NULL;
    ASSERT_OK(snni_file_lock("a", &lock));
    ASSERT_OK(snni_file_save("a", "new", 3));
    ck_assert_int_eq(symlink("a", "link"), 0);
    ASSERT_FAILS(snni_file_lock("./link", &second), SNN_ERROR_LOCKED, "another process");
    ck_assert(snni_file_lock_covers(lock, "link") && !snni_file_lock_covers(lock, "b"));
    snni_file_unlock(lock);
    ck_assert_int_eq(count_files(), 2);
}
END_TEST

static void take_lock(void)
{
    static struct file_lock *lock;
    snni_file_lock("a", &lock);
}

TEST(a_lock_dies_with_its_process)
{
    die_after(take_lock);
    ck_assert_int_eq(count_files(), 1);
    struct file_lock *lock = NULL;
    ASSERT_OK(snni_file_lock("a", &lock));
    snni_file_unlock(lock);
    ck_assert_int_eq(count_files(), 0);
}
END_TEST

TEST(files_are_mapped_and_empty_ones_too)
{
    struct mapping mapping;
    for (size_t size = 0; size < 4; size += 3) {
        test_write_file("a", "abc", size);
        ASSERT_OK(snni_file_map("a", &mapping));
        ck_assert(mapping.size == size && (uintptr_t)mapping.bytes % 64 == 0 &&
                  !memcmp(mapping.bytes, "abc", size));
        snni_file_unmap(&mapping);
    }
    ASSERT_FAILS(snni_file_map("b", &mapping), SNN_ERROR_IO, "cannot read b: No such file");
    ASSERT_FAILS(snni_file_map(".", &mapping), SNN_ERROR_IO, "Is a directory");
}
END_TEST

TEST(a_file_that_is_loaded_may_be_cut_short_meanwhile)
{
    struct mapping file;
    test_write_text("a", "input 3");
    ASSERT_OK(snni_file_load("a", &file));
    ck_assert_int_eq(truncate("a", 0), 0);
    ck_assert(file.size == 7 && !memcmp(file.bytes, "input 3", 7) && (uintptr_t)file.bytes % 64 == 0);
    snni_file_unmap(&file);
}
END_TEST

/* ---- Descriptors ---- */

static const char *descriptor_path(const char *folder, int file)
{
    static char path[64];
    snprintf(path, sizeof path, "%s/%d", folder, file);
    return path;
}

TEST_EACH(a_descriptor_is_written_where_it_stands_and_no_file_appears, 2)
{
    const int file = open("a", O_RDWR | O_CREAT, 0600);
    ck_assert(write(file, "log ", 4) == 4 && unlink("a") == 0);
    const char *path = descriptor_path(_i ? "/dev/fd" : "/proc/self/fd", file);
    struct file_lock *lock = NULL;
    ASSERT_OK(snni_file_lock(path, &lock));
    ASSERT_OK(snni_file_save(path, "new", 3));
    ck_assert_int_eq(count_files(), 0);
    snni_file_unlock(lock);
    ck_assert_int_eq(write(file, "!", 1), 1);
    assert_holds(path, "log new!");
}
END_TEST

TEST(a_second_save_to_a_descriptor_replaces_the_first)
{
    const char *path = descriptor_path("/proc/self/fd", open("a", O_WRONLY | O_CREAT, 0600));
    ASSERT_OK(snni_file_save(path, "--MAGIC- first one", 18));
    ASSERT_OK(snni_file_save(path, "--MAGIC- second", 15));
    assert_holds("a", "--MAGIC- second");
}
END_TEST

TEST(what_is_printed_to_a_closed_stream_does_not_end_up_in_a_file)
{
    struct file_writer *file = NULL;
    close(STDERR_FILENO);
    ASSERT_OK(snni_file_create("a", &file));
    ASSERT_OK(snni_file_write(file, "new", 3));
    ck_assert_int_eq(write(STDERR_FILENO, "a notice", 8), -1);
    ASSERT_OK(snni_file_commit(file));
    assert_holds("a", "new");
}
END_TEST

TEST(a_mapped_file_gives_no_bytes_once_it_is_overwritten)
{
    struct mapping file;
    char bytes[3];
    test_write_text("a", "old");
    ck_assert_int_eq(utimes("a", (struct timeval[2]){{1, 0}, {1, 0}}), 0);
    ASSERT_OK(snni_file_map("a", &file));
    ASSERT_OK(snni_mapping_read(&file, file.bytes, 3, bytes, "a"));
    test_write_text("a", "new");
    ASSERT_FAILS(snni_mapping_read(&file, file.bytes, 3, bytes, "a"), SNN_ERROR_IO, "a was overwritten");
    snni_file_unmap(&file);
}
END_TEST
