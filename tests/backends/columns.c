/* A gather that runs the input stage on raw columns gives the batch that encoded rows give. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "format/model/stage.h"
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

static bool agree(const struct result *got, const struct result *want, float tolerance)
{
    bool near = tolerance > 0;
    for (size_t i = 0; i < STEPS; i++)
        near &= fabsf(got->losses[i] - want->losses[i]) <= tolerance * want->losses[i];
    for (size_t i = 0; i < (size_t)ROWS * OUTPUTS; i++)
        near &= fabsf(got->outputs[i / OUTPUTS][i % OUTPUTS] - want->outputs[i / OUTPUTS][i % OUTPUTS]) <=
                tolerance;
    return near || memcmp((const void *)got, (const void *)want, sizeof *got) == 0;
}

/* A `tolerance` of 0 asks for the same bits. */
static void compare_variants(const struct graph *graph, struct request request, const struct examples *raw,
                             const struct examples *encoded, float tolerance)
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
        ck_assert_msg(agree(&got, &want, tolerance), "other results under %s %u in precision %d",
                      rig.plan->chosen.strategy, rig.plan->chosen.variant, request.precision);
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
            compare_variants(&graph, request, &raw, &encoded, 0);
}
END_TEST

/* ---- The operations of the rich stage, against their formulas in doubles ---- */

enum { NUMBER, DAY, SHOP, VERSION, RICH_COLUMNS };
enum { SHOPS = 7, HOURS = 24, WEEKDAYS = 7, VERSIONS = 2, EMBEDDING = 2, KEYS = 6, HASH_SLOTS = 9 };

static const uint32_t bin_counts[] = {3, 5, 21}; /* for scalars, short vectors and long ones */
static const float frequent[] = {4, 0, 6, 2, 3};

static double clamped(double x, double low, double high)
{
    return fmin(fmax(x, low), high);
}

/* Key k is shop k with a number from k % 2 - 1 to k % 2, and the others are not listed. */
static double drawn_embedding(int key, int version, int i)
{
    return 0.25 * (key + 1) - version + 0.5 * i;
}

static void append_lookup(struct schema *schema)
{
    struct lookup *lookup = reference_allocate(128, sizeof(float));
    *lookup = (struct lookup){{{0, 1, SHOP, SHOPS}, {-1, 1, NUMBER, 2}}, HASH_SLOTS, KEYS + 1, VERSIONS, 1};
    uint32_t *words = (uint32_t *)lookup;
    for (uint32_t entry = 0; entry <= KEYS; entry++) {
        const size_t start = entry_start(lookup, EMBEDDING, entry);
        const struct lookup_key key = {{FIRST_CELL + entry - 1, FIRST_CELL + (entry - 1) % 2}};
        if (entry)
            words[LOOKUP_HEADER_WORDS + lookup_probe(lookup, EMBEDDING, key)] = entry;
        memcpy(words + start, &key, sizeof key);
        for (int i = 0; i < VERSIONS * EMBEDDING; i++)
            ((float *)lookup)[start + LOOKUP_KEY_WORDS + i] =
                (float)drawn_embedding((int)entry - 1, i / EMBEDDING, i % EMBEDDING);
    }
    ASSERT_OK(snni_stage_append(schema, (struct column_op){COLUMN_OP_LOOKUP, SHOP, .width = EMBEDDING},
                                lookup, entry_start(lookup, EMBEDDING, KEYS + 1)));
    free(lookup);
}

static void append_bins(struct schema *schema, uint32_t bins)
{
    float table[BIN_ARRAYS * 21];
    for (uint32_t i = 0; i < bins; i++) {
        table[BIN_STARTS * bins + i] = 2 * (float)i / (float)bins;
        table[BIN_SLOPES * bins + i] = (float)bins / 2;
        table[BIN_MEANS * bins + i] = (float)i / 64;
    }
    const struct column_op op = {COLUMN_OP_BINS, NUMBER,     .width = bins,
                                 .offset = -1,   .scale = 1, .gain = 0.5F};
    ASSERT_OK(snni_stage_append(schema, op, table, (size_t)BIN_ARRAYS * bins));
}

