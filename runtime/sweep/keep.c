/* Puts the best trial in the model's place. Wherever this is cut short, no training is lost, and running the
 * sweep again completes it. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "runtime/sweep/sweep.h"

/* The first of model.before-1.snn, model.before-2.snn, ... that is free. */
static char *free_name_beside(const char *path)
{
    const char *dot = strrchr(path, '.');
    const int stem = (int)(dot && strcmp(dot, ".snn") == 0 ? (size_t)(dot - path) : strlen(path));
    for (unsigned number = 1;; number++) {
        char *name = snni_format_text("%.*s.before-%u.snn", stem, path, number);
        if (!name || !snni_os_name_is_taken(name))
            return name;
        free(name);
    }
}

/* The copy is no more public than the model. */
static snn_status set_aside(const snn_sweep *sweep, const char *path)
{
    char *name = free_name_beside(path);
    struct mapping file = {0};
    snn_status status = name ? snni_file_map(path, &file) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = snni_file_save_like(name, path, file.bytes, file.size);
    if (status == SNN_OK)
        snni_notice(sweep->settings, "the trained model that %s held is now %s", path, name);
    snni_file_unmap(&file);
    free(name);
    return status;
}

static snn_status note_start(const snn_sweep *sweep)
{
    if (sweep->start.bytes)
        return snni_file_save_like(sweep->start_path, sweep->path, sweep->start.bytes, sweep->start.size);
    return snni_file_remove(sweep->start_path);
}

static snn_status replace(const snn_sweep *sweep, const snn_model *best)
{
    TRY(note_start(sweep));
    TRY(snni_trial_mark_kept(sweep->ranking[0], best));
    const snn_model *old = sweep->model;
    const bool same_training = old && snni_training_crc32(old) == snni_training_crc32(best);
    if (same_training && !snni_recipe_difference(&old->member.recipe, &best->member.recipe))
        return SNN_OK;
    const char *path = snni_file_locked_path(sweep->lock, sweep->path);
    if (old && snn_model_trained(old) && !same_training && !sweep->model_is_a_trial)
        TRY(set_aside(sweep, path));
    TRY(snni_model_write(best, path, false));
    return snni_sweep_mark_from_scratch(sweep, false);
}

snn_status snni_sweep_keep(snn_sweep *sweep)
{
    const struct trial *first = sweep->ranking[0];
    if (first->ranked.state == SNN_TRIAL_DIVERGED)
        return snni_fail(SNN_ERROR_DIVERGED, "every trial diverged, so none is kept; with %s, %s",
                         snni_trial_name(sweep, first).text, first->ranked.reason);
    snn_model *best = NULL;
    TRY(snni_comm_load(&sweep->comm, first->rank, first->path, &best));
    if (is_root(&sweep->comm))
        TRY(snni_model_deliver(replace(sweep, best), &best));
    snn_model_free(sweep->model);
    sweep->model = best;
    return SNN_OK;
}
