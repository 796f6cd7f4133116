/* Describes a model to the mesh's kernel: its matmuls, and where everything lies in a block's shared memory.
 *
 *     | the model | mbarriers | parameters | gradient | state | batches | slices and inboxes, overlaid |
 *
 * Slices and inboxes share memory where their lives do not meet. Those are counted in the phases between a
 * block's barriers. An inbox lives from the exchange before its own, since others may fill it from then on.
 */
#include <stddef.h>

#include "runtime/cuda/mesh/mesh.h"
#include "runtime/plan/passes.h"

enum { BUFFERS_OF_LAYER = 16, LINE_FLOATS = 32 };

/* The layers are described twice: to list their buffers, and again once those have been placed. */
struct builder {
    const struct plan *plan;
    const struct mesh_network *network;
    struct mesh_shape shape;
    struct mesh_model *model;
    bool placed;
    size_t buffer_count;
    struct buffer buffers[BUFFERS_OF_LAYER * MESH_LAYERS];
};

static int buffer_for(struct builder *builder, int floats, uint32_t first, uint32_t last)
{
    struct buffer *buffer = &builder->buffers[builder->buffer_count++];
    if (!builder->placed)
        *buffer = (struct buffer){.bytes = (size_t)floats * sizeof(float), .first = first, .last = last};
    return (int)(buffer->offset / sizeof(float));
}

/* ---- Phases. The first layer's matmul is phase 0. ---- */

static uint32_t forward_phase(int layer)
{
    return (uint32_t)layer + 1;
}

/* In which the layer's gradient is taken, and the delta of the one below. Its backward matmul is just before.
 */
static uint32_t gradient_phase(const struct builder *builder, int layer)
{
    return (uint32_t)(3 * builder->network->count - 2 * layer);
}

/* Where the last exchange ends before the layer's delta is begun. */
static uint32_t backward_inbox_phase(const struct builder *builder, int layer)
{
    const bool follows_loss = layer + 2 == builder->network->count;
    return follows_loss ? forward_phase(layer + 1) : gradient_phase(builder, layer + 1) - 1;
}

/* ---- Shapes ---- */

static int slice_floats(const struct mesh_layer *layer)
{
    return layer->tiles * TILE_FLOATS;
}

static const struct layer *layer_of(const struct builder *builder, const struct op *op)
{
    return &builder->plan->layers[op->layer];
}

static void shape_layer(const struct builder *builder, int at, struct mesh_layer *layer)
{
    const struct mesh_block_plan *block = &builder->network->blocks[at];
    const struct layer *dense = layer_of(builder, block->dense);
    const struct layer *norm = block->norm ? layer_of(builder, block->norm) : NULL;
    const bool last = at + 1 == builder->network->count;
    const int tiles = tiles_of((int)dense->fan_out), ranks = builder->shape.ranks;
    const int slice_tiles = last ? tiles : (tiles + ranks - 1) / ranks;
    *layer = (struct mesh_layer){.width = (int)dense->fan_out,
                                 .slice = GRAIN * slice_tiles,
                                 .tiles = slice_tiles * builder->shape.row_tiles,
                                 .unit_tiles = at ? tiles : slice_tiles,
                                 .holders = last ? ranks : (tiles + slice_tiles - 1) / slice_tiles,
                                 .vector_count = norm ? VECTORS : 1,
                                 .run_count = block->run_count,
                                 .norm.normalized = NOWHERE,
                                 .slot_weights = (int)dense->weights,
                                 .slot_pitch = (int)dense->pitch,
                                 .slot_vectors = {dense->biased ? (int)dense->biases : NOWHERE,
                                                  norm ? (int)norm->weights : NOWHERE,
                                                  norm && norm->biased ? (int)norm->biases : NOWHERE}};
}

/* The weights come first, so that their tiles lie on cache lines, in the order that their gradients are
 * taken. */
