/* What the blocks of every team do alike. */
#ifndef SNN_KERNELS_CUDA_ENSEMBLE_TEAM_CUH
#define SNN_KERNELS_CUDA_ENSEMBLE_TEAM_CUH

#include "kernels/cuda/ensemble/launches.h"
#include "kernels/cuda/epilogue.cuh"

DEVICE block_state &own_state()
{
    return *reinterpret_cast<block_state *>(shared_memory());
}

/* Where a block stands in its team. */
struct team_rank {
    int rank, team_blocks, threads;
};

DEVICE team_rank team_rank_in(const ensemble_launch &launch, int threads)
{
    return {block_index() % launch.team_blocks, launch.team_blocks, threads};
}

/* Every thread of the block makes the call. A load from the host's memory takes microseconds, so a thread has
 * several under way. */
template <class T> DEVICE void copy_in(T *to, const T *from, int count, team_rank at)
{
    constexpr int IN_FLIGHT = 4;
    const int words = count * (int)(sizeof(T) / 4);
    NO_UNROLL
    for (int first = thread_index(); first < words; first += IN_FLIGHT * at.threads) {
        uint32_t loaded[IN_FLIGHT];
        UNROLL
        for (int i = 0, word = first; i < IN_FLIGHT; i++, word += at.threads)
            loaded[i] = word < words ? reinterpret_cast<const uint32_t *>(from)[word] : 0;
        UNROLL
        for (int i = 0, word = first; i < IN_FLIGHT; i++, word += at.threads)
            if (word < words)
                reinterpret_cast<uint32_t *>(to)[word] = loaded[i];
    }
    sync_block();
}

DEVICE const ensemble_member &take_member(const ensemble_launch &launch, team_rank at)
{
    if (thread_index() == 0)
        own_state().counted_until = cycles();
    copy_in(&own_state().member, launch.members[block_index() / launch.team_blocks], 1, at);
    return own_state().member;
}

DEVICE void sync_team(team_rank at)
{
    if (at.team_blocks > 1)
        sync_cluster();
    else
        sync_block();
}

/* Does what example_at() would for each row of a window, and gives a row that is not live any example. Rows
 * take different numbers of rounds of permute(), so a lane goes on to its next row as soon as it can. */
DEVICE void shuffle_window(const ensemble_member &own, int steps, team_rank at)
{
    const int rows = own.rows, first = at.rank * at.threads + thread_index(),
              stride = at.team_blocks * at.threads;
    const uint32_t count = own.examples.count, half_bits = feistel_half_bits(count);
    const int onward_steps = stride / rows, onward_rows = stride % rows;
    uint32_t *order = own.order, position = 0;
    bool found = true;
    NO_UNROLL
    for (int index = first / rows, row = first % rows; index < steps;) {
        const step &now = own_state().steps[index];
        position = !found ? position : row < (int)now.rows ? now.first + (uint32_t)row : 0;
        const uint32_t moved = feistel(now.order_key, position, half_bits);
        position = now.order_key ? moved : position;
        found = position < count;
        if (found)
            order[index * rows + row] = position;
        row += found ? onward_rows : 0;
        index += (found ? onward_steps : 0) + (row >= rows);
        row -= row >= rows ? rows : 0;
    }
    if (const uint32_t *subset = own.examples.subset)
        for (int line = first; line < steps * rows; line += stride)
            order[line] = subset[order[line]];
}

/* Readies a window of steps from `first` on. */
DEVICE void open_window(const ensemble_member &own, int first, team_rank at)
{
    const int steps = min((int)TEAM_WINDOW, own.steps - first);
    copy_in(own_state().steps, own.schedule + first, steps, at);
    shuffle_window(own, steps, at);
    sync_team(at);
}

/* Whether this thread counts the cycles of its block. */
DEVICE bool keeps_time(const ensemble_member &own)
{
    return thread_index() == 0 && own.counters;
}

/* Adds the cycles since the last call to `spent`. */
DEVICE void count_cycles(bool timekeeper, uint32_t &spent)
{
    if (timekeeper) {
        const uint32_t now = cycles();
        spent += now - own_state().counted_until;
        own_state().counted_until = now;
    }
}

/* A lane's column of ROWS rows of a batch, as the dataset has it. */
template <int ROWS> struct raw_column {
    uint32_t raw[ROWS];
    float scale, shift;
    int live_rows;
};

/* Does not wait for its loads. Lane i knows the example in row i. */
template <int ROWS>
DEVICE raw_column<ROWS> load_column(const examples &from, uint32_t example, int column, int width,
                                    int live_rows)
{
    const int read = min(column, width - 1);
    raw_column<ROWS> it = {{},
                           from.scale ? from.scale[read] : 1,
                           from.scale ? from.shift[read] : 0,
                           column < width ? live_rows : 0};
    const auto load = [&](const auto *inputs) {
        /* In bytes, and from a start that the compiler cannot take apart, an address is one instruction. */
        const char *start = (const char *)opaque((const float *)(inputs + read));
        const uint32_t pitch = opaque((uint32_t)(from.pitch * value_size(from.type)));
        UNROLL
        for (int i = 0; i < ROWS; i++)
            it.raw[i] = *(decltype(inputs))(start + (size_t)bits_of(shuffle(float_from(example), i)) * pitch);
    };
    if (from.type == VALUES_BYTE)
        load(static_cast<const uint8_t *>(from.inputs));
    else
        load(static_cast<const uint32_t *>(from.inputs));
    return it;
}

/* Calls put(row, input) with each, scaled; or with zero beyond the width and the live rows. */
template <int ROWS, class F> DEVICE void put_column(const raw_column<ROWS> &it, const examples &from, F put)
{
    const auto all = [&](auto value_of) {
        UNROLL
        for (int i = 0; i < ROWS; i++)
            put(i, i < it.live_rows ? value_of(it.raw[i]) * it.scale + it.shift : 0);
    };
    if (from.type == VALUES_BYTE)
        all([](uint32_t raw) { return (float)raw; });
    else
        all([](uint32_t raw) { return float_from(raw); });
}

/* Does the work of both where the examples are raw columns. All lanes call it. */
template <int ROWS, class F>
DEVICE void encode_column(const examples &from, uint32_t example, int column, int live_rows, F put)
{
    const uint32_t input = min((uint32_t)column, from.stage.width - 1);
    const column_op *op = column_op_of(&from.stage, input);
    constexpr int IN_FLIGHT = 4;
    NO_UNROLL
    for (int first = 0; first < ROWS; first += IN_FLIGHT) {
        double raw[IN_FLIGHT];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++)
            raw[i] = column_op_operand(&from, bits_of(shuffle(float_from(example), first + i)), op);
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const bool live = first + i < live_rows && input == (uint32_t)column;
            put(first + i,
                live ? column_op_value(op, column_op_table(&from.stage, op), raw[i], input - op->first) : 0);
        }
    }
}

/* A row's share of the step's loss. */
DEVICE float row_weight(const examples &from, const step &now, uint32_t example)
{
    return from.weights ? now.share * from.weights[example] : now.share;
}

/* Each warp leaves its sum in shared memory, and after a barrier one warp reports them. */
DEVICE void note_loss(float loss)
{
    loss = row_sum(loss, WARP);
    if (lane_index() == 0)
        own_state().losses[warp_index()] = loss;
}

DEVICE void report_loss(const ensemble_member &own, int step, int warps)
{
    const float sum = row_sum(own_state().losses[lane_index() & (warps - 1)], warps);
    if (lane_index() == 0)
        own.scores[step].loss = sum;
}

#endif
