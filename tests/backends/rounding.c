/* The precisions that round, on single products and on numbers that every format holds exactly. Both have
 * far tighter bounds than random networks allow. */
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"
#include "tests/backends/rig.h"
#include "tests/support/test.h"

enum { BATCH = 128, OUTPUTS = 4, SAMPLES = 3 };

static const uint32_t sample_widths[SAMPLES][5] = {
    {32, 64, 64, OUTPUTS}, {21, 37, 50, OUTPUTS}, {130, 257, OUTPUTS}};

/* One batch of small whole numbers. */
struct sample {
    struct graph graph;
    struct reference *start, *end; /* around a step of SGD with momentum */
    struct examples examples;
    float inputs[BATCH * 130], targets[BATCH * OUTPUTS];
    double loss;
};

static const struct step step = {.rows = BATCH, .share = 1.0F / BATCH, .rate = 0x1p-6F};
static const struct optimizer optimizer = {.kind = SNN_SGD, .momentum = 0.5F};

static float small_number(struct dice *dice)
{
    return (float)dice_between(dice, 0, 2) - 1;
}

static struct sample *new_sample(uint32_t seed)
{
    struct dice dice = {seed};
    struct sample *sample = reference_allocate(1, sizeof *sample);
    graph_chain(&sample->graph, sample_widths[seed], SNN_RELU);
    for (size_t i = 0; i < COUNT_OF(sample->inputs); i++)
        sample->inputs[i] = small_number(&dice);
    for (size_t i = 0; i < COUNT_OF(sample->targets); i++)
        sample->targets[i] = small_number(&dice);
    sample->examples = (struct examples){.inputs = sample->inputs,
                                         .targets = sample->targets,
                                         .pitch = sample_widths[seed][0],
                                         .rows = BATCH,
                                         .count = BATCH};
    sample->start = reference_create(&sample->graph, SNN_LOSS_MSE);
    sample->start->optimizer = optimizer;
    for (uint32_t n = 1; n < sample->graph.count; n += 2)
        draw_whole_weights(&dice, sample->start, n);
    sample->end = reference_copy(sample->start);
    sample->loss = reference_gradient(sample->end, &sample->examples, &step);
    reference_update(sample->end, step.rate);
    return sample;
}

static void under_every_variant(uint32_t seed, enum precision precision,
                                void (*check)(const struct rig *, const struct sample *))
{
    struct sample *sample = new_sample(seed);
    const struct request request = {
        .batch = BATCH, .loss = SNN_LOSS_MSE, .optimizer = optimizer, .precision = precision};
    float *weights = narrowed(sample->start->weights, sample->start->count);
    struct setup setups[MAX_SETUPS];
    const size_t count =
        options.precisions >> precision & 1 ? list_variants(&sample->graph, request, 1, setups) : 0;
    for (size_t i = 0; i < count; i++) {
        struct rig rig;
        ASSERT_OK(rig_reserve(&sample->graph, request, &setups[i], &rig));
        ASSERT_OK(rig.calls->upload(rig.backend, SLOT_WEIGHTS, weights));
        ASSERT_OK(rig.calls->bind(rig.backend, SOURCE_TRAIN, &sample->examples));
        check(&rig, sample);
    }
    free(weights);
    reference_free(sample->start);
    reference_free(sample->end);
    free(sample);
}

#define ASSERT_IN(rig, condition)                                                                    \
    ck_assert_msg(condition, "%s fails under %s %u in %s", #condition, (rig)->plan->chosen.strategy, \
                  (rig)->plan->chosen.variant, precision_name((rig)->plan->chosen.precision))

/* The error of the weights and their momentum, or infinity for any change where `want` has made none. */
static double state_error(const struct rig *rig, const struct sample *sample, const struct reference *want)
{
    float *got = guarded_floats(want->count);
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_WEIGHTS, got));
    const double update = error_of(got, want->weights, sample->start->weights, want->count);
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_FIRST_MOMENT, got));
    const double momentum = error_of(got, want->first, NULL, want->count);
    guarded_free(got);
    return fmax(update, momentum);
}

static void takes_an_exact_step(const struct rig *rig, const struct sample *sample)
{
    float loss = NAN;
    ASSERT_OK(rig->calls->train(rig->backend, &step, 1, &loss));
    ASSERT_IN(rig, error_of(&loss, &sample->loss, NULL, 1) < FORWARD_BOUND);
    ASSERT_IN(rig, state_error(rig, sample, sample->end) < FORWARD_BOUND);
}

