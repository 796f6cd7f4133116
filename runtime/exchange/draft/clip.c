/* Clips with clamps, which are symmetric about 0, and ReLUs. Shifting a range to make it symmetric would lose
 * the digits of values near 0. */
#include "runtime/exchange/draft/draft.h"

/* A bound past this is none. */
#define NO_BOUND 1e38

/* Holds each cell within its limit of 0. One layer has one limit, so cells with another are scaled to it. */
static snn_status clamp(struct draft *draft, const struct tensor *x, const double *limits, struct tensor *y)
{
    struct node node = snni_activation_node(SNN_CLAMP);
    for (size_t i = 0; i < x->count; i++)
        node.constant = limits[i] > 0 && limits[i] < NO_BOUND ? (float)limits[i] : node.constant;
    const struct tensor unbounded = *x;
    TRY(snni_tensor_scale(draft->region, x, 1, 0, y));
    for (size_t i = 0; i < y->count; i++)
        if (limits[i] > 0 && limits[i] < NO_BOUND)
            y->cells[i] = cell_scaled(y->cells[i], node.constant / limits[i], 0);
    TRY(snni_draft_apply(draft, y, node, y));
    for (size_t i = 0; i < y->count; i++)
        y->cells[i] = limits[i] < NO_BOUND ? cell_scaled(y->cells[i], limits[i] / node.constant, 0)
                                           : unbounded.cells[i];
    return SNN_OK;
}

static snn_status clip_from_zero(struct draft *draft, const struct tensor *x, const double *limits,
                                 struct tensor *y)
{
    TRY(snni_draft_activate(draft, x, SNN_RELU, y));
    return clamp(draft, y, limits, y);
}

/* relu(-relu(x)), for a range of one point: a layer cannot take constants alone. */
static snn_status zeros_from(struct draft *draft, const struct tensor *x, struct tensor *y)
{
    TRY(snni_draft_activate(draft, x, SNN_RELU, y));
    TRY(snni_tensor_scale(draft->region, y, -1, 0, y));
    return snni_draft_activate(draft, y, SNN_RELU, y);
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
    bool bounded = false, rises = false, falls = false, symmetric = true;
    for (size_t i = 0; i < x->count; i++) {
        const double most = bound_at(high, i, NO_BOUND), least = fmin(bound_at(low, i, -NO_BOUND), most);
        origins[i] = fmax(least, fmin(0, most));
        above[i] = most < NO_BOUND ? most - origins[i] : most;
        below[i] = least > -NO_BOUND ? origins[i] - least : -least;
        bounded |= least > -NO_BOUND || most < NO_BOUND;
        symmetric &= above[i] == below[i];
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
    if (!rises && !falls)
        TRY(zeros_from(draft, &z, y));
    else if (rises)
        TRY((symmetric ? clamp : clip_from_zero)(draft, &z, above, y));
    if (falls && !symmetric) {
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
