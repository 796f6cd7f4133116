/* The promises of runtime/backend/backend.h that a plain run of a few steps does not reach. */
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/backends/rig.h"
#include "tests/support/test.h"

#define ASSERT_WITHIN(error, bound, rig)                                               \
    do {                                                                               \
        const double measured = (error);                                               \
        ck_assert_msg(measured <= (bound), "%s is %.1e under %s %u", #error, measured, \
                      (rig).plan->chosen.strategy, (rig).plan->chosen.variant);        \
    } while (0)

static struct problem *smooth_problem(uint32_t seed, snn_loss loss, snn_optimizer optimizer)
{
    struct shape shape = {.loss = loss, .optimizer = optimizer, .batch = 9};
    graph_chain(&shape.graph, (const uint32_t[]){6, 20, seed % 2 ? 3 : 11, seed % 2 ? 0 : 3, 0}, SNN_TANH);
    struct problem *problem = problem_of(seed, &shape, small_limits.steps);
    ck_assert_ptr_nonnull(problem);
    return problem;
}

static struct rig loaded_rig(const struct problem *problem, struct request request, const struct setup *setup)
{
    struct rig rig;
    ASSERT_OK(rig_reserve(&problem->shape.graph, request, setup, &rig));
    ASSERT_OK(rig_load(&rig, problem));
    return rig;
}

static double slot_error(const struct rig *rig, enum slot slot, const double *want, const double *start,
                         size_t count)
{
    float *got = guarded_floats(count);
    ASSERT_OK(rig->calls->download(rig->backend, slot, got));
    ck_assert(guards_hold(got, count));
    const double error = error_of(got, want, start, count);
    guarded_free(got);
    return error;
}

static double infer_error(const struct rig *rig, struct reference *reference, const struct examples *examples)
{
    const size_t count = (size_t)examples->count * graph_output(reference->graph)->width;
    float *got = guarded_floats(count);
    double *want = reference_allocate(count, sizeof *want);
    reference_infer(reference, examples, want);
    ASSERT_OK(rig->calls->bind(rig->backend, SOURCE_INFER, examples));
    ASSERT_OK(rig->calls->infer(rig->backend, got, NULL));
    ck_assert(guards_hold(got, count));
    const double error = error_of(got, want, NULL, count);
    guarded_free(got);
    free(want);
    return error;
}

/* The problem's steps over and over, in new orders and at a rate that falls to nothing. */
static struct step *long_schedule(const struct problem *problem, size_t count)
{
    struct step *steps = reference_allocate(count, sizeof *steps);
    for (size_t s = 0; s < count; s++) {
        const double t = (double)(problem->start->updates + s + 1);
        steps[s] = problem->steps[s % problem->step_count];
        steps[s].order_key = (uint32_t)(s / 3 * 2654435761U);
        steps[s].rate *= (float)(1 / (4 + (double)s / 4));
        steps[s].first_unbias = (float)(1 / (1 - pow(0.9, t)));
        steps[s].second_unbias = (float)(1 / sqrt(1 - pow(0.999, t)));
    }
    return steps;
}

