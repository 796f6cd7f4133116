/* A trainer's life, and the model file that it may hold. */
#include "runtime/train/trainer.h"

#include <stdlib.h>

#include "format/base/file.h"
#include "format/base/memory.h"

static snn_status make_trainer(const snn_settings *settings, snn_trainer **made)
{
    snn_trainer *trainer = *made = snni_allocate(1, sizeof *trainer);
    if (!trainer)
        return SNN_ERROR_MEMORY;
    snni_mutex_init(&trainer->fetching);
    trainer->rate = NAN;
    trainer->comm = snni_comm(settings);
    TRY(snni_settings_copy(snni_settings_or_defaults(settings), &trainer->settings));
    trainer->from_scratch = trainer->settings->run.from_scratch;
    return SNN_OK;
}

static snn_status hand_over(snn_status status, snn_trainer **trainer)
{
    if (status != SNN_OK) {
        snn_trainer_free(*trainer);
        *trainer = NULL;
    }
    return status;
}

static snn_status take_model(snn_trainer *trainer, snn_model *model)
{
    trainer->model = model;
    TRY(snni_trainer_claim(trainer));
    TRY(snni_apply_recipe(trainer));
    if (trainer->from_scratch || snni_graph_is_open(&model->graph))
        return SNN_OK;
    /* What only rules out steps need not rule out a fit, and a step will report it. */
    const snn_status status = snni_prepare_steps(trainer);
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
    return hand_over(status == SNN_OK ? take_model(*trainer, model) : status, trainer);
}

static snn_status take_file(snn_trainer *trainer, struct comm *comm, const char *path)
{
    trainer->path = snni_duplicate_text(path);
    if (!trainer->path)
        return SNN_ERROR_MEMORY;
    TRY(snni_comm_open(comm, path, &trainer->lock, &trainer->model));
    if (!trainer->model)
        return SNN_OK;
    trainer->model->lock = trainer->lock;
    return snni_apply_recipe(trainer);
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
    return hand_over(snni_comm_finish(&comm, status), trainer);
}

void snn_trainer_free(snn_trainer *trainer)
{
    if (!trainer)
        return;
    snn_model *model = trainer->model;
    if (model && model->trainer == trainer) {
        /* If this fails, the model keeps the last weights that were good. */
        if (!trainer->path)
            (void)snni_trainer_snapshot(trainer);
        model->fetch = NULL;
        model->trainer = NULL;
    }
    if (trainer->path)
        snn_model_free(model);
    snni_forget_discarded(trainer);
    snni_engine_stop(&trainer->engine);
    snni_checkpoint_clear(&trainer->run);
    snni_batch_free(&trainer->batch);
    snni_file_unlock(trainer->lock);
    snn_settings_free(trainer->settings);
    snni_mutex_destroy(&trainer->fetching);
    free(trainer->staging);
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

snn_status snni_training_request(const snn_model *model, const struct recipe *recipe,
                                 const snn_settings *settings, struct request *request)
{
    struct objective objective;
    TRY(snni_objective(graph_output(&model->graph), recipe->loss, model->schema.task, &objective));
    *request = (struct request){
        .batch = recipe->batch,
        .loss = objective.loss,
        .optimizer = {recipe->optimizer, (float)recipe->momentum, (float)recipe->weight_decay},
        .precision = recipe->precision,
        .settings = settings->plan,
    };
    return SNN_OK;
}
