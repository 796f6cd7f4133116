/* The table of COLUMN_OP_LOOKUP: an embedding for each value of a column, or for each pair of values of two.
 * Each column's value falls into a cell of a grid, and the two cells are the key of a hash table.
 *
 *     | struct lookup | slots | entries, each of | 2 cells | versions x width floats | */
#ifndef SNN_KERNELS_LOOKUP_H
#define SNN_KERNELS_LOOKUP_H

#include "kernels/random.h"

enum { CELL_OF_MISSING, CELL_BELOW, FIRST_CELL }; /* the grid's own cells follow, and one for all above */

enum { MOST_AXIS_CELLS = 1 << 30 };

struct lookup_axis {
    double offset, scale; /* the grid starts at `offset`, and has `scale` cells to a unit */
    uint32_t column, cells;
};

struct lookup {
    struct lookup_axis axes[2]; /* of one column, the second has no cells and a scale of 0 */
    uint32_t slots;             /* more than the entries; each holds an entry's number, or 0 if it is free */
    uint32_t entries;           /* entry 0 has no key, and answers for all keys that are not listed */
    uint32_t versions;          /* 1, but in training: see LOOKUP_FOLDS */
    uint32_t smoothing;         /* the weight, in rows, that draws an entry towards the mean of all rows */
};

/* A row must not see its own target. So in training, version f of an entry leaves out the rows of fold f, and
 * the last is that of all training rows. A row names its version in an extra column at its end. */
enum { LOOKUP_FOLDS = 8 };

FORMULA uint32_t lookup_fold(uint32_t row)
{
    return scramble(row + 1) % LOOKUP_FOLDS;
}

struct lookup_key {
    uint32_t cells[2];
};

FORMULA uint32_t axis_cell(const struct lookup_axis *axis, double raw)
{
    const double place = (raw - axis->offset) * axis->scale;
    if (place >= 0)
        return FIRST_CELL + (place < axis->cells ? (uint32_t)place : axis->cells);
    return isnan(raw) ? CELL_OF_MISSING : CELL_BELOW;
}

FORMULA uint32_t key_hash(struct lookup_key key)
{
    return scramble(key.cells[0] * 0x9e3779b9U + key.cells[1]);
}

/* In 4-byte words, as all of a table is counted. */
enum { LOOKUP_HEADER_WORDS = sizeof(struct lookup) / 4, LOOKUP_KEY_WORDS = sizeof(struct lookup_key) / 4 };

/* Where an entry starts, for embeddings of `width`. Entry `entries` is the table's end. */
FORMULA size_t entry_start(const struct lookup *lookup, uint32_t width, uint32_t entry)
{
    return LOOKUP_HEADER_WORDS + (size_t)lookup->slots +
           entry * (LOOKUP_KEY_WORDS + (size_t)lookup->versions * width);
}

FORMULA const uint32_t *lookup_slots(const struct lookup *lookup)
{
    return (const uint32_t *)lookup + LOOKUP_HEADER_WORDS;
}

FORMULA const struct lookup_key *entry_key(const struct lookup *lookup, uint32_t width, uint32_t entry)
{
    return (const struct lookup_key *)((const uint32_t *)lookup + entry_start(lookup, width, entry));
}

/* The slot that holds a key, or else the free one where it belongs. */
FORMULA uint32_t lookup_probe(const struct lookup *lookup, uint32_t width, struct lookup_key key)
{
    const uint32_t *slots = lookup_slots(lookup);
    uint32_t at = (uint32_t)((uint64_t)key_hash(key) * lookup->slots >> 32);
    for (; slots[at]; at = at + 1 < lookup->slots ? at + 1 : 0) {
        const struct lookup_key *held = entry_key(lookup, width, slots[at]);
        if (held->cells[0] == key.cells[0] && held->cells[1] == key.cells[1])
            break;
    }
    return at;
}

#endif
