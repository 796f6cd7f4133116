/* Keeps a model and its trainer's engine coherent. Parameters come down only when somebody reads the model or
 * a checkpoint is due, and go up only after somebody wrote to it. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "runtime/train/trainer.h"

static size_t parameters_of(const snn_trainer *trainer)
{
    return snni_graph_parameters(&trainer->model->graph);
}

static snn_status download_array(const snn_trainer *trainer, enum slot slot, float **array)
{
    *array = snni_resize(NULL, parameters_of(trainer), sizeof(float));
    return *array ? snni_engine_download(&trainer->engine, slot, *array, parameters_of(trainer))
                  : SNN_ERROR_MEMORY;
}

/* Fills `checkpoint`, and the staging array with the weights that predictions are to use. */
static snn_status download_run(const snn_trainer *trainer, struct checkpoint *checkpoint)
{
    const struct checkpoint *run = &trainer->run;
    TRY(snni_checkpoint_copy_records(run, checkpoint));
    for (uint32_t i = 0; i < optimizer_moments(&trainer->engine.plan->request.optimizer); i++)
        TRY(download_array(trainer, (enum slot)(SLOT_FIRST_MOMENT + i),
                           &checkpoint->arrays[ARRAY_FIRST_MOMENT + i]));

    const bool past_the_best = run->best.epoch && run->best.step != run->state.step;
    if (past_the_best)
        TRY(download_array(trainer, SLOT_WEIGHTS, &checkpoint->arrays[ARRAY_LATEST]));
    return snni_engine_download(&trainer->engine, past_the_best ? SLOT_BEST : SLOT_WEIGHTS, trainer->staging,
                                parameters_of(trainer));
}

static void deliver_weights(snn_trainer *trainer)
{
    memcpy(trainer->model->weights, trainer->staging, parameters_of(trainer) * sizeof(float));
    trainer->weights_ahead = false;
}

snn_status snni_trainer_snapshot(snn_trainer *trainer)
{
    if (!trainer->run_ahead)
        return SNN_OK;
    TRY(snni_trainer_take_edits(trainer));
    struct checkpoint *checkpoint = snni_allocate(1, sizeof *checkpoint);
    const snn_status status = checkpoint ? download_run(trainer, checkpoint) : SNN_ERROR_MEMORY;
    if (status != SNN_OK) {
        snni_checkpoint_free(checkpoint);
        return status;
    }
    if (trainer->weights_ahead)
        deliver_weights(trainer);
    snni_checkpoint_free(trainer->model->checkpoint);
    trainer->model->checkpoint = checkpoint;
    trainer->run_ahead = false;
    return SNN_OK;
}

static snn_status fetch_weights(snn_trainer *trainer)
{
    if (!trainer->weights_ahead)
        return SNN_OK;
    TRY(snni_engine_download(&trainer->engine, SLOT_WEIGHTS, trainer->staging, parameters_of(trainer)));
    deliver_weights(trainer);
    snni_checkpoint_forget_best(trainer->model->checkpoint);
    return SNN_OK;
}

/* The model's hook. In a fit the weights never come alone, as they would not match the checkpoint. */
static snn_status fetch(void *owner, bool whole)
{
    snn_trainer *trainer = owner;
    snni_mutex_lock(&trainer->fetching);
    const snn_status status =
        whole || trainer->mode == MODE_FIT ? snni_trainer_snapshot(trainer) : fetch_weights(trainer);
    if (status == SNN_ERROR_DIVERGED && trainer->mode != MODE_FIT)
        snni_trainer_abandon(trainer);
    snni_mutex_unlock(&trainer->fetching);
    return status;
}

void snni_trainer_abandon(snn_trainer *trainer)
{
    trainer->weights_ahead = trainer->run_ahead = false;
    trainer->mode = MODE_IDLE;
    trainer->batch.rows = 0;
}

snn_status snni_trainer_claim(snn_trainer *trainer)
{
    snn_model *model = trainer->model;
    snn_trainer *earlier = model->trainer;
    if (earlier && earlier->mode == MODE_FIT)
        return snni_fail(SNN_ERROR_ARGUMENT, "the model cannot be trained from within its progress callback");
    if (earlier) {
        const snn_status status = snni_trainer_snapshot(earlier);
        snni_trainer_abandon(earlier);
        TRY(status);
    }
    model->fetch = fetch;
    model->trainer = trainer;
    return SNN_OK;
}

snn_status snni_trainer_start(snn_trainer *trainer, enum mode mode, const struct job *job,
                              const snn_settings *settings)
{
    free(trainer->staging);
    trainer->staging = snni_resize(NULL, parameters_of(trainer), sizeof(float));
    if (!trainer->staging)
        return SNN_ERROR_MEMORY;
    TRY(snni_engine_start(&trainer->engine, job, settings));
    trainer->edits_seen = trainer->model->edits;
    trainer->mode = mode;

    const struct run_state *state = &trainer->run.state;
    if (abs(state->scale_doublings) > MOST_DOUBLINGS || state->good_steps >= STEPS_TO_DOUBLE)
        return snni_fail(SNN_ERROR_FORMAT,
                         "the checkpoint's loss scale is out of range; --from-scratch starts again");
    trainer->engine.backend->loss_scale = (struct loss_scale){.doublings = state->scale_doublings,
                                                              .good_steps = state->good_steps,
                                                              .skipped = state->skipped_steps};
    return SNN_OK;
}

snn_status snni_trainer_take_loss_scale(snn_trainer *trainer, const float *losses, size_t count)
{
    if (trainer->engine.plan->chosen.precision != PRECISION_FP16)
        return SNN_OK;
    const struct loss_scale *scale = &trainer->engine.backend->loss_scale;
    bool hopeless = scale->doublings == -MOST_DOUBLINGS;
    for (size_t i = 0; i < count; i++)
        hopeless |= !isfinite(losses[i]);
    if (hopeless)
        return snni_fail(SNN_ERROR_DIVERGED,
                         "the network's values have grown past 65,504, the most that fp16 "
                         "holds; try --precision bf16 or fp32, a lower --lr or --scale standard");
    struct run_state *state = &trainer->run.state;
    state->scale_doublings = (int16_t)scale->doublings;
    state->good_steps = (uint16_t)scale->good_steps;
    state->skipped_steps = scale->skipped;
    return SNN_OK;
}

snn_status snni_trainer_take_edits(snn_trainer *trainer)
{
    if (trainer->edits_seen == trainer->model->edits)
        return SNN_OK;
    struct backend *backend = trainer->engine.backend;
    TRY(backend->calls->upload(backend, SLOT_WEIGHTS, trainer->model->weights));
    snni_checkpoint_forget_best(&trainer->run);
    trainer->edits_seen = trainer->model->edits;
    return SNN_OK;
}
