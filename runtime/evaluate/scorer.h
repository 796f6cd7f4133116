/* Gathers all of snn_scores but the loss, from answers that come a part at a time. */
#ifndef SNN_RUNTIME_EVALUATE_SCORER_H
#define SNN_RUNTIME_EVALUATE_SCORER_H

#include "runtime/input/loader.h"

struct scorer;

/* `last` is the graph's output. The rows that `scores` lists take about `bytes` at most. It starts as {0},
 * and like the scorer is to be freed even after a failure. */
snn_status snni_scorer_open(const struct node *last, const struct feed *feed, struct row_set rows,
                            size_t bytes, snn_scores *scores, struct scorer **scorer);
void snni_scorer_free(struct scorer *scorer);

/* An answered_fn, to be given all the rows in turn. */
void snni_scorer_add(void *user, const struct answered *answered);

/* Fails if an output was NaN or infinite. */
snn_status snni_scorer_finish(struct scorer *scorer);

#endif
