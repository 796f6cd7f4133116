/* Random networks, and some chosen ones, against the reference. */
#include "tests/backends/networks.h"

#include <stdio.h>

#include "format/base/numeric.h"
#include "kernels/cuda/list.h"
#include "tests/backends/family.h"
#include "tests/support/test.h"

enum { LARGE_NETWORKS = 32 };

/* The emulator is slow, so there the precisions that round take turns. */
static uint32_t every_precision(uint32_t seed)
{
    const bool by_turns = options.small && options.precisions == (1U << PRECISIONS) - 1;
    return by_turns ? IN_FP32 | 2U << seed % (PRECISIONS - 1) : options.precisions;
}

struct problem *make_random(uint32_t seed)
{
    return problem_draw(seed, options.small ? &small_limits : &full_limits);
}

TEST(random_networks_agree_with_the_reference)
{
    try_all((struct family){"random", make_random, try_problem, every_precision}, options.first_seed,
            options.last_seed);
}
END_TEST

static struct problem *make_large(uint32_t seed)
{
    return problem_draw(seed, seed % 2 ? &wide_limits : &tall_limits);
}

static void needs_full_size(void)
{
    if (options.small)
        test_skip("it has no small size");
}

/* Each takes the reference seconds. */
TEST(wide_and_tall_networks_agree_with_the_reference)
{
    const uint32_t most = options.gpu ? LARGE_NETWORKS : 2;
    needs_full_size();
    try_all((struct family){"wide and tall", make_large, try_problem, every_precision}, options.first_seed,
            (uint32_t)smaller(options.last_seed, options.first_seed + most - 1));
}
END_TEST

static const struct {
    uint32_t widths[8], batch;
    snn_activation activation;
    snn_loss loss;
    snn_optimizer optimizer;
} chosen[] = {
    /* Widths and batches that fit no tile. The emulator takes the first SMALL_CHOSEN. */
    {{1, 1}, 1, SNN_TANH, SNN_LOSS_MSE, SNN_SGD},
    {{7, 1, 37, 7}, 37, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{37, 7, 1}, 7, SNN_RELU, SNN_LOSS_BINARY_CROSS_ENTROPY, SNN_ADAM},
    {{1000, 7, 3}, 7, SNN_TANH, SNN_LOSS_HUBER, SNN_SGD},
    {{5, 64, 1}, 32, SNN_RELU, SNN_LOSS_POISSON, SNN_SGD},
    {{5, 64, 2}, 32, SNN_RELU, SNN_LOSS_MAE, SNN_ADAM},
    {{5, 16, 3}, 9, SNN_TANH, SNN_LOSS_SOFT_CROSS_ENTROPY, SNN_SGD},
    {{7, 1000, 7}, 1, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAMW},
    {{7, 7, 1}, 1000, SNN_TANH, SNN_LOSS_MSE, SNN_SGD},
    /* Those that are timed. */
    {{32, 256, 1}, 256, SNN_RELU, SNN_LOSS_MSE, SNN_SGD},
    {{784, 320, 160, 10}, 64, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{54, 128, 128, 7}, 128, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{15, 512, 512, 5}, 64, SNN_RELU, SNN_LOSS_MSE, SNN_ADAM},
    {{4, 128, 128, 128, 128, 7}, 16, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    /* Each large in one way. */
    {{20000, 16, 2}, 8, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{24, 9000, 24}, 24, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{16, 32, 3000}, 24, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{8, 16, 16, 3}, 9000, SNN_TANH, SNN_LOSS_MSE, SNN_ADAM},
};

enum { SMALL_CHOSEN = 7 };

static struct problem *make_chosen(uint32_t seed)
{
    struct shape shape = {.loss = chosen[seed].loss,
                          .optimizer = chosen[seed].optimizer,
                          .decay = chosen[seed].optimizer == SNN_ADAMW,
                          .batch = chosen[seed].batch};
    graph_chain(&shape.graph, chosen[seed].widths, chosen[seed].activation);
    if (is_softmax(snni_loss_type(shape.loss)->link))
        graph_append(&shape.graph, NODE_SOFTMAX, 0);
    if (shape.loss == SNN_LOSS_POISSON)
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_EXP;
    return problem_of(seed, &shape, options.small ? 2 : full_limits.steps);
}

TEST(chosen_networks_agree_with_the_reference)
{
    try_all((struct family){"chosen", make_chosen, try_problem, every_precision}, 0,
            (options.small ? SMALL_CHOSEN : COUNT_OF(chosen)) - 1);
}
END_TEST

/* Each kind of node between two dense ones, on rows of fewer lanes than a warp has, and of more. Fourier
 * features can only come first, and are left to the random networks. Hash grids have their own test. */
static const uint32_t inner_widths[] = {4, 16, 33};

static struct problem *make_with_kind(uint32_t seed)
{
    const enum node_kind kind = (enum node_kind)(seed / COUNT_OF(inner_widths));
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 5};
    graph_append(&shape.graph, NODE_INPUT, 6);
    graph_append(&shape.graph, NODE_DENSE, inner_widths[seed % COUNT_OF(inner_widths)]);
    struct node *node =
        graph_append(&shape.graph, kind == NODE_FOURIER || kind == NODE_HASH_GRID ? NODE_DENSE : kind, 0);
    node->activation = kind == NODE_ACTIVATION ? SNN_ELU : SNN_IDENTITY;
    node->inputs[1] = kind == NODE_ADD;
    node->width += kind == NODE_CONCAT ? shape.graph.nodes[0].width : 0;
    node->constant = 0.25F;
    graph_append(&shape.graph, NODE_DENSE, 3);
    return problem_of(seed, &shape, 2);
}

