/* A dataset as a back end takes it: encoded by the schema, with the targets and weights of the loss. */
#ifndef SNN_RUNTIME_TRAIN_FEED_H
#define SNN_RUNTIME_TRAIN_FEED_H

#include "format/table/encode.h"
#include "kernels/step.h"
#include "runtime/train/objective.h"

struct feed {
    struct encoded encoded;   /* its targets are a class a row, whatever the loss */
    float *class_targets;     /* where the loss takes classes in another form */
    struct examples examples; /* all rows, with no weights until snni_feed_weigh() */
};

/* A feed is to be freed even after a failure. */
snn_status snni_feed_open(struct feed *feed, const snn_dataset *data, const struct schema *schema,
                          const struct objective *objective, const snn_settings *settings);
void snni_feed_free(struct feed *feed);

/* The examples of the listed rows; NULL lists the first `count`. */
struct examples snni_feed_part(const struct feed *feed, const uint32_t *rows, uint32_t count);

/* Folds the data's row weights and the recipe's class weights into one weight a row, with a mean of 1 over
 * the listed rows of `train`. `valid`, which may be NULL, gets the same class weights. */
snn_status snni_feed_weigh(struct feed *train, const uint32_t *rows, uint32_t count, struct feed *valid,
                           enum class_weights class_weights, uint32_t classes);

static inline size_t member_at(const struct examples *examples, size_t position)
{
    return examples->members ? examples->members[position] : position;
}

double snni_total_weight(const struct examples *examples);

#endif
