/* Placing buffers, alone and in whole plans for a CPU. */
#include "format/base/numeric.h"
#include "runtime/plan/passes.h"
#include "tests/plan/checks.h"
#include "tests/support/test.h"

static struct plan plan;

static struct device cpu_with(uint32_t threads)
{
    return (struct device){.id.kind = DEVICE_CPU,
                           .strategies = snni_cpu_strategies,
                           .description = "CPU",
                           .cpu = {threads, threads, 0}};
}

static size_t place(struct buffer *buffers, size_t count, size_t start)
{
    struct buffer *pointers[8];
    for (size_t i = 0; i < count; i++)
        pointers[i] = &buffers[i];
    return snni_arena_place(pointers, count, start);
}

TEST(a_chain_of_values_takes_turns_in_two_places)
{
    struct buffer chain[] = {{1024, 0, 0, 1}, {1024, 0, 1, 2}, {1024, 0, 2, 3}, {1024, 0, 3, 4}};
    ck_assert_uint_eq(place(chain, COUNT_OF(chain), 4096), 4096 + 2048);
    for (size_t i = 0; i < COUNT_OF(chain); i++)
        ck_assert_uint_eq(chain[i].offset, 4096 + i % 2 * 1024);
}
END_TEST

TEST(small_buffers_fill_the_gap_that_a_large_one_leaves)
{
    struct buffer buffers[] = {
        {512, 0, 1, 1}, {2048, 0, 0, 0}, {1024, 0, 0, 1}, {512, 0, 1, 1}, {1, 0, 1, 1}};
    ck_assert_uint_eq(place(buffers, COUNT_OF(buffers), 0), 3072);
    ck_assert_uint_eq(buffers[2].offset, 2048);
    ck_assert_uint_eq(buffers[4].offset, 1024);
}
END_TEST

TEST(no_buffers_take_no_room)
{
    ck_assert_uint_eq(place(NULL, 0, 256), 256);
}
END_TEST

TEST_EACH(buffers_of_random_plans_never_collide, 4)
{
    for (uint32_t seed = 0; seed < 300; seed++) {
        const struct shape shape = random_shape(seed);
        const struct device device = cpu_with(1 + seed % 8);
        struct request request = request_of(&shape);
        request.settings.fuse = _i % 2;
        request.manual = _i / 2;
        request.loss = request.manual ? SNN_LOSS_AUTO : request.loss;
        ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
        check_plan(&plan);
    }
}
END_TEST

static const struct {
    struct request request;
    bool slots[SLOTS]; /* weights, two moments, gradient, best */
} uses[] = {
    {{.infer_rows = 1, .optimizer.kind = SNN_ADAM, .settings.fuse = true}, {1, 0, 0, 0, 0}},
    {{.batch = 1, .loss = SNN_LOSS_MSE, .settings.fuse = true}, {1, 0, 0, 0, 0}},
    {{.batch = 1, .loss = SNN_LOSS_MSE, .optimizer.momentum = 0.9F, .settings.fuse = true}, {1, 1, 0, 0, 0}},
    {{.batch = 1, .loss = SNN_LOSS_MSE, .optimizer.kind = SNN_ADAMW}, {1, 1, 1, 1, 0}},
    {{.batch = 1, .infer_rows = 1, .loss = SNN_LOSS_MSE, .settings.fuse = true}, {1, 0, 0, 0, 1}},
};

TEST_EACH(a_plan_has_only_the_slots_that_it_uses, COUNT_OF(uses))
{
    const struct shape shape = chain_shape((const uint32_t[]){8, 6, 3, 0}, 1, SNN_LOSS_MSE, SNN_SGD);
    const struct device device = cpu_with(1);
    ASSERT_OK(snni_plan(&shape.graph, &uses[_i].request, &device, &plan));
    ck_assert_uint_ge(plan.slot_floats, 9 * 6 + 7 * 3);
    for (size_t slot = 0; slot < SLOTS; slot++)
        ck_assert_uint_eq(plan.slots[slot].bytes, uses[_i].slots[slot] * plan.slot_floats * sizeof(float));
}
END_TEST

TEST(a_strategy_of_another_device_is_refused_by_name)
{
    const struct shape shape = random_shape(1);
    const struct device device = cpu_with(1);
    struct request request = request_of(&shape);
    memcpy(request.settings.strategy, "resident", sizeof "resident");
    ASSERT_FAILS(snni_plan(&shape.graph, &request, &device, &plan), SNN_ERROR_UNSUPPORTED,
                 "no strategy called \"resident\"; --strategy takes cpu");
}
END_TEST
