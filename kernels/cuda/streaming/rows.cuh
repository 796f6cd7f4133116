/* The two ends of a tile's way through the network: its rows in, and its loss or its answers out.
 *
 * Here each warp has an equal run of the tile's rows, and its first lanes one of them each. */
#ifndef SNN_KERNELS_CUDA_STREAMING_ROWS_CUH
#define SNN_KERNELS_CUDA_STREAMING_ROWS_CUH

#include "kernels/cuda/batches.cuh"
#include "kernels/cuda/row_ops.cuh"
#include "kernels/cuda/streaming/layers.cuh"

/* Eight lanes move STRIP columns of a row, so a warp takes its rows four at a time. */
enum { ROW_LANES = 8, ROWS_AT_ONCE = WARP / ROW_LANES, TURNS = STRIP / ROWS_AT_ONCE };

DEVICE int warp_rows(const block_place &at)
{
    return tile_rows(at) / WARPS;
}

DEVICE bool has_row(const block_place &at)
{
    return lane_index() < warp_rows(at);
}

/* In the tile. */
DEVICE int own_row(const block_place &at)
{
    return at.warp * warp_rows(at) + lane_index();
}

DEVICE bool is_in_batch(const block_place &at)
{
    return has_row(at) && at.first_row + own_row(at) < at.rows;
}

/* ---- In ---- */

/* Rows past the batch's last repeat it, and count for nothing. */
DEVICE uint32_t own_example(const block_place &at)
{
    const step_input &now = block_input();
    return example_at(&now.examples, &now.step, (uint32_t)min(at.first_row + own_row(at), at.rows - 1));
}

/* Where the rows start that a lane helps to move, in device memory or in shared memory. */
struct lane_rows {
    const char *of[TURNS];
};

DEVICE bool has_turn(const block_place &at, int turn)
{
    return ROWS_AT_ONCE * turn < warp_rows(at);
}

/* The first of them, in the tile. */
DEVICE int first_moved_row(const block_place &at)
{
    return at.warp * warp_rows(at) + lane_index() / ROW_LANES;
}

/* In an array with a row of `pitch` bytes for each example. */
DEVICE lane_rows rows_in(const void *array, uint32_t pitch, uint32_t example)
{
    lane_rows rows;
    UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const float owners = shuffle(float_from(example), ROWS_AT_ONCE * turn + lane_index() / ROW_LANES);
        rows.of[turn] = static_cast<const char *>(array) + (uint64_t)bits_of(owners) * pitch;
    }
    return rows;
}

DEVICE lane_rows rows_of_inputs(uint32_t example)
{
    const examples &from = block_input().examples;
    return rows_in(from.inputs, (uint32_t)from.pitch * (from.type == VALUES_BYTE ? 1 : sizeof(float)),
                   example);
}

/* Starts copying the warp's rows, RUN floats at a time. Neighbouring lanes share a row, since each row that
 * an instruction touches costs a few cycles. */
template <int RUN> DEVICE void copy_rows(const block_place &at, patch to, const lane_rows &rows, int width)
{
    NO_UNROLL
    for (int column = RUN * (lane_index() % ROW_LANES); column < width; column += RUN * ROW_LANES) {
        float *first = element(to, first_moved_row(at), column);
        UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            const float *from = reinterpret_cast<const float *>(rows.of[turn]) + column;
            if (RUN == 4 && has_turn(at, turn))
                copy_async(first + ROWS_AT_ONCE * turn * to.pitch, from);
            else if (has_turn(at, turn))
                copy_float_async(first + ROWS_AT_ONCE * turn * to.pitch, from);
        }
    }
}

DEVICE bool has_whole_quads(const streaming_launch &launch)
{
    const examples &from = block_input().examples;
    return (launch.inputs | from.pitch | (uintptr_t)from.inputs / sizeof(float)) % 4 == 0;
}