TEST(each_kind_of_node_agrees_with_the_reference)
{
    const uint32_t widths = COUNT_OF(inner_widths);
    try_all((struct family){"each kind", make_with_kind, try_problem, NULL}, NODE_ACTIVATION * widths,
            NODE_KINDS * widths - 1);
}
END_TEST

TEST(hash_grids_agree_with_the_reference)
{
    try_all((struct family){"hash grids", problem_with_grid, try_problem, every_precision}, 0,
            options.small ? 15 : 47);
}
END_TEST

static struct problem *make_with_activation(uint32_t seed)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 19};
    graph_chain(&shape.graph, (const uint32_t[]){6, 21, 3, 0}, (snn_activation)seed);
    shape.graph.nodes[2].constant = 0.75F;
    return problem_of(seed, &shape, 2);
}

TEST(each_activation_agrees_with_the_reference)
{
    try_all((struct family){"each activation", make_with_activation, try_problem, NULL}, SNN_RELU,
            ACTIVATIONS - 1);
}
END_TEST

/* The wide strategy's tiles begin at 64 x 64, beyond most of what the emulator is given. These have tiles of
 * every width, batches to split, a loss over several strips, and more layers than one launch takes. */
static const struct {
    uint32_t widths[12], batch;
    snn_activation activation;
    snn_loss loss;
    enum precision precision;
    uint32_t emulated; /* a bit for each variant that the emulator takes */
} tiled[] = {
    {{70, 130, 66}, 130, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, PRECISION_FP32, 1 << 3 | 1 << 4},
    {{200, 260, 130}, 70, SNN_TANH, SNN_LOSS_MSE, PRECISION_TF32, 1 << 2},
    {{20, 70, 100}, 200, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, PRECISION_FP16, 1 << 3},
    {{9, 8, 8, 8, 8, 8, 8, 8, 8, 3}, 65, SNN_SILU, SNN_LOSS_HUBER, PRECISION_FP16, 1 << 1},
};

static struct problem *make_tiled(uint32_t seed)
{
    struct shape shape = {.loss = tiled[seed].loss,
                          .optimizer = seed % 2 ? SNN_SGD : SNN_ADAM,
                          .averages = seed % 2 == 0,
                          .batch = tiled[seed].batch};
    graph_chain(&shape.graph, tiled[seed].widths, tiled[seed].activation);
    return problem_of(seed, &shape, options.small ? 2 : full_limits.steps);
}

static uint32_t tiled_precision(uint32_t seed)
{
    return 1U << tiled[seed].precision;
}

static void try_wide_variants(const struct problem *problem, struct tally *tally)
{
    struct rig rig;
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "wide", sizeof "wide");
    setup.precision = tiled[problem->seed].precision;
    if (!problem->precisions || rig_plan(&problem->shape.graph, request_for(problem), &setup, &rig) != SNN_OK)
        return;
    const uint32_t variants = rig.plan->chosen.variants;
    for (setup.settings.variant = 1; setup.settings.variant <= variants; setup.settings.variant++)
        if (!options.small || tiled[problem->seed].emulated >> setup.settings.variant & 1)
            try_setup(problem, &setup, tally);
}

