/* Check, with tests that register themselves: a file of TEST()s is a program. */
#ifndef SNN_TESTS_SUPPORT_TEST_H
#define SNN_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <string.h>

#include <snn.h>

void test_register(const TTest *const *test, int cases);

/* Runs the body once for each `_i` from 0 to cases - 1. Every run starts in an empty folder of its own. */
#define TEST_EACH(name, cases)                                     \
    static const TTest *name;                                      \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(&name, (int)(cases));                        \
    }                                                              \
    START_TEST(name)

#define TEST(name) TEST_EACH(name, 1)

#define ASSERT_OK(call) ck_assert_msg((call) == SNN_OK, "%s: %s", #call, snn_last_error())

/* The call fails with `status`, and its message holds `words`. */
#define ASSERT_FAILS(call, status, words)                                                                   \
    do {                                                                                                    \
        ck_assert_int_eq((call), (status));                                                                 \
        ck_assert_msg(strstr(snn_last_error(), (words)), "\"%s\" lacks \"%s\"", snn_last_error(), (words)); \
    } while (0)

/* Ends the program with the status that CTest reports as skipped. For use in a constructor or a fixture
 * that finds a whole file's precondition missing. */
_Noreturn void test_skip_all(const char *reason);

/* Ends one test that cannot run here. Unless another fails, the program then reports itself skipped. */
_Noreturn void test_skip(const char *reason);

void test_write_file(const char *path, const void *bytes, size_t size);
void test_write_text(const char *path, const char *text);

/* The file's bytes with a NUL after them, to be freed. `size` may be NULL. */
char *test_read_file(const char *path, size_t *size);

#endif
