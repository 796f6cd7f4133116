/* What each trial starts from, and what its files say of it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/net/net.h"
#include "runtime/input/new_categories.h"
#include "runtime/input/objective.h"
#include "runtime/sweep/sweep.h"
#include "runtime/train/checks.h"
#include "runtime/train/defaults.h"
#include "runtime/train/freeze.h"
#include "runtime/train/resume.h"

/* ---- Before the first step ---- */

snn_status snni_trial_model(const snn_sweep *sweep, const struct trial *trial, snn_model **model)
{
    snn_settings settings = snni_trial_settings(sweep, trial, sweep->settings);
    if (!sweep->start.bytes) {
        TRY(snni_default_model(sweep->data, &settings, model));
        return snni_freeze_new_model(model, &settings);
    }
    settings.run.from_scratch = !sweep->keeps_weights;
    snn_model *start = NULL;
    TRY(snn_model_load_memory(sweep->start.bytes, sweep->start.size, &start));
    snn_status status = snni_apply_recipe(start, &settings);
    if (status == SNN_OK && sweep->keeps_weights) {
        *model = start;
        TRY(snni_model_deliver(snni_check_shape(start, &settings), model));
        return snni_model_deliver(snni_add_new_categories(start, sweep->data, &settings), model);
    }
    if (status == SNN_OK)
        status = snni_model_from_scratch(start, sweep->data, &settings, model);
    snn_model_free(start);
    return status;
}

static struct needs needs_of(const snn_model *model)
{
    const struct recipe *recipe = &model->member.recipe;
    const struct node *last = graph_output(&model->member.graph);
    return (struct needs){recipe->holdout,
                          recipe->scale,
                          recipe->class_weights,
                          recipe->loss,
                          last->kind,
                          last->activation,
                          model->auto_inputs && model->auto_outputs,
                          recipe->bins,
                          member_count(model)};
}

static size_t outputs_for(const snn_dataset *data)
{
    if (snn_dataset_task(data) == SNN_TASK_RECONSTRUCT)
        return snn_dataset_inputs(data);
    return snn_dataset_classes(data) ? larger(2, snn_dataset_classes(data)) : snn_dataset_targets(data);
}

/* Works out the cost, and finds what is wrong with a trial now rather than hours from now. The data is not
 * encoded yet, so a category counts as one input. */
static snn_status estimate_cost(const snn_dataset *data, const snn_model *model, struct trial *trial)
{
    struct graph graph = model->member.graph;
    struct objective objective;
    if (snni_graph_is_open(&graph))
        snni_graph_resize(&graph, (uint32_t)snn_dataset_inputs(data), (uint32_t)outputs_for(data));
    TRY(snni_graph_check(&graph));
    trial->cost = 6 * (double)snni_graph_parameters(&graph) * (double)snn_dataset_rows(data) *
                  model->member.recipe.epochs * member_count(model);
    return snni_objective(graph_output(&graph), model->member.recipe.loss, snn_dataset_task(data),
                          &objective);
}

