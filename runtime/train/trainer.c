/* The trainer's calls of snn.h. */
#include "runtime/train/trainer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/evaluate/errors.h"
#include "runtime/input/new_categories.h"
#include "runtime/train/checks.h"
#include "runtime/train/resume.h"

/* ---- Its life ---- */

static snn_status make_trainer(const snn_settings *settings, snn_trainer **made)
{
    snn_trainer *trainer = *made = snni_allocate(1, sizeof *trainer);
    if (!trainer)
        return SNN_ERROR_MEMORY;
    TRY(snni_settings_copy(settings, &trainer->settings));
    trainer->comm = snni_comm(settings);
    trainer->from_scratch = trainer->settings->run.from_scratch;
    trainer->stepper =
        (struct stepper){.replica = &trainer->replica, .settings = trainer->settings, .rate = NAN};
    return SNN_OK;
}

static snn_status deliver(snn_status status, snn_trainer **trainer)
{
    if (status != SNN_OK) {
        snn_trainer_free(*trainer);
        *trainer = NULL;
    }
    return status;
}

void snni_trainer_adopt(snn_trainer *trainer, snn_model *model)
{
    trainer->model = trainer->stepper.model = model;
    if (trainer->path)
        model->lock = trainer->lock;
}

static snn_status take_model(snn_trainer *trainer, snn_model *model)
{
    /* A recipe may say "all rows" with a huge batch. That is for a fit, which knows how many there are. */
    enum { MAX_ROWS_UNASKED = 1 << 14 };
    snni_trainer_adopt(trainer, model);
    TRY(snni_model_recall(model));
    TRY(snni_apply_recipe(model, trainer->settings));
    if (trainer->from_scratch || trainer->settings->run.autotune || model->other_count ||
        model->member.recipe.batch > MAX_ROWS_UNASKED)
        return SNN_OK;
    /* So that the first step need not. What rules out only steps is left for a step to report. */
    const snn_status status = snni_stepper_prepare(&trainer->stepper, false, 1);
    return status == SNN_ERROR_DEVICE ? status : SNN_OK;
}

snn_status snn_trainer_create(snn_model *model, const snn_settings *settings, snn_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!model || !trainer)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_trainer_create() needs a model and a place for the trainer");
    const snn_status status = make_trainer(settings, trainer);
    return deliver(status == SNN_OK ? take_model(*trainer, model) : status, trainer);
}

static snn_status take_file(snn_trainer *trainer, struct comm *comm, const char *path)
{
    snn_model *model = NULL;
    TRY(snni_set_text(&trainer->path, path));
    TRY(snni_comm_open(comm, path, &trainer->lock, &model));
    if (!model)
        return SNN_OK;
    snni_trainer_adopt(trainer, model);
    const struct recipe stored = model->member.recipe;
    TRY(snni_apply_recipe(model, trainer->settings));
    trainer->unsaved =
        snni_recipe_difference(&stored, &model->member.recipe) || trainer->settings->run.freeze;
    return SNN_OK;
}

snn_status snn_trainer_open(const char *path, const snn_settings *settings, snn_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!path || !trainer)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_open() needs a path and a place for the trainer");
    struct comm comm = snni_comm(settings);
    snn_status status = make_trainer(settings, trainer);
    if (status == SNN_OK)
        status = take_file(*trainer, &comm, path);
    return deliver(snni_comm_finish(&comm, status), trainer);
}

void snn_trainer_free(snn_trainer *trainer)
{
    if (!trainer)
        return;
    snni_ensemble_free(&trainer->ensemble);
    /* If this fails, the model keeps the last weights that were good. */
    if (!trainer->path && replica_is_attached(&trainer->replica))
        snni_model_try_fetch(trainer->model, true);
    snni_replica_free(&trainer->replica);
    snni_batch_free(&trainer->stepper.batch);
    if (trainer->path)
        snn_model_free(trainer->model);
    snn_model_free(trainer->discarded);
    snni_file_unlock(trainer->lock);
    snn_settings_free(trainer->settings);
    free(trainer->path);
    free(trainer);
}

snn_model *snn_trainer_model(const snn_trainer *trainer)
{
    return trainer ? trainer->model : NULL;
}

