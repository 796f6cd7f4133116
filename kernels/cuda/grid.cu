/* A hash grid's kernels, and the gradient of its table.
 *
 * Many rows add to the gradient of one entry, in no fixed order. So they add integers, whose sum does not
 * depend on it. A point's corner weights add up to 1, so no sum exceeds that of the rows' magnitudes. That
 * bound is scaled to a large integer of 64 bits. */
#include <float.h>

#include "kernels/cuda/grid_look_up.cuh"
#include "kernels/cuda/staged/update.cuh"

KERNEL(look_up_grid_fp32, grid_launch, GRID_THREADS)
{
    look_up_level<FP32>(launch);
}

KERNEL(look_up_grid_bf16, grid_launch, GRID_THREADS)
{
    look_up_level<BF16>(launch);
}

KERNEL(look_up_grid_fp16, grid_launch, GRID_THREADS)
{
    look_up_level<FP16>(launch);
}

KERNEL(back_through_grid, grid_launch, BLOCK_THREADS)
{
    find_point_gradient(launch);
}

/* ---- The bound ---- */

/* The first of the thread's four floats. */
DEVICE int own_quad()
{
    return 4 * (block_index() * BLOCK_THREADS + thread_index());
}

DEVICE float sum_of(float4 quad)
{
    return (quad.x + quad.y) + (quad.z + quad.w);
}

/* For floats that lie row by row. The threads of the launch take their quads in turn. */
KERNEL(bound_grid_gradient, grid_launch, BLOCK_THREADS)
{
    const int64_t floats = (int64_t)launch.rows * launch.features.row_step;
    follow_last_launch();
    float4 sums = quad_of(0);
    UNROLL_TWICE
    for (int64_t at = own_quad(); at < floats; at += 4 * BOUND_PARTS * BLOCK_THREADS)
        sums = zip(sums, quad_at(launch.features.at + at), [](float sum, float x) { return sum + fabsf(x); });
    const float of_block = block_sum(sum_of(sums), shared_memory());
    if (thread_index() == 0)
        launch.bound[block_index()] = of_block;
}

/* Every warp adds the parts up for itself, all in the same order. */
DEVICE float bound_of(const grid_launch &launch)
{
    const float *parts = launch.bound + 8 * lane_index();
    return row_sum(sum_of(quad_at(parts) + quad_at(parts + 4)), WARP) + FLT_MIN;
}

constexpr float BOUND_UNITS = (float)((int64_t)1 << BOUND_BITS);

DEVICE bool has_overflowed(const grid_launch &launch)
{
    return launch.scale && launch.scale->overflowed;
}

/* ---- The sums ---- */

DEVICE float feature_gradient(const grid_launch &launch, int row, int column)
{
    const float word = *element(launch.features, row, column >> launch.halved);
    const uint32_t half = bits_of(word) >> 16 * (column % 2);
    return launch.fp16 ? unpack_halves<FP16>(half).x : launch.halved ? unpack_halves<BF16>(half).x : word;
}

/* Calls add(corners, term) for each of the thread's points, with its gradient in one column in the sums'
 * unit. Rows without a gradient are left out: those of the padding would all meet in one cell. */
template <class F>
DEVICE void each_term(const grid_launch &launch, const level_task &task, uint32_t dimensions, int lanes_log2,
                      int column, F add)
{
    const float inverse_bound = 1 / bound_of(launch);
    each_group(launch, task, dimensions, lanes_log2, [&](const point_group &group) {
        float terms[POINTS_AT_ONCE];
        UNROLL
        for (int i = 0; i < POINTS_AT_ONCE; i++)
            terms[i] = feature_gradient(launch, group.rows[i], column) * inverse_bound * BOUND_UNITS;
        UNROLL
        for (int i = 0; i < POINTS_AT_ONCE; i++)
            if (group.live[i] && terms[i] != 0)
                add(corners_of(task, dimensions, group.points[i]), terms[i]);
    });
}

/* A point has two lanes for each feature, and a few more may idle. */
DEVICE void add_in_cache(const grid_launch &launch, const level_task &task, uint32_t dimensions)
{
    const int count = launch.grid.features, feature = low_bits(lane_index(), launch.features_log2);
    const int column = (int)task.level.number * count + min(feature, count - 1);
    const bool far = lane_index() >> launch.features_log2 & 1;
    each_term(launch, task, dimensions, launch.features_log2 + 1, column,
              [&](const grid_corners &corners, float term) {
                  if (feature < count)
                      each_corner_at(far, corners, dimensions, [&](uint32_t entry, float weight) {
                          add_atomically(launch.sums + (entry * count + feature),
                                         (uint64_t)nearest_integer(weight * term));
                      });
              });
}

/* The block sums one feature of each entry by itself, and a thread has a point. Those sums have 32 bits, in
 * a coarser unit, and what overflows them goes on to the cache at once. */
