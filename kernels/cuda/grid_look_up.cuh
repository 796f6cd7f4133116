/* A hash grid's features at each point of a batch, and their derivatives by the point. */
#ifndef SNN_KERNELS_CUDA_GRID_LOOK_UP_CUH
#define SNN_KERNELS_CUDA_GRID_LOOK_UP_CUH

#include "kernels/cuda/grid_levels.cuh"
#include "kernels/cuda/tile.cuh"

template <number_format FORMAT> DEVICE void put_feature(words to, int row, int column, float value)
{
    if constexpr (FORMAT == FP32)
        *element(to, row, column) = value;
    else
        reinterpret_cast<uint16_t *>(element(to, row, column >> 1))[column & 1] =
            (uint16_t)pack_halves<FORMAT>(value, 0);
}

/* Two lanes have a point. Each sums two features over half of the corners, and then finishes one of them.
 * Only an even number of features is aligned for loads of PAIRS. */
template <number_format FORMAT, bool PAIRS>
DEVICE void look_up_in_cache(const grid_launch &launch, const level_task &task, uint32_t dimensions)
{
    const int count = launch.grid.features, odd = lane_index() & 1;
    each_group(launch, task, dimensions, 1, [&](const point_group &group) {
        NO_UNROLL
        for (int feature = 0; feature < count; feature += 2) {
            float2 sums[POINTS_AT_ONCE] = {};
            UNROLL
            for (int i = 0; i < POINTS_AT_ONCE; i++)
                each_corner_at(odd, corners_of(task, dimensions, group.points[i]), dimensions,
                               [&](uint32_t entry, float weight) {
                                   const float *at = launch.table.weights + (entry * count + feature);
                                   const float2 pair =
                                       PAIRS ? pair_at(at) : make_float2(at[0], at[feature + 1 < count]);
                                   sums[i] = {sums[i].x + weight * pair.x, sums[i].y + weight * pair.y};
                               });
            UNROLL
            for (int i = 0; i < POINTS_AT_ONCE; i++) {
                const float whole =
                    (odd ? sums[i].y : sums[i].x) + shuffle_xor(odd ? sums[i].x : sums[i].y, 1);
                if (group.live[i] && feature + odd < count)
                    put_feature<FORMAT>(launch.features, group.rows[i],
                                        (int)task.level.number * count + feature + odd, whole);
            }
        }
    });
}

/* Copies one word of each entry, rounded to the format. */
template <number_format FORMAT> DEVICE void load_level(const grid_launch &launch, const level_task &task)
{
    constexpr int AT_ONCE = 8, FEATURES_OF_WORD = FORMAT == FP32 ? 1 : 2;
    const int count = launch.grid.features, entries = (int)task.level.entries;
    const float *from =
        launch.table.weights + ((size_t)task.level.first * count + FEATURES_OF_WORD * task.word);
    NO_UNROLL
    for (int first = thread_index(); first < entries; first += AT_ONCE * GRID_THREADS) {
        float2 fetched[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const float *at = from + min(first + i * GRID_THREADS, entries - 1) * count;
            fetched[i] = FORMAT == FP32 ? make_float2(*at, 0) : pair_at(at);
        }
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            if constexpr (FORMAT != FP32)
                fetched[i].x = float_from(pack_halves<FORMAT>(fetched[i].x, fetched[i].y));
            if (first + i * GRID_THREADS < entries)
                shared_memory()[first + i * GRID_THREADS] = fetched[i].x;
        }
    }
    sync_block();
}

