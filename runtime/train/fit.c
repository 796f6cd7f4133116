/* snn_trainer_fit(): runs the step schedule a chunk at a time. Between chunks the host sums the losses,
 * judges epochs, reports and saves. How long a chunk is depends on the clock; nothing that is stored does. */
#include "runtime/train/fit.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/train/monitor.h"
#include "runtime/train/notices.h"

/* A call to a GPU costs 20 microseconds, and an interrupt should take effect at once. */
static const double CHUNK_SECONDS = 0.03;

/* A loss can be absurd long before it overflows, and with dead ReLUs it never does. An epoch whose mean is so
 * many times the loss of an untrained network has diverged. */
static const double DIVERGED_FACTOR = 1e4;

/* With fewer validation rows, accuracy moves in steps too coarse to choose the best epoch by. */
enum { MIN_ROWS_TO_JUDGE_ACCURACY = 1000 };

static snn_status save(snn_trainer *trainer)
{
    TRY(snni_trainer_snapshot(trainer));
    snni_forget_discarded(trainer);
    if (trainer->path && is_root(&trainer->comm))
        TRY(snn_model_save(trainer->model, snni_file_locked_path(trainer->lock, trainer->path)));
    trainer->unsaved = false;
    return SNN_OK;
}

/* ---- A chunk ---- */

size_t snni_timely_steps(double step_seconds)
{
    return (size_t)fmin(fmax(CHUNK_SECONDS / step_seconds, 1), MAX_CHUNK_STEPS);
}

/* A GPU runs on through the ends of epochs at which nothing is decided. */
static uint64_t steps_to_next_halt(const struct fit *fit)
{
    const struct run_state *state = &fit->trainer->run.state;
    const bool runs_on = fit->trainer->engine.backend->device.id.kind == DEVICE_CUDA &&
                         !fit->pipeline.valid.count && !recipe_watches_scores(&fit->schedule.recipe);
    return runs_on ? steps_left_in_run(&fit->schedule, state) : steps_left_in_epoch(&fit->schedule, state);
}

static void write_steps(void *user, size_t end)
{
    struct fit *fit = user;
    const size_t written = fit->after.step - fit->trainer->run.state.step;
    snni_schedule_write(&fit->schedule, &fit->after, fit->steps + written, end - written);
}

snn_status snni_fit_write(struct fit *fit, size_t most, struct chunk *chunk)
{
    snn_trainer *trainer = fit->trainer;
    const size_t count = smaller(most, steps_to_next_halt(fit));
    TRY(snni_trainer_take_edits(trainer));
    fit->after = trainer->run.state;
    *chunk = (struct chunk){trainer->engine.backend, fit->steps, count, fit->losses, write_steps, fit};
    return SNN_OK;
}

static snn_progress unscored(uint32_t epoch, uint64_t step, double loss)
{
    return (snn_progress){.epoch = epoch,
                          .step = step,
                          .seconds = NAN,
                          .loss = loss,
                          .valid_loss = NAN,
                          .valid_accuracy = NAN,
                          .valid_r2 = NAN};
}

static snn_status end_epoch(struct fit *fit, double seconds)
{
    struct checkpoint *run = &fit->trainer->run;
    struct backend *backend = fit->trainer->engine.backend;
    const struct pipeline *pipeline = &fit->pipeline;
    snn_progress record =
        unscored(run->state.epochs_done, run->state.step, run->state.epoch_loss / fit->schedule.epoch_rows);
    record.epoch_ended = true;
    run->state.epoch_loss = 0;
    if (pipeline->valid.count) {
        TRY(snni_pipeline_score(pipeline, backend, &record));
        seconds = snni_os_seconds() - fit->started;
    }
    const bool by_accuracy = pipeline->objective.classes && !valid_feed(pipeline)->weighted &&
                             pipeline->valid.count >= MIN_ROWS_TO_JUDGE_ACCURACY;
    if (snni_judge_epoch(run, &fit->schedule.recipe, &record, by_accuracy))
        TRY(backend->calls->copy(backend, SLOT_BEST, SLOT_WEIGHTS));
    record.seconds = seconds;
    fit->ends[fit->end_count++] = record;
    return SNN_OK;
}

