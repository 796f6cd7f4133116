/* Looks points up in a hash grid. */
#include "runtime/cpu/grid.h"

FORMULA void look_up(const struct grid_work *work, uint32_t dimensions, uint32_t features)
{
    const struct grid_level level = work->level;
    for (size_t row = 0; row < work->rows; row++) {
        struct grid_corners corners;
        grid_find_corners(&level, dimensions, row_of(work->points, row), GRID_VALUE, &corners);
        for (uint32_t i = 0; i < features; i++)
            level_features(work, row)[i] = grid_interpolate(&corners, dimensions, work->table, features, i);
    }
}

void snni_cpu_grid(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct grid_work work = grid_work_of(machine, op, SLOT_WEIGHTS, part->rows, op->in, op->out);
    clear_rows(machine, op->out, part->rows);
    do
        FOR_GRID_SHAPE(look_up, &work);
    while (grid_advance(&work));
}
