/* Chooses a stage's lookups, on the sample. Every column of many categories gets one. A number or a day gets
 * one by its exact value, and a pair of columns one by both, if that explains what is left of the targets
 * once each column has had its smooth, additive say. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/fit/lookups.h"

/* These did best on 22 public tables. */
enum {
    FEW_CATEGORIES = 8, /* that one-hot inputs serve as well */
    COARSE_CELLS = 16,
    ROWS_PER_VALUE = 8, /* on average, for a number to be tried by its exact value */
    MOST_PARTNERS = 10, /* of each sort, from which pairs are made */
    MOST_CHOSEN = 16,   /* exact values and pairs */
    LEAST_GAIN = 3,     /* a correlation with the residual, in standard errors */
    CATEGORY_SMOOTHING = 10,
    CHOSEN_SMOOTHING = 5,
    ADDITIVE_SMOOTHING = 20,
    TRIAL_SMOOTHING = 10,
    ADDITIVE_ROUNDS = 3,
};

enum { MOST_PAIRS = 3 * MOST_PARTNERS * MOST_PARTNERS, BUCKETS_PER_ROW = 4 };

/* A way to group the rows by one column. */
struct grouping {
    struct lookup_axis axis;
    size_t groups; /* in the sample; 0 where the column has no such grouping */
};

struct candidate {
    struct grouping coarse, exact; /* a column of categories has the first alone */
    bool categories, chosen;
};

struct pair {
    struct lookup_axis axes[2];
    double gain;
};

/* The rows of a group are summed in a bucket, by a hash. That a few groups share one hardly moves a gain. */
struct choice {
    const struct subsample *sample;
    uint32_t columns, signals;
    struct candidate *candidates; /* [column] */
    float *residuals;             /* [row][signal] */
    uint32_t *bucket_of;          /* [row] */
    float *buckets;               /* [bucket][signals + 1]: the sums, and the count; zeros between uses */
    size_t bucket_count;
    struct lookup *lookups;
    size_t lookup_count, chosen;
};

/* ---- Grids ---- */

/* The cells are a power of ten wide, and start between decimals, so a float and a double find the same one.
 */
static struct grouping exact_grid(uint32_t column, struct sorted distinct, bool days)
{
    const double least = quantile(distinct, 0), range = quantile(distinct, 1) - least;
    double gap = range;
    for (size_t i = 1; i < distinct.count; i++)
        gap = fmin(gap, distinct.at[i] - distinct.at[i - 1]);
    const double scale = days ? 1 : pow(10, -floor(log10(1.1 * fmax(gap, 10 * range / MOST_AXIS_CELLS))));
    struct grouping grid = {{days ? floor(least) : least - 0.37 / scale, scale, column, MOST_AXIS_CELLS}, 1};
    for (size_t i = 1; i < distinct.count; i++)
        grid.groups += axis_cell(&grid.axis, distinct.at[i]) != axis_cell(&grid.axis, distinct.at[i - 1]);
    return grid;
}

static struct grouping coarse_grid(uint32_t column, struct ranking ranking)
{
    if (ranking.distinct.count <= COARSE_CELLS)
        return exact_grid(column, ranking.distinct, false);
    const double tail = 1.0 / COARSE_CELLS;
    const struct sorted values =
        quantile(ranking.all, 0.25) < quantile(ranking.all, 0.75) ? ranking.all : ranking.distinct;
    const double low = quantile(values, tail), cell = (quantile(values, 1 - tail) - low) / (COARSE_CELLS - 2);
    return (struct grouping){{low + cell / (10 * PI), 1 / cell, column, COARSE_CELLS - 2}, COARSE_CELLS};
}

static struct candidate candidate_of(const struct subsample *sample, const struct column *column,
                                     uint32_t index)
{
    if (has_categories(column))
        return (struct candidate){{{0, 1, index, column->category_count}, column->category_count},
                                  .categories = true};
    const struct ranking ranking = snni_subsample_rank(sample, index);
    if (ranking.distinct.count < 2)
        return (struct candidate){0};
    const bool days = column->kind == COLUMN_DATE && quantile(ranking.all, 1) - quantile(ranking.all, 0) > 1;
    struct candidate candidate = {coarse_grid(index, ranking),
                                  .exact = exact_grid(index, ranking.distinct, days)};
    if (!isnormal(candidate.coarse.axis.scale) || !isnormal(candidate.exact.axis.scale))
        return (struct candidate){0};
    if (candidate.exact.groups <= COARSE_CELLS || candidate.exact.groups > sample->rows / ROWS_PER_VALUE)
        candidate.exact.groups = 0;
    return candidate;
}

