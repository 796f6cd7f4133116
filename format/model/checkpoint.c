/* Reads a checkpoint from a model file, and keeps it in memory. docs/checkpoint-format.md gives the bytes. */
#include "format/model/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/os/path.h"

_Static_assert(sizeof(struct run_state) == 112 && sizeof(struct run_plan) == 44 &&
                   sizeof(struct split_rule) == 24,
               "the layout in files");

enum { RECORD_BYTES = 44 };

/* ---- Reading ---- */

const char *snni_model_folder(const char *path, char folder[static MAX_PATH_BYTES + 1])
{
    char file[MAX_PATH_BYTES];
    if (!path || strlen(path) >= sizeof file)
        return NULL;
    if (snni_os_real_path(path, file) != 0)
        memcpy(file, path, strlen(path) + 1);
    file[path_name(file) - file] = '\0';
    if (snni_os_real_path(*file ? file : ".", folder) != 0)
        return NULL;
    const size_t length = strlen(folder);
    if (folder[length - 1] != '/')
        memcpy(folder + length, "/", 2);
    return folder;
}

static snn_status get_path(struct byte_reader *fields, const char *folder, char **path)
{
    const char *stored = snni_get_text(fields);
    if (!stored || (!folder && !path_root_length(stored)))
        return SNN_OK;
    size_t kept = path_root_length(stored) ? 0 : strlen(folder);
    for (; kept && kept > path_root_length(folder) && strncmp(stored, "../", 3) == 0; stored += 3)
        do
            kept--;
        while (folder[kept - 1] != '/');

    struct byte_writer absolute = {0};
    snni_put_format(&absolute, "%.*s%s", (int)kept, kept ? folder : "", stored);
    *path = (char *)absolute.bytes;
    return absolute.failed ? SNN_ERROR_MEMORY : SNN_OK;
}

static snn_progress get_record(struct byte_reader *fields)
{
    snn_progress record = {.epoch_ended = true, .seconds = NAN};
    record.epoch = snni_get_u32(fields);
    record.step = snni_get_u64(fields);
    record.loss = snni_get_f64(fields);
    record.valid_loss = snni_get_f64(fields);
    record.valid_accuracy = snni_get_f64(fields);
    record.valid_r2 = snni_get_f64(fields);
    return record;
}

static bool is_share(double value)
{
    return value >= 0 && value <= 1;
}

/* Each stripe takes time in every shard, even an empty one. Stripes grow with the root of a shard's bytes, so
 * no run comes near this. */
enum { MAX_STRIPES = 1 << 16 };

static bool makes_sense(const struct checkpoint *checkpoint)
{
    const struct run_state *state = &checkpoint->state;
    return is_share(state->holdout) && is_share(state->rate_scale) && is_share(state->beta_powers[0]) &&
           is_share(state->beta_powers[1]) && isfinite(state->epoch_loss) && isfinite(state->first_loss) &&
           state->sharding.stripes <= state->sharding.shard_rows && state->sharding.stripes <= MAX_STRIPES &&
           !state->sharding.stripes == !state->sharding.shard_rows &&
           checkpoint->last.epoch == state->epochs_done && checkpoint->best.epoch <= state->epochs_done &&
           checkpoint->plan.strategy[STRATEGY_NAME_SIZE - 1] == 0;
}

static snn_status read_labels_path(const struct container *container, const char *folder, char **path)
{
    struct section section;
    if (!snni_container_find(container, "LABL", &section))
        return SNN_OK;
    struct byte_reader fields = snni_section_reader(&section);
    TRY(get_path(&fields, folder, path));
    return read_in_full(&fields) ? SNN_OK : snni_section_invalid(container, "LABL");
}

static snn_status read_split(const struct container *container, struct checkpoint *checkpoint)
{
    struct split_rule *rule = &checkpoint->split;
    struct section section;
    *rule = (struct split_rule){.high = checkpoint->state.holdout};
    if (!snni_container_find(container, "SPLT", &section))
        return SNN_OK;
    struct byte_reader fields = snni_section_reader(&section);
    snni_get_bytes(&fields, rule, sizeof *rule);
    if (rule->key >= ROW_KEYS)
        return snni_section_newer(container, "SPLT", "a kind of key");
    const bool sound = rule->key != KEY_NONE && !(rule->key == KEY_TIME && rule->folds);
    return read_in_full(&fields) && sound ? SNN_OK : snni_section_invalid(container, "SPLT");
}

