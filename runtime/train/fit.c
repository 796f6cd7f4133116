/* What the host does around a chunk: it writes the steps, sums their losses and judges epochs. How
 * long a chunk is depends on the clock; nothing that is stored does. */
#include "runtime/train/fit.h"

#include <string.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/train/monitor.h"

/* A loss can be absurd long before it overflows, and with dead ReLUs it never does. An epoch whose mean is so
 * many times the loss of an untrained network has diverged. */
static const double DIVERGED_FACTOR = 1e4;

/* ---- Before a chunk ---- */

/* A chunk ends with its epoch, unless it is on a GPU and the host has nothing to score, decide or average
 * there. */
static uint64_t most_chunk_steps(const struct fit *fit)
{
    const struct run_state *state = &fit->replica->run.state;
    const bool runs_on = fit->replica->engine.backend->device.id.kind == DEVICE_CUDA &&
                         !fit->options.members && !fit->pipeline.valid.count &&
                         !recipe_watches_scores(&fit->schedule.recipe);
    return runs_on ? steps_left_in_run(&fit->schedule, state) : steps_left_in_epoch(&fit->schedule, state);
}

static void write_steps(void *user, size_t end)
{
    struct fit *fit = user;
    const size_t written = fit->after.step - fit->replica->run.state.step;
    snni_schedule_write(&fit->schedule, &fit->after, fit->steps + written, end - written);
}

snn_status snni_fit_next_chunk(struct fit *fit, size_t most, struct chunk *chunk)
{
    struct replica *replica = fit->replica;
    fit->step_count = smaller(most, most_chunk_steps(fit));
    fit->after = replica->run.state;
    *chunk =
        (struct chunk){replica->engine.backend, fit->steps, fit->step_count, fit->losses, write_steps, fit};
    snni_fit_specialize(fit);
    return snni_replica_catch_up(replica);
}

/* ---- After it ---- */

static snn_status end_epoch(struct fit *fit, double seconds)
{
    struct checkpoint *run = &fit->replica->run;
    struct backend *backend = fit->replica->engine.backend;
    const struct pipeline *pipeline = &fit->pipeline;
    snn_progress record =
        unscored(run->state.epochs_done, run->state.step, run->state.epoch_loss / fit->schedule.epoch_rows);
    record.epoch_ended = true;
    run->state.epoch_loss = 0;
    if (pipeline->valid.count) {
        TRY(snni_pipeline_score(pipeline, backend, &record));
        seconds = snni_os_seconds() - fit->started;
    }
    if (snni_judge_epoch(run, &fit->schedule.recipe, &record, fit->by_accuracy))
        TRY(backend->calls->copy(backend, SLOT_BEST, answering_slot(&fit->replica->engine.plan->request)));
    record.seconds = seconds;
    fit->ends[fit->end_count++] = record;
    return SNN_OK;
}

static snn_status diverged(const struct fit *fit, double loss)
{
    const struct run_state *state = &fit->replica->run.state;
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

/* Moves the run past the steps that the device has done. */
static snn_status pass_steps(struct fit *fit)
{
    struct run_state *state = &fit->replica->run.state;
    TRY(snni_replica_advance(fit->replica, fit->losses, fit->step_count));
    memcpy(state->beta_powers, fit->after.beta_powers, sizeof state->beta_powers);
    if (state->step == 0)
        state->first_loss = isfinite(fit->losses[0]) ? fit->losses[0] : 0;
    const double baseline = fmax(fmax(state->first_loss, fit->pipeline.zero_loss), 1);
    const double limit = DIVERGED_FACTOR * baseline * fit->schedule.epoch_rows;
    for (size_t i = 0; i < fit->step_count; i++) {
        state->epoch_loss += (double)fit->losses[i] * fit->steps[i].rows;
        if (!(fabs(state->epoch_loss) <= limit))
            return diverged(fit, fit->losses[i]);
        if (pass_batch(&fit->schedule, state, fit->steps[i].rows))
            TRY(end_epoch(fit, fit->began - fit->started + (double)(i + 1) * fit->step_seconds));
    }
    return SNN_OK;
}

snn_status snni_fit_settle(struct fit *fit)
{
    fit->step_seconds = (fit->ended - fit->began) / (double)fit->step_count;
    fit->end_count = 0;
    return pass_steps(fit);
}
