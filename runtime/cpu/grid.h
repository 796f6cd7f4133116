/* What the operations of a hash grid share. Each takes one level at a time through all its rows, so that this
 * level's entries stay in the cache. */
#ifndef SNN_RUNTIME_CPU_GRID_H
#define SNN_RUNTIME_CPU_GRID_H

#include <string.h>

#include "runtime/cpu/machine.h"

/* One level, and some rows. */
struct grid_work {
    const struct hash_grid *grid;
    struct grid_level level;
    size_t rows;
    struct matrix points, features; /* the latter, or their gradient */
    float *table;                   /* or its gradient */
};

static inline struct grid_work grid_work_of(const struct machine *machine, const struct op *op,
                                            enum slot slot, struct span rows, uint16_t points,
                                            uint16_t features)
{
    const struct layer *layer = &machine->layers[op->layer];
    return (struct grid_work){&layer->grid,
                              grid_first_level(&layer->grid),
                              rows.count,
                              value_matrix(machine, points, rows.first),
                              value_matrix(machine, features, rows.first),
                              machine->slots[slot] + layer->weights};
}

static inline float *level_features(const struct grid_work *work, size_t row)
{
    return row_of(work->features, row) + (size_t)work->level.number * work->grid->features;
}

/* False after the last. */
static inline bool grid_advance(struct grid_work *work)
{
    if (work->level.number + 1 == work->grid->levels)
        return false;
    work->level = grid_next_level(work->grid, work->level);
    return true;
}

/* Calls function(work, dimensions, features), with constants for the usual grids: those of pictures and of
 * volumes. */
#define FOR_GRID_SHAPE(function, work)                                                   \
    ((work)->grid->features == 2 && (work)->grid->dimensions == 2 ? function(work, 2, 2) \
     : (work)->grid->features == 2 && (work)->grid->dimensions == 3                      \
         ? function(work, 3, 2)                                                          \
         : function(work, (work)->grid->dimensions, (work)->grid->features))

static inline void clear_rows(const struct machine *machine, uint16_t value, struct span rows)
{
    memset(value_row(machine, value, rows.first), 0,
           rows.count * machine->values[value].pitch * sizeof(float));
}

#endif