template <number_format FORMAT>
DEVICE float interpolate_word(const level_task &task, uint32_t dimensions, const grid_point &point)
{
    const grid_corners corners = corners_of(task, dimensions, point);
    float2 sum = {0, 0};
    for (uint32_t corner = 0; corner < 1U << dimensions; corner++) {
        float2 pair = {shared_memory()[corners.entries[corner] - task.level.first], 0};
        if constexpr (FORMAT != FP32)
            pair = unpack_halves<FORMAT>(bits_of(pair.x));
        sum = {sum.x + corners.weights[corner] * pair.x, sum.y + corners.weights[corner] * pair.y};
    }
    if constexpr (FORMAT != FP32)
        sum.x = float_from(pack_halves<FORMAT>(sum.x, sum.y));
    return sum.x;
}

/* A thread has a point. */
template <number_format FORMAT>
DEVICE void look_up_in_shared(const grid_launch &launch, const level_task &task, uint32_t dimensions)
{
    const int word = (int)task.level.number * (launch.grid.features >> (FORMAT != FP32)) + task.word;
    each_group(launch, task, dimensions, 0, [&](const point_group &group) {
        UNROLL
        for (int i = 0; i < POINTS_AT_ONCE; i++) {
            const float found = interpolate_word<FORMAT>(task, dimensions, group.points[i]);
            if (group.live[i])
                *element(launch.features, group.rows[i], word) = found;
        }
    });
}

/* The first level's blocks also write the padding. */
template <number_format FORMAT> DEVICE void look_up_level(const grid_launch &launch)
{
    follow_last_launch();
    const level_task task = own_task(launch);
    if (task.in_shared)
        load_level<FORMAT>(launch, task);
    with_dimensions(launch.grid, [&](uint32_t dimensions) {
        if (task.in_shared)
            look_up_in_shared<FORMAT>(launch, task, dimensions);
        else if (launch.grid.features % 2 == 0)
            look_up_in_cache<FORMAT, true>(launch, task, dimensions);
        else
            look_up_in_cache<FORMAT, false>(launch, task, dimensions);
    });
    if (task.level.number > 0 || task.word > 0)
        return;
    NO_UNROLL
    for (int column = launch.grid.levels * launch.grid.features; column < launch.padded_width; column++) {
        NO_UNROLL
        for (int row = task.first_row + thread_index(); row < task.end_row; row += GRID_THREADS)
            put_feature<FORMAT>(launch.features, row, column, 0);
    }
}

/* What the warp's levels add to the gradient of one coordinate of a point. */
DEVICE float point_gradient_part(const grid_launch &launch, uint32_t dimensions, int row, uint32_t axis)
{
    const uint32_t count = launch.grid.features;
    const grid_point point = point_of(launch, dimensions, row);
    float part = 0;
    NO_UNROLL
    for (int level = warp_index(); level < launch.grid.levels; level += WARPS) {
        grid_corners corners;
        grid_find_corners(&launch.levels[level], dimensions, point.at, axis, &corners);
        for (uint32_t i = 0; i < count; i++)
            part += *element(launch.features, row, (int)(level * count + i)) *
                    grid_interpolate(&corners, dimensions, launch.table.weights, count, i);
    }
    return part;
}

/* In floats. A lane has a point, and the warps take the levels in turn. Each leaves its part of an axis in
 * shared memory, and a warp for each axis sums those. */
DEVICE void find_point_gradient(const grid_launch &launch)
{
    const int axes = launch.grid.dimensions, row = block_index() * WARP + lane_index();
    const patch parts = {0, BLOCK_THREADS};
    follow_last_launch();
    NO_UNROLL
    for (int axis = 0; axis < axes && row < launch.rows; axis++)
        with_dimensions(launch.grid, [&](uint32_t dimensions) {
            *element(parts, axis, thread_index()) =
                point_gradient_part(launch, dimensions, row, (uint32_t)axis);
        });
    sync_block();
    for (int column = warp_index(); column < GRAIN && row < launch.rows; column += WARPS) {
        float sum = 0;
        for (int warp = 0; warp < WARPS && column < axes; warp++)
            sum += *element(parts, column, warp * WARP + lane_index());
        *element(launch.point_gradient, row, column) = sum;
    }
}

#endif