/* Whether rows are copied to `raw` a turn ahead. All blocks gather at the same time, and would wait for each
 * other's share of the memory's bandwidth as well as for its latency. Bytes have no alignment to copy by,
 * and raw columns are few. */
DEVICE bool copies_ahead(const streaming_launch &launch)
{
    const examples &from = block_input().examples;
    return launch.raw.offset != NOWHERE && uniform(from.type == VALUES_FLOAT && !from.stage.ops);
}

/* Starts those copies. The end of a row's last quad is zeros. */
DEVICE void fetch_inputs(const block_place &at, uint32_t example)
{
    const streaming_launch &launch = at.launch;
    const lane_rows rows = rows_of_inputs(example);
    if (has_whole_quads(launch))
        return copy_rows<4>(at, launch.raw, rows, launch.inputs);
    copy_rows<1>(at, launch.raw, rows, launch.inputs);
    NO_UNROLL
    for (int column = launch.inputs; has_row(at) && column % 4; column++)
        *element(launch.raw, own_row(at), column) = 0;
}

/* The same for the targets and the weights. */
DEVICE void fetch_targets(const block_place &at, uint32_t example)
{
    const streaming_launch &launch = at.launch;
    const examples &from = block_input().examples;
    const int width = launch.target_width;
    copy_rows<1>(at, launch.targets, rows_in(from.targets, width * sizeof(float), example), width);
    if (has_row(at) && from.weights)
        copy_float_async(element(launch.targets, own_row(at), width), from.weights + example);
    else if (has_row(at))
        *element(launch.targets, own_row(at), width) = 1;
}

/* Four values, or zeros for those from `count` on. */
template <class T> DEVICE float4 up_to(const T *values, int count)
{
    return make_float4(count > 0 ? values[0] : 0, count > 1 ? values[1] : 0, count > 2 ? values[2] : 0,
                       count > 3 ? values[3] : 0);
}

/* The lane's quad of each of its rows. All the loads leave before any is waited for. */
DEVICE void load_raw(const block_place &at, uint32_t example, bool copied, int column, float4 (&quads)[TURNS])
{
    const streaming_launch &launch = at.launch;
    const int count = launch.inputs - column;
    const auto load_all = [&](auto load) {
        UNROLL
        for (int turn = 0; turn < TURNS; turn++)
            quads[turn] = load(turn, has_turn(at, turn) ? count : 0);
    };
    if (copied) {
        const float *first = element(launch.raw, first_moved_row(at), column);
        return load_all([&](int turn, int left) {
            return left > 0 ? quad_at(first + ROWS_AT_ONCE * turn * launch.raw.pitch) : quad_of(0);
        });
    }
    const lane_rows rows = rows_of_inputs(example);
    const auto floats = [&](int turn) { return reinterpret_cast<const float *>(rows.of[turn]) + column; };
    if (block_input().examples.type == VALUES_BYTE)
        load_all([&](int turn, int) {
            return up_to(reinterpret_cast<const uint8_t *>(rows.of[turn]) + column, count);
        });
    else if (!has_whole_quads(launch))
        load_all([&](int turn, int) { return up_to(floats(turn), count); });
    else
        load_all([&](int turn, int left) { return left > 0 ? quad_at(floats(turn)) : quad_of(0); });
}

/* Zeros in the padding stay zeros. */
DEVICE void scale_raw(const streaming_launch &launch, int column, float4 (&quads)[TURNS])
{
    const examples &from = block_input().examples;
    const int count = launch.inputs - column;
    if (launch.input_rules && count > 0) {
        const input_rules rules = launch.input_rules[column >> 2];
        UNROLL
        for (float4 &quad : quads)
            quad = make_float4(input_by(&rules, 0, quad.x), input_by(&rules, 1, quad.y),
                               input_by(&rules, 2, quad.z), input_by(&rules, 3, quad.w));
    } else if (from.scale) {
        const float4 scale = up_to(from.scale + column, count), shift = up_to(from.shift + column, count);
        UNROLL
        for (float4 &quad : quads)
            quad = quad * scale + shift;
    }
}

