/* The launches of the streaming strategy. A block's shared memory:
 *
 *     | step | weights | biases | their gradient | a tile's values and derivatives | its targets | raw rows |
 */
#include "runtime/cuda/streaming/streaming.h"

enum { WORD = sizeof(float), RESERVED_BYTES = 1024 /* that the driver takes for each block */ };

static enum ending ending_of(const struct op *op)
{
    if (op->kind == OP_SOFTMAX)
        return op->logarithm ? END_LOG_SOFTMAX : END_SOFTMAX;
    return op->kind == OP_POINTWISE && op->pointwise.activation == SNN_SIGMOID ? END_SIGMOID : END_PLAIN;
}

/* ---- Shared memory ---- */

struct carver {
    size_t words; /* given out so far */
    bool halved;
};

/* An odd number of quads keeps matmuls free of bank conflicts. */
static size_t pitch_for(size_t columns, bool halved)
{
    return round_up(columns >> halved, 4) | 4;
}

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

/* Returns the bytes. The raw rows are left out if they do not fit. */
static size_t carve_shared_memory(const struct site *site, size_t rows, struct streaming_launch *arguments)
{
    const struct plan *plan = site->plan;
    struct carver carver = {sizeof(struct step_input) / WORD, is_halved(plan->request.precision)};
    const int weights = carve(&carver, 1, (size_t)arguments->weight_count >> carver.halved).offset;
    const int biases = carve(&carver, 2, (size_t)arguments->bias_count).offset;
    for (int i = 0; i < arguments->layer_count; i++) {
        const struct layer *layer = &plan->layers[i + 1];
        arguments->layers[i].weights = (struct patch){weights + (int)(layer->weights >> carver.halved),
                                                      (int)(layer->pitch >> carver.halved)};
        arguments->layers[i].biases = biases + (int)layer->biases - arguments->weight_count;
    }
    if (!is_training(site)) {
        alternate_values(&carver, rows, arguments);
        return carver.words * WORD;
    }
    keep_every_value(&carver, rows, arguments);
    arguments->targets = carve(&carver, rows, pitch_for((size_t)arguments->target_width + 1, false));
    const size_t raw_pitch = round_up((size_t)arguments->inputs, 4);
    const bool room = (carver.words + rows * raw_pitch) * WORD <= plan->device.gpu.shared_bytes;
    arguments->raw = room ? carve(&carver, rows, raw_pitch) : (struct patch){NOWHERE, 0};
    return carver.words * WORD;
}

/* ---- Layers ---- */

static size_t padded_units(const struct plan *plan, uint32_t number)
{
    const size_t units = plan->layers[number].fan_out;
    return number == plan->layer_count && units <= GRAIN ? GRAIN : round_up(units, STRIP);
}

void snni_stream_lay_out(struct plan *plan)
{
    const bool halved = is_halved(plan->request.precision);
    size_t floats = 0;
    for (uint32_t number = 1; number <= plan->layer_count; number++) {
        struct layer *layer = &plan->layers[number];
        layer->pitch = (uint32_t)pitch_for(round_up(layer->fan_in, STRIP), halved) << halved;
        layer->weights = floats;
        floats += padded_units(plan, number) * layer->pitch;
    }
    for (uint32_t number = 1; number <= plan->layer_count; number++) {
        plan->layers[number].biases = floats;
        floats += padded_units(plan, number);
    }
    plan->slot_floats = round_up(floats, WARP);
}

static struct streamed_layer streamed_layer(const struct site *site, uint32_t number)
{
    const struct layer *layer = &site->plan->layers[number];
    const struct op *op = &site->program->ops[number];
    const bool last = number == site->plan->layer_count, relu = op->pointwise.activation == SNN_RELU;
    /* The last layer's gradient replaces its outputs before their derivatives could be read off them. */
    const bool saves = is_training(site) && (op->saved != NONE || (relu && last));
    return (struct streamed_layer){.inputs = (int)round_up(layer->fan_in, STRIP),
                                   .units = (int)padded_units(site->plan, number),
                                   .biased = layer->biased,
                                   .plain_relu = is_plain_relu(op),
                                   .saves_derivatives = saves,
                                   .epilogue = {.combine = saves  ? COMBINE_MULTIPLY
                                                           : relu ? COMBINE_WHERE_POSITIVE
                                                                  : COMBINE_NOTHING,
                                                .scale = 1 / (1 - op->pointwise.dropout),
                                                .pointwise = op->pointwise,
                                                .width = (int)layer->fan_out}};
}

/* False if there are too many. */
static bool list_panels(const struct plan *plan, struct streaming_launch *arguments)
{
    for (int i = 0; i < arguments->layer_count; i++) {
        struct streamed_layer *layer = &arguments->layers[i];
        const int corner = (int)plan->layers[i + 1].weights, pitch = (int)plan->layers[i + 1].pitch;
        layer->first_panel = arguments->panel_count;
        for (int input = 0; input < layer->inputs; input += STRIP)
            for (int unit = 0; unit < layer->units; unit += GRAIN) {
                if (arguments->panel_count == MAX_PANELS)
                    return false;
                arguments->panels[arguments->panel_count++] =
                    (struct panel){unit, input, corner + unit * pitch + input, pitch};
            }
        layer->end_panel = arguments->panel_count;
    }
    return true;
}

/* ---- Launches ---- */

static struct step_input *site_step_input(const struct site *site)
{
    return site_scratch(site, STEP_INPUTS, site->step * sizeof(struct step_input));
}

static struct matrix site_gradients(const struct site *site)
{
    return (struct matrix){site_scratch(site, BLOCK_GRADIENTS, 0), (int)site->plan->slot_floats};
}

