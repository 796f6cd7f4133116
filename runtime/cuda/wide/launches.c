/* Makes the launches of the wide strategy from its stages, and knows where its packed matrices lie. */
#include "runtime/cuda/wide/wide.h"

size_t snni_packed_weight_bytes(const struct plan *plan, const struct program *program, uint32_t end)
{
    size_t bytes = 0;
    for (const struct layer *layer = plan->layers + 1; layer < plan->layers + end; layer++)
        if (layer->dense)
            bytes += packed_bytes(packing_of(plan, program), layer->fan_out, layer->fan_in);
    return bytes;
}

size_t snni_partial_bytes(const struct plan *plan, uint32_t end)
{
    size_t floats = 0;
    for (uint32_t layer = 1; layer < end; layer++)
        if (has_partials(plan, (uint16_t)layer))
            floats += state_of(plan)->gradients[layer].splits * parameter_floats(&plan->layers[layer]);
    return floats * sizeof(float);
}

static struct packed packed_at(const struct site *site, const struct buffer *buffer, size_t bytes_in,
                               size_t columns)
{
    const struct packing_plan *how = packing_of(site->plan, site->program);
    return (struct packed){snni_site_address(site, buffer, bytes_in), packed_bytes(how, 1, columns),
                           (int)how->planes, how->fp16};
}

/* Those of inference follow those of training. */
static struct packed packed_weights(const struct site *site, uint16_t layer)
{
    const struct plan *plan = site->plan;
    const size_t first = site->program == &plan->infer
                             ? snni_packed_weight_bytes(plan, &plan->train, plan->layer_count + 1)
                             : 0;
    return packed_at(site, &plan->scratch[PACKED_WEIGHTS],
                     first + snni_packed_weight_bytes(plan, site->program, layer),
                     plan->layers[layer].fan_in);
}

static struct forms forms_at(const struct site *site, uint16_t value)
{
    return forms_of(site->plan, site->program)[value];
}

/* It ends the value's buffer, unless it is a batch that was gathered so. */
static struct packed packed_value(const struct site *site, uint16_t value)
{
    const struct program *program = site->program;
    const struct value *it = &program->values[value];
    const size_t bytes = packed_bytes(packing_of(site->plan, program), program->rows, it->width);
    if (!forms_at(site, value).packed)
        return (struct packed){0};
    if (value == program->ops[0].out && !forms_at(site, value).floats)
        return packed_at(site, &site->plan->scratch[PACKED_INPUTS], site->step * bytes, it->width);
    return packed_at(site, &it->buffer, it->buffer.bytes - bytes, it->width);
}

static float *floats_of(const struct site *site, uint16_t value)
{
    return forms_at(site, value).floats ? snni_site_value(site, value).at : NULL;
}

static uint32_t *signs_of(const struct site *site, uint16_t value)
{
    const struct value *it = &site->program->values[value];
    const size_t floats = !forms_at(site, value).floats ? 0 : (size_t)padded(site->program->rows) * it->pitch;
    return forms_at(site, value).signs ? snni_site_address(site, &it->buffer, floats * sizeof(float)) : NULL;
}

void snni_wide_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                             uint32_t steps, struct launch *launch)
{
    snni_gather_launch(site, examples, first, steps, launch);
    if (site->program->stages[0].kernel != KERNEL_gather_packed)
        return;
    struct packed_gather_launch *arguments = ARGUMENTS_OF(launch, struct packed_gather_launch);
    launch->kernel = KERNEL_gather_packed;
    arguments->inputs = packed_value(site, site->program->ops[0].out);
    arguments->step_bytes = (size_t)squares(site->program->rows) * arguments->inputs.pitch;
}

static void pack(struct matrix from, size_t rows, struct packed to, struct launch *launch)
{
    const int across = squares((size_t)from.pitch);
    *ARGUMENTS_OF(launch, struct pack_launch) =
        (struct pack_launch){from, padded(rows), to, .across = across};
    set_grid(launch, KERNEL_pack_matrix, BLOCKS_FOLLOW, (size_t)squares(rows) * (size_t)across, 0);
    launch->band_rows = SQUARE;
    launch->band_blocks = (uint32_t)across;
}

