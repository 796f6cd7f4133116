/* Measures the plans that the cost model thinks plausible, rather than trusting it. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/device/device.h"

enum { TRIAL_BATCHES = 16, ROUNDS = 3, MOST_STEPS = 1024 };
static const double ROUND_US = 4000;

/* A plan whose estimate is worse than the best by this factor is not tried. */
static const double HOPELESS = 2.5;

struct tuner {
    struct backend *backend;
    const struct graph *graph;
    const float *weights;
    struct examples examples;
    struct plan plan;
    struct step steps[MOST_STEPS];
    float losses[MOST_STEPS];

    uint32_t tried;
    double best_microseconds;
    struct plan_settings best;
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
    *microseconds = INFINITY;
    for (int round = 0; round <= ROUNDS; round++) {
        const double began = snni_os_seconds();
        TRY(backend->calls->train(backend, t->steps, steps, t->losses));
        *microseconds = fmin(*microseconds, 1e6 * (snni_os_seconds() - began) / (double)steps);
    }
    return SNN_OK;
}

static snn_status try_variants(struct tuner *t, struct request request, struct verdict verdict, double limit,
                               const snn_settings *settings)
{
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", verdict.strategy);
    for (request.settings.variant = 1; request.settings.variant <= verdict.variants;
         request.settings.variant++) {
        if (snni_plan(t->graph, &request, &t->backend->device, &t->plan) != SNN_OK ||
            t->plan.chosen.microseconds > limit)
            continue;
        double microseconds = 0;
        TRY(measure(t, &microseconds));
        if (settings->run.debug)
            snni_notice(settings, "%s, variant %u: estimated at %s µs a step, measured at %s",
                        verdict.strategy, request.settings.variant,
                        snni_number_text(t->plan.chosen.microseconds, 3).text,
                        snni_number_text(microseconds, 3).text);
        if (t->tried++ == 0 || microseconds < t->best_microseconds) {
            t->best_microseconds = microseconds;
            t->best = request.settings;
        }
    }
    return SNN_OK;
}

static snn_status tune(struct tuner *t, struct request *request, const snn_settings *settings)
{
    TRY(snni_plan(t->graph, request, &t->backend->device, &t->plan));
    const double limit = HOPELESS * t->plan.chosen.microseconds;
    struct verdict verdicts[MAX_VERDICTS];
    size_t count = 0;
    for (const struct verdict *v = t->plan.verdicts; v < t->plan.verdicts + t->plan.verdict_count; v++)
        if (request->settings.strategy[0] ? v->strategy == t->plan.chosen.strategy : v->variant != 0)
            verdicts[count++] = *v;
    for (size_t i = 0; i < count; i++)
        TRY(try_variants(t, *request, verdicts[i], limit, settings));
    request->settings = t->best;
    snni_notice(settings, "measured %u plans; the fastest is variant %u of %s, at %s µs a step", t->tried,
                t->best.variant, t->best.strategy, snni_number_text(t->best_microseconds, 3).text);
    return SNN_OK;
}

snn_status snni_autotune(struct backend *backend, const struct graph *graph, const float *weights,
                         const struct examples *examples, const snn_settings *settings,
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
    /* Each trial copies its data to the device, so it gets the first few batches only. */
    t->examples = *examples;
    t->examples.subset = NULL;
    t->examples.rows = t->examples.count =
        (uint32_t)smaller(examples->rows, (size_t)TRIAL_BATCHES * request->batch);
    const snn_status status = tune(t, request, settings);
    free(t);
    return status;
}