static struct pair alone(struct lookup_axis axis)
{
    return (struct pair){.axes = {axis, {.column = axis.column}}};
}

/* ---- Residuals ---- */

static float *bucket_at(const struct choice *job, size_t row)
{
    return job->buckets + (size_t)job->bucket_of[row] * (job->signals + 1);
}

static void sum_groups(const struct choice *job, const struct pair *pair)
{
    const double *first = sample_column(job->sample, pair->axes[0].column);
    const double *second = sample_column(job->sample, pair->axes[1].column);
    for (size_t row = 0; row < job->sample->rows; row++) {
        const struct lookup_key key = {
            {axis_cell(&pair->axes[0], first[row]), axis_cell(&pair->axes[1], second[row])}};
        job->bucket_of[row] = (uint32_t)((uint64_t)key_hash(key) * job->bucket_count >> 32);
        float *bucket = bucket_at(job, row);
        for (uint32_t i = 0; i < job->signals; i++)
            bucket[i] += job->residuals[row * job->signals + i];
        bucket[job->signals]++;
    }
}

static void clear_groups(const struct choice *job)
{
    memset(job->buckets, 0, job->bucket_count * (job->signals + 1) * sizeof(float));
}

/* How well a row's residual follows the mean of the others in its group. Takes `share` of that mean away. */
static double explain(const struct choice *job, const struct pair *pair, float share)
{
    sum_groups(job, pair);
    double product = 0, mean_squares = 0, squares = 0;
    for (size_t row = 0; row < job->sample->rows; row++) {
        const float *bucket = bucket_at(job, row), factor = 1 / (bucket[job->signals] - 1 + TRIAL_SMOOTHING);
        float *residual = job->residuals + row * job->signals;
        for (uint32_t i = 0; i < job->signals; i++) {
            const float mean = (bucket[i] - residual[i]) * factor;
            product += mean * residual[i];
            mean_squares += mean * mean;
            squares += residual[i] * residual[i];
            residual[i] -= share * mean;
        }
    }
    clear_groups(job);
    return product > 0 ? product * sqrt((double)job->sample->rows / (mean_squares * squares)) : 0;
}

static void remove_additive_effect(const struct choice *job, struct lookup_axis axis)
{
    const struct pair pair = alone(axis);
    sum_groups(job, &pair);
    for (size_t row = 0; row < job->sample->rows; row++) {
        const float *bucket = bucket_at(job, row), factor = 1 / (bucket[job->signals] + ADDITIVE_SMOOTHING);
        for (uint32_t i = 0; i < job->signals; i++)
            job->residuals[row * job->signals + i] -= bucket[i] * factor;
    }
    clear_groups(job);
}

/* Centres the signals, and gives those of a regression one size. */
static void start_residuals(const struct choice *job, bool classes)
{
    const size_t rows = job->sample->rows;
    for (uint32_t i = 0; i < job->signals; i++) {
        const double *targets = sample_column(job->sample, job->columns + (classes ? 0 : i));
        double mean = 0, variance = 0;
        for (size_t row = 0; row < rows; row++)
            mean += (classes ? class_signal(targets[row], i) : targets[row]) / (double)rows;
        for (size_t row = 0; row < rows; row++)
            variance += (targets[row] - mean) * (targets[row] - mean) / (double)rows;
        const double scale = variance > 0 ? 1 / sqrt(variance) : 0;
        for (size_t row = 0; row < rows; row++)
            job->residuals[row * job->signals + i] =
                (float)(classes ? class_signal(targets[row], i) - mean : (targets[row] - mean) * scale);
    }
}

/* ---- The choice ---- */

static void add_lookup(struct choice *job, struct pair pair, uint32_t smoothing)
{
    job->lookups[job->lookup_count++] =
        (struct lookup){{pair.axes[0], pair.axes[1]}, .versions = 1, .smoothing = smoothing};
}

static bool has_many_categories(const struct candidate *candidate)
{
    return candidate->categories && candidate->coarse.groups > FEW_CATEGORIES;
}

static void choose_exact_values(struct choice *job)
{
    for (struct candidate *it = job->candidates; it < job->candidates + job->columns; it++) {
        const struct pair pair = alone(it->exact.axis);
        if (!it->exact.groups || job->chosen == MOST_CHOSEN || explain(job, &pair, 0) <= LEAST_GAIN)
            continue;
        explain(job, &pair, 1);
        add_lookup(job, pair, CHOSEN_SMOOTHING);
        it->chosen = true;
        job->chosen++;
    }
}

