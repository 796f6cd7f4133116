/* The CPU strategy: cuts programs into stages between which the threads meet, and decides how many threads
 * repay those meetings. No choice made here changes a bit of the results. */
#include <stdio.h>

#include "format/base/numeric.h"
#include "runtime/cpu/layout.h"
#include "runtime/plan/passes.h"

/* The cost model, fitted to a Skylake server. It errs towards one thread. */
static const double CYCLES_PER_MICROSECOND = 2000;
static const double CYCLES_PER_ELEMENT = 0.25;  /* of an operation that is no matmul */
static const double CYCLES_PER_UPDATE = 1;      /* of a parameter with moments */
static const double CYCLES_PER_CORNER = 5;      /* of a cell, in one level of a hash grid */
static const double CYCLES_PER_CROSSING = 1.25; /* of a float that one core writes and another reads */
static const double CYCLES_PER_MEETING = 2500;
static const double LEAST_GAIN = 1.15; /* that more threads must promise */

/* Enough rows to make turning the weights over for the backward pass a few percent of its work. */
enum { BACKWARD_BLOCK = 32 * TILE_ROWS };

static bool is_matmul(const struct op *op)
{
    return op->kind == OP_DENSE || op->kind == OP_DENSE_BACK;
}

static size_t weights_of(const struct layer *layer)
{
    return weight_rows(layer) * weight_panels(layer) * PANEL;
}

/* Divided by rows, every thread reads all of a layer's weights; divided by units, all of its input. */
static enum cpu_kernel division_of(const struct plan *plan, const struct program *program,
                                   const struct op *op)
{
    if (op->kind >= OP_GRADIENT)
        return CPU_BY_WEIGHTS;
    /* A manual backward pass is one stage, so that no value is overlaid and the caller may repeat it. */
    if (plan->cpu.threads == 1 || !is_matmul(op) || (op->kind == OP_DENSE_BACK && plan->request.manual))
        return CPU_BY_ROWS;
    const struct layer *layer = &plan->layers[op->layer];
    const size_t units = program->values[op->out].width;
    const bool large = weights_of(layer) >= 16384 && panels_in(units) >= plan->cpu.threads;
    return large && !is_narrow(layer) && units >= 2 * (size_t)program->rows ? CPU_BY_UNITS : CPU_BY_ROWS;
}

static bool joins(const struct plan *plan, const struct stage *stage, const struct op *op,
                  enum cpu_kernel kernel)
{
    const bool manual_backward = plan->request.manual && op[-stage->op_count].kind == OP_LOSS;
    if (!(plan->request.settings.fuse || manual_backward) || kernel != stage->kernel ||
        kernel == CPU_BY_UNITS)
        return false;
    if (kernel == CPU_BY_WEIGHTS)
        return op->kind == op[-1].kind;
    return !(op->kind == OP_LOSS && plan->request.manual);
}

static uint32_t block_of(const struct plan *plan, const struct program *program, const struct stage *stage)
{
    if (stage->kernel != CPU_BY_ROWS)
        return program->rows;
    if (plan->request.settings.tile)
        return plan->request.settings.tile;
    size_t weights = 0;
    for (const struct op *op = program->ops + stage->first_op;
         op < program->ops + stage->first_op + stage->op_count; op++) {
        if (op->kind == OP_DENSE_BACK && !is_narrow(&plan->layers[op->layer]))
            return BACKWARD_BLOCK;
        weights += is_matmul(op) ? weights_of(&plan->layers[op->layer]) : 0;
    }
    return rows_in_block(weights);
}

static void cut_into_stages(const struct plan *plan, struct program *program)
{
    struct stage *stage = NULL;
    program->stage_count = 0;
    for (uint32_t at = 0; at < program->op_count; at++) {
        const enum cpu_kernel kernel = division_of(plan, program, &program->ops[at]);
        if (!stage || !joins(plan, stage, &program->ops[at], kernel)) {
            stage = &program->stages[program->stage_count++];
            *stage = (struct stage){
                .first_op = (uint16_t)at, .kernel = (uint16_t)kernel, .threads = plan->cpu.threads};
        }
        stage->op_count++;
    }
    for (stage = program->stages; stage < program->stages + program->stage_count; stage++)
        stage->tile_rows = (uint32_t)smaller(block_of(plan, program, stage), program->rows);
}

/* The cycles that the busiest thread spends on an operation. */
static double cycles_of(const struct plan *plan, const struct program *program, const struct op *op,
                        enum cpu_kernel kernel)
{
    const double rows = program->rows, threads = plan->cpu.threads, foreign = 1 - 1 / threads;
    const double in = rows * program->values[op->in].width, out = rows * program->values[op->out].width;
    const double row_share = (double)divide_up(program->rows, plan->cpu.threads) / rows;
    if (op->layer == NONE)
        return (in + out) * CYCLES_PER_ELEMENT * row_share;

