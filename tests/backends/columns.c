/* A gather that runs the input stage on raw columns gives the batch that encoded rows give, to the bit. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/backends/rig.h"
#include "tests/support/test.h"

enum {
    ROWS = 45,
    BATCH = 37,
    COLUMNS = 4,
    PITCH = COLUMNS + 1,
    OUTPUTS = 2,
    MOST_CATEGORIES = 140,
    STEPS = 3
};

/* The inputs beside the first column's categories. */
enum { OTHER_INPUTS = 8, MOST_WIDTH = MOST_CATEGORIES + OTHER_INPUTS };

static const struct {
    uint32_t categories, octaves, widths[4];
    enum value_type type;
} cases[] = {
    {13, 0, {20, OUTPUTS}, VALUES_DOUBLE},
    {50, 0, {20, OUTPUTS}, VALUES_FLOAT},
    {MOST_CATEGORIES, 0, {24, 9, OUTPUTS}, VALUES_DOUBLE},
    {3, 2, {16, OUTPUTS}, VALUES_FLOAT},
};

/* Columns: a category, a time with missing values, a number, and a category that counts from 1. */
struct table {
    double doubles[ROWS][PITCH];
    float floats[ROWS][PITCH], encoded[ROWS][MOST_WIDTH], targets[ROWS][OUTPUTS];
};

static void fill_table(struct table *table, uint32_t categories, double epoch)
{
    struct dice dice = {categories};
    *table = (struct table){0};
    for (uint32_t r = 0; r < ROWS; r++) {
        const int shop = (int)dice_between(&dice, 0, categories) - 1, size = (int)dice_between(&dice, 0, 4);
        const float late = (float)dice_between(&dice, 0, 64) / 8, number = dice_uniform(&dice, -2, 2);
        const bool timed = r % 4, sized = r % 5, known = r % 7;
        const double raw[PITCH] = {known ? (double)shop : NAN, timed ? epoch + late : NAN, number,
                                   sized ? (double)size : NAN, NAN};
        for (size_t i = 0; i < PITCH; i++)
            table->floats[r][i] = (float)(table->doubles[r][i] = raw[i]);

        float *inputs = table->encoded[r], *shops = inputs + 3, *sizes = shops + categories + 1;
        inputs[0] = -number;
        inputs[1] = timed ? (late - 4) / 2 : 1;
        inputs[2] = !timed;
        if (known && shop >= 0)
            shops[shop] = 1;
        shops[categories] = !known;
        if (!sized || size > 0)
            sizes[sized ? size - 1 : 2] = 1;
        table->targets[r][0] = number * late;
        table->targets[r][1] = (float)size;
    }
}

struct result {
    float losses[STEPS], outputs[ROWS][OUTPUTS];
};

static struct result run(const struct rig *rig, const float *weights, const struct examples *examples)
{
    struct step steps[STEPS];
    for (uint32_t s = 0; s < STEPS; s++)
        steps[s] = (struct step){s, BATCH - 5 * s, .order_key = s, .share = 1.0F / BATCH, .rate = 0.01F};
    struct result result;
    rig->backend->loss_scale = (struct loss_scale){0};
    ASSERT_OK(rig->calls->upload(rig->backend, SLOT_WEIGHTS, weights));
    ASSERT_OK(rig->calls->bind(rig->backend, SOURCE_TRAIN, examples));
    ASSERT_OK(rig->calls->bind(rig->backend, SOURCE_INFER, examples));
    ASSERT_OK(rig->calls->train(rig->backend, steps, STEPS, result.losses));
    ASSERT_OK(rig->calls->infer(rig->backend, *result.outputs, NULL));
    return result;
}

static void compare_variants(const struct graph *graph, struct request request, const struct examples *raw,
                             const struct examples *encoded)
{
    struct dice dice = {1};
    float *weights = reference_allocate(snni_graph_parameters(graph), sizeof *weights);
    for (size_t i = 0; i < snni_graph_parameters(graph); i++)
        weights[i] = dice_uniform(&dice, -0.3, 0.3);
    struct setup setups[MAX_SETUPS];
    const size_t setup_count = list_variants(graph, request, 1, setups);
    for (size_t i = 0; i < setup_count; i++) {
        struct rig rig;
        ASSERT_OK(rig_reserve(graph, request, &setups[i], &rig));
        if (options.verbose)
            printf("raw columns under %s %u in precision %d\n", rig.plan->chosen.strategy,
                   rig.plan->chosen.variant, request.precision);
        const struct result want = run(&rig, weights, encoded), got = run(&rig, weights, raw);
        ck_assert(want.losses[STEPS - 1] > 0);
        ck_assert_msg(memcmp((const void *)&got, (const void *)&want, sizeof got) == 0,
                      "other bits under %s %u in precision %d", rig.plan->chosen.strategy,
                      rig.plan->chosen.variant, request.precision);
    }
    free(weights);
}

TEST_EACH(raw_columns_train_and_infer_as_their_inputs_do, COUNT_OF(cases))
{
    const bool doubles = cases[_i].type == VALUES_DOUBLE;
    const uint32_t categories = cases[_i].categories, width = categories + OTHER_INPUTS;
    const double epoch = doubles ? 1.7e9 : 1000;
    const struct column_op ops[] = {
        {COLUMN_OP_SCALE, 2, 0, 1, .scale = -1},
        {COLUMN_OP_SCALE, 1, 1, 1, .offset = epoch + 4, .scale = 0.5, .fill = epoch + 6},
        {COLUMN_OP_MISSING, 1, 2, .width = 1},
        {COLUMN_OP_ONE_HOT, 0, 3, categories, .fill = -1},
        {COLUMN_OP_MISSING, 0, 3 + categories, .width = 1},
        {COLUMN_OP_ONE_HOT, 3, 4 + categories, 4, .offset = 1, .fill = 3},
    };
    static struct table table;
    fill_table(&table, categories, epoch);
    const struct examples encoded = {table.encoded, .targets = *table.targets, .pitch = MOST_WIDTH,
                                     .rows = ROWS, .count = ROWS};
    struct examples raw = encoded;
    raw.inputs = doubles ? (void *)table.doubles : table.floats;
    raw.stage = (struct input_stage){ops, COUNT_OF(ops), COLUMNS, width};
    raw.pitch = PITCH;
    raw.type = cases[_i].type;

    struct graph graph = {0};
    graph_append(&graph, NODE_INPUT, width);
    if (cases[_i].octaves) {
        struct node *fourier = graph_append(&graph, NODE_FOURIER, 2 * cases[_i].octaves * width);
        fourier->octaves = (uint8_t)cases[_i].octaves;
        fourier->constant = 4;
    }
    for (const uint32_t *units = cases[_i].widths; *units; units++) {
        graph_append(&graph, NODE_DENSE, *units)->biased = true;
        if (units[1])
            graph_append(&graph, NODE_ACTIVATION, 0)->activation = SNN_TANH;
    }
    struct request request = {
        .batch = BATCH, .infer_rows = BATCH, .loss = SNN_LOSS_MSE, .optimizer.kind = SNN_SGD};
    for (request.precision = 0; request.precision < PRECISIONS; request.precision++)
        if (options.precisions >> request.precision & 1)
            compare_variants(&graph, request, &raw, &encoded);
}
END_TEST
