/* A hash grid's kernels. Those that go by rows give a block 32 of them: a lane owns a point, and the warps
 * take the levels in turn. Those that go by parameters give a thread one.
 *
 * Many rows add to the gradient of one entry, in no fixed order. So they add integers, whose sum does not
 * depend on it. The unit follows the batch's largest gradient, and leaves room for every row to add that. */
#include <float.h>

#include "kernels/cuda/staged/launches.h"
#include "kernels/cuda/staged/update.cuh"

DEVICE int own_row()
{
    return block_index() * WARP + lane_index();
}

DEVICE int own_parameter()
{
    return block_index() * BLOCK_THREADS + thread_index();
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

/* Calls visit(dimensions, corners, features) for each of the warp's levels, at the lane's point. `by` is that
 * of grid_find_corners(). */
template <class F> DEVICE void each_level(const grid_launch &launch, uint32_t by, F visit)
{
    const int row = own_row();
    if (row >= launch.rows)
        return;
    const float4 quad = quad_at(element(launch.points, row, 0));
    const float point[MAX_GRID_DIMENSIONS] = {quad.x, quad.y, quad.z, quad.w};
    with_dimensions(launch.grid, [&](uint32_t dimensions) {
        NO_UNROLL
        for (int level = warp_index(); level < launch.grid.levels; level += WARPS) {
            grid_corners corners;
            grid_find_corners(&launch.levels[level], dimensions, point, by, &corners);
            visit(dimensions, corners, element(launch.features, row, level * launch.grid.features));
        }
    });
}

/* The warps share the row's columns from `first` on. */
DEVICE void clear_padding(const grid_launch &launch, matrix of, int first)
{
    for (int column = first + warp_index(); own_row() < launch.rows && column < of.pitch; column += WARPS)
        *element(of, own_row(), column) = 0;
}

KERNEL(look_up_grid, grid_launch, BLOCK_THREADS)
{
    const uint32_t count = launch.grid.features;
    follow_last_launch();
    each_level(launch, GRID_VALUE, [&](uint32_t dimensions, const grid_corners &corners, float *features) {
        UNROLL_TWICE
        for (uint32_t i = 0; i < count; i++)
            features[i] = grid_interpolate(&corners, dimensions, launch.table.weights, count, i);
    });
    clear_padding(launch, launch.features, launch.grid.levels * launch.grid.features);
}

/* Each warp leaves its levels' part of an axis in shared memory, and a warp for each axis sums those. */
KERNEL(back_through_grid, grid_launch, BLOCK_THREADS)
{
    const uint32_t count = launch.grid.features;
    const int axes = launch.grid.dimensions;
    const patch parts = {0, BLOCK_THREADS};
    follow_last_launch();
    NO_UNROLL
    for (int axis = 0; axis < axes; axis++) {
        float part = 0;
        each_level(launch, (uint32_t)axis,
                   [&](uint32_t dimensions, const grid_corners &corners, const float *gradient) {
                       for (uint32_t i = 0; i < count; i++)
                           part += gradient[i] *
                                   grid_interpolate(&corners, dimensions, launch.table.weights, count, i);
                   });
        *element(parts, axis, thread_index()) = part;
    }
    sync_block();
    if (warp_index() < axes && own_row() < launch.rows) {
        float sum = 0;
        for (int warp = 0; warp < WARPS; warp++)
            sum += *element(parts, warp_index(), warp * WARP + lane_index());
        *element(launch.point_gradient, own_row(), warp_index()) = sum;
    }
    clear_padding(launch, launch.point_gradient, axes);
}

/* ---- The table's gradient ---- */

DEVICE float largest_of(float4 quad)
{
    return fmaxf(fmaxf(quad.x, quad.y), fmaxf(quad.z, quad.w));
}

/* The threads of the launch take the quads of the features' gradient in turn. NaN counts as infinite. */
KERNEL(find_grid_peak, grid_launch, BLOCK_THREADS)
{
    const int64_t floats = (int64_t)launch.rows * launch.features.pitch;
    const auto larger = [](float peak, float x) { return isnan(x) ? INFINITY : fmaxf(peak, fabsf(x)); };
    follow_last_launch();
    float4 peaks = quad_of(FLT_MIN);
    UNROLL_TWICE
    for (int64_t at = 4 * (int64_t)own_parameter(); at < floats; at += 4 * PEAK_BLOCKS * BLOCK_THREADS)
        peaks = zip(peaks, quad_at(launch.features.at + at), larger);
    const float of_warp = row_max(largest_of(peaks), WARP);
    if (lane_index() == 0)
        shared_memory()[warp_index()] = of_warp;
    sync_block();
    const float of_block = row_max(shared_memory()[lane_index() % WARPS], WARPS);
    if (thread_index() == 0)
        launch.peaks[block_index()] = of_block;
}

DEVICE float peak_of(const grid_launch &launch)
{
    return row_max(largest_of(quad_at(launch.peaks + 4 * lane_index())), WARP);
}

KERNEL(scatter_to_grid, grid_launch, BLOCK_THREADS)
{
    const uint32_t count = launch.grid.features;
    follow_last_launch();
    const float inverse_peak = 1 / peak_of(launch);
    each_level(launch, GRID_VALUE,
               [&](uint32_t dimensions, const grid_corners &corners, const float *gradient) {
                   for (uint32_t i = 0; i < count; i++) {
                       const float term = gradient[i] * inverse_peak * launch.units;
                       if (term == 0) /* as for all rows of padding, which lie in one cell */
                           continue;
                       for (uint32_t corner = 0; corner < 1U << dimensions; corner++)
                           add_rounded(launch.sums + ((size_t)corners.entries[corner] * count + i),
                                       corners.weights[corner] * term);
                   }
               });
}

/* An infinite peak makes the whole gradient NaN. */
KERNEL(collect_grid_sums, grid_launch, BLOCK_THREADS)
{
    follow_last_launch();
    const float peak = peak_of(launch);
    const int at = own_parameter();
    if (at >= launch.parameters)
        return;
    const int64_t sum = (int64_t)launch.sums[at];
    if (sum)
        launch.sums[at] = 0;
    launch.table.gradient[at] = isinf(peak) ? NAN : (float)sum / launch.units * peak;
}

/* A parameter without a gradient keeps its value and its moments. */
KERNEL(update_grid, grid_launch, BLOCK_THREADS)
{
    const parameter_slots &table = launch.table;
    const uint32_t moments = optimizer_moments(&launch.optimizer);
    follow_last_launch();
    const step now = *launch.step;
    const float factor = gradient_factor(launch.clipping);
    const int at = own_parameter();
    if (at >= launch.parameters)
        return;
    if (const float gradient = table.gradient[at]; gradient != 0) {
        const parameter before = {table.weights[at], moments > 0 ? table.first[at] : 0,
                                  moments > 1 ? table.second[at] : 0};
        const parameter after = optimize(&launch.optimizer, &now, before, factor * gradient);
        table.weights[at] = after.weight;
        if (moments > 0)
            table.first[at] = after.first;
        if (moments > 1)
            table.second[at] = after.second;
    }
    if (table.average)
        table.average[at] = next_average(&now, table.average[at], table.weights[at]);
}
