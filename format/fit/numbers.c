#include "format/fit/numbers.h"

#include <float.h>
#include <stdlib.h>

#include "format/base/numeric.h"

enum {
    WIDEST_GAP = 3,     /* between ordinary values, in their ranges: for normal ones, some 20 deviations */
    FEW_VALUES = 8,     /* below which a range says less of the next value, and the gap may be wider */
    FARTHEST_TAIL = 30, /* in lengths of the shortest half: 40 deviations */
    DECADE_RATIO = 8,   /* between the 5%, 50% and 95% magnitudes, from which logarithms serve better */
    LIMIT_FACTOR = 2,   /* an input may lie so many times as far out as any ordinary one in training */
    FEW_ROUNDINGS = 16, /* different values that rounding makes of one */
};

#define MISTAKES_LIMIT_FACTOR 1.05F

/* These did best on 22 public tables. */
#define SMOOTH_BOUND 3.0F /* in interquartile ranges */
#define BIN_GAIN 0.3F     /* for up to TUNED_BINS; it falls to 0.25 for three times as many */
enum { TUNED_BINS = 16 };

/* ---- Shapes ---- */

/* Between some different values and a next one that is ordinary too. */
static double widest_gap(double range, size_t values)
{
    return WIDEST_GAP * range * fmax((double)FEW_VALUES / (double)values, 1);
}

/* Starts from the shortest half of the different values, which a code for "missing" cannot join however often
 * it occurs, and grows that until a wide gap or a long tail. */
static struct sorted ordinary_values(struct sorted distinct)
{
    const double *at = distinct.at;
    const size_t half = larger((distinct.count - 1) / 2, 1);
    size_t first = 0;
    for (size_t i = 1; i + half < distinct.count; i++)
        first = at[i + half] - at[i] < at[first + half] - at[first] ? i : first;
    size_t last = first + half;
    const double tail = FARTHEST_TAIL * (at[last] - at[first]), low = at[first] - tail,
                 high = at[last] + tail;
    for (;;) {
        const double gap = widest_gap(at[last] - at[first], last + 1 - first);
        if (first > 0 && at[first - 1] >= fmax(low, at[first] - gap))
            first--;
        else if (last + 1 < distinct.count && at[last + 1] <= fmin(high, at[last] + gap))
            last++;
        else
            return (struct sorted){at + first, last + 1 - first};
    }
}

/* Whole numbers have not been rounded. Beside 0, a double's rounding is all that can be told from data. */
static bool differ_by_rounding(struct sorted distinct)
{
    const double least = quantile(distinct, 0), most = quantile(distinct, 1);
    const double size = fmax(fabs(least), fabs(most));
    bool whole = true, zero = false;
    for (size_t i = 0; i < distinct.count; i++) {
        whole &= distinct.at[i] == floor(distinct.at[i]);
        zero |= distinct.at[i] == 0;
    }
    const bool few = distinct.count <= FEW_ROUNDINGS;
    return !whole && (most - least <= size * (few ? 32 * FLT_EPSILON : 512 * DBL_EPSILON) ||
                      (zero && size < 4096 * DBL_EPSILON));
}

/* The magnitude from which on a column is to be taken by its logarithm, or 0. */
static double unit_of_decades(struct sorted magnitudes)
{
    if (magnitudes.count < 4)
        return 0;
    const double middle = quantile(magnitudes, 0.5);
    const bool spans = middle > DECADE_RATIO * quantile(magnitudes, 0.05) &&
                       quantile(magnitudes, 0.95) > DECADE_RATIO * middle;
    return spans ? fmax(quantile(magnitudes, 0.01) / 4, quantile(magnitudes, 1) * 1e-30) : 0;
}

struct shape snni_shape_of(const struct subsample *sample, uint32_t column)
{
    struct shape shape = UNKNOWN_SHAPE;
    shape.unit = unit_of_decades(snni_subsample_rank_magnitudes(sample, column).distinct);
    const struct ranking ranking = snni_subsample_rank(sample, column);
    if (ranking.distinct.count < 2)
        return shape;
    shape.nearly_constant = differ_by_rounding(ranking.distinct);
    if (shape.unit || shape.nearly_constant)
        return shape;

