/* Makes settings, and gives them what no flag can: the caller's callbacks, and the way to predict on threads
 * or a GPU. So a static program that makes no settings links neither. The table of named settings lies in
 * format/model, as files and table readers need it. */
#include "format/model/settings.h"
#include "runtime/predict/offload.h"

snn_status snn_settings_create(snn_settings **settings)
{
    if (!settings)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_settings_create() was given NULL");
    TRY(snni_settings_copy(NULL, settings));
    (*settings)->offload = snni_offload;
    return SNN_OK;
}

void snn_settings_on_notice(snn_settings *settings, snn_notice_fn *notify, void *user)
{
    settings->notify = notify;
    settings->notify_user = user;
}

void snn_settings_on_rows(snn_settings *settings, snn_rows_fn *go_on, void *user)
{
    settings->go_on = go_on;
    settings->go_on_user = user;
}

snn_status snn_settings_set_ranks(snn_settings *settings, const snn_ranks *ranks)
{
    if (!settings)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_settings_set_ranks() needs settings");
    if (ranks && (ranks->rank >= ranks->count || ranks->local_rank >= ranks->local_count))
        return snni_fail(SNN_ERROR_ARGUMENT, "a rank and a local rank must each be less than their count");
    if (ranks && (!ranks->sum || !ranks->broadcast))
        return snni_fail(SNN_ERROR_ARGUMENT, "ranks need both a sum and a broadcast");
    settings->ranks = ranks ? *ranks : (snn_ranks){0};
    return SNN_OK;
}
