/* A block's turns: it takes tiles of the batch one after the other, each through the whole network. */
#ifndef SNN_KERNELS_CUDA_STREAMING_TURNS_CUH
#define SNN_KERNELS_CUDA_STREAMING_TURNS_CUH

#include "kernels/cuda/streaming/grid.cuh"

/* Copies the step's input, and finds the block's first tile. */
DEVICE block_place begin_stream(const streaming_launch &launch, int strips_log2)
{
    const float *words = reinterpret_cast<const float *>(launch.input ? launch.input : &launch.direct);
    if (thread_index() < (int)(sizeof(step_input) / sizeof(float)))
        shared_memory()[thread_index()] = words[thread_index()];
    sync_block();
    return {launch, uniform_warp_index(), strips_log2, block_index() * STRIP << strips_log2,
            uniform((int)block_input().step.rows)};
}

DEVICE block_place next_tile(block_place at)
{
    at.first_row += block_count() * tile_rows(at);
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

template <number_format FORMAT> DEVICE void gather_tile(const block_place &at, uint32_t example, bool copied)
{
    if (!at.launch.features.at)
        return gather<FORMAT>(at, example, copied);
    load_features<FORMAT>(at);
    prefetch_features(next_tile(at));
}

DEVICE void store_bias_gradient(const streaming_launch &launch)
{
    const float *sums = shared_memory() + (launch.layers[0].biases + launch.bias_count);
    NO_UNROLL
    for (int i = thread_index(); i < launch.bias_count; i += BLOCK_THREADS)
        *element(launch.gradients, block_index(), launch.weight_count + i) = sums[i];
}

/* A tile's targets travel during its forward pass, and the next tile's inputs during all of it. */
template <number_format FORMAT, class Layers>
DEVICE void train(const streaming_launch &launch, int strips_log2)
{
    const block_place start = begin_stream(launch, strips_log2);
    const bool copied = copies_ahead(launch);
    uint32_t example = fetch_tile(start, copied);
    follow_last_launch();
    const float factor = FORMAT == FP16 ? loss_factor(launch.scale, &block_input().step) : 1;
    Layers::load(launch);

    typename Layers::gradient gradient = {};
    float loss = 0, bound = 0;
    NO_UNROLL
    for (block_place at = start; at.first_row < at.rows; at.first_row = next_tile(at).first_row) {
        gather_tile<FORMAT>(at, example, copied);
        fetch_targets(at, example);
        copies_commit();
        sync_warp();
        example = fetch_tile(next_tile(at), copied);

        Layers::run_forward(at);
        copies_wait<1>();
        sync_warp();
        if (has_row(at))
            loss += take_loss<FORMAT>(at, factor);
        Layers::run_backward(at, gradient);
        if (launch.features.at)
            bound += store_features<FORMAT>(at);
        copies_wait<0>();
        sync_warp();
    }
    Layers::store(start, gradient);
    store_bias_gradient(launch);
    store_score(start, {loss, 0});
    if (launch.features.at)
        store_bound(launch, bound);
}

#endif
