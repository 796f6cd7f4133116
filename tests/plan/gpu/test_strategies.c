/* The GPU's strategies, on chips that are only described. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/cuda/resident/resident.h"
#include "runtime/cuda/staged/tiling.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

enum { MOST_THREADS = 1024 };

static struct plan plan;

static struct shape workload(int index)
{
    if (index == 0)
        return chain_shape((const uint32_t[]){784, 320, 160, 10, 0}, 64, SNN_LOSS_CROSS_ENTROPY, SNN_SGD);
    if (index == 1)
        return chain_shape((const uint32_t[]){32, 256, 1, 0}, 256, SNN_LOSS_MSE, SNN_SGD);
    return chain_shape((const uint32_t[]){54, 128, 128, 7, 0}, 128, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM);
}

static void check_launch(const struct launch *launch)
{
    const struct gpu_device *gpu = &plan.device.gpu;
    ck_assert_msg(launch->blocks >= 1 && launch->blocks <= INT32_MAX && launch->threads >= 1 &&
                      launch->threads <= MOST_THREADS && launch->shared_bytes <= gpu->shared_bytes,
                  "%u blocks of %u threads and %u bytes", launch->blocks, launch->threads,
                  launch->shared_bytes);
    if (launch->mode == BLOCKS_COOPERATE)
        ck_assert(gpu->cooperative && launch->blocks <= gpu->multiprocessors);
    if (launch->mode == BLOCKS_CLUSTER)
        ck_assert(launch->blocks <= gpu->cluster_blocks);
    if (launch->cluster_blocks > 1)
        ck_assert(launch->cluster_blocks <= gpu->cluster_blocks &&
                  launch->blocks % launch->cluster_blocks == 0);
}

/* An early job would wait for ever unless the launch before released it. */
static void check_early_jobs(const struct launch *last, const struct launch *launch)
{
    const struct tiled_kernel *tiled = snni_tiled_kernel(launch->kernel),
                              *before = snni_tiled_kernel(last->kernel);
    if (!tiled || !tiled->updates)
        return;
    const struct matmul_launch *matmul = ARGUMENTS_OF(last, const struct matmul_launch);
    const struct job *jobs = ARGUMENTS_OF(launch, const struct update_launch)->jobs;
    for (const struct job *job = jobs; job < jobs + MAX_JOBS; job++)
        if (job->early)
            ck_assert(before && !before->updates && matmul->releases == RELEASE_DELTAS &&
                      job->matmul.a.at != matmul->out.at && job->matmul.b.at != matmul->out.at);
}

/* Makes the launches as the back end does. */
static void check_launches(const struct program *program)
{
    const struct site site = imagined_site(&plan, program);
    struct launch launch;
    if (program == &plan.train && strcmp(plan.chosen.strategy, "resident") == 0) {
        void *tiles = reference_allocate(plan.scratch[OWNED_TILES].bytes, 1);
        snni_resident_launch(&site, &launch, tiles);
        check_launch(&launch);
        free(tiles);
        return;
    }
    if (program == &plan.train && strcmp(plan.chosen.strategy, "mesh") == 0)
        return; /* its stages are not launches */
    struct launch last = {.kernel = KERNEL_gather_batches};
    for (uint32_t stage = 1; stage < program->stage_count; stage++, last = launch) {
        ck_assert(strategy_of(&plan)->stage_launch(&site, &program->stages[stage], &launch));
        check_launch(&launch);
        check_early_jobs(&last, &launch);
    }
}

static void check_gpu_plan(void)
{
    check_plan(&plan);
    check_launches(&plan.train);
    check_launches(&plan.infer);
}

/* Each variant either fits the chip or declines, and none is cheaper than the planner's choice. */
static void check_every_variant(const struct shape *shape, const struct device *device)
{
    struct verdict verdicts[MAX_VERDICTS];
    const struct request request = request_of(shape);
    ASSERT_OK(snni_plan(&shape->graph, &request, device, &plan));
    const double least = plan.chosen.microseconds;
    const uint32_t count = plan.verdict_count;
    memcpy(verdicts, plan.verdicts, sizeof verdicts);
    for (const struct verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        ck_assert(verdict->variant || strlen(verdict->reason) > 10);
        if (strcmp(verdict->strategy, "ensemble") == 0) /* takes one model only if it is asked to */
            continue;
        for (uint32_t variant = 1; variant <= verdict->variants; variant++) {
            const struct request forced = forcing(request, verdict->strategy, variant);
            const snn_status status = snni_plan(&shape->graph, &forced, device, &plan);
            ck_assert(status == SNN_OK || (status == SNN_ERROR_UNSUPPORTED && variant != verdict->variant));
            if (status != SNN_OK)
                continue;
            check_gpu_plan();
            ck_assert(verdict->variant && plan.chosen.variant == variant &&
                      plan.chosen.microseconds >= least);
        }
    }
}

