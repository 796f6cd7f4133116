/* An owner is a block that keeps one tile of one layer's weights, with their moments, in shared
 * memory for a whole launch. It sees its inputs and units for every row of the batch, so it has the whole
 * gradient of its weights. The last owner along the inputs keeps each bias after its unit's weights, and a 1
 * after each row of inputs, so that biases are updated like any other weight.
 *
 * If the layer is spread, the block also takes the batch forward and back through the tile. Both results
 * are parts of sums, which their readers complete. Otherwise the workers do that, and the block sends them
 * the new weights after each step. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_OWNER_CUH
#define SNN_KERNELS_CUDA_RESIDENT_OWNER_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/resident/counters.cuh"
#include "kernels/cuda/resident/send.cuh"

/* Where a job lies in a matmul. */
struct job_place {
    int m, n, k, split;
};

template <int N> DEVICE job_place place_of(const local_matmul &p, int job)
{
    const int split = low_bits(job, p.splits_log2), tile = job >> p.splits_log2,
              along_m = quotient(tile, p.tiles_n);
    return {16 * along_m, N * (tile - along_m * p.tiles_n.value), split * p.split_k, split};
}

/* A warp owns 16 x N of the result, over its share of K, and calls take(quads, m, n, split). A lane's
 * quad i is in row m + i % 2, from column n + i / 2 * 16. The first job's place is found outside the loop,
 * and so once for a whole launch. */
template <int N, layout A, layout B, bool ALONE = false, class Take>
DEVICE void multiply_here(const local_matmul &p, int warp, patch a, patch b, Take take)
{
    job_place at = place_of<N>(p, warp);
    each_turn(warp, WARPS, p.jobs, [&](int job) {
        const warp_tile<16, N> sums =
            warp_matmul<16, N, ALONE>(moved(cursor_on<A>(a), at.m, at.k), moved(cursor_on<B>(b), at.n, at.k),
                                      k_of_split(p.k, p.split_k, p.splits_log2, at.split));
        float4 quads[N / 8];
        UNROLL
        for (int i = 0; i < N / 8; i++)
            quads[i] = tile_quad(sums, 0, i % 2, i / 2);
        take(quads, at.m + 2 * lane_g(), at.n + 4 * lane_t(), at.split);
        at = place_of<N>(p, job + WARPS);
    });
}

/* For a matmul whose K is not split, which the compiler then knows. */
DEVICE local_matmul unsplit(const local_matmul &p)
{
    return {p.k, p.jobs, 0, p.k, false, p.tiles_n, false};
}

DEVICE patch weights_of(const owned_tile &mine)
{
    return {mine.parameters, mine.inputs + SKEW};
}

/* Calls visit(in shared memory, in a slot) for each of the block's parameters, and for each of
 * their moments. */
template <class F>
DEVICE void each_parameter(const owned_tile &mine, const resident_common &common, const walk &quads, F visit)
{
    NO_UNROLL
    for (int slot = 0; slot <= (int)optimizer_moments(&common.optimizer); slot++) {
        float *source = slot == 0   ? common.slots.weights
                        : slot == 1 ? common.slots.first
                                    : common.slots.second;
        for (int i = 0, unit = quads.row; i < quads.count; i++, unit += quads.stride) {
            float *here = element(weights_of(mine), unit, quads.column) + slot * mine.parameter_floats;
            if (quads.column < mine.inputs)
                visit(quad_at(here),
                      quad_at(source + mine.weights_at + (int64_t)unit * mine.slot_pitch + quads.column));
            else
                visit(*here, source[mine.biases_at + unit]);
        }
    }
}

DEVICE void load_owned_tile(const owned_tile &mine, const resident_common &common, const walk &quads)
{
    for (int at = 4 * thread_index(); at < mine.shared_floats; at += 4 * BLOCK_THREADS)
        quad_at(shared_memory() + at) = quad_of(0);
    sync_block();
    for (int row = thread_index(); mine.updates_biases && row < mine.input.rows; row += BLOCK_THREADS)
        *element(mine.input.to, row, mine.inputs) =
            *element(patch{mine.second_input, mine.input.to.pitch}, row, mine.inputs) = 1;
    each_parameter(mine, common, quads, [](auto &here, const auto &stored) { here = stored; });
    for (int i = 0, unit = quads.row; !mine.spread && i < quads.count; i++, unit += quads.stride)
        send(element(mine.weights_to, unit, quads.column),
             quad_at(element(weights_of(mine), unit, quads.column)), tag_of(0));
}

DEVICE patch input_of(const owned_tile &mine, int index)
{
    return {index & 1 ? mine.second_input : mine.input.to.offset, mine.input.to.pitch};
}

