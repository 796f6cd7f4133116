/* The launches of a hash grid. Each of its operations is one, and its gradient has a chore on either side:
 * finding the unit of the fixed-point sums, and turning those into floats. */
#include "kernels/cuda/staged/launches.h"
#include "runtime/cuda/staged/staged.h"
#include "runtime/plan/gpu/cost.h"
#include "runtime/plan/passes.h"

enum cuda_kernel snni_grid_kernel(enum op_kind kind)
{
    return kind == OP_GRID        ? KERNEL_look_up_grid
           : kind == OP_GRID_BACK ? KERNEL_back_through_grid
           : kind == OP_GRADIENT  ? KERNEL_scatter_to_grid
                                  : KERNEL_update_grid;
}

static struct parameter_slots slots_from(struct parameter_slots slots, size_t first)
{
    return (struct parameter_slots){slots.weights + first, slots.first + first, slots.second + first,
                                    slots.gradient + first, slots.average ? slots.average + first : NULL};
}

static void set_arguments(const struct site *site, const struct op *op, struct grid_launch *arguments)
{
    const struct layer *layer = &site->plan->layers[op->layer];
    const bool forward = op->kind == OP_GRID;
    const int rows = padded(site->program->rows);
    *arguments = (struct grid_launch){.grid = layer->grid,
                                      .levels[0] = grid_first_level(&layer->grid),
                                      .rows = rows,
                                      .parameters = (int)layer->fan_out,
                                      .points = snni_site_value(site, forward ? op->in : op->other),
                                      .features = snni_site_value(site, forward ? op->out : op->in),
                                      .point_gradient = snni_site_value(site, forward ? NONE : op->out),
                                      .table = slots_from(snni_site_slots(site), layer->weights),
                                      .sums = site_scratch(site, STAGED_GRID_SUMS, 0),
                                      .peaks = site_scratch(site, STAGED_GRID_PEAKS, 0),
                                      .units = ldexpf(1, 62 - log2_of((size_t)rows)),
                                      .step = snni_site_step(site),
                                      .optimizer = site->plan->request.optimizer,
                                      .clipping = snni_clipping_sums(site, op)};
    for (uint32_t level = 1; level < layer->grid.levels; level++)
        arguments->levels[level] = grid_next_level(&layer->grid, arguments->levels[level - 1]);
}

bool snni_grid_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    struct grid_launch *arguments = ARGUMENTS_OF(launch, struct grid_launch);
    set_arguments(site, &site->program->ops[stage->first_op], arguments);
    const struct hash_grid *grid = &arguments->grid;
    const enum cuda_kernel kernel = stage->kernel;
    double floats = (double)arguments->rows * grid->levels * grid->features;
    if (kernel == KERNEL_find_grid_peak) {
        set_grid(launch, kernel, BLOCKS_FOLLOW, PEAK_BLOCKS, WARPS * sizeof(float));
    } else if (kernel == KERNEL_collect_grid_sums || kernel == KERNEL_update_grid) {
        set_grid(launch, kernel, BLOCKS_FOLLOW, divide_up((size_t)arguments->parameters, BLOCK_THREADS), 0);
        floats = 4.0 * arguments->parameters;
    } else {
        const size_t parts = kernel == KERNEL_back_through_grid ? grid->dimensions : 0;
        set_grid(launch, kernel, BLOCKS_FOLLOW, divide_up((size_t)arguments->rows, WARP),
                 parts * BLOCK_THREADS * sizeof(float));
        launch->band_rows = WARP;
        launch->band_blocks = 1;
        floats *= 4 << grid->dimensions; /* a corner costs a sector of the cache */
    }
    const struct gpu_device *gpu = &site->plan->device.gpu;
    launch->microseconds =
        LAUNCH_US + FIRST_LOAD_US + intake_us(gpu, floats / gpu->multiprocessors, gpu->multiprocessors);
    return true;
}

/* Puts the chore at `at`, beside the stage of operation `op`. Returns its estimate. */
static double add_chore(struct plan *plan, uint32_t at, uint16_t op, enum cuda_kernel kernel,
                        const char *what)
{
    const struct site site = imagined_site(plan, &plan->train);
    const struct stage stage = {.first_op = op, .kernel = (uint16_t)kernel, .chore = what};
    struct launch launch;
    snni_grid_launch(&site, &stage, &launch);
    snni_insert_stage(&plan->train, at, with_grid(stage, &launch));
    return launch.microseconds;
}

double snni_add_grid_chores(struct plan *plan)
{
    const struct program *program = &plan->train;
    struct buffer *sums = &plan->scratch[STAGED_GRID_SUMS];
    double microseconds = 0;
    for (uint32_t at = program->stage_count; at-- > 0;) {
        if (program->stages[at].kernel != KERNEL_scatter_to_grid)
            continue;
        if (program->stage_count + 3 > MAX_OPS) /* with room left for clipping */
            return INFINITY;
        const uint16_t op = program->stages[at].first_op;
        microseconds += add_chore(plan, at + 1, op, KERNEL_collect_grid_sums, "collect the table's gradient");
        microseconds += add_chore(plan, at, op, KERNEL_find_grid_peak, "find the largest gradient");
        sums->bytes = larger(sums->bytes, plan->layers[program->ops[op].layer].fan_out * sizeof(uint64_t));
        plan->scratch[STAGED_GRID_PEAKS].bytes = PEAK_BLOCKS * sizeof(float);
    }
    return microseconds;
}
