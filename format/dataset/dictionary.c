#include "format/dataset/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"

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

static bool is_spelled_so(const struct entry *entry, const struct cell *cell)
{
    if (cell->kind == CELL_NUMBER || entry->kind == CELL_NUMBER)
        return entry->kind == cell->kind && entry->value == cell->value &&
               (cell->text ? !strcmp(entry->name, cell->text) : entry->plain);
    if (cell->kind == CELL_BOOLEAN)
        return entry->kind == CELL_BOOLEAN && (*entry->name | 0x20) == (*cell->text | 0x20);
    return cell->text && !strcmp(entry->name, cell->text);
}

/* From 2^53 on, a double stands for several whole numbers, such as identifiers of 19 digits. */
static bool has_lost_digits(const struct cell *cell)
{
    return cell->text && fabs(cell->value) >= 0x1p53;
}

static bool is_that_number(const struct entry *entry, const struct cell *cell)
{
    return entry->kind == CELL_NUMBER && cell->kind == CELL_NUMBER && entry->value == cell->value &&
           (!has_lost_digits(cell) || !strcmp(entry->name, cell->text));
}

static inline struct entry *find(const struct dictionary *dictionary, const struct cell *cell,
                                 bool (*holds)(const struct entry *, const struct cell *))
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

struct entry *snni_dictionary_find(const struct dictionary *dictionary, const struct cell *cell)
{
    return find(dictionary, cell, is_spelled_so);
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

/* A number that was never text, or a whole one that has nothing but its digits. */
static bool is_plain(const struct cell *cell)
{
    const char *digits = cell->text ? cell->text + (*cell->text == '-') : "0";
    return !digits[strspn(digits, "0123456789")] && (*digits != '0' || !digits[1]) && !has_lost_digits(cell);
}

snn_status snni_dictionary_add(struct dictionary *dictionary, const struct cell *cell, int32_t index)
{
    if (dictionary->count == dictionary->capacity)
        TRY(grow(dictionary));
    const bool number = cell->kind == CELL_NUMBER;
    char *name = snni_duplicate_text(cell->text ? cell->text : snni_number_text(cell->value, 0).text);
    if (!name)
        return SNN_ERROR_MEMORY;
    dictionary->distinct += !number || !find(dictionary, cell, is_that_number);
    dictionary->entries[dictionary->count] = (struct entry){.name = name,
                                                            .plain = number && is_plain(cell),
                                                            .kind = cell->kind,
                                                            .value = cell->value,
                                                            .uses = 1,
                                                            .index = index};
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

static size_t fold_loosely(fold_fn *fold, const char *text, char folded[MAX_NAME + 1])
{
    fold(text, " \t", folded);
    size_t length = strlen(folded);
    if (length > 1 && folded[length - 1] == '.')
        folded[--length] = '\0';
    return length;
}

/* How the entries of a dictionary are gathered into names. */
struct merging {
    fold_fn *fold;             /* NULL keeps spellings apart */
    bool by_value;             /* the entries are plain numbers */
    struct dictionary leaders; /* for each key, the entry that is used most */
    char key[MAX_NAME + 1];
    struct number_text number;
};

/* A name must mean the same without its table, and nobody calls a class 5.000000000000000000e+00. */
static const char *name_of(struct merging *job, const struct entry *entry)
{
    if (entry->kind != CELL_NUMBER || (snni_cell_of_name(entry->name).value == entry->value &&
                                       !(job->by_value && strstr(entry->name, "0e"))))
        return entry->name;
    job->number = snni_number_text(entry->value, 0);
    return job->number.text;
}

/* Case may be all the meaning of a code: one of two characters, as "Co" and "CO", or one whose letters all
 * come in runs, as in the rating "Aaa" and the genotype "AaBb". */
static bool is_code(const char *folded, size_t length)
{
    bool runs = false;
    for (size_t i = 0; length > 2 && i < length; i++) {
        const bool repeated = folded[i] == folded[i + 1] || (i && folded[i] == folded[i - 1]);
        if (is_letter(folded[i]) && !repeated)
            return false;
        runs |= is_letter(folded[i]);
    }
    return runs || (length <= 2 && strcmp(folded, "no") != 0);
}

/* What the entries that share a name have in common. */
static struct cell key_of(struct merging *job, const struct entry *entry)
{
    const struct cell cell = {.kind = entry->kind, .value = entry->value, .text = entry->name};
    if (entry->kind == CELL_NUMBER && job->by_value && !has_lost_digits(&cell))
        return number_cell(entry->value);
    const bool word = job->fold && (isnan(entry->value) || entry->kind == CELL_BOOLEAN);
    if (word && !is_code(job->key, fold_loosely(job->fold, entry->name, job->key)))
        return (struct cell){.kind = CELL_TEXT, .text = job->key};
    return entry->kind == CELL_NUMBER ? snni_cell_of_name(name_of(job, entry))
                                      : (struct cell){.kind = CELL_TEXT, .text = entry->name};
}

/* Sets the index of each entry to the entry that it takes its name from. */
static snn_status find_leaders(struct merging *job, struct entry *entries, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        job->by_value &= entries[i].kind == CELL_NUMBER || entries[i].kind == CELL_VAGUE;
    for (int32_t i = 0; i < count; i++) {
        const struct cell key = key_of(job, &entries[i]);
        struct entry *leader = snni_dictionary_find(&job->leaders, &key);
        if (!leader)
            TRY(snni_dictionary_add(&job->leaders, &key, i));
        else if (entries[i].uses > entries[leader->index].uses)
            leader->index = i;
    }
    for (int32_t i = 0; i < count; i++) {
        const struct cell key = key_of(job, &entries[i]);
        entries[i].index = snni_dictionary_find(&job->leaders, &key)->index;
    }
    return SNN_OK;
}

snn_status snni_dictionary_list(struct dictionary *dictionary, fold_fn *fold, char ***names, uint32_t *count)
{
    struct merging job = {.fold = fold, .by_value = fold != NULL};
    int32_t *places = snni_allocate(dictionary->count, sizeof *places);
    *names = snni_allocate(dictionary->count, sizeof **names);
    *count = 0;
    if (dictionary->count)
        sort(dictionary);
    snn_status status = places && *names ? find_leaders(&job, dictionary->entries, (int32_t)dictionary->count)
                                         : SNN_ERROR_MEMORY;
    for (uint32_t i = 0; status == SNN_OK && i < dictionary->count; i++) {
        if (dictionary->entries[i].index != (int32_t)i)
            continue;
        places[i] = (int32_t)*count;
        (*names)[*count] = snni_duplicate_text(name_of(&job, &dictionary->entries[i]));
        status = (*names)[(*count)++] ? SNN_OK : SNN_ERROR_MEMORY;
    }
    for (uint32_t i = 0; status == SNN_OK && i < dictionary->count; i++)
        dictionary->entries[i].index = places[dictionary->entries[i].index];
    snni_dictionary_free(&job.leaders);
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

/* An array or a frame of floats holds 0.1 as 0.10000000149011612, and its CSV file has 0.1 again. */
static double as_written(double value)
{
    if (value != floor(value) && value == (float)value) {
        const struct number_text number = snni_float_text((float)value);
        snni_parse_number(number.text, strlen(number.text), &value);
    }
    return value;
}

static struct cell loosen(fold_fn *fold, const struct cell *cell, char folded[MAX_NAME + 1])
{
    if (cell->kind == CELL_NUMBER)
        return has_lost_digits(cell) ? *cell : number_cell(as_written(cell->value));
    if (cell->kind == CELL_DATE && !cell->needs)
        return number_cell(cell->value);
    fold_loosely(fold, cell->text, folded);
    const struct cell loose = snni_cell_of_name(folded);
    return loose.kind == CELL_BOOLEAN ? number_cell(loose.value) : loose;
}

snn_status snni_lexicon_build(struct lexicon *lexicon, char *const *names, uint32_t count, fold_fn *fold)
{
    char folded[MAX_NAME + 1];
    lexicon->fold = fold;
    for (uint32_t i = 0; i < count; i++) {
        const struct cell cell = snni_cell_of_name(names[i]), loose = loosen(fold, &cell, folded),
                          number = number_cell(cell.value);
        lexicon->codes |= cell.kind == CELL_NUMBER && find(&lexicon->exact, &number, is_that_number);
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
    if (!entry && lexicon->codes && cell->kind == CELL_NUMBER)
        return ABSENT;
    entry = entry ? entry : find(&lexicon->exact, cell, is_that_number);
    if (entry)
        return entry->index;
    char folded[MAX_NAME + 1];
    const struct cell loose = loosen(lexicon->fold, cell, folded);
    entry = snni_dictionary_find(&lexicon->loose, &loose);
    *loosely = entry && entry->index != ABSENT;
    return entry ? entry->index : ABSENT;
}
