/* The metrics of snn_evaluate(). */
#include "runtime/evaluate/scorer.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/evaluate/auc.h"
#include "runtime/evaluate/baseline.h"
#include "runtime/evaluate/classify.h"
#include "runtime/train/input/metrics.h"

enum { MAX_WORST = 100, FEWEST_LISTED = 100 };

struct scorer {
    snn_scores *scores;
    const struct node *last;
    const struct feed *feed;
    struct row_set rows;
    size_t position, listed; /* so far */
    size_t overflowed;       /* the first row of the data that had no answer, from 1; or 0 */

    /* These belong to the scores. */
    double *actual, *predicted, *confidence, *precision, *recall;
    size_t *data_rows, *worst, *confusion;

    double severity[MAX_WORST]; /* of the worst */
    double *probabilities;      /* [classes], of the present row */
    struct auc auc;
    struct spread *spreads;
    double *squared_errors; /* [target] */
    double absolute_errors;
};

/* One row. */
struct answer {
    const float *outputs;
    const float *truth; /* its targets, or its class */
    uint32_t predicted; /* class */
};

/* ---- The rows that are listed ---- */

static void write_entry(const struct scorer *scorer, size_t entry, struct answer answer)
{
    const size_t width = scorer->scores->width;
    scorer->data_rows[entry] = row_at(&scorer->rows, scorer->position);
    if (scorer->scores->classes) {
        scorer->actual[entry] = *answer.truth;
        scorer->predicted[entry] = answer.predicted;
        scorer->confidence[entry] = scorer->probabilities[answer.predicted];
        return;
    }
    for (size_t i = 0; i < width; i++) {
        const struct target_scale unit = scorer->feed->encoder.target_scales[i];
        scorer->actual[entry * width + i] = answer.truth[i] * unit.scale + unit.offset;
        scorer->predicted[entry * width + i] = answer.outputs[i] * unit.scale + unit.offset;
    }
}

/* Of equals the earlier row is worse. A row that drops out leaves its entry. */
static void rank(struct scorer *scorer, double severity, struct answer answer)
{
    snn_scores *scores = scorer->scores;
    const bool full = scores->worst_count == MAX_WORST;
    if (full && severity <= scorer->severity[MAX_WORST - 1])
        return;
    size_t place = full ? MAX_WORST - 1 : scores->worst_count++, entry = scorer->position;
    if (scores->listed < scores->rows) {
        entry = full ? scorer->worst[place] : scores->listed + place;
        write_entry(scorer, entry, answer);
    }
    for (; place > 0 && scorer->severity[place - 1] < severity; place--) {
        scorer->severity[place] = scorer->severity[place - 1];
        scorer->worst[place] = scorer->worst[place - 1];
    }
    scorer->severity[place] = severity;
    scorer->worst[place] = entry;
}

/* ---- Regression ---- */

/* Rows are ranked by their error in scaled units, in which every target counts alike. */
static void add_regression(struct scorer *scorer, struct answer answer)
{
    double squares = 0;
    for (size_t i = 0; i < scorer->scores->width; i++) {
        const double error = (double)answer.outputs[i] - answer.truth[i];
        squares += error * error;
        scorer->absolute_errors += fabs(error * scorer->feed->encoder.target_scales[i].scale);
    }
    rank(scorer, squares, answer);
}

static void finish_regression(const struct scorer *scorer, snn_scores *scores)
{
    double squares = 0;
    for (size_t i = 0; i < scores->width; i++) {
        const double unit = fabs(scorer->feed->encoder.target_scales[i].scale);
        squares += scorer->squared_errors[i] * unit * unit;
    }
    const double values = (double)scores->rows * (double)scores->width;
    scores->mse = squares / values;
    scores->rmse = sqrt(scores->mse);
    scores->mae = scorer->absolute_errors / values;
    scores->r2 = snni_r2(scorer->spreads, scorer->squared_errors, (uint32_t)scores->width);
}

/* ---- Classes ---- */

/* Rises with the second of two classes. Odds keep the digits that a probability next to 1 has lost. */
static double auc_key(const struct scorer *scorer, const float *outputs)
{
    if (scorer->feed->objective.outputs == 1)
        return is_sigmoid(scorer->last) ? outputs[0] / (1.0 - outputs[0]) : outputs[0];
    return snni_node_link(scorer->last) == LINK_SOFTMAX ? (double)outputs[1] / outputs[0]
                                                        : (double)outputs[1] - outputs[0];
}

/* Wrong rows are ranked by how sure the network was. */
static void add_class(struct scorer *scorer, struct answer *answer)
{
    const struct objective *objective = &scorer->feed->objective;
    const float actual = *answer->truth;
    answer->predicted = snni_predicted_class(objective, answer->outputs);
    for (uint32_t i = 0; i < objective->outputs; i++)
        scorer->probabilities[i] = answer->outputs[i];
    snni_class_probabilities(scorer->last, objective->loss, scorer->probabilities);

    scorer->precision[answer->predicted]++; /* a count, until finish_classes() */
    if (actual < 0)
        scorer->scores->unknown_rows++;
    else
        scorer->confusion[(size_t)actual * objective->classes + answer->predicted]++;
    if (actual >= 0 && objective->classes == 2)
        snni_auc_add(&scorer->auc, auc_key(scorer, answer->outputs), actual > 0);
    if (actual != (float)answer->predicted)
        rank(scorer, scorer->probabilities[answer->predicted], *answer);
}