/* Keeps the MOST_PARTNERS with the most groups, and of equal ones the first. */
static void add_partner(struct grouping *partners, size_t *count, struct grouping grouping)
{
    size_t at = *count;
    for (; at > 0 && partners[at - 1].groups < grouping.groups; at--)
        if (at < MOST_PARTNERS)
            partners[at] = partners[at - 1];
    if (at < MOST_PARTNERS)
        partners[at] = grouping;
    *count = smaller(*count + 1, MOST_PARTNERS);
}

/* Each pair has a column of many values, since the network itself can cross the others. */
static size_t list_pairs(const struct choice *job, struct pair *pairs)
{
    enum { MANY, FEW, NUMBERS, SORTS };
    struct grouping partners[SORTS][MOST_PARTNERS];
    size_t counts[SORTS] = {0}, count = 0;
    for (const struct candidate *it = job->candidates; it < job->candidates + job->columns; it++) {
        const int sort = has_many_categories(it) ? MANY : it->categories ? FEW : NUMBERS;
        if (it->coarse.groups > 1)
            add_partner(partners[sort], &counts[sort], it->coarse);
        if (it->chosen)
            add_partner(partners[MANY], &counts[MANY], it->exact);
    }
    for (size_t i = 0; i < counts[MANY]; i++)
        for (int sort = 0; sort < SORTS; sort++)
            for (size_t j = sort == MANY ? i + 1 : 0; j < counts[sort]; j++)
                if (partners[MANY][i].axis.column != partners[sort][j].axis.column)
                    pairs[count++] = (struct pair){.axes = {partners[MANY][i].axis, partners[sort][j].axis}};
    return count;
}

/* The best come first, and each must still gain once half of what the earlier ones explain is gone. */
static void choose_pairs(struct choice *job)
{
    struct pair pairs[MOST_PAIRS];
    const size_t count = list_pairs(job, pairs);
    for (size_t i = 0; i < count; i++)
        pairs[i].gain = explain(job, &pairs[i], 0);
    for (size_t tried = 0; count && tried < 2 * (size_t)MOST_CHOSEN && job->chosen < MOST_CHOSEN; tried++) {
        struct pair *best = pairs;
        for (struct pair *pair = pairs; pair < pairs + count; pair++)
            best = pair->gain > best->gain ? pair : best;
        if (best->gain <= LEAST_GAIN)
            return;
        best->gain = 0;
        if (explain(job, best, 0) <= LEAST_GAIN)
            continue;
        explain(job, best, 0.5F);
        add_lookup(job, *best, CHOSEN_SMOOTHING);
        job->chosen++;
    }
}

static void choose(struct choice *job, const struct links *links)
{
    bool any_exact = false;
    for (uint32_t i = 0; i < job->columns; i++) {
        const struct candidate *it = &job->candidates[i];
        job->candidates[i] = candidate_of(job->sample, links->at[i].column, i);
        any_exact |= it->exact.groups > 0;
        if (has_many_categories(it))
            add_lookup(job, alone(it->coarse.axis), CATEGORY_SMOOTHING);
    }
    if (!any_exact && !job->lookup_count)
        return;
    start_residuals(job, links->data->task == SNN_TASK_CLASSIFY);
    for (int round = 0; round < ADDITIVE_ROUNDS; round++)
        for (uint32_t i = 0; i < job->columns; i++)
            if (job->candidates[i].coarse.groups > 1)
                remove_additive_effect(job, job->candidates[i].coarse.axis);
    choose_exact_values(job);
    choose_pairs(job);
}

snn_status snni_append_lookups(struct schema *schema, const struct training_rows *rows,
                               const struct subsample *sample)
{
    const uint32_t columns = rows->links->inputs, signals = signal_count(rows->links);
    const size_t bucket_count = BUCKETS_PER_ROW * sample->rows;
    struct choice job = {
        .sample = sample,
        .columns = columns,
        .signals = signals,
        .candidates = snni_allocate(columns, sizeof *job.candidates),
        .residuals = snni_allocate(sample->rows, signals * sizeof(float)),
        .bucket_of = snni_allocate(sample->rows, sizeof(uint32_t)),
        .buckets = snni_allocate(bucket_count, (signals + 1) * sizeof(float)),
        .bucket_count = bucket_count,
        .lookups = snni_allocate((size_t)columns + MOST_CHOSEN, sizeof *job.lookups),
    };
    snn_status status = SNN_ERROR_MEMORY;
    if (job.candidates && job.residuals && job.bucket_of && job.buckets && job.lookups) {
        choose(&job, rows->links);
        status = snni_tabulate(schema, rows, job.lookups, job.lookup_count, signals + 1);
    }
    free(job.candidates);
    free(job.residuals);
    free(job.bucket_of);
    free(job.buckets);
    free(job.lookups);
    return status;
}
