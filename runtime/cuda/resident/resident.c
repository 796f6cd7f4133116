/* The resident strategy: a window of steps in one launch, with the weights and their moments on the chip. Its
 * variants are the ways to divide a network between owners and workers, and last a single cluster where that
 * will do. Inference stays staged. */
#include <math.h>

#include "runtime/cuda/resident/cost.h"
#include "runtime/cuda/resident/resident.h"
#include "runtime/plan/passes.h"

/* A launch should be long beside the 20 microseconds that surround it, and short beside a display's watchdog.
 * Its batches are fetched a step ahead, so they need not stay in the L2 cache. Validation has buffers of its
 * own, and the window gives up as much as those take for a small network. */
enum { WINDOW_STEPS = 4096, WINDOW_BYTES = 56 << 20, VALIDATION_BYTES = 16 << 20 };

enum { WORKER_SIZES = 4 }; /* 8, 4, 2 or 1 rows */

static const char *objection(const struct plan *plan)
{
    if (training_objection(plan))
        return training_objection(plan);
    if (!plan->device.gpu.cooperative)
        return "this GPU cannot promise to run all blocks at once";
    if (plan->layer_count > MAX_OWNED_LAYERS)
        return "the network has more than 16 layers";
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        if (!plan->layers[layer].dense)
            return "it trains only the parameters of dense layers";
    if ((size_t)padded(plan->train.rows) / MOST_ROWS >= plan->device.gpu.multiprocessors)
        return "the batch has more than 8 rows for each multiprocessor";
    return NULL;
}

/* A layer can be spread if those before it are, it takes the output of the last, and nothing else does. */
static bool can_spread(const struct plan *plan, uint32_t layer)
{
    const struct op *dense = &plan->train.ops[layer], *below = dense - 1, *back = back_op(plan, layer);
    if (dense->kind != OP_DENSE || dense->in != below->out)
        return false;
    if (layer == 1)
        return readers_from(&plan->train, 0, below->out) == 2;
    return back->kind == OP_DENSE_BACK && back->layer == layer &&
           back->out == gradient_op(plan, layer - 1)->in &&
           readers_from(&plan->train, 0, below->out) == 2U + (back->other == below->out);
}

static uint32_t count_variants(const struct plan *plan)
{
    if (objection(plan))
        return 1;
    uint32_t spreadable = 0;
    while (spreadable < plan->layer_count && can_spread(plan, spreadable + 1))
        spreadable++;
    return (spreadable + 1) * WORKER_SIZES + snni_cluster_suits(plan);
}

static void add_stage(struct plan *plan, const struct op *first, uint32_t count, uint32_t layer)
{
    struct program *program = &plan->train;
    const struct cut cut = state_of(plan)->cuts[layer];
    program->stages[program->stage_count++] =
        (struct stage){.first_op = (uint16_t)(first - program->ops),
                       .op_count = (uint16_t)count,
                       .kernel = KERNEL_train_dataflow,
                       .tile_rows = layer ? cut.inputs : state_of(plan)->worker_rows,
                       .tile_units = cut.units,
                       .blocks = (uint32_t)(layer ? owners_of(plan, layer) : worker_count(plan))};
}

/* The stages are there to be shown. The last has no operations, and stands for the time between
 * the others. */
static void list_stages(struct plan *plan)
{
    struct program *program = &plan->train;
    const struct stage workers = worker_stage(plan);

    for (uint32_t layer = 1; layer <= state_of(plan)->spread; layer++)
        add_stage(plan, &program->ops[layer], 1, layer);
    add_stage(plan, &program->ops[workers.first_op], workers.op_count, NONE);
    for (uint32_t layer = state_of(plan)->spread; layer > 1; layer--)
        add_stage(plan, back_op(plan, layer), 1, layer);
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        add_stage(plan, gradient_op(plan, layer), 1, layer);
    add_stage(plan, program->ops, 0, NONE);
}

static bool workers_can_receive(const struct plan *plan)
{
    return state_of(plan)->spread == 0 || plan->layers[state_of(plan)->spread].fan_out <= WIDEST_DELIVERY;
}

/* Whoever receives a spread layer's output activates all that it takes of it, a quad after another. */
static double activations_us(const struct plan *plan)
{
    const struct resident_plan *state = state_of(plan);
    double sum = 0;
    for (uint32_t layer = 1; layer <= state->spread; layer++) {
        const struct pointwise *how = &plan->train.ops[layer].pointwise;
        const size_t floats = layer < state->spread
                                  ? (size_t)padded(plan->train.rows) * state->cuts[layer + 1].inputs
                                  : (size_t)state->worker_rows * plan->layers[layer].fan_out;
        sum += (double)divide_up(floats, 4 * (size_t)BLOCK_THREADS) *
               ((how->dropout > 0 ? DROPOUT_US : 0) + (how->activation > SNN_RELU ? SMOOTH_US : 0));
    }
    return sum;
}

