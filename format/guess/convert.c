/* Makes a dataset of a table: one pass finds out what the columns are, and a second packs the rows. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/dataset/match.h"
#include "format/guess/column_lists.h"
#include "format/guess/inherit.h"
#include "format/guess/pack.h"
#include "format/guess/roles.h"
#include "format/guess/split_columns.h"
#include "format/model/checkpoint.h"
#include "format/model/model.h"

struct conversion {
    struct table table;
    struct survey survey;
    snn_dataset *data;
};

static void end_conversion(struct conversion *job)
{
    snni_table_close(&job->table);
    snni_survey_free(&job->survey);
}

/* Without a model, any column that no flag has left out may be needed. With one, only those that are stored.
 */
static snn_status check_types(const struct table *table, const struct columns *columns, bool settled)
{
    for (uint32_t i = 0; i < columns->width; i++)
        if (settled ? columns->at[i].size > 0 : !table->schema && columns->at[i].role != ROLE_DROPPED)
            TRY(snni_table_check_type(table, i));
    return SNN_OK;
}

/* The table's columns pass to a new dataset, which has no rows yet. */
static snn_status describe(struct conversion *job)
{
    job->data = snni_allocate(1, sizeof *job->data);
    if (!job->data)
        return SNN_ERROR_MEMORY;
    TRY(check_types(&job->table, &job->table.columns, false));
    if (!job->table.schema)
        TRY(snni_leave_out_group(&job->table.columns, job->table.settings));
    TRY(snni_roles_settle(&job->table, &job->survey, job->data));
    const struct table_settings *flags = &job->table.settings->table;
    TRY(snni_reading_copy((struct reading){flags->missing, .encoding = flags->encoding},
                          &job->data->reading));
    job->data->columns = job->table.columns;
    job->table.columns = (struct columns){0};
    TRY(snni_keep_split_columns(job->data, job->table.settings));
    TRY(check_types(&job->table, &job->data->columns, true));
    return snni_dataset_lay_out(job->data);
}

/* A .snnd file has its roles for good, so flags that ask for others must not pass in silence. */
static snn_status check_flags(const snn_dataset *data, const snn_settings *settings)
{
    const struct table_settings *flags = &settings->table;
    TRY(snni_check_split_columns(data, settings));
    struct columns asked = data->columns;
    asked.at = snni_duplicate(data->columns.at, asked.width, sizeof *asked.at);
    snn_status status = asked.at ? SNN_OK : SNN_ERROR_MEMORY;
    for (uint32_t i = 0; asked.at && i < asked.width; i++)
        if (asked.at[i].role != ROLE_TARGET || flags->target)
            asked.at[i].role = ROLE_INPUT;
    if (status == SNN_OK)
        status = snni_columns_apply_flags(&asked, flags);
    bool same = !flags->labels && (!flags->task || flags->task == data->task);
    for (uint32_t i = 0; status == SNN_OK && i < asked.width; i++) {
        const struct column *had = &data->columns.at[i], *column = &asked.at[i];
        same &= column->role == had->role || (column->role == ROLE_INPUT && had->role != ROLE_TARGET);
        same &= has_categories(column) == has_categories(had);
    }
    free(asked.at);
    if (status == SNN_OK && !same)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "%s was converted with other columns or another task than the flags ask "
                         "for; convert the table again with those flags",
                         data->columns.file);
    return status;
}

/* Leaves *real NULL for what is no file. */
static snn_status find_path(const struct stream *stream, const char *path, char **real)
{
    char found[MAX_PATH_BYTES];
    if (!stream->seekable || !stream->owned || snni_os_real_path(path, found) != 0)
        return SNN_OK;
    return snni_set_text(real, found);
}

static bool leads_to(const char *path, const char *real_path)
{
    char found[MAX_PATH_BYTES];
    return path && real_path && snni_os_real_path(path, found) == 0 && strcmp(found, real_path) == 0;
}

/* The file of labels that the model was last trained with, if `path` is the data that went with them. */
static char *known_labels(const snn_model *model, const char *path)
{
    const struct checkpoint *run = model ? model->member.checkpoint : NULL;
    return run && leads_to(path, run->data_path) ? run->labels_path : NULL;
}

