/* A sweep's life, and the steps of snn_sweep_fit(). */
#include "runtime/sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/dataset/dataset.h"
#include "runtime/input/targets.h"

static snn_status take_file(snn_sweep *sweep, struct comm *comm, const char *path,
                            const snn_settings *settings)
{
    TRY(snni_settings_copy(settings, &sweep->settings));
    sweep->from_scratch = sweep->settings->run.from_scratch;
    sweep->path = snni_duplicate_text(path);
    sweep->folder = snni_format_text("%s.sweep", path);
    sweep->start_path = snni_format_text("%s.sweep/start.snn", path);
    if (!sweep->path || !sweep->folder || !sweep->start_path)
        return SNN_ERROR_MEMORY;
    sweep->comm = *comm;
    return snni_comm_open(comm, path, &sweep->lock, &sweep->model);
}

snn_status snn_sweep_open(const char *path, const snn_settings *settings, snn_sweep **sweep)
{
    if (sweep)
        *sweep = NULL;
    if (!path || !sweep)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_sweep_open() needs a path and a place for the sweep");
    snn_sweep *made = snni_allocate(1, sizeof *made);
    struct comm comm = snni_comm(settings);
    const snn_status status =
        snni_comm_finish(&comm, made ? take_file(made, &comm, path, settings) : SNN_ERROR_MEMORY);
    if (status == SNN_OK)
        *sweep = made;
    else
        snn_sweep_free(made);
    return status;
}

void snn_sweep_free(snn_sweep *sweep)
{
    if (!sweep)
        return;
    snni_trials_free(sweep);
    for (size_t i = 0; i < sweep->axis_count; i++)
        snni_names_free(sweep->axes[i].values, sweep->axes[i].count);
    snn_model_free(sweep->model);
    snni_file_unlock(sweep->lock);
    snn_settings_free(sweep->settings);
    free(sweep->start_path);
    free(sweep->folder);
    free(sweep->path);
    free(sweep);
}

const snn_model *snn_sweep_model(const snn_sweep *sweep)
{
    return sweep ? sweep->model : NULL;
}

snn_outcome snn_sweep_outcome(const snn_sweep *sweep)
{
    return sweep ? sweep->outcome : SNN_OUTCOME_NONE;
}

/* ---- Fitting ---- */

static bool tries(const snn_sweep *sweep, const char *name)
{
    for (size_t i = 0; i < sweep->axis_count; i++)
        if (strcmp(sweep->names[i], name) == 0)
            return true;
    return false;
}

static size_t count_ended(const snn_sweep *sweep)
{
    size_t ended = 0;
    for (size_t i = 0; i < sweep->count; i++)
        ended += trial_has_ended(&sweep->trials[i].standing);
    return ended;
}

static snn_status check_call(const snn_sweep *sweep)
{
    if (sweep->axis_count == 0)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is nothing to try; --try lr=0.1,0.01 is a start");
    if (sweep->settings->run.autotune)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "a sweep plans its trials together, so it takes no --autotune");
    TRY(snni_check_rows(sweep->data));
    if (!sweep->valid)
        return SNN_OK;
    if (tries(sweep, "holdout"))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "holdout cannot be tried, as the validation data takes its place");
    return snni_check_rows(sweep->valid);
}

static void tell_beginning(const snn_sweep *sweep)
{
    const snn_settings *settings = sweep->settings;
    const size_t ended = count_ended(sweep);
    if (ended || sweep->device != DEVICE_AUTO)
        snni_notice(settings, "resuming from %s, where %zu of %zu trials have ended", sweep->folder, ended,
                    sweep->count);
    else if (sweep->keeps_weights)
        snni_notice(settings, "the trials start from the weights of %s; --from-scratch starts from new ones",
                    sweep->path);
    else if (sweep->model && snn_model_trained(sweep->model))
        snni_notice(settings, "the trials start from new weights, not from those of %s", sweep->path);

    if (tries(sweep, "holdout"))
        snni_notice(settings, "trials with another holdout are scored on other rows, so luck has a say");
    else if (!sweep->valid && sweep->trials->recipe.holdout == 0)
        snni_notice(settings, "no rows are held out, so the training loss ranks the trials; --holdout 0.1 or "
                              "--valid FILE is a fairer judge");
    else if (sweep->by_loss)
        snni_notice(
            settings,
            "one class is so common that accuracy says little, so the validation loss ranks the trials");
}

static snn_status train(snn_sweep *sweep, snn_sweep_fn *progress, void *user)
{
    if (sweep->lock)
        TRY(snni_file_check_writable(sweep->path));
    TRY(snni_folder_create(sweep->folder, sweep->path));
    TRY(snni_sweep_mark_from_scratch(sweep, true));
    tell_beginning(sweep);
    if (!is_alone(&sweep->comm))
        snni_notice(sweep->settings, "the trials are dealt out to %u processes", sweep->comm.ranks.count);
    TRY(snni_sweep_train(sweep, progress, user));
    return snni_sweep_await(sweep, progress, user);
}

static snn_status fit(snn_sweep *sweep, snn_sweep_fn *progress, void *user)
{
    TRY(check_call(sweep));
    if (!tries(sweep, "loss") && !tries(sweep, "class-weights")) /* which make losses incomparable */
        TRY(snni_find_imbalance(sweep->valid ? sweep->valid : sweep->data, &sweep->by_loss));
    TRY(snni_trials_make(sweep));
    snni_sweep_rank(sweep);
    TRY(snni_sweep_assign_ranks(sweep));

    const bool had_ended = count_ended(sweep) == sweep->count;
    const snn_status status = had_ended ? SNN_OK : train(sweep, progress, user);
    snni_sweep_rank(sweep);
    TRY(status);
    if (count_ended(sweep) < sweep->count) {
        sweep->outcome = SNN_OUTCOME_INTERRUPTED;
        return SNN_OK;
    }
    TRY(snni_sweep_keep(sweep));
    sweep->outcome = had_ended ? SNN_OUTCOME_NOTHING_TO_DO : SNN_OUTCOME_FINISHED;
    return SNN_OK;
}

snn_status snn_sweep_fit(snn_sweep *sweep, const snn_dataset *data, const snn_dataset *valid,
                         snn_sweep_fn *progress, void *user)
{
    if (!sweep || !data)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_sweep_fit() needs a sweep and data");
    sweep->outcome = SNN_OUTCOME_NONE;
    sweep->data = data;
    sweep->valid = valid;
    const snn_status status = snni_comm_finish(&sweep->comm, fit(sweep, progress, user));
    if (status != SNN_OK)
        sweep->outcome = SNN_OUTCOME_NONE;
    return status;
}
