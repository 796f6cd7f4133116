/* Conformal prediction with normalised errors: the quantiles of the held-out errors, each divided by the mean
 * size of the errors of like answers. */
#include "runtime/evaluate/errors.h"

#include <float.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/error_table.h"
#include "runtime/evaluate/sample.h"
#include "runtime/predict/predictor.h"

/* 19 errors are the fewest that bound 90%. With 20,000, that share is met to a fifth of a percent. */
enum { FEWEST_ROWS = 19, MOST_ROWS = 20000, FEWEST_ROWS_OF_A_KNOT = 100 };

/* All members answer this many rows, in blocks that are spread over the sample. */
enum { MOST_ROWS_COMPARED = 2048, BLOCK_ROWS = 32 };

/* A few wild answers can swell the members' variance. Real tables have needed 0.79 to 1. */
static const double LEAST_SHRINKAGE = 0.8;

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

/* ---- From one member's errors to the average's ---- */

/* Of one target, over some of the rows. */
struct disagreement {
    double squared_errors; /* out of fold */
    double variances;      /* of the answers of the members that were trained on the row */
};

/* `answers` has the row's answer of each member, `pitch` apart. */
static double variance_in_fold(const double *answers, size_t pitch, size_t members, size_t left_out)
{
    double mean = 0, squares = 0;
    for (size_t i = 0; i < members; i++)
        mean += i == left_out ? 0 : answers[i * pitch] / (double)(members - 1);
    for (size_t i = 0; i < members; i++)
        squares += i == left_out ? 0 : (answers[i * pitch] - mean) * (answers[i * pitch] - mean);
    return squares / (double)(members - 1);
}

static snn_status compare_members(const struct sample *sample, double *answers, struct disagreement *sums)
{
    const struct held_out *held = &sample->answerer;
    const size_t width = sample->width, pitch = BLOCK_ROWS * width;
    const size_t stride = BLOCK_ROWS * divide_up(sample->rows, MOST_ROWS_COMPARED);
    for (size_t first = 0; first < sample->rows; first += stride) {
        const size_t rows = smaller(BLOCK_ROWS, sample->rows - first);
        for (size_t member = 0; member < held->members; member++)
            TRY(snni_predict_member(held->predictor, member, sample->inputs + first * sample->columns, rows,
                                    answers + member * pitch));
        for (size_t i = 0; i < rows * width; i++) {
            const double error = sample->truths[first * width + i] - sample->outputs[first * width + i];
            const size_t fold = held->folds[sample->numbers[first + i / width]];
            sums[i % width].squared_errors += error * error;
            sums[i % width].variances += variance_in_fold(answers + i, pitch, held->members, fold);
        }
    }
    return SNN_OK;
}

/* An out-of-fold answer is one member's. The average's squared error is less, by the variance of the members'
 * answers. That is taken on rows that they were trained on, where it is too small, so intervals err on the
 * wide side. */
static double shrinkage_of(struct disagreement sums)
{
    const double share = sums.squared_errors > 0 ? sums.variances / sums.squared_errors : 0;
    return sqrt(fmax(1 - share, LEAST_SHRINKAGE * LEAST_SHRINKAGE));
}

/* ---- The tables ---- */

static snn_status tabulate(const struct sample *sample, const struct disagreement *sums,
                           struct error_table *tables)
{
    struct residual *residuals = snni_allocate(sample->rows, sizeof *residuals);
    for (size_t target = 0; residuals && target < sample->width; target++) {
        tables[target].never_negative = true;
        for (size_t row = 0, at = target; row < sample->rows; row++, at += sample->width) {
            residuals[row] = (struct residual){sample->outputs[at], sample->truths[at] - sample->outputs[at]};
            tables[target].never_negative &= sample->truths[at] >= 0;
        }
        find_spreads(residuals, sample->rows, &tables[target]);
        find_quantiles(residuals, sample->rows, shrinkage_of(sums[target]), &tables[target]);
    }
    const snn_status status = residuals ? SNN_OK : SNN_ERROR_MEMORY;
    free(residuals);
    return status;
}

static snn_status measure(snn_model *model, const struct sample *sample)
{
    struct disagreement sums[MOST_ERROR_TABLES] = {0};
    struct error_table *tables = snni_allocate(sample->width, sizeof *tables);
    double *answers = snni_allocate(member_count(model) * sample->width, BLOCK_ROWS * sizeof *answers);
    snn_status status = tables && answers ? snni_sample_predict(sample) : SNN_ERROR_MEMORY;
    if (status == SNN_OK && sample->answerer.folds)
        status = compare_members(sample, answers, sums);
    if (status == SNN_OK)
        status = tabulate(sample, sums, tables);
    free(answers);
    if (status == SNN_OK)
        model->member.errors = tables;
    else
        free(tables);
    return status == SNN_ERROR_DATA ? SNN_OK
                                    : status; /* a row that overflows costs the intervals, not the run */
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
    if (status == SNN_OK && sample.rows >= FEWEST_ROWS)
        status = measure(model, &sample);
    snni_sample_free(&sample);
    return status;
}