TEST(a_long_run_has_the_same_bits_however_it_is_cut)
{
    const size_t count = options.small ? 75 : MAX_CHUNK_STEPS;
    struct problem *problem = smooth_problem(0, SNN_LOSS_MSE, SNN_ADAM);
    struct step *steps = long_schedule(problem, count);
    double *want = reference_allocate(count, sizeof *want);
    struct reference *reference = reference_copy(problem->start);
    for (size_t s = 0; s < count; s++) {
        want[s] = reference_gradient(reference, &problem->train, &steps[s]);
        reference_update(reference, steps[s].rate);
    }

    struct setup setups[MAX_SETUPS];
    const size_t setup_count = list_variants(&problem->shape.graph, request_for(problem), 1, setups);
    for (size_t i = 0; i < setup_count; i++) {
        float *whole = guarded_floats(count), *cut = guarded_floats(count);
        struct rig rig = loaded_rig(problem, request_for(problem), &setups[i]);
        ASSERT_OK(rig.calls->train(rig.backend, steps, count, whole));
        ASSERT_WITHIN(error_of(whole, want, NULL, count), TRAINED_BOUND, rig);
        ASSERT_OK(rig_load(&rig, problem));
        for (size_t done = 0, size = 1; done < count;
             done += size, size = smaller(3 * size + 1, count - done))
            ASSERT_OK(rig.calls->train(rig.backend, steps + done, size, cut + done));
        ck_assert(guards_hold(whole, count) && guards_hold(cut, count));
        ck_assert_msg(memcmp((void *)whole, (void *)cut, count * sizeof *cut) == 0, "other bits under %s %u",
                      rig.plan->chosen.strategy, rig.plan->chosen.variant);
        guarded_free(whole);
        guarded_free(cut);
    }
    reference_free(reference);
    free(want);
    free(steps);
    problem_free(problem);
}
END_TEST

TEST(a_new_arena_is_zeroed_and_slots_can_be_copied)
{
    struct problem *problem = smooth_problem(2, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM);
    const struct reference *start = problem->start;
    double *zeros = reference_allocate(start->count, sizeof *zeros);
    float losses[MAX_PROBLEM_STEPS];
    struct setup setups[MAX_SETUPS];
    const size_t setup_count = list_variants(start->graph, request_for(problem), 2, setups);
    for (size_t i = 0; i < setup_count; i++) {
        struct rig rig;
        ASSERT_OK(rig_reserve(start->graph, request_for(problem), &setups[i], &rig));
        for (enum slot slot = SLOT_WEIGHTS; slot <= SLOT_SECOND_MOMENT; slot++)
            ASSERT_WITHIN(slot_error(&rig, slot, zeros, NULL, start->count), 0, rig);
        ASSERT_OK(rig_load(&rig, problem));
        ASSERT_OK(rig.calls->copy(rig.backend, SLOT_BEST, SLOT_WEIGHTS));
        ASSERT_OK(rig.calls->train(rig.backend, problem->steps, problem->step_count, losses));
        ASSERT_WITHIN(slot_error(&rig, SLOT_BEST, start->weights, NULL, start->count), 0, rig);
        ASSERT_OK(rig.calls->copy(rig.backend, SLOT_WEIGHTS, SLOT_BEST));
        ASSERT_WITHIN(infer_error(&rig, problem->start, &problem->infer), FORWARD_BOUND, rig);
    }
    free(zeros);
    problem_free(problem);
}
END_TEST

/* Each seed has its own count of rows, kind of input, scaling, members and weights. */
TEST(other_examples_can_be_bound_under_one_plan)
{
    struct problem *first = smooth_problem(1, SNN_LOSS_MSE, SNN_SGD);
    struct setup setups[MAX_SETUPS];
    const size_t setup_count = list_variants(&first->shape.graph, request_for(first), 3, setups);
    for (size_t i = 0; i < setup_count; i++) {
        const struct rig rig = loaded_rig(first, request_for(first), &setups[i]);
        for (uint32_t seed = 3; seed < (options.small ? 10 : 30); seed += 2) {
            struct problem *problem = smooth_problem(seed, SNN_LOSS_MSE, SNN_SGD);
            const struct reference *start = problem->start;
            float losses[MAX_PROBLEM_STEPS];
            ASSERT_OK(rig_load(&rig, problem));
            ASSERT_WITHIN(infer_error(&rig, problem->start, &first->train), FORWARD_BOUND, rig);
            ASSERT_OK(rig.calls->train(rig.backend, problem->steps, problem->step_count, losses));
            ASSERT_WITHIN(slot_error(&rig, SLOT_WEIGHTS, problem->end->weights, start->weights, start->count),
                          TRAINED_BOUND, rig);
            problem_free(problem);
        }
    }
    problem_free(first);
}
END_TEST

