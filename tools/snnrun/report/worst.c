/* The report's worst rows: as pictures where the data is images, and otherwise with their first inputs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/snnrun/dates.h"
#include "tools/snnrun/importance.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/scores.h"

enum { MOST_PICTURES = 24, MOST_ROWS = 12, MOST_INPUTS = 8, GREYS = 16, LONGEST_SIDE = 64 };

struct picture {
    const double *pixels; /* 0 to 255, row by row */
    size_t width, height;
};

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Reads the inputs of a scored row, and returns its place in the data. */
static size_t read_row(const struct report *report, size_t scored, double *inputs)
{
    const size_t row = report->scores->data_rows[scored];
    if (snn_dataset_read(report->data, report->model, row, 1, inputs, NULL) != SNN_OK)
        for (size_t i = 0; i < snn_model_inputs(report->model); i++)
            inputs[i] = NAN;
    return row;
}

/* One path for each grey but black, of every `stride`-th pixel. */
static void draw_picture(FILE *out, struct picture picture)
{
    const size_t stride =
        ((picture.width > picture.height ? picture.width : picture.height) - 1) / LONGEST_SIDE + 1;
    const size_t width = (picture.width - 1) / stride + 1, height = (picture.height - 1) / stride + 1;
    fprintf(out, "<svg viewBox=\"0 -.5 %zu %zu\" shape-rendering=\"crispEdges\">", width, height);
    for (int grey = 1; grey < GREYS; grey++) {
        fprintf(out, "<path stroke=\"#%03x\" d=\"", (unsigned)grey * 0x111);
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++)
                if (floor(picture.pixels[(y * picture.width + x) * stride] * GREYS / 256) == grey)
                    fprintf(out, "M%zu %zuh1", x, y);
        fputs("\"/>", out);
    }
    fputs("</svg>", out);
}

static void write_pictures(FILE *out, const struct report *report, size_t width, size_t height,
                           double *inputs)
{
    const snn_scores *scores = report->scores;
    fputs("<div class=\"pictures\">\n", out);
    for (size_t i = 0; i < smaller(scores->worst_count, MOST_PICTURES); i++) {
        const size_t scored = scores->worst[i], row = read_row(report, scored, inputs);
        fputs("<figure>", out);
        draw_picture(out, (struct picture){inputs, width, height});
        fputs("<figcaption>", out);
        html_element(out, "b", format_answer(report->model, scores, scores->actual, scored).text);
        fputs(" taken for ", out);
        html_element(out, "b", format_answer(report->model, scores, scores->predicted, scored).text);
        fprintf(out, "<br>%s %zu</figcaption></figure>\n", row_place_name(report->data),
                row_place(report->data, row));
    }
    fputs("</div>\n", out);
}

static bool is_date(const snn_dataset *data, const char *name)
{
    const snn_column_info *column = NULL;
    for (size_t i = 0; name && (column = snn_dataset_column(data, i)); i++)
        if (column->name && strcasecmp(column->name, name) == 0)
            return strcmp(column->kind, "date") == 0;
    return false;
}

static struct phrase format_input(const struct report *report, size_t input, double value)
{
    const snn_model *model = report->model;
    if (isnan(value))
        return phrase("-");
    if (is_date(report->data, snn_model_input_name(model, input)))
        return format_date(value, value == floor(value) ? SNN_DATE_DAY
                                  : fabs(value) < 1     ? SNN_DATE_TIME
                                                        : SNN_DATE_TIMESTAMP);
    if (!snn_model_categories(model, input))
        return phrase("%.7g", value);
    return phrase("%s", value < 0 ? "(unseen)" : snn_model_category_name(model, input, (size_t)value));
}

static void write_rows(FILE *out, const struct report *report, double *inputs)
{
    const snn_model *model = report->model;
    const size_t shown = smaller(snn_model_inputs(model), MOST_INPUTS);
    struct grid grid = answer_grid(report->data, report->scores);
    for (size_t input = 0; input < shown; input++)
        grid_add(&grid, input_label(model, input).text);
    grid.columns = grid.count;
    for (size_t i = 0; i < smaller(report->scores->worst_count, MOST_ROWS); i++) {
        const size_t scored = report->scores->worst[i];
        read_row(report, scored, inputs);
        add_answer(&grid, model, report->data, report->scores, scored);
        for (size_t input = 0; input < shown; input++)
            grid_add(&grid, format_input(report, input, inputs[input]).text);
    }
    html_table(out, grid);
}

void report_worst_rows(FILE *out, const struct report *report)
{
    const size_t count = snn_model_inputs(report->model);
    double *inputs = resize(NULL, count, sizeof *inputs);
    size_t width = 0, height = 0;
    html_begin_section(out, "Worst rows", true);
    if (!report->scores->worst_count)
        fputs("<p>No row has a wrong answer.</p>", out);
    else if (snn_dataset_image(report->data, &width, &height) && width * height == count)
        write_pictures(out, report, width, height, inputs);
    else
        write_rows(out, report, inputs);
    html_end_section(out);
    free(inputs);
}
