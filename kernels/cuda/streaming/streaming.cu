/* The kernels of the streaming strategy, for large batches and narrow layers.
 *
 * Each block has all the weights in shared memory, and takes tiles of the batch by turns. It gathers a tile's
 * rows from the dataset, and takes them forward and back through all layers without leaving the chip. Its
 * warps sum the weights' gradient in registers. A second launch sums the blocks' gradients and
 * applies them. */
#include "kernels/cuda/streaming/turns.cuh"
#include "kernels/hash_grid.h"

template <number_format FORMAT> DEVICE void infer(const streaming_launch &launch)
{
    const block_place start = begin_stream(launch, launch.strips_log2);
    load_weights<FORMAT>(launch);
    row_score sum = {0, 0};
    NO_UNROLL
    for (block_place at = start; at.first_row < at.rows; at.first_row = next_tile(at).first_row) {
        const uint32_t example = own_example(at);
        gather_tile<FORMAT>(at, example, false);
        forward_all<FORMAT>(at);
        if (has_row(at)) {
            const row_score score = end_row(at, example);
            sum = {sum.loss + score.loss, sum.hit + score.hit};
        }
        sync_warp();
        store_outputs(at);
        sync_warp();
    }
    store_score(start, sum);
}

/* Two blocks that infer in halves can share a multiprocessor, so they keep to half of its registers. Turing
 * gets no code for the formats that it lacks. */
#define STREAM_KERNELS(name, format)                                                  \
    KERNEL(train_stream_##name, streaming_launch, BLOCK_THREADS)                      \
    {                                                                                 \
        if (MULTIPLY_DROPS_BITS || format == FP32 || format == FP16)                  \
            train<format, layers_by_warps<format>>(launch, launch.strips_log2);       \
    }                                                                                 \
    KERNEL(infer_stream_##name, streaming_launch, (1 + HALVED<format>)*BLOCK_THREADS) \
    {                                                                                 \
        if (MULTIPLY_DROPS_BITS || format == FP32 || format == FP16)                  \
            infer<format>(launch);                                                    \
    }

STREAM_KERNELS(fp32, FP32)
STREAM_KERNELS(tf32, TF32)
STREAM_KERNELS(bf16, BF16)
STREAM_KERNELS(fp16, FP16)

/* A field at a time: CUDA 13.0 compiles one assignment of the whole into a copy of the launch. */
KERNEL(write_step_inputs, step_inputs_launch, BLOCK_THREADS)
{
    for (int index = thread_index(); index < launch.steps; index += BLOCK_THREADS) {
        launch.inputs[index].examples = launch.examples;
        launch.inputs[index].step = launch.schedule[index];
    }
}

/* A thread owns a row. */
KERNEL(gather_points, points_launch, BLOCK_THREADS)
{
    const step_input &now = launch.input ? *launch.input : launch.direct;
    const int row = block_index() * BLOCK_THREADS + thread_index(), rows = (int)now.step.rows;
    const uint32_t example = example_at(&now.examples, &now.step, (uint32_t)min(row, rows - 1));
    const column_op *op = now.examples.stage.ops;
    float point[MAX_GRID_DIMENSIONS] = {};
    UNROLL
    for (int axis = 0; axis < MAX_GRID_DIMENSIONS; axis++)
        if (axis < launch.dimensions)
            point[axis] = one_input(now.examples, launch.input_rules, example, axis, op);
    follow_last_launch();
    UNROLL
    for (int axis = 0; axis < MAX_GRID_DIMENSIONS; axis++)
        if (axis < launch.dimensions && row < rows)
            *element(launch.points, row, axis) = point[axis];
}

/* One thread's share of the parts of a quad: every 16th, all on their way at once if there are up to 144. */
DEVICE float4 sum_some_parts(const reduce_launch &launch, int at)
{
    constexpr int SHARERS = BLOCK_THREADS / REDUCED_QUADS, AT_ONCE = 9;
    float4 sum = quad_of(0);
    NO_UNROLL
    for (int first = thread_index() / REDUCED_QUADS; first < launch.parts; first += AT_ONCE * SHARERS) {
        float4 parts[AT_ONCE] = {};
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i * SHARERS < launch.parts)
                parts[i] = quad_at(element(launch.gradients, first + i * SHARERS, at));
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            sum = sum + parts[i];
    }
    return sum;
}

/* A block owns REDUCED_QUADS of a slot. Its first threads have one each, and the others help to sum it. Four
 * blocks are to fit a multiprocessor. */
KERNEL(reduce_gradients, reduce_launch, 4 * BLOCK_THREADS)
{
    const int quad = thread_index() % REDUCED_QUADS, at = 4 * (block_index() * REDUCED_QUADS + quad);
    const bool inside = at < launch.gradients.pitch, owns = inside && thread_index() < REDUCED_QUADS;
    const parameter_slots &slots = launch.slots;
    const step now = launch.input->step;
    follow_last_launch();
    parameter_quad before = {}; /* on its way together with the parts */
    if (owns)
        before = load_parameters(launch.optimizer, slots.weights + at, slots.first + at, slots.second + at);
    const loss_scale scale = launch.scale ? *launch.scale : loss_scale{};
    float4 sum = inside ? sum_some_parts(launch, at) : quad_of(0);
    sum = sum + shuffle_quad(sum, REDUCED_QUADS);
    const partials pieces = {{0, 4 * REDUCED_QUADS}, 4 * REDUCED_QUADS, WARPS};
    if (lane_index() < REDUCED_QUADS)
        quad_at(element(pieces.first, warp_index(), 4 * quad)) = sum;
    sync_block();

    if (launch.scale && block_index() == 0 && thread_index() == 0)
        launch.scale[1] = next_loss_scale(scale);
    if (!owns || scale.overflowed)
        return;
    const float4 gradient =
        sum_partials(pieces, 0, 4 * quad) * quad_of(launch.scale ? 1 / loss_factor(&scale, &now) : 1);
    const parameter_quad after = optimize_quad(launch.optimizer, now, before, gradient);
    store_parameters(launch.optimizer, after, slots.weights + at, slots.first + at, slots.second + at);
    update_average(slots, now, at, after.weight);
}
