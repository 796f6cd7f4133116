/* Resident training for any chain of layers: one cooperative launch, in which each block has one role and
 * waits only for the data that it needs.
 *
 *     window --> owners of layer 1 <--> owners of layer 2 <--> workers <--> owners of layers 3, 4, ...
 *                      the spread layers                    a few rows each     weights out, gradients in
 *
 * A hand-over between blocks costs as much as a small layer does. So the last layers, as many as fit a block,
 * are not spread: each worker has all their weights and takes its own rows through them and back. Their
 * owners update and send the weights while the spread layers are busy. A small network has no spread layer at
 * all, and a step is two hand-overs however deep it is. */
#include "kernels/cuda/resident/head.cuh"
#include "kernels/cuda/resident/owner.cuh"
#include "kernels/cuda/staged/rows.cuh"

/* Gives the owners of the workers' first layer its input. */
DEVICE void pass_input_on(const dataflow_launch &launch, const walk &quads, int first_row, uint32_t tag)
{
    each_row(quads, [&](int row) {
        send(element(launch.activated, first_row + row, quads.column),
             quad_at(element(launch.input.to, row, quads.column)), tag);
    });
}

template <class Store>
DEVICE void run_list(const rows_launch &list, const row_span &rows, const step &now, Store store)
{
#ifdef KNOWN_LAUNCH
    run_row_ops<KNOWN_OPS>(list, rows, now, store);
#else
    if (rows.count > 4)
        run_row_ops<2>(list, rows, now, store);
    else
        run_row_ops<1>(list, rows, now, store);
#endif
}

template <bool HEAD, int PARTS = ANY> DEVICE void work_rows(const dataflow_launch &launch)
{
    const resident_common &common = launch.common;
    const rows_launch &list = launch.rows;
    row_span rows = {block_index() * list.rows, list.rows, uniform_warp_index(), list.scores};
    const delivery &input = launch.input;
    const int pitch = launch.activated.pitch;
    const walk input_quads = HEAD ? walk_head(rows, pitch) : walk_over(input.rows, pitch / 4);
    inbox inputs = inbox_for(input, input_quads, floor_of(launch.arrival));
    inputs.from += rows.first * input.from.pitch;
    keep_ops(list);

    stopwatch watch = start_watch(common);
    NO_UNROLL
    for (int index = 0; index < common.steps; index++, rows.scores += common.batch) {
        const step now = common.window[index];
        const uint32_t tag = tag_of(index);
        start_imports(list, index * common.batch + rows.first);
        receive_run(launch.parameters, launch.parameter_quads, tag, common.fault);
        copies_wait<0>();
        count_wait(watch, COUNTER_GRADIENT);
        if (input.parts)
            sync_block(); /* Only all the new weights show that their owners have read what was sent last. */
        const head_weights weights = HEAD ? load_head(list.ops[0], input_quads) : head_weights{};
        if (input.parts) {
            receive<PARTS>(inputs, tag, common.fault);
            activate_arrival(launch.arrival, input.to, input_quads, now, rows.first, 0);
            if (!HEAD)
                pass_input_on(launch, input_quads, rows.first, tag);
        }
        count_wait(watch, COUNTER_INPUT);
        const auto store = [=](float *to, auto floats) { send(to, floats, tag); };
        if constexpr (HEAD)
            run_head(launch, rows, input_quads, weights, tag);
        else
            run_list(list, rows, now, store);
        sync_block();
        count_cycles(watch, COUNTER_FORWARD);
    }
    report_counters(watch, common);
}

/* A specialized kernel has the code of each kind of tile, and of no other. */
#ifdef KNOWN_LAUNCH
#define OWNERS(number, ROLE, INPUT_PARTS, GRADIENT_PARTS, ...)                                       \
    if (tile.kind == number)                                                                         \
        return own_weights<(role)ROLE, INPUT_PARTS, GRADIENT_PARTS>(with_known(__VA_ARGS__{}, tile), \
                                                                    plan.common);

KERNEL(train_dataflow, dataflow_launch, BLOCK_THREADS)
{
    const dataflow_launch plan = with_known(known_launch{}, launch);
    if (block_index() < plan.workers)
        return work_rows<KNOWN_WORKERS>(plan);
    const owned_tile tile = plan.tiles[block_index() - plan.workers];
    KNOWN_KINDS(OWNERS)
}
#else
KERNEL(train_dataflow, dataflow_launch, BLOCK_THREADS)
{
    if (block_index() >= launch.workers) {
        const owned_tile mine = launch.tiles[block_index() - launch.workers];
        if (!mine.spread)
            own_weights<NOT_SPREAD>(mine, launch.common);
        else if (mine.input.parts)
            own_weights<SPREAD_LATER>(mine, launch.common);
        else
            own_weights<SPREAD_FIRST>(mine, launch.common);
    } else if (launch.head) {
        work_rows<true>(launch);
    } else {
        work_rows<false>(launch);
    }
}
#endif
