/* The order of the trials, and what the caller sees of them. */
#include <math.h>
#include <stdlib.h>

#include "runtime/sweep/sweep.h"

struct standing snni_standing(const struct runs *runs)
{
    const uint32_t done = snni_runs_epochs_done(runs);
    struct standing standing = {.epochs_done = done,
                                .share_done = (double)done / runs->recipes[0]->epochs,
                                .best = snni_runs_best(runs)};
    standing.best.seconds = NAN;
    if (snni_runs_have_ended(runs)) {
        standing.state = snni_runs_stopped_early(runs) ? SNN_TRIAL_STOPPED_EARLY : SNN_TRIAL_FINISHED;
        standing.share_done = 1;
    }
    return standing;
}

/* The `index`-th thing that trials are compared by. Less is better, and NaN is the worst. */
static double sort_key(const struct trial *trial, int index)
{
    const struct standing *standing = &trial->ranked;
    const snn_progress *best = &standing->best;
    const double sort_keys[] = {standing->state == SNN_TRIAL_DIVERGED,
                                trial->by_loss ? 0 : -best->valid_accuracy, -best->valid_r2, best->valid_loss,
                                best->loss};
    return index && (!best->epoch || isnan(sort_keys[index])) ? INFINITY : sort_keys[index];
}

enum { SORT_KEYS = 5 };

static int compare(const void *left, const void *right)
{
    const struct trial *a = *(struct trial *const *)left, *b = *(struct trial *const *)right;
    for (int i = 0; i < SORT_KEYS; i++) {
        const double of_a = sort_key(a, i), of_b = sort_key(b, i);
        if (of_a != of_b)
            return of_a < of_b ? -1 : 1;
    }
    return (a > b) - (a < b);
}

static snn_trial show(const snn_sweep *sweep, const struct trial *trial)
{
    const struct standing *standing = &trial->ranked;
    const bool diverged = standing->state == SNN_TRIAL_DIVERGED;
    return (snn_trial){.index = (size_t)(trial - sweep->trials),
                       .setting_count = sweep->axis_count,
                       .names = sweep->names,
                       .values = trial->values,
                       .state = standing->state,
                       .epochs_done = standing->epochs_done,
                       .epochs = trial->recipe.epochs,
                       .share_done = standing->share_done,
                       .best = standing->best.epoch ? &standing->best : NULL,
                       .path = diverged ? NULL : trial->path,
                       .reason = diverged ? standing->reason : NULL};
}

void snni_sweep_rank(snn_sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++) {
        struct trial *trial = sweep->ranking[i] = &sweep->trials[i];
        trial->ranked = trial->standing;
        trial->by_loss = sweep->by_loss;
        trial->shown = show(sweep, trial);
    }
    qsort(sweep->ranking, sweep->count, sizeof(struct trial *), compare);
}

const snn_trial *snn_sweep_trial(const snn_sweep *sweep, size_t place)
{
    return sweep && place < sweep->count ? &sweep->ranking[place]->shown : NULL;
}