TEST(networks_of_many_tiles_agree_with_the_reference)
{
    const struct family family = {"tiled", make_tiled, try_wide_variants, tiled_precision};
    needs_a_gpu();
    ck_assert_uint_gt(try_all(family, 0, COUNT_OF(tiled) - 1).trials, 0);
}
END_TEST

/* A ReLU and heavy dropout leave an eighth of the derivatives, and a CPU then skips the rest. */
static struct problem *make_sparse(uint32_t seed)
{
    struct dice dice = {seed};
    struct shape shape = {.loss = SNN_LOSS_MSE,
                          .optimizer = seed % 2 ? SNN_ADAM : SNN_SGD,
                          .clips = seed % 3 == 0,
                          .batch = dice_between(&dice, 64, 150)};
    graph_append(&shape.graph, NODE_INPUT, dice_between(&dice, 64, 80));
    for (int layer = 0; layer < 2; layer++) {
        graph_append(&shape.graph, NODE_DENSE, dice_between(&dice, 64, 140))->biased = true;
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_RELU;
        graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.75F;
    }
    graph_append(&shape.graph, NODE_DENSE, 3)->biased = true;
    return problem_of(seed, &shape, 3);
}

TEST(networks_with_sparse_derivatives_agree_with_the_reference)
{
    needs_full_size();
    try_all((struct family){"sparse", make_sparse, try_problem, every_precision}, 4, 9);
}
END_TEST

/* Networks with one hidden layer have kernels of their own, for a single cluster. */
static const struct {
    uint32_t inputs, units, outputs, batch;
} cluster_class = {64, 256, 2, 256};

enum { ONE_HIDDEN_NETWORKS = 60 };

/* At a limit, on either side of half of it, or anywhere below. */
static uint32_t near_edges(struct dice *dice, uint32_t most)
{
    const uint32_t edges[] = {1, most / 2, most / 2 + 1, most - 1, most, most};
    return dice_chance(dice, 0.5) ? edges[dice_between(dice, 0, COUNT_OF(edges) - 1)]
                                  : dice_between(dice, 1, most);
}

/* Of every ten seeds, the last is just outside the class. */
struct problem *make_one_hidden(uint32_t seed)
{
    struct dice dice = {seed};
    const uint32_t outside = seed % 10 == 9 ? 1 + seed / 10 % 4 : 0, shrink = options.small ? 6 : 1;
    struct shape shape = {.loss = (snn_loss)(SNN_LOSS_MSE + seed % 4),
                          .optimizer = (snn_optimizer)(seed % 3)};
    shape.momentum = shape.optimizer == SNN_SGD && dice_chance(&dice, 0.5);
    shape.decay = shape.optimizer == SNN_ADAMW || dice_chance(&dice, 0.3);
    shape.batch = outside == 1 ? cluster_class.batch + 1 : near_edges(&dice, cluster_class.batch / shrink);
    const uint32_t inputs = outside == 2 ? cluster_class.inputs + 1 : near_edges(&dice, cluster_class.inputs);
    const uint32_t units =
        outside == 3 ? cluster_class.units + 1 : near_edges(&dice, cluster_class.units / shrink);
    const uint32_t least_outputs = shape.loss == SNN_LOSS_CROSS_ENTROPY ? 2 : 1;
    const uint32_t outputs =
        outside == 4 ? cluster_class.outputs + 1 : dice_between(&dice, least_outputs, cluster_class.outputs);

    graph_append(&shape.graph, NODE_INPUT, inputs);
    struct node *hidden = graph_append(&shape.graph, NODE_DENSE, units);
    struct node *activation = graph_append(&shape.graph, NODE_ACTIVATION, 0);
    activation->activation =
        seed % 3 == 1 ? SNN_RELU : (snn_activation)dice_between(&dice, SNN_IDENTITY, SNN_SILU);
    activation->constant = 0.25F;
    if (dice_chance(&dice, 0.3))
        graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.25F;
    struct node *output = graph_append(&shape.graph, NODE_DENSE, outputs);
    hidden->biased = dice_chance(&dice, 0.7);
    output->biased = dice_chance(&dice, 0.7);
    if (shape.loss == SNN_LOSS_CROSS_ENTROPY)
        graph_append(&shape.graph, NODE_SOFTMAX, 0);
    if (shape.loss == SNN_LOSS_BINARY_CROSS_ENTROPY)
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_SIGMOID;
    return problem_of(seed, &shape, options.small ? small_limits.steps + 1 : full_limits.steps);
}

