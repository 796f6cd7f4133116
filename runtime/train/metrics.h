/* Scores from a network's outputs and the true answers. */
#ifndef SNN_RUNTIME_TRAIN_METRICS_H
#define SNN_RUNTIME_TRAIN_METRICS_H

#include "runtime/train/feed.h"

/* The mean over the targets of each one's R². That of a constant target is 1 if it is met exactly, else 0.
 * `outputs` is [examples->count][width]. */
double snni_r2(const struct examples *examples, const float *outputs, uint32_t width);

/* What a network made of some of a feed's rows. */
struct answers {
    const struct graph *graph;
    const struct schema *schema;
    const struct objective *objective;
    const struct examples *examples;
    const float *classes; /* [row of the feed], for a classifier */
    const float *outputs; /* [examples->count][objective->outputs] */
};

/* Fills all but the loss. `scores` starts as {0}, and is to be freed even after a failure. */
snn_status snni_score_answers(const struct answers *answers, snn_scores *scores);

#endif
