/* Trains many models in one launch. A team of blocks, which is a cluster, owns a model for all of its steps.
 *
 * Each block owns a slice of every layer's weights, and the layers take turns in how they are sliced. Under a
 * layer that is sliced by units, a block takes the whole input and makes a slice of the output. That is just
 * what it needs for the next layer, which is sliced by inputs, and for which it makes one part of a sum. The
 * parts go through the L2 cache, and each block adds them all up. The backward pass mirrors this, so no
 * weight ever travels, and a team meets about once for each layer. */
#include "kernels/cuda/ensemble/matmuls.cuh"
#include "kernels/cuda/row_ops.cuh"

DEVICE task *own_tasks()
{
    return reinterpret_cast<task *>(&own_state() + 1);
}

DEVICE void take_tasks(const ensemble_member &own, team_rank at)
{
    copy_in(own_tasks(), own.tasks + at.rank * own.task_count, own.task_count, at);
    NO_UNROLL
    for (int i = thread_index(); i < own.task_count; i += TEAM_THREADS)
        for (region &each : own_tasks()[i].regions)
            if (each.shared)
                each.at = shared_memory() + each.shared;
    sync_block();
}

/* The place of a quad, counted along the rows of a task's result. */
struct quad_place {
    int row, column;
};

DEVICE quad_place place_of(int quad, divisor run)
{
    const int row = quotient(quad, run);
    return {row, 4 * (quad - row * run.value)};
}

/* Moves the weights that stay in shared memory, there or back. */
DEVICE void move_kept(const ensemble_member &own, bool back)
{
    NO_UNROLL
    for (const task *t = own_tasks(); t < own_tasks() + own.keep_count; t++) {
        const region from = back ? t->out : t->in, to = back ? t->in : t->out;
        NO_UNROLL
        for (int quad = thread_index(); quad < t->m * t->n / 4; quad += TEAM_THREADS) {
            const quad_place at = place_of(quad, t->run);
            quad_at(element(to, at.row, at.column)) = quad_at(element(from, at.row, at.column));
        }
    }
}

/* Asks for the rest of 16 rows, two lanes to a row, while their first columns are under way. */
DEVICE void prefetch_inputs(const examples &from, uint32_t example, int first, int end)
{
    const int size = (int)value_size(from.type), each = 64 / size;
    const char *row = static_cast<const char *>(from.inputs) + (size_t)example * from.pitch * (size_t)size;
    NO_UNROLL
    for (int column = first + lane_index() / GRAIN * each; column < end; column += 2 * each)
        prefetch(row + (size_t)column * (size_t)size);
}

/* Takes raw columns through the input stage. Inlined, its doubles would slow every other task. */
DEVICE_OUTLINED void gather_encoded(const task &t, const examples &from, uint32_t example, int top, int first,
                                    int end, int live_rows)
{
    prefetch_inputs(from, example, 0, (int)from.stage.columns);
    NO_UNROLL
    for (int column = first + lane_index(); column - lane_index() < end; column += WARP)
        encode_column<GRAIN>(from, example, t.first_column + column, live_rows, [&](int i, float input) {
            if (column < end)
                *element(t.out, top + i, column) = input;
        });
}

DEVICE void gather_plain(const task &t, const examples &from, uint32_t example, int top, int first, int end,
                         int live_rows)
{
    prefetch_inputs(from, example, t.first_column + first + WARP,
                    min(t.first_column + end, t.epilogue.width));
    NO_UNROLL
    for (int column = first + lane_index(); column - lane_index() < end; column += WARP) {
        const raw_column<GRAIN> inputs =
            load_column<GRAIN>(from, example, t.first_column + column, t.epilogue.width, live_rows);
        float *to = element(t.out, top, column);
        const size_t pitch = (uint32_t)t.out.pitch;
        if (column < end)
            put_column(inputs, from, [&](int i, float input) { to[(size_t)i * pitch] = input; });
    }
}

/* A job is 16 rows of some columns. The first in its rows also takes their targets, two lanes to a row. */
DEVICE void run_gather(const task &t, const examples &from, const step &now, const uint32_t *order)
{
    const int columns = (quotient(t.n + t.run.value - 1, t.run) + WARP - 1) / WARP * WARP;
    NO_UNROLL
    for (int job = uniform_warp_index(); job < t.m / GRAIN * t.run.value; job += TEAM_WARPS) {
        const int top = GRAIN * quotient(job, t.run), first = (job - top / GRAIN * t.run.value) * columns;
        const int end = min(first + columns, t.n), row = top + lane_index() % GRAIN,
                  half = lane_index() / GRAIN;
        const uint32_t example = order[row];
        const auto target = [&](int column) {
            return row >= (int)now.rows ? 0
                   : column < t.k       ? from.targets[(size_t)example * (size_t)t.k + (size_t)column]
                                        : row_weight(from, now, example);
        };
        const float early = first == 0 ? target(half) : 0; /* under way together with the inputs */
        if (from.stage.ops)
            gather_encoded(t, from, example, top, first, end, (int)now.rows - top);
        else
            gather_plain(t, from, example, top, first, end, (int)now.rows - top);
        NO_UNROLL
        for (int column = half; first == 0 && column <= t.k; column += 2)
            *element(t.other, row, column) = column == half ? early : target(column);
    }
}

/* Quads that a thread takes through an epilogue at once, with all their loads under way. */
enum { AT_ONCE = 5 };

