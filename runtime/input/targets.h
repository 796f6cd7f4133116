/* What a dataset's targets are like: the loss that suits them, their scales, and values that are mistakes.
 * Rows of weight 0 have no say in any of it. */
#ifndef SNN_RUNTIME_INPUT_TARGETS_H
#define SNN_RUNTIME_INPUT_TARGETS_H

#include "format/dataset/row_set.h"
#include "format/model/graph.h"
#include "format/model/schema.h"
#include "format/model/settings.h"

/* Binary cross-entropy for several targets that are all 0 or 1, unless `task` asks for a regression. Else
 * SNN_LOSS_AUTO. */
snn_status snni_default_loss(const snn_dataset *data, const snn_settings *settings, snn_loss *loss);

/* Writes the scale of each of a regression's targets, to suit the head that answers for it. */
snn_status snni_fit_target_scales(const snn_dataset *data, struct row_set rows, const struct graph *graph,
                                  const struct recipe *recipe, struct target_scale *scales);

/* Refuses a regression's target that `loss` cannot take. */
snn_status snni_check_target_range(const snn_dataset *data, snn_loss loss);

/* Refuses a regression's target that lies so far from the rest that it would ruin a fit by this recipe. */
snn_status snni_check_wild_targets(const snn_dataset *data, const struct recipe *recipe);

/* Whether one class is so common that a model which always answers it is hard to beat by accuracy. */
snn_status snni_find_imbalance(const snn_dataset *data, bool *imbalanced);

#endif
