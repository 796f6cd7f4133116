/* A parser and a printer for each kind of value that a setting can have. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/model/graph.h"
#include "format/model/setting_table.h"

#define takes(format, ...) snni_fail(SNN_ERROR_ARGUMENT, "takes " format ", not \"%.80s\"", __VA_ARGS__)

enum { MAX_DEVICE_INDEX = 1023 };

/* The size of an enumeration is the compiler's choice. Little-endian, so the low bytes come first. */
static void store_integer(const struct setting *setting, void *field, uint64_t value)
{
    memcpy(field, &value, setting->size);
}

static uint64_t load_integer(const struct setting *setting, const void *field)
{
    uint64_t value = 0;
    memcpy(&value, field, setting->size);
    return value;
}

static snn_status parse_switch(const struct setting *setting, const char *text, void *field)
{
    const int place = snni_word_place(text, "off|on|false|true|no|yes|0|1");
    const bool on = place % 2 == (setting->kind != VALUE_OPPOSITE);
    if (setting->kind != VALUE_SWITCH && snni_word_is(text, "auto"))
        store_integer(setting, field, TOGGLE_AUTO);
    else if (place < 0)
        return takes("on or off", text);
    else if (setting->kind == VALUE_SWITCH)
        store_integer(setting, field, on);
    else
        store_integer(setting, field, on ? TOGGLE_ON : TOGGLE_OFF);
    return SNN_OK;
}

static const char *print_switch(const struct setting *setting, const void *field, struct value_room *room)
{
    (void)room;
    const uint64_t value = load_integer(setting, field);
    if (setting->kind == VALUE_SWITCH)
        return value ? "on" : "off";
    if (value == TOGGLE_AUTO)
        return "auto";
    return (value == TOGGLE_ON) == (setting->kind == VALUE_TOGGLE) ? "on" : "off";
}

int snni_choice_place(const struct setting *setting, const char *text)
{
    static const char *const synonyms[][2] = {{"ce|crossentropy", "cross_entropy"},
                                              {"bce", "binary_cross_entropy"},
                                              {"swish", "silu"},
                                              {"leakyrelu", "leaky_relu"},
                                              {"linear|none", "identity"},
                                              {"classification", "classify"},
                                              {"regression", "regress"}};
    int place = snni_word_place(text, setting->info.type);
    for (size_t i = 0; i < COUNT_OF(synonyms) && place < 0; i++)
        if (snni_word_place(text, synonyms[i][0]) >= 0)
            place = snni_word_place(synonyms[i][1], setting->info.type);
    return place;
}

static snn_status parse_choice(const struct setting *setting, const char *text, void *field)
{
    const int place = snni_choice_place(setting, text);
    if (place < 0)
        return takes("%s", setting->info.type, text);
    store_integer(setting, field, (uint64_t)place);
    return SNN_OK;
}

static const char *print_choice(const struct setting *setting, const void *field, struct value_room *room)
{
    const char *word = setting->info.type;
    for (uint64_t place = load_integer(setting, field); place > 0 && strchr(word, '|'); place--)
        word = strchr(word, '|') + 1;
    snprintf(room->text, sizeof room->text, "%.*s", (int)strcspn(word, "|"), word);
    return room->text;
}

static snn_status parse_count(const struct setting *setting, const char *text, void *field)
{
    uint64_t count = 0;
    if (!snni_parse_count(text, strlen(text), &count) || count < setting->least || count > setting->most)
        return takes("a whole number from %" PRIu64 " to %" PRIu64, setting->least, setting->most, text);
    store_integer(setting, field, count);
    return SNN_OK;
}

static const char *print_count(const struct setting *setting, const void *field, struct value_room *room)
{
    snprintf(room->text, sizeof room->text, "%" PRIu64, load_integer(setting, field));
    return room->text;
}

/* The kernels take these as floats, so the bounds must hold after that rounding. */
static snn_status parse_real(const struct setting *setting, const char *text, void *field)
{
    double value = 0;
    const bool sound = snni_parse_number(text, strlen(text), &value) && value >= 0 && isfinite((float)value);
    if (setting->kind == VALUE_POSITIVE && !(sound && (float)value > 0))
        return takes("a number above 0", text);
    if (setting->kind == VALUE_FRACTION && !(sound && (float)value < 1))
        return takes("a number from 0 to below 1", text);
    if (!sound)
        return takes("a number that is not negative", text);
    *(double *)field = fabs(value);
    return SNN_OK;
}

static const char *print_real(const struct setting *setting, const void *field, struct value_room *room)
{
    (void)setting;
    snprintf(room->text, sizeof room->text, "%s", snni_number_text(*(const double *)field, 0).text);
    return room->text;
}

static snn_status parse_text(const struct setting *setting, const char *text, void *field)
{
    if (!*text && strcmp(setting->info.type, "WORDS") != 0) /* a list of words may have none */
        return takes("%s", setting->info.type, text);
    return snni_set_text((char **)field, text);
}

static const char *print_text(const struct setting *setting, const void *field, struct value_room *room)
{
    (void)setting, (void)room;
    const char *text = *(char *const *)field;
    return text ? text : "";
}

static snn_status parse_name(const struct setting *setting, const char *text, void *field)
{
    if (strlen(text) >= setting->size)
        return takes("a name of at most %zu letters", setting->size - 1, text);
    memset(field, 0, setting->size);
    if (!snni_word_is(text, "auto"))
        memcpy(field, text, strlen(text) + 1);
    return SNN_OK;
}

