/* Settings carry the way to threads and GPUs, so a program that makes none links neither. */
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