static bool are_its_labels(const snn_model *model, const char *labels)
{
    return model && model->member.checkpoint && leads_to(labels, model->member.checkpoint->labels_path);
}

/* The table must have the columns of `bound`, and takes what it can from `like`. Either may be NULL. */
static snn_status load(struct conversion *job, struct origin origin, snn_settings *settings,
                       const struct schema *bound, const struct schema *like)
{
    TRY(snni_table_open(&job->table, origin, settings, bound, false, &job->data));
    if (job->data) {
        TRY(check_flags(job->data, settings));
    } else {
        if (like)
            TRY(snni_columns_inherit(&job->table.columns, like, settings));
        TRY(describe(job));
        TRY(snni_pack_dataset(&job->table, &job->survey, job->data));
    }
    TRY(find_path(&job->table.data.stream, origin.path, &job->data->path));
    return find_path(&job->table.labels.stream, settings->table.labels, &job->data->labels_path);
}

static snn_status load_by(const snn_model *model, bool binds, struct origin origin,
                          const snn_settings *settings, snn_dataset **dataset)
{
    struct conversion job = {0};
    const bool has_columns = model && (model->schema.feature_count || model->imported);
    struct schema schema = has_columns ? snni_schema_of(model) : (struct schema){0};
    const struct schema *known = has_columns ? &schema : NULL;
    snn_settings own = *snni_settings_or_defaults(settings);
    snni_inherit_reading(&schema, &own.table);
    if (!own.table.labels)
        own.table.labels = known_labels(model, origin.path);
    if (!binds && own.table.labels) { /* the task goes with that file, not with the table */
        if (own.table.task == SNN_TASK_NONE && are_its_labels(model, own.table.labels))
            own.table.task = schema.task;
        schema.task = SNN_TASK_NONE;
    }
    const snn_status status = load(&job, origin, &own, binds ? known : NULL, binds ? NULL : known);
    *dataset = job.data;
    end_conversion(&job);
    snni_arrow_release(origin.stream);
    return snni_dataset_deliver(status, dataset);
}

snn_status snn_dataset_load(const char *path, const snn_settings *settings, snn_dataset **dataset)
{
    return load_by(NULL, false, (struct origin){.path = path}, settings, dataset);
}

snn_status snn_dataset_load_for(const snn_model *model, const char *path, const snn_settings *settings,
                                snn_dataset **dataset)
{
    return load_by(model, true, (struct origin){.path = path}, settings, dataset);
}

snn_status snn_dataset_load_like(const snn_model *model, const char *path, const snn_settings *settings,
                                 snn_dataset **dataset)
{
    return load_by(model, false, (struct origin){.path = path}, settings, dataset);
}

snn_status snn_dataset_from_arrow(struct ArrowArrayStream *stream, const snn_settings *settings,
                                  snn_dataset **dataset)
{
    return load_by(NULL, false, (struct origin){.is_arrow = true, .stream = stream}, settings, dataset);
}

snn_status snn_dataset_from_arrow_for(const snn_model *model, struct ArrowArrayStream *stream,
                                      const snn_settings *settings, snn_dataset **dataset)
{
    return load_by(model, true, (struct origin){.is_arrow = true, .stream = stream}, settings, dataset);
}

static snn_status convert(struct conversion *job, const char *table_path, const char *path,
                          const snn_settings *settings)
{
    TRY(snni_table_open(&job->table, (struct origin){.path = table_path}, settings, NULL, false, &job->data));
    if (job->data) {
        TRY(check_flags(job->data, job->table.settings));
        return snn_dataset_save(job->data, path);
    }
    TRY(describe(job));
    return snni_pack_file(&job->table, &job->survey, job->data, path);
}

snn_status snn_table_convert(const char *table_path, const char *path, const snn_settings *settings,
                             snn_dataset **summary)
{
    struct conversion job = {0};
    const snn_status status = convert(&job, table_path, path, settings);
    end_conversion(&job);
    if (!summary) {
        snn_dataset_free(job.data);
        return status;
    }
    *summary = job.data;
    return snni_dataset_deliver(status, summary);
}