    struct sorted ordinary = ordinary_values(ranking.distinct);
    const size_t wild_values = ranking.distinct.count - ordinary.count;
    const size_t wild_rows =
        ranking.all.count -
        snni_sorted_between(ranking.all, quantile(ordinary, 0), quantile(ordinary, 1)).count;
    const bool mistakes = wild_values <= 1 || wild_rows <= ranking.all.count / 100;
    if (differ_by_rounding(ordinary) || (!mistakes && wild_values > ranking.distinct.count / 4))
        ordinary = ranking.distinct; /* they are clusters */
    else if (!mistakes) {            /* a heavy tail, whose values must stay apart */
        shape.center = quantile(ordinary, 0.5);
        shape.unit = 2 * (quantile(ordinary, 0.9) - quantile(ordinary, 0.1));
    }
    const double gap = widest_gap(quantile(ordinary, 1) - quantile(ordinary, 0), ordinary.count);
    shape.low = quantile(ordinary, 0) - gap;
    shape.high = quantile(ordinary, 1) + gap;
    return shape;
}

/* ---- One input ---- */

void snni_summary_add(struct summary *summary, double value)
{
    if (isnan(value)) {
        summary->missing++;
        return;
    }
    if (summary->uses)
        summary->uses[(uint32_t)value]++;
    summary->fractional |= !(fabs(value) <= 0x1p24) || value != (int32_t)value;
    if (is_outside(&summary->shape, value)) {
        summary->wild++;
        return;
    }
    if (!summary->count++)
        summary->origin = summary->least = summary->most = value;
    summary->least = value < summary->least ? value : summary->least;
    summary->most = value > summary->most ? value : summary->most;
    summary->sum += value - summary->origin;
    summary->squares += (value - summary->origin) * (value - summary->origin);
}

struct column_op snni_standard_op(const struct summary *summary, uint32_t column)
{
    const double count = (double)larger(summary->count, 1), shift = summary->sum / count;
    const double mean = summary->origin + shift, variance = summary->squares / count - shift * shift;
    const double deviation = !isfinite(variance) ? NAN : variance > 0 ? sqrt(variance) : 1;
    return (struct column_op){COLUMN_OP_SCALE,
                              column,
                              .width = 1,
                              .offset = mean,
                              .scale = 1 / deviation,
                              .fill = mean,
                              .whole = !summary->fractional};
}

static bool is_constant(const struct summary *summary)
{
    const double ends[] = {summary->least, summary->most};
    return summary->least == summary->most ||
           (summary->shape.nearly_constant && differ_by_rounding((struct sorted){ends, 2}));
}

/* A mistake far out would bend a network that takes the column as it is. A code for "missing", which is more
 * frequent, must stand apart. */
static void set_limit(struct column_op *op, const struct summary *summary, bool smooth)
{
    const bool mistakes = !smooth && summary->wild && summary->wild <= 1 + summary->count / 100;
    op->limit = (mistakes ? MISTAKES_LIMIT_FACTOR : LIMIT_FACTOR) *
                fmaxf(fabsf(unlimited_value(op, summary->least)), fabsf(unlimited_value(op, summary->most)));
}

static struct column_op logarithm(struct column_op op, const struct shape *shape, struct sorted values)
{
    op.kind = COLUMN_OP_LOG;
    op.offset = shape->center;
    op.scale = 1 / shape->unit;
    op.fill = quantile(values, 0.5);
    op.gain = 1;
    struct summary logarithms = {.shape = UNKNOWN_SHAPE};
    for (size_t i = 0; i < values.count; i++)
        snni_summary_add(&logarithms, within_limit(unlimited_value(&op, values.at[i]), logf(FLT_MAX)));
    const struct column_op standard = snni_standard_op(&logarithms, op.column);
    op.gain = (float)standard.scale;
    op.shift = (float)(-standard.offset * standard.scale);
    op.limit = (float)(LIMIT_FACTOR * standard.scale *
                       fmax(logarithms.most - standard.offset, standard.offset - logarithms.least));
    return op;
}

static struct sorted ordinary_part(struct sorted values, const struct summary *summary)
{
    return snni_sorted_between(values, summary->shape.low, summary->shape.high);
}

struct column_op snni_robust_op(const struct summary *summary, const struct subsample *sample,
                                uint32_t column, bool smooth)
{
    struct column_op op = snni_standard_op(summary, column);
    if (is_constant(summary)) {
        op.scale = 0;
        return op;
    }
    if (summary->shape.unit)
        return logarithm(op, &summary->shape, snni_subsample_rank(sample, column).all);

    /* Only a stage that never met its limit may be taken for a linear one. */
    if (smooth || summary->wild)
        op.kind = COLUMN_OP_CLIP;
    const struct sorted values =
        smooth ? ordinary_part(snni_subsample_rank(sample, column).all, summary) : (struct sorted){0};
    if (values.count) {
        const double spread = quantile(values, 0.75) - quantile(values, 0.25);
        op.offset = op.fill = quantile(values, 0.5);
        op.scale = spread * op.scale > 1e-3 ? 1 / spread : op.scale;
    }
    op.gain = smooth ? 1 / SMOOTH_BOUND : 0;
    set_limit(&op, summary, smooth);
    return op;
}

