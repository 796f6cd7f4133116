/* Which rows are trained on, and which are held out to score the run. */
#ifndef SNN_RUNTIME_INPUT_HOLDOUT_H
#define SNN_RUNTIME_INPUT_HOLDOUT_H

#include "format/dataset/row_set.h"
#include "format/model/checkpoint.h"

/* Both in the order of the file. They share their marks, and have none if no row is held out. */
struct split {
    struct row_set train, held;
};

/* The rule for the member's fold, or for its recipe's holdout. It takes no seed. A member keeps the rule of
 * its last run where it can, so that it is not scored on rows that it was trained on. */
snn_status snni_choose_split(const snn_dataset *data, enum row_key key, const struct member *member,
                             struct split_rule *rule);

/* Some row is always trained on, and in a holdout some row of every class. A split is to be freed even after
 * a failure. */
snn_status snni_split(const snn_dataset *data, const struct split_rule *rule, struct split *split);
void snni_split_free(struct split *split);

/* The rows that the model's last run was scored on, if that was on this data; else none. If its members were
 * each scored on a fold, *by_folds is set and all rows count as held out. */
snn_status snni_split_as_trained(const snn_model *model, const snn_dataset *data, struct split *split,
                                 bool *by_folds);

/* holdout_drawn.c: marks the rows of a rule with KEY_NONE. */
snn_status snni_draw_holdout(const snn_dataset *data, double fraction, struct marks *marks);

#endif
