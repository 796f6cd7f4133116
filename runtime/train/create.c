/* Fits columns to a dataset outside a fit: those of the default model, or of one that is to take steps. */
#include "format/fit/fit.h"
#include "runtime/input/pairing.h"
#include "runtime/input/row_keys.h"
#include "runtime/train/checks.h"
#include "runtime/train/defaults.h"

static snn_status fit_all_columns(snn_model *model, const snn_dataset *data, struct row_set rows)
{
    struct pairing pairing = {0};
    snn_status status = snni_pair(model, data, rows, PAIR_RESHAPED, &pairing);
    if (status == SNN_OK)
        status = snni_pairing_adopt(&pairing, model);
    snni_pairing_free(&pairing);
    return status;
}

static snn_status suit_to(const snn_dataset *data, enum row_key key, snn_model *model)
{
    struct split_rule rule;
    struct split split;
    TRY(snni_choose_split(data, key, &model->member, &rule));
    snn_status status = snni_split(data, &rule, &split);
    if (status == SNN_OK)
        status = fit_all_columns(model, data, split.train);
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
    enum row_key key;
    TRY(snni_choose_key(data, &key));
    TRY(snni_default_model(data, settings, model));
    snn_status status =
        snni_check_recipe((*model)->member.recipe.optimizer, snn_dataset_task(data), settings);
    for (size_t i = 0; status == SNN_OK && i < member_count(*model); i++) {
        status = suit_to(data, key, member_at(*model, i));
        if (i)
            snni_schema_drop_columns(&member_at(*model, i)->schema);
    }
    return snni_model_deliver(status, model);
}

/* The outputs stay the network's own. */
static snn_status fit_input_columns(snn_model *model, const snn_dataset *data, struct row_set rows)
{
    const struct member *member = &model->member;
    const size_t columns = model->declared_inputs ? model->declared_inputs : snn_model_inputs(model);
    if (!model->auto_inputs && columns != snn_dataset_inputs(data))
        return snni_fail(SNN_ERROR_MISMATCH, "the network takes %zu inputs, but the data has %zu", columns,
                         snn_dataset_inputs(data));
    struct pairing pairing = {.outputs = graph_output(&member->graph)->width};
    TRY(snni_schema_fit(data, rows, input_scaling(&member->graph, member->recipe.scale), member->recipe.bins,
                        &pairing.fitted));
    pairing.fitted.task = SNN_TASK_NONE;
    pairing.fitted.source_width = 0;
    pairing.schema = pairing.fitted;
    const snn_status status = snni_pairing_adopt(&pairing, model);
    snni_pairing_free(&pairing);
    return status;
}

snn_status snn_model_fit_columns(snn_model *model, const snn_dataset *data)
{
    if (!model || !data)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_fit_columns() needs a model and data");
    TRY(snni_model_need_one_network(model, "fitting columns for steps"));
    TRY(snni_check_rows(data));
    TRY(snni_model_recall(model));
    if (!is_untrained(model))
        return snni_fail(SNN_ERROR_MISMATCH, "new columns would change what the model's weights mean; fit "
                                             "them before it is trained or given weights");
    const struct row_set rows = {.count = (uint32_t)snn_dataset_rows(data)};
    return snn_dataset_targets(data) || model->auto_outputs ? fit_all_columns(model, data, rows)
                                                            : fit_input_columns(model, data, rows);
}
