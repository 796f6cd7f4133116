/* Scores a model with members. No back end sees their average, so a predictor answers the rows, and the host
 * takes the loss. */
#ifndef SNN_RUNTIME_EVALUATE_AVERAGED_H
#define SNN_RUNTIME_EVALUATE_AVERAGED_H

#include "runtime/evaluate/held_out.h"
#include "runtime/evaluate/scorer.h"

/* Gives `scorer` the rows of `answerer`, in the units of the feed's targets, and sums their losses. `last` is
 * the graph's output. */
snn_status snni_score_averaged(const struct held_out *answerer, const struct feed *feed,
                               const struct node *last, struct scorer *scorer, double *loss);

#endif
