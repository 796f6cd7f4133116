/* Which rows are trained on, and which are held out to score the run. */
#ifndef SNN_RUNTIME_TRAIN_INPUT_HOLDOUT_H
#define SNN_RUNTIME_TRAIN_INPUT_HOLDOUT_H

#include "format/dataset/row_set.h"

/* Both in the order of the file. They share their marks, and have none if no row is held out. */
struct split {
    struct row_set train, held;
};

/* Whether the data has rows, and no more than a back end can number. All that follows relies on it. */
snn_status snni_check_rows(const snn_dataset *data);

/* Holds out `fraction` of each class, at random but by no seed. Every class keeps a row to train on. A split
 * is to be freed even after a failure. */
snn_status snni_split(const snn_dataset *data, double fraction, struct split *split);
void snni_split_free(struct split *split);

/* The split of the model's last run, if that was on this data; else one that holds nothing out. */
snn_status snni_split_as_trained(const snn_model *model, const snn_dataset *data, struct split *split);

#endif
