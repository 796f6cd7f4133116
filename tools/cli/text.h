/* Numbers and names as people like to read them. */
#ifndef SNN_TOOLS_CLI_TEXT_H
#define SNN_TOOLS_CLI_TEXT_H

#include "tools/cli/message.h"

/* A short text, passed by value so that printf("%s", format_count(n).text) needs no buffer. */
struct phrase {
    char text[256];
};

/* Ends in "..." if it had to be cut. */
struct phrase phrase(const char *format, ...) PRINTF_LIKE(1);

/* A text of any length. It starts as {0}, and its `bytes` are to be freed. */
struct text {
    char *bytes;
    size_t length;
};

void text_append(struct text *text, const char *format, ...) PRINTF_LIKE(2);

struct phrase format_count(size_t count);                      /* 60,000 */
struct phrase format_counted(size_t count, const char *thing); /* 1 row, 60,000 rows, 3 classes */
struct phrase format_bytes(size_t bytes);                      /* 1.5 MiB */
struct phrase format_seconds(double seconds);                  /* 12 ms, 3.4 s, 2 min 05 s */
struct phrase format_percent(double fraction);                 /* 98.12%, or a dash for NaN */
struct phrase format_score(double value);                      /* four digits or so, or a dash for NaN */

/* With enough digits to read the value back. */
struct phrase format_exact(double value);

/* The bytes of the control character, which a terminal would obey, that begins UTF-8 `text`; or 0. */
size_t control_length(const char *text);

/* Turns control characters into spaces. Returns `text`. */
char *make_printable(char *text);

/* How many characters there are in UTF-8 text. */
size_t text_width(const char *text);

/* Ignores letter case. */
bool ends_with(const char *text, const char *end);

#endif
