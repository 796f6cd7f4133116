/* Numbers at the edges of float32, under every strategy. Expected values are worked out by hand. */
#include <float.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/backends/rig.h"
#include "tests/support/test.h"

enum { ROWS = 3, WIDTH = 3, LAYER = WIDTH * WIDTH + WIDTH, MOST_LAYERS = 3, MOST_PARAMETERS = 144 };

static const struct step first_step = {
    .rows = ROWS, .share = 1.0F / ROWS, .rate = 0.01F, .first_unbias = 10, .second_unbias = 31.622776F};

/* A chain of square layers, each the identity, with ReLUs between them. */
struct sample {
    struct graph graph;
    struct request request;
    struct examples examples;
    float weights[MOST_PARAMETERS];
    size_t parameters;
};

static struct sample identity(size_t layers, snn_loss loss, const float *inputs, const float *targets)
{
    struct sample sample = {
        .request = {.batch = ROWS, .infer_rows = ROWS, .loss = loss},
        .examples = {.inputs = inputs, .targets = targets, .pitch = WIDTH, .rows = ROWS, .count = ROWS},
        .parameters = layers * LAYER};
    uint32_t widths[MOST_LAYERS + 2] = {WIDTH};
    for (size_t layer = 0; layer < layers; layer++) {
        widths[layer + 1] = WIDTH;
        for (size_t i = 0; i < WIDTH; i++)
            sample.weights[layer * LAYER + i * WIDTH + i] = 1;
    }
    graph_chain(&sample.graph, widths, SNN_RELU);
    return sample;
}

static void under_every_variant(const struct sample *sample,
                                void (*check)(const struct rig *, const struct sample *))
{
    struct setup setups[MAX_SETUPS];
    const size_t count = list_variants(&sample->graph, sample->request, 1, setups);
    for (size_t i = 0; i < count; i++) {
        struct rig rig;
        ASSERT_OK(rig_reserve(&sample->graph, sample->request, &setups[i], &rig));
        ASSERT_OK(rig.calls->upload(rig.backend, SLOT_WEIGHTS, sample->weights));
        ASSERT_OK(rig.calls->bind(rig.backend, SOURCE_TRAIN, &sample->examples));
        ASSERT_OK(rig.calls->bind(rig.backend, SOURCE_INFER, &sample->examples));
        check(&rig, sample);
    }
}

#define ASSERT_NEAR(got, want, tolerance)                                                                 \
    ck_assert_msg(fabs((double)(got) - (want)) <= (tolerance), "%s is %.9g, not %.9g, under %s %u", #got, \
                  (double)(got), (double)(want), rig->plan->chosen.strategy, rig->plan->chosen.variant)

static void passes_unchanged(const struct rig *rig, const struct sample *sample)
{
    float outputs[ROWS * WIDTH], loss = NAN;
    ASSERT_OK(rig->calls->infer(rig->backend, outputs, NULL));
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        ASSERT_NEAR(outputs[i], sample->examples.targets[i], 0);
    ASSERT_OK(rig->calls->train(rig->backend, &first_step, 1, &loss));
    ASSERT_NEAR(loss, 0, 0);
}

TEST_EACH(an_identity_layer_keeps_the_bits_that_tf32_would_drop, MOST_LAYERS)
{
    const float rows[ROWS * WIDTH] = {1024.25F, 4097, 0, 0.5F, 1024.25F, 65537, 3, 2049.5F, 1024.25F};
    const struct sample sample = identity((size_t)_i + 1, SNN_LOSS_MSE, rows, rows);
    under_every_variant(&sample, passes_unchanged);
}
END_TEST