/* The cluster is the last variant of `resident`, where there is one. Elsewhere the planner chooses. */
static void try_in_cluster(const struct problem *problem, struct tally *tally)
{
    struct rig rig;
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "resident", sizeof "resident");
    bool clustered = rig_plan(&problem->shape.graph, request_for(problem), &setup, &rig) == SNN_OK;
    setup.settings.variant = clustered ? rig.plan->chosen.variants : 0;
    clustered = clustered && rig_plan(&problem->shape.graph, request_for(problem), &setup, &rig) == SNN_OK &&
                rig.plan->train.stages[1].kernel == KERNEL_train_cluster_32x1;
    tally->clustered += clustered;
    setup = clustered ? setup : default_setup();
    try_setup(problem, &setup, tally);
}

TEST(one_hidden_layer_networks_agree_with_the_reference)
{
    const uint32_t last = (uint32_t)smaller(options.last_seed, options.first_seed + ONE_HIDDEN_NETWORKS - 1);
    const struct tally tally = try_all(
        (struct family){"one hidden layer", make_one_hidden, try_in_cluster, NULL}, options.first_seed, last);
    printf("  %u in a single cluster\n", tally.clustered);
    if (options.gpu && device_under_test()->gpu.cluster_blocks)
        ck_assert_uint_gt(tally.clustered, 0);
}
END_TEST

/* Sixteen seeds pair each of the streaming strategy's tiles with each precision, and any four have them all.
 */
enum { STREAMED_TILES = 4, LARGEST_STREAMED_TILE = 256 };

/* Some blocks take a second tile, and the last tile is short. */
static struct problem *make_streamed(uint32_t seed)
{
    struct dice dice = {seed};
    const uint32_t tile = LARGEST_STREAMED_TILE >> seed % STREAMED_TILES;
    struct shape shape = {.loss = (snn_loss)(SNN_LOSS_MSE + seed / 2 % 4),
                          .optimizer = (snn_optimizer)(seed % 3),
                          .averages = seed % 5 < 2,
                          .batch = (device_under_test()->gpu.multiprocessors + 1) * tile +
                                   dice_between(&dice, 1, 31)};
    graph_append(&shape.graph, NODE_INPUT, dice_between(&dice, 1, 32));
    graph_append(&shape.graph, NODE_DENSE, dice_between(&dice, 2, tile > 64 ? 32 : 70));
    graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = seed % 3 ? SNN_RELU : SNN_SIGMOID;
    if (seed % 3 == 2)
        graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.25F;
    graph_append(&shape.graph, NODE_DENSE, dice_between(&dice, 2, tile > 64 ? 16 : 20));
    if (shape.loss == SNN_LOSS_MSE)
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = seed % 2 ? SNN_RELU : SNN_TANH;
    return problem_of(seed, &shape, 2);
}

static uint32_t streamed_precision(uint32_t seed)
{
    return options.precisions & 1U << (seed + 2 + seed / STREAMED_TILES) % PRECISIONS;
}

static void try_streamed(const struct problem *problem, struct tally *tally)
{
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "streaming", sizeof "streaming");
    setup.settings.variant = 1 + problem->seed % STREAMED_TILES;
    for (setup.precision = 0; setup.precision < PRECISIONS; setup.precision++)
        try_if_offered(problem, &setup, tally);
}

TEST(streamed_batches_of_many_tiles_agree_with_the_reference)
{
    const struct family family = {"streamed", make_streamed, try_streamed, streamed_precision};
    const uint32_t count = STREAMED_TILES * (options.small ? 1 : PRECISIONS);
    needs_a_gpu();
    if (options.strategy && strcmp(options.strategy, "streaming") != 0)
        test_skip("another strategy was asked for");
    ck_assert_uint_gt(try_all(family, 0, count - 1).trials, 0);
}
END_TEST

/* Each has many tiles too. A grid's first levels fit shared memory, and its last does not. Layers of 128 have
 * more squares of gradient than warpgroups keep in registers. The emulator takes the first SMALL_FIELDS. */
