/* Training on a mesh of blocks: data parallel between clusters, and tensor parallel within each.
 *
 *                  rank 0   rank 1   ...          A block keeps its slices of all layers in shared memory.
 *     replica 0    block    block    <- rows      Forward, the parts of a layer's sums are scattered to their
 *     replica 1    block    block    <- rows      slices (reduce-scatter). Backward, the slices of its delta
 *                    ^        ^                   go to every block (all-gather). Both stay in a cluster.
 *                  units    units                 Only gradients and weights travel between clusters.
 *
 * A launch may hold several models, each on a mesh of its own. */
#include "kernels/cuda/mesh/gradient.cuh"
#include "kernels/cuda/mesh/loss.cuh"
#include "kernels/cuda/mesh/slots.cuh"

/* Counts the first block's cycles, for `snnrun profile`. */
struct phase_clock {
    uint32_t *counts;
    uint32_t then;
};

DEVICE void end_phase(phase_clock &clock, int phase)
{
    if (clock.counts) {
        const uint32_t now = cycles();
        clock.counts[phase] += now - clock.then;
        clock.then = now;
    }
}

/* A pass through a window: each step has `passes` of them. */
struct pass_place {
    int step, pass;
    int shift; /* of its batch in shared memory */
};

DEVICE pass_place next_pass(pass_place place)
{
    const mesh_header &model = own_model();
    const bool last = place.pass + 1 == model.passes;
    return {place.step + last, last ? 0 : place.pass + 1, model.other_batch - place.shift};
}

DEVICE int first_row_of(const mesh_block &block, pass_place place)
{
    const mesh_header &model = own_model();
    return (block.replica * model.passes + place.pass) * GRAIN * model.row_tiles.value;
}

/* Starts copying a pass's rows. Those past the batch repeat its last, and the loss leaves them out. The
 * first warps take no part, since they have the loss to take. */
DEVICE void fetch_batch(const mesh_block &block, pass_place place)
{
    const int threads = threads_of(block) >> 1;
    if (2 * block.warp < block.warps)
        return;
    const mesh_header &model = own_model();
    const divisor row_tiles = model.row_tiles;
    const matrix inputs = model.window_inputs, targets = model.window_targets;
    const int last = (place.step + 1) * model.batch - 1,
              first = place.step * model.batch + first_row_of(block, place);
    const int thread = thread_index() - threads;
    const tile_element in_tile = element_at(4 * thread);
    float *const batch = shared_memory() + place.shift;
    NO_UNROLL
    for (int quad = thread; quad < inputs.pitch * row_tiles.value * 4; quad += threads) {
        const int tile = quad / TILE_QUADS, column_tile = quotient(tile, row_tiles);
        const int row = first + GRAIN * (tile - column_tile * row_tiles.value) + in_tile.row;
        copy_async(batch + model.inputs + 4 * quad,
                   element(inputs, min(row, last), GRAIN * column_tile + in_tile.column));
    }
    const int real = (last + 1 - first) * targets.pitch;
    NO_UNROLL
    for (int at = 4 * thread; at < min(real, GRAIN * row_tiles.value * targets.pitch); at += 4 * threads)
        copy_async(batch + model.targets + at, element(targets, first, at));
    if (thread < (int)(sizeof(step) / sizeof(float)))
        copy_float_async(batch + model.step + thread,
                         reinterpret_cast<const float *>(model.window + place.step) + thread);
    copies_commit();
}

DEVICE void multiply_first_layer(mesh_block &block, const mesh_layer &layer, int shift)
{
    const int now = own_model().step + shift;
    const auto wait = [&] {
        copies_wait<0>();
        sync_block();
        block.now = *reinterpret_cast<const step *>(shared_memory() + now);
    };
    multiply_tiles<ALONG, ALONG>(layer.forward, block.warp, block.warps, shift, 0, wait,
                                 [](int, int out, const tile_result &result) { store_result(out, result); });
}

