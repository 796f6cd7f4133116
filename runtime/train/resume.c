#include "runtime/train/resume.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "format/dataset/dataset.h"
#include "format/model/checkpoint.h"
#include "format/model/setting_table.h"
#include "runtime/input/targets.h"
#include "runtime/train/checks.h"
#include "runtime/train/defaults.h"
#include "runtime/train/freeze.h"

/* ---- Another recipe ---- */

static void forget_moments(struct member *member)
{
    for (int i = 0; i < 2; i++) {
        free(member->tensors[TENSOR_FIRST_MOMENT + i]);
        member->tensors[TENSOR_FIRST_MOMENT + i] = NULL;
        member->checkpoint->state.beta_powers[i] = 1;
    }
}

static void follow_recipe(struct member *member, const struct recipe *was)
{
    const struct recipe *now = &member->recipe;
    struct run_state *state = &member->checkpoint->state;
    if (state->stopped_early || now->patience != was->patience)
        state->stale_epochs = state->stopped_early = 0;
    if (now->lr != was->lr || now->schedule != was->schedule)
        state->rate_scale = 1;
    if (snni_optimizer_type(now->optimizer)->moments != snni_optimizer_type(was->optimizer)->moments)
        forget_moments(member);
    if (now->loss != was->loss || now->class_weights != was->class_weights)
        restart_early_stopping(state);
    if (now->batch != was->batch || now->last_batch != was->last_batch || now->loss != was->loss)
        restart_epoch(state);
    if (now->batch != was->batch)
        state->sharding = (struct sharding){0};
    /* A plan was chosen for one kind of step. */
    if (now->batch != was->batch || now->optimizer != was->optimizer || now->momentum != was->momentum ||
        now->loss != was->loss || (now->average > 0) != (was->average > 0) ||
        (now->clip_norm > 0) != (was->clip_norm > 0))
        member->checkpoint->plan = (struct run_plan){0};
}

static bool is_made_by_default(const snn_model *model)
{
    return !model->source_crc32 && model->auto_inputs && model->auto_outputs;
}

/* SGD and Adam want rates that differ tenfold, and AdamW's decay would be a crushing penalty to the others.
 * So what the default rule chose follows the optimizer, and what a .net file says stays, with a notice. */
static void follow_optimizer(const snn_model *model, const snn_settings *settings, struct recipe *now)
{
    const struct recipe *was = &model->member.recipe;
    const bool rate_given = snni_setting_given(settings, "lr");
    const bool decay_given = snni_setting_given(settings, "weight-decay");
    if (now->optimizer == was->optimizer || (rate_given && decay_given))
        return;
    if (is_made_by_default(model) && !rate_given && snni_has_default_rate(was))
        now->lr = snni_optimizer_type(now->optimizer)->rate;
    if (is_made_by_default(model) && !decay_given && snni_optimizer_type(was->optimizer)->decouples_decay)
        now->weight_decay = 0;
    snni_notice(settings, "%s takes over from %s, with lr %s and weight-decay %s",
                snni_optimizer_type(now->optimizer)->name, snni_optimizer_type(was->optimizer)->name,
                snni_number_text(now->lr, 6).text, snni_number_text(now->weight_decay, 6).text);
}

static snn_status apply_to_member(snn_model *model, const snn_settings *settings)
{
    struct member *member = &model->member;
    const struct recipe was = member->recipe;
    struct recipe now = was;
    snni_recipe_apply(&now, settings);
    if (!settings->run.from_scratch && !is_untrained(model))
        TRY(snni_check_scale(model, settings));
    if (!settings->run.from_scratch && !is_untrained(model) && now.bins != was.bins)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has learnt from other inputs, so --bins cannot change; "
                         "a fit with --from-scratch starts again");
    if (!settings->run.from_scratch)
        TRY(snni_freeze(model, settings));
    if (model->schema.feature_count) /* steps keep its columns; a fit takes --scale as it fits them anew */
        now.scale = was.scale;
    if (snni_setting_given(settings, "holdout"))
        member->fold = member->folds = 0;
    if (!snni_recipe_difference(&was, &now))
        return SNN_OK;
    follow_optimizer(model, settings, &now);
    member->recipe = now;
    if (member->checkpoint)
        follow_recipe(member, &was);
    return now.seed != was.seed && is_untrained(model) ? snni_model_initialise(model, 0, 0) : SNN_OK;
}

snn_status snni_apply_recipe(snn_model *model, const snn_settings *settings)
{
    for (uint32_t i = 0; i < member_count(model); i++) {
        const snn_settings own = snni_member_settings(settings, i);
        TRY(apply_to_member(member_at(model, i), &own));
    }
    return SNN_OK;
}

/* ---- From scratch ---- */

static snn_status make_by_default(const snn_dataset *data, const snn_settings *settings, snn_model **model)
{
    TRY(snni_default_model(data, settings, model));
    const struct recipe *recipe = &(*model)->member.recipe;
    const snn_settings own = {.shape = snni_graph_shape(&(*model)->member.graph)};
    struct value_room room;
    char members[48] = ":";
    if ((*model)->other_count)
        snprintf(members, sizeof members, " of %u members, the first with", member_count(*model));
    snni_notice(settings,
                "made a new model%s hidden %s, activation %s, dropout %s; optimizer %s, lr %s, batch %u, "
                "epochs %u, patience %u",
                members, snni_value_print(snni_setting_find("hidden"), &own, &room),
                snni_activation_name(own.shape.activation), snni_number_text(own.shape.dropout, 6).text,
                snni_optimizer_type(recipe->optimizer)->name, snni_number_text(recipe->lr, 6).text,
                recipe->batch, recipe->epochs, recipe->patience);
    return snni_freeze_new_model(model, settings);
}

