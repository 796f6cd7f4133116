/* A block's parameters on their way from and to the slots, once for each launch. */
#ifndef SNN_KERNELS_CUDA_MESH_SLOTS_CUH
#define SNN_KERNELS_CUDA_MESH_SLOTS_CUH

#include "kernels/cuda/mesh/update.cuh"

/* Where the quad at `at` in a layer's part of the parameters lies in a slot; NOWHERE if it is padding. */
DEVICE int slot_place(const mesh_block &block, const mesh_layer &layer, int at)
{
    const mesh_layer *layers = stored_model().layers;
    const bool first = &layer == layers, last = &layer == layers + own_model().layer_count - 1;
    if (at >= layer.vectors) {
        const int vector = layer.slot_vectors[(at - layer.vectors) / layer.slice];
        const int unit = (last ? 0 : block.rank * layer.slice) + (at - layer.vectors) % layer.slice;
        return vector == NOWHERE || unit >= layer.width ? NOWHERE : vector + unit;
    }
    const int tile = (at - layer.weights) / TILE_FLOATS;
    const tile_element in_tile = element_at(at - layer.weights);
    const int unit = (first ? block.rank * layer.slice : 0) + GRAIN * (tile % layer.unit_tiles) + in_tile.row;
    const int input =
        (first ? 0 : block.rank * (&layer)[-1].slice) + GRAIN * (tile / layer.unit_tiles) + in_tile.column;
    return unit >= layer.width || input >= layer.slot_pitch
               ? NOWHERE
               : layer.slot_weights + unit * layer.slot_pitch + input;
}

/* Calls visit(among the parameters, in a slot, among the owned or NOWHERE) for each quad. */
template <class Visit> DEVICE void each_parameter(const mesh_block &block, Visit visit)
{
    const mesh_header &model = own_model();
    const mesh_layer *layers = stored_model().layers;
    NO_UNROLL
    for (const mesh_layer *layer = layers; layer < layers + model.layer_count; layer++) {
        const int inputs = layer == layers ? layer->slot_pitch : layer[-1].slice;
        const int weights = GRAIN * layer->unit_tiles * inputs;
        NO_UNROLL
        for (int i = 4 * thread_index(); i < weights + layer->vector_count * layer->slice;
             i += 4 * threads_of(block)) {
            const int at = i < weights ? layer->weights + i : layer->vectors + (i - weights);
            const int run = at / (4 * OWNED_RUN),
                      own = run / model.replicas * 4 * OWNED_RUN + at % (4 * OWNED_RUN);
            visit(at, slot_place(block, *layer, at), run % model.replicas == block.replica ? own : NOWHERE);
        }
    }
}

DEVICE owned_state slots_as_state()
{
    const parameter_slots &slots = own_model().slots;
    return {slots.weights, slots.first, slots.second, slots.average};
}

DEVICE void load_from_slots(const mesh_block &block)
{
    const mesh_header &model = own_model();
    const owned_state state = owned_state_of(block), slots = slots_as_state();
    each_parameter(block, [&](int at, int slot, int own) {
        const owned_quad quad = slot == NOWHERE ? owned_quad{} : load_owned(model.optimizer, slots, slot);
        if (model.replicas > 1)
            store_at(model.parameters + at, untagged(quad.parameters.weight)); /* as if it had been sent */
        if (own != NOWHERE)
            store_owned(model.optimizer, state, own, quad);
    });
}

DEVICE void store_to_slots(const mesh_block &block)
{
    const optimizer &with = own_model().optimizer;
    const owned_state state = owned_state_of(block), slots = slots_as_state();
    each_parameter(block, [&](int at, int slot, int own) {
        if (slot != NOWHERE && own != NOWHERE && !is_repeated(block, at))
            store_owned(with, slots, slot, load_owned(with, state, own));
    });
}

#endif