/* As a caller does who fills one buffer with batch after batch. */
TEST(binding_again_reads_arrays_that_have_changed_in_place)
{
    struct problem *problem = smooth_problem(2, SNN_LOSS_MSE, SNN_SGD);
    const struct setup setup = default_setup();
    const struct rig rig = loaded_rig(problem, request_for(problem), &setup);
    float inputs[2][6] = {{1, 2, 3}, {0, 0, 0, -1, -2, -3}};
    const struct examples examples = {.inputs = inputs, .pitch = 6, .rows = 2, .count = 2};
    ASSERT_WITHIN(infer_error(&rig, problem->start, &examples), FORWARD_BOUND, rig);
    inputs[1][0] = 4;
    ASSERT_WITHIN(infer_error(&rig, problem->start, &examples), FORWARD_BOUND, rig);
    problem_free(problem);
}
END_TEST

TEST_EACH(a_plan_may_only_infer_or_only_train, 4)
{
    struct problem *problem = problem_draw(1000 + (uint32_t)_i, &small_limits);
    const struct reference *start = problem->start;
    const struct setup setup = default_setup();
    struct examples unlabelled = problem->train;
    unlabelled.targets = unlabelled.weights = NULL;
    struct rig rig = loaded_rig(problem, (struct request){.infer_rows = problem->shape.batch}, &setup);
    ASSERT_WITHIN(infer_error(&rig, problem->start, &unlabelled), FORWARD_BOUND, rig);

    float losses[MAX_PROBLEM_STEPS];
    struct request request = request_for(problem);
    request.infer_rows = 0;
    rig = loaded_rig(problem, request, &setup);
    ASSERT_OK(rig.calls->train(rig.backend, problem->steps, problem->step_count, losses));
    ASSERT_WITHIN(slot_error(&rig, SLOT_WEIGHTS, problem->end->weights, start->weights, start->count),
                  TRAINED_BOUND, rig);
    problem_free(problem);
}
END_TEST

TEST(profiling_times_every_stage_and_leaves_the_plan_usable)
{
    struct problem *problem = smooth_problem(4, SNN_LOSS_CROSS_ENTROPY, SNN_SGD);
    const struct reference *start = problem->start;
    struct setup setups[MAX_SETUPS];
    const size_t setup_count = list_variants(start->graph, request_for(problem), 4, setups);
    for (size_t i = 0; i < setup_count; i++) {
        const struct rig rig = loaded_rig(problem, request_for(problem), &setups[i]);
        const size_t stages = rig.plan->train.stage_count;
        double *microseconds =
            memset(reference_allocate(stages, sizeof(double)), 0xff, stages * sizeof(double));
        ASSERT_OK(rig.calls->profile(rig.backend, problem->steps, options.small ? 1 : 4, microseconds));
        for (size_t stage = 0; stage < stages; stage++)
            ck_assert(isfinite(microseconds[stage]) && microseconds[stage] >= 0);
        float losses[MAX_PROBLEM_STEPS];
        ASSERT_OK(rig_load(&rig, problem));
        ASSERT_OK(rig.calls->train(rig.backend, problem->steps, problem->step_count, losses));
        ASSERT_WITHIN(slot_error(&rig, SLOT_WEIGHTS, problem->end->weights, start->weights, start->count),
                      TRAINED_BOUND, rig);
        free(microseconds);
    }
    problem_free(problem);
}
END_TEST

/* What the reference makes of a step whose outputs have the given gradient. */
static void step_by_hand(struct reference *reference, const struct problem *problem, const float *gradient,
                         double *outputs, double *input_gradient)
{
    const uint32_t last = reference->graph->count - 1;
    const size_t fan_in = reference->graph->nodes[0].width, width = reference->graph->nodes[last].width;
    memset(reference->gradient, 0, reference->count * sizeof(double));
    for (uint32_t row = 0; row < problem->steps[0].rows; row++) {
        reference_forward(reference, &problem->train, &problem->steps[0], row);
        memcpy(outputs + row * width, reference->values[last], width * sizeof(double));
        for (size_t i = 0; i < width; i++)
            reference->deltas[last][i] = gradient[row * width + i];
        reference_backward(reference);
        memcpy(input_gradient + row * fan_in, reference->deltas[0], fan_in * sizeof(double));
    }
    reference_update(reference, problem->steps[0].rate);
}