/* A block that holds none of a layer's inputs has no part in its sums. */
DEVICE tile_matmul own_part(const mesh_block &block, const mesh_layer &layer)
{
    tile_matmul matmul = layer.forward;
    if (block.rank >= layer.sums.count)
        matmul.count = matmul.pairs = 0;
    return matmul;
}

/* Begins the exchange that gives each block the parts of its slice. */
DEVICE void multiply_and_scatter(const mesh_block &block, const mesh_layer &layer)
{
    const int part = block.rank * TILE_FLOATS * layer.tiles,
              padded_width = (layer.width + GRAIN - 1) & -GRAIN;
    const int units = min(max(padded_width - block.rank * layer.slice, 0), layer.slice);
    begin_exchange(block, layer.sums.count * units * GRAIN * own_model().row_tiles.value);
    multiply_tiles<ALONG, ALONG>(
        own_part(block, layer), block.warp, block.warps, 0, 0, [] { sync_block(); },
        [&](int rank, int out, const tile_result &result) {
            send_to(block, rank, part + out + own_quad(), result.even);
            send_to(block, rank, part + out + own_quad() + ODD_ROWS, result.odd);
        });
}

/* Begins the exchange that gives every block all parts of the outputs. Sending takes longer than multiplying,
 * so several warps make each tile, and send it to a few blocks each. */
DEVICE void multiply_and_broadcast(const mesh_block &block, const mesh_layer &layer)
{
    const int pitch = output_pitch(layer), floats = output_floats(layer), fan_out = layer.forward.fan_out;
    const int own = layer.sums.at + block.rank * floats + 2 * lane_g() * pitch + 4 * lane_t();
    const divisor row_tiles = own_model().row_tiles;
    begin_exchange(block, layer.sums.count * floats);
    multiply_tiles<ALONG, ALONG, false>(
        own_part(block, layer), block.warp, block.warps, 0, 0, [] { sync_block(); },
        [&](int first, int out, const tile_result &result) {
            const int tile = out / TILE_FLOATS, column_tile = quotient(tile, row_tiles),
                      column = GRAIN * column_tile;
            const int at = own + GRAIN * (tile - column_tile * row_tiles.value) * pitch + column;
            NO_UNROLL
            for (int rank = first; rank < min(first + fan_out, block.ranks); rank++)
                if (column + 4 * lane_t() < pitch) {
                    send_to(block, rank, at, result.even);
                    send_to(block, rank, at + pitch, result.odd);
                }
        });
}

DEVICE void run_pass(mesh_block &block, pass_place place, bool fetches, phase_clock &clock)
{
    const mesh_header &model = own_model();
    const int last = model.layer_count - 1;
    multiply_first_layer(block, layer_at(0), place.shift);
    end_phase(clock, PHASE_FORWARD);
    count_layers(1, [&](auto at) ALWAYS_INLINE {
        forward_epilogue(block, layer_at(at), [&] { at ? end_exchange(block) : sync_block(); });
        end_phase(clock, PHASES_OF_LAYER * at + PHASE_EPILOGUE);
        if (at + 1 < last)
            multiply_and_scatter(block, layer_at(at + 1));
        else
            multiply_and_broadcast(block, layer_at(last));
        end_phase(clock, PHASES_OF_LAYER * (at + 1) + PHASE_FORWARD);
    });
    if (fetches)
        fetch_batch(block, next_pass(place));
    take_loss(block, layer_at(last), model.targets + place.shift, model.scores + place.step * model.batch,
              [&] { end_exchange(block); });
    end_phase(clock, PHASES_OF_LAYER * last + PHASE_EPILOGUE);

    const bool sends = model.replicas > 1 && place.pass + 1 == model.passes;
    const int own = index_in_model(block) * model.sent_pitch;
    const gradient_sink sink = {model.gradient, place.pass > 0, sends ? model.sent_gradients + own : nullptr,
                                tag_of(place.step)};
    count_layers(0, [&](auto done) ALWAYS_INLINE {
        const int at = last - done;
        const mesh_layer &layer = layer_at(at);
        if (at > 0) {
            const auto wait = [&] {
                sync_block();
                if (at < last)
                    end_exchange(block);
            };
            multiply_tiles<ALONG, ACROSS>(
                layer.backward, block.warp, block.warps, 0, 0, wait,
                [](int, int out, const tile_result &result) { store_result(out, result); });
            backward_epilogue(block, layer_at(at - 1), at == 1);
            end_phase(clock, PHASES_OF_LAYER * at + PHASE_BACKWARD);
        }
        /* while the delta of the layer below travels */
        take_gradient(block, layer, at ? 0 : place.shift, sink, [&] { at ? void() : sync_block(); });
        end_phase(clock, PHASES_OF_LAYER * at + PHASE_GRADIENT);
    });
}

