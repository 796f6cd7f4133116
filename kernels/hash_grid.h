/* A multiresolution hash grid, after Müller and others. Each level lays a lattice over the unit cube, keeps
 * an entry of a few features for each vertex, and interpolates linearly between the corners of a point's
 * cell.
 *
 *     table:   | level 0: entry 0's features, entry 1's, ... | level 1: ... |
 *     output:  | level 0's features | level 1's | ... |
 *
 * A level with more vertices than entries finds them by a hash, and training sorts out the collisions. */
#ifndef SNN_KERNELS_HASH_GRID_H
#define SNN_KERNELS_HASH_GRID_H

#include "kernels/formula.h"

enum {
    MAX_GRID_LEVELS = 32,
    MAX_GRID_DIMENSIONS = 4,
    MAX_GRID_FEATURES = 8,
    MAX_GRID_CORNERS = 1 << MAX_GRID_DIMENSIONS
};

struct hash_grid {
    uint8_t levels; /* 0 where there is no grid */
    uint8_t features, log2_entries, dimensions;
    uint32_t resolution; /* of the first level */
    float growth;        /* of the resolution, from one level to the next */
};

struct grid_level {
    uint32_t number;
    uint32_t first, entries; /* in the table */
    uint32_t side;           /* vertices along an axis; 0 if they are hashed */
    float scale;             /* from a coordinate to cells */
    double resolution;
};

/* Only products of doubles lead here, so a table has the same size on every platform. */
FORMULA struct grid_level grid_level_with(const struct hash_grid *grid, uint32_t number, uint32_t first,
                                          double resolution)
{
    const float scale = (float)(resolution - 1);
    const float farthest = scale + 0.5F; /* the position of the coordinate 1 */
    const uint32_t side = (uint32_t)farthest + 2, most = 1U << grid->log2_entries;
    uint64_t vertices = 1;
    for (uint32_t axis = 0; axis < grid->dimensions && vertices <= most; axis++)
        vertices *= side;
    const bool hashed = vertices > most;
    const struct grid_level level = {number, first,     hashed ? most : (uint32_t)vertices, hashed ? 0 : side,
                                     scale,  resolution};
    return level;
}

FORMULA struct grid_level grid_first_level(const struct hash_grid *grid)
{
    return grid_level_with(grid, 0, 0, grid->resolution);
}

FORMULA struct grid_level grid_next_level(const struct hash_grid *grid, struct grid_level level)
{
    return grid_level_with(grid, level.number + 1, level.first + level.entries,
                           level.resolution * grid->growth);
}

/* Where a coordinate lies along one axis of a level. */
struct grid_position {
    uint32_t cell;
    float fraction; /* of the way to the next */
};

/* A coordinate outside 0 to 1 counts as the nearer of those. NaN is in cell 0, and has a fraction of NaN. */
FORMULA struct grid_position grid_position_of(const struct grid_level *level, float coordinate)
{
    const float inside = coordinate < 0 ? 0 : coordinate > 1 ? 1 : coordinate;
    const float position = inside * level->scale + 0.5F;
    const int32_t cell = position > 0 ? (int32_t)position : 0;
    const struct grid_position found = {(uint32_t)cell, position - (float)cell};
    return found;
}

/* Bit `axis` of a corner's number says whether it lies at the far end of that axis. */
struct grid_corners {
    uint32_t entries[MAX_GRID_CORNERS]; /* in the table */
    float weights[MAX_GRID_CORNERS];
};

enum { GRID_VALUE = MAX_GRID_DIMENSIONS };

/* The corners of a point's cell. Their weights give the interpolated value's derivative by the coordinate
 * `by`, or with GRID_VALUE the value itself. Each axis doubles the corners that are known. */
FORMULA void grid_find_corners(const struct grid_level *level, uint32_t dimensions, const float *point,
                               uint32_t by, struct grid_corners *corners)
{
    const uint32_t multipliers[MAX_GRID_DIMENSIONS] = {1, 2654435761U, 805459861U, 3674653429U};
    uint32_t *entries = corners->entries, stride = 1;
    float *weights = corners->weights;
    entries[0] = 0;
    weights[0] = 1;
    for (uint32_t axis = 0, known = 1; axis < dimensions; axis++, known *= 2, stride *= level->side) {
        const struct grid_position at = grid_position_of(level, point[axis]);
        const float rise = point[axis] < 0 || point[axis] > 1 ? 0 : level->scale;
        const float far_weight = axis == by ? rise : at.fraction;
        const float near_weight = axis == by ? -rise : 1 - at.fraction;
        const uint32_t step = level->side ? stride : multipliers[axis], key = at.cell * step;
        for (uint32_t corner = 0; corner < known; corner++) {
            const uint32_t before = entries[corner];
            entries[corner] = level->side ? before + key : before ^ key;
            entries[corner + known] = level->side ? before + (key + step) : before ^ (key + step);
            weights[corner + known] = weights[corner] * far_weight;
            weights[corner] *= near_weight;
        }
    }
    const uint32_t mask = level->side ? UINT32_MAX : level->entries - 1;
    for (uint32_t corner = 0; corner < 1U << dimensions; corner++)
        entries[corner] = level->first + (entries[corner] & mask);
}

FORMULA float grid_interpolate(const struct grid_corners *corners, uint32_t dimensions, const float *table,
                               uint32_t features, uint32_t feature)
{
    float sum = 0;
    for (uint32_t corner = 0; corner < 1U << dimensions; corner++)
        sum += corners->weights[corner] * table[(size_t)corners->entries[corner] * features + feature];
    return sum;
}

#endif
