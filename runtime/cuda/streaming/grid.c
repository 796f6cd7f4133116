/* A hash grid before a streamed chain. It has launches of its own, which go level by level: a block that took
 * its rows through all levels would need the whole table in the L2 cache. */
#include "runtime/cuda/streaming/streaming.h"

#include "runtime/plan/gpu/cost.h"

enum { LONGEST_ROUND = 1 << 20 };

static size_t feature_words(const struct plan *plan)
{
    return divide_up(first_dense(plan)->fan_in, is_halved(plan->request.precision) ? 2 : 1);
}

/* From a row's word to its next. */
static size_t column_words(const struct plan *plan)
{
    return round_up(larger(plan->train.rows, plan->gpu.direct_rows), WARP);
}

/* Each round of a prediction reads the whole table, so a round is as long as the spare memory allows. */
void snni_reserve_streamed_grid(struct plan *plan)
{
    const size_t dimensions = plan->layers[1].grid.dimensions;
    const size_t affordable = plan->request.spare_bytes / sizeof(float) / (dimensions + feature_words(plan));
    plan->gpu.direct_rows = plan->infer.rows;
    while (plan->gpu.direct_rows && (size_t)2 * plan->gpu.direct_rows <= smaller(affordable, LONGEST_ROUND))
        plan->gpu.direct_rows *= 2;
    plan->scratch[GRID_POINTS].bytes = dimensions * column_words(plan) * sizeof(float);
    plan->scratch[GRID_FEATURES].bytes = feature_words(plan) * column_words(plan) * sizeof(float);
    if (plan->train.rows)
        snni_reserve_grid_sums(plan, &plan->layers[1]);
}

static struct words words_in(const struct site *site, enum streaming_scratch scratch)
{
    return (struct words){site_scratch(site, scratch, 0), 1, (int)column_words(site->plan)};
}

void snni_stream_from_grid(const struct site *site, struct streaming_launch *arguments)
{
    arguments->features = words_in(site, GRID_FEATURES);
    arguments->feature_words = (int)feature_words(site->plan);
    arguments->bound = site_scratch(site, GPU_GRID_BOUND, 0);
}

static void points_launch(const struct site *site, const struct prediction *prediction, uint32_t rows,
                          struct launch *launch)
{
    struct points_launch *arguments = ARGUMENTS_OF(launch, struct points_launch);
    *arguments = (struct points_launch){.dimensions = site->plan->layers[1].grid.dimensions,
                                        .points = words_in(site, GRID_POINTS)};
    if (prediction) {
        arguments->direct = (struct step_input){prediction->examples, {.rows = rows}};
        arguments->input_rules = prediction->input_rules;
    } else {
        arguments->input = site_step_input(site);
    }
    set_grid(launch, KERNEL_gather_points, opening_mode(site), divide_up(rows, BLOCK_THREADS), 0);
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US;
}

void snni_streamed_grid_launch(const struct site *site, enum cuda_kernel kernel,
                               const struct prediction *prediction, struct launch *launch)
{
    const struct plan *plan = site->plan;
    const uint32_t rows = prediction ? prediction->examples.rows : site->program->rows;
    if (kernel == KERNEL_gather_points) {
        points_launch(site, prediction, rows, launch);
        return;
    }
    struct grid_launch *arguments =
        snni_grid_arguments(site, &plan->layers[1], plan->request.precision, launch);
    arguments->rows = (int)rows;
    arguments->step = &site_step_input(site)->step;
    arguments->fewer_rows = prediction ? NULL : &arguments->step->rows;
    arguments->points = words_in(site, GRID_POINTS);
    arguments->features = words_in(site, GRID_FEATURES);
    arguments->padded_width = (int)feature_words(plan) << arguments->halved;
    arguments->scale = snni_site_loss_scale(site);
    snni_size_grid_launch(site, kernel, launch);
}
