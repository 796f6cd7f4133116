/* --autotune against a back end that only pretends to train, and moves a clock that is the test's own. */
#include <stdio.h>
#include <time.h>

#include "runtime/device/device.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

enum { BATCH = 128, SLOW_NANOSECONDS = 9000, FAST_NANOSECONDS = 8000, BILLION = 1000000000 };

static long long nanoseconds;
static const struct plan *reserved;
static uint32_t bound_rows, reserves;
static struct verdict favourite; /* the one plan that is fast */
static struct verdict specialized_favourite;
static uint32_t compilations;
static uint64_t steps_ahead;
static snn_status training_status;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){nanoseconds / BILLION, nanoseconds % BILLION};
    return 0;
}

static snn_status reserve(struct backend *backend, const struct plan *plan)
{
    backend->specialized = false;
    reserved = plan;
    reserves++;
    return SNN_OK;
}

static snn_status bind(struct backend *backend, enum source source, const struct examples *examples)
{
    (void)backend, (void)source;
    bound_rows = examples->count;
    return SNN_OK;
}

static snn_status upload(struct backend *backend, enum slot slot, const float *parameters)
{
    (void)backend, (void)slot, (void)parameters;
    return SNN_OK;
}

static const char *specialize(struct backend *backend, enum specializing when)
{
    backend->specialized = when == SPECIALIZE_NOW;
    compilations++;
    return NULL;
}

static snn_status train(struct backend *backend, const struct step *steps, size_t count, float *losses)
{
    bool harmless = count <= MAX_CHUNK_STEPS;
    for (size_t i = 0; i < count; i++) {
        harmless &= steps[i].rate == 0 && steps[i].first + steps[i].rows <= bound_rows;
        losses[i] = 1;
    }
    ck_assert(harmless);
    const struct verdict *best = backend->specialized ? &specialized_favourite : &favourite;
    const bool fast =
        reserved->chosen.strategy == best->strategy && reserved->chosen.variant == best->variant;
    nanoseconds += (long long)count * (fast ? FAST_NANOSECONDS : SLOW_NANOSECONDS);
    return training_status;
}

static struct shape tabular(void)
{
    return chain_shape((const uint32_t[]){54, 128, 128, 7, 0}, BATCH, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM);
}

static snn_status tune(struct request *request, uint32_t rows)
{
    static const struct backend_calls calls = {
        .reserve = reserve, .bind = bind, .upload = upload, .specialize = specialize, .train = train};
    struct backend backend = {.calls = &calls, .device = chip_called(H100)};
    const struct shape shape = tabular();
    const struct examples examples = {.rows = rows, .count = rows};
    return snni_autotune(&backend, &shape.graph, NULL, &examples, steps_ahead,
                         snni_settings_or_defaults(NULL), request);
}

static struct request request_for(const char *strategy, uint32_t variant)
{
    const struct shape shape = tabular();
    struct request request = request_of(&shape);
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", strategy);
    request.settings.variant = variant;
    return request;
}

/* The plan that the cost model likes best, or with `runner_up` the strategy's next best. */
static struct verdict ranked(const char *strategy, bool runner_up)
{
    static struct plan plan;
    const struct shape shape = tabular();
    const struct device device = chip_called(H100);
    struct request request = request_for(strategy, 0);
    ASSERT_OK(snni_plan(&shape.graph, &request, &device, &plan));
    const struct verdict first = plan.chosen;
    struct verdict second = {.microseconds = INFINITY};
    for (uint32_t variant = 1; variant <= first.variants; variant++) {
        request = request_for(first.strategy, variant);
        if (variant != first.variant && snni_plan(&shape.graph, &request, &device, &plan) == SNN_OK &&
            plan.chosen.microseconds < second.microseconds)
            second = plan.chosen;
    }
    return runner_up ? second : first;
}

TEST_EACH(the_measured_plan_wins_whatever_the_estimates_say, 2)
{
    struct request request = request_for("", 0);
    favourite = ranked("", _i);
    ASSERT_OK(tune(&request, 3 * BATCH + 5));
    ck_assert_str_eq(request.settings.strategy, favourite.strategy);
    ck_assert_uint_eq(request.settings.variant, favourite.variant);
    ck_assert_uint_gt(reserves, 1);
}
END_TEST

/* Two million steps of 8 microseconds repay the compiler, and one million do not. */
TEST_EACH(only_a_long_run_is_tuned_by_its_specialized_kernels, 2)
{
    struct request request = request_for("", 0);
    favourite = ranked("", true);
    specialized_favourite = ranked("", false);
    steps_ahead = _i ? 2000000 : 1000000;
    ASSERT_OK(tune(&request, 100000));
    ck_assert_uint_eq(request.settings.variant, _i ? specialized_favourite.variant : favourite.variant);
    ck_assert(_i ? compilations > 1 && compilations <= 1 + MAX_VERDICTS : compilations == 0);
}
END_TEST

TEST(a_strategy_that_was_asked_for_is_kept)
{
    struct request request = request_for("staged", 0);
    favourite = ranked("resident", false);
    ASSERT_OK(tune(&request, 100000));
    ck_assert_str_eq(request.settings.strategy, "staged");
    ck_assert_uint_gt(request.settings.variant, 0);
}
END_TEST

TEST(nothing_is_measured_for_a_given_variant_or_less_than_a_batch)
{
    struct request request = request_for("staged", 2);
    ASSERT_OK(tune(&request, 100000));
    ck_assert_uint_eq(request.settings.variant, 2);
    request = request_for("", 0);
    ASSERT_OK(tune(&request, BATCH - 1));
    ck_assert_uint_eq(reserves, 0);
}
END_TEST

TEST(a_failing_device_leaves_the_request_as_it_was)
{
    struct request request = request_for("", 0);
    training_status = SNN_ERROR_DEVICE;
    ck_assert_int_eq(tune(&request, 100000), SNN_ERROR_DEVICE);
    ck_assert_str_eq(request.settings.strategy, "");
}
END_TEST
