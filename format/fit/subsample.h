/* A sample of the training rows, whose size has a bound, and the order statistics of its columns. */
#ifndef SNN_FORMAT_FIT_SUBSAMPLE_H
#define SNN_FORMAT_FIT_SUBSAMPLE_H

#include "format/dataset/link.h"
#include "format/dataset/scan.h"

/* The rows that a stage is fitted on. */
struct training_rows {
    const struct links *links;
    struct row_set set;
};

struct subsample {
    size_t rows, capacity;
    double *values; /* [link][capacity]: the inputs, then the targets */
    double *sorted, *distinct;
    uint64_t *keys; /* [2][capacity], for sorting */
};

/* Takes up to `most_rows`, and fewer of a wide table. A sample is to be freed even after a failure. */
snn_status snni_subsample_take(const struct training_rows *rows, size_t most_rows, struct subsample *sample);
void snni_subsample_free(struct subsample *sample);

static inline const double *sample_column(const struct subsample *sample, size_t link)
{
    return sample->values + link * sample->capacity;
}

/* In rising order. */
struct sorted {
    const double *at;
    size_t count;
};

/* A column's values that are not missing: all of them, and each once. */
struct ranking {
    struct sorted all, distinct;
};

/* It lies in the sample, and lasts until the next. */
struct ranking snni_subsample_rank(const struct subsample *sample, size_t link);

/* The same for the magnitudes of the values other than 0. */
struct ranking snni_subsample_rank_magnitudes(const struct subsample *sample, size_t link);

/* Those from `low` to `high`. */
struct sorted snni_sorted_between(struct sorted values, double low, double high);

/* One of the values, of which there must be some. */
static inline double quantile(struct sorted values, double share)
{
    return values.at[(size_t)(share * (double)(values.count - 1) + 0.5)];
}

#endif
