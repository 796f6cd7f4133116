/* A worker that has only the output layer, of up to 16 units. That is too little for the tensor cores to
 * repay their detours through shared memory, so this keeps it in registers.
 *
 * A thread owns one quad of one row's inputs, and that quad of each unit's weights. The warps of a row each
 * take HEAD_SEGMENT inputs, and meet once to add their sums. Lane (g, t) keeps unit i ^ 2g in place i. So
 * when lanes trade halves of their places, each gives the upper half, and ends with units 2g and 2g + 1. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_HEAD_CUH
#define SNN_KERNELS_CUDA_RESIDENT_HEAD_CUH

#include "kernels/cuda/resident/send.cuh"
#include "kernels/cuda/staged/dense_rows.cuh"

struct head_weights {
    float4 quads[GRAIN];
    float2 biases;
};

DEVICE walk walk_head(const row_span &rows, int pitch)
{
    const int column = rows.warp / rows.count * HEAD_SEGMENT + 4 * lane_index();
    return {rows.warp & (rows.count - 1), column, rows.count, column < pitch, 1};
}

DEVICE head_weights load_head(const row_op &forward, const walk &mine)
{
    const int unit = 2 * lane_g();
    head_weights weights;
    UNROLL
    for (int i = 0; i < GRAIN; i++)
        weights.quads[i] = quad_at(element(forward.weights.shared, i ^ unit, mine.count ? mine.column : 0));
    weights.biases =
        make_float2(*element(forward.other.shared, unit, 0), *element(forward.other.shared, unit + 1, 0));
    return weights;
}

/* This warp's share of units 2g and 2g + 1. */
DEVICE float2 sum_segment(const head_weights &weights, float4 input)
{
    float sums[GRAIN];
    UNROLL
    for (int i = 0; i < GRAIN; i++) {
        const float4 w = weights.quads[i];
        sums[i] = fmaf(w.w, input.w, fmaf(w.z, input.z, fmaf(w.y, input.y, w.x * input.x)));
    }
    UNROLL
    for (int kept = GRAIN / 2; kept >= 2; kept /= 2) {
        UNROLL
        for (int i = 0; i < GRAIN / 2; i++)
            if (i < kept)
                sums[i] += shuffle_xor(sums[i + kept], 2 * kept);
    }
    return make_float2(row_sum(sums[0], 4), row_sum(sums[1], 4));
}

DEVICE float4 head_backward(const head_weights &weights, float2 gradient)
{
    float4 even = quad_of(gradient.x) * weights.quads[0], odd = quad_of(gradient.y) * weights.quads[1];
    UNROLL
    for (int i = 2; i < GRAIN; i += 2) {
        even = multiply_add(weights.quads[i], shuffle_xor(gradient.x, 2 * i), even);
        odd = multiply_add(weights.quads[i + 1], shuffle_xor(gradient.y, 2 * i), odd);
    }
    return even + odd;
}

/* Takes the block's rows forward, through the loss and back. Each thread has put its own quad of the inputs
 * in shared memory, and each warp's sums replace the start of its own. */
DEVICE void run_head(const dataflow_launch &launch, const row_span &rows, const walk &mine,
                     const head_weights &weights, uint32_t tag)
{
    const row_op &forward = launch.rows.ops[0], &back = launch.rows.ops[1];
    const int row = rows.first + mine.row, unit = 2 * lane_g(), segment = mine.column - 4 * lane_index();
    sync_warp(); /* Lanes leave a poll apart, and shuffles among lanes that are apart take 4,000 cycles. */
    const float4 input = mine.count ? quad_at(element(forward.in.shared, mine.row, mine.column)) : quad_of(0);
    const float4 saved = mine.count && back.epilogue.combine == COMBINE_MULTIPLY
                             ? quad_at(element(back.other.shared, mine.row, mine.column))
                             : input;
    if (mine.count)
        send(element(launch.activated, row, mine.column), input, tag);
    const float4 derivatives = activate_backward(back.epilogue, quad_of(1), saved);
    float *const below = const_cast<float *>(opaque(element(back.out.global, row, mine.column)));
    const bool busy = segment < forward.in_pitch, writes = lane_t() == 0;
    float *sums = element(forward.in.shared, mine.row, unit);
    const float2 part = sum_segment(weights, input);
    sync_warp();
    if (busy && writes)
        pair_at(sums + segment) = part;
    sync_block();
    if (!busy)
        return;

    float2 outputs = weights.biases;
    UNROLL
    for (int at = 0; at < WARPS * HEAD_SEGMENT; at += HEAD_SEGMENT)
        outputs = outputs + (at < forward.in_pitch ? pair_at(sums + at) : make_float2(0, 0));
    const pair_loss loss = take_loss(forward, element(forward.saved.shared, mine.row, 0), outputs);
    const float4 sum = head_backward(weights, loss.gradient) * derivatives;
    if (mine.count)
        send(below, sum, tag); /* first, since the step waits for it */
    if (!writes || segment != 0)
        return;
    send(element(forward.out.global, row, unit), loss.gradient, tag);
    if (loss.has_total)
        rows.scores[row].loss = loss.total;
}

#endif
