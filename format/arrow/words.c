#include "format/arrow/words.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum {
    FIRST_CAPACITY = 512, /* so that a few words seldom share a slot */
    MANY_BYTES = 8 << 20, /* some 60,000 short words */
};

static uint64_t mix(uint64_t hash, uint64_t bits)
{
    hash = (hash ^ bits) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

static inline struct head head_of(const char *bytes, size_t length, int64_t readable)
{
    static const struct head ones_then_zeros[2] = {{{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}}};
    struct head head, mask, padded;
    length = smaller(length, sizeof head);
    if (readable < (int64_t)sizeof head)
        bytes = memcpy(memset(&padded, 0, sizeof padded), bytes, length);
    memcpy(&head, bytes, sizeof head);
    memcpy(&mask, (const char *)ones_then_zeros + sizeof mask - length, sizeof mask);
    for (size_t i = 0; i < COUNT_OF(head.pieces); i++)
        head.pieces[i] &= mask.pieces[i];
    return head;
}

/* The head's products do not wait for each other. The last piece may overlap the one before it. */
static inline uint32_t hash_of(uint32_t column, struct head head, const char *bytes, size_t length)
{
    static const struct head factors = {
        {0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63}};
    uint64_t hash = (uint64_t)column << 32 | length, piece;
    for (size_t i = 0; i < COUNT_OF(head.pieces); i++)
        hash += head.pieces[i] * factors.pieces[i];
    for (size_t at = sizeof head; at < length; at += sizeof piece) {
        memcpy(&piece, bytes + smaller(at, length - sizeof piece), sizeof piece);
        hash = mix(hash, piece);
    }
    return (uint32_t)mix(hash, hash >> 32);
}

static void fill_slot(struct words *words, struct word *word)
{
    const uint32_t mask = 2 * words->capacity - 1;
    uint32_t at = word->hash;
    while (words->slots[at & mask])
        at++;
    words->slots[at & mask] = word;
}

/* Both arrays lie in one block. */
static snn_status grow(struct words *words)
{
    const uint32_t capacity = words->capacity ? 2 * words->capacity : FIRST_CAPACITY;
    struct word **old = words->at, **block = snni_allocate(capacity, 3 * sizeof(struct word *));
    if (!block)
        return SNN_ERROR_MEMORY;
    words->at = block;
    words->slots = block + capacity;
    words->capacity = capacity;
    for (uint32_t i = 0; i < words->count; i++)
        fill_slot(words, block[i] = old[i]);
    free(old);
    return SNN_OK;
}

static snn_status add(struct words *words, uint32_t column, const char *bytes, size_t length)
{
    if (length > MAX_LINE)
        return snni_fail(SNN_ERROR_LIMIT, "has a string that is longer than the limit of %d bytes", MAX_LINE);
    if (words->count == words->capacity)
        TRY(grow(words));
    cut_cells(&words->cleaner, 0);
    TRY(snni_cells_add(&words->cleaner, bytes, length));
    if (words->cleaner.invalid)
        return snni_fail(SNN_ERROR_FORMAT, "has a string that is not UTF-8");

    const size_t text_length = cell_length(&words->cleaner, 0),
                 size = sizeof(struct word) + length + text_length + 1;
    struct word *word = snni_resize(NULL, size, 1);
    if (!word)
        return SNN_ERROR_MEMORY;
    *word = (struct word){words->count, column, (uint32_t)length, .head = head_of(bytes, length, 0)};
    word->hash = hash_of(column, word->head, bytes, length);
    char *text = copy_to(word->bytes, bytes, length);
    memcpy(text, cell_text(&words->cleaner, 0), text_length + 1);
    snni_cell_read(text, text_length, CONVENTION_POINT, &word->cell);
    fill_slot(words, words->at[words->count++] = word);
    words->size += size;
    return SNN_OK;
}

static const struct word *find(const struct words *words, uint32_t column, const char *bytes, size_t length,
                               int64_t readable)
{
    const struct head head = head_of(bytes, length, readable);
    const uint32_t hash = hash_of(column, head, bytes, length), mask = 2 * words->capacity - 1;
    for (uint32_t at = hash; words->count && words->slots[at & mask]; at++) {
        const struct word *word = words->slots[at & mask];
        if (word->hash == hash && word->column == column && word->length == length &&
            !memcmp(&word->head, &head, sizeof head) &&
            (length <= sizeof head || !memcmp(word->bytes, bytes, length)))
            return word;
    }
    return NULL;
}

/* An empty string is a word too, as only a null can be one that pandas has made. */
snn_status snni_words_value(struct words *words, uint32_t column, const char *bytes, size_t length,
                            int64_t readable, double *value)
{
    const struct word *known = find(words, column, bytes, length, readable);
    const uint64_t bits = WORD_MARK | (known ? known->number : words->count);
    memcpy(value, &bits, sizeof bits);
    return known ? SNN_OK : add(words, column, bytes, length);
}

void snni_words_write(const struct words *words, uint32_t first, struct byte_writer *writer)
{
    for (uint32_t i = first; i < words->count; i++) {
        snni_put_u32(writer, words->at[i]->column);
        snni_put_u32(writer, words->at[i]->length);
        snni_put_bytes(writer, words->at[i]->bytes, words->at[i]->length);
    }
}

snn_status snni_words_read(struct words *words, struct byte_reader reader)
{
    while (reader.left) {
        const uint32_t column = snni_get_u32(&reader), length = snni_get_u32(&reader);
        TRY(add(words, column, snni_get_array(&reader, length, 1), length));
    }
    return SNN_OK;
}

void snni_words_prune(struct words *words)
{
    if (words->size > MANY_BYTES)
        snni_words_free(words);
}

void snni_words_free(struct words *words)
{
    for (uint32_t i = 0; i < words->count; i++)
        free(words->at[i]);
    free(words->at);
    snni_cells_free(&words->cleaner);
    *words = (struct words){0};
}
