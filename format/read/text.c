#include "format/read/text.h"

#include <string.h>

#include "format/base/memory.h"

enum { NOT_UTF8 = 0x110000 };

/* Windows-1252 is Latin-1 but for the bytes from 0x80 to 0x9F. */
static const uint16_t windows_1252[32] = {0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                          0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008D, 0x017D, 0x008F,
                                          0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                          0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

/* A combining mark, the letters that take it, and what they become. macOS stores them apart. */
static const struct {
    uint32_t mark;
    const uint_least16_t *letters, *joined;
} accents[] = {
    {0x0300, u"AEIOUaeiouЕИеиÂâĂăÊêÔôƠơƯưYy", u"ÀÈÌÒÙàèìòùЀЍѐѝẦầẰằỀềỒồỜờỪừỲỳ"},
    {0x0301, u"AEIOUYaeiouyCcLlNnRrSsZzΑΕΗΙΟΥΩϊαεηιϋουωГКгкÂâĂăÊêÔôƠơƯư",
     u"ÁÉÍÓÚÝáéíóúýĆćĹĺŃńŔŕŚśŹźΆΈΉΊΌΎΏΐάέήίΰόύώЃЌѓќẤấẮắẾếỐốỚớỨứ"},
    {0x0302, u"AEIOUaeiouCcGgHhJjSsWwYyẠạẸẹỌọ", u"ÂÊÎÔÛâêîôûĈĉĜĝĤĥĴĵŜŝŴŵŶŷẬậỆệỘộ"},
    {0x0303, u"ANOanoIiUuÂâĂăEeÊêÔôƠơƯưYy", u"ÃÑÕãñõĨĩŨũẪẫẴẵẼẽỄễỖỗỠỡỮữỸỹ"},
    {0x0304, u"AaEeIiOoUu", u"ĀāĒēĪīŌōŪū"},
    {0x0306, u"AaEeGgIiOoUuУИиуẠạ", u"ĂăĔĕĞğĬĭŎŏŬŭЎЙйўẶặ"},
    {0x0307, u"CcEeGgIZz", u"ĊċĖėĠġİŻż"},
    {0x0308, u"AEIOUaeiouyYΙΥιυЕІеі", u"ÄËÏÖÜäëïöüÿŸΪΫϊϋЁЇёї"},
    {0x0309, u"AaÂâĂăEeÊêIiOoÔôƠơUuƯưYy", u"ẢảẨẩẲẳẺẻỂểỈỉỎỏỔổỞởỦủỬửỶỷ"},
    {0x030A, u"AaUu", u"ÅåŮů"},
    {0x030B, u"OoUu", u"ŐőŰű"},
    {0x030C, u"CcDdEeLlNnRrSsTtZz", u"ČčĎďĚěĽľŇňŘřŠšŤťŽž"},
    {0x031B, u"OoUu", u"ƠơƯư"},
    {0x0323, u"AaEeIiOoƠơUuƯưYy", u"ẠạẸẹỊịỌọỢợỤụỰựỴỵ"},
    {0x0326, u"SsTt", u"ȘșȚț"},
    {0x0327, u"CcGgKkLlNnRrSsTt", u"ÇçĢģĶķĻļŅņŖŗŞşŢţ"},
    {0x0328, u"AaEeIiUu", u"ĄąĘęĮįŲų"},
    {0x3099, u"かきくけこさしすせそたちつてとはひふへほうゝカキクケコサシスセソタチツテトハヒフヘホウ",
     u"がぎぐげござじずぜぞだぢづでどばびぶべぼゔゞガギグゲゴザジズゼゾダヂヅデドバビブベボヴ"},
    {0x309A, u"はひふへほハヒフヘホ", u"ぱぴぷぺぽパピプペポ"},
};

char *snni_put_utf8(char *out, uint32_t point)
{
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> 6 * more);
    for (int i = more - 1; i >= 0; i--)
        *out++ = (char)(0x80 | (point >> 6 * i & 0x3F));
    return out;
}

/* Steps over one code point, or over one byte that begins none. */
static uint32_t take_utf8(const char **at, const char *end)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t) * (*at)++;
    if (lead < 0x80)
        return lead;
    const int more = 1 + (lead >= 0xE0) + (lead >= 0xF0);
    if (lead < 0xC0 || lead > 0xF4 || end - *at < more)
        return NOT_UTF8;
    uint32_t point = lead & 0x3FU >> more;
    for (int i = 0; i < more; i++) {
        if (((*at)[i] & 0xC0) != 0x80)
            return NOT_UTF8;
        point = point << 6 | ((*at)[i] & 0x3F);
    }
    if (point < least[more] || point >= NOT_UTF8 || (point >= 0xD800 && point < 0xE000))
        return NOT_UTF8;
    *at += more;
    return point;
}

bool snni_is_utf8(const char *text, size_t length)
{
    for (const char *end = text + length; text < end;)
        if (take_utf8(&text, end) == NOT_UTF8)
            return false;
    return true;
}

