#include "format/arrow/types.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"

enum { MILLI = 1000, MICRO = 1000000, NANO = 1000000000 };

/* A format that ends in a colon goes on with parameters. */
static const struct {
    char format[5];
    enum arrow_kind kind;
    uint32_t size, per_second;
} formats[] = {
    {"n", ARROW_NULL, 0, 0},          {"b", ARROW_BOOLEAN, 0, 0},        {"c", ARROW_SIGNED, 1, 0},
    {"s", ARROW_SIGNED, 2, 0},        {"i", ARROW_SIGNED, 4, 0},         {"l", ARROW_SIGNED, 8, 0},
    {"C", ARROW_UNSIGNED, 1, 0},      {"S", ARROW_UNSIGNED, 2, 0},       {"I", ARROW_UNSIGNED, 4, 0},
    {"L", ARROW_UNSIGNED, 8, 0},      {"e", ARROW_FLOAT, 2, 0},          {"f", ARROW_FLOAT, 4, 0},
    {"g", ARROW_FLOAT, 8, 0},         {"d:", ARROW_DECIMAL, 16, 0},      {"u", ARROW_STRING, 4, 0},
    {"U", ARROW_STRING, 8, 0},        {"vu", ARROW_STRING_VIEW, 16, 0},  {"tdD", ARROW_DATE, 4, 0},
    {"tdm", ARROW_DATE, 8, MILLI},    {"tss:", ARROW_DATE, 8, 1},        {"tsm:", ARROW_DATE, 8, MILLI},
    {"tsu:", ARROW_DATE, 8, MICRO},   {"tsn:", ARROW_DATE, 8, NANO},     {"tts", ARROW_TIME, 4, 1},
    {"ttm", ARROW_TIME, 4, MILLI},    {"ttu", ARROW_TIME, 8, MICRO},     {"ttn", ARROW_TIME, 8, NANO},
    {"tDs", ARROW_DURATION, 8, 1},    {"tDm", ARROW_DURATION, 8, MILLI}, {"tDu", ARROW_DURATION, 8, MICRO},
    {"tDn", ARROW_DURATION, 8, NANO},
};

/* PRECISION,SCALE and perhaps ,BITS. */
static struct arrow_type decimal_type(const char *parameters)
{
    enum { FARTHEST_SCALE = 200 /* within which any decimal is a finite double */ };
    const char *comma = strchr(parameters, ',');
    if (!comma)
        return (struct arrow_type){0};
    char *end;
    const long scale = strtol(comma + 1, &end, 10), bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    if (*end || scale < -FARTHEST_SCALE || scale > FARTHEST_SCALE ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return (struct arrow_type){0};
    return (struct arrow_type){ARROW_DECIMAL, (uint32_t)bits / 8, .scale = (int32_t)scale};
}

static struct arrow_type type_of(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].format);
        if (strncmp(format, formats[i].format, length) != 0 || (format[length] && format[length - 1] != ':'))
            continue;
        if (formats[i].kind == ARROW_DECIMAL)
            return decimal_type(format + length);
        return (struct arrow_type){formats[i].kind, formats[i].size, .per_second = formats[i].per_second,
                                   .zoned = format[length] != '\0'};
    }
    return (struct arrow_type){0};
}

static const char *name_of_other(const char *format)
{
    static const char *const names[][2] = {
        {"+l", "lists"},      {"+L", "lists"},      {"+v", "lists"},       {"+w", "lists"},
        {"+s", "structs"},    {"+m", "maps"},       {"+u", "unions"},      {"+r", "run-end encoded values"},
        {"z", "binary data"}, {"Z", "binary data"}, {"vz", "binary data"}, {"w:", "binary data"},
        {"ti", "intervals"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(format, names[i][0], strlen(names[i][0])))
            return names[i][1];
    return "values of an unknown Arrow type";
}

struct arrow_field snni_arrow_field(const struct ArrowSchema *schema)
{
    const struct ArrowSchema *values = schema->dictionary ? schema->dictionary : schema;
    const struct arrow_type type = type_of(values->format), none = {0},
                            index = schema->dictionary ? type_of(schema->format) : none;
    if (schema->dictionary &&
        (values->dictionary || (index.kind != ARROW_SIGNED && index.kind != ARROW_UNSIGNED)))
        return (struct arrow_field){.other = "an unusual kind of dictionary"};
    if (type.kind == ARROW_OTHER)
        return (struct arrow_field){.other = name_of_other(values->format)};
    return (struct arrow_field){.type = type, .index = index};
}

static size_t take_count(const char **at)
{
    int32_t count;
    memcpy(&count, *at, sizeof count);
    *at += sizeof count;
    return count > 0 ? (size_t)count : 0;
}

/* Metadata is a count of pairs, and then each key and each value behind its length. */
bool snni_arrow_has_key(const struct ArrowSchema *schema, const char *key)
{
    const char *at = schema->metadata;
    for (size_t i = 0, texts = at ? 2 * take_count(&at) : 0; i < texts; i++) {
        const size_t length = take_count(&at);
        if (i % 2 == 0 && length == strlen(key) && !memcmp(at, key, length))
            return true;
        at += length;
    }
    return false;
}
