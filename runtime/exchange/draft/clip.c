/* Clips with ReLUs. The short ways round: c - relu(c - x) loses the digits of an x far below c, and
 * x - relu(x - c) those of c for an x far above it. The way here keeps both. */
#include "runtime/exchange/draft/draft.h"

/* A bound past this is none. Twice as much still fits a float. */
#define NO_BOUND 1e38

/* relu(scale * x + multiple * limits) */
static snn_status ramp(struct draft *draft, const struct tensor *x, double scale, const double *limits,
                       double multiple, struct tensor *y)
{
    TRY(snni_tensor_scale(draft->region, x, scale, 0, y));
    for (size_t i = 0; i < y->count; i++)
        y->cells[i].shift += multiple * limits[i];
    return snni_draft_activate(draft, y, SNN_RELU, y);
}

/* Clips z to [0, c], as the sum of two parts. The tent is z up to c, and falls back to 0 at 2c. The step is 0
 * up to c, and rises to c at 2c. Where either is flat, it is exact. */
static snn_status clip_from_zero(struct draft *draft, const struct tensor *z, const double *c,
                                 struct tensor *y)
{
    bool bounded = false;
    for (size_t i = 0; i < z->count; i++)
        bounded |= c[i] < NO_BOUND;
    if (!bounded)
        return snni_draft_activate(draft, z, SNN_RELU, y);
    struct tensor excess, tent, room, step;
    TRY(ramp(draft, z, 1, c, -1, &excess));
    TRY(snni_tensor_scale(draft->region, &excess, -2, 0, &tent));
    TRY(snni_draft_add(draft, z, &tent, &tent));
    TRY(snni_draft_activate(draft, &tent, SNN_RELU, &tent));
    TRY(ramp(draft, z, -1, c, 2, &room));
    TRY(ramp(draft, &room, -1, c, 1, &step));
    return snni_draft_add(draft, &tent, &step, y);
}

static double bound_at(const struct tensor *bounds, size_t i, double absent)
{
    return bounds ? fmax(-NO_BOUND, fmin(bounds->numbers[i % bounds->count], NO_BOUND)) : absent;
}

/* The result is the point of the range that is nearest to 0, plus what lies above it, less what lies below.
 */
snn_status snni_draft_clip(struct draft *draft, const struct tensor *x, const struct tensor *low,
                           const struct tensor *high, struct tensor *y)
{
    double *origins = NULL;
    TAKE(draft->region, origins, 3 * x->count);
    double *above = origins + x->count, *below = above + x->count;
    bool bounded = false, rises = false, falls = false;
    for (size_t i = 0; i < x->count; i++) {
        const double most = bound_at(high, i, NO_BOUND), least = fmin(bound_at(low, i, -NO_BOUND), most);
        origins[i] = fmax(least, fmin(0, most));
        above[i] = most < NO_BOUND ? most - origins[i] : most;
        below[i] = least > -NO_BOUND ? origins[i] - least : -least;
        bounded |= least > -NO_BOUND || most < NO_BOUND;
        rises |= above[i] > 0;
        falls |= below[i] > 0;
    }
    *y = *x;
    if (!bounded)
        return SNN_OK;

    /* The columns are taken as they are, or the first bound would become part of their scaling. */
    struct tensor z, lower;
    const bool integer = x->integer;
    TRY(snni_draft_take_inputs(draft, x, &z));
    for (size_t i = 0; i < z.count; i++)
        z.cells[i].shift -= origins[i];
    TRY(snni_tensor_create(draft->region, z.shape, true, y));
    if (rises || !falls)
        TRY(clip_from_zero(draft, &z, above, y));
    if (falls) {
        TRY(snni_tensor_scale(draft->region, &z, -1, 0, &lower));
        TRY(clip_from_zero(draft, &lower, below, &lower));
        TRY(snni_tensor_scale(draft->region, &lower, -1, 0, &lower));
        TRY(snni_draft_add(draft, y, &lower, y));
    }
    for (size_t i = 0; i < y->count; i++)
        y->cells[i].shift += origins[i];
    y->integer = integer;
    return SNN_OK;
}
