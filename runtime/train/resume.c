/* Training again: what a new recipe, new data or a new shape makes of a model and its checkpoint. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/dataset/dataset.h"
#include "runtime/train/defaults.h"
#include "runtime/train/pairing.h"
#include "runtime/train/trainer.h"

/* ---- Another recipe ---- */

static void forget_moments(struct checkpoint *checkpoint)
{
    for (int i = 0; i < 2; i++) {
        free(checkpoint->arrays[ARRAY_FIRST_MOMENT + i]);
        checkpoint->arrays[ARRAY_FIRST_MOMENT + i] = NULL;
        checkpoint->state.beta_powers[i] = 1;
    }
}

/* The scores so far cannot be compared with those to come. The best epoch still answers, until the next. */
static void forget_scores(struct checkpoint *checkpoint)
{
    checkpoint->state.lowest_loss = INFINITY;
    checkpoint->state.stale_epochs = checkpoint->state.stopped_early = 0;
}

static void follow_recipe(struct checkpoint *checkpoint, const struct recipe *was, const struct recipe *now)
{
    struct run_state *state = &checkpoint->state;
    if (state->stopped_early || now->patience != was->patience)
        state->stale_epochs = state->stopped_early = 0;
    if (now->lr != was->lr || now->schedule != was->schedule)
        state->rate_scale = 1;
    if ((now->optimizer == SNN_SGD) != (was->optimizer == SNN_SGD))
        forget_moments(checkpoint);
    if (now->loss != was->loss || now->class_weights != was->class_weights)
        forget_scores(checkpoint);
    if (now->batch != was->batch || now->last_batch != was->last_batch || now->loss != was->loss)
        restart_epoch(state);
    if (now->batch != was->batch)
        state->loading = (struct loading){0};
    /* A plan was chosen for one kind of step. */
    if (now->batch != was->batch || now->optimizer != was->optimizer || now->momentum != was->momentum ||
        now->loss != was->loss)
        checkpoint->plan = (struct run_plan){0};
}

static bool is_made_by_default(const snn_model *model)
{
    return !model->source_crc32 && model->auto_inputs && model->auto_outputs;
}

/* SGD and Adam want rates that differ tenfold, and AdamW's decay would be a crushing penalty to the others.
 * So what the default rule chose follows the optimizer, and what a .net file says stays, with a notice. */
static void follow_optimizer(const snn_model *model, const snn_settings *settings, struct recipe *now)
{
    const struct recipe *was = &model->recipe;
    const bool rate_given = snni_setting_given(settings, "lr");
    const bool decay_given = snni_setting_given(settings, "weight-decay");
    if (now->optimizer == was->optimizer || (rate_given && decay_given))
        return;
    if (is_made_by_default(model) && !rate_given && was->lr == snni_default_rate(was->optimizer))
        now->lr = snni_default_rate(now->optimizer);
    if (is_made_by_default(model) && !decay_given && was->optimizer == SNN_ADAMW)
        now->weight_decay = 0;
    snni_notice(settings, "%s takes over from %s, with lr %s and weight-decay %s",
                snni_optimizer_type(now->optimizer)->name, snni_optimizer_type(was->optimizer)->name,
                snni_number_text(now->lr, 6).text, snni_number_text(now->weight_decay, 6).text);
}

snn_status snni_apply_recipe(snn_trainer *trainer)
{
    snn_model *model = trainer->model;
    const struct recipe was = model->recipe;
    struct recipe now = was;
    snni_recipe_apply(&now, trainer->settings);
    if (trainer->from_scratch) /* which may yet keep these columns */
        now.scale = was.scale;
    if (!snni_recipe_difference(&was, &now))
        return SNN_OK;
    if (now.scale != was.scale && model->schema.feature_count && !is_untrained(model))
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has learnt from inputs scaled another way, so --scale "
                         "cannot change; --from-scratch starts again");
    follow_optimizer(model, trainer->settings, &now);
    model->recipe = now;
    trainer->unsaved = true;
    if (model->checkpoint)
        follow_recipe(model->checkpoint, &was, &now);
    return now.seed != was.seed && is_untrained(model) ? snni_model_initialise(model, 0, 0) : SNN_OK;
}

