/* Text as people type it: made into plain UTF-8, and compared as they would compare it. */
#ifndef SNN_FORMAT_READ_TEXT_H
#define SNN_FORMAT_READ_TEXT_H

#include <snn.h>

#include "format/base/ascii.h"

enum {
    MAX_NAME = 1024,  /* bytes in the name of a column, a category or a class */
    CLEAN_GROWTH = 3, /* cleaning makes at most so many bytes of one */
};

/* Appends a code point in UTF-8, and returns the end. */
char *snni_put_utf8(char *out, uint32_t point);

/* Reads UTF-8, or else Windows-1252, and writes UTF-8 in which accents are joined to their letters, spaces,
 * digits and the minus have their ASCII forms, and invisible marks are gone. Returns the length. */
size_t snni_clean_text(const char *text, size_t length, char *out);

bool snni_is_utf8(const char *text, size_t length);

/* `text` in lower case, without the ASCII characters in `ignored`, and cut at MAX_NAME. */
void snni_fold(const char *text, const char *ignored, char folded[MAX_NAME + 1]);

/* What tells the names of columns apart: "Sepal.Length" is "sepal length". */
#define NAME_PUNCTUATION " \t\n\r_.-"

/* Whether `text`, in any ASCII case, is one of `words`, which are in lower case between bars: "|a|b|". */
bool snni_is_one_of(const char *text, const char *words);

/* The start of someone's text, fit to stand in a message. To be used in place, like snni_number_text(). */
struct excerpt {
    char text[64];
};

struct excerpt snni_excerpt(const char *text);

#endif
