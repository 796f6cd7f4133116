/* Turns a training program into the tasks of one block of a team. A layer is updated as soon as the gradient
 * has gone back through it, so that its input can then be overwritten. */
#include "runtime/cuda/ensemble/ensemble.h"

struct lister {
    const struct team *team;
    const struct site *site;
    int rank;
    task_fn *take;
    void *user;
};

/* ---- Regions ---- */

static struct region region_at(const struct lister *l, const struct placement *placement, int rank)
{
    if (placement->shared || !placement->pitch)
        return (struct region){NULL, placement->pitch, (int)placement->offset};
    const size_t offset = (placement->offset + (size_t)rank * placement->floats) * sizeof(float);
    return (struct region){site_scratch(l->site, TEAM_MEMORY, offset), placement->pitch, 0};
}

static struct region value_region(const struct lister *l, uint16_t value)
{
    return region_at(l, &l->team->values[value], l->rank);
}

static struct span columns_of(const struct lister *l, uint16_t value)
{
    return snni_team_columns(l->team, value, l->rank);
}

/* The block's parameters of one layer. Where it is sliced by inputs, the first block has the biases. */
struct layer_slice {
    struct span units, inputs;
    int weights_at, biases_at;
    struct region stored_weights, stored_biases, weights, biases;
};

static struct layer_slice slice_of(const struct lister *l, uint32_t index)
{
    const struct plan *plan = l->site->plan;
    const struct layer *layer = &plan->layers[index];
    const struct op *op = snni_layer_op(plan, OP_DENSE, index);
    const struct placement *weights = &l->team->weights[index], *biases = &l->team->biases[index];
    float *slot = snni_site_slots(l->site).weights;

    struct layer_slice slice = {.units = columns_of(l, op->out), .inputs = columns_of(l, op->in)};
    slice.weights_at = (int)layer->weights + slice.units.first * (int)layer->pitch + slice.inputs.first;
    slice.stored_weights = (struct region){slot + slice.weights_at, (int)layer->pitch, 0};
    slice.weights = weights->shared ? region_at(l, weights, 0) : slice.stored_weights;
    if (layer->biased && (l->rank == 0 || !sliced_by_inputs(plan, index))) {
        slice.biases_at = (int)layer->biases + slice.units.first;
        slice.stored_biases = (struct region){slot + slice.biases_at, 0, 0};
        slice.biases = biases->shared ? region_at(l, biases, 0) : slice.stored_biases;
    }
    return slice;
}

/* ---- Tasks ---- */

static void emit_by_quads(const struct lister *l, struct task task)
{
    task.run = divisor_of((int)larger((size_t)task.n / 4, 1));
    l->take(l->user, &task);
}

static void emit_matmul(const struct lister *l, struct task task)
{
    snni_cut_into_jobs(&task);
    l->take(l->user, &task);
}

/* Every block gets the same number of tasks, though some may be empty. */
static void keep_parameters(const struct lister *l, uint32_t layer)
{
    const struct layer_slice slice = slice_of(l, layer);
    if (l->team->weights[layer].shared)
        emit_by_quads(l, (struct task){.kind = TASK_KEEP,
                                       .in = slice.stored_weights,
                                       .out = slice.weights,
                                       .m = slice.units.count,
                                       .n = slice.inputs.count});
    if (l->team->biases[layer].shared)
        emit_by_quads(l, (struct task){.kind = TASK_KEEP,
                                       .in = slice.stored_biases,
                                       .out = slice.biases,
                                       .m = slice.stored_biases.at != NULL,
                                       .n = slice.units.count});
}

/* What all tasks that make a value have in common. */
static struct task task_for(const struct lister *l, const struct op *op, enum task_kind kind)
{
    const struct program *program = l->site->program;
    const struct span columns = columns_of(l, op->out);
    return (struct task){.kind = kind,
                         .in = value_region(l, op->in),
                         .other = value_region(l, op->other),
                         .out = value_region(l, op->out),
                         .saved = value_region(l, op->saved),
                         .m = l->team->rows,
                         .n = columns.count,
                         .k = 1,
                         .first_column = columns.first,
                         .epilogue = snni_gpu_epilogue(program, op),
                         .op = (int)(op - program->ops)};
}