/* The default rule chose the last node for the loss, and for labels the loss too. */
static snn_status follow_loss(struct member *member, const snn_dataset *data, const snn_settings *settings)
{
    const enum link_function old_link = snni_node_link(graph_output(&member->graph));
    const bool labels = old_link == LINK_SIGMOID && data->targets > 1;
    if (labels && snni_setting_given(settings, "task") && !snni_setting_given(settings, "loss"))
        TRY(snni_default_loss(data, settings, &member->recipe.loss));
    const struct shape_settings shape = snni_graph_shape(&member->graph);
    if (data->task == SNN_TASK_REGRESS && snni_loss_type(member->recipe.loss)->link != old_link)
        snni_shape_graph(&shape, data->task, member->recipe.loss, &member->graph);
    return SNN_OK;
}

/* The recipe and the layers stay, but for what the settings say. */
static snn_status ready_for_data(snn_model *model, const snn_dataset *data, const snn_settings *settings)
{
    struct member *member = &model->member;
    snni_recipe_apply(&member->recipe, settings);
    if (is_made_by_default(model))
        TRY(follow_loss(member, data, settings));
    if (!model->auto_inputs && !model->declared_inputs)
        model->declared_inputs = member->graph.nodes[0].width;
    const char *name = snni_shape_difference(&member->graph, settings);
    if (!name)
        return SNN_OK;
    if (!snni_setting_given(settings, "hidden") && !snni_graph_is_plain(&member->graph))
        return snni_fail(SNN_ERROR_MISMATCH,
                         "--%s can change only a plain stack of hidden layers, which the model is not; "
                         "change its .net file, or replace its layers with --hidden",
                         name);
    struct shape_settings shape = snni_graph_shape(&member->graph);
    snni_shape_apply(&shape, settings);
    snni_shape_graph(&shape, snn_dataset_task(data), member->recipe.loss, &member->graph);
    memset(model->layer_names, 0, sizeof model->layer_names);
    model->auto_inputs = model->auto_outputs = true;
    model->declared_inputs = model->source_crc32 = 0;
    return SNN_OK;
}

/* Makes one network like that of `old`. */
static snn_status remake(const snn_model *old, const snn_dataset *data, const snn_settings *settings,
                         snn_model *model)
{
    model->member = (struct member){old->member.graph, old->member.recipe, .fold = old->member.fold,
                                    .folds = old->member.folds};
    model->auto_inputs = old->auto_inputs;
    model->auto_outputs = old->auto_outputs;
    model->declared_inputs = old->declared_inputs;
    model->imported = old->imported && !data;
    model->source_crc32 = old->source_crc32;
    memcpy(model->layer_names, old->layer_names, sizeof old->layer_names);
    TRY(data ? ready_for_data(model, data, settings) : snni_schema_copy(&old->schema, &model->schema));
    TRY(snni_freeze(model, settings));
    for (uint32_t i = 0; i < model->member.graph.count; i++)
        if (model->member.graph.nodes[i].frozen && snn_model_trained(old))
            return snni_fail(SNN_ERROR_MISMATCH,
                             "a start from new weights would leave the frozen layers random; --freeze none "
                             "lets them learn");
    return snni_model_initialise(model, 0, 0);
}

/* Another number of members is made of the first network, with other seeds. */
static snn_status remake_members(const snn_model *old, const snn_dataset *data, const snn_settings *settings,
                                 snn_model *model)
{
    const bool as_many = member_count(model) == member_count(old);
    for (uint32_t i = 0; i < member_count(model); i++) {
        const snn_settings own = snni_member_settings(settings, i);
        snn_model *one = member_at(model, i);
        TRY(remake(member_at(old, as_many ? i : 0), data, &own, one));
        if (as_many)
            continue;
        one->member.recipe.seed = snni_member_seed(model->member.recipe.seed, i);
        TRY(snni_model_initialise(one, 0, 0));
    }
    const bool holdout_is_users =
        !is_made_by_default(old) && old->member.recipe.holdout && !old->member.folds;
    if (!as_many && data && !holdout_is_users)
        snni_deal_folds(model, data, settings);
    return SNN_OK;
}

snn_status snni_model_from_scratch(const snn_model *old, const snn_dataset *data,
                                   const snn_settings *settings, snn_model **model)
{
    if (!old)
        return make_by_default(data, settings, model);
    const uint32_t count = snni_members_asked(settings, member_count(old));
    const struct checkpoint *run = old->member.checkpoint;
    /* What the default rule made for other data, or for other members, was not the user's word. */
    if (data && is_made_by_default(old) &&
        ((run && run->state.data_checksum != data->checksum) ||
         (old->other_count && count != member_count(old))))
        return make_by_default(data, settings, model);
    TRY(snni_model_new(model));
    snn_status status = snni_model_add_members(*model, count);
    if (status == SNN_OK)
        status = remake_members(old, data, settings, *model);
    return snni_model_deliver(status, model);
}
