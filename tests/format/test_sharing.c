/* Saves and locks among several users, and over mounts. Acting as another user takes root. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/base/file.h"
#include "tests/support/test.h"

enum { ALICE = 61001, BOB = 61002, TEAM = 61003 };

static const char ACL[] = "system.posix_acl_access";

/* As the kernel stores it: the owner reads and writes, Bob reads, and the group and others do neither. */
static const struct {
    uint32_t version;
    struct {
        uint16_t tag, permissions;
        uint32_t id;
    } entries[5];
} bob_reads = {2, {{1, 6, ~0U}, {2, 4, BOB}, {4, 0, ~0U}, {16, 4, ~0U}, {32, 0, ~0U}}};

static bool on_nfs;

/* Takes the place of the C library's. NFS locks a file exclusively only if it is open for writing. */
int flock(int fd, int operation)
{
    if (on_nfs && operation & LOCK_EX && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    return (int)syscall(SYS_flock, fd, operation);
}

static void share_folder(mode_t mode)
{
    if (geteuid() != 0 || setgroups(1, (gid_t[]){TEAM}) != 0)
        test_skip("only root can act as other users");
    ck_assert(chmod(".", mode) == 0 && chmod("..", 0711) == 0);
}

/* The leak checker traces its own process, which a change of user forbids. */
static void allow_tracing(void)
{
    if (seteuid(0) != 0 || setegid(0) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)
        abort();
}

static void become(uid_t user)
{
    ck_assert(atexit(allow_tracing) == 0 && seteuid(0) == 0 && setegid(user) == 0 && seteuid(user) == 0);
}

static void write_as_alice(const char *path, mode_t mode)
{
    test_write_text(path, "old bytes");
    ck_assert(chown(path, ALICE, TEAM) == 0 && chmod(path, mode) == 0);
}

static void assert_saved(const char *path)
{
    ASSERT_OK(snni_file_save(path, "new", 3));
    char *found = test_read_file(path, NULL);
    ck_assert_str_eq(found, "new");
    free(found);
    ck_assert(snni_file_is_absent("a.saved-1") && snni_file_is_absent(".a.draft0"));
}

TEST_EACH(a_save_keeps_the_owner_and_the_group_whoever_makes_it, 3)
{
    share_folder(_i == 2 ? 01777 : 0777);
    write_as_alice("a", 0660);
    become(_i ? BOB : 0);
    assert_saved("a");
    struct stat file;
    ck_assert(stat("a", &file) == 0 && file.st_uid == ALICE && file.st_gid == TEAM);
    ck_assert_uint_eq(file.st_mode & 0777, 0660);
}
END_TEST

TEST(another_users_file_that_cannot_be_written_is_found_beforehand)
{
    share_folder(01777);
    write_as_alice("a", 0644);
    become(BOB);
    ASSERT_FAILS(snni_file_check_writable("a"), SNN_ERROR_IO, "Permission denied");
}
END_TEST

TEST(a_save_keeps_an_acl_and_takes_none_from_the_folder)
{
    test_write_text("a", "old");
    test_write_text("plain", "old");
    if (setxattr("a", ACL, &bob_reads, sizeof bob_reads, 0) != 0)
        test_skip("this file system has no ACLs");
    assert_saved("a");
    char found[sizeof bob_reads];
    ck_assert(getxattr("a", ACL, found, sizeof found) == sizeof found &&
              !memcmp(found, &bob_reads, sizeof found));

    ck_assert_int_eq(setxattr(".", "system.posix_acl_default", &bob_reads, sizeof bob_reads, 0), 0);
    assert_saved("plain");
    ck_assert_int_eq(getxattr("plain", ACL, NULL, 0), -1);
}
END_TEST

static void mount_on_a(const char *source)
{
    test_write_text("a", "");
    test_write_text(source, "old bytes");
    if (mount(source, "a", NULL, MS_BIND, NULL) != 0)
        test_skip("this process may not mount");
}

static void keep_mounts_private(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        test_skip("this process may not mount");
}

TEST(a_bind_mounted_file_is_saved_and_a_read_only_one_is_found_beforehand)
{
    keep_mounts_private();
    mount_on_a("outside");
    assert_saved("a");
    char *outside = test_read_file("outside", NULL);
    ck_assert_str_eq(outside, "new");
    free(outside);
    ck_assert_int_eq(mount(NULL, "a", NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL), 0);
    ASSERT_FAILS(snni_file_check_writable("a"), SNN_ERROR_IO, "Read-only file system");
}
END_TEST

TEST(a_save_that_does_not_fit_behind_a_mount_loses_neither_version)
{
    static char large[1 << 20];
    keep_mounts_private();
    if (mkdir("small", 0700) != 0 || mount("none", "small", "tmpfs", 0, "size=64k") != 0)
        test_skip("this process may not mount");
    mount_on_a("small/outside");
    ASSERT_FAILS(snni_file_save("a", large, sizeof large), SNN_ERROR_IO, "a.saved-1 instead");
    struct stat old, new;
    ck_assert(stat("a", &old) == 0 && stat("a.saved-1", &new) == 0);
    ck_assert(old.st_size == sizeof "old bytes" - 1 && new.st_size == sizeof large);
}
END_TEST

/* The second case has a lock that others can only read. */
TEST_EACH(another_users_live_lock_on_nfs_is_respected, 2)
{
    share_folder(0777);
    on_nfs = true;
    struct file_lock *alices = NULL, *bobs = NULL;
    become(ALICE);
    umask(077);
    ASSERT_OK(snni_file_lock("a", &alices));
    ck_assert(!_i || chmod(".a.lock", 0644) == 0);
    become(BOB);
    ASSERT_FAILS(snni_file_lock("a", &bobs), SNN_ERROR_LOCKED, "another process");
    ck_assert(snni_file_lock_covers(alices, "a"));
    snni_file_unlock(alices);
}
END_TEST

TEST(another_users_dead_lock_and_draft_in_a_sticky_folder_stop_nothing)
{
    share_folder(01777);
    write_as_alice(".b.lock", 0644);
    write_as_alice(".b.draft0", 0644);
    write_as_alice(".b.draft1", 0600);
    become(BOB);
    struct file_lock *lock = NULL, *second = NULL;
    ASSERT_OK(snni_file_lock("b", &lock));
    ASSERT_FAILS(snni_file_lock("b", &second), SNN_ERROR_LOCKED, "another process");
    assert_saved("b");
    snni_file_unlock(lock);
}
END_TEST
