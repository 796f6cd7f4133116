#include "runtime/evaluate/auc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum { BIN_BITS = 16 };

snn_status snni_auc_open(struct auc *auc, size_t rows, bool exact)
{
    exact |= rows <= 1 << BIN_BITS;
    const size_t bins = exact ? 0 : 1 << BIN_BITS;
    *auc = (struct auc){snni_allocate(exact ? rows : bins, sizeof *auc->ties), bins, exact};
    return auc->ties ? SNN_OK : SNN_ERROR_MEMORY;
}

/* Bins rise with their keys. */
static size_t bin_of(float key)
{
    uint32_t bits;
    memcpy(&bits, &key, sizeof bits);
    return (key < 0 ? ~bits : bits | 1U << 31) >> (32 - BIN_BITS);
}

void snni_auc_add(struct auc *auc, double key, bool second)
{
    key = isnan(key) ? INFINITY : key;
    struct tie *tie = &auc->ties[auc->exact ? auc->count++ : bin_of((float)key)];
    tie->key = key;
    tie->rows[second]++;
}

void snni_auc_finish(struct auc *auc, snn_target_scores *scores)
{
    if (auc->exact)
        qsort(auc->ties, auc->count, sizeof *auc->ties, compare_doubles);
    double above[2] = {0, 0}, ordered_pairs = 0, precisions = 0;
    for (size_t left = auc->count; left > 0;) {
        double tied[2] = {0, 0};
        for (const double key = auc->ties[left - 1].key; left > 0 && auc->ties[left - 1].key == key; left--) {
            tied[0] += auc->ties[left - 1].rows[0];
            tied[1] += auc->ties[left - 1].rows[1];
        }
        ordered_pairs += tied[0] * (above[1] + tied[1] / 2);
        above[0] += tied[0];
        above[1] += tied[1];
        precisions += tied[1] > 0 ? tied[1] * above[1] / (above[0] + above[1]) : 0;
    }
    const bool both = above[0] > 0 && above[1] > 0;
    scores->auc = both ? ordered_pairs / (above[0] * above[1]) : NAN;
    scores->average_precision = both ? precisions / above[1] : NAN;
}
