#include "format/dataset/row_set.h"

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/random.h"

snn_status snni_marks_create(size_t rows, struct marks *marks)
{
    const size_t count = divide_up(rows, MARK_GROUP_ROWS);
    *marks = (struct marks){snni_allocate(count, sizeof *marks->groups), (uint32_t)count, 0};
    return marks->groups ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_marks_put(struct marks *marks, uint32_t row, bool marked)
{
    struct mark_group *group = &marks->groups[row / MARK_GROUP_ROWS];
    const uint32_t bit = row % MARK_GROUP_ROWS;
    if (bit == 0)
        group->before = marks->marked;
    group->bits[bit / 32] |= (uint32_t)marked << bit % 32;
    marks->marked += marked;
}

static size_t members_before(const struct row_set *set, size_t group)
{
    const size_t marked = set->marks.groups[group].before;
    return set->marked ? marked : group * MARK_GROUP_ROWS - marked;
}

static size_t group_of(const struct row_set *set, size_t position)
{
    size_t low = 0;
    for (size_t high = set->marks.group_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(members_before(set, middle) <= position ? &low : &high) = middle;
    }
    return low;
}

static void list_marked(const struct row_set *set, size_t first, size_t count, uint32_t *rows)
{
    const size_t group = group_of(set, first), end = first + count;
    size_t position = members_before(set, group);
    for (size_t word = group * MARK_WORDS; position < end; word++) {
        const uint32_t marks = set->marks.groups[word / MARK_WORDS].bits[word % MARK_WORDS];
        for (uint32_t bits = set->marked ? marks : ~marks; bits && position < end; bits &= bits - 1)
            if (position++ >= first)
                *rows++ = (uint32_t)(32 * word) + (uint32_t)__builtin_ctz(bits);
    }
}

void snni_row_set_list(const struct row_set *set, size_t first, size_t count, uint32_t *rows)
{
    if (set->marks.groups)
        list_marked(set, first, count, rows);
    else
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)(set->list ? set->list[first + i] : first + i);
}

bool snni_row_set_has(const struct row_set *set, uint32_t row)
{
    if (set->marks.groups) {
        const uint32_t word = set->marks.groups[row / MARK_GROUP_ROWS].bits[row % MARK_GROUP_ROWS / 32];
        return (word >> row % 32 & 1) == set->marked;
    }
    for (uint32_t i = 0; set->list && i < set->count; i++)
        if (set->list[i] == row)
            return true;
    return !set->list && row < set->count;
}

/* A row from each of `count` equal stretches of the set: even steps could fall in with a cycle. */
size_t *snni_row_set_sample(struct row_set set, size_t count)
{
    size_t *list = snni_allocate(count, sizeof *list);
    for (size_t i = 0; list && i < count; i++) {
        const size_t first = (uint64_t)i * set.count / count, end = (uint64_t)(i + 1) * set.count / count;
        list[i] = row_at(&set, first + random_at(RANDOM_ORDER, (uint32_t)i) % (end - first));
    }
    return list;
}
