/* A block that keeps one rectangle of one layer's weights, with their moments, in shared memory for a whole
 * launch. It sees its inputs and units for every row of the batch, so it has the whole gradient of its
 * weights.
 *
 * If the layer is spread, the block also takes the batch forward and back through the rectangle. Both results
 * are parts of sums, which their readers complete. Otherwise the workers do that, and the block posts them
 * the new weights after each step. */
#ifndef SNN_KERNELS_CUDA_OWNER_CUH
#define SNN_KERNELS_CUDA_OWNER_CUH

#include "kernels/cuda/finish.cuh"
#include "kernels/cuda/laps.cuh"
#include "kernels/cuda/post.cuh"

/* A warp owns 16 x 16 of the result, over its share of the depth. Ends with a barrier. */
template <lie A, lie B> DEVICE partials multiply_here(const local_product &p, patch a, patch b, int scratch)
{
    const partials pieces = {{scratch, p.m + SKEW}, p.n, 1 << p.splits_log2};
    NO_UNROLL
    for (int job = warp_index(); job < (p.tiles_m.value * (p.n / 16)) << p.splits_log2;
         job += ROWS_THREADS / WARP) {
        const int split = low_bits(job, p.splits_log2), tile = job >> p.splits_log2;
        const int along_n = quotient(tile, p.tiles_m), n = 16 * along_n,
                  m = 16 * (tile - along_n * p.tiles_m.value);
        warp_tile<16, 16> sums = {};
        warp_multiply<A, B>(sums, from_index<A>(a, m), from_index<B>(b, n), 8 * split, 8 * pieces.splits,
                            p.k);
        store_tile(sums, partial_tile(pieces, split, n, m));
    }
    sync_block();
    return pieces;
}

/* The biases are the row after the weights' last, and may run on past its pitch. */
DEVICE patch weights_of(const share &mine)
{
    return {mine.parameters, mine.inputs + SKEW};
}

/* Calls visit(in shared memory, in a slot) for each quad of the block's parameters. */
template <class F> DEVICE void each_parameter(const share &mine, F visit)
{
    each_quad<ROWS_THREADS>(mine.units, mine.learn.quads, [&](int unit, int input) {
        visit(element(weights_of(mine), unit, input),
              mine.weights_at + (int64_t)unit * mine.slot_pitch + input);
    });
    for (int unit = 4 * thread_index(); mine.has_biases && unit < mine.units; unit += 4 * ROWS_THREADS)
        visit(element(weights_of(mine), mine.units, unit), mine.biases_at + unit);
}

DEVICE void post_weights(const share &mine, int unit, int input, float4 weights, uint32_t tag)
{
    float *to = element(mine.weights_to, unit, input);
    post(to, weights, tag);
    if (mine.ends_row && input + 4 == mine.inputs)
        post(to + 4, quad_of(0), tag);
}

DEVICE void move_in(const share &mine, const residence &home)
{
    const parameter_slots &slots = home.slots;
    each_parameter(mine, [&](float *here, int64_t at) {
        store_parameters(
            home.optimizer,
            load_parameters(home.optimizer, slots.weights + at, slots.first + at, slots.second + at), here,
            here + mine.parameter_floats, here + 2 * mine.parameter_floats);
    });
    if (mine.spread)
        return;
    each_quad<ROWS_THREADS>(mine.units, mine.learn.quads, [&](int unit, int input) {
        post_weights(mine, unit, input, quad_at(element(weights_of(mine), unit, input)), tag_of(0));
    });
    for (int unit = 4 * thread_index(); mine.has_biases && unit < mine.units; unit += 4 * ROWS_THREADS)
        post(mine.biases_to + unit, quad_at(element(weights_of(mine), mine.units, unit)), tag_of(0));
}

DEVICE void move_out(const share &mine, const residence &home)
{
    const parameter_slots &slots = home.slots;
    sync_block();
    each_parameter(mine, [&](float *here, int64_t at) {
        store_parameters(home.optimizer,
                         load_parameters(home.optimizer, here, here + mine.parameter_floats,
                                         here + 2 * mine.parameter_floats),
                         slots.weights + at, slots.first + at, slots.second + at);
    });
}

DEVICE patch input_of(const share &mine, int index)
{
    return {index % 2 ? mine.second_input : mine.input.to.offset, mine.input.to.pitch};
}

DEVICE void fetch_batch(const share &mine, int index)
{
    const matrix batch = {element(mine.input.from, index * mine.input.rows, 0), mine.input.from.pitch};
    const patch to = input_of(mine, index);
    each_quad<ROWS_THREADS>(mine.input.rows, mine.input.quads, [&](int row, int column) {
        copy_async(element(to, row, column), element(batch, row, column));
    });
    copies_commit();
}

/* Applies a layer's activation to the quads of its output that this thread has just received. */
DEVICE void activate_delivery(const delivery &what, const finish &how, const step &now, int first_row,
                              int first_unit, int slopes)
{
    each_quad<ROWS_THREADS>(what.rows, what.quads, [&](int row, int column) {
        float4 &quad = quad_at(element(what.to, row, column));
        const sloped_quad y = apply_pointwise(how, now, first_row + row, first_unit + column, quad);
        quad = y.value;
        if (slopes != NOWHERE)
            quad_at(element(patch{slopes, what.to.pitch}, row, column)) = y.slope;
    });
}

