/* The rows of the table of settings, and how the value of each goes from and to text. */
#ifndef SNN_FORMAT_MODEL_SETTING_TABLE_H
#define SNN_FORMAT_MODEL_SETTING_TABLE_H

#include "format/model/settings.h"

enum value_kind {
    VALUE_SWITCH,    /* a bool */
    VALUE_TOGGLE,    /* an enum toggle */
    VALUE_OPPOSITE,  /* an enum toggle, which "on" turns off */
    VALUE_CHOICE,    /* an enumeration, whose words `info.type` lists in their order */
    VALUE_COUNT,     /* an unsigned integer from `least` to `most` */
    VALUE_NUMBER,    /* a double from 0 */
    VALUE_POSITIVE,  /* a double above 0 */
    VALUE_FRACTION,  /* a double from 0 to below 1 */
    VALUE_TEXT,      /* an owned string */
    VALUE_NAME,      /* an array of characters, empty for "auto" */
    VALUE_CHARACTER, /* a char, 0 for "auto" */
    VALUE_SIZE,      /* a size_t of bytes, 0 for "auto" */
    VALUE_WIDTHS,
    VALUE_DEVICE,
    VALUE_KINDS
};

struct setting {
    snn_setting_info info;
    enum value_kind kind;
    size_t offset, size; /* of the field in struct snn_settings */
    uint64_t least, most;
    bool optional; /* a stored recipe leaves it out at its default, and so stays readable by 1.0 */
};

const struct setting *snni_setting_find(const char *name);

/* Walks the rows that a model file and .net text state of `recipe`: the first for NULL, and NULL after the
 * last. */
const struct setting *snni_recipe_next_stated(const struct recipe *recipe, const struct setting *row);

/* Like snni_setting_find(), with an error that suggests a name. */
snn_status snni_setting_require(const char *name, const struct setting **setting);

/* Leaves the field alone if the text is bad. The error is the end of a sentence that starts with the
 * setting's name: "takes on or off, not "maybe"". */
snn_status snni_value_parse(const struct setting *setting, const char *text, snn_settings *settings);

/* Which of the setting's choices the text names, or -1. This is no failure, and leaves the last error. */
int snni_choice_place(const struct setting *setting, const char *text);

/* Text that parses back to the same value. It lives in `room`, or in `settings`. */
struct value_room {
    char text[MAX_HIDDEN_LAYERS * 8 + 1];
};

const char *snni_value_print(const struct setting *setting, const snn_settings *settings,
                             struct value_room *room);

#endif
