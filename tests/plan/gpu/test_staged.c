/* The launches of the staged strategy, on chips that are only described. */
#include "runtime/cuda/staged/staged.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

static struct plan plan;

/* A block finds its tile as quotient() of the kernels does. That errs first at the end of a row of tiles. */
static void check_tile_numbers(const struct update_launch *update, uint32_t blocks)
{
    for (uint32_t job = 0, first = 0; first < blocks; first = (uint32_t)update->ends[job++]) {
        const struct divisor row = update->jobs[job].matmul.tiles_n;
        const uint64_t last = (uint32_t)update->ends[job] - first - 1;
        ck_assert_uint_eq(last * row.inverse >> 31, last / (uint32_t)row.value);
    }
}

/* The biases of a very wide layer, and then a stored gradient of very many weights. */
TEST_EACH(each_block_of_a_huge_update_finds_its_own_tile, 2)
{
    static const uint32_t widths[][4] = {{1, 1040000, 1}, {770000, 256}};
    const struct device device = chip_called(H100);
    const struct shape shape = chain_shape(widths[_i], 16, SNN_LOSS_MSE, SNN_SGD);
    struct request request = forcing(request_of(&shape), "staged", 0);
    request.settings.fuse = _i == 0;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    const struct site site = imagined_site(&plan, &plan.train);
    const uint32_t first = stage_opening_with(&plan.train, OP_GRADIENT);
    ck_assert_uint_lt(first, plan.train.stage_count);
    for (uint32_t stage = first; stage < plan.train.stage_count; stage++) {
        struct launch launch;
        ck_assert(strategy_of(&plan)->stage_launch(&site, &plan.train.stages[stage], &launch));
        check_tile_numbers(ARGUMENTS_OF(&launch, struct update_launch), launch.blocks);
    }
}
END_TEST

/* An update two launches back is visible only after the wait, or through a release. */
TEST(training_imports_weights_early_only_where_its_first_launch_releases_them)
{
    const struct device device = chip_called(H100);
    const struct shape shape =
        chain_shape((const uint32_t[]){784, 320, 160, 10, 0}, 64, SNN_LOSS_CROSS_ENTROPY, SNN_SGD);
    struct request request = forcing(request_of(&shape), "staged", 0);
    request.settings.fuse = false;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    const struct program *const programs[] = {&plan.train, &plan.infer};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const struct site site = imagined_site(&plan, programs[i]);
        const struct stage *loss = &programs[i]->stages[stage_opening_with(programs[i], OP_LOSS)];
        const bool trains = programs[i] == &plan.train;
        struct launch launch;
        ck_assert(snni_rows_launch(&site, loss, &launch));
        ck_assert_int_eq(ARGUMENTS_OF(&launch, struct rows_launch)->parameters_ready,
                         trains ? READY_WHEN_RELEASED : READY_ALWAYS);
        ck_assert(snni_matmul_launch(&site, &programs[i]->stages[1], &launch));
        ck_assert_int_eq(ARGUMENTS_OF(&launch, struct matmul_launch)->releases,
                         trains ? RELEASE_WEIGHTS : RELEASE_NOTHING);
        ck_assert_int_eq(ARGUMENTS_OF(&launch, struct matmul_launch)->parameters_ready,
                         trains ? READY_AFTER_WAIT : READY_ALWAYS);
    }
}
END_TEST

/* Of an H100's 228 KiB, the driver takes one for each block. */
static uint32_t blocks_that_fit(const struct stage *stage)
{
    return 228 * 1024 / (stage->shared_bytes + 1024);
}

TEST(a_lone_model_spreads_its_training_launches_over_the_multiprocessors)
{
    const struct device device = chip_called(H100);
    const struct shape shape =
        chain_shape((const uint32_t[]){200, 384, 384, 10, 0}, 512, SNN_LOSS_MSE, SNN_ADAM);
    struct request request = forcing(request_of(&shape), "staged", 1);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    for (uint32_t i = 1; i < plan.train.stage_count; i++)
        ck_assert_uint_eq(blocks_that_fit(&plan.train.stages[i]), 1);

    request.models = 2;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_uint_gt(blocks_that_fit(&plan.train.stages[1]), 1);
}
END_TEST

