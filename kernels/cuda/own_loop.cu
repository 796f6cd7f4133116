/* The ends of a step on a caller's own batch, which do on the device what runtime/train/batch.c does on the
 * host. A few neighbouring threads own a row, unless a kernel says otherwise.
 *
 * One value that is not finite would spread to every weight, and nobody waits to refuse it. So its row
 * is left out. */
#include "kernels/cuda/own_loop.h"

#include "kernels/cuda/quad.cuh"

DEVICE int own_item()
{
    return block_index() * BLOCK_THREADS + thread_index();
}

DEVICE int own_row(const batch_launch &launch)
{
    return own_item() >> launch.lanes_log2;
}

/* Calls visit(column) for this thread's columns of a row. */
template <class F> DEVICE void each_column(const batch_launch &launch, int width, F visit)
{
    NO_UNROLL
    for (int column = low_bits(thread_index(), launch.lanes_log2); column < width;
         column += 1 << launch.lanes_log2)
        visit(column);
}

DEVICE void clear_row(const batch_launch &launch, matrix of)
{
    each_column(launch, of.pitch, [&](int column) { *element(of, own_row(launch), column) = 0; });
}

/* Every lane of the warp makes the call. */
DEVICE bool whole_row_is(const batch_launch &launch, bool sound)
{
    return row_max(sound ? 0 : 1, 1 << launch.lanes_log2) == 0;
}

DEVICE target_scale scale_of(const batch_units &units, int output)
{
    return units.scales ? units.scales[output] : target_scale{0, 1};
}

DEVICE bool is_left_out(const encoded_batch &batch, int row)
{
    return batch.weights && batch.weights[row] == 0;
}

/* This and the next return whether this thread's values are sound. */
DEVICE bool encode_inputs(const batch_launch &launch, int row)
{
    const encoded_batch &batch = launch.batch;
    examples raw = {};
    raw.inputs = launch.from;
    raw.stage = batch.units.stage;
    raw.pitch = raw.stage.columns;
    bool sound = true;
    each_column(launch, (int)raw.stage.columns,
                [&](int column) { sound &= !isinf(launch.from[(size_t)row * raw.pitch + (size_t)column]); });
    each_column(launch, sound ? (int)raw.stage.width : 0, [&](int input) {
        const size_t at = (size_t)row * raw.stage.width + (size_t)input;
        if (!raw.stage.ops) {
            batch.inputs[at] = launch.from[at];
        } else {
            const column_op *op = column_op_of(&raw.stage, (uint32_t)input);
            batch.inputs[at] = column_op_value(op, column_op_table(&raw.stage, op),
                                               column_op_operand(&raw, (size_t)row, op), input - op->first);
            if (batch.derivatives)
                batch.derivatives[at] = input_derivative(&raw, (size_t)row, op, (uint32_t)input);
        }
        sound &= isfinite(batch.inputs[at]);
    });
    return sound;
}

DEVICE bool encode_targets(const batch_launch &launch, int row)
{
    const batch_units &units = launch.batch.units;
    const int width = launch.batch.target_width;
    bool sound = true;
    each_column(launch, width, [&](int column) {
        const int64_t at = (int64_t)row * width + column;
        const float raw = launch.raw_targets[units.classes ? row : at];
        float &target = launch.batch.targets[at];
        if (units.classes) { /* One target is the class itself, even that of a single output. */
            target = width == 1 ? raw : raw == (float)column ? 1 : 0;
            sound &= raw >= 0 && raw < (float)units.classes && raw == floorf(raw);
        } else {
            const target_scale scale = scale_of(units, column);
            target = (float)((raw - scale.offset) / scale.scale);
            sound &= raw >= units.least_target && raw <= units.most_target && isfinite(target);
        }
    });
    return sound;
}

/* Encodes the raw inputs `from` and the `raw_targets`, and puts the step in its place. */
KERNEL(take_batch, batch_launch, BLOCK_THREADS)
{
    const encoded_batch &batch = launch.batch;
    const int row = own_row(launch);
    const bool live = row < (int)launch.step.rows;
    if (own_item() == 0)
        *launch.step_place = launch.step;
    const bool sound =
        whole_row_is(launch, !live || (encode_inputs(launch, row) && encode_targets(launch, row)));
    if (live && low_bits(thread_index(), launch.lanes_log2) == 0)
        batch.weights[row] = sound ? 1 : 0;
    if (sound)
        return;
    clear_row(launch, {batch.inputs, (int)batch.units.stage.width});
    clear_row(launch, {batch.targets, batch.target_width});
    set_flag(batch.faulty);
}

