/* The update of a block's parameters, which lie in one array.
 *
 * The blocks of one rank have the same parameters in all replicas, and each owns every `replicas`-th run of
 * them. All send their gradient through the L2 cache. An owner sums what it gets, updates its runs, and sends
 * the new weights back. A single replica updates in place. */
#ifndef SNN_KERNELS_CUDA_MESH_UPDATE_CUH
#define SNN_KERNELS_CUDA_MESH_UPDATE_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/mesh/exchange.cuh"

/* Of the quads that a block owns. `average` is NULL if there is none. */
struct owned_state {
    float *weights, *first, *second, *average;
};

DEVICE int index_in_model(const mesh_block &block)
{
    return block.replica * block.ranks + block.rank;
}

DEVICE owned_state owned_state_of(const mesh_block &block)
{
    const mesh_header &model = own_model();
    const int floats = 4 * model.owned_quads;
    float *state = model.state != NOWHERE ? shared_memory() + model.state
                                          : model.spilled_state + index_in_model(block) * model.state_floats;
    float *average = model.average == NOWHERE ? nullptr : state + model.average;
    if (model.replicas == 1)
        return {shared_memory() + model.parameters, state, state + floats, average};
    return {state, state + floats, state + 2 * floats, average};
}

/* Where a float among the owned lies among all the block's parameters. It may be past their end. */
DEVICE int place_of_owned(const mesh_block &block, int replicas, int own)
{
    constexpr int RUN = 4 * OWNED_RUN;
    return (own & -RUN) * replicas + block.replica * RUN + (own & (RUN - 1));
}

/* Every block has the output layer's biases, and updates them alike. Only the first rank's count. */
DEVICE bool is_repeated(const mesh_block &block, int at)
{
    const mesh_layer &output = layer_at(own_model().layer_count - 1);
    return block.rank > 0 && at >= output.vectors && at < output.vectors + output.slice;
}

struct owned_quad {
    parameter_quad parameters;
    float4 average;
};

DEVICE owned_quad load_owned(const optimizer &with, const owned_state &state, int at)
{
    return {load_parameters(with, state.weights + at, state.first + at, state.second + at),
            state.average ? quad_at(state.average + at) : quad_of(0)};
}

DEVICE void store_owned(const optimizer &with, const owned_state &state, int at, const owned_quad &quad)
{
    const uint32_t moments = optimizer_moments(&with);
    store_anywhere(state.weights + at, quad.parameters.weight);
    if (moments > 0)
        store_anywhere(state.first + at, quad.parameters.first);
    if (moments > 1)
        store_anywhere(state.second + at, quad.parameters.second);
    if (state.average)
        store_anywhere(state.average + at, quad.average);
}

/* What updating takes, loaded once. */
struct updater {
    optimizer with;
    owned_state state;
    float *sent; /* the new weights; NULL for a single replica */
    uint32_t tag;
};

DEVICE void update_quad(const updater &update, const step &now, int own, int at, const owned_quad &before,
                        float4 gradient)
{
    const parameter_quad after = optimize_quad(update.with, now, before.parameters, gradient);
    if (update.sent)
        send(update.sent + at, after.weight, update.tag);
    store_owned(update.with, update.state, own, {after, average_quad(now, before.average, after.weight)});
}

/* ---- Between the replicas ---- */

/* Calls take(own, at, its state, its gradient) for each owned quad. Some lanes of a warp share one, and each
 * sums the gradients of a few replicas. */
