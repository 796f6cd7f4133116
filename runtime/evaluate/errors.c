/* Conformal prediction with normalised errors: the quantiles of the held-out errors, each divided by the mean
 * size of the errors of like answers. */
#include "runtime/evaluate/errors.h"

#include <float.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/error_table.h"
#include "runtime/evaluate/sample.h"

/* 19 errors are the fewest that bound 90%. With 20,000, that share is met to a fifth of a percent. */
enum { FEWEST_ROWS = 19, MOST_ROWS = 20000, FEWEST_ROWS_OF_A_KNOT = 100 };

/* Of the mean error: where all answers were right, a row may yet be wrong. */
static const double LEAST_SPREAD = 0.01;

struct residual {
    double key; /* its answer, and then its normalised error */
    double error;
};

static int by_key(const void *left, const void *right)
{
    const struct residual *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->error > b->error) - (a->error < b->error);
}

static double mean_size(const struct residual *residuals, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(residuals[i].error);
    return sum / (double)count;
}

/* A knot stands for an equal share of the rows, at their median answer. */
static void find_spreads(struct residual *residuals, size_t count, struct error_table *table)
{
    qsort(residuals, count, sizeof *residuals, by_key);
    const size_t knots = smaller(larger(count / FEWEST_ROWS_OF_A_KNOT, 1), ERROR_KNOTS);
    const double least = fmax(LEAST_SPREAD * mean_size(residuals, count), DBL_MIN);
    for (size_t i = 0; i < ERROR_KNOTS; i++) {
        const size_t knot = smaller(i, knots - 1), first = knot * count / knots,
                     end = (knot + 1) * count / knots;
        table->answers[i] = residuals[(first + end) / 2].key;
        table->spreads[i] = fmax(mean_size(residuals + first, end - first), least);
    }
}

/* A new error lies below the k-th of n with a chance of k / (n + 1). */
static void find_quantiles(struct residual *residuals, size_t count, double shrinkage,
                           struct error_table *table)
{
    for (size_t i = 0; i < count; i++)
        residuals[i].key = residuals[i].error / snni_error_spread(table, residuals[i].key);
    qsort(residuals, count, sizeof *residuals, by_key);
    for (size_t i = 0; i < ERROR_QUANTILES; i++) {
        const double rank = (double)i / (ERROR_QUANTILES - 1) * (double)(count + 1);
        const double place = fmin(fmax(rank - 1, 0), (double)count - 1);
        const size_t below = smaller((size_t)place, count - 2);
        const double low = residuals[below].key, high = residuals[below + 1].key;
        table->quantiles[i] = (float)(shrinkage * (low + (high - low) * (place - (double)below)));
    }
}

static snn_status tabulate(const struct sample *sample, double shrinkage, struct error_table *tables)
{
    struct residual *residuals = snni_allocate(sample->rows, sizeof *residuals);
    for (size_t target = 0; residuals && target < sample->width; target++) {
        tables[target].never_negative = true;
        for (size_t row = 0, at = target; row < sample->rows; row++, at += sample->width) {
            residuals[row] = (struct residual){sample->outputs[at], sample->truths[at] - sample->outputs[at]};
            tables[target].never_negative &= sample->truths[at] >= 0;
        }
        find_spreads(residuals, sample->rows, &tables[target]);
        find_quantiles(residuals, sample->rows, shrinkage, &tables[target]);
    }
    const snn_status status = residuals ? SNN_OK : SNN_ERROR_MEMORY;
    free(residuals);
    return status;
}

static snn_status measure(snn_model *model, const struct sample *sample)
{
    if (sample->rows < FEWEST_ROWS || snni_sample_predict(sample) != SNN_OK) /* a row overflowed */
        return SNN_OK;
    struct error_table *tables = snni_allocate(sample->width, sizeof *tables);
    const snn_status status = tables ? tabulate(sample, 1, tables) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        model->member.errors = tables;
    else
        free(tables);
    return status;
}

snn_status snni_measure_errors(snn_model *model, const snn_dataset *data, const snn_dataset *valid)
{
    TRY(snni_model_fetch(model, true));
    snni_member_forget_errors(&model->member);
    if (snn_model_task(model) != SNN_TASK_REGRESS || snn_model_has_labels(model) ||
        snn_model_outputs(model) > MOST_ERROR_TABLES)
        return SNN_OK;
    struct sample sample = {.only_held_out = !valid};
    snn_status status = snni_sample_open(&sample, model, valid ? valid : data, MOST_ROWS);
    if (status == SNN_OK)
        status = measure(model, &sample);
    snni_sample_free(&sample);
    return status;
}
