#include "format/guess/column_lists.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"
#include "format/base/words.h"

static bool find_name(const struct columns *columns, const char *name, size_t *index)
{
    char wanted[MAX_NAME + 1], folded[MAX_NAME + 1];
    snni_fold(name, NAME_PUNCTUATION, wanted);
    bool found = false;
    for (uint32_t i = 0; i < columns->width && *wanted; i++) {
        if (!columns->at[i].name)
            continue;
        if (!strcmp(columns->at[i].name, name)) {
            *index = i;
            return true;
        }
        snni_fold(columns->at[i].name, NAME_PUNCTUATION, folded);
        if (!found && !strcmp(folded, wanted)) {
            *index = i;
            found = true;
        }
    }
    return found;
}

/* A number counts from 1, and is a name only where the table is not that wide. */
static bool find_column(const struct columns *columns, const char *item, size_t *index)
{
    const size_t digits = strspn(item, "0123456789");
    const size_t number = digits && !item[digits] ? strtoul(item, NULL, 10) : 0;
    if (number >= 1 && number <= columns->width) {
        *index = number - 1;
        return true;
    }
    if (find_name(columns, item, index))
        return true;
    *index = strcmp(item, "last") ? 0 : snni_columns_filled(columns) - 1;
    return columns->width && (!strcmp(item, "first") || !strcmp(item, "last"));
}

static bool find_range(const struct columns *columns, char *item, size_t *first, size_t *last)
{
    char *dash = strchr(item, '-');
    const bool numeric = !item[strspn(item, "0123456789-")];
    if (!(dash && numeric) && find_column(columns, item, first)) {
        *last = *first;
        return true;
    }
    if (!dash)
        return false;
    *dash = '\0';
    const bool found = find_column(columns, item, first) && find_column(columns, dash + 1, last);
    *dash = '-';
    if (found && *first <= *last)
        return true;
    const bool named = find_name(columns, item, first);
    *last = *first;
    return named;
}

static snn_status no_such_column(const struct columns *columns, const char *flag, const char *item)
{
    enum { LISTED = 12 };
    struct byte_writer names = {0};
    for (uint32_t i = 0; i < smaller(columns->width, LISTED) && columns->at[i].name; i++)
        snni_put_format(&names, "%s%s", i ? ", " : ": ", snni_excerpt(columns->at[i].name).text);
    const char *list = names.size && !names.failed ? (char *)names.bytes : " and no header";
    snni_set_error("--%s names \"%s\", which is no column of %s; it has %u columns%s%s", flag,
                   snni_excerpt(item).text, columns->file, columns->width, list,
                   names.size && columns->width > LISTED ? ", ..." : "");
    free(names.bytes);
    return SNN_ERROR_ARGUMENT;
}

snn_status snni_columns_select(const struct columns *columns, const char *flag, const char *list,
                               size_t **chosen, size_t *count)
{
    struct byte_writer indices = {0};
    char *items = NULL;
    snn_status status = snni_clean_text(list, strlen(list), &items);
    size_t first = 0, last = 0;
    const char *parts = items && find_name(columns, items, &first) ? "" : ","; /* a name may hold commas */
    for (char *rest = items, *item; status == SNN_OK && (item = snni_next_item(&rest, parts));) {
        item += strspn(item, " ");
        if (!find_range(columns, item, &first, &last))
            status = strcmp(item, "none") != 0 ? no_such_column(columns, flag, item) : SNN_OK;
        else if (indices.size / sizeof first + (last - first) >= MAX_COLUMNS)
            status =
                snni_fail(SNN_ERROR_LIMIT, "--%s lists more than the limit of %d columns", flag, MAX_COLUMNS);
        else
            for (size_t i = first; i <= last; i++)
                snni_put_bytes(&indices, &i, sizeof i);
    }
    free(items);
    *chosen = (size_t *)(void *)indices.bytes;
    *count = indices.size / sizeof **chosen;
    return status == SNN_OK && indices.failed ? SNN_ERROR_MEMORY : status;
}

/* ROLE_INPUT stands for --categorical, which leaves the role alone. */
static snn_status apply_flag(struct columns *columns, const char *flag, const char *list,
                             enum column_role role)
{
    size_t *chosen = NULL, count = 0;
    snn_status status = list ? snni_columns_select(columns, flag, list, &chosen, &count) : SNN_OK;
    if (status == SNN_OK && role == ROLE_WEIGHT && count > 1)
        status = snni_fail(SNN_ERROR_ARGUMENT, "--weight names %zu columns, but takes one", count);
    for (size_t i = 0; status == SNN_OK && i < count; i++) {
        struct column *column = &columns->at[chosen[i]];
        if (role == ROLE_INPUT) {
            column->kind = COLUMN_CATEGORY;
        } else if (column->role != ROLE_INPUT && column->role != role) {
            status = snni_fail(SNN_ERROR_ARGUMENT, "--%s names %s of %s, which is the %s", flag,
                               snni_column_title(columns, (uint32_t)chosen[i]).text, columns->file,
                               column->role == ROLE_TARGET ? "target" : "weight");
        } else {
            column->role = role;
            column->reason = role == ROLE_DROPPED ? DROP_ASKED : KEPT;
        }
    }
    free(chosen);
    return status;
}

snn_status snni_columns_apply_flags(struct columns *columns, const struct table_settings *flags)
{
    columns->settled |= flags->target != NULL;
    TRY(apply_flag(columns, "target", flags->target, ROLE_TARGET));
    TRY(apply_flag(columns, "weight", flags->weight, ROLE_WEIGHT));
    TRY(apply_flag(columns, "drop", flags->drop, ROLE_DROPPED));
    return apply_flag(columns, "categorical", flags->categorical, ROLE_INPUT);
}

bool snni_keeps_counters(const struct table_settings *flags)
{
    for (const char *at = flags->drop; at; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if (strcspn(at, ",") == strlen("none") && !strncmp(at, "none", strlen("none")))
            return true;
    }
    return false;
}