template <class Take> DEVICE void sum_over_replicas(const mesh_block &block, const updater &update, Take take)
{
    const mesh_header &model = own_model();
    const int floats = 4 * model.parameter_quads, replicas = model.replicas, owned = model.owned_quads;
    const int ways_log2 = model.ways_log2, across = WARP >> ways_log2, way = lane_index() >> (5 - ways_log2);
    const int parts = (replicas - way + (1 << ways_log2) - 1) >> ways_log2;
    const int stride = block.ranks * model.sent_pitch << ways_log2;
    const float *gradients = model.sent_gradients + (way * block.ranks + block.rank) * model.sent_pitch;
    const bool few = replicas <= POLLED_QUADS / 2 << ways_log2;
    NO_UNROLL
    for (int first = block.warp * across; first < owned; first += block.warps * across) {
        const int own = 4 * (first + (lane_index() & (across - 1))),
                  at = place_of_owned(block, replicas, own);
        const bool real = at < floats, takes = real && way == 0;
        const owned_quad before = takes ? load_owned(update.with, update.state, own) : owned_quad{};
        float4 sum =
            few ? poll_sum<POLLED_QUADS / 2>(gradients + at, stride, real ? parts : 0, update.tag,
                                             model.fault)
                : poll_sum<POLLED_QUADS>(gradients + at, stride, real ? parts : 0, update.tag, model.fault);
        sync_warp();
        NO_UNROLL
        for (int distance = across; distance < WARP; distance *= 2)
            sum = sum + shuffle_quad(sum, distance);
        if (takes)
            take(own, at, before, sum);
    }
}

template <int MOST> DEVICE void receive_weights(const mesh_block &block, const updater &update)
{
    const int floats = 4 * own_model().parameter_quads, parameters = own_model().parameters;
    const int stride = 4 * threads_of(block), stride_log2 = block.warps == MESH_WARPS ? 11 : 10;
    NO_UNROLL
    for (int at = 4 * thread_index(); at < floats; at += MOST * stride) {
        const int count = (floats - at + stride - 1) >> stride_log2;
        float4 quads[MOST];
        poll_quads(quads, update.sent + at, stride, count, update.tag, own_model().fault);
        UNROLL
        for (int i = 0; i < MOST; i++)
            if (i < count)
                store_at(parameters + at + i * stride, quads[i]);
    }
    sync_warp();
}

/* ---- The whole update ---- */

DEVICE float squares_of(const mesh_block &block, int at, float4 gradient)
{
    return is_repeated(block, at) ? 0 : sum_of_squares(gradient);
}

/* For a gradient that lies in shared memory, by owned quads. */
DEVICE void update_from_stored(const mesh_block &block, const updater &update, float factor)
{
    const mesh_header &model = own_model();
    const int floats = 4 * model.parameter_quads, replicas = model.replicas, gradient = model.gradient;
    NO_UNROLL
    for (int own = 4 * thread_index(), at; (at = place_of_owned(block, replicas, own)) < floats;
         own += 4 * threads_of(block))
        update_quad(update, block.now, own, at, load_owned(update.with, update.state, own),
                    shared_quad(gradient + own) * quad_of(factor));
    sync_warp();
}

DEVICE void update_parameters(const mesh_block &block, uint32_t tag)
{
    const mesh_header &model = own_model();
    const bool clips = model.clipping.norm > 0, alone = model.replicas == 1;
    const int gradient = model.gradient, quads = model.parameter_quads;
    const updater update = {model.optimizer, owned_state_of(block),
                            alone ? nullptr : model.sent_weights + block.rank * model.sent_pitch, tag};
    float squares = 0;
    if (!alone)
        sum_over_replicas(block, update, [&](int own, int at, const owned_quad &before, float4 sum) {
            if (!clips)
                return update_quad(update, block.now, own, at, before, sum);
            store_at(gradient + own, sum);
            squares += squares_of(block, at, sum);
        });
    NO_UNROLL
    for (int at = 4 * thread_index(); alone && clips && at < 4 * quads; at += 4 * threads_of(block))
        squares += squares_of(block, at, shared_quad(gradient + at));
    if (alone || clips)
        update_from_stored(block, update,
                           clips ? clipping_factor(model.clipping, index_in_model(block), block.warps,
                                                   squares, tag, model.fault)
                                 : 1);
    if (!alone && quads <= 4 * threads_of(block))
        receive_weights<4>(block, update);
    else if (!alone)
        receive_weights<POLLED_QUADS>(block, update);
}

#endif