    const double weights = (double)weights_of(&plan->layers[op->layer]);
    const struct hash_grid *grid = &plan->layers[op->layer].grid;
    if (grid->levels)
        return (op->kind == OP_UPDATE ? weights * CYCLES_PER_UPDATE
                                      : rows * (grid->levels << grid->dimensions) * CYCLES_PER_CORNER) /
               threads;
    const double rate = snni_instruction_sets[plan->device.cpu.instructions].multiply_adds;
    const double matmul = op->kind == OP_UPDATE ? 0 : (rows + 4) * weights / rate; /* 4: fetching them */
    if (kernel == CPU_BY_ROWS) {
        const double changed = program == &plan->train ? weights : 0;
        return matmul * row_share + changed * foreign * CYCLES_PER_CROSSING;
    }
    if (kernel == CPU_BY_UNITS)
        return matmul / threads + (in + out / threads) * foreign * CYCLES_PER_CROSSING;

    /* Each thread reads all of one operand, and its own columns of the other. */
    const double other = rows * program->values[op->other].width;
    const double read = is_narrow(&plan->layers[op->layer]) ? in + other / threads : in / threads + other;
    const bool moments =
        optimizer_moments(&plan->request.optimizer) && (op->updates || op->kind == OP_UPDATE);
    return (matmul + (moments ? weights * CYCLES_PER_UPDATE : 0)) / threads +
           read * foreign * CYCLES_PER_CROSSING;
}

/* Schedules both programs for that many threads. Returns the microseconds of the one that matters. */
static double schedule_for(struct plan *plan, uint32_t threads)
{
    plan->cpu.threads = threads;
    cut_into_stages(plan, &plan->train);
    cut_into_stages(plan, &plan->infer);
    if (plan->request.clip_norm > 0)
        snni_insert_clipping(&plan->train, (struct stage){.kernel = CPU_BY_PANELS, .threads = threads});

    const struct program *program = plan->train.rows ? &plan->train : &plan->infer;
    double cycles = threads > 1 ? program->stage_count * CYCLES_PER_MEETING : 0;
    for (const struct stage *stage = program->stages; stage < program->stages + program->stage_count; stage++)
        for (uint32_t at = stage->first_op; at < stage->first_op + stage->op_count; at++)
            cycles += cycles_of(plan, program, &program->ops[at], stage->kernel);
    return cycles / CYCLES_PER_MICROSECOND;
}

static uint32_t threads_that_help(struct plan *plan)
{
    const size_t most = smaller(plan->device.cpu.threads, plan->device.cpu.cores);
    uint32_t best = 1;
    double least = schedule_for(plan, 1);
    for (uint32_t threads = 2; threads <= most; threads++) {
        const double microseconds = schedule_for(plan, threads);
        if (microseconds * LEAST_GAIN < least) {
            best = threads;
            least = microseconds;
        }
    }
    return best;
}

static void lay_out(struct plan *plan)
{
    plan->slot_floats = lay_out_layers(&plan->train);
    for (uint32_t at = 1; at <= plan->train.value_count; at++)
        lay_out_value(&plan->train.values[at], plan->train.rows);
    for (uint32_t at = 1; at <= plan->infer.value_count; at++)
        lay_out_value(&plan->infer.values[at], plan->infer.rows);

    size_t widest = 0;
    for (const struct op *op = plan->train.ops; op < plan->train.ops + plan->train.op_count; op++)
        if (op->kind == OP_DENSE_BACK)
            widest = larger(widest, round_up(plan->layers[op->layer].fan_out, PANEL));
    const size_t rows = larger(plan->train.rows, plan->infer.rows);
    plan->cpu.thread_floats = widest * STRIP_PANELS * PANEL;
    plan->scratch[CPU_ORDER].bytes = rows * sizeof(uint32_t);
    plan->scratch[CPU_ROW_SCORES].bytes = rows * 2 * sizeof(float);
    plan->scratch[CPU_TRANSPOSED].bytes = plan->cpu.threads * plan->cpu.thread_floats * sizeof(float);
    if (plan->request.clip_norm > 0)
        plan->scratch[CPU_SQUARES].bytes = all_weight_panels(&plan->train) * sizeof(double);
}

static uint32_t variants(const struct plan *plan)
{
    (void)plan;
    return CPU_ALL_THREADS;
}

/* CPU_ALL_THREADS is for those who ask for it: its estimate never undercuts the other's. */
static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    verdict->microseconds = schedule_for(plan, threads_that_help(plan));
    if (variant == CPU_ALL_THREADS)
        verdict->microseconds =
            fmax(verdict->microseconds, schedule_for(plan, (uint32_t)larger(plan->device.cpu.threads, 1)));
    lay_out(plan);
    return true;
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    const uint32_t threads = plan->cpu.threads;
    const char *plural = threads == 1 ? "" : "s";
    if (stage->kernel == CPU_BY_ROWS)
        snprintf(text, size, "%u thread%s, by rows, %u at a time", threads, plural, stage->tile_rows);
    else
        snprintf(text, size, "%u thread%s, by %s", threads, plural,
                 stage->kernel == CPU_BY_UNITS ? "units" : "weights");
}

static const struct strategy strategy = {
    "cpu",         variants,        schedule,         describe, .shares_steps = true, .averages = true,
    .clips = true, .freezes = true, .has_grids = true};
const struct strategy *const snni_cpu_strategies[] = {&strategy, NULL};