static snn_status diverged(const struct fit *fit, double loss)
{
    const struct run_state *state = &fit->trainer->run.state;
    if (state->step == 0)
        return snni_fail(SNN_ERROR_DIVERGED, "the loss is not a finite number at the very first step, so the "
                                             "inputs or targets are too large; try --scale standard");
    return snni_fail(
        SNN_ERROR_DIVERGED,
        "training diverged in epoch %u: the loss became %s, so the learning rate of %s is probably "
        "too high; try a lower --lr",
        state->epochs_done + 1, isnan(loss) ? "NaN" : snni_number_text(loss, 3).text,
        snni_number_text(fit->schedule.recipe.lr, 6).text);
}

/* Moves the run past the steps that the device has done, which began `seconds` into this fit. */
static snn_status account(struct fit *fit, size_t count, double seconds)
{
    struct run_state *state = &fit->trainer->run.state;
    if (state->step == 0)
        state->first_loss = isfinite(fit->losses[0]) ? fit->losses[0] : 0;
    const double baseline = fmax(fmax(state->first_loss, fit->pipeline.zero_loss), 1);
    const double limit = DIVERGED_FACTOR * baseline * fit->schedule.epoch_rows;
    for (size_t i = 0; i < count; i++) {
        state->epoch_loss += (double)fit->losses[i] * fit->steps[i].rows;
        if (!(fabs(state->epoch_loss) <= limit))
            return diverged(fit, fit->losses[i]);
        if (pass_batch(&fit->schedule, state, fit->steps[i].rows))
            TRY(end_epoch(fit, seconds + (double)(i + 1) * fit->step_seconds));
    }
    return SNN_OK;
}

static void report(struct fit *fit, snn_progress progress, uint64_t steps)
{
    progress.epochs = fit->schedule.recipe.epochs;
    progress.steps = steps;
    if (fit->progress && !fit->progress(fit->user, &progress))
        fit->interrupted = true;
}

static snn_status account_and_report(struct fit *fit, size_t count, double began, double ended)
{
    snn_trainer *trainer = fit->trainer;
    struct run_state *state = &trainer->run.state;
    const uint64_t steps = state->step + steps_left_in_run(&fit->schedule, state);
    memcpy(state->beta_powers, fit->after.beta_powers, sizeof state->beta_powers);
    fit->end_count = 0;
    snn_status status = snni_trainer_take_loss_scale(trainer, fit->losses, count);
    if (status == SNN_OK)
        status = account(fit, count, began - fit->started);
    trainer->weights_ahead = trainer->run_ahead = status == SNN_OK;

    for (size_t i = 0; i < fit->end_count; i++)
        report(fit, fit->ends[i], steps);
    if (status == SNN_OK && fit->end_count == 0) {
        snn_progress now = unscored(state->epochs_done + 1, state->step, state->epoch_loss / state->position);
        now.seconds = ended - fit->started;
        report(fit, now, steps);
    }
    return status;
}

static snn_status conclude(const struct fit *fit)
{
    snn_trainer *trainer = fit->trainer;
    const struct run_state *state = &trainer->run.state;
    const struct recipe *recipe = &fit->schedule.recipe;
    TRY(save(trainer));
    trainer->outcome = state->stopped_early           ? SNN_OUTCOME_STOPPED_EARLY
                       : run_has_ended(recipe, state) ? SNN_OUTCOME_FINISHED
                                                      : SNN_OUTCOME_INTERRUPTED;
    snni_notice_end(fit);
    return SNN_OK;
}

snn_status snni_fit_settle(struct fit *fit, const struct chunk *chunk, double began, double ended)
{
    snn_trainer *trainer = fit->trainer;
    fit->step_seconds = (ended - began) / (double)chunk->count;
    TRY(account_and_report(fit, chunk->count, began, ended));
    TRY(snni_comm_any(&trainer->comm, &fit->interrupted));
    if (fit->interrupted || run_has_ended(&fit->schedule.recipe, &trainer->run.state))
        return conclude(fit);
    if (trainer->path && snni_os_seconds() - fit->saved >= trainer->settings->run.checkpoint_every) {
        TRY(save(trainer));
        fit->saved = snni_os_seconds();
    }
    return SNN_OK;
}

