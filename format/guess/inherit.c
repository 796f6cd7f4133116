#include "format/guess/inherit.h"

#include <stdlib.h>

#include "format/dataset/link.h"
#include "format/dataset/match.h"
#include "format/guess/column_lists.h"

void snni_inherit_reading(const struct schema *schema, struct table_settings *flags)
{
    flags->missing = flags->missing ? flags->missing : schema->reading.missing;
    flags->encoding_remembered = !flags->encoding && schema->reading.encoding;
    flags->encoding = flags->encoding ? flags->encoding : schema->reading.encoding;
    flags->group = flags->group ? flags->group : schema->reading.group;
    flags->time = flags->time ? flags->time : schema->reading.time;
}

/* Without a header, the name is the column's number. It is no failure if the table lacks it. */
static snn_status inherit_weight(struct columns *columns, const char *name)
{
    size_t *chosen = NULL, count = 0;
    const snn_status status = snni_columns_select(columns, "weight", name, &chosen, &count);
    if (status == SNN_OK && count == 1 && columns->at[*chosen].role == ROLE_INPUT)
        columns->at[*chosen].role = ROLE_WEIGHT;
    free(chosen);
    return status == SNN_ERROR_MEMORY ? status : SNN_OK;
}

/* A flag may have given a target another role. Labels from a file of their own have theirs already. */
static bool has_free_targets(const struct columns *columns, const struct match *match)
{
    for (uint32_t i = 0; i < match->target_count; i++)
        if (columns->at[match->targets[i]].role != (columns->settled ? ROLE_TARGET : ROLE_INPUT))
            return false;
    return match->target_count > 0;
}

static snn_status inherit(struct columns *columns, const struct schema *schema, const struct match *match,
                          struct table_settings *flags)
{
    columns->settled = true;
    for (uint32_t i = 0; i < match->target_count; i++)
        columns->at[match->targets[i]].role = ROLE_TARGET;
    if (flags->task == SNN_TASK_NONE)
        flags->task = schema->task;
    if (schema->weight_name && !flags->weight)
        TRY(inherit_weight(columns, schema->weight_name));

    const bool keeps_all = snni_keeps_counters(flags);
    for (uint32_t i = 0; !keeps_all && i < columns->width; i++)
        if (match->ignored[i] && columns->at[i].role == ROLE_INPUT && columns->at[i].kind != COLUMN_CATEGORY)
            drop_column(&columns->at[i], DROP_IGNORED);
    for (uint32_t i = 0; !flags->categorical && i < schema->column_count; i++)
        if (match->inputs[i] != NO_COLUMN && schema->columns[i].category_count &&
            columns->at[match->inputs[i]].role == ROLE_INPUT)
            columns->at[match->inputs[i]].kind = COLUMN_CATEGORY;
    return SNN_OK;
}

snn_status snni_columns_inherit(struct columns *columns, const struct schema *schema, snn_settings *settings)
{
    if (settings->table.target || (settings->table.task == SNN_TASK_RECONSTRUCT && schema->target_count))
        return SNN_OK;
    struct match match;
    snn_status status = snni_match_some(columns, schema, &match);
    if (status == SNN_OK && !has_free_targets(columns, &match))
        match.target_count = 0;
    /* Labels from a file of their own may have any name. */
    const bool reconstructs =
        schema->task == SNN_TASK_RECONSTRUCT && settings->table.task == SNN_TASK_NONE && !columns->settled;
    if (status == SNN_OK && (match.target_count || reconstructs || (columns->settled && match.by_name))) {
        if (columns->settled)
            snni_notice(settings, "the columns that are left out stay those of the model (--drop none brings "
                                  "them back)");
        else
            snni_notice(settings, "the target and the columns that are left out stay those of the model "
                                  "(--target chooses anew)");
        status = inherit(columns, schema, &match, &settings->table);
        snni_notice_lost_weights(columns, schema, settings);
    }
    free(match.inputs);
    return status;
}