static void place_parameters(struct mesh_model *model)
{
    size_t used = 0;
    for (struct mesh_layer *layer = model->layers + model->header.layer_count; layer-- > model->layers;)
        layer->weights =
            take_floats(&used, (size_t)layer->unit_tiles * (size_t)input_tiles(model, layer) * TILE_FLOATS);
    for (struct mesh_layer *layer = model->layers + model->header.layer_count; layer-- > model->layers;)
        layer->vectors = take_floats(&used, (size_t)layer->vector_count * (size_t)layer->slice);
    model->header.parameter_quads = (int)(used / 4);
}

/* ---- Buffers ---- */

static void lay_out_runs(struct builder *builder, int at)
{
    const struct mesh_block_plan *block = &builder->network->blocks[at];
    struct mesh_layer *layer = &builder->model->layers[at];
    const int floats = slice_floats(layer);
    const uint32_t made = forward_phase(at), used = gradient_phase(builder, at + 1);
    for (int i = 0; i < block->run_count; i++) {
        const struct run *run = &block->runs[i];
        struct slice_ops *ops = &layer->runs[i];
        *ops =
            (struct slice_ops){run->pointwise, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, run->sums_first};
        /* The delta takes the place of the first run's derivative. */
        if (run->pointwise.activation != SNN_IDENTITY || run->pointwise.dropout > 0)
            ops->derivative = buffer_for(builder, floats, made, i ? used : gradient_phase(builder, at));
        if (i + 1 == block->run_count)
            ops->out = buffer_for(builder, floats, at ? made : 0, used);
    }
    layer->delta = layer->runs[0].derivative != NOWHERE
                       ? layer->runs[0].derivative
                       : buffer_for(builder, floats, used, gradient_phase(builder, at));
}

/* Joins a run's sum to the earlier run whose result it adds. */
static void lay_out_sum(struct builder *builder, int at, int i)
{
    struct mesh_layer *layers = builder->model->layers;
    const uint16_t addend = builder->network->blocks[at].runs[i].addend;
    const int floats = slice_floats(&layers[at]);
    for (int from = 0; addend != NONE && from <= at; from++)
        for (int j = 0; j < layers[from].run_count; j++) {
            struct slice_ops *source = &layers[from].runs[j], *sum = &layers[at].runs[i];
            if (builder->network->blocks[from].runs[j].out != addend)
                continue;
            if (source->out == NOWHERE)
                source->out = buffer_for(builder, floats, forward_phase(from), forward_phase(at));
            sum->addend = source->out;
            sum->addend_gradient = source->out_gradient = buffer_for(
                builder, floats, gradient_phase(builder, at + 1), gradient_phase(builder, from + 1));
        }
}

static void lay_out_norm(struct builder *builder, int at, const struct op *op)
{
    struct mesh_layer *layer = &builder->model->layers[at];
    struct slice_norm *norm = &layer->norm;
    const int floats = slice_floats(layer),
              sums = 2 * padded((size_t)layer->width) * builder->shape.row_tiles;
    const uint32_t made = forward_phase(at), used = gradient_phase(builder, at + 1),
                   summed = gradient_phase(builder, at);
    norm->centres = op->kind == OP_NORM;
    norm->share = 1 / (float)layer->width;
    norm->epsilon = op->constant;
    norm->normalized = buffer_for(builder, floats, made, summed);
    norm->inverses = buffer_for(builder, floats / 4, made, used);
    norm->moments = buffer_for(builder, sums, at ? made : 0, made);
    norm->projections = buffer_for(builder, sums, backward_inbox_phase(builder, at), used);
}

static int first_splits(const struct builder *builder)
{
    const struct mesh_layer *layer = builder->model->layers;
    return snni_mesh_splits(builder->shape, layer->unit_tiles, tiles_of(layer->slot_pitch));
}

/* The parts of a later layer's sums come from the blocks that hold its inputs. */
static void lay_out_parts(struct builder *builder, int at, int floats)
{
    struct mesh_layer *layer = &builder->model->layers[at];
    const int count = at ? layer[-1].holders : first_splits(builder);
    const uint32_t first = at > 1 ? forward_phase(at - 1) : 0;
    layer->sums = (struct slice_parts){buffer_for(builder, count * floats, first, forward_phase(at)), count};
}