template <number_format FORMAT>
DEVICE void gather_inputs(const block_place &at, uint32_t example, bool copied)
{
    const streaming_launch &launch = at.launch;
    NO_UNROLL
    for (int start = 0; start < launch.layers[0].inputs; start += STRIP) {
        const int column = start + 4 * (lane_index() % ROW_LANES);
        float4 quads[TURNS];
        load_raw(at, example, copied, column, quads);
        scale_raw(launch, column, quads);
        const patch to = part_of<FORMAT>(launch.layers[0].in, first_moved_row(at), column);
        UNROLL
        for (int turn = 0; turn < TURNS; turn++)
            if (has_turn(at, turn))
                store_quad<FORMAT>(element(to, ROWS_AT_ONCE * turn, 0), quads[turn]);
    }
}

/* `op` is that of encoded_input(), or NULL without a stage. */
DEVICE float one_input(const examples &from, const input_rules *rules, uint32_t example, int input,
                       const column_op *&op)
{
    const float raw = op ? encoded_input(from, example, input, op) : scaled_input(from, example, input);
    return rules ? input_by(rules, input, raw) : raw;
}

/* A few inputs make many features, so a lane does its own row. */
template <number_format FORMAT>
DEVICE void gather_features(const block_place &at, uint32_t example, bool copied)
{
    const streaming_launch &launch = at.launch;
    const patch to = part_of<FORMAT>(launch.layers[0].in, own_row(at), 0);
    examples from = block_input().examples;
    if (copied)
        from.inputs = element(launch.raw, own_row(at), 0), example = 0;
    const column_op *op = from.stage.ops;
    int column = 0;
    NO_UNROLL
    for (int i = 0; i < launch.inputs; i++) {
        const float input = one_input(from, launch.input_rules, example, i, op);
        UNROLL_TWICE
        for (uint32_t octave = 0; octave < launch.fourier.octaves; octave++, column += 2) {
            const wave pair = wave_at(input * fourier_frequency(launch.fourier, octave));
            store_pair<FORMAT>(cell<FORMAT>(to, 0, column), pair.sine, pair.cosine);
        }
    }
    NO_UNROLL
    for (; column < launch.layers[0].inputs; column += 2)
        store_pair<FORMAT>(cell<FORMAT>(to, 0, column), 0, 0);
}

/* A few columns make many inputs, most of them zeros, so here too a lane does its own row. */
template <number_format FORMAT> DEVICE void gather_columns(const block_place &at, uint32_t example)
{
    const examples &from = block_input().examples;
    const patch to = part_of<FORMAT>(at.launch.layers[0].in, own_row(at), 0);
    prefetch(static_cast<const char *>(from.inputs) + example * from.pitch * value_size(from.type));
    NO_UNROLL
    for (int column = 0; column < at.launch.layers[0].inputs; column += 4)
        store_quad<FORMAT>(cell<FORMAT>(to, 0, column), quad_of(0));
    NO_UNROLL
    for (const column_op *op = from.stage.ops; op < from.stage.ops + from.stage.op_count; op++) {
        const double raw = column_op_operand(&from, example, op);
        const input_span span = column_op_span(op, raw);
        NO_UNROLL
        for (uint32_t i = span.begin; i < span.end; i++)
            store_over_zero<FORMAT>(to, (int)(op->first + i),
                                    column_op_value(op, column_op_table(&from.stage, op), raw, i));
    }
}

template <number_format FORMAT> DEVICE void gather(const block_place &at, uint32_t example, bool copied)
{
    if (!at.launch.fourier.octaves && (copied || uniform(!block_input().examples.stage.ops)))
        gather_inputs<FORMAT>(at, example, copied);
    else if (has_row(at) && at.launch.fourier.octaves)
        gather_features<FORMAT>(at, example, copied);
    else if (has_row(at))
        gather_columns<FORMAT>(at, example);
}