static const struct {
    struct lattice lattice; /* all zeros for none */
    uint32_t widths[7];
    snn_activation activation;
    enum precision precision;
    uint32_t variant, tile;
} fields[] = {
    {{4, 2, 12, 3}, {3, 20, 2}, SNN_TANH, PRECISION_FP16, 5, 64},
    {{3, 3, 12, 4}, {2, 9, 1}, SNN_SILU, PRECISION_BF16, 3, 64},
    {{0}, {32, 128, 128, 128, 128, 3}, SNN_RELU, PRECISION_FP16, 5, 64},
    {{6, 2, 16, 4}, {2, 16, 3}, SNN_TANH, PRECISION_FP16, 1, 256},
    {{3, 4, 10, 3}, {4, 70, 2}, SNN_TANH, PRECISION_BF16, 5, 64},
    {{3, 8, 16, 3}, {4, 10, 1}, SNN_SOFTPLUS, PRECISION_FP32, 4, 32},
    {{3, 1, 16, 4}, {1, 32, 2}, SNN_TANH, PRECISION_TF32, 2, 128},
    {{7, 3, 18, 9}, {3, 16, 1}, SNN_TANH, PRECISION_FP16, 1, 256}, /* a few terms to an entry */
    {{0}, {70, 160, 70}, SNN_TANH, PRECISION_BF16, 5, 64},
};

enum { SMALL_FIELDS = 3 };

static struct problem *make_field(uint32_t seed)
{
    const uint32_t *widths = fields[seed].widths;
    const struct lattice lattice = fields[seed].lattice;
    struct shape shape = {.loss = SNN_LOSS_MSE,
                          .optimizer = SNN_ADAM,
                          .averages = seed % 3 == 1,
                          .batch = (device_under_test()->gpu.multiprocessors + 1) * fields[seed].tile + 5};
    graph_append(&shape.graph, NODE_INPUT, *widths++);
    if (lattice.levels) {
        struct node *grid = graph_append(&shape.graph, NODE_HASH_GRID, lattice.levels * lattice.features);
        grid->lattice = lattice;
        grid->constant = 2.5F;
    }
    for (; widths[1]; widths++) {
        graph_append(&shape.graph, NODE_DENSE, *widths);
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = fields[seed].activation;
    }
    graph_append(&shape.graph, NODE_DENSE, *widths);
    return problem_of(seed, &shape, 2);
}

static uint32_t field_precision(uint32_t seed)
{
    return options.precisions & 1U << fields[seed].precision;
}

static void try_field(const struct problem *problem, struct tally *tally)
{
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "streaming", sizeof "streaming");
    setup.settings.variant = fields[problem->seed].variant;
    setup.precision = fields[problem->seed].precision;
    try_if_offered(problem, &setup, tally);
}

TEST(grids_and_wide_layers_of_many_tiles_agree_with_the_reference)
{
    const struct family family = {"fields", make_field, try_field, field_precision};
    const uint32_t count = options.small ? SMALL_FIELDS : COUNT_OF(fields);
    needs_a_gpu();
    const bool takes_all =
        has_warpgroups(&device_under_test()->gpu) && options.precisions == (1U << PRECISIONS) - 1;
    ck_assert_uint_ge(try_all(family, 0, count - 1).trials, takes_all ? count : 0);
}
END_TEST

/* Networks of one hidden layer as members of an ensemble, where most are slim. */
static void try_in_team(const struct problem *problem, struct tally *tally)
{
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "ensemble", sizeof "ensemble");
    setup.settings.variant = device_under_test()->gpu.cluster_blocks ? 1 + problem->seed / 3 % 3 : 1;
    try_setup(problem, &setup, tally);
}

TEST(slim_members_agree_with_the_reference)
{
    const uint32_t last = (uint32_t)smaller(options.last_seed, options.first_seed + ONE_HIDDEN_NETWORKS - 1);
    needs_a_gpu();
    try_all((struct family){"slim", make_one_hidden, try_in_team, NULL}, options.first_seed, last);
}
END_TEST

/* Chains of blocks as people build them, with the norm and the sum in each of their usual places. */
enum { BLOCK_NETWORKS = 120, SMALL_BLOCK_NETWORKS = 12 };