snn_outcome snn_trainer_outcome(const snn_trainer *trainer)
{
    return trainer ? trainer->outcome : SNN_OUTCOME_NONE;
}

static snn_status check_not_fitting(const snn_trainer *trainer)
{
    if (trainer->ensemble.model)
        return snni_fail(SNN_ERROR_ARGUMENT, "the model cannot be trained from within its progress callback");
    return SNN_OK;
}

/* ---- From scratch: the old model stays at hand until the new one has taken a step or been saved ---- */

/* The caller may hold the model's address, so the contents change places. */
static void swap_with_discarded(snn_trainer *trainer)
{
    const snn_model was = *trainer->model;
    *trainer->model = *trainer->discarded;
    *trainer->discarded = was;
    trainer->model->lock = was.lock;
}

/* `data` is NULL for steps. */
static snn_status start_from_scratch(snn_trainer *trainer, const snn_dataset *data)
{
    snn_model *made = NULL;
    if (trainer->model)
        TRY(snni_model_recall(trainer->model));
    TRY(snni_model_from_scratch(trainer->model, data, trainer->settings, &made));
    trainer->from_scratch = false;
    if (trainer->model) {
        trainer->discarded = made;
        swap_with_discarded(trainer);
    } else {
        snni_trainer_adopt(trainer, made);
    }
    return SNN_OK;
}

/* Frees the discarded model, or after a failure puts it back. Returns `status`. */
static snn_status conclude_from_scratch(snn_trainer *trainer, snn_status status)
{
    if (trainer->discarded && status != SNN_OK) {
        snni_replica_abandon(&trainer->replica);
        swap_with_discarded(trainer);
        trainer->from_scratch = true;
    }
    snn_model_free(trainer->discarded);
    trainer->discarded = NULL;
    return status;
}

/* ---- Fits ---- */

static snn_status save(snn_trainer *trainer)
{
    TRY(snni_model_fetch(trainer->model, true));
    conclude_from_scratch(trainer, SNN_OK);
    if (trainer->path && is_root(&trainer->comm))
        TRY(snn_model_save(trainer->model, snni_file_locked_path(trainer->lock, trainer->path)));
    trainer->unsaved = false;
    trainer->saved = snni_os_seconds();
    return SNN_OK;
}

static snn_status prepare_model(snn_trainer *trainer, const snn_dataset *data)
{
    snn_model *model = trainer->model;
    const snn_settings *settings = trainer->settings;
    if (!model || trainer->from_scratch)
        return start_from_scratch(trainer, data);
    TRY(snni_model_recall(model));
    if (is_untrained(model) && settings->shape.members && settings->shape.members != member_count(model))
        return start_from_scratch(trainer, data);
    TRY(snni_check_shape(model, settings));
    if (!is_untrained(model)) {
        TRY(snni_check_scale(model, settings));
        return snni_add_new_categories(model, data, settings);
    }
    /* Its columns are about to be fitted anew. */
    for (size_t i = 0; snni_setting_given(settings, "scale") && i < member_count(model); i++)
        member_at(model, i)->member.recipe.scale = settings->recipe.scale;
    return SNN_OK;
}

static snn_status leave_finished(snn_trainer *trainer)
{
    const struct runs runs = snni_ensemble_runs(&trainer->ensemble);
    const uint32_t done = snni_runs_epochs_done(&runs);
    if (trainer->unsaved)
        TRY(save(trainer));
    snni_notice(trainer->settings,
                "%s has finished training%s after %u epoch%s; --epochs with more than %zu goes on, and "
                "--from-scratch starts again",
                trainer->path ? trainer->path : "the model",
                snni_runs_stopped_early(&runs) ? ", stopping early" : "", done, done == 1 ? "" : "s",
                larger(trainer->model->member.recipe.epochs, done));
    trainer->outcome = SNN_OUTCOME_NOTHING_TO_DO;
    return SNN_OK;
}