/* ---- Another shape ---- */

struct shape_text {
    char text[MAX_HIDDEN_LAYERS * 8 + 96];
};

static struct shape_text shape_text(const struct shape_settings *shape)
{
    struct shape_text words = {"no hidden layer"};
    if (shape->hidden.count == 0)
        return words;
    size_t length = (size_t)snprintf(words.text, sizeof words.text, "hidden ");
    for (uint32_t i = 0; i < shape->hidden.count; i++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length, i ? "x%u" : "%u",
                                   shape->hidden.at[i]);
    snprintf(words.text + length, sizeof words.text - length, ", activation %s, dropout %s",
             snni_activation_name(shape->activation), snni_number_text(shape->dropout, 6).text);
    return words;
}

/* The caller may hold the model's address, so the contents change places, but for what a trainer has lent. */
static void exchange(snn_model *model, snn_model *other)
{
    const snn_model was = *model;
    *model = *other;
    *other = was;
    model->trainer = was.trainer;
    model->fetch = was.fetch;
    model->lock = was.lock;
}

static void take_model(snn_trainer *trainer, snn_model *made)
{
    if (trainer->model) {
        exchange(trainer->model, made);
        trainer->discarded = made;
    } else {
        made->lock = trainer->lock;
        trainer->model = made;
    }
}

void snni_forget_discarded(snn_trainer *trainer)
{
    snn_model_free(trainer->discarded);
    trainer->discarded = NULL;
}

void snni_restore_discarded(snn_trainer *trainer)
{
    if (!trainer->discarded)
        return;
    exchange(trainer->model, trainer->discarded);
    trainer->from_scratch = true;
    snni_forget_discarded(trainer);
}

static snn_status make_model(snn_trainer *trainer, const snn_dataset *data)
{
    snn_model *made = NULL;
    TRY(snni_default_model(data, trainer->settings, &made));
    take_model(trainer, made);
    const struct recipe *recipe = &trainer->model->recipe;
    const struct shape_settings shape = snni_graph_shape(&trainer->model->graph);
    snni_notice(trainer->settings,
                "made a new model: %s; optimizer %s, lr %s, batch %u, epochs %u, patience %u",
                shape_text(&shape).text, snni_optimizer_type(recipe->optimizer)->name,
                snni_number_text(recipe->lr, 6).text, recipe->batch, recipe->epochs, recipe->patience);
    return snni_trainer_claim(trainer);
}

/* The layers and the recipe stay. */
static snn_status discard_training(snn_trainer *trainer)
{
    const snn_model *model = trainer->model;
    snn_model *made = NULL;
    TRY(snni_model_new(&made));
    *made = (snn_model){.graph = model->graph,
                        .auto_inputs = model->auto_inputs,
                        .auto_outputs = model->auto_outputs,
                        .declared_inputs = model->declared_inputs,
                        .source_crc32 = model->source_crc32,
                        .recipe = model->recipe};
    snni_recipe_apply(&made->recipe, trainer->settings);
    if (!made->auto_inputs && !made->declared_inputs)
        made->declared_inputs = made->graph.nodes[0].width;
    TRY(snni_model_deliver(snni_model_initialise(made, 0, 0), &made));
    take_model(trainer, made);
    return SNN_OK;
}

/* Steps bring no data to fit the columns to, and their caller has laid out a batch by the present ones. */
static snn_status discard_weights(snn_model *model)
{
    TRY(snni_model_initialise(model, 0, 0));
    snni_checkpoint_free(model->checkpoint);
    model->checkpoint = NULL;
    return SNN_OK;
}