static const char *print_name(const struct setting *setting, const void *field, struct value_room *room)
{
    const char *name = field;
    snprintf(room->text, sizeof room->text, "%.*s", (int)setting->size, name);
    return *name ? room->text : "auto";
}

static snn_status parse_character(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    static const char named[] = "\0\t\t ,;|..";
    const int place = snni_word_place(text, "auto|tab|\\t|space|comma|semicolon|pipe|point|dot");
    if (place < 0 && (strlen(text) != 1 || strchr("\"\r\n", *text) || *text & 0x80))
        return takes("one character other than a quote, or tab or space", text);
    *(char *)field = *(place < 0 ? text : &named[place]);
    return SNN_OK;
}

/* As for dd, 1M and 1MiB are 1024 K, and 1MB is 1000 kB. */
static snn_status parse_size(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    enum { PREFIXES = 4 };
    const size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    const int place = snni_word_place(unit, "kb|mb|gb|tb|k|m|g|t|kib|mib|gib|tib");
    double bytes = 0;
    const bool sound =
        snni_parse_number(text, digits, &bytes) && (place >= 0 || !*unit || snni_word_is(unit, "b"));
    for (int power = 0; place >= 0 && power <= place % PREFIXES; power++)
        bytes *= place < PREFIXES ? 1000 : 1024;
    if (!(sound && bytes >= 1 && bytes < (double)PTRDIFF_MAX) && !snni_word_is(text, "auto"))
        return takes("a size such as 500M or 1.5G, or auto", text);
    *(size_t *)field = (size_t)round(bytes);
    return SNN_OK;
}

static const char *print_size(const struct setting *setting, const void *field, struct value_room *room)
{
    return *(const size_t *)field ? print_count(setting, field, room) : "auto";
}

static snn_status parse_widths(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    struct widths widths = {0};
    for (const char *at = text; snni_word_place(text, "none|0") < 0; at++) {
        at += strspn(at, " ");
        const size_t length = strcspn(at, "xX,");
        uint64_t width = 0;
        if (widths.count == MAX_HIDDEN_LAYERS || !snni_parse_count(at, length, &width) || width < 1 ||
            width > MAX_WIDTH)
            return takes("up to %d widths from 1 to %d, such as 320x160, or none", MAX_HIDDEN_LAYERS,
                         MAX_WIDTH, text);
        widths.at[widths.count++] = (uint32_t)width;
        at += length;
        if (!*at)
            break;
    }
    *(struct widths *)field = widths;
    return SNN_OK;
}

static const char *print_widths(const struct setting *setting, const void *field, struct value_room *room)
{
    (void)setting;
    const struct widths *widths = field;
    size_t length = 0;
    for (uint32_t i = 0; i < widths->count; i++)
        length +=
            (size_t)snprintf(room->text + length, sizeof room->text - length, "x%" PRIu32, widths->at[i]);
    return length ? room->text + 1 : "none";
}

static snn_status parse_device(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    const int kind = snni_word_place(text, "auto|cpu|cuda");
    uint64_t index = 0;
    if (kind < 0 && (strncmp(text, "cuda:", 5) != 0 ||
                     !snni_parse_count(text + 5, strlen(text + 5), &index) || index > MAX_DEVICE_INDEX))
        return takes("auto, cpu, cuda or cuda:N with N from 0 to %d", MAX_DEVICE_INDEX, text);
    *(struct device_choice *)field =
        (struct device_choice){kind < 0 ? DEVICE_CUDA : (enum device_kind)kind, (uint32_t)index, kind < 0};
    return SNN_OK;
}

static const char *print_device(const struct setting *setting, const void *field, struct value_room *room)
{
    (void)setting;
    const struct device_choice *device = field;
    if (device->kind != DEVICE_CUDA)
        return device->kind == DEVICE_CPU ? "cpu" : "auto";
    snprintf(room->text, sizeof room->text, "cuda:%" PRIu32, device->index);
    return room->text;
}

static const struct {
    snn_status (*parse)(const struct setting *setting, const char *text, void *field);
    const char *(*print)(const struct setting *setting, const void *field, struct value_room *room);
} kinds[VALUE_KINDS] = {
    [VALUE_SWITCH] = {parse_switch, print_switch},     [VALUE_TOGGLE] = {parse_switch, print_switch},
    [VALUE_OPPOSITE] = {parse_switch, print_switch},   [VALUE_CHOICE] = {parse_choice, print_choice},
    [VALUE_COUNT] = {parse_count, print_count},        [VALUE_NUMBER] = {parse_real, print_real},
    [VALUE_POSITIVE] = {parse_real, print_real},       [VALUE_FRACTION] = {parse_real, print_real},
    [VALUE_TEXT] = {parse_text, print_text},           [VALUE_NAME] = {parse_name, print_name},
    [VALUE_CHARACTER] = {parse_character, print_name}, [VALUE_WIDTHS] = {parse_widths, print_widths},
    [VALUE_DEVICE] = {parse_device, print_device},     [VALUE_SIZE] = {parse_size, print_size},
};

snn_status snni_value_parse(const struct setting *setting, const char *text, snn_settings *settings)
{
    return kinds[setting->kind].parse(setting, text, (char *)settings + setting->offset);
}

const char *snni_value_print(const struct setting *setting, const snn_settings *settings,
                             struct value_room *room)
{
    return kinds[setting->kind].print(setting, (const char *)settings + setting->offset, room);
}
