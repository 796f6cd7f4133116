/* Carves up a block's shared memory:
 *
 *     | step | weights | biases | their gradient | a tile's values and derivatives | its targets | raw rows |
 *
 * Where warpgroups multiply, the weights and the values come last instead, as sheets. */
#include "runtime/cuda/streaming/streaming.h"

enum { WORD = sizeof(float), SWIZZLE_BYTES = 8 * LINE_BYTES };

struct carver {
    size_t words; /* given out so far */
    bool halved;
};

static struct patch carve(struct carver *carver, size_t rows, size_t pitch)
{
    const struct patch patch = {(int)carver->words, (int)pitch};
    carver->words += rows * pitch;
    return patch;
}

/* The last layer's outputs are floats in every precision. */
static size_t output_pitch(const struct carver *carver, const struct streaming_launch *arguments, int index)
{
    return pitch_for((size_t)arguments->layers[index].units,
                     carver->halved && index < arguments->layer_count - 1);
}

static void keep_every_value(struct carver *carver, size_t rows, struct streaming_launch *arguments)
{
    struct patch in = carve(carver, rows, pitch_for((size_t)arguments->layers[0].inputs, carver->halved));
    for (int i = 0; i < arguments->layer_count; i++) {
        struct streamed_layer *layer = &arguments->layers[i];
        layer->in = in;
        layer->out = in = carve(carver, rows, output_pitch(carver, arguments, i));
        layer->saved = layer->saves_derivatives ? carve(carver, rows, (size_t)in.pitch) : in;
    }
}

/* Each of two places has one pitch for all its values, so that a warp's rows never cover another's. */
static void alternate_values(struct carver *carver, size_t rows, struct streaming_launch *arguments)
{
    size_t pitches[2] = {pitch_for((size_t)arguments->layers[0].inputs, carver->halved), 0};
    for (int i = 0; i < arguments->layer_count; i++)
        pitches[(i + 1) % 2] = larger(pitches[(i + 1) % 2], output_pitch(carver, arguments, i));
    const struct patch even = carve(carver, rows, pitches[0]), odd = carve(carver, rows, pitches[1]);
    for (int i = 0; i < arguments->layer_count; i++) {
        arguments->layers[i].in = i % 2 ? odd : even;
        arguments->layers[i].out = i % 2 ? even : odd;
    }
}

/* Only the two ends of the network have patches. */
static void keep_inputs_and_outputs(struct carver *carver, size_t rows, struct streaming_launch *arguments)
{
    struct streamed_layer *first = arguments->layers, *last = first + arguments->layer_count - 1;
    first->in = carve(carver, rows, pitch_for((size_t)first->inputs, true));
    last->out = carve(carver, rows, pitch_for((size_t)last->units, false));
    last->saved = last->saves_derivatives ? carve(carver, rows, (size_t)last->out.pitch) : last->out;
}

static int carve_sheet(size_t *end, size_t rows, int columns)
{
    const size_t start = *end;
    *end += rows * divide_up((size_t)columns, SQUARE) * LINE_BYTES;
    return (int)start;
}

/* Lays the sheets out after `words`, and returns the block's bytes. The weights come first, as a matmul
 * reads whole squares of those. */
static size_t carve_sheets(size_t words, size_t rows, struct streaming_launch *arguments)
{
    struct streamed_layer *const first = arguments->layers, *const last = first + arguments->layer_count - 1;
    size_t end = round_up(words * WORD, SWIZZLE_BYTES);
    for (struct streamed_layer *layer = first; layer <= last; layer++)
        layer->sheets.weights = carve_sheet(&end, (size_t)layer->units, layer->inputs);
    int in = arguments->input_stage.sheets.saved = carve_sheet(&end, rows, first->inputs);
    for (struct streamed_layer *layer = first; layer <= last; layer++) {
        layer->sheets.in = in;
        layer->sheets.out = in = carve_sheet(&end, rows, layer->units);
        layer->sheets.saved =
            layer->saves_derivatives && layer < last ? carve_sheet(&end, rows, layer->units) : in;
    }
    return end + SWIZZLE_BYTES; /* which aligning the start may cost */
}

static size_t block_bytes(size_t words, struct tiling tiling, struct streaming_launch *arguments)
{
    return tiling.by_warpgroups ? carve_sheets(words, tiling.rows, arguments) : words * WORD;
}

/* The raw rows are left out if they do not fit. */
size_t snni_carve_shared_memory(const struct site *site, struct tiling tiling,
                                struct streaming_launch *arguments)
{
    const struct plan *plan = site->plan;
    const size_t rows = tiling.rows;
    struct carver carver = {sizeof(struct step_input) / WORD, is_halved(plan->request.precision)};
    const int weights =
        carve(&carver, !tiling.by_warpgroups, (size_t)arguments->weight_count >> carver.halved).offset;
    const int biases = carve(&carver, 2, (size_t)arguments->bias_count).offset;
    for (int i = 0; i < arguments->layer_count; i++) {
        struct streamed_layer *layer = &arguments->layers[i];
        layer->weights = (struct patch){weights + (layer->stored_at >> carver.halved),
                                        layer->stored_pitch >> carver.halved};
        layer->biases = biases + (int)first_dense(plan)[i].biases - arguments->weight_count;
    }
    if (!is_training(site)) {
        alternate_values(&carver, rows, arguments);
        return carver.words * WORD;
    }
    (tiling.by_warpgroups ? keep_inputs_and_outputs : keep_every_value)(&carver, rows, arguments);
    arguments->input_stage.saved = arguments->layers[0].in;
    arguments->targets = carve(&carver, rows, pitch_for((size_t)arguments->target_width + 1, false));
    const size_t raw_pitch = round_up((size_t)arguments->inputs, 4);
    const bool room =
        block_bytes(carver.words + rows * raw_pitch, tiling, arguments) <= plan->device.gpu.shared_bytes;
    arguments->raw = room && !has_grid(plan) ? carve(&carver, rows, raw_pitch) : (struct patch){NOWHERE, 0};
    return block_bytes(carver.words, tiling, arguments);
}
