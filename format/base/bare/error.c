/* The last error on a chip, where there are no threads, and vsnprintf() would link the heap. */
#include "format/base/error.h"

#include <stdarg.h>
#include <string.h>

struct sentence {
    char text[192];
    size_t length;
};

static struct sentence last_error;

static void put_text(struct sentence *sentence, const char *text, size_t most)
{
    for (; most && *text && sentence->length < sizeof sentence->text - 1; most--)
        sentence->text[sentence->length++] = *text++;
}

static void put_number(struct sentence *sentence, unsigned long long number)
{
    if (number >= 10)
        put_number(sentence, number / 10);
    put_text(sentence, &"0123456789"[number % 10], 1);
}

/* It knows what the predictor's messages have: %s, and %d or %u of any size for numbers from 0. It ends the
 * sentence at any other conversion. */
void snni_set_error(const char *format, ...)
{
    _Static_assert(sizeof(long) == sizeof(int) && sizeof(size_t) == sizeof(int), "only ll is wider");
    struct sentence sentence = {0};
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            put_text(&sentence, at, 1);
            continue;
        }
        const size_t modifiers = strspn(at + 1, "lz");
        at += 1 + modifiers;
        if (*at == 's')
            put_text(&sentence, va_arg(arguments, const char *), SIZE_MAX);
        else if (*at == 'd' || *at == 'u')
            put_number(&sentence,
                       modifiers == 2 ? va_arg(arguments, unsigned long long) : va_arg(arguments, unsigned));
        else
            break;
    }
    va_end(arguments);
    last_error = sentence;
}

const char *snn_last_error(void)
{
    return last_error.text;
}
