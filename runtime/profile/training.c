/* Times training through the calls that users make, on a copy of the model and on random data: a profile or
 * a benchmark has no path of its own to be fast on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/profile/profile.h"
#include "runtime/profile/stopwatch.h"
#include "runtime/train/trainer.h"

enum { PROFILED_STEPS = 256 };

static snn_status random_dataset(const snn_model *model, size_t rows, snn_dataset **data)
{
    struct objective objective;
    TRY(snni_objective(graph_output(&model->member.graph), model->member.recipe.loss, SNN_TASK_NONE,
                       &objective));
    const size_t width = model->member.graph.nodes[0].width;
    float *inputs = snni_random_inputs(model, rows, width),
          *targets = snni_random_floats(2, rows, objective.outputs);
    int32_t *classes = snni_allocate(rows, sizeof *classes);
    snn_status status = SNN_ERROR_MEMORY;
    if (inputs && targets && classes) {
        for (size_t row = 0; objective.classes && row < rows; row++)
            classes[row] = (int32_t)(row % objective.classes);
        status = objective.classes
                     ? snn_dataset_from_classes(inputs, rows, width, classes, data)
                     : snn_dataset_from_targets(inputs, rows, width, targets, objective.outputs, data);
    }
    free(inputs);
    free(targets);
    free(classes);
    return status;
}

/* ---- One model ---- */

struct trial {
    snn_model *model;
    snn_settings *settings;
    snn_dataset *data;
    snn_trainer *trainer;
    struct stopwatch watch;
    bool profiles;
    snn_status status;
    snn_plan_info **result;
};

/* The same network and recipe, untrained, in a run that does not end by itself. */
static snn_status copy_model(const snn_model *model, struct trial *trial)
{
    struct request request;
    struct recipe recipe;
    TRY(snni_request_without_data(model, trial->settings, &recipe, &request));
    TRY(snni_model_new(&trial->model));
    trial->model->member.graph = model->member.graph;
    memcpy(trial->model->layer_names, model->layer_names, sizeof model->layer_names);
    trial->model->member.recipe = recipe;
    trial->model->member.recipe.loss = request.loss;
    TRY(snn_settings_set(trial->settings, "epochs", "1000000000"));
    TRY(snn_settings_set(trial->settings, "patience", "0"));
    return snni_model_initialise(trial->model, model->member.graph.nodes[0].width,
                                 graph_output(&model->member.graph)->width);
}

static snn_status profile_stages(const struct trial *trial, double *microseconds)
{
    const struct engine *engine = &trial->trainer->replica.engine;
    const struct step_schedule schedule =
        snni_schedule(&trial->model->member.recipe, engine->plan->train.rows);
    struct run_state state = trial->trainer->replica.run.state;
    struct step steps[PROFILED_STEPS];
    state.position = 0;
    snni_schedule_write(&schedule, &state, steps, PROFILED_STEPS);
    return engine->backend->calls->profile(engine->backend, steps, PROFILED_STEPS, microseconds);
}

static snn_status conclude(struct trial *trial)
{
    double stages[MAX_OPS];
    if (trial->profiles)
        TRY(profile_stages(trial, stages));
    const struct engine *engine = &trial->trainer->replica.engine;
    TRY(snni_describe_plan(engine->plan, snni_median_microseconds(&trial->watch),
                           trial->profiles ? stages : NULL, trial->result));
    (*trial->result)->specialized = engine->backend->specialized;
    return SNN_OK;
}

/* Counts the steps that the device has done, which may be more than the epoch being reported. */
static bool time_progress(void *user, const snn_progress *progress)
{
    struct trial *trial = user;
    (void)progress;
    if (!is_root(&trial->trainer->comm))
        return true;
    if (trial->watch.laps == STOPWATCH_LAPS)
        return false;
    if (snni_keep_timing(&trial->watch, trial->trainer->replica.run.state.step))
        return true;
    trial->status = conclude(trial);
    return false;
}

static snn_status prepare_trial(const snn_model *model, size_t rows, const snn_settings *settings,
                                struct trial *trial)
{
    TRY(snni_settings_copy(snni_settings_or_defaults(settings), &trial->settings));
    if (!trial->settings->run.debug)
        snn_settings_on_notice(trial->settings, NULL, NULL);
    /* A benchmark stands for a long run. Only the general kernels count their cycles for a profile. */
    enum toggle *specialize = &trial->settings->run.specialize;
    *specialize = trial->profiles || *specialize == TOGGLE_OFF ? TOGGLE_OFF : TOGGLE_ON;
    TRY(copy_model(model, trial));
    if (rows)
        TRY(random_dataset(trial->model, rows, &trial->data));
    return snn_trainer_create(trial->model, trial->settings, &trial->trainer);
}

static void free_trial(struct trial *trial)
{
    snn_trainer_free(trial->trainer);
    snn_dataset_free(trial->data);
    snn_model_free(trial->model);
    snn_settings_free(trial->settings);
}