DEVICE void add_in_shared(const grid_launch &launch, const level_task &task)
{
    const int count = launch.grid.features, entries = (int)task.level.entries;
    const int column = (int)task.level.number * count + task.word;
    uint64_t *sums = launch.sums + ((size_t)task.level.first * count + task.word);
    const int shift = launch.coarse_log2;
    const float to_coarse = 1 / (float)((int64_t)1 << shift);
    uint32_t *own = reinterpret_cast<uint32_t *>(shared_memory());
    for (int entry = thread_index(); entry < entries; entry += GRID_THREADS)
        own[entry] = 0;
    sync_block();
    with_dimensions(launch.grid, [&](uint32_t dimensions) {
        each_term(launch, task, dimensions, 0, column, [&](const grid_corners &corners, float term) {
            for (uint32_t corner = 0; corner < 1U << dimensions; corner++) {
                const uint32_t entry = corners.entries[corner] - task.level.first;
                const int64_t units = nearest_integer(corners.weights[corner] * (term * to_coarse));
                const int64_t exact = (int32_t)add_atomically(own + entry, (uint32_t)units) + units;
                if (exact != (int32_t)exact)
                    add_atomically(sums + entry * count, (uint64_t)(exact - (int32_t)exact) << shift);
            }
        });
    });
    sync_block();
    for (int entry = thread_index(); entry < entries; entry += GRID_THREADS)
        if (own[entry])
            add_atomically(sums + entry * count, (uint64_t)(int32_t)own[entry] << shift);
}

KERNEL(scatter_to_grid, grid_launch, GRID_THREADS)
{
    follow_last_launch();
    const level_task task = own_task(launch);
    if (has_overflowed(launch))
        return;
    if (task.in_shared)
        return add_in_shared(launch, task);
    with_dimensions(launch.grid, [&](uint32_t dimensions) { add_in_cache(launch, task, dimensions); });
}

/* ---- The update. A thread has a quad of the table. ---- */

/* Clears the sums. A bound that is not finite makes the whole gradient NaN. */
DEVICE float4 take_gradient(const grid_launch &launch, int at, float bound)
{
    struct alignas(16) quad {
        int64_t x, y, z, w;
    } &place = *reinterpret_cast<quad *>(launch.sums + at);
    const quad sums = place;
    if (sums.x | sums.y | sums.z | sums.w)
        place = {};
    return make_float4((float)sums.x, (float)sums.y, (float)sums.z, (float)sums.w) *
           quad_of(1 / BOUND_UNITS) * quad_of(isfinite(bound) ? bound : NAN);
}

KERNEL(collect_grid_sums, grid_launch, BLOCK_THREADS)
{
    follow_last_launch();
    const float bound = bound_of(launch);
    if (const int at = own_quad() - launch.lead; at < launch.parameters)
        quad_at(launch.table.gradient + at) = take_gradient(launch, at, bound);
}

DEVICE float4 where_moved(float4 gradient, float4 after, float4 before)
{
    return make_float4(gradient.x != 0 ? after.x : before.x, gradient.y != 0 ? after.y : before.y,
                       gradient.z != 0 ? after.z : before.z, gradient.w != 0 ? after.w : before.w);
}

/* A parameter without a gradient keeps its value and its moments. Four blocks are to fit a multiprocessor.
 * They begin with the last level, whose sums are still in the L2 cache. */
KERNEL(update_grid, grid_launch, 4 * BLOCK_THREADS)
{
    const parameter_slots &table = launch.table;
    const int at = 4 * ((block_count() - 1 - block_index()) * BLOCK_THREADS + thread_index()) - launch.lead;
    follow_last_launch();
    const step now = *launch.step;
    const float factor =
        launch.scale ? 1 / loss_factor(launch.scale, &now) : gradient_factor(launch.clipping);
    const float bound = launch.sums ? bound_of(launch) : 0;
    if (at >= launch.parameters || has_overflowed(launch))
        return;
    const float4 gradient = launch.sums ? take_gradient(launch, at, bound) : quad_at(table.gradient + at);
    if (gradient.x != 0 || gradient.y != 0 || gradient.z != 0 || gradient.w != 0) {
        const parameter_quad before =
            load_parameters(launch.optimizer, table.weights + at, table.first + at, table.second + at);
        const parameter_quad after = optimize_quad(launch.optimizer, now, before, gradient * quad_of(factor));
        store_parameters(launch.optimizer,
                         {where_moved(gradient, after.weight, before.weight),
                          where_moved(gradient, after.first, before.first),
                          where_moved(gradient, after.second, before.second)},
                         table.weights + at, table.first + at, table.second + at);
    }
    if (table.average)
        update_average(table, now, at, quad_at(table.weights + at));
}
