#include "tools/cli/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

#include "format/os/windows/win32.h"
#include "tools/cli/message.h"

const char NULL_DEVICE[] = "NUL";

int main(int argc, char **argv);
int wmain(int argc, wchar_t **wide);

/* The process starts here, since only UTF-16 holds arguments in every script. main() gets them in UTF-8. */
int wmain(int argc, wchar_t **wide)
{
    char **argv = resize(NULL, (size_t)argc + 1, sizeof *argv);
    for (int i = 0; i < argc; i++) {
        const int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        argv[i] = resize(NULL, (size_t)size, 1);
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, argv[i], size, NULL, NULL);
    }
    argv[argc] = NULL;
    exit(main(argc, argv));
}

/* A console outlives the process, and keeps its settings. */
static UINT earlier_code_page;

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(earlier_code_page);
}

void prepare_streams(void)
{
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* MinGW's printf would write each byte of a character by itself, which a console cannot show. */
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);

    earlier_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
    DWORD mode;
    if (GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode))
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* The C library has no errno for a pipe whose reader has gone. */
int write_errno(void)
{
    return errno == EINVAL ? EPIPE : errno;
}

/* _isatty() would count NUL as one. */
bool is_terminal(FILE *stream)
{
    DWORD mode;
    return _fileno(stream) >= 0 && GetConsoleMode(LongToHandle((long)_get_osfhandle(_fileno(stream))), &mode);
}

size_t terminal_rows(void)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen))
        return 0;
    return (size_t)(screen.srWindow.Bottom - screen.srWindow.Top) + 1;
}

FILE *stream_of(int descriptor, const char *mode)
{
    const int number = _open_osfhandle(descriptor, _O_BINARY);
    FILE *stream = number < 0 ? NULL : _fdopen(number, mode);
    if (number < 0)
        snni_os_close(descriptor);
    else if (!stream)
        _close(number);
    return stream;
}

void list_folder(const char *path, void (*visit)(void *user, const char *name), void *user)
{
    char name[MAX_PATH_BYTES];
    struct wide_path pattern;
    WIN32_FIND_DATAW entry;
    snprintf(name, sizeof name, "%s/*", path);
    HANDLE search =
        snni_win32_path(name, &pattern) ? INVALID_HANDLE_VALUE : FindFirstFileW(pattern.text, &entry);
    if (search == INVALID_HANDLE_VALUE)
        return;
    do
        if (snni_win32_narrow(entry.cFileName, name) == 0)
            visit(user, name);
    while (FindNextFileW(search, &entry));
    FindClose(search);
}