static void lay_out_hidden(struct builder *builder, int at)
{
    const struct mesh_block_plan *block = &builder->network->blocks[at];
    struct mesh_layer *layer = &builder->model->layers[at];
    const int floats = slice_floats(layer),
              splits = snni_mesh_splits(builder->shape, tiles_of(layer->slice), layer[1].unit_tiles);
    const uint32_t used = gradient_phase(builder, at + 1);
    lay_out_runs(builder, at);
    if (at == 0 && block->run_count == 1 && first_splits(builder) == 1)
        layer->sums = (struct slice_parts){layer->runs[0].out, 1}; /* in place */
    else
        lay_out_parts(builder, at, floats);
    for (int i = 0; i < block->run_count; i++)
        lay_out_sum(builder, at, i);
    if (block->run_count == 2)
        layer->norm.out_gradient = buffer_for(builder, floats, used, gradient_phase(builder, at));
    if (block->norm)
        lay_out_norm(builder, at, block->norm);
    layer->gradients = (struct slice_parts){buffer_for(builder, splits * floats, used - 1, used), splits};
    layer->all_deltas = at == 0 ? layer->delta
                                : buffer_for(builder, layer->holders * floats,
                                             block->norm ? used : backward_inbox_phase(builder, at),
                                             gradient_phase(builder, at));
}

static void lay_out_output(struct builder *builder, int at)
{
    struct mesh_layer *layer = &builder->model->layers[at];
    lay_out_parts(builder, at, GRAIN * builder->shape.row_tiles * (int)round_up((size_t)layer->width, 4));
    layer->runs[0].pointwise = builder->network->blocks[at].runs[0].pointwise;
    layer->delta = layer->all_deltas =
        buffer_for(builder, slice_floats(layer), forward_phase(at), gradient_phase(builder, at));
}

static void lay_out_layers(struct builder *builder)
{
    struct mesh_model *model = builder->model;
    builder->buffer_count = 0;
    for (int at = 0; at + 1 < model->header.layer_count; at++)
        lay_out_hidden(builder, at);
    lay_out_output(builder, model->header.layer_count - 1);
    model->header.job_count = 0;
    for (struct mesh_layer *layer = model->layers; layer < model->layers + model->header.layer_count;
         layer++) {
        layer->biases = model->header.parameters + layer->vectors;
        snni_mesh_list_jobs(model, layer, builder->shape.ranks);
    }
}

static int take_lines(size_t *used, size_t floats)
{
    return take_floats(used, round_up(floats, LINE_FLOATS));
}

/* What lasts from one step to the next. Returns where it ends. */
static size_t lay_out_lasting(struct mesh_model *model, struct mesh_shape shape)
{
    const size_t parameters = 4 * (size_t)model->header.parameter_quads,
                 rows = (size_t)GRAIN * (size_t)shape.row_tiles;
    const size_t unclipped = model->header.clipping.norm > 0 ? 4 * (size_t)model->header.owned_quads : 0;
    size_t used = 0;
    take_floats(&used, jobs_start(model) + 2 * (size_t)model->header.job_count);
    model->header.mbarriers = take_floats(&used, 2 * sizeof(uint64_t) / sizeof(float));
    model->header.clipping.warp_sums = take_floats(&used, MESH_WARPS + 1);
    model->header.cycles = take_floats(&used, MESH_PHASES);
    used = round_up(used, LINE_FLOATS);
    model->header.parameters = take_lines(&used, parameters);
    model->header.gradient =
        take_lines(&used, shape.replicas == 1 || shape.passes > 1 ? parameters : unclipped);
    model->header.state =
        shape.spills_state ? NOWHERE : take_lines(&used, (size_t)model->header.state_floats);
    model->header.inputs = take_lines(&used, rows * (size_t)model->header.window_inputs.pitch);
    model->header.targets = take_lines(&used, rows * (size_t)model->header.window_targets.pitch);
    model->header.step = take_lines(&used, sizeof(struct step) / sizeof(float));
    model->header.other_batch = shape.fetches_early ? (int)used - model->header.inputs : 0;
    return used + (size_t)model->header.other_batch;
}

