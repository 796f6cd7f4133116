/* The report's charts of the losses and the validation score, epoch by epoch. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/snnrun/report/chart.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/report/report.h"

struct curve {
    const char *name, *colour;
    double (*value)(const snn_progress *epoch);
};

static double training_loss(const snn_progress *epoch)
{
    return epoch->loss;
}

static double validation_loss(const snn_progress *epoch)
{
    return epoch->valid_loss;
}

static double validation_score(const snn_progress *epoch)
{
    return isnan(epoch->valid_accuracy) ? epoch->valid_r2 : 100 * epoch->valid_accuracy;
}

static void draw(FILE *out, const snn_model *model, struct axis y, const struct curve *curves, size_t count)
{
    struct chart chart = {out, {.title = "epoch", .whole = true}, y};
    size_t epochs = 0;
    for (const snn_progress *epoch = NULL; (epoch = snn_model_history(model, epochs)); epochs++) {
        axis_include(&chart.x, epoch->epoch);
        for (size_t i = 0; i < count; i++)
            axis_include(&chart.y, curves[i].value(epoch));
    }
    const uint32_t best = snn_model_best(model)->epoch;
    const struct point foot = {best, chart.y.low}, head = {best, chart.y.high};
    const bool went_past_best = best < chart.x.high;

    fputs("<p>", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<b class=\"%s\">&mdash;</b> %s &ensp;", curves[i].colour, curves[i].name);
    if (went_past_best)
        fprintf(out, "<b>&#9478;</b> epoch %" PRIu32 ", whose weights are kept", best);
    fputs("</p>\n", out);

    chart_begin(&chart);
    if (went_past_best)
        chart_guide(&chart, foot, head);
    struct point *points = resize(NULL, epochs, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < epochs; at++) {
            const snn_progress *epoch = snn_model_history(model, at);
            points[at] = (struct point){epoch->epoch, curves[i].value(epoch)};
        }
        chart_line(&chart, curves[i].colour, points, epochs);
    }
    free(points);
    chart_end(&chart);
}

void report_curves(FILE *out, const snn_model *model)
{
    static const struct curve losses[] = {{"training", "first", training_loss},
                                          {"validation", "second", validation_loss}};
    static const struct curve score = {"validation", "second", validation_score};
    const snn_progress *best = snn_model_best(model);
    if (!best || !snn_model_history(model, 0))
        return;

    html_begin_section(out, "Loss", false);
    draw(out, model, (struct axis){.title = "loss", .may_log = true}, losses,
         isnan(best->valid_loss) ? 1 : 2);
    html_end_section(out);
    if (isnan(validation_score(best)))
        return;

    const bool classifies = !isnan(best->valid_accuracy);
    html_begin_section(out, classifies ? "Accuracy" : "R²", false);
    draw(out, model, (struct axis){.title = classifies ? "accuracy, %" : "R²"}, &score, 1);
    html_end_section(out);
}