/* The default rule made it for other data, so neither its layers nor its recipe were the user's word. */
static bool made_for_other_data(const snn_model *model, const snn_dataset *data)
{
    return is_made_by_default(model) && model->checkpoint &&
           model->checkpoint->state.data_checksum != snn_dataset_checksum(data);
}

static snn_status prepare_model(snn_trainer *trainer, const snn_dataset *data)
{
    snn_model *model = trainer->model;
    const bool from_scratch = trainer->from_scratch;
    if (!model)
        return make_model(trainer, data);
    TRY(snni_trainer_claim(trainer));
    if (!data)
        return from_scratch ? discard_weights(model) : SNN_OK;
    if (from_scratch && made_for_other_data(model, data))
        return make_model(trainer, data);

    struct shape_settings shape = snni_graph_shape(&model->graph);
    const struct shape_text has = shape_text(&shape);
    snni_shape_apply(&shape, trainer->settings);
    const struct shape_text asked = shape_text(&shape);
    const bool reshapes = strcmp(has.text, asked.text) != 0;
    if (!from_scratch && reshapes)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has %s, but %s was asked for; --from-scratch replaces it", has.text,
                         asked.text);
    if (from_scratch)
        TRY(discard_training(trainer));
    if (reshapes) {
        snni_shape_graph(&shape, snn_dataset_task(data), model->recipe.loss, &model->graph);
        free(model->weights);
        model->weights = NULL;
        model->auto_inputs = model->auto_outputs = true;
        model->declared_inputs = model->source_crc32 = 0;
    }
    return SNN_OK;
}

snn_status snni_prepare_model(snn_trainer *trainer, const snn_dataset *data)
{
    TRY(prepare_model(trainer, data));
    trainer->from_scratch = false;
    return SNN_OK;
}

snn_status snni_apply_settings(snn_model *model, const snn_dataset *data, snn_settings *settings)
{
    snn_trainer trainer = {.model = model, .settings = settings, .from_scratch = settings->run.from_scratch};
    snn_status status = snni_apply_recipe(&trainer);
    if (status == SNN_OK)
        status = snni_prepare_model(&trainer, data);
    snni_forget_discarded(&trainer);
    model->fetch = NULL;
    model->trainer = NULL;
    return status;
}

/* ---- Other data ---- */

static snn_status set_path(char **path, const char *to)
{
    free(*path);
    *path = to ? snni_duplicate_text(to) : NULL;
    return to && !*path ? SNN_ERROR_MEMORY : SNN_OK;
}

/* Data from a pipe or from arrays has no path, and then one that is known already is still right. */
static snn_status note_paths(struct checkpoint *run, const snn_dataset *data, const snn_dataset *valid)
{
    if (data->path) {
        TRY(set_path(&run->data_path, data->path));
        TRY(set_path(&run->labels_path, data->labels_path));
    }
    return !valid || valid->path ? set_path(&run->valid_path, valid ? valid->path : NULL) : SNN_OK;
}

snn_status snni_prepare_run(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid)
{
    const snn_model *model = trainer->model;
    struct checkpoint *run = &trainer->run;
    struct run_state start = snni_run_start();
    start.data_checksum = snn_dataset_checksum(data);
    start.valid_checksum = valid ? snn_dataset_checksum(valid) : 0;
    start.holdout = valid ? 0 : model->recipe.holdout;

    snni_checkpoint_clear(run);
    if (model->checkpoint && model->checkpoint->state.data_checksum == start.data_checksum)
        TRY(snni_checkpoint_copy_records(model->checkpoint, run));
    else
        run->state = start;

    struct run_state *state = &run->state;
    if (state->holdout != start.holdout || state->valid_checksum != start.valid_checksum) {
        forget_scores(run);
        free(run->valid_path);
        run->valid_path = NULL;
        if (state->holdout != start.holdout)
            restart_epoch(state);
        state->holdout = start.holdout;
        state->valid_checksum = start.valid_checksum;
    }
    if (model->recipe.patience == 0)
        run->best = (snn_progress){0};
    return note_paths(run, data, valid);
}
