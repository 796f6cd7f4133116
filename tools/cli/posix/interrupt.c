#include "tools/cli/interrupt.h"

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static volatile sig_atomic_t noted;
static bool deferring;
static const char *_Atomic unfinished_file;

static void on_signal(int number)
{
    if (deferring) {
        noted = noted ? noted : number;
        return;
    }
    const char *path = unfinished_file;
    if (path)
        unlink(path);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);

    /* Under nohup, a hang-up stays ignored. */
    struct sigaction before;
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

void defer_interrupts(void)
{
    deferring = true;
    catch_signals();
}

int interrupted(void)
{
    return noted;
}

void remove_on_interrupt(const char *path)
{
    unfinished_file = path;
    catch_signals();
}
