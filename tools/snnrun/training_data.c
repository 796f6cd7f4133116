#include "tools/snnrun/training_data.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/summary.h"
#include "tools/cli/system.h"

struct name {
    char text[1024]; /* 255 characters */
};

struct datasets {
    struct name *names;
    size_t count;
};

static void note_dataset(void *user, const char *name)
{
    struct datasets *found = user;
    if (name[0] == '.' || !ends_with(name, ".snnd"))
        return;
    found->names = resize(found->names, found->count + 1, sizeof *found->names);
    snprintf(found->names[found->count++].text, sizeof(struct name), "%s", name);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(one, other);
}

static const char *dataset_name(const void *names, size_t index)
{
    return ((const struct name *)names)[index].text;
}

bool is_training_data(const snn_model *model, const char *path)
{
    snn_dataset *data = NULL;
    const bool same = snn_model_data_checksum(model) &&
                      snn_dataset_load_for(model, path, NULL, &data) == SNN_OK &&
                      snn_dataset_checksum(data) == snn_model_data_checksum(model);
    snn_dataset_free(data);
    return same;
}

static snn_status refuse_to_guess(const char *model_path, const snn_model *model)
{
    const char *lost = snn_model_data_path(model);
    if (lost)
        return refuse(SNN_ERROR_IO, "%s was trained on %s, which is gone; name the data with --data FILE",
                      model_path, lost);
    return refuse(SNN_ERROR_ARGUMENT,
                  "%s is trained, and does not say on what; name the data with --data FILE", model_path);
}

/* Takes the only .snnd file in the model's folder. For a trained model, that could as well be its test set,
 * so it must hold the very data that the model knows. */
static snn_status find_beside(const char *model_path, const snn_model *model, struct path *path)
{
    const int folder = (int)folder_length(model_path);
    snprintf(path->text, sizeof path->text, "%.*s.", folder, model_path);
    struct datasets found = {0};
    list_folder(path->text, note_dataset, &found);
    const size_t count = found.count;
    if (count > 1)
        qsort(found.names, count, sizeof *found.names, by_name);

    snn_status status = SNN_OK;
    if (count == 1)
        snprintf(path->text, sizeof path->text, "%.*s%s", folder, model_path, dataset_name(found.names, 0));
    if (model && snn_model_trained(model))
        status =
            count == 1 && is_training_data(model, path->text) ? SNN_OK : refuse_to_guess(model_path, model);
    else if (count > 1)
        status =
            refuse(SNN_ERROR_ARGUMENT, "there are %zu datasets beside %s (%s); choose one with --data FILE",
                   count, model_path, format_names(dataset_name, found.names, count).text);
    else if (count == 0)
        status =
            refuse(SNN_ERROR_ARGUMENT,
                   "there is no .snnd file beside %s; make one with \"snnc convert TABLE\", or name a table "
                   "with --data FILE",
                   model_path);
    free(found.names);
    return status;
}

static snn_status find_data(const struct call *call, const snn_model *model, struct path *path)
{
    const char *given = call_flag(call, "data", NULL);
    const char *last = model ? snn_model_data_path(model) : NULL;
    if (given || (last && file_exists(last))) {
        snprintf(path->text, sizeof(struct path), "%s", given ? given : last);
        return SNN_OK;
    }
    const snn_status status = find_beside(call->operand, model, path);
    if (status == SNN_OK && last)
        say("%s is gone, but %s holds the same data", last, path->text);
    return status;
}

bool has_column_flags(const struct call *call)
{
    return call_flag(call, "target", NULL) || call_flag(call, "task", NULL) ||
           call_flag(call, "drop", NULL) || call_flag(call, "categorical", NULL) ||
           call_flag(call, "labels", NULL);
}

static snn_status load(const struct call *call, const snn_model *model, enum model_columns columns,
                       struct training_data *found)
{
    const char *path = found->path.text;
    if (columns == COLUMNS_ANEW)
        return snn_dataset_load_like(model, path, call->settings, &found->data);
    const snn_status status = snn_dataset_load_for(model, path, call->settings, &found->data);
    if (status != SNN_ERROR_MISMATCH || !model)
        return status;
    if (columns == COLUMNS_IF_THERE) {
        say("the columns of %s are not those of %s, so they are taken anew", path, call->operand);
        return snn_dataset_load_like(model, path, call->settings, &found->data);
    }
    if (strstr(snn_last_error(), "--from-scratch"))
        return status;
    return refuse(status, "%s; --from-scratch discards the model's training", snn_last_error());
}

/* A table is read by a model's columns, and by what its input stage says of missing values and pixels. The
 * model to be trained may have neither until its fit, which already needs the validation rows. */
static snn_status cheapest_model_of(const snn_dataset *data, snn_model **model)
{
    snn_settings *settings = NULL;
    snn_status status = snn_settings_create(&settings);
    if (status == SNN_OK)
        status = snn_settings_set(settings, "hidden", "none");
    if (status == SNN_OK)
        status = snn_model_create(data, settings, model);
    snn_settings_free(settings);
    return status;
}

/* Validation data is read by the columns of the training data: on its own, it might be guessed otherwise. */
static snn_status load_valid(const struct call *call, struct training_data *found)
{
    const char *path = found->valid_path.text;
    snn_model *columns = NULL;
    snn_settings *settings = NULL;
    snn_status status = call_settings_without(call, "labels", &settings);
    if (status == SNN_OK)
        status = cheapest_model_of(found->data, &columns);
    if (status == SNN_OK)
        status = snn_dataset_load_for(columns, path, settings, &found->valid);
    if (status == SNN_OK && snn_dataset_task(found->valid) == SNN_TASK_NONE)
        status = refuse(SNN_ERROR_MISMATCH,
                        "%s has no target to validate on; if its labels are in a file of their own, "
                        "\"snnc convert %s --labels FILE\" joins the two",
                        path, path);
    snn_model_free(columns);
    snn_settings_free(settings);
    return status;
}

static bool asks_for_holdout(const struct call *call)
{
    const argparse_flag *tries = argparse_find(&call->parser, "try");
    for (size_t i = 0; tries && i < tries->count; i++)
        if (strncmp(tries->values[i], "holdout=", strlen("holdout=")) == 0)
            return true;
    return call_flag(call, "holdout", NULL);
}

snn_status training_data_load(const struct call *call, const snn_model *model, enum model_columns columns,
                              struct training_data *found)
{
    snn_status status = find_data(call, model, &found->path);
    if (status == SNN_OK)
        status = load(call, model, columns, found);

    /* The last validation data goes with the last training data. */
    const bool goes_on =
        model && !asks_for_holdout(call) && same_file(found->path.text, snn_model_data_path(model));
    const char *valid = call_flag(call, "valid", goes_on ? snn_model_valid_path(model) : NULL);
    if (status == SNN_OK && valid) {
        snprintf(found->valid_path.text, sizeof(struct path), "%s", valid);
        status = load_valid(call, found);
    }
    keep_outputs_as_private_as(found->path.text);
    keep_outputs_as_private_as(valid);
    return status;
}

void training_data_tell(const struct training_data *found)
{
    say("data: %s, %s of %s", found->path.text, format_counted(snn_dataset_rows(found->data), "row").text,
        format_counted(snn_dataset_inputs(found->data), "input").text);
}

void training_data_free(struct training_data *found)
{
    snn_dataset_free(found->valid);
    snn_dataset_free(found->data);
}
