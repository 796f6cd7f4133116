/* The stages of a hash grid. Each of its operations is one, and its gradient has a chore on either side:
 * finding the unit of the fixed-point sums, and turning those into floats. */
#include <math.h>

#include "runtime/cuda/staged/staged.h"
#include "runtime/plan/gpu/grid.h"
#include "runtime/plan/passes.h"

enum cuda_kernel snni_grid_kernel(enum op_kind kind)
{
    return kind == OP_GRID        ? KERNEL_look_up_grid_fp32
           : kind == OP_GRID_BACK ? KERNEL_back_through_grid
           : kind == OP_GRADIENT  ? KERNEL_scatter_to_grid
                                  : KERNEL_update_grid;
}

static struct words words_of(const struct site *site, uint16_t value)
{
    const struct matrix rows = snni_site_value(site, value);
    return (struct words){rows.at, rows.pitch, 1};
}

bool snni_grid_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct op *op = &site->program->ops[stage->first_op];
    const bool forward = op->kind == OP_GRID;
    struct grid_launch *arguments =
        snni_grid_arguments(site, &site->plan->layers[op->layer], PRECISION_FP32, launch);
    arguments->rows = padded(site->program->rows);
    arguments->points = words_of(site, forward ? op->in : op->other);
    arguments->point_gradient = words_of(site, forward ? NONE : op->out);
    arguments->features = words_of(site, forward ? op->out : op->in);
    arguments->padded_width = arguments->features.row_step;
    arguments->step = snni_site_step(site);
    arguments->clipping = snni_clipping_sums(site, op);
    if (stage->kernel == KERNEL_update_grid)
        arguments->sums = NULL;
    snni_size_grid_launch(site, stage->kernel, launch);
    return true;
}

void snni_shorten_look_up(const struct plan *plan, uint32_t rows, struct launch *launch)
{
    const struct site site = imagined_site(plan, &plan->infer);
    if (launch->kernel != KERNEL_look_up_grid_fp32)
        return;
    ARGUMENTS_OF(launch, struct grid_launch)->rows = padded(rows);
    snni_size_grid_launch(&site, launch->kernel, launch);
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
    double microseconds = 0;
    for (uint32_t at = program->stage_count; at-- > 0;) {
        if (program->stages[at].kernel != KERNEL_scatter_to_grid)
            continue;
        if (program->stage_count + 3 > MAX_OPS) /* with room left for clipping */
            return INFINITY;
        const uint16_t op = program->stages[at].first_op;
        microseconds += add_chore(plan, at + 1, op, KERNEL_collect_grid_sums, "collect the table's gradient");
        microseconds += add_chore(plan, at, op, KERNEL_bound_grid_gradient, "bound the table's gradient");
        snni_reserve_grid_sums(plan, &plan->layers[program->ops[op].layer]);
    }
    return microseconds;
}
