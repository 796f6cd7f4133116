/* Twins of the reference that round show what a problem makes of rounding. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "tests/reference/problem.h"

/* The most that rounding changes a number by, as a share of it. Tensor cores may cut TF32 off instead. */
static const double roundoffs[PRECISIONS] = {
    [PRECISION_TF32] = 0x1p-10, [PRECISION_BF16] = 0x1p-8, [PRECISION_FP16] = 0x1p-11};

static const double TAME_SHARE = 0.125; /* of each bound of fp32 */
static const double CEILING = 0.25;

/* At the first loss scale a larger delta overflows fp16. A device then skips the step, and the reference does
 * not. */
static const double STEEPEST_IN_FP16 = 250;

/* Student's t of 8 degrees of freedom passes 10 once in 118,000 times. */
enum { TWINS = 8, DEVIATIONS = 10 };

struct twin {
    struct reference *reference;
    struct dice *dice; /* if any, the weights that learn drift by float32's rounding at each step */
};

static void drift(struct twin twin)
{
    const struct reference *it = twin.reference;
    for (uint32_t n = 0; twin.dice && n < it->graph->count; n++) {
        for (size_t i = it->starts[n]; !it->graph->nodes[n].frozen && i < it->starts[n + 1]; i++) {
            const double change = dice_uniform(twin.dice, -FLT_EPSILON / 2, FLT_EPSILON / 2);
            it->weights[i] *= every_format_holds(it->weights[i]) ? 1 : 1 + change;
        }
    }
}

/* Rounds the weights, and returns those that were, for restore_weights(). */
static double *round_weights(const struct reference *reference, double *weights)
{
    double *kept = reference_allocate(reference->count, sizeof *kept);
    memcpy(kept, weights, reference->count * sizeof *kept);
    round_values(reference->rounding, weights, reference->count);
    return kept;
}

static void restore_weights(const struct reference *reference, double *weights, double *kept)
{
    memcpy(weights, kept, reference->count * sizeof *kept);
    free(kept);
}

static void compare_answers(const struct problem *problem, struct reference *reference,
                            const struct answers *want, double *outputs_error, double *score_error)
{
    double *kept = round_weights(reference, reference_answering(reference));
    const struct answers got = problem_answers(problem, reference);
    restore_weights(reference, reference_answering(reference), kept);
    *outputs_error = relative_error(got.outputs, want->outputs, NULL, problem_outputs(problem));
    *score_error = relative_error(&got.score.loss, &want->score.loss, NULL, 1);
    free(got.outputs);
}

/* Frees the twin's reference. */
static void run_twin(const struct problem *problem, struct twin twin, double errors[MEASURES])
{
    const struct reference *start = problem->start, *end = problem->end;
    struct reference *got = twin.reference;
    double losses[MAX_PROBLEM_STEPS];
    memset(errors, 0, MEASURES * sizeof *errors);

    drift(twin);
    compare_answers(problem, got, &problem->before, &errors[MEASURE_OUTPUTS_BEFORE],
                    &errors[MEASURE_SCORE_BEFORE]);
    for (uint32_t s = 0; s < problem->step_count; s++) {
        double *kept = round_weights(got, got->weights);
        losses[s] = reference_gradient(got, &problem->train, &problem->steps[s]);
        restore_weights(got, got->weights, kept);
        reference_update(got, problem->steps[s].rate);
        drift(twin);
    }
    compare_answers(problem, got, &problem->after, &errors[MEASURE_OUTPUTS_AFTER],
                    &errors[MEASURE_SCORE_AFTER]);
    errors[MEASURE_UPDATE] = relative_error(got->weights, end->weights, start->weights, end->count);
    errors[MEASURE_FIRST_MOMENT] = relative_error(got->first, end->first, NULL, end->count);
    errors[MEASURE_SECOND_MOMENT] = relative_error(got->second, end->second, NULL, end->count);
    errors[MEASURE_LOSSES] = relative_error(losses, problem->losses, NULL, problem->step_count);
    for (uint32_t part = 0; part < 2 * end->graph->count; part++)
        errors[MEASURE_PARTS + part] = part_error(problem, got->weights, part / 2, part % 2);
    reference_free(got);
}

static bool is_forward(enum measure measure)
{
    return measure == MEASURE_OUTPUTS_BEFORE || measure == MEASURE_SCORE_BEFORE;
}

bool problem_is_tame(struct dice *dice, const struct problem *problem)
{
    double errors[MEASURES];
    run_twin(problem, (struct twin){reference_copy(problem->start), dice}, errors);
    for (enum measure m = 0; m < MEASURES; m++) {
        const double bound = is_forward(m) ? FORWARD_BOUND / 4 : TRAINED_BOUND * (m >= MEASURE_PARTS ? 2 : 1);
        if (!(errors[m] < TAME_SHARE * bound))
            return false;
    }
    return true;
}

void rounding_errors(const struct problem *problem, struct rounding rounding, double errors[MEASURES])
{
    struct reference *reference = reference_copy(problem->start);
    reference->rounding = rounding;
    run_twin(problem, (struct twin){reference, NULL}, errors);
}

/* Each error's root mean square over the twins, which round as bf16 does, in that format's roundoffs. */
static void find_gains(const struct problem *problem, double gains[MEASURES])
{
    struct dice dice = {problem->seed};
    double errors[MEASURES], squares[MEASURES] = {0};
    for (int twin = 0; twin < TWINS; twin++) {
        rounding_errors(problem, (struct rounding){FEWEST_BITS, exp2f(dice_uniform(&dice, 0, 1))}, errors);
        for (enum measure m = 0; m < MEASURES; m++)
            squares[m] += errors[m] * errors[m];
    }
    for (enum measure m = 0; m < MEASURES; m++)
        gains[m] = sqrt(squares[m] / TWINS) / roundoffs[PRECISION_BF16];
}

bool problem_bound(struct problem *problem, uint32_t precisions)
{
    double gains[MEASURES] = {0};
    problem->precisions = precisions;
    if (precisions & ~IN_FP32)
        find_gains(problem, gains);
    for (enum precision precision = 0; precision < PRECISIONS; precision++)
        for (enum measure m = 0; m < MEASURES; m++)
            problem->bounds[precision][m] = (is_forward(m) ? FORWARD_BOUND : TRAINED_BOUND) +
                                            DEVIATIONS * gains[m] * roundoffs[precision];
    if (precisions & 1U << PRECISION_FP16 && problem->end->steepest > STEEPEST_IN_FP16)
        return false;
    const double *coarsest = problem->bounds[PRECISION_BF16];
    return coarsest[MEASURE_UPDATE] < CEILING && coarsest[MEASURE_FIRST_MOMENT] < CEILING &&
           coarsest[MEASURE_SECOND_MOMENT] < CEILING;
}
