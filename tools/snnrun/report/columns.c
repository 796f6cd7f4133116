/* The report's bars of the columns' importance. */
#include <stdlib.h>

#include "tools/snnrun/importance.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/report/report.h"

enum { MOST_BARS = 12 };

static void write_bars(FILE *out, const snn_model *model, const struct importance *ranking)
{
    const size_t columns = snn_model_inputs(model), count = columns < MOST_BARS ? columns : MOST_BARS;
    fputs("<p>How much the error grows when a column is shuffled; 1 is the error of guessing.", out);
    if (count < columns)
        fprintf(out, " The first %zu of %s.", count, format_count(columns).text);
    fputs("</p>\n<table class=\"bars\">\n", out);
    for (size_t i = 0; i < count; i++) {
        const double length = ranking[i].value > 0 ? ranking[i].value / ranking[0].value : 0;
        fputs("<tr>", out);
        html_element(out, "td", input_label(model, ranking[i].input).text);
        fprintf(out, "<td><div style=\"width: %.1f%%\"></div></td><td class=\"right\">%.3f</td></tr>\n",
                100 * length, ranking[i].value);
    }
    fputs("</table>\n", out);
}

/* A single pixel says nothing. */
void report_importance(FILE *out, const struct report *report)
{
    size_t width = 0, height = 0;
    if (snn_dataset_image(report->data, &width, &height) ||
        snn_model_task(report->model) == SNN_TASK_RECONSTRUCT)
        return;
    struct importance *ranking = NULL;
    html_begin_section(out, "Importance of the columns", false);
    if (rank_columns(report->model, report->data, NULL, &ranking) == SNN_OK)
        write_bars(out, report->model, ranking);
    else
        html_element(out, "p", snn_last_error());
    html_end_section(out);
    free(ranking);
}
