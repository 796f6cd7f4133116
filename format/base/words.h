/* Words that people type: matching them kindly, and guessing what a misspelt one meant. ASCII only. */
#ifndef SNN_FORMAT_BASE_WORDS_H
#define SNN_FORMAT_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether `word` is the `length` bytes at `known`, but for letter case and _ for -. */
bool snni_word_matches(const char *word, const char *known, size_t length);
bool snni_word_is(const char *word, const char *known);

/* The place of `word` in a list such as "sgd|adam|adamw", or -1. */
int snni_word_place(const char *word, const char *list);

/* Ends the text at *rest before the first of `separators`, and returns it. *rest moves on, to NULL after the
 * last. */
char *snni_next_item(char **rest, const char *separators);

/* Starts as {.word = what was typed}, and is shown each word that it could have been. */
struct suggestion {
    const char *word;
    const char *nearest; /* NULL while none is near enough */
    size_t distance;
};

void snni_suggest(struct suggestion *suggestion, const char *known);

/* Whether `text`, in any case, is one of `words`, which are in lower case between bars: "|a|b|". */
bool snni_is_one_of(const char *text, const char *words);

/* Whether the byte is one of a character of UTF-8, and not its first. */
static inline bool continues_utf8(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The start of someone's text without its control characters, fit to stand in a message. To be used in place,
 * like snni_number_text(). */
struct excerpt {
    char text[64];
};

struct excerpt snni_excerpt(const char *text);

#endif
