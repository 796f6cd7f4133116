/* A locale whose decimal point is a comma, on a machine that may have none installed. */
#ifndef SNN_TESTS_SUPPORT_COMMA_LOCALE_H
#define SNN_TESTS_SUPPORT_COMMA_LOCALE_H

/* Compiles the locale into the test's folder with localedef, and makes it the process's LC_NUMERIC. */
void test_use_comma_locale(void);

#endif
