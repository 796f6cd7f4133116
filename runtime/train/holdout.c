/* A shuffled, stratified holdout that depends on the data and the fraction alone. */
#include "runtime/train/holdout.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/table/encode.h"
#include "kernels/random.h"

/* The rows of one class, or all rows of a regression. Both fields count down as rows are dealt. */
struct stratum {
    uint32_t rows, wanted;
};

static uint32_t stratum_of(const snn_dataset *data, size_t strata, size_t row)
{
    return strata > 1 ? snni_dataset_class_of(data, row) : 0;
}

/* Rounds the running total and not each share, so that many small classes still add up to the fraction. */
static uint32_t share_out(struct stratum *strata, size_t count, double fraction)
{
    uint32_t seen = 0, held = 0;
    for (struct stratum *stratum = strata; stratum < strata + count; stratum++) {
        if (stratum->rows == 0)
            continue;
        seen += stratum->rows;
        const uint32_t due = (uint32_t)lround(fraction * seen);
        stratum->wanted = (uint32_t)smaller(due - held, stratum->rows - 1);
        held += stratum->wanted;
    }
    return held;
}

/* Selection sampling: a row is taken with the chance wanted / rows, which makes every subset as likely. */
static void deal(const snn_dataset *data, struct stratum *strata, size_t count, const struct split *split)
{
    const uint32_t key = random_key(0, RANDOM_HOLDOUT, 0);
    uint32_t *train = split->rows, *held = split->rows + split->train_count;
    for (uint32_t row = 0; row < split->train_count + split->held_count; row++) {
        struct stratum *stratum = &strata[stratum_of(data, count, row)];
        const bool taken = (uint64_t)random_at(key, row) * stratum->rows >> 32 < stratum->wanted;
        *(taken ? held++ : train++) = row;
        stratum->wanted -= taken;
        stratum->rows--;
    }
}

snn_status snni_check_rows(const snn_dataset *data)
{
    const size_t rows = snn_dataset_rows(data);
    if (rows == 0)
        return snni_fail(SNN_ERROR_DATA, "the data has no rows");
    if (rows > INT32_MAX)
        return snni_fail(SNN_ERROR_LIMIT, "the data has %zu rows, and snn takes at most %d", rows, INT32_MAX);
    return SNN_OK;
}

snn_status snni_split(const snn_dataset *data, double fraction, struct split *split)
{
    const uint32_t rows = (uint32_t)snn_dataset_rows(data);
    *split = (struct split){.train_count = rows};
    if (fraction == 0)
        return SNN_OK;

    const size_t count = snn_dataset_task(data) == SNN_TASK_CLASSIFY ? snn_dataset_classes(data) : 1;
    struct stratum *strata = snni_allocate(count, sizeof *strata);
    if (!strata)
        return SNN_ERROR_MEMORY;
    for (uint32_t row = 0; row < rows; row++)
        strata[stratum_of(data, count, row)].rows++;
    split->held_count = share_out(strata, count, fmax(fraction, 1.0 / rows));
    split->train_count -= split->held_count;

    if (split->held_count)
        split->rows = snni_allocate(rows, sizeof *split->rows);
    if (split->rows)
        deal(data, strata, count, split);
    free(strata);
    return split->held_count && !split->rows ? SNN_ERROR_MEMORY : SNN_OK;
}
