#include "format/table/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/table/words.h"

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
    return !strcmp(entry->name, cell->text);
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

static void seat(struct dictionary *dictionary, uint32_t number)
{
    const struct entry *entry = &dictionary->entries[number];
    const uint32_t mask = 2 * dictionary->capacity - 1;
    uint32_t at = hash(entry->kind, entry->value, entry->name);
    while (dictionary->slots[at & mask])
        at++;
    dictionary->slots[at & mask] = number + 1;
}

static void seat_all(struct dictionary *dictionary)
{
    memset(dictionary->slots, 0, 2 * sizeof *dictionary->slots * dictionary->capacity);
    for (uint32_t i = 0; i < dictionary->count; i++)
        seat(dictionary, i);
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
    seat_all(dictionary);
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
    dictionary->entries[dictionary->count] = (struct entry){name, cell->kind, cell->value, index};
    seat(dictionary, dictionary->count++);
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

snn_status snni_dictionary_list(struct dictionary *dictionary, char ***names)
{
    *names = snni_allocate(dictionary->count, sizeof **names);
    if (!*names || !dictionary->count)
        return *names ? SNN_OK : SNN_ERROR_MEMORY;
    const enum cell_kind kind = dictionary->entries[0].kind;
    bool valued = kind == CELL_NUMBER || kind == CELL_BOOLEAN;
    for (uint32_t i = 0; i < dictionary->count; i++)
        valued &= dictionary->entries[i].kind == kind;
    qsort(dictionary->entries, dictionary->count, sizeof *dictionary->entries, valued ? by_value : by_name);
    seat_all(dictionary);
    for (uint32_t i = 0; i < dictionary->count; i++) {
        dictionary->entries[i].index = (int32_t)i;
        (*names)[i] = snni_duplicate_text(dictionary->entries[i].name);
        if (!(*names)[i])
            return SNN_ERROR_MEMORY;
    }
    return SNN_OK;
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
    snni_fold(cell->text, " \t", folded);
    const size_t length = strlen(folded);
    if (length > 1 && folded[length - 1] == '.')
        folded[length - 1] = '\0';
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