/* Sums two halves of the outputs' gradient, which it overwrites, and applies that. */
static void update_in_parts(const struct rig *rig, const struct step *step, float *gradient, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gradient[i] /= 2;
    for (int add = 0; add < 2; add++)
        ASSERT_OK(rig->calls->backward(rig->backend,
                                       &(struct backward_pass){step, gradient, .sums = true, .adds = add}));
    ASSERT_OK(rig->calls->apply(rig->backend, step));
}

static void check_manual_step(const struct rig *rig, const struct problem *problem, bool in_parts)
{
    const struct step *step = &problem->steps[0];
    const struct reference *start = problem->start;
    const size_t inputs = (size_t)step->rows * start->graph->nodes[0].width;
    const size_t outputs = (size_t)step->rows * graph_output(start->graph)->width;
    float *gradient = guarded_floats(outputs), *got_outputs = guarded_floats(outputs);
    float *got_inputs = guarded_floats(inputs);
    double *want = reference_allocate(outputs + inputs, sizeof *want);
    const enum precision precision = rig->plan->chosen.precision;
    const double *rounded = precision == PRECISION_FP32 ? NULL : problem->bounds[precision];
    const double forward_bound = rounded ? rounded[MEASURE_OUTPUTS_BEFORE] : FORWARD_BOUND;
    const double trained_bound = rounded ? rounded[MEASURE_UPDATE] : TRAINED_BOUND;
    struct dice dice = {problem->seed};
    for (size_t i = 0; i < outputs; i++)
        gradient[i] = dice_uniform(&dice, -1, 1);
    struct reference *end = reference_copy(start);
    step_by_hand(end, problem, gradient, want, want + outputs);

    for (int update = 0; update < (in_parts ? 1 : 2); update++) {
        ASSERT_OK(rig->calls->forward(rig->backend, step, got_outputs));
        ASSERT_OK(
            rig->calls->backward(rig->backend, &(struct backward_pass){step, gradient, got_inputs,
                                                                       .sums = update, .updates = update}));
        ck_assert(guards_hold(got_outputs, outputs) && guards_hold(got_inputs, inputs));
        ASSERT_WITHIN(error_of(got_outputs, want, NULL, outputs), forward_bound, *rig);
        ASSERT_WITHIN(error_of(got_inputs, want + outputs, NULL, inputs), trained_bound, *rig);
    }
    if (in_parts)
        update_in_parts(rig, step, gradient, outputs);
    ASSERT_WITHIN(slot_error(rig, SLOT_WEIGHTS, end->weights, start->weights, start->count), trained_bound,
                  *rig);
    reference_free(end);
    free(want);
    guarded_free(gradient);
    guarded_free(got_outputs);
    guarded_free(got_inputs);
}

TEST_EACH(a_manual_step_agrees_with_the_reference, 48 + 16)
{
    struct problem *problem =
        _i < 48 ? problem_draw(2000 + (uint32_t)_i, &small_limits) : problem_with_grid((uint32_t)_i - 48);
    struct request request = request_for(problem);
    request.loss = SNN_LOSS_AUTO;
    request.manual = true;
    struct setup setup = default_setup();
    setup.settings.fuse = _i % 3 != 0;
    /* Grids of each dimension meet each precision. */
    if (_i >= 48 && options.gpu && has_precision(&device_under_test()->gpu, PRECISION_BF16)) {
        setup.precision = (enum precision)(_i / 4 % PRECISIONS);
        ck_assert(problem_bound(problem, (1U << PRECISIONS) - 1));
    }
    struct rig rig;
    ASSERT_OK(rig_reserve(&problem->shape.graph, request, &setup, &rig));
    ASSERT_OK(rig_load(&rig, problem));
    check_manual_step(&rig, problem, _i % 2);
    problem_free(problem);
}
END_TEST
