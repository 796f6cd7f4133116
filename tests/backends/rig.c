/* The options, the open devices and guarded memory. */
#include "tests/backends/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/support/test.h"

enum { MAX_OPEN = 32, GUARD_FLOATS = 64, GUARD_BYTE = 0xa5, NETWORKS = 200, VARIANTS = 3 };

struct options options;

/* A GPU is opened once, and a CPU once for each instruction set and count of threads. */
static struct {
    struct setup setup;
    struct backend *backend;
} opened[MAX_OPEN];
static size_t open_count;

/* Two, so that the plan that a back end holds outlives the making of the next. */
static struct plan plans[2];
static size_t spare;

struct setup default_setup(void)
{
    return (struct setup){.settings = {.fuse = true, .replay = true}, .threads = 1};
}

static snn_status open_backend(const struct setup *setup, struct backend **backend)
{
    for (size_t i = 0; i < open_count; i++) {
        const struct setup *known = &opened[i].setup;
        *backend = opened[i].backend;
        if (known->threads == setup->threads &&
            strcmp(known->settings.instructions, setup->settings.instructions) == 0)
            return SNN_OK;
    }
    snn_settings settings = *snni_settings_or_defaults(NULL);
    settings.run.device.kind = options.gpu ? DEVICE_CUDA : DEVICE_CPU;
    settings.run.threads = setup->threads;
    settings.run.debug = getenv("SNN_TEST_DEBUG") != NULL;
    settings.plan = setup->settings;
    if (open_count == MAX_OPEN)
        abort();
    TRY(snni_backend_open(&settings, 0, backend));
    opened[open_count].setup = *setup;
    opened[open_count++].backend = *backend;
    return SNN_OK;
}

const struct device *device_under_test(void)
{
    return &opened[0].backend->device;
}

static void close_backends(void)
{
    for (; open_count > 0; open_count--)
        opened[open_count - 1].backend->calls->close(opened[open_count - 1].backend);
}

bool rig_recover(void)
{
    const struct setup setup = default_setup();
    struct backend *backend = NULL;
    close_backends();
    return open_backend(&setup, &backend) == SNN_OK;
}

/* "12" is the first twelve, "12-12" the twelfth, and "12-" all from there on. */
static void read_seeds(const char *text)
{
    char *end = NULL;
    const uint32_t number = text ? (uint32_t)strtoul(text, &end, 10) : NETWORKS;
    const bool range = end && *end == '-';
    options.first_seed = range ? number : 1;
    options.last_seed = !range ? number : end[1] ? (uint32_t)strtoul(end + 1, NULL, 10) : NETWORKS;
}