/* The gather and the loss. */
static void list_with_targets(const struct lister *l, const struct op *op)
{
    struct task task = task_for(l, op, op->kind == OP_GATHER ? TASK_GATHER : TASK_LOSS);
    task.other = region_at(l, &l->team->targets, l->rank);
    task.k = snni_gpu_target_width(l->site->plan, l->site->program);
    const size_t spare_warps = TEAM_WARPS / (size_t)(task.m / GRAIN);
    task.run = divisor_of((int)larger(smaller(spare_warps, divide_up((size_t)task.n, WARP)), 1));
    l->take(l->user, &task);
}

/* Has `matmul` make a bare part of the result, and `epilogue` sum the parts. */
static void reduce(const struct lister *l, const struct op *op, struct task *matmul, struct task *epilogue)
{
    const struct team *team = l->team;
    const struct placement *parts = &team->parts[op->out];
    matmul->out = region_at(l, parts, l->rank);
    matmul->other = (struct region){0};
    matmul->epilogue = (struct epilogue){0};
    epilogue->in = region_at(l, parts, 0);
    epilogue->k = team->blocks;
    epilogue->part_floats = (int)parts->floats;
    matmul->odd_offset = epilogue->odd_offset =
        team->reductions == 1 ? team->blocks * epilogue->part_floats : 0;
}

static void list_forward(const struct lister *l, const struct op *op)
{
    const struct layer_slice slice = slice_of(l, op->layer);
    const bool reduced = is_reduced(l->team, op);
    const bool bare = is_linear(op) && op->saved == NONE;
    const bool relu = op->pointwise.activation == SNN_RELU && op->pointwise.dropout == 0;
    struct task matmul = task_for(l, op, TASK_FORWARD), epilogue = task_for(l, op, TASK_EPILOGUE);
    matmul.weights = slice.weights;
    matmul.biases = slice.biases;
    matmul.k = slice.inputs.count;
    matmul.epilogue.pointwise.activation = relu ? SNN_RELU : SNN_IDENTITY;
    epilogue.in = matmul.out;
    if (reduced)
        reduce(l, op, &matmul, &epilogue);
    emit_matmul(l, matmul);
    if (reduced || !(bare || relu))
        emit_by_quads(l, epilogue);
}

static void list_update(const struct lister *l, uint32_t layer)
{
    const struct op *op = snni_layer_op(l->site->plan, OP_GRADIENT, layer);
    const struct layer_slice slice = slice_of(l, layer);
    emit_matmul(l, (struct task){.kind = TASK_UPDATE,
                                 .in = value_region(l, op->in),
                                 .saved = value_region(l, op->other),
                                 .weights = slice.weights,
                                 .biases = slice.biases,
                                 .m = slice.units.count,
                                 .n = slice.inputs.count,
                                 .k = l->team->rows,
                                 .weights_at = slice.weights_at,
                                 .biases_at = slice.biases_at,
                                 .slot_pitch = slice.stored_weights.pitch,
                                 .op = (int)(op - l->site->program->ops)});
}

static void list_back(const struct lister *l, const struct op *op)
{
    const struct layer_slice slice = slice_of(l, op->layer);
    struct task matmul = task_for(l, op, TASK_BACK), epilogue = task_for(l, op, TASK_EPILOGUE);
    matmul.weights = slice.weights;
    matmul.k = slice.units.count;
    if (is_reduced(l->team, op))
        reduce(l, op, &matmul, &epilogue);
    emit_matmul(l, matmul);
    list_update(l, op->layer);
    if (is_reduced(l->team, op))
        emit_by_quads(l, epilogue);
}

void snni_list_tasks(const struct team *team, const struct site *site, int rank, task_fn *take, void *user)
{
    const struct lister l = {team, site, rank, take, user};
    for (uint32_t layer = 1; layer <= site->plan->layer_count; layer++)
        keep_parameters(&l, layer);
    for (const struct op *op = site->program->ops; op->kind != OP_GRADIENT; op++)
        if (op->kind == OP_GATHER || op->kind == OP_LOSS)
            list_with_targets(&l, op);
        else if (op->kind == OP_DENSE)
            list_forward(&l, op);
        else if (op->kind == OP_DENSE_BACK)
            list_back(&l, op);
        else if (op->kind == OP_POINTWISE || op->kind == OP_POINTWISE_BACK) /* all else is declined */
            emit_by_quads(&l, task_for(&l, op, TASK_EPILOGUE));
    list_update(&l, 1);
}
