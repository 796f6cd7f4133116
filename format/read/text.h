/* Text as people type it: made plain, and compared as they would compare it. This is the only user of
 * utf8proc, so a program that reads no table must not call it. */
#ifndef SNN_FORMAT_READ_TEXT_H
#define SNN_FORMAT_READ_TEXT_H

#include <snn.h>

#include "format/base/ascii.h"
#include "format/base/words.h"
#include "format/read/limits.h"

bool snni_is_utf8(const char *text, size_t length);

/* Appends a code point in UTF-8, and returns the end. One that is past Unicode becomes an invalid byte. */
char *snni_put_utf8(char *out, uint32_t point);

/* Makes a copy, to be freed, in which accents are joined to their letters (NFC), spaces, digits and the minus
 * have their ASCII forms, and invisible marks are gone. A byte that is not UTF-8 becomes a question mark. */
snn_status snni_clean_text(const char *text, size_t length, char **clean);

/* `text` with its case folded, without the ASCII characters in `ignored`, and cut at MAX_NAME. */
void snni_fold(const char *text, const char *ignored, char folded[MAX_NAME + 1]);

/* What tells the names of columns apart: "Sepal.Length" is "sepal length". */
#define NAME_PUNCTUATION " \t\n\r_.-"

#endif
