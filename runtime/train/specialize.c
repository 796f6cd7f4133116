/* Decides when a run gets a kernel that is compiled for its plan. Its bits are the same either way. */
#include "runtime/train/fit.h"

/* The fit must be under way, and sure to go on for long enough. Both are judged by the planner's estimate. */
static const double LEAST_SECONDS_DONE = 1;

uint64_t snni_fit_certain_steps(const struct fit *fit)
{
    const struct run_state *state = &fit->replica->run.state;
    const uint32_t patience = fit->schedule.recipe.patience;
    const double before_early_stop =
        patience ? fmax((double)patience - state->stale_epochs - 1, 0) * fit->schedule.epoch_steps : INFINITY;
    return (uint64_t)fmin((double)steps_left_in_run(&fit->schedule, state), before_early_stop);
}

static bool is_long(const struct fit *fit)
{
    const double step_seconds = 1e-6 * fit->replica->engine.plan->chosen.microseconds;
    return (double)(fit->replica->run.state.step - fit->first_step) * step_seconds >= LEAST_SECONDS_DONE &&
           (double)snni_fit_certain_steps(fit) * step_seconds >= SECONDS_TO_REPAY_SPECIALIZING;
}

void snni_fit_specialize(struct fit *fit)
{
    struct backend *backend = fit->replica->engine.backend;
    const enum toggle asked = fit->settings->run.specialize;
    if (!backend->calls->specialize || fit->options.models > 1 || asked == TOGGLE_OFF ||
        fit->specializing == FAILED_TO_SPECIALIZE)
        return;
    if (asked == TOGGLE_AUTO && fit->specializing == NOT_SPECIALIZING && !is_long(fit))
        return;
    fit->specializing = SPECIALIZING;
    const char *reason =
        backend->calls->specialize(backend, asked == TOGGLE_ON ? SPECIALIZE_NOW : SPECIALIZE_MEANWHILE);
    if (reason)
        fit->specializing = FAILED_TO_SPECIALIZE;
    if (reason && (asked == TOGGLE_ON || fit->settings->run.debug))
        snni_notice(fit->settings, "the kernel is not specialized: %s", reason);
}

/* No thread outlives the fit: the program may exit next, and take the compiler's library with it. */
void snni_fit_stop_specializing(struct fit *fit)
{
    struct backend *backend = fit->specializing == NOT_SPECIALIZING ? NULL : fit->replica->engine.backend;
    if (backend)
        backend->calls->specialize(backend, SPECIALIZE_NO_MORE);
}
