/* The holdout of a checkpoint that 1.0 wrote: a share of each class, drawn by lot. */
#include "runtime/input/holdout.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/dataset/scan.h"
#include "kernels/random.h"

/* The rows of one class, or all rows of a regression. Both fields count down as rows are dealt. */
struct stratum {
    uint32_t rows, wanted;
};

static uint32_t stratum_of(const struct scan *scan, size_t strata)
{
    return strata > 1 ? (uint32_t)stored_value(&scan->record, scan->data->target) : 0;
}

static snn_status count_rows(const snn_dataset *data, struct stratum *strata, size_t count)
{
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ANSWERS);
    while (scan_next(&scan))
        strata[stratum_of(&scan, count)].rows++;
    return snni_scan_close(&scan);
}

/* Rounds the running total and not each share, so that many small classes still add up to the fraction. */
static uint32_t share_out(struct stratum *strata, size_t count, double fraction)
{
    uint32_t seen = 0, held = 0;
    for (struct stratum *stratum = strata; stratum < strata + count; stratum++) {
        if (stratum->rows == 0)
            continue;
        seen += stratum->rows;
        const uint32_t due = (uint32_t)llround(fraction * seen);
        stratum->wanted = (uint32_t)smaller(due - held, stratum->rows - 1);
        held += stratum->wanted;
    }
    return held;
}

/* Selection sampling: a row is taken with the chance wanted / rows, which makes every subset as likely. */
static snn_status mark_rows(const snn_dataset *data, struct stratum *strata, size_t count,
                            struct marks *marks)
{
    const uint32_t key = random_key(0, RANDOM_HOLDOUT, 0);
    TRY(snni_marks_create(data->rows, marks));
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ANSWERS);
    for (uint32_t row = 0; scan_next(&scan); row++) {
        struct stratum *stratum = &strata[stratum_of(&scan, count)];
        const bool taken = (uint64_t)random_at(key, row) * stratum->rows >> 32 < stratum->wanted;
        snni_marks_put(marks, row, taken);
        stratum->wanted -= taken;
        stratum->rows--;
    }
    return snni_scan_close(&scan);
}

snn_status snni_draw_holdout(const snn_dataset *data, double fraction, struct marks *marks)
{
    const size_t count = larger(snn_dataset_classes(data), 1);
    struct stratum *strata = snni_allocate(count, sizeof *strata);
    if (!strata)
        return SNN_ERROR_MEMORY;
    snn_status status = count_rows(data, strata, count);
    if (status == SNN_OK && share_out(strata, count, fmax(fraction, 1.0 / (double)data->rows)))
        status = mark_rows(data, strata, count, marks);
    free(strata);
    return status;
}