static void plan_staged(enum chip_name chip, const uint32_t *widths, uint32_t batch, uint32_t models)
{
    const struct device device = chip_called(chip);
    const struct shape shape = chain_shape(widths, batch, SNN_LOSS_MSE, SNN_SGD);
    struct request request = forcing(request_of(&shape), "staged", 0);
    request.models = models;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
}

/* This test and the next two have the networks that tests/backends/specialized.c runs in the emulator. */
TEST(a_layer_gets_tiles_of_48_columns_where_32_would_need_a_second_wave)
{
    plan_staged(H100, (const uint32_t[]){30, 330, 260, 3, 0}, 500, 1);
    ck_assert_uint_eq(plan.train.stages[1].tile_units, 48);
    ck_assert_uint_eq(plan.train.stages[1].blocks, 512 / 32 * 336 / 48);
}
END_TEST

TEST(two_blocks_split_a_long_k_only_for_a_lone_model_on_a_chip_with_clusters)
{
    static const uint32_t widths[] = {430, 170, 400, 0};
    plan_staged(H100, widths, 250, 1);
    ck_assert(plan.train.stages[1].splits_k);
    ck_assert(plan.train.stages[stage_opening_with(&plan.train, OP_DENSE_BACK)].splits_k);
    ck_assert(!plan.infer.stages[1].splits_k);
    plan_staged(H100, widths, 250, 2);
    ck_assert(!plan.train.stages[1].splits_k);
    plan_staged(T4, widths, 250, 1);
    ck_assert(!plan.train.stages[1].splits_k);
}
END_TEST

TEST(only_jobs_that_read_nothing_of_the_last_launch_start_before_it_ends)
{
    plan_staged(H100, (const uint32_t[]){30, 330, 260, 3, 0}, 500, 1);
    const struct site site = imagined_site(&plan, &plan.train);
    const struct stage *last = &plan.train.stages[plan.train.stage_count - 1];
    struct launch launch;
    ck_assert(snni_matmul_launch(&site, last - 1, &launch));
    ck_assert_int_eq(ARGUMENTS_OF(&launch, struct matmul_launch)->releases, RELEASE_DELTAS);
    const float *delta = ARGUMENTS_OF(&launch, struct matmul_launch)->out.at;

    ck_assert(snni_update_launch(&site, last, &launch));
    const struct job *jobs = ARGUMENTS_OF(&launch, struct update_launch)->jobs;
    int late = 0;
    for (const struct job *job = jobs; job < jobs + 6; job++) {
        ck_assert(job->early == (job->matmul.a.at != delta));
        late += !job->early;
    }
    ck_assert_int_eq(late, 2); /* the first layer's weights and biases */
    ck_assert(jobs[0].early);
}
END_TEST

/* What the window's gather wrote is visible only from the end of a wait, or of a launch that does not
 * overlap. */
TEST(a_first_layer_loads_its_inputs_early_so_a_window_opens_with_no_overlap)
{
    plan_staged(H100, (const uint32_t[]){30, 330, 260, 3, 0}, 500, 1);
    struct site site = imagined_site(&plan, &plan.train);
    struct launch launch;
    for (; site.step < 2; site.step++) {
        ck_assert(snni_matmul_launch(&site, &plan.train.stages[1], &launch));
        ck_assert(ARGUMENTS_OF(&launch, struct matmul_launch)->inputs_ready);
        ck_assert_int_eq(launch.mode, site.step ? BLOCKS_FOLLOW : BLOCKS_APART);
    }
    ck_assert(snni_matmul_launch(&site, &plan.train.stages[2], &launch));
    ck_assert(!ARGUMENTS_OF(&launch, struct matmul_launch)->inputs_ready);
}
END_TEST
