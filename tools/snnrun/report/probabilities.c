/* What a classifier's probabilities are worth: the report's precision-recall curve and calibration plot. */
#include <stdlib.h>

#include "tools/snnrun/report/chart.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/scores.h"

enum { CURVE_POINTS = 300, CALIBRATION_BINS = 10, FEWEST_ROWS_IN_A_BIN = 20 };

/* With two classes, the event is that a row is of the second; with more, that the answer is right. */
struct forecast {
    double probability;
    bool happened;
};

struct forecasts {
    struct forecast *at; /* the likeliest first */
    size_t count, events;
};

static int by_falling_probability(const void *left, const void *right)
{
    const struct forecast *a = left, *b = right;
    return (a->probability < b->probability) - (a->probability > b->probability);
}

static struct forecasts list_forecasts(const snn_scores *scores)
{
    struct forecasts list = {.at = resize(NULL, scores->listed, sizeof *list.at)};
    for (size_t i = 0; i < scores->listed; i++) {
        if (scores->actual[i] < 0)
            continue;
        const bool happened = scores->actual[i] == (scores->probability ? 1 : scores->predicted[i]);
        list.at[list.count++] =
            (struct forecast){(scores->probability ? scores->probability : scores->confidence)[i], happened};
        list.events += happened;
    }
    qsort(list.at, list.count, sizeof *list.at, by_falling_probability);
    return list;
}

/* The threshold falls past one probability at a time, and the recall rises by a point's share. */
static void draw_precision_and_recall(FILE *out, const struct forecasts *list)
{
    struct point points[CURVE_POINTS + 1];
    size_t count = 0, found = 0, drawn = 0;
    for (size_t i = 0; i < list->count; i++) {
        found += list->at[i].happened;
        const bool tied = i + 1 < list->count && list->at[i + 1].probability == list->at[i].probability;
        if (tied || found * CURVE_POINTS / list->events == drawn)
            continue;
        drawn = found * CURVE_POINTS / list->events;
        const double precision = (double)found / (double)(i + 1);
        if (count == 0)
            points[count++] = (struct point){0, precision};
        points[count++] = (struct point){(double)found / (double)list->events, precision};
    }
    const double share = (double)list->events / (double)list->count;
    struct chart chart = {out, {"recall", .high = 1}, {"precision", .high = 1}};
    chart_begin(&chart);
    chart_guide(&chart, (struct point){0, share}, (struct point){1, share});
    chart_line(&chart, "first", points, count);
    chart_end(&chart);
}

/* A bin ends once it has its share of the rows or of the range, so that rare high probabilities show too. */
static void draw_calibration(FILE *out, const struct forecasts *list)
{
    struct point points[2 * CALIBRATION_BINS + 1], sum = {0, 0};
    struct chart chart = {.out = out};
    size_t count = 0;
    for (size_t first = 0, end = 1; end <= list->count; end++) {
        sum = (struct point){sum.x + list->at[end - 1].probability, sum.y + list->at[end - 1].happened};
        const size_t rows = end - first;
        if (end < list->count) {
            const double span = list->at[first].probability - list->at[end].probability;
            const bool full = rows * CALIBRATION_BINS >= list->count || span * CALIBRATION_BINS > 1;
            if (!full || rows < FEWEST_ROWS_IN_A_BIN || list->count - end < FEWEST_ROWS_IN_A_BIN ||
                list->at[end].probability == list->at[end - 1].probability)
                continue;
        }
        points[count] = (struct point){sum.x / (double)rows, sum.y / (double)rows};
        axis_include(&chart.x, points[count].x);
        axis_include(&chart.x, points[count++].y);
        sum = (struct point){0, 0};
        first = end;
    }
    chart.y = chart.x;
    chart.x.title = "predicted probability";
    chart.y.title = "share of the rows";
    const struct point low = {chart.x.low, chart.x.low}, high = {chart.x.high, chart.x.high};
    chart_begin(&chart);
    chart_guide(&chart, low, high);
    chart_line(&chart, "first", points, count);
    chart_dots(&chart, "first", points, count);
    chart_end(&chart);
}

void report_probabilities(FILE *out, const struct report *report)
{
    const snn_scores *scores = report->scores;
    if (!scores->classes)
        return;
    const struct forecasts list = list_forecasts(scores);
    const struct phrase second = class_label(report->model, 1);
    if (scores->probability && list.events) {
        html_begin_section(out, phrase("Precision and recall of \"%s\"", second.text).text, false);
        fputs("<p>A lower threshold finds more of these rows, and is wrong more often. Guessing lies on the "
              "dashed line.</p>\n",
              out);
        draw_precision_and_recall(out, &list);
        html_end_section(out);
    }
    if (list.count) {
        html_begin_section(out, "Calibration", false);
        const struct phrase event =
            scores->probability ? phrase("are \"%s\"", second.text) : phrase("get the right answer");
        html_element(out, "p",
                     phrase("How many of the rows with a like probability %s. Honest probabilities lie on "
                            "the dashed line.",
                            event.text)
                         .text);
        draw_calibration(out, &list);
        html_end_section(out);
    }
    free(list.at);
}