static void pack_launch(const struct site *site, uint16_t value, struct launch *launch)
{
    pack(snni_site_value(site, value), site->program->rows, packed_value(site, value), launch);
    ARGUMENTS_OF(launch, struct pack_launch)->step = snni_site_step(site);
    if (value == state_of(site->plan)->first_gradient)
        ARGUMENTS_OF(launch, struct pack_launch)->scale = snni_site_loss_scale(site);
}

bool snni_pack_weights_launch(const struct site *site, uint16_t layer, struct launch *launch)
{
    const struct layer *it = &site->plan->layers[layer];
    if (!packing_of(site->plan, site->program)->planes || !it->dense)
        return false;
    pack(snni_site_weights(site, it), it->fan_out, packed_weights(site, layer), launch);
    return true;
}

/* Appends a matmul, of which the caller has set all but the counts of tiles. */
static void add_matmul(struct wide_matmuls *matmuls, int job, struct wide_matmul matmul, int splits)
{
    matmul.split_k = (int)divide_up((size_t)matmul.k, (size_t)splits);
    matmul.tiles_n = (int)divide_up((size_t)matmul.n, (size_t)matmul.tile_n);
    matmul.tiles = matmul.tiles_n * (int)divide_up((size_t)matmul.m, (size_t)matmul.tile_m);
    matmul.end = matmuls->items += matmul.tiles * splits;
    matmuls->list[job] = matmul;
    matmuls->stage_bytes =
        (int)larger((size_t)matmuls->stage_bytes, (size_t)(matmul.tile_m + matmul.tile_n) * SQUARE_BYTES);
}

/* A block of warpgroups stays for many tiles. A block of warps has one, and shares its multiprocessor if it
 * can. */
static void deal_out(const struct plan *plan, struct wide_matmuls *matmuls, struct launch *launch)
{
    const size_t items = (size_t)matmuls->items, stage_bytes = (size_t)matmuls->stage_bytes;
    if (state_of(plan)->warpgroups) {
        matmuls->stages = snni_wide_stages(plan, matmuls->stage_bytes / SQUARE_BYTES);
        set_grid(launch, launch->kernel, BLOCKS_FOLLOW, smaller(items, plan->device.gpu.multiprocessors),
                 (size_t)matmuls->stages * stage_bytes + STRIPS_BYTES + RING_EXTRA_BYTES);
        matmuls->rounds = (int)divide_up(items, plan->device.gpu.multiprocessors);
        launch->threads = WARPGROUP_THREADS;
    } else {
        matmuls->stages = 2 * matmuls->list[0].a.planes;
        set_grid(launch, launch->kernel, BLOCKS_FOLLOW, items,
                 larger((size_t)matmuls->stages * stage_bytes, STRIPS_BYTES));
        matmuls->rounds = 1;
    }
}

static void layer_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct program *program = site->program;
    const struct op *op = &program->ops[stage->first_op];
    const bool forward = op->kind == OP_DENSE, scored = stage->op_count == 2;
    struct wide_layer_launch *arguments = ARGUMENTS_OF(launch, struct wide_layer_launch);
    *arguments = (struct wide_layer_launch){
        .step = snni_site_step(site),
        .epilogue = snni_gpu_epilogue(program, op),
        .rows = padded(program->rows),
        .pitch = (int)program->values[op->out].pitch,
        .biases = snni_site_biases(site, &site->plan->layers[op->layer]).at,
        .signs = signs_of(site, forward ? op->out : op->other),
        .derivatives =
            forms_at(site, op->other).signs ? NULL : floats_of(site, forward ? op->saved : op->other),
        .floats = floats_of(site, op[scored].out),
        .packed = packed_value(site, op[scored].out),
        .loss = scored ? site->plan->request.loss : SNN_LOSS_AUTO,
        .targets = snni_site_targets(site),
        .scores = snni_site_scores(site),
        .scale = snni_site_loss_scale(site)};
    const struct wide_matmul matmul = {packed_value(site, op->in),
                                       packed_weights(site, op->layer),
                                       .m = squares(program->rows),
                                       .n = squares(program->values[op->out].width),
                                       .k = squares(program->values[op->in].width),
                                       .tile_m = squares(stage->tile_rows),
                                       .tile_n = squares(stage->tile_units)};
    /* A layer begins with the rows that the one before it ended with, which are still in the L2 cache. */
    arguments->matmuls.backwards = (op->layer + forward) % 2;
    add_matmul(&arguments->matmuls, 0, matmul, 1);
    deal_out(site->plan, &arguments->matmuls, launch);
}