snn_status snni_trainer_begin_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                                  struct fit_options options)
{
    struct ensemble *ensemble = &trainer->ensemble;
    trainer->outcome = SNN_OUTCOME_NONE;
    TRY(snni_check_rows(data));
    if (valid)
        TRY(snni_check_rows(valid));
    TRY(prepare_model(trainer, data));
    const struct member *member = &trainer->model->member;
    if (!options.models) /* a sweep checks its trials together, as a setting may be meant for some */
        TRY(snni_check_recipe(member->recipe.optimizer, snn_dataset_task(data), trainer->settings));
    *ensemble = (struct ensemble){trainer->model,
                                  &trainer->replica,
                                  trainer->settings,
                                  &trainer->comm,
                                  {.train = data, .valid = valid},
                                  .options = options};
    TRY(snni_ensemble_resume(ensemble));
    const struct runs runs = snni_ensemble_runs(ensemble);
    if (snni_runs_have_ended(&runs))
        return leave_finished(trainer);

    if (trainer->lock)
        TRY(snni_file_check_writable(snni_file_locked_path(trainer->lock, trainer->path)));
    TRY(snni_ensemble_start(ensemble));
    trainer->saved = ensemble->started;
    return SNN_OK;
}

static snn_status conclude_fit(snn_trainer *trainer)
{
    const struct run_state *state = &trainer->replica.run.state;
    const struct runs runs = snni_ensemble_runs(&trainer->ensemble);
    if (snni_runs_have_ended(&runs))
        TRY(snni_measure_errors(trainer->model, trainer->ensemble.data.train, trainer->ensemble.data.valid));
    TRY(save(trainer));
    trainer->outcome = snni_runs_stopped_early(&runs) ? SNN_OUTCOME_STOPPED_EARLY
                       : snni_runs_have_ended(&runs)  ? SNN_OUTCOME_FINISHED
                                                      : SNN_OUTCOME_INTERRUPTED;
    if (state->skipped_steps)
        snni_notice(trainer->settings,
                    "%u of %" PRIu64 " steps were skipped, as their gradients overflowed fp16",
                    state->skipped_steps, state->step);
    if (trainer->outcome == SNN_OUTCOME_STOPPED_EARLY)
        snni_notice(trainer->settings,
                    "stopped early, as none of the last %u epochs was better; --patience 0 goes on",
                    trainer->model->member.recipe.patience);
    return SNN_OK;
}

snn_status snni_trainer_settle(snn_trainer *trainer)
{
    const snn_settings *settings = trainer->settings;
    TRY(snni_ensemble_settle(&trainer->ensemble));
    if (!trainer->ensemble.running)
        return conclude_fit(trainer);
    const bool due = snni_os_seconds() - trainer->saved >= settings->run.checkpoint_every;
    return due && (trainer->path || snni_setting_given(settings, "checkpoint-every")) ? save(trainer)
                                                                                      : SNN_OK;
}

static snn_status fit_alone(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                            struct fit_options options)
{
    struct group group = {0};
    TRY(snni_trainer_begin_fit(trainer, data, valid, options));
    snni_ensemble_join(&trainer->ensemble, &group);
    while (trainer->ensemble.running) {
        TRY(snni_group_train(&group));
        TRY(snni_trainer_settle(trainer));
    }
    return SNN_OK;
}

snn_status snn_trainer_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                           snn_progress_fn *progress, void *user)
{
    if (!trainer || !data)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_fit() needs a trainer and data");
    TRY(check_not_fitting(trainer));
    snn_status status =
        fit_alone(trainer, data, valid, (struct fit_options){.progress = progress, .user = user});
    snni_ensemble_free(&trainer->ensemble);
    status = snni_comm_finish(&trainer->comm, conclude_from_scratch(trainer, status));
    if (status == SNN_OK)
        trainer->honoured = true;
    else
        trainer->outcome = SNN_OUTCOME_NONE;
    return status;
}

