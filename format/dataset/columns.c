#include "format/dataset/columns.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/words.h"

snn_status snni_columns_create(struct columns *columns, const char *file, size_t width)
{
    if (width > MAX_COLUMNS)
        return snni_fail(SNN_ERROR_LIMIT, "%s has %zu columns; the limit is %d", file, width, MAX_COLUMNS);
    columns->file = snni_duplicate_text(file);
    columns->at = snni_allocate(width, sizeof *columns->at);
    columns->width = columns->at ? (uint32_t)width : 0;
    return columns->file && columns->at ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_columns_free(struct columns *columns)
{
    for (uint32_t i = 0; i < columns->width; i++) {
        free(columns->at[i].name);
        snni_names_free(columns->at[i].categories, columns->at[i].category_count);
    }
    free(columns->at);
    free(columns->file);
    *columns = (struct columns){0};
}

uint32_t snni_columns_count(const struct columns *columns, enum column_role role)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < columns->width; i++)
        count += columns->at[i].role == role;
    return count;
}

uint32_t snni_columns_filled(const struct columns *columns)
{
    uint32_t width = columns->width;
    while (width > 1 && columns->at[width - 1].reason == DROP_EMPTY)
        width--;
    return width;
}

const char *snni_drop_reason(enum drop_reason reason)
{
    static const char *const reasons[DROP_REASONS] = {
        [DROP_ASKED] = "--drop names it",
        [DROP_EMPTY] = "it has no values",
        [DROP_COUNTER] = "it counts the rows",
        [DROP_IDENTIFIER] = "it is an identifier",
        [DROP_FREE_TEXT] = "it is free text, which seldom repeats",
        [DROP_TOO_VARIED] = "its values never repeat, or are too many or too long for categories",
        [DROP_IGNORED] = "the model was trained without it",
        [DROP_UNKNOWN] = "the model does not know it",
        [DROP_SPLITS] = "it only chooses the rows for validation",
    };
    return reasons[reason];
}

struct column_title snni_column_title(const struct columns *columns, uint32_t index)
{
    struct column_title title;
    const char *name = columns->at[index].name;
    if (name && *name)
        snprintf(title.text, sizeof title.text, "column %u (\"%s\")", index + 1, snni_excerpt(name).text);
    else
        snprintf(title.text, sizeof title.text, "column %u", index + 1);
    return title;
}
