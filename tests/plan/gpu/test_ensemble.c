/* Plans for the members of an ensemble, on chips that are only described. */
#include <stdlib.h>

#include "runtime/cuda/ensemble/ensemble.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

static struct plan plan;

static snn_status plan_member(const struct shape *shape, enum chip_name chip, uint32_t models, uint32_t team)
{
    const struct device device = chip_called(chip);
    struct request request = request_of(shape);
    request.models = models;
    request.settings.variant = team;
    if (team)
        memcpy(request.settings.strategy, "ensemble", sizeof "ensemble");
    return snni_plan(&shape->graph, &request, &device, &plan);
}

TEST(many_models_share_the_multiprocessors_and_one_has_them_all)
{
    const struct shape shape =
        chain_shape((const uint32_t[]){100, 256, 128, 10, 0}, 128, SNN_LOSS_MSE, SNN_ADAM);
    ASSERT_OK(plan_member(&shape, H100, 1, 0));
    ck_assert_str_ne(plan.chosen.strategy, "ensemble");
    for (uint32_t models = 64; models <= 128; models *= 2) {
        ASSERT_OK(plan_member(&shape, H100, models, 0));
        ck_assert_str_eq(plan.chosen.strategy, "ensemble");
        ck_assert_uint_le((size_t)models * team_of(&plan)->blocks, plan.device.gpu.multiprocessors);
        ck_assert_uint_ge(2 * (size_t)models * team_of(&plan)->blocks, plan.device.gpu.multiprocessors - 4);
    }
}
END_TEST

TEST(ensemble_says_why_it_declines_and_another_strategy_takes_over)
{
    struct shape shape = chain_shape((const uint32_t[]){20, 30, 4, 0}, 16, SNN_LOSS_MSE, SNN_SGD);
    ASSERT_FAILS(plan_member(&shape, T4, 8, 2), SNN_ERROR_UNSUPPORTED, "no variant 2");
    shape.batch = 100000;
    ASSERT_FAILS(plan_member(&shape, H100, 8, 2), SNN_ERROR_UNSUPPORTED, "too large");
    shape.batch = 16;
    graph_append(&shape.graph, NODE_LAYER_NORM, 0)->constant = 1e-5F;
    ASSERT_FAILS(plan_member(&shape, H100, 8, 2), SNN_ERROR_UNSUPPORTED, "only chains");
    ASSERT_OK(plan_member(&shape, H100, 8, 0));
}
END_TEST

static void check_region(struct region region, int rows, int columns)
{
    const size_t floats = rows && columns ? (size_t)(rows - 1) * (size_t)region.pitch + (size_t)columns : 0;
    const struct site site = imagined_site(&plan, &plan.train);
    if (region.shared)
        ck_assert_uint_le(((size_t)region.shared + floats) * sizeof(float), team_of(&plan)->shared_bytes);
    else
        ck_assert_uint_le((uintptr_t)region.at + floats * sizeof(float), site.arena + plan.arena_bytes);
}

/* Counts how often each parameter of a slot is updated in a step. */
static void count_updates(const struct task *task, uint8_t *updates)
{
    for (int unit = 0; task->kind == TASK_UPDATE && unit < task->m; unit++) {
        for (int input = 0; input < task->n; input++)
            updates[task->weights_at + unit * task->slot_pitch + input]++;
        updates[task->biases_at + unit] += task->biases.at || task->biases.shared;
    }
}

static void check_team(void)
{
    const struct site site = imagined_site(&plan, &plan.train);
    const struct team_plan *team = team_of(&plan);
    struct task *tasks = reference_allocate(plan.scratch[TASKS].bytes, 1);
    uint8_t *updates = reference_allocate(plan.slot_floats, 1);
    snni_ensemble_tasks(&site, tasks);
    for (const struct task *task = tasks; task < tasks + (size_t)team->blocks * team->task_count; task++) {
        check_region(task->kind == TASK_UPDATE ? task->weights : task->out, task->m, task->n);
        ck_assert(!task->out.shared || (size_t)task->out.shared * sizeof(float) >=
                                           sizeof(struct block_state) + team->task_count * sizeof *task);
        count_updates(task, updates);
    }
    size_t wrong = 0;
    for (const struct layer *layer = plan.layers + 1; layer <= plan.layers + plan.layer_count; layer++)
        for (size_t unit = 0; unit < layer->fan_out; unit++) {
            wrong += updates[layer->biases + unit] != layer->biased;
            for (size_t input = 0; input < layer->fan_in; input++)
                wrong += updates[layer->weights + unit * layer->pitch + input] != 1;
        }
    ck_assert_uint_eq(wrong, 0);
    free(tasks);
    free(updates);
}

TEST_EACH(a_team_fits_its_chip_and_updates_each_parameter_once, CHIPS)
{
    uint32_t accepted = 0;
    for (uint32_t seed = 1; seed <= 24; seed++) {
        struct shape shape;
        shape_draw(&(struct dice){seed}, &full_limits, &shape);
        const uint32_t most =
            (uint32_t)smaller(chip_called((enum chip_name)_i).gpu.cluster_blocks, MOST_TEAM_BLOCKS);
        if (plan_member(&shape, (enum chip_name)_i, 64, most ? 1 + seed % most : 1) != SNN_OK)
            continue;
        accepted++;
        ck_assert_uint_le(team_of(&plan)->shared_bytes, plan.device.gpu.shared_bytes);
        if (team_of(&plan)->task_count)
            check_team();
    }
    ck_assert_uint_ge(accepted, 12);
}
END_TEST
