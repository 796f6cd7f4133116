/* The plans of the wide strategy, on chips that are only described. */
#include "runtime/cuda/wide/wide.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

static struct plan plan;

static snn_status plan_wide(const struct shape *shape, enum precision precision, enum chip_name chip)
{
    const struct device device = chip_called(chip);
    struct request request = request_of(shape);
    request.precision = precision;
    memcpy(request.settings.strategy, "wide", sizeof "wide");
    return snni_plan(&shape->graph, &request, &device, &plan);
}

static struct shape classifier(const uint32_t *widths, uint32_t batch)
{
    return chain_shape(widths, batch, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM);
}

static uint32_t stages_of(enum cuda_kernel kernel)
{
    uint32_t count = 0;
    for (uint32_t stage = 0; stage < plan.train.stage_count; stage++)
        count += plan.train.stages[stage].kernel == kernel;
    return count;
}

TEST_EACH(large_layers_take_a_launch_for_each_matmul_and_keep_no_floats, PRECISIONS)
{
    const struct device device = chip_called(H100);
    const struct shape shape = classifier((const uint32_t[]){1000, 2049, 1500, 100, 0}, 5000);
    struct request request = request_of(&shape);
    request.precision = (enum precision)_i;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    check_plan(&plan);
    ck_assert_str_eq(plan.chosen.strategy, "wide");
    ck_assert_int_eq(plan.chosen.precision, request.precision);
    ck_assert_uint_eq(stages_of(KERNEL_forward_by_warpgroups), 3);
    ck_assert_uint_eq(stages_of(KERNEL_backward_by_warpgroups), 2);
    ck_assert_uint_eq(plan.train.stage_count - stages_of(KERNEL_update_from_partials), 7);
    for (uint32_t value = 1; value <= plan.train.value_count; value++)
        ck_assert(!forms_of(&plan, &plan.train)[value].floats);
}
END_TEST

TEST(a_long_batch_is_split_until_the_device_is_busy_and_no_split_is_empty)
{
    const struct shape shape = classifier((const uint32_t[]){300, 200, 10, 0}, 70001);
    ASSERT_OK(plan_wide(&shape, PRECISION_BF16, H100));
    const struct site site = imagined_site(&plan, &plan.train);
    struct launch launch;
    ck_assert(
        strategy_of(&plan)->stage_launch(&site, &plan.train.stages[plan.train.stage_count - 2], &launch));
    ck_assert_int_eq(launch.kernel, KERNEL_gradient_by_warpgroups);
    ck_assert_uint_gt(launch.blocks, 100);
    for (int job = 0; job < 2; job++) {
        const int each =
            ARGUMENTS_OF(&launch, struct wide_gradient_launch)->matmuls.list[job].split_k * SQUARE;
        const int splits = ARGUMENTS_OF(&launch, struct wide_gradient_launch)->update.layers[job].splits;
        ck_assert(each * splits >= 70001 && each * (splits - 1) < 70001);
    }
}
END_TEST

TEST(a_ring_has_a_stage_for_each_loader_with_less_shared_memory_too)
{
    const struct shape shape = classifier((const uint32_t[]){2048, 2048, 10, 0}, 4096);
    struct device device = chip_called(H100);
    struct request request = request_of(&shape);
    device.gpu.shared_bytes = 163 << 10;
    request.precision = PRECISION_BF16;
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    const struct site site = imagined_site(&plan, &plan.train);
    struct launch launch;
    ck_assert(strategy_of(&plan)->stage_launch(&site, &plan.train.stages[1], &launch));
    ck_assert_int_eq(launch.kernel, KERNEL_forward_by_warpgroups);
    ck_assert_int_ge(ARGUMENTS_OF(&launch, struct wide_layer_launch)->matmuls.stages, LOADERS);
}
END_TEST

/* A decoder of pictures, whose batch of targets has 201 MB. */
TEST(a_window_of_large_targets_stays_small)
{
    const struct shape shape =
        chain_shape((const uint32_t[]){32, 256, 196608, 0}, 256, SNN_LOSS_MSE, SNN_SGD);
    ASSERT_OK(plan_wide(&shape, PRECISION_BF16, H100));
    check_plan(&plan);
    ck_assert_uint_le(plan.scratch[GPU_TARGETS].bytes, 512 << 20);
}
END_TEST

TEST(fp16_takes_any_number_of_classes_but_gives_way_to_tf32_for_a_layer_norm)
{
    struct shape shape = classifier((const uint32_t[]){512, 512, 1000, 0}, 4096);
    ASSERT_OK(plan_wide(&shape, PRECISION_FP16, H100));
    ck_assert_int_eq(plan.chosen.precision, PRECISION_FP16);
    ck_assert_uint_eq(stages_of(KERNEL_pack_matrix), 1);

    shape = chain_shape((const uint32_t[]){512, 512, 0}, 4096, SNN_LOSS_MSE, SNN_SGD);
    graph_append(&shape.graph, NODE_LAYER_NORM, 0)->constant = 1e-5F;
    graph_append(&shape.graph, NODE_DENSE, 10);
    ASSERT_OK(plan_wide(&shape, PRECISION_FP16, H100));
    ck_assert_int_eq(plan.chosen.precision, PRECISION_TF32);
}
END_TEST

TEST(turing_needs_fp16)
{
    const struct shape shape = classifier((const uint32_t[]){512, 512, 10, 0}, 4096);
    ASSERT_FAILS(plan_wide(&shape, PRECISION_FP32, T4), SNN_ERROR_UNSUPPORTED, "--precision fp16");
    ASSERT_OK(plan_wide(&shape, PRECISION_FP16, T4));
    ck_assert_uint_eq(stages_of(KERNEL_forward_by_warps), 2);
}
END_TEST

TEST_EACH(every_random_network_gets_a_plan_in_every_precision, 2)
{
    for (uint32_t seed = 0; seed < 60; seed++) {
        const struct shape shape = random_shape(seed);
        ASSERT_OK(plan_wide(&shape, (enum precision)(seed % PRECISIONS), _i ? RTX_3060 : H100));
        check_plan(&plan);
    }
}
END_TEST
