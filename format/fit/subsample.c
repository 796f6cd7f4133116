#include "format/fit/subsample.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum { MOST_VALUES = 1 << 20, FEWEST_ROWS = 128 };

/* One row from each of `count` equal stretches, at a random place, so that no period of the table is missed.
 */
static void choose_rows(const struct row_set *set, size_t count, size_t *list)
{
    for (size_t i = 0; i < count; i++) {
        const size_t first = i * set->count / count, end = (i + 1) * set->count / count;
        list[i] = row_at(set, first + scramble((uint32_t)i) % (end - first));
    }
}

static snn_status read_rows(const struct training_rows *rows, struct row_set chosen, struct subsample *sample)
{
    const struct links *links = rows->links;
    struct scan scan;
    snni_scan_open(&scan, links->data, chosen, SCAN_ALL);
    while (scan_next(&scan)) {
        if (!(row_weight(rows->links->data, &scan.record) > 0))
            continue;
        for (size_t i = 0; i < links->inputs + links->targets; i++)
            sample->values[i * sample->capacity + sample->rows] = linked_value(&links->at[i], &scan.record);
        sample->rows++;
    }
    return snni_scan_close(&scan);
}

snn_status snni_subsample_take(const struct training_rows *rows, size_t most_rows, struct subsample *sample)
{
    const size_t width = (size_t)rows->links->inputs + rows->links->targets;
    const size_t count =
        smaller(rows->set.count, smaller(most_rows, larger(MOST_VALUES / width, FEWEST_ROWS)));
    *sample = (struct subsample){.capacity = count,
                                 .values = snni_allocate(width * count, sizeof(double)),
                                 .sorted = snni_allocate(count, sizeof(double)),
                                 .distinct = snni_allocate(count, sizeof(double)),
                                 .keys = snni_allocate(2 * count, sizeof(uint64_t))};
    if (!sample->values || !sample->sorted || !sample->distinct || !sample->keys)
        return SNN_ERROR_MEMORY;
    if (count == rows->set.count)
        return read_rows(rows, rows->set, sample);
    size_t *list = snni_allocate(count, sizeof *list);
    if (!list)
        return SNN_ERROR_MEMORY;
    choose_rows(&rows->set, count, list);
    const snn_status status =
        read_rows(rows, (struct row_set){.count = (uint32_t)count, .list = list}, sample);
    free(list);
    return status;
}

void snni_subsample_free(struct subsample *sample)
{
    free(sample->values);
    free(sample->sorted);
    free(sample->distinct);
    free(sample->keys);
}

/* ---- Sorting ---- */

#define SIGN_BIT ((uint64_t)1 << 63)

/* A whole number that sorts as the value does. */
static uint64_t key_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? 0 - bits : bits + SIGN_BIT;
}

static double value_of(uint64_t key)
{
    const uint64_t bits = key & SIGN_BIT ? key - SIGN_BIT : 0 - key;
    double value;
    return memcpy(&value, &bits, sizeof value), value;
}

/* A radix sort, which passes over the bytes that all keys share: most, for whole numbers. It takes a tenth of
 * qsort()'s time. Returns the array that has the result. */
static const uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= keys[i] ^ keys[0];
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(keys[i] >> shift) + 1]++;
        for (int digit = 0; digit < UINT8_MAX; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(keys[i] >> shift)]++] = keys[i];
        uint64_t *const sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

static struct ranking rank(const struct subsample *sample, size_t link, bool magnitudes)
{
    const double *values = sample_column(sample, link);
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < sample->rows; i++)
        if (!isnan(values[i]) && !(magnitudes && values[i] == 0))
            sample->keys[count++] = key_of(magnitudes ? fabs(values[i]) : values[i]);
    const uint64_t *keys = sort_keys(sample->keys, sample->keys + sample->capacity, count);
    for (size_t i = 0; i < count; i++) {
        sample->sorted[i] = value_of(keys[i]);
        if (i == 0 || keys[i] != keys[i - 1])
            sample->distinct[distinct++] = sample->sorted[i];
    }
    return (struct ranking){{sample->sorted, count}, {sample->distinct, distinct}};
}

struct ranking snni_subsample_rank(const struct subsample *sample, size_t link)
{
    return rank(sample, link, false);
}

struct ranking snni_subsample_rank_magnitudes(const struct subsample *sample, size_t link)
{
    return rank(sample, link, true);
}

struct sorted snni_sorted_between(struct sorted values, double low, double high)
{
    while (values.count && values.at[values.count - 1] > high)
        values.count--;
    for (; values.count && *values.at < low; values.count--)
        values.at++;
    return values;
}
