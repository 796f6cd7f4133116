/* The launches at the two ends of a prediction. */
#include "runtime/plan/gpu/launch.h"

static void cover(enum cuda_kernel kernel, enum launch_mode mode, size_t items, struct launch *launch)
{
    set_grid(launch, kernel, mode, divide_up(items, BLOCK_THREADS), 0);
}

void snni_encode_launch(const struct site *site, const struct prediction *prediction, struct launch *launch)
{
    const struct program *program = site->program;
    const uint16_t value = program->ops[0].out;
    const struct matrix batch = snni_site_value(site, value);
    *ARGUMENTS_OF(launch, struct encode_launch) =
        (struct encode_launch){*prediction, program->fourier, batch, (int)program->values[value].width};
    cover(prediction->examples.stage.ops ? KERNEL_encode_rows : KERNEL_scale_rows, BLOCKS_APART,
          (size_t)prediction->examples.rows * (size_t)(batch.pitch / 4), launch);
}

void snni_answer_launch(const struct site *site, const struct prediction *prediction, struct launch *launch)
{
    const uint16_t output = site->program->output;
    const uint32_t width = site->program->values[output].width;
    *ARGUMENTS_OF(launch, struct answer_launch) =
        (struct answer_launch){*prediction, snni_site_value(site, output), (int)width};
    cover(KERNEL_answer_rows, BLOCKS_FOLLOW, (size_t)prediction->examples.rows * width, launch);
}