/* Hangul syllables are numbered by their initial, their vowel of 21, and their final of 28. */
static uint32_t join_hangul(uint32_t first, uint32_t next)
{
    if (first - 0x1100 < 19 && next - 0x1161 < 21)
        return 0xAC00 + ((first - 0x1100) * 21 + next - 0x1161) * 28;
    if (first - 0xAC00 < 19 * 21 * 28 && (first - 0xAC00) % 28 == 0 && next - 0x11A8 < 27)
        return first + next - 0x11A7;
    return 0;
}

/* The one code point that two make, or 0. */
static uint32_t join(uint32_t letter, uint32_t mark)
{
    if (mark < accents[0].mark)
        return 0;
    for (size_t i = 0; i < sizeof accents / sizeof *accents; i++)
        for (size_t k = 0; accents[i].mark == mark && accents[i].letters[k]; k++)
            if (accents[i].letters[k] == letter)
                return accents[i].joined[k];
    return join_hangul(letter, mark);
}

/* The ASCII twin of a code point, itself if it has none, or 0 if it cannot be seen. */
static uint32_t plain(uint32_t point, bool in_number)
{
    if (point == 0xA0 || (point >= 0x2000 && point <= 0x200A) || point == 0x202F || point == 0x3000)
        return ' ';
    if (in_number && point == 0x2212)
        return '-';
    if (in_number && point >= 0xFF0B && point <= 0xFF19) /* full-width + , - . / and digits */
        return point - 0xFF0B + '+';
    const bool unseen =
        point == 0x1A || point == 0xFEFF || point == 0x200B || point == 0x200E || point == 0x200F;
    return unseen ? 0 : point;
}

/* Japanese and Chinese words have full-width digits of their own, which stay as they were written. */
static bool has_ideographs(const char *text, size_t length)
{
    for (const char *end = text + length; text < end;)
        if (take_utf8(&text, end) - 0x3040 < 0xA000 - 0x3040)
            return true;
    return false;
}

size_t snni_clean_text(const char *text, size_t length, char *out)
{
    const bool utf8 = snni_is_utf8(text, length), in_number = !has_ideographs(text, length);
    char *next = out, *last = out;
    uint32_t previous = 0;
    for (const char *end = text + length; text < end;) {
        uint32_t point = utf8 ? take_utf8(&text, end) : (uint8_t)*text++;
        point = plain(!utf8 && point - 0x80 < 32 ? windows_1252[point - 0x80] : point, in_number);
        if (!point || (point == '\n' && previous == '\r')) {
            previous = 0;
            continue;
        }
        const uint32_t joined = join(previous, point);
        previous = joined ? joined : point;
        last = joined ? last : next;
        next = snni_put_utf8(last, previous == '\r' ? '\n' : previous);
    }
    return (size_t)(next - out);
}

/* The ASCII for full-width letters, and for the quotes and dashes that word processors curl. */
static uint32_t straighten(uint32_t point)
{
    if (point - 0xFF01 < 94)
        return point - 0xFF01 + '!';
    return point - 0x2018 < 2 ? '\'' : point - 0x201C < 2 ? '"' : point - 0x2010 < 5 ? '-' : point;
}

/* For the Latin, Greek and Cyrillic alphabets. */
static uint32_t lower(uint32_t point)
{
    if (point - 'A' < 26 || (point - 0xC0 < 31 && point != 0xD7) || point - 0x391 < 27 || point - 0x410 < 32)
        return point + 0x20;
    if (point - 0x400 < 16)
        return point + 0x50;
    if (point - 0x100 < 0x38 || point - 0x14A < 0x2E)
        return point | 1;
    if (point - 0x139 < 16 || point - 0x179 < 6)
        return point + (point & 1);
    return point == 0x3C2 ? 0x3C3 : point;
}

void snni_fold(const char *text, const char *ignored, char folded[MAX_NAME + 1])
{
    char *out = folded;
    for (const char *end = text + strlen(text); text < end && out + 4 <= folded + MAX_NAME;) {
        const uint32_t point = straighten(take_utf8(&text, end));
        if (point == 0xDF) /* the capital of a sharp s is SS */
            out = copy_to(out, "ss", 2);
        else if (point >= 0x80 || !strchr(ignored, (int)point))
            out = snni_put_utf8(out, lower(point));
    }
    *out = '\0';
}

/* Every word of a table comes here, so only the places of its first letter are looked at. */
bool snni_is_one_of(const char *text, const char *words)
{
    const char first = lower_case(*text);
    for (const char *word = words; first && (word = strchr(word + 1, first));) {
        size_t same = 0;
        while (word[same] && word[same] != '|' && word[same] == lower_case(text[same]))
            same++;
        if (word[-1] == '|' && word[same] == '|' && !text[same])
            return true;
    }
    return false;
}

struct excerpt snni_excerpt(const char *text)
{
    struct excerpt excerpt;
    char *out = excerpt.text;
    const char *end = text + strlen(text), *full = excerpt.text + sizeof excerpt.text - sizeof "four...";
    while (text < end && out <= full) {
        const uint32_t point = take_utf8(&text, end);
        const bool control = point < ' ' || (point >= 0x7F && point < 0xA0) || point == NOT_UTF8;
        out = snni_put_utf8(out, control ? ' ' : point);
    }
    memcpy(out, text < end ? "..." : "", text < end ? 4 : 1);
    return excerpt;
}