static void append_block(struct dice *dice, struct graph *graph, uint32_t width, const char *order,
                         uint32_t *skip)
{
    const uint32_t before = graph->count - 1;
    graph_append(graph, NODE_DENSE, width)->biased = dice_chance(dice, 0.8);
    const uint32_t source = *skip ? *skip : before;
    *skip = 0;
    for (; *order; order++) {
        if (*order == 'n')
            graph_append(graph, dice_chance(dice, 0.6) ? NODE_LAYER_NORM : NODE_RMS_NORM, 0)->constant =
                1e-2F;
        if (*order == 'a')
            graph_append(graph, NODE_ACTIVATION, 0)->activation =
                dice_chance(dice, 0.5) ? SNN_SILU : SNN_TANH;
        if (*order == 'a' && dice_chance(dice, 0.4))
            graph_append(graph, NODE_DROPOUT, 0)->constant = 0.25F;
        if (*order == '+' && source > 0 && graph->nodes[source].width == width)
            graph_append(graph, NODE_ADD, 0)->inputs[1] = source;
        if (*order == '>')
            *skip = graph->count - 1;
    }
}

static struct shape draw_blocks(struct dice *dice, uint32_t seed)
{
    /* Norm, activation and sum. The next block adds what comes before a `>`, or else this one's result. */
    static const char *const orders[] = {"na+", "a+n", "+>na", "n+a", "+>a", "an+", "a"};
    struct shape shape = {.loss = (snn_loss)(SNN_LOSS_MSE + seed % 4),
                          .optimizer = (snn_optimizer)(seed % 3),
                          .clips = seed % 5 == 1,
                          .averages = seed % 4 == 2,
                          .batch = dice_between(dice, 1,
                                                options.small ? 40
                                                : seed % 8    ? 300
                                                              : 1100)};
    const uint32_t widest = options.small ? 50 : seed % 3 ? 140 : 300;
    uint32_t width = dice_between(dice, 4, widest), skip = 0;
    graph_append(&shape.graph, NODE_INPUT, dice_between(dice, 1, widest / 2));
    for (uint32_t block = dice_between(dice, 2, options.small ? 3 : 4); block > 0; block--) {
        width = dice_chance(dice, 0.8) ? width : dice_between(dice, 4, widest);
        append_block(dice, &shape.graph, width, orders[seed % COUNT_OF(orders)], &skip);
    }
    graph_append(&shape.graph, NODE_DENSE, dice_between(dice, 2, seed % 6 ? 20 : 128))->biased = true;
    return shape;
}

/* A wide network on a few rows takes steps so small that the rounding of its weights hides them, so it is
 * drawn again. */
static struct problem *make_blocks(uint32_t seed)
{
    struct dice dice = {seed};
    struct problem *problem = NULL;
    while (!problem) {
        const struct shape shape = draw_blocks(&dice, seed);
        problem = problem_of(seed, &shape, 3);
    }
    return problem;
}

TEST(blocks_with_norms_and_sums_agree_with_the_reference)
{
    const struct family family = {"blocks", make_blocks, try_problem, NULL};
    const uint32_t count = options.small ? SMALL_BLOCK_NETWORKS : BLOCK_NETWORKS;
    ck_assert_uint_gt(try_all(family, 0, (uint32_t)smaller(count, options.last_seed) - 1).trials, 0);
}
END_TEST

/* Plain chains, which a resident launch clips between its blocks. */
static struct problem *make_clipped(uint32_t seed)
{
    struct dice dice = {seed};
    const uint32_t widest = options.small ? 40 : 300;
    struct shape shape = {.loss = SNN_LOSS_MSE,
                          .optimizer = (snn_optimizer)(seed % 3),
                          .clips = true,
                          .batch = dice_between(&dice, 1, widest / 2)};
    const uint32_t widths[] = {dice_between(&dice, 1, widest), dice_between(&dice, 1, widest),
                               dice_between(&dice, 1, widest), seed % 2 ? dice_between(&dice, 1, 20) : 0, 0};
    graph_chain(&shape.graph, widths, SNN_TANH);
    return problem_of(seed, &shape, 3);
}

TEST(clipped_chains_agree_with_the_reference)
{
    const struct family family = {"clipped", make_clipped, try_problem, NULL};
    ck_assert_uint_gt(try_all(family, 0, options.small ? 3 : 39).trials, 0);
}
END_TEST
