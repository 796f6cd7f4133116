/* The gradient of a hash grid by the coordinates of its points. A program that only predicts links none of
 * it. */
#include "runtime/cpu/grid.h"

static float derivative_by(const struct grid_work *work, size_t row, uint32_t axis)
{
    const struct hash_grid *grid = work->grid;
    struct grid_corners corners;
    grid_find_corners(&work->level, grid->dimensions, row_of(work->points, row), axis, &corners);
    float sum = 0;
    for (uint32_t i = 0; i < grid->features; i++)
        sum += level_features(work, row)[i] *
               grid_interpolate(&corners, grid->dimensions, work->table, grid->features, i);
    return sum;
}

void snni_cpu_grid_back(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct grid_work work = grid_work_of(machine, op, SLOT_WEIGHTS, part->rows, op->other, op->in);
    clear_rows(machine, op->out, part->rows);
    do
        for (size_t row = 0; row < work.rows; row++)
            for (uint32_t axis = 0; axis < work.grid->dimensions; axis++)
                value_row(machine, op->out, part->rows.first + row)[axis] += derivative_by(&work, row, axis);
    while (grid_advance(&work));
}
