/* Shared libraries that are loaded at run time, and stay loaded. */
#ifndef SNN_FORMAT_OS_LIBRARY_H
#define SNN_FORMAT_OS_LIBRARY_H

#include <stdbool.h>

/* Returns NULL if it cannot be loaded, and sets *reason to the system's words. */
void *snni_os_load_library(const char *name, const char **reason);

/* `function` is the address of a function pointer. */
bool snni_os_find_function(void *library, const char *symbol, void *function);

#endif
