/* The scores of guessing the commonest class or the mean. They come from the data alone, never from a model.
 */
#ifndef SNN_RUNTIME_EVALUATE_BASELINE_H
#define SNN_RUNTIME_EVALUATE_BASELINE_H

#include "format/dataset/link.h"
#include "format/dataset/row_set.h"

/* Sets the baselines of `scores`, which has its rows and classes already. */
snn_status snni_find_baselines(const struct links *links, struct row_set rows, snn_scores *scores);

#endif
