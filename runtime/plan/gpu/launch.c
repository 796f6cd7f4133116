/* The launches at the two ends of a window, and the way from a stage to its strategy's launch. */
#include "runtime/plan/gpu/launch.h"

#include "runtime/plan/gpu/streaming.h"
#include "runtime/plan/gpu/wide.h"

_Static_assert(sizeof((struct launch *)0)->arguments <= 4096, "a kernel takes at most 4 KiB of arguments");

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
    if (site->plan->gpu.streams) {
        snni_step_inputs_launch(site, examples, first, steps, launch);
        return;
    }
    const struct program *program = site->program;
    const uint16_t batch = program->ops[0].out;
    const int rows = padded(program->rows);
    /* Every lane works out the row's place in the shuffle, so each should then move a few quads. */
    const int lanes_log2 = log2_of(smaller(program->values[batch].pitch / (4 * GATHERED_QUADS), WARP));
    launch->kernel = KERNEL_gather_batches;
    launch->blocks = (uint32_t)divide_up((size_t)steps * (size_t)rows, BLOCK_THREADS >> lanes_log2);
    launch->threads = BLOCK_THREADS;
    launch->shared_bytes = 0;
    launch->together = BLOCKS_APART;
    launch->arguments.gather =
        (struct gather_launch){.examples = *examples,
                               .fourier = program->fourier,
                               .schedule = snni_site_address(site, &site->plan->scratch[GPU_STEP_SCHEDULE],
                                                             first * sizeof(struct step)),
                               .window = snni_site_step(site),
                               .inputs = snni_site_value(site, batch),
                               .targets = snni_site_targets(site),
                               .steps = (int)steps,
                               .rows = rows,
                               .width = (int)program->values[batch].width,
                               .target_width = snni_gpu_target_width(site->plan, program),
                               .lanes_log2 = lanes_log2,
                               .run = longest_run(examples, program->inputs)};
    if (program->stages[0].kernel == KERNEL_gather_packed)
        snni_pack_gathered(site, launch);
}

void snni_tally_launch(const struct site *site, uint32_t first, uint32_t steps, struct launch *launch)
{
    launch->kernel = KERNEL_tally_scores;
    launch->together = BLOCKS_APART;
    launch->blocks = steps;
    launch->threads = BLOCK_THREADS;
    launch->shared_bytes = WARPS * sizeof(struct row_score);
    launch->arguments.tally =
        (struct tally_launch){.by_row = snni_site_scores(site),
                              .by_step = snni_site_address(site, &site->plan->scratch[GPU_STEP_SCORES],
                                                           first * sizeof(struct row_score)),
                              .scales = snni_site_loss_scale(site),
                              .rows = snni_gpu_score_count(site->plan, site->program)};
}

bool snni_stage_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    launch->kernel = (enum cuda_kernel)stage->kernel;
    launch->together = BLOCKS_APART;
    if (site->plan->gpu.streams)
        return snni_streaming_launch(site, stage, launch);
    if (is_wide(stage))
        return snni_wide_launch(site, stage, launch);
    if (takes_rows(stage))
        return snni_rows_launch(site, stage, launch);
    if (site->program->ops[stage->first_op].kind >= OP_GRADIENT)
        return snni_update_launch(site, stage, launch);
    return snni_product_launch(site, stage, launch);
}