DEVICE void go_forward(const share &mine, patch input, uint32_t tag)
{
    const partials pieces = multiply_here<ALONG, ALONG>(mine.forward, weights_of(mine), input, mine.partials);
    each_quad<ROWS_THREADS>(mine.forward.n, mine.forward.quads, [&](int row, int unit) {
        const float4 biases =
            mine.has_biases ? quad_at(element(weights_of(mine), mine.units, unit)) : quad_of(0);
        post(element(mine.output_to, row, unit), sum_partials(pieces, row, unit) + biases, tag);
    });
}

/* A gate is linear, so each part of the sum can go through it alone. Ends with a barrier. */
DEVICE void go_back(const share &mine, patch input, uint32_t tag)
{
    const partials pieces =
        multiply_here<ACROSS, ALONG>(mine.back, weights_of(mine), mine.gradient.to, mine.partials);
    const patch gates = {mine.slopes != NOWHERE ? mine.slopes : input.offset, input.pitch};
    each_quad<ROWS_THREADS>(mine.back.n, mine.back.quads, [&](int row, int column) {
        const float4 sum = sum_partials(pieces, row, column);
        post(element(mine.gradient_to, row, column),
             combine_quad(mine.activation, sum, quad_at(element(gates, row, column))), tag);
    });
    sync_block();
}

/* Returns the new weights. */
DEVICE float4 learn_quad(float *at, int moment_floats, const optimizer &with, const step &now,
                         float4 gradient)
{
    float *first = at + moment_floats, *second = first + moment_floats;
    const parameter_quad after = optimize_quad(with, now, load_parameters(with, at, first, second), gradient);
    store_parameters(with, after, at, first, second);
    return after.weight;
}

/* A warp owns four biases. They go to the last warps, which have the least of the product to do. */
DEVICE void learn_biases(const share &mine, const optimizer &with, const step &now, uint32_t next_tag)
{
    NO_UNROLL
    for (int unit = 4 * (ROWS_THREADS / WARP - 1 - warp_index()); unit < mine.units;
         unit += 4 * ROWS_THREADS / WARP) {
        float4 sum = quad_of(0);
        UNROLL_TWICE
        for (int row = lane_index(); mine.learns_biases && row < mine.gradient.rows; row += WARP)
            sum = sum + quad_at(element(mine.gradient.to, row, unit));
        UNROLL
        for (int distance = 1; distance < WARP; distance *= 2)
            sum = sum + shuffle_quad(sum, distance);
        if (lane_index() == 0) {
            const float4 biases = learn_quad(element(weights_of(mine), mine.units, unit),
                                             mine.parameter_floats, with, now, sum);
            if (!mine.spread)
                post(mine.biases_to + unit, biases, next_tag);
        }
    }
}

DEVICE void learn(const share &mine, patch input, const optimizer &with, const step &now, uint32_t next_tag)
{
    if (mine.has_biases)
        learn_biases(mine, with, now, next_tag);
    const partials pieces = multiply_here<ACROSS, ACROSS>(mine.learn, input, mine.gradient.to, mine.partials);
    each_quad<ROWS_THREADS>(mine.units, mine.learn.quads, [&](int unit, int column) {
        const float4 gradient = sum_partials(pieces, unit, column);
        const float4 weights =
            learn_quad(element(weights_of(mine), unit, column), mine.parameter_floats, with, now, gradient);
        if (!mine.spread)
            post_weights(mine, unit, column, weights, next_tag);
    });
}

/* `mine` is at the start of shared memory. */
DEVICE void own_weights(const share &mine, const residence &home)
{
    const bool reads_window = mine.input.parts == 0;
    move_in(mine, home);
    if (reads_window && mine.spread)
        fetch_batch(mine, 0);

    stopwatch watch = start_watch(home);
    NO_UNROLL
    for (int index = 0; index < home.steps; index++) {
        const step now = home.window[index];
        const uint32_t tag = tag_of(index);
        const patch input = input_of(mine, index);
        if (!reads_window)
            receive(mine.input, tag, home.fault);
        else if (!mine.spread)
            fetch_batch(mine, index);

        if (mine.spread) {
            if (!reads_window)
                activate_delivery(mine.input, mine.activation, now, 0, mine.first_input, mine.slopes);
            copies_wait<0>();
            sync_block();
            end_lap(watch, LAP_INPUT);
            go_forward(mine, input, tag);
            end_lap(watch, LAP_FORWARD);
            if (reads_window && index + 1 < home.steps)
                fetch_batch(mine, index + 1);
        }

        receive(mine.gradient, tag, home.fault);
        if (!mine.spread)
            copies_wait<0>();
        sync_block();
        end_lap(watch, LAP_GRADIENT);
        if (mine.gradient_to.at)
            go_back(mine, input, tag);
        end_lap(watch, LAP_BACK);
        learn(mine, input, home.optimizer, now, tag_of(index + 1));
        end_lap(watch, LAP_LEARN);
    }
    report_laps(watch, home);
    move_out(mine, home);
}

#endif
