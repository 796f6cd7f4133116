/* Rounding can take an activation's input across a kink, and its derivative then changes by much more than
 * any roundoff. So in the precisions that round, two problems stand in for one that has kinks:
 *
 *   smooth   Each kink becomes an ELU of alpha 1, whose derivative is continuous.
 *   whole    The kinks stay, and all that feeds them is a small whole number or such a number halved, which
 *            no format rounds. That holds for one step. A kink that cannot be fed so is made smooth.
 *
 * A problem that magnifies such rounding too much has a smooth stand-in too, of fewer steps. */
#include "tests/reference/problem.h"

static void make_smooth(struct node *node)
{
    if (reference_has_kink(node)) {
        node->activation = SNN_ELU;
        node->constant = 1;
    }
}

/* Of so many steps, or half of them, and so on: the first that has bounds in `precisions`. Or NULL. */
static struct problem *stand_in(uint32_t seed, const struct shape *shape, uint32_t steps, uint32_t precisions)
{
    for (; steps > 0; steps /= 2) {
        struct problem *problem = problem_of(seed, shape, steps);
        if (problem && problem_bound(problem, precisions))
            return problem;
        problem_free(problem);
    }
    return NULL;
}

static struct problem *smooth_stand_in(const struct problem *problem, uint32_t precisions)
{
    struct shape shape = problem->shape;
    for (uint32_t n = 1; n < shape.graph.count; n++)
        make_smooth(&shape.graph.nodes[n]);
    return stand_in(problem->seed, &shape, problem->step_count, precisions);
}

/* With the right weights, and a constant of a half. */
static bool can_stay_whole(const struct node *node)
{
    if (node->kind == NODE_ACTIVATION)
        return node->activation == SNN_IDENTITY || node->activation == SNN_RELU ||
               node->activation == SNN_LEAKY_RELU;
    return node->kind == NODE_DENSE || node->kind == NODE_DROPOUT || node->kind == NODE_ADD;
}

/* Keeps the kinks before node `end` that whole numbers can reach, and marks the nodes that feed them. */
static void keep_kinks(struct shape *shape, uint32_t end)
{
    struct graph *graph = &shape->graph;
    bool reached[MAX_NODES] = {true};
    for (uint32_t n = 1; n < graph->count; n++) {
        struct node *node = &graph->nodes[n];
        const bool fed = n < end && reached[node->inputs[0]] && reached[node->inputs[node->kind == NODE_ADD]];
        if (!fed)
            make_smooth(node);
        reached[n] = fed && can_stay_whole(node);
    }
    for (uint32_t n = graph->count - 1; n > 0; n--) {
        struct node *node = &graph->nodes[n];
        for (uint32_t i = 0; i < node_type(node)->inputs; i++)
            shape->whole[node->inputs[i]] |= shape->whole[n] || reference_has_kink(node);
        if (shape->whole[n] && node->constant != 0)
            node->constant = 0.5F;
    }
}

/* The deeper a value, the more bits it takes, so the last kinks are the first to be given up. */
static struct problem *whole_stand_in(const struct problem *problem, uint32_t precisions)
{
    for (uint32_t end = problem->shape.graph.count; end > 1; end--) {
        if (!reference_has_kink(&problem->shape.graph.nodes[end - 1]))
            continue;
        struct shape shape = problem->shape;
        keep_kinks(&shape, end);
        struct problem *whole = shape.whole[0] ? stand_in(problem->seed, &shape, 1, precisions) : NULL;
        if (whole)
            return whole;
    }
    return NULL;
}

void problem_cover(struct problem *problem, uint32_t precisions, struct problem *cover[MAX_COVER])
{
    const uint32_t rounding = precisions & ~IN_FP32;
    cover[0] = problem;
    cover[1] = cover[2] = NULL;
    if ((!rounding || !graph_has_kinks(&problem->shape.graph)) && problem_bound(problem, precisions))
        return;
    problem_bound(problem, precisions & IN_FP32);
    cover[1] = smooth_stand_in(problem, rounding);
    cover[2] = whole_stand_in(problem, rounding);
}
