#include "format/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[1024];

void snni_set_error(const char *format, ...)
{
    char sentence[sizeof last_error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    memcpy(last_error, sentence, strlen(sentence) + 1);
}

const char *snn_last_error(void)
{
    return last_error;
}