/* Other layers, another recipe, other first weights or other data lead to other files. */
static snn_status name_files(const snn_sweep *sweep, const snn_model *model, struct trial *trial)
{
    struct byte_writer start = {0};
    for (size_t i = 0; i < member_count(model); i++)
        snni_net_print(member_at(model, i), &start);
    snni_put_u32(&start, sweep->keeps_weights ? snn_model_weights_crc32(model) : 0);
    snni_put_u64(&start, snn_dataset_checksum(sweep->data));
    snni_put_u64(&start, sweep->valid ? snn_dataset_checksum(sweep->valid) : 0);
    const uint32_t digits = snni_crc32(0, start.bytes, start.size);
    free(start.bytes);

    const struct trial_name name = snni_trial_name(sweep, trial);
    trial->path = snni_format_text("%s/%s.%08" PRIx32 ".snn", sweep->folder, name.text, digits);
    return !start.failed && trial->path ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status define(const snn_sweep *sweep, struct trial *trial)
{
    snn_model *model = NULL;
    TRY(snni_trial_model(sweep, trial, &model));
    trial->recipe = model->member.recipe;
    trial->needs = needs_of(model);
    snn_status status = estimate_cost(sweep->data, model, trial);
    if (status == SNN_OK)
        status = name_files(sweep, model, trial);
    snn_model_free(model);
    return status;
}

/* ---- Their files ---- */

/* A path that is cut short is still too long for the system, which refuses it. */
struct marker {
    char path[MAX_PATH_BYTES + 32];
};

static struct marker marker_of(const struct trial *trial, const char *extension)
{
    struct marker marker;
    snprintf(marker.path, sizeof marker.path, "%.*s%s", (int)(strlen(trial->path) - strlen("snn")),
             trial->path, extension);
    return marker;
}

uint32_t snni_training_crc32(const snn_model *model)
{
    const uint64_t step = model->member.checkpoint ? model->member.checkpoint->state.step : 0;
    return snni_crc32(snn_model_weights_crc32(model), &step, sizeof step);
}

static struct marker kept_marker(const struct trial *trial, uint32_t training_crc32)
{
    char extension[16];
    snprintf(extension, sizeof extension, "kept-%08" PRIx32, training_crc32);
    return marker_of(trial, extension);
}

snn_status snni_trial_mark_kept(const struct trial *trial, const snn_model *model)
{
    return snni_file_save(kept_marker(trial, snni_training_crc32(model)).path, "", 0);
}

static struct marker from_scratch_marker(const snn_sweep *sweep, const snn_model *model)
{
    struct marker marker;
    snprintf(marker.path, sizeof marker.path, "%s/from-scratch-%08" PRIx32, sweep->folder,
             snni_training_crc32(model));
    return marker;
}

snn_status snni_sweep_mark_from_scratch(const snn_sweep *sweep, bool under_way)
{
    if (!has_given_weights(sweep->model) || sweep->keeps_weights || !is_root(&sweep->comm))
        return SNN_OK;
    const struct marker marker = from_scratch_marker(sweep, sweep->model);
    return under_way ? snni_file_save(marker.path, "", 0) : snni_file_remove(marker.path);
}

snn_status snni_trial_mark_diverged(const struct trial *trial, struct standing *standing)
{
    *standing = (struct standing){SNN_TRIAL_DIVERGED, .share_done = 1};
    snprintf(standing->reason, sizeof standing->reason, "%s", snn_last_error());
    TRY(snni_file_save(marker_of(trial, "diverged").path, standing->reason, strlen(standing->reason)));
    return snni_file_remove(trial->path);
}

static snn_status read_marker(struct trial *trial)
{
    struct mapping marker;
    TRY(snni_file_map(marker_of(trial, "diverged").path, &marker));
    struct standing *standing = &trial->standing;
    *standing = (struct standing){SNN_TRIAL_DIVERGED, .share_done = 1};
    if (marker.size)
        memcpy(standing->reason, marker.bytes, smaller(marker.size, sizeof standing->reason - 1));
    snni_file_unmap(&marker);
    return SNN_OK;
}

static snn_status read_run(snn_sweep *sweep, struct trial *trial, const snn_model *model)
{
    const struct checkpoint *run = model->member.checkpoint;
    const struct runs runs = snni_model_runs(model);
    if (!runs.count || run->state.data_checksum != snn_dataset_checksum(sweep->data) ||
        snni_recipe_difference(&model->member.recipe, &trial->recipe))
        return snni_fail(SNN_ERROR_MISMATCH, "%s was changed outside the sweep", trial->path);
    trial->standing = snni_standing(&runs);
    sweep->device = (enum device_kind)run->plan.device;
    return SNN_OK;
}

static snn_status read_files(snn_sweep *sweep, struct trial *trial)
{
    if (!snni_file_is_absent(marker_of(trial, "diverged").path))
        return read_marker(trial);
    if (snni_file_is_absent(trial->path))
        return SNN_OK;
    snn_model *model = NULL;
    snn_status status = snn_model_load(trial->path, &model);
    if (status == SNN_OK)
        status = read_run(sweep, trial, model);
    snn_model_free(model);
    if (status == SNN_OK)
        return SNN_OK;
    return snni_fail(status, "%s; without that file, the trial starts again", snn_last_error());
}

static snn_status discard_files(const struct trial *trial)
{
    TRY(snni_file_remove(trial->path));
    return snni_file_remove(marker_of(trial, "diverged").path);
}

/* ---- All of them ---- */

void snni_trials_free(snn_sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++)
        free(sweep->trials[i].path);
    free(sweep->trials);
    free(sweep->ranking);
    free(sweep->message);
    snni_file_unmap(&sweep->start);
    sweep->trials = NULL;
    sweep->ranking = NULL;
    sweep->message = NULL;
    sweep->start = (struct mapping){0};
    sweep->count = 0;
    sweep->keeps_weights = sweep->stopped = false;
    sweep->device = DEVICE_AUTO;
}