/* The rows' losses are log 2, log 3 and 1e4. */
static void keeps_far_logits_finite(const struct rig *rig, const struct sample *sample)
{
    const double want[ROWS * WIDTH] = {0.5, 0.5, 0, 1.0 / 3, 1.0 / 3, 1.0 / 3, 0, 0, 1}, sum = log(6) + 1e4;
    float outputs[ROWS * WIDTH], loss = NAN, weights[MOST_LAYERS * LAYER];
    struct score score;
    ASSERT_OK(rig->calls->infer(rig->backend, outputs, &score));
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        ASSERT_NEAR(outputs[i], want[i], 1e-6);
    ASSERT_NEAR(score.loss, sum, 5e-3);
    ASSERT_OK(rig->calls->train(rig->backend, &first_step, 1, &loss));
    ASSERT_NEAR(loss, sum / ROWS, 5e-3);
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_WEIGHTS, weights));
    for (size_t i = 0; i < sample->parameters; i++)
        ck_assert(isfinite(weights[i]));
}

TEST_EACH(softmax_takes_rows_of_logits_that_are_far_apart, MOST_LAYERS)
{
    const float logits[ROWS * WIDTH] = {2e4F, 2e4F, 1e4F, 0, 0, 0, 0, 0, 1e4F}, classes[ROWS] = {1, 2, 0};
    struct sample sample = identity((size_t)_i + 1, SNN_LOSS_CROSS_ENTROPY, logits, classes);
    graph_append(&sample.graph, NODE_SOFTMAX, 0);
    under_every_variant(&sample, keeps_far_logits_finite);
}
END_TEST

/* Two outputs are wrong by 1e4, both in the last row. */
static void keeps_a_saturated_sigmoid_finite(const struct rig *rig, const struct sample *sample)
{
    float outputs[ROWS * WIDTH], loss = NAN;
    struct score score;
    ASSERT_OK(rig->calls->infer(rig->backend, outputs, &score));
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        ASSERT_NEAR(outputs[i], ((const float *)sample->examples.inputs)[i] > 0, 1e-30);
    ASSERT_NEAR(score.loss, 2e4 / WIDTH, 5e-3);
    ASSERT_NEAR(score.hits, 2, 0);
    ASSERT_OK(rig->calls->train(rig->backend, &first_step, 1, &loss));
    ASSERT_NEAR(loss, 2e4 / WIDTH / ROWS, 5e-3);
}

TEST(binary_cross_entropy_takes_huge_logits)
{
    const float logits[ROWS * WIDTH] = {1e4F, -1e4F, 1e4F, -1e4F, -1e4F, 1e4F, 1e4F, -1e4F, 1e4F};
    const float targets[ROWS * WIDTH] = {1, 0, 1, 0, 0, 1, 0, 1, 1};
    struct sample sample = identity(1, SNN_LOSS_BINARY_CROSS_ENTROPY, logits, targets);
    graph_append(&sample.graph, NODE_ACTIVATION, 0)->activation = SNN_SIGMOID;
    under_every_variant(&sample, keeps_a_saturated_sigmoid_finite);
}
END_TEST

static void scores_two_rows(const struct rig *rig, const struct sample *sample)
{
    struct score score;
    (void)sample;
    ASSERT_OK(rig->calls->infer(rig->backend, NULL, &score));
    ASSERT_NEAR(score.hits, 2, 0);
    ASSERT_NEAR(score.loss, 2 * (log(exp(1) + 2) - 1), 1e-5);
}

TEST(a_row_of_no_class_is_a_miss_and_has_no_loss)
{
    const float logits[ROWS * WIDTH] = {1, 0, 0, 1, 0, 0, 0, 0, 1}, classes[ROWS] = {0, -1, 2};
    const struct sample sample = identity(1, SNN_LOSS_CROSS_ENTROPY, logits, classes);
    under_every_variant(&sample, scores_two_rows);
}
END_TEST

static void hits_nothing(const struct rig *rig, const struct sample *sample)
{
    struct score score;
    (void)sample;
    ASSERT_OK(rig->calls->infer(rig->backend, NULL, &score));
    ASSERT_NEAR(score.hits, 0, 0);
    ck_assert(isnan(score.loss));
}

