#include "format/guess/split_columns.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/guess/column_lists.h"

/* Gives NULL for none. A table may lack a column that is only remembered from the model's. */
static snn_status find(const struct columns *columns, const snn_settings *settings, const char *flag,
                       struct column **column)
{
    const char *name = strcmp(flag, "group") == 0 ? settings->table.group : settings->table.time;
    size_t *chosen = NULL, count = 0;
    snn_status status = name ? snni_columns_select(columns, flag, name, &chosen, &count) : SNN_OK;
    *column = status == SNN_OK && count == 1 ? &columns->at[*chosen] : NULL;
    free(chosen);
    if (status == SNN_OK && count > 1)
        status = snni_fail(SNN_ERROR_ARGUMENT, "--%s names %zu columns, but takes one", flag, count);
    return status == SNN_ERROR_MEMORY || snni_setting_given(settings, flag) ? status : SNN_OK;
}

/* A flag takes the place of whichever of the two the model remembers. */
static snn_status find_both(const struct columns *columns, const snn_settings *settings,
                            struct column **group, struct column **time)
{
    TRY(find(columns, settings, "group", group));
    TRY(find(columns, settings, "time", time));
    if (*group && *time && !snni_setting_given(settings, "group"))
        *group = NULL;
    if (*group && *time && !snni_setting_given(settings, "time"))
        *time = NULL;
    if (*group && *time)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--group and --time both choose the rows for validation; leave out one of them");
    return SNN_OK;
}

snn_status snni_leave_out_group(struct columns *columns, const snn_settings *settings)
{
    struct column *group, *time;
    TRY(find_both(columns, settings, &group, &time));
    if (group && group->role == ROLE_INPUT)
        drop_column(group, DROP_SPLITS);
    return SNN_OK;
}

static snn_status keep(const struct columns *columns, struct column *column, char **name)
{
    if (!column)
        return SNN_OK;
    if (column->role == ROLE_DROPPED) {
        column->reason = DROP_SPLITS;
        column->size = sizeof(double);
    }
    *name = snni_duplicate_text(column->name ? column->name
                                             : snni_number_text((double)(column - columns->at + 1), 0).text);
    return *name ? SNN_OK : SNN_ERROR_MEMORY;
}

snn_status snni_keep_split_columns(snn_dataset *data, const snn_settings *settings)
{
    struct columns *columns = &data->columns;
    struct column *group, *time;
    TRY(find_both(columns, settings, &group, &time));
    if (time && has_categories(time))
        return snni_fail(SNN_ERROR_DATA, "--time names %s of %s, which holds neither dates nor numbers",
                         snni_column_title(columns, (uint32_t)(time - columns->at)).text, columns->file);
    TRY(keep(columns, group, &data->reading.group));
    return keep(columns, time, &data->reading.time);
}

snn_status snni_check_split_columns(const snn_dataset *data, const snn_settings *settings)
{
    struct column *group, *time;
    TRY(find_both(&data->columns, settings, &group, &time));
    if ((group != data->group && snni_setting_given(settings, "group")) ||
        (time != data->time && snni_setting_given(settings, "time")))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "%s was converted with another --group or --time; convert the table again with it",
                         data->columns.file);
    return SNN_OK;
}

double snni_split_value(const struct cell *cell)
{
    if (cell->kind == CELL_MISSING || is_value(cell))
        return cell->value + 0.0;
    return -0x1p52 - snni_crc32(0, cell->text, strlen(cell->text));
}
