#include "tools/cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <windows.h>

static atomic_int noted;

/* Runs in a thread of its own. Once the window is closed, the process lasts only until this returns, or for
 * some seconds. */
static BOOL WINAPI on_event(DWORD event)
{
    const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    atomic_compare_exchange_strong(&noted, &(int){0}, is_key ? SIGINT : SIGTERM);
    if (!is_key)
        Sleep(INFINITE);
    return TRUE;
}

void defer_interrupts(void)
{
    SetConsoleCtrlHandler(on_event, TRUE);
}

int interrupted(void)
{
    return noted;
}

/* A draft goes with its process, however that ends. */
void remove_on_interrupt(const char *path)
{
    (void)path;
}
