/* The output layer. It is narrow, so every block gets all the parts of its sums and takes the loss itself,
 * which saves an exchange. The parts travel without their padding, as [block][row][quad]. */
#ifndef SNN_KERNELS_CUDA_MESH_LOSS_CUH
#define SNN_KERNELS_CUDA_MESH_LOSS_CUH

#include "kernels/cuda/mesh/slices.cuh"
#include "kernels/cuda/row_ops.cuh"

DEVICE int output_pitch(const mesh_layer &layer)
{
    return (layer.width + 3) & ~3;
}

DEVICE int output_floats(const mesh_layer &layer)
{
    return GRAIN * own_model().row_tiles.value * output_pitch(layer);
}

/* Neighbouring lanes hold a row's outputs, a quad each. */
struct output_quad {
    int column, width;
    int lanes; /* that hold any */
};

/* Both call keep(the gradient), and then return the row's loss in its first lane. */
template <class Keep>
DEVICE float cross_entropy_quad(output_quad quad, float4 z, const float *targets, Keep keep)
{
    const float2 target = pair_at(targets);
    const bool known = is_class(target.x, quad.width);
    const float weight = known ? target.y : 0;
    const int live = quad.width - quad.column, wanted = (known ? (int)target.x : 0) - quad.column;
    z = make_float4(live > 0 ? z.x : -INFINITY, live > 1 ? z.y : -INFINITY, live > 2 ? z.z : -INFINITY,
                    live > 3 ? z.w : -INFINITY);
    const float top = row_max(fmaxf(fmaxf(z.x, z.y), fmaxf(z.z, z.w)), quad.lanes);
    const float4 powers = zip(z, z, [&](float x, float) { return expf(x - top); });
    const float sum = row_sum((powers.x + powers.y) + (powers.z + powers.w), quad.lanes);
    const auto derivative = [&](float power, int i) {
        return weight * cross_entropy_derivative(power / sum, i == wanted);
    };
    keep(make_float4(derivative(powers.x, 0), derivative(powers.y, 1), derivative(powers.z, 2),
                     derivative(powers.w, 3)));
    const float right =
        (wanted == 0 ? z.x : 0) + (wanted == 1 ? z.y : 0) + (wanted == 2 ? z.z : 0) + (wanted == 3 ? z.w : 0);
    return weight * cross_entropy({top, sum}, row_sum(right, quad.lanes));
}

DEVICE quad_and_derivative output_losses(snn_loss loss, float4 z, float4 targets)
{
    const value_and_derivative y[] = {output_loss(loss, z.x, targets.x), output_loss(loss, z.y, targets.y),
                                      output_loss(loss, z.z, targets.z), output_loss(loss, z.w, targets.w)};
    return {make_float4(y[0].value, y[1].value, y[2].value, y[3].value),
            make_float4(y[0].derivative, y[1].derivative, y[2].derivative, y[3].derivative)};
}

template <class Keep>
DEVICE float elementwise_loss_quad(snn_loss loss, output_quad quad, float4 z, const float *targets, Keep keep)
{
    const float4 wanted = quad_at(targets + (quad.column < quad.width ? quad.column : 0));
    const float weight = targets[quad.width] / loss_divisor(loss, (uint32_t)unknown(quad.width));
    const quad_and_derivative terms =
        loss == SNN_LOSS_MSE ? output_losses(SNN_LOSS_MSE, z, wanted) : output_losses(loss, z, wanted);
    keep(terms.derivative * quad_of(weight));
    const float4 values = live_part(terms.value, quad.width - quad.column);
    return weight * row_sum((values.x + values.y) + (values.z + values.w), quad.lanes);
}

/* From the parts of the outputs, which are there after wait(), to the rows' scores and the layer's delta. */
template <class Wait>
DEVICE void take_loss(const mesh_block &block, const mesh_layer &layer, int targets, row_score *scores,
                      Wait wait)
{
    const mesh_header &model = own_model();
    const int lanes_log2 = model.loss_lanes_log2, rows = GRAIN * model.row_tiles.value;
    if (block.warp * WARP >> lanes_log2 >= rows)
        return wait();

    const slice_parts parts = layer.sums;
    const snn_loss loss = model.loss;
    const int pitch = output_pitch(layer), floats = rows * pitch;
    const output_quad quad = {4 * low_bits(thread_index(), lanes_log2), layer.width, pitch >> 2};
    const int rows_left = model.batch - block.first_row, target_pitch = model.window_targets.pitch;
    const int read = quad.column < quad.width ? quad.column : 0;
    const int delta = quad.column < layer.slice ? layer.delta + (quad.column & -GRAIN) * rows : NOWHERE;
    const float4 biases = shared_quad(layer.biases + read);
    const epilogue activation = {COMBINE_NOTHING, 0, layer.runs[0].pointwise, quad.width};
    wait();
    NO_UNROLL
    for (int row = thread_index() >> lanes_log2; row < rows; row += threads_of(block) >> lanes_log2) {
        const float4 sums = add_quads(biases, parts.at + row * pitch + read, parts.count, floats);
        const quad_and_derivative z = apply_activation(activation, read, sums);
        const float *wanted = shared_memory() + (targets + row * target_pitch);
        const auto keep = [&](float4 gradient) {
            const int in_tiles =
                (row & -GRAIN) * GRAIN + place_in_tile({row & (GRAIN - 1), quad.column & (GRAIN - 1)});
            if (delta != NOWHERE)
                store_at(delta + in_tiles,
                         live_part(gradient * z.derivative, row < rows_left ? quad.width - quad.column : 0));
        };
        const float total = loss == SNN_LOSS_CROSS_ENTROPY
                                ? cross_entropy_quad(quad, z.value, wanted, keep)
                                : elementwise_loss_quad(loss, quad, z.value, wanted, keep);
        if (quad.column == 0 && block.rank == 0 && row < rows_left)
            scores[block.first_row + row].loss = total;
    }
}

#endif