static snn_status read_records(const struct container *container, const struct section *section,
                               const char *folder, struct checkpoint *checkpoint)
{
    struct byte_reader fields = snni_section_reader(section);
    snni_get_bytes(&fields, &checkpoint->state, sizeof checkpoint->state);
    snni_get_bytes(&fields, &checkpoint->plan, sizeof checkpoint->plan);
    checkpoint->last = get_record(&fields);
    checkpoint->best = get_record(&fields);
    TRY(get_path(&fields, folder, &checkpoint->data_path));
    TRY(get_path(&fields, folder, &checkpoint->valid_path));
    const uint32_t count = snni_get_count(&fields, RECORD_BYTES);
    checkpoint->history = snni_allocate(count, sizeof *checkpoint->history);
    if (!checkpoint->history)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        checkpoint->history[i] = get_record(&fields);

    if (checkpoint->plan.device > DEVICE_CUDA)
        return snni_section_newer(container, "CKPT", "a device");
    if (!read_in_full(&fields) || count != history_count(checkpoint->state.epochs_done) ||
        !makes_sense(checkpoint))
        return snni_section_invalid(container, "CKPT");
    return SNN_OK;
}

snn_status snni_checkpoint_read(const struct container *container, const char *path, struct member *member)
{
    struct section section;
    if (!snni_container_find(container, "CKPT", &section))
        return SNN_OK;
    if (snni_graph_is_open(&member->graph))
        return snni_section_invalid(container, "CKPT");
    member->checkpoint = snni_allocate(1, sizeof *member->checkpoint);
    if (!member->checkpoint)
        return SNN_ERROR_MEMORY;
    char found[MAX_PATH_BYTES + 1];
    const char *folder = snni_model_folder(path, found);
    TRY(read_records(container, &section, folder, member->checkpoint));
    TRY(read_split(container, member->checkpoint));
    TRY(read_labels_path(container, folder, &member->checkpoint->labels_path));

    for (int role = TENSOR_LATEST; role < TENSOR_ROLES; role++) {
        if (!snni_container_find(container, checkpoint_tensor_section(role), &section))
            continue;
        if (section.full_size != snni_graph_parameters(&member->graph) * sizeof(float))
            return snni_section_invalid(container, checkpoint_tensor_section(role));
        void *array = NULL;
        TRY(snni_section_copy(container, &section, &array));
        member->tensors[role] = array;
    }
    return SNN_OK;
}

/* ---- In memory ---- */

snn_status snni_checkpoint_copy(const struct checkpoint *checkpoint, struct checkpoint *copy)
{
    *copy = (struct checkpoint){
        .state = checkpoint->state,
        .plan = checkpoint->plan,
        .split = checkpoint->split,
        .last = checkpoint->last,
        .best = checkpoint->best,
        .history = snni_duplicate(checkpoint->history, history_count(checkpoint->state.epochs_done),
                                  sizeof *copy->history),
    };
    TRY(snni_set_text(&copy->data_path, checkpoint->data_path));
    TRY(snni_set_text(&copy->valid_path, checkpoint->valid_path));
    TRY(snni_set_text(&copy->labels_path, checkpoint->labels_path));
    return copy->history ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_checkpoint_clear(struct checkpoint *checkpoint)
{
    free(checkpoint->history);
    free(checkpoint->data_path);
    free(checkpoint->valid_path);
    free(checkpoint->labels_path);
    *checkpoint = (struct checkpoint){0};
}

void snni_checkpoint_free(struct checkpoint *checkpoint)
{
    if (checkpoint)
        snni_checkpoint_clear(checkpoint);
    free(checkpoint);
}

void snni_checkpoint_forget_best(struct checkpoint *checkpoint)
{
    checkpoint->best = (snn_progress){0};
    checkpoint->state.lowest_loss = INFINITY;
    checkpoint->state.stale_epochs = 0;
}

void snni_checkpoint_forget_scores(struct checkpoint *checkpoint)
{
    snn_progress *last = &checkpoint->last;
    snni_checkpoint_forget_best(checkpoint);
    if (last->epoch)
        last->loss = last->valid_loss = last->valid_accuracy = last->valid_r2 = NAN;
}

void snni_checkpoint_rewind(struct checkpoint *checkpoint)
{
    checkpoint->last = checkpoint->best = (snn_progress){0};
    checkpoint->state.epochs_done = checkpoint->state.stopped_early = 0;
    restart_epoch(&checkpoint->state);
}