DEVICE mesh_block open_block(const mesh_grid &grid, const mesh_model *stored, int warps)
{
    const float *jobs = reinterpret_cast<const float *>(stored->jobs),
                *model = reinterpret_cast<const float *>(stored);
    const int floats =
        (int)(reinterpret_cast<const float *>(stored->layers + stored->header.layer_count) - model);
    for (int at = 4 * thread_index(); at < floats + 2 * stored->header.job_count; at += 4 * WARP * warps)
        store_at(at, quad_at(at < floats ? model + at : jobs + (at - floats)));
    sync_block();
    const int index = block_index() % grid.model_blocks;
    const mesh_block block = {index % grid.cluster_blocks,
                              grid.cluster_blocks,
                              index / grid.cluster_blocks,
                              uniform_warp_index(),
                              warps,
                              own_model().mbarriers,
                              0,
                              0,
                              {}};
    known_below(block.rank, block.ranks);
    known_below(block.warp, warps);
    if (thread_index() < 2)
        mbarrier_init(mbarrier_of(block, thread_index()));
    load_from_slots(block);
    sync_cluster();
    return block;
}

DEVICE void train_on_mesh(const mesh_launch &launch, int warps)
{
    const mesh_grid &grid = with_known(known_launch{}, launch.grid);
    const int steps = launch.steps[block_index() / grid.model_blocks];
    mesh_block block = open_block(grid, launch.models[block_index() / grid.model_blocks], warps);
    const mesh_header &model = own_model();
    uint32_t *counts = reinterpret_cast<uint32_t *>(shared_memory() + model.cycles);
    phase_clock clock = {grid.cycles && block_index() == 0 && thread_index() == 0 ? counts : nullptr,
                         cycles()};
    for (int phase = 0; clock.counts && phase < MESH_PHASES; phase++)
        counts[phase] = 0;

    pass_place place = {};
    if (steps)
        fetch_batch(block, place);
    cluster_arrive();
    NO_UNROLL
    while (place.step < steps) {
        const pass_place next = next_pass(place);
        const bool early = model.other_batch != 0, goes_on = next.step < steps;
        block.first_row = first_row_of(block, place);
        run_pass(block, place, early && goes_on, clock);

        /* The next pass's first inbox is free now. */
        cluster_wait();
        sync_block();
        cluster_arrive();
        if (!early && goes_on)
            fetch_batch(block, next);
        if (next.pass == 0)
            update_parameters(block, tag_of(place.step));
        end_phase(clock, MESH_PHASES - 1);
        place = next;
    }
    cluster_wait();
    sync_block();
    store_to_slots(block);
    for (int phase = 0; clock.counts && phase < MESH_PHASES; phase++)
        grid.cycles[phase] = counts[phase];
}

#ifdef KNOWN_LAUNCH
KERNEL(KNOWN_NAME, mesh_launch, KNOWN_WARPS *WARP, __cluster_dims__(KNOWN_RANKS, 1, 1))
{
    train_on_mesh(launch, KNOWN_WARPS);
}
#else
KERNEL(train_mesh_8, mesh_launch, 8 * WARP)
{
    train_on_mesh(launch, 8);
}

KERNEL(train_mesh_16, mesh_launch, 16 * WARP)
{
    train_on_mesh(launch, 16);
}
#endif