static struct schema rich_stage(void)
{
    static const struct column_op plain[] = {
        {COLUMN_OP_SCALE, NUMBER, .width = 1, .scale = 2, .limit = 1.5F},
        {COLUMN_OP_CLIP, NUMBER, .width = 1, .scale = 4, .limit = 6, .gain = 0.5F},
        {COLUMN_OP_LOG, NUMBER, .width = 1, .scale = 100, .limit = 2.5F, .gain = 0.5F, .shift = 0.25F},
        {COLUMN_OP_CYCLE, DAY, .width = HOURS, .scale = 1, .fill = NAN},
        {COLUMN_OP_WEEKDAY, DAY, .width = WEEKDAYS, .offset = 2, .scale = 1, .fill = NAN},
    };
    struct schema schema = {.column_count = RICH_COLUMNS};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        ASSERT_OK(snni_stage_append(&schema, plain[i], NULL, 0));
    for (size_t i = 0; i < COUNT_OF(bin_counts); i++)
        append_bins(&schema, bin_counts[i]);
    const struct column_op op = {COLUMN_OP_FREQUENT, SHOP, .width = COUNT_OF(frequent)};
    ASSERT_OK(snni_stage_append(&schema, op, frequent, COUNT_OF(frequent)));
    append_lookup(&schema);
    return schema;
}

static void encode_by_hand(const double *raw, float *to)
{
    const double x = isnan(raw[NUMBER]) ? 0 : raw[NUMBER], z = clamped(4 * x, -6, 6);
    *to++ = (float)clamped(2 * x, -1.5, 1.5);
    *to++ = (float)(z / hypot(1, z / 2));
    *to++ = (float)clamped(copysign(log(1 + 100 * fabs(x)), x) / 2 + 0.25, -2.5, 2.5);
    for (int hour = 0; hour < HOURS; hour++)
        *to++ = (float)fmax(0, 1 - fabs(remainder(HOURS * raw[DAY] - hour, HOURS)));
    for (int day = 0; day < WEEKDAYS; day++)
        *to++ = !isnan(raw[DAY]) && ((long)raw[DAY] - 2) % WEEKDAYS == day;
    for (size_t i = 0; i < COUNT_OF(bin_counts); i++)
        for (uint32_t bin = 0; bin < bin_counts[i]; bin++)
            *to++ = (float)(clamped((x + 1) / 2 * bin_counts[i] - bin, 0, 1) / 2 - bin / 64.0);
    for (size_t i = 0; i < COUNT_OF(frequent); i++)
        *to++ = raw[SHOP] == frequent[i];
    const bool listed = raw[SHOP] >= 0 && raw[SHOP] < KEYS && floor(raw[NUMBER]) == (int)raw[SHOP] % 2 - 1;
    for (int i = 0; i < EMBEDDING; i++)
        *to++ = (float)drawn_embedding(listed ? (int)raw[SHOP] : -1, (int)raw[VERSION], i);
}

TEST(the_rich_stage_agrees_with_its_formulas_in_doubles)
{
    static double rows[ROWS][RICH_COLUMNS];
    static struct table table;
    struct dice dice = {7};
    for (int r = 0; r < ROWS; r++) {
        rows[r][NUMBER] = r % 11 ? (double)dice_uniform(&dice, -1.7, 1.7) : NAN;
        rows[r][DAY] = r % 13 ? 45000 + (double)dice_uniform(&dice, 0, 30) : NAN;
        rows[r][SHOP] = r % 17 ? (double)dice_between(&dice, 0, SHOPS) - 1 : NAN;
        rows[r][VERSION] = r % VERSIONS;
        encode_by_hand(rows[r], table.encoded[r]);
        table.targets[r][0] = 1;
    }
    struct schema schema = rich_stage();
    const struct examples encoded = {table.encoded, .targets = *table.targets, .pitch = MOST_WIDTH,
                                     .rows = ROWS, .count = ROWS};
    struct examples raw = encoded;
    raw.inputs = rows;
    raw.stage = schema_stage(&schema);
    raw.pitch = RICH_COLUMNS;
    raw.type = VALUES_DOUBLE;

    struct graph graph = {0};
    graph_append(&graph, NODE_INPUT, schema.feature_count);
    graph_append(&graph, NODE_DENSE, 20)->biased = true;
    graph_append(&graph, NODE_ACTIVATION, 0)->activation = SNN_TANH;
    graph_append(&graph, NODE_DENSE, OUTPUTS)->biased = true;
    const struct request request = {
        .batch = BATCH, .infer_rows = BATCH, .loss = SNN_LOSS_MSE, .optimizer.kind = SNN_SGD};
    compare_variants(&graph, request, &raw, &encoded, 1e-5F);
    snni_schema_free(&schema);
}
END_TEST
