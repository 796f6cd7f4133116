/* Some of a dataset's rows, in little memory. */
#ifndef SNN_FORMAT_DATASET_ROW_SET_H
#define SNN_FORMAT_DATASET_ROW_SET_H

#include <snn.h>

/* A bit for each row, a cache line at a time. */
enum { MARK_WORDS = 15, MARK_GROUP_ROWS = 32 * MARK_WORDS };

struct mark_group {
    uint32_t before; /* marked rows in all earlier groups */
    uint32_t bits[MARK_WORDS];
};

struct marks {
    struct mark_group *groups; /* to be freed */
    uint32_t group_count, marked;
};

snn_status snni_marks_create(size_t rows, struct marks *marks);

/* To be called for each row in turn. */
void snni_marks_put(struct marks *marks, uint32_t row, bool marked);

/* The `count` rows of the list if there is one; else those whose mark is `marked`, if there are marks; else
 * the first. A row's place in the set is its `position`. */
struct row_set {
    uint32_t count;
    const size_t *list;
    struct marks marks;
    bool marked;
};

/* Writes the rows at `count` positions from `first` on. */
void snni_row_set_list(const struct row_set *set, size_t first, size_t count, uint32_t *rows);

static inline uint32_t row_at(const struct row_set *set, size_t position)
{
    uint32_t row = 0;
    snni_row_set_list(set, position, 1, &row);
    return row;
}

/* Lists `count` of its rows, spread evenly, and the same ones each time. To be freed; NULL without memory. */
size_t *snni_row_set_sample(struct row_set set, size_t count);

bool snni_row_set_has(const struct row_set *set, uint32_t row);

static inline size_t mark_bytes(const struct row_set *set)
{
    return set->marks.group_count * sizeof *set->marks.groups;
}

/* What the set's marks leave of so many bytes. */
static inline size_t room_beside(const struct row_set *set, size_t bytes)
{
    return bytes > mark_bytes(set) ? bytes - mark_bytes(set) : 0;
}

#endif