/* ---- Setting up ---- */

static struct job make_job(const struct fit *fit, struct request request)
{
    const snn_model *model = fit->trainer->model;
    const struct checkpoint *run = &fit->trainer->run;
    const struct examples *valid = &fit->pipeline.valid;
    const double rows = (double)steps_left_in_run(&fit->schedule, &run->state) * fit->schedule.batch;
    struct job job = {
        .graph = &model->graph,
        .request = request,
        .sample = &fit->pipeline.train,
        .parameters =
            {[SLOT_WEIGHTS] = model->weights, [SLOT_BEST] = run->best.epoch ? model->weights : NULL},
        .operations = 6 * rows * (double)snni_graph_parameters(&model->graph),
        .least_data_bytes = snni_least_streamed_bytes(&fit->pipeline, fit->schedule.batch),
        .recorded = run->plan.device != DEVICE_AUTO ? &run->plan : NULL,
        .first = fit->first,
    };
    job.request.models = fit->models;
    job.request.batch = fit->schedule.batch;
    /* Only a plan that infers has a slot for the best weights. */
    job.request.infer_rows = (uint32_t)larger(valid->count, model->recipe.patience > 0);
    if (run->state.step) {
        take_moments(&job, model->checkpoint);
        if (model->checkpoint->arrays[ARRAY_LATEST])
            job.parameters[SLOT_WEIGHTS] = model->checkpoint->arrays[ARRAY_LATEST];
    }
    return job;
}

static snn_status start_engine(struct fit *fit)
{
    snn_trainer *trainer = fit->trainer;
    struct request request;
    TRY(snni_training_request(trainer->model, &fit->schedule.recipe, trainer->settings, &request));
    struct job job = make_job(fit, request);
    snni_parallel_request(&fit->parallel, &trainer->comm, &job.request);
    TRY(snni_trainer_start(trainer, MODE_FIT, &job, trainer->settings));
    TRY(snni_parallel_join(&fit->parallel, trainer));

    const struct plan *plan = trainer->engine.plan;
    snni_notice_plan(fit);
    struct run_plan record = snni_engine_record(&trainer->engine);
    record.tuned = trainer->run.plan.tuned;
    if (job.recorded && memcmp(&record, job.recorded, sizeof record) != 0) {
        snni_notice(trainer->settings,
                    "the run began on another device, plan or number of ranks, so its bits will differ from "
                    "those of an unbroken run");
        record.tuned = false;
    }
    record.tuned |= trainer->settings->run.autotune;
    trainer->run.plan = record;
    /* An estimate may be far off, so the first chunk is short. */
    fit->step_seconds = 4e-6 * fmax(plan->chosen.microseconds, 1);
    return SNN_OK;
}

/* In another order, the rest of an epoch would repeat some rows and miss others. */
static snn_status bind_rows(struct fit *fit)
{
    snn_trainer *trainer = fit->trainer;
    struct run_state *state = &trainer->run.state;
    struct loading loading = fit->first ? (struct loading){0} : state->loading;
    if (!fit->first) /* a sibling shares rows that the device holds already */
        TRY(snni_pipeline_choose_loading(&fit->pipeline, trainer->engine.backend, fit->schedule.batch,
                                         trainer->settings, &loading));
    TRY(snni_parallel_loading(&trainer->comm, &loading));
    if (state->step && memcmp(&loading, &state->loading, sizeof loading) != 0) {
        snni_notice(trainer->settings,
                    "the rows come in another order than before to fit the memory, so %sthe "
                    "bits will differ from those of an unbroken run",
                    state->position ? "the epoch starts again and " : "");
        restart_epoch(state);
    }
    state->loading = loading;
    return snni_pipeline_bind(&fit->pipeline, &trainer->engine, loading, trainer->settings);
}

