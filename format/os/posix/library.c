#include "format/os/library.h"

#include <dlfcn.h>
#include <string.h>

void *snni_os_load_library(const char *name, const char **reason)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    *reason = library ? NULL : dlerror();
    return library;
}

/* ISO C has no cast from an object pointer to a function pointer. */
bool snni_os_find_function(void *library, const char *symbol, void *function)
{
    void *address = dlsym(library, symbol);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}
