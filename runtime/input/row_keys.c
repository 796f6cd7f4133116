#include "runtime/input/row_keys.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/base/words.h"

/* ---- Hashes. Checkpoints rely on them, so they never change. ---- */

/* The finaliser of SplitMix64. */
static inline uint64_t mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

static uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash += mix(word + at * 0xd6e8feb86659fd93U);
    }
    word = 0;
    memcpy(&word, (const char *)bytes + at, size - at);
    return mix(hash + word);
}

/* More rows can turn a column's floats into doubles, so a fraction counts as its float. */
static uint64_t bits_of_number(double value)
{
    const double rounded = value == rint(value) ? value : (float)value;
    uint64_t bits = UINT64_MAX;
    if (!isnan(value))
        memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

/* A data frame does not say how its table spelled TRUE. */
static uint64_t hash_category(const char *name)
{
    name = snni_word_is(name, "true") ? "true" : snni_word_is(name, "false") ? "false" : name;
    return hash_bytes(name, strlen(name));
}

/* More rows can also renumber a column's categories, so those go by name. */
struct hashed_column {
    const struct column *column;
    uint64_t name, *categories;
};

struct hasher {
    const snn_dataset *data;
    struct hashed_column *inputs, group;
};

static snn_status open_column(struct hashed_column *hashed, const struct column *column, uint32_t input)
{
    *hashed = (struct hashed_column){
        .column = column, .name = column->name ? hash_bytes(column->name, strlen(column->name)) : mix(input)};
    if (!column->category_count)
        return SNN_OK;
    hashed->categories = snni_allocate(column->category_count, sizeof *hashed->categories);
    for (uint32_t i = 0; hashed->categories && i < column->category_count; i++)
        hashed->categories[i] = hash_category(column->categories[i]);
    return hashed->categories ? SNN_OK : SNN_ERROR_MEMORY;
}

/* A hasher is to be closed even after a failure. */
static snn_status open_hasher(struct hasher *hasher, const snn_dataset *data)
{
    *hasher = (struct hasher){.data = data, .inputs = snni_allocate(data->inputs, sizeof *hasher->inputs)};
    if (!hasher->inputs)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0, input = 0; i < data->columns.width; i++)
        if (data->columns.at[i].role == ROLE_INPUT) {
            TRY(open_column(&hasher->inputs[input], &data->columns.at[i], input));
            input++;
        }
    return data->group ? open_column(&hasher->group, data->group, 0) : SNN_OK;
}

static void close_hasher(struct hasher *hasher)
{
    for (uint32_t i = 0; hasher->inputs && i < hasher->data->inputs; i++)
        free(hasher->inputs[i].categories);
    free(hasher->inputs);
    free(hasher->group.categories);
}

static inline uint64_t hash_cell(const struct hashed_column *hashed, const struct record *record)
{
    const double value = stored_value(record, hashed->column);
    const bool named = hashed->categories && !isnan(value);
    return mix(hashed->name ^ (named ? hashed->categories[(uint32_t)value] : bits_of_number(value)));
}

static uint64_t hash_inputs(const struct hasher *hasher, const struct record *record)
{
    if (hasher->data->image)
        return hash_bytes(record->in[BLOCK_INPUTS], hasher->data->pitch[BLOCK_INPUTS]);
    uint64_t sum = 0;
    for (uint32_t i = 0; i < hasher->data->inputs; i++)
        sum += hash_cell(&hasher->inputs[i], record);
    return mix(sum);
}

/* ---- Keys ---- */

/* A row that lacks its group is a group with its repeats. */
static double key_of(const struct hasher *hasher, enum row_key kind, uint32_t row,
                     const struct record *record)
{
    const snn_dataset *data = hasher->data;
    if (kind == KEY_TIME)
        return data->time ? -stored_value(record, data->time) : NAN;
    const bool grouped = kind == KEY_GROUP && data->group && !isnan(stored_value(record, data->group));
    const uint64_t hash = kind == KEY_POSITION ? mix(row)
                          : grouped            ? hash_cell(&hasher->group, record)
                                               : hash_inputs(hasher, record);
    return (double)(hash >> 32) * 0x1p-32;
}

snn_status snni_visit_keys(const snn_dataset *data, enum row_key kind, key_fn *visit, void *user)
{
    struct hasher hasher;
    struct scan scan = {.status = open_hasher(&hasher, data)};
    if (scan.status == SNN_OK)
        snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    for (uint32_t row = 0; scan.status == SNN_OK && scan_next(&scan); row++)
        visit(user, row, &scan.record, key_of(&hasher, kind, row, &scan.record));
    close_hasher(&hasher);
    return snni_scan_close(&scan);
}

/* ---- Rows that must repeat ----
 *
 * Where the inputs can take few values, new rows will repeat old ones, and a network that is denied all the
 * rows with some inputs cannot answer them. There a row's key is a hash of its position. */

enum { FEW_DISTINCT_ROWS = 32, MOST_COUNTED_COLUMNS = 32, COUNTER_BITS = 4096 };

/* Linear counting: estimates how many hashes differ from the bits that they leave unset. */
struct distinct_counter {
    uint64_t bits[COUNTER_BITS / 64];
};

static void count_hash(struct distinct_counter *counter, uint64_t hash)
{
    counter->bits[hash % COUNTER_BITS / 64] |= (uint64_t)1 << hash % 64;
}

static double distinct(const struct distinct_counter *counter)
{
    int unset = 0;
    for (size_t i = 0; i < COUNT_OF(counter->bits); i++)
        unset += __builtin_popcountll(~counter->bits[i]);
    return unset ? round(COUNTER_BITS * log((double)COUNTER_BITS / unset)) : INFINITY;
}

static snn_status find_repeats(const struct hasher *hasher, bool *must_repeat)
{
    const snn_dataset *data = hasher->data;
    const uint32_t counted = data->inputs <= MOST_COUNTED_COLUMNS ? data->inputs : 0;
    struct distinct_counter rows = {0}, columns[MOST_COUNTED_COLUMNS] = {0};
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_INPUTS);
    while (scan_next(&scan)) {
        count_hash(&rows, hash_inputs(hasher, &scan.record));
        for (uint32_t i = 0; i < counted; i++)
            count_hash(&columns[i], hash_cell(&hasher->inputs[i], &scan.record));
    }
    double possible = counted ? 1 : INFINITY;
    for (uint32_t i = 0; i < counted; i++)
        possible *= distinct(&columns[i]);
    if (distinct(&rows) <= FEW_DISTINCT_ROWS)
        possible = distinct(&rows);
    *must_repeat = 2 * possible <= (double)data->rows;
    return snni_scan_close(&scan);
}

snn_status snni_choose_key(const snn_dataset *data, enum row_key *kind)
{
    *kind = data->time ? KEY_TIME : data->group ? KEY_GROUP : KEY_INPUTS;
    if (*kind != KEY_INPUTS || data->image)
        return SNN_OK;
    struct hasher hasher;
    bool must_repeat = false;
    snn_status status = open_hasher(&hasher, data);
    if (status == SNN_OK)
        status = find_repeats(&hasher, &must_repeat);
    close_hasher(&hasher);
    if (must_repeat)
        *kind = KEY_POSITION;
    return status;
}
