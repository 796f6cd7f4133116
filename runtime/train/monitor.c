/* Keeps the history, and watches it for the best epoch, a plateau and the end of patience. */
#include "runtime/train/monitor.h"

#include <math.h>

static const double PLATEAU_FACTOR = 0.5;

/* Epochs without progress after which the rate falls: soon enough to happen twice before an early stop. */
static uint32_t plateau_length(const struct recipe *recipe)
{
    return recipe->patience ? (recipe->patience + 2) / 3 : 5;
}

static void add_to_history(struct checkpoint *run, const snn_progress *record)
{
    const uint32_t stride = history_stride(record->epoch);
    if (stride != history_stride(record->epoch - 1))
        for (uint32_t i = 0; i < MAX_HISTORY / 2; i++)
            run->history[i] = run->history[2 * i + 1];
    if (record->epoch % stride == 0)
        run->history[record->epoch / stride - 1] = *record;
    run->last = *record;
}

static double watched_loss(const snn_progress *record)
{
    return isnan(record->valid_loss) ? record->loss : record->valid_loss;
}

static bool beats(const snn_progress *record, const snn_progress *best, bool by_accuracy)
{
    if (by_accuracy && record->valid_accuracy != best->valid_accuracy)
        return record->valid_accuracy > best->valid_accuracy;
    return watched_loss(record) < watched_loss(best);
}

bool snni_judge_epoch(struct checkpoint *run, const struct recipe *recipe, const snn_progress *record,
                      bool by_accuracy)
{
    struct run_state *state = &run->state;
    add_to_history(run, record);
    const bool first = run->best.epoch == 0 || state->lowest_loss == INFINITY; /* of those that compare */
    const bool best = recipe->patience && (first || beats(record, &run->best, by_accuracy));
    if (best)
        run->best = *record;
    const bool lowest = watched_loss(record) < state->lowest_loss;
    if (lowest)
        state->lowest_loss = watched_loss(record);
    state->stale_epochs = best || lowest ? 0 : state->stale_epochs + 1;

    if (recipe->schedule == SCHEDULE_PLATEAU && state->stale_epochs &&
        state->stale_epochs % plateau_length(recipe) == 0)
        state->rate_scale *= PLATEAU_FACTOR;
    state->stopped_early =
        recipe->patience && state->stale_epochs >= recipe->patience && record->epoch < recipe->epochs;
    return best;
}