snn_status snn_model_train(const snn_dataset *data, const snn_dataset *valid, const snn_settings *settings,
                           snn_progress_fn *progress, void *user, snn_model **model)
{
    if (!model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_train() needs a place for the model");
    snn_trainer *trainer = NULL;
    snn_status status = make_trainer(settings, &trainer);
    if (status == SNN_OK)
        status = snn_trainer_fit(trainer, data, valid, progress, user);
    *model = snn_trainer_model(trainer);
    snn_trainer_free(trainer);
    return snni_model_deliver(status, model);
}

/* ---- Steps ---- */

static snn_status begin_step(snn_trainer *trainer)
{
    if (!trainer->model)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is no model yet: snn_trainer_fit() makes it from data");
    TRY(check_not_fitting(trainer));
    TRY(snni_model_need_one_network(trainer->model, "a step"));
    if (!trainer->honoured)
        TRY(snni_check_step_settings(trainer->model, trainer->settings));
    trainer->honoured = trainer->unsaved = true;
    return trainer->from_scratch ? start_from_scratch(trainer, NULL) : SNN_OK;
}

snn_status snn_trainer_step(snn_trainer *trainer, const float *inputs, const float *targets, size_t rows,
                            float *loss)
{
    if (!trainer || !inputs || !targets)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_step() needs a trainer, inputs and targets");
    TRY(begin_step(trainer));
    return conclude_from_scratch(trainer, snni_stepper_step(&trainer->stepper, inputs, targets, rows, loss));
}

snn_status snn_trainer_forward(snn_trainer *trainer, const float *inputs, size_t rows, float *outputs)
{
    if (!trainer || !inputs || !outputs)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_forward() needs a trainer, inputs and outputs");
    TRY(begin_step(trainer));
    return conclude_from_scratch(trainer, snni_stepper_forward(&trainer->stepper, inputs, rows, outputs));
}

snn_status snn_trainer_backward(snn_trainer *trainer, const float *output_gradient, float *input_gradient,
                                bool update)
{
    if (!trainer || !output_gradient)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_backward() needs a trainer and a gradient");
    return snni_stepper_backward(&trainer->stepper, output_gradient, input_gradient, update);
}

snn_status snn_trainer_accumulate(snn_trainer *trainer, const float *output_gradient, float *input_gradient)
{
    if (!trainer || !output_gradient)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_accumulate() needs a trainer and a gradient");
    return snni_stepper_accumulate(&trainer->stepper, output_gradient, input_gradient);
}

snn_status snn_trainer_get_gradient(const snn_trainer *trainer, size_t layer, float *weights, float *biases)
{
    if (!trainer)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_get_gradient() needs a trainer");
    return snni_stepper_get_gradient(&trainer->stepper, layer, weights, biases);
}

snn_status snn_trainer_apply(snn_trainer *trainer)
{
    if (!trainer)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_apply() needs a trainer");
    return snni_stepper_apply(&trainer->stepper);
}

snn_status snn_trainer_set_rate(snn_trainer *trainer, double rate)
{
    if (!trainer || !(rate >= 0 && isfinite(rate)))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_trainer_set_rate() needs a trainer and a rate of 0 or more");
    trainer->stepper.rate = rate;
    return SNN_OK;
}

/* ---- Steps in a CUDA stream ---- */

snn_status snn_trainer_step_cuda(snn_trainer *trainer, const float *inputs, const float *targets, size_t rows,
                                 float *loss, struct CUstream_st *stream)
{
    if (!trainer || !inputs || !targets)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_step_cuda() needs a trainer, inputs and targets");
    TRY(begin_step(trainer));
    struct queued_call call = {.inputs = inputs, .targets = targets, .stream = stream};
    call.loss = loss;
    return conclude_from_scratch(trainer, snni_stepper_queue(&trainer->stepper, call, rows));
}

snn_status snn_trainer_forward_cuda(snn_trainer *trainer, const float *inputs, size_t rows, float *outputs,
                                    struct CUstream_st *stream)
{
    if (!trainer || !inputs || !outputs)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_trainer_forward_cuda() needs a trainer, inputs and outputs");
    TRY(begin_step(trainer));
    struct queued_call call = {.inputs = inputs, .stream = stream};
    call.outputs = outputs;
    return conclude_from_scratch(trainer, snni_stepper_queue(&trainer->stepper, call, rows));
}

snn_status snn_trainer_backward_cuda(snn_trainer *trainer, const float *output_gradient,
                                     float *input_gradient, bool update, struct CUstream_st *stream)
{
    if (!trainer || !output_gradient)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_backward_cuda() needs a trainer and a gradient");
    struct queued_call call = {.pass = {.output_gradient = output_gradient, .updates = update},
                               .stream = stream};
    call.pass.input_gradient = input_gradient;
    return snni_stepper_queue_backward(&trainer->stepper, call);
}
