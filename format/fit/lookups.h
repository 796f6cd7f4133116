/* Embeddings that are fitted to the targets: which columns and pairs of columns get one, and their tables. */
#ifndef SNN_FORMAT_FIT_LOOKUPS_H
#define SNN_FORMAT_FIT_LOOKUPS_H

#include "format/fit/subsample.h"
#include "format/model/stage.h"

/* An embedding has a mean for each signal, and the logarithm of a count. */
enum { MOST_SIGNALS = 7 };

/* The targets as a few numbers: a regression's first ones, or whether the class is one of a group. */
static inline uint32_t signal_count(const struct links *links)
{
    const uint32_t classes = links->at[links->inputs].column->category_count;
    const uint32_t count =
        links->data->task == SNN_TASK_CLASSIFY && classes > 1 ? classes - 1 : links->targets;
    return count < MOST_SIGNALS ? count : MOST_SIGNALS;
}

/* Of the first classes after class 0, each has a signal to itself. Later ones have several, at random. */
static inline bool class_signal(double class, uint32_t signal)
{
    return class > MOST_SIGNALS ? scramble((uint32_t) class) >> signal & 1 : class == signal + 1;
}

/* Adds the lookups that the sample shows to be of use. */
snn_status snni_append_lookups(struct schema *schema, const struct training_rows *rows,
                               const struct subsample *sample);

/* Adds a lookup of `width` for each header, which has its axes, versions and smoothing, with the table that
 * the rows give it. */
snn_status snni_tabulate(struct schema *schema, const struct training_rows *rows,
                         const struct lookup *headers, size_t count, uint32_t width);

#endif
