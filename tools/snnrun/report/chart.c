#include "tools/snnrun/report/chart.h"

#include <math.h>

#include "tools/snnrun/report/html.h"

/* The drawing, and the edges of the plot within it. */
enum { WIDTH = 500, HEIGHT = 320, LEFT = 72, RIGHT = 484, TOP = 10, BOTTOM = 276 };

enum { TICKS_WANTED = 6, MOST_TICKS = 16, LOG_FROM_RATIO = 30 };

void axis_include(struct axis *axis, double value)
{
    if (!isfinite(value))
        return;
    axis->low = axis->has_values ? fmin(axis->low, value) : value;
    axis->high = axis->has_values ? fmax(axis->high, value) : value;
    axis->has_values = true;
}

/* Chooses the scale, and leaves a margin. From here on `low` and `high` of a logarithmic axis are exponents.
 */
static void settle(struct axis *axis)
{
    axis->is_log = axis->may_log && axis->low > 0 && axis->high > LOG_FROM_RATIO * axis->low;
    if (axis->is_log) {
        axis->low = log10(axis->low);
        axis->high = log10(axis->high);
    }
    const double span = axis->high - axis->low;
    const double margin = span > 0 ? span / 30 : fmax(fabs(axis->low) / 10, 0.1);
    axis->low -= margin;
    axis->high += margin;
}

static double place(const struct axis *axis, double value, double start, double end)
{
    return start +
           (end - start) * ((axis->is_log ? log10(value) : value) - axis->low) / (axis->high - axis->low);
}

static struct point project(const struct chart *chart, struct point point)
{
    return (struct point){place(&chart->x, point.x, LEFT, RIGHT), place(&chart->y, point.y, BOTTOM, TOP)};
}

/* 1, 2 or 5 times a power of ten. */
static double tick_step(const struct axis *axis)
{
    const double rough = (axis->high - axis->low) / TICKS_WANTED;
    const double power = pow(10, floor(log10(rough))), leading = rough / power;
    const double step = power * (leading < 1.5 ? 1 : leading < 3.2 ? 2 : leading < 7 ? 5 : 10);
    return fmax(step, axis->whole ? 1 : axis->is_log ? 0.5 : 0);
}

/* Half a decade is taken to end at 3. */
static double tick_value(const struct axis *axis, double position)
{
    return axis->is_log ? pow(10, floor(position)) * (position > floor(position) ? 3 : 1) : position;
}

static void draw_ticks(const struct chart *chart, const struct axis *axis)
{
    const double step = tick_step(axis), first = ceil(axis->low / step);
    for (int i = 0; i < MOST_TICKS && (first + i) * step <= axis->high; i++) {
        const double value = tick_value(axis, (first + i) * step);
        const struct point at = project(chart, (struct point){value, value});
        if (axis == &chart->x)
            fprintf(
                chart->out,
                "<path class=\"rule\" d=\"M%.1f %dV%d\"/><text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">",
                at.x, TOP, BOTTOM, at.x, BOTTOM + 18);
        else
            fprintf(chart->out,
                    "<path class=\"rule\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">",
                    LEFT, at.y, RIGHT, LEFT - 8, at.y + 4);
        fprintf(chart->out, "%.12g</text>\n", value);
    }
}

void chart_begin(struct chart *chart)
{
    settle(&chart->x);
    settle(&chart->y);
    fprintf(chart->out, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %d %d\">", WIDTH, HEIGHT);
    html_element(chart->out, "title", phrase("%s against %s", chart->y.title, chart->x.title).text);
    draw_ticks(chart, &chart->x);
    draw_ticks(chart, &chart->y);
    html_element(chart->out,
                 phrase("text x=\"%d\" y=\"%d\" text-anchor=\"middle\"", (LEFT + RIGHT) / 2, HEIGHT - 4).text,
                 chart->x.title);
    html_element(
        chart->out,
        phrase("text transform=\"translate(11 %d) rotate(-90)\" text-anchor=\"middle\"", (TOP + BOTTOM) / 2)
            .text,
        chart->y.title);
}

void chart_end(const struct chart *chart)
{
    fputs("</svg>\n", chart->out);
}

void chart_line(const struct chart *chart, const char *colour, const struct point *points, size_t count)
{
    if (count == 1)
        chart_dots(chart, colour, points, count);
    fprintf(chart->out, "<polyline class=\"line %s\" points=\"", colour);
    for (size_t i = 0; i < count; i++) {
        const struct point at = project(chart, points[i]);
        if (isfinite(at.y))
            fprintf(chart->out, "%.1f,%.1f ", at.x, at.y);
    }
    fputs("\"/>\n", chart->out);
}

/* A dot is a stroke of no length with round ends. The more there are, the fainter each is. */
void chart_dots(const struct chart *chart, const char *colour, const struct point *points, size_t count)
{
    fprintf(chart->out, "<g class=\"dots %s\" stroke-opacity=\"%.2f\">", colour,
            fmin(1, 0.1 + 8 / sqrt((double)count)));
    for (size_t i = 0; i < count; i++) {
        const struct point at = project(chart, points[i]);
        if (isfinite(at.x) && isfinite(at.y))
            fprintf(chart->out, "<path d=\"M%.1f %.1fh0\"/>", at.x, at.y);
    }
    fputs("</g>\n", chart->out);
}

void chart_guide(const struct chart *chart, struct point from, struct point to)
{
    from = project(chart, from);
    to = project(chart, to);
    fprintf(chart->out, "<path class=\"guide\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", from.x, from.y, to.x, to.y);
}
