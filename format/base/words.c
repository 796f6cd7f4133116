#include "format/base/words.h"

#include <stdint.h>
#include <string.h>

#include "format/base/ascii.h"
#include "format/base/numeric.h"

enum { LONGEST_WORD = 31 };

static int folded(char c)
{
    return c == '_' ? '-' : lower_case(c);
}

bool snni_word_matches(const char *word, const char *known, size_t length)
{
    size_t same = 0;
    while (same < length && folded(word[same]) == folded(known[same]))
        same++;
    return same == length && !word[length];
}

bool snni_word_is(const char *word, const char *known)
{
    return snni_word_matches(word, known, strlen(known));
}

char *snni_next_item(char **rest, const char *separators)
{
    char *item = *rest, *end = item ? strpbrk(item, separators) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return item;
}

int snni_word_place(const char *word, const char *list)
{
    for (int place = 0;; place++) {
        const size_t length = strcspn(list, "|");
        if (snni_word_matches(word, list, length))
            return place;
        if (!list[length])
            return -1;
        list += length + 1;
    }
}

/* The fewest letters to add, drop, change or swap with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i && j)
                least = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
                folded(a[i - 2]) == folded(b[j - 1]))
                least = smaller(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    return cost[a_length][b_length];
}

void snni_suggest(struct suggestion *suggestion, const char *known)
{
    const size_t length = strlen(suggestion->word), known_length = strlen(known);
    if (length > LONGEST_WORD || known_length > LONGEST_WORD)
        return;
    const size_t distance = edit_distance(suggestion->word, length, known, known_length);
    const size_t shorter = smaller(length, known_length);
    const bool one_begins_other = shorter >= 4 && !strncmp(suggestion->word, known, shorter);
    const bool near = one_begins_other || 3 * distance <= larger(length, known_length) + 1;
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = known;
        suggestion->distance = distance;
    }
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
    size_t length = smaller(strlen(text), sizeof excerpt.text - sizeof "...");
    while (length && continues_utf8(text[length]))
        length--;
    memcpy(excerpt.text + length, text[length] ? "..." : "\0\0\0", sizeof "...");
    for (size_t i = 0; i < length; i++) {
        const uint8_t byte = (uint8_t)text[i];
        const bool wide_control = byte == 0xC2 && i + 1 < length && (uint8_t)text[i + 1] < 0xA0;
        excerpt.text[i] = (char)(byte < ' ' || byte == 0x7F || wide_control ? ' ' : byte);
        if (wide_control)
            excerpt.text[++i] = ' ';
    }
    return excerpt;
}
