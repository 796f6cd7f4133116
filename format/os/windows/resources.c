#include "format/os/resources.h"

#include <stdint.h>

#include <windows.h>

/* A mask covers one group of processors, which has at most 64. */
size_t snni_os_cores(void)
{
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? (size_t)__builtin_popcountll(allowed) : snni_os_machine_cores();
}

size_t snni_os_machine_cores(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

size_t snni_os_free_memory(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (!GlobalMemoryStatusEx(&memory))
        return SIZE_MAX;
    return memory.ullAvailPhys < memory.ullAvailPageFile ? memory.ullAvailPhys : memory.ullAvailPageFile;
}

/* Large pages need a privilege that users lack. */
void snni_os_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory, (void)size;
}
