/* How far a device may be from the reference, in each precision. docs/internals/testing.md derives it. */
#ifndef SNN_TESTS_REFERENCE_BOUNDS_H
#define SNN_TESTS_REFERENCE_BOUNDS_H

#include "format/model/settings.h"
#include "tests/reference/reference.h"

/* The bounds of fp32. Both are relative, and of whole vectors. */
#define TRAINED_BOUND 2e-4 /* the update, and all else that comes after training */
#define FORWARD_BOUND 2e-5 /* outputs and losses from given weights */

enum { IN_FP32 = 1U << PRECISION_FP32 }; /* of a set of precisions */

/* What is compared. The first three are in the order of the slots. */
enum measure {
    MEASURE_UPDATE,
    MEASURE_FIRST_MOMENT,
    MEASURE_SECOND_MOMENT,
    MEASURE_LOSSES,
    MEASURE_OUTPUTS_BEFORE,
    MEASURE_OUTPUTS_AFTER,
    MEASURE_SCORE_BEFORE,
    MEASURE_SCORE_AFTER,
    MEASURE_PARTS, /* the update of each node's weights, then of its biases */
    MEASURES = MEASURE_PARTS + 2 * MAX_NODES
};

struct problem;

/* Whether rounding of float32's size moves the reference's own results by a small part of the bounds at most.
 */
bool problem_is_tame(struct dice *dice, const struct problem *problem);

/* Sets the precisions to try the problem in, and its bounds. False if it magnifies their rounding so much
 * that errors are no longer in proportion to it, and the bounds mean nothing; or if it overflows fp16. */
bool problem_bound(struct problem *problem, uint32_t precisions);

/* The errors of a twin of the reference that rounds so. */
void rounding_errors(const struct problem *problem, struct rounding rounding, double errors[MEASURES]);

#endif
