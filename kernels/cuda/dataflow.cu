/* Resident training for any chain of layers: one cooperative launch, in which each block has one role and
 * waits only for the data that it needs.
 *
 *     window --> owners of layer 1 <--> owners of layer 2 <--> workers <--> owners of layers 3, 4, ...
 *                      the spread layers                    a few rows each     weights out, gradients in
 *
 * A hand-over between blocks costs as much as a small layer does. So the last layers, as many as fit a block,
 * are not spread: each worker has all their weights and takes its own rows through them and back. Their
 * owners learn and post new weights while the spread layers are busy. A small network has no spread layer at
 * all, and a step is two hand-overs however deep it is. */
#include "kernels/cuda/owner.cuh"
#include "kernels/cuda/rows.cuh"

DEVICE void work_rows(const dataflow_launch &launch)
{
    const residence &home = launch.residence;
    const rows_launch &list = launch.rows;
    row_span rows = {block_index() * list.rows, list.rows, uniform_warp_index(), list.scores};
    const delivery &input = launch.input;
    const walk input_quads = walk_over(input.rows, launch.activated.pitch / 4);
    inbox inputs = inbox_for(input, input_quads, floor_of(launch.arrival));
    inputs.from += rows.first * input.from.pitch;
    keep_ops(list);

    stopwatch watch = start_watch(home);
    NO_UNROLL
    for (int index = 0; index < home.steps; index++, rows.scores += home.batch) {
        const step now = home.window[index];
        const uint32_t tag = tag_of(index);
        start_imports(list, index * home.batch + rows.first);
        receive_run(launch.parameters, launch.parameter_quads, tag, home.fault);
        end_wait(watch, LAP_GRADIENT);
        if (input.parts) {
            sync_block(); /* Only all the new weights show that their owners have read the last post. */
            receive(inputs, tag, home.fault);
            activate_arrival(launch.arrival, input.to, input_quads, now, rows.first, 0);
            NO_UNROLL
            for (int i = 0, row = input_quads.row; i < input_quads.count; i++, row += input_quads.stride)
                post(element(launch.activated, rows.first + row, input_quads.column),
                     quad_at(element(input.to, row, input_quads.column)), tag);
        }
        copies_wait<0>();
        end_wait(watch, LAP_INPUT);
        const auto store = [=](float *to, auto floats) { post(to, floats, tag); };
        if (rows.count > 4)
            run_row_ops<2>(list, rows, now, store);
        else
            run_row_ops<1>(list, rows, now, store);
        sync_block();
        end_lap(watch, LAP_FORWARD);
    }
    report_laps(watch, home);
}

KERNEL(train_dataflow, dataflow_launch, BLOCK_THREADS)
{
    if (block_index() >= launch.workers) {
        const share mine = launch.shares[block_index() - launch.workers];
        own_weights(mine, launch.residence);
    } else {
        work_rows(launch);
    }
}
