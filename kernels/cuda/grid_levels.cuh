/* Deals a hash grid's levels and points out to blocks and threads.
 *
 * Points come in no order, so each corner of a cell is a random access. Blocks therefore keep to one level
 * each, and start in the order of the levels: the L2 cache then holds only a few levels at a time, and a
 * small level fits shared memory. */
#ifndef SNN_KERNELS_CUDA_GRID_LEVELS_CUH
#define SNN_KERNELS_CUDA_GRID_LEVELS_CUH

#include "kernels/cuda/grid.h"
#include "kernels/cuda/quad.cuh"

/* What a block has to do. */
struct level_task {
    grid_level level;
    bool in_shared;
    int word; /* of the entries, if they are in shared memory */
    int first_row, end_row;
};

DEVICE level_task own_task(const grid_launch &launch)
{
    int number = 0;
    while (block_index() >= launch.blocks[number].end)
        number++;
    const level_blocks &blocks = launch.blocks[number];
    const int index = block_index() - (number ? launch.blocks[number - 1].end : 0);
    const int first_row = index % blocks.shards * blocks.rows;
    const int rows = launch.fewer_rows ? (int)*launch.fewer_rows : launch.rows;
    return {launch.levels[number], blocks.in_shared, index / blocks.shards, first_row,
            min(first_row + blocks.rows, rows)};
}

/* Calls work(dimensions) with a constant, so that a cell's corners stay in registers. */
template <class F> DEVICE void with_dimensions(const hash_grid &grid, F work)
{
    if (grid.dimensions == 1)
        work(1U);
    else if (grid.dimensions == 2)
        work(2U);
    else if (grid.dimensions == 3)
        work(3U);
    else
        work(4U);
}

struct grid_point {
    float at[MAX_GRID_DIMENSIONS];
};

DEVICE grid_point point_of(const grid_launch &launch, uint32_t dimensions, int row)
{
    grid_point point = {};
    for (uint32_t axis = 0; axis < dimensions; axis++)
        point.at[axis] = *element(launch.points, row, (int)axis);
    return point;
}

enum { POINTS_AT_ONCE = 4 };

/* A few rows of a thread, whose loads are on their way at once. Those past the end repeat the last. */
struct point_group {
    int rows[POINTS_AT_ONCE];
    bool live[POINTS_AT_ONCE];
    grid_point points[POINTS_AT_ONCE];
};

/* Calls visit(group) until the task's rows are done, each by 2^lanes_log2 neighbouring lanes. All threads
 * make every call. */
template <class F>
DEVICE void each_group(const grid_launch &launch, const level_task &task, uint32_t dimensions, int lanes_log2,
                       F visit)
{
    const int stride = GRID_THREADS >> lanes_log2;
    NO_UNROLL
    for (int first = task.first_row; first < task.end_row; first += POINTS_AT_ONCE * stride) {
        point_group group;
        UNROLL
        for (int i = 0, row = first + (thread_index() >> lanes_log2); i < POINTS_AT_ONCE;
             i++, row += stride) {
            group.rows[i] = min(row, task.end_row - 1);
            group.live[i] = row < task.end_row;
            group.points[i] = point_of(launch, dimensions, group.rows[i]);
        }
        visit(group);
    }
}

DEVICE grid_corners corners_of(const level_task &task, uint32_t dimensions, const grid_point &point)
{
    grid_corners corners;
    grid_find_corners(&task.level, dimensions, point.at, GRID_VALUE, &corners);
    return corners;
}

/* Calls visit(entry, weight) for the corners at one end of the first axis. That axis is not scrambled by the
 * hash, so the two ends mostly lie in one sector of the cache, and two lanes reach them in one access. */
template <class F>
DEVICE void each_corner_at(bool far, const grid_corners &corners, uint32_t dimensions, F visit)
{
    for (uint32_t corner = 0; corner < 1U << dimensions; corner += 2)
        visit(far ? corners.entries[corner + 1] : corners.entries[corner],
              far ? corners.weights[corner + 1] : corners.weights[corner]);
}

#endif
