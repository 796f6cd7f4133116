#include "runtime/evaluate/baseline.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/scan.h"

/* The classes are the data's own, since the model may lack the commonest. */
static void guess_commonest(struct scan *scan, const struct column *target, double *counts,
                            snn_scores *scores)
{
    double most = 0;
    while (scan_next(scan))
        most = fmax(most, ++counts[(uint32_t)stored_value(&scan->record, target)]);
    scores->baseline_accuracy = most / (double)scores->rows;
}

static void guess_means(struct scan *scan, const struct link *targets, double *sums, snn_scores *scores)
{
    const double rows = (double)scores->rows, values = rows * (double)scores->width;
    double squares = 0, absolutes = 0;
    while (scan_next(scan))
        for (size_t i = 0; i < scores->width; i++)
            sums[i] += linked_value(&targets[i], &scan->record);
    snni_scan_seek(scan, 0, scores->rows, NULL);
    while (scan_next(scan))
        for (size_t i = 0; i < scores->width; i++) {
            const double error = linked_value(&targets[i], &scan->record) - sums[i] / rows;
            squares += error * error;
            absolutes += fabs(error);
        }
    scores->baseline_rmse = sqrt(squares / values);
    scores->baseline_mae = absolutes / values;
}

snn_status snni_find_baselines(const struct links *links, struct row_set rows, snn_scores *scores)
{
    scores->baseline_accuracy = scores->baseline_rmse = scores->baseline_mae = NAN;
    if (!links->targets)
        return SNN_OK;
    const struct link *targets = links->at + links->inputs;
    double *tallies = snni_allocate(scores->width + targets->column->category_count, sizeof *tallies);
    if (!tallies)
        return SNN_ERROR_MEMORY;
    enum scanned blocks = SCAN_ANSWERS;
    for (uint32_t i = 0; i < links->targets; i++)
        blocks |= 1 << block_of(targets[i].column);
    struct scan scan;
    snni_scan_open(&scan, links->data, rows, blocks);
    if (scores->classes)
        guess_commonest(&scan, targets->column, tallies, scores);
    else
        guess_means(&scan, targets, tallies, scores);
    free(tallies);
    return snni_scan_close(&scan);
}
