#include "format/dataset/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/read/text.h"

/* The four booleans differ in their first letters. */
static uint32_t hash(enum cell_kind kind, double value, const char *text)
{
    uint64_t bits = 0;
    if (kind == CELL_NUMBER) {
        value += 0.0; /* -0 is 0 */
        memcpy(&bits, &value, sizeof bits);
    } else if (kind == CELL_BOOLEAN) {
        bits = (uint8_t)*text | 0x20;
    } else {
        for (; *text; text++)
            bits = (bits ^ (uint8_t)*text) * 0x100000001B3;
    }
    return (uint32_t)((bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> 32);
}

static bool holds(const struct entry *entry, const struct cell *cell)
{
    if (cell->kind == CELL_NUMBER || entry->kind == CELL_NUMBER)
        return entry->kind == cell->kind && entry->value == cell->value;
    if (cell->kind == CELL_BOOLEAN)
        return entry->kind == CELL_BOOLEAN && (*entry->name | 0x20) == (*cell->text | 0x20);
    return cell->text && !strcmp(entry->name, cell->text);
}

struct entry *snni_dictionary_find(const struct dictionary *dictionary, const struct cell *cell)
{
    if (!dictionary->count)
        return NULL;
    const uint32_t mask = 2 * dictionary->capacity - 1;
    for (uint32_t at = hash(cell->kind, cell->value, cell->text); dictionary->slots[at & mask]; at++) {
        struct entry *entry = &dictionary->entries[dictionary->slots[at & mask] - 1];
        if (holds(entry, cell))
            return entry;
    }
    return NULL;
}

static void fill_slot(struct dictionary *dictionary, uint32_t number)
{
    const struct entry *entry = &dictionary->entries[number];
    const uint32_t mask = 2 * dictionary->capacity - 1;
    uint32_t at = hash(entry->kind, entry->value, entry->name);
    while (dictionary->slots[at & mask])
        at++;
    dictionary->slots[at & mask] = number + 1;
}

static void rebuild_slots(struct dictionary *dictionary)
{
    memset(dictionary->slots, 0, 2 * sizeof *dictionary->slots * dictionary->capacity);
    for (uint32_t i = 0; i < dictionary->count; i++)
        fill_slot(dictionary, i);
}

static snn_status grow(struct dictionary *dictionary)
{
    const uint32_t capacity = dictionary->capacity ? 2 * dictionary->capacity : 4;
    struct entry *entries = snni_resize(dictionary->entries, capacity, sizeof *entries);
    if (!entries)
        return SNN_ERROR_MEMORY;
    dictionary->entries = entries;
    uint32_t *slots = snni_resize(dictionary->slots, capacity, 2 * sizeof *slots);
    if (!slots)
        return SNN_ERROR_MEMORY;
    dictionary->slots = slots;
    dictionary->capacity = capacity;
    rebuild_slots(dictionary);
    return SNN_OK;
}

snn_status snni_dictionary_add(struct dictionary *dictionary, const struct cell *cell, int32_t index)
{
    if (dictionary->count == dictionary->capacity)
        TRY(grow(dictionary));

    /* A name must mean the same without its table, and nobody calls a class 5.000000000000000000e+00. */
    const bool respelled =
        cell->kind == CELL_NUMBER && (!cell->text || cell->needs || strstr(cell->text, "0e"));
    char *name = snni_duplicate_text(respelled ? snni_number_text(cell->value, 0).text : cell->text);
    if (!name)
        return SNN_ERROR_MEMORY;
    dictionary->entries[dictionary->count] = (struct entry){name, cell->kind, cell->value, 1, index};
    fill_slot(dictionary, dictionary->count++);
    return SNN_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static int by_value(const void *a, const void *b)
{
    const double x = ((const struct entry *)a)->value, y = ((const struct entry *)b)->value;
    return x < y ? -1 : x > y ? 1 : by_name(a, b);
}

static void sort(struct dictionary *dictionary)
{
    const enum cell_kind kind = dictionary->entries[0].kind;
    bool valued = kind == CELL_NUMBER || kind == CELL_BOOLEAN;
    for (uint32_t i = 0; i < dictionary->count; i++)
        valued &= dictionary->entries[i].kind == kind;
    qsort(dictionary->entries, dictionary->count, sizeof *dictionary->entries, valued ? by_value : by_name);
    rebuild_slots(dictionary);
}

static size_t fold_loosely(const char *text, char folded[MAX_NAME + 1])
{
    snni_fold(text, " \t", folded);
    size_t length = strlen(folded);
    if (length > 1 && folded[length - 1] == '.')
        folded[--length] = '\0';
    return length;
}

/* In "a" and "A", or "Co" and "CO", the case may be all the meaning. */
static bool key_of_word(const struct entry *entry, char folded[MAX_NAME + 1], struct cell *key)
{
    *key = (struct cell){.kind = CELL_TEXT, .text = folded};
    const bool word = isnan(entry->value) || entry->kind == CELL_BOOLEAN;
    return word && (fold_loosely(entry->name, folded) > 2 || !strcmp(folded, "no"));
}

/* Sets the index of each entry to the entry that it takes its name from. */
static snn_status find_leaders(struct dictionary *dictionary, bool merge, struct dictionary *leaders)
{
    char folded[MAX_NAME + 1];
    struct cell key;
    struct entry *entries = dictionary->entries;
    for (int32_t i = 0; merge && i < (int32_t)dictionary->count; i++) {
        if (!key_of_word(&entries[i], folded, &key))
            continue;
        struct entry *leader = snni_dictionary_find(leaders, &key);
        if (!leader)
            TRY(snni_dictionary_add(leaders, &key, i));
        else if (entries[i].uses > entries[leader->index].uses)
            leader->index = i;
    }
    for (int32_t i = 0; i < (int32_t)dictionary->count; i++) {
        const struct entry *leader =
            key_of_word(&entries[i], folded, &key) ? snni_dictionary_find(leaders, &key) : NULL;
        entries[i].index = leader ? leader->index : i;
    }
    return SNN_OK;
}

snn_status snni_dictionary_list(struct dictionary *dictionary, bool merge, char ***names, uint32_t *count)
{
    struct dictionary leaders = {0};
    int32_t *places = snni_allocate(dictionary->count, sizeof *places);
    *names = snni_allocate(dictionary->count, sizeof **names);
    *count = 0;
    if (dictionary->count)
        sort(dictionary);
    snn_status status = places && *names ? find_leaders(dictionary, merge, &leaders) : SNN_ERROR_MEMORY;
    for (uint32_t i = 0; status == SNN_OK && i < dictionary->count; i++) {
        if (dictionary->entries[i].index != (int32_t)i)
            continue;
        places[i] = (int32_t)*count;
        (*names)[*count] = snni_duplicate_text(dictionary->entries[i].name);
        status = (*names)[(*count)++] ? SNN_OK : SNN_ERROR_MEMORY;
    }
    for (uint32_t i = 0; status == SNN_OK && i < dictionary->count; i++)
        dictionary->entries[i].index = places[dictionary->entries[i].index];
    snni_dictionary_free(&leaders);
    free(places);
    return status;
}

void snni_dictionary_free(struct dictionary *dictionary)
{
    for (uint32_t i = 0; i < dictionary->count; i++)
        free(dictionary->entries[i].name);
    free(dictionary->entries);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}

/* ---- Lexicons ---- */

static struct cell loosen(const struct cell *cell, char folded[MAX_NAME + 1])
{
    if (cell->kind == CELL_NUMBER)
        return number_cell(cell->value);
    fold_loosely(cell->text, folded);
    const struct cell loose = snni_cell_of_name(folded);
    return loose.kind == CELL_BOOLEAN ? number_cell(loose.value) : loose;
}

snn_status snni_lexicon_build(struct lexicon *lexicon, char *const *names, uint32_t count)
{
    char folded[MAX_NAME + 1];
    for (uint32_t i = 0; i < count; i++) {
        const struct cell cell = snni_cell_of_name(names[i]), loose = loosen(&cell, folded);
        if (!snni_dictionary_find(&lexicon->exact, &cell))
            TRY(snni_dictionary_add(&lexicon->exact, &cell, (int32_t)i));
        struct entry *twin = snni_dictionary_find(&lexicon->loose, &loose);
        if (twin)
            twin->index = ABSENT;
        else
            TRY(snni_dictionary_add(&lexicon->loose, &loose, (int32_t)i));
    }
    return SNN_OK;
}

void snni_lexicon_free(struct lexicon *lexicon)
{
    snni_dictionary_free(&lexicon->exact);
    snni_dictionary_free(&lexicon->loose);
}

int32_t snni_lexicon_find(const struct lexicon *lexicon, const struct cell *cell, bool *loosely)
{
    const struct entry *entry = snni_dictionary_find(&lexicon->exact, cell);
    *loosely = false;
    if (entry)
        return entry->index;
    char folded[MAX_NAME + 1];
    const struct cell loose = loosen(cell, folded);
    entry = snni_dictionary_find(&lexicon->loose, &loose);
    *loosely = entry && entry->index != ABSENT;
    return entry ? entry->index : ABSENT;
}
