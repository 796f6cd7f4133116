#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_TESTS = 256, TIMEOUT_SECONDS = 600, EXIT_SKIPPED = 77 };

static struct {
    const TTest *const *test;
    int cases;
} tests[MAX_TESTS];
static int test_count;
static char root[4096];

void test_register(const TTest *const *test, int cases)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count].test = test;
    tests[test_count++].cases = cases;
}

void test_skip_all(const char *reason)
{
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

/* Each test is a process of its own, so it leaves word in a file. */
static const char *skip_marker(void)
{
    static char path[sizeof root + 8];
    snprintf(path, sizeof path, "%s/skipped", root);
    return path;
}

void test_skip(const char *reason)
{
    printf("skipped %s: %s\n", tcase_name(), reason);
    fflush(stdout);
    test_write_text(skip_marker(), "");
    _exit(EXIT_SUCCESS);
}

void test_write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s", path);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

void test_write_text(const char *path, const char *text)
{
    test_write_file(path, text, strlen(text));
}

char *test_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot read %s", path);
    ck_assert_int_eq(fseek(file, 0, SEEK_END), 0);
    const size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(length + 1, 1);
    ck_assert_ptr_nonnull(bytes);
    ck_assert_uint_eq(fread(bytes, 1, length, file), length);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

static void enter_empty_folder(void)
{
    char folder[sizeof root + 8];
    snprintf(folder, sizeof folder, "%s/XXXXXX", root);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(int argc, char **argv)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/snn-test-XXXXXX", temporary ? temporary : "/tmp");
    if (argc < 1 || !mkdtemp(root))
        return EXIT_FAILURE;

    /* A Check case for each test, so that CK_RUN_CASE=name runs one alone. */
    const char *slash = strrchr(argv[0], '/');
    Suite *suite = suite_create(slash ? slash + 1 : argv[0]);
    for (int i = 0; i < test_count; i++) {
        TCase *one = tcase_create((*tests[i].test)->name);
        tcase_set_tags(one, (*tests[i].test)->name); /* for CK_EXCLUDE_TAGS */
        tcase_set_timeout(one, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(one, enter_empty_folder, NULL);
        tcase_add_loop_test(one, *tests[i].test, 0, tests[i].cases);
        suite_add_tcase(suite, one);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    const int passed = access(skip_marker(), F_OK) == 0 ? EXIT_SKIPPED : EXIT_SUCCESS;
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : passed;
}
