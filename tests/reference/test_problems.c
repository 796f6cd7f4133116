/* What the random problems ask of the updates. */
#include "tests/reference/problem.h"
#include "tests/support/test.h"

TEST(sixty_problems_cover_constants_clipping_averages_and_frozen_layers)
{
    uint32_t constants = 0, clipped = 0, averaged = 0, frozen = 0;
    for (uint32_t seed = 1; seed <= 60; seed++) {
        struct problem *problem = problem_draw(seed, &small_limits);
        const struct reference *end = problem->end;
        constants += end->beta2 != 0.999;
        clipped += end->clip_norm > 0 && reference_gradient_norm(end) > end->clip_norm;
        averaged += end->average_decay > 0;
        for (uint32_t n = 0; n < end->graph->count; n++)
            frozen += end->graph->nodes[n].frozen;
        problem_free(problem);
    }
    ck_assert(constants >= 3 && clipped >= 3 && averaged >= 3 && frozen >= 3);
}
END_TEST
