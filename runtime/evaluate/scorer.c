/* The metrics of snn_evaluate(). */
#include "runtime/evaluate/scorer.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/evaluate/auc.h"
#include "runtime/evaluate/baseline.h"
#include "runtime/evaluate/classify.h"
#include "runtime/input/metrics.h"

enum { MAX_WORST = 100, FEWEST_LISTED = 100 };

/* What is summed of one target. */
struct tally {
    double absolute_errors, hits;
    struct auc auc; /* of two classes, or of a label */
};

struct scorer {
    snn_scores *scores;
    const struct node *last;
    const struct feed *feed;
    struct row_set rows;
    size_t position, listed; /* so far */
    size_t overflowed;       /* the first row of the data that had no answer, from 1; or 0 */

    /* These belong to the scores. */
    double *actual, *predicted, *confidence, *probability, *precision, *recall;
    size_t *data_rows, *worst, *confusion;
    snn_target_scores *targets;

    double severity[MAX_WORST]; /* of the worst */
    double *probabilities;      /* [classes], of the present row */
    size_t width;
    struct tally *tallies; /* [width] */
    struct spread *spreads;
    double *squared_errors; /* [target] */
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
        if (scorer->probability)
            scorer->probability[entry] = scorer->probabilities[1];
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

static bool has_labels(const struct objective *objective)
{
    return !objective->classes && objective->loss == SNN_LOSS_BINARY_CROSS_ENTROPY;
}

static void add_label(struct tally *tally, float output, float threshold, bool yes)
{
    tally->hits += (output > threshold) == yes;
    snni_auc_add(&tally->auc, output, yes);
}

/* Rows are ranked by their error in scaled units, in which every target counts alike. */
static void add_regression(struct scorer *scorer, struct answer answer)
{
    const struct objective *objective = &scorer->feed->objective;
    double squares = 0;
    for (size_t i = 0; i < scorer->scores->width; i++) {
        const double error = (double)answer.outputs[i] - answer.truth[i];
        squares += error * error;
        scorer->tallies[i].absolute_errors += fabs(error);
        if (has_labels(objective))
            add_label(&scorer->tallies[i], answer.outputs[i], objective->threshold, answer.truth[i] > 0.5F);
    }
    rank(scorer, squares, answer);
}

static void finish_regression(const struct scorer *scorer, const snn_scores *scores)
{
    const double rows = (double)scores->rows;
    for (size_t i = 0; i < scores->width; i++) {
        const double unit = fabs(scorer->feed->encoder.target_scales[i].scale);
        snn_target_scores *target = &scorer->targets[i];
        target->mse = scorer->squared_errors[i] * unit * unit / rows;
        target->rmse = sqrt(target->mse);
        target->mae = scorer->tallies[i].absolute_errors * unit / rows;
        target->r2 = snni_r2(&scorer->spreads[i], &scorer->squared_errors[i], 1);
        if (has_labels(&scorer->feed->objective)) {
            target->accuracy = scorer->tallies[i].hits / rows;
            snni_auc_finish(&scorer->tallies[i].auc, target);
        }
    }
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
        snni_auc_add(&scorer->tallies->auc, auc_key(scorer, answer->outputs), actual > 0);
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
    scorer->targets->accuracy = (double)hits / (double)scores->rows;
    if (classes == 2)
        snni_auc_finish(&scorer->tallies->auc, scorer->targets);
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

static void average_targets(snn_scores *scores)
{
    const double width = (double)scores->width;
    for (size_t i = 0; i < scores->width; i++) {
        const snn_target_scores *target = scores->targets[i];
        scores->accuracy += target->accuracy / width;
        scores->auc += target->auc / width;
        scores->average_precision += target->average_precision / width;
        scores->mse += target->mse / width;
        scores->mae += target->mae / width;
        scores->r2 += target->r2 / width;
    }
    scores->rmse = sqrt(scores->mse);
}

snn_status snni_scorer_finish(struct scorer *scorer)
{
    snn_scores *scores = scorer->scores;
    const struct links *links = &scorer->feed->encoder.links;
    if (scorer->overflowed)
        return refuse_overflow(links->data, scorer->overflowed - 1);
    if (scores->classes)
        finish_classes(scorer, scores);
    else
        finish_regression(scorer, scores);
    average_targets(scores);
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
    if (classes != 2)
        return SNN_OK;
    scores->probability = scorer->probability = snni_allocate(scores->listed + MAX_WORST, sizeof(double));
    return scorer->probability ? SNN_OK : SNN_ERROR_MEMORY;
}

/* The targets' scores lie in one block, behind the pointers to them. */
static snn_status open_targets(struct scorer *scorer, snn_scores *scores, bool ranked)
{
    const size_t width = scores->width;
    const snn_target_scores **list =
        snni_allocate(round_up(width, 2), sizeof(void *) + sizeof(snn_target_scores));
    scores->targets = list;
    scorer->tallies = snni_allocate(width, sizeof *scorer->tallies);
    if (!list || !scorer->tallies)
        return SNN_ERROR_MEMORY;
    scorer->width = width;
    scorer->targets = (void *)(list + round_up(width, 2));
    for (size_t i = 0; i < width; i++) {
        scorer->targets[i] = (snn_target_scores){NAN, NAN, NAN, NAN, NAN, NAN, NAN};
        list[i] = &scorer->targets[i];
        if (ranked)
            TRY(snni_auc_open(&scorer->tallies[i].auc, scores->rows, scores->listed == scores->rows));
    }
    return SNN_OK;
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
    const bool ranked = scores->classes == 2 || has_labels(&feed->objective);
    const size_t entry_bytes =
        2 * row_bytes + 2 * sizeof(double) + sizeof(size_t) + (ranked ? scores->width * AUC_ROW_BYTES : 0);
    scores->listed = smaller(rows.count, larger(bytes / entry_bytes, FEWEST_LISTED));

    scores->actual = made->actual = snni_allocate(scores->listed + MAX_WORST, row_bytes);
    scores->predicted = made->predicted = snni_allocate(scores->listed + MAX_WORST, row_bytes);
    scores->data_rows = made->data_rows = snni_allocate(scores->listed + MAX_WORST, sizeof(size_t));
    scores->worst = made->worst = snni_allocate(MAX_WORST, sizeof(size_t));
    made->squared_errors = snni_allocate(scores->width, sizeof(double));
    if (!made->actual || !made->predicted || !made->data_rows || !made->worst || !made->squared_errors)
        return SNN_ERROR_MEMORY;
    TRY(open_targets(made, scores, ranked));
    return scores->classes ? open_classes(made, scores) : snni_find_spreads(feed, rows, &made->spreads);
}

void snni_scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    free(scorer->probabilities);
    for (size_t i = 0; i < scorer->width; i++)
        free(scorer->tallies[i].auc.ties);
    free(scorer->tallies);
    free(scorer->spreads);
    free(scorer->squared_errors);
    free(scorer);
}

void snn_scores_free(snn_scores *scores)
{
    if (!scores)
        return;
    const void *const arrays[] = {scores->confusion,   scores->precision,
                                  scores->recall,      scores->actual,
                                  scores->predicted,   scores->confidence,
                                  scores->worst,       scores->data_rows,
                                  scores->probability, (const void *)scores->targets};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free((void *)arrays[i]);
    free(scores);
}
