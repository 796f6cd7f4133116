#include "format/read/text.h"

#include <string.h>
#include <utf8proc.h>

#include "format/base/memory.h"

enum {
    FIRST_MARK = 0x300, /* text below this code point is composed already */
    MOST_PARTS = 4,     /* code points that one decomposes into */
};

/* Steps over one code point, or over one byte that begins none, for which it returns `invalid`. */
static int32_t take_utf8(const char **at, const char *end, int32_t invalid)
{
    if ((uint8_t) * *at < 0x80)
        return *(*at)++;
    int32_t point;
    const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)*at, end - *at, &point);
    *at += length > 0 ? length : 1;
    return length > 0 ? point : invalid;
}

bool snni_is_utf8(const char *text, size_t length)
{
    for (const char *end = text + length; text < end;)
        if (take_utf8(&text, end, -1) < 0)
            return false;
    return true;
}

char *snni_put_utf8(char *out, uint32_t point)
{
    *out = '\xFF';
    return out + (point > 0x10FFFF ? 1 : utf8proc_encode_char((int32_t)point, (uint8_t *)out));
}

/* The ASCII twin of a code point, itself if it has none, or 0 if it cannot be seen. */
static int32_t plain(int32_t point, bool in_number)
{
    if (point >= 0x80 && utf8proc_category(point) == UTF8PROC_CATEGORY_ZS)
        return ' ';
    if (in_number && point == 0x2212)
        return '-';
    if (in_number && point >= 0xFF0B && point <= 0xFF19) /* full-width + , - . / and digits */
        return point - 0xFF0B + '+';
    const bool unseen =
        point == 0x1A || point == 0xFEFF || point == 0x200B || point == 0x200E || point == 0x200F;
    return unseen ? 0 : point == '\r' ? '\n' : point;
}

/* Japanese and Chinese words have full-width digits of their own, which stay as they were written. */
static bool has_ideographs(const char *text, size_t length)
{
    for (const char *end = text + length; text < end;)
        if ((uint32_t)take_utf8(&text, end, 0) - 0x3040 < 0xA000 - 0x3040)
            return true;
    return false;
}

snn_status snni_clean_text(const char *text, size_t length, char **clean)
{
    /* One block holds the code points, of which a byte makes at most two, and then the plain text. */
    const size_t most = 2 * length;
    int32_t *points = snni_resize(NULL, (most + 1) * sizeof *points + length, 1);
    *clean = (char *)points;
    if (!points)
        return SNN_ERROR_MEMORY;
    char *const start = (char *)(points + most + 1), *out = start;
    const bool in_number = !has_ideographs(text, length);
    bool composed = true;
    for (const char *end = text + length; text < end;) {
        text += end - text > 1 && !memcmp(text, "\r\n", 2);
        const int32_t point = plain(take_utf8(&text, end, '?'), in_number);
        composed &= point < FIRST_MARK;
        out = point ? snni_put_utf8(out, (uint32_t)point) : out;
    }
    if (composed) {
        *copy_to(points, start, (size_t)(out - start)) = '\0';
        return SNN_OK;
    }
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    const utf8proc_ssize_t count =
        utf8proc_decompose((uint8_t *)start, out - start, points, (utf8proc_ssize_t)most, nfc);
    utf8proc_reencode(points, count, nfc);
    return SNN_OK;
}

/* The ASCII for full-width letters, and for the quotes and dashes that word processors curl. */
static uint32_t straighten(uint32_t point)
{
    if (point - 0xFF01 < 94)
        return point - 0xFF01 + '!';
    return point - 0x2018 < 2 ? '\'' : point - 0x201C < 2 ? '"' : point - 0x2010 < 5 ? '-' : point;
}

void snni_fold(const char *text, const char *ignored, char folded[MAX_NAME + 1])
{
    const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD;
    int32_t points[2 * MAX_NAME + MOST_PARTS];
    utf8proc_ssize_t count = 0;
    for (const char *end = text + strlen(text); text < end && count / 2 < MAX_NAME;) {
        const int32_t point = (int32_t)straighten((uint32_t)take_utf8(&text, end, 0xFFFD));
        if (point >= 0x80 || !strchr(ignored, point))
            count += utf8proc_decompose_char(point, points + count, MOST_PARTS, options, NULL);
    }
    const char *bytes = (const char *)points;
    size_t length = (size_t)utf8proc_reencode(points, count, options);
    while (length > MAX_NAME || continues_utf8(bytes[length]))
        length--;
    *copy_to(folded, bytes, length) = '\0';
}
