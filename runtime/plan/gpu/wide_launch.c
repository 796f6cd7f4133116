/* Makes the launches of the wide strategy from its stages, and knows where its packed matrices lie. */
#include "runtime/plan/gpu/wide.h"

size_t snni_packed_weight_bytes(const struct plan *plan, const struct program *program, uint32_t end)
{
    size_t bytes = 0;
    for (const struct layer *layer = plan->layers + 1; layer < plan->layers + end; layer++)
        if (layer->kind == NODE_DENSE)
            bytes += packed_bytes(packing_of(plan, program), layer->fan_out, layer->fan_in);
    return bytes;
}

size_t snni_partial_bytes(const struct plan *plan, uint32_t end)
{
    size_t floats = 0;
    for (uint32_t layer = 1; layer < end; layer++)
        if (has_partials(plan, (uint16_t)layer))
            floats += plan->gpu.wide.gradients[layer].splits * parameter_floats(&plan->layers[layer]);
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
    return packed_at(site, &plan->scratch[GPU_PACKED_WEIGHTS],
                     first + snni_packed_weight_bytes(plan, site->program, layer),
                     plan->layers[layer].fan_in);
}

/* It ends the value's buffer, unless it is a batch that was gathered so. */
static struct packed packed_value(const struct site *site, uint16_t value)
{
    const struct program *program = site->program;
    const struct value *it = &program->values[value];
    const size_t bytes = packed_bytes(packing_of(site->plan, program), program->rows, it->width);
    if (!it->packed)
        return (struct packed){0};
    if (value == program->ops[0].out && it->no_floats)
        return packed_at(site, &site->plan->scratch[GPU_PACKED_INPUTS], site->step * bytes, it->width);
    return packed_at(site, &it->buffer, it->buffer.bytes - bytes, it->width);
}

static float *floats_of(const struct site *site, uint16_t value)
{
    return site->program->values[value].no_floats ? NULL : snni_site_value(site, value).at;
}

static uint32_t *signs_of(const struct site *site, uint16_t value)
{
    const struct value *it = &site->program->values[value];
    const size_t floats = it->no_floats ? 0 : (size_t)padded(site->program->rows) * it->pitch;
    return it->signs ? snni_site_address(site, &it->buffer, floats * sizeof(float)) : NULL;
}

static void set_geometry(struct launch *launch, size_t blocks)
{
    launch->blocks = (uint32_t)blocks;
    launch->threads = BLOCK_THREADS;
    launch->shared_bytes = 0;
    launch->together = BLOCKS_FOLLOW;
}

void snni_pack_gathered(const struct site *site, struct launch *launch)
{
    const struct packed inputs = packed_value(site, site->program->ops[0].out);
    launch->kernel = KERNEL_gather_packed;
    launch->arguments.packed_gather.inputs = inputs;
    launch->arguments.packed_gather.step_bytes = (size_t)squares(site->program->rows) * inputs.pitch;
}

static void pack(struct matrix from, size_t rows, struct packed to, struct launch *launch)
{
    const int across = squares((size_t)from.pitch);
    launch->kernel = KERNEL_pack_matrix;
    launch->arguments.pack = (struct pack_launch){from, padded(rows), to, .across = across};
    set_geometry(launch, (size_t)squares(rows) * (size_t)across);
    launch->band_rows = SQUARE;
    launch->band_blocks = (uint32_t)across;
}

static void pack_launch(const struct site *site, uint16_t value, struct launch *launch)
{
    pack(snni_site_value(site, value), site->program->rows, packed_value(site, value), launch);
    launch->arguments.pack.step = snni_site_step(site);
    if (value == site->plan->gpu.wide.first_gradient)
        launch->arguments.pack.scale = snni_site_loss_scale(site);
}

bool snni_pack_weights_launch(const struct site *site, uint16_t layer, struct launch *launch)
{
    const struct layer *it = &site->plan->layers[layer];
    if (!packing_of(site->plan, site->program)->planes || it->kind != NODE_DENSE)
        return false;
    pack(snni_site_weights(site, it), it->fan_out, packed_weights(site, layer), launch);
    return true;
}

/* Appends a product, of which the caller has set all but the counts of tiles. */
static void add_product(struct wide_products *products, int job, struct wide_product product, int splits)
{
    product.split_k = (int)divide_up((size_t)product.k, (size_t)splits);
    product.tiles_n = (int)divide_up((size_t)product.n, (size_t)product.tile_n);
    product.tiles = product.tiles_n * (int)divide_up((size_t)product.m, (size_t)product.tile_m);
    product.end = products->items += product.tiles * splits;
    products->list[job] = product;
    products->stage_bytes =
        (int)larger((size_t)products->stage_bytes, (size_t)(product.tile_m + product.tile_n) * SQUARE_BYTES);
}

/* A block of warpgroups stays for many tiles. A block of warps has one, and shares its multiprocessor if it
 * can. */
static void deal_out(const struct plan *plan, struct wide_products *products, struct launch *launch)
{
    const size_t items = (size_t)products->items, stage_bytes = (size_t)products->stage_bytes;
    if (plan->gpu.wide.warpgroups) {
        products->stages = snni_wide_stages(plan, products->stage_bytes / SQUARE_BYTES);
        set_geometry(launch, smaller(items, plan->device.gpu.multiprocessors));
        products->rounds = (int)divide_up(items, plan->device.gpu.multiprocessors);
        launch->threads = WARPGROUP_THREADS;
        launch->shared_bytes =
            (uint32_t)((size_t)products->stages * stage_bytes + STRIPS_BYTES + RING_EXTRA_BYTES);
    } else {
        products->stages = 2 * products->list[0].a.planes;
        set_geometry(launch, items);
        products->rounds = 1;
        launch->shared_bytes = (uint32_t)larger((size_t)products->stages * stage_bytes, STRIPS_BYTES);
    }
}

