#include "tools/cli/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

const char NULL_DEVICE[] = "/dev/null";

void prepare_streams(void)
{
    /* The first file to be opened would take the number of a closed stream, and get what is printed there.
     * The stand-in is open the wrong way, so that using the stream still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open(NULL_DEVICE, stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);

    /* Past a limit on the size of files, a write should fail like any other, not kill the process. */
    signal(SIGXFSZ, SIG_IGN);
}

int write_errno(void)
{
    return errno;
}

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

size_t terminal_rows(void)
{
    struct winsize screen;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &screen) == 0 ? screen.ws_row : 0;
}

FILE *stream_of(int descriptor, const char *mode)
{
    FILE *stream = fdopen(descriptor, mode);
    if (!stream)
        close(descriptor);
    return stream;
}

void list_folder(const char *path, void (*visit)(void *user, const char *name), void *user)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        visit(user, entry->d_name);
    closedir(folder);
}
