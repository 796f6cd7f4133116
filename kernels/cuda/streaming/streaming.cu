/* The kernels of the streaming strategy, for large batches and narrow layers.
 *
 * Each block has all the weights in shared memory, and takes tiles of the batch by turns. It gathers a tile's
 * rows from the dataset, and takes them forward and back through all layers without leaving the chip. Its
 * warps sum the weights' gradient in registers. A second launch sums the blocks' gradients and
 * applies them. */
#include "kernels/cuda/streaming/rows.cuh"

/* Copies the step's input, and finds the block's first tile. */
DEVICE block_place begin_stream(const streaming_launch &launch)
{
    const float *words = reinterpret_cast<const float *>(launch.input ? launch.input : &launch.direct);
    if (thread_index() < (int)(sizeof(step_input) / sizeof(float)))
        shared_memory()[thread_index()] = words[thread_index()];
    sync_block();
    return {launch, uniform_warp_index(), block_index() * tile_rows(launch),
            uniform((int)block_input().step.rows)};
}

DEVICE block_place next_tile(block_place at)
{
    at.first_row += block_count() * tile_rows(at.launch);
    return at;
}

/* Returns the lane's example in the tile, whose inputs are then on their way as one group of copies. */
DEVICE uint32_t fetch_tile(const block_place &at, bool copied)
{
    const uint32_t example = at.first_row < at.rows ? own_example(at) : 0;
    if (copied && at.first_row < at.rows)
        fetch_inputs(at, example);
    copies_commit();
    return example;
}

template <number_format FORMAT> DEVICE void back_and_update(const block_place &at, warp_gradient &gradient)
{
    const streamed_layer *layers = at.launch.layers;
    sync_block();
    NO_UNROLL
    for (int layer = at.launch.layer_count - 1;; layer--) {
        add_gradient<FORMAT>(at, layers[layer], gradient);
        sync_block();
        if (layer == 0)
            break;
        backward<FORMAT>(at, layers[layer], layers[layer - 1]);
        sync_block();
    }
}

/* A tile's targets travel during its forward pass, and the next tile's inputs during all of it. */
template <number_format FORMAT> DEVICE void train(const streaming_launch &launch)
{
    const block_place start = begin_stream(launch);
    const bool copied = copies_ahead(launch);
    uint32_t example = fetch_tile(start, copied);
    follow_last_launch();
    const float factor = FORMAT == FP16 ? loss_factor(launch.scale, &block_input().step) : 1;
    load_weights<FORMAT>(launch);

    warp_gradient gradient = {};
    float loss = 0;
    NO_UNROLL
    for (block_place at = start; at.first_row < at.rows; at.first_row = next_tile(at).first_row) {
        gather<FORMAT>(at, example, copied);
        fetch_targets(at, example);
        copies_commit();
        sync_warp();
        example = fetch_tile(next_tile(at), copied);

        forward_all<FORMAT>(at);
        copies_wait<1>();
        sync_warp();
        if (has_row(launch))
            loss += take_loss<FORMAT>(at, factor);
        back_and_update<FORMAT>(at, gradient);
        copies_wait<0>();
        sync_warp();
    }
    store_gradient<FORMAT>(start, gradient);
    store_score(start, {loss, 0});
}

template <number_format FORMAT> DEVICE void infer(const streaming_launch &launch)
{
    const block_place start = begin_stream(launch);
    load_weights<FORMAT>(launch);
    row_score sum = {0, 0};
    NO_UNROLL
    for (block_place at = start; at.first_row < at.rows; at.first_row = next_tile(at).first_row) {
        const uint32_t example = own_example(at);
        gather<FORMAT>(at, example, false);
        forward_all<FORMAT>(at);
        if (has_row(launch)) {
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
            train<format>(launch);                                                    \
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