/* One thread copies the loss `from` its place, if there is somewhere `to`. */
KERNEL(give_loss, batch_launch, BLOCK_THREADS)
{
    if (own_item() != 0)
        return;
    if (launch.to)
        *launch.to = *launch.batch.faulty ? NAN : *launch.from;
    *launch.batch.faulty = 0;
    if (!isfinite(*launch.from))
        set_flag(launch.batch.diverged);
}

/* From the `value` of the outputs `to` the caller's. */
KERNEL(give_outputs, batch_launch, BLOCK_THREADS)
{
    const int row = own_row(launch), width = (int)launch.batch.units.outputs;
    each_column(launch, row < (int)launch.step.rows ? width : 0, [&](int column) {
        const target_scale scale = scale_of(launch.batch.units, column);
        const float answer = (float)(*element(launch.value, row, column) * scale.scale + scale.offset);
        *element(matrix{launch.to, width}, row, column) = is_left_out(launch.batch, row) ? NAN : answer;
        if (launch.batch.diverged && !isfinite(*element(launch.value, row, column)))
            set_flag(launch.batch.diverged);
    });
}

/* `from` the caller's gradient of the outputs to all `value_rows` of the `value`. Puts the step in its place.
 */
KERNEL(take_gradient, batch_launch, BLOCK_THREADS)
{
    const int row = own_row(launch), width = (int)launch.batch.units.outputs;
    const bool live = row < (int)launch.step.rows && !is_left_out(launch.batch, row);
    if (own_item() == 0)
        *launch.step_place = launch.step;
    bool sound = true;
    each_column(launch, row < launch.value_rows ? launch.value.pitch : 0, [&](int column) {
        float &gradient = *element(launch.value, row, column);
        gradient = live && column < width ? (float)(launch.from[(int64_t)row * width + column] *
                                                    scale_of(launch.batch.units, column).scale)
                                          : 0;
        sound &= isfinite(gradient);
    });
    if (!whole_row_is(launch, sound))
        clear_row(launch, launch.value);
}

/* By one of the network's inputs, which may have become Fourier features. */
DEVICE float gradient_by(const batch_launch &launch, int row, uint32_t input)
{
    const uint32_t octaves = launch.fourier.octaves;
    if (!octaves)
        return *element(launch.value, row, (int)input);
    float sum = 0;
    for (uint32_t octave = 0; octave < octaves; octave++) {
        const int column = (int)(2 * (input * octaves + octave));
        const float *wave = element(launch.gathered, row, column),
                    *gradient = element(launch.value, row, column);
        sum += FULL_TURN * fourier_frequency(launch.fourier, octave) *
               (gradient[0] * wave[1] - gradient[1] * wave[0]);
    }
    return sum;
}

/* From the `value` of the `gathered` batch's gradient `to` that of the raw inputs. A thread owns a row, as
 * several inputs may add to one column. */
KERNEL(give_input_gradient, batch_launch, BLOCK_THREADS)
{
    const input_stage &stage = launch.batch.units.stage;
    const int row = own_item();
    if (row >= (int)launch.step.rows)
        return;
    float *to = element(matrix{launch.to, (int)stage.columns}, row, 0);
    for (uint32_t column = 0; column < stage.columns; column++)
        to[column] = stage.ops ? 0 : gradient_by(launch, row, column);
    if (!stage.ops || is_left_out(launch.batch, row))
        return;
    const float *derivatives = element(matrix{launch.batch.derivatives, (int)stage.width}, row, 0);
    for (const column_op *op = stage.ops; op < stage.ops + stage.op_count; op++)
        for (uint32_t input = op->first; input < op->first + op->width; input++)
            to[op->column] += gradient_by(launch, row, input) * derivatives[input];
}

/* A thread owns a quad. */
KERNEL(move_slot, slot_launch, BLOCK_THREADS)
{
    const int64_t at = 4 * (int64_t)own_item();
    if (own_item() < launch.quads)
        quad_at(launch.to + at) =
            quad_at(launch.from + at) + (launch.adds ? quad_at(launch.to + at) : quad_of(0));
}
