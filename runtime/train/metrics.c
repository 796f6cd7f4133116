/* The metrics of snn_evaluate(), each beside that of a guess. */
#include "runtime/train/metrics.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum { MAX_WORST = 100 };

struct ranked {
    double key;
    size_t row;
};

/* The largest key first, and NaN before that. Ties go by row, so that the order is the same everywhere. */
static int by_falling_key(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    const double x = isnan(a->key) ? INFINITY : a->key, y = isnan(b->key) ? INFINITY : b->key;
    if (x != y)
        return x > y ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* The arrays of snn_scores, while they are written. */
struct sheet {
    size_t *confusion, *worst;
    double *precision, *recall, *actual, *predicted, *confidence;
    struct ranked *ranks;  /* [rows], scratch */
    double *probabilities; /* [classes], scratch */
};

/* ---- Regression ---- */

static double target_at(const struct examples *examples, size_t position, uint32_t width, uint32_t target)
{
    return examples->targets[member_at(examples, position) * width + target];
}

static double target_mean(const struct examples *examples, uint32_t width, uint32_t target)
{
    double sum = 0;
    for (size_t i = 0; i < examples->count; i++)
        sum += target_at(examples, i, width, target);
    return sum / examples->count;
}

double snni_r2(const struct examples *examples, const float *outputs, uint32_t width)
{
    double total = 0;
    for (uint32_t target = 0; target < width; target++) {
        const double mean = target_mean(examples, width, target);
        double missed = 0, spread = 0;
        for (size_t i = 0; i < examples->count; i++) {
            const double actual = target_at(examples, i, width, target);
            const double error = outputs[i * width + target] - actual;
            missed += error * error;
            spread += (actual - mean) * (actual - mean);
        }
        total += spread > 0 ? 1 - missed / spread : missed == 0;
    }
    return total / width;
}

/* Rows are ranked by their error in scaled units, in which every target counts alike. */
static size_t score_regression(const struct answers *answers, const struct sheet *sheet, snn_scores *scores)
{
    const struct examples *examples = answers->examples;
    const struct target_scale *scales = answers->schema->target_scales;
    const uint32_t width = answers->objective->outputs;
    double squares = 0, sizes = 0, guess_squares = 0, guess_sizes = 0;
    for (uint32_t target = 0; target < width; target++) {
        const struct target_scale unit = scales ? scales[target] : (struct target_scale){0, 1};
        const double mean = target_mean(examples, width, target);
        for (size_t i = 0; i < examples->count; i++) {
            const double actual = target_at(examples, i, width, target);
            const double output = answers->outputs[i * width + target];
            const double error = (output - actual) * unit.scale, guess_error = (mean - actual) * unit.scale;
            squares += error * error;
            sizes += fabs(error);
            guess_squares += guess_error * guess_error;
            guess_sizes += fabs(guess_error);
            sheet->actual[i * width + target] = actual * unit.scale + unit.offset;
            sheet->predicted[i * width + target] = output * unit.scale + unit.offset;
            sheet->ranks[i] = (struct ranked){sheet->ranks[i].key + (output - actual) * (output - actual), i};
        }
    }
    const double values = (double)examples->count * width;
    scores->mse = squares / values;
    scores->rmse = sqrt(scores->mse);
    scores->mae = sizes / values;
    scores->baseline_rmse = sqrt(guess_squares / values);
    scores->baseline_mae = guess_sizes / values;
    scores->r2 = snni_r2(examples, answers->outputs, width);
    return examples->count;
}

/* ---- Classes ---- */

/* The chance that a row of the second class is ranked above one of the first; a tie counts half. */
static double area_under_curve(const struct answers *answers, const struct sheet *sheet)
{
    const uint32_t width = answers->objective->outputs;
    size_t count = 0;
    for (size_t i = 0; i < answers->examples->count; i++) {
        const float *outputs = answers->outputs + i * width;
        /* A probability next to 1 has lost the digits that its complement still has. */
        const bool ratio = width == 2 && graph_output(answers->graph)->kind == NODE_SOFTMAX;
        const double key = ratio        ? (double)outputs[1] / outputs[0]
                           : width == 2 ? (double)outputs[1] - outputs[0]
                                        : outputs[0];
        if (sheet->actual[i] >= 0)
            sheet->ranks[count++] = (struct ranked){key, i};
    }
    qsort(sheet->ranks, count, sizeof *sheet->ranks, by_falling_key);

    double seen[2] = {0, 0}, ordered_pairs = 0;
    for (size_t i = 0; i < count;) {
        double tied[2] = {0, 0};
        const double key = sheet->ranks[i].key;
        do
            tied[sheet->actual[sheet->ranks[i++].row] > 0]++;
        while (i < count && sheet->ranks[i].key == key);
        ordered_pairs += tied[0] * (seen[1] + tied[1] / 2);
        seen[0] += tied[0];
        seen[1] += tied[1];
    }
    return seen[0] > 0 && seen[1] > 0 ? ordered_pairs / (seen[0] * seen[1]) : NAN;
}

static void score_each_class(const struct sheet *sheet, snn_scores *scores)
{
    const size_t classes = scores->classes;
    size_t hits = 0, commonest = 0;
    for (size_t c = 0; c < classes; c++) {
        size_t actual = 0;
        for (size_t other = 0; other < classes; other++)
            actual += sheet->confusion[c * classes + other];
        const size_t predicted = (size_t)sheet->precision[c];
        const size_t right = sheet->confusion[c * classes + c];
        sheet->precision[c] = predicted ? (double)right / (double)predicted : NAN;
        sheet->recall[c] = actual ? (double)right / (double)actual : NAN;
        hits += right;
        commonest = larger(commonest, actual);
    }
    scores->accuracy = (double)hits / (double)scores->rows;
    scores->baseline_accuracy = (double)commonest / (double)scores->rows;
}

/* Wrong rows are ranked by how sure the network was. Returns their number. */
static size_t score_classes(const struct answers *answers, const struct sheet *sheet, snn_scores *scores)
{
    for (size_t i = 0; i < scores->rows; i++) {
        const float *outputs = answers->outputs + i * answers->objective->outputs;
        const uint32_t predicted = snni_predicted_class(answers->objective, outputs);
        const float actual = answers->classes[member_at(answers->examples, i)];
        sheet->actual[i] = actual;
        sheet->predicted[i] = predicted;
        for (uint32_t output = 0; output < answers->objective->outputs; output++)
            sheet->probabilities[output] = outputs[output];
        snni_class_probabilities(graph_output(answers->graph), answers->objective->loss,
                                 sheet->probabilities);
        sheet->confidence[i] = sheet->probabilities[predicted];
        sheet->precision[predicted]++; /* a count, until score_each_class() */
        if (actual < 0)
            scores->unknown_rows++;
        else
            sheet->confusion[(size_t)actual * scores->classes + predicted]++;
    }
    score_each_class(sheet, scores);
    if (scores->classes == 2)
        scores->auc = area_under_curve(answers, sheet);

    size_t wrong = 0;
    for (size_t i = 0; i < scores->rows; i++)
        if (sheet->actual[i] != sheet->predicted[i])
            sheet->ranks[wrong++] = (struct ranked){sheet->confidence[i], i};
    return wrong;
}

/* ---- Both ---- */

/* All but the scratch then belong to `scores`. */
static bool make_sheet(struct sheet *sheet, snn_scores *scores)
{
    *sheet = (struct sheet){.ranks = snni_allocate(scores->rows, sizeof *sheet->ranks)};
    scores->actual = sheet->actual = snni_allocate(scores->rows, scores->width * sizeof(double));
    scores->predicted = sheet->predicted = snni_allocate(scores->rows, scores->width * sizeof(double));
    scores->worst = sheet->worst = snni_allocate(MAX_WORST, sizeof(size_t));
    const bool made = sheet->ranks && sheet->actual && sheet->predicted && sheet->worst;
    if (!scores->classes)
        return made;
    scores->confusion = sheet->confusion = snni_allocate(scores->classes, scores->classes * sizeof(size_t));
    scores->precision = sheet->precision = snni_allocate(scores->classes, sizeof(double));
    scores->recall = sheet->recall = snni_allocate(scores->classes, sizeof(double));
    scores->confidence = sheet->confidence = snni_allocate(scores->rows, sizeof(double));
    sheet->probabilities = snni_allocate(scores->classes, sizeof(double));
    return made && sheet->probabilities && sheet->confusion && sheet->precision && sheet->recall &&
           sheet->confidence;
}

snn_status snni_score_answers(const struct answers *answers, snn_scores *scores)
{
    scores->accuracy = scores->auc = scores->mse = scores->rmse = scores->mae = scores->r2 = NAN;
    scores->baseline_accuracy = scores->baseline_rmse = scores->baseline_mae = NAN;
    scores->rows = answers->examples->count;
    scores->classes = answers->objective->classes;
    scores->width = scores->classes ? 1 : answers->objective->outputs;

    struct sheet sheet;
    const bool made = make_sheet(&sheet, scores);
    if (made) {
        const size_t ranked = (scores->classes ? score_classes : score_regression)(answers, &sheet, scores);
        qsort(sheet.ranks, ranked, sizeof *sheet.ranks, by_falling_key);
        scores->worst_count = smaller(ranked, MAX_WORST);
        for (size_t i = 0; i < scores->worst_count; i++)
            sheet.worst[i] = sheet.ranks[i].row;
    }
    free(sheet.ranks);
    free(sheet.probabilities);
    return made ? SNN_OK : SNN_ERROR_MEMORY;
}

void snn_scores_free(snn_scores *scores)
{
    if (!scores)
        return;
    const void *const arrays[] = {scores->confusion, scores->precision,  scores->recall, scores->actual,
                                  scores->predicted, scores->confidence, scores->worst};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free((void *)arrays[i]);
    free(scores);
}
