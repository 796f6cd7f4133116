/* The two ends of a prediction whose network takes several launches: the caller's raw rows become the batch,
 * and the last value becomes the caller's answers. */
#include "kernels/cuda/batches.cuh"

/* A thread owns one quad of the batch, and takes its values from input(row, i). Rows of padding are left as
 * they are, since no other row sees them. */
template <class F> DEVICE void fill_batch(const encode_launch &launch, F input)
{
    const int item = block_index() * BLOCK_THREADS + thread_index(), quads = launch.batch.pitch / 4;
    const int row = item / quads, column = 4 * (item % quads);
    if (row < (int)launch.prediction.examples.rows)
        quad_at(element(launch.batch, row, column)) =
            gathered_quad(launch.fourier, column, launch.width, [&](int i) { return input((size_t)row, i); });
}

KERNEL(encode_rows, encode_launch, BLOCK_THREADS)
{
    const examples &from = launch.prediction.examples;
    const column_op *op = from.stage.ops;
    fill_batch(launch, [&](size_t row, int i) { return encoded_input(from, row, i, op); });
}

/* Without the input stage's registers, more loads are under way at once. */
KERNEL(scale_rows, encode_launch, BLOCK_THREADS)
{
    const examples &from = launch.prediction.examples;
    const input_rules *rules = launch.prediction.input_rules;
    fill_batch(launch, [&](size_t row, int i) {
        const float raw = static_cast<const float *>(from.inputs)[row * from.pitch + (size_t)i];
        return rules ? input_by(rules, i, raw) : raw;
    });
}

/* A thread owns one answer. */
KERNEL(answer_rows, answer_launch, BLOCK_THREADS)
{
    const prediction &to = launch.prediction;
    const int item = block_index() * BLOCK_THREADS + thread_index();
    const int row = item / launch.width, column = item % launch.width;
    follow_last_launch();
    if (row >= (int)to.examples.rows)
        return;
    give_answer(to, &to.outputs[item], column, *element(launch.outputs, row, column));
}
