/* The launches at the two ends of a window. */
#include "runtime/plan/gpu/launch.h"

#include "runtime/plan/gpu/cost.h"

static int longest_run(const struct examples *examples, size_t width)
{
    const size_t first = (uintptr_t)examples->inputs / value_size(examples->type);
    const size_t scaling = ((uintptr_t)examples->scale | (uintptr_t)examples->shift) / sizeof(float);
    const size_t all = first | scaling | examples->pitch | width;
    return all % 2 ? 1 : all % 4 ? 2 : 4;
}

void snni_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                        uint32_t steps, struct launch *launch)
{
    const struct program *program = site->program;
    const uint16_t batch = program->ops[0].out;
    const int rows = padded(program->rows);
    /* Every lane works out the row's place in the shuffle, so each should then move a few quads. */
    const int lanes_log2 = log2_of(smaller(program->values[batch].pitch / (4 * GATHERED_QUADS), WARP));
    set_grid(launch, KERNEL_gather_batches, BLOCKS_APART,
             divide_up((size_t)steps * (size_t)rows, BLOCK_THREADS >> lanes_log2), 0);
    *ARGUMENTS_OF(launch, struct gather_launch) =
        (struct gather_launch){.examples = *examples,
                               .fourier = program->fourier,
                               .schedule = site_scratch(site, GPU_STEP_SCHEDULE, first * sizeof(struct step)),
                               .window = snni_site_step(site),
                               .inputs = snni_site_value(site, batch),
                               .targets = snni_site_targets(site),
                               .steps = (int)steps,
                               .rows = rows,
                               .width = (int)program->values[batch].width,
                               .target_width = snni_gpu_target_width(site->plan, program),
                               .lanes_log2 = lanes_log2,
                               .run = longest_run(examples, program->inputs)};
}

void snni_tally_launch(const struct site *site, uint32_t first, uint32_t steps, struct launch *launch)
{
    set_grid(launch, KERNEL_tally_scores, BLOCKS_APART, steps, WARPS * sizeof(struct row_score));
    *ARGUMENTS_OF(launch, struct tally_launch) = (struct tally_launch){
        .by_row = snni_site_scores(site),
        .by_step = site_scratch(site, GPU_STEP_SCORES, first * sizeof(struct row_score)),
        .scales = snni_site_loss_scale(site),
        .rows = (int)(step_bytes(site, GPU_ROW_SCORES) / sizeof(struct row_score))};
}

double snni_window_us(const struct plan *plan, const struct program *program)
{
    const uint32_t window = program == &plan->train ? plan->gpu.window : 1;
    const double floats =
        (double)padded(program->rows) * (program->values[program->ops[0].out].pitch + GRAIN);
    return 4 * (LAUNCH_US + FIRST_LOAD_US) / window + floats / (2e3 * plan->device.gpu.multiprocessors);
}