static bool says(const char *variable, const char *value)
{
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

/* A CPU has only fp32. */
static uint32_t read_precisions(void)
{
    for (enum precision precision = 0; precision < PRECISIONS; precision++)
        if (says("SNN_TEST_PRECISION", precision_name(precision)))
            return 1U << precision;
    return options.gpu ? (1U << PRECISIONS) - 1 : 1U << PRECISION_FP32;
}

/* CUDA does not survive a fork, so all tests run in this process. */
__attribute__((constructor)) static void start(void)
{
    const char *variants = getenv("SNN_TEST_VARIANTS");
    options.gpu = !says("SNN_TEST_DEVICE", "cpu");
    options.small = says("SNN_TEST_SIZE", "small");
    options.verbose = getenv("SNN_TEST_VERBOSE") != NULL;
    options.variants = variants ? (uint32_t)strtoul(variants, NULL, 10) : VARIANTS;
    options.strategy = getenv("SNN_TEST_STRATEGY");
    options.precisions = read_precisions();
    read_seeds(getenv("SNN_TEST_NETWORKS"));
    setenv("CK_FORK", "no", 1);
    setvbuf(stdout, NULL, _IOLBF, 0);

    if (!rig_recover() && options.gpu && !says("SNN_TEST_DEVICE", "cuda"))
        test_skip_all(snn_last_error());
    printf("device: %s\n", open_count ? opened[0].backend->device.description : snn_last_error());
    if (!open_count || atexit(close_backends) != 0)
        exit(EXIT_FAILURE);
}

snn_status rig_plan(const struct graph *graph, struct request request, const struct setup *setup,
                    struct rig *rig)
{
    TRY(open_backend(setup, &rig->backend));
    rig->calls = rig->backend->calls;
    rig->plan = &plans[spare];
    request.settings = setup->settings;
    request.precision = setup->precision;
    return snni_plan(graph, &request, &rig->backend->device, &plans[spare]);
}

snn_status rig_reserve(const struct graph *graph, struct request request, const struct setup *setup,
                       struct rig *rig)
{
    TRY(rig_plan(graph, request, setup, rig));
    spare ^= 1;
    return rig->calls->reserve(rig->backend, rig->plan);
}

struct request request_for(const struct problem *problem)
{
    const struct reference *start = problem->start;
    struct optimizer optimizer = start->optimizer;
    optimizer.adam = adam_with(start->beta1, start->beta2, start->epsilon);
    return (struct request){.batch = problem->shape.batch,
                            .infer_rows = problem->infer_rows,
                            .loss = problem->shape.loss,
                            .optimizer = optimizer,
                            .clip_norm = (float)start->clip_norm,
                            .averages = start->average_decay > 0};
}

snn_status rig_load(const struct rig *rig, const struct problem *problem)
{
    const struct reference *start = problem->start;
    const double *const slots[] = {start->weights, start->first, start->second};
    snn_status status = SNN_OK;
    for (size_t slot = 0; slot < COUNT_OF(slots) && status == SNN_OK; slot++) {
        float *floats = narrowed(slots[slot], start->count);
        if (slot == SLOT_WEIGHTS || rig->plan->slots[slot].bytes)
            status = rig->calls->upload(rig->backend, (enum slot)slot, floats);
        free(floats);
    }
    if (status == SNN_OK && rig->plan->request.averages)
        status = rig->calls->copy(rig->backend, SLOT_AVERAGE, SLOT_WEIGHTS);
    if (status == SNN_OK && rig->plan->request.batch)
        status = rig->calls->bind(rig->backend, SOURCE_TRAIN, &problem->train);
    if (status == SNN_OK && rig->plan->request.infer_rows)
        status = rig->calls->bind(rig->backend, SOURCE_INFER, &problem->infer);
    return status;
}

/* A variant with the very same estimate as the planner's own is the same plan, and is left out. */
static size_t list_strategy(const struct graph *graph, struct request request, const struct verdict *verdict,
                            struct dice *dice, struct setup *setups, size_t room)
{
    uint32_t order[MAX_SETUPS * 4] = {verdict->variant};
    size_t candidates = 1, count = 0;
    for (uint32_t variant = 1; variant <= verdict->variants && candidates < COUNT_OF(order); variant++) {
        if (variant == verdict->variant)
            continue;
        const size_t place = dice_between(dice, 1, (uint32_t)candidates);
        order[candidates++] = order[place];
        order[place] = variant;
    }
    for (size_t i = 0; i < candidates && count < smaller(room, options.variants); i++) {
        struct rig rig;
        struct setup *setup = &setups[count];
        *setup = default_setup();
        snprintf(setup->settings.strategy, sizeof setup->settings.strategy, "%s", verdict->strategy);
        setup->settings.variant = order[i];
        setup->precision = request.precision;
        const snn_status status = rig_plan(graph, request, setup, &rig);
        const bool repeats =
            i > 0 && status == SNN_OK && rig.plan->chosen.microseconds == verdict->microseconds;
        count += status != SNN_ERROR_UNSUPPORTED && !repeats;
    }
    return count;
}

size_t list_variants(const struct graph *graph, struct request request, uint32_t seed, struct setup *setups)
{
    struct dice dice = {seed};
    struct verdict verdicts[MAX_VERDICTS];
    struct rig rig;
    request.models = 2U << seed % 7; /* so that the ensemble strategy takes part, with teams of each size */
    setups[0] = default_setup();
    setups[0].precision = request.precision;
    const snn_status status = rig_plan(graph, request, &setups[0], &rig);
    if (status == SNN_ERROR_UNSUPPORTED && request.precision != PRECISION_FP32)
        return 0;
    if (status != SNN_OK)
        return 1; /* for the caller to fail on */
    const uint32_t verdict_count = rig.plan->verdict_count;
    memcpy(verdicts, rig.plan->verdicts, sizeof verdicts);

    size_t count = 0;
    for (const struct verdict *verdict = verdicts; verdict < verdicts + verdict_count; verdict++)
        if (verdict->variant &&
            (verdict->precision == PRECISION_FP32) == (request.precision == PRECISION_FP32) &&
            (!options.strategy || strcmp(options.strategy, verdict->strategy) == 0))
            count += list_strategy(graph, request, verdict, &dice, setups + count, MAX_SETUPS - count);
    return count;
}

float *guarded_floats(size_t count)
{
    const size_t size = (count + 2 * (size_t)GUARD_FLOATS) * sizeof(float);
    float *floats = (float *)memset(reference_allocate(size, 1), GUARD_BYTE, size) + GUARD_FLOATS;
    return memset(floats, 0xff, count * sizeof(float));
}

bool guards_hold(const float *floats, size_t count)
{
    const unsigned char *before = (const void *)(floats - GUARD_FLOATS),
                        *after = (const void *)(floats + count);
    for (size_t i = 0; i < GUARD_FLOATS * sizeof(float); i++)
        if (before[i] != GUARD_BYTE || after[i] != GUARD_BYTE)
            return false;
    return true;
}

void guarded_free(float *floats)
{
    free(floats - GUARD_FLOATS);
}

double *widened(const float *floats, size_t count)
{
    double *doubles = reference_allocate(count, sizeof *doubles);
    for (size_t i = 0; i < count; i++)
        doubles[i] = floats[i];
    return doubles;
}

float *narrowed(const double *doubles, size_t count)
{
    float *floats = reference_allocate(count, sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)doubles[i];
    return floats;
}

double error_of(const float *got, const double *want, const double *start, size_t count)
{
    double *wide = widened(got, count);
    const double error = relative_error(wide, want, start, count);
    free(wide);
    return error;
}

void needs_a_gpu(void)
{
    if (!options.gpu)
        test_skip("it needs a GPU");
}