/* The parts are dense, so `first` and the quads after it need no row and column. */
DEVICE void sum_parts(float4 (&sums)[AT_ONCE], const task &t, int first, int odd_offset)
{
    const int count = t.m * t.n / 4;
    NO_UNROLL
    for (int part = 0; part < t.k; part += 2) {
        const float *even = t.in.at + (odd_offset + part * t.part_floats + 4 * first),
                    *odd = even + t.part_floats;
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const bool live = first + i * TEAM_THREADS < count;
            const size_t at = (size_t)i * 4 * TEAM_THREADS;
            sums[i] = sums[i] + ((live ? quad_at(even + at) : quad_of(0)) +
                                 (live && part + 1 < t.k ? quad_at(odd + at) : quad_of(0)));
        }
    }
}

/* Most sums only go through a ReLU, forward or back. With no branch between its quads, their loads overlap.
 */
DEVICE void put_plain(float4 (&sums)[AT_ONCE], const task &t, int first)
{
    const region out = t.out, other = t.other;
    const epilogue how = t.epilogue;
    const divisor run = t.run;
    const int count = t.m * t.n / 4;
    const float least = how.pointwise.activation == SNN_RELU ? 0 : -INFINITY;
    UNROLL
    for (int i = 0; other.at && i < AT_ONCE; i++) {
        const quad_place at = place_of(first + i * TEAM_THREADS, run);
        const bool live = first + i * TEAM_THREADS < count;
        sums[i] =
            activate_backward(how, sums[i], live ? quad_at(element(other, at.row, at.column)) : quad_of(0));
    }
    UNROLL
    for (int i = 0; i < AT_ONCE; i++) {
        const quad_place at = place_of(first + i * TEAM_THREADS, run);
        if (first + i * TEAM_THREADS < count)
            quad_at(element(out, at.row, at.column)) =
                zip(sums[i], quad_of(least), [](float x, float low) { return x < low ? low : x; });
    }
}

DEVICE void run_epilogue(const task &t, const step &now, int odd_offset)
{
    const region out = t.out, saved = t.saved, other = t.other;
    const epilogue how = t.epilogue;
    const divisor run = t.run;
    const int count = t.m * t.n / 4;
    const bool reduced = t.k > 1;
    const bool plain = reduced && !saved.at && how.pointwise.dropout == 0 &&
                       (how.pointwise.activation == SNN_RELU || how.pointwise.activation == SNN_IDENTITY);
    if (reduced)
        sync_cluster();
    NO_UNROLL
    for (int first = thread_index(); first < count; first += AT_ONCE * TEAM_THREADS) {
        float4 sums[AT_ONCE] = {};
        if (reduced)
            sum_parts(sums, t, first, odd_offset);
        if (plain) {
            put_plain(sums, t, first);
            continue;
        }
        NO_UNROLL
        for (int quad = first; quad < min(count, first + AT_ONCE * TEAM_THREADS); quad += TEAM_THREADS) {
            const quad_place at = place_of(quad, run);
            float4 x = reduced ? sums[0] : quad_at(element(t.in, at.row, at.column));
            x = other.at ? activate_backward(how, x, quad_at(element(other, at.row, at.column))) : x;
            const quad_and_derivative y = apply_pointwise(how, now, at.row, t.first_column + at.column, x);
            quad_at(element(out, at.row, at.column)) = y.value;
            if (saved.at)
                quad_at(element(saved, at.row, at.column)) = y.derivative;
            UNROLL
            for (int i = 1; i < AT_ONCE; i++) /* so that one copy of the code above serves them all */
                sums[i - 1] = sums[i];
        }
    }
}

/* Two lanes own a row. */
DEVICE void run_loss(const task &t, snn_loss loss)
{
    enum { LANES = 2 };
    float sum = 0;
    NO_UNROLL
    for (int row = thread_index() / LANES; row < t.m; row += TEAM_THREADS / LANES) {
        const float *logits = element(t.in, row, 0), *targets = element(t.other, row, 0);
        const row_shape shape = {t.epilogue.width, t.n};
        sum +=
            weighted_loss_row<LANES>(shape, loss, logits, targets, targets[t.k], element(t.out, row, 0)).loss;
    }
    note_loss(lane_index() % LANES == 0 ? sum : 0);
}

/* `index` is the step's, in the window. */
DEVICE void run_task(const task &t, const ensemble_member &own, int index)
{
    const step &now = own_state().steps[index];
    const int odd_offset = index % 2 * t.odd_offset;
    switch (t.kind) {
    case TASK_EPILOGUE:
        return run_epilogue(t, now, odd_offset);
    case TASK_GATHER:
        return run_gather(t, own.examples, now, own.order + index * own.rows);
    case TASK_LOSS:
        return run_loss(t, own.loss);
    case TASK_FORWARD:
    case TASK_BACK:
    case TASK_UPDATE:
    case TASK_KEEP: /* never part of a step */
        return run_matmul(t, own, now, odd_offset);
    }
}

KERNEL(train_ensemble, ensemble_launch, TEAM_THREADS)
{
    const team_rank at = team_rank_in(launch, TEAM_THREADS);
    const ensemble_member &own = take_member(launch, at);
    take_tasks(own, at);
    move_kept(own, false);
    NO_UNROLL
    for (int step = 0; step < own.steps; step++) {
        if (step % TEAM_WINDOW == 0)
            open_window(own, step, at);
        NO_UNROLL
        for (int i = own.keep_count; i < own.task_count; i++) {
            run_task(own_tasks()[i], own, step % TEAM_WINDOW);
            sync_block();
            count_cycles(keeps_time(own), own_tasks()[i].cycles);
        }
        if (at.rank == 0 && warp_index() == TEAM_WARPS - 1)
            report_loss(own, step, TEAM_WARPS);
    }
    move_kept(own, true);
    NO_UNROLL
    for (int i = own.keep_count; own.counters && at.rank == 0 && thread_index() == 0 && i < own.task_count;
         i++)
        own.counters[own_tasks()[i].op] += own_tasks()[i].cycles;
}
