#include "tests/support/comma_locale.h"

#include <locale.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/test.h"

void test_use_comma_locale(void)
{
    test_write_text("comma.map",
                    "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
    test_write_text("comma.def",
                    "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    char *const command[] = {"localedef", "--quiet",     "-c",      "-f", "./comma.map",
                             "-i",        "./comma.def", "./comma", NULL};
    pid_t child = 0;
    ck_assert_int_eq(posix_spawnp(&child, command[0], NULL, NULL, command, environ), 0);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);

    char folder[4096];
    ck_assert(getcwd(folder, sizeof folder) && setenv("LOCPATH", folder, 1) == 0);
    ck_assert_msg(setlocale(LC_NUMERIC, "comma"), "localedef made no locale");
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}
