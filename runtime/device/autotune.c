/* Measures the plans that the cost model thinks plausible, rather than trusting it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/device/device.h"

enum { TRIAL_BATCHES = 16, ROUNDS = 3, MOST_STEPS = 1024 };
static const double ROUND_US = 4000;

/* A plan whose estimate is worse than the best by this factor is not tried. */
static const double HOPELESS = 2.5;

/* The most by which specializing was seen to favour one strategy over another. */
static const double SPECIALIZED_LEAD = 1.6;

struct timed_plan {
    struct plan_settings settings;
    double microseconds;
};

struct tuner {
    struct backend *backend;
    const struct graph *graph;
    const float *weights;
    const snn_settings *settings;
    struct examples examples;
    struct plan plan;
    struct step steps[MOST_STEPS];
    float losses[MOST_STEPS];

    bool specializes;
    uint32_t tried;
    struct timed_plan best;
};

/* The steps have a learning rate of 0, so no trial can diverge. */
static snn_status measure(struct tuner *t, double *microseconds)
{
    struct backend *backend = t->backend;
    const uint32_t batch = t->plan.request.batch;
    const size_t count = (size_t)fmin(fmax(ROUND_US / t->plan.chosen.microseconds, 2), MOST_STEPS);
    const size_t steps = count < 64 ? count : count / 64 * 64;
    for (uint32_t i = 0; i < steps; i++)
        t->steps[i] = (struct step){.first = i % (t->examples.count / batch) * batch,
                                    .rows = batch,
                                    .order_key = 1,
                                    .share = 1 / (float)batch,
                                    .first_unbias = 1,
                                    .second_unbias = 1};
    TRY(backend->calls->reserve(backend, &t->plan));
    TRY(backend->calls->bind(backend, SOURCE_TRAIN, &t->examples));
    TRY(backend->calls->upload(backend, SLOT_WEIGHTS, t->weights));
    if (t->specializes)
        backend->calls->specialize(backend, SPECIALIZE_NOW); /* what stops this will stop the run's too */
    *microseconds = INFINITY;
    for (int round = 0; round <= ROUNDS; round++) {
        const double began = snni_os_seconds();
        TRY(backend->calls->train(backend, t->steps, steps, t->losses));
        *microseconds = fmin(*microseconds, 1e6 * (snni_os_seconds() - began) / (double)steps);
    }
    if (t->settings->run.debug)
        snni_notice(
            t->settings, "%s, variant %u%s: estimated at %s µs a step, measured at %s",
            t->plan.chosen.strategy, t->plan.chosen.variant, backend->specialized ? ", specialized" : "",
            snni_number_text(t->plan.chosen.microseconds, 3).text, snni_number_text(*microseconds, 3).text);
    return SNN_OK;
}

static void keep_faster(struct timed_plan *kept, const struct timed_plan *other)
{
    if (!kept->settings.variant || other->microseconds < kept->microseconds)
        *kept = *other;
}

static snn_status try_variants(struct tuner *t, struct request request, struct verdict verdict, double limit,
                               struct timed_plan *fastest)
{
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", verdict.strategy);
    for (request.settings.variant = 1; request.settings.variant <= verdict.variants;
         request.settings.variant++) {
        if (snni_plan(t->graph, &request, &t->backend->device, &t->plan) != SNN_OK ||
            t->plan.chosen.microseconds > limit)
            continue;
        struct timed_plan timed = {.settings = request.settings};
        TRY(measure(t, &timed.microseconds));
        t->tried++;
        keep_faster(fastest, &timed);
        keep_faster(&t->best, &timed);
    }
    return SNN_OK;
}

static bool are_same(const struct plan_settings *a, const struct plan_settings *b)
{
    return a->variant == b->variant && strcmp(a->strategy, b->strategy) == 0;
}

/* Specialized kernels rank the plans differently, and take seconds each to compile. So only the finalists get
 * them: first the planner's own choice, and then the fastest of each strategy. */
static snn_status try_specialized(struct tuner *t, struct request request, struct timed_plan *finalists,
                                  size_t count)
{
    const double limit = SPECIALIZED_LEAD * t->best.microseconds;
    t->best = (struct timed_plan){0};
    t->specializes = true;
    for (struct timed_plan *one = finalists; one < finalists + count; one++) {
        if (one > finalists && (!one->settings.variant || one->microseconds > limit ||
                                are_same(&one->settings, &finalists->settings)))
            continue;
        request.settings = one->settings;
        TRY(snni_plan(t->graph, &request, &t->backend->device, &t->plan));
        TRY(measure(t, &one->microseconds));
        keep_faster(&t->best, one);
    }
    return SNN_OK;
}

static bool will_specialize(const struct tuner *t, const struct request *request, uint64_t steps)
{
    const enum toggle asked = t->settings->run.specialize;
    const bool is_long = 1e-6 * t->best.microseconds * (double)steps >= SECONDS_TO_REPAY_SPECIALIZING;
    return t->backend->calls->specialize && steps > 0 && request->models <= 1 &&
           (asked == TOGGLE_AUTO ? is_long : asked == TOGGLE_ON);
}

static snn_status tune(struct tuner *t, struct request *request, uint64_t steps)
{
    TRY(snni_plan(t->graph, request, &t->backend->device, &t->plan));
    const struct verdict chosen = t->plan.chosen;
    struct timed_plan finalists[1 + MAX_VERDICTS] = {{.settings = request->settings}};
    snprintf(finalists->settings.strategy, sizeof finalists->settings.strategy, "%s", chosen.strategy);
    finalists->settings.variant = chosen.variant;

    struct verdict verdicts[MAX_VERDICTS];
    size_t count = 0;
    for (const struct verdict *v = t->plan.verdicts; v < t->plan.verdicts + t->plan.verdict_count; v++)
        if (request->settings.strategy[0] ? v->strategy == chosen.strategy : v->variant != 0)
            verdicts[count++] = *v;
    for (size_t i = 0; i < count; i++)
        TRY(try_variants(t, *request, verdicts[i], HOPELESS * chosen.microseconds, &finalists[1 + i]));
    if (will_specialize(t, request, steps))
        TRY(try_specialized(t, *request, finalists, 1 + count));
    request->settings = t->best.settings;
    snni_notice(t->settings, "measured %u plans; the fastest is variant %u of %s, at %s µs a step", t->tried,
                request->settings.variant, request->settings.strategy,
                snni_number_text(t->best.microseconds, 3).text);
    return SNN_OK;
}

snn_status snni_autotune(struct backend *backend, const struct graph *graph, const float *weights,
                         const struct examples *examples, uint64_t steps, const snn_settings *settings,
                         struct request *request)
{
    if (request->settings.variant || examples->rows < request->batch)
        return SNN_OK;
    struct tuner *t = snni_allocate(1, sizeof *t);
    if (!t)
        return SNN_ERROR_MEMORY;
    t->backend = backend;
    t->graph = graph;
    t->weights = weights;
    t->settings = settings;
    /* Each trial copies its data to the device, so it gets the first few batches only. */
    t->examples = *examples;
    t->examples.subset = NULL;
    t->examples.rows = t->examples.count =
        (uint32_t)smaller(examples->rows, (size_t)TRIAL_BATCHES * request->batch);
    const snn_status status = tune(t, request, steps);
    free(t);
    return status;
}
