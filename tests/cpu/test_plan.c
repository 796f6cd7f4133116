/* How many threads the CPU strategy takes, and how it divides stages among them. */
#include "kernels/cpu/kernels.h"
#include "runtime/plan/plan.h"
#include "tests/reference/problem.h"
#include "tests/support/test.h"

static const uint32_t mnist[] = {784, 320, 160, 10, 0}, policy[] = {16, 64, 64, 4, 0},
                      wide[] = {1024, 2048, 2048, 100, 0};

static const struct plan *plan_for(const uint32_t *widths, uint32_t batch, uint32_t threads, uint32_t cores)
{
    static struct plan plan;
    static struct graph graph;
    graph_chain(&graph, widths, SNN_RELU);
    const struct device device = {.id.kind = DEVICE_CPU,
                                  .strategies = snni_cpu_strategies,
                                  .cpu = {threads, cores, INSTRUCTIONS_AVX512}};
    const struct request request = {.batch = batch, .loss = SNN_LOSS_MSE, .settings.fuse = true};
    ASSERT_OK(snni_plan(&graph, &request, &device, &plan));
    return &plan;
}

TEST(a_small_step_keeps_to_one_thread_however_many_are_offered)
{
    ck_assert_uint_eq(plan_for(policy, 16, 64, 64)->cpu.threads, 1);
}

TEST(threads_are_no_more_than_were_asked_for_and_than_the_cores_allowed)
{
    ck_assert_uint_eq(plan_for(wide, 4096, 1, 64)->cpu.threads, 1);
    ck_assert_uint_eq(plan_for(wide, 4096, 64, 1)->cpu.threads, 1);
    ck_assert_uint_eq(plan_for(wide, 4096, 4, 64)->cpu.threads, 4);
    ck_assert_uint_eq(plan_for(wide, 4096, 64, 8)->cpu.threads, 8);
}

TEST(one_thread_takes_the_rows_all_the_way_and_then_the_weights)
{
    const struct program *train = &plan_for(mnist, 64, 1, 1)->train;
    ck_assert_uint_eq(train->stage_count, 2);
    ck_assert_uint_eq(train->stages[0].kernel, CPU_BY_ROWS);
    ck_assert_uint_eq(train->stages[1].kernel, CPU_BY_WEIGHTS);
}

TEST(threads_divide_a_layer_by_units_only_while_it_outweighs_the_batch)
{
    const struct plan *plan = plan_for(mnist, 64, 2, 2);
    ck_assert_uint_eq(plan->cpu.threads, 2);
    ck_assert_uint_eq(plan->train.stages[1].kernel, CPU_BY_UNITS);
    ck_assert_uint_eq(plan_for(mnist, 4096, 2, 2)->train.stage_count, 2);
}
