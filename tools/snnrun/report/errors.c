/* Where a model goes wrong: the report's confusion matrix, or its predicted against actual values. */
#include <math.h>
#include <stdlib.h>

#include "tools/snnrun/report/chart.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/scores.h"

enum {
    MOST_CLASSES_IN_HALF_A_PAGE = 12,
    MOST_CLASSES_IN_A_MATRIX = 40,
    MOST_SCATTERED_TARGETS = 6,
    MOST_DOTS = 3000
};

/* A cell's shade is its share of the true class. Mistakes are rare, so a root brings them out. */
static void write_cell(FILE *out, size_t count, size_t of, bool is_right)
{
    const double share = count ? (double)count / (double)of : 0;
    if (count)
        fprintf(out, "<td style=\"background: rgba(var(--%s), %.2f)\">%zu</td>",
                is_right ? "first" : "second", 0.06 + 0.5 * (is_right ? share : sqrt(share)), count);
    else
        fputs("<td class=\"none\">0</td>", out);
}

static void write_matrix(FILE *out, const snn_model *model, const snn_scores *scores)
{
    fputs("<p>Rows are the true classes, and columns the predicted ones.</p>\n<table "
          "class=\"matrix\"><tr><th></th>",
          out);
    for (size_t predicted = 0; predicted < scores->classes; predicted++)
        html_element(out, "th", class_label(model, (double)predicted).text);
    for (size_t actual = 0; actual < scores->classes; actual++) {
        const size_t rows = class_rows(scores, actual);
        fputs("</tr>\n<tr>", out);
        html_element(out, "th", class_label(model, (double)actual).text);
        for (size_t predicted = 0; predicted < scores->classes; predicted++)
            write_cell(out, scores->confusion[actual * scores->classes + predicted], rows,
                       predicted == actual);
    }
    fputs("</tr></table>\n", out);
}

/* In place of a matrix that would be too large to read. */
static void write_commonest_mistakes(FILE *out, const snn_model *model, const snn_scores *scores)
{
    struct grid grid = grid_with_titles("llr", "true class|most often mistaken for|rows");
    for (size_t actual = 0; actual < scores->classes; actual++) {
        const size_t *counts = scores->confusion + actual * scores->classes;
        size_t commonest = actual ? 0 : 1;
        for (size_t predicted = 0; predicted < scores->classes; predicted++)
            if (predicted != actual && counts[predicted] > counts[commonest])
                commonest = predicted;
        if (!counts[commonest])
            continue;
        grid_add(&grid, class_label(model, (double)actual).text);
        grid_add(&grid, class_label(model, (double)commonest).text);
        grid_add(&grid, format_count(counts[commonest]).text);
    }
    html_table(out, grid);
}

void report_confusion(FILE *out, const struct report *report)
{
    const size_t classes = report->scores->classes;
    if (!classes)
        return;
    const bool fits = classes <= MOST_CLASSES_IN_A_MATRIX;
    html_begin_section(out, fits ? "Confusion matrix" : "Confusions",
                       fits && classes > MOST_CLASSES_IN_HALF_A_PAGE);
    (fits ? write_matrix : write_commonest_mistakes)(out, report->model, report->scores);
    html_end_section(out);
}

static void scatter_target(FILE *out, const snn_scores *scores, size_t target)
{
    const size_t count = scores->listed < MOST_DOTS ? scores->listed : MOST_DOTS;
    struct point *points = resize(NULL, count, sizeof *points);
    struct chart chart = {.out = out};
    for (size_t i = 0; i < count; i++) {
        const size_t at = i * scores->listed / count * scores->width + target;
        points[i] = (struct point){scores->actual[at], scores->predicted[at]};
        axis_include(&chart.x, points[i].x);
        axis_include(&chart.x, points[i].y);
    }
    chart.y = chart.x;
    chart.x.title = "actual";
    chart.y.title = "predicted";
    const struct point low = {chart.x.low, chart.x.low}, high = {chart.x.high, chart.x.high};

    fprintf(out, "<p>A dot for %s; a perfect answer lies on the line.</p>\n",
            count < scores->rows ? phrase("each of %s, evenly picked", format_counted(count, "row").text).text
                                 : "each row");
    chart_begin(&chart);
    chart_dots(&chart, "first", points, count);
    chart_guide(&chart, low, high);
    chart_end(&chart);
    free(points);
}

void report_scatter(FILE *out, const struct report *report)
{
    const snn_scores *scores = report->scores;
    if (!isnan(scores->accuracy)) /* classes or labels */
        return;
    for (size_t target = 0; target < scores->width && target < MOST_SCATTERED_TARGETS; target++) {
        const struct phrase label = target_label(report->model, target);
        html_begin_section(out, phrase("Predicted against actual: %s", label.text).text, false);
        scatter_target(out, scores, target);
        html_end_section(out);
    }
}