/* Or weights that have just diverged would validate perfectly, and be kept as the best. */
TEST(logits_that_are_nan_are_a_miss)
{
    const float inputs[ROWS * WIDTH] = {1, 0, 0, 0, 1, 0, 0, 0, 1}, classes[ROWS] = {0, 1, 2};
    struct sample sample = identity(1, SNN_LOSS_CROSS_ENTROPY, inputs, classes);
    for (size_t i = 0; i < sample.parameters; i++)
        sample.weights[i] = NAN;
    under_every_variant(&sample, hits_nothing);
}
END_TEST

static void diverges(const struct rig *rig, const struct sample *sample)
{
    struct step steps[8];
    float losses[COUNT_OF(steps)];
    for (size_t s = 0; s < COUNT_OF(steps); s++) {
        steps[s] = first_step;
        steps[s].rate = sample->parameters == LAYER ? 1e6F : 1e30F; /* or the ReLUs die before it overflows */
    }
    ASSERT_OK(rig->calls->train(rig->backend, steps, COUNT_OF(steps), losses));
    ck_assert(isfinite(losses[0]) && !isfinite(losses[COUNT_OF(steps) - 1]));
}

TEST_EACH(a_rate_that_is_far_too_high_shows_in_the_loss, MOST_LAYERS)
{
    const float inputs[ROWS * WIDTH] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    const float targets[ROWS * WIDTH] = {90, 80, 70, 60, 50, 40, 30, 20, 10};
    const struct sample sample = identity((size_t)_i + 1, SNN_LOSS_MSE, inputs, targets);
    under_every_variant(&sample, diverges);
}
END_TEST

static void reports_nan(const struct rig *rig, const struct sample *sample)
{
    const struct step steps[] = {first_step, first_step, first_step};
    float losses[COUNT_OF(steps)];
    (void)sample;
    ASSERT_OK(rig->calls->train(rig->backend, steps, COUNT_OF(steps), losses));
    ck_assert(isnan(losses[0]) && isnan(losses[2]));
}

/* Whatever its bits, a NaN in the data must not pass for a word that another block has yet to write. */
TEST_EACH(a_nan_reaches_the_loss_and_stalls_nothing, 3 * MOST_LAYERS)
{
    static const uint32_t nans[] = {0x7fc00000, 0x7fffffff, 0xffffffff};
    float inputs[ROWS * WIDTH] = {1, 2, 3};
    const float targets[ROWS * WIDTH] = {0};
    memcpy(&inputs[4], &nans[_i % 3], sizeof(float));
    const struct sample sample = identity((size_t)_i / 3 + 1, SNN_LOSS_MSE, inputs, targets);
    under_every_variant(&sample, reports_nan);
}
END_TEST

/* A grid of three coordinates, with a level that has an entry for each vertex and one that has a hash. Its
 * table is all ones, so it passes ones on to a layer that sums them. The rest of `weights` is 0. */
static struct sample ones_by_a_grid(const float *points, const float *targets, enum precision precision)
{
    enum { ENTRIES = 27 + 32, FEATURES = 2, TABLE = ENTRIES * FEATURES };
    struct sample sample = identity(0, SNN_LOSS_MSE, points, targets);
    sample.graph = (struct graph){0};
    graph_append(&sample.graph, NODE_INPUT, WIDTH);
    struct node *grid = graph_append(&sample.graph, NODE_HASH_GRID, 2 * FEATURES);
    grid->lattice = (struct lattice){2, FEATURES, 5, 2};
    grid->constant = 4;
    graph_append(&sample.graph, NODE_DENSE, WIDTH);
    for (size_t i = 0; i < TABLE + 2 * FEATURES * WIDTH; i++)
        sample.weights[i] = 1;
    sample.request.precision = precision;
    return sample;
}