TEST_EACH(every_variant_of_the_workloads_fits_its_chip, 3 * CHIPS)
{
    const struct device device = chip_called((enum chip_name)(_i % CHIPS));
    const struct shape shape = workload(_i / CHIPS);
    check_every_variant(&shape, &device);
}
END_TEST

TEST_EACH(plans_for_random_networks_fit_their_chip, CHIPS)
{
    const struct device device = chip_called((enum chip_name)_i);
    for (uint32_t seed = 0; seed < 100; seed++) {
        const struct shape shape = random_shape(100 * (uint32_t)_i + seed);
        struct request request = request_of(&shape);
        request.settings.fuse = seed % 5 != 0;
        request.settings.tile = seed % 3 ? 0 : 8U << seed / 3 % (_i == T4 ? 3 : 4); /* 64 may not fit a T4 */
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
        check_gpu_plan();
    }
}
END_TEST

static const struct {
    uint32_t widths[6], batch;
} extremes[] = {
    {{1, 1}, 1},
    {{MAX_WIDTH, 1}, 64},
    {{1, MAX_WIDTH, 1}, 64},
    {{16, MAX_WIDTH}, 64},
    {{30000, 30000, 2}, 64},
    {{1024, 2048, 2048, 100}, 4096},
    {{32, 64, 64, 64, 3}, 65536},
    {{4, 4, 2}, 1 << 22},
};

TEST_EACH(the_largest_shapes_get_a_plan_on_every_chip, CHIPS *COUNT_OF(extremes))
{
    const struct device device = chip_called((enum chip_name)(_i % CHIPS));
    const struct shape shape =
        chain_shape(extremes[_i / CHIPS].widths, extremes[_i / CHIPS].batch, SNN_LOSS_MSE, SNN_ADAM);
    const struct request request = request_of(&shape);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    check_gpu_plan();
}
END_TEST

TEST(the_deepest_network_gets_a_plan)
{
    const struct device device = chip_called(T4);
    uint32_t widths[MAX_NODES / 2 + 2] = {0};
    for (size_t i = 0; i <= MAX_NODES / 2; i++)
        widths[i] = 24;
    const struct shape shape = chain_shape(widths, 32, SNN_LOSS_MSE, SNN_SGD);
    const struct request request = request_of(&shape);
    ck_assert_uint_eq(shape.graph.count, MAX_NODES);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    check_gpu_plan();
}
END_TEST

TEST_EACH(mnist_trains_and_validates_in_64_mib, CHIPS)
{
    const struct device device = chip_called((enum chip_name)_i);
    const struct shape shape = workload(0);
    struct request request = request_of(&shape);
    request.infer_rows = 8192;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_uint_le(plan.arena_bytes, 64 << 20);
}
END_TEST

TEST_EACH(small_batches_stay_on_an_h100, 3)
{
    const struct device device = chip_called(H100);
    const struct shape shape = workload(_i);
    const struct request request = request_of(&shape);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_str_eq(plan.chosen.strategy, "resident");
}
END_TEST

TEST(fusion_saves_launches_and_a_tile_is_kept_to)
{
    const struct device device = chip_called(H100);
    const struct shape shape = workload(0);
    struct request request = forcing(request_of(&shape), "staged", 0);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_uint_lt(plan.train.stage_count, plan.train.op_count);

    request.settings.fuse = false;
    for (request.settings.tile = 16; request.settings.tile <= 64; request.settings.tile *= 2) {
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
        ck_assert_uint_eq(plan.train.stage_count, plan.train.op_count);
        ck_assert_uint_eq(plan.train.stages[1].tile_rows, request.settings.tile);
    }
}
END_TEST

/* Forcing `resident` is an error with the reason, and the planner itself takes another strategy. */
static void assert_declines(const struct shape *shape, struct request request, struct device device,
                            const char *words)
{
    const struct request forced = forcing(request, "resident", 0);
    ASSERT_FAILS(snni_plan(&shape->graph, &forced, &device, &plan), SNN_ERROR_UNSUPPORTED, words);
    ASSERT_OK(snni_plan(&shape->graph, &request, &device, &plan));
    ck_assert_str_ne(plan.chosen.strategy, "resident");
}

