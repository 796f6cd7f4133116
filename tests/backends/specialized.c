/* Kernels that are compiled for one plan must give the bits of the general ones. */
#include "format/base/numeric.h"
#include "tests/backends/family.h"
#include "tests/backends/networks.h"
#include "tests/support/test.h"

/* Each takes the compiler seconds. */
enum { SPECIALIZED_NETWORKS = 12, SMALL_SPECIALIZED_NETWORKS = 1 };

static struct problem *make_either(uint32_t seed)
{
    return seed % 4 ? make_random(seed) : make_one_hidden(seed / 4);
}

/* Odd seeds take a variant by chance, as the planner's choices for networks this small are all alike. */
static void try_specialized(const struct problem *problem, struct tally *tally)
{
    static const char strategies[][sizeof "resident"] = {"resident", "mesh", "staged"};
    struct dice dice = {problem->seed};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        struct rig rig;
        struct setup setup = default_setup();
        memcpy(setup.settings.strategy, strategies[i], sizeof strategies[i]);
        setup.specializes = true;
        if (!is_offered(problem, &setup))
            continue;
        ASSERT_OK(rig_plan(&problem->shape.graph, request_for(problem), &setup, &rig));
        const uint32_t variants = rig.plan->chosen.variants;
        do
            setup.settings.variant = problem->seed % 2 ? dice_between(&dice, 1, variants) : 0;
        while (!is_offered(problem, &setup));
        try_setup(problem, &setup, tally);
    }
}

TEST(a_specialized_kernel_takes_over_with_the_same_bits)
{
    const uint32_t count = options.small ? SMALL_SPECIALIZED_NETWORKS : SPECIALIZED_NETWORKS;
    needs_a_gpu();
    const struct tally tally = try_all((struct family){"specialized", make_either, try_specialized, NULL},
                                       options.first_seed, options.first_seed + count - 1);
    ck_assert_uint_gt(tally.trials, 0);
}
END_TEST

/* Under `staged`, these have matmuls of four slices or more: forward, back and in the update. Some end in a
 * short slice, some in a part of a tile, and some have norms over long rows. The emulator takes the first
 * three. */
static const struct {
    uint32_t widths[5], batch, tile;
    enum precision precision;
    bool norms;
} sliced[] = {
    {{200, 20, 210}, 210, 64, PRECISION_FP32, false},
    {{430, 170, 400}, 250, 0, PRECISION_FP32, false},   /* split-K, in unequal parts */
    {{30, 330, 260, 3}, 500, 0, PRECISION_FP32, false}, /* tiles of 48 columns, and jobs that start early */
    {{90, 400, 300, 1}, 1000, 0, PRECISION_TF32, false},
    {{512, 512, 30}, 256, 0, PRECISION_TF32, false},
    {{400, 648, 5}, 1000, 0, PRECISION_FP32, false}, /* tiles of 64x96 */
    {{256, 320, 448, 5}, 384, 64, PRECISION_FP32, false},
    {{300, 230, 340, 5}, 470, 64, PRECISION_TF32, false},
    {{810, 40, 850}, 790, 32, PRECISION_FP32, false},
    {{1100, 20, 1030}, 1040, 16, PRECISION_FP32, false},
    {{200, 384, 384, 10}, 512, 0, PRECISION_FP32, false},
    {{780, 500, 250, 10}, 1000, 0, PRECISION_FP32, false},
    {{260, 512, 250, 10}, 1024, 0, PRECISION_TF32, false},
    {{20, 301, 256, 30}, 250, 0, PRECISION_FP32, true},
    {{20, 640, 30}, 256, 0, PRECISION_FP32, true},
};

static struct problem *make_sliced(uint32_t seed)
{
    const uint32_t *widths = sliced[seed].widths;
    struct shape shape = {.loss = SNN_LOSS_MSE, .optimizer = SNN_SGD, .batch = sliced[seed].batch};
    graph_append(&shape.graph, NODE_INPUT, *widths++);
    for (bool first = true; widths[1]; widths++, first = false) {
        graph_append(&shape.graph, NODE_DENSE, *widths);
        if (sliced[seed].norms)
            graph_append(&shape.graph, first ? NODE_LAYER_NORM : NODE_RMS_NORM, 0)->constant = 1e-2F;
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_TANH;
    }
    graph_append(&shape.graph, NODE_DENSE, *widths);
    return problem_of(seed, &shape, 2);
}

static uint32_t sliced_precision(uint32_t seed)
{
    return options.precisions & 1U << sliced[seed].precision;
}

static void try_sliced(const struct problem *problem, struct tally *tally)
{
    struct setup setup = default_setup();
    memcpy(setup.settings.strategy, "staged", sizeof "staged");
    setup.settings.tile = sliced[problem->seed].tile;
    setup.precision = sliced[problem->seed].precision;
    setup.specializes = true;
    try_if_offered(problem, &setup, tally);
}

TEST(specialized_matmuls_of_many_slices_keep_their_bits)
{
    const struct family family = {"sliced", make_sliced, try_sliced, sliced_precision};
    const uint32_t count = options.small ? 3 : COUNT_OF(sliced);
    needs_a_gpu();
    const bool takes_all = has_precision(&device_under_test()->gpu, PRECISION_TF32) &&
                           options.precisions == (1U << PRECISIONS) - 1;
    ck_assert_uint_ge(try_all(family, 0, count - 1).trials, takes_all ? count : 0);
}
END_TEST