/* Under a sanitizer, an index outside the table would end the test. */
static void finds_entries_in_the_table(const struct rig *rig, const struct sample *sample)
{
    float outputs[ROWS * WIDTH];
    ASSERT_OK(rig->calls->infer(rig->backend, outputs, NULL));
    for (size_t i = 0; i < COUNT_OF(outputs) - WIDTH; i++)
        ASSERT_NEAR(outputs[i], 4, 1e-5);
    ck_assert(isnan(outputs[COUNT_OF(outputs) - 1]));
    reports_nan(rig, sample);
}

TEST_EACH(wild_coordinates_stay_within_a_grids_table, PRECISIONS)
{
    const float points[ROWS * WIDTH] = {-INFINITY, INFINITY, 1, FLT_MAX, -FLT_MAX, 1.0001F, 0.5F, NAN, -NAN};
    const float targets[ROWS * WIDTH] = {0};
    const struct sample sample = ones_by_a_grid(points, targets, (enum precision)_i);
    under_every_variant(&sample, finds_entries_in_the_table);
}
END_TEST

/* Only the first output of the first row is wrong, so only its weights and biases have a gradient. */
static void moves_by_the_rate(const struct rig *rig, const struct sample *sample)
{
    float loss = NAN, weights[MOST_LAYERS * LAYER];
    ASSERT_OK(rig->calls->train(rig->backend, &first_step, 1, &loss));
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_WEIGHTS, weights));
    for (size_t i = 0; i < sample->parameters; i++) {
        const bool moves = i % LAYER < WIDTH || i % LAYER == LAYER - WIDTH;
        ASSERT_NEAR(weights[i], sample->weights[i] - (moves ? first_step.rate : 0), moves ? 2e-7 : 0);
    }
}

TEST_EACH(adams_first_step_is_the_rate_and_none_without_a_gradient, MOST_LAYERS)
{
    const float inputs[ROWS * WIDTH] = {9, 2, 3, 4, 5, 6, 7, 8, 9};
    const float targets[ROWS * WIDTH] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    struct sample sample = identity((size_t)_i + 1, SNN_LOSS_MSE, inputs, targets);
    sample.request.optimizer = (struct optimizer){SNN_ADAM, .adam = adam_with(0.9, 0.999, 1e-8)};
    under_every_variant(&sample, moves_by_the_rate);
}
END_TEST

/* A CPU is a hundred times slower on denormals, and there they would stay: 0.9 times the least is itself. */
static void flushes_moments(const struct rig *rig, const struct sample *sample)
{
    float moments[MOST_LAYERS * LAYER], loss = NAN;
    for (size_t i = 0; i < COUNT_OF(moments); i++)
        moments[i] = FLT_MIN;
    ASSERT_OK(rig->calls->upload(rig->backend, SLOT_FIRST_MOMENT, moments));
    ASSERT_OK(rig->calls->upload(rig->backend, SLOT_SECOND_MOMENT, moments));
    ASSERT_OK(rig->calls->train(rig->backend, &first_step, 1, &loss));
    for (enum slot slot = SLOT_FIRST_MOMENT; slot <= SLOT_SECOND_MOMENT; slot++) {
        ASSERT_OK(rig->calls->download(rig->backend, slot, moments));
        for (size_t i = 0; i < sample->parameters; i++)
            ASSERT_NEAR(moments[i], 0, options.gpu ? FLT_MIN : 0);
    }
    volatile float least = FLT_MIN;
    ck_assert_msg(least / 2 > 0, "the caller's floating-point mode has changed");
}

TEST(adams_moments_do_not_decay_into_denormals)
{
    const float rows[ROWS * WIDTH] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    struct sample sample = identity(2, SNN_LOSS_MSE, rows, rows);
    sample.request.optimizer = (struct optimizer){SNN_ADAM, .adam = adam_with(0.9, 0.999, 1e-8)};
    under_every_variant(&sample, flushes_moments);
}
END_TEST