DEVICE void fetch_batch(const owned_tile &mine, const inbox &box, int index, bool paced = false)
{
    const float *from = box.from + (int64_t)index * mine.input.part_floats;
    float *to = shared_memory() + box.to + (input_of(mine, index).offset - mine.input.to.offset);
    UNROLL_TWICE
    for (int i = 0; i < box.most; i++, from += box.from_stride, to += box.to_stride) {
        if (paced) /* in all lanes alike, or they would pause by turns */
            pause_for(i ? mine.fetch_pace : mine.fetch_pause);
        if (i < box.count)
            copy_async(to, from);
    }
    copies_commit();
}

/* What receive() does to a layer's output, which is all of its activation if that is a plain ReLU. */
DEVICE float floor_of(const arrival &how)
{
    return how.plain_relu ? 0 : -INFINITY;
}

/* Applies any other activation to the quads that this thread has just received. */
DEVICE void activate_arrival(const arrival &how, patch values, const walk &mine, const step &now,
                             int first_row, int first_unit)
{
    if (how.plain_relu)
        return;
    each_row(mine, [&](int row) {
        float4 &quad = quad_at(element(values, row, mine.column));
        const quad_and_derivative y =
            apply_pointwise(how.epilogue, now, first_row + row, first_unit + mine.column, quad);
        quad = y.value;
        if (how.derivatives != NOWHERE)
            quad_at(element(patch{how.derivatives, values.pitch}, row, mine.column)) = y.derivative;
    });
}

DEVICE void go_forward(const owned_tile &mine, int warp, patch input, uint32_t tag)
{
    const patch weights = weights_of(mine);
    const auto epilogue = [&](const float4(&sums)[2], int row, int unit, int) {
        const float *bias = element(weights, unit, mine.inputs); /* zero in all but the last owner */
        const float4 biases =
            make_float4(bias[0], bias[weights.pitch], bias[2 * weights.pitch], bias[3 * weights.pitch]);
        float *to = mine.output_to.at + (row * mine.output_to.pitch + unit);
        send(to, sums[0] + biases, tag);
        send(to + mine.output_to.pitch, sums[1] + biases, tag);
    };
    multiply_here<16, ALONG, ALONG, true>(unsplit(mine.forward), warp, input, weights, epilogue);
}

/* The activation backward is linear, so each part of the sum can go through it alone. */
DEVICE void go_back(const owned_tile &mine, int warp, patch input, uint32_t tag)
{
    const patch saved = {mine.arrival.derivatives != NOWHERE ? mine.arrival.derivatives : input.offset,
                         input.pitch};
    const auto epilogue = [&](const float4(&sums)[2], int row, int column, int) {
        const float *kept = element(saved, row, column);
        const float4 even = activate_backward(mine.arrival.epilogue, sums[0], quad_at(kept));
        const float4 odd = activate_backward(mine.arrival.epilogue, sums[1], quad_at(kept + saved.pitch));
        float *to = mine.gradient_to.at + (row * mine.gradient_to.pitch + column);
        send(to, even, tag);
        send(to + mine.gradient_to.pitch, odd, tag);
    };
    multiply_here<16, ALONG, ACROSS>(unsplit(mine.back), warp, mine.gradient.to, weights_of(mine), epilogue);
}

/* What applying a gradient takes. */
struct update_context {
    optimizer with;
    step now;
    role as;
    uint32_t next_tag;
};

/* Updates quads that lie as multiply_here() gives them, all loaded before any is stored so that their
 * arithmetic overlaps. A row ends one quad past the weights if there are biases, and its last tile may hang
 * over that. */
template <int COUNT>
DEVICE void update_quads_with(const optimizer &with, const owned_tile &mine, const update_context &update,
                              int unit, int column, const float4 (&gradients)[COUNT])
{
    const int floats = mine.parameter_floats, room = mine.inputs + 4 * mine.has_biases - column;
    const auto place = [&](int i) { return element(weights_of(mine), unit + i % 2, column + i / 2 * 16); };
    parameter_quad quads[COUNT] = {};
    UNROLL
    for (int i = 0; i < COUNT; i++)
        if (i / 2 * 16 < room)
            quads[i] = load_parameters(with, place(i), place(i) + floats, place(i) + 2 * floats);
    optimize_quads(with, update.now, quads, gradients);
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        if (i / 2 * 16 >= room)
            continue;
        if (update.as == NOT_SPREAD)
            send(mine.weights_to.at + ((unit + i % 2) * mine.weights_to.pitch + column + i / 2 * 16),
                 quads[i].weight, update.next_tag);
        store_parameters(with, quads[i], place(i), place(i) + floats, place(i) + 2 * floats);
    }
}

/* Branches once on the number of moments, which each load and store would otherwise do. */
template <int COUNT>
DEVICE void update_quads(const owned_tile &mine, const update_context &update, int unit, int column,
                         const float4 (&gradients)[COUNT])
{
    const optimizer &with = update.with;
    if (SPECIALIZED || with.kind != SNN_SGD)
        update_quads_with(with, mine, update, unit, column, gradients);
    else if (with.momentum != 0)
        update_quads_with(sgd_with(with.momentum, with.weight_decay), mine, update, unit, column, gradients);
    else
        update_quads_with(sgd_with(0, with.weight_decay), mine, update, unit, column, gradients);
}

