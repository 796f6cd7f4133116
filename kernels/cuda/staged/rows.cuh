/* Takes a few rows through a list of operations, with no word to any other block.
 *
 * Until the gradients are summed, the rows of a batch have nothing to do with each other. So a block that has
 * the weights of some small layers in shared memory can run them forward, take the loss and come back, for
 * the price of a barrier each where a launch would cost microseconds. Values stay in shared memory, and are
 * copied out only if another block reads them. A row too wide for that is worked on where it lies. */
#ifndef SNN_KERNELS_CUDA_STAGED_ROWS_CUH
#define SNN_KERNELS_CUDA_STAGED_ROWS_CUH

#include "kernels/cuda/row_ops.cuh"
#include "kernels/cuda/staged/dense_rows.cuh"

/* NULL if there is no such operand. */
DEVICE float *row_of(const operand &of, const row_span &rows, int row)
{
    if (of.shared.offset != NOWHERE)
        return element(of.shared, row, 0);
    return of.global.at ? element(of.global, rows.first + row, 0) : nullptr;
}

/* Calls visit(row, column) for each quad of the block's rows of a value. Whole warps share a row. */
template <class F> DEVICE void each_row_quad(const row_span &rows, int pitch, F visit)
{
    const int row = warp_index() & (rows.count - 1), lanes = BLOCK_THREADS / rows.count;
    NO_UNROLL
    for (int column = 4 * (warp_index() / rows.count * WARP + lane_index()); column < pitch;
         column += 4 * lanes)
        visit(row, column);
}

DEVICE void element_rows(const row_op &op, const row_span &rows, const step &now)
{
    each_row_quad(rows, op.out_pitch, [&](int row, int unit) {
        float4 x = quad_at(row_of(op.in, rows, row) + unit);
        if (float *other = row_of(op.other, rows, row))
            x = combine_quad(op.epilogue, x, quad_at(other + unit));
        const quad_and_derivative y = apply_pointwise(op.epilogue, now, rows.first + row, unit, x);
        quad_at(row_of(op.out, rows, row) + unit) = y.value;
        if (float *saved = row_of(op.saved, rows, row))
            quad_at(saved + unit) = y.derivative;
    });
}

/* A warp's work on one row. A forward operation has its biases in `other`. */
DEVICE void whole_row(const row_op &op, const row_span &rows, int row, const step &now)
{
    const auto at = [&](const operand &of) { return row_of(of, rows, row); };
    const row_shape shape = {op.epilogue.width, op.in_pitch};
    const float *in = at(op.in), *other = at(op.other);
    float *out = at(op.out);
    if (op.kind == ROW_LOSS) {
        const row_score score = loss_row(shape, op.loss, in, other, out);
        if (lane_index() == 0)
            rows.scores[rows.first + row] = rows.first + row < (int)now.rows ? score : row_score{0, 0};
        return;
    }
    if (op.operation == OP_CONCAT || op.operation == OP_CONCAT_BACK)
        return fill_columns(out, {shape.width, op.out_pitch}, [&](int i) {
            return !other ? in[op.column + i] : i < op.column ? in[i] : other[i - op.column];
        });
#define RUN(kind, name, label) \
    if (op.operation == kind)  \
        return name##_row(     \
            {shape, in, other, at(op.weights), other, out, at(op.saved), op.constant, op.logarithm});
    OPERATIONS(NO_ENTRY, RUN)
#undef RUN
}

template <class Store> DEVICE void export_rows(const operand &result, const row_span &rows, Store store)
{
    if (result.global.at && result.shared.offset != NOWHERE)
        each_row_quad(rows, result.global.pitch, [&](int row, int column) {
            store(element(result.global, rows.first + row, column),
                  quad_at(element(result.shared, row, column)));
        });
}

DEVICE row_op *kept_ops(const rows_launch &list)
{
    return reinterpret_cast<row_op *>(shared_memory() + list.ops_at);
}