static void describe_run(const struct site *site, struct mesh_shape shape, struct mesh_model *model)
{
    const struct plan *plan = site->plan;
    model->header.batch = padded(plan->train.rows);
    model->header.row_tiles = divisor_of(shape.row_tiles);
    model->header.passes = shape.passes;
    model->header.replicas = shape.replicas;
    model->header.warps = shape.warps;
    model->header.window_inputs = snni_site_value(site, plan->train.ops[0].out);
    model->header.window_targets = snni_site_targets(site);
    model->header.window = snni_site_step(site);
    model->header.loss = plan->request.loss;
    model->header.loss_lanes_log2 = log2_of((size_t)model->layers[model->header.layer_count - 1].slice / 4);
    model->header.scores = snni_site_scores(site);
    model->header.fault = site_scratch(site, FAULT, 0);
}

static void describe_update(const struct site *site, struct mesh_shape shape, struct mesh_model *model)
{
    const struct request *request = &site->plan->request;
    const size_t replicas = (size_t)shape.replicas;
    model->header.optimizer = request->optimizer;
    model->header.slots = snni_site_slots(site);
    model->header.owned_quads =
        (int)(divide_up((size_t)model->header.parameter_quads, OWNED_RUN * replicas) * OWNED_RUN);
    model->header.ways_log2 = log2_of(divide_up(replicas, POLLED_QUADS));
    const bool has_spare_lanes =
        2 * model->header.owned_quads << model->header.ways_log2 <= WARP * shape.warps;
    if (replicas > POLLED_QUADS / 2 && replicas <= MOST_REPLICAS / 2 && has_spare_lanes)
        model->header.ways_log2++;

    const int floats = 4 * model->header.owned_quads,
              arrays = (replicas > 1) + (int)optimizer_moments(&request->optimizer);
    model->header.average = request->averages ? arrays * floats : NOWHERE;
    model->header.state_floats = (arrays + request->averages) * floats;
    model->header.spilled_state = site_scratch(site, SPILLED_STATE, 0);

    model->header.sent_pitch =
        replicas > 1 ? (int)round_up(4 * (size_t)model->header.parameter_quads, LINE_FLOATS) : 0;
    model->header.clipping = (struct clipping){request->clip_norm, shape.ranks * shape.replicas,
                                               .sent = site_scratch(site, MAILBOXES, 0)};
    model->header.sent_weights = site_scratch(site, MAILBOXES, CLIPPING_BYTES);
    model->header.sent_gradients =
        site_scratch(site, MAILBOXES,
                     CLIPPING_BYTES + (size_t)shape.ranks * (size_t)model->header.sent_pitch * sizeof(float));
}

size_t snni_mesh_model(const struct site *site, const struct mesh_network *network, struct mesh_shape shape,
                       struct mesh_model *model)
{
    struct builder builder = {site->plan, network, shape, model, .placed = false};
    *model = (struct mesh_model){.header.layer_count = network->count};
    for (int at = 0; at < network->count; at++)
        shape_layer(&builder, at, &model->layers[at]);
    place_parameters(model);
    describe_run(site, shape, model);
    describe_update(site, shape, model);
    if (lay_out_lasting(model, shape) * sizeof(float) > site->plan->device.gpu.shared_bytes)
        return SIZE_MAX;
    lay_out_layers(&builder);
    if (model->header.job_count > MESH_JOBS)
        return SIZE_MAX;

    struct buffer *buffers[COUNT_OF(builder.buffers)];
    for (size_t i = 0; i < builder.buffer_count; i++)
        buffers[i] = &builder.buffers[i];
    const size_t bytes =
        snni_arena_place(buffers, builder.buffer_count, lay_out_lasting(model, shape) * sizeof(float));
    builder.placed = true;
    lay_out_layers(&builder);
    return bytes;
}