DEVICE float clip_partials(const resident_common &common, int owner, partials pieces, walk quads,
                           uint32_t tag)
{
    float squares = 0;
    each_row(quads, [&](int unit) { squares += sum_of_squares(sum_partials(pieces, unit, quads.column)); });
    return clipping_factor(common.clipping, owner, WARPS, squares, tag, common.fault);
}

/* A warp with all of K updates the weights from its registers. Splits, and a gradient that is to be clipped,
 * are left in the weights' layout first. */
DEVICE void update_weights(const owned_tile &mine, const resident_common &common, int warp, patch input,
                           const walk &quads, const update_context &update)
{
    const partials pieces = {
        {mine.partials, mine.inputs + SKEW}, mine.parameter_floats, 1 << mine.update.splits_log2};
    const bool stores = mine.update.stores;
    const auto epilogue = [&](const float4(&gradients)[2], int unit, int column, int split) {
        if (!stores) {
            update_quads(mine, update, unit, column, gradients);
        } else if (column <= mine.inputs) {
            float *to = element(pieces.first, unit, column) + split * pieces.split_floats;
            quad_at(to) = gradients[0];
            quad_at(to + pieces.first.pitch) = gradients[1];
        }
    };
    const auto doubled_epilogue = [&](const float4(&gradients)[4], int unit, int column, int) {
        update_quads(mine, update, unit, column, gradients);
    };
    if (mine.update.doubled)
        multiply_here<32, ACROSS, ACROSS>(unsplit(mine.update), warp, mine.gradient.to, input,
                                          doubled_epilogue);
    else
        multiply_here<16, ACROSS, ACROSS>(mine.update, warp, mine.gradient.to, input, epilogue);
    if (stores || update.as != SPREAD_FIRST) /* whose next step starts with a barrier */
        sync_block();
    if (!stores)
        return;
    const float factor =
        common.clipping.norm > 0 ? clip_partials(common, mine.owner, pieces, quads, update.next_tag ^ 1) : 1;
    each_row(quads, [&](int unit) {
        update_quads<1>(mine, update, unit, quads.column,
                        {sum_partials(pieces, unit, quads.column) * quad_of(factor)});
    });
}

/* Each role has a loop of its own, without the others' branches and registers: 3% of a step. */
template <role ROLE, int INPUT_PARTS = ANY, int GRADIENT_PARTS = ANY>
DEVICE void own_weights(const owned_tile &mine, const resident_common &common)
{
    const int warp = uniform_warp_index();
    const bool reads_window = ROLE == SPREAD_FIRST || (ROLE == NOT_SPREAD && mine.input.parts == 0);
    const walk parameter_quads = walk_over(mine.units, mine.inputs / 4 + mine.has_biases);
    const walk input_quads = walk_over(mine.input.rows, mine.inputs / 4);
    const inbox inputs = inbox_for(mine.input, input_quads, floor_of(mine.arrival));
    const inbox gradients = inbox_for(mine.gradient, walk_over(mine.input.rows, mine.units / 4), -INFINITY);
    load_owned_tile(mine, common, parameter_quads);
    if (ROLE == SPREAD_FIRST && common.steps)
        fetch_batch(mine, inputs, 0);

    stopwatch watch = start_watch(common);
    NO_UNROLL
    for (int index = 0; index < common.steps; index++) {
        const uint32_t tag = tag_of(index);
        const patch input = input_of(mine, index);
        const step now = common.window[index];
        if (!reads_window)
            receive<INPUT_PARTS>(inputs, tag, common.fault);
        else if (ROLE == NOT_SPREAD)
            fetch_batch(mine, inputs, index);

        if (ROLE != NOT_SPREAD) {
            if (ROLE == SPREAD_LATER)
                activate_arrival(mine.arrival, input, input_quads, now, 0, mine.first_input);
            else
                copies_wait<0>();
            count_wait(watch, COUNTER_INPUT);
            sync_block();
            go_forward(mine, warp, input, tag);
            count_cycles(watch, COUNTER_FORWARD);
        }
        if (ROLE == SPREAD_FIRST && index + 1 < common.steps)
            fetch_batch(mine, inputs, index + 1, mine.fetch_pace > 0);

        receive<GRADIENT_PARTS>(gradients, tag, common.fault);
        if (ROLE == NOT_SPREAD)
            copies_wait<0>();
        count_wait(watch, COUNTER_GRADIENT);
        sync_block();
        if (ROLE == SPREAD_LATER) {
            go_back(mine, warp, input, tag);
            sync_block();
        }
        count_cycles(watch, COUNTER_BACK);
        update_weights(mine, common, warp, input, parameter_quads,
                       {common.optimizer, now, ROLE, tag_of(index + 1)});
        count_cycles(watch, COUNTER_UPDATE);
    }
    report_counters(watch, common);
    sync_block();
    each_parameter(mine, common, parameter_quads, [](const auto &here, auto &stored) { stored = here; });
}

#endif
