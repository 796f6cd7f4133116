/* Has the compiler check the arguments of a function whose parameter number `at` is a format. */
#ifndef SNN_FORMAT_OS_PRINTF_H
#define SNN_FORMAT_OS_PRINTF_H

#ifdef __clang__
#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))
#else /* on Windows, gcc's "printf" means Microsoft's, which lacks %zu */
#define PRINTF_LIKE(at) __attribute__((format(gnu_printf, (at), (at) + 1)))
#endif

#endif
