#include "runtime/input/metrics.h"

#include "format/base/memory.h"
#include "format/base/numeric.h"

struct spread_sums {
    struct spread *spreads;
    uint32_t width;
    size_t rows;
};

static void add_to_means(void *user, const float *targets, double weight)
{
    struct spread_sums *job = user;
    job->rows += weight > 0;
    for (uint32_t i = 0; weight > 0 && i < job->width; i++)
        job->spreads[i].mean += targets[i];
}

static void add_deviations(void *user, const float *targets, double weight)
{
    const struct spread_sums *job = user;
    for (uint32_t i = 0; weight > 0 && i < job->width; i++) {
        const double deviation = targets[i] - job->spreads[i].mean;
        job->spreads[i].squares += deviation * deviation;
    }
}

snn_status snni_find_spreads(const struct feed *feed, struct row_set rows, struct spread **spreads)
{
    *spreads = snni_allocate(feed->objective.outputs, sizeof **spreads);
    if (!*spreads)
        return SNN_ERROR_MEMORY;
    struct spread_sums job = {*spreads, feed->objective.outputs, 0};
    TRY(snni_feed_visit(feed, rows, add_to_means, &job));
    for (uint32_t i = 0; i < job.width; i++)
        job.spreads[i].mean /= (double)larger(job.rows, 1);
    return snni_feed_visit(feed, rows, add_deviations, &job);
}

void snni_add_squared_errors(const struct answered *answered, uint32_t width, double *squared_errors)
{
    const struct examples *examples = answered->examples;
    for (size_t row = 0; row < examples->count; row++) {
        const size_t example = subset_row(examples, row);
        if (examples->weights && examples->weights[example] == 0)
            continue;
        const float *targets = examples->targets + example * width;
        for (uint32_t i = 0; i < width; i++) {
            const double error = (double)answered->outputs[row * width + i] - targets[i];
            squared_errors[i] += error * error;
        }
    }
}

double snni_r2(const struct spread *spreads, const double *squared_errors, uint32_t width)
{
    double total = 0;
    for (uint32_t i = 0; i < width; i++)
        total += spreads[i].squares > 0 ? 1 - squared_errors[i] / spreads[i].squares : squared_errors[i] == 0;
    return total / width;
}
