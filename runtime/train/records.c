/* What a model's checkpoint tells the caller. */
#include "format/base/numeric.h"
#include "format/model/runs.h"
#include "runtime/input/holdout.h"

/* In a progress callback the device is ahead. If its state cannot be fetched, the older record stands. */
static const struct checkpoint *checkpoint_of(const snn_model *model)
{
    static const struct checkpoint none;
    if (model)
        snni_model_try_fetch(model, false);
    return model && model->member.checkpoint ? model->member.checkpoint : &none;
}

static struct runs runs_of(const snn_model *model)
{
    return checkpoint_of(model)->state.epochs_done ? snni_model_runs(model) : (struct runs){0};
}

size_t snn_model_epochs_done(const snn_model *model)
{
    const struct runs runs = runs_of(model);
    return snni_runs_epochs_done(&runs);
}

bool snn_model_finished(const snn_model *model)
{
    const struct runs runs = runs_of(model);
    return snni_runs_have_ended(&runs);
}

static struct summary summary_of(const snn_model *model)
{
    const struct checkpoint *run = checkpoint_of(model);
    if (model && model->other_count)
        return model->summary;
    return (struct summary){.history = run->history, .count = history_count(run->state.epochs_done)};
}

const snn_progress *snn_model_history(const snn_model *model, size_t index)
{
    const struct summary summary = summary_of(model);
    return index < summary.count ? &summary.history[index] : NULL;
}

const snn_progress *snn_model_best(const snn_model *model)
{
    const struct checkpoint *run = checkpoint_of(model);
    const snn_progress *best = model && model->other_count ? &model->summary.best
                               : run->best.epoch           ? &run->best
                                                           : &run->last;
    return best->epoch ? best : NULL;
}

const char *snn_model_data_path(const snn_model *model)
{
    return checkpoint_of(model)->data_path;
}

uint64_t snn_model_data_checksum(const snn_model *model)
{
    return checkpoint_of(model)->state.data_checksum;
}

const char *snn_model_labels_path(const snn_model *model)
{
    return checkpoint_of(model)->labels_path;
}

const char *snn_model_valid_path(const snn_model *model)
{
    return checkpoint_of(model)->valid_path;
}

snn_status snn_model_held_out(const snn_model *model, const snn_dataset *data, size_t *rows, size_t capacity,
                              size_t *count)
{
    if (!model || !data || !count || (capacity && !rows))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_model_held_out() needs a model, data and room for the rows");
    struct split split;
    bool by_folds;
    const snn_status status = snni_split_as_trained(model, data, &split, &by_folds);
    *count = status == SNN_OK ? smaller(capacity, split.held.count) : 0;
    for (size_t i = 0; i < *count; i++)
        rows[i] = row_at(&split.held, (uint64_t)i * split.held.count / *count);
    snni_split_free(&split);
    return status;
}
