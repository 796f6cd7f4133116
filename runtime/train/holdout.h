/* Which rows are trained on, and which are held out to score the run. */
#ifndef SNN_RUNTIME_TRAIN_HOLDOUT_H
#define SNN_RUNTIME_TRAIN_HOLDOUT_H

#include <snn.h>

struct split {
    uint32_t *rows; /* | trained on | held out |, each ascending, to be freed; NULL if none is held out */
    uint32_t train_count, held_count;
};

/* Whether the data has rows, and no more than a back end can number. All that follows relies on it. */
snn_status snni_check_rows(const snn_dataset *data);

/* Holds out `fraction` of each class, at random but by no seed. Every class keeps a row to train on. */
snn_status snni_split(const snn_dataset *data, double fraction, struct split *split);

#endif