/* Returns the estimate for a step, which is infinite if the variant does not fit. */
static double schedule_dataflow(struct plan *plan, uint32_t variant)
{
    state_of(plan)->spread = (variant - 1) / WORKER_SIZES;
    state_of(plan)->worker_rows = MOST_ROWS >> (variant - 1) % WORKER_SIZES;
    const struct site site = imagined_site(plan, &plan->train);
    const struct stage stage = worker_stage(plan);
    struct launch workers;
    if (!snni_embedded_rows(&site, &stage, &workers) || !workers_can_receive(plan))
        return INFINITY;
    const double microseconds = snni_choose_cuts(plan, &workers);
    if (isinf(microseconds))
        return microseconds;
    snni_dataflow_lay_out(plan);
    list_stages(plan);
    return microseconds + activations_us(plan) + (clips(plan) ? CLIPPING_US : 0);
}

static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    if (objection(plan))
        return decline(verdict, objection(plan));
    snni_gpu_lay_out(plan);
    snni_gpu_size_window(plan, WINDOW_STEPS, WINDOW_BYTES - (plan->infer.rows ? VALIDATION_BYTES : 0));
    *state_of(plan) =
        (struct resident_plan){.clustered = variant == verdict->variants && snni_cluster_suits(plan)};
    plan->scratch[FAULT].bytes = 4 * sizeof(uint32_t);
    plan->scratch[CYCLE_COUNTERS].bytes = (size_t)MAX_RESIDENT_BLOCKS * COUNTERS * sizeof(uint32_t);
    plan->train.stages[plan->train.stage_count++] =
        (struct stage){.op_count = 1, .kernel = KERNEL_gather_batches};

    verdict->microseconds =
        state_of(plan)->clustered ? snni_cluster_stages(plan) : schedule_dataflow(plan, variant);
    verdict->microseconds = expected_us(plan, GENERAL_COST * verdict->microseconds, verdict->microseconds);
    verdict->microseconds += 2 * snni_window_us(plan, &plan->train);
    if (isinf(verdict->microseconds) || isinf(snni_stage_program(plan, &plan->infer)))
        return decline(verdict, "the weights and the batch do not fit this GPU's shared memory");
    return true;
}

void snni_resident_launch(const struct site *site, struct launch *launch, struct owned_tile *tiles)
{
    if (state_of(site->plan)->clustered)
        snni_cluster_launch(site, launch);
    else
        snni_dataflow_launch(site, launch, tiles);
    struct resident_common *common = ARGUMENTS_OF(launch, struct resident_common);
    common->window = snni_site_step(site);
    common->batch = padded(site->program->rows);
    common->optimizer = site->plan->request.optimizer;
    common->slots = snni_site_slots(site);
    common->fault = site_scratch(site, FAULT, 0);
}

/* Whether the next step waits for the stage. The updates of later layers overlap with other stages. */
static bool holds_up_the_step(const struct plan *plan, const struct stage *stage)
{
    const struct op *op = &plan->train.ops[stage->first_op];
    return op->kind != OP_GRADIENT || op->layer == 1;
}

/* The share of its time that the first block of a stage spent on it. */
static double share_of_time(const struct plan *plan, const struct stage *stage, const uint32_t *counters)
{
    const struct op *op = &plan->train.ops[stage->first_op];
    const bool worker = stage->tile_units == 0;
    if (!state_of(plan)->clustered && !worker) {
        counters += (size_t)worker_count(plan) * COUNTERS;
        for (uint32_t layer = 1; layer < op->layer; layer++)
            counters += (size_t)owners_of(plan, layer) * COUNTERS;
    }
    double cycles = 1;
    for (size_t i = 0; i < COUNTERS; i++)
        cycles += counters[i];
    return counters[op->kind == OP_GRADIENT          ? COUNTER_UPDATE
                    : worker || op->kind == OP_DENSE ? COUNTER_FORWARD
                                                     : COUNTER_BACK] /
           cycles;
}

void snni_resident_stage_times(const struct plan *plan, const uint32_t *counters, double step, double *stages)
{
    const uint32_t last = plan->train.stage_count - 1;
    stages[last] = step;
    for (uint32_t i = 1; i < last; i++) {
        stages[i] = step * share_of_time(plan, &plan->train.stages[i], counters);
        if (holds_up_the_step(plan, &plan->train.stages[i]))
            stages[last] = fmax(stages[last] - stages[i], 0);
    }
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    if (stage->kernel != KERNEL_train_dataflow && stage->kernel != KERNEL_train_cluster_32x1)
        snni_describe_launch(plan, stage, text, size);
    else if (stage->op_count == 0)
        snprintf(text, size, "hand-overs between blocks");
    else if (state_of(plan)->clustered)
        snprintf(text, size, "a cluster of %u blocks, %u hidden units each", stage->blocks,
                 stage->tile_units);
    else if (stage->tile_units == 0)
        snprintf(text, size, "%u workers, %u rows each", stage->blocks, stage->tile_rows);
    else
        snprintf(text, size, "%u owners of %ux%u weights%s", stage->blocks, stage->tile_rows,
                 stage->tile_units, holds_up_the_step(plan, stage) ? "" : ", meanwhile");
}

const struct gpu_strategy snni_resident_strategy = {
    .planner = {"resident", count_variants, schedule, describe, .clips = true},
    .stage_launch = snni_staged_launch,
    .specialized_source = snni_resident_source,
    .launcher_bytes = sizeof(struct resident_launcher),
    .prepare = snni_prepare_resident,
    .train = snni_train_resident,
    .profile = snni_profile_resident,
};
