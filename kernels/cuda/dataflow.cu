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
    const row_span rows = {block_index() << list.rows_log2, list.rows_log2};
    delivery input = launch.input;
    input.from.at = input.parts ? element(input.from, rows.first, 0) : nullptr;

    stopwatch watch = start_watch(home);
    NO_UNROLL
    for (int index = 0; index < home.steps; index++) {
        const step now = home.window[index];
        const uint32_t tag = tag_of(index);
        NO_UNROLL
        for (int i = 0; i < list.import_count; i++)
            start_import(list.imports[i], index * home.batch + rows.first, 1 << rows.count_log2);
        copies_commit();
        receive_bulk(launch.parameters, tag, home.fault);
        end_lap(watch, LAP_GRADIENT);
        if (input.parts) {
            receive(input, tag, home.fault);
            activate_delivery(input, launch.activation, now, rows.first, 0, launch.slopes);
        }
        copies_wait<0>();
        sync_block();
        end_lap(watch, LAP_INPUT);

        const auto store = [=](float *to, float4 quad) { post(to, quad, tag); };
        export_rows(launch.activated, rows, store);
        NO_UNROLL
        for (int i = 0; i < list.op_count; i++) {
            const row_op &op = list.ops[i];
            run_row_op(op, rows, now, list.scores + index * home.batch);
            export_rows(op.out, rows, store);
        }
        end_lap(watch, LAP_FORWARD);
        sync_block();
    }
    report_laps(watch, home);
}

KERNEL(train_dataflow, dataflow_launch, ROWS_THREADS)
{
    if (block_index() < launch.workers) {
        work_rows(launch);
        return;
    }
    const uint32_t *words =
        reinterpret_cast<const uint32_t *>(launch.shares + (block_index() - launch.workers));
    if (thread_index() < (int)(sizeof(share) / sizeof *words))
        memcpy(shared_memory() + thread_index(), words + thread_index(), sizeof *words);
    sync_block();
    own_weights(*reinterpret_cast<const share *>(shared_memory()), launch.residence);
}
