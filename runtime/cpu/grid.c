/* Looks points up in a hash grid, and finds the gradient by their coordinates. */
#include <string.h>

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

static void clear_rows(const struct machine *machine, uint16_t value, struct span rows)
{
    memset(value_row(machine, value, rows.first), 0,
           rows.count * machine->values[value].pitch * sizeof(float));
}

void snni_cpu_grid(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct grid_work work = grid_work_of(machine, op, SLOT_WEIGHTS, part->rows, op->in, op->out);
    clear_rows(machine, op->out, part->rows);
    do
        FOR_GRID_SHAPE(look_up, &work);
    while (grid_advance(&work));
}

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
