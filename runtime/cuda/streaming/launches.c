/* The launches of the streaming strategy, and its layout of a slot:
 *
 *     | the dense layers' weights | their biases | a hash grid's table | */
#include "runtime/cuda/streaming/streaming.h"

enum { WORD = sizeof(float), RESERVED_BYTES = 1024 /* that the driver takes for each block */ };

static enum ending ending_of(const struct op *op)
{
    if (op->kind == OP_SOFTMAX)
        return op->logarithm ? END_LOG_SOFTMAX : END_SOFTMAX;
    return op->kind == OP_POINTWISE && op->pointwise.activation == SNN_SIGMOID ? END_SIGMOID : END_PLAIN;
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
    for (uint32_t number = 1 + has_grid(plan); number <= plan->layer_count; number++) {
        struct layer *layer = &plan->layers[number];
        layer->pitch = (uint32_t)pitch_for(round_up(layer->fan_in, STRIP), halved) << halved;
        layer->weights = floats;
        floats += padded_units(plan, number) * layer->pitch;
    }
    for (uint32_t number = 1 + has_grid(plan); number <= plan->layer_count; number++) {
        plan->layers[number].biases = floats;
        floats += padded_units(plan, number);
    }
    plan->slot_floats = round_up(floats, WARP);
    if (has_grid(plan)) {
        plan->layers[1].weights = plan->slot_floats + snni_table_lead(&plan->layers[1]);
        plan->slot_floats += round_up(plan->layers[1].fan_out, WARP);
    }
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
                                   .stored_at = (int)layer->weights,
                                   .stored_pitch = (int)layer->pitch,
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

/* False if there are too many. Warpgroups keep the first few in registers, so there the first layer, whose
 * squares are often half empty, comes last. */
static bool list_panels(bool squares, struct streaming_launch *arguments)
{
    for (int turn = 0; turn < arguments->layer_count; turn++) {
        const int i = (turn + squares) % arguments->layer_count;
        struct streamed_layer *layer = &arguments->layers[i];
        layer->first_panel = arguments->panel_count;
        for (int input = 0; input < layer->inputs; input += squares ? SQUARE : STRIP)
            for (int unit = 0; unit < layer->units; unit += squares ? SQUARE : GRAIN) {
                if (arguments->panel_count == MAX_PANELS)
                    return false;
                arguments->panels[arguments->panel_count++] = (struct panel){i, unit, input};
            }
        layer->end_panel = arguments->panel_count;
    }
    return true;
}

/* ---- Launches ---- */

static struct matrix site_gradients(const struct site *site)
{
    return (struct matrix){site_scratch(site, BLOCK_GRADIENTS, 0), (int)network_floats(site->plan)};
}

/* The fewest that need no more turns than all the device's would: each more has a gradient to sum. */
static uint32_t blocks_for(const struct site *site, const struct launch *launch, size_t rows)
{
    const struct gpu_device *gpu = &site->plan->device.gpu;
    const bool paired = !is_training(site) && is_halved(site->plan->request.precision) &&
                        2 * launch->shared_bytes + RESERVED_BYTES <= gpu->shared_bytes;
    const size_t tiles =
        divide_up(rows, (size_t)STRIP << ARGUMENTS_OF(launch, struct streaming_launch)->strips_log2);
    const size_t most = is_training(site) ? smaller(gpu->multiprocessors, BOUND_PARTS)
                                          : (size_t)gpu->multiprocessors << paired;
    return (uint32_t)divide_up(tiles, divide_up(tiles, most));
}

static enum cuda_kernel stream_kernel(const struct site *site, struct tiling tiling)
{
    static const enum cuda_kernel kernels[PRECISIONS][3] = {
        [PRECISION_FP32] = {KERNEL_infer_stream_fp32, KERNEL_train_stream_fp32},
        [PRECISION_TF32] = {KERNEL_infer_stream_tf32, KERNEL_train_stream_tf32},
        [PRECISION_BF16] = {KERNEL_infer_stream_bf16, KERNEL_train_stream_bf16, KERNEL_train_squares_bf16},
        [PRECISION_FP16] = {KERNEL_infer_stream_fp16, KERNEL_train_stream_fp16, KERNEL_train_squares_fp16}};
    return kernels[site->plan->request.precision][is_training(site) + tiling.by_warpgroups];
}

const char *snni_stream_launch(const struct site *site, struct tiling tiling, struct launch *launch)
{
    static const char too_large[] = "the weights and a tile of rows do not fit this GPU's shared memory";
    const struct plan *plan = site->plan;
    const struct program *program = site->program;
    if (network_floats(plan) > plan->device.gpu.shared_bytes)
        return too_large; /* and no offset below overflows */
    struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    *arguments =
        (struct streaming_launch){.input = site_step_input(site),
                                  .fourier = program->fourier,
                                  .inputs = (int)program->inputs,
                                  .strips_log2 = log2_of(tiling.rows / STRIP),
                                  .layer_count = (int)plan->layer_count - has_grid(plan),
                                  .slot = snni_site_slots(site).weights,
                                  .weight_count = (int)first_dense(plan)->biases,
                                  .bias_count = (int)(network_floats(plan) - first_dense(plan)->biases),
                                  .loss = plan->request.loss,
                                  .target_width = snni_gpu_target_width(plan, program),
                                  .scores = snni_site_scores(site),
                                  .gradients = site_gradients(site),
                                  .spilled = site_scratch(site, SPILLED_SQUARES, 0),
                                  .scale = snni_site_loss_scale(site),
                                  .ending = ending_of(&program->ops[program->op_count - 1]),
                                  .outputs = snni_site_value(site, program->output),
                                  .output_width = divisor_of((int)plan->layers[plan->layer_count].fan_out)};
    for (int i = 0; i < arguments->layer_count; i++)
        arguments->layers[i] = streamed_layer(site, (uint32_t)(1 + has_grid(plan) + i));
    if (has_grid(plan))
        snni_stream_from_grid(site, arguments);
    if (is_training(site) && !list_panels(tiling.by_warpgroups, arguments))
        return tiling.by_warpgroups
                   ? too_large
                   : "a block's registers hold the gradient of 32,768 weights at most, padding included";
    const size_t bytes = snni_carve_shared_memory(site, tiling, arguments);
    if (bytes > plan->device.gpu.shared_bytes)
        return too_large;

    set_grid(launch, stream_kernel(site, tiling),
             is_training(site) && has_grid(plan) ? BLOCKS_FOLLOW : opening_mode(site), 0, bytes);
    launch->blocks = blocks_for(site, launch, program->rows);
    return NULL;
}

static void reduce_launch(const struct site *site, uint32_t parts, struct launch *launch)
{
    set_grid(launch, KERNEL_reduce_gradients, BLOCKS_FOLLOW,
             divide_up(network_floats(site->plan) / 4, REDUCED_QUADS),
             (size_t)WARPS * REDUCED_QUADS * 4 * WORD);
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
    if (stage->tile_rows)
        return !snni_stream_launch(site, tiling_of(stage), launch);
    if (stage->kernel == KERNEL_reduce_gradients)
        reduce_launch(site, stream_stage(site->program)->blocks, launch);
    else
        snni_streamed_grid_launch(site, stage->kernel, NULL, launch);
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

void snni_direct_launch(const struct site *site, const struct stage *stage,
                        const struct prediction *prediction, struct launch *launch)
{
    if (!stage->tile_rows) {
        snni_streamed_grid_launch(site, stage->kernel, prediction, launch);
        return;
    }
    snni_stream_launch(site, tiling_of(stage), launch);
    struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    const uint32_t rows = prediction->examples.rows;
    arguments->input = NULL;
    arguments->direct = (struct step_input){prediction->examples, {.rows = rows}};
    arguments->input_rules = prediction->input_rules;
    arguments->output_rules = prediction->output_rules;
    arguments->averaged = prediction->averaged;
    arguments->overflowed = prediction->overflowed;
    arguments->loss = SNN_LOSS_AUTO;
    arguments->outputs = (struct matrix){prediction->outputs, arguments->output_width.value};
    launch->blocks = blocks_for(site, launch, rows);
}