static snn_status take_start(snn_sweep *sweep, const char *path)
{
    snn_model *model = NULL;
    TRY(snn_model_load(path, &model));
    sweep->keeps_weights = has_given_weights(model) && !sweep->settings->run.from_scratch &&
                           !snni_os_name_is_taken(from_scratch_marker(sweep, model).path);
    snn_model_free(model);
    return snni_file_map(path, &sweep->start);
}

/* From the model at `path`, or where there is none, by the default rule. */
static snn_status make_from(snn_sweep *sweep, const char *path)
{
    snni_trials_free(sweep);
    if (!snni_file_is_absent(path))
        TRY(take_start(sweep, path));
    const size_t count = snni_sweep_size(sweep);
    sweep->trials = snni_allocate(count, sizeof *sweep->trials);
    sweep->ranking = snni_allocate(count, sizeof(struct trial *));
    if (!sweep->trials || !sweep->ranking)
        return SNN_ERROR_MEMORY;
    while (sweep->count < count) {
        struct trial *trial = &sweep->trials[sweep->count];
        snni_trial_choose(sweep, sweep->count++, trial);
        TRY(snni_trial_blame(sweep, trial, define(sweep, trial)));
    }
    return SNN_OK;
}

static bool has_kept(const snn_sweep *sweep)
{
    const uint32_t crc32 = snni_training_crc32(sweep->model);
    for (const struct trial *trial = sweep->trials; trial < sweep->trials + sweep->count; trial++)
        if (snni_os_name_is_taken(kept_marker(trial, crc32).path))
            return true;
    return false;
}

/* A sweep replaces the model that it starts from. So that it is the same sweep when it is run again, trials
 * are first made from what the model was, and stand if it is now one of them. That they do not suit the data
 * or the settings only shows that this is another sweep. */
static snn_status make_as_before(snn_sweep *sweep)
{
    const snn_status status = make_from(sweep, sweep->start_path);
    sweep->model_is_a_trial = status == SNN_OK && has_kept(sweep);
    return status == SNN_ERROR_MEMORY || status == SNN_ERROR_IO ? status : SNN_OK;
}

/* Where some trials take sgd and others adam, an optimizer's settings are meant for those that take it. */
static snn_status check_recipes(const snn_sweep *sweep)
{
    const struct trial *const end = sweep->trials + sweep->count;
    const snn_optimizer first = sweep->trials->recipe.optimizer;
    const snn_task task = snn_dataset_task(sweep->data);
    bool mixed = false;
    for (const struct trial *trial = sweep->trials; trial < end; trial++)
        mixed |= snni_optimizer_type(trial->recipe.optimizer)->moments != snni_optimizer_type(first)->moments;
    for (const struct trial *trial = sweep->trials; trial < end; trial++) {
        const snn_settings settings = snni_trial_settings(sweep, trial, sweep->settings);
        TRY(mixed ? snni_check_task(task, &settings) : snni_check_recipe(first, task, &settings));
    }
    return SNN_OK;
}

static snn_status make_and_read(snn_sweep *sweep)
{
    sweep->model_is_a_trial = false;
    if (sweep->model && sweep->model->member.checkpoint)
        TRY(make_as_before(sweep));
    if (!sweep->model_is_a_trial)
        TRY(make_from(sweep, sweep->path));
    TRY(check_recipes(sweep));
    for (struct trial *trial = sweep->trials; trial < sweep->trials + sweep->count; trial++)
        TRY(sweep->from_scratch ? discard_files(trial) : read_files(sweep, trial));
    sweep->from_scratch = false;
    return SNN_OK;
}

snn_status snni_trials_make(snn_sweep *sweep)
{
    const snn_status status = make_and_read(sweep);
    if (status != SNN_OK)
        snni_trials_free(sweep);
    return status;
}
