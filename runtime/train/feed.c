/* Turns a dataset into examples, and weighs their rows. */
#include "runtime/train/feed.h"

#include <stdlib.h>

#include "format/base/memory.h"

snn_status snni_feed_open(struct feed *feed, const snn_dataset *data, const struct schema *schema,
                          const struct objective *objective, const snn_settings *settings)
{
    *feed = (struct feed){0};
    TRY(snni_encode(data, schema, settings, &feed->encoded));
    const struct encoded *encoded = &feed->encoded;
    if (!encoded->targets)
        return snni_fail(SNN_ERROR_DATA, "the data lacks the model's target; --target names its column");

    if (objective->classes && objective->loss != SNN_LOSS_CROSS_ENTROPY) {
        feed->class_targets = snni_allocate(encoded->rows, objective->outputs * sizeof(float));
        if (!feed->class_targets)
            return SNN_ERROR_MEMORY;
        for (size_t row = 0; row < encoded->rows; row++)
            snni_class_target(objective, encoded->targets[row],
                              feed->class_targets + row * objective->outputs);
    }
    feed->examples = (struct examples){
        .inputs = encoded->inputs,
        .scale = encoded->scale,
        .shift = encoded->shift,
        .targets = feed->class_targets ? feed->class_targets : encoded->targets,
        .pitch = encoded->pitch,
        .rows = (uint32_t)encoded->rows,
        .count = (uint32_t)encoded->rows,
        .bytes = encoded->bytes,
    };
    return SNN_OK;
}

void snni_feed_free(struct feed *feed)
{
    snni_encoded_free(&feed->encoded);
    free(feed->class_targets);
}

struct examples snni_feed_part(const struct feed *feed, const uint32_t *rows, uint32_t count)
{
    struct examples part = feed->examples;
    part.members = rows;
    part.count = count;
    return part;
}

double snni_total_weight(const struct examples *examples)
{
    if (!examples->weights)
        return examples->count;
    double total = 0;
    for (size_t i = 0; i < examples->count; i++)
        total += examples->weights[member_at(examples, i)];
    return total;
}

/* Multiplies each row's weight by its class's factor. A row of no known class keeps its own. */
static snn_status weigh_by_class(struct feed *feed, const double *factors)
{
    struct encoded *encoded = &feed->encoded;
    const bool weighted = encoded->weights;
    if (!weighted)
        encoded->weights = snni_allocate(encoded->rows, sizeof *encoded->weights);
    if (!encoded->weights)
        return SNN_ERROR_MEMORY;
    for (size_t row = 0; row < encoded->rows; row++) {
        const double factor = encoded->targets[row] < 0 ? 1 : factors[(size_t)encoded->targets[row]];
        encoded->weights[row] = (float)(weighted ? encoded->weights[row] * factor : factor);
    }
    return SNN_OK;
}

/* Gives every class the same total weight among the listed rows. */
static snn_status balance(struct feed *train, const struct examples *listed, struct feed *valid,
                          uint32_t classes)
{
    double *factors = snni_allocate(classes, sizeof *factors);
    if (!factors)
        return SNN_ERROR_MEMORY;
    const struct encoded *encoded = &train->encoded;
    double total = 0;
    for (size_t i = 0; i < listed->count; i++) {
        const size_t row = member_at(listed, i);
        const double weight = encoded->weights ? encoded->weights[row] : 1;
        factors[(size_t)encoded->targets[row]] += weight;
        total += weight;
    }
    for (uint32_t i = 0; i < classes; i++)
        factors[i] = factors[i] > 0 ? total / classes / factors[i] : 1;

    snn_status status = weigh_by_class(train, factors);
    if (status == SNN_OK && valid)
        status = weigh_by_class(valid, factors);
    free(factors);
    return status;
}

snn_status snni_feed_weigh(struct feed *train, const uint32_t *rows, uint32_t count, struct feed *valid,
                           enum class_weights class_weights, uint32_t classes)
{
    struct examples listed = snni_feed_part(train, rows, count);
    if (classes && class_weights == CLASS_WEIGHTS_BALANCED)
        TRY(balance(train, &listed, valid, classes));
    if (valid)
        valid->examples.weights = valid->encoded.weights;
    float *weights = train->encoded.weights;
    if (!weights)
        return SNN_OK;

    train->examples.weights = listed.weights = weights;
    const double mean = snni_total_weight(&listed) / count;
    if (!(mean > 0 && isfinite(mean)))
        return snni_fail(SNN_ERROR_DATA, "the weights of the training rows do not add up to a positive "
                                         "number; --weight names their column");
    for (size_t row = 0; row < train->encoded.rows; row++)
        weights[row] = (float)(weights[row] / mean);
    return SNN_OK;
}
