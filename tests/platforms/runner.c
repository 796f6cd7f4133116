/* As much of Check and of tests/support as the kernels' tests and the back-end suite need under Node, which
 * has no fork(). It leaves out the tests whose names hold an argument, and ends at the first failure. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/test.h"

enum { MAX_TESTS = 256 };

static struct {
    const TTest *test;
    int cases;
} tests[MAX_TESTS];
static int test_count;

void test_register(const TTest *const *test, int cases)
{
    tests[test_count].test = *test;
    tests[test_count++].cases = cases;
}

void test_skip_all(const char *reason)
{
    ck_abort_msg("nothing may be skipped here: %s", reason);
    abort();
}

void test_skip(const char *reason)
{
    test_skip_all(reason);
}

void _mark_point(const char *file, int line)
{
    (void)file, (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
    fprintf(stderr, "%s:%d: %s: ", file, line, expr);
    va_list arguments;
    va_start(arguments, msg);
    if (msg)
        vfprintf(stderr, msg, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    int run = 0;
    for (int i = 0; i < test_count; i++) {
        bool wanted = true;
        for (int word = 1; word < argc; word++)
            wanted &= !strstr(tests[i].test->name, argv[word]);
        for (int each = 0; wanted && each < tests[i].cases; each++)
            tests[i].test->fn(each);
        run += wanted;
    }
    printf("%d tests passed\n", run);
    return run ? EXIT_SUCCESS : EXIT_FAILURE;
}
