/* A dataset as a back end takes it: in the form that its encoder chose, with the targets and weights of the
 * loss. A feed holds no rows. It writes any of them into a shard, and threads may do so at once. */
#ifndef SNN_RUNTIME_INPUT_FEED_H
#define SNN_RUNTIME_INPUT_FEED_H

#include "format/dataset/encode.h"
#include "kernels/step.h"
#include "runtime/input/objective.h"

struct feed {
    const snn_dataset *data;
    struct encoder encoder;
    struct objective objective;
    bool weighted;         /* not before snni_feed_weigh() */
    double *class_factors; /* of the weights, or NULL */
    double mean_weight;    /* by which they are divided */
};

/* A feed is to be freed even after a failure. */
snn_status snni_feed_open(struct feed *feed, const snn_dataset *data, const struct schema *schema,
                          const struct objective *objective, const snn_settings *settings);
void snni_feed_free(struct feed *feed);

/* Folds the data's row weights and the recipe's class weights into one weight a row, with a mean of 1 over
 * `rows` of `train`, so that their unit does not act as a learning rate. `valid`, which may be NULL, gets the
 * same class weights. */
snn_status snni_feed_weigh(struct feed *train, struct row_set rows, struct feed *valid,
                           enum class_weights class_weights);

/* Calls `visit` with each row's scaled targets, or its class, and its weight. */
typedef void answer_fn(void *user, const float *targets, double weight);
snn_status snni_feed_visit(const struct feed *feed, struct row_set rows, answer_fn *visit, void *user);

snn_status snni_total_weight(const struct feed *feed, struct row_set rows, double *total);

/* ---- Shards ---- */

/* Arrays of rows in one block of memory: | targets | classes | weights | inputs | */
struct shard {
    float *targets; /* as the loss takes them */
    float *classes; /* a class a row, or -1; the same array where that is what the loss takes */
    float *weights; /* or NULL */
    void *inputs;   /* NULL where the rows are used in place, in the dataset's memory or a pool */
};

size_t snni_feed_row_bytes(const struct feed *feed);

/* The size of the block, which is a whole number of cache lines, and where in it the arrays lie. */
size_t snni_shard_bytes(const struct feed *feed, size_t rows, bool in_place);
struct shard snni_shard_in(const struct feed *feed, size_t rows, bool in_place, void *block);

/* Writes `count` rows, from position `first` of the scan's, to the shard's rows from `at` on. A failure is
 * left in the scan. */
void snni_shard_fill(const struct feed *feed, struct scan *scan, size_t first, size_t count,
                     const struct shard *shard, size_t at);

struct examples snni_shard_examples(const struct feed *feed, const struct shard *shard, uint32_t rows);

static inline size_t subset_row(const struct examples *examples, size_t position)
{
    return examples->subset ? examples->subset[position] : position;
}

#endif
