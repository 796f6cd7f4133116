/* The streaming strategy's plans, on chips that are only described. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/cuda/streaming/streaming.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

static struct plan plan;

static const uint32_t field[] = {32, 64, 64, 64, 3, 0}, tabular[] = {54, 128, 128, 7, 0};

static snn_status plan_for(const struct shape *shape, enum chip_name chip, enum precision precision,
                           const char *strategy)
{
    const struct device device = chip_called(chip);
    struct request request = request_of(shape);
    request.precision = precision;
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", strategy);
    return snni_plan(&shape->graph, &request, &device, &plan);
}

TEST_EACH(narrow_networks_stream_at_large_batches_only, 2 * PRECISIONS)
{
    for (uint32_t batch = 1; batch <= 65536; batch *= batch == 64 ? 1024 : 8) {
        const struct shape shape = chain_shape(_i % 2 ? field : tabular, batch, SNN_LOSS_MSE, SNN_ADAM);
        ASSERT_OK(plan_for(&shape, H100, (enum precision)(_i / 2), ""));
        ck_assert((strcmp(plan.chosen.strategy, "streaming") == 0) == (batch > 64));
    }
    ck_assert_uint_eq(plan.chosen.precision, _i / 2);
    const size_t one_layer_of_activations = sizeof(float) * plan.train.rows * plan.layers[1].fan_out;
    ck_assert_uint_lt(plan.arena_bytes, one_layer_of_activations);
}
END_TEST

TEST(streaming_says_why_it_declines)
{
    struct shape shape = chain_shape(tabular, 4096, SNN_LOSS_MSE, SNN_ADAM);
    ASSERT_FAILS(plan_for(&shape, T4, PRECISION_FP32, "streaming"), SNN_ERROR_UNSUPPORTED, "shared memory");
    graph_append(&shape.graph, NODE_LAYER_NORM, 0)->constant = 1e-5F;
    ASSERT_FAILS(plan_for(&shape, H100, PRECISION_FP32, "streaming"), SNN_ERROR_UNSUPPORTED, "chains");

    shape = chain_shape((const uint32_t[]){128, 128, 128, 1, 0}, 4096, SNN_LOSS_MSE, SNN_SGD);
    ASSERT_FAILS(plan_for(&shape, RTX_3060, PRECISION_BF16, "streaming"), SNN_ERROR_UNSUPPORTED,
                 "32,768 weights");
    const struct device device = chip_called(H100);
    const struct request request = {.infer_rows = 65536, .settings = request_of(&shape).settings};
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    ck_assert_msg((strcmp(plan.chosen.strategy, "streaming") == 0), "inference has no gradient to hold");
}
END_TEST

TEST(layers_of_128_stream_in_halves_where_there_are_warpgroups)
{
    const struct shape shape =
        chain_shape((const uint32_t[]){32, 128, 128, 128, 128, 3, 0}, 65536, SNN_LOSS_MSE, SNN_ADAM);
    ASSERT_OK(plan_for(&shape, H100, PRECISION_FP16, ""));
    ck_assert_uint_eq(plan.train.stages[1].kernel, KERNEL_train_squares_fp16);
    ASSERT_OK(plan_for(&shape, RTX_3060, PRECISION_FP16, ""));
    ck_assert_str_eq(plan.chosen.strategy, "wide");
}
END_TEST

/* Its first two levels have 18^3 and 34^3 vertices, and its third a hash. */
TEST(a_grid_streams_with_its_small_levels_in_shared_memory_and_its_hashed_ones_aligned)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 65536};
    graph_append(&shape.graph, NODE_INPUT, 3);
    struct node *grid = graph_append(&shape.graph, NODE_HASH_GRID, 6);
    grid->lattice = (struct lattice){3, 2, 17, 17};
    grid->constant = 1.95F;
    graph_append(&shape.graph, NODE_DENSE, 1);
    ASSERT_OK(plan_for(&shape, H100, PRECISION_FP16, ""));
    ck_assert_str_eq(plan.chosen.strategy, "streaming");
    const struct site site = imagined_site(&plan, &plan.train);
    struct launch launch;
    ck_assert(strategy_of(&plan)->stage_launch(&site, &plan.train.stages[2], &launch));
    const struct grid_launch *look_up = ARGUMENTS_OF(&launch, struct grid_launch);
    ck_assert(look_up->blocks[0].in_shared && look_up->blocks[1].in_shared && !look_up->blocks[2].in_shared);
    ck_assert_uint_eq(launch.shared_bytes, sizeof(uint32_t[34][34][34]));
    ck_assert_uint_eq((uintptr_t)(look_up->table.weights + (size_t)2 * look_up->levels[2].first) % 128, 0);
}
END_TEST

static void mark_panel(const struct panel *panel, uint8_t *marks)
{
    const struct layer *layer = &plan.layers[1 + panel->layer];
    for (int unit = 0; unit < GRAIN; unit++)
        for (int input = 0; input < STRIP; input++)
            marks[layer->weights + (size_t)(panel->unit + unit) * layer->pitch +
                  (size_t)(panel->input + input)]++;
}

TEST_EACH(panels_cover_each_weight_once_and_no_bias, 40)
{
    struct dice dice = {(uint32_t)_i};
    const uint32_t widths[] = {dice_between(&dice, 1, 96), dice_between(&dice, 1, 96),
                               dice_between(&dice, 1, 96), 0};
    const struct shape shape = chain_shape(widths, 1000, SNN_LOSS_MSE, SNN_SGD);
    ASSERT_OK(plan_for(&shape, H100, PRECISION_FP32, "streaming"));
    const struct site site = imagined_site(&plan, &plan.train);
    struct launch launch;
    ck_assert(strategy_of(&plan)->stage_launch(&site, &plan.train.stages[1], &launch));

    uint8_t *marks = reference_allocate(plan.slot_floats, 1);
    for (int i = 0; i < ARGUMENTS_OF(&launch, struct streaming_launch)->panel_count; i++)
        mark_panel(&ARGUMENTS_OF(&launch, struct streaming_launch)->panels[i], marks);
    size_t wrong = 0;
    for (const struct layer *layer = plan.layers + 1; layer <= plan.layers + plan.layer_count; layer++)
        for (size_t at = 0; at < (size_t)layer->fan_out * layer->pitch; at++)
            wrong += marks[layer->weights + at] != (at % layer->pitch < round_up(layer->fan_in, STRIP));
    for (size_t at = 0; at < plan.slot_floats; at++)
        wrong += marks[at] > (at < plan.layers[1].biases);
    free(marks);
    ck_assert_uint_eq(wrong, 0);
}
END_TEST