static void finish_classes(struct scorer *scorer, snn_scores *scores)
{
    const size_t classes = scores->classes;
    size_t hits = 0;
    for (size_t c = 0; c < classes; c++) {
        size_t actual = 0;
        for (size_t other = 0; other < classes; other++)
            actual += scorer->confusion[c * classes + other];
        const size_t predicted = (size_t)scorer->precision[c];
        const size_t right = scorer->confusion[c * classes + c];
        scorer->precision[c] = predicted ? (double)right / (double)predicted : NAN;
        scorer->recall[c] = actual ? (double)right / (double)actual : NAN;
        hits += right;
    }
    scores->accuracy = (double)hits / (double)scores->rows;
    if (classes == 2)
        scores->auc = snni_auc_area(&scorer->auc);
}

/* ---- Both ---- */

void snni_scorer_add(void *user, const struct answered *answered)
{
    struct scorer *scorer = user;
    const snn_scores *scores = scorer->scores;
    const uint32_t width = scorer->feed->objective.outputs;
    const float *truths = scores->classes ? answered->classes : answered->examples->targets;
    if (!scores->classes)
        snni_add_squared_errors(answered, width, scorer->squared_errors);
    for (size_t i = 0; i < answered->examples->count; i++, scorer->position++) {
        struct answer answer = {.outputs = answered->outputs + i * width,
                                .truth = truths + subset_row(answered->examples, i) * scores->width};
        for (uint32_t k = 0; k < width && !scorer->overflowed; k++)
            scorer->overflowed =
                isfinite(answer.outputs[k]) ? 0 : row_at(&scorer->rows, scorer->position) + 1;
        if (scorer->overflowed)
            return;
        if (scores->classes)
            add_class(scorer, &answer);
        else
            add_regression(scorer, answer);
        if (scorer->position * scores->listed >= scorer->listed * scores->rows)
            write_entry(scorer, scorer->listed++, answer);
    }
}

static snn_status refuse_overflow(const snn_dataset *data, size_t row)
{
    const size_t line = snn_dataset_line(data, row);
    return snni_fail(SNN_ERROR_DATA, "%s, %s %zu: the network overflows on this row, and so has no answer",
                     data->columns.file, line ? "line" : "row", line ? line : row + 1);
}

snn_status snni_scorer_finish(struct scorer *scorer)
{
    snn_scores *scores = scorer->scores;
    const struct links *links = &scorer->feed->encoder.links;
    if (scorer->overflowed)
        return refuse_overflow(links->data, scorer->overflowed - 1);
    scores->accuracy = scores->auc = scores->mse = scores->rmse = scores->mae = scores->r2 = NAN;
    if (scores->classes)
        finish_classes(scorer, scores);
    else
        finish_regression(scorer, scores);
    return snni_find_baselines(links, scorer->rows, scores);
}

static snn_status open_classes(struct scorer *scorer, snn_scores *scores)
{
    const size_t classes = scores->classes;
    scores->confusion = scorer->confusion = snni_allocate(classes, classes * sizeof(size_t));
    scores->precision = scorer->precision = snni_allocate(classes, sizeof(double));
    scores->recall = scorer->recall = snni_allocate(classes, sizeof(double));
    scores->confidence = scorer->confidence = snni_allocate(scores->listed + MAX_WORST, sizeof(double));
    scorer->probabilities = snni_allocate(classes, sizeof(double));
    if (!scorer->confusion || !scorer->precision || !scorer->recall || !scorer->confidence ||
        !scorer->probabilities)
        return SNN_ERROR_MEMORY;
    return classes == 2 ? snni_auc_open(&scorer->auc, scores->rows, scores->listed == scores->rows) : SNN_OK;
}

snn_status snni_scorer_open(const struct node *last, const struct feed *feed, struct row_set rows,
                            size_t bytes, snn_scores *scores, struct scorer **scorer)
{
    struct scorer *made = *scorer = snni_allocate(1, sizeof *made);
    if (!made)
        return SNN_ERROR_MEMORY;
    *made = (struct scorer){.scores = scores, .last = last, .feed = feed, .rows = rows};
    scores->rows = rows.count;
    scores->classes = feed->objective.classes;
    scores->width = scores->classes ? 1 : feed->objective.outputs;
    const size_t row_bytes = scores->width * sizeof(double);
    const size_t entry_bytes =
        2 * row_bytes + sizeof(double) + sizeof(size_t) + (scores->classes == 2 ? AUC_ROW_BYTES : 0);
    scores->listed = smaller(rows.count, larger(bytes / entry_bytes, FEWEST_LISTED));

    scores->actual = made->actual = snni_allocate(scores->listed + MAX_WORST, row_bytes);
    scores->predicted = made->predicted = snni_allocate(scores->listed + MAX_WORST, row_bytes);
    scores->data_rows = made->data_rows = snni_allocate(scores->listed + MAX_WORST, sizeof(size_t));
    scores->worst = made->worst = snni_allocate(MAX_WORST, sizeof(size_t));
    made->squared_errors = snni_allocate(scores->width, sizeof(double));
    if (!made->actual || !made->predicted || !made->data_rows || !made->worst || !made->squared_errors)
        return SNN_ERROR_MEMORY;
    return scores->classes ? open_classes(made, scores) : snni_find_spreads(feed, rows, &made->spreads);
}

void snni_scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    free(scorer->probabilities);
    free(scorer->auc.ties);
    free(scorer->spreads);
    free(scorer->squared_errors);
    free(scorer);
}

void snn_scores_free(snn_scores *scores)
{
    if (!scores)
        return;
    const void *const arrays[] = {scores->confusion, scores->precision,  scores->recall, scores->actual,
                                  scores->predicted, scores->confidence, scores->worst,  scores->data_rows};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free((void *)arrays[i]);
    free(scores);
}