/* Of several ranks, the first keeps the time. */
static snn_status run_trial(const snn_model *model, size_t rows, const snn_settings *settings,
                            struct trial *trial)
{
    TRY(snn_ranks_agree(settings, prepare_trial(model, rows, settings, trial), NULL));
    TRY(snn_trainer_fit(trial->trainer, trial->data, NULL, time_progress, trial));
    if (!is_root(&trial->trainer->comm))
        return snni_describe_plan(trial->trainer->replica.engine.plan, NAN, NULL, trial->result);
    return trial->status;
}

static snn_status time_training(const snn_model *model, size_t rows, const snn_settings *settings,
                                bool profiles, snn_plan_info **plan)
{
    TRY(snni_check_profile_call(model, rows, plan));
    struct trial trial = {.profiles = profiles, .result = plan};
    const snn_status status = run_trial(model, rows, settings, &trial);
    if (status != SNN_OK) {
        snn_plan_free(*plan);
        *plan = NULL;
    }
    free_trial(&trial);
    return status;
}

snn_status snn_bench_train(const snn_model *model, size_t rows, const snn_settings *settings,
                           snn_plan_info **plan)
{
    return time_training(model, rows, settings, false, plan);
}

snn_status snn_profile(const snn_model *model, const snn_settings *settings, snn_plan_info **plan)
{
    TRY(snni_check_profile_call(model, 1, plan));
    struct recipe recipe = model->member.recipe;
    snni_recipe_apply(&recipe, snni_settings_or_defaults(settings));
    /* Whole batches, a few megabytes of them, and a row for every class. */
    const size_t wanted =
        larger((1 << 22) / model->member.graph.nodes[0].width, graph_output(&model->member.graph)->width);
    return time_training(model, round_up(smaller(wanted, 1 << 20), recipe.batch), settings, true, plan);
}

/* ---- Several models at once, as a sweep trains them ---- */

struct timed_sweep {
    struct group group;
    struct trial trials[MAX_GROUP]; /* the first has the data */
};

/* Each has a seed of its own, and so its own weights, batches and dropout. */
static snn_status join(struct timed_sweep *sweep, const snn_model *model, size_t rows, size_t models,
                       snn_settings settings)
{
    const size_t index = sweep->group.count;
    const struct fit *first = index ? sweep->group.fits[0] : NULL;
    char seed[24];
    snprintf(seed, sizeof seed, "%zu", index + 1);
    TRY(snn_settings_set(&settings, "seed", seed));
    TRY(prepare_trial(model, first ? 0 : rows, &settings, &sweep->trials[index]));

    snn_trainer *trainer = sweep->trials[index].trainer;
    const struct fit_options options = {.owner = first ? &first->pipeline : NULL,
                                        .first = first ? first->replica->engine.backend : NULL,
                                        .models = (uint32_t)models};
    TRY(snni_trainer_begin_fit(trainer, sweep->trials->data, NULL, options));
    snni_ensemble_join(&trainer->ensemble, &sweep->group);
    if (trainer->ensemble.fits->pipeline.streams)
        return snni_fail(SNN_ERROR_MEMORY,
                         "models train at once only on rows that fit in memory; lower --rows");
    if (!trainer->replica.engine.backend->calls->train_together)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "only a GPU trains several models at once; use --device cuda");
    return SNN_OK;
}

static snn_status time_group(struct timed_sweep *sweep, snn_plan_info **plan)
{
    struct stopwatch watch = {0};
    const struct replica *first = &sweep->trials->trainer->replica;
    while (snni_keep_timing(&watch, first->run.state.step)) {
        TRY(snni_group_train(&sweep->group));
        for (size_t i = 0; i < sweep->group.count; i++)
            TRY(snni_trainer_settle(sweep->trials[i].trainer));
    }
    TRY(snni_describe_plan(first->engine.plan, snni_median_microseconds(&watch), NULL, plan));
    (*plan)->specialized = first->engine.backend->specialized;
    return SNN_OK;
}

snn_status snn_bench_sweep(const snn_model *model, size_t rows, size_t models, const snn_settings *settings,
                           snn_plan_info **plan)
{
    TRY(snni_check_profile_call(model, rows, plan));
    if (models == 0 || models > MAX_GROUP)
        return snni_fail(SNN_ERROR_ARGUMENT, "a GPU trains from 1 to %d models at once, not %zu", MAX_GROUP,
                         models);
    struct timed_sweep *sweep = snni_allocate(1, sizeof *sweep);
    if (!sweep)
        return SNN_ERROR_MEMORY;
    snn_status status = SNN_OK;
    while (status == SNN_OK && sweep->group.count < models)
        status = join(sweep, model, rows, models, *snni_settings_or_defaults(settings));
    if (status == SNN_OK)
        status = time_group(sweep, plan);
    for (size_t i = models; i-- > 0;)
        free_trial(&sweep->trials[i]);
    free(sweep);
    return status;
}
