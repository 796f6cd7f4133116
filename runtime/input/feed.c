/* Turns rows of a dataset into examples, and weighs them. */
#include "runtime/input/feed.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/loss.h"

snn_status snni_feed_open(struct feed *feed, const snn_dataset *data, const struct schema *schema,
                          const struct objective *objective, const snn_settings *settings)
{
    *feed = (struct feed){.data = data, .objective = *objective, .mean_weight = 1};
    return snni_encoder_open(&feed->encoder, data, schema, settings);
}

void snni_feed_free(struct feed *feed)
{
    snni_encoder_free(&feed->encoder);
    free(feed->class_factors);
}

/* ---- Weights ---- */

/* A row of no known class keeps its own weight. */
static double weight_of(const struct feed *feed, const struct record *record, const float *targets)
{
    const double factor = feed->class_factors && *targets >= 0 ? feed->class_factors[(size_t)*targets] : 1;
    return row_weight(feed->data, record) * factor / feed->mean_weight;
}

snn_status snni_feed_visit(const struct feed *feed, struct row_set rows, answer_fn *visit, void *user)
{
    float *targets = snni_allocate(feed->encoder.targets, sizeof *targets);
    if (!targets)
        return SNN_ERROR_MEMORY;
    struct scan scan;
    snni_scan_open(&scan, feed->data, rows, snni_answer_blocks(&feed->encoder));
    while (scan_next(&scan)) {
        snni_encode_targets(&feed->encoder, &scan.record, targets);
        visit(user, targets, feed->weighted ? weight_of(feed, &scan.record, targets) : 1);
    }
    free(targets);
    return snni_scan_close(&scan);
}

static void add_weight(void *total, const float *targets, double weight)
{
    (void)targets;
    *(double *)total += weight;
}

snn_status snni_total_weight(const struct feed *feed, struct row_set rows, double *total)
{
    *total = feed->weighted ? 0 : rows.count;
    return feed->weighted ? snni_feed_visit(feed, rows, add_weight, total) : SNN_OK;
}

static void add_weight_to_class(void *totals, const float *targets, double weight)
{
    ((double *)totals)[(size_t)*targets] += weight;
}

/* The factors that give every class the same total weight among the rows. */
static snn_status find_balance(const struct feed *feed, struct row_set rows, double *factors)
{
    const uint32_t classes = feed->objective.classes;
    double total = 0;
    TRY(snni_total_weight(feed, rows, &total));
    TRY(snni_feed_visit(feed, rows, add_weight_to_class, factors));
    for (uint32_t i = 0; i < classes; i++)
        factors[i] = factors[i] > 0 ? total / classes / factors[i] : 1;
    return SNN_OK;
}

static snn_status balance(struct feed *train, struct row_set rows, struct feed *valid)
{
    double *factors = snni_allocate(train->objective.classes, sizeof *factors);
    const snn_status status = factors ? find_balance(train, rows, factors) : SNN_ERROR_MEMORY;
    train->class_factors = factors;
    if (status != SNN_OK || !valid)
        return status;
    valid->class_factors = snni_duplicate(factors, train->objective.classes, sizeof *factors);
    return valid->class_factors ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status find_mean_weight(struct feed *feed, struct row_set rows, bool *positive)
{
    double total = 0;
    TRY(snni_total_weight(feed, rows, &total));
    *positive = total > 0 && isfinite(total);
    feed->mean_weight = *positive ? total / rows.count : 1;
    return SNN_OK;
}

snn_status snni_feed_weigh(struct feed *train, struct row_set rows, struct feed *valid,
                           enum class_weights class_weights)
{
    const bool balanced = train->objective.classes && class_weights == CLASS_WEIGHTS_BALANCED;
    train->weighted = balanced || train->data->weight;
    if (valid)
        valid->weighted = balanced || valid->data->weight;
    if (balanced)
        TRY(balance(train, rows, valid));

    bool positive = false;
    TRY(find_mean_weight(train, rows, &positive));
    if (!positive)
        return snni_fail(SNN_ERROR_DATA, "the weights of the training rows do not add up to a positive "
                                         "number; --weight names their column");
    return valid ? find_mean_weight(valid, all_rows(valid->data), &positive) : SNN_OK;
}

/* ---- Shards ---- */

static size_t input_bytes(const struct feed *feed)
{
    return feed->encoder.pitch * value_size(feed->encoder.type);
}

static size_t target_floats(const struct feed *feed)
{
    return target_width(feed->objective.loss, feed->objective.outputs);
}

static bool has_classes_apart(const struct feed *feed)
{
    return feed->objective.classes && !snni_loss_type(feed->objective.loss)->takes_class;
}

static size_t answer_bytes(const struct feed *feed)
{
    return (target_floats(feed) + has_classes_apart(feed) + feed->weighted) * sizeof(float);
}

size_t snni_feed_row_bytes(const struct feed *feed)
{
    return input_bytes(feed) + answer_bytes(feed);
}

size_t snni_shard_bytes(const struct feed *feed, size_t rows, bool in_place)
{
    return capped_sum(round_up(capped_product(rows, answer_bytes(feed)), CACHE_LINE),
                      in_place ? 0 : round_up(capped_product(rows, input_bytes(feed)), CACHE_LINE));
}

struct shard snni_shard_in(const struct feed *feed, size_t rows, bool in_place, void *block)
{
    float *targets = block, *next = targets + rows * target_floats(feed);
    return (struct shard){
        .targets = targets,
        .classes = has_classes_apart(feed) ? next : targets,
        .weights = feed->weighted ? next + rows * has_classes_apart(feed) : NULL,
        .inputs = in_place ? NULL : (char *)block + snni_shard_bytes(feed, rows, true),
    };
}

void snni_shard_fill(const struct feed *feed, struct scan *scan, size_t first, size_t count,
                     const struct shard *shard, size_t at)
{
    const struct encoder *encoder = &feed->encoder;
    const bool copies = encoder->form == ROWS_VERBATIM && shard->inputs,
               classes_apart = has_classes_apart(feed);
    const size_t width = target_floats(feed);
    snni_scan_seek(scan, first, count, copies ? (char *)shard->inputs + at * input_bytes(feed) : NULL);
    for (size_t row = at; scan_next(scan); row++) {
        float *targets = shard->targets + row * width,
              *answers = classes_apart ? shard->classes + row : targets;
        if (encoder->form != ROWS_VERBATIM && shard->inputs)
            snni_encode_inputs(encoder, scan, (char *)shard->inputs + row * input_bytes(feed));
        snni_encode_targets(encoder, &scan->record, answers);
        if (classes_apart)
            snni_class_target(&feed->objective, *answers, targets);
        if (shard->weights)
            shard->weights[row] = (float)weight_of(feed, &scan->record, answers);
    }
}

struct examples snni_shard_examples(const struct feed *feed, const struct shard *shard, uint32_t rows)
{
    return (struct examples){
        .inputs = shard->inputs ? shard->inputs : feed->data->blocks[BLOCK_INPUTS],
        .stage = feed->encoder.form == ROWS_RAW ? feed->encoder.stage : (struct input_stage){0},
        .scale = feed->encoder.scale,
        .shift = feed->encoder.shift,
        .targets = shard->targets,
        .weights = shard->weights,
        .pitch = feed->encoder.pitch,
        .rows = rows,
        .count = rows,
        .type = feed->encoder.type,
    };
}