TEST_EACH(small_whole_numbers_lose_nothing_in_any_precision, (PRECISIONS - 1) * SAMPLES)
{
    const enum precision precision = PRECISION_TF32 + _i % (PRECISIONS - 1);
    const uint32_t seed = (uint32_t)_i / (PRECISIONS - 1);
    if (!options.small || seed == 1)
        under_every_variant(seed, precision, takes_an_exact_step);
}
END_TEST

/* With diagonal weights, each output is one product. TF32 would allow 4 parts in 4,096. */
TEST(a_product_of_two_planes_is_as_close_as_one_in_tf32)
{
    enum { WIDTH = 64 };
    static float inputs[BATCH * WIDTH], outputs[BATCH * WIDTH], weights[(WIDTH + 1) * WIDTH];
    struct dice dice = {1};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = ldexpf(dice_uniform(&dice, -2, 2), (int)(i % 187) - 60);
    for (size_t i = 0; i < WIDTH; i++)
        weights[i * WIDTH + i] = dice_uniform(&dice, -1, 1);
    const struct examples examples = {.inputs = inputs, .pitch = WIDTH, .rows = BATCH, .count = BATCH};
    const struct request request = {.infer_rows = BATCH, .precision = PRECISION_TF32};
    struct graph graph;
    graph_chain(&graph, (const uint32_t[]){WIDTH, WIDTH, 0}, SNN_RELU);

    needs_a_gpu();
    struct setup setups[MAX_SETUPS];
    const size_t count =
        options.precisions >> PRECISION_TF32 & 1 ? list_variants(&graph, request, 1, setups) : 0;
    size_t tried = 0;
    for (size_t i = 0; i < count; i++) {
        struct rig rig;
        ASSERT_OK(rig_reserve(&graph, request, &setups[i], &rig));
        if (strcmp(rig.plan->chosen.strategy, "wide") != 0)
            continue;
        ASSERT_OK(rig.calls->upload(rig.backend, SLOT_WEIGHTS, weights));
        ASSERT_OK(rig.calls->bind(rig.backend, SOURCE_INFER, &examples));
        ASSERT_OK(rig.calls->infer(rig.backend, outputs, NULL));
        for (size_t j = 0; j < COUNT_OF(outputs); j++) {
            const double want = (double)inputs[j] * weights[j % WIDTH * (WIDTH + 1)];
            ASSERT_IN(&rig, fabs(outputs[j] - want) <= 3.0 / 4096 * fabs(want));
        }
        tried++;
    }
    if (!tried)
        test_skip("it needs wide in tf32");
}
END_TEST

/* An output whose gradient is 1/2 or more overflows at a scale of 2^17: 9 doublings. */
static void skips_until_the_gradient_fits(const struct rig *rig, const struct sample *sample)
{
    const struct step steps[] = {step, step, step};
    float losses[COUNT_OF(steps)];
    struct loss_scale *scale = &rig->backend->loss_scale;
    if (rig->plan->chosen.precision != PRECISION_FP16)
        return;
    *scale = (struct loss_scale){.doublings = 11, .good_steps = 7};
    ASSERT_OK(rig->calls->train(rig->backend, steps, COUNT_OF(steps), losses));
    ASSERT_IN(rig, scale->doublings == 8 && scale->skipped == 3 && scale->good_steps == 0);
    ASSERT_IN(rig, error_of(&losses[2], &sample->loss, NULL, 1) < FORWARD_BOUND);
    ASSERT_IN(rig, state_error(rig, sample, sample->start) == 0);

    while (scale->good_steps == 0 && scale->doublings > 0)
        ASSERT_OK(rig->calls->train(rig->backend, &step, 1, losses));
    ASSERT_IN(rig, scale->good_steps == 1 && scale->skipped == (uint32_t)(11 - scale->doublings));
    ASSERT_IN(rig, state_error(rig, sample, sample->end) < FORWARD_BOUND);

    *scale = (struct loss_scale){.doublings = -2, .good_steps = STEPS_TO_DOUBLE - 1};
    ASSERT_OK(rig->calls->train(rig->backend, steps, 2, losses));
    ASSERT_IN(rig, scale->doublings == -1 && scale->good_steps == 1 && scale->skipped == 0);
}

TEST(fp16_skips_a_step_that_overflows_and_adapts_its_loss_scale)
{
    under_every_variant(1, PRECISION_FP16, skips_until_the_gradient_fits);
}
END_TEST
