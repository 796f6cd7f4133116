/* Saves a model without harm to a run in progress or to trained weights, and copies it. */
#include <stdlib.h>

#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/model/model.h"

/* Leaves *lock NULL if the model's own trainer holds it. */
static snn_status lock_for(const snn_model *model, const char *path, struct file_lock **lock)
{
    if (!model || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "a model and a path are needed to save, and one is NULL");
    return snni_file_lock_covers(model->lock, path) ? SNN_OK : snni_file_lock(path, lock);
}

static snn_status save(const snn_model *model, const char *path, bool halves)
{
    struct file_lock *lock = NULL;
    TRY(lock_for(model, path, &lock));
    const snn_status status = snni_model_write(model, path, halves);
    snni_file_unlock(lock);
    return status;
}

snn_status snn_model_save(const snn_model *model, const char *path)
{
    return save(model, path, false);
}

snn_status snn_model_save_fp16(const snn_model *model, const char *path)
{
    return save(model, path, true);
}

/* Sets *same if the file at `path` came from the source of `model`, and fails if it is worth keeping. */
static snn_status check_existing(const snn_model *model, const char *path, bool *same)
{
    struct file_info file;
    if (snni_os_path_info(path, &file) != 0 || file.type != FILE_REGULAR || file.size == 0)
        return SNN_OK;
    snn_model *existing = NULL;
    const snn_status status = snn_model_load(path, &existing);
    if (status != SNN_OK)
        return snni_fail(status, "%s; --force replaces it", snn_last_error());
    *same = model->source_crc32 && existing->source_crc32 == model->source_crc32 &&
            existing->imported == model->imported;
    /* An import that was never trained further loses nothing to another with the same weights. */
    const bool imported_again = model->imported && existing->imported && !existing->member.checkpoint &&
                                snn_model_weights_crc32(existing) == snn_model_weights_crc32(model);
    const bool trained = snn_model_trained(existing) && !imported_again;
    snn_model_free(existing);
    if (trained && !*same)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "%s holds trained weights from another source; --force replaces them", path);
    return SNN_OK;
}

/* The first look needs no lock, so a script can be run again while its model is being trained. */
snn_status snn_model_install(const snn_model *model, const char *path, bool force, bool *written)
{
    bool same = false;
    struct file_lock *lock = NULL;
    snn_status status = force || !model || !path ? SNN_OK : check_existing(model, path, &same);
    if (status == SNN_OK && !same)
        status = lock_for(model, path, &lock);
    if (status == SNN_OK && !same && !force)
        status = check_existing(model, path, &same);
    if (status == SNN_OK && !same)
        status = snni_model_write(model, path, false);
    snni_file_unlock(lock);
    if (written)
        *written = status == SNN_OK && !same;
    return status;
}

/* By way of a file's bytes, so that a copy has whatever a file holds. */
snn_status snn_model_clone(const snn_model *model, snn_model **copy)
{
    if (copy)
        *copy = NULL;
    if (!model || !copy)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_clone() needs a model and a place for the copy");
    size_t size;
    TRY(snn_model_save_memory(model, NULL, 0, &size));
    void *bytes = snni_resize(NULL, size, 1);
    snn_status status = bytes ? snn_model_save_memory(model, bytes, size, &size) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = snn_model_load_memory(bytes, size, copy);
    free(bytes);
    return status;
}
