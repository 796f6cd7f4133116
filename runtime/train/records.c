/* What a model's checkpoint tells the caller. */
#include "format/base/numeric.h"
#include "format/model/checkpoint.h"
#include "format/model/model.h"
#include "runtime/train/input/holdout.h"

/* In a progress callback the device is ahead. If its state cannot be fetched, the older record stands. */
static const struct checkpoint *checkpoint_of(const snn_model *model)
{
    static const struct checkpoint none;
    if (model)
        (void)snni_member_fetch(&model->member, false);
    return model && model->member.checkpoint ? model->member.checkpoint : &none;
}

size_t snn_model_epochs_done(const snn_model *model)
{
    return checkpoint_of(model)->state.epochs_done;
}

bool snn_model_finished(const snn_model *model)
{
    const struct run_state *state = &checkpoint_of(model)->state;
    return state->epochs_done && run_has_ended(&model->member.recipe, state);
}

const snn_progress *snn_model_history(const snn_model *model, size_t index)
{
    const struct checkpoint *checkpoint = checkpoint_of(model);
    return index < history_count(checkpoint->state.epochs_done) ? &checkpoint->history[index] : NULL;
}

const snn_progress *snn_model_best(const snn_model *model)
{
    const struct checkpoint *checkpoint = checkpoint_of(model);
    if (checkpoint->best.epoch)
        return &checkpoint->best;
    return checkpoint->last.epoch ? &checkpoint->last : NULL;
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

snn_status snni_split_as_trained(const snn_model *model, const snn_dataset *data, struct split *split)
{
    const struct run_state *state = &checkpoint_of(model)->state;
    return snni_split(data, state->data_checksum == snn_dataset_checksum(data) ? state->holdout : 0, split);
}

snn_status snn_model_held_out(const snn_model *model, const snn_dataset *data, size_t *rows, size_t capacity,
                              size_t *count)
{
    if (!model || !data || !count || (capacity && !rows))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_model_held_out() needs a model, data and room for the rows");
    struct split split;
    const snn_status status = snni_split_as_trained(model, data, &split);
    *count = status == SNN_OK ? smaller(capacity, split.held.count) : 0;
    for (size_t i = 0; i < *count; i++)
        rows[i] = row_at(&split.held, (uint64_t)i * split.held.count / *count);
    snni_split_free(&split);
    return status;
}