/* ---- Out. A lane with a row makes these calls. ---- */

DEVICE const streamed_layer &last_layer(const streaming_launch &launch)
{
    return launch.layers[launch.layer_count - 1];
}

DEVICE row_shape output_shape(const streaming_launch &launch)
{
    return {last_layer(launch).epilogue.width, last_layer(launch).epilogue.width};
}

DEVICE row_score score_row(const block_place &at, const float *targets, float weight, float *gradient)
{
    return weighted_loss_row<1>(output_shape(at.launch), at.launch.loss,
                                element(last_layer(at.launch).out, own_row(at), 0), targets,
                                block_input().step.share * weight, gradient);
}

/* Replaces the row's outputs by `factor` times the gradient before the last activation. Returns its loss. */
template <number_format FORMAT> DEVICE float take_loss(const block_place &at, float factor)
{
    const streamed_layer &last = last_layer(at.launch);
    float *outputs = element(last.out, own_row(at), 0);
    const float *saved = element(last.saved, own_row(at), 0);
    const float *targets = element(at.launch.targets, own_row(at), 0);
    const row_score score =
        score_row(at, targets, is_in_batch(at) ? targets[at.launch.target_width] : 0, outputs);
    NO_UNROLL
    for (int first = 0; first < last.units; first += GRAIN) {
        float4 quads[GRAIN / 4];
        UNROLL
        for (int i = 0; i < GRAIN / 4; i++)
            quads[i] = quad_at(outputs + first + 4 * i) * quad_of(factor) *
                       (last.saves_derivatives ? quad_at(saved + first + 4 * i) : quad_of(1));
        UNROLL
        for (int i = 0; i < GRAIN / 4; i++)
            store_quad<FORMAT>(cell<FORMAT>(last.out, own_row(at), first + 4 * i), quads[i]);
    }
    return score.loss;
}

/* Scores the row, and applies the softmax or sigmoid. */
DEVICE row_score end_row(const block_place &at, uint32_t example)
{
    const streaming_launch &launch = at.launch;
    const row_shape shape = output_shape(launch);
    float *outputs = element(last_layer(launch).out, own_row(at), 0);
    row_score score = {0, 0};
    const examples &from = block_input().examples;
    if (launch.loss != SNN_LOSS_AUTO && from.targets && is_in_batch(at))
        score = score_row(at, from.targets + (uint64_t)example * (uint32_t)launch.target_width,
                          from.weights ? from.weights[example] : 1, nullptr);
    if (launch.ending == END_SIGMOID)
        fill_columns<1>(outputs, shape, [&](int i) { return sigmoid(outputs[i]); });
    else if (launch.ending != END_PLAIN)
        softmax_row<1>(shape, launch.ending == END_LOG_SOFTMAX, outputs, outputs);
    return score;
}

/* ---- And all lanes make these. ---- */

DEVICE void store_outputs(const block_place &at)
{
    const streaming_launch &launch = at.launch;
    const int first = at.warp * warp_rows(at), width = launch.output_width.value;
    const int rows = min(warp_rows(at), at.rows - at.first_row - first);
    UNROLL_TWICE
    for (int item = lane_index(); item < max(rows, 0) * width; item += WARP) {
        const int down = quotient(item, launch.output_width), column = item - down * width;
        give_answer(launch, element(launch.outputs, at.first_row + first + down, column), column,
                    *element(last_layer(launch).out, first + down, column));
    }
}

DEVICE void store_score(const block_place &at, row_score own)
{
    const row_score sum = {row_sum(own.loss, WARP), row_sum(own.hit, WARP)};
    if (lane_index() == 0 && at.launch.loss != SNN_LOSS_AUTO)
        at.launch.scores[block_index() * WARPS + at.warp] = sum;
}

#endif
