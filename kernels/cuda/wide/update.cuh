/* What becomes of a gradient. A tile that has summed the whole batch applies it at once. One that has a split
 * of the batch stores a partial, and a later launch sums those in their order. Either way, the new weights
 * are also packed for the next step. */
#ifndef SNN_KERNELS_CUDA_WIDE_UPDATE_CUH
#define SNN_KERNELS_CUDA_WIDE_UPDATE_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/wide/strip.cuh"

DEVICE int64_t weight_count(const layer_parameters &layer)
{
    return (int64_t)layer.units * layer.pitch;
}

DEVICE float *partial_of(const layer_parameters &layer, int split)
{
    return layer.partials + split * (weight_count(layer) + layer.units);
}

/* Updates the parameters at offset(i) in the layer by quads[i], which then become their new weights. */
template <int COUNT, class F>
DEVICE void update_quads(const weight_update &how, const layer_parameters &layer, const step &now,
                         float4 (&quads)[COUNT], F offset)
{
    float *weights = how.slots.weights + layer.offset, *first = how.slots.first + layer.offset,
          *second = how.slots.second + layer.offset;
    parameter_quad parameters[COUNT];
    UNROLL
    for (int i = 0; i < COUNT; i++)
        parameters[i] =
            load_parameters(how.optimizer, weights + offset(i), first + offset(i), second + offset(i));
    optimize_quads(how.optimizer, now, parameters, quads);
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        store_parameters(how.optimizer, parameters[i], weights + offset(i), first + offset(i),
                         second + offset(i));
        quads[i] = parameters[i].weight;
    }
    if (!how.slots.average)
        return;
    float *average = how.slots.average + layer.offset;
    float4 averages[COUNT]; /* all loaded before any is stored, so that the loads overlap */
    UNROLL
    for (int i = 0; i < COUNT; i++)
        averages[i] = quad_at(average + offset(i));
    UNROLL
    for (int i = 0; i < COUNT; i++)
        quad_at(average + offset(i)) = average_quad(now, averages[i], quads[i]);
}

/* Sums of halves cannot overflow a float, so `sum` is finite if all its terms are. */
DEVICE void check_gradient(const weight_update &how, float sum)
{
    if (how.scale && !isfinite(sum))
        how.scale->overflowed = 1;
}

DEVICE void store_partial(const weight_update &how, const layer_parameters &layer, int split, const strip &of,
                          const strip_pairs &pairs)
{
    float sum = 0;
    each_pair_in({partial_of(layer, split), layer.pitch}, layer.units, of, [&](int i, float2 &place) {
        place = pairs.of[i];
        sum += pairs.of[i].x + pairs.of[i].y;
    });
    check_gradient(how, sum);
}

/* Half a strip at a time: that is as many parameters as there are registers for. */
DEVICE void update_strip(const weight_update &how, const layer_parameters &layer, const step &now,
                         const strip &of)
{
    constexpr int COUNT = STRIP_QUADS / 2;
    char *corner = element(layer.weights, of.row, of.column);
    NO_UNROLL
    for (int first = 0; first < STRIP_QUADS; first += COUNT) {
        float4 quads[COUNT];
        UNROLL
        for (int i = 0; i < COUNT; i++)
            quads[i] = own_quad(of, first + i);
        update_quads(how, layer, now, quads, [&](int i) { return quad_offset(of, layer.pitch, first + i); });
        store_packed(layer.weights, quads, [&](int i) {
            return corner + first * 2 * LINE_BYTES + within_square(quad_row(i), quad_column());
        });
    }
}

/* Lanes 0, 1, 16 and 17 end with a quad each of the warp's 16 units. */
DEVICE void update_biases(const weight_update &how, const layer_parameters &layer, const step &now,
                          const float4 (&units)[2], int first_unit, int split)
{
    const bool odd = lane_index() % 2;
    float4 quads[1] = {(odd ? units[1] : units[0]) + shuffle_quad(odd ? units[0] : units[1], 1)};
    UNROLL
    for (int distance = 2; distance < 16; distance *= 2)
        quads[0] = quads[0] + shuffle_quad(quads[0], distance);
    if (low_bits(lane_index(), 4) > 1 || first_unit >= layer.units)
        return;
    const int64_t offset = weight_count(layer) + first_unit + lane_index() / 16 * 8 + 4 * odd;
    check_gradient(how, (quads[0].x + quads[0].y) + (quads[0].z + quads[0].w));
    if (layer.partials)
        quad_at(partial_of(layer, split) + offset) = quads[0];
    else
        update_quads(how, layer, now, quads, [&](int) { return offset; });
}

/* The tiles of the first inputs also sum the biases' gradient. */
template <int WIDTH, class Multiply>
DEVICE void gradient_tile(const weight_update &how, const wide_tile &tile, float *strips, Multiply multiply)
{
    const layer_parameters &layer = how.layers[tile.job];
    const step now = *how.step;
    const bool with_biases = layer.biased && tile.n == 0 && (tile.height == TALLEST_TILE || !has_sums(tile));
    tile_sums<WIDTH> sums;
    multiply(sums, with_biases);
    if (with_biases)
        update_biases(how, layer, now, sums.units,
                      (tile.m + own_square(tile)) * SQUARE + low_bits(warp_index(), 2) * STRIP_ROWS,
                      tile.split);
    if (!has_sums(tile))
        return;

    NO_UNROLL
    for (int square = 0; square < tile.width; square++) {
        const strip of = strip_of(strips, tile, square);
        const strip_pairs pairs = take_square(sums, square, [](int, float2 pair) { return pair; });
        if (layer.partials) {
            store_partial(how, layer, tile.split, of, pairs);
            continue;
        }
        fill_strip(of, pairs);
        if (lies_within(of, layer.units, layer.pitch))
            update_strip(how, layer, now, of);
    }
}

DEVICE float4 sum_splits(const layer_parameters &layer, int64_t offset)
{
    constexpr int AT_ONCE = 16;
    float4 sum = quad_of(0);
    NO_UNROLL
    for (int first = 0; first < layer.splits; first += AT_ONCE) {
        float4 terms[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            terms[i] = first + i < layer.splits ? quad_at(partial_of(layer, first + i) + offset) : quad_of(0);
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            sum = sum + terms[i];
    }
    return sum;
}

/* A thread owns one quad of a layer's parameters. */
DEVICE void apply_partials(const wide_update_launch &launch)
{
    const weight_update &how = launch.update;
    follow_last_launch();
    const step now = *how.step;
    if (how.scale && block_index() == 0 && thread_index() == 0)
        how.scale[1] = next_loss_scale(how.scale[0]);
    int job = 0;
    while (block_index() >= launch.ends[job])
        job++;
    const layer_parameters &layer = how.layers[job];
    const int offset =
        4 * ((block_index() - (job ? launch.ends[job - 1] : 0)) * BLOCK_THREADS + thread_index());
    if (offset >= weight_count(layer) + (layer.biased ? layer.units : 0))
        return;

    float4 quads[1] = {sum_splits(layer, offset)};
    if (how.scale && how.scale->overflowed)
        return;
    if (how.scale)
        quads[0] = quads[0] * quad_of(1 / loss_factor(how.scale, &now));
    update_quads(how, layer, now, quads, [&](int) { return offset; });
    if (offset < weight_count(layer))
        store_packed(layer.weights, offset / layer.pitch, offset % layer.pitch, quads[0]);
}

#endif