/* Copies the operations to shared memory. The compiler loads from there once, before an operation's barrier;
 * a launch's arguments it would load again at each use, and wait each time. */
DEVICE void keep_ops(const rows_launch &list)
{
    if constexpr (!SPECIALIZED) {
        for (int i = warp_index(); i < list.op_count; i += WARPS)
            if (lane_index() == 0)
                kept_ops(list)[i] = list.ops[i];
        sync_block();
    }
}

/* Begins with a barrier. Calls store(address, pair or quad) for what other blocks will read. KIND only
 * tells a dense layer's two directions and the rest apart. */
template <int GROUPS, row_op_kind KIND, class Store>
DEVICE void run_row_op(const row_op &op, const row_span &rows, const step &now, Store store)
{
    if constexpr (KIND <= ROW_DENSE_BACK) {
        dense_rows<GROUPS, KIND == ROW_DENSE_BACK ? ACROSS : ALONG>(op, rows, now, store);
    } else {
        sync_block();
        if (op.kind == ROW_ELEMENTS)
            element_rows(op, rows, now);
        else if (warp_index() < rows.count)
            whole_row(op, rows, warp_index(), now);
        sync_block();
        export_rows(op.out, rows, store);
        export_rows(op.saved, rows, store);
    }
}

/* A specialized kernel is told the KINDS of its operations. */
template <int GROUPS, int... KINDS, class Store>
DEVICE void run_row_ops(const rows_launch &list, const row_span &rows, const step &now, Store store)
{
    int i = 0;
    (run_row_op<GROUPS, (row_op_kind)KINDS>(list.ops[i++], rows, now, store), ...);
    NO_UNROLL
    for (; !SPECIALIZED && i < list.op_count; i++) {
        const row_op &op = kept_ops(list)[i];
        if (op.kind <= ROW_DENSE_LOSS)
            run_row_op<GROUPS, ROW_DENSE>(op, rows, now, store);
        else if (op.kind == ROW_DENSE_BACK)
            run_row_op<GROUPS, ROW_DENSE_BACK>(op, rows, now, store);
        else
            run_row_op<GROUPS, ROW_WHOLE>(op, rows, now, store);
    }
}

enum { IMPORT_PARAMETERS = 1, IMPORT_ROWS = 2 };

/* `first_row` counts in the source of an import that has rows of the batch. */
DEVICE void start_imports(const rows_launch &list, int first_row, int kinds = IMPORT_PARAMETERS | IMPORT_ROWS)
{
    UNROLL_ALL_IF_KNOWN
    for (int i = 0; i < MAX_IMPORTS; i++) {
        if (i >= list.import_count)
            break;
        const import &what = list.imports[i];
        if (!(kinds & (what.rows ? IMPORT_PARAMETERS : IMPORT_ROWS)))
            continue;
        const matrix from = {element(what.operand.global, what.rows ? 0 : first_row, 0),
                             what.operand.global.pitch};
        copy_rectangle(what.operand.shared, from, what.rows ? what.rows : list.rows, what.quads);
    }
    copies_commit();
}

template <int GROUPS, int... KINDS> DEVICE void take_rows_through(const rows_launch &launch)
{
    const row_span rows = {block_index() * launch.rows, launch.rows, uniform_warp_index(), launch.scores};
    keep_ops(launch);
    const bool early = await_parameters(launch.parameters_ready, launch.step);
    if (early)
        start_imports(launch, rows.first, IMPORT_PARAMETERS);
    follow_last_launch();
    const step now = *launch.step;
    start_imports(launch, rows.first, IMPORT_ROWS | (early ? 0 : IMPORT_PARAMETERS));
    copies_wait<0>();
    run_row_ops<GROUPS, KINDS...>(launch, rows, now, [](float *to, auto floats) {
        *reinterpret_cast<decltype(floats) *>(to) = floats;
    });
}

#endif