/* ---- Bins ---- */

/* Adds `more` quantiles, from the least value to the greatest. Returns how many different edges there are. */
static size_t add_edges(double *edges, size_t count, struct sorted values, size_t more)
{
    for (size_t i = 0; i < more; i++)
        edges[count + i] = quantile(values, (double)i / (double)(more - 1));
    qsort(edges, count + more, sizeof *edges, compare_doubles);
    size_t kept = 1;
    for (size_t i = 1; i < count + more; i++)
        if (edges[i] != edges[kept - 1])
            edges[kept++] = edges[i];
    return kept;
}

/* Scales the operation so that the narrowest bin is 1 wide, which tells exports how exact a value must be. */
static void fill_bins(struct column_op *op, float *table, const double *edges, struct sorted values)
{
    const uint32_t bins = op->width;
    double narrowest = INFINITY;
    for (uint32_t i = 0; i < bins; i++)
        narrowest = fmin(narrowest, edges[i + 1] - edges[i]);
    op->scale = 1 / fmax(narrowest, (edges[bins] - edges[0]) * 1e-30);
    for (uint32_t i = 0; i < bins; i++) {
        table[BIN_STARTS * bins + i] = (float)standard_score(op, edges[i]);
        table[BIN_SLOPES * bins + i] = (float)(1 / fmax((edges[i + 1] - edges[i]) * op->scale, 1));
    }
    size_t passed = 0;
    for (uint32_t i = 0; i < bins; i++) {
        double sum = 0;
        for (; values.at[passed] < edges[i + 1]; passed++)
            sum += (values.at[passed] - edges[i]) / (edges[i + 1] - edges[i]);
        sum += (double)(values.count - passed);
        table[BIN_MEANS * bins + i] = (float)(op->gain * sum / (double)values.count);
    }
}

snn_status snni_append_bins(struct schema *schema, const struct summary *summary,
                            const struct subsample *sample, uint32_t column, uint32_t bins)
{
    if (bins < 2 || is_constant(summary))
        return SNN_OK;
    const struct ranking ranking = snni_subsample_rank(sample, column);
    const struct sorted values = ordinary_part(ranking.all, summary);
    const struct sorted distinct = ordinary_part(ranking.distinct, summary);
    if (distinct.count < 3)
        return SNN_OK;

    /* Ties merge edges, and the different values then give more. */
    double edges[MAX_BINS + 3];
    size_t count = add_edges(edges, 0, values, bins + 1);
    if (count <= bins)
        count = add_edges(edges, count, distinct, bins + 3 - count);

    const double median = quantile(values, 0.5);
    struct column_op op = {COLUMN_OP_BINS,
                           column,
                           .width = (uint32_t)count - 1,
                           .offset = summary->shape.unit ? summary->shape.center : median,
                           .fill = median,
                           .gain = BIN_GAIN *
                                   powf((float)TUNED_BINS / (float)larger(count - 1, TUNED_BINS), 1.0F / 6),
                           .whole = !summary->fractional};
    float table[BIN_ARRAYS * (MAX_BINS + 2)];
    fill_bins(&op, table, edges, values);
    return snni_stage_append(schema, op, table, (size_t)BIN_ARRAYS * op.width);
}

/* ---- Dates, which count days from 1899-12-30 ---- */

snn_status snni_append_calendar(struct schema *schema, const struct summary *summary, uint32_t column)
{
    enum { HOURS = 24, WEEKDAYS = 7, MONTHS = 12, FIRST_MONDAY = 2 };
    const double year = 365.2425, span = summary->most - summary->least;
    const bool time_of_day = summary->least >= 0 && summary->most <= 1;
    const struct {
        bool wanted;
        struct column_op op;
    } cycles[] = {
        {summary->fractional && (span >= 1 || time_of_day), {COLUMN_OP_CYCLE, .width = HOURS, .scale = 1}},
        {span >= 2 * WEEKDAYS, {COLUMN_OP_WEEKDAY, .width = WEEKDAYS, .offset = FIRST_MONDAY, .scale = 1}},
        {span >= year, {COLUMN_OP_CYCLE, .width = MONTHS, .scale = 1 / year}},
    };
    for (size_t i = 0; i < COUNT_OF(cycles); i++) {
        struct column_op op = cycles[i].op;
        op.column = column;
        op.fill = NAN;
        op.whole = !summary->fractional;
        TRY(cycles[i].wanted ? snni_stage_append(schema, op, NULL, 0) : SNN_OK);
    }
    return SNN_OK;
}