static snn_status set_up(struct fit *fit, const snn_dataset *data, const snn_dataset *valid)
{
    snn_trainer *trainer = fit->trainer;
    struct checkpoint *run = &trainer->run;
    const struct recipe *recipe = &trainer->model->recipe;
    TRY(fit->owner ? snni_pipeline_borrow(&fit->pipeline, fit->owner, trainer->model)
                   : snni_pipeline_open(&fit->pipeline, trainer->model, data, valid, trainer->settings));
    fit->schedule = snni_schedule(recipe, fit->pipeline.train.count);
    if (run->state.position >= fit->schedule.epoch_rows || run->state.position % fit->schedule.batch)
        return snni_fail(SNN_ERROR_FORMAT, "the checkpoint stands at a place that its run does not have; "
                                           "--from-scratch starts again");

    snn_progress *history = snni_resize(run->history, smaller(recipe->epochs, MAX_HISTORY), sizeof *history);
    if (history)
        run->history = history;
    fit->steps = snni_resize(NULL, MAX_CHUNK_STEPS, sizeof *fit->steps);
    fit->losses = snni_resize(NULL, MAX_CHUNK_STEPS, sizeof *fit->losses);
    fit->ends = snni_resize(NULL, MAX_CHUNK_STEPS / fit->schedule.epoch_steps + 1, sizeof *fit->ends);
    if (!history || !fit->steps || !fit->losses || !fit->ends)
        return SNN_ERROR_MEMORY;
    snni_notice_beginning(fit);
    TRY(start_engine(fit));
    return bind_rows(fit);
}

snn_status snni_fit_begin(struct fit *fit, const snn_dataset *data, const snn_dataset *valid)
{
    snn_trainer *trainer = fit->trainer;
    trainer->outcome = SNN_OUTCOME_NONE;
    TRY(snni_check_rows(data));
    if (valid)
        TRY(snni_check_rows(valid));
    TRY(snni_prepare_model(trainer, data));
    TRY(snni_prepare_run(trainer, data, valid));
    TRY(snni_parallel_check_run(trainer));
    if (run_has_ended(&trainer->model->recipe, &trainer->run.state)) {
        if (trainer->unsaved)
            TRY(save(trainer));
        snni_notice_finished(trainer);
        trainer->outcome = SNN_OUTCOME_NOTHING_TO_DO;
        return SNN_OK;
    }
    if (trainer->lock)
        TRY(snni_file_check_writable(snni_file_locked_path(trainer->lock, trainer->path)));
    TRY(set_up(fit, data, valid));
    fit->started = fit->saved = snni_os_seconds();
    return SNN_OK;
}

void snni_fit_end(struct fit *fit)
{
    /* A fit that was refused from within another's callback leaves that one alone. */
    if (fit->steps)
        snni_trainer_abandon(fit->trainer);
    snni_parallel_leave(&fit->parallel);
    snni_pipeline_free(&fit->pipeline);
    free(fit->steps);
    free(fit->losses);
    free(fit->ends);
}

/* ---- A fit on its own ---- */

static snn_status run_chunk(struct fit *fit)
{
    struct chunk chunk;
    TRY(snni_comm_take_root(&fit->trainer->comm, &fit->step_seconds, sizeof fit->step_seconds));
    const double began = snni_os_seconds();
    TRY(snni_fit_write(fit, snni_timely_steps(fit->step_seconds), &chunk));
    have_steps(&chunk, chunk.count);
    TRY(snni_pipeline_train(&fit->pipeline, chunk.backend, fit->steps, chunk.count, chunk.losses));
    return snni_fit_settle(fit, &chunk, began, snni_os_seconds());
}

snn_status snn_trainer_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                           snn_progress_fn *progress, void *user)
{
    if (!trainer || !data)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_fit() needs a trainer and data");
    struct fit fit = {.trainer = trainer, .progress = progress, .user = user};
    snn_status status = snni_fit_begin(&fit, data, valid);
    while (status == SNN_OK && trainer->outcome == SNN_OUTCOME_NONE)
        status = run_chunk(&fit);
    snni_fit_end(&fit);
    if (trainer->mode != MODE_FIT)
        snni_restore_discarded(trainer);
    status = snni_comm_finish(&trainer->comm, status);
    if (status != SNN_OK)
        trainer->outcome = SNN_OUTCOME_NONE;
    return status;
}
