/* The reference's gradients against finite differences, and what its problems cover. */
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/reference/problem.h"
#include "tests/support/test.h"

enum { PROBES = 6 };

/* Small enough to stay clear of the kinks. */
static const double NUDGE = 1e-6;

static double nudged_loss(const struct problem *problem, struct reference *reference, size_t at, double nudge)
{
    const double weight = reference->weights[at];
    reference->weights[at] += nudge;
    const double loss = reference_gradient(reference, &problem->train, &problem->steps[0]);
    reference->weights[at] = weight;
    return loss;
}

TEST_EACH(gradients_match_central_differences, 120 + 16)
{
    struct problem *problem =
        _i < 120 ? problem_draw((uint32_t)_i, &small_limits) : problem_with_grid((uint32_t)_i - 120);
    struct reference *exact = problem->start, *probe = reference_copy(exact);
    struct dice dice = {(uint64_t)_i};
    const double loss = reference_gradient(exact, &problem->train, &problem->steps[0]);
    for (uint32_t n = 0; n < exact->graph->count; n++) {
        const uint32_t first = (uint32_t)exact->starts[n], end = (uint32_t)exact->starts[n + 1];
        for (int turn = 0; turn < PROBES && first < end; turn++) {
            const size_t at = turn ? dice_between(&dice, first, end - 1) : end - 1; /* a bias, if any */
            const double rise =
                nudged_loss(problem, probe, at, NUDGE) - nudged_loss(problem, probe, at, -NUDGE);
            ck_assert_double_eq_tol(rise / (2 * NUDGE), exact->gradient[at],
                                    1e-6 * fabs(exact->gradient[at]) + 1e-8 * (1 + loss));
        }
    }
    reference_free(probe);
    problem_free(problem);
}
END_TEST

TEST(the_shuffle_visits_every_row_once)
{
    static const uint32_t counts[] = {1, 2, 3, 4, 5, 16, 17, 1000, 4097};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        bool *seen = reference_allocate(counts[c], sizeof *seen);
        uint32_t visited = 0, unmoved = 0;
        for (uint32_t position = 0; position < counts[c]; position++) {
            const uint32_t row = reference_shuffle(12345, position, counts[c]);
            visited += row < counts[c] && !seen[row];
            unmoved += row == position;
            seen[row % counts[c]] = true;
        }
        ck_assert_uint_eq(visited, counts[c]);
        ck_assert_uint_lt(unmoved, 8);
        free(seen);
    }
}
END_TEST

TEST(dropout_drops_its_share)
{
    uint32_t dropped = 0;
    for (uint32_t i = 0; i < 100000; i++)
        dropped += reference_drops(7, 3, i / 100, i % 100, 0.3);
    ck_assert_double_eq_tol(dropped, 30000, 600); /* four deviations */
}
END_TEST

TEST(two_hundred_shapes_cover_every_kind_of_node_loss_and_optimizer)
{
    uint32_t kinds = 0, activations = 0, losses = 0, optimizers = 0, depths = 0, least = UINT32_MAX, most = 0;
    for (uint32_t seed = 1; seed <= 200; seed++) {
        struct dice dice = {(uint64_t)seed << 32};
        struct shape shape = {0};
        uint32_t layers = 0;
        shape_draw(&dice, &full_limits, &shape);
        for (const struct node *node = shape.graph.nodes; node <= graph_output(&shape.graph); node++) {
            kinds |= 1U << node->kind;
            activations |= (node->kind == NODE_ACTIVATION ? 1U : 0U) << node->activation;
            layers += node->kind == NODE_DENSE;
        }
        losses |= 1U << shape.loss;
        optimizers |= 1U << (shape.momentum ? 3 : shape.optimizer);
        depths |= 1U << layers;
        least = (uint32_t)smaller(least, shape.batch);
        most = (uint32_t)larger(most, shape.batch);
    }
    ck_assert_uint_eq(kinds | 1U << NODE_HASH_GRID,
                      (1U << NODE_KINDS) - 1); /* grids have their own problems */
    ck_assert_uint_eq(activations, (1U << ACTIVATIONS) - 1);
    ck_assert_uint_eq(losses, (2U << SNN_LOSS_SOFT_CROSS_ENTROPY) - 2);
    ck_assert_uint_eq(optimizers, 0xf);
    ck_assert_uint_eq(depths, 0x7e);
    ck_assert(least == 1 && most == 512);
}
END_TEST

/* The whole update hardly notices the last layer's biases being a thousandth off. */
TEST(a_wrong_part_shows_in_its_own_error)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 16};
    graph_chain(&shape.graph, (const uint32_t[]){200, 100, 1, 0}, SNN_TANH);
    struct problem *problem = problem_of(1, &shape, MAX_PROBLEM_STEPS);
    ck_assert_ptr_nonnull(problem);
    struct reference *wrong = reference_copy(problem->end);
    const size_t last = wrong->count - 1;
    wrong->weights[last] += 1e-3 * (wrong->weights[last] - problem->start->weights[last]);
    ck_assert_double_lt(
        relative_error(wrong->weights, problem->end->weights, problem->start->weights, last + 1),
        TRAINED_BOUND);
    ck_assert_double_gt(part_error(problem, wrong->weights, 3, true), TRAINED_BOUND);
    ck_assert_double_eq(part_error(problem, wrong->weights, 3, false), 0);
    reference_free(wrong);
    problem_free(problem);
}
END_TEST
