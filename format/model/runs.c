#include "format/model/runs.h"

#include "format/base/memory.h"
#include "format/base/numeric.h"

struct runs snni_model_runs(const snn_model *model)
{
    struct runs runs = {0};
    for (size_t i = 0; i < member_count(model); i++) {
        const struct member *member = &member_at(model, i)->member;
        if (!member->checkpoint)
            return (struct runs){0};
        runs_add(&runs, &member->recipe, member->checkpoint);
    }
    return runs;
}

bool snni_runs_have_ended(const struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (!run_has_ended(runs->recipes[i], &runs->at[i]->state))
            return false;
    return runs->count > 0;
}

bool snni_runs_stopped_early(const struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (!runs->at[i]->state.stopped_early)
            return false;
    return runs->count > 0;
}

uint32_t snni_runs_epochs_done(const struct runs *runs)
{
    size_t longest = 0, slowest = SIZE_MAX;
    for (size_t i = 0; i < runs->count; i++) {
        const struct run_state *state = &runs->at[i]->state;
        longest = larger(longest, state->epochs_done);
        if (!run_has_ended(runs->recipes[i], state))
            slowest = smaller(slowest, state->epochs_done);
    }
    return (uint32_t)smaller(longest, slowest);
}

/* A member whose fold is empty has no validation scores. */
static snn_progress mean_record(const struct runs *runs, const snn_progress *const *records)
{
    if (runs->count == 1)
        return *records[0];
    snn_progress mean = {.epoch_ended = true, .seconds = NAN};
    double epochs = 0, rows = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const snn_progress *record = records[i];
        epochs += record->epoch;
        mean.step += record->step;
        mean.loss += record->loss / (double)runs->count;
        if (isnan(record->valid_loss))
            continue;
        const double weight = fmax(runs->at[i]->split.held_rows, 1);
        rows += weight;
        mean.valid_loss += weight * record->valid_loss;
        mean.valid_accuracy += weight * record->valid_accuracy;
        mean.valid_r2 += weight * record->valid_r2;
    }
    if (rows == 0)
        rows = NAN;
    mean.epoch = (uint32_t)round(epochs / (double)runs->count);
    mean.valid_loss /= rows;
    mean.valid_accuracy /= rows;
    mean.valid_r2 /= rows;
    return mean;
}

snn_progress snni_runs_epoch(const struct runs *runs, uint32_t epoch)
{
    const snn_progress *records[MAX_MEMBERS];
    for (size_t i = 0; i < runs->count; i++) {
        const struct checkpoint *run = runs->at[i];
        const uint32_t done = run->state.epochs_done;
        records[i] = epoch >= done ? &run->last : &run->history[larger(epoch / history_stride(done), 1) - 1];
    }
    snn_progress mean = mean_record(runs, records);
    mean.epoch = epoch;
    return mean;
}

snn_progress snni_runs_best(const struct runs *runs)
{
    const snn_progress *records[MAX_MEMBERS];
    for (size_t i = 0; i < runs->count; i++)
        records[i] = runs->at[i]->best.epoch ? &runs->at[i]->best : &runs->at[i]->last;
    return snni_runs_epochs_done(runs) ? mean_record(runs, records) : (snn_progress){0};
}

snn_status snni_model_summarise(snn_model *model)
{
    if (!model->other_count)
        return SNN_OK;
    const struct runs runs = snni_model_runs(model);
    const uint32_t done = snni_runs_epochs_done(&runs), count = history_count(done);
    /* A blend adds no epoch, and must not allocate. */
    if (count > model->summary.count) {
        snn_progress *history = snni_resize(model->summary.history, count, sizeof *history);
        if (!history)
            return SNN_ERROR_MEMORY;
        model->summary.history = history;
    }
    model->summary.count = count;
    model->summary.best = snni_runs_best(&runs);
    for (uint32_t i = 0; i < count; i++)
        model->summary.history[i] = snni_runs_epoch(&runs, (i + 1) * history_stride(done));
    return SNN_OK;
}
