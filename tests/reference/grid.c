/* A hash grid, corner by corner, as docs/file-format.md defines it; and problems that have one. */
#include "tests/reference/problem.h"

struct level {
    size_t first, entries;
    double scale, side;
    bool hashed;
};

/* The level before the first is all zeros. */
static struct level level_after(const struct node *node, uint32_t dimensions, struct level before,
                                uint32_t number)
{
    const double scale = (float)(node->lattice.resolution * pow(node->constant, number) - 1);
    const double side = floor(scale + 0.5) + 2, vertices = pow(side, dimensions),
                 most = 1U << node->lattice.log2_entries;
    return (struct level){before.first + before.entries, (size_t)fmin(vertices, most), scale, side,
                          vertices > most};
}

size_t reference_grid_parameters(const struct node *node, uint32_t dimensions)
{
    struct level level = {0};
    for (uint32_t number = 0; number <= node->lattice.levels; number++)
        level = level_after(node, dimensions, level, number);
    return level.first * node->lattice.features;
}

struct corner {
    size_t entry;
    double weight, derivatives[4]; /* of the weight, by each coordinate */
};

static struct corner corner_of(const struct level *level, uint32_t dimensions, const double *point,
                               uint32_t number)
{
    static const uint64_t primes[] = {1, 2654435761, 805459861, 3674653429};
    struct corner corner = {.weight = 1, .derivatives = {1, 1, 1, 1}};
    uint64_t hash = 0;
    double place = 0, stride = 1;
    for (uint32_t axis = 0; axis < dimensions; axis++) {
        const double inside = fmin(fmax(point[axis], 0), 1), position = inside * level->scale + 0.5;
        const bool upper = number >> axis & 1;
        const double vertex = floor(position) + upper, share = 1 - fabs(position - vertex);
        const double rise = inside != point[axis] ? 0 : upper ? level->scale : -level->scale;
        hash ^= (uint64_t)vertex * primes[axis];
        place += vertex * stride;
        stride *= level->side;
        corner.weight *= share;
        for (uint32_t by = 0; by < dimensions; by++)
            corner.derivatives[by] *= by == axis ? rise : share;
    }
    corner.entry = level->first + (level->hashed ? (size_t)(hash % level->entries) : (size_t)place);
    return corner;
}

void reference_grid(const struct node *node, uint32_t dimensions, const struct grid_operands *it)
{
    const uint32_t features = node->lattice.features;
    struct level level = {0};
    for (uint32_t output = 0; output < node->width; output++) {
        level = output % features ? level : level_after(node, dimensions, level, output / features);
        double sum = 0;
        for (uint32_t number = 0; number < 1U << dimensions; number++) {
            const struct corner corner = corner_of(&level, dimensions, it->x, number);
            const size_t at = corner.entry * features + output % features;
            sum += corner.weight * it->table[at];
            for (uint32_t axis = 0; it->dy && axis < dimensions; axis++)
                it->dx[axis] += it->dy[output] * corner.derivatives[axis] * it->table[at];
            if (it->dy)
                it->dtable[at] += it->dy[output] * corner.weight;
        }
        it->y[output] = sum;
    }
}

/* Coarse levels have an entry for each vertex, and fine ones a hash. */
struct problem *problem_with_grid(uint32_t seed)
{
    static const uint8_t features[] = {2, 1, 8, 3};
    const uint32_t dimensions = seed % 4 + 1;
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 37, .optimizer = (snn_optimizer)(seed % 3)};
    const struct lattice lattice = {5, features[seed / 4 % 4], (uint8_t)(2 * dimensions + 1), 2};
    graph_append(&shape.graph, NODE_INPUT, dimensions);
    struct node *grid = graph_append(&shape.graph, NODE_HASH_GRID, 5 * lattice.features);
    grid->lattice = lattice;
    grid->constant = 1.7F;
    graph_append(&shape.graph, NODE_DENSE, 9);
    graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_TANH;
    graph_append(&shape.graph, NODE_DENSE, 3);
    shape.momentum = shape.optimizer == SNN_SGD && seed % 2;
    shape.decay = true;
    shape_draw_updates(&(struct dice){seed}, &shape);
    return problem_of(seed, &shape, 4);
}
