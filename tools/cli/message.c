#include "tools/cli/message.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/system.h"
#include "tools/cli/text.h"

enum { MESSAGE_SIZE = 4096 };

static const char *tool = "snn";
static bool quiet, muted;
static size_t brief_lines; /* on the screen */
static char failure[MESSAGE_SIZE];

void set_tool_name(const char *name)
{
    tool = name;
}

void set_quiet(bool on)
{
    quiet = on || muted;
}

void mute(void)
{
    quiet = muted = true;
    if (!freopen(NULL_DEVICE, "w", stdout))
        exit(EXIT_FAILURE);
}

bool is_muted(void)
{
    return muted;
}

void erase_brief_lines(void)
{
    if (is_terminal(stdout))
        fflush(stdout); /* results come before the message, even where they are not written by the line */
    if (brief_lines > 1)
        fprintf(stderr, "\033[%zuA", brief_lines - 1);
    if (brief_lines)
        fputs("\r\033[J", stderr);
    brief_lines = 0;
    fflush(stderr);
}

void say(const char *format, ...)
{
    if (quiet)
        return;
    char line[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    erase_brief_lines();
    fprintf(stderr, "%s\n", make_printable(line));
    fflush(stderr);
}

/* Lines are kept from wrapping, so that they can be counted. */
void say_briefly(const char *format, ...)
{
    if (quiet || !is_terminal(stderr))
        return;
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    erase_brief_lines();
    fprintf(stderr, "\033[?7l%s\033[?7h", text);
    fflush(stderr);
    for (const char *line = text; line; line = strchr(line + 1, '\n'))
        brief_lines++;
}

void record_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
}

const char *failure_text(void)
{
    return failure[0] ? failure : snn_last_error();
}

void print_failure(void)
{
    if (muted)
        return;
    if (!failure[0])
        record_failure("%s", snn_last_error());
    erase_brief_lines();
    fprintf(stderr, "%s: %s\n", tool, make_printable(failure));
}

snn_status flush_results(FILE *out, const char *name)
{
    if (fflush(out) != 0 || ferror(out))
        return refuse(SNN_ERROR_IO, "cannot write %s: %s", name, strerror(write_errno()));
    return SNN_OK;
}

void *resize(void *array, size_t count, size_t size)
{
    array = count <= SIZE_MAX / size ? realloc(array, (count ? count : 1) * size) : NULL;
    if (!array) {
        fprintf(stderr, "%s: out of memory\n", tool);
        exit(EXIT_FAILURE);
    }
    return array;
}
