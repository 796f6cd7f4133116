#include "format/os/clock.h"

#include <windows.h>

double snni_os_seconds(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart / (double)per_second.QuadPart;
}

void snni_os_sleep(double seconds)
{
    Sleep((DWORD)(seconds * 1e3));
}
