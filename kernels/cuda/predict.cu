/* The two ends of a prediction whose network takes several launches: the caller's raw rows become the batch,
 * and the last value becomes the caller's answers. */
#include "kernels/cuda/batches.cuh"

/* A thread owns one quad of the batch. Rows of padding are left as they are, since no other row sees them. */
KERNEL(encode_rows, encode_launch, BLOCK_THREADS)
{
    const int item = block_index() * BLOCK_THREADS + thread_index(), quads = launch.batch.pitch / 4;
    const int row = item / quads, column = 4 * (item % quads);
    if (row >= (int)launch.prediction.examples.rows)
        return;
    const examples &from = launch.prediction.examples;
    const input_rule *rules = launch.prediction.input_rules;
    const column_op *op = from.stage.ops;
    const auto encoded = [&](int input) { return encoded_input(from, (size_t)row, input, op); };
    const auto scaled = [&](int input) {
        const float raw = static_cast<const float *>(from.inputs)[(size_t)row * from.pitch + (size_t)input];
        return rules ? input_by(rules[input], raw) : raw;
    };
    quad_at(element(launch.batch, row, column)) =
        op ? gathered_quad(launch.fourier, column, launch.width, encoded)
           : gathered_quad(launch.fourier, column, launch.width, scaled);
}

/* A thread owns one answer. */
KERNEL(answer_rows, answer_launch, BLOCK_THREADS)
{
    const prediction &to = launch.prediction;
    const int item = block_index() * BLOCK_THREADS + thread_index();
    const int row = item / launch.width, column = item % launch.width;
    if (row >= (int)to.examples.rows)
        return;
    const float output = *element(launch.outputs, row, column);
    put_answer(&to.outputs[item], to.averaged,
               to.output_rules ? answer_by(to.output_rules[column], output) : output);
}
