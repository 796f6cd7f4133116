/* Writes a checkpoint's sections. It stands apart so that a program that only predicts links no writer. */
#include <stdlib.h>

#include "format/model/checkpoint.h"
#include "format/os/path.h"

/* Without a `folder`, or on another drive, the path stays absolute. */
static void put_path(struct byte_writer *fields, const char *path, const char *folder)
{
    size_t shared = 0;
    for (size_t i = 0; path && folder && path[i] && path[i] == folder[i]; i++)
        if (path[i] == '/')
            shared = i + 1;
    if (!shared || shared < path_root_length(path) || shared < path_root_length(folder)) {
        snni_put_text(fields, path);
        return;
    }

    struct byte_writer relative = {0};
    for (const char *rest = folder + shared; *rest; rest++)
        if (*rest == '/')
            snni_put_format(&relative, "../");
    snni_put_format(&relative, "%s", path + shared);
    snni_put_text(fields, relative.failed ? NULL : (const char *)relative.bytes);
    fields->failed |= relative.failed;
    free(relative.bytes);
}

static void put_record(struct byte_writer *fields, const snn_progress *record)
{
    snni_put_u32(fields, record->epoch);
    snni_put_u64(fields, record->step);
    snni_put_f64(fields, record->loss);
    snni_put_f64(fields, record->valid_loss);
    snni_put_f64(fields, record->valid_accuracy);
    snni_put_f64(fields, record->valid_r2);
}

snn_status snni_checkpoint_write(const struct member *member, const char *path,
                                 struct container_writer *writer)
{
    const struct checkpoint *checkpoint = member->checkpoint;
    char found[MAX_PATH_BYTES + 1];
    const char *folder = snni_model_folder(path, found);

    struct byte_writer fields = {0};
    snni_put_bytes(&fields, &checkpoint->state, sizeof checkpoint->state);
    snni_put_bytes(&fields, &checkpoint->plan, sizeof checkpoint->plan);
    put_record(&fields, &checkpoint->last);
    put_record(&fields, &checkpoint->best);
    put_path(&fields, checkpoint->data_path, folder);
    put_path(&fields, checkpoint->valid_path, folder);
    const uint32_t count = history_count(checkpoint->state.epochs_done);
    snni_put_u32(&fields, count);
    for (uint32_t i = 0; i < count; i++)
        put_record(&fields, &checkpoint->history[i]);
    struct byte_writer labels = {0};
    if (checkpoint->labels_path)
        put_path(&labels, checkpoint->labels_path, folder);
    const snn_status status = fields.failed || labels.failed ? SNN_ERROR_MEMORY : SNN_OK;
    snni_container_add_fields(writer, "CKPT", SECTION_OPTIONAL, &fields);
    if (checkpoint->split.key != KEY_NONE)
        snni_container_add(writer, "SPLT", SECTION_OPTIONAL, &checkpoint->split, sizeof checkpoint->split);
    if (checkpoint->labels_path)
        snni_container_add_fields(writer, "LABL", SECTION_OPTIONAL, &labels);

    const size_t bytes = snni_graph_parameters(&member->graph) * sizeof(float);
    for (int role = TENSOR_LATEST; role < TENSOR_ROLES; role++)
        if (member->tensors[role])
            snni_container_add(writer, checkpoint_tensor_section(role), SECTION_OPTIONAL,
                               member->tensors[role], bytes);
    return status;
}
