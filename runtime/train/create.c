/* snn_model_create(): the default model, with its columns fitted to a dataset. */
#include "runtime/train/checks.h"
#include "runtime/train/defaults.h"
#include "runtime/train/input/pairing.h"

static snn_status suit_to(const snn_dataset *data, snn_model *model)
{
    struct split_rule rule;
    struct split split;
    struct pairing pairing = {0};
    TRY(snni_choose_split(data, &model->member, &rule));
    snn_status status = snni_split(data, &rule, &split);
    if (status == SNN_OK)
        status = snni_pair(model, data, split.train, PAIR_RESHAPED, &pairing);
    if (status == SNN_OK)
        status = snni_pairing_adopt(&pairing, model);
    snni_pairing_free(&pairing);
    snni_split_free(&split);
    return status;
}

snn_status snn_model_create(const snn_dataset *data, const snn_settings *settings, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!data || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_create() needs data and a place for the model");
    TRY(snni_check_rows(data));
    settings = snni_settings_or_defaults(settings);
    TRY(snni_default_model(data, settings, model));
    snn_status status =
        snni_check_recipe((*model)->member.recipe.optimizer, snn_dataset_task(data), settings);
    for (size_t i = 0; status == SNN_OK && i < member_count(*model); i++)
        status = suit_to(data, member_at(*model, i));
    snni_model_drop_spread_columns(*model);
    return snni_model_deliver(status, model);
}