static void layer_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct program *program = site->program;
    const struct op *op = &program->ops[stage->first_op];
    const bool forward = op->kind == OP_DENSE, scored = stage->op_count == 2;
    struct wide_layer_launch *arguments = &launch->arguments.wide_layer;
    *arguments = (struct wide_layer_launch){
        .step = snni_site_step(site),
        .finish = snni_gpu_finish(program, op),
        .rows = padded(program->rows),
        .pitch = (int)program->values[op->out].pitch,
        .biases = snni_site_biases(site, &site->plan->layers[op->layer]).at,
        .signs = signs_of(site, forward ? op->out : op->other),
        .derivatives =
            site->program->values[op->other].signs ? NULL : floats_of(site, forward ? op->saved : op->other),
        .floats = floats_of(site, op[scored].out),
        .packed = packed_value(site, op[scored].out),
        .loss = scored ? site->plan->request.loss : SNN_LOSS_AUTO,
        .targets = snni_site_targets(site),
        .scores = snni_site_scores(site),
        .scale = snni_site_loss_scale(site)};
    const struct wide_product product = {packed_value(site, op->in),
                                         packed_weights(site, op->layer),
                                         .m = squares(program->rows),
                                         .n = squares(program->values[op->out].width),
                                         .k = squares(program->values[op->in].width),
                                         .tile_m = squares(stage->tile_rows),
                                         .tile_n = squares(stage->tile_units)};
    /* A layer begins with the rows that the one before it ended with, which are still in the L2 cache. */
    arguments->products.backwards = (op->layer + forward) % 2;
    add_product(&arguments->products, 0, product, 1);
    deal_out(site->plan, &arguments->products, launch);
}

void snni_shorten_wide_layer(const struct plan *plan, uint32_t rows, struct launch *launch)
{
    if (launch->kernel != KERNEL_forward_by_warps && launch->kernel != KERNEL_forward_by_warpgroups)
        return;
    struct wide_products *products = &launch->arguments.wide_layer.products;
    products->items =
        (int)divide_up(rows, (size_t)products->list[0].tile_m * SQUARE) * products->list[0].tiles_n;
    deal_out(plan, products, launch);
}

static struct learning learning_at(const struct site *site)
{
    return (struct learning){.step = snni_site_step(site),
                             .optimizer = site->plan->request.optimizer,
                             .slots = snni_site_slots(site),
                             .scale = snni_site_loss_scale(site)};
}

static struct layer_parameters parameters_of(const struct site *site, uint16_t layer)
{
    const struct plan *plan = site->plan;
    const struct layer *it = &plan->layers[layer];
    float *partials = snni_site_address(site, &plan->scratch[GPU_PARTIALS], snni_partial_bytes(plan, layer));
    return (struct layer_parameters){.offset = it->weights,
                                     .units = padded(it->fan_out),
                                     .pitch = (int)it->pitch,
                                     .biased = it->biased,
                                     .weights = packed_weights(site, layer),
                                     .partials = has_partials(plan, layer) ? partials : NULL,
                                     .splits = plan->gpu.wide.gradients[layer].splits};
}

static void gradient_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    struct wide_gradient_launch *arguments = &launch->arguments.wide_gradient;
    *arguments = (struct wide_gradient_launch){.learning = learning_at(site)};
    for (int job = 0; job < stage->op_count; job++) {
        const struct op *op = &site->program->ops[stage->first_op + job];
        const struct gradient_tiles tiles = site->plan->gpu.wide.gradients[op->layer];
        const struct wide_product product = {packed_value(site, op->in),
                                             packed_value(site, op->other),
                                             .m = squares(site->plan->layers[op->layer].fan_out),
                                             .n = squares(site->plan->layers[op->layer].fan_in),
                                             .k = squares(site->program->rows),
                                             .tile_m = tiles.m,
                                             .tile_n = tiles.n};
        add_product(&arguments->products, job, product, tiles.splits);
        arguments->learning.layers[job] = parameters_of(site, op->layer);
    }
    deal_out(site->plan, &arguments->products, launch);
}

/* For the next layers that have partials, from the stage's subject on. */
static void update_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct plan *plan = site->plan;
    struct wide_update_launch *arguments = &launch->arguments.wide_update;
    *arguments = (struct wide_update_launch){.learning = learning_at(site)};
    size_t blocks = 0, job = 0;
    for (uint16_t layer = stage->subject; layer <= plan->layer_count && job < MAX_WIDE_JOBS; layer++) {
        if (!has_partials(plan, layer))
            continue;
        blocks += divide_up(parameter_floats(&plan->layers[layer]), (size_t)4 * BLOCK_THREADS);
        arguments->learning.layers[job] = parameters_of(site, layer);
        arguments->ends[job++] = (int)blocks;
    }
    set_geometry(launch, blocks);
}

bool snni_wide_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    if (stage->kernel == KERNEL_pack_matrix)
        pack_launch(site, stage->subject, launch);
    else if (stage->kernel == KERNEL_update_from_partials)
        update_launch(site, stage, launch);
    else if (site->program->ops[stage->first_op].kind == OP_GRADIENT)
        gradient_launch(site, stage, launch);
    else
        layer_launch(site, stage, launch);
    return launch->shared_bytes <= site->plan->device.gpu.shared_bytes;
}
