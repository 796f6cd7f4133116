/* The flags that name columns, by name, number or range. */
#ifndef SNN_FORMAT_GUESS_COLUMN_LISTS_H
#define SNN_FORMAT_GUESS_COLUMN_LISTS_H

#include "format/dataset/columns.h"

/* The columns in `list`, in its order, in an array to free. `flag` is for messages. */
snn_status snni_columns_select(const struct columns *columns, const char *flag, const char *list,
                               size_t **chosen, size_t *count);

/* Gives the roles that --target, --drop and --weight ask for, and the kind that --categorical does. */
snn_status snni_columns_apply_flags(struct columns *columns, const struct table_settings *flags);

/* Whether --drop lists `none`, which keeps the row counters and identifiers that would be left out. */
bool snni_keeps_counters(const struct table_settings *flags);

#endif
