#include "runtime/train/checks.h"

#include <math.h>
#include <string.h>

#include "format/base/numeric.h"
#include "format/model/setting_table.h"
#include "runtime/train/defaults.h"

static snn_status check_layers(const struct graph *graph, const snn_settings *settings)
{
    const char *name = snni_shape_difference(graph, settings);
    if (!name)
        return SNN_OK;
    snn_settings own = {.shape = snni_graph_shape(graph)};
    own.shape.dropout = round(own.shape.dropout * 1e6) / 1e6; /* it was stored as a float */
    struct value_room rooms[2];
    const char *has = snni_value_print(snni_setting_find(name), &own, &rooms[0]);
    const char *asked = snni_value_print(snni_setting_find(name), settings, &rooms[1]);
    return snni_fail(SNN_ERROR_MISMATCH,
                     "the model has %s %s, but %s %s was asked for; a fit with --from-scratch replaces it",
                     name, strcmp(has, asked) != 0 ? has : "that differs from layer to layer", name, asked);
}

snn_status snni_check_shape(const snn_model *model, const snn_settings *settings)
{
    if (settings->shape.members && settings->shape.members != member_count(model))
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has members %u, but members %u was asked for; a fit with --from-scratch "
                         "replaces it",
                         member_count(model), settings->shape.members);
    for (size_t i = 0; i < member_count(model); i++)
        TRY(check_layers(&member_at(model, i)->member.graph, settings));
    return SNN_OK;
}

snn_status snni_check_scale(const snn_model *model, const snn_settings *settings)
{
    const bool given = snni_setting_given(settings, "scale");
    const enum scaling own = model->member.recipe.scale, asked = given ? settings->recipe.scale : own;
    if (model->schema.feature_count ? asked == own : asked != SCALE_STANDARD)
        return SNN_OK;
    if (is_untrained(model))
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "steps bring no dataset to fit --scale to; snn_model_fit_columns() and a fit "
                         "do that, and a model without columns takes raw values under --scale none");
    if (given)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has learnt from inputs scaled another way, so --scale "
                         "cannot change; a fit with --from-scratch starts again");
    return SNN_OK;
}

snn_status snni_check_task(snn_task task, const snn_settings *settings)
{
    if (settings->recipe.class_weights != CLASS_WEIGHTS_NONE &&
        (task == SNN_TASK_REGRESS || task == SNN_TASK_RECONSTRUCT))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--class-weights has no effect, as the target was read as a number to predict; "
                         "leave it out, or add --task classify");
    return SNN_OK;
}

snn_status snni_check_recipe(snn_optimizer optimizer, snn_task task, const snn_settings *settings)
{
    if (settings->recipe.momentum > 0 && snni_optimizer_type(optimizer)->moments != MOMENTS_VELOCITY)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--momentum has no effect on %s; leave it out, or add --optimizer sgd",
                         snni_optimizer_type(optimizer)->name);
    const struct recipe *asked = &settings->recipe, *usual = &snni_settings_or_defaults(NULL)->recipe;
    if ((asked->beta1 != usual->beta1 || asked->beta2 != usual->beta2 || asked->epsilon != usual->epsilon) &&
        snni_optimizer_type(optimizer)->moments != MOMENTS_MEAN_AND_VARIANCE)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--beta1, --beta2 and --epsilon have no effect on %s; leave them out, or add "
                         "--optimizer adam",
                         snni_optimizer_type(optimizer)->name);
    return snni_check_task(task, settings);
}

snn_status snni_check_step_settings(const snn_model *model, const snn_settings *settings)
{
    const struct recipe *asked = &settings->recipe;
    const struct {
        bool given;
        const char *what, *instead;
    } for_fits[] = {
        {asked->schedule != SCHEDULE_CONSTANT, "--schedule", "call snn_trainer_set_rate()"},
        {asked->class_weights != CLASS_WEIGHTS_NONE, "--class-weights", "use snn_trainer_backward()"},
        {asked->holdout > 0, "--holdout", "leave the rows out of the batches"},
        {asked->patience > 0, "--patience", "end the loop when its scores stall"},
        {snni_setting_given(settings, "checkpoint-every"), "--checkpoint-every", "call snn_model_save()"},
        {settings->ranks.count > 1, "ranks", "give the trainer settings without them"},
    };
    for (size_t i = 0; i < COUNT_OF(for_fits); i++)
        if (for_fits[i].given)
            return snni_fail(SNN_ERROR_UNSUPPORTED, "only snn_trainer_fit() can honour %s; for steps, %s",
                             for_fits[i].what, for_fits[i].instead);
    TRY(snni_check_shape(model, settings));
    TRY(snni_check_scale(model, settings));
    return snni_check_recipe(model->member.recipe.optimizer, model->schema.task, settings);
}
