#include "tools/cli/text.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

struct phrase phrase(const char *format, ...)
{
    struct phrase result;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof result.text) {
        size_t end = sizeof result.text - sizeof "...";
        while (end && continues_character(result.text[end]))
            end--;
        memcpy(result.text + end, "...", sizeof "...");
    }
    return result;
}

void text_append(struct text *text, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
    text->bytes = resize(text->bytes, text->length + added + 1, 1);
    vsnprintf(text->bytes + text->length, added + 1, format, again);
    text->length += added;
    va_end(again);
    va_end(arguments);
}

struct phrase format_count(size_t count)
{
    size_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    struct phrase result = phrase("%zu", count / unit);
    while (unit /= 1000)
        result = phrase("%s,%03zu", result.text, count / unit % 1000);
    return result;
}

struct phrase format_counted(size_t count, const char *thing)
{
    const char *plural = ends_with(thing, "s") ? "es" : "s";
    return phrase("%s %s%s", format_count(count).text, thing, count == 1 ? "" : plural);
}

struct phrase format_bytes(size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return phrase("%.*f %s", unit ? 1 : 0, amount, units[unit]);
}

struct phrase format_seconds(double seconds)
{
    const long whole = lround(seconds);
    if (seconds < 1)
        return phrase("%.*f ms", seconds < 0.01 ? 1 : 0, seconds * 1e3);
    if (whole < 60)
        return phrase("%.1f s", seconds);
    if (whole < 3600)
        return phrase("%ld min %02ld s", whole / 60, whole % 60);
    return phrase("%ld h %02ld min", whole / 3600, whole / 60 % 60);
}

struct phrase format_percent(double fraction)
{
    return isnan(fraction) ? phrase("-") : phrase("%.2f%%", 100 * fraction);
}

struct phrase format_score(double value)
{
    if (isnan(value))
        return phrase("-");
    const bool is_large = fabs(value) >= 999.5 && fabs(value) < 1e12;
    return is_large ? phrase("%.0f", value) : phrase("%#.4g", value);
}

struct phrase format_exact(double value)
{
    /* Most values began as floats, whose few digits suffice. A large one may be a double that only happens
     * to fit, with its signal in the last places. */
    const bool is_float = fabs(value) < 1e6 && (double)(float)value == value;
    for (int digits = is_float ? FLT_DIG + 1 : DBL_DIG;; digits++) {
        const struct phrase result = phrase("%.*g", digits, value);
        const double read_back = is_float ? strtof(result.text, NULL) : strtod(result.text, NULL);
        if (read_back == value || digits == DBL_DECIMAL_DIG)
            return result;
    }
}

size_t control_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] == 0xc2)
        return at[1] >= 0x80 && at[1] < 0xa0 ? 2 : 0;
    return at[0] < ' ' || at[0] == 0x7f;
}

char *make_printable(char *text)
{
    char *out = text;
    for (const char *at = text; *at; out++) {
        const size_t control = control_length(at);
        *out = (char)(control ? ' ' : *at);
        at += control ? control : 1;
    }
    *out = '\0';
    return text;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += !continues_character(*text);
    return width;
}

bool ends_with(const char *text, const char *end)
{
    const size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcasecmp(text + length - end_length, end) == 0;
}