TEST(resident_says_why_it_declines)
{
    struct shape shape = workload(2);
    struct request request = request_of(&shape);
    struct device device = chip_called(T4);
    device.gpu.cooperative = false;
    assert_declines(&shape, request, device, "all blocks at once");
    assert_declines(&shape, (struct request){.infer_rows = 1}, chip_called(H100), "only trains");
    request.batch = 65536;
    assert_declines(&shape, request, chip_called(H100), "batch");
    request = request_of(&shape);
    request.settings.tile = 16;
    assert_declines(&shape, request, chip_called(H100), "--tile");

    shape = chain_shape((const uint32_t[]){4096, 4096, 10, 0}, 64, SNN_LOSS_MSE, SNN_ADAM);
    assert_declines(&shape, request_of(&shape), chip_called(H100), "shared memory");
}
END_TEST

TEST(what_no_strategy_has_is_refused)
{
    const struct device device = chip_called(H100);
    const struct shape shape = workload(1);
    struct request request = forcing(request_of(&shape), "staged", 999);
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_UNSUPPORTED, "no variant 999");
    request = forcing(request, "cpu", 0);
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_UNSUPPORTED, "takes staged");
}
END_TEST

TEST(a_precision_that_the_chip_lacks_is_refused_with_those_that_it_has)
{
    const struct device device = chip_called(T4);
    const struct shape shape = workload(1);
    struct request request = request_of(&shape);
    for (request.precision = PRECISION_TF32; request.precision <= PRECISION_BF16; request.precision++)
        ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_UNSUPPORTED,
                     "--precision fp16 or fp32");
    request.precision = PRECISION_FP16;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
}
END_TEST

TEST(a_plan_that_is_too_large_names_a_batch_that_fits)
{
    struct device device = chip_called(H100);
    const struct shape shape = workload(1);
    struct request request = forcing(request_of(&shape), "staged", 0);
    request.infer_rows = 0;
    request.batch = 4000000;
    device.gpu.memory_bytes = (size_t)4 << 30;
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_MEMORY, "--batch to ");
    const double advised = strtod(strstr(snn_last_error(), "--batch to ") + strlen("--batch to "), NULL);
    request.batch = (uint32_t)advised;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    request.batch = (uint32_t)(1.05 * advised);
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_MEMORY, "--batch");
    const struct request predicting = {.infer_rows = 40000000, .settings = request.settings};
    ASSERT_FAILS(snni_plan(&shape.graph, &predicting, &device, &plan), SNN_ERROR_MEMORY,
                 "a lower --memory, or");
    device.gpu.memory_bytes = 1 << 10;
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_MEMORY, "narrower");
}
END_TEST

TEST(a_slower_strategy_is_taken_where_the_fastest_lacks_memory)
{
    struct device device = chip_called(H100);
    const struct shape shape = workload(1);
    const struct request request = request_of(&shape);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_str_eq(plan.chosen.strategy, "resident");
    static const char *const smaller_ones[] = {"mesh", "staged"};
    for (size_t i = 0; i < COUNT_OF(smaller_ones); i++) {
        device.gpu.memory_bytes = plan.arena_bytes - 1;
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
        ck_assert_str_eq(plan.chosen.strategy, smaller_ones[i]);
        ck_assert_uint_le(plan.arena_bytes, device.gpu.memory_bytes);
        check_plan(&plan);
    }
}
END_TEST

TEST(a_plan_does_not_depend_on_what_its_memory_held)
{
    static struct plan dirty;
    const struct device device = chip_called(H100);
    for (uint32_t seed = 0; seed < 20; seed++) {
        const struct shape shape = random_shape(seed);
        const struct request request = request_of(&shape);
        memset(&plan, 0, sizeof plan);
        memset(&dirty, 0xa5, sizeof dirty);
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &dirty));
        check_plan(&dirty);
        ck_assert(plan.chosen.microseconds == dirty.chosen.microseconds &&
                  plan.arena_bytes == dirty.arena_bytes);
        ck_assert_uint_eq(plan.train.stage_count, dirty.train.stage_count);
        ck_assert_mem_eq(plan.scratch, dirty.scratch, sizeof plan.scratch);
    }
}
END_TEST