/* The fewest that need no more turns than all the device's would: each more has a gradient to sum. */
static uint32_t blocks_for(const struct site *site, const struct launch *launch, size_t rows)
{
    const struct gpu_device *gpu = &site->plan->device.gpu;
    const bool paired = !is_training(site) && is_halved(site->plan->request.precision) &&
                        2 * launch->shared_bytes + RESERVED_BYTES <= gpu->shared_bytes;
    const size_t tiles =
        divide_up(rows, (size_t)STRIP << ARGUMENTS_OF(launch, struct streaming_launch)->strips_log2);
    return (uint32_t)divide_up(tiles, divide_up(tiles, (size_t)gpu->multiprocessors << paired));
}

const char *snni_stream_launch(const struct site *site, uint32_t tile_rows, struct launch *launch)
{
    static const enum cuda_kernel kernels[PRECISIONS][2] = {
        [PRECISION_FP32] = {KERNEL_infer_stream_fp32, KERNEL_train_stream_fp32},
        [PRECISION_TF32] = {KERNEL_infer_stream_tf32, KERNEL_train_stream_tf32},
        [PRECISION_BF16] = {KERNEL_infer_stream_bf16, KERNEL_train_stream_bf16},
        [PRECISION_FP16] = {KERNEL_infer_stream_fp16, KERNEL_train_stream_fp16}};
    static const char too_large[] = "the weights and a tile of rows do not fit this GPU's shared memory";
    const struct plan *plan = site->plan;
    const struct program *program = site->program;
    if (plan->slot_floats > plan->device.gpu.shared_bytes)
        return too_large; /* and no offset below overflows */
    struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    *arguments =
        (struct streaming_launch){.input = site_step_input(site),
                                  .fourier = program->fourier,
                                  .inputs = (int)program->inputs,
                                  .strips_log2 = log2_of(tile_rows / STRIP),
                                  .layer_count = (int)plan->layer_count,
                                  .slot = snni_site_slots(site).weights,
                                  .weight_count = (int)plan->layers[1].biases,
                                  .bias_count = (int)(plan->slot_floats - plan->layers[1].biases),
                                  .loss = plan->request.loss,
                                  .target_width = snni_gpu_target_width(plan, program),
                                  .scores = snni_site_scores(site),
                                  .gradients = site_gradients(site),
                                  .scale = snni_site_loss_scale(site),
                                  .ending = ending_of(&program->ops[program->op_count - 1]),
                                  .outputs = snni_site_value(site, program->output),
                                  .output_width = divisor_of((int)plan->layers[plan->layer_count].fan_out)};
    for (uint32_t number = 1; number <= plan->layer_count; number++)
        arguments->layers[number - 1] = streamed_layer(site, number);
    if (is_training(site) && !list_panels(plan, arguments))
        return "a block's registers hold the gradient of 32,768 weights at most, padding included";
    const size_t bytes = carve_shared_memory(site, tile_rows, arguments);
    if (bytes > plan->device.gpu.shared_bytes)
        return too_large;

    /* A window's first step would read its step_input too early. */
    set_grid(launch, kernels[plan->request.precision][is_training(site)],
             site->step > 0 ? BLOCKS_FOLLOW : BLOCKS_APART, 0, bytes);
    launch->blocks = blocks_for(site, launch, program->rows);
    return NULL;
}

void snni_reduce_launch(const struct site *site, uint32_t parts, struct launch *launch)
{
    set_grid(launch, KERNEL_reduce_gradients, BLOCKS_FOLLOW,
             divide_up(site->plan->slot_floats / 4, REDUCED_QUADS), (size_t)WARPS * REDUCED_QUADS * 4 * WORD);
    *ARGUMENTS_OF(launch, struct reduce_launch) =
        (struct reduce_launch){.input = site_step_input(site),
                               .gradients = site_gradients(site),
                               .parts = (int)parts,
                               .optimizer = site->plan->request.optimizer,
                               .slots = snni_site_slots(site),
                               .scale = snni_site_loss_scale(site)};
}

bool snni_streaming_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    if (stage->kernel != KERNEL_reduce_gradients)
        return !snni_stream_launch(site, stage->tile_rows, launch);
    snni_reduce_launch(site, stage[-1].blocks, launch);
    return true;
}

void snni_step_inputs_launch(const struct site *site, const struct examples *examples, uint32_t first,
                             uint32_t steps, struct launch *launch)
{
    set_grid(launch, KERNEL_write_step_inputs, BLOCKS_APART, 1, 0);
    *ARGUMENTS_OF(launch, struct step_inputs_launch) = (struct step_inputs_launch){
        .examples = *examples,
        .schedule = site_scratch(site, GPU_STEP_SCHEDULE, first * sizeof(struct step)),
        .inputs = site_step_input(site),
        .steps = (int)steps};
}

void snni_direct_launch(const struct site *site, const struct prediction *prediction, struct launch *launch)
{
    snni_streaming_launch(site, &site->program->stages[1], launch);
    struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    const uint32_t rows = prediction->examples.rows;
    arguments->input = NULL;
    arguments->direct = (struct step_input){prediction->examples, {.rows = rows}};
    arguments->input_rules = prediction->input_rules;
    arguments->output_rules = prediction->output_rules;
    arguments->averaged = prediction->averaged;
    arguments->loss = SNN_LOSS_AUTO;
    arguments->outputs = (struct matrix){prediction->outputs, arguments->output_width.value};
    launch->blocks = blocks_for(site, launch, rows);
}