void snni_shorten_wide_layer(const struct plan *plan, uint32_t rows, struct launch *launch)
{
    if (launch->kernel != KERNEL_forward_by_warps && launch->kernel != KERNEL_forward_by_warpgroups)
        return;
    struct wide_matmuls *matmuls = &ARGUMENTS_OF(launch, struct wide_layer_launch)->matmuls;
    matmuls->items =
        (int)divide_up(rows, (size_t)matmuls->list[0].tile_m * SQUARE) * matmuls->list[0].tiles_n;
    deal_out(plan, matmuls, launch);
}

static struct weight_update weight_update_at(const struct site *site)
{
    return (struct weight_update){.step = snni_site_step(site),
                                  .optimizer = site->plan->request.optimizer,
                                  .slots = snni_site_slots(site),
                                  .scale = snni_site_loss_scale(site)};
}

static struct layer_parameters parameters_of(const struct site *site, uint16_t layer)
{
    const struct plan *plan = site->plan;
    const struct layer *it = &plan->layers[layer];
    float *partials = site_scratch(site, PARTIALS, snni_partial_bytes(plan, layer));
    return (struct layer_parameters){.offset = it->weights,
                                     .units = padded(it->fan_out),
                                     .pitch = (int)it->pitch,
                                     .biased = it->biased,
                                     .weights = packed_weights(site, layer),
                                     .partials = has_partials(plan, layer) ? partials : NULL,
                                     .splits = state_of(plan)->gradients[layer].splits};
}

static void gradient_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    struct wide_gradient_launch *arguments = ARGUMENTS_OF(launch, struct wide_gradient_launch);
    *arguments = (struct wide_gradient_launch){.update = weight_update_at(site)};
    for (int job = 0; job < stage->op_count; job++) {
        const struct op *op = &site->program->ops[stage->first_op + job];
        const struct gradient_tiles tiles = state_of(site->plan)->gradients[op->layer];
        const struct wide_matmul matmul = {packed_value(site, op->in),
                                           packed_value(site, op->other),
                                           .m = squares(site->plan->layers[op->layer].fan_out),
                                           .n = squares(site->plan->layers[op->layer].fan_in),
                                           .k = squares(site->program->rows),
                                           .tile_m = tiles.m,
                                           .tile_n = tiles.n};
        add_matmul(&arguments->matmuls, job, matmul, tiles.splits);
        arguments->update.layers[job] = parameters_of(site, op->layer);
    }
    deal_out(site->plan, &arguments->matmuls, launch);
}

/* For the next layers that have partials, from the stage's subject on. */
static void update_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct plan *plan = site->plan;
    struct wide_update_launch *arguments = ARGUMENTS_OF(launch, struct wide_update_launch);
    *arguments = (struct wide_update_launch){.update = weight_update_at(site)};
    size_t blocks = 0, job = 0;
    for (uint16_t layer = stage->subject; layer <= plan->layer_count && job < MAX_WIDE_JOBS; layer++) {
        if (!has_partials(plan, layer))
            continue;
        blocks += divide_up(parameter_floats(&plan->layers[layer]), (size_t)4 * BLOCK_THREADS);
        arguments->update.layers[job] = parameters_of(site, layer);
        arguments->ends[job++] = (int)blocks;
    }
    set_grid(launch, KERNEL_update_from_partials, BLOCKS_FOLLOW, blocks, 0);
}

bool snni_wide_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    launch->kernel = stage->kernel;
    switch (launch->kernel) {
    case KERNEL_pack_matrix:
        pack_launch(site, stage->subject, launch);
        break;
    case KERNEL_update_from_partials:
        update_launch(site, stage, launch);
        break;
    case KERNEL_gradient_by_warps:
    case KERNEL_gradient_by_warpgroups:
        gradient_launch(site, stage, launch);
        break;
    case KERNEL_forward_by_warps:
    case KERNEL_forward_by_warpgroups:
    case KERNEL_backward_by_warps:
    case KERNEL_backward_by_warpgroups:
        layer_launch(site, stage, launch);
        break;
    default:
        return snni_staged_launch(site, stage, launch);
    }
    return launch->shared_bytes <= site->plan->device.gpu.shared_bytes;
}
