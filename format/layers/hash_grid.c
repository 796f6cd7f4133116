/* hash_grid LEVELS FEATURES LOG2_ENTRIES RESOLUTION GROWTH: features that are learnt for each place in space.
 */
#include <inttypes.h>
#include <string.h>

#include "format/base/number.h"
#include "format/layers/layer.h"
#include "kernels/random.h"

enum {
    MAX_LOG2_ENTRIES = 24,
    MAX_RESOLUTION = 1 << 22, /* a float32 coordinate still tells four places in a cell apart */
};

/* Small enough that the network starts as if the grid were not there. */
static const float FIRST_BOUND = 1e-4F;

/* What is no count up to `most` gives 0, which fails the check. */
static uint32_t count_in(const char *word, uint32_t most)
{
    uint64_t count = 0;
    return snni_parse_count(word, strlen(word), &count) && count <= most ? (uint32_t)count : 0;
}

static snn_status parse(const char *const *arguments, struct node *node)
{
    node->lattice = (struct lattice){
        (uint8_t)count_in(arguments[0], MAX_GRID_LEVELS), (uint8_t)count_in(arguments[1], MAX_GRID_FEATURES),
        (uint8_t)count_in(arguments[2], MAX_LOG2_ENTRIES), count_in(arguments[3], MAX_RESOLUTION)};
    return SNN_OK;
}

static void list_arguments(const struct node *node, uint32_t counts[MAX_ARGUMENTS])
{
    counts[0] = node->lattice.levels;
    counts[1] = node->lattice.features;
    counts[2] = node->lattice.log2_entries;
    counts[3] = node->lattice.resolution;
}

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    const struct lattice *it = &node->lattice;
    if (it->levels < 1 || it->levels > MAX_GRID_LEVELS || it->features < 1 ||
        it->features > MAX_GRID_FEATURES || it->log2_entries < 1 || it->log2_entries > MAX_LOG2_ENTRIES ||
        it->resolution < 2 || node->constant < 1 || node->constant > 4)
        return snni_fail(SNN_ERROR_FORMAT,
                         "hash_grid takes 1 to %d levels, 1 to %d features, log2 of a level's entries from 1 "
                         "to %d, a first resolution from 2, and a growth from 1 to 4",
                         MAX_GRID_LEVELS, MAX_GRID_FEATURES, MAX_LOG2_ENTRIES);
    double finest = it->resolution;
    for (uint32_t level = 1; level < it->levels; level++)
        finest *= node->constant;
    if (finest > MAX_RESOLUTION)
        return snni_fail(SNN_ERROR_FORMAT,
                         "the last level of hash_grid has a resolution past the limit of %d", MAX_RESOLUTION);
    if (node->inputs[0] != 0)
        return snni_fail(SNN_ERROR_FORMAT, "hash_grid can only take the input itself");
    if (fan_ins[0] > MAX_GRID_DIMENSIONS)
        return snni_fail(SNN_ERROR_FORMAT,
                         "hash_grid takes 1 to %d inputs, not %" PRIu32
                         "; each category, and each column's missing values, count as one",
                         MAX_GRID_DIMENSIONS, fan_ins[0]);
    return SNN_OK;
}

static uint32_t width(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    return (uint32_t)node->lattice.levels * node->lattice.features;
}

uint64_t snni_grid_parameters(const struct node *node, uint32_t fan_in)
{
    const struct hash_grid grid = node_grid(node, fan_in);
    struct grid_level level = grid_first_level(&grid);
    while (level.number + 1 < grid.levels)
        level = grid_next_level(&grid, level);
    return ((uint64_t)level.first + level.entries) * grid.features;
}

/* The key is also that of the next dense layer, which counts from 0. */
static void initialise(const struct node *node, uint32_t fan_in, uint32_t key, float *table)
{
    const uint32_t count = (uint32_t)snni_grid_parameters(node, fan_in);
    for (uint32_t i = 0; i < count; i++)
        table[i] = (2 * random_unit(key, ~i) - 1) * FIRST_BOUND;
}

const struct layer_type snni_hash_grid_layer = {
    .name = "hash_grid",
    .inputs = 1,
    .constant = 2,
    .arguments = 4,
    .parse = parse,
    .list_arguments = list_arguments,
    .check = check,
    .width = width,
    .weights = WEIGHT_TABLE,
    .initialise = initialise,
    .forward = {.kind = OP_GRID},
    .backward = {.kind = OP_GRID_BACK},
    .kept = KEEPS_INPUT,
};
