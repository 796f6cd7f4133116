/* Takes a few rows through a list of operations, with no word to any other block.
 *
 * Until the gradients are summed, the rows of a batch have nothing to do with each other. So a block that has
 * the weights of some small layers in shared memory can run them forward, take the loss and come back, for
 * the price of a barrier each where a launch would cost microseconds. Values stay in shared memory, and are
 * copied out only if a later launch reads them. A row too wide for that is worked on where it lies. */
#ifndef SNN_KERNELS_CUDA_ROWS_CUH
#define SNN_KERNELS_CUDA_ROWS_CUH

#include "kernels/cuda/finish.cuh"
#include "kernels/cuda/row_ops.cuh"
#include "kernels/cuda/tile.cuh"

/* The rows of the batch that a block owns. */
struct row_span {
    int first, count_log2;
};

DEVICE patch patch_of(const operand &of)
{
    return {of.shared, of.shared_pitch};
}

/* NULL if there is no such operand. */
DEVICE float *row_of(const operand &of, row_span rows, int row)
{
    if (of.shared != NOWHERE)
        return element(patch_of(of), row, 0);
    return of.global.at ? element(of.global, rows.first + row, 0) : nullptr;
}

/* Calls visit(row, column) for each quad of the block's rows of a value. */
template <class F> DEVICE void each_row_quad(row_span rows, int pitch, F visit)
{
    const int row = low_bits(thread_index(), rows.count_log2);
    NO_UNROLL
    for (int column = 4 * (thread_index() >> rows.count_log2); column < pitch;
         column += 4 * ROWS_THREADS >> rows.count_log2)
        visit(row, column);
}

/* A warp owns 16 units for all the rows, over its share of the depth. */
template <lie WEIGHTS> DEVICE void multiply_rows(const row_op &op, const partials &pieces)
{
    NO_UNROLL
    for (int job = warp_index(); job < (op.out_pitch / 16) << op.splits_log2; job += ROWS_THREADS / WARP) {
        const int split = low_bits(job, op.splits_log2), unit = 16 * (job >> op.splits_log2);
        warp_tile<16, 8> sums = {};
        warp_multiply<WEIGHTS, ALONG>(sums, from_index<WEIGHTS>(patch_of(op.weights), unit), patch_of(op.in),
                                      8 * split, 8 * pieces.splits, op.in_pitch, pieces.rows);
        store_tile(sums, partial_tile(pieces, split, 0, unit), pieces.rows);
    }
}

DEVICE void dense_rows(const row_op &op, row_span rows, const step &now)
{
    const partials pieces = {{op.partials, op.out_pitch + SKEW}, 1 << rows.count_log2, 1 << op.splits_log2};
    if (op.kind == ROW_DENSE)
        multiply_rows<ALONG>(op, pieces);
    else
        multiply_rows<ACROSS>(op, pieces);
    sync_block();
    each_row_quad(rows, op.out_pitch, [&](int row, int unit) {
        float4 x = sum_partials(pieces, row, unit);
        if (op.other.shared != NOWHERE)
            x = combine_quad(op.finish, x, quad_at(element(patch_of(op.other), row, unit)));
        const sloped_quad y = apply_pointwise(op.finish, now, rows.first + row, unit, x);
        quad_at(element(patch_of(op.out), row, unit)) = y.value;
        if (op.saved.shared != NOWHERE)
            quad_at(element(patch_of(op.saved), row, unit)) = y.slope;
    });
}

DEVICE void element_rows(const row_op &op, row_span rows, const step &now)
{
    each_row_quad(rows, op.out_pitch, [&](int row, int unit) {
        float4 x = quad_at(row_of(op.in, rows, row) + unit);
        if (float *other = row_of(op.other, rows, row))
            x = combine_quad(op.finish, x, quad_at(other + unit));
        const sloped_quad y = apply_pointwise(op.finish, now, rows.first + row, unit, x);
        quad_at(row_of(op.out, rows, row) + unit) = y.value;
        if (float *saved = row_of(op.saved, rows, row))
            quad_at(saved + unit) = y.slope;
    });
}

DEVICE void whole_row(const row_op &op, row_span rows, int row, const step &now, row_score *scores)
{
    const row_shape shape = {op.finish.width, op.in_pitch};
    const float *in = row_of(op.in, rows, row), *other = row_of(op.other, rows, row);
    float *out = row_of(op.out, rows, row);
    if (op.kind == ROW_LOSS) {
        const row_score score = loss_row(shape, op.loss, in, other, out);
        if (lane_index() == 0)
            scores[rows.first + row] = rows.first + row < (int)now.rows ? score : row_score{0, 0};
    } else if (op.kind == ROW_SOFTMAX) {
        softmax_row(shape, op.logarithm, in, out);
    } else if (op.kind == ROW_SOFTMAX_BACK) {
        softmax_back_row(shape, op.logarithm, in, other, out);
    } else if (op.kind == ROW_NORM) {
        norm_row(shape, op.epsilon, in, row_of(op.weights, rows, row), other, out,
                 row_of(op.saved, rows, row));
    } else {
        norm_back_row(shape, in, row_of(op.weights, rows, row), other, out);
    }
}

/* Calls store(address, quad) for each quad of a result that other blocks will read. */
template <class F> DEVICE void export_rows(const operand &result, row_span rows, F store)
{
    if (result.global.at && result.shared != NOWHERE)
        each_row_quad(rows, result.global.pitch, [&](int row, int column) {
            store(element(result.global, rows.first + row, column),
                  quad_at(element(patch_of(result), row, column)));
        });
}

/* Ends with a barrier. */
DEVICE void run_row_op(const row_op &op, row_span rows, const step &now, row_score *scores)
{
    if (op.kind <= ROW_DENSE_BACK)
        dense_rows(op, rows, now);
    else if (op.kind == ROW_ELEMENTS)
        element_rows(op, rows, now);
    else if (warp_index() < 1 << rows.count_log2)
        whole_row(op, rows, warp_index(), now, scores);
    sync_block();
}

/* Starts the copy. `first_row` counts in the import's source, if that has rows of the batch. */
DEVICE void start_import(const import &what, int first_row, int row_count)
{
    const matrix from = {element(what.operand.global, what.rows ? 0 : first_row, 0),
                         what.operand.global.pitch};
    each_quad<ROWS_THREADS>(what.rows ? what.rows : row_count, what.quads, [&](int row, int column) {
        copy_async(element(patch_of(what.operand), row, column), element(from, row, column));
    });
}

DEVICE void run_row_ops(const rows_launch &launch)
{
    const row_span rows = {block_index() << launch.rows_log2, launch.rows_log2};
    const step now = *launch.step;
    NO_UNROLL
    for (int i = 0; i < launch.import_count; i++)
        start_import(launch.imports[i], rows.first, 1 << rows.count_log2);
    copies_commit();
    copies_wait<0>();
    sync_block();

    const auto store = [](float *to, float4 quad) { quad_at(to) = quad; };
    NO_UNROLL
    for (int i = 0; i < launch.op_count; i++) {
        const row_op &op = launch.ops[i];
        run_row_op(op, rows, now, launch.scores);
        export_rows(op.out, rows, store);
        export_rows(op.saved, rows, store);
    }
}

#endif
